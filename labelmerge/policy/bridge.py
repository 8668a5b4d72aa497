"""Carries classes from one unified taxonomy to another, such as from street to WD2 or back."""

from __future__ import annotations

from collections.abc import Iterable

from labelmerge.errors import UsageError
from labelmerge.policy.taxonomy import Label, Taxonomy


class Bridge:
    """Translates classes between two unified taxonomies.

    Both taxonomies extend a common one, so a class that one lacks was cut out of a class that both have.
    """

    def __init__(self, start: Taxonomy, end: Taxonomy) -> None:
        self._start, self._end = start, end
        self._finer = {name: cut for name, cut in end.cuts.items() if not start.find(name)}
        if (ours := _uncut(start, end)) and _uncut(end, start):
            raise UsageError(f"{end.name} lacks {start.name}'s '{ours[0]}'. Let one of them extend the other.")

    def label(self, name: str) -> Label:
        """The same class, or else the one that it was cut out of."""
        while not (found := self._end.find(name)) and name in self._start.cuts:
            name = self._start.cuts[name].origin
        return found or self._end.void

    def classes(self, names: Iterable[str], default: str) -> set[str]:
        """All that pixels of these classes may be on the other side, where `default` is their likeliest class.

        Terrain that is at times left unlabelled is no aeroplane, although aeroplanes were cut from the void.
        """
        classes, void = {self.label(name).name for name in names}, self._end.void.name
        for name, cut in self._finer.items():
            is_part = cut.origin in classes and (cut.origin != void or default == void)
            if is_part or not classes.isdisjoint(cut.also_found_in):
                classes.add(name)
        return classes


def _uncut(unified: Taxonomy, other: Taxonomy) -> list[str]:
    """The classes that only this taxonomy has, and that were cut out of none."""
    return [label.name for label in unified if label.name not in unified.cuts and not other.find(label.name)]
