"""Tells whether a file of a dataset is as we wrote it, damaged, or edited by someone."""

from __future__ import annotations

import os
from pathlib import Path

import msgspec

from labelmerge.core.journal import checksum, link_checksum
from labelmerge.errors import DataError, listed, option
from labelmerge.files.guard import is_blank

_TEXT = (".txt", ".keys", ".json", ".yaml", ".py")
_ZEROS = bytes(8)  # more than any encoding of text has in a row
_STARTS_AND_ENDS = {
    ".png": (b"\x89PNG", b"IEND\xaeB`\x82"),
    ".jpg": (b"\xff\xd8", b"\xff\xd9"),
    ".jpeg": (b"\xff\xd8", b"\xff\xd9"),
    ".webp": (b"RIFF", b""),
    ".parquet": (b"PAR1", b"PAR1"),
}


def stored_checksum(path: str, relative: str) -> int | None:
    """Returns the checksum of the file at `path`, or None."""
    if os.path.islink(path):
        return link_checksum(relative)
    try:
        with open(path, "rb", buffering=0) as stream:
            return checksum(relative, iter(lambda: stream.read(1 << 18), b""))
    except FileNotFoundError:
        return None


def is_damaged(path: str) -> bool:
    """Tells whether a changed file is empty, cut short or zero-filled, as after a crash.

    Any other change is an edit.
    """
    if os.path.islink(path):
        return False
    if is_blank(path):
        return True
    data, suffix = Path(path).read_bytes(), os.path.splitext(path)[1].lower()
    if suffix in _TEXT:
        return _ZEROS in data or (suffix == ".json" and _is_truncated_json(data))
    start, end = _STARTS_AND_ENDS.get(suffix, (b"", b""))
    if not data.startswith((start[: len(data)], _ZEROS)):
        return False  # it was saved in another format
    if suffix == ".parquet":
        return not data.endswith(end) or bytes(4096) in data
    return (not end or not data.endswith(end) or 2 * _ZEROS in data) and not _is_picture(path)


def _is_truncated_json(data: bytes) -> bool:
    try:
        msgspec.json.decode(data, type=msgspec.Raw)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        return "truncated" in str(error)
    return False


def _is_picture(path: str) -> bool:
    from PIL import Image

    try:
        with Image.open(path) as image:
            image.verify()
        with Image.open(path) as image:
            image.load()
    except (OSError, SyntaxError, ValueError, IndexError):
        return False
    except Image.DecompressionBombError:
        pass
    return True


def edited_error(root: str, paths: list[str]) -> DataError:
    verb, it = ("is", "it") if len(paths) == 1 else ("are", "them")
    return DataError(
        f"{listed(sorted(paths), 3)} {verb} not as labelmerge would write {it}, so someone may have made changes",
        file=root,
        kind="edited",
        fix=f"Choose another {option('out')} to keep those, or pass {option('overwrite', True)} to replace {it}.",
    )
