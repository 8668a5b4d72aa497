"""Pairs each series of masks with the likeliest of a dataset's photographs."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from labelmerge.core.sampling import evenly_spaced
from labelmerge.encodings.looks import Look, Texture
from labelmerge.jobs.draft.kinds import Looks
from labelmerge.jobs.draft.named_sets import named_sets, numbered_sets, sets_in_folders
from labelmerge.jobs.draft.pairing import PairedSeries, pair
from labelmerge.jobs.draft.patterns import Series
from labelmerge.jobs.draft.versions import Comparer
from labelmerge.sources import words

_MOST_PARTS = 16
_MOST_FORMS = 3
_FRAMES_COMPARED = 6
_PICTURES_COMPARED = 3
_MOST_RIVALS = 6
_FIXED = 0.95
_SPLIT = "{split}"


class Candidate(NamedTuple):
    masks: Series
    pairs: list[PairedSeries]
    look: Look
    by_number: bool = False
    size: tuple[int, int] = (0, 0)
    """The size of the first mask."""
    is_resized: bool = False
    """Whether a mask has another size than its photograph."""
    is_fixed: bool = False
    """Whether the masks have two values, and are all but the same in every frame."""

    @property
    def is_soft(self) -> bool:
        return self.look.texture != Texture.CRISP

    @property
    def paired(self) -> dict[str, str]:
        return {photograph: mask for one in self.pairs for photograph, mask in one.paired.items()}


class Pairer:
    def __init__(self, photographs: Sequence[Series], looks: Looks, comparer: Comparer) -> None:
        self._photographs, self._looks, self._comparer = photographs, looks, comparer

    def parts(self, masks: Series) -> Iterator[Candidate]:
        """Yields the masks paired with their photographs. Masks that the paired pattern misses are paired in turn."""
        for _ in range(_MOST_PARTS):
            yield (found := self._candidate(masks))
            rest = [path for path in masks.paths if path not in found.masks.fields]
            if not 0 < len(rest) < len(masks.paths):
                return
            masks = replace(masks, paths=rest)

    def sets(self, masks: Series) -> list[Candidate]:
        """Divides masks that pair with no photograph into sets, if each frame has several masks.

        They are divided by number, or by file name within a folder, only if every set then pairs with photographs.
        """
        if len(parts := named_sets(masks)) > 1:
            return [self._candidate(part) for part in parts]
        for parts in (numbered_sets(masks), sets_in_folders(masks)) if self._photographs else ():
            sets = [self._candidate(part) for part in parts] if len(parts) > 1 else []
            if sets and all(one.pairs for one in sets):
                return sets
        return []

    def _candidate(self, masks: Series) -> Candidate:
        """Pairs the masks with photographs by name, or by number if that gives each mask a photograph of its own.

        If one side counts from 0 and the other from 1, a mask is left over, so none is paired by number.
        """
        pairs, by_number = self._pairs(masks, False), False
        if (count := sum(len(one.shown) for one in pairs)) < len(masks.paths):
            loose = self._pairs(masks, True)
            counts = {sum(len(one.shown) for one in loose), sum(len(one.paired) for one in loose)}
            if loose and counts == {len(loose[0].masks.fields)} and min(counts) > count:
                pairs, by_number = loose, True
        masks = replace(pairs[0].masks, paths=list(pairs[0].masks.fields)) if pairs else masks
        size, first_pairs = self._comparer.pictures.size, (next(iter(one.paired.items())) for one in pairs[:1])
        is_resized = any(sorted(size(photograph)) != sorted(size(mask)) for photograph, mask in first_pairs)
        look = self._looks.of_series(masks.paths)
        return Candidate(masks, pairs, look, by_number, size(masks.paths[0]), is_resized, self._is_fixed(masks, look))

    def _is_fixed(self, masks: Series, look: Look) -> bool:
        if look.levels != 2 or look.texture != Texture.CRISP or len(masks.paths) < _PICTURES_COMPARED:
            return False
        twins = pairwise(evenly_spaced(masks.paths, _FRAMES_COMPARED))
        return all(self._comparer.explained([paths], (False, False)) > _FIXED for paths in twins)

    def _pairs(self, masks: Series, by_number: bool) -> list[PairedSeries]:
        """Pairs the masks with the best series of photographs, and then with series that have their other frames."""
        found = (x for one in self._photographs for x in _in_each_form(masks, one, by_number))
        pairs = sorted(found, key=_closeness, reverse=True)
        while len(pairs) > 1 and any(self._is_preview(pairs[0], other) for other in pairs[1:_MOST_RIVALS]):
            del pairs[0]
        taken = pairs[:1]
        for one in pairs[1:]:
            if one.masks.pattern == taken[0].masks.pattern and not _pairs_by_chance(one, taken[0]):
                taken += filter(None, [_for_the_rest(one, taken)])
        return taken

    def _is_preview(self, one: PairedSeries, other: PairedSeries) -> bool:
        """Tells whether the pictures of `one` are the photographs of `other` with the masks painted over them."""
        plain = {mask: photograph for photograph, mask in other.paired.items()}
        frames = [(picture, plain[mask], mask) for picture, mask in one.paired.items() if mask in plain]
        if 2 * len(frames) <= len(one.paired):
            return False
        is_soft = self._looks.of(frames[0][2]).texture != Texture.CRISP
        votes = [self._comparer.is_preview(*paths, is_soft) for paths in evenly_spaced(frames, _PICTURES_COMPARED)]
        return 2 * sum(votes) > len(votes)


def _pairs_by_chance(one: PairedSeries, best: PairedSeries) -> bool:
    """Tells whether a picture or two that lie elsewhere merely have the numbers of masks, as k2.jpg has of 2.png."""
    own = one.photographs
    is_in_place = own.folders[-1:] == best.photographs.folders[-1:] or own.folders == one.masks.folders
    is_named = words.names_photographs(own.pattern) or "{split}" in own.pattern
    return len(one.paired) < _PICTURES_COMPARED and not (is_in_place or is_named)


def _for_the_rest(one: PairedSeries, taken: Sequence[PairedSeries]) -> PairedSeries | None:
    """Returns the photographs of the masks that have none yet.

    A series that also has photographs of other masks counts only if it is the same but for its file format.
    """
    rest = one.shown.difference(*(other.shown for other in taken))
    if rest == one.shown:
        return one
    own, first = (posixpath.splitext(x.photographs.pattern)[0] for x in (one, taken[0]))
    keys = {one.photographs.fields[path]["key"] for path, mask in one.paired.items() if mask in rest}
    if not rest or own != first or re.search(r"[|{}*?\[]", "".join(keys)):
        return None
    photographs = one.photographs.only(keys)
    paired = {path: mask for path, mask in one.paired.items() if path in photographs.fields}
    return PairedSeries(one.masks, photographs, paired, rest) if set(paired.values()) == rest else None


def _in_each_form(masks: Series, photographs: Series, by_number: bool) -> Iterator[PairedSeries]:
    """Pairs the masks with the photographs, and then with those of another form, as 21_training is beside 01_test."""
    unshown = set(masks.paths)
    for _ in range(_MOST_FORMS):
        if not (found := pair(masks, photographs, by_number)):
            return
        yield found
        unshown -= found.shown
        rest = [path for path in photographs.paths if path not in found.photographs.fields]
        if not (rest and unshown):
            return
        photographs = replace(photographs, paths=rest)


def named_as_the_rest(one: Candidate, taken: Sequence[Candidate]) -> Candidate:
    """Pairs the masks again if another pattern also matches their photographs, since a photograph has only one key."""
    forms = [x.photographs for other in taken for x in other.pairs if x.photographs.fields.keys() >= one.paired.keys()]
    narrowest = max(forms, key=lambda form: len(form.start + form.ending), default=None)
    if len(one.pairs) != 1 or not narrowest or narrowest.pattern == one.pairs[0].photographs.pattern:
        return one
    anew = pair(one.masks, narrowest, one.by_number, keeps_photographs=True)
    is_as_good = anew and anew.paired == one.paired and len(anew.masks.fields) == len(one.masks.fields)
    return one._replace(masks=anew.masks, pairs=[anew]) if anew and is_as_good else one


def _closeness(one: PairedSeries) -> tuple[object, ...]:
    """Returns a sort key that prefers real photographs to previews, then those near the masks, then the most."""
    own, masks = one.photographs, one.masks
    near = set(map(words.telling, own.folders)) ^ set(map(words.telling, masks.folders))
    is_most = 2 * len(one.paired) > min(len(masks.paths), len(own.paths))
    same_splits = ("{split}" in own.pattern) == ("{split}" in masks.pattern)
    name = _apart_from(own, masks)
    is_named = words.names_photographs(own.pattern), words.names_photographs(name)
    # Beside infrared images, `vis` is the visible light and no visualisation.
    but_for_vis = re.sub("vis(?![a-z])", "", name, flags=re.IGNORECASE)
    is_preview = words.names_other_maps(but_for_vis) or words.names_masks(name)
    is_plain = not is_preview, is_most, not words.names_infrared(name), not words.names_other_maps(name)
    return *is_plain, same_splits, is_named, -len(near), not own.is_grey, len(one.paired)


def _apart_from(series: Series, other: Series) -> str:
    """Returns a pattern without the other's folders. A folder that holds both series says nothing about either."""
    return "/".join(part for part in series.pattern.split("/") if part not in other.folders)


def own_name(one: Candidate) -> str:
    return _apart_from(one.masks, one.pairs[0].photographs) if one.pairs else one.masks.pattern


def paired_masks(one: Candidate, other: Candidate) -> Sequence[tuple[str, str]]:
    """Returns the two masks of each of a few frames that both sets have."""
    return common_frames(one.paired, other.paired) or common_frames(_by_fields(one.masks), _by_fields(other.masks))


def paired_photographs(one: Candidate, other: Candidate) -> Sequence[tuple[str, str]]:
    """Returns the two photographs of each of a few frames that both sets have."""
    mine, theirs = ({mask: photograph for photograph, mask in x.paired.items()} for x in (one, other))
    twins = [(mine[a], theirs[b]) for a, b in paired_masks(one, other) if a in mine and b in theirs]
    return twins[:_PICTURES_COMPARED]


def kept_apart(taken: Sequence[Candidate]) -> Sequence[Candidate]:
    """Makes a field of the folder that holds each set and its photographs, if the sets number their frames alike."""
    counts = Counter(frame for one in taken for frame in _by_fields(one.masks))
    homes = [_home(one, taken) for one in taken] if max(counts.values(), default=0) > 1 else [""] * len(taken)
    if any(counts[x] > 1 for one, home in zip(taken, homes, strict=True) if not home for x in _by_fields(one.masks)):
        return taken
    name = "set" if any("{folder" in one.masks.pattern for one in taken) else "group"

    def with_field(series: Series, home: str) -> Series:
        depth, (_, split, own) = series.folders.index(home), home.rpartition(_SPLIT)
        folder = f"{split}{{{name}:{own}}}"
        return replace(series, folders=(*series.folders[:depth], folder, *series.folders[depth + 1 :]))

    return [
        one._replace(
            masks=with_field(one.masks, home),
            pairs=[x._replace(photographs=with_field(x.photographs, home)) for x in one.pairs],
        )
        if home
        else one
        for one, home in zip(taken, homes, strict=True)
    ]


def _home(one: Candidate, taken: Sequence[Candidate]) -> str:
    """Returns the outermost folder that only this set's masks and photographs lie in, or the empty string.

    It may be named for a split, as test2 is.
    """
    others = {name for other in taken if other is not one for name in other.masks.folders}
    own = (x for x in one.masks.folders if x not in others and re.fullmatch(r"[^|{}*?\[]+", x.removeprefix(_SPLIT)))
    return next((name for name in own if all(name in x.photographs.folders for x in one.pairs)), "")


def common_frames(mine: Mapping[str, str], theirs: Mapping[str, str]) -> Sequence[tuple[str, str]]:
    return evenly_spaced([(path, theirs[frame]) for frame, path in mine.items() if frame in theirs], _FRAMES_COMPARED)


def _by_fields(masks: Series) -> dict[str, str]:
    return {"/".join(sorted(fields.values())): path for path, fields in masks.fields.items()}
