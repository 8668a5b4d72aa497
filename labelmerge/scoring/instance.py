"""Computes COCO's AP and AR of masks or boxes (Lin et al., ECCV 2014) from overlap tables, as pycocotools does."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from labelmerge.core.frame import FrameRef, frame_order
from labelmerge.core.notebook import ShownInNotebook
from labelmerge.core.objects import LARGE_SIDE, MEDIUM_SIDE
from labelmerge.masks.jit import kernel
from labelmerge.scoring.classes import Classes, IdTable
from labelmerge.scoring.objects import ObjectTable
from labelmerge.scoring.overlaps import Array, Overlaps, Segments, fuse, join, regroup
from labelmerge.scoring.projected import accepted, scored_as, take_best

IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
RECALLS = np.linspace(0, 1, 101)
AREA_RANGES = np.array([(0, 1e10), (0, MEDIUM_SIDE**2), (MEDIUM_SIDE**2, LARGE_SIDE**2), (LARGE_SIDE**2, 1e10)])
"""The area ranges all, small, medium and large. Both ends belong to a range."""
MAX_DETECTIONS = (1, 10, 100)
"""The limits on detections of one class in one frame. AP uses the last, and AR each of them."""
FALSE, TRUE, IGNORED = range(3)


class ClassAp(msgspec.Struct):
    name: str
    id: int
    ap: float | None
    ap50: float | None
    ap75: float | None
    ar100: float | None
    objects: int


class InstanceScores(msgspec.Struct, ShownInNotebook):
    """Holds AP and AR, as means over the `n` classes that have an instance in the ground truth."""

    ap: float | None
    ap50: float | None
    ap75: float | None
    ap_small: float | None
    ap_medium: float | None
    ap_large: float | None
    ar1: float | None
    ar10: float | None
    ar100: float | None
    ar_small: float | None
    ar_medium: float | None
    ar_large: float | None
    n: int
    classes: list[ClassAp]

    @property
    def stats(self) -> list[float]:
        """Returns the twelve figures as pycocotools lists them, with -1 for those that are not available."""
        return [-1 if value is None else value for value in msgspec.structs.astuple(self)[:12]]


class ObjectOverlaps(NamedTuple):
    """Holds the joined object tables of many frames."""

    overlaps: Overlaps
    true_pixels: Array
    true_areas: Array
    pred_pixels: Array
    scores: Array

    @classmethod
    def of(cls, tables: Sequence[ObjectTable]) -> ObjectOverlaps:
        own, *arrays = zip(*tables, strict=True)
        pixels, stated, *predicted = map(np.concatenate, arrays)
        return cls(join(own), pixels, np.where(np.isnan(stated), pixels, stated), *predicted)

    def ious(self) -> Array:
        """Returns the IoU of each cell. On a crowd, that is the share of the detection that lies on the crowd."""
        _, truth, _, rows, columns, shared, _ = self.overlaps
        own = self.pred_pixels[columns]
        ious: Array = shared / np.where(truth.crowd[rows], own, own + self.true_pixels[rows] - shared)
        return ious

    def best_matches(self) -> Array:
        """Marks, for each true object, the cell of the most confident detection that covers it, whatever its class."""
        _, _, _, rows, columns, *_ = self.overlaps
        cells = (self.ious() >= 0.5).nonzero()[0]
        cells = cells[np.lexsort((-self.scores[columns[cells]], rows[cells]))]
        marks = np.zeros(len(rows))
        marks[cells[np.unique(rows[cells], return_index=True)[1]]] = 1
        return marks


class MatchOutcomes(NamedTuple):
    """Holds the outcome of each detection that counts, and the number of true objects to find."""

    frames: Array
    """The frame of each detection. The next four arrays have the same order, by falling score within a frame."""
    positions: Array
    scores: Array
    ranks: Array
    """The number of detections of the same class and frame that rank above each detection."""
    outcomes: Array
    """FALSE, TRUE or IGNORED, with the shape (detections, area ranges, IoU thresholds)."""
    targets: Array
    """The number of true objects, with the shape (classes, area ranges)."""


def judge(
    found: ObjectOverlaps, classes: Classes, truth: IdTable, pred: IdTable, are_masks: bool = True
) -> MatchOutcomes:
    """Matches the detections of each class and frame to true objects, greedily by falling score."""
    found = _projected(found, classes, truth, pred, are_masks)
    _, true, predicted, rows, columns, *_ = found.overlaps
    scores = np.nan_to_num(found.scores, nan=1.0)
    order = np.lexsort((-scores, predicted.label, predicted.frame))
    group = (predicted.frame.astype(np.int64) << 32)[order] + predicted.label[order]
    rank = np.arange(len(order)) - np.searchsorted(group, group)
    counts = (rank < MAX_DETECTIONS[-1]) & classes.thing[predicted.label[order]]
    order = order[counts]
    place = np.full(len(scores), -1)
    place[order] = np.arange(len(order))

    ious = found.ious()
    cells = ((true.label[rows] == predicted.label[columns]) & (place[columns] >= 0) & (ious >= 0.5)).nonzero()[0]
    cells = cells[np.lexsort((rows[cells], place[columns[cells]]))]
    ignored = true.crowd[:, None] | _outside(found.true_areas)
    unmatched = np.where(_outside(found.pred_pixels[order]), IGNORED, FALSE).astype(np.int8)
    outcomes = unmatched[..., None].repeat(len(IOU_THRESHOLDS), axis=2)
    taken = np.zeros((len(ignored), *outcomes.shape[1:]), bool)
    starts = np.searchsorted(place[columns[cells]], np.arange(len(order) + 1))
    _match(starts, rows[cells].astype(np.int64), ious[cells], true.crowd, ignored, IOU_THRESHOLDS, taken, outcomes)
    targets = np.stack([np.bincount(true.label, ~column, classes.void + 1) for column in ignored.T], axis=1)
    return MatchOutcomes(predicted.frame[order], predicted.label[order], scores[order], rank[counts], outcomes, targets)


def _projected(
    found: ObjectOverlaps, classes: Classes, truth: IdTable, pred: IdTable, are_masks: bool
) -> ObjectOverlaps:
    """Turns labels into positions. Stuff that becomes a thing is a crowd, and an ego vehicle's masks become one."""
    raw = found.overlaps
    true, positions = scored_as(raw.truth, classes, truth), scored_as(raw.pred, classes, pred).position
    single = classes.single[true.position] & are_masks
    truths, index = fuse(Segments(raw.truth.frame, true.position, (raw.truth.crowd | ~true.thing) & ~single), single)
    overlaps = regroup(raw, truths, index, raw.pred._replace(label=positions), np.arange(len(positions)))
    pixels, areas = (np.bincount(index, sizes, len(truths.label)) for sizes in (found.true_pixels, found.true_areas))
    found = found._replace(overlaps=overlaps, true_pixels=pixels, true_areas=areas)

    columns, true_label = overlaps.columns, truths.label[overlaps.rows]
    votes = accepted(raw.pred.label[columns], true_label, pred) & classes.thing[true_label]
    if votes.any():
        votes |= true_label == positions[columns]
        ious = found.ious()
        matches = (ious >= IOU_THRESHOLDS[0]) & ~truths.crowd[overlaps.rows]  # prefer an object to a crowd around it
        take_best(positions, columns[votes], true_label[votes], (ious + matches)[votes])
    return found


def _outside(areas: Array) -> Array:
    outside: Array = (areas[:, None] < AREA_RANGES[:, 0]) | (areas[:, None] > AREA_RANGES[:, 1])
    return outside


@kernel
def _match(
    starts: Array, rows: Array, ious: Array, crowd: Array, ignored: Array, thresholds: Array, taken: Array, out: Array
) -> None:
    """Gives each detection the free object it overlaps most. The last wins a tie, and ignored objects come last."""
    for detection in range(len(out)):
        for area in range(out.shape[1] if starts[detection] < starts[detection + 1] else 0):
            for level in range(len(thresholds)):
                best, best_merit = -1, 0.0
                for cell in range(starts[detection], starts[detection + 1]):
                    row = rows[cell]
                    if ious[cell] >= thresholds[level] and (crowd[row] or not taken[row, area, level]):
                        merit = ious[cell] if ignored[row, area] else 4 * ious[cell]  # exact, and above any IoU
                        if merit >= best_merit:
                            best, best_merit = row, merit
                if best >= 0:
                    taken[best, area, level] = True
                    out[detection, area, level] = IGNORED if ignored[best, area] else TRUE


class FramePlace(NamedTuple):
    """Holds what breaks a tie between equal scores in different frames."""

    image_id: int | str | None
    order: tuple[int, str]

    @classmethod
    def of(cls, ref: FrameRef) -> FramePlace:
        return cls(ref.image_id, frame_order(ref) if ref.split else (0, ""))


def tie_ranks(places: Sequence[FramePlace]) -> Array:
    """Ranks frames by image id, as pycocotools does for ties. Without ids, they rank as a conversion numbers them."""
    order = np.array(sorted(range(len(places)), key=lambda index: places[index].order), np.int64)
    ids = [place.image_id for place in places]
    if None not in ids:
        order = order[np.array(ids)[order].argsort(kind="stable")]  # one string among them makes all strings
    return order.argsort()


def scores(verdicts: Sequence[MatchOutcomes], classes: Classes) -> InstanceScores:
    """Computes AP and AR. Among equal scores, the detections of the frame with the lower number come first."""
    frames, positions, confidences, ranks, outcomes = (np.concatenate([one[i] for one in verdicts]) for i in range(5))
    things = classes.thing.nonzero()[0]
    targets = np.sum([one.targets for one in verdicts], axis=0, dtype=float)[things]
    shape = len(things), *outcomes.shape[1:]
    tallies, precisions = np.zeros((*shape, 3), np.int64), np.zeros((*shape, len(RECALLS)))
    found = np.zeros((*shape, len(MAX_DETECTIONS)))
    order, kinds = np.lexsort((frames, -confidences)), np.searchsorted(things, positions)
    limits = np.searchsorted(MAX_DETECTIONS, ranks, side="right")
    _accumulate(order, kinds, limits, outcomes, targets, RECALLS, tallies, precisions, found)

    known = np.where(targets > 0, targets, np.nan)[..., None]
    # The precision at a recall is the best one at that recall or beyond.
    aps = np.where(known > 0, np.maximum.accumulate(precisions[..., ::-1], axis=3).mean(axis=3), np.nan)
    ars = found.cumsum(axis=3) / known[..., None]
    rows = [
        ClassAp(category.name, category.id, *_aps(aps[i, 0]), _mean(ars[i, 0, :, -1]), int(targets[i, 0]))
        for i, category in enumerate(classes.categories[position] for position in things)
    ]
    ap_small, ap_medium, ap_large = (_mean(aps[:, area]) for area in (1, 2, 3))
    ar_small, ar_medium, ar_large = (_mean(ars[:, area, :, -1]) for area in (1, 2, 3))
    ar1, ar10, ar100 = (_mean(ars[:, 0, :, limit]) for limit in range(3))
    by_size, count = (ap_small, ap_medium, ap_large), sum(row.ap is not None for row in rows)
    return InstanceScores(*_aps(aps[:, 0]), *by_size, ar1, ar10, ar100, ar_small, ar_medium, ar_large, count, rows)


@kernel
def _accumulate(
    order: Array,
    kinds: Array,
    limits: Array,
    outcomes: Array,
    targets: Array,
    recalls: Array,
    tallies: Array,
    precisions: Array,
    found: Array,
) -> None:
    """Walks down the ranking of detections, for each class, area range and threshold.

    `tallies` holds the false and true detections so far, and the last of `recalls` that they reach. `precisions` gets
    the best precision at each of `recalls`. `found` counts each hit under the lowest of `MAX_DETECTIONS` that admits
    it.
    """
    for detection in order:
        kind = kinds[detection]
        for area in range(outcomes.shape[1]):
            for level in range(outcomes.shape[2]):
                outcome = outcomes[detection, area, level]
                if outcome == FALSE:
                    tallies[kind, area, level, FALSE] += 1
                elif outcome == TRUE:
                    tally = tallies[kind, area, level]
                    tally[TRUE] += 1
                    found[kind, area, level, limits[detection]] += 1
                    while tally[2] + 1 < len(recalls) and recalls[tally[2] + 1] <= tally[TRUE] / targets[kind, area]:
                        tally[2] += 1
                    precision = tally[TRUE] / (tally[TRUE] + tally[FALSE])
                    precisions[kind, area, level, tally[2]] = max(precisions[kind, area, level, tally[2]], precision)


def _aps(by_threshold: Array) -> tuple[float | None, float | None, float | None]:
    return _mean(by_threshold), _mean(by_threshold[..., 0]), _mean(by_threshold[..., 5])


def _mean(aps: Array) -> float | None:
    known = aps[~np.isnan(aps)]
    return float(known.mean()) if known.size else None
