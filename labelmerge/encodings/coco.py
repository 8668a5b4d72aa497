"""Reads COCO panoptic JSON. A frame's segments stay text until they are asked for, so memory is the file's size.

Only the types are checked here. Repeated ids and missing areas pass, so that callers can find and report them.
"""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec

from labelmerge.core.keys import split_in
from labelmerge.encodings.colours import read_colours
from labelmerge.errors import DataError, listed
from labelmerge.files.file import File
from labelmerge.files.folder import Folder
from labelmerge.files.json_file import MAX_INDEX_BYTES, decode_json, read_json
from labelmerge.files.tree import Tree

ImageId = int | str

MAX_SEGMENTS_BYTES = 32 << 20
"""The limit for one frame's `segments_info`. Real ones have some tens of kB."""
_RELABEL = re.compile(rb'"old"\s*:')
_PEEK_BYTES = 1 << 22


class CocoSegment(msgspec.Struct, gc=False):
    id: int
    category_id: int
    iscrowd: int | bool = 0
    area: int | float | None = None
    bbox: list[int | float] | None = None


class CocoAnnotation(msgspec.Struct, gc=False):
    """One frame. `file_name` is its PNG of segment ids."""

    file_name: str
    segments_info: msgspec.Raw
    image_id: ImageId | None = None

    def segments(self) -> list[CocoSegment]:
        return decode_segments(self.segments_info)


class CocoImage(msgspec.Struct, gc=False):
    id: ImageId
    file_name: str = ""
    width: int | None = None
    height: int | None = None


class CocoRle(msgspec.Struct, gc=False):
    """A `segmentation` as run lengths."""

    size: tuple[int, int]
    """Height and width."""
    counts: str | list[int]


class CocoCategory(msgspec.Struct):
    id: int
    name: str = ""
    isthing: int | bool | None = None
    supercategory: str | None = None
    color: list[int] | str | None = None

    @property
    def names(self) -> list[str]:
        """Mapillary gives a readable `name`, and keeps the label's own, such as animal--bird, in `supercategory`."""
        full = self.supercategory or ""
        return [full, self.name] if "--" in full and "--" not in self.name else [self.name]


def class_names(categories: Iterable[CocoCategory]) -> dict[int, list[str]]:
    """Returns the names by which to recognise a file's policy. Cityscapes lists a licence plate, which has no pixels."""
    return {category.id: category.names for category in categories if category.name != "license plate"}


class CocoPanoptic(msgspec.Struct):
    """A COCO panoptic JSON file. A submission may have nothing but `annotations`."""

    annotations: list[CocoAnnotation]
    images: list[CocoImage] = []
    categories: list[CocoCategory] = []
    info: Any = None


def read_panoptic(file: File) -> CocoPanoptic:
    return read_json(file, CocoPanoptic, MAX_INDEX_BYTES)


def decode_segments(text: msgspec.Raw | bytes) -> list[CocoSegment]:
    """Decodes a frame's segments.

    `text` is an annotation's `segments_info`, which is cheap to send to a worker. The caller names the file.
    """
    if len(text) > MAX_SEGMENTS_BYTES:
        raise DataError(f"its `segments_info` is past the limit of {MAX_SEGMENTS_BYTES >> 20} MB")
    try:
        return decode_json(bytes(text), list[CocoSegment])
    except DataError as error:
        raise DataError(f"its `segments_info` is {error}", kind="panoptic") from None


def is_panoptic(file: File) -> bool:
    """Tells a panoptic index from COCO's other JSON files and from relabel files, without parsing those."""
    if file.suffix != ".json":
        return False
    tail, lists_images = b"", False
    with file.open() as stream:
        while block := stream.read(_PEEK_BYTES):
            text = tail + block
            if b'"segments_info"' in text:
                return not _RELABEL.search(text)
            if b'"segmentation"' in text or b'"caption"' in text:
                return False
            tail, lists_images = block[-32:], lists_images or b'"images"' in text
    if lists_images:  # an index that was cut short before its annotations must not pass for some other file
        read_json(file, msgspec.Raw, MAX_INDEX_BYTES)
    return False


def find_pngs(file: File, annotations: Sequence[CocoAnnotation], tree: Tree | None = None) -> list[File]:
    """The PNG of each annotation. They lie in one folder, of which some may be missing.

    That is the folder named like the JSON file; or else the one in `tree`, by default beside the file, that has them.
    """
    names = [clean_path(annotation.file_name) for annotation in annotations]
    stem = os.path.splitext(file.name)[0]
    usual = [file.beside(f"{stem}/{name}") for name in names]
    if not tree and any(png.exists() for png in usual):
        return usual
    depth = 1 + max((name.count("/") for name in names), default=0)
    files = tree.files() if tree else Tree([Folder.of(file)]).files(depth, archives=False)
    for wanted in names, [posixpath.basename(name) for name in names]:
        if places := folders_of(files, wanted):
            folder = _choose_folder(file, annotations, wanted, places, files)
            at_hand = {name: places[name][folder] for name in wanted if folder in places.get(name, ())}
            first, known = next(iter(at_hand.items()))
            return [at_hand.get(name) or known.beside("../" * first.count("/") + name) for name in wanted]
    if not names:
        return []
    raise file.error(f"its PNGs, such as {names[0]}, are not here", "orphan", _where_they_go(file))


def clean_path(name: str) -> str:
    return name.replace("\\", "/").removeprefix("./")


def folders_of(files: Mapping[str, File], names: Iterable[str]) -> dict[str, dict[str, File]]:
    """For each of these relative paths that is at hand, its file in each folder that has one."""
    wanted = set(names)
    depths = {name.count("/") + 1 for name in wanted}
    places: dict[str, dict[str, File]] = {}
    for path, file in files.items():
        parts = path.split("/")
        for depth in depths:
            if (name := "/".join(parts[-depth:])) in wanted:
                places.setdefault(name, {})["/".join(parts[:-depth])] = file
    return places


def _choose_folder(
    file: File,
    annotations: Sequence[CocoAnnotation],
    names: Sequence[str],
    places: Mapping[str, Mapping[str, File]],
    files: Mapping[str, File],
) -> str:
    """Chooses the folder of a JSON file's PNGs. Photographs and other masks may have the same names."""
    path = next((path for path, other in files.items() if other == file), file.name)
    folders = sorted({folder for found in places.values() for folder in found})
    if (stem := posixpath.splitext(path)[0]) in folders:
        return stem
    if (shared := posixpath.join(posixpath.dirname(path), file.name.partition("-")[0])) in folders:
        return shared  # a mix has val-idd.json beside val/
    split = split_in(path)
    folders = [f for f in folders if f"{f}.json" not in files and (not split or split_in(f) in (None, split))]

    def has_the_segments(folder: str) -> bool:
        frame, name = next(pair for pair in zip(annotations, names, strict=True) if folder in places.get(pair[1], ()))
        try:
            ids = set(read_colours(places[name][folder])[1]) - {0}
            return bool(ids) and ids <= {row.id for row in frame.segments()}
        except DataError:
            return False

    if len(folders) > 1:
        folders = list(filter(has_the_segments, folders)) or folders
    if posixpath.dirname(path) in folders:
        return posixpath.dirname(path)
    if len(folders) != 1:
        problem = (
            f"its PNGs may be those in {listed(folders)}" if folders else f"its PNGs, such as {names[0]}, are not here"
        )
        raise file.error(problem, "layout", _where_they_go(file))
    return folders[0]


def _where_they_go(file: File) -> str:
    return f"Put them beside it, in a folder named {os.path.splitext(file.name)[0]}."
