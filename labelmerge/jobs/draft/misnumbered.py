"""Checks the names that a class list gives to numbers against the named shapes of the same frames."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from labelmerge.core.frame import FrameRef
from labelmerge.core.sampling import evenly_spaced
from labelmerge.encodings.shapes import Marks, stack_shapes
from labelmerge.errors import DataError
from labelmerge.jobs.draft.patterns import grouped
from labelmerge.jobs.draft.twins import twin_frames
from labelmerge.masks.grid import on_grid
from labelmerge.policy.names import name_key
from labelmerge.sources.base import Listing, Source
from labelmerge.sources.tools.shapes import ShapeTool

_SAMPLED = 30
_FEWEST_CELLS = 16
_LEAST_SHARE = 0.2
"""A class must be misnamed in this share of its frames. A few may have been corrected in just one of the forms."""


class Misnamed(NamedTuple):
    label: str
    """The name that the class list gives to the pixels."""
    shape: str
    """The name that the shapes give to the same pixels."""
    frame: str
    """The key of a frame in which the two disagree."""


def misnamed_labels(read: Listing, shapes: Listing, names: Collection[str]) -> list[Misnamed]:
    """Returns the labels that lie under the shapes of another class of the list, whose `names` are given."""
    if not isinstance(tool := shapes.source, ShapeTool):
        return []
    keys, frames_with, misnamed = set(map(name_key, names)), Counter[str](), list[Misnamed]()
    twins = evenly_spaced(twin_frames(read.refs, shapes.refs), _SAMPLED)
    for ref, drawn in twins:
        with suppress(DataError):  # the trial read reports a damaged file
            overlaps = _overlaps(read.source, ref, tool, drawn)
            frames_with.update({shape for _, shape in overlaps})
            misnamed += [Misnamed(*pair, ref.key) for pair in _in_wrong_place(overlaps, keys)]
    return [
        one
        for same in grouped(misnamed, lambda one: one.shape)
        if len({one.frame for one in same}) >= max(min(2, len(twins)), _LEAST_SHARE * frames_with[same[0].shape])
        for one, *_ in grouped(same, lambda one: one.label)
    ]


def _overlaps(source: Source, ref: FrameRef, tool: ShapeTool, drawn: FrameRef) -> Counter[tuple[str, str]]:
    """Counts a frame's grid cells by label and by the class of the shape there. No shape gives an empty name."""
    frame, drawing = source.read(ref, instances=False), tool.drawing(drawn)
    marks: list[Marks] = ["boxes"] if all(shape.mark for shape in drawing.shapes) else []
    runs, objects, *_ = stack_shapes(drawing, tool.overlap == "file-order", marks)
    labels = [source.taxonomy.by_id[segment.label].name for segment in frame.segments]
    classes = ["", *("" if shape.predicted else shape.name for shape in objects)]
    ours, theirs = (on_grid(one.to_array(dtype=np.int32)).astype(np.int64) for one in (frame.runs, runs))
    overlaps = Counter[tuple[str, str]]()
    for pair, count in zip(*np.unique(ours * len(classes) + theirs, return_counts=True), strict=True):
        overlaps[labels[pair // len(classes)], classes[pair % len(classes)]] += int(count)
    return overlaps


def _in_wrong_place(overlaps: Counter[tuple[str, str]], keys: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yields (label, class) where a label lies mostly under a class's shapes, and the class's own label does not."""
    areas, agreeing = Counter[str](), Counter[str]()
    for (label, shape), count in overlaps.items():
        areas[label] += count
        agreeing[shape] += count if name_key(label) == name_key(shape) else 0
    for (label, shape), count in overlaps.items():
        if name_key(shape) in keys and count > max(areas[label] / 2, 10 * agreeing[shape], _FEWEST_CELLS):
            yield label, shape
