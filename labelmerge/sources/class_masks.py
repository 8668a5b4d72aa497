"""A dataset that has one file for each class of a frame, in which that class is bright."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np

from labelmerge.core.frame import Frame, FrameRef
from labelmerge.encodings.base import Labels
from labelmerge.encodings.soft import Threshold
from labelmerge.files.file import File
from labelmerge.sources.base import Source
from labelmerge.sources.roles import Role

_INCOMPLETE = "frames that lack the file of some class, whose unpainted pixels are read as void"


class ClassMasks(Source):
    """Paints a frame's files in the order of their labels' ids, over the label with the id 0."""

    def __init__(self, layout: Source, paints: Mapping[str, int], threshold: Threshold) -> None:
        """Takes over the files that `layout` declares. `paints` has the label id of each role."""
        super().__init__(layout.taxonomy, layout.asked_for, layout.options)
        self.roles = {name: Role(role.patterns, None) for name, role in layout.roles.items()}
        self.images, self.naming, self.absent = layout.images, layout.naming, layout.absent
        self.placeholder_splits = layout.placeholder_splits
        self._paints, self._threshold = paints, threshold

    def read(self, ref: FrameRef, instances: bool) -> Frame:
        is_complete = len(ref.labels) == len(self._paints)
        rest = self.taxonomy.by_id.get(0, self.taxonomy.void) if is_complete else self.taxonomy.void
        ids = None
        for role in sorted(ref.labels, key=self._paints.__getitem__):
            bright = self._threshold.bright(file := ref.labels[role]).view(bool)
            ids = np.full(bright.shape, rest.id, np.int32) if ids is None else ids
            if bright.shape != ids.shape:
                sizes = [f"{width}x{height}" for height, width in (bright.shape, ids.shape)]
                raise file.error(f"is {sizes[0]}, but {ref.file} is {sizes[1]}", "size", "Restore the originals.")
            ids[bright] = self._paints[role]
        runs, segments, _ = Labels.from_arrays(np.asarray(ids), self.taxonomy)
        return Frame(ref, runs, segments, {} if is_complete else {_INCOMPLETE: 1})

    def has_instances(self, ref: FrameRef) -> bool:
        return False

    def inputs(self, ref: FrameRef, instances: bool) -> Iterable[File]:
        return ref.labels.values()

    def verify(self, file: File) -> tuple[int, int]:
        height, width = self._threshold.bright(file).shape
        return width, height
