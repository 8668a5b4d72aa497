"""The segments of a sample as one table, from which every per-object field is read, so that they stay in line."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from labelmerge.core.frame import ProjectedFrame
from labelmerge.errors import UsageError, listed
from labelmerge.files.resample import Size
from labelmerge.masks.runs import Array, Runs
from labelmerge.training.window import Window, mark_runs

_COLUMNS = {"classes": "category_id", "crowds": "iscrowd"}
"""The fields that have one value for each segment, and their keys in `segments`."""


class StaleFieldError(UsageError):
    """A field of a sample was used after a change to another had left it behind."""


def stale_error(stale: str, changed: str) -> StaleFieldError:
    return StaleFieldError(
        f"the sample's {changed} was changed, and its {stale} would still show the old labels",
        fix="Read every field that you need, change them all alike, and then assign them. Or use `sample.crop`.",
    )


@dataclass(frozen=True, eq=False)
class Objects:
    """The rows of a sample's segments, and their outlines."""

    ids: Array
    classes: Array
    crowds: Array
    outlines: Runs | None
    """Each pixel's row, counted from 1; 0 is void. None where boxes were changed without the masks."""
    given_boxes: Array | None = None
    """Boxes that someone assigned. Otherwise they are those of the outlines."""

    @classmethod
    def of_frame(cls, frame: ProjectedFrame) -> Objects:
        rows = [(one.id, one.category_id, one.iscrowd) for one in frame.panoptic_segments]
        ids, classes, crowds = np.array(rows, np.int64).reshape(-1, 3).T
        return cls(ids, classes, crowds, frame.runs.map(frame.panoptic_table))

    @property
    def runs(self) -> Runs:
        if self.outlines is None:
            raise stale_error("`panoptic`, `segments` and `masks`", "`boxes`")
        return self.outlines

    def panoptic(self) -> Array:
        return self.runs.to_array(np.append(0, self.ids).astype(np.int32))

    def segments(self) -> list[dict[str, Any]]:
        areas, boxes = (table[1:] for table in self._measured)
        if self.given_boxes is not None:
            boxes = np.hstack([self.given_boxes[:, :2], self.given_boxes[:, 2:] - self.given_boxes[:, :2]])
        rows = zip(*(column.tolist() for column in (self.ids, self.classes, self.crowds, areas, boxes)), strict=True)
        return [dict(zip(("id", "category_id", "iscrowd", "area", "bbox"), row, strict=True)) for row in rows]

    def masks(self) -> Array:
        masks = np.zeros((len(self.ids), self.runs.height, self.runs.width), np.uint8)
        mark_runs(self.runs.map(np.arange(-1, len(self.ids))), masks)
        return masks

    def boxes(self) -> Array:
        if self.given_boxes is not None:
            return self.given_boxes.copy()
        boxes = self._measured[1][1:].astype(np.float32)
        boxes[:, 2:] += boxes[:, :2]
        return boxes

    def cropped(self, window: Window, whole_size: Size) -> Objects:
        """Returns those that the window shows."""
        boxes = None if self.given_boxes is None else window.boxes(self.given_boxes, whole_size)
        if self.outlines is None and boxes is not None:
            outlines, seen = None, (boxes[:, 2:] > boxes[:, :2]).all(1)
        else:
            outlines = window.runs(self.runs, 0)
            seen = outlines.areas(len(self.ids) + 1)[1:] > 0
            outlines = outlines.map(np.append(0, seen.cumsum()))
        boxes = None if boxes is None else boxes[seen]
        return Objects(self.ids[seen], self.classes[seen], self.crowds[seen], outlines, boxes)

    @cached_property
    def _measured(self) -> tuple[Array, Array]:
        return self.runs.measure(len(self.ids) + 1)


def edited_objects(before: Callable[[], Objects], given: Mapping[str, Any], keeps_outlines: bool) -> Objects:
    """Returns the objects with the `given` fields. The others are as `before`, which raises if it is stale."""
    rows = given.get("segments")
    columns = {}
    for name, key in _COLUMNS.items():
        column = given[name] if name in given else getattr(before(), name) if rows is None else [x[key] for x in rows]
        columns[name] = np.array(column, np.int64)
    count = _one_length({name: given[name] for name in ("masks", "boxes", "segments") if name in given} | columns)
    if rows is not None:
        ids = np.array([row["id"] for row in rows], np.int64)
        if len(set(ids.tolist()) - {0}) < count:
            raise UsageError("the ids of the sample's `segments` must all differ, and 0 is void")
    else:
        ids = before().ids if len(before().ids) == count else np.arange(1, count + 1)
    boxes = np.array(given["boxes"], np.float32) if "boxes" in given else None
    if given.keys() & {"masks", "panoptic"}:
        return Objects(ids, columns["classes"], columns["crowds"], _given_outlines(given, ids), boxes)
    old = before()
    if boxes is None and (old.given_boxes is not None or not keeps_outlines):
        boxes = old.boxes()[_old_rows(old, ids, rows is not None)]
    outlines = None
    if keeps_outlines and old.outlines is not None:
        table = np.zeros(len(old.ids) + 1, np.int64)
        table[_old_rows(old, ids, rows is not None) + 1] = np.arange(1, count + 1)
        outlines = old.outlines.map(table)
    return Objects(ids, columns["classes"], columns["crowds"], outlines, boxes)


def _one_length(fields: Mapping[str, Any]) -> int:
    lengths = {name: len(value) for name, value in fields.items()}
    if len(set(lengths.values())) > 1:
        counts = ", ".join(f"{count} in `{name}`" for name, count in lengths.items())
        raise UsageError(f"the sample's objects are out of line: {counts}", fix="Keep the same objects in each.")
    return lengths["classes"]


def _old_rows(old: Objects, ids: Array, ids_are_given: bool) -> Array:
    """Returns the row that each of these objects had before."""
    rows = {value: row for row, value in enumerate(old.ids.tolist())}
    if not (rows.keys() >= set(ids.tolist()) and (ids_are_given or len(ids) == len(rows))):
        raise stale_error("`masks` and `panoptic`", "list of objects")
    return np.array([rows[value] for value in ids.tolist()], np.int64)


def _given_outlines(given: Mapping[str, Any], ids: Array) -> Runs:
    painted = _painted(given["masks"]) if "masks" in given else None
    if painted is not None and "panoptic" not in given:
        return Runs.from_array(painted)
    runs, values = Runs.from_array(given["panoptic"]).index()
    rows = {value: row for row, value in enumerate([0, *ids.tolist()])}
    if unknown := [value for value in values.tolist() if value not in rows]:
        problem = f"the sample's `panoptic` has the id {listed(unknown)}, which its `segments` lack"
        raise UsageError(problem, fix="Void is 0. For new ids, assign `segments` too.")
    runs = runs.map([rows[value] for value in values.tolist()])
    if painted is not None and not np.array_equal(painted, runs.to_array(dtype=np.int32)):
        raise UsageError("the sample's `masks` and `panoptic` were both changed, and differ", fix="Change one of them.")
    return runs


def _painted(masks: Array) -> Array:
    """Returns each pixel's mask, counted from 1."""
    if masks.max(initial=0) > 1:
        raise UsageError(f"the sample's `masks` hold {masks.max()}, and not only 0 and 1", fix="Pad them with 0.")
    painted = np.zeros(masks.shape[1:], np.int32)
    for number, mask in enumerate(masks, 1):
        painted[mask.view(np.bool_)] = number
    if np.count_nonzero(painted) != np.count_nonzero(masks):
        raise UsageError("the sample's `masks` overlap", fix="Give each pixel to the object in front.")
    return painted
