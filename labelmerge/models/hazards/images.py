"""Finds the photographs that the hazard classifiers read, under the keys that every other command uses."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from PIL import Image

from labelmerge.core.converted_folder import ConvertedFolder
from labelmerge.core.frame import FrameRef
from labelmerge.core.keys import SPLITS, chosen_split, frame_key, split_name
from labelmerge.core.linked_photographs import FolderPhotographs
from labelmerge.core.split_words import certain_split
from labelmerge.datasets.open import Conversion, Input, LooseFiles, RecipeFile, identify, identify_path
from labelmerge.datasets.parts import open_part
from labelmerge.datasets.readers import open_reader
from labelmerge.errors import DataError, listed, renamed
from labelmerge.files.file import File
from labelmerge.files.folder import Folder
from labelmerge.files.images import load_upright
from labelmerge.files.patterns import IMAGE_EXTENSIONS
from labelmerge.files.tree import Tree
from labelmerge.mixing.inputs import open_parts
from labelmerge.report.contact_sheet import is_sheet
from labelmerge.sources.registry import list_frames

ReadImage = Callable[[], Image.Image]

_MAX_DEPTH = 12
_MASK_FOLDER = re.compile(r"gt(Fine|Coarse)|labels|masks|instances|panoptic|semantic|(train|val|test)annot", re.I)
_MASK_NAME = re.compile(r".*_(gt(Fine|Coarse).*|(label|instance)[a-z0-9]*Ids)\.png", re.I)


class Photo(NamedTuple):
    file: File
    split: str | None = None
    group: str = ""
    """The photograph's city or drive, if the dataset states one."""

    def read(self) -> Image.Image:
        """Reads the photograph upright, as a viewer shows it, since that is how a person judged its hazards."""
        return load_upright(self.file)


def find_images(root: Path, src: str | None = None, splits: Sequence[str] = ()) -> dict[str, Photo]:
    """Returns, by frame key, the photographs of any dataset, or of any folder or zip."""
    with renamed(root="images"):
        photos = _photographs(identify(src, root) if src else identify_path(root))
    if not photos:
        raise DataError(f"{root} holds no photographs ({listed(IMAGE_EXTENSIONS)}). Point --images at them.")
    for name in splits:
        split = chosen_split(name)
        if all(photo.split != split for photo in photos.values()):
            raise DataError(f"{root} holds no photographs of the split '{name}'. Leave out --split to take them all.")
    wanted = {split_name(name) for name in splits}
    return {key: photo for key, photo in sorted(photos.items()) if not wanted or photo.split in wanted}


def _photographs(found: Input) -> dict[str, Photo]:
    match found:
        case LooseFiles():
            return _loose(found.folder)
        case RecipeFile():
            return _of_frames(ref for part in open_parts(found) for ref in part.refs)
        case Conversion() if {"semantic", "panoptic"}.isdisjoint(found.folder.info.formats):
            (own := FolderPhotographs(found.folder)).refuse_others()
            return _unique((key, Photo(file, split)) for split in SPLITS for key, file in own.of_split(split).items())
        case Conversion():
            return _of_frames(open_part(Conversion(found.folder)).refs)
    try:
        return _of_frames(list_frames(*open_reader(found, {})).refs)
    except DataError as error:
        raise DataError(f"{error} For photographs alone, leave out --src.") from None


def _of_frames(refs: Iterable[FrameRef]) -> dict[str, Photo]:
    return {ref.key: Photo(ref.image, ref.split, ref.group) for ref in refs if ref.image}


def _loose(root: Folder) -> dict[str, Photo]:
    """Lists every image at any depth, except masks, contact sheets and folders that labelmerge wrote."""
    ours = cache(lambda folder: ConvertedFolder.at(Folder(*root.file(str(folder)))))
    entries = []
    for file, _, relative in Tree([root]).find(*("*/" * depth + "*.{ext}" for depth in range(_MAX_DEPTH))):
        folder = PurePosixPath(relative).parent
        if _MASK_NAME.fullmatch(file.name) or any(map(_MASK_FOLDER.fullmatch, folder.parts)):
            continue
        if any(map(ours, folder.parents)) or (file.suffix == ".png" and file.on_disk and is_sheet(Path(file.path))):
            continue
        entries.append((folder.parts, *_identify(file, folder.parts)))
    if len({key.casefold() for _, key, _ in entries}) == len(entries):
        return {key: photo for _, key, photo in entries}
    # Clips often number their frames alike: clip1/0001.jpg becomes clip1_0001.
    return _unique(("_".join((*folders, key)), photo) for folders, key, photo in entries)


def _identify(file: File, folders: tuple[str, ...]) -> tuple[str, Photo]:
    """Returns a loose file's key, and its split and group as far as its path shows them.

    Cityscapes and IDD offer their photographs without the labels, so these get their usual keys even without a source.
    """
    key, path = frame_key(file.name), Path(file.path)
    if path.stem.lower().endswith("_leftimg8bit") and (split := split_name(path.parent.parent.name)):
        group = path.parent.name
        return f"{group}_{key}" if group.isdecimal() else key, Photo(file, split, group)
    return key, Photo(file, certain_split(reversed(folders)))


def _unique(entries: Iterable[tuple[str, Photo]]) -> dict[str, Photo]:
    seen: dict[str, tuple[str, Photo]] = {}
    for key, photo in entries:
        if (other := seen.setdefault(key.casefold(), (key, photo))[1]) is not photo:
            raise DataError(f"{other.file} and {photo.file} are both the frame '{key}'. Remove or rename one.")
    return dict(seen.values())
