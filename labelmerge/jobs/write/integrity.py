"""Tells whether a file of a dataset is as we wrote it, damaged, or edited by someone."""

from __future__ import annotations

import os
from pathlib import Path

from labelmerge.core.journal import checksum
from labelmerge.errors import DataError, listed, option
from labelmerge.files.guard import is_blank

_TEXT = (".txt", ".keys", ".json", ".yaml", ".py")
_LINK = 1 << 63


def stored_checksum(path: str, relative: str) -> int | None:
    """The checksum of the file at `path`, if there is one. That of a link does not depend on where it leads."""
    if os.path.islink(path):
        return checksum(relative, ()) | _LINK
    try:
        with open(path, "rb", buffering=0) as stream:
            return checksum(relative, iter(lambda: stream.read(1 << 18), b""))
    except FileNotFoundError:
        return None


def is_damaged(path: str) -> bool:
    """Whether a file is no longer valid, as a crash leaves it. An editor would have saved a valid one."""
    if is_blank(path):
        return True
    suffix = os.path.splitext(path)[1]
    if suffix not in (*_TEXT, ".parquet"):
        return not _is_picture(path)
    data = Path(path).read_bytes()
    if suffix == ".parquet":
        return not data.endswith(b"PAR1") or bytes(4096) in data
    return bytes(4) in data or (suffix == ".json" and not data.rstrip().endswith(b"}"))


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
