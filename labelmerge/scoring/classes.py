"""The classes that are scored, and what each id of a file means among them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from labelmerge.policy import Category, IdSpace, Projection, Taxonomy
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


class Meaning(NamedTuple):
    """What one id of a file is scored as."""

    position: int
    """Its place among the classes; one past the last for void."""
    thing: bool = False
    """Whether the file gives it instances."""
    loose: bool = False
    """Whether its segments are yet to be merged into a valid panoptic frame, as a native dataset's are."""


Reading = Mapping[int, Meaning]
"""By id."""


class Classes:
    """Arrays by position. Each has a last entry for void, which is stuff and a supercategory of its own."""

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

    def own_reading(self) -> dict[int, Meaning]:
        """For files that use these classes' ids."""
        return {category.id: Meaning(position, category.thing) for position, category in enumerate(self.categories)}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Classes) and self.categories == other.categories


def any_space(taxonomy: Taxonomy) -> IdSpace:
    """A space to project into where only the labels matter. Native ids lose none, but must fit a byte."""
    return IdSpace(taxonomy, "native" if max(taxonomy.by_id) <= 255 else "train")


def same_space(first: IdSpace, second: IdSpace) -> bool:
    return (first.taxonomy, first.ids, first.fold) == (second.taxonomy, second.ids, second.fold)


def value_table(source: IdSpace, target: IdSpace) -> dict[int, int]:
    """The target's id for each id of the source."""
    if same_space(source, target):
        return {value: value for value in source.labels}
    projection = Projection(source.taxonomy, target)
    table = {value: projection.route(label.id).value for value, label in source.labels.items()}
    return table | {source.ignore: target.ignore}
