"""Recognises which tool wrote an export, and collects its classes and splits for a draft policy."""

from __future__ import annotations

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import reduce
from glob import escape
from pkgutil import resolve_name
from statistics import fmean
from typing import Any, get_args

from labelmerge.copies.finder import CopyFinder
from labelmerge.core.class_list import ListedClass
from labelmerge.core.frame import FrameRef
from labelmerge.core.sampling import evenly_spaced
from labelmerge.encodings.shapes import Marks
from labelmerge.errors import DataError, UsageError, counted, listed, option, suggest
from labelmerge.files.tree import Tree
from labelmerge.jobs.draft.boxes import (
    has_turned_boxes,
    misnamed_class,
    pretrained_names,
    riders_with_cycles,
)
from labelmerge.jobs.draft.divided_photographs import divisions
from labelmerge.jobs.draft.held_out import holds_out, is_divided_copy, trained_whole
from labelmerge.jobs.draft.lost_regions import frame_without_regions
from labelmerge.jobs.draft.namesakes import rival_annotations, stray_labels
from labelmerge.jobs.draft.policy_text import Findings, stand_in_split, yaml_line
from labelmerge.jobs.draft.repeated import frame_name, without_repeats
from labelmerge.jobs.draft.roboflow_versions import rival_versions
from labelmerge.policy import load_policy
from labelmerge.policy.names import name_key
from labelmerge.policy.schema import UNDECIDED
from labelmerge.policy.unpainted import TOOL_LAYOUTS
from labelmerge.sources import words
from labelmerge.sources.base import Listing, Source
from labelmerge.sources.exports import ExportFiles
from labelmerge.sources.listing import OpenOption
from labelmerge.sources.named_splits import split_keys
from labelmerge.sources.registry import LAYOUTS, built_in_datasets
from labelmerge.sources.stated_paths import is_image
from labelmerge.sources.tools.base import Tool
from labelmerge.sources.tools.box_outlines import box_outlines
from labelmerge.sources.tools.shapes import NO_SIZE, ShapeTool
from labelmerge.workers.pool import Workers

_EXPORTED = ("coco-instances", "voc", "yolo")
_NUMBERING = ("coco-instances", "yolo")
"""The layouts whose shapes have class numbers, with the names in a separate list."""
_SIZELESS = ("kitti-txt", "yolo")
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
_MOST_FRAMES = 0.8
_SAMPLED = 50


def examine_export(tree: Tree, layout: str | None = None, workers: Workers | None = None) -> Findings | None:
    """Finds a tool's export and its classes, or returns None. Masks without a list of classes give no classes."""
    if layout and layout not in TOOL_LAYOUTS:
        raise UsageError(f"unknown {option('layout')} '{layout}'. {suggest(layout, (*TOOL_LAYOUTS, 'masks'))}")
    files = ExportFiles(tree)
    if not (layouts := [layout] if layout else _recognise(tree, files, workers)):
        return None
    layout, *others = layouts
    tool = _tool(layout)
    paths = tool.chosen_files(files)
    listing, options, said = _without_strays(layout, files, *_listed(layout, files, workers))
    if not listing.refs:
        raise next(iter(listing.faults), DataError(f"has no {layout} labels", file=tree, fix=f"Give {tool.expects}."))
    questions = listing.open_options
    listing, options, said = _divided(layout, files, workers, listing, options, said)
    if lacks_size := layout in _IN_PIXELS_WITHOUT_SIZE and _lacks_size(listing):
        listing = _scan(layout, files, options | {"size": _STAND_IN_SIZE})
    if _has_boxes_as_outlines(listing, has_rivals=bool(others)):
        listing = _scan(layout, files, options := options | {"corners": "boxes"})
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
    painted = _painted_share(_scan(layout, files, options) if "areas" in painting.values() else listing)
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


def other_exports(tree: Tree, chosen: str) -> dict[str, Listing]:
    """Lists the frames of each tool whose files are here, except those of the layout that a draft reads."""
    files, listings = ExportFiles(tree), {}
    for layout in (layout for layout in _depths(files) if layout != chosen):
        with suppress(DataError):  # a damaged export proves nothing
            listings[layout] = _scan(layout, files)
    return listings


def unread_files(read: Listing, tree: Tree) -> Listing | None:
    """Lists the frames in those of a tool's files that the layout's `annotations` leaves out."""
    if not isinstance(tool := read.source, Tool) or tool.settings.annotations == "*":
        return None
    layout, own = getattr(tool.taxonomy.spec.layout, "reader", ""), {ref.file for ref in read.refs}
    with suppress(DataError):  # a damaged export proves nothing
        listing = _scan(layout, ExportFiles(tree))
        listing.refs = [ref for ref in listing.refs if ref.file not in own]
        return listing
    return None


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


def _scan(layout: str, files: ExportFiles, options: Mapping[str, Any] = {}) -> Listing:
    """Lists the frames, with a stand-in for each undecided option. The trial read shows if `drawn_on` is needed."""
    # Only photographs that are files of their own show whether two sets of labels are of the same frames.
    options = {**options, "embedded": "never"}
    splits = {name: split and stand_in_split(name) for name, split in options.get("splits", {}).items()}
    return _tool(layout, **{**options, "splits": splits, "drawn_on": "upright"}).scan(files.tree)


def _listed(layout: str, files: ExportFiles, workers: Workers | None) -> tuple[Listing, dict[str, Any], list[str]]:
    """Returns the listing, the options that the export turns out to need, and lines that explain those options."""
    listing, options, said = _of_own_files(layout, files, workers)
    splits: dict[str, str | None] = dict.fromkeys(listing.unclear_splits, UNDECIDED)
    splits |= dict.fromkeys(trained_whole(listing), "train") | dict.fromkeys(listing.absent_splits)
    said += [f"Nothing divides '{name}', so the draft trains on all of it." for name in trained_whole(listing)]
    said += [f"No file of the split '{name}' is here, so the draft leaves it out." for name in listing.absent_splits]
    if more := listing.drafted_options | ({"splits": splits} if splits else {}):
        listing = _scan(layout, files, options := options | more)
    if asked := listing.open_options.get("image_field"):  # Without it, the tasks in question give no frames.
        listing = _scan(layout, files, options := options | {"image_field": asked.stand_in})
        listing.open_options["image_field"] = asked
    if any(fault.kind == "duplicate" for fault in listing.faults) and (glob := _photographs_glob(files)):
        narrowed = _scan(layout, files, options | {"images": glob})
        if len(narrowed.faults) < len(listing.faults) and _with_photograph(narrowed) >= _with_photograph(listing):
            said.append(
                f"Several folders have pictures that are named like the frames. Only {yaml_line(glob)} is read."
            )
            return narrowed, options | {"images": glob}, said
    return listing, options, said


def _divided(
    layout: str, files: ExportFiles, workers: Workers | None, listing: Listing, options: dict[str, Any], said: list[str]
) -> tuple[Listing, dict[str, Any], list[str]]:
    """Adds an option for the splits that only copies of the photographs, or the frames' names, state."""
    for division in divisions(listing.refs, files):
        chosen = options | {"images": [f"./{escape(folder)}/*" for folder in division.folders]}
        divided = _scan(layout, files, chosen)
        if not divided.faults and holds_out(divided.refs) and _have_same_photographs(listing, divided, workers):
            line = f"The splits are those of the photographs' copies in {listed(division.folders)}."
            return divided, chosen, [*said, line]
    if rules := split_keys(listing.refs):
        divided = _scan(layout, files, chosen := options | {"split_keys": rules})
        if "val" in rules or sum(ref.split != "train" for ref in divided.refs) > 1:  # A lone test.jpg is no split.
            line = "The splits are those in the frames' names. If those words name no splits, drop `split_keys`."
            return divided, chosen, [*said, line]
    return listing, options, said


def _have_same_photographs(one: Listing, other: Listing, workers: Workers | None) -> bool:
    """Tells whether two listings give their frames, in order, the same photographs byte for byte."""
    ours, theirs = ([ref.image for ref in listing.refs if ref.image] for listing in (one, other))
    if not len(ours) == len(theirs) == len(other.refs):
        return False
    checksums = CopyFinder(workers).checksums([*ours, *theirs])
    return list(map(checksums.get, ours)) == list(map(checksums.get, theirs))


def _without_strays(
    layout: str, files: ExportFiles, listing: Listing, options: dict[str, Any], said: list[str]
) -> tuple[Listing, dict[str, Any], list[str]]:
    """Leaves out the few label files whose photographs were deleted, in the layouts that need them for the size."""
    if layout not in _SIZELESS or not (strays := stray_labels(listing, files)):
        return listing, options, said
    options = options | {"without_photograph": "skip"}
    line = f"The draft leaves out {counted(len(strays), 'frame')} without a photograph, such as {strays[0].key}."
    return _scan(layout, files, options), options, [*said, line]


def _of_own_files(
    layout: str, files: ExportFiles, workers: Workers | None
) -> tuple[Listing, dict[str, Any], list[str]]:
    """Lists the frames without the files that only repeat others, or that have boxes where others have areas."""
    listing = _scan(layout, files)
    options: dict[str, Any] = {}
    said: list[str] = []
    # A file that is left out may give up its photographs to another repeat, which can only then be compared.
    while _may_repeat(listing) and (chosen := without_repeats(listing, files, workers)):
        own = _scan(layout, files, {"annotations": chosen.kept})
        kept = {ref.file for ref in own.refs}
        others = evenly_spaced([ref for ref in listing.refs if ref.file not in kept], _SAMPLED)
        if len(own.refs) != chosen.frames or not _classes_in(others, listing) <= _classes_in(own.refs, own):
            break
        listing, options, said = own, {"annotations": chosen.kept}, [*said, *chosen.lines()]
    if options:
        return listing, options, said
    rivals = {glob: _scan(layout, files, {"annotations": glob}) for glob in listing.rival_annotations}
    if len(painting := [glob for glob, one in rivals.items() if _painted_share(one)]) == 1:
        line = f"The other files of these photographs have no areas, so only {yaml_line(painting[0])} is read."
        return rivals[painting[0]], {"annotations": painting[0]}, [line]
    return listing, {}, []


def _may_repeat(listing: Listing) -> bool:
    is_partly_divided = len({ref.split_is_stated for ref in listing.refs}) > 1
    lacks_some_photographs = 0 < _with_photograph(listing) < len(listing.refs)
    return bool(listing.faults) or is_partly_divided or lacks_some_photographs or _has_namesakes(listing)


def _classes_in(refs: Iterable[FrameRef], listing: Listing) -> set[str]:
    names = set[str]()
    for ref in refs:
        with suppress(DataError):  # the trial read reports it
            contents = listing.source.contents(ref) if isinstance(listing.source, Tool) else ()
            names.update(name_key(name) for name, _ in contents)
    return names


def _lacks_size(listing: Listing) -> bool:
    """Tells whether the export has no photographs, and frames whose size it does not state."""
    if _with_photograph(listing) or not isinstance(listing.source, Tool):
        return False
    try:
        listing.source.contents(listing.refs[0])
    except DataError as error:
        return error.kind == NO_SIZE
    return False


def _has_namesakes(listing: Listing) -> bool:
    return len(set(map(frame_name, listing.refs))) < len(listing.refs)


def _has_boxes_as_outlines(listing: Listing, has_rivals: bool = True) -> bool:
    """Tells whether to read all outlines as boxes. A few suffice if another tool's files may be their origin."""
    found = isinstance(tool := listing.source, ShapeTool) and box_outlines(listing.refs, tool.outlines)
    return bool(found and (found.is_likely or has_rivals)) and _painted_share(listing) > 0


def _photographs_glob(files: ExportFiles) -> str | None:
    """Returns a glob for the one kind of folder that is named for photographs, and not for masks or previews."""
    folders = {posixpath.dirname(path) for path in files if is_image(path)}
    plain = (x for x in folders if not (words.names_other_maps(x) or words.names_infrared(x)))
    names = {x.rpartition("/")[2] for x in plain if words.names_photographs(f"{x}/")}
    return f"{escape(names.pop())}/*" if len(names) == 1 else None


def _with_photograph(listing: Listing) -> int:
    return sum(bool(ref.image) for ref in listing.refs)


def _tool(layout: str, **options: object) -> Tool:
    """Returns a reader that serves only for listing, since its policy is a stand-in."""
    reader: type[Tool] = resolve_name(f"labelmerge.sources.{LAYOUTS[layout]}")
    return reader(load_policy("wd2"), layout, options)


def _painted_share(listing: Listing) -> float:
    """Returns the share of the readable frames that have areas. An export with no readable frame may be all areas."""
    sampled = [_has_areas(listing.source, ref) for ref in evenly_spaced(listing.refs, _SAMPLED)]
    return fmean([one for one in sampled if one is not None] or [bool(sampled)])


def _has_areas(tool: Source, ref: FrameRef) -> bool | None:
    """Tells whether a frame has shapes other than boxes, lines and points. Returns None if it cannot be read."""
    try:
        return not isinstance(tool, ShapeTool) or any(kind in ("areas", "predicted") for _, kind in tool.contents(ref))
    except DataError as error:
        return False if error.kind == NO_SIZE else None  # A frame without a size can paint nothing.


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


def _recognise(tree: Tree, files: ExportFiles, workers: Workers | None) -> list[str]:
    """Returns the tools whose files are here. The first is the one to read."""
    depths = _depths(files)
    nearest = [layout for layout, depth in depths.items() if depth == min(depths.values())]
    if nearest == ["scalabel"] and built_in_datasets(tree):  # BDD100K and SHIFT are published in its format.
        return []
    return _ranked(depths, files, workers) if len(depths) > 1 else nearest


def _depths(files: ExportFiles) -> dict[str, int]:
    """Returns the tools whose files are here, each with the number of folders above its nearest file."""
    depths: dict[str, int] = {}
    for layout in TOOL_LAYOUTS:
        tool = _tool(layout)
        paths = sorted(tool.chosen_files(files), key=lambda path: path.count("/"))
        listing = Listing.of(tool)
        with suppress(StopIteration):
            depths[layout] = next(iter(tool.frames(paths, files, listing))).path.count("/")
        if listing.faults and layout not in depths:  # A damaged export is still that tool's.
            depths[layout] = paths[0].count("/")
    return depths


def _ranked(depths: Mapping[str, int], files: ExportFiles, workers: Workers | None) -> list[str]:
    """Ranks exports of the same photographs, preferring most painted frames, then held-out splits, then the original.

    Files that lie deeper were usually made from the others. So were formats that tools export but do not work in.
    A copy that lacks another's ignored regions goes after it, whatever its splits. Turned boxes go before upright ones,
    and an export whose faults cost it frames goes last.
    """
    listings = {layout: _scan(layout, files) for layout in depths}
    listings |= {x: _scan(x, files, {"corners": "boxes"}) for x in depths if _has_boxes_as_outlines(listings[x])}
    names = {layout: set(map(frame_name, one.refs)) for layout, one in listings.items()}
    painted = {layout: len(names[layout]) * _painted_share(one) for layout, one in listings.items()}
    by_origin = sorted(depths, key=lambda x: (depths[x], _EXPORTED.index(x) if x in _EXPORTED else -1))
    sound = [x for x in by_origin if not listings[x].faults or len(names[x]) == max(map(len, names.values()))]
    first = sound[0]
    alike = [
        x
        for x in sound
        if x == first or names[x] & names[first] or is_divided_copy(listings[x].refs, listings[first].refs, workers)
    ]
    if apart := [x for x in sound if x not in alike and depths[x] == depths[first]]:
        fix = f"Choose with {option('layout', first)}."
        raise DataError(f"has files of {listed([first, *apart])}", file=files.tree, kind="several tools", fix=fix)
    full = [x for x in alike if painted[x] >= _MOST_FRAMES * max(painted[x] for x in alike)]
    turned = {x: has_turned_boxes(listings[x].source, listings[x].refs) for x in full}
    whole = {x: not any(frame_without_regions(listings[x], listings[y]) for y in full if y != x) for x in full}
    best = max(full, key=lambda x: (whole[x], holds_out(listings[x].refs), turned[x], _has_contents(listings[x])))
    return [best, *(x for x in by_origin if x != best)]


def _has_contents(listing: Listing) -> bool:
    """Tells whether the classes of some frames can be read, which for VIA takes the photographs."""
    return bool(_classes_in(evenly_spaced(listing.refs, _SAMPLED), listing))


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
