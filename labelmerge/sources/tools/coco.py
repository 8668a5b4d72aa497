"""COCO instances, as COCO, CVAT, Roboflow and Label Studio write them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import msgspec

from labelmerge.core.class_list import JsonClass, ListedClass, json_classes
from labelmerge.core.frame import FrameRef, Record
from labelmerge.encodings.coco import CocoRle
from labelmerge.encodings.coco_index import index_instances
from labelmerge.encodings.outlines import coco_polygon_spans, corners, dot_spans, points_of
from labelmerge.encodings.rle import coco_spans
from labelmerge.encodings.shapes import Drawing, Shape
from labelmerge.encodings.spans import Spans
from labelmerge.errors import DataError
from labelmerge.files.file import File
from labelmerge.files.json_file import MAX_INDEX_BYTES, decode_json, read_json
from labelmerge.sources.base import Listing
from labelmerge.sources.exports import ExportedFrame, ExportFiles, subset_of, task_of
from labelmerge.sources.tools.base import ROLE, beginning, plain_path
from labelmerge.sources.tools.options import SHAPE_OPTIONS
from labelmerge.sources.tools.orientation import coco_contributor, coco_drawn_on
from labelmerge.sources.tools.shapes import ShapeTool, is_confidence

_CVAT_ATTRIBUTE = b'"occluded"'
_OTHER_TASKS = re.compile(r"(captions|person_keypoints|panoptic|image_info|labels)_")
_TOP_KEY = re.compile(
    rb'\A(?:\xef\xbb\xbf)?\s*\{.*?"(images|annotations|categories|licenses|info)"\s*:\s*[\[{]', re.DOTALL
)


class _Categories(msgspec.Struct):
    categories: list[JsonClass] = []


class _CocoObject(msgspec.Struct, gc=False):
    category_id: int
    id: int | str | None = None
    segmentation: list[list[float] | float] | CocoRle | None = None
    bbox: list[float] | None = None
    keypoints: list[float] | None = None
    iscrowd: bool | float | None = False
    score: float | None = None
    attributes: msgspec.Raw = msgspec.Raw()


class CocoFrame(Record, frozen=True):
    """One frame's annotations. They stay views of the file's text until a worker reads them, to save memory."""

    width: int | None
    height: int | None
    annotations: list[msgspec.Raw]
    names: dict[int, str]


class StretchedCocoFrame(CocoFrame, frozen=True):
    """A frame of Label Studio, which may state a turned photograph's stored size and stretch its polygons to that."""


class CocoInstances(ShapeTool):
    expects = "the folder with annotations/instances_*.json or */_annotations.coco.json"
    option_names = (*SHAPE_OPTIONS, "iscrowd")
    suffix = ".json"
    has_frame_files = False

    def annotation_files(self, files: Mapping[str, File], export: ExportFiles) -> Iterable[str]:
        paths = [path for path, file in files.items() if file.suffix == ".json" and _TOP_KEY.match(beginning(file))]
        return [path for path in paths if not _OTHER_TASKS.match(files[path].name)] or paths

    def frames(self, paths: list[str], files: ExportFiles, listing: Listing) -> Iterator[ExportedFrame]:
        for path in paths:
            with listing.collecting():
                frames = _frames(path, files[path])
                listing.note(f"files passed over because they are not COCO instances, such as {path}", not frames)
                yield from frames

    def listed_classes(self, paths: list[str], files: ExportFiles) -> list[ListedClass]:
        classes = []
        for path in paths:
            categories = read_json(files[path], _Categories, MAX_INDEX_BYTES).categories
            # Roboflow lists the project first, as the parent of the real classes.
            parents = {category.supercategory for category in categories}
            classes += json_classes(c for c in categories if not (c.supercategory == "none" and c.name in parents))
        return classes

    def parse(self, ref: FrameRef) -> Drawing:
        frame = ref.record(ROLE, CocoFrame)
        annotations = decode_json(b"[%b]" % b",".join(frame.annotations), list[_CocoObject])
        size, stretch = self.frame_size(ref, frame.width, frame.height), 1.0
        if isinstance(frame, StretchedCocoFrame) and ref.image and self.frame_size(ref) == size[::-1]:
            size, stretch = size[::-1], size[0] / size[1]
        return Drawing(*size, [self._shape(one, frame.names[one.category_id], stretch) for one in annotations])

    def inputs(self, ref: FrameRef, instances: bool) -> list[File]:
        return [ref.image] if ref.image and isinstance(ref.records.get(ROLE), StretchedCocoFrame) else []

    def _shape(self, annotation: _CocoObject, name: str, stretch: float) -> Shape:
        """Makes the shape of an annotation whose polygons are `stretch` times too wide, and as much too low."""
        outline, number = annotation.segmentation, annotation.id if isinstance(annotation.id, int) else None
        crowd = bool(annotation.iscrowd)
        if crowd:  # CVAT, which gives every annotation `occluded`, uses the flag to say "this is a brush mask".
            from_cvat = _CVAT_ATTRIBUTE in bytes(annotation.attributes)
            crowd = self.settings.iscrowd == "crowd" if self.settings.iscrowd else not from_cvat
        shape = partial(Shape, name, crowd=crowd, id=number, predicted=is_confidence(annotation.score))
        if isinstance(outline, CocoRle):
            return shape(partial(_rle_spans, outline))
        if outline and any(outline):
            parts = [outline] if isinstance(outline[0], float) else outline
            return shape(partial(_polygon_spans, parts, stretch))
        if points := annotation.keypoints:
            seen = [points[at : at + 2] for at in range(0, len(points) - 2, 3) if points[at + 2]]
            return shape(partial(dot_spans, seen), "points")
        if not annotation.bbox or len(annotation.bbox) != 4:
            raise DataError(f"the annotation {annotation.id} has neither a `segmentation` nor a `bbox`")
        x, y, width, height = annotation.bbox
        box = corners(x, y, x + width, y + height)
        return shape(partial(coco_polygon_spans, [box]), "boxes")


def _polygon_spans(parts: list[Any], stretch: float, width: int, height: int) -> Spans:
    if stretch != 1:
        parts = [points_of(part) * (1 / stretch, stretch) for part in parts]
    return coco_polygon_spans(parts, width, height)


def _rle_spans(rle: CocoRle, width: int, height: int) -> Spans:
    if rle.size != (height, width):
        raise DataError(f"a mask is {rle.size[1]}x{rle.size[0]}, but its image is {width}x{height}")
    return coco_spans(rle.counts, width, height)


def _frames(path: str, file: File) -> list[ExportedFrame]:
    index = index_instances(file)
    if not index or not index.checked().lists_images:
        return []
    names = {category.id: category.name for category in index.categories}
    subset, task, frames = subset_of(file), task_of(file), []
    first = next((frame.objects[0] for frame in index.frames if frame.objects), b"")
    drawn_on = coco_drawn_on(index.info, from_cvat=_CVAT_ATTRIBUTE in bytes(first))
    kind = StretchedCocoFrame if coco_contributor(index.info) == "Label Studio" else CocoFrame
    for frame in index.frames:
        name = plain_path(frame.name or str(frame.image_id))
        if unknown := set(frame.category_ids) - names.keys():
            raise file.error(f"an annotation of {name} has the category {min(unknown)}, which is not listed")
        used = {number: names[number] for number in frame.category_ids}
        width, height = frame.size or (None, None)
        record = kind(width, height, frame.objects or [], used)
        drive = posixpath.basename(posixpath.dirname(name))
        frames.append(
            ExportedFrame(path, name, {ROLE: file}, {ROLE: record}, (), subset, drive, task, drawn_on=drawn_on)
        )
    return frames
