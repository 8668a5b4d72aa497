"""Finds signs that masks and photographs of the same number are not of the same frame."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from labelmerge.core.frame import FrameRef
from labelmerge.core.sampling import evenly_spaced
from labelmerge.errors import DataError
from labelmerge.sources.listing import FoundFrames

_NUMBERED = re.compile(r"(.*?)(\d+)(\D*)")
_MATLAB_MASK = re.compile(r"PixelLabelData[^/\\]*[/\\]Label_\d+\.png$")
_FEWEST = 3
_FIX = (
    "Add `numbering: same` to the policy's `layout`, and look at some frames with `labelmerge show`. "
    "If the masks do not fit, rename them for their photographs."
)


def pairing_doubts(listing: FoundFrames) -> Iterator[DataError]:
    """Yields an error for each split or group whose masks may have got the wrong photographs."""
    if not listing.unlabelled and not any(_MATLAB_MASK.search(x.file.path) for x in evenly_spaced(listing.refs, 20)):
        return
    groups: dict[tuple[str, str], list[FrameRef]] = {}
    for ref in (*listing.refs, *listing.unlabelled):
        groups.setdefault((ref.split, ref.group), []).append(ref)
    for refs in groups.values():
        names = [match for ref in refs if (match := _NUMBERED.fullmatch(ref.key))]
        if len(names) == len(refs) > _FEWEST and len({(name[1], name[3]) for name in names}) == 1:
            numbers = [int(name[2]) for name in names]
            in_order = [ref for _, ref in sorted(zip(numbers, refs, strict=True), key=lambda pair: pair[0])]
            yield from filter(None, [_counted_apart(in_order, min(numbers)) or _in_matlabs_order(in_order, numbers)])


def _counted_apart(refs: Sequence[FrameRef], first: int) -> DataError | None:
    """Returns an error if the masks count from 0 and the photographs from 1, or the other way round."""
    ends = {(bool(ref.labels), bool(ref.image)) for ref in (refs[0], refs[-1])}
    if first or ends != {(True, False), (False, True)} or not all(ref.labels and ref.image for ref in refs[1:-1]):
        return None
    starts = (0, 1) if refs[0].labels else (1, 0)
    problem = "the masks count from {} and the photographs from {}, so each mask may be another frame's".format(*starts)
    return refs[1].file.error(problem, "layout", _FIX)


def _in_matlabs_order(refs: Sequence[FrameRef], numbers: Sequence[int]) -> DataError | None:
    """Returns an error if the photographs' numbers are not their places in alphabetical order.

    MATLAB's Image Labeler names a mask for that place, so Label_2.png may well belong to 10.jpg.
    """
    paired = next((ref for ref in refs if ref.labels and ref.image), None)
    if not paired or not _MATLAB_MASK.search(paired.file.path):
        return None
    names = [ref.image.name for ref in refs if ref.image]
    if names == sorted(names) and sorted(numbers) == list(range(1, len(refs) + 1)):
        return None
    problem = "MATLAB numbers its masks by the order of the photographs in gTruth.mat, and not by their names"
    return paired.file.error(problem, "layout", _FIX)
