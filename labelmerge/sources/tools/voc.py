"""Masks beside a list of classes: PASCAL VOC's folders as CVAT and Labelme write them, and Roboflow's PNG masks."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator

from labelmerge.core.class_list import CLASS_LIST_NAMES, LABELME_IGNORE, ListedClass, read_class_list
from labelmerge.core.frame import MAX_SEGMENTS, Frame, FrameRef, Record, Segment
from labelmerge.encodings.colours import colour_table, colours_of, packed, read_colours, unpacked, voc_color
from labelmerge.encodings.ids import ids_of
from labelmerge.encodings.pixels import decode_pixels, value_pairs
from labelmerge.errors import DataError
from labelmerge.masks import Runs
from labelmerge.policy import IGNORE, Label
from labelmerge.sources.base import Listing
from labelmerge.sources.tools.base import ROLE, ExportedFrame, Files, Tool, nearest, plain_path
from labelmerge.sources.tools.photographs import is_image, without_suffix

OBJECTS = "instances"
_IN_FOLDER = re.compile(r"(?P<home>(.*/)?)SegmentationClass(?P<png>(PNG)?)/(?P<name>.+)")
_BORDER = packed(voc_color(IGNORE))


class MaskClasses(Record, frozen=True):
    """The class list that lies nearest to a mask. Each mask is read by its own, so lists may differ."""

    by_id: dict[int, str]
    by_colour: dict[int, list[str]]


class VocMasks(Tool):
    expects = "the folder with labelmap.txt and SegmentationClass/, or with _classes.csv and *_mask.png"

    def annotation_files(self, files: Files) -> Iterable[str]:
        return [path for path in files if is_image(path) and _frame(path, files)]

    def frames(self, paths: list[str], files: Files, listing: Listing) -> Iterator[ExportedFrame]:
        subsets, records = _subsets(files), dict[str, MaskClasses]()
        for path in paths:
            with listing.collecting():
                if (found := nearest(files, path, CLASS_LIST_NAMES)) and found not in records:
                    records[found] = _mask_classes(read_class_list(files[found]))
                if frame := _frame(path, files):
                    home = parts["home"] if (parts := _IN_FOLDER.fullmatch(path)) else ""
                    listed_in = sorted(subsets.get((home, without_suffix(frame.name)), ()))
                    if len(listed_in) > 1:
                        problem = f"ImageSets lists it in both {listed_in[0]} and {listed_in[1]}"
                        raise DataError(problem, file=files[path], fix="Remove it from one.")
                    yield frame._replace(record=records.get(found or ""), subset="".join(listed_in))

    def listed_classes(self, paths: list[str], files: Files) -> list[ListedClass]:
        lists = dict.fromkeys(nearest(files, path, CLASS_LIST_NAMES) for path in paths)
        return [one for path in lists if path for one in read_class_list(files[path])]

    def has_instances(self, ref: FrameRef) -> bool:
        return OBJECTS in ref.labels

    def read(self, ref: FrameRef, instances: bool) -> Frame:
        runs, labels = self._classes(ref)
        if not instances or OBJECTS not in ref.labels:
            return Frame(ref, runs, tuple(Segment(label.id, False, label.id) for label in labels))
        objects, colours = read_colours(file := ref.labels[OBJECTS])
        if (objects.width, objects.height) != (runs.width, runs.height):
            raise file.error(f"is {objects.width}x{objects.height}, but its class mask is {runs.width}x{runs.height}")
        runs, pairs = value_pairs(runs, objects)
        if len(pairs) > MAX_SEGMENTS:
            raise file.error(f"its {len(pairs):,} segments are past the limit of {MAX_SEGMENTS:,}")
        segments = []
        for of_class, of_object in pairs:
            label, colour = labels[of_class], colours[of_object]
            is_object = colour not in (0, _BORDER, 0xFFFFFF) and self.has_objects(label)
            segments.append(Segment(label.id, is_object, colour if is_object else 0))
        return Frame(ref, runs, tuple(segments))

    def _classes(self, ref: FrameRef) -> tuple[Runs, list[Label]]:
        """Runs of indexes, and the label of each."""
        file, listed = ref.file, ref.record(ROLE, MaskClasses) if ref.records else self._policy_classes()
        pixels = file.parse(decode_pixels)
        ids = {name: value for value, name in listed.by_id.items()}
        with file.blamed():
            if pixels.channels > 2 and _in_colour((coloured := colours_of(pixels))[1], listed):
                runs, colours = coloured
                names = [_name_of_colour(colour, listed) for colour in colours]
            else:
                table = {
                    c: ids[names[0]] for c, names in listed.by_colour.items() if len(names) == 1 and names[0] in ids
                }
                fits = {IGNORE, *listed.by_id}.__contains__
                runs, values = ids_of(pixels, fits, max(listed.by_id.keys() - {IGNORE}, default=0), table)
                if unknown := [value for value in values if not fits(value)]:
                    raise DataError(f"the value {unknown[0]} is not in the list of classes", kind="unknown value")
                names = [listed.by_id.get(value, LABELME_IGNORE) for value in values]
        return runs, [self.label_named(name, file) for name in names]

    def _policy_classes(self) -> MaskClasses:
        """The classes of masks without a list: the policy's ids, and its colours or else VOC's."""
        by_id = {0: "background"} | {label.id: label.name for label in self.taxonomy}
        stated = {colour: [by_id[label]] for colour, label in colour_table(self.taxonomy).items()}
        usual = _mask_classes([ListedClass(*pair) for pair in by_id.items()]).by_colour
        return MaskClasses(by_id, {0: ["background"]} | (stated or usual))


def _frame(path: str, files: Files) -> ExportedFrame | None:
    folder, base = posixpath.split(path)
    if parts := _IN_FOLDER.fullmatch(path):
        home, png, name = parts["home"], parts["png"], parts["name"]
        objects = files.get(f"{home}SegmentationObject{png}/{name}")
        photograph = "../" * (name.count("/") + 1) + f"JPEGImages/{without_suffix(name)}"
        others = {OBJECTS: objects} if objects else {}
        return ExportedFrame(path, name, photographs=(photograph,), group=posixpath.dirname(name), other_files=others)
    if base.endswith("_mask.png") and posixpath.join(folder, "_classes.csv") in files:
        return ExportedFrame(path, base.removesuffix("_mask.png"))
    if base == "label.png" and posixpath.join(folder, "label_names.txt") in files:  # Labelme's export of one frame
        return ExportedFrame(
            path, posixpath.basename(folder).removesuffix("_json") or "label", photographs=("img.png",)
        )
    return None


def _subsets(files: Files) -> dict[tuple[str, str], set[str]]:
    """The lists that name each frame, by the export's folder and the frame's name."""
    subsets: dict[tuple[str, str], set[str]] = {}
    for path, file in files.items():
        found = re.fullmatch(r"(.*/|)ImageSets/Segmentation/([^/]+)\.txt", path)
        if found and found[2] != "trainval":
            for line in file.read_lines():
                subsets.setdefault((found[1], without_suffix(plain_path(line.strip()))), set()).add(found[2])
    return subsets


def _mask_classes(classes: list[ListedClass]) -> MaskClasses:
    by_colour: dict[int, list[str]] = {}
    has_colours = any(one.color for one in classes)
    for one in classes:
        if colour := one.color if has_colours else voc_color(one.id):
            by_colour.setdefault(packed(colour), []).append(one.name)
    return MaskClasses({one.id: one.name for one in classes if one.in_masks}, by_colour)


def _in_colour(colours: list[int], listed: MaskClasses) -> bool:
    """Whether a mask holds colours, as opposed to ids that were saved in three equal channels."""
    return any(colour % 0x010101 for colour in colours) or all(colour in listed.by_colour for colour in colours)


def _name_of_colour(colour: int, listed: MaskClasses) -> str:
    names = listed.by_colour.get(colour, [LABELME_IGNORE] if colour == _BORDER else [])
    if len(names) == 1:
        return names[0]
    problem = f"is that of {' and '.join(names)} alike" if names else "is not in the list of classes"
    fix = "Give each class its own colour in the tool, and export again." if names else "Export the masks again."
    raise DataError(f"the colour {unpacked(colour)} {problem}", kind="unknown value", fix=fix)
