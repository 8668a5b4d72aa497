"""Finds the photographs that have a frame's name only because drives or cameras name their frames alike."""

from __future__ import annotations

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from labelmerge.core.split_words import certain_split, is_part_of_dataset, split_words
from labelmerge.sources.stated_paths import folder_of, stem_of
from labelmerge.sources.words import is_counted, names_masks, names_photographs, telling

_NUMBER = re.compile(r"\d+")
_SIDE = re.compile(r"left|right|front|rear|back")
_CONDITION = re.compile(
    r"(?<![a-z])(sun(ny|set|rise)?|clear|cloudy|overcast|rainy?|foggy|fog|snowy?|wet|dry"
    r"|(day|night)(time)?|dawn|dusk|morning|(after)?noon|evening|spring|summer|autumn|winter)(?![a-z])"
)
_NO_DRIVE = re.compile(
    r"json|xml|txt|yolo|darknet|coco|voc|pascal|kitti|cvat|me|any|via|isat|bbox(es)?|box(es)?|obb|poly(gon)?s?|det.*"
    r"|v|ver(sion)?|new|final|fixed|corrected|checked|cleaned|done|export(ed)?|converted|resized|all|full|data(set)?"
)
_LEADING_ZEROS = re.compile(r"(?<!\d)0+(?=\d)")


class Origin(NamedTuple):
    """Holds the names that say where a frame is from."""

    folder: str
    """The folder of the frame's labels."""
    task: str
    stated: tuple[str, ...]
    """The folders in the paths that the export states for the photograph."""
    split: str
    """The split that the names around the labels state, or the empty string."""

    def names(self) -> set[str]:
        return _names([self.folder, self.task, *self.stated])

    def branches(self) -> Iterator[tuple[str, str]]:
        """Yields the names of the frame's folder and task, each after the folder in which such names are siblings."""
        for parent, name in posixpath.split(self.folder), (self.folder, self.task):
            if name and not is_part_of_dataset(name):
                yield parent, min(_names([name]))


class Pairing(NamedTuple):
    origin: Origin
    photograph: str
    is_exact: bool
    """Whether the export's path leads straight to the photograph."""


def of_other_drives(pairings: Sequence[Pairing]) -> list[bool]:
    """Tells for each pairing whether the photograph's folders show it to be of another camera, drive or split.

    Cameras share any name. Drives and splits share only names that are merely numbered.
    """
    siblings: dict[str, set[str]] = defaultdict(set)
    for origin in {one.origin for one in pairings}:
        for parent, name in origin.branches():
            siblings[parent].add(name)
    other_splits = _of_other_splits(pairings)

    @cache
    def is_other_camera(origin: Origin, folder: str) -> bool:
        return _differ_in(_SIDE, origin.names(), _names([folder]))

    @cache
    def is_other_drive(origin: Origin, folder: str) -> bool:
        ours, theirs = origin.names(), _names([folder])
        # The labels in sun_fixes may well be for the photographs in sun.
        mirrored = (x for parent, own in origin.branches() if own not in theirs for x in siblings[parent] & theirs)
        is_siblings = any(all(name not in own for own in ours) for name in mirrored)
        differ = any(_differ_in(part, ours, theirs) for part in (_NUMBER, _CONDITION))
        return is_siblings or differ or _is_named_apart(origin, folder) or (origin, folder) in other_splits

    def is_wrong(one: Pairing) -> bool:
        place = one.origin, folder_of(one.photograph)
        return is_other_camera(*place) or (is_other_drive(*place) and is_counted(stem_of(one.photograph)))

    return [not one.is_exact and is_wrong(one) for one in pairings]


def _of_other_splits(pairings: Sequence[Pairing]) -> set[tuple[Origin, str]]:
    """Returns each origin with a folder of another split that is not its own.

    Labels are often divided anew while the photographs stay where they were. That is not so if train frames are the
    only ones in a val or test folder, or if the folder's own split has half of the same photographs.
    """
    places = [(one.origin, folder_of(one.photograph)) for one in pairings]
    shared = {folder for origin, folder in places if origin.split != "train"}
    owned = {one.photograph for one in pairings if one.origin.split == _split_of(folder_of(one.photograph))}
    taken = Counter(place for place, one in zip(places, pairings, strict=True) if one.photograph in owned)
    found = set()
    for (origin, folder), count in Counter(places).items():
        split = _split_of(folder)
        is_foreign = (
            split and origin.split not in ("", split) and split not in map(_split_of, (origin.folder, *origin.stated))
        )
        if is_foreign and (folder not in shared or 2 * taken[origin, folder] >= count):
            found.add((origin, folder))
    return found


def _is_named_apart(origin: Origin, folder: str) -> bool:
    """Tells whether two trees mirror each other but for one name, as labels/berlin and images/munich do."""
    ours, theirs = origin.folder.split("/"), folder.split("/")
    pairs = [pair for pair in zip(ours, theirs, strict=False) if pair[0] != pair[1]]
    named = [(own, other) for own, other in pairs if not (names_masks(f"{own}/") and names_photographs(f"{other}/"))]
    if len(ours) != len(theirs) or len(named) != 1 or len(pairs) < 2:
        return False
    own, other = map(_drive_words, named[0])
    is_shared = any(word in name for word in other for name in origin.names())
    return bool(own and other) and not is_shared and not any(word in folder.casefold() for word in own)


def _drive_words(name: str) -> list[str]:
    """Returns the words that may name a drive, unless one shows that the name is a split's, a tool's or a version's."""
    said = [word for word in telling(name) if not word.isdecimal()]
    return [] if split_words(name).splits or any(map(_NO_DRIVE.fullmatch, said)) else said


def _differ_in(part: re.Pattern[str], ours: set[str], theirs: set[str]) -> bool:
    """Tells whether each side has a name that the other has with another such part, as with day1 and day2."""
    return not {part.sub("#", x) for x in ours - theirs}.isdisjoint(part.sub("#", x) for x in theirs - ours)


@lru_cache(maxsize=1024)
def _split_of(folder: str) -> str | None:
    return certain_split(reversed(folder.split("/")))


def _names(paths: Iterable[str]) -> set[str]:
    return {_LEADING_ZEROS.sub("", name).casefold() for path in paths for name in path.split("/")}
