"""Recognises a folder that labelmerge wrote, zipped or not, and reads what it says about itself."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache

from labelmerge.core.dataset_info import CLIPS, FILE_NAME, FORMAT_VERSION, ORIGINS, DatasetInfo
from labelmerge.core.journal import CHECKSUMS, JOURNAL, JournalEntry, checksum, listed_checksums, read_entries
from labelmerge.core.keys import SPLITS
from labelmerge.core.migration import fill_in_objects, fill_in_sources, fill_in_terms, frame_origins
from labelmerge.errors import DataError
from labelmerge.files.file import File
from labelmerge.files.folder import Folder
from labelmerge.files.json_file import MAX_INDEX_BYTES, format_version, read_json
from labelmerge.policy import IdSpace

_BLOCK_BYTES = 1 << 20


@dataclass(frozen=True)
class ConvertedFolder:
    """Represents a folder that `convert` or `mix` wrote, finished or not. It is small enough to send to workers."""

    info_file: File

    @classmethod
    def at(cls, folder: Folder) -> ConvertedFolder | None:
        """Returns the converted folder at this place, or the one that is an archive's only content, or else None."""
        if _is_ours(file := folder.file(FILE_NAME)) or folder.is_ours:
            return cls(file)
        if folder.container.archives and len(folder.entries) == len(folder.children) == 1:
            return cls.at(*folder.children.values())
        return None

    @classmethod
    def above(cls, path: File, levels: int) -> ConvertedFolder | None:
        """Returns the converted folder that lies this many levels above a path, such as 2 for panoptic/val.json."""
        file = path.beside("../" * (levels - 1) + FILE_NAME)
        if file.exists():
            return _finished(file, file.container.version(file.path))
        return cls(file) if Folder.of(file).is_ours else None

    @property
    def path(self) -> str:
        return self.info_file.folder

    def file(self, relative: str) -> File:
        return File(f"{self.path}/{relative}", self.info_file.container)

    def opened(self) -> Folder:
        """Returns the folder, for listing."""
        return Folder.of(self.info_file)

    @cached_property
    def info(self) -> DatasetInfo:
        file = self.info_file
        if not file.exists():
            fix = "Run the command that made it again."
            raise DataError(f"has no {FILE_NAME}, so it is unfinished", file=self.path, fix=fix)
        if not 1 <= (version := format_version(file)) <= FORMAT_VERSION:
            problem = f"has format version {version}, and this labelmerge reads 1 to {FORMAT_VERSION}"
            raise file.error(problem, fix="Upgrade it.")
        info = read_json(file, DatasetInfo)
        if version == 1:
            fill_in_sources(info)
        fill_in_objects(info)
        fill_in_terms(info)
        return info

    @cached_property
    def space(self) -> IdSpace:
        """Returns the classes and ids of the folder's masks."""
        return self.info.space()

    @property
    def has_instances(self) -> bool:
        """Tells whether frames are read with their objects told apart, from panoptic masks or from boxes alone."""
        formats = self.info.formats
        return "panoptic" in formats or ("boxes" in formats and "semantic" not in formats)

    @property
    def has_links(self) -> bool:
        """Tells whether the photographs were written as links to the source's, where that was possible."""
        return self.info.options.get("images") == "link"

    def keys(self) -> dict[str, list[str]]:
        """Returns the keys of each split that has frames."""
        keys = {}
        for split in filter(self.info.frames.get, SPLITS):
            listing, count = self.file(f"splits/{split}.txt"), self.info.frames[split]
            keys[split] = [line.decode("utf-8-sig", "replace") for line in listing.read_bytes().splitlines() if line]
            if len(keys[split]) != count:
                raise listing.error(f"lists {len(keys[split]):,} frames, not the {count:,} of {FILE_NAME}")
        return keys

    def origins(self, splits: dict[str, list[str]]) -> dict[str, tuple[str, str, str]]:
        """Returns, for each of these keys, the frame's source, its key in the original dataset, and its group."""
        keys = [key for keys in splits.values() for key in keys]
        if self.info.format_version == 1:
            origins = frame_origins(self.info, keys)
        else:
            origins = read_json(self.file(ORIGINS), dict[str, tuple[str, str, str]], MAX_INDEX_BYTES)
        names = {source.name for source in self.info.sources}
        if stray := next((key for key in keys if key not in origins or origins[key][0] not in names), None):
            raise DataError(f"the frame '{stray}' belongs to none of the sources in {FILE_NAME}", file=self.path)
        return origins

    def clips(self) -> dict[str, tuple[str, int]]:
        """Returns the clip and the position of each frame that is cut from a video, by its key."""
        file = self.file(CLIPS)
        return read_json(file, dict[str, tuple[str, int]], MAX_INDEX_BYTES) if file.exists() else {}

    def was_changed(self, relative: str) -> bool | None:
        """Tells whether a file that covers many frames differs from what we wrote. Returns None if that is unknown."""
        try:
            written = listed_checksums(self.file(CHECKSUMS).read_bytes())
            with self.file(relative).open() as stream:
                return checksum(relative, iter(lambda: stream.read(_BLOCK_BYTES), b"")) not in written
        except DataError:  # a copy may have left out the hidden folder
            return None

    def lists_of(self, kind: str, split: str) -> list[str]:
        """Returns the paths of a format's JSON files for a split: the file of all frames, and then each source's."""
        subsets = [split, *(f"{split}-{source.name}" for source in self.info.sources)]
        paths = (f"{kind}/{subset}.json" for subset in subsets if kind in self.info.formats)
        return [path for path in paths if self.file(path).exists()]

    def changed_labels(self, kind: str, frames: Sequence[tuple[str, str]]) -> list[str]:
        """Returns the files of one format that are known to have been changed. `frames` are splits and keys."""
        lists = [path for split in sorted({split for split, _ in frames}) for path in self.lists_of(kind, split)]
        changed = [path for path in lists if self.was_changed(path)]
        written = self.frame_checksums() if kind in self.info.formats and kind != "instances" else {}
        for path, known in ((f"{kind}/{split}/{key}.png", written[key]) for split, key in frames if written.get(key)):
            with suppress(DataError):  # a copy may have left out a format
                file = self.file(path)
                is_repeat = file.on_disk and os.path.islink(file.path)
                changed += [] if is_repeat or checksum(path, [file.read_bytes()]) in known else [path]
        return changed

    def frame_checksums(self) -> dict[str, list[int]]:
        """Returns, by key, the checksums of the files that we wrote for each frame, as far as they are known."""
        return {done.key: done.checksums for done in self.journal_outline()}

    def journal_outline(self) -> Iterator[JournalEntry]:
        """Yields the journal's entries without their bulky records. A copy may have left out the hidden folder."""
        with suppress(DataError), (journal := self.file(JOURNAL)).open() as stream:
            for done, _ in read_entries(stream, journal.size()):
                done.records = []
                yield done


@lru_cache(maxsize=16)
def _finished(file: File, _version: object) -> ConvertedFolder | None:
    return ConvertedFolder(file) if _is_ours(file) else None


def _is_ours(file: File) -> bool:
    """Tells whether labelmerge wrote this dataset.json. Other tools write one too."""
    try:
        format_version(file)
    except DataError:
        return False
    return True
