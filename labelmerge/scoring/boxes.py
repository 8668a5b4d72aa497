"""Holds the boxes of many frames as arrays, finds their overlaps, and scores them against one source."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from labelmerge.core.frame import ProjectedFrame
from labelmerge.core.objects import frame_boxes
from labelmerge.masks.jit import kernel
from labelmerge.scoring.classes import VOID, Classes, IdTable, ScoredAs
from labelmerge.scoring.instance import IOU_THRESHOLDS, MatchOutcomes, ObjectOverlaps, judge
from labelmerge.scoring.overlaps import Array, Mask, Overlaps, Segments, as_runs

BoxRow: TypeAlias = tuple[float, ...]
"""The id of a box's class, its left, top, width and height, whether it is ignored, its area, and its score."""


class Boxes(NamedTuple):
    """Holds the true or the predicted boxes, in the order of their frames."""

    frame: Array
    label: Array
    bounds: Array
    """The left, top, width and height of each box."""
    ignored: Array
    """Whether each box is a crowd or an ignore region of its class."""
    area: Array
    """The area that decides whether a true object is small, medium or large. NaN stands for the box's own area."""
    score: Array
    """The score of each box, or NaN if none is given."""

    @classmethod
    def of_rows(cls, rows: Sequence[BoxRow] | Array, counts: Sequence[int]) -> Boxes:
        """Builds boxes from `BoxRow`s. `counts` says how many of the rows each frame has."""
        table = np.asarray(rows, float).reshape(-1, 8)
        frame, bounds = np.arange(len(counts)).repeat(counts), np.ascontiguousarray(table[:, 1:5])
        return cls(frame, table[:, 0].astype(np.int64), bounds, table[:, 5] > 0, table[:, 6], table[:, 7])

    @classmethod
    def of_frames(cls, frames: Sequence[Array]) -> Boxes:
        """Joins the rows of each frame."""
        return cls.of_rows(np.concatenate([np.empty((0, 8)), *frames]), list(map(len, frames)))

    def take(self, chosen: Array) -> Boxes:
        return Boxes(*(column[chosen] for column in self))


def true_rows(frame: ProjectedFrame, things: Collection[int]) -> Array:
    """Returns a `BoxRow` for each object of a frame, and one for each class that an ignored region may hold."""
    objects, ignored = frame_boxes(frame, things)
    rows = [(one.category_id, *one.bbox, False, one.area, np.nan) for one in objects]
    rows += [(value, *region.bbox, True, region.area, np.nan) for region in ignored for value in region.category_ids]
    return np.array(rows, float).reshape(-1, 8)


def mask_rows(mask: Mask) -> Array:
    """Returns a `BoxRow` for each segment of a panoptic file that has pixels and a class."""
    areas, bounds = as_runs(mask.pixels).measure(len(mask.labels))
    rows = np.column_stack([mask.labels, bounds, mask.crowd, areas, np.full(len(areas), np.nan)])
    return rows.compress((areas > 0) & (mask.labels != VOID), axis=0)


def overlapping(truth: Boxes, pred: Boxes, frames: int) -> ObjectOverlaps:
    """Returns the table of the pairs that overlap enough to match, whatever their classes."""
    starts = np.searchsorted(truth.frame, np.arange(frames + 1))
    room = 2 * len(pred.frame)
    while True:
        cells, shared = np.empty((2, room), np.int64), np.empty(room)
        arrays = starts, truth.bounds, truth.ignored, pred.frame, pred.bounds
        if (count := _intersect(*arrays, IOU_THRESHOLDS[0], cells, shared)) <= room:
            break
        room = count
    sides = Segments(truth.frame, truth.label, truth.ignored), Segments(pred.frame, pred.label, pred.ignored)
    true_areas, pred_areas = (side.bounds[:, 2] * side.bounds[:, 3] for side in (truth, pred))
    overlaps = Overlaps(frames, *sides, cells[0, :count], cells[1, :count], shared[:count])
    stated = np.where(np.isnan(truth.area), true_areas, truth.area)
    return ObjectOverlaps(overlaps, true_areas, stated, pred_areas, pred.score)


@kernel
def _intersect(
    starts: Array, true: Array, ignored: Array, frames: Array, pred: Array, least: float, cells: Array, shared: Array
) -> int:
    """Fills in as many cells as there is room for, and counts them all. It rounds as pycocotools does."""
    count = 0
    for column in range(len(pred)):
        left, top, width, height = pred[column, 0], pred[column, 1], pred[column, 2], pred[column, 3]
        for row in range(starts[frames[column]], starts[frames[column] + 1]):
            across = min(left + width, true[row, 0] + true[row, 2]) - max(left, true[row, 0])
            down = min(top + height, true[row, 1] + true[row, 3]) - max(top, true[row, 1])
            if across <= 0 or down <= 0:
                continue
            both, own = across * down, width * height
            if both / (own if ignored[row] else own + true[row, 2] * true[row, 3] - both) >= least:
                if count < len(shared):
                    cells[0, count], cells[1, count], shared[count] = row, column, both
                count += 1
    return count


def judge_boxes(
    found: ObjectOverlaps, classes: Classes, truth: IdTable, pred: IdTable, unboxed: Collection[str]
) -> MatchOutcomes:
    """Matches the boxes of one source. The classes that it leaves `unboxed` count as neither right nor wrong."""
    left_out = frozenset(position for position, name in enumerate(classes.names) if name in unboxed)

    def counted(scored: ScoredAs) -> ScoredAs:
        position = classes.void if scored.position in left_out else scored.position
        return ScoredAs(position, True, also_right_on=scored.also_right_on - left_out)

    truth, pred = ({value: counted(scored) for value, scored in table.items()} for table in (truth, pred))
    return judge(found, classes, truth, pred, are_masks=False)
