"""Decides which of Ultralytics' and Darknet's configs and class lists apply to each folder of YOLO labels."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from labelmerge.core.class_list import (
    ISAT_LIST,
    LABELME_IGNORE,
    MAX_TEXT_BYTES,
    ListedClass,
    agreed_classes,
)
from labelmerge.core.dataset_info import FILE_NAME
from labelmerge.core.split_words import is_part_of_dataset, split_words
from labelmerge.files.file import File
from labelmerge.files.folder import Folder
from labelmerge.files.photograph import DrawnOn
from labelmerge.policy.names import name_key
from labelmerge.sources import lossy_formats
from labelmerge.sources.class_lists import ClassLists, Lists
from labelmerge.sources.exports import ExportFiles
from labelmerge.sources.splits.lists import SplitList
from labelmerge.sources.stated_paths import stem_of
from labelmerge.sources.tools.base import plain_path
from labelmerge.sources.tools.yolo_config_file import (
    POSES,
    YAML_SUFFIXES,
    Config,
    check_count,
    describes_data,
    folders_named,
    is_config,
    is_label_studios,
    is_public,
    names_classes,
    read_config,
    read_names,
    stated_splits,
)
from labelmerge.sources.tools.yolo_paths import ConfigPaths

_OWN_LIST = re.compile(r"(classes|classification)\.txt|notes\.json|.*\.(names|labels|ya?ml)", re.IGNORECASE)
_ROBOFLOW_OBB = re.compile(rb"are annotated in [^\n]*(Oriented|OBB)")
_CLASS = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*(\d{1,4})\b", re.MULTILINE)


class RivalNames(NamedTuple):
    """Holds the classes of a config that differ from those in the nearest list of some labels."""

    nearest: File
    problem: str
    classes: list[ListedClass]


class YoloConfigs:
    """Finds the configs and class lists of some label files. Each folder of labels uses the nearest ones above it."""

    def __init__(self, paths: Sequence[str], files: ExportFiles) -> None:
        self._files, self._labels = files, {path: files[path] for path in paths}
        self._samples = list({file.folder: file for file in self._labels.values()}.values())
        self.lists = ClassLists(files.around, set(self._labels.values()), read_names)
        self.read: set[File] = set()
        """The class lists that some labels are read by."""
        self._list_files: dict[str, File] = {}
        self._taken: dict[File, set[File | str]] = {}
        """The label files and the names of frames that are in each config's splits."""
        self.drawn_on: dict[str, DrawnOn] = {}
        """How the photographs were oriented under the labels, for the folders whose class list shows the tool."""
        self._label_studio_homes: set[str] = set()
        homes = {folder.path: folder for file in self._samples for folder in files.around.folders(file)}
        self._configs: dict[str, list[Config]] = {path: [] for path in homes}
        self._apart: list[Config] = []
        self._paths = ConfigPaths(self._labels, files)
        self._place_configs(homes)
        self._same_but_for_split: dict[tuple[str, ...], list[Folder]] = {}
        for folder in homes.values():
            self._same_but_for_split.setdefault(_without_splits(folder), []).append(folder)
        self.classes = {file.folder: self._classes_of(file) for file in self._samples}
        """The classes of each folder of labels. Empty for a folder that has no list."""
        self.from_label_studio = {
            file.folder
            for file in self._samples
            if any(folder.path in self._label_studio_homes for folder in files.around.folders(file))
        }
        """The folders of labels that lie below a notes.json from Label Studio."""
        self.drawn_on.update((folder, "exif") for folder in self.from_label_studio)
        self.turned = {file.folder for file in self._samples if any(map(self._is_obb, files.around.folders(file)))}
        """The folders of labels whose rows of four points are said to be turned boxes."""

    def lossy_by_folder(self) -> dict[str, lossy_formats.LossyFormat | None]:
        """Returns, for each folder of labels, the format that it was exported in if that leaves out shapes."""
        return {file.folder: self._lossy_format(file) for file in self._samples}

    def _lossy_format(self, label: File) -> lossy_formats.LossyFormat | None:
        if label.folder in self.from_label_studio:
            return lossy_formats.STUDIO_YOLO
        configs = [config for folder in self._files.around.folders(label) for config in self._configs[folder.path]]
        stated = (lossy_formats.of_yolo_config(x.file.name, x.content) for x in (*configs, *self._apart))
        return next(filter(None, stated), lossy_formats.of_yolo_folder(self._files.around.names(label)))

    def _is_obb(self, folder: Folder) -> bool:
        readme = folder.files.get("README.roboflow.txt")
        if readme and _ROBOFLOW_OBB.search(readme.head(MAX_TEXT_BYTES)):
            return True
        return any(config.content.get("task") == "obb" for config in (*self._configs[folder.path], *self._apart))

    def _place_configs(self, homes: Mapping[str, Folder]) -> None:
        """Gives each config to the folder that its `path` names, or else to its own."""
        beside = (file for folder in homes.values() for file in folder.files.values())
        by_name: dict[str, list[Folder]] = {}
        for folder in homes.values():
            by_name.setdefault(folder.name, []).append(folder)
        elsewhere = []
        for file in filter(is_config, dict.fromkeys([*beside, *self._files.values()]) if homes else ()):
            config = read_config(file, homes.get(file.folder))
            if home := _named_home(config, by_name) or config.home:
                self._configs[home.path].append(config._replace(home=home))
            else:
                elsewhere.append(config)
        for path, configs in self._configs.items():
            self._configs[path] = [config for config in configs if config.file.name == "data.yaml"] or configs
        for path, configs in self._configs.items():
            if len(configs) > 1 or any(map(is_public, configs)):  # Other datasets' configs may lie beside its own.
                own = [config for config in configs if not is_public(config)]
                self._configs[path] = list(filter(self._finds_frames, configs)) or own
        if not any(map(describes_data, self._all_configs())):
            self._apart = _fitting_config([x for x in elsewhere if self._may_be_ours(x, by_name)], by_name)
        for config in self._all_configs():
            if "kpt_shape" in config.content:
                raise config.file.error(POSES)

    def _may_be_ours(self, config: Config, folders: Collection[str]) -> bool:
        """Tells a dataset's config from those of the public datasets that come with Ultralytics and Darknet."""
        if config.file.suffix in YAML_SUFFIXES:
            is_another = is_public(config) and not all(name in folders for name in folders_named(config)[-1:])
            return describes_data(config) and not is_another
        return any(self._paths.file_at(config, entry) for _, entry in stated_splits(config))

    def _finds_frames(self, config: Config) -> bool:
        splits = stated_splits(config)
        if not splits:
            return names_classes(config)
        return not all(self._paths.split_list(config, name, entry).missing for name, entry in splits)

    def _all_configs(self) -> list[Config]:
        return [*(config for some in self._configs.values() for config in some), *self._apart]

    def split_lists(self) -> Iterator[SplitList]:
        for config in self._all_configs():
            stated = stated_splits(config)
            validated = {entry for key, entry in stated if split_words(key).certain == "val"}
            for key, entry in stated:
                if split_words(key).certain != "test" or entry not in validated:  # many test on their val frames
                    yield self._paths.split_list(config, key, entry)

    def rival_names(self) -> dict[str, RivalNames]:
        """Returns each folder of labels that a config trains or tests on under other names than its nearest list's.

        Ultralytics and Darknet would read that folder by the config, but its own list may be what it was drawn by.
        """
        rivals: dict[str, RivalNames] = {}
        listed = {config.file: self._listed_by(config) for config in self._all_configs()}
        for folder, nearest in self._list_files.items():
            labels, own = self._paths.labels_in[folder], {one.id: one.name for one in self.classes[folder]}
            above = [config for home in self._files.around.folders(labels[0]) for config in self._configs[home.path]]
            for config in (*above, *self._apart):
                file, classes = listed[config.file]
                other = {x.id: x.name for x in classes if name_key(own.get(x.id, x.name)) != name_key(x.name)}
                if not other or not self._takes(config, labels):
                    continue
                if (number := _first_used(other, labels)) is not None:
                    check_count(config)
                    problem = f"says that {number} is '{own[number]}', but {file} says '{other[number]}'"
                    rivals.setdefault(folder, RivalNames(nearest, problem, classes))
        return rivals

    def _listed_by(self, config: Config) -> tuple[File, list[ListedClass]]:
        """Returns the classes of a config, with the file that has them: itself, or the one that it names."""
        if file := self._named_list(config):
            return file, read_names(file)
        return config.file, read_names(config.file) if names_classes(config) else []

    def _named_list(self, config: Config) -> File | None:
        name = config.content.get("names")
        return self._paths.file_at(config, plain_path(name)) if isinstance(name, str) else None

    def _takes(self, config: Config, labels: Sequence[File]) -> bool:
        """Tells whether a config's splits have any of these labels. A config without splits is for all below it."""
        if not (stated := stated_splits(config)):
            return True
        if config.file not in self._taken:
            splits = [self._paths.split_list(config, name, entry) for name, entry in stated]
            stems = (stem_of(plain_path(line)) for split in splits for line in split.lines)
            self._taken[config.file] = {*stems, *(file for split in splits for file in split.label_files)}
        taken = self._taken[config.file]
        return any(file in taken or file.name[:-4].casefold() in taken for file in labels)

    def _classes_of(self, label: File) -> list[ListedClass]:
        lists = self._lists_of(label)
        for config in (config for config in self._all_configs() if config.file in lists):
            check_count(config)
        agreed_classes(lists)
        self.read.update(lists)
        if any(file.name == ISAT_LIST and file.folder == label.folder for file in lists):
            self.drawn_on[label.folder] = "stored"
        classes = max(lists.values(), key=len, default=[])
        if lists:
            self._list_files[label.folder] = max(lists, key=lambda file: len(lists[file]))
        for file, listed in lists.items():
            own_names = {one.id: one.name for one in listed}
            if twice := next((one for one in listed if own_names[one.id] != one.name), None):
                problem = f"gives the id {twice.id} to both '{twice.name}' and '{own_names[twice.id]}'"
                raise file.error(problem, "layout", "Export the labels in a format that names their classes.")
            if any(one.name == LABELME_IGNORE or not one.in_masks for one in listed):
                fix = "Put the export's classes.txt or data.yaml beside it."
                raise file.error("is another tool's list, which does not say how YOLO numbers them", "layout", fix)
        return classes

    def _lists_of(self, label: File) -> Lists:
        """Takes the nearest of YOLO's own lists, and only then one that may have come from another tool.

        A list that stops short of the numbers in its labels yields to one further up that continues it.
        """
        folders = self._files.around.folders(label)
        levels = [self._lists_in(folder) or self._lists_of_other_splits(folder) for folder in folders]
        levels += [dict([listed]) for listed in map(self._listed_by, self._apart) if listed[1]]
        own = [{file: x for file, x in lists.items() if _OWN_LIST.fullmatch(file.name)} for lists in levels]
        nearest, *further = list(filter(None, own)) or list(filter(None, levels)) or [_written_list(folders[-1])]
        is_borrowed = not any(self._lists_in(folder).keys() & nearest.keys() for folder in folders)
        for lists in further:
            ours, theirs = _numbering(nearest), _numbering(lists)
            more = theirs.keys() - ours.keys()
            if ours.items() < theirs.items() and (
                is_borrowed or _first_used(more, self._paths.labels_in[label.folder]) is not None
            ):
                return lists
        return nearest

    def _lists_of_other_splits(self, folder: Folder) -> Lists:
        """Returns the list of labels/train for labels/val. LabelImg saves one list, and splitting leaves it behind."""
        others = [x for x in self._same_but_for_split[_without_splits(folder)] if not self._configs[x.path]]
        found = [lists for lists in map(self._lists_in, others) if lists] if len(others) > 1 else []
        return found[0] if found and all(_numbering(x) == _numbering(found[0]) for x in found) else {}

    def _lists_in(self, folder: Folder) -> Lists:
        """Returns a folder's lists. A config says which of several is meant."""
        lists, configs = self.lists.in_folder(folder), self._configs[folder.path]
        for config in configs:
            if file := self._named_list(config):
                return {file: read_names(file)}
        named = {config.file: read_names(config.file) for config in configs if names_classes(config)}
        lists = {file: classes for file, classes in lists.items() if file.suffix not in YAML_SUFFIXES}
        for notes in filter(is_label_studios, list(lists)):
            # Its classes.txt has the same names in the same order, but their lines need not be their ids.
            self._label_studio_homes.add(folder.path)
            names = [one.name for one in lists[notes]]
            lists = {file: x for file, x in lists.items() if file == notes or [one.name for one in x] != names}
        return named | lists


def _written_list(folder: Folder) -> Lists:
    """Returns the names for a folder that we wrote, such as yolo-detect/. Its YAML lies beside it."""
    beside = folder.parent.files if folder.name.startswith("yolo") else {}
    config = beside.get(f"{folder.name}.yaml") if FILE_NAME in beside else None
    return {config: read_names(config)} if config else {}


def class_numbers(file: File) -> set[int]:
    """Returns the numbers of the classes that a label file uses."""
    return set(map(int, _CLASS.findall(file.read_bytes())))


def _first_used(numbers: Collection[int], labels: Sequence[File]) -> int | None:
    """Returns one of the class numbers that these label files use, or None if they use none."""
    used = (class_numbers(file) for file in labels if file.exists())
    return next((number for own in used for number in sorted(own) if number in numbers), None)


def _numbering(lists: Lists) -> dict[int, str]:
    return {one.id: name_key(one.name) for classes in lists.values() for one in classes}


def _without_splits(folder: Folder) -> tuple[str, ...]:
    """Returns the names in a folder's path, with those of splits left blank."""
    return tuple("" if split_words(name).certain else name for name in re.split(r"[/\\]", folder.path))


def _fitting_config(configs: Sequence[Config], folders: Collection[str]) -> list[Config]:
    """Chooses among the configs that lie apart from the labels, which are in `folders` of these names.

    Returns none unless a single reading is left.
    """
    fits = [(len({*folders_named(config)}.intersection(folders)), not is_public(config)) for config in configs]
    own = [config for config, fit in zip(configs, fits, strict=True) if fit == max(fits)]
    readings = [(config.content.get("names"), stated_splits(config)) for config in own]
    return own[:1] if all(reading == readings[0] for reading in readings) else []


def _named_home(config: Config, by_name: Mapping[str, Sequence[Folder]]) -> Folder | None:
    """Returns the one folder of labels that has the last name in a config's `path`, unless the config lies in it."""
    name = posixpath.basename(plain_path(str(config.content.get("path") or "")))
    folders = by_name.get(name, ())
    is_inside = any(config.file.path.startswith(f"{folder.path}/") for folder in folders) and config.home
    return folders[0] if len(folders) == 1 and not is_part_of_dataset(name) and not is_inside else None
