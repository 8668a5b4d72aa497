"""Gives sides to the photographs that only look like ones that the lock had: those renamed and also saved again.

The likeness is a guess, so it never overrules what is known. A frame whose side stays open is in doubt, and left out.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from labelmerge.copies.finder import CopyFinder
from labelmerge.core.frame import FrameRef
from labelmerge.files.file import File
from labelmerge.mixing.holdout import units_of
from labelmerge.mixing.kept_sides import lines_by_group_name
from labelmerge.mixing.lock import LockedPhotograph
from labelmerge.mixing.selections import Identity, Selection

Frames = dict[File, tuple[Selection, FrameRef]]


class Likeness(NamedTuple):
    """Says which photographs of the lock a frame's photograph looks like."""

    ref: FrameRef
    sides: set[str]
    """The sides of those photographs."""
    is_own: bool
    """Whether the one that the frame's key had is among them."""
    is_clear: bool
    """Whether there is only one of them, and no other frame looks like it."""
    by_frame: bool
    """Whether the first of them was drawn apart from its group."""


def find_likenesses(arrived: Frames, gone: Sequence[LockedPhotograph], finder: CopyFinder) -> dict[str, list[Likeness]]:
    """Returns, by source, the arrived frames that look like photographs which have gone."""
    gone = [x for x in gone if x.sketch]
    numbers, splits = {x.photograph: number for number, x in enumerate(gone)}, np.array([x.split for x in gone])
    claims, found = np.zeros(len(gone), int), []
    for image, alike in finder.look_alikes(list(arrived), [x.sketch for x in gone]):
        selection, ref = arrived[image]
        sides, line = set(np.unique(splits[alike]).tolist()), selection.locked.get(ref.key)
        is_own = bool(line and line.times and numbers.get(line.photograph, -1) in alike)
        found.append((selection.name, Likeness(ref, sides, is_own, len(alike) == 1, gone[alike[0]].by_frame), alike[0]))
        claims[alike] += 1
    by_source: dict[str, list[Likeness]] = {}
    for name, likeness, first in found:
        by_source.setdefault(name, []).append(likeness._replace(is_clear=likeness.is_clear and claims[first] == 1))
    return by_source


def sides_by_likeness(selection: Selection, likenesses: Sequence[Likeness], known: dict[str, str]) -> dict[str, str]:
    """Returns the side of each frame by key, which is empty if it is in doubt.

    `known` has the sides of the source's other frames.
    """
    unit, of_units = _units(selection, known)
    sides = {x.ref.key: min(x.sides) for x in likenesses if x.is_clear and x.sides >= of_units.get(unit(x.ref), set())}
    unit, of_units = _units(selection, known | sides)
    others: dict[Identity, list[Likeness]] = {}
    for likeness in likenesses:
        if likeness.ref.key not in sides:
            others.setdefault(unit(likeness.ref), []).append(likeness)
    of_names = {} if selection.spec.holdout_by == "frame" else lines_by_group_name(selection)
    for name, members in others.items():
        named = {line.split for line in of_names.get(members[0].ref.group, ())}
        sides.update(_sides_in_unit(members, of_units.get(name, set()), named))
    return sides


def _units(
    selection: Selection, known: dict[str, str]
) -> tuple[Callable[[FrameRef], Identity], dict[Identity, set[str]]]:
    """Returns a function that gives the unit with which a frame stays on one side, and the units' known sides."""
    unit, sides = units_of(selection, known), dict[Identity, set[str]]()
    for ref in selection.train():
        if ref.key in known:
            sides.setdefault(unit(ref), set()).add(known[ref.key])
    return unit, sides


def _sides_in_unit(members: Sequence[Likeness], known: set[str], named: set[str]) -> Iterator[tuple[str, str]]:
    """Puts a unit's frames on one side, or in doubt.

    `known` has the sides of the unit's other frames, and `named` those that the lock has for a group of its name.
    """
    common = set.intersection(*(member.sides for member in members))
    if settled := next((sides for sides in (known, common, named) if len(sides) == 1), None):
        return ((x.ref.key, min(settled) if settled <= x.sides else "") for x in members)
    votes = Counter(min(member.sides) for member in members if len(member.sides) == 1)
    side = max(("train", "val"), key=votes.__getitem__)
    return ((x.ref.key, side if x.sides == {side} else "") for x in members)
