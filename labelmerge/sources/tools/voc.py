"""Reads masks beside a class list: PASCAL VOC's folders from CVAT and Labelme, and Roboflow's PNG masks."""

from __future__ import annotations

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from labelmerge.core.class_list import LABELME_IGNORE, VOC_CROWD, ListedClass, is_background
from labelmerge.core.frame import MAX_SEGMENTS, Frame, FrameRef, Record, Segment
from labelmerge.encodings.colours import colour_table, colours_of, packed, read_colours, unpacked, voc_color
from labelmerge.encodings.ids import ids_of
from labelmerge.encodings.pixels import decode_pixels, value_pairs
from labelmerge.errors import DataError
from labelmerge.files.file import File
from labelmerge.files.photograph import DrawnOn
from labelmerge.masks import Runs
from labelmerge.policy import IGNORE, Label
from labelmerge.policy.names import name_key
from labelmerge.sources import lossy_formats
from labelmerge.sources.base import Listing
from labelmerge.sources.class_lists import BY_POLICY_IDS, ClassLists
from labelmerge.sources.exports import ExportedFrame, ExportFiles
from labelmerge.sources.stated_paths import is_image, without_suffix
from labelmerge.sources.tools.base import ROLE, Tool, beginning, nearest
from labelmerge.sources.tools.boxed import with_boxes
from labelmerge.sources.tools.options import COMMON_OPTIONS
from labelmerge.sources.tools.voc_annotation import read_voc_xml
from labelmerge.sources.tools.voc_filled_boxes import can_show_a_box, filled_boxes
from labelmerge.sources.unknown_shapes import is_left_over, is_local_value, says_unknown

OBJECTS, BOXES = "instances", "boxes"
_IN_FOLDER = re.compile(r"(?P<home>(.*/)?)SegmentationClass(?P<png>(PNG)?)/(?P<name>.+)")
_OBJECTS = re.compile(r"(?P<home>(.*/)?)SegmentationObject(PNG)?/(?P<name>.+)")
_WITHOUT_POLYGONS = "frames of CVAT's 'PASCAL VOC', whose background is unknown since its masks lack all polygons"
_BOXED = "boxes in Annotations/ read as ignored regions with unknown pixels; the layout `voc-xml` reads them as objects"
_FILLED = "boxes that the tool painted into the masks, read as ignored regions since the layout has no `paint` for them"
_BORDER = packed(voc_color(IGNORE))


class MaskClasses(Record, frozen=True):
    """Holds the class list that lies nearest to a mask. Each mask is read by its own list, so lists may differ."""

    by_id: dict[int, str]
    by_colour: dict[int, list[str]]

    def listed_names(self) -> Iterable[str]:
        return [*self.by_id.values(), *(name for names in self.by_colour.values() for name in names)]


class PartialMaskClasses(MaskClasses, frozen=True, tag=True):
    """Marks a mask of CVAT's 'PASCAL VOC', whose background hides every object that was drawn as a polygon.

    The tag goes into the frame's stamp, so that a rerun rewrites a mask whose background was read as a class.
    """


class BoxedMaskClasses(MaskClasses, frozen=True, tag=True):
    """Marks a mask of Labelme or of CVAT's 'Segmentation mask', in which boxes are painted as if they were objects."""


class VocMasks(Tool):
    option_names = (*COMMON_OPTIONS, "polygons", "paint")
    expects = "the folder with labelmap.txt and SegmentationClass/, or with _classes.csv and *_mask.png"

    def annotation_files(self, files: Mapping[str, File], export: ExportFiles) -> Iterable[str]:
        return [path for path, file in files.items() if is_image(path) and _frame(path, file, export)]

    def frames(self, paths: list[str], files: ExportFiles, listing: Listing) -> Iterator[ExportedFrame]:
        lists, records = ClassLists(files.around), dict[File, MaskClasses]()
        by_folder: dict[str, MaskClasses | None] = {}
        rules: dict[str, DrawnOn | None] = {}
        objects, with_boxes_apart = _objects_apart(files), set[str]()
        for path in paths:
            file = files[path]
            frame = _frame(path, file, files, objects)
            with listing.collecting():
                if file.folder not in by_folder:
                    by_folder[file.folder] = None
                    _refuse_superviselys(nearest(files, file, ["colors.txt"]))
                    for list_file, classes in islice(lists.nearest(file).items(), 1):
                        if frame and _is_cvats_pascal_voc(list_file, classes, frame):
                            with_boxes_apart.add(file.folder)
                        if list_file not in records:
                            records[list_file] = self._record(list_file, classes, file.folder in with_boxes_apart)
                        by_folder[file.folder] = records[list_file]
                        rules[file.folder] = _drawn_on(list_file, classes)
            if frame:
                record = by_folder[file.folder]
                if file.folder in with_boxes_apart:
                    frame = _with_xml(frame)._replace(lossy=lossy_formats.CVAT_VOC_MASKS)
                listing.note(BY_POLICY_IDS, record is None)
                listing.note(_WITHOUT_POLYGONS, isinstance(record, PartialMaskClasses))
                yield frame._replace(records={ROLE: record} if record else {}, drawn_on=rules.get(file.folder))
        if None in by_folder.values() and not listing.faults:
            with listing.collecting():
                lists.refuse_unread(records, self.taxonomy)

    def _record(self, list_file: File, classes: list[ListedClass], lacks_polygons: bool) -> MaskClasses:
        if classes[0].by_order and not (classes[0].color or is_background(classes[0])):
            problem = f"begins with '{classes[0].name}' and not with a background, so it may count from 0 or from 1"
            raise list_file.error(problem, "layout", "Replace it by a classes.csv with the columns id and name.")
        record = _mask_classes(classes)
        if lacks_polygons and not self.settings.nothing_dropped:
            return PartialMaskClasses(record.by_id, record.by_colour)
        paints_boxes = not lacks_polygons and (list_file.name == "labelmap.txt" or classes[0].name == "_background_")
        if paints_boxes and "boxes" not in self.settings.paint:
            return BoxedMaskClasses(record.by_id, record.by_colour)
        return record

    def listed_classes(self, paths: list[str], files: ExportFiles) -> list[ListedClass]:
        lists, one_per_folder = ClassLists(files.around), {files[path].folder: files[path] for path in paths}.values()
        first = dict(one for file in one_per_folder for one in islice(lists.nearest(file).items(), 1))
        every = [one for classes in first.values() for one in classes]
        crowds = {one.name + VOC_CROWD for one in every}
        return [one for one in every if one.name not in crowds]

    def unexplained_ids(self, ref: FrameRef) -> set[int] | None:
        if ref.records or ref.file.parse(decode_pixels).channels > 2:
            return None
        return {label.id for label, *_ in self._classes(ref)[1]}

    def has_instances(self, ref: FrameRef) -> bool:
        return OBJECTS in ref.labels

    def read(self, ref: FrameRef, instances: bool) -> Frame:
        shapes = read_voc_xml(ref.labels[BOXES]).shapes if BOXES in ref.labels else []
        # Only a painted object keeps its pixels under a box, so the objects are needed for that too.
        runs, segments = self._painted(ref, instances or bool(shapes))
        notes = Counter({_BOXED: len(shapes)} if shapes else {})
        if _may_have_filled_boxes(ref) and any(can_show_a_box(x, self.taxonomy) for x in segments):
            objects = (runs, segments) if instances else self._painted(ref, True)
            runs, segments = self._without_filled_boxes(*objects, notes) or (runs, segments)
        if shapes:
            void = self.taxonomy.void
            boxed = [Segment((self.taxonomy.find(x.name) or void).id, box=x.box, outline="none") for x in shapes]
            runs, segments = with_boxes(runs, segments, boxed, void.id, notes)
        return Frame(ref, runs, self.with_unlisted(ref, segments), notes)

    def _without_filled_boxes(
        self, runs: Runs, segments: list[Segment], notes: Counter[str]
    ) -> tuple[Runs, list[Segment]] | None:
        """Makes each painted box an ignored region with unknown pixels. Returns None if the frame has none."""
        void = self.taxonomy.void.id
        if not (boxes := filled_boxes(runs, segments, self.taxonomy)):
            return None
        notes[_FILLED] = len(boxes)
        regions = [Segment(segments[index].label, box=box, outline="none") for index, box in boxes.items()]
        return runs, [*(Segment(void) if index in boxes else x for index, x in enumerate(segments)), *regions]

    def _painted(self, ref: FrameRef, instances: bool) -> tuple[Runs, list[Segment]]:
        """Reads the mask of classes and, if `instances` is set, the mask of objects."""
        runs, labels = self._classes(ref)
        if not instances or OBJECTS not in ref.labels:
            return runs, [Segment(label.id, False, label.id, hides_objects=hides) for label, _, hides in labels]
        objects, colours = read_colours(file := ref.labels[OBJECTS])
        if (objects.width, objects.height) != (runs.width, runs.height):
            raise file.error(f"is {objects.width}x{objects.height}, but its class mask is {runs.width}x{runs.height}")
        runs, pairs = value_pairs(runs, objects)
        if len(pairs) > MAX_SEGMENTS:
            raise file.error(f"its {len(pairs):,} segments are past the limit of {MAX_SEGMENTS:,}")
        segments = []
        for of_class, of_object in pairs:
            (label, is_crowd, hides), colour = labels[of_class], colours[of_object]
            is_object = colour not in (0, _BORDER, 0xFFFFFF) and self.has_objects(label) and not is_crowd
            segments.append(Segment(label.id, is_object, colour if is_object else 0, hides_objects=hides))
        return runs, segments

    def _classes(self, ref: FrameRef) -> tuple[Runs, list[tuple[Label, bool, bool]]]:
        """Returns runs of indexes, and for each index its label and whether it is a crowd or hides objects."""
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
        if isinstance(listed, PartialMaskClasses):
            names = [LABELME_IGNORE if name_key(name) == "background" else name for name in names]
        labels = [name if self.taxonomy.find(name) else name.removesuffix(VOC_CROWD) for name in names]
        found = [(self.label_named(x, file), x != name) for x, name in zip(labels, names, strict=True)]
        return runs, [(*one, self._hides_objects(runs, names, n, one[0])) for n, one in enumerate(found)]

    def _hides_objects(self, runs: Runs, names: list[str], index: int, label: Label) -> bool:
        """Tells whether a value was painted as unknown. Borders and leftovers have no name, or one such as `void`."""
        name = names[index]
        if name == LABELME_IGNORE or label.id == IGNORE or is_left_over(name):
            return False
        return says_unknown(name, label, self.taxonomy) and is_local_value(runs, index, len(names), name)

    def _policy_classes(self) -> MaskClasses:
        """Returns the classes for masks without a list: the policy's ids, with its colours or else VOC's."""
        by_id = {0: "background"} | {label.id: label.name for label in self.taxonomy}
        stated = {colour: [by_id[label]] for colour, label in colour_table(self.taxonomy).items()}
        usual = _mask_classes([ListedClass(*pair) for pair in by_id.items()]).by_colour
        return MaskClasses(by_id, {0: ["background"]} | (stated or usual))


def _may_have_filled_boxes(ref: FrameRef) -> bool:
    return OBJECTS in ref.labels and isinstance(ref.records.get(ROLE), BoxedMaskClasses)


def _frame(path: str, file: File, files: ExportFiles, apart: Mapping[str, File] = {}) -> ExportedFrame | None:
    """Returns the frame of a mask of classes, or None for any other image."""
    base, labels = posixpath.basename(path), {ROLE: file}
    if parts := _IN_FOLDER.fullmatch(path) or _IN_FOLDER.fullmatch(f"{os.path.basename(file.folder)}/{base}"):
        png, name = parts["png"], parts["name"]
        up = "../" * (name.count("/") + 1)
        objects = file.beside(f"{up}SegmentationObject{png}/{name}")
        objects = files.get(f"{parts['home']}SegmentationObject{png}/{name}") or apart.get(name) or objects
        labels |= {OBJECTS: objects} if objects.exists() else {}
        return ExportedFrame(path, name, labels, photographs=(f"{up}JPEGImages/{without_suffix(name)}",))
    if base.endswith("_mask.png") and file.beside("_classes.csv").exists():
        return ExportedFrame(path, base.removesuffix("_mask.png"), labels)
    if base == "label.png" and file.beside("label_names.txt").exists():  # Labelme's export of one frame
        name = files.around.names(file)[0].removesuffix("_json")
        return ExportedFrame(path, name, labels, photographs=("img.png",), has_own_folder=True)
    return None


def _is_cvats_pascal_voc(list_file: File, classes: list[ListedClass], frame: ExportedFrame) -> bool:
    """Recognises that export by the XML that it writes for each frame, which 'Segmentation mask' does not.

    Its early releases can also be told by their class list, which has no colours.
    """
    if list_file.name != "labelmap.txt":
        return False
    xml = _with_xml(frame).labels.get(BOXES)
    is_cvats = xml is not None and lossy_formats.of_voc_xml(beginning(xml)) is lossy_formats.CVAT_VOC_XML
    return is_cvats or not any(one.color for one in classes)


def _with_xml(frame: ExportedFrame) -> ExportedFrame:
    """Adds the file of a frame's boxes, which CVAT's 'PASCAL VOC' does not paint into its masks."""
    up = "../" * (frame.name.count("/") + 1)
    boxes = frame.labels[ROLE].beside(f"{up}Annotations/{without_suffix(frame.name)}.xml")
    return frame._replace(labels={**frame.labels, BOXES: boxes}) if boxes.exists() else frame


def _refuse_superviselys(colours: File | None) -> None:
    if colours and beginning(colours).startswith(b"neutral 224 224 192"):
        problem = "is of Supervisely's 'Pascal VOC' export, whose class masks give each object a colour of its own"
        raise colours.error(problem, "layout", "Download the project in Supervisely's own format.")


def _drawn_on(list_file: File, classes: list[ListedClass]) -> DrawnOn | None:
    """Recognises CVAT's and Labelme's masks by their class lists. Both tools apply a photograph's orientation tag."""
    if list_file.name.lower() == "labelmap.txt":
        return "upright"
    return "exif" if classes[0].name == "_background_" else None


def _objects_apart(files: ExportFiles) -> dict[str, File]:
    """Returns, by name, the masks of objects that lie in a root or archive of their own."""
    homes = {parts["home"] for path in files if (parts := _IN_FOLDER.fullmatch(path))}
    found = [
        (parts["name"], file)
        for path, file in files.items()
        if (parts := _OBJECTS.fullmatch(path)) and parts["home"] not in homes
    ]
    counts = Counter(name for name, _ in found)
    return {name: file for name, file in found if counts[name] == 1}


def _mask_classes(classes: list[ListedClass]) -> MaskClasses:
    by_colour: dict[int, list[str]] = {}
    has_colours = any(one.color for one in classes)
    for one in classes:
        if colour := one.color if has_colours else voc_color(one.id):
            by_colour.setdefault(packed(colour), []).append(one.name)
    return MaskClasses({one.id: one.name for one in classes if one.in_masks}, by_colour)


def _in_colour(colours: list[int], listed: MaskClasses) -> bool:
    """Tells whether a mask holds colours, as opposed to ids that were saved in three equal channels."""
    return any(colour % 0x010101 for colour in colours) or all(colour in listed.by_colour for colour in colours)


def _name_of_colour(colour: int, listed: MaskClasses) -> str:
    names = listed.by_colour.get(colour, [LABELME_IGNORE] if colour == _BORDER else [])
    if len(names) == 1:
        return names[0]
    problem = f"is that of {' and '.join(names)} alike" if names else "is not in the list of classes"
    fix = "Give each class its own colour in the tool, and export again." if names else "Export the masks again."
    raise DataError(f"the colour {unpacked(colour)} {problem}", kind="unknown value", fix=fix)
