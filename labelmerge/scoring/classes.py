"""Describes the classes that are scored, and what each id of a file means among them."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from labelmerge.policy import Category, IdSpace, PolicyLike, Projection
from labelmerge.policy.names import name_key, short_name

VOID = -(2**31)
"""The label of pixels that have no segment. No file uses it: even -1 is a category of Cityscapes."""

# The mean area of an instance in Cityscapes, in pixels, as its benchmark publishes them for iIoU.
_MEAN_SIZES = {
    "person": 3462.4756337644,
    "rider": 3930.4788056518,
    "car": 12794.0202738185,
    "truck": 27855.1264367816,
    "bus": 35732.1511111111,
    "caravan": 36771.8241758242,
    "trailer": 16926.9763313609,
    "train": 67583.7075812274,
    "onrails": 67583.7075812274,
    "motorcycle": 6298.7200839748,
    "bicycle": 4672.3249222261,
}


class ScoredAs(NamedTuple):
    """Says what one id of a file is scored as."""

    position: int
    """The index of its class among the scored classes. Void is one past the last."""
    thing: bool = False
    """Whether the file gives the id instances."""
    loose: bool = False
    """Whether the id's segments still have to be merged into a valid panoptic frame, as an original dataset's do."""
    also_right_on: frozenset[int] = frozenset()
    """The positions of other true classes that may contain this id's class. On one of those, it counts as that one.

    For a true label that gets no single class, these are the positions of the classes that it may be.
    """
    unscored: int | None = None
    """The position of a predicted class that the ground truth cannot label. Label sets judge it by this position."""


IdTable = Mapping[int, ScoredAs]
"""A table of what each id of a file is scored as."""


class Classes:
    """Holds the scored classes as arrays by position. The last entry is void, which is stuff and its own group."""

    def __init__(self, name: str, categories: Iterable[Category]) -> None:
        self.name = name
        self.categories = list(categories)
        self.void = len(self.categories)
        self.positions = {category.id: position for position, category in enumerate(self.categories)}
        self.groups = list(dict.fromkeys(category.supercategory for category in self.categories))
        self.group = np.array([*(self.groups.index(c.supercategory) for c in self.categories), len(self.groups)])
        self.thing = np.array([*(category.thing for category in self.categories), False])
        self.single = np.array([*(category.single for category in self.categories), False])
        sizes = (_MEAN_SIZES.get(name_key(short_name(c.name)), 0) if c.thing else 0 for c in self.categories)
        self.mean_size = np.array([*sizes, 0.0])

    @classmethod
    def of(cls, space: IdSpace) -> Classes:
        return cls(space.name, space.categories.values())

    @property
    def names(self) -> list[str]:
        return [category.name for category in self.categories]

    def position(self, value: int) -> int:
        return self.positions.get(value, self.void)

    def renumbered(self, ids: Mapping[int, int]) -> Classes:
        """Returns the same classes under other ids. `ids` maps each new id to the present one."""
        other = copy.copy(self)
        other.positions = {new: self.positions[old] for new, old in ids.items()}
        return other

    def own_table(self) -> dict[int, ScoredAs]:
        """Returns the table for files that use these classes' ids."""
        return {category.id: ScoredAs(position, category.thing) for position, category in enumerate(self.categories)}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Classes) and self.categories == other.categories


def scored_space(stored: IdSpace, dst: PolicyLike | None = None) -> IdSpace:
    """Returns the classes on which masks of `stored` are scored: the train classes of `dst`, or else their own."""
    space = IdSpace(dst or stored.policy)
    return IdSpace(stored.policy, "train", stored.fold, stored.stuff) if space.taxonomy == stored.taxonomy else space


def truth_table(stored: IdSpace, space: IdSpace, classes: Classes) -> dict[int, ScoredAs]:
    """Returns what each id of a ground truth in `stored` is scored as."""
    things = {value for value, category in stored.categories.items() if category.thing}
    return {v: ScoredAs(classes.position(new), v in things) for v, new in value_table(stored, space).items()}


def frame_table(table: IdTable) -> IdTable:
    """Returns the table for a source's frames, whose segments are not yet merged and say which are instances."""
    return {value: scored._replace(thing=True, loose=True) for value, scored in table.items()}


def same_space(first: IdSpace, second: IdSpace) -> bool:
    return (first.taxonomy, first.ids, first.fold) == (second.taxonomy, second.ids, second.fold)


def value_table(source: IdSpace, target: IdSpace) -> dict[int, int]:
    """Returns the target's id for each id of the source."""
    if same_space(source, target):
        return {value: value for value in source.labels}
    projection = Projection(source.taxonomy, target)
    table = {value: projection.route(label.id).value for value, label in source.labels.items()}
    return table | {source.ignore: target.ignore}
