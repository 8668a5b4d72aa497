"""Makes a trial read of a dataset with its draft policy, as `convert` will, before the draft is written."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from labelmerge.core.frame import FrameRef
from labelmerge.errors import DataError, counted, option
from labelmerge.files.images import check_image
from labelmerge.policy.unpainted import is_tool_export
from labelmerge.sources.base import Listing, Source
from labelmerge.sources.listing import UNLABELLED
from labelmerge.workers.pool import Failure, Workers
from labelmerge.workers.repeated_faults import one_line_each

_MOST_FAULTS = 5
_NO_ACCIDENT = 100
"""This many unpaired files of both kinds indicate a wrong layout. So does a tenth of a smaller dataset."""


@dataclass
class TrialRead:
    """Holds what was found by reading a dataset with its draft policy."""

    frames: Counter[str] = field(default_factory=Counter)
    """The number of frames in each split."""
    without_photograph: list[str] = field(default_factory=list)
    """The keys of the frames that have no photograph."""
    unpaired: list[str] = field(default_factory=list)
    """The names of photographs without labels, as far as the reader lists them."""
    unpaired_count: int = 0
    pixels: Counter[str] = field(default_factory=Counter)
    """The number of pixels of each label, by name."""
    frames_with: Counter[str] = field(default_factory=Counter)
    """The number of frames that have each label, by name."""
    objects: Counter[str] = field(default_factory=Counter)
    """The number of objects with a box or a mask, by label name."""
    ignored: Counter[str] = field(default_factory=Counter)
    """The number of boxes that mark a region to ignore, by label name."""
    has_boxes: bool = False
    """Whether some object has a box and no mask."""
    unpainted: str = ""
    """In a tool's export, the label of the pixels that nobody painted."""
    notes: Counter[str] = field(default_factory=Counter)
    faults: list[DataError] = field(default_factory=list)
    listing: Listing | None = None
    """The frames that were read, unless the draft could not list any."""

    def fault_lines(self) -> list[str]:
        """Returns a line for each of the first few faults, and one that counts the others."""
        lines = one_line_each(map(str, self.faults))
        more = f"... and {len(lines) - _MOST_FAULTS:,} more, which `labelmerge check` lists"
        return [*lines[:_MOST_FAULTS], more] if len(lines) > _MOST_FAULTS else lines


class _Contents(NamedTuple):
    """Holds the counts of one frame, by label name."""

    pixels: Counter[str]
    objects: Counter[str]
    ignored: Counter[str]
    has_boxes: bool
    notes: dict[str, int]


@dataclass(frozen=True)
class _CountFrame:
    """Reads one frame, and counts its pixels and objects."""

    source: Source

    def __call__(self, ref: FrameRef) -> _Contents:
        frame = self.source.read(ref, instances=False)
        if ref.image:
            check_image(ref.image, frame.size)
        has_boxes = any(segment.outline == "none" for segment in frame.segments)
        found = _Contents(Counter(), Counter(), Counter(), has_boxes, dict(frame.notes))
        for segment, area in zip(frame.segments, frame.areas, strict=True):
            name = self.source.taxonomy.by_id[segment.label].name
            if area:
                found.pixels[name] += area
            if segment.instance and (area or segment.box):
                found.objects[name] += 1
            elif segment.outline == "none":
                found.ignored[name] += 1
        return found


def read_as_trial(listing: Listing, workers: Workers, other_photographs: Sequence[str] = ()) -> TrialRead:
    """Reads every frame's labels, and the header of its photograph.

    `other_photographs` has the paths of the photographs that the layout does not match.
    """
    refs = listing.refs
    trial = TrialRead(Counter(ref.split for ref in refs), notes=Counter(listing.notes), faults=list(listing.faults))
    trial.listing = listing
    trial.without_photograph = [ref.key for ref in refs if not ref.image]
    trial.unpaired = [ref.image.name for ref in listing.unlabelled if ref.image]
    trial.unpaired_count = max(len(trial.unpaired), trial.notes.pop(UNLABELLED, 0))
    if is_tool_export(taxonomy := listing.source.taxonomy):
        trial.unpainted = taxonomy.unpainted.name
    for result in workers.map(_CountFrame(listing.source), refs):
        if isinstance(result, Failure):
            trial.faults.append(result.error)
            continue
        trial.pixels.update(result.pixels)
        trial.objects.update(result.objects)
        trial.ignored.update(result.ignored)
        trial.has_boxes |= result.has_boxes
        trial.frames_with.update({*result.pixels, *result.objects, *result.ignored})
        trial.notes.update(result.notes)
    is_blank = trial.pixels and trial.pixels.keys() <= {trial.unpainted, taxonomy.void.name} and not trial.has_boxes
    if trial.unpainted and is_blank:
        fix = "Check the export. Lines and points need the option `paint`, and a model's shapes `predicted`."
        trial.faults.append(DataError("no pixel of any frame has a label", kind="layout", fix=fix))
    trial.faults += filter(None, [_unpaired_error(trial, other_photographs)])
    return trial


def _unpaired_error(trial: TrialRead, other_photographs: Sequence[str]) -> DataError | None:
    """Returns an error if many labels and many photographs are both unpaired. One kind alone may just be missing."""
    frames, photographs = len(trial.without_photograph), trial.unpaired_count + len(other_photographs)
    if min(frames, photographs) < max(2, min(trial.frames.total() / 10, _NO_ACCIDENT)):
        return None
    left_over = (
        (trial.unpaired_count, "photograph", trial.unpaired, "without labels"),
        (len(other_photographs), "picture", other_photographs, "that the layout does not take"),
    )
    said = [
        f"{counted(count, noun)} {what}" + (f", such as {names[0]}" if names else "")
        for count, noun, names, what in left_over
        if count
    ]
    problem = (
        f"{counted(frames, 'frame')}, such as {trial.without_photograph[0]}, have no photograph, "
        f"beside {', and '.join(said)}"
    )
    fix = "If they belong together, correct the layout so that both get the same key, or rename the files."
    if trial.unpainted:
        fix += " If they do not, delete the draft's `faults`."
    else:
        fix += f" If these are the wrong masks, name a right one with {option('mask')}."
    return DataError(problem, kind="layout", fix=fix)
