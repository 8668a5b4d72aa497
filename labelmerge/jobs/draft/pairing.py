"""Finds the form in which a series of masks and a series of photographs name the same frames."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from labelmerge.core.sampling import evenly_spaced
from labelmerge.core.split_words import split_words
from labelmerge.jobs.draft.patterns import Series, shared_affixes
from labelmerge.jobs.draft.words import telling

_FOLDER_FIELD = re.compile(r"\{(folder\d+)\}")
_WORDS_AT_START = re.compile(r"[A-Za-z]+[ _.-]*")
_ENDING = re.compile(r"([ _.-]+[A-Za-z0-9]+|(?<=\d)[A-Za-z]+)$")
_WORD_WITHIN = re.compile(r"(?<=[^_-])[_-][A-Za-z]+[_-](?=[^_-])")
_SAMPLED_KEYS = 200


class Pair(NamedTuple):
    masks: Series
    photographs: Series
    paired: frozenset[str]
    """The paths of the photographs that have a mask."""
    shown: frozenset[str]
    """The paths of the masks that have a photograph."""


def pair(masks: Series, photographs: Series) -> Pair | None:
    """Returns both series in the plainest forms under which the most files meet, or None if none do."""
    best: tuple[int, Series, Series] | None = None
    for mine in _forms(masks):
        for theirs in _forms(photographs):
            count = len(_names(mine) & _names(theirs))
            if count > (best[0] if best else 0):
                best = count, mine, theirs
        if best and best[0] >= len(_names(masks)):
            break
    if not best:
        return None
    masks, photographs = _aligned(best[1], best[2])
    shared = sorted(_field_names(masks) & _field_names(photographs))
    sides = [{path: _frame(fields, shared) for path, fields in one.fields.items()} for one in (photographs, masks)]
    frames = set(sides[0].values()).intersection(sides[1].values())
    paired, shown = (frozenset(path for path, frame in side.items() if frame in frames) for side in sides)
    return Pair(masks, photographs, paired, shown) if frames else None


def _frame(fields: dict[str, str], names: Sequence[str]) -> tuple[str | None, ...]:
    return tuple(split_words(fields[name]).certain if name == "split" else fields[name] for name in names)


def _field_names(series: Series) -> set[str]:
    return set(re.findall(r"\{(\w+)\}", series.pattern))


@lru_cache(maxsize=256)
def _names(series: Series) -> set[tuple[str, str]]:
    return {(fields.get("scene", ""), fields["key"]) for fields in series.fields.values()}


@lru_cache(maxsize=256)
def _forms(series: Series) -> list[Series]:
    """Returns the series itself, and then its forms in which more of the name is fixed, or less."""
    if not series.middle:
        return [series]
    keys = evenly_spaced(sorted(series.keys), _SAMPLED_KEYS)
    start, end = shared_affixes(keys)
    starts = ["", *_frequent([_WORDS_AT_START.match(key) for key in keys]), re.split(r"\d", start)[0]]
    ends = ["", *_frequent([_ENDING.search(key) for key in keys]), end]
    forms = [
        replace(series, start=series.start + start, ending=end + series.ending) if start or end else series
        for end in dict.fromkeys(ends)
        for start in dict.fromkeys(starts)
    ]
    forms.append(replace(series, start="", ending=posixpath.splitext(f"_{series.ending}")[1]))
    within = [*_frequent([_WORD_WITHIN.search(key) for key in keys]), "_", "-"]
    return forms + [replace(series, middle=f"{{scene}}{word}{{key}}") for word in within]


def _frequent(matches: Sequence[re.Match[str] | None]) -> Iterator[str]:
    """Yields the texts that were found in a good part of the names. A number has to be in all of them."""
    for text, count in Counter(match[0] for match in matches if match).most_common(3):
        if count >= len(matches) / (1 if re.search(r"\d", text) else 4):
            yield text


def _aligned(masks: Series, photographs: Series) -> tuple[Series, Series]:
    """Gives one field to the folders of both that have the same names, and * to the photographs' others."""
    own = {name: f"{{{name}_}}" for name in _FOLDER_FIELD.findall(photographs.pattern)}
    photographs = _renamed(photographs, own)
    theirs = {f"{name}_": _values(photographs, f"{name}_") for name in own}
    for name in _FOLDER_FIELD.findall(masks.pattern):
        values = _values(masks, name)
        if match := next((other for other, some in theirs.items() if some & values), None):
            photographs = _renamed(photographs, {match: f"{{{name}}}"})
            del theirs[match]
        elif (depth := _depth_of(values, photographs)) is not None:
            photographs = _with_field(photographs, depth, name)
    for other, values in theirs.items():
        depth = _depth_of(values, masks)
        masks = masks if depth is None else _with_field(masks, depth, f"folder{depth}")
        photographs = _renamed(photographs, {other: "*" if depth is None else f"{{folder{depth}}}"})
    return masks, photographs


def _values(series: Series, name: str) -> set[str]:
    return {fields[name] for fields in series.fields.values()}


def _depth_of(names: set[str], series: Series) -> int | None:
    """Finds a folder that the series has only one of, where the other series has several."""
    return next((depth for depth, name in enumerate(series.folders) if name in names and telling(name)), None)


def _with_field(series: Series, depth: int, name: str) -> Series:
    return replace(series, folders=(*series.folders[:depth], f"{{{name}}}", *series.folders[depth + 1 :]))


def _renamed(series: Series, texts: dict[str, str]) -> Series:
    folders = tuple(re.sub(r"\{(\w+)\}", lambda x: texts.get(x[1], x[0]), name) for name in series.folders)
    return replace(series, folders=folders) if texts else series
