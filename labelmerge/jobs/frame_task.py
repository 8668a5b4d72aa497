"""What a worker does for one frame of a conversion or a mix."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
from zlib_ng.zlib_ng import crc32

from labelmerge.api.pipeline import Pipeline
from labelmerge.core.frame import FrameRef
from labelmerge.core.store import Store
from labelmerge.jobs.journal import Done
from labelmerge.outputs.base import Output
from labelmerge.version import __version__

_IMAGE_SAMPLE = 1 << 14


class Todo(NamedTuple):
    part: int
    ref: FrameRef
    earlier_stamp: int | None


@dataclass(frozen=True)
class WriteFrame:
    pipelines: Sequence[Pipeline]
    outputs: Sequence[Output]
    store: Store
    with_images: bool

    def __call__(self, todo: Todo) -> Done | None:
        """None if an earlier run's files for this frame are all there and still right."""
        pipeline, ref = self.pipelines[todo.part], todo.ref
        instances = any(output.needs_instances for output in self.outputs)
        stamp = self._stamp(pipeline, ref, instances)
        if stamp == todo.earlier_stamp and self._is_written(ref):
            return None
        frame = pipeline.frame(ref, instances)
        records = [output.write(frame, self.store) for output in self.outputs]
        return Done(ref.key, stamp, *frame.size, frame.ignored_pixels, dict(frame.notes), records)

    def paths(self, ref: FrameRef) -> Iterator[str]:
        for output in self.outputs:
            yield from output.paths(ref)

    def _is_written(self, ref: FrameRef) -> bool:
        present = all(os.path.exists(path) and os.path.getsize(path) for path in map(self.store.path, self.paths(ref)))
        return present and not any(output.is_stale(ref, self.store) for output in self.outputs)

    def _stamp(self, pipeline: Pipeline, ref: FrameRef, instances: bool) -> int:
        """Made from content rather than dates, which copies and archives do not keep."""
        stamp: int = crc32(msgspec.msgpack.encode([__version__, ref.split, ref.extra, ref.relabels]))
        for file in pipeline.source.inputs(ref, pipeline.reads_instances(ref, instances)):
            stamp = crc32(file.read_bytes(), stamp)
        if self.with_images and ref.image:
            # Reading all of a photograph would cost more than converting its labels. An edit changes its length.
            with ref.image.open() as stream:
                stamp = crc32(b"%d " % ref.image.size() + stream.read(_IMAGE_SAMPLE), stamp)
        return stamp
