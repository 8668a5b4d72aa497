"""Labelme, AnyLabeling and X-AnyLabeling: one JSON file for each photograph."""

from __future__ import annotations

import math
import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial

import msgspec

from labelmerge.core.class_list import LABELME_IGNORE, ListedClass, read_class_list
from labelmerge.core.frame import FrameRef
from labelmerge.encodings import outlines
from labelmerge.encodings.bitmaps import embedded_spans
from labelmerge.encodings.shapes import Drawing, Marks, Shape
from labelmerge.encodings.spans import Spans
from labelmerge.errors import DataError
from labelmerge.files.file import File
from labelmerge.files.json_file import read_json
from labelmerge.sources.base import Listing
from labelmerge.sources.exports import ExportedFrame, ExportFiles
from labelmerge.sources.tools.base import ROLE, beginning, nearest, plain_path
from labelmerge.sources.tools.orientation import LabelmeOrigin
from labelmerge.sources.tools.shapes import ShapeTool, is_confidence

_MARKS: dict[str, Marks] = {
    **dict.fromkeys(("rectangle", "oriented_rectangle", "rotation", "cuboid"), "boxes"),
    **dict.fromkeys(("line", "linestrip"), "lines"),
    **dict.fromkeys(("point", "points"), "points"),
}
_PROMPTS = ("AUTOLABEL_ADD", "AUTOLABEL_REMOVE", "AUTOLABEL_OBJECT")
"""AnyLabeling's clicks for its model, and the proposal that nobody has accepted yet."""


class _LabelmeShape(msgspec.Struct, gc=False):
    label: str
    points: list[tuple[float, float]]
    shape_type: str | None = None
    group_id: int | str | None = None
    mask: str | None = None
    score: float | None = None


class _Head(LabelmeOrigin):
    image_path: str | None = None


class _LabelmeFile(msgspec.Struct, rename="camel"):
    shapes: list[_LabelmeShape]
    image_width: int | None = None
    image_height: int | None = None


class Labelme(ShapeTool):
    expects = "the folder with Labelme's JSON files"
    suffix = ".json"
    overlap = "file-order"

    def annotation_files(self, files: Mapping[str, File], export: ExportFiles) -> Iterable[str]:
        for path, file in files.items():
            # Keys may be sorted, which puts an embedded photograph before the shapes.
            if file.suffix == ".json" and (b'"shapes"' in (head := beginning(file)) or b'"imageData"' in head):
                yield path

    def frames(self, paths: list[str], files: ExportFiles, listing: Listing) -> Iterator[ExportedFrame]:
        for path in paths:
            with listing.collecting():
                head = read_json(files[path], _Head)
                stated = plain_path(head.image_path or "")
                name = posixpath.basename(path[: -len(".json")])
                yield ExportedFrame(
                    path, name, {ROLE: files[path]}, photographs=(stated, name), drawn_on=head.drawn_on()
                )

    def listed_classes(self, paths: list[str], files: ExportFiles) -> list[ListedClass]:
        lists = dict.fromkeys(nearest(files, files[path], ("labels.txt", "classes.txt")) for path in paths)
        with suppress(DataError):  # The shapes name their classes, so a list is only a help.
            return [one for file in lists if file for one in read_class_list(file)]
        return []

    def parse(self, ref: FrameRef) -> Drawing:
        content = read_json(ref.file, _LabelmeFile)
        kept = [shape for shape in content.shapes if shape.label not in _PROMPTS]
        notes = Counter({"prompts and proposals of AnyLabeling's model, left out": len(content.shapes) - len(kept)})
        shapes = list(map(_shape, kept))
        return Drawing(*self.frame_size(ref, content.image_width, content.image_height), shapes, notes)


def _shape(stated: _LabelmeShape) -> Shape:
    name = stated.label.strip() or LABELME_IGNORE
    # A box around what is to be ignored means all of the box.
    mark = None if name == LABELME_IGNORE else _MARKS.get(stated.shape_type or "")
    return Shape(name, partial(_draw, stated), mark, stated.group_id, predicted=is_confidence(stated.score))


def _draw(shape: _LabelmeShape, width: int, height: int) -> Spans:
    kind, points = shape.shape_type or "polygon", outlines.points_of(shape.points)
    if kind in ("polygon", "quadrilateral", "oriented_rectangle", "rotation", "cuboid"):
        return outlines.pillow_spans("polygon", points, width, height)
    if kind == "rectangle":
        return outlines.pillow_spans("rectangle", points, width, height)
    if kind in ("line", "linestrip"):
        return outlines.pillow_spans("line", points, width, height)
    if kind in ("point", "points"):
        return outlines.dot_spans(points, width, height)
    if kind == "circle" and len(points) == 2:
        radius = math.dist(*points)
        return outlines.pillow_spans("ellipse", [points[0] - radius, points[0] + radius], width, height)
    if kind == "mask" and len(points) == 2 and shape.mask:
        return embedded_spans(shape.mask, int(points[0, 0]), int(points[0, 1]), width, height)
    raise DataError(f"a '{kind}' of '{shape.label}' with {len(points)} points is no shape that Labelme draws")
