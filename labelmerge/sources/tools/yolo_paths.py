"""Resolves the paths by which a YOLO config names its splits and its list of classes."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping, Sequence
from functools import cached_property

from labelmerge.core.keys import path_endings
from labelmerge.core.split_words import certain_split
from labelmerge.files.file import File
from labelmerge.files.folder import Folder
from labelmerge.sources.exports import ExportFiles
from labelmerge.sources.splits.lists import SplitList, read_list
from labelmerge.sources.stated_paths import is_image, stem_of
from labelmerge.sources.tools.base import plain_path
from labelmerge.sources.tools.yolo_config_file import (
    Config,
)

_ABSOLUTE = re.compile(r"/|[a-zA-Z]:/")


class ConfigPaths:
    """Finds the files and frames that the paths in a config mean. They are often paths of another machine."""

    def __init__(self, labels: Mapping[str, File], files: ExportFiles) -> None:
        self._labels, self._files = labels, files
        self._by_home: dict[str, dict[tuple[str, ...], list[File]]] = {}

    @cached_property
    def labels_in(self) -> dict[str, list[File]]:
        by_folder: dict[str, list[File]] = {}
        for file in self._labels.values():
            by_folder.setdefault(file.folder, []).append(file)
        return by_folder

    def split_list(self, config: Config, name: str, entry: str) -> SplitList:
        """Resolves a folder of images, an image, or a list of them. Its path is often another machine's."""
        home = config.home.path if config.home else ""
        is_partial = bool(config.home and self._files.around.is_beyond_roots(config.home))
        about = SplitList(name, config.file, [], home, declared=True, is_partial=is_partial)
        if is_image(entry):
            return about._replace(lines=[entry])
        if file := self.file_at(config, entry):
            return about._replace(file=file, lines=read_list(file))
        if labels := self._labels_under(config, entry):
            return about._replace(label_files=labels)
        if photographs := self._photographs_under(config, entry):
            return about._replace(lines=photographs)
        return about._replace(missing=entry, may_be_absent=bool(_ABSOLUTE.match(self._whole(config, entry))))

    @staticmethod
    def _whole(config: Config, entry: str) -> str:
        base = config.content.get("path")
        is_relative = isinstance(base, str) and not _ABSOLUTE.match(entry)
        return plain_path(posixpath.join(plain_path(str(base)), entry)) if is_relative else entry

    def file_at(self, config: Config, entry: str) -> File | None:
        """Finds a file by the longest ending of its path that exists here, or else by its name if that is unique."""
        place = config.home or Folder.of(config.file)
        beside = map(place.file, path_endings(self._whole(config, entry).lstrip("/")))
        if file := next((file for file in beside if file.exists()), None):
            return file
        top = f"{config.home.path}/" if config.home else ""
        namesakes = [x for x in self._texts_by_name.get(posixpath.basename(entry), ()) if x.path.startswith(top)]
        return namesakes[0] if len(namesakes) == 1 else None

    @cached_property
    def _texts_by_name(self) -> dict[str, list[File]]:
        by_name: dict[str, list[File]] = {}
        for path, file in self._files.items():
            if path not in self._labels and not is_image(path):
                by_name.setdefault(file.name, []).append(file)
        return by_name

    def _labels_under(self, config: Config, entry: str) -> list[File]:
        """Finds the labels of a folder of images: from the config's folder, or else anywhere below that."""
        folders = self._folders_below(config.home)
        whole = [part for part in self._whole(config, entry).casefold().split("/") if part not in ("", ".", "..")]
        own = [part for part in entry.casefold().split("/") if part not in ("", ".", "..")]
        if not own and not any(map(set(whole).intersection, folders)):
            return [file for labels in folders.values() for file in labels]
        for start in range(len(whole)):
            if found := [x for path, labels in folders.items() if _starts(path, whole[start:]) for x in labels]:
                return found
        end = own[-2:] if _ABSOLUTE.match(entry) else own
        return [
            x
            for path, labels in folders.items()
            if any(_starts(path[n:], end) for n in range(len(path)))
            for x in labels
        ]

    def _photographs_under(self, config: Config, entry: str) -> list[str]:
        """Finds the photographs in a folder of images whose labels were not divided with them."""
        end = [part for part in entry.casefold().split("/") if part not in ("", ".", "..")][-2:]
        top = f"{config.home.path}/" if config.home else ""
        inside = (x for x in self._with_undivided_labels if self._files[x].path.startswith(top))
        return [path for path in inside if end and path.casefold().split("/")[:-1][-len(end) :] == end]

    @cached_property
    def _with_undivided_labels(self) -> list[str]:
        """Returns the images that are named like a label file which lies in no split's folder."""
        undivided = (own for own in self.labels_in.values() if not certain_split(self._files.around.names(own[0])))
        stems = {file.name[:-4].casefold() for own in undivided for file in own}
        return [path for path in self._files if is_image(path) and stem_of(path) in stems] if stems else []

    def _folders_below(self, home: Folder | None) -> dict[tuple[str, ...], list[File]]:
        """Returns the label files below a config's home, or all if it has none, grouped by the folders on the way."""
        if (key := home.path if home else "") not in self._by_home:
            found = self._by_home[key] = {}
            for labels in self.labels_in.values():
                folders = list(reversed(self._files.around.folders(labels[0])))
                paths = [folder.path for folder in folders]
                if not home or key in paths:
                    below = folders[paths.index(key) + 1 if home else 1 :]
                    found.setdefault(tuple(folder.name.casefold() for folder in below), []).extend(labels)
        return self._by_home[key]


def image_of(path: str) -> str:
    """Returns the path of a label file's image without a suffix. As in Ultralytics, `labels` becomes `images`."""
    return "/images/".join(f"/{path[:-4]}".rsplit("/labels/", 1))[1:]


def _starts(path: Sequence[str], stated: Sequence[str]) -> bool:
    """Tells whether a folder of labels lies in a stated one, which may be that of their images."""
    pairs = zip(path, stated, strict=False)
    return len(stated) <= len(path) and all(own == name or (own, name) == ("labels", "images") for own, name in pairs)
