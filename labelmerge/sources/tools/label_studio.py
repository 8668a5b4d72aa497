"""Label Studio's JSON export: a list of tasks, each with the annotations that people submitted."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import pairwise
from typing import Any
from urllib.parse import parse_qs, unquote

import msgspec
import numpy as np

from labelmerge.core.class_list import LABELME_IGNORE
from labelmerge.core.frame import FrameRef, Record
from labelmerge.encodings import outlines
from labelmerge.encodings.bitmaps import embedded_spans
from labelmerge.encodings.rle import brush_spans
from labelmerge.encodings.shapes import Drawing, Marks, Shape
from labelmerge.encodings.spans import NO_SPANS, Spans
from labelmerge.errors import DataError, listed
from labelmerge.files.file import File
from labelmerge.files.json_file import MAX_INDEX_BYTES, decode_json, read_json
from labelmerge.sources.base import Listing
from labelmerge.sources.exports import ExportedFrame, ExportFiles, subset_of, task_of
from labelmerge.sources.stated_paths import is_image
from labelmerge.sources.tools.base import ROLE, beginning, plain_path
from labelmerge.sources.tools.options import SHAPE_OPTIONS, option_hint
from labelmerge.sources.tools.shapes import ShapeTool

_TASKS = re.compile(rb'\A(?:\xef\xbb\xbf)?\s*\[\s*\{.*?"(annotations|completions|data)"\s*:\s*[\[{]', re.DOTALL)
_UPLOADED = re.compile(r"^[0-9a-f]{8}-")
_AREAS = ("polygon", "brush", "magicwand", "bitmask", "ellipse")
_MARKS: dict[str, Marks] = {"rectangle": "boxes", "keypoint": "points", "vector": "lines"}
_CURVE_STEPS = [step / 64 for step in range(1, 64)]


class _TaskAnnotation(msgspec.Struct):
    result: msgspec.Raw = msgspec.Raw(b"[]")
    was_cancelled: bool = False
    skipped: bool = False
    ground_truth: bool = False
    created_at: str | None = None
    updated_at: str | None = None


class _StudioTask(msgspec.Struct):
    data: dict[str, Any]
    id: int | str = ""
    annotations: list[_TaskAnnotation] = []
    completions: list[_TaskAnnotation] = []
    """What releases before 1.0 called annotations."""


class _Point(msgspec.Struct):
    x: float
    y: float


class _Vertex(_Point, rename="camel"):
    id: str | None = None
    prev_point_id: str | None = None
    is_bezier: bool = False
    control_point1: _Point | None = None
    """Steers the curve that arrives here."""
    control_point2: _Point | None = None
    """Steers the curve that leaves."""


class _Value(msgspec.Struct, rename={"radius_x": "radiusX", "radius_y": "radiusY", "image": "imageDataURL"}):
    """Lengths are percentages of the image's sides."""

    points: list[tuple[float, float]] = []
    vertices: list[_Vertex] = []
    closed: bool = False
    rle: list[int] = []
    image: str = ""
    x: float = 0
    y: float = 0
    width: float = 0
    height: float = 0
    radius_x: float = 0
    radius_y: float = 0
    rotation: float = 0


class _Result(msgspec.Struct):
    type: str = ""
    id: str | int | None = None
    value: dict[str, Any] = {}
    to_name: str = ""
    item_index: int = 0
    """Which image, of a task that has a list of them."""
    original_width: int | None = None
    original_height: int | None = None


class LabelStudioFrame(Record, frozen=True):
    results: bytes


class LabelStudio(ShapeTool):
    expects = "the folder with Label Studio's export in the format JSON (not JSON-MIN)"
    option_names = (*SHAPE_OPTIONS, "take")
    suffix = ".json"
    has_frame_files = False
    drawn_on = "exif"  # The browser turns it.

    def annotation_files(self, files: Mapping[str, File], export: ExportFiles) -> Iterable[str]:
        return [path for path, file in files.items() if file.suffix == ".json" and _TASKS.match(beginning(file))]

    def frames(self, paths: list[str], files: ExportFiles, listing: Listing) -> Iterator[ExportedFrame]:
        for path in paths:
            tasks: list[_StudioTask] = []
            with listing.collecting():
                tasks = read_json(files[path], list[_StudioTask], MAX_INDEX_BYTES)
            subset, export = subset_of(files[path]), task_of(files[path])
            for task in tasks:
                with listing.collecting():
                    name, chosen = _image_name(task), self._annotation(task, files[path], listing)
                    folder, base = posixpath.split(name)
                    labels = {ROLE: files[path]} if chosen else {}
                    records = {ROLE: LabelStudioFrame(bytes(chosen.result))} if chosen else {}
                    names = name, posixpath.join(folder, _UPLOADED.sub("", base))
                    yield ExportedFrame(path, name, labels, records, names, subset, folder, export)

    def parse(self, ref: FrameRef) -> Drawing:
        results = decode_json(ref.record(ROLE, LabelStudioFrame).results, list[_Result])
        regions = [result for result in results if _kind(result) in (*_AREAS, *_MARKS)]
        if len({result.to_name for result in regions}) > 1 or any(result.item_index for result in regions):
            raise DataError("its shapes lie on several images", fix="Give each image a task of its own.")
        # A region may be two results with one id: its shape, and its labels.
        names: dict[object, list[str]] = {}
        for result in results:
            labels = result.value.get(result.type) if result.type.endswith("labels") else None
            if isinstance(labels, list):
                names.setdefault(result.id or id(result), []).extend(map(str, labels))
        shapes, notes, seen = [], Counter[str](), set()
        for result in regions:
            if (region := result.id or id(result)) in seen:
                continue
            seen.add(region)
            if len(classes := list(dict.fromkeys(names.get(region, ())))) > 1:
                raise DataError(f"the region {result.id} has the labels {listed(classes)}", fix="Leave it one.")
            kind = _kind(result)
            mark = None if kind == "vector" and result.value.get("closed") else _MARKS.get(kind)
            notes["shapes without a label, read as unlabelled"] += not classes
            shapes.append(Shape(classes[0] if classes else LABELME_IGNORE, partial(_draw, kind, result.value), mark))
        sized = next((result for result in results if result.original_width), _Result())
        return Drawing(*self.frame_size(ref, sized.original_width, sized.original_height), shapes, notes)

    def _annotation(self, task: _StudioTask, file: File, listing: Listing) -> _TaskAnnotation | None:
        submitted = task.annotations or task.completions
        kept = [one for one in submitted if not (one.was_cancelled or one.skipped)]
        listing.note("cancelled annotations left out", len(submitted) - len(kept))
        kept = [one for one in kept if one.ground_truth] or kept
        if len(kept) > 1 and not self.settings.take:
            fix = f"Mark one as ground truth, or {option_hint('take: latest')}."
            raise DataError(f"the task {task.id} has {len(kept)} annotations", file=file, fix=fix)
        if self.settings.take == "first":
            return min(kept, key=lambda one: one.created_at or "", default=None)
        return max(reversed(kept), key=lambda one: one.updated_at or one.created_at or "", default=None)


def _kind(result: _Result) -> str:
    return result.type.removesuffix("labels")


def _image_name(task: _StudioTask) -> str:
    """The photograph's path, out of an upload's address, a local storage's or a URL."""
    for value in (task.data.get("image"), *task.data.values()):
        if isinstance(value, str):
            address, _, query = value.partition("?")
            path = parse_qs(query).get("d", [unquote(address)])[0]
            if is_image(path := re.sub(r"^(\w+://[^/]*)?/*(data/upload/(\d+/)?)?", "", path)):
                return plain_path(path)
    return f"task-{task.id}"


def _draw(kind: str, stated: dict[str, Any], width: int, height: int) -> Spans:
    try:
        value = msgspec.convert(stated, _Value, strict=False)
        packed = bytes(value.rle)
    except (msgspec.ValidationError, ValueError) as error:
        raise DataError(f"a {kind} is not as Label Studio writes it: {error}") from None

    def scaled(percentages: Any) -> Any:
        return outlines.points_of(percentages) / 100 * (width, height)

    if kind in ("brush", "magicwand"):
        return brush_spans(packed, width, height)
    if kind == "bitmask":
        return embedded_spans(value.image.rpartition(",")[2], 0, 0, width, height)
    if kind == "keypoint":
        return outlines.dot_spans(scaled([value.x, value.y]), width, height)
    if kind == "ellipse":
        centre, radii = scaled([value.x, value.y, value.radius_x, value.radius_y])
        return outlines.ellipse_spans(centre, radii, value.rotation, width, height)
    if kind == "rectangle":
        box = scaled(outlines.corners(value.x, value.y, value.x + value.width, value.y + value.height))
        return outlines.coco_polygon_spans([outlines.turned(box, box[0], value.rotation)], width, height)
    if kind == "polygon":
        return outlines.coco_polygon_spans([scaled(value.points)], width, height)
    paths = [scaled(_along(path + path[:1] if value.closed else path)) for path in _paths(value.vertices)]
    if value.closed:
        return outlines.coco_polygon_spans(paths, width, height)
    return np.concatenate([NO_SPANS, *(outlines.pillow_spans("line", path, width, height) for path in paths)])


def _paths(vertices: list[_Vertex]) -> list[list[_Vertex]]:
    """Joins a vector's vertices into paths.

    A vector's vertices name the one before them, whatever their place in the list, and may branch.
    """
    if not any(vertex.prev_point_id for vertex in vertices):
        return [vertices] if vertices else []
    after: dict[str | None, list[_Vertex]] = {}
    for vertex in vertices:
        after.setdefault(vertex.prev_point_id, []).append(vertex)
    starts = after.pop(None, vertices[:1])  # A ring has no first vertex.
    paths = [[vertex] for vertex in starts]
    for path in paths:
        while following := after.pop(path[-1].id, None):
            paths += [[path[-1], branch] for branch in following[1:]]
            path.append(following[0])
    if after:
        raise DataError("a vector's vertices are not joined by their `prevPointId`")
    return paths


def _along(path: list[_Vertex]) -> list[tuple[float, float]]:
    """Points on the path. Where a curve has one control point, Label Studio puts the other on the straight line."""
    points = [complex(path[0].x, path[0].y)]
    for start, end in pairwise(path):
        a, d = complex(start.x, start.y), complex(end.x, end.y)
        leaving, arriving = start.is_bezier and start.control_point2, end.is_bezier and end.control_point1
        if leaving or arriving:
            b = complex(leaving.x, leaving.y) if leaving else a + 0.3 * (d - a)
            c = complex(arriving.x, arriving.y) if arriving else d + 0.3 * (a - d)
            points += [(1 - t) ** 3 * a + 3 * t * (1 - t) * ((1 - t) * b + t * c) + t**3 * d for t in _CURVE_STEPS]
        points.append(d)
    return [(point.real, point.imag) for point in points]
