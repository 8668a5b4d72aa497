"""Tells whether a converted folder's links still lead to the photographs that its labels were written for.

A link goes by name, so it shows another photograph once the source's files are renumbered or replaced.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from labelmerge.core.converted_folder import ConvertedFolder
from labelmerge.core.journal import JournalEntry, link_checksum, photograph_checksum, with_sizes
from labelmerge.core.keys import SPLITS, repeated_key
from labelmerge.core.sampling import evenly_spaced
from labelmerge.errors import DataError, counted, listed, option
from labelmerge.files.container import Container
from labelmerge.files.file import MAX_BYTES, File
from labelmerge.files.folder import Folder
from labelmerge.files.marks import mark_of_bytes, mark_of_file, marked_size
from labelmerge.files.patterns import IMAGE_EXTENSIONS

OTHER_PHOTOGRAPH = "other photograph"
_RARE_SIZE = 5000
"""A size identifies a photograph if no more than one photograph in this many has it."""
_MOST_READ_WHOLE = 200


class _OldChecksum(NamedTuple):
    """Holds what the journal of release 0.2, which has no marks, says about a photograph."""

    value: int
    size: tuple[int, int]
    image_format: str | None
    is_of_whole: bool

    def fits(self, content: File | bytes) -> bool:
        values = (photograph_checksum(content, "link", self.image_format, self.is_of_whole, x) for x in (False, True))
        return any(with_sizes(value, self.size, self.size) == self.value for value in values)


class LinkedPhotograph(File):
    """Refuses to be read once it is another photograph than was linked. It compares equal to the plain file."""

    written: int | _OldChecksum
    """The mark that the photograph had when the folder was written."""

    def __new__(cls, path: str, container: Container, written: int | _OldChecksum) -> LinkedPhotograph:
        photograph = super().__new__(cls, path, container)
        photograph.written = written
        return photograph

    def __reduce__(self) -> tuple[Any, ...]:
        return LinkedPhotograph, (self.path, self.container.sent_with(self.path), self.written)

    def read_bytes(self, limit: int = MAX_BYTES) -> bytes:
        data, written = super().read_bytes(limit), self.written
        if not (mark_of_bytes(data) == written if isinstance(written, int) else written.fits(data)):
            raise self.error("is no longer the photograph that its labels were written for", OTHER_PHOTOGRAPH, _fix())
        return data


def written_mark(file: File | None) -> int | None:
    """Returns the mark that a linked photograph had when its folder was written, if that is known."""
    return file.written if isinstance(file, LinkedPhotograph) and isinstance(file.written, int) else None


def differed(one: File, other: File) -> bool | None:
    """Tells whether two folders' photographs differed when they were written, or returns None if neither was a link."""
    if not isinstance(one, LinkedPhotograph):
        return differed(other, one) if isinstance(other, LinkedPhotograph) else None
    if not isinstance(other, LinkedPhotograph):
        return not _fits(one.written, other)
    if type(one.written) is type(other.written):
        return one.written != other.written
    # Records of two releases can only be compared through a file that still fits one of them.
    return not any(_fits(one.written, file) and _fits(other.written, file) for file in (one, other))


def _fits(written: int | _OldChecksum, file: File) -> bool:
    plain = File(*file)
    return mark_of_file(plain) == written if isinstance(written, int) else written.fits(plain)


class FolderPhotographs:
    """Finds the photographs of a converted folder by split and key. Those written as links check themselves."""

    def __init__(self, folder: ConvertedFolder, journal: Iterable[JournalEntry] | None = None) -> None:
        """Takes the entries of the folder's journal, if the caller has read them."""
        self._folder, self._listed = folder, dict[str, dict[str, File]]()
        entries = (folder.journal_outline() if journal is None else journal) if folder.has_links else ()
        self._entries = {done.key: done for done in entries}

    def of_split(self, split: str) -> Mapping[str, File]:
        if split not in self._listed:
            place = self._folder.file(f"images/{split}")
            names = Folder(place.path, place.container).files if place.container.is_folder(place.path) else {}
            files = {name.rpartition(".")[0]: x for name, x in names.items() if name.lower().endswith(IMAGE_EXTENSIONS)}
            self._listed[split] = {key: self.checking(file, split, key) for key, file in files.items()}
        return self._listed[split]

    def checking(self, file: File, split: str, key: str) -> File:
        """Returns a frame's photograph as a `LinkedPhotograph` if it was written as a link, and else as it is."""
        if not (done := self._entries.get(key) or self._entries.get(repeated_key(key))):
            return file
        written = self._old_checksum(done, split, file.suffix) if done.link_mark is None else done.link_mark
        return LinkedPhotograph(file.path, file.container, written) if written else file

    def refuse_others(self) -> None:
        """Raises if a link is seen to lead to another photograph. One that leads nowhere fails when it is read."""
        files = [file for split in SPLITS if self._entries for file in self.of_split(split).values()]
        if others := _others([file for file in files if isinstance(file, LinkedPhotograph)]):
            names = listed(sorted(file.path.removeprefix(f"{self._folder.path}/") for file in others), 3)
            verb = "is" if len(others) == 1 else "are"
            problem = f"{counted(len(others), 'photograph')} {verb} no longer what the labels were written for: {names}"
            raise DataError(problem, file=self._folder.path, kind=OTHER_PHOTOGRAPH, fix=_fix())

    def _old_checksum(self, done: JournalEntry, split: str, suffix: str) -> _OldChecksum | None:
        """Returns None if the photograph was no link. So it does for release 0.1, which recorded nothing about it."""
        if link_checksum(f"images/{split}/{done.key}{suffix}") not in done.checksums:
            return None
        options = self._folder.info.options
        is_of_whole = bool(options.get("max_size") or options.get("image_format"))
        return _OldChecksum(done.photograph, (done.width, done.height), options.get("image_format"), is_of_whole)


def _others(files: Sequence[LinkedPhotograph]) -> list[LinkedPhotograph]:
    """Returns the photographs that are seen to have changed, reading little enough that opening a folder stays quick.

    What this misses is still refused when it is read.
    """
    sizes = Counter(marked_size(file.written) for file in files if isinstance(file.written, int))
    common = {size for size, count in sizes.items() if count * _RARE_SIZE > len(files)}
    costly = [file for file in files if isinstance(file.written, _OldChecksum) and file.written.is_of_whole]
    passed_over = set(costly).difference(evenly_spaced(costly, _MOST_READ_WHOLE))
    return [file for file in files if file not in passed_over and _is_other(file, common)]


def _is_other(file: LinkedPhotograph, common_sizes: set[int]) -> bool:
    """Compares sizes, and bytes where the size says too little. Zips and buckets list sizes, but are slow to read."""
    size = marked_size(file.written) if isinstance(file.written, int) else None
    with suppress(DataError):
        if file.on_disk and (size is None or size in common_sizes):
            return not _fits(file.written, file)
        return size is not None and file.size() != size
    return False


def _fix() -> str:
    return (
        "The folder links to its source's photographs, and those have changed. Put them back, or mix or convert again. "
        f"With {option('images', 'copy')}, a folder keeps photographs of its own."
    )
