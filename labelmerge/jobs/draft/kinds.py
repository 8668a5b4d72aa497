"""Tells which of a dataset's images are masks, and which are photographs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from statistics import median_high

from labelmerge.core.sampling import evenly_spaced
from labelmerge.encodings.looks import Look, Texture, look_of
from labelmerge.files.file import File
from labelmerge.jobs.draft.patterns import Series, grouped
from labelmerge.sources import words

_FOLDERS_OPENED = 8
"""How many folders are looked into, out of those whose names differ only in a number."""


class Looks:
    """Rates images by their pixels, and opens only a few of each series."""

    def __init__(self, files: Mapping[str, File]) -> None:
        self.of = cache(lambda path: look_of(files[path]))

    def told_apart(self, in_folders: list[Series]) -> list[Series]:
        """Marks the series that are masks. Names count only for flat images, since drawn pictures may be flat too."""
        textures = dict(self._textures(in_folders))
        flat = {one for one, texture in textures.items() if _may_be_mask(one, texture)}
        rough = {one.folders: one for one, texture in textures.items() if texture == Texture.ROUGH}
        doubted = {one for one in flat if _is_doubted(one, textures[one], rough.get(one.folders))}
        doubted -= {one for one in doubted if self._is_beside_its_photographs(one, textures[one], rough.values())}
        masks, enough = flat - doubted, file_count(doubted) / 3
        if file_count(masks) < enough:
            has_photographs = file_count(textures.keys() - flat) >= enough
            masks |= {one for one in doubted if has_photographs or textures[one] == Texture.CRISP}
        by_folder = {some[0].folders: some for some in grouped(masks, lambda one: one.folders)}
        further = {one: _as_further_masks(one, by_folder.get(one.folders, ())) for one in flat}
        return [further.get(one) or replace(one, is_mask=one in masks) for one in textures]

    def of_series(self, paths: Sequence[str]) -> Look:
        looks = [self.of(path) for path in _neighbours(paths, 2)]
        texture = median_high([x.texture for x in looks if x.texture != Texture.DAMAGED] or [Texture.DAMAGED])
        return Look(texture, any(look.in_colour for look in looks), max(look.levels for look in looks))

    def _is_beside_its_photographs(self, series: Series, texture: Texture, rough: Iterable[Series]) -> bool:
        """Tells whether JPEGs with two levels are masks, since the next folder has photographs of their names."""
        if texture != Texture.SOFT or words.names_photographs(series.pattern) or self.of(series.paths[0]).levels > 2:
            return False
        return any(one.folders[:-1] == series.folders[:-1] and series.keys <= one.keys for one in rough)

    def _textures(self, in_folders: list[Series]) -> Iterator[tuple[Series, Texture]]:
        for alike in grouped(in_folders, lambda one: re.sub(r"\d+", "0", one.pattern)):
            found = {self.of(one.paths[0]).texture for one in evenly_spaced(alike, _FOLDERS_OPENED)}
            are_all_alike = found == {Texture.ROUGH} or max(found) <= Texture.SOFT
            if len(alike) > _FOLDERS_OPENED and are_all_alike and not self._is_mixed(alike[0]):
                yield from ((one, max(found)) for one in alike)
                continue
            for one in alike:
                parts = grouped(one.paths, self._is_flat) if self._is_mixed(one) else [one.paths]
                yield from ((replace(one, paths=paths), self.of_series(paths).texture) for paths in parts)

    def _is_flat(self, path: str) -> bool:
        """Tells whether an image looks like a mask. A damaged file counts as one, so the trial read reports it."""
        return self.of(path).texture not in (Texture.PATCHY, Texture.ROUGH)

    def _is_mixed(self, series: Series) -> bool:
        """Tells whether a series mixes masks and photographs under like names. A few blank photographs do not count."""
        for count in 2, 8:
            textures = [self.of(path).texture for path in _neighbours(series.paths, count)]
            rough, flat = textures.count(Texture.ROUGH), sum(texture <= Texture.SOFT for texture in textures)
            if min(rough, flat) < len(textures) / 4:
                return False
        return True


def file_count(series: Iterable[Series]) -> int:
    return sum(len(one.paths) for one in series)


def _neighbours(paths: Sequence[str], count: int) -> list[str]:
    """Picks pairs of adjacent paths, since masks and photographs may alternate."""
    starts = evenly_spaced(range(len(paths)), count)
    return list(dict.fromkeys(path for start in starts for path in paths[start : start + 2]))


def _as_further_masks(flat: Series, masks: Sequence[Series]) -> Series | None:
    """Returns flat images as more of their folder's masks, if their frames' names merely end in a word like `image`."""
    usual = max(masks, key=lambda one: (len(one.paths), one.pattern), default=flat)
    are_few = 2 * len(flat.paths) < len(usual.paths) and flat.keys.isdisjoint(usual.keys)
    fit = flat.start == usual.start and flat.ending.endswith(usual.ending) and words.names_photographs(flat.ending)
    return replace(flat, ending=usual.ending, is_mask=True) if are_few and fit else None


def _may_be_mask(series: Series, texture: Texture) -> bool:
    return texture <= Texture.SOFT or (texture == Texture.PATCHY and words.names_masks(series.pattern))


def _is_doubted(series: Series, texture: Texture, beside: Series | None) -> bool:
    """Tells whether flat images may be photographs after all.

    Crisp files that lie `beside` photographs of the same names are masks, whatever their folder is called.
    """
    if texture == Texture.CRISP and beside and not series.keys.isdisjoint(beside.keys):
        return False
    name, is_jpeg = series.pattern, series.ending.lower().endswith((".jpg", ".jpeg"))
    return texture == Texture.PATCHY or words.names_photographs(name) or (is_jpeg and not words.names_masks(name))
