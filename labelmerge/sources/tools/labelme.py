"""Reads Labelme, AnyLabeling and X-AnyLabeling, which write one JSON file for each photograph."""

from __future__ import annotations

import math
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec

from labelmerge.core.boxes import ObjectBox
from labelmerge.core.class_list import LABELME_IGNORE, ListedClass, read_class_list
from labelmerge.core.frame import FrameRef
from labelmerge.encodings import outlines
from labelmerge.encodings.bitmaps import embedded_size, embedded_spans
from labelmerge.encodings.flags import is_flagged, is_yes
from labelmerge.encodings.shapes import Drawing, Marks, Shape
from labelmerge.encodings.spans import Spans
from labelmerge.errors import DataError, counted
from labelmerge.files.file import File
from labelmerge.files.json_file import decode_json
from labelmerge.files.tree import Tree
from labelmerge.policy import Label
from labelmerge.sources.base import Listing
from labelmerge.sources.exports import ExportedFrame, ExportFiles
from labelmerge.sources.splits.marks import split_marks
from labelmerge.sources.stated_paths import stem_of
from labelmerge.sources.tools.base import ROLE, beginning, nearest, plain_path
from labelmerge.sources.tools.labelme_file import embedded_photograph, likely_code_page, read_labelme
from labelmerge.sources.tools.labelme_photographs import RenamedFiles, namesake_errors, renumbered_errors
from labelmerge.sources.tools.options import SHAPE_OPTIONS, option_hint
from labelmerge.sources.tools.orientation import LabelmeOrigin
from labelmerge.sources.tools.shapes import ShapeTool, is_confidence, line_shape
from labelmerge.sources.tools.stated_boxes import box_around, cornered_box

_MARKS: dict[str, Marks] = {
    **dict.fromkeys(("rectangle", "oriented_rectangle", "rotation", "cuboid"), "boxes"),
    **dict.fromkeys(("line", "linestrip"), "lines"),
    **dict.fromkeys(("point", "points"), "points"),
}
_PROMPTS = ("AUTOLABEL_ADD", "AUTOLABEL_REMOVE", "AUTOLABEL_OBJECT")
"""AnyLabeling's clicks for its model, and the proposal that nobody has accepted yet."""
_NUMBERED = re.compile(r"(?P<name>.+)-\d+")
_KEYS = re.compile(rb'"shapes"(?!\s*:\s*\[\s*[\[\d])|"imageData"')
"""Matches the start of a file of Labelme's. The `shapes` of a model's weights are numbers."""
_FAILED = "frames left out because X-AnyLabeling marks them 'Check Failed'"


class _LabelmeShape(msgspec.Struct, gc=False):
    label: str | int
    points: list[tuple[float, float]]
    shape_type: str | None = None
    group_id: int | str | msgspec.UnsetType | None = msgspec.UNSET
    """Labelme has written this key since release 4."""
    mask: str | None = None
    score: float | None = None
    flags: Any = None
    attributes: Any = None
    difficult: Any = None
    """X-AnyLabeling exports it as VOC's `difficult` and as COCO's `ignore`."""


class _Head(LabelmeOrigin):
    image_path: str | None = None
    flags: Any = None
    split: Any = None


class _LabelmeFile(msgspec.Struct, rename="camel"):
    shapes: list[_LabelmeShape]
    image_width: int | None = None
    image_height: int | None = None
    image_data: msgspec.Raw = msgspec.Raw(b"null")
    checked: bool | str | None = None
    """X-AnyLabeling sets this to True once a person has checked the frame, and resets it when a model runs on it."""


class Labelme(ShapeTool):
    expects = "the folder with Labelme's JSON files"
    option_names = (*SHAPE_OPTIONS, "join", "pair_by", "text_encoding", "embedded", "paths")
    suffix = ".json"
    overlap = "file-order"

    def annotation_files(self, files: Mapping[str, File], export: ExportFiles) -> Iterable[str]:
        for path, file in files.items():
            # Keys may be sorted, which puts an embedded photograph before the shapes.
            if file.suffix == ".json" and _KEYS.search(beginning(file)):
                yield path

    def frames(self, paths: list[str], files: ExportFiles, listing: Listing) -> Iterator[ExportedFrame]:
        renamed = []
        for path in paths:
            with listing.collecting():
                head = self._head(files[path], listing)
                if bytes(head.checked) == b'"failed"':
                    listing.note(_FAILED, 1)
                    continue
                name, stated = posixpath.basename(path[: -len(".json")]), plain_path(head.image_path or "")
                frame = ExportedFrame(path, name, {ROLE: files[path]}, {}, (stated, name), drawn_on=head.drawn_on())
                frame = frame._replace(marks=split_marks(head.flags) + split_marks({"split": head.split}))
                if stem_of(stated) in (stem_of(name), "."):
                    yield frame
                else:
                    renamed.append(frame)
        if renamed:
            judge = RenamedFiles(paths, files.matching(self.settings.images), files)
            renamed = judge.without_copies(renamed, listing)
            if not self.settings.pair_by:
                judge.require_choice(renamed, listing)
            yield from (x._replace(photographs=()) if self.settings.pair_by == "file-name" else x for x in renamed)

    def scan(self, tree: Tree) -> Listing:
        listing, page = super().scan(tree), self.settings.text_encoding
        if self.settings.embedded == "always":
            listing.refs = [x._replace(image=embedded_photograph(x.file, page) or x.image) for x in listing.refs]
        elif not self.settings.embedded and self.settings.images == "*":
            listing.faults += namesake_errors(listing.refs, page)
            listing.refs = [x if x.image else x._replace(image=embedded_photograph(x.file, page)) for x in listing.refs]
        return listing

    def doubts(self, listing: Listing) -> Iterator[DataError]:
        yield from super().doubts(listing)
        if not self.settings.embedded:
            yield from renumbered_errors(listing.refs, self.settings.text_encoding)

    def _head(self, file: File, listing: Listing) -> _Head:
        try:
            return read_labelme(file, _Head, self.settings.text_encoding)
        except DataError:
            if not self.settings.text_encoding and (page := likely_code_page(file)):
                listing.drafted_options.setdefault("text_encoding", page)
            raise

    def listed_classes(self, paths: list[str], files: ExportFiles) -> list[ListedClass]:
        lists = dict.fromkeys(nearest(files, files[path], ("labels.txt", "classes.txt")) for path in paths)
        with suppress(DataError):  # The shapes name their classes, so a list is optional.
            return [one for file in lists if file for one in read_class_list(file)]
        return []

    def parse(self, ref: FrameRef) -> Drawing:
        content = read_labelme(ref.file, _LabelmeFile, self.settings.text_encoding)
        kept = [shape for shape in content.shapes if shape.label not in _PROMPTS]
        notes = Counter({"prompts and proposals of AnyLabeling's model, left out": len(content.shapes) - len(kept)})
        shapes = [_shape(shape, is_checked=content.checked is True) for shape in kept]
        shapes = _with_ignored_areas(shapes)
        if self._joins_by_names(kept):
            shapes = list(map(self._joined_by_name, shapes))
        return Drawing(*self._size(ref, content), shapes, notes)

    def label_named(self, name: str, file: File) -> Label:
        if (bare := self._without_number(name)) != name and self.taxonomy.find(bare):
            fix = f"If its number tells objects of '{bare}' apart, {option_hint('join: names')}."
            raise DataError(f"{self.taxonomy.name} has no label '{name}'", file=file, fix=fix)
        return super().label_named(name, file)

    def _size(self, ref: FrameRef, content: _LabelmeFile) -> tuple[int, int]:
        """Returns the frame's size. Early releases state none, and X-AnyLabeling writes -1 if it does not know it."""
        width, height = max(content.image_width or 0, 0), max(content.image_height or 0, 0)
        if not (width and height) and (embedded := decode_json(bytes(content.image_data), str | None)):  # type: ignore[arg-type]
            return embedded_size(embedded)
        return self.frame_size(ref, width, height)

    def _joins_by_names(self, shapes: list[_LabelmeShape]) -> bool:
        """Tells whether a file marks its objects as Labelme did before it had groups: `car-1`, `car-2`."""
        if self.settings.join:
            return self.settings.join == "names"
        is_old = all(shape.group_id is msgspec.UNSET for shape in shapes)
        return is_old and any(self._without_number(str(shape.label)) != str(shape.label) for shape in shapes)

    def _joined_by_name(self, shape: Shape) -> Shape:
        return shape._replace(name=self._without_number(shape.name), group=(shape.name, shape.group))

    def _without_number(self, name: str) -> str:
        """Returns `car` for `car-1`, unless the policy has a label of that whole name."""
        numbered = _NUMBERED.fullmatch(name)
        return numbered["name"] if numbered and not self.taxonomy.find(name) else name


def _shape(stated: _LabelmeShape, is_checked: bool) -> Shape:
    name = str(stated.label).strip() or LABELME_IGNORE
    mark = _MARKS.get(stated.shape_type or "")
    group = None if stated.group_id is msgspec.UNSET else stated.group_id
    crowd = is_yes(stated.difficult) or is_flagged(stated.flags) or is_flagged(stated.attributes)
    predicted = is_confidence(stated.score) and not is_checked
    box = _box(stated) if mark == "boxes" else None
    shape = Shape(name, partial(_draw, stated), mark, group, 0, crowd, None, predicted, box)
    return line_shape(shape, stated.points) if mark == "lines" else shape


def _box(shape: _LabelmeShape) -> ObjectBox:
    return box_around(shape.points) if shape.shape_type in ("rectangle", "cuboid") else cornered_box(shape.points)


def _with_ignored_areas(shapes: list[Shape]) -> list[Shape]:
    """Makes the marks for areas to ignore into painted areas.

    In a frame with other boxes, such a box also becomes a region that detectors ignore.
    """
    kinds = {shape.mark for shape in shapes if shape.name != LABELME_IGNORE}
    boxes, result = [], []
    for shape in shapes:
        if shape.name != LABELME_IGNORE or not shape.mark or (shape.box and None not in kinds):
            result.append(shape)
        else:
            result.append(shape._replace(mark=None, box=None))
            boxes += [shape._replace(group=None)] if shape.box and "boxes" in kinds else []
    return result + boxes


def _draw(shape: _LabelmeShape, width: int, height: int) -> Spans:
    kind, points = shape.shape_type or "polygon", outlines.points_of(shape.points)
    if kind in ("polygon", "quadrilateral", "oriented_rectangle", "rotation", "cuboid", "line", "linestrip"):
        return outlines.pillow_spans("polygon", points, width, height)
    if kind == "rectangle":
        return outlines.pillow_spans("rectangle", points, width, height)
    if kind in ("point", "points"):
        return outlines.dot_spans(points, width, height)
    if kind == "circle" and len(points) == 2:
        radius = math.dist(*points)
        return outlines.pillow_spans("ellipse", [points[0] - radius, points[0] + radius], width, height)
    if kind == "mask" and len(points) == 2 and shape.mask:
        left, top = map(round, points[0].tolist())  # Dragging it leaves the corner between pixels.
        return embedded_spans(shape.mask, left, top, width, height)
    raise DataError(
        f"a '{kind}' of '{shape.label}' with {counted(len(points), 'point')} is no shape that Labelme draws"
    )
