"""Describes the files and frames of exports whose files name the frames: those of tools, and COCO panoptic datasets."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from labelmerge.core.frame import Record
from labelmerge.core.split_words import split_words
from labelmerge.files.drives import shared_folder
from labelmerge.files.file import File
from labelmerge.files.folder import unpacked_paths
from labelmerge.files.patterns import fits_glob
from labelmerge.files.photograph import DrawnOn
from labelmerge.files.tree import Tree
from labelmerge.sources.lossy_formats import LossyFormat
from labelmerge.sources.splits.lists import VOC_TASKS, SplitList
from labelmerge.sources.surroundings import Surroundings

_MAX_DEPTH = 16
ARCHIVE_SUFFIX = re.compile(r"\.zip(?=/)", re.IGNORECASE)
ROBOFLOW_COPY = re.compile(r"(.+?)(_[a-z]{3,4})?\.rf\.[0-9a-zA-Z]{20,32}")
OPTIONS = "In the `options` of the policy's `layout`"


class ExportFiles(dict[str, File]):
    """Maps paths to all files under the roots. Paths start at the roots' common folder, and an archive is a folder."""

    def __init__(self, tree: Tree) -> None:
        self.tree, self.around = tree, Surroundings(tree)
        top = len(shared_folder([root.path for root in tree.roots]))
        folders = {folder.path: folder for root in tree.roots for _, folder in root.below(_MAX_DEPTH)}
        unpacked: dict[str, File] = {}
        for folder in sorted(folders.values(), key=lambda folder: (len(folder.container.archives), folder.path)):
            # Where the roots share no drive, a network share's path would begin with two slashes.
            place = ARCHIVE_SUFFIX.sub("", os.path.join(folder.path, "")[top:].replace(os.sep, "/")).lstrip("/")
            unzipped = unpacked_paths(folder) if folder.container.archives else []
            for name, file in folder.files.items():
                if copy := next(filter(None, (unpacked.get(os.path.join(path, name)) for path in unzipped)), None):
                    tree.packed_copies[copy] = file
                else:
                    self[place + name] = unpacked[file.path] = file

    def matching(self, globs: str | Sequence[str]) -> Mapping[str, File]:
        """Returns the files that a user's patterns pick."""
        if globs == "*":
            return self
        globs = [globs] if isinstance(globs, str) else globs
        return {
            path: file
            for path, file in self.items()
            if any(fits_glob(path, glob) or fits_glob(self.tree.shown(file), glob) for glob in globs)
        }


class ExportedFrame(NamedTuple):
    """Describes one frame as its export lists it."""

    path: str
    """The path of the frame's annotation file."""
    name: str
    """The frame's name in the export, which may include folders and an image's suffix."""
    labels: Mapping[str, File] = {}
    """The frame's files by role. Empty if nobody has annotated the frame."""
    records: Mapping[str, Record] = {}
    photographs: tuple[str, ...] = ()
    """The paths at which to look for the photograph, best first, if they differ from `name`."""
    subset: str = ""
    drive: str = ""
    """The folder that the export names for the frame."""
    task: str = ""
    """The name that distinguishes several exports in one folder or file."""
    has_own_folder: bool = False
    """Whether the frame's files lie in a folder of their own. Such a folder is not a group."""
    drawn_on: DrawnOn | None = None
    """How the photograph was oriented under the labels, if that differs between the files of a layout."""
    clip: str = ""
    """The video that the frame is from, according to its annotation file."""
    position: int = 0
    lossy: LossyFormat | None = None
    """The format of the frame's files, if it is one that leaves out shapes."""
    lacks_shapes: bool = False
    """Whether the files prove that this format has left out a shape of the frame."""
    marks: tuple[str, ...] = ()
    """The words for splits in the frame's own fields, flags and tags."""

    def in_video(self, clip: str, position: int) -> ExportedFrame:
        return self._replace(clip=clip, position=position) if clip else self


class ExportRules(NamedTuple):
    """Holds the settings that differ between the readers of exports."""

    splits: Mapping[str, str | None]
    photographs: Sequence[str]
    """The paths of the images that may be photographs."""
    keys: Callable[[Sequence[ExportedFrame], Sequence[str]], list[str]]
    """Makes the frames' keys, given their splits."""
    lists: Sequence[SplitList] = ()
    """The split lists that a config names."""
    classes_of_task: Callable[[Sequence[ExportedFrame]], set[str]] | None = None
    """Returns the classes of the frames of one file or folder, if the reader can join the files of a frame."""
    list_folders: Sequence[str] = VOC_TASKS
    are_photographs_chosen: bool = False
    """Whether the user has chosen the photographs with a pattern."""
    split_keys: Mapping[str, Sequence[str]] = {}
    """The globs and ranges for the keys of each split."""


def subset_of(file: File) -> str:
    """Returns the subset that the name of a file for many frames states, as instances_night.json or val.json do."""
    stem = file.name.rpartition(".")[0]
    if stem.startswith("instances_"):
        return stem.removeprefix("instances_")
    return stem if split_words(stem).splits else ""


def task_of(file: File) -> str:
    """Returns the name of a file for many frames without its split: batch1 for batch1_val.json."""
    stem = file.name.rpartition(".")[0]
    return split_words(stem).rest if split_words(stem).splits else stem
