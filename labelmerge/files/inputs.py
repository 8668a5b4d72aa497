"""Finds the files and folders that a call reads, so that the guard can keep results off them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from labelmerge.errors import UsageError

_MAX_YAML_BYTES = 4 << 20
# `Path` has made one slash of the two. A single letter is a Windows drive.
_URL = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]+):[/\\]+(.*)")


def user_path(path: str | os.PathLike[str]) -> Path:
    """Returns a path with `~` expanded, and refuses a URL.

    As in a shell, `~name` stays if there is no such user, where pathlib would raise.
    """
    if url := _URL.fullmatch(os.fspath(path)):
        fix = "Give a path on this machine: labelmerge neither reads nor writes over a network."
        raise UsageError("is a URL", file=f"{url[1]}://{url[2]}", fix=fix)
    return Path(os.path.expanduser(path))


class Inputs:
    """Every argument that names something on disk, and in turn all that a policy or recipe among them names.

    It goes by values and not by a list of options, so that a new option or key cannot be forgotten.
    """

    def __init__(self, arguments: Iterable[object]) -> None:
        self.arguments = tuple(arguments)

    def has(self, path: Path) -> bool:
        """Whether this very file is named, by any link or spelling."""
        return bool(self._named) and _identity(path) in self._named

    def folder_of(self, path: Path) -> Path | None:
        """The named folder that holds the file. A link counts both where it lies and where it leads."""
        parents = {*path.parent.resolve().joinpath(path.name).parents, *path.resolve().parents}
        return next((self._named[key] for key in map(_identity, parents) if key in self._named), None)

    @cached_property
    def _named(self) -> dict[object, Path]:
        named: dict[object, Path] = {}
        todo = [Path(os.path.expanduser(text)) for text in _texts(self.arguments)]
        while todo:
            path = todo.pop()
            if (key := _identity(path)) and key not in named:
                named[key] = path
                if path.suffix.lower() in (".yaml", ".yml"):
                    todo += (path.parent / os.path.expanduser(os.path.expandvars(text)) for text in _scalars(path))
                elif path.suffix.lower() == ".json":
                    todo.append(path.with_suffix(""))  # where COCO keeps the masks
        return named


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str | os.PathLike):
        yield from filter(None, [os.fspath(value)])
    elif isinstance(value, list | tuple | set):
        for item in value:
            yield from _texts(item)


def _scalars(path: Path) -> set[str]:
    """A YAML file's keys and values. A fault in it is for its reader to report."""
    import yaml

    found = set()
    with suppress(OSError, yaml.YAMLError), path.open("rb") as stream:
        for token in yaml.scan(stream.read(_MAX_YAML_BYTES), getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            if isinstance(token, yaml.ScalarToken) and token.value:
                found.add(token.value)
    return found


def _identity(path: Path) -> object:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()
