"""Caches checksums, fingerprints and the indexes of shards between runs. The cache may be deleted at any time."""

from __future__ import annotations

import sqlite3
import sys
import weakref
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from labelmerge.files.cache_folder import cache_folder

_FILE_NAME = "photographs-2.sqlite"
"""The name of the cache file. Raise its number whenever fingerprints are computed differently."""
_TURNS = "photographs.turns"
"""An empty file. A process locks the byte whose position stands for the files that it reads."""
_TABLES = """
    PRAGMA page_size = 32768;
    CREATE TABLE IF NOT EXISTS files (name BLOB PRIMARY KEY, version TEXT, size INTEGER, checksum TEXT) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS fingerprints (name TEXT PRIMARY KEY, hashes BLOB, thumbnail BLOB);
    CREATE TABLE IF NOT EXISTS shards (name BLOB PRIMARY KEY, version TEXT, content BLOB);
"""
_NAMES_AT_ONCE = 500
_WAIT_SECONDS = 10


class Cache:
    """Stores rows by name in SQLite. If the cache file cannot be used, a temporary database serves for this run."""

    def __init__(self) -> None:
        try:
            cache_folder().mkdir(parents=True, exist_ok=True)
            self._database = _connect(cache_folder() / _FILE_NAME)
        except (OSError, sqlite3.Error):
            self._database = _connect("")
        weakref.finalize(self, self._database.close)

    def get(self, table: str, names: Sequence[str | bytes], columns: str = "*") -> Iterator[Any]:
        """Yields the stored rows with these names, in any order."""
        for start in range(0, len(names), _NAMES_AT_ONCE):
            some, rows = names[start : start + _NAMES_AT_ONCE], []
            with suppress(sqlite3.Error):
                query = f"SELECT {columns} FROM {table} WHERE name IN ({','.join('?' * len(some))})"
                rows = self._database.execute(query, some).fetchall()
            yield from rows

    def put(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        if not rows:
            return
        with suppress(sqlite3.Error), self._database:
            self._database.executemany(f"INSERT OR REPLACE INTO {table} VALUES ({','.join('?' * len(rows[0]))})", rows)

    @contextmanager
    def turn(self, names: Iterable[str]) -> Iterator[None]:
        """Waits while another process caches the same files, so that ranks which start together read them only once.

        Where files cannot be locked, each process reads for itself.
        """
        with ExitStack() as stack:
            if sys.platform != "win32":
                import fcntl

                with suppress(OSError):
                    stream = stack.enter_context(open(cache_folder() / _TURNS, "ab"))
                    fcntl.lockf(stream, fcntl.LOCK_EX, 1, zlib.crc32("".join(names).encode(errors="replace")) >> 1)
            yield


def _connect(path: str | Path) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=_WAIT_SECONDS, check_same_thread=False)
    database.executescript(_TABLES)
    return database
