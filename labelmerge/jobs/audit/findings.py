"""Gives an audit its verdicts and its list of what needs a decision."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from labelmerge.errors import counted
from labelmerge.jobs.audit.counts import Tally
from labelmerge.jobs.audit.duplicates import Duplicates
from labelmerge.mixing.decisions import Decision
from labelmerge.mixing.verdicts import SplitCounts
from labelmerge.outputs.registry import DETECTOR_FORMATS, keep_boxes

LeftOut = Mapping[tuple[str, tuple[str, ...]], Tally]
"""The tallies of the frames that some formats keep out of their lists, by split and those formats."""


def split_counts(by_split: Mapping[str, Tally], left_out: LeftOut, formats: Collection[str]) -> dict[str, SplitCounts]:
    """Returns the counts by which classes are judged. A frame counts only in the formats that list it."""
    counts = {}
    for split, tally in by_split.items():
        (frames, objects), by_format = _held(tally, formats), Counter[str]()
        for names, some in ((names, some) for (own, names), some in left_out.items() if own == split):
            by_format.update(dict.fromkeys(names, some.frames))
            before, after = _held(some, formats), _held(some, [name for name in formats if name not in names])
            frames, objects = frames - before[0] + after[0], objects - before[1] + after[1]
        counts[split] = SplitCounts(tally.frames, frames, objects, by_format)
    return counts


def _held(tally: Tally, formats: Collection[str]) -> tuple[Counter[int], Counter[int]]:
    """Returns the frames and the objects of each class that these formats hold. Not all hold a box without a mask."""
    boxes, frames, objects = keep_boxes(formats), Counter[int](), Counter[int]()
    for value, own in tally.classes.items() if formats else ():
        frames[value] = own.frames if boxes else own.frames_with_pixels
        if not DETECTOR_FORMATS.isdisjoint(formats):
            objects[value] = sum(own.sizes) - (0 if boxes else own.boxes)
    return frames, objects


def about_duplicates(duplicates: Duplicates) -> Iterator[Decision]:
    """Yields a decision for the duplicates across splits that are still there, and one for those within a split."""
    if across := sum(not duplicate.left_out for duplicate in duplicates.across_splits):
        fix = "Scores may be too high: keep each in one split, with a recipe's `exclude`."
        yield Decision("duplicates", f"{counted(across, 'duplicate')} across splits", fix)
    if within := len(duplicates.within_a_split):
        fix = "Each counts more than once: leave the copies out with a recipe's `exclude`."
        yield Decision("copies", f"{counted(within, 'duplicate')} within a split", fix)
