"""Finds the photographs of a YOLO dataset that have no label file because nothing is in them."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Sequence

from labelmerge.core.frame import Record
from labelmerge.files.file import File
from labelmerge.sources.base import Listing
from labelmerge.sources.exports import ExportFiles
from labelmerge.sources.listing import UNLABELLED
from labelmerge.sources.stated_paths import folder_of, is_image, without_suffix
from labelmerge.sources.tools.base import ROLE
from labelmerge.sources.tools.yolo_paths import image_of

BACKGROUNDS = "photographs without a label file, read as frames with no objects since the policy is `exhaustive`"


class NoLabelFile(Record, frozen=True, tag=True):
    """Marks a frame that has no objects, and whose photograph stands in for its label file."""


class AbsentFile(File):
    """Stands for a label file that does not exist, at the path where it would lie."""

    __slots__ = ()


def absent_label_files(paths: Sequence[str], photographs: Iterable[str], files: ExportFiles) -> dict[str, File]:
    """Returns the label files that photographs lack, in the folders that have some. Keys are paths in the export.

    These placeholders give a frame the same key, split and group that it would have with an empty file.
    """
    siblings = {folder_of(path): files[path] for path in paths}
    beside = {folder: folder for folder in siblings}
    folders = beside | {posixpath.dirname(image_of(f"{folder}/.txt".lstrip("/"))): folder for folder in siblings}
    stems = [without_suffix(path) for path in photographs]
    paired = set(stems)
    # Labels that lie elsewhere, are spelt otherwise or are in another format may still be about a photograph.
    others = (path for path in files if not is_image(path) and paired.isdisjoint(_photographs_of(path)))
    taken = {without_suffix(posixpath.splitext(posixpath.basename(path))[0]).casefold() for path in others}
    absent: dict[str, File] = {}
    labelled = {stem for path in files for stem in _photographs_of(path)}
    for stem in stems:
        place, _, name = stem.rpartition("/")
        if place in folders and stem not in labelled and name.casefold() not in taken:
            file = siblings[folders[place]].beside(f"{name}.txt")
            absent[posixpath.join(folders[place], f"{name}.txt")] = AbsentFile(*file)
    return absent


def _photographs_of(path: str) -> tuple[str, ...]:
    """Returns where Darknet and Ultralytics expect the photograph of a label file, without its suffix."""
    return (path[:-4], image_of(path)) if path[-4:].lower() == ".txt" else ()


def settle_backgrounds(listing: Listing, may_lack_shapes: bool) -> None:
    """Keeps the frames without a label file, except in a split that has no label files at all, such as a test split.

    None is kept from an export that `may_lack_shapes`, since it has no file for a frame whose shapes it left out.
    """
    labelled = {ref.split for ref in listing.refs if not (may_lack_shapes or isinstance(ref.file, AbsentFile))}
    refs, listing.refs = listing.refs, []
    for ref in refs:
        if not isinstance(ref.file, AbsentFile):
            listing.refs.append(ref)
        elif ref.image and ref.split in labelled:
            listing.refs.append(ref._replace(labels={ROLE: ref.image}, records={ROLE: NoLabelFile()}))
            listing.note(BACKGROUNDS)
        elif ref.image:
            listing.unlabelled.append(ref._replace(labels={}, records={}))
            listing.note(UNLABELLED)
    listing.left_out = [x._replace(labels={}) if isinstance(x.file, AbsentFile) else x for x in listing.left_out]
