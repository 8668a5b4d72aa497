"""Reads boxes: those of COCO annotations and results, and those that Ultralytics saves as text."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import chain
from operator import attrgetter

import msgspec
import numpy as np

from labelmerge.core.frame import FrameRef
from labelmerge.encodings.spans import column_spans, paint
from labelmerge.errors import DataError
from labelmerge.files.json_file import decode_json
from labelmerge.masks.places import places_of_values
from labelmerge.predictions.entries import best_name, record_of
from labelmerge.predictions.objects import listed_objects
from labelmerge.scoring.boxes import Boxes
from labelmerge.scoring.overlaps import Array

_FRAMES_AT_ONCE = 256
_MAX_ID = 1 << 30
_SHAPE_TOLERANCE = 0.02
"""The most by which an image's two scale factors may differ, since scaled sides are rounded."""


class _ListedBox(msgspec.Struct, gc=False):
    category_id: int
    bbox: tuple[float, float, float, float]
    iscrowd: int | bool | None = 0
    ignore: int | bool | None = 0
    area: float | None = math.nan
    score: float | None = math.nan


def listed_boxes(refs: Sequence[FrameRef]) -> Boxes:
    """Returns the checked boxes of some frames of a COCO file. A box that is flagged `ignore` counts as a crowd."""
    tables = [np.empty((0, 8))]
    for start in range(0, len(refs), _FRAMES_AT_ONCE):
        some = refs[start : start + _FRAMES_AT_ONCE]
        try:
            tables.append(_rows(some))
        except DataError:
            for ref in some:  # find the frame at fault, so the error names it
                _frame_rows(ref)
            raise
    return Boxes.of_rows(np.concatenate(tables), [len(record_of(ref).objects or ()) for ref in refs])


def _frame_rows(ref: FrameRef) -> Array:
    try:
        return _rows([ref])
    except DataError as error:
        raise ref.file.error(f"in the frame {best_name(ref)}, {error.problem}", fix=error.fix) from None


def _rows(refs: Sequence[FrameRef]) -> Array:
    texts = [text for ref in refs for text in record_of(ref).objects or ()]
    try:
        found = decode_json(b"[%b]" % b",".join(texts), list[_ListedBox])
    except DataError as error:
        fix = "Each needs a `bbox` of left, top, width and height."
        raise DataError(f"an annotation is {error.problem}", fix=fix) from None
    ids = [one.category_id for one in found]
    if ids and abs(largest := max(min(ids), max(ids), key=abs)) >= _MAX_ID:
        raise DataError(f"the category id {largest} is past the limit of 30 bits")
    rows = np.empty((len(found), 8))
    rows[:, 0], rows[:, 5] = ids, [bool(one.iscrowd or one.ignore) for one in found]
    rows[:, 1:5] = np.fromiter(chain.from_iterable(map(attrgetter("bbox"), found)), float, 4 * len(found)).reshape(
        -1, 4
    )
    rows[:, 6], rows[:, 7] = (list(map(attrgetter(name), found)) for name in ("area", "score"))
    if not np.isfinite(rows[:, 1:5]).all() or np.isinf(rows[:, 7]).any():
        raise DataError("a box or a score is not finite")
    return rows


def crowd_places(ref: FrameRef) -> Array:
    """Returns a `BoxRow` for each place in which a crowd of a COCO frame is painted."""
    objects, size = listed_objects(ref, best_name(ref), record_of(ref).size)
    (width, height), rows = size or (0, 0), []
    for crowd in (one for one in objects if one.crowd):
        places = places_of_values(paint(width, height, [column_spans(crowd.lengths, height)]), 2)
        rows += [(crowd.label, *bbox, True, area, math.nan) for bbox, area in places.get(1, ())]
    return np.array(rows, float).reshape(-1, 8)


def stated_scale(pred: FrameRef, key: str, size: tuple[int, int] | None) -> tuple[float, float] | None:
    """Returns the factors to the true frame's size, if the predictions' `images` state another size."""
    if not ((own := record_of(pred).size) and size and own != size):
        return None
    across, down = size[0] / own[0], size[1] / own[1]
    if abs(across / down - 1) > _SHAPE_TOLERANCE + 1 / min(*own, *size):
        problem = f"is for {key} at {own[0]}x{own[1]}, but the true frame is {size[0]}x{size[1]}"
        raise pred.file.error(problem, fix="Give the boxes, and the sizes in `images`, for the true frames.")
    return across, down


def detected_rows(pred: FrameRef, key: str, size: tuple[int, int]) -> Array:
    """Returns the `BoxRow`s of one frame's detections, from either kind of file, in pixels of the true frame."""
    scale: tuple[float, float] = size
    if record_of(pred).objects is None:
        rows = text_rows(pred)
    else:
        rows, scale = _frame_rows(pred), stated_scale(pred, key, size) or (1, 1)
    rows[:, 1:5] *= scale * 2
    return rows.compress(are_detections(rows[:, 5] > 0, rows[:, 7]), axis=0)


def are_detections(is_crowd: Array, score: Array) -> Array:
    """Tells which listed boxes are detections. A crowd without a score is none."""
    return ~is_crowd | ~np.isnan(score)


def text_rows(ref: FrameRef) -> Array:
    """Returns the `BoxRow`s of a file that Ultralytics wrote with `save_txt`. They are in shares of the frame."""
    rows = []
    for number, line in enumerate(ref.file.read_lines(), 1):
        if fields := line.split():
            try:
                rows.append(_text_row(fields))
            except DataError as error:
                raise error.in_file(ref.file, number) from None
    return np.array(rows, float).reshape(-1, 8)


def _text_row(fields: list[str]) -> tuple[float, ...]:
    if len(fields) == 5:
        raise DataError("has a box without a confidence", fix="Predict again with save_conf=True.")
    try:
        label, x, y, width, height, score = numbers = list(map(float, fields))
    except ValueError:
        raise DataError("is not a class, a box's centre, width and height, and a confidence") from None
    if not (0 <= label < _MAX_ID and label.is_integer() and all(-0.5 <= x <= 1.5 for x in numbers[1:])):
        fix = "Write a class's number, then a box in shares of the frame, and last a confidence from 0 to 1."
        raise DataError(f"has '{' '.join(fields)[:80]}'", fix=fix)
    return label, x - width / 2, y - height / 2, width, height, False, math.nan, score
