"""Finds the photograph of each frame of an export, which names it by a path from another machine."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from labelmerge.core.keys import path_endings, split_name
from labelmerge.files.patterns import IMAGE_EXTENSIONS

_SUFFIXES = tuple(f".{extension}" for extension in IMAGE_EXTENSIONS)
_MASK = re.compile(r"(^|/)((Segmentation(Class|Object)\w*|masks?(_\w+)?)/.*|label(_viz)?|[^/]*_mask)\.png$")
_YEAR = re.compile(r"\d{4}$")


def is_image(path: str) -> bool:
    return path.lower().endswith(_SUFFIXES)


def is_photograph(path: str) -> bool:
    return is_image(path) and not _MASK.search(path)


def shared_start(paths: Sequence[Sequence[str]]) -> int:
    """The number of leading folders that all these paths have in common."""
    return sum(1 for _ in takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False)))


def without_suffix(path: str) -> str:
    """Removes an image's suffix. Other dots stay, since names such as Roboflow's have some."""
    return path.rpartition(".")[0] if is_image(path) else path


def split_among(names: Iterable[str]) -> str | None:
    """The split that the last fitting name stands for. COCO adds a year."""
    return next(filter(None, (split_name(_YEAR.sub("", name)) for name in reversed(list(names)))), None)


class PhotographFit(NamedTuple):
    """How well a photograph fits a frame. Earlier fields count more."""

    exact: bool = False
    named_folders: int = 0
    same_split: int = 0
    folders_shared: int = 0


class PhotographIndex:
    """The images of a tree, by every ending of their paths, with and without the suffix."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._whole: dict[str, list[str]] = defaultdict(list)
        self._by_ending: dict[str, list[str]] = defaultdict(list)
        for path in paths:
            for form in (path.casefold(), without_suffix(path).casefold()):
                self._whole[form].append(path)
                for ending in path_endings(form):
                    self._by_ending[ending].append(path)

    def find(self, names: Sequence[str], beside: str, split: str, folder: str = "") -> tuple[list[str], PhotographFit]:
        """The images that best fit the first name that any fits. `beside` is the path of the annotation file.

        `folder` must be among the parts of the name that match, unless the name leads straight to it.
        """
        folders = beside.split("/")[:-1]
        for name in map(str.casefold, names):
            if exact := self._whole.get(posixpath.normpath(posixpath.join(*folders, name).casefold())):
                return exact, PhotographFit(exact=True)
            for ending in path_endings(name):
                if folder and folder.casefold() not in ending.split("/"):
                    break
                fits = {
                    path: PhotographFit(
                        False, ending.count("/"), _suits(path, split), shared_start([path.split("/"), folders])
                    )
                    for path in self._by_ending.get(ending, ())
                }
                if fits:
                    best = max(fits.values())
                    return [path for path, fit in fits.items() if fit == best], best
        return [], PhotographFit()


def _suits(path: str, split: str) -> int:
    found = split_among(path.split("/")[:-1])
    return 0 if found is None else 1 if found == split else -1
