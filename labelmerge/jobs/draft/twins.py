"""Pairs the frames of two forms of the same labels."""

from __future__ import annotations

from collections.abc import Sequence

from labelmerge.copies.finder import CopyFinder
from labelmerge.core.frame import FrameRef
from labelmerge.jobs.draft.patterns import grouped
from labelmerge.jobs.draft.repeated import frame_name


def twin_frames(
    refs: Sequence[FrameRef], others: Sequence[FrameRef], altered: bool = False
) -> list[tuple[FrameRef, FrameRef]]:
    """Pairs the frames by their photographs' bytes, or else by a name that no other frame has.

    If neither pairs any and `altered` is set, it decodes the photographs to find resized or re-encoded copies.
    """
    twins = _by_photograph(refs, others, False) or _by_name(refs, others)
    return twins or (_by_photograph(refs, others, True) if altered else [])


def _by_photograph(
    refs: Sequence[FrameRef], others: Sequence[FrameRef], altered: bool
) -> list[tuple[FrameRef, FrameRef]]:
    by_photograph = {ref.image: ref for ref in others if ref.image}
    copies = CopyFinder().copies([ref.image for ref in refs if ref.image], list(by_photograph), altered)
    return [(ref, by_photograph[copies[ref.image]]) for ref in refs if ref.image and ref.image in copies]


def _by_name(refs: Sequence[FrameRef], others: Sequence[FrameRef]) -> list[tuple[FrameRef, FrameRef]]:
    ours, theirs = (
        {frame_name(x[0]): x[0] for x in grouped(some, frame_name) if len(x) == 1} for some in (refs, others)
    )
    return [(ref, theirs[name]) for name, ref in ours.items() if name in theirs]
