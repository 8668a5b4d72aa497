"""Converts and writes one frame of a conversion or a mix, in a worker."""

from __future__ import annotations

import filecmp
import io
import os
import posixpath
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import IO, NamedTuple

import msgspec
from zlib_ng.zlib_ng import crc32

from labelmerge.core.frame import FrameRef, ProjectedFrame
from labelmerge.core.journal import JournalEntry, checksum, is_link_checksum, link_checksum, with_sizes
from labelmerge.datasets.pipeline import Pipeline
from labelmerge.errors import DataError, option
from labelmerge.files.file import File, reading_once
from labelmerge.files.photograph import drawn_on, with_drawn_on
from labelmerge.files.store import Store, link_target, links_to
from labelmerge.jobs.write.integrity import is_damaged, stored_checksum
from labelmerge.jobs.write.tally import ObjectTally
from labelmerge.outputs.base import Output
from labelmerge.outputs.images import Images


class FrameToWrite(NamedTuple):
    part: int
    ref: FrameRef
    repeats: Sequence[FrameRef] = ()
    """The frames of a mix whose files are links to this frame's files."""
    earlier: JournalEntry | None = None
    """The journal entry that an earlier run made for this frame, without its records."""

    @property
    def refs(self) -> tuple[FrameRef, ...]:
        return self.ref, *self.repeats


class Inspection(NamedTuple):
    up_to_date: bool
    edited: list[str]


@dataclass(frozen=True)
class _FrameCounter:
    """Holds what a run and a dry run share, so that both read and count a frame alike."""

    pipelines: Sequence[Pipeline]
    outputs: Sequence[Output]

    @cached_property
    def _needs_instances(self) -> bool:
        return any(output.needs_instances for output in self.outputs)

    @cached_property
    def _tally(self) -> ObjectTally:
        return ObjectTally(self.outputs)

    def _counted(self, todo: FrameToWrite, frame: ProjectedFrame) -> JournalEntry:
        """Returns the frame's journal entry with its counts, but with nothing about its files."""
        notes = {**frame.notes, **self._tally.lost_boxes(frame, self.pipelines[todo.part])}
        done = JournalEntry(todo.ref.key, 0, *frame.size, frame.ignored_pixels, notes, [])
        done.left_out_of = self._tally.leaving_out(frame)
        done.objects = self._tally.objects(frame, done.left_out_of)
        done.classes = self._tally.classes(frame, done.objects, done.left_out_of)
        return done


@dataclass(frozen=True)
class FrameWriter(_FrameCounter):
    store: Store
    settings: int
    """A checksum of the version, the options and the policies."""
    fresh: bool
    """Whether the folder has no files of an earlier run to compare with."""
    needs_images: bool = False

    def write(self, todo: FrameToWrite) -> tuple[JournalEntry, bool]:
        """Writes those of the frame's files that differ from what is there, and tells whether any did.

        A frame without files of its own, such as one that has only boxes, counts as written if it is new or differs.
        """
        files = _FrameFiles(self.store, {} if self.fresh else self._stored(todo))
        with reading_once():  # for the stamp and for the labels
            done = self._write(todo, files)
        is_new = not todo.earlier or todo.earlier.stamp != done.stamp
        return done, bool(files.changed) if files.checksums else is_new

    def dry_run(self, todo: FrameToWrite) -> JournalEntry:
        """Returns or raises what `write` would, and writes nothing."""
        return self._write(todo, _FrameFiles(self.store, self._stored(todo), dry=True))

    def has_other_photograph(self, todo: FrameToWrite) -> bool:
        """Tells whether an earlier run wrote this frame with a photograph that is known to differ."""
        images, earlier = self.outputs[0], todo.earlier.photograph if todo.earlier else 0
        if earlier and isinstance(images, Images) and images.is_comparable(todo.ref, self.store):
            with suppress(DataError):
                return self.dry_run(todo).photograph != earlier
        return False

    def inspect(self, todo: FrameToWrite) -> Inspection:
        """Looks at an earlier run's files for this frame, and writes nothing."""
        stored, known = self._stored(todo), todo.earlier.checksums if todo.earlier else []
        paths = {path: self.store.path(path) for path, value in stored.items() if value not in known}
        if redirected := self._redirected_links(todo, stored):
            return Inspection(False, redirected)
        if unknown := [path for path, whole in paths.items() if _may_be_edited(whole)]:
            # A run that was killed before it could record a file has left exactly what we would write now.
            trial = _FrameFiles(self.store, stored, dry=True)
            with suppress(DataError):
                self._write(todo, trial)
            return Inspection(False, [path for path in unknown if path in trial.changed])
        return Inspection(
            todo.earlier is not None
            and todo.earlier.classes is not None
            and not paths
            and len(stored) == len(known)
            and todo.earlier.stamp == self._stamp(todo, *self._photograph(todo.ref))
            and not any(output.is_stale(todo.ref, self.store) for output in self.outputs),
            [],
        )

    def paths(self, refs: Iterable[FrameRef]) -> Iterator[str]:
        return (path for ref in refs for output in self.outputs for path in output.paths(ref))

    def _write(self, todo: FrameToWrite, files: _FrameFiles) -> JournalEntry:
        ref, earlier = todo.ref, todo.earlier
        if self.needs_images:
            _require_image(ref)
        photograph, mark = self._photograph(ref)
        stamp = self._stamp(todo, photograph, mark)
        frame = self.pipelines[todo.part].frame(ref, self._needs_instances)
        photograph = with_sizes(photograph, frame.source_size, frame.size)
        records = []
        for output in self.outputs:
            # Masks are cheap, so they are made again and compared. An unchanged photograph is not even opened.
            same = earlier and earlier.photograph == photograph and isinstance(output, Images)
            kept = same and earlier and not output.is_stale(ref, files) and files.keep(output.paths(ref), earlier)
            records.append(b"" if kept else output.write(frame, files))
        for repeat in todo.repeats:
            for path, target in zip(self.paths([repeat]), self.paths([ref]), strict=True):
                files.link(path, posixpath.relpath(f"/{target}", f"/{posixpath.dirname(path)}"))
        done = self._counted(todo, frame)
        done.stamp, done.records, done.photograph, done.checksums = stamp, records, photograph, files.checksums
        done.link_mark = mark if mark and link_checksum(self.outputs[0].paths(ref)[0]) in files.checksums else 0
        return done

    def _redirected_links(self, todo: FrameToWrite, stored: dict[str, int]) -> list[str]:
        """Returns the links that someone has pointed at a file of their own."""
        redirected, images, earlier = [], self.outputs[0], todo.earlier
        for path in (path for path, value in stored.items() if is_link_checksum(value)):
            if not os.path.exists(whole := self.store.path(path)):
                continue
            if posixpath.normpath(f"{path}/../{link_target(whole)}") in stored:
                continue  # a repeat, or another format's way to the photograph
            if not (isinstance(images, Images) and path in images.paths(todo.ref)):
                redirected.append(path)
            elif earlier and images.is_stale(todo.ref, self.store):
                shown = images.checksum(todo.ref._replace(image=with_drawn_on(File(whole), drawn_on(todo.ref.image))))
                size = earlier.width, earlier.height
                if shown != images.checksum(todo.ref) and with_sizes(shown, size, size) != earlier.photograph:
                    redirected.append(path)
        return redirected

    def _stored(self, todo: FrameToWrite) -> dict[str, int]:
        found = ((path, stored_checksum(self.store.path(path), path)) for path in self.paths(todo.refs))
        return {path: value for path, value in found if value is not None}

    def _photograph(self, ref: FrameRef) -> tuple[int, int]:
        """Returns the photograph's checksum and its mark."""
        images = self.outputs[0]
        return (images.checksum(ref), images.mark(ref)) if isinstance(images, Images) else (0, 0)

    def _stamp(self, todo: FrameToWrite, photograph: int, mark: int) -> int:
        """Returns a checksum of all the frame's inputs. It goes by content, since copies and archives change dates."""
        pipeline, ref = self.pipelines[todo.part], todo.ref
        facts = [ref.split, ref.group, ref.records, ref.relabels, photograph, [repeat.key for repeat in todo.repeats]]
        facts += pipeline.source.other_inputs(ref)
        facts += [mark] if mark else []
        facts += [ref.clip] if ref.clip else []
        stamp: int = crc32(msgspec.msgpack.encode(facts), self.settings)
        for file in pipeline.source.inputs(ref, pipeline.reads_instances(ref, self._needs_instances)):
            stamp = crc32(file.read_bytes(), stamp)
        return stamp


@dataclass(frozen=True)
class FrameDryRun(_FrameCounter):
    """Counts a frame or raises as `FrameWriter` would, but writes nothing. It reads only the photograph's header."""

    needs_images: bool

    def __call__(self, todo: FrameToWrite) -> JournalEntry:
        from labelmerge.files.images import check_image

        image = _require_image(todo.ref) if self.needs_images else None
        frame = self.pipelines[todo.part].frame(todo.ref, self._needs_instances)
        if image:
            check_image(image, frame.source_size)
        return self._counted(todo, frame)


def _require_image(ref: FrameRef) -> File:
    if not ref.image:
        fix = f"Add its folder or archive to `root`, or pass {option('images', 'none')}."
        raise DataError(f"the frame {ref.key} has no image", kind="missing image", fix=fix)
    return ref.image


def _may_be_edited(path: str) -> bool:
    return (path.endswith(".txt") and not os.lstat(path).st_size) or not is_damaged(path)


class _FrameFiles(Store):
    """Records each file's checksum, and skips a file that is already there unchanged. With `dry` it writes nothing."""

    def __init__(self, store: Store, stored: dict[str, int], dry: bool = False) -> None:
        super().__init__(store.root, store.scratch)
        self._stored, self._dry = stored, dry
        self.checksums: list[int] = []
        self.changed: list[str] = []

    def keep(self, paths: Sequence[str], earlier: JournalEntry) -> bool:
        """Keeps these files if they are as the earlier run left them, and tells whether they are."""
        if intact := all(self._stored.get(path) in earlier.checksums for path in paths):
            self.checksums += [self._stored[path] for path in paths]
        return intact

    def write(self, relative: str, data: bytes | str) -> None:
        data = data.encode() if isinstance(data, str) else data
        self.checksums.append(checksum(relative, [data]))
        if self._stored.get(relative) != self.checksums[-1]:
            self.changed.append(relative)
            if not self._dry:
                super().write(relative, data)

    @contextmanager
    def open(self, relative: str) -> Iterator[IO[bytes]]:
        yield (stream := io.BytesIO())
        self.write(relative, stream.getvalue())

    def link(self, relative: str, target: str) -> None:
        path = self.path(relative)
        if self._dry:  # a copy of the folder may have put the file in place of its link
            with suppress(OSError):
                if not filecmp.cmp(path, self.linked(relative, target), shallow=False):
                    self.changed.append(relative)
            return
        if not (relative in self._stored and links_to(path, target)):
            self.changed.append(relative)
            super().link(relative, target)
        self.checksums.append(stored_checksum(path, relative) or 0)
