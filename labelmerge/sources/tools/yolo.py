"""YOLO segmentation: a text file of polygons for each photograph, and a YAML file of names and splits."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from labelmerge.core.class_list import MAX_TEXT_BYTES, ListedClass, read_class_list, read_yolo_yaml
from labelmerge.core.frame import FrameRef, Record
from labelmerge.core.keys import SPLITS, path_endings
from labelmerge.encodings import outlines
from labelmerge.encodings.shapes import Drawing, Shape
from labelmerge.errors import DataError, listed
from labelmerge.files.file import File
from labelmerge.sources.base import Listing
from labelmerge.sources.tools.base import ROLE, ExportedFrame, Files, nearest, plain_path
from labelmerge.sources.tools.photographs import is_image, without_suffix
from labelmerge.sources.tools.shapes import ShapeTool

_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")
_NAMES = re.compile(rb"^(\xef\xbb\xbf)?names *:", re.MULTILINE)
_CLASS = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*(\d{1,4})\b", re.MULTILINE)
_MAX_SHARE = 1.5
"""Of a side. Tools write a little more than 1 at the border; pixels would be far more."""


class YoloNames(Record, frozen=True):
    by_id: dict[int, str]


class YoloLabels(ShapeTool):
    expects = "the folder with data.yaml, images/ and labels/"

    def annotation_files(self, files: Files) -> Iterable[str]:
        texts = [path for path, file in files.items() if file.suffix == ".txt" and file.name not in _LISTS]
        if in_folder := [path for path in texts if "labels" in path.split("/")[:-1]]:
            return in_folder
        images = {without_suffix(path) for path in files if is_image(path)}
        return [path for path in texts if path[:-4] in images or "/obj_" in f"/{path}"]

    def frames(self, paths: list[str], files: Files, listing: Listing) -> Iterator[ExportedFrame]:
        for config, members in _by_config(paths, files).items():
            with listing.collecting():
                content = read_yolo_yaml(files[config]) if config.endswith((".yaml", ".yml")) else {}
                if "kpt_shape" in content:
                    raise files[config].error("describes poses, whose lines would pass for polygons")
                names = YoloNames({one.id: one.name for one in _classes(files[config])}) if config else None
                listing.note("frames without class names, read by the policy's ids", 0 if config else len(members))
                subsets = _subsets(config, content, members, files, listing)
                for path in members:
                    image = _image_of(path)
                    name = image.rpartition("images/")[2]
                    beside = posixpath.relpath(f"/{image}", f"/{posixpath.dirname(path)}")
                    yield ExportedFrame(path, name, names, (beside,), subsets.get(path, ""), posixpath.dirname(name))

    def listed_classes(self, paths: list[str], files: Files) -> list[ListedClass]:
        if named := [one for config in _by_config(paths, files) if config for one in _classes(files[config])]:
            return named
        used = {int(number) for path in paths for number in _CLASS.findall(files[path].read_bytes())}
        return [ListedClass(number, f"value {number}") for number in sorted(used)]

    def contents(self, ref: FrameRef) -> list[tuple[str, str]]:
        return super().contents(ref) if ref.records else []

    def inputs(self, ref: FrameRef, instances: bool) -> list[File]:
        return [ref.file, ref.image] if ref.image else [ref.file]

    def parse(self, ref: FrameRef) -> Drawing:
        """Reads a shape from each line. Without a list of names, the classes are the policy's ids."""
        names = ref.record(ROLE, YoloNames).by_id if ref.records else {x.id: x.name for x in self.taxonomy}
        size, shapes = self.frame_size(ref), []
        for number, line in enumerate(ref.file.read_lines(), 1):
            if fields := line.split():
                try:
                    shapes.append(_shape(fields, names, size))
                except DataError as error:
                    raise error.in_file(ref.file, number) from None
        return Drawing(*size, shapes)


def _classes(file: File) -> list[ListedClass]:
    """Reads the names of the classes.

    In a text file a class's id is its line, whatever the line says, be it `30 km/h`.
    """
    if file.suffix in (".yaml", ".yml"):
        return read_class_list(file)
    try:
        lines = file.read_bytes(MAX_TEXT_BYTES).decode("utf-8-sig").strip().splitlines()
    except UnicodeDecodeError:
        raise file.error("is not UTF-8 text", fix="Save it as UTF-8.") from None
    if not all(map(str.strip, lines)):
        raise file.error("has an empty line, which tools count differently", fix="Remove it, or name that class.")
    return [ListedClass(number, line.strip()) for number, line in enumerate(lines)]


def _shape(fields: list[str], names: Mapping[int, str], size: tuple[int, int]) -> Shape:
    try:
        index, shares = float(fields[0]), np.array(fields[1:], np.float64)
    except ValueError:
        raise DataError(f"'{' '.join(fields)[:40]}' is not a class and numbers, with spaces between") from None
    if index not in names:
        raise DataError(f"the class {fields[0]} is not in the list of names")
    if len(shares) < 4 or len(shares) % 2:
        raise DataError(f"{len(shares)} numbers are neither a box nor a polygon", fix="Predictions are not labels.")
    if not abs(shares).max() <= _MAX_SHARE:
        raise DataError(f"the coordinate {abs(shares).max():g} is not between 0 and 1")
    # Ultralytics holds them as 32-bit floats, which decides the pixel at a tie.
    points = shares.astype(np.float32).reshape(-1, 2) * np.array(size, np.float32)
    if len(points) > 2:
        return Shape(names[int(index)], partial(outlines.opencv_spans, points))
    box = outlines.corners(*(points[0] - points[1] / 2), *(points[0] + points[1] / 2))
    return Shape(names[int(index)], partial(outlines.coco_polygon_spans, [box]), "boxes")


def _image_of(path: str) -> str:
    """The path of a label file's image, without a suffix. As in Ultralytics, the last `labels` becomes `images`."""
    return "/images/".join(f"/{path[:-4]}".rsplit("/labels/", 1))[1:]


def _by_config(paths: list[str], files: Files) -> dict[str, list[str]]:
    """The label files under each file that names classes, and under "" those that have none."""
    configs: dict[str, list[str]] = {}
    for path, file in files.items():
        if file.suffix in (".yaml", ".yml") and _NAMES.search(file.read_bytes()):
            configs.setdefault(posixpath.dirname(path), []).append(path)
    of_folder: dict[str, str] = {}
    members: dict[str, list[str]] = {}
    for path in paths:
        if (folder := posixpath.dirname(path)) not in of_folder:
            parts = folder.split("/")
            above = ("/".join(parts[:depth]) for depth in range(len(parts), -1, -1))
            found = next(filter(None, map(configs.get, above)), [])
            found = [one for one in found if posixpath.basename(one) == "data.yaml"] or found
            if len({tuple(read_class_list(files[one])) for one in found}) > 1:
                raise DataError(f"{listed(files[one] for one in found)} list other classes", fix="Keep one there.")
            of_folder[folder] = found[0] if found else nearest(files, path, _LISTS) or ""
        members.setdefault(of_folder[folder], []).append(path)
    return members


def _subsets(
    config: str, content: Mapping[str, Any], paths: list[str], files: Files, listing: Listing
) -> dict[str, str]:
    """The split that the YAML file gives each label file, by a folder of images or by a list of them.

    Its paths are often those of another machine, so the longest ending of each that exists here counts.
    """
    home = len(posixpath.dirname(config).split("/")) if "/" in config else 0
    under: dict[str, list[str]] = {}
    for path in paths:
        parts = _image_of(path).split("/")[home:]
        for depth in range(1, len(parts) + 1):
            under.setdefault("/".join(parts[:depth]), []).append(path)
    subsets: dict[str, str] = {}
    for split in SPLITS:
        stated = content.get(split)
        entries = [
            plain_path(one) for one in (stated if isinstance(stated, list) else [stated]) if isinstance(one, str)
        ]
        for entry in list(entries):
            if entry.endswith(".txt") and (found := nearest(files, config, [entry, posixpath.basename(entry)])):
                lines = files[found].read_lines()
                entries += [without_suffix(plain_path(line.strip())) for line in lines]
        named: set[str] = set()
        for entry in entries:
            named.update(next(filter(None, map(under.get, path_endings(entry))), ()))
        listing.note(f"frames read only once, though {config} lists them in two splits", len(named & subsets.keys()))
        subsets = dict.fromkeys(named, split) | subsets
    return subsets
