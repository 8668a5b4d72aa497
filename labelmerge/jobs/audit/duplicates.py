"""Finds frames that lie in more than one split."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal

from labelmerge.core.families import families
from labelmerge.datasets.pipeline import Part
from labelmerge.jobs.audit.result import Duplicate, FrameName


def find_duplicates(parts: Sequence[Part], fingerprints: Sequence[int | None]) -> list[Duplicate]:
    """Finds the frames that share a mask or a key across splits.

    `fingerprints` are in the order of the parts' frames.
    """
    by_mask = list(_across_splits(parts, fingerprints, "mask"))
    known = {frame: number for number, group in enumerate(by_mask) for frame in group.frames}
    by_key = _across_splits(parts, list(_photographs(parts)), "key")
    # A group that the masks have already shown needs no second mention.
    return by_mask + [group for group in by_key if len({known.get(frame, frame) for frame in group.frames}) > 1]


def _photographs(parts: Sequence[Part]) -> Iterator[int]:
    """Yields a mark for each frame, equal where sources that label the same photographs have the same key."""
    for part, family in zip(parts, families([part.info.photographs for part in parts]), strict=True):
        for ref in part.refs:
            yield hash((family, ref.original_key.casefold()))


def _across_splits(
    parts: Sequence[Part], marks: Sequence[int | None], same: Literal["mask", "key"]
) -> Iterator[Duplicate]:
    first_split: dict[int, str] = {}
    groups: dict[int | None, list[FrameName]] = {}
    for mark, ref in zip(marks, (ref for part in parts for ref in part.refs), strict=True):
        if mark is not None and first_split.setdefault(mark, ref.split) != ref.split:
            groups[mark] = []
    for mark, (source, ref) in zip(marks, ((part.name, ref) for part in parts for ref in part.refs), strict=True):
        if mark in groups:
            groups[mark].append(FrameName(source, ref.split, ref.key))
    return (Duplicate(same, frames) for frames in groups.values())
