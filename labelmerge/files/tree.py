"""Finds a dataset's files by pattern in folders and zip archives, however they were unpacked."""

from __future__ import annotations

import os
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from labelmerge.errors import DataError
from labelmerge.files.file import File
from labelmerge.files.folder import Folder
from labelmerge.files.patterns import ANY_DEPTH, Step, compile_pattern, loosened

MAX_EXTRA_FOLDERS = 2
MAX_WALK_DEPTH = 6
_ANY_DEPTH_LEVELS = 64

Root: TypeAlias = str | os.PathLike[str] | Folder


class Found(NamedTuple):
    file: File
    fields: dict[str, str]
    """What the pattern's {fields} matched."""
    relative: str
    """The part of the path that the pattern matched."""


class Tree:
    """The files under one or more roots. Hidden files, `__MACOSX` and our own output are not among them."""

    def __init__(self, roots: Iterable[Root]) -> None:
        opened = (root if isinstance(root, Folder) else Folder.at(root) for root in roots)
        self.roots = list({root.path: root for root in opened}.values())
        self.unreadable: dict[str, str] = {}
        """What went wrong, by path, with archives and folders that we only looked into on the off chance."""
        self.also_unpacked: set[str] = set()
        """The archives that were found to have an unpacked copy."""
        self._starts: dict[tuple[str, ...], list[tuple[Folder, list[Found]]]] = {}
        self._chains: dict[str, tuple[Folder, ...]] = {root.path: (root,) for root in self.roots}

    def __str__(self) -> str:
        return " and ".join(map(str, self.roots))

    def around(self, *names: str) -> Tree:
        """Steps up from any root with one of these names, such as gtFine, so that the images beside it are found."""
        inner = {name.lower() for name in names}
        roots = [root.parent if root.name.lower() in inner and not root.is_archive else root for root in self.roots]
        if roots == self.roots:
            return self
        wider = Tree(roots)
        wider.unreadable, wider.also_unpacked = self.unreadable, self.also_unpacked
        return wider

    def find(self, *patterns: str) -> list[Found]:
        """Returns the files that match any pattern, sorted. See `files.patterns` for what these may hold.

        Patterns start at a root or, if nothing matches there, up to two folders below, or in an archive there.
        An archive beside its unpacked copy supplies the files that the copy lacks.
        """
        return self.merged(match for _, matches in self.starts(*patterns) for match in matches)

    def has(self, *patterns: str) -> bool:
        return bool(self.starts(*patterns))

    def starts(self, *patterns: str) -> list[tuple[Folder, list[Found]]]:
        """Returns each folder at which the patterns start, and what they match there."""
        if patterns not in self._starts:
            compiled = list(map(compile_pattern, patterns))
            searches = (self._search(root, compiled, MAX_EXTRA_FOLDERS) for root in self.roots if patterns)
            self._starts[patterns] = list({start[0].path: start for starts in searches for start in starts}.values())
        return self._starts[patterns]

    def merged(self, matches: Iterable[Found]) -> list[Found]:
        """Sorts the matches of one dataset. Of a file that is both in an archive and unpacked, it keeps the latter."""
        found: dict[str, Found] = {}
        for match in matches:
            earlier = found.setdefault(match.relative, match)
            if earlier is not match and self._better(earlier.file, match.file) is match.file:
                found[match.relative] = match
        return [found[relative] for relative in sorted(found)]

    def passed_over(self, patterns: Sequence[str], used: Container[File]) -> list[File]:
        """Files that are named as the patterns say, but lie at another depth or in a second download."""
        starts = self.starts(*patterns)
        known = {match.relative for _, matches in starts for match in matches}
        exact, loose = ([compile_pattern(p) for p in some] for some in (patterns, map(loosened, patterns)))
        others: set[File] = set()
        for folder, _ in starts:
            places = [(folder, loose), *((inner, exact) for inner in self._below(folder, MAX_EXTRA_FOLDERS))]
            for place, compiled in places:
                matches = (match for steps in compiled for match in _walk(place, steps, {}, "", used))
                others.update(file for file, _, relative in matches if file.on_disk or relative not in known)
        return sorted(others)

    def folders_above(self, file: File) -> tuple[Folder, ...]:
        """Returns a file's folder, and those above it as far as its root."""
        if (chain := self._chains.get(file.folder)) is None:
            chain = self._chains[file.folder] = self._chain(Folder.of(file))
        return chain

    def above(self, file: File, *patterns: str, levels: int | None = None) -> list[Found]:
        """What the patterns match from a file's folder and from those above it: all up to its root, or `levels`."""
        compiled = list(map(compile_pattern, patterns))
        return [x for f in self.folders_above(file)[:levels] for steps in compiled for x in _walk(f, steps, {}, "")]

    def walk(self, depth: int = MAX_WALK_DEPTH, archives: bool = True) -> Iterator[tuple[str, File]]:
        """Yields every file, with its path from a root. An archive counts as its content, unpacked where it lies."""
        for root in self.roots:
            for path, folder in root.below(depth, archives):
                place = "".join(f"{part}/" for part in path.split("/")[:-1] if not part.lower().endswith(".zip"))
                yield from ((place + name, file) for name, file in folder.files.items())

    def files(self, depth: int = MAX_WALK_DEPTH, archives: bool = True) -> dict[str, File]:
        """Returns every file by its path. Of one that is both in an archive and unpacked, it has the latter."""
        files: dict[str, File] = {}
        for path, file in self.walk(depth, archives):
            if (earlier := files.setdefault(path, file)) is not file:
                files[path] = self._better(earlier, file)
        return files

    def shown(self, file: File) -> str:
        """Returns a file's path from its root, for notes that are stored."""
        root = self.folders_above(file)[-1]
        return file.path[len(os.path.join(root.path, "")) :].replace(os.sep, "/")

    def _chain(self, folder: Folder) -> tuple[Folder, ...]:
        """Finds the folder among those that were listed. One that lies under no root stands alone."""
        missing, top = [], folder
        while top.path not in self._chains:
            if top.parent.path == top.path:
                return (folder,)
            missing.append(top)
            top = top.parent
        chain = self._chains[top.path]
        for inner in reversed(missing):
            listed = chain[0].children.get(os.path.basename(inner.path), inner)
            chain = self._chains[inner.path] = (listed, *chain)
        return chain

    def _better(self, first: File, second: File) -> File:
        """Chooses which to read of two files that have one path."""
        if len(first.container.archives) != len(second.container.archives):
            unpacked, packed = sorted((first, second), key=lambda file: len(file.container.archives))
            self.also_unpacked.add(packed.container.archives[0])
            return unpacked
        if first != second and first.container.real_path(first.path) != second.container.real_path(second.path):
            raise DataError(f"{first} and {second} are two copies", kind="layout", fix="Give the root of just one.")
        return first

    def _search(self, folder: Folder, patterns: list[list[Step]], levels: int) -> list[tuple[Folder, list[Found]]]:
        found = [match for steps in patterns for match in _walk(folder, steps, {}, "")]
        starts, known = [(folder, found)] if found else [], set[str]()
        for child in folder.children.values():
            if (child.is_archive or (levels and not found)) and self._worth_searching(child):
                below = self._search(child, patterns, max(levels - 1, 0))
                known = known or {match.relative for match in found if below}
                if not found or any(match.relative in known for _, matches in below for match in matches):
                    starts += below
        return starts

    def _below(self, folder: Folder, levels: int) -> Iterator[Folder]:
        if not levels:
            return
        for child in folder.children.values():
            if self._worth_searching(child):
                yield child
                yield from self._below(child, levels - 1)

    def _worth_searching(self, folder: Folder) -> bool:
        try:
            return bool(folder.entries) and not folder.is_ours
        except DataError as error:
            self.unreadable[folder.path] = str(error)
            return False


def _walk(
    folder: Folder, steps: list[Step], fields: dict[str, str], prefix: str, skip: Container[File] = ()
) -> Iterator[Found]:
    step, *rest = steps
    if step is ANY_DEPTH:
        for path, inner in folder.below(_ANY_DEPTH_LEVELS, archives=False):
            yield from _walk(inner, rest, fields | {"folders": path.rstrip("/")}, prefix + path, skip)
        return
    matches, repeats, _ = step
    for name, entry in _folders_for(step, folder) if rest else folder.files.items():
        if entry in skip or not (match := matches(name)):
            continue
        matched = fields | match.groupdict()
        if repeats and any(matched[field].lower() != fields[field].lower() for field in repeats):
            continue
        if isinstance(entry, File):
            yield Found(entry, matched, prefix + name)
        else:
            yield from _walk(entry, rest, matched, f"{prefix}{name}/", skip)


def _folders_for(step: Step, folder: Folder) -> Iterator[tuple[str, Folder]]:
    """Yields the folders that a step of a pattern may enter. Beside a folder of its name, an archive is its copy."""
    for child in folder.children.values():
        is_copy = child.is_archive and child.name in folder.children and step.matches(child.name)
        if not child.is_archive or step.enters_archive or (is_copy and _holds_content(child)):
            yield child.name, child


def _holds_content(archive: Folder) -> bool:
    """Tells whether an archive holds the content of the folder of its name, and not that folder itself."""
    try:
        return archive.name not in archive.entries
    except DataError:
        return False
