"""Sorts a dataset's image files into series, and describes each series by a pattern."""

from __future__ import annotations

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from labelmerge.core.split_words import SPLIT_WORD, split_words

_WORD_AT_START = re.compile(r"[A-Za-z]+[_.-]?")
_WORD_AT_END = re.compile(r"[_.-][A-Za-z][A-Za-z0-9]*$")
_SPLIT_WORD = re.compile(rf"(?<![a-z])({SPLIT_WORD})(?=annot|$|[^a-z])", re.IGNORECASE)
_ROLE_WORD = re.compile(r"[_.-](mask|label|gt|seg|sem|colou?r|class|inst|img|image|rgb|leftimg|ann|l$)", re.IGNORECASE)


@dataclass
class Series:
    """Files that differ only in their split, their group and their key."""

    folders: tuple[str, ...]
    ending: str
    paths: list[str]
    is_mask: bool = False
    start: str = ""

    @property
    def pattern(self) -> str:
        return "/".join([*self.folders, self.start + "{key}" + self.ending])

    @cached_property
    def keys(self) -> set[str]:
        return {posixpath.basename(path)[len(self.start) : -len(self.ending)] for path in self.paths}

    def without_start(self) -> Series:
        """With the word that starts every name taken out of the keys, so that mask_07 can meet img_07."""
        word = _WORD_AT_START.match(min(self.keys))
        fits = word and all(key.startswith(word[0]) and key != word[0] for key in self.keys)
        return replace(self, start=word[0]) if word and fits else self


def find_series(paths: Iterable[str], is_mask: Callable[[str], bool]) -> list[Series]:
    """Sorts files into series, the largest first. `is_mask` is asked about one file for each folder and ending."""
    by_folder: dict[str, list[str]] = defaultdict(list)
    for path in paths:
        by_folder[posixpath.dirname(path)].append(path)
    by_form: dict[tuple[tuple[str, ...], str, bool], list[str]] = defaultdict(list)
    for folder, members in by_folder.items():
        for ending, some in _by_ending(members).items():
            by_form[_with_split(folder), ending, is_mask(some[len(some) // 2])] += some
    series = [Series(folders, ending, some, mask) for (folders, ending, mask), some in by_form.items()]
    # A folder that has both masks and photographs under its name is a batch, and no kind of mask.
    of_masks, of_photographs = (
        {x for one in series if one.is_mask == kind for x in one.folders} for kind in (True, False)
    )
    for depth in reversed(range(max((len(one.folders) for one in series), default=0))):
        series = _joined_at(series, depth, of_masks & of_photographs)
    return sorted(series, key=lambda one: (-len(one.paths), one.pattern))


def _with_split(folder: str) -> tuple[str, ...]:
    """Returns a folder's parts with {split} for the split, which may be part of a name as in trainannot."""
    parts = filter(None, folder.split("/"))
    return tuple(_SPLIT_WORD.sub("{split}", part, 1) if split_words(part).likely else part for part in parts)


def _by_ending(paths: list[str]) -> dict[str, list[str]]:
    """Groups files by their endings.

    An ending is the suffix, and before it the words that many names share or that name a kind of file.
    """
    endings = {path: list(_endings(posixpath.basename(path))) for path in paths}
    counts = Counter(ending for some in endings.values() for ending in some)
    groups: dict[str, list[str]] = defaultdict(list)
    for path, (suffix, *longer) in endings.items():
        shared = (
            one for one in longer if counts[one] > max(2, len(paths) / 8) or _ROLE_WORD.match(one[: -len(suffix)])
        )
        groups[max(shared, key=len, default=suffix)].append(path)
    return groups


def _endings(name: str) -> Iterable[str]:
    stem, ending = posixpath.splitext(name)
    yield ending
    while (word := _WORD_AT_END.search(stem)) and word.start():
        stem, ending = stem[: word.start()], word[0] + ending
        yield ending


def _joined_at(series: list[Series], depth: int, batches: set[str]) -> list[Series]:
    """Makes one series of those that differ only in this folder, unless they are versions of the same frames."""
    alike: dict[object, list[Series]] = defaultdict(list)
    for one in series:
        joinable = depth < len(one.folders) and "{split}" not in one.folders[depth]
        form = one.folders[:depth], one.folders[depth + 1 :], one.ending, one.is_mask
        alike[form if joinable else id(one)].append(one)
    joined = []
    for some in alike.values():
        first, paths = some[0], [path for one in some for path in one.paths]
        apart = len(set().union(*(one.keys for one in some))) == sum(len(one.keys) for one in some)
        numbered = len({re.sub(r"\d+", "", "".join(one.folders[depth : depth + 1])) for one in some}) == 1
        versions = all(re.fullmatch(r"v[\d.]+", "".join(one.folders[depth : depth + 1])) for one in some)
        are_batches = all(batches.intersection(one.folders[depth : depth + 1]) for one in some)
        if len(some) > 1 and (apart or are_batches or (numbered and not versions)):
            field = "*" if "{group}" in first.folders else "{group}"
            folders = (*first.folders[:depth], field, *first.folders[depth + 1 :])
            joined.append(Series(folders, first.ending, paths, first.is_mask))
        else:
            joined += some
    return joined
