"""Writes files into an output folder so that none has its final name before it is whole."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from labelmerge.core.files import File
from labelmerge.core.tree import STATE_FOLDER

SCRATCH = f"{STATE_FOLDER}/scratch"


class Store:
    """Paths are relative to the folder and use `/`."""

    def __init__(self, root: str) -> None:
        self.root = root

    def path(self, relative: str) -> str:
        return f"{self.root}/{relative}"

    def write(self, relative: str, data: bytes | str) -> None:
        with self.open(relative) as stream:
            stream.write(data.encode() if isinstance(data, str) else data)

    @contextmanager
    def open(self, relative: str) -> Iterator[IO[bytes]]:
        scratch = self._scratch()
        with open(scratch, "xb") as stream:
            yield stream
        self._publish(scratch, relative)

    def copy(self, relative: str, source: File) -> None:
        self.write(relative, source.read_bytes())

    def link(self, relative: str, target: str) -> None:
        """`target` is absolute, or relative to the link. Where the file system has no links, this copies."""
        scratch = self._scratch()
        try:
            os.symlink(target, scratch)
        except OSError:
            shutil.copyfile(os.path.normpath(os.path.join(os.path.dirname(self.path(relative)), target)), scratch)
        self._publish(scratch, relative)

    def _scratch(self) -> str:
        return f"{self.root}/{SCRATCH}/{os.urandom(8).hex()}"

    def _publish(self, scratch: str, relative: str) -> None:
        try:
            os.replace(scratch, self.path(relative))
        except FileNotFoundError:
            os.makedirs(os.path.dirname(self.path(relative)), exist_ok=True)
            os.replace(scratch, self.path(relative))
