"""Checks one frame: each of its label files through the source's own reader, then all against each other."""

from __future__ import annotations

from typing import NamedTuple

import msgspec
import numpy as np

from labelmerge.core.files import File
from labelmerge.core.frame import Frame, FrameRef
from labelmerge.errors import DataError
from labelmerge.jobs.audit_duplicates import fingerprint, scenery
from labelmerge.jobs.check_files import TRAIN_IDS, Values, check_photo, check_size, diagnose
from labelmerge.jobs.check_panoptic import check_segments
from labelmerge.jobs.check_result import Check
from labelmerge.masks import decode_png, overlap
from labelmerge.policy import IdSpace
from labelmerge.policy.schema import IGNORE, MaskLayout
from labelmerge.sources.base import Source
from labelmerge.sources.converted import Converted
from labelmerge.sources.label_png import Content, read_segments

_CONTENT: dict[str, Content] = {"instances": "instances", "panoptic": "colours"}


class FrameCheck(NamedTuple):
    check: Check
    fingerprint: int | None = None
    untrainable: float | None = None
    """The share of its pixels whose label has no train id."""
    suspect: File | None = None
    """A mask that makes more sense as train ids, though each value is a label id too and no other file can tell."""


class CheckFrame:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.converted = isinstance(source, Converted)
        self.values = Values.of(source.space if isinstance(source, Converted) else IdSpace(source.taxonomy, "native"))
        self.scenery = scenery(source.taxonomy)
        layout = source.taxonomy.spec.layout
        self.by_colour = isinstance(layout, MaskLayout) and layout.encoding == "color" and not self.converted

    def __call__(self, item: tuple[FrameRef, list[File]]) -> FrameCheck:
        ref, further = item
        result = Check(frames=1, files=len(ref.labels) + len(further))
        frames = {file: frame for role, file in ref.labels.items() if (frame := self._read(result, ref, role))}
        # The richest file is the one that a conversion reads.
        main = max(frames, key=lambda file: len(frames[file].segments), default=None)
        size = frames[main].size if main else None
        for file, frame in frames.items():
            if main and file != main and check_size(result, file, frame.size, f"{main.name} is", frames[main].size):
                self._compare(result, file, frame, main, frames[main])
        for file in further:
            _check_further(result, file, size)
        if ref.image:
            check_photo(result, ref.image, size)
        if not main or ref.split in self.source.placeholder_splits:
            return FrameCheck(result)
        frame = frames[main]
        result.add(Check(notes=dict(frame.notes)))
        labels = self.source.taxonomy.by_id
        lost = sum(a for s, a in zip(frame.segments, frame.areas, strict=True) if labels[s.label].train_id == IGNORE)
        untrainable = lost / sum(frame.areas)
        alone = len(frames) == 1 and main == ref.labels.get("labels") and not self.by_colour
        values = {segment.label for segment in frame.segments}
        suspect = alone and untrainable > 0.5 and len(values) > 3 and values <= self.values.train_ids
        return FrameCheck(result, fingerprint(frame, self.scenery), untrainable, main if suspect else None)

    def _read(self, result: Check, ref: FrameRef, role: str) -> Frame | None:
        """The frame as this one file has it."""
        file = ref.labels[role]
        content = _CONTENT.get(role, "colours" if self.by_colour else "labels")
        known = len(result.faults)
        try:
            if role == "panoptic" and isinstance(ref.extra, msgspec.Raw):
                check_segments(result, file, ref.extra, read_segments(file, content), None)
            return self.source.read(ref._replace(labels={role: file}), role not in ("labels", "semantic"))
        except DataError as error:
            if file.suffix != ".png":
                result.report("unreadable", file, error)
            elif len(result.faults) == known:
                result.faults.append(diagnose(file, content, error, self.values))
            return None

    def _compare(self, result: Check, file: File, frame: Frame, other_file: File, other: Frame) -> None:
        if file.suffix != other_file.suffix:  # polygons, redrawn, differ from a shipped mask at the edges
            return
        labels = sorted({segment.label for side in (frame, other) for segment in side.segments})
        tables = (np.searchsorted(labels, [segment.label for segment in side.segments]) for side in (frame, other))
        counts = overlap(frame.runs, other.runs, len(labels), len(labels), *tables)
        if not (wrong := int(counts.sum() - counts.trace())):
            return
        by_id = self.source.taxonomy.by_id
        pairs = [(by_id[labels[row]], by_id[labels[column]]) for row, column in np.argwhere(counts)]
        if not self.converted and all(
            mine.id == theirs.train_id for mine, theirs in pairs if theirs.train_id != IGNORE
        ):
            result.report("train ids", file, TRAIN_IDS.format(self.values.name))
            return
        np.fill_diagonal(counts, 0)
        mine, theirs = (by_id[labels[index]].name for index in divmod(int(counts.argmax()), len(labels)))
        problem = f"differs from {other_file} in {wrong:,} pixels, most of them '{mine}' here and '{theirs}' there"
        result.report("masks disagree", file, problem)


def _check_further(result: Check, file: File, size: tuple[int, int] | None) -> None:
    """A mask in some other scheme, which we can only read and measure."""
    try:
        runs = file.parse(decode_png)
    except DataError as error:
        result.report("unreadable", file, error)
        return
    if size:
        check_size(result, file, (runs.width, runs.height), "the frame is", size)
