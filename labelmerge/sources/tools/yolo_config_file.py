"""Reads one of Ultralytics' data.yaml or Darknet's obj.data, and the lists of names that go with them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec

from labelmerge.core.class_list import (
    MAX_TEXT_BYTES,
    ListedClass,
    may_be_class_list,
    read_class_list,
    read_yolo_yaml,
)
from labelmerge.core.split_words import split_words
from labelmerge.errors import DataError
from labelmerge.files.file import File
from labelmerge.files.folder import Folder
from labelmerge.files.json_file import read_json
from labelmerge.sources.splits.lists import read_list
from labelmerge.sources.surroundings import distinguishing_names
from labelmerge.sources.tools.base import plain_path
from labelmerge.sources.tools.label_studio_project import CONTRIBUTOR
from labelmerge.sources.tools.orientation import coco_contributor

POSES = "describes poses, whose lines would pass for polygons"
YAML_SUFFIXES = (".yaml", ".yml")
_CONFIG_KEY = re.compile(rb"(^(\xef\xbb\xbf)?|[\r\n])(names|nc|classes) *[:=]")


class Config(NamedTuple):
    file: File
    content: Mapping[str, Any]
    home: Folder | None
    """The folder whose labels the config applies to. None if it lies apart from the labels, and applies to all."""


def describes_data(config: Config) -> bool:
    """Tells a dataset's config from a model's or a training run's, which may also have `nc` or `classes`."""
    return bool(config.content.get("names") or stated_splits(config))


def is_public(config: Config) -> bool:
    """Tells whether a config may be one that comes with Ultralytics. People's own are often edited copies of those."""
    return "download" in config.content


def folders_named(config: Config) -> list[str]:
    """Returns the folders on the way to a config's first split, without those such as images and train."""
    entry = next((path for _, path in stated_splits(config)), "")
    names = f"{plain_path(str(config.content.get('path') or ''))}/{entry}".split("/")
    return [name for name in distinguishing_names(names) if name.strip(".") and not name.endswith(".txt")]


class _NotedClass(msgspec.Struct):
    keypoints: list[str] = []


class _Notes(msgspec.Struct):
    info: Any = None
    categories: list[_NotedClass] = []


def is_label_studios(file: File) -> bool:
    """Tells whether a file is Label Studio's notes.json. Raises if its labels are poses."""
    if file.name.lower() != "notes.json":
        return False
    try:
        notes = read_json(file, _Notes)
    except DataError:
        return False
    if any(one.keypoints for one in notes.categories):
        raise file.error(POSES)
    return coco_contributor(notes.info) == CONTRIBUTOR


def is_config(file: File) -> bool:
    if not file.path[-5:].lower().endswith((*YAML_SUFFIXES, ".data")) or file.size() > MAX_TEXT_BYTES:
        return False
    return file.name.lower() == "data.yaml" or bool(_CONFIG_KEY.search(file.read_bytes()))


def stated_splits(config: Config) -> list[tuple[str, str]]:
    """Returns each key such as train, valid or minival with each path that it has."""
    stated = {key: paths for key, paths in config.content.items() if _is_subset(key, paths)}
    pairs = ((key, path) for key, paths in stated.items() for path in (paths if isinstance(paths, list) else [paths]))
    return [(key, plain_path(path)) for key, path in pairs if isinstance(path, str) and path not in ("", "null", "~")]


def _is_subset(key: str, paths: object) -> bool:
    """Tells whether a key names a split. CVAT also writes one for any other subset, such as `night: night.txt`."""
    is_cvats = paths in (f"{key}.txt", f"data/{key}.txt") and not may_be_class_list(f"{key}.txt")
    return is_cvats or bool(split_words(key).certain and key.isalpha())


def read_config(file: File, home: Folder | None) -> Config:
    if file.suffix not in YAML_SUFFIXES:
        pairs = (line.partition("=") for line in read_list(file) if "=" in line and line[0] != "#")
        return Config(file, {key.strip(): value.strip() for key, _, value in pairs}, home)
    if not (content := read_yolo_yaml(file)):
        raise file.error("states no classes and no splits", fix="Export it again, or remove it.")
    return Config(file, content, home)


def names_classes(config: Config) -> bool:
    return config.file.suffix in YAML_SUFFIXES and bool(config.content.get("names"))


def check_count(config: Config) -> None:
    """Raises if the number of a config's names differs from `nc`, since later names may then have wrong ids."""
    count = str(config.content.get("nc", ""))
    classes = read_names(config.file) if count.isdecimal() and names_classes(config) else []
    if classes and count.lstrip("0") != str(len(classes)):
        fix = "Correct `names`, or `nc` if the names are right. Ultralytics refuses this too."
        raise config.file.error(f"says `nc: {count[:9]}` but names {len(classes)} classes", "layout", fix)


def read_names(file: File) -> list[ListedClass]:
    """Reads the names of the classes.

    In a text file, a class's id is its line number, even if the line starts with a number, as `30 km/h` does.
    """
    if file.suffix not in (".txt", ".names", ".labels") or file.name.lower() in ("labelmap.txt", "label_colors.txt"):
        return read_class_list(file)
    try:
        lines = file.read_bytes(MAX_TEXT_BYTES).decode("utf-8-sig").strip().splitlines()
    except UnicodeDecodeError:
        raise file.error("is not UTF-8 text", fix="Save it as UTF-8.") from None
    if not all(map(str.strip, lines)):
        raise file.error("has an empty line, which tools count differently", fix="Remove it, or name that class.")
    return [ListedClass(number, line.strip()) for number, line in enumerate(lines)]
