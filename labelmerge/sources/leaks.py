"""Finds the frames that a dataset states twice: in train, and again in val or test."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from labelmerge.copies.finder import CopyFinder
from labelmerge.core.frame import FrameRef
from labelmerge.core.leaks import Leak
from labelmerge.core.mask_hashes import scene_hash, scenery
from labelmerge.errors import DataError
from labelmerge.sources.base import Source


def find_leaks(source: Source, refs: Sequence[FrameRef]) -> list[Leak]:
    """Returns each train frame that has the key of a val or test frame, or its name and its photograph.

    Names alone prove nothing, since splits often number their frames alike. Without photographs, masks are compared.
    """
    train, others = ([ref for ref in refs if (ref.split == "train") == wanted] for wanted in (True, False))
    if source.converted or not (train and others):
        return []
    by_key = {ref.key.casefold(): ref for ref in others}
    leaks = [Leak(ref, other, "key") for ref in train if (other := by_key.get(ref.key.casefold()))]
    names = set(map(_name, others))
    train = [ref for ref in train if _name(ref) in names and ref.key.casefold() not in by_key]
    names = set(map(_name, train))
    others = [ref for ref in others if _name(ref) in names]
    return [*leaks, *_by_photograph(train, others), *_by_mask(source, train, others)]


def leak_error(leak: Leak) -> DataError:
    problem = f"its frame '{leak.frame.key}' is in train, and {leak.other.file} has it in {leak.other.split}"
    fix = (
        "Remove one, or name the dataset in a recipe: `mix` leaves such frames out of train. "
        "If two folders divide the same frames differently, give only one of them as the root."
    )
    return leak.frame.file.error(problem, "duplicate", fix)


def _name(ref: FrameRef) -> str:
    path = ref.image.path if ref.image else ref.stated_name
    return path.rpartition(os.sep)[2].casefold()


def _by_photograph(train: Sequence[FrameRef], others: Sequence[FrameRef]) -> Iterator[Leak]:
    by_image = {ref.image: ref for ref in others if ref.image}
    copies = CopyFinder().copies([ref.image for ref in train if ref.image], list(by_image))
    for ref in train:
        if ref.image in copies and _name(other := by_image[copies[ref.image]]) == _name(ref):
            yield Leak(ref, other, "photograph")


def _by_mask(source: Source, train: Sequence[FrameRef], others: Sequence[FrameRef]) -> Iterator[Leak]:
    def marked(refs: Sequence[FrameRef]) -> Iterator[tuple[tuple[str, int], FrameRef]]:
        for ref in refs:
            with suppress(DataError):  # reading the frame will report it
                if ref.stated_name and (mark := scene_hash(source.read(ref, False), scene_labels)):
                    yield (_name(ref), mark), ref

    scene_labels = scenery(source.taxonomy) if train else frozenset()
    by_mask = dict(marked(others))
    return (Leak(ref, by_mask[mark], "key") for mark, ref in marked(train) if mark in by_mask)
