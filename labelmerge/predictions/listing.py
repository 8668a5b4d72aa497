"""Lists the frames of a COCO JSON file, a folder or zip of masks, or a converted folder."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from labelmerge.core.converted_folder import is_converted, parse_dataset_info, read_dataset_info
from labelmerge.core.dataset_info import FILE_NAME, DatasetInfo
from labelmerge.core.frame import FrameRef
from labelmerge.core.keys import SPLITS, chosen_split, frame_key, split_name
from labelmerge.datasets.subsets import subset_filter
from labelmerge.encodings.coco import (
    CocoCategory,
    is_panoptic,
)
from labelmerge.encodings.coco_index import ListedFrame, index_instances, index_panoptic
from labelmerge.encodings.coco_masks import find_pngs
from labelmerge.encodings.pixels import MASK_SUFFIXES, is_plain_grey
from labelmerge.errors import DataError, UsageError, listed, option
from labelmerge.files.file import File
from labelmerge.files.folder import Folder
from labelmerge.files.tree import Tree
from labelmerge.predictions.entries import listed_frame


@dataclass(frozen=True)
class LabelFiles:
    """Predictions, or a ground truth that no source reads."""

    origin: str
    kind: str
    """semantic, panoptic or instances."""
    frames: list[FrameRef]
    categories: list[CocoCategory] = field(default_factory=list)
    info: DatasetInfo | None = None
    """If labelmerge wrote the files."""
    splits: Sequence[str] = ()
    complete: bool = True
    """False for a list of detections, which cannot show the frames that have none."""


def default_splits(present: Sequence[str], asked: Sequence[str], origin: object) -> list[str]:
    """The splits that were asked for; by default val, or else the only one."""
    for split in map(chosen_split, asked):
        if split not in present:
            raise DataError(f"has no {split} frames, only {listed(present)}", file=origin)
    if asked:
        return [split for split in present if split in map(split_name, asked)]
    if "val" not in present and len(present) != 1:
        raise UsageError("has no val split", file=origin, fix=f"Choose from {listed(present)} with {option('split')}.")
    return ["val"] if "val" in present else list(present)


def list_label_files(
    path: Path, kinds: Sequence[str], splits: Sequence[str] | None = (), masks: Path | None = None
) -> LabelFiles:
    """Lists the label files at a path.

    `kinds` are the formats that will do, best first. `masks` holds a JSON file's PNGs.

    Of a converted folder, `splits` are listed as `default_splits` chooses them, or all if that is None.
    """
    if not path.exists():
        raise DataError("no such file or folder", file=path)
    if path.suffix.lower() in MASK_SUFFIXES and path.is_file():
        raise UsageError("is a single mask", file=path, fix="Give a JSON file, or a folder or zip of masks.")
    if path.is_dir() and is_converted(path):
        return _list_converted(File(str(path / FILE_NAME)), read_dataset_info(path), kinds, splits)
    if path.is_file() and path.suffix.lower() != ".zip":
        found = _list_json(File(str(path)), kinds, masks)
    else:
        files = Tree([path]).files()
        files = files or (Folder.at(path).children and Tree(Folder.at(path).children.values()).files()) or {}
        if len(stated := [file for file in files.values() if not file.on_disk and file.name == FILE_NAME]) == 1:
            return _list_converted(stated[0], parse_dataset_info(stated[0]), kinds, splits)
        found = _list_folder(path, files, kinds, masks)
    folder = Path(os.path.abspath(path)).parent
    if folder.name == found.kind and is_converted(folder.parent):
        split = path.name.partition(".")[0].partition("-")[0]
        found = replace(found, info=read_dataset_info(folder.parent), splits=[split] if split in SPLITS else [])
    # A person may have edited the categories, or copied the file and given it a model's.
    if found.info and not {(c.id, c.name) for c in found.categories} <= {(c.id, c.name) for c in found.info.classes}:
        return replace(found, info=None)
    return found


def _list_converted(stated: File, info: DatasetInfo, kinds: Sequence[str], asked: Sequence[str] | None) -> LabelFiles:
    folder = stated.folder
    if not (kind := next((kind for kind in kinds if kind in info.formats), None)):
        fix = f"Write it with {option('formats', kinds[0])} for this task."
        raise DataError(f"has only {listed(info.formats)}", file=folder, fix=fix)
    present = [split for split in SPLITS if info.frames.get(split)]
    # A mix's subset, such as val-idd, begins with its split.
    wanted = [name if split_name(name) else name.partition("-")[0] for name in asked or ()]
    splits, frames = present if asked is None else default_splits(present, wanted, folder), []
    for split in splits:
        if kind == "semantic":
            place = stated.beside(f"semantic/{split}")
            found = _masks({file.name: file for file in Tree([Folder(*place)]).files().values()})
        else:
            found = _list_json(place := stated.beside(f"{kind}/{split}.json"), [kind], None).frames
        if len(found) != info.frames[split]:
            keys = stated.beside(f"splits/{split}.txt").read_lines()
            odd = sorted({frame_key(key) for key in keys} ^ {ref.key for ref in found})
            raise place.error(f"has {len(found):,} frames, not {info.frames[split]:,}", fix=f"Look at {listed(odd)}.")
        frames += [ref._replace(split=split) for ref in found]
    if asked and list(asked) != wanted:
        names = [source.name for source in info.sources]
        named = [(source_of(ref.key, names) or "", ref) for ref in frames]
        chosen = subset_filter(asked, named, folder)
        frames, splits = [ref for source, ref in named if chosen(source, ref)], list(asked)
    return LabelFiles(folder, kind, frames, info=info, splits=splits)


def source_of(key: str, sources: Collection[str]) -> str | None:
    """The source of a converted folder that a key belongs to. In a mix, its name begins the key."""
    matches = [name for name in sources if len(sources) == 1 or key.startswith(f"{name}-")]
    return max(matches, key=len, default=None)


def _list_folder(path: Path, files: Mapping[str, File], kinds: Sequence[str], masks: Path | None) -> LabelFiles:
    """Lists a folder of masks. Panoptic PNGs stand for the JSON file that is named like their folder, or lies in it."""
    frames = _masks(files)
    if "semantic" in kinds and frames and is_plain_grey(frames[0].file.read_bytes()):
        return LabelFiles(str(path), "semantic", frames)
    if (beside := File(f"{os.path.abspath(path)}.json")).exists() and is_panoptic(beside):
        return _list_json(beside, kinds, masks or path)
    inside = [file for file in files.values() if file.suffix == ".json"]
    inside = list(filter(is_panoptic, inside)) or ([] if frames and "semantic" in kinds else inside)
    if len(inside) > 1:
        raise UsageError(f"holds {listed(file.name for file in inside)}", file=path, fix="Name the JSON file to use.")
    if inside:
        return _list_json(inside[0], kinds, masks)
    if not frames:
        lossy = any(file.suffix in (".jpg", ".jpeg") for file in files.values())
        fix = "JPEG changes labels: save the masks as PNG." if lossy else ""
        raise DataError("holds no PNG masks and no JSON file", file=path, fix=fix)
    return LabelFiles(str(path), "semantic", frames)


def _masks(files: Mapping[str, File]) -> list[FrameRef]:
    return [
        listed_frame(file, ListedFrame(name)) for name, file in sorted(files.items()) if file.suffix in MASK_SUFFIXES
    ]


def _list_json(file: File, kinds: Sequence[str], masks: Path | None) -> LabelFiles:
    if "instances" in kinds and not is_panoptic(file):
        if not (index := index_instances(file)):
            raise file.error("has no `annotations`, so it is neither COCO instances nor a list of results")
        frames = [listed_frame(file, frame) for frame in index.checked().frames]
        return LabelFiles(
            str(file), "instances", frames, index.categories, _own_info(file, index.info), (), index.lists_images
        )
    index = index_panoptic(file).checked()
    if not index.frames:
        raise file.error("has no annotations")
    try:
        pngs = find_pngs(file, index.frames, Tree([masks]) if masks else None)
    except DataError as error:
        error.fix += f" Or name their folder with {option('masks')}."
        raise
    frames = list(map(listed_frame, pngs, index.frames))
    return LabelFiles(str(file), "panoptic", frames, index.categories, _own_info(file, index.info))


def _own_info(file: File, info: Any) -> DatasetInfo | None:
    """What a COCO file of ours says about its classes and sources, so that it scores the same wherever it lies."""
    if not isinstance(info, dict) or "labelmerge" not in info:
        return None
    try:
        return msgspec.convert(info["labelmerge"], DatasetInfo)
    except msgspec.ValidationError as error:
        raise file.error(f"its `info.labelmerge` is damaged: {error}", fix="Write the file again.") from None
