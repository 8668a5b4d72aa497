"""The photographs that the hazard classifiers read, under the keys that every other command uses."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from PIL import Image

from labelmerge.core.converted_folder import is_converted, read_dataset_info
from labelmerge.core.frame import FrameRef
from labelmerge.core.keys import chosen_split, frame_key, split_name
from labelmerge.errors import DataError, listed, renamed
from labelmerge.files.file import File
from labelmerge.files.images import load_upright
from labelmerge.files.patterns import IMAGE_EXTENSIONS
from labelmerge.files.tree import Tree
from labelmerge.report.contact_sheet import is_sheet
from labelmerge.sources.registry import converted_at, list_frames, open_source

ReadImage = Callable[[], Image.Image]

_MAX_DEPTH = 12
_MASK_FOLDER = re.compile(r"gt(Fine|Coarse)|labels|masks|instances|panoptic|semantic|(train|val|test)annot", re.I)
_MASK_NAME = re.compile(r".*_(gt(Fine|Coarse).*|(label|instance)[a-z0-9]*Ids)\.png", re.I)


class Photo(NamedTuple):
    file: File
    split: str | None = None
    group: str = ""
    """The city or drive, where the dataset tells."""

    def read(self) -> Image.Image:
        """Upright, as a viewer shows it, since that is how a person judged its hazards."""
        return load_upright(self.file)


def find_images(root: Path, src: str | None = None, splits: Sequence[str] = ()) -> dict[str, Photo]:
    """By frame key: the photographs of a converted folder, of the native dataset `src`, or of any folder or zip."""
    if is_converted(root):
        photos = _converted(root)
    elif src:
        photos = _native(root, src)
    else:
        photos = _loose(root)
    if not photos:
        raise DataError(f"{root} holds no photographs ({listed(IMAGE_EXTENSIONS)}). Point --images at them.")
    for name in splits:
        split = chosen_split(name)
        if all(photo.split != split for photo in photos.values()):
            raise DataError(f"{root} holds no photographs of the split '{name}'. Leave out --split to take them all.")
    wanted = {split_name(name) for name in splits}
    return {key: photo for key, photo in sorted(photos.items()) if not wanted or photo.split in wanted}


def _converted(root: Path) -> dict[str, Photo]:
    if {"semantic", "panoptic"} & set(read_dataset_info(root).formats):
        return _of_frames(list_frames(*converted_at(root)).refs)
    found = Tree([root]).find("images/{split}/{key}.{ext}")
    return _unique((fields["key"], Photo(file, fields["split"])) for file, fields, _ in found)


def _native(root: Path, src: str) -> dict[str, Photo]:
    try:
        with renamed(root="images"):
            refs = open_source(src, [root]).refs
    except DataError as error:
        raise DataError(f"{error} For photographs alone, leave out --src.") from None
    return _of_frames(refs)


def _of_frames(refs: Iterable[FrameRef]) -> dict[str, Photo]:
    return {ref.key: Photo(ref.image, ref.split, ref.group) for ref in refs if ref.image}


def _loose(root: Path) -> dict[str, Photo]:
    """Every image at any depth, but for masks, contact sheets and folders that we wrote."""
    ours = cache(lambda folder: is_converted(root / folder))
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
    """Cityscapes and IDD offer their photographs apart from the labels, so these get their keys without a source."""
    key, path = frame_key(file.name), Path(file.path)
    if path.stem.lower().endswith("_leftimg8bit") and (split := split_name(path.parent.parent.name)):
        group = path.parent.name
        return f"{group}_{key}" if group.isdecimal() else key, Photo(file, split, group)
    return key, Photo(file, next(filter(None, map(split_name, folders)), None))


def _unique(entries: Iterable[tuple[str, Photo]]) -> dict[str, Photo]:
    seen: dict[str, tuple[str, Photo]] = {}
    for key, photo in entries:
        if (other := seen.setdefault(key.casefold(), (key, photo))[1]) is not photo:
            raise DataError(f"{other.file} and {photo.file} are both the frame '{key}'. Remove or rename one.")
    return dict(seen.values())
