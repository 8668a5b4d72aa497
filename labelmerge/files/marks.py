"""Marks a photograph by its size and some of its bytes, which tells it from any other without reading it whole."""

from __future__ import annotations

import io
from typing import IO

from zlib_ng.zlib_ng import crc32

from labelmerge.files.file import File

_PIECE_BYTES = 1 << 13
_WHOLE_BYTES = 1 << 16


def mark_of_file(file: File) -> int:
    """Returns a file's mark. It depends on neither the file's name nor its date."""
    if (size := file.size()) <= _WHOLE_BYTES:
        return mark_of_bytes(file.head(size))
    with file.open_anywhere() as stream:
        return _mark(stream, size)


def mark_of_bytes(data: bytes) -> int:
    if len(data) <= _WHOLE_BYTES:
        return int(len(data) << 32 | crc32(data))
    return _mark(io.BytesIO(data), len(data))


def marked_size(mark: int) -> int:
    """Returns the size in bytes of the file that has this mark."""
    return mark >> 32


def _mark(stream: IO[bytes] | io.RawIOBase, size: int) -> int:
    """Reads the start, the middle and the end, since uncompressed photographs may share a size and a black border."""
    value = 0
    for start in 0, size // 2, size - _PIECE_BYTES:
        stream.seek(start)
        value = crc32(stream.read(_PIECE_BYTES) or b"", value)
    return int(size << 32 | value)
