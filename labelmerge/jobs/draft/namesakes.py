"""Finds annotation files that label the same frames, when there are no photographs to compare."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

from labelmerge.core.frame import FrameRef
from labelmerge.core.sampling import evenly_spaced
from labelmerge.errors import DataError
from labelmerge.jobs.draft.patterns import grouped
from labelmerge.jobs.draft.repeated import frame_name
from labelmerge.sources import words
from labelmerge.sources.base import Listing, Source
from labelmerge.sources.exports import ExportFiles
from labelmerge.sources.listing import UNLABELLED
from labelmerge.sources.rival_annotations import globs_of_rivals
from labelmerge.sources.stated_paths import is_image, stem_of
from labelmerge.sources.tools.shapes import ShapeTool

_COMPARED = 20
_MOST_UNPAIRED = 0.02
"""If a larger share of both labels and photographs is unpaired, they have probably missed each other."""

_Twins = tuple[FrameRef, FrameRef]


def rival_annotations(listing: Listing, files: ExportFiles) -> list[str]:
    """Returns a pattern for each set of files that labels the same frames, or an empty list.

    Every video has a frame_000000, so frames that are merely numbered must also have shapes in common.
    """
    if all(ref.image for ref in listing.refs):
        return []
    paths = {file: path for path, file in files.items()}
    namesakes = grouped((ref for ref in listing.refs if ref.file in paths), lambda ref: frame_name(ref).casefold())
    twins = [pair for some in namesakes for pair in pairwise(some) if _may_be_one_frame(*pair)]
    if named := next((pair for pair in twins if not words.is_counted(frame_name(pair[0]))), None):
        return globs_of_rivals(paths[ref.file] for some in namesakes if named[0] in some for ref in some)
    for some in evenly_spaced(grouped(twins, lambda pair: tuple(ref.file.folder for ref in pair)), _COMPARED):
        if _have_shapes_in_common(evenly_spaced(some, _COMPARED), listing.source):
            return globs_of_rivals(paths[ref.file] for ref in some[0])
    return []


def stray_labels(listing: Listing, files: ExportFiles) -> list[FrameRef]:
    """Returns the frames whose photographs seem to have been deleted. Returns none if the pairing may have failed.

    That is so if a split has no photograph at all, if most frames have none, or if a picture has such a frame's name.
    """
    lacking = [ref for ref in listing.refs if not ref.image]
    pictured = {ref.split for ref in listing.refs if ref.image}
    if not lacking or 2 * len(lacking) > len(listing.refs) or any(ref.split not in pictured for ref in lacking):
        return []
    if {frame_name(ref).casefold() for ref in lacking} & {stem_of(path) for path in files if is_image(path)}:
        return []
    unpaired = min(len(lacking), listing.notes.get(UNLABELLED, 0))
    return lacking if unpaired <= max(1, _MOST_UNPAIRED * len(listing.refs)) else []


def _may_be_one_frame(one: FrameRef, other: FrameRef) -> bool:
    if one.file == other.file or (one.image and other.image):
        return False
    if one.split_is_stated and other.split_is_stated and one.split != other.split:
        return False
    folders = {ref.stated_name.rpartition("/")[0] for ref in (one, other) if not _has_own_file(ref)}
    return len(folders - {""}) < 2


def _has_own_file(ref: FrameRef) -> bool:
    """Tells whether a frame has a file of its own. If so, the folders in its name differ between versions."""
    return ref.file.name.startswith(f"{frame_name(ref)}.")


def _have_shapes_in_common(twins: Sequence[_Twins], tool: Source) -> bool:
    """Tells whether at least half of the frames that have shapes share one with their namesake, pixel for pixel."""
    drawn = [(_shapes(one, tool), _shapes(other, tool)) for one, other in twins]
    shared = [not mine.isdisjoint(theirs) for mine, theirs in drawn if mine and theirs]
    return any(shared) and 2 * sum(shared) >= len(shared)


def _shapes(ref: FrameRef, tool: Source) -> set[bytes]:
    with suppress(DataError):  # the trial read reports it
        if isinstance(tool, ShapeTool):
            drawing = tool.drawing(ref)
            return {shape.draw(drawing.width, drawing.height).tobytes() for shape in drawing.shapes} - {b""}
    return set()
