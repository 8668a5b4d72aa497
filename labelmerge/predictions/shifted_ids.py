"""Recognises predictions from before a class was inserted or removed, which moved the later classes' ids."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace

from labelmerge.errors import UsageError, option
from labelmerge.policy import IGNORE
from labelmerge.predictions.agreement import Agreement
from labelmerge.predictions.numbering import PredictedIds

_STEPS = (1, -1, 2, -2, 3, -3)
_CLASSES_GAINED = 2
"""How many more classes the shifted ids must get right. A model may well take one class for its neighbour."""


def refuse_shifted(
    chosen: PredictedIds, used: Collection[int], judge: Callable[[PredictedIds], Agreement], origin: str
) -> None:
    """Raises if the ids from some id onwards fit the ground truth far better as those of later or earlier classes."""
    values = sorted(value for value in used if value < IGNORE)

    def shifted(first: int, step: int) -> PredictedIds:
        moved = {x: chosen.labels.get(x + step, chosen.taxonomy.void) for x in values if x >= first}
        return replace(chosen, labels={x: chosen.labels[x] for x in used} | moved)

    # Moving all ids gets right whatever moving some of them would, so most models need no search for the first id.
    steps = [step for step in _STEPS if values and judge(shifted(0, step)).found >= _CLASSES_GAINED]
    if not steps:
        return
    tried = {(first, step): judge(shifted(first, step)) for step in steps for first in values}
    own, (first, step) = judge(chosen), max(tried, key=lambda shift: (tried[shift].score, shift[0]))
    if (best := tried[first, step]).found >= own.found + _CLASSES_GAINED:
        raise UsageError(
            f"agrees with the ground truth by {own.score:.0%} as {chosen.description}, but by {best.score:.0%} if its "
            f"ids from {first} onwards are {abs(step)} {'higher' if step > 0 else 'lower'}. The model seems to have "
            "been trained before the classes were changed",
            file=origin,
            fix=f"Name the folder or the policy that the model was trained on with {option('pred_labels')}.",
        )
