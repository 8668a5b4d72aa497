"""Records the finished frames of a conversion. A rerun resumes from this journal, and the finishing steps read it."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterable, Iterator
from typing import IO

import msgspec
from zlib_ng.zlib_ng import crc32

from labelmerge.files.file import File
from labelmerge.files.folder import STATE_FOLDER

JOURNAL = f"{STATE_FOLDER}/journal"
CHECKSUMS = f"{STATE_FOLDER}/checksums"
"""The file with the checksums of files that cover many frames. Each frame's own checksums are in the journal."""
_HEADER = struct.Struct("<II")  # length and CRC-32 of the entry that follows
_LINK = 1 << 63
_HEAD_BYTES = 1 << 14


class JournalEntry(msgspec.Struct, array_like=True):
    key: str
    stamp: int
    """A checksum of the frame's inputs and of the run's settings."""
    width: int
    height: int
    ignored_pixels: int
    notes: dict[str, int]
    records: list[bytes]
    """What each output recorded about the frame, in the order of the outputs."""
    photograph: int = 0
    """A checksum of all that goes into the frame's image."""
    checksums: list[int] = []
    """The checksums of the frame's files."""
    objects: dict[int, int] = {}
    """How many objects of each class were written for a detector."""
    classes: bytes | None = None
    """The ids of the classes that have pixels or objects in the frame. An older journal has None."""
    left_out_of: list[str] = []
    """The formats that keep the frame out of their lists. Its objects and classes are counted only for the others."""
    link_mark: int | None = None
    """The mark of the photograph that the frame's image links to, or 0 if it is no link. An older journal has None."""


_DECODER = msgspec.msgpack.Decoder(JournalEntry)


def checksum(relative: str, blocks: Iterable[bytes]) -> int:
    """Returns a checksum of a file's name, size and content, so that a set of them says which files are intact."""
    value, size = crc32(os.fsencode(relative)), 0
    for block in blocks:
        value, size = crc32(block, value), size + len(block)
    return int(size % (1 << 31) << 32 | value)


def link_checksum(relative: str) -> int:
    """Returns the checksum of a link, which does not depend on where it leads."""
    return checksum(relative, ()) | _LINK


def is_link_checksum(value: int) -> bool:
    return value >= _LINK


def photograph_checksum(content: File | bytes, images: str, image_format: str | None, whole: bool, stored: bool) -> int:
    """Returns a checksum of a photograph and the options that it is written with.

    Unless `whole` is set, only its size and start count. `stored` says that its orientation tag is ignored.
    """
    if isinstance(content, bytes):
        data = content if whole else b"%d " % len(content) + content[:_HEAD_BYTES]
    else:
        data = content.read_bytes() if whole else b"%d " % content.size() + content.head(_HEAD_BYTES)
    return int(crc32(data, crc32(f"{images} {image_format}{' stored' if stored else ''}".encode())))


def with_sizes(photograph: int, source_size: tuple[int, int], size: tuple[int, int]) -> int:
    """Returns a journal entry's `photograph`, from a photograph's checksum and its size before and after scaling."""
    return int(crc32(b"%d %d %d %d" % (*source_size, *size), photograph))


def read_entries(stream: IO[bytes], size: int) -> Iterator[tuple[JournalEntry, int]]:
    """Yields each entry of a journal of `size` bytes with its length, up to the first that is not whole."""
    while len(header := stream.read(_HEADER.size)) == _HEADER.size:
        length, expected = _HEADER.unpack(header)
        body = stream.read(length) if length <= size else b""
        if not body or crc32(body) != expected:
            return
        yield _DECODER.decode(body), _HEADER.size + length


def listed_checksums(text: bytes) -> set[int]:
    """Parses the file `CHECKSUMS`."""
    return {int(line) for line in text.split() if line.isdigit()}


class Journal:
    """Reads and appends to a journal file. Memory holds only each entry's position in it, and the frame's size."""

    def __init__(self, path: str) -> None:
        self._stream = open(path, "a+b")  # noqa: SIM115 - closed by `close`
        self._places: dict[str, tuple[int, int, int, int]] = {}
        self._end = self._entries = 0
        self._stream.seek(0)
        for done, length in read_entries(self._stream, os.path.getsize(path)):
            self._note(done, length)
        self._stream.truncate(self._end)  # a kill may have cut the last entry short

    def __contains__(self, key: str) -> bool:
        return key in self._places

    def __getitem__(self, key: str) -> JournalEntry:
        return _DECODER.decode(self._entry(key)[_HEADER.size :])

    def size(self, key: str) -> tuple[int, int]:
        return self._places[key][2:]

    def record(self, key: str, output: int) -> bytes:
        return self[key].records[output]

    def add(self, done: JournalEntry) -> None:
        body = msgspec.msgpack.encode(done)
        self._stream.write(_HEADER.pack(len(body), crc32(body)) + body)
        self._stream.flush()
        self._note(done, _HEADER.size + len(body))

    def holds_exactly(self, keys: list[str]) -> bool:
        """Tells whether the file is exactly as one uninterrupted run over these frames would leave it."""
        return self._entries == len(keys) and list(self._places) == keys

    def copy_to(self, stream: IO[bytes], keys: Iterable[str]) -> None:
        for key in keys:
            stream.write(self._entry(key))

    def close(self) -> None:
        self._stream.close()

    def _note(self, done: JournalEntry, length: int) -> None:
        self._places[done.key] = self._end, length, done.width, done.height
        self._end += length
        self._entries += 1

    def _entry(self, key: str) -> bytes:
        position, length, _, _ = self._places[key]
        self._stream.seek(position)
        return self._stream.read(length)
