"""Finds the copies of photographs, reading no more of them than it must."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from labelmerge.errors import DataError
from labelmerge.files.file import READ_ERRORS, File, reading_once
from labelmerge.workers.pool import Failure, Workers

if TYPE_CHECKING:  # most conversions compare only sizes, and start without Pillow and SQLite
    from labelmerge.copies.cache import Cache
    from labelmerge.copies.fingerprints import Fingerprint
    from labelmerge.copies.matching import FingerprintTable
    from labelmerge.masks.runs import Array

_HEAD_BYTES = 4096
_ROWS_AT_ONCE = 500


class _Reading(NamedTuple):
    size: int
    checksum: str
    fingerprint: Fingerprint | None


def short_checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _read(task: tuple[File, bool]) -> _Reading:
    file, with_fingerprint = task
    with reading_once():
        data, fingerprint = file.read_bytes(), None
        if with_fingerprint:
            from labelmerge.copies.fingerprints import take_fingerprint

            fingerprint = take_fingerprint(file)
    return _Reading(len(data), short_checksum(data), fingerprint)


class CopyFinder:
    """Finds identical photographs or, if it is `thorough`, also altered copies, for which it must decode them all.

    Blank photographs match nothing, and neither do those that cannot be read.
    """

    def __init__(self, workers: Workers | None = None, thorough: bool = False) -> None:
        self.thorough = thorough
        self._workers = workers or Workers(1)
        self._sizes: dict[File, int] = {}
        self._checksums: dict[File, str] = {}

    def size(self, file: File) -> int:
        """Returns the file's size, or 0 if it cannot be read."""
        if (size := self._sizes.get(file)) is None:
            try:
                size = self._sizes[file] = file.size()
            except DataError:
                return 0
        return size

    def checksums(self, files: Iterable[File], to_compare: Container[File] = ()) -> dict[File, str]:
        """Returns the checksum of each readable file.

        Files in `to_compare` are also fingerprinted while they are read.
        """
        wanted = list(dict.fromkeys(files))
        if unknown := self._not_cached([file for file in wanted if file not in self._checksums]):
            with self._cache.turn(file.path for file in wanted):
                unknown = self._not_cached(list(unknown))
                self._read_all([(file, file in to_compare) for file in unknown], unknown)
        return {file: checksum for file in wanted if (checksum := self._checksums.get(file))}

    def copies(self, files: Sequence[File], others: Sequence[File], altered: bool = False) -> dict[File, File]:
        """Returns, for each of `files` that has a copy among `others`, the first such copy.

        With `altered`, it decodes them even if the finder is not `thorough`.
        """
        if not (files and others):
            return {}
        found = self._altered(files, others) if altered or self.thorough else self._identical(files, others)
        return found | {file: file for file in set(others).intersection(files)}

    def among_known(self, files: Sequence[File], sizes: Mapping[str, int]) -> dict[File, str]:
        """Returns the checksum of each file that is identical to a photograph known only by checksum and size."""
        wanted = set(sizes.values())
        checksums = self.checksums([file for file in files if wanted and self.size(file) in wanted], set(files))
        same = [file for file, checksum in checksums.items() if checksum in sizes]
        return {file: checksums[file] for file in self.not_blank(same)} if same else {}

    def sketches(self, files: Sequence[File]) -> dict[File, bytes]:
        """Returns the sketch of each readable photograph, by which `look_alikes` recognises it once it is gone."""
        from labelmerge.copies.sketches import sketch_of

        checksums = self.checksums(files, set(files))
        sketches = {checksum: sketch_of(fingerprint) for checksum, fingerprint in self._fingerprints(checksums)}
        return {file: sketches[checksum] for file, checksum in checksums.items()}

    def look_alikes(self, files: Sequence[File], sketches: Sequence[bytes]) -> Iterator[tuple[File, Array]]:
        """Yields each photograph that may be an altered copy of some sketched ones, with the numbers of those.

        It decodes all the files, even if the finder is not `thorough`.
        """
        if not (files and sketches):
            return
        from labelmerge.copies.sketches import SketchTable

        table, checksums = SketchTable(sketches), self.checksums(files, set(files))
        by_checksum: dict[str, list[File]] = {}
        for file, checksum in checksums.items():
            by_checksum.setdefault(checksum, []).append(file)
        for checksum, fingerprint in self._fingerprints(checksums):
            if len(numbers := table.look_alikes(fingerprint)):
                yield from ((file, numbers) for file in by_checksum[checksum])

    def families(self, files: Sequence[File]) -> dict[File, int]:
        """Numbers the photographs that are not blank, so that copies of one another have the same number."""
        checksums = self.checksums(files, set(files))
        table, listed = self._table(checksums)
        numbers = dict(zip(listed, table.families().tolist(), strict=True))
        return {file: numbers[checksum] for file, checksum in checksums.items() if checksum in numbers}

    def not_blank(self, files: Iterable[File]) -> set[File]:
        checksums = self.checksums(files)
        shown = {checksum for checksum, fingerprint in self._fingerprints(checksums) if fingerprint.hashes}
        return {file for file, checksum in checksums.items() if checksum in shown}

    def _identical(self, files: Sequence[File], others: Sequence[File]) -> dict[File, File]:
        files, others = _with_common_keys(files, others, self.size)
        # Even the head of a photograph in a Parquet file costs a whole row group.
        are_known = all(_known_checksum(file) is not None for file in (*files, *others))
        files, others = _with_common_keys(files, others, _known_checksum if are_known else self._size_and_head)
        if not files:
            return {}
        first = {checksum: file for file, checksum in reversed(self.checksums(others).items())}
        pairs = {file: first[checksum] for file, checksum in self.checksums(files).items() if checksum in first}
        shown = self.not_blank(pairs.values())
        return {file: other for file, other in pairs.items() if other in shown}

    def _altered(self, files: Sequence[File], others: Sequence[File]) -> dict[File, File]:
        self.checksums([*files, *others], {*files, *others})
        ours, theirs = self.checksums(files), self.checksums(others)
        first = {checksum: file for file, checksum in reversed(theirs.items())}
        found = {x: first[other] for x, other in _first_copies(self._table(ours), self._table(theirs)).items()}
        return {file: first.get(checksum, found[checksum]) for file, checksum in ours.items() if checksum in found}

    def _size_and_head(self, file: File) -> Hashable:
        with suppress(DataError):
            return self.size(file), hash(file.head(_HEAD_BYTES))
        return None

    def _table(self, checksums: dict[File, str]) -> _Table:
        from labelmerge.copies.matching import FingerprintTable

        listed: list[str] = []

        def shown() -> Iterator[Fingerprint]:
            for checksum, fingerprint in self._fingerprints(checksums):
                if fingerprint.hashes:
                    listed.append(checksum)
                    yield fingerprint

        return _Table(FingerprintTable(shown(), len(checksums)), listed)

    def _fingerprints(self, checksums: dict[File, str]) -> Iterator[tuple[str, Fingerprint]]:
        """Yields the fingerprint of each distinct photograph in order, whether it was in the cache or not."""
        from labelmerge.copies.fingerprints import BLANK

        files = {checksum: file for file, checksum in checksums.items()}
        with self._cache.turn(files):
            cached = {name for (name,) in self._cache.get("fingerprints", list(files), "name")}
            self._read_all([(file, True) for checksum, file in files.items() if checksum not in cached], {})
        names = iter(files)
        while some := list(islice(names, _ROWS_AT_ONCE)):
            rows = self._cached(some)
            for name in some:
                yield name, rows.get(name) or _read((files[name], True)).fingerprint or BLANK  # if the disk is full

    def _cached(self, checksums: Sequence[str]) -> dict[str, Fingerprint]:
        from labelmerge.copies.fingerprints import Fingerprint

        return {name: Fingerprint(*rest) for name, *rest in self._cache.get("fingerprints", checksums)}

    def _not_cached(self, files: Sequence[File]) -> dict[File, str]:
        """Takes the checksums of unchanged files from the cache, and returns the other files with their versions."""
        versions: dict[File, str] = {}
        for file in files:
            try:
                versions[file] = str(file.container.version(file.path))
            except (DataError, *READ_ERRORS):
                self._checksums[file] = ""
        by_name = {_cached_name(file): file for file in versions}
        for name, version, size, checksum in self._cache.get("files", list(by_name)) if by_name else ():
            if versions[file := by_name[name]] == version:
                self._sizes[file], self._checksums[file] = size, checksum
                del versions[file]
        return versions

    def _read_all(self, tasks: Sequence[tuple[File, bool]], versions: dict[File, str]) -> None:
        """Reads files, and puts the results in the cache as they come, so that an interrupted run loses little."""
        results = zip(tasks, self._workers.map(_read, tasks, doing="Reading files"), strict=True)
        while batch := list(islice(results, _ROWS_AT_ONCE)):
            read = {file: result for (file, _), result in batch if not isinstance(result, Failure)}
            self._sizes |= {file: result.size for file, result in read.items()}
            self._checksums |= {file: read[file].checksum if file in read else "" for (file, _), _ in batch}
            self._cache.put("fingerprints", [(x.checksum, *x.fingerprint) for x in read.values() if x.fingerprint])
            changed = [(file, result) for file, result in read.items() if file in versions]
            self._cache.put("files", [(_cached_name(file), versions[file], x.size, x.checksum) for file, x in changed])

    @cached_property
    def _cache(self) -> Cache:
        from labelmerge.copies.cache import Cache

        return Cache()


class _Table(NamedTuple):
    """Holds the fingerprints and checksums of distinct photographs that are not blank."""

    fingerprints: FingerprintTable
    checksums: list[str]


def _first_copies(ours: _Table, theirs: _Table) -> dict[str, str]:
    """Returns, for each of our photographs that has one, the checksum of its first copy among theirs."""
    numbers = zip(ours.checksums, ours.fingerprints.first_copies(theirs.fingerprints).tolist(), strict=True)
    return {checksum: theirs.checksums[number] for checksum, number in numbers if number >= 0}


def _known_checksum(file: File) -> Hashable:
    checksum = file.container.known_checksum(file.path)
    return None if checksum is None else (file.size(), checksum)


def _cached_name(file: File) -> bytes:
    return os.fsencode(file.path)


def _with_common_keys(
    files: Sequence[File], others: Sequence[File], key: Callable[[File], Hashable]
) -> tuple[list[File], list[File]]:
    """Returns each list with only the files whose `key` also occurs in the other list."""
    ours, theirs = {file: key(file) for file in files}, {file: key(file) for file in others}
    common = set(ours.values()).intersection(theirs.values()) - {None, 0}
    return [file for file in ours if ours[file] in common], [file for file in theirs if theirs[file] in common]
