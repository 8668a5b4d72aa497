"""Collects the classes of a tool's export for a draft policy, with the hints and questions that go with them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from typing import Any, get_args

from labelmerge.core.class_list import ListedClass
from labelmerge.core.frame import FrameRef
from labelmerge.encodings.shapes import Marks
from labelmerge.errors import DataError, UsageError, listed, option, suggest
from labelmerge.files.tree import Tree
from labelmerge.jobs.draft.boxes import (
    misnamed_class,
    pretrained_names,
    riders_with_cycles,
)
from labelmerge.jobs.draft.export_choice import recognise_tools
from labelmerge.jobs.draft.export_options import listed_with_options, with_outside_splits, without_strays
from labelmerge.jobs.draft.export_scan import (
    has_boxes_as_outlines,
    painted_share,
    scan_export,
    stand_in_tool,
    with_photograph,
)
from labelmerge.jobs.draft.namesakes import rival_annotations
from labelmerge.jobs.draft.policy_text import Findings, yaml_line
from labelmerge.jobs.draft.roboflow_versions import rival_versions
from labelmerge.policy.names import name_key
from labelmerge.policy.schema import UNDECIDED
from labelmerge.policy.unpainted import TOOL_LAYOUTS
from labelmerge.sources.base import Listing
from labelmerge.sources.exports import ExportFiles
from labelmerge.sources.listing import OpenOption
from labelmerge.sources.tools.base import Tool
from labelmerge.sources.tools.shapes import NO_SIZE, ShapeTool
from labelmerge.workers.pool import Workers

_NUMBERING = ("coco-instances", "yolo")
"""The layouts whose shapes have class numbers, with the names in a separate list."""
_IN_PIXELS_WITHOUT_SIZE = ("scalabel", "via")
_STAND_IN_SIZE = [1920, 1080]
_SIZE_QUESTION = (
    "Nothing tells the frames' size. Put the photographs beside the labels and draft again or, if all have one size, "
    "set `size` to [width, height]. The shares of pixels are for 1920x1080."
)
_PREDICTED_QUESTION = "A model drew its shapes. If people have checked them, set `predicted` to labels."
_NO_OBJECTS = {"ignored boxes"}
_BARE_MARKS = ("lines", "points")
_DRAFTED = {
    "bbox": "Each `bbox` is two corners, and not COCO's corner and size.",
    "rings": "Most of its lines end where they began, so the draft fills those. If they are lines, drop `rings`.",
    "paths": "Most of its lines end where they began, so the draft fills them all. If they are lines, drop `paths`.",
    "class_from": "Its regions have several attributes. The draft takes {} for the class.",
    "pair_by": "Its files seem to have been renamed with their photographs, so the draft ignores their `imagePath`.",
    "text_encoding": "Some files are not UTF-8. The draft reads them as {}. Change that if the names look wrong.",
}
"""What a draft says of each option that it has set by a guess."""


def examine_export(tree: Tree, layout: str | None = None, workers: Workers | None = None) -> Findings | None:
    """Finds a tool's export and its classes, or returns None. Masks without a list of classes give no classes."""
    if layout and layout not in TOOL_LAYOUTS:
        raise UsageError(f"unknown {option('layout')} '{layout}'. {suggest(layout, (*TOOL_LAYOUTS, 'masks'))}")
    files = ExportFiles(tree)
    if not (layouts := [layout] if layout else recognise_tools(tree, files, workers)):
        return None
    layout, *others = layouts
    tool = stand_in_tool(layout)
    paths = tool.chosen_files(files)
    listing, options, said = without_strays(layout, files, *listed_with_options(layout, files, workers))
    if not listing.refs:
        raise next(iter(listing.faults), DataError(f"has no {layout} labels", file=tree, fix=f"Give {tool.expects}."))
    questions = listing.open_options
    listing, options, said = with_outside_splits(layout, files, workers, listing, options, said)
    if lacks_size := layout in _IN_PIXELS_WITHOUT_SIZE and _lacks_size(listing):
        listing = scan_export(layout, files, options | {"size": _STAND_IN_SIZE})
    if has_boxes_as_outlines(listing, has_rivals=bool(others)):
        listing = scan_export(layout, files, options := options | {"corners": "boxes"})
        questions.pop("corners", None)
        said.append("Its outlines are the four corners of boxes. If they are polygons, say `corners: polygons`.")

    reader = listing.source if isinstance(listing.source, Tool) else tool
    used: dict[str, Counter[str]] = defaultdict(Counter)
    spelling: dict[str, str] = {}
    # While a split is undecided, it is not known which frames the lists leave out, so all are counted.
    for ref in _all_frames(listing) if UNDECIDED in options.get("splits", {}).values() else listing.refs:
        with listing.collecting():
            for name, kind in reader.contents(ref):
                used[spelling.setdefault(name_key(name), name)][kind] += 1
    declared = tool.listed_classes(paths, files)
    classes = _numbered([*declared, *(ListedClass(0, name, in_masks=False) for name in sorted(used))])
    if (not classes and layout != "voc") or (layout == "cvat" and not used):  # CVAT lists its tags as classes too.
        raise next(iter(listing.faults), DataError(f"has {layout} files, but no shape is in them", file=tree))
    counts = {one.name: used.get(spelling.get(name_key(one.name), ""), Counter()) for one in classes}
    painting = _painting(used)
    options |= painting
    painted = painted_share(scan_export(layout, files, options) if "areas" in painting.values() else listing)
    remark = " It has lines and no areas, so the draft paints the lines." if painting.get("paint") == ["lines"] else ""
    said += [line.format(yaml_line(options[name])) for name, line in _DRAFTED.items() if name in options]
    doubts = riders_with_cycles([name for name, count in counts.items() if count["boxes"]])
    if isinstance(reader, ShapeTool) and layout in _NUMBERING and (odd := misnamed_class(reader, listing.refs)):
        said.append(f"The list of names may be in another order than the labels' numbers: {odd}. Check each name.")
        doubts = {name: doubts.get(name, "its name may be another class's") for name in counts}
    doubts |= pretrained_names([one.name for one in declared], used) if layout == "yolo" else {}
    findings = Findings(
        classes,
        {"reader": layout, "options": options} if options else layout,
        f"Found a {layout} export.{remark}",
        list(_hints(layout, counts if used else {}, painting, reader.may_lack_shapes)),
        {name: _remark(count) for name, count in counts.items() if used},
        doubts,
        painted_frames=0 if lacks_size else round(painted * len(_all_frames(listing))),
        frames=_all_frames(listing),
        boxed={name for name, count in counts.items() if count["boxes"] and not count["areas"]},
    )
    said += [f"There are {x} files too. To read those instead, pass {option('layout', x)}." for x in others]
    findings = _with_questions(findings, questions, lacks_size)
    return _with_choice(reduce(Findings.saying, said, findings), listing, files)


def _with_questions(findings: Findings, questions: Mapping[str, OpenOption], lacks_size: bool) -> Findings:
    """Leaves to the user each option that the files cannot settle."""
    if "predicted" in findings.open_options:
        findings = findings.asking_for("predicted", "labels", _PREDICTED_QUESTION)
    if lacks_size:
        findings = findings.asking_for("size", _STAND_IN_SIZE, _SIZE_QUESTION)
    for name, open_option in questions.items():
        findings = findings.asking_for(name, open_option.stand_in, open_option.question)
    return findings


def _all_frames(listing: Listing) -> list[FrameRef]:
    """Returns the labelled frames, including those in no split list, which is also how masks are counted."""
    return [*listing.refs, *(ref for ref in listing.left_out if ref.labels)]


def _with_choice(findings: Findings, listing: Listing, files: ExportFiles) -> Findings:
    """Asks which annotation files to read, if several label the same classes of the same frames."""
    if not (rivals := listing.rival_annotations or rival_annotations(listing, files) or rival_versions(listing, files)):
        return findings
    choice = f"Set `annotations` to one of: {listed(map(yaml_line, rivals))}"
    if listing.rival_annotations:
        hint = f"Several sets of files label these photographs. {choice}"
    else:
        hint = f'Several sets of files seem to label the same frames. {choice}. If the frames differ, set it to "*".'
    return findings.asking_for("annotations", rivals[0], hint)


def _lacks_size(listing: Listing) -> bool:
    """Tells whether the export has no photographs, and frames whose size it does not state."""
    if with_photograph(listing) or not isinstance(listing.source, Tool):
        return False
    try:
        listing.source.contents(listing.refs[0])
    except DataError as error:
        return error.kind == NO_SIZE
    return False


def _painting(by_class: Mapping[str, Counter[str]]) -> dict[str, Any]:
    """Returns the option that these kinds of shape need in order to give any label. Boxes need none."""
    kinds = sum(by_class.values(), Counter[str]())
    if kinds["rings"] > kinds["lines"]:
        # The few open lines of a class that is traced with rings are outlines too.
        are_outlines = [own["rings"] > own["lines"] for own in by_class.values() if own["lines"]]
        return {"paths" if are_outlines and all(are_outlines) else "rings": "areas"}
    if not kinds or "areas" in kinds:
        return {}
    if "predicted" in kinds or ("predicted boxes" in kinds and "boxes" not in kinds):
        return {"predicted": UNDECIDED}
    if 2 * (kinds["lines"] + kinds["rings"]) > kinds.total():
        return {"paint": ["lines"]}
    return {} if kinds["boxes"] + kinds["ignored boxes"] else {"paint": UNDECIDED}


def _hints(
    layout: str, counts: Mapping[str, Counter[str]], painting: Mapping[str, Any], may_lack_shapes: bool
) -> Iterator[str]:
    """Yields optional lines for the policy, chosen by the kinds of shape that each class has."""
    lines = painting.get("paths", "lines")
    read_as = {"lines": lines, "rings": painting.get("rings", lines)}
    counts = {name: Counter(read_as.get(kind, kind) for kind in count) for name, count in counts.items()}
    kinds = set().union(*counts.values())
    marks = [kind for kind in get_args(Marks) if kind in kinds]
    if marks and marks != painting.get("paint"):
        use = "to fill these into masks; detectors need no `paint`" if marks == ["boxes"] else "to paint these too"
        yield f"layout: {{reader: {layout}, options: {{paint: [{', '.join(marks)}]}}}}  # {use}"
    if kinds & {"predicted", "predicted boxes"}:
        yield f"layout: {{reader: {layout}, options: {{predicted: labels}}}}  # if people checked what the model drew"
    # A class may be listed and never labelled, or have objects that only a line or a point marks.
    whole = [x for x, count in counts.items() if count.keys() - _NO_OBJECTS and count.keys().isdisjoint(_BARE_MARKS)]
    if whole or not counts:
        stated = "true" if len(whole) == len(counts) else yaml_line(whole)
        drawn = "painted" if "boxes" not in kinds else "painted or boxed" if "areas" in kinds else "boxed"
        yield f"exhaustive: {stated}  # if every object of these classes is {drawn} in every frame"
        if may_lack_shapes:
            yield "This format leaves out some kinds of shape, so that line also needs the option `dropped: none`."
    if whole and "boxes" in kinds:
        yield "With that line, the rest of a frame is known to be free of them. Without it, `mix` warns that a detector"
        frames = " and a photograph without a label file is left out" if layout == "yolo" else ""
        yield f"may learn them as background{',' * bool(frames)}{frames}."
    if whole:
        yield "If a label is only some of the class that it means, as dog is of groundanimal, give it `covers: part`."


def _numbered(classes: Iterable[ListedClass]) -> list[ListedClass]:
    """Returns one class for each name, with the tool's id if that is free. A tool's files are read by name anyway."""
    by_name: dict[str, ListedClass] = {}
    for one in classes:
        by_name.setdefault(name_key(one.name), one)
    owners = {one.id: one for one in reversed(by_name.values()) if one.in_masks and 0 <= one.id < 65535}
    free = (number for number in range(1, 65535) if number not in owners and number != 255)
    return [one if owners.get(one.id) is one else one._replace(id=next(free)) for one in by_name.values()]


def _remark(counts: Counter[str]) -> str:
    if not counts:
        return "not used"
    return ", ".join(f"{kind}: {count:,}" for kind, count in counts.most_common())
