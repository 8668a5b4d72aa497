"""Follows photographs from one folder to the other, since a key may have passed to another photograph."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

from labelmerge.core.keys import repeated_key
from labelmerge.errors import DataError
from labelmerge.files.file import File
from labelmerge.mixing.lock import LockedFrame, LockedPhotograph, readable_lines

_HEAD_BYTES = 1 << 14


class Photographs(NamedTuple):
    """Holds what is known of the photographs in which one folder differs from the other."""

    splits: Mapping[str, str]
    checksums: Mapping[str, str]
    """The checksum of each frame's photograph, by key."""
    stated: Mapping[str, str] = {}
    """The split that each frame's data states, by key."""
    absent: Collection[tuple[str, str]] = ()
    """The checksum and the split of each photograph that only the folder's lock still has."""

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


def photographs_in_lock(texts: Collection[bytes], splits: Mapping[str, str]) -> Photographs:
    """Reads some lines of a folder's lock. A repeat has the photograph of the frame that it repeats."""
    lines = list(readable_lines(texts))
    frames = {x.frame: x for x in lines if isinstance(x, LockedFrame) and x.times}
    if any(line.times > 1 for line in frames.values()):
        frames = {key: line for key in splits if (line := frames.get(key) or frames.get(repeated_key(key)))}
    checksums = {key: line.photograph for key, line in frames.items() if key in splits}
    absent = {(x.photograph, x.split) for x in lines if isinstance(x, LockedPhotograph)}
    return Photographs(splits, checksums, {key: line.stated for key, line in frames.items()}, absent)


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


def files_differ(old: File | None, new: File | None) -> bool:
    """Tells by size and first bytes whether two photographs differ. A broken link counts as no difference."""
    if not (old and new):
        return old is not new
    with suppress(DataError, OSError):
        if old.container.version(old.path) != new.container.version(new.path):
            return old.size() != new.size() or old.head(_HEAD_BYTES) != new.head(_HEAD_BYTES)
    return False
