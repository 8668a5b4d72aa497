"""Tells which photographs changed splits between two datasets, in which a key may stand for different photographs."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from labelmerge.core.keys import repeated_key
from labelmerge.mixing.lock import LockedFrame, LockedPhotograph


class Photographs(NamedTuple):
    """Holds what is known of the photographs in which one dataset differs from the other."""

    splits: Mapping[str, str]
    checksums: Mapping[str, str]
    """The checksum of each frame's photograph, by key."""
    stated: Mapping[str, str] = {}
    """The split that each frame's data states, by key."""
    absent: Collection[tuple[str, str]] = ()
    """The checksum and the split of each photograph that only the dataset's lock still has."""

    def splits_by_checksum(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for key, checksum in self.checksums.items():
            found.setdefault(checksum, set()).add(self.splits[key])
        return found


class Moves(NamedTuple):
    moved: dict[str, tuple[str, str]]
    """The old and the new split of each photograph that has moved, by its new key."""
    renumbered: list[str]
    """The keys that have passed to another photograph, which has not moved."""


def locked_photographs(
    lines: Iterable[LockedFrame], absent: Iterable[LockedPhotograph], splits: Mapping[str, str]
) -> Photographs:
    """Collects what some lines of a lock say. A repeat has the photograph of the frame that it repeats."""
    frames = {line.frame: line for line in lines if line.times}
    if any(line.times > 1 for line in frames.values()):
        frames = {key: line for key in splits if (line := frames.get(key) or frames.get(repeated_key(key)))}
    checksums = {key: line.photograph for key, line in frames.items() if key in splits}
    stated = {key: line.stated for key, line in frames.items()}
    return Photographs(splits, checksums, stated, {(x.photograph, x.split) for x in absent})


def replaced_keys(old: Photographs, new: Photographs) -> set[str]:
    """Returns the keys that both datasets have, with different photographs."""
    return {key for key, checksum in new.checksums.items() if old.checksums.get(key, checksum) != checksum}


def find_moves(old: Photographs, new: Photographs, common: Collection[str], replaced: Collection[str]) -> Moves:
    """Says which of the common keys have photographs that changed splits. `replaced` keys have other photographs.

    A key in another split counts as moved unless there is evidence that no photograph went along with it.
    """
    moves, earlier, later = Moves({}, []), old.splits_by_checksum(), new.splits_by_checksum()
    for key in common:
        before, after = old.splits[key], new.splits[key]
        if key in replaced and (checksum := new.checksums.get(key)) and checksum in earlier:
            before = after if after in earlier[checksum] else min(earlier[checksum])
        elif before == after:
            continue
        elif key in replaced and (checksum := old.checksums.get(key)):
            is_remembered = (checksum, before) in new.absent and old.stated.get(key) == new.stated.get(key)
            before = after if is_remembered or before in later.get(checksum, ()) else before
        if before == after:
            moves.renumbered.append(key)
        else:
            moves.moved[key] = before, after
    return moves
