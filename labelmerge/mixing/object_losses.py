"""Weighs what changes to a recipe cost a detector, so that giving up classes can be compared with giving up frames."""

from __future__ import annotations

from collections.abc import Iterator

from labelmerge.mixing.conflicts import PLAIN_MASKS, Side, TrainingSetup
from labelmerge.mixing.object_sample import SAMPLED_FRAMES
from labelmerge.mixing.train_labels import TrainSource

_Counts = dict[Side, dict[TrainSource, float]]
"""The estimated objects of one class, by side and source."""

_SIDES: tuple[Side, ...] = ("train", "val")
_FOLDED = 0.5
"""The cost of a folded class. Its objects are still detected, but under another name."""
_UNSEEN = 0.25 / SAMPLED_FRAMES
"""The objects in a frame that are assumed of a class which a source lists, but of which its sample has none."""


def classes_lost(before: TrainingSetup, after: TrainingSetup) -> float:
    """Returns the loss in classes. Each thing counts for the share of its objects that it loses, in train or in val.

    Half of a thing's weight is the same for all, since the user asked for it and AP weighs all classes alike. The other
    half follows its objects, since a detector without the commonest class is of little use. A thing without any objects
    weighs nothing.
    """
    counts = {name: _counts(before, name) for name in before.things if any(before.has_objects(name, x) for x in _SIDES)}
    totals = {name: sum(sum(own.values()) for own in sides.values()) for name, sides in counts.items()}
    lost = 0.0
    for name, sides in counts.items():
        if shares := list(_shares_lost(sides, after)):
            written = after.changes.fold.get(name, name)
            worth = 0 if written not in after.things else 1 if written == name else 1 - _FOLDED
            weight = (1 + len(totals) * totals[name] / sum(totals.values())) / 2
            lost += weight * (1 - worth * (1 - max(shares)))
    if not PLAIN_MASKS.isdisjoint(before.formats):  # the frames also teach the classes that have only pixels
        frames, kept = (sum(len(source.frames) for source in setup.remaining) for setup in (before, after))
        lost += (len(before.target.categories) - len(before.things)) * (1 - kept / (frames or 1))
    return lost


def _counts(setup: TrainingSetup, name: str) -> _Counts:
    return {side: {x: _objects(x, name, side) for x, own in setup.sides.items() if side in own} for side in _SIDES}


def _shares_lost(counts: _Counts, after: TrainingSetup) -> Iterator[float]:
    """Yields, for each side that has objects of a thing, the share of them that is in frames which are given up."""
    for side, own in counts.items():
        if total := sum(own.values()):
            yield sum(count for source, count in own.items() if side not in after.sides.get(source, ())) / total


def _objects(source: TrainSource, name: str, side: Side) -> float:
    if not any(label.written == name and label.gives_objects for label in source.labels):
        return 0
    return (source.sample.per_frame(name) or _UNSEEN) * len(source.frames if side == "train" else source.scored_frames)
