"""Notices the polygons of a YOLO or COCO export that are only boxes, which a tool or a script wrote as corners."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from labelmerge.core.frame import FrameRef
from labelmerge.core.sampling import evenly_spaced, spread_out
from labelmerge.errors import DataError
from labelmerge.sources.tools.stated_boxes import four_corners

_SAMPLED_FRAMES, _SAMPLED_OUTLINES, _SAMPLED_SETS = 500, 200, 20
_MOST_OTHERS = 0.1
"""The largest share of the outlines that may be something else than boxes."""
_ENOUGH_BOXES, _ENOUGH_SIZES = 20, 6
_SEARCHED_OUTLINES = 1000
_SMALLEST_SIDE = 12
"""An outline that was traced from a mask can be an exact rectangle if it is smaller."""
_ROUNDING = 1.5
"""By how many pixels rounding may move a box's fourth corner away from where the other three put it."""

OutlinesOf = Callable[[FrameRef], list[list[float]]]
"""Returns the coordinates of each of a frame's areas, in pixels."""


class BoxOutlines(NamedTuple):
    """Describes a sample of outlines, of which nearly all are boxes."""

    boxes: int
    sizes: int
    is_turned: bool

    @property
    def is_likely(self) -> bool:
        """Tells whether a draft should read them as boxes. A few upright rectangles may be true outlines."""
        return self.is_turned or self.sizes >= _ENOUGH_SIZES

    @property
    def is_evident(self) -> bool:
        """Tells whether there are so many that they must not become masks unless the policy says so."""
        return self.boxes >= _ENOUGH_BOXES and self.sizes >= _ENOUGH_SIZES


def box_outlines(refs: Sequence[FrameRef], outlines_of: OutlinesOf) -> BoxOutlines | None:
    """Describes the frames' outlines if nearly all are boxes, and otherwise returns None.

    Parallelograms count too, since resizing a photograph shears its turned boxes. Nobody draws them that exactly.
    """
    boxes, others = [], 0
    for _, outline in islice(_outlines(refs, outlines_of), _SAMPLED_OUTLINES):
        ring = [complex(*corner) for corner in four_corners(outline)]
        if len(ring) == 4 and abs(ring[0] + ring[2] - ring[1] - ring[3]) <= _ROUNDING:
            boxes.append(ring)
        elif (others := others + 1) > _MOST_OTHERS * _SAMPLED_OUTLINES:
            return None
    if not boxes or others > _MOST_OTHERS * (len(boxes) + others):
        return None
    is_turned = any(min(abs((b - a).real), abs((b - a).imag)) > _ROUNDING for a, b, _, _ in boxes)
    return BoxOutlines(len(boxes), len({round(abs(c - a), 0) for a, _, c, _ in boxes}), is_turned)


def frames_with_box_outlines(
    refs: Sequence[FrameRef], outlines_of: OutlinesOf, has_frame_files: bool
) -> Sequence[FrameRef]:
    """Returns the frames of a file or folder whose outlines are evidently boxes, or else no frames.

    Each is judged by itself, since one batch may have come from another script. Small ones only count together.
    """
    sets: dict[str, list[FrameRef]] = {}
    for ref in refs:
        sets.setdefault(ref.file.folder if has_frame_files else ref.file.path, []).append(ref)
    for own in [refs, *(evenly_spaced(list(sets.values()), _SAMPLED_SETS) if len(sets) > 1 else ())]:
        if (found := box_outlines(own, outlines_of)) and found.is_evident:
            return own
    return []


def frames_with_rectangles(refs: Sequence[FrameRef], outlines_of: OutlinesOf) -> Sequence[FrameRef]:
    """Returns sampled frames that have upright rectangles among true polygons, if there are many, or else no frames.

    Converters write the boxes of a drawing as polygons too. Nobody draws by hand so many that are exactly upright.
    """
    sampled = islice(_outlines(refs, outlines_of), _SEARCHED_OUTLINES)
    found = [(ref, size) for ref, outline in sampled if min(size := _size_if_upright(outline)) >= _SMALLEST_SIDE]
    is_evident = BoxOutlines(len(found), len({size for _, size in found}), False).is_evident
    return [ref for ref, _ in found] if is_evident else []


def _size_if_upright(outline: list[float]) -> tuple[int, int]:
    """Returns the width and height of an outline that is exactly its own box, and zeros for any other."""
    corners = set(four_corners(outline))
    columns, rows = {x for x, _ in corners}, {y for _, y in corners}
    if (len(corners), len(columns), len(rows)) != (4, 2, 2):
        return 0, 0
    return round(max(columns) - min(columns)), round(max(rows) - min(rows))


def _outlines(refs: Sequence[FrameRef], outlines_of: OutlinesOf) -> Iterator[tuple[FrameRef, list[float]]]:
    for ref in spread_out(evenly_spaced(refs, _SAMPLED_FRAMES)):
        with suppress(DataError):  # reading the frame will report it
            yield from ((ref, outline) for outline in outlines_of(ref))
