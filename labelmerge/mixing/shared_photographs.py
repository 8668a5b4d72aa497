"""Finds the groups that are one drive under several names, as when a drive was exported again with more frames.

Two groups are one drive if they have two photographs in common. A single one may be a stray copy.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

from labelmerge.copies.finder import CopyFinder
from labelmerge.core.families import families
from labelmerge.files.file import File
from labelmerge.mixing.selections import Identity

Groups = Mapping[Identity, Sequence[File]]
"""The photographs of each group."""

_ENOUGH = 2


def count_shared(new: Groups, known: Iterable[Sequence[File]], finder: CopyFinder) -> Counter[Identity]:
    """Counts the photographs that each new group has in common with those of the `known` groups that are its drive."""
    owners = {image: number for number, images in enumerate(known) if len(images) >= _ENOUGH for image in images}
    copies = finder.copies([image for images in _large(new).values() for image in images], list(owners))
    shared = Counter[Identity]()
    for group, images in new.items() if copies else ():
        by_owner = Counter(owners[original] for original in {copies[x] for x in images if x in copies})
        shared[group] = sum(count for count in by_owner.values() if count >= _ENOUGH)
    return shared


def first_of_drive(groups: Groups, finder: CopyFinder) -> dict[Identity, Identity]:
    """Returns the first group of each group's drive. A group that is missing here is a drive of its own."""
    if len(groups := _large(groups)) < 2:
        return {}
    numbers, holders = finder.families([x for images in groups.values() for x in images]), dict[int, list[Identity]]()
    for group in sorted(groups):
        for number in {numbers[image] for image in groups[group] if image in numbers}:
            holders.setdefault(number, []).append(group)
    pairs = Counter(pair for some in holders.values() for pair in combinations(some, 2))
    links: dict[Identity, list[object]] = {}
    for pair in (pair for pair, count in pairs.items() if count >= _ENOUGH):
        for group in pair:
            links.setdefault(group, []).append(pair)
    linked, firsts = sorted(links), dict[int, Identity]()
    drives = families([links[group] for group in linked])
    return {group: firsts.setdefault(drive, group) for group, drive in zip(linked, drives, strict=True)}


def _large(groups: Groups) -> Groups:
    return {group: images for group, images in groups.items() if len(images) >= _ENOUGH}
