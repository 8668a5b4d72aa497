"""Finds the text files that list the frames of a split, where tools and people put them."""

from __future__ import annotations

import os
import re
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from labelmerge.core.split_words import PERHAPS_HELD_OUT, is_part_of_dataset, split_words
from labelmerge.errors import DataError
from labelmerge.files.file import File
from labelmerge.files.folder import Folder
from labelmerge.sources.splits.tables import tables_in
from labelmerge.sources.stated_paths import is_image
from labelmerge.sources.surroundings import Surroundings

VOC_TASKS = ("segmentation", "main")
"""The folders in VOC's ImageSets, best first for masks. Only one is used, since their lists contradict each other."""
_LIST_FOLDERS = ("imagesets", "split", "splits", "list", "lists", "random_split")
_TABLE_FOLDERS = (*_LIST_FOLDERS, "meta", "metadata")
_MAX_BYTES_APART = 64 << 20
_HEADING = re.compile(r'[,;"]*((image|img|mask|label|file|frame|name|path|key|id)s?[ _"]*)+([,;\t].*)?', re.IGNORECASE)


class SplitList(NamedTuple):
    """States that some frames are in a split."""

    name: str
    """The list's name for the split."""
    file: File
    lines: Sequence[str]
    """The entries. Each has a frame's key, or the name or path of its mask or photograph, or several of these."""
    home: str = ""
    """The path of the folder whose frames the list applies to. By default it applies to all frames."""
    label_files: Sequence[File] = ()
    """The label files of frames that are named without a line, as when a config names their folder."""
    missing: str = ""
    """The folder or list that a config names, if it does not exist."""
    declared: bool = False
    """Whether a policy or config names this list. A declared list overrides the names of folders."""
    may_be_absent: bool = False
    """Whether the listed frames may be missing from this copy of the dataset."""
    is_partial: bool = False
    """Whether the list lies above the roots, and so also names frames that were not asked for."""
    is_table: bool = False
    """Whether the file is a table of all splits.

    A table is read only when it is applied, and gives a list per split.
    """
    lies_apart: bool = False
    """Whether the list has an unusual folder or name. It then counts only if it clearly names frames."""


def read_list(file: File) -> list[str]:
    lines = [line.strip() for line in file.read_lines()]
    if any("\0" in line for line in lines[:2]):  # as UTF-16 has, which PowerShell writes
        raise file.error("is not UTF-8 text", fix="Save it as UTF-8.")
    lines = [line for line in lines if line.strip(",;") and not line.startswith("# ")]
    return lines[1:] if lines and file.suffix == ".csv" and _HEADING.fullmatch(lines[0]) else lines


def usual_split_lists(
    around: Surroundings,
    label_files: Iterable[File],
    taken: Container[File],
    looks_further: bool = True,
    tasks: Sequence[str] = VOC_TASKS,
) -> list[SplitList]:
    """Finds files such as val.txt and splits.json beside and above the labels, except for those that are `taken`.

    If there is no list and `looks_further` is set, it also searches the neighbouring folders that hold no images.
    """
    one_per_folder = {file.folder: file for file in label_files}.values()
    homes = {folder.path: folder for file in one_per_folder for folder in around.folders(file)}
    # A root without labels, such as that of the photographs, may hold the lists for all others.
    others = [root for root in around.tree.roots if root.path not in homes]
    lists = []
    for path, folder in (homes | {root.path: root for root in others}).items():
        home, is_partial = path if path in homes else "", around.is_beyond_roots(folder)
        beside = [child for child in folder.children.values() if child.name.lower() in _TABLE_FOLDERS]
        tables = [file for one in (folder, *beside) for file in tables_in(one, taken)]
        lists += [
            SplitList(name, file, read_list(file), home, is_partial=is_partial)
            for name, file in _lists_in(folder, tasks)
            if file not in taken and file not in tables
        ]
        lists += [SplitList("", file, (), home, is_partial=is_partial, is_table=True) for file in tables]
        unclear = (one for place in (folder, *beside) for one in _text_files(place))
        unclear = ((name, file) for name, file in unclear if name.lower() in PERHAPS_HELD_OUT and file not in taken)
        lists += [one._replace(is_partial=is_partial) for one in _possible_lists(unclear, home)]
    if looks_further and all(one.is_table or one.lies_apart for one in lists):
        inside = (
            x for x in homes.values() if not around.is_beyond_roots(x) or any(map(is_part_of_dataset, x.children))
        )
        for folder in inside:
            found = (one for one in _lists_apart(folder, homes) if one.file not in taken)
            lists += [one._replace(is_partial=around.is_beyond_roots(folder)) for one in found]
    return lists


def _lists_apart(home: Folder, homes: Container[str]) -> Iterator[SplitList]:
    """Finds lists such as index/val.txt and splits/v1/val.txt.

    Folders that have subfolders are skipped, since they may be other datasets.
    """
    children = [child for child in home.children.values() if child.path not in homes]
    inner = [one for child in children if child.name.lower() in _LIST_FOLDERS for one in child.children.values()]
    for folder in (*children, *inner):
        if folder.children or any(map(is_image, folder.files)) or folder.name.lower() in _LIST_FOLDERS:
            continue
        yield from _possible_lists((one for one in _named_for_splits(folder) if split_words(one[0]).certain), home.path)


def _possible_lists(files: Iterable[tuple[str, File]], home: str) -> Iterator[SplitList]:
    """Reads files that need not be lists at all."""
    for name, file in files:
        if file.size() <= _MAX_BYTES_APART:
            with suppress(DataError):
                yield SplitList(name, file, read_list(file), home, lies_apart=True)


def _lists_in(folder: Folder, tasks: Sequence[str]) -> Iterator[tuple[str, File]]:
    yield from _named_for_splits(folder)
    for child in folder.children.values():
        if child.name.lower() in _LIST_FOLDERS:
            yield from _named_for_splits(child)
            inner = {one.name.lower(): one for one in child.children.values()}
            task = next(filter(inner.__contains__, tasks), None)
            if task == "segmentation":  # CVAT has a list there for each subset, whatever its name
                yield from _text_files(inner[task])
            elif task:  # VOC also has lists for each class, such as car_val.txt, and VoTT has only those.
                plain = [one for one in _text_files(inner[task]) if not split_words(one[0]).rest]
                yield from plain or _named_for_splits(inner[task])


def _named_for_splits(folder: Folder) -> Iterator[tuple[str, File]]:
    return (one for one in _text_files(folder) if split_words(one[0]).splits)


def _text_files(folder: Folder) -> Iterator[tuple[str, File]]:
    for name, file in folder.files.items():
        if name.lower().endswith((".txt", ".lst", ".list", ".csv")):
            stem = os.path.splitext(name)[0].removesuffix("_ids")
            if file.suffix != ".csv" or split_words(stem).certain:  # unlike val_scores.csv
                yield stem, file
