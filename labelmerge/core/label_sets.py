"""Numbers the sets of classes that a dataset's labels can stand for, before any frame is read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from labelmerge.core.frame import ProjectedFrame
from labelmerge.errors import UsageError
from labelmerge.policy import IGNORE, Projection


class LabelSets:
    """Set i is the i-th class alone, so where a label is certain its set id is its train id. Larger sets follow.

    255 is the empty set, of pixels that carry no loss.
    """

    def __init__(self, projections: Sequence[Projection]) -> None:
        classes = list(projections[0].target.categories)
        larger = {members for projection in projections for members in _possible_sets(projection) if len(members) > 1}
        sets = [frozenset([value]) for value in classes] + sorted(larger, key=sorted)
        if len(sets) > IGNORE:
            raise UsageError(f"{len(sets)} label sets are past the limit of {IGNORE}. Choose a coarser target.")
        self.matrix = np.array([[value in members for value in classes] for members in sets], np.bool_)
        """Row s marks the classes of set s."""
        self._ids = {members: number for number, members in enumerate(sets)} | {frozenset[int](): IGNORE}

    def table(self, frame: ProjectedFrame) -> NDArray[np.uint8]:
        """The set id of each segment."""
        return np.array([self._ids[route.candidates] for route in frame.routes], np.uint8)


def _possible_sets(projection: Projection) -> Iterator[frozenset[int]]:
    """A relabel gives a single class. What is left is each label, with any guess and any classes ruled out."""
    unified = projection.unified
    extensions = {unified[rule.add].name for rule in unified.spec.extensions}
    guesses = [(label, None) for label in projection.source] + [(x, rule.into) for x, rule in projection.open_splits()]
    for label, guess in guesses:
        narrowable = sorted(extensions & projection.route(label.id).classes)
        for size in range(len(narrowable) + 1):
            for lacks in combinations(narrowable, size):
                yield projection.route(label.id, guess=guess, lacks=frozenset(lacks)).candidates
