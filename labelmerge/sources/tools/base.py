"""What the readers of all tools share: keys, splits, photographs, and matching an export's class names to labels."""

from __future__ import annotations

import os
import posixpath
import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping
from fnmatch import fnmatch
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from labelmerge.core.class_list import CLASS_LIST_NAMES, LABELME_IGNORE, ListedClass
from labelmerge.core.frame import FrameRef, Record
from labelmerge.errors import DataError, listed
from labelmerge.files.file import File
from labelmerge.files.folder import unpacked_paths
from labelmerge.files.tree import Tree
from labelmerge.policy import Label, Taxonomy
from labelmerge.policy.names import name_key
from labelmerge.sources.base import Listing, Source
from labelmerge.sources.listing import UNLABELLED
from labelmerge.sources.tools.options import COMMON_OPTIONS, option_hint, tool_options
from labelmerge.sources.tools.photographs import (
    PhotographFit,
    PhotographIndex,
    is_photograph,
    shared_start,
    split_among,
    without_suffix,
)

ROLE = "annotations"
Files = Mapping[str, File]
"""By their paths from the root, with forward slashes."""

_ROBOFLOW_COPY = re.compile(r"(.+?)(_[a-z]{3,4})?\.rf\.[0-9a-zA-Z]{20,32}")
_DOCUMENT = re.compile(rb"(\xef\xbb\xbf)?\s*[\[{<][^\0]")
_MAX_DEPTH = 16
_NO_SUBSET = ("", "default")


class ExportedFrame(NamedTuple):
    """One frame as a tool's export lists it."""

    path: str
    """The file of its annotations."""
    name: str
    """What the export calls it, perhaps with folders and an image's suffix."""
    record: Record | None = None
    photographs: tuple[str, ...] = ()
    """Paths to look for, best first, where those differ from `name`."""
    subset: str = ""
    group: str = ""
    labelled: bool = True
    other_files: Mapping[str, File] = {}


class Tool(Source):
    """Reads one tool's export. Classes are matched to the policy's labels by name, so ids may differ between files."""

    option_names: ClassVar[tuple[str, ...]] = COMMON_OPTIONS
    suffix: ClassVar[str] = ""
    """That of the annotation files, where they are told from others by their first bytes."""

    def __init__(self, taxonomy: Taxonomy, asked_for: str = "", options: Mapping[str, Any] | None = None) -> None:
        super().__init__(taxonomy, asked_for, options)
        self.settings = tool_options(self.options, taxonomy)

    @abstractmethod
    def annotation_files(self, files: Files) -> Iterable[str]:
        """The paths of the files that this tool wrote, found cheaply."""

    @abstractmethod
    def frames(self, paths: list[str], files: Files, listing: Listing) -> Iterable[ExportedFrame]:
        """The frames of those annotation files. Notes and faults go to `listing`."""

    def listed_classes(self, paths: list[str], files: Files) -> list[ListedClass]:
        """The classes that the export declares, used or not."""
        return []

    def contents(self, ref: FrameRef) -> Iterable[tuple[str, str]]:
        """The class and the kind of each of a frame's shapes, where that can be told without drawing."""
        return ()

    def chosen_files(self, files: Files) -> list[str]:
        if self.only_files:
            return [path for path, file in files.items() if file in self.only_files]
        pattern = self.settings.annotations
        return list(self.annotation_files(files if pattern == "*" else _matching(files, pattern)))

    def scan(self, tree: Tree) -> Listing:
        listing, files = Listing(self), export_files(tree)
        frames = list(self.frames(paths := self.chosen_files(files), files, listing))
        if not self.only_files:
            self._account_for_others(set(paths), files, listing)
        splits = self._splits(frames, files, split_among(root.name for root in tree.roots[:1]), listing)
        keys = _keys(frames, splits)
        images = self._photographs(frames, splits, files, listing)
        several_groups = len({frame.group for frame in frames}) > 1
        for frame, key, split, image in zip(frames, keys, splits, images, strict=True):
            copy = _ROBOFLOW_COPY.fullmatch(key)  # Its augmented copies of one photograph must stay together.
            ref = FrameRef(key, split, {}, files.get(image), copy[1] if copy else frame.group if several_groups else "")
            if frame.labelled:
                records = {ROLE: frame.record} if frame.record else {}
                listing.refs.append(
                    ref._replace(labels={ROLE: files[frame.path], **frame.other_files}, records=records)
                )
            elif image:
                listing.unlabelled.append(ref)
        return listing

    def label_named(self, name: str, file: File) -> Label:
        label, void = self.taxonomy.find(name), self.taxonomy.void
        if name_key(name) == "background" and (label is None or label.means == void.means):
            return self.taxonomy.unpainted
        if label or name == LABELME_IGNORE:
            return label or void
        raise DataError(self.taxonomy.unknown(name), file=file, fix="Add it to the policy, as a label or an alias.")

    def has_objects(self, label: Label) -> bool:
        """Whether the label's shapes are objects. A class that its taxonomy lacks may be a thing in the target."""
        return label.thing or label.name in self._own_things

    @cached_property
    def _own_things(self) -> frozenset[str]:
        void = self.taxonomy.void
        unstated = (self.taxonomy[label.name] for label in self.taxonomy.spec.labels if label.thing is None)
        return frozenset(label.name for label in unstated if label.means == void.means and label is not void)

    def _account_for_others(self, chosen: set[str], files: Files, listing: Listing) -> None:
        """Notes the files that were not recognised, and adds a fault for each that looks damaged."""
        others = {
            path: file
            for path, file in _matching(files, self.settings.annotations).items()
            if file.suffix == self.suffix != "" and path not in chosen and file.name not in CLASS_LIST_NAMES
        }
        listing.note(f"files passed over as not of this layout, such as {min(others, default='')}", len(others))
        for file in others.values():
            if not _DOCUMENT.match(beginning(file)):
                fix = f"Export it again, move it away, or {option_hint('annotations: PATTERN')}."
                listing.faults.append(DataError(f"is not UTF-8 {self.suffix[1:].upper()}", file=file, fix=fix))

    def _splits(self, frames: list[ExportedFrame], files: Files, of_root: str | None, listing: Listing) -> list[str]:
        own = {name.casefold(): split for name, split in self.settings.splits.items()}
        subsets = {frame.subset for frame in frames}
        known: dict[tuple[str, str], str | None] = {}
        splits = []
        for frame in frames:
            place = posixpath.dirname(frame.path), frame.subset
            if place not in known:
                names = [*place[0].casefold().split("/"), frame.subset.casefold()]
                known[place] = next((own[name] for name in names[::-1] if name in own), None) or split_among(names)
                if not known[place] and frame.subset not in _NO_SUBSET and len(subsets) > 1:
                    fix = f"To say which it is, {option_hint(f'splits: {{{frame.subset}: train}}')}."
                    listing.faults.append(
                        DataError(f"the subset '{frame.subset}' is no split", file=files[frame.path], fix=fix)
                    )
            splits.append(known[place] or split_among(frame.name.split("/")[:-1]) or of_root)
        if any(splits):
            listing.note("frames put into train because nothing names their split", splits.count(None))
        return [split or "train" for split in splits]

    def _photographs(self, frames: list[ExportedFrame], splits: list[str], files: Files, listing: Listing) -> list[str]:
        paths = [path for path in _matching(files, self.settings.images) if is_photograph(path)]
        photographs = PhotographIndex(paths)
        claims, bases = [], Counter(posixpath.basename(name) for name in {frame.name for frame in frames})
        for frame, split in zip(frames, splits, strict=True):
            *above, base = frame.name.split("/")
            clip = above[-1] if above and bases[base] > 1 else ""  # clip1/0.jpg is not the photograph of clip2/0.jpg
            found, fit = photographs.find(frame.photographs or [frame.name], frame.path, split, clip)
            if len(found) > 1:
                fix = f"Remove all but one, or {option_hint('images: ' + _quoted_folder(found[0]))}."
                problem = f"'{frame.name}' could be any of the photographs {listed(found)}"
                listing.faults.append(DataError(problem, file=files[frame.path], fix=fix))
            claims.append((found[0] if found else "", fit))
        # A frame whose own photograph is missing must not get that of its namesake in another split.
        best: dict[str, tuple[PhotographFit, ExportedFrame]] = {}
        for frame, (path, fit) in zip(frames, claims, strict=True):
            if path and (path not in best or fit > best[path][0]):
                best[path] = fit, frame
        for frame, (path, fit) in zip(frames, claims, strict=True):
            if path and fit == best[path][0] and frame is not (other := best[path][1]):
                problem = f"is the photograph of both '{other.name}' in {other.path} and '{frame.name}' in {frame.path}"
                listing.faults.append(
                    DataError(problem, file=files[path], fix=f"Remove one, or {option_hint('annotations: PATTERN')}.")
                )
        folders = {posixpath.dirname(path) for path in best}
        spare = sum(path not in best and posixpath.dirname(path) in folders for path in paths)
        listing.note(UNLABELLED, spare + sum(not frame.labelled for frame in frames))
        return [path if path and fit == best[path][0] else "" for path, fit in claims]


def export_files(tree: Tree) -> Files:
    """An export's files by path. Several exports, such as a zip for each task, are each kept in their own folder."""
    try:
        return tree.files(_MAX_DEPTH)
    except DataError as error:
        if error.kind != "layout":
            raise
    found = list(tree.walk(_MAX_DEPTH))
    unpacked = {file.path for _, file in found if file.on_disk}
    top = os.path.commonpath([root.parent.path for root in tree.roots])
    return {
        plain_path(os.path.relpath(str(file), top)): file
        for _, file in found
        if file.on_disk or unpacked.isdisjoint(unpacked_paths(file))
    }


def plain_path(stated: str) -> str:
    return posixpath.normpath(stated.replace("\\", "/"))


def nearest(files: Files, path: str, names: Iterable[str]) -> str | None:
    """The file with one of these names in the folder of `path`, or else in the closest folder above."""
    parts = path.split("/")
    paths = ("/".join([*parts[:depth], name]) for depth in reversed(range(len(parts))) for name in names)
    return next(filter(files.__contains__, paths), None)


def beginning(file: File, size: int = 4096) -> bytes:
    with file.open() as stream:
        return stream.read(size)


def _matching(files: Files, pattern: str) -> Files:
    if pattern == "*":
        return files
    return {path: file for path, file in files.items() if fnmatch(path, pattern) or fnmatch(path, f"*/{pattern}")}


def _quoted_folder(path: str) -> str:
    return f'"{posixpath.join(posixpath.dirname(path), "*" + posixpath.splitext(path)[1])}"'


def _keys(frames: list[ExportedFrame], splits: list[str]) -> list[str]:
    """Each frame's bare name or, if that does not tell all frames apart, with the fewest prefixes that do."""
    names = [without_suffix(frame.name).split("/") for frame in frames]
    names = [[part for part in name if part.strip(".")] or ["frame"] for name in names]
    folders = [frame.path.replace(".zip/", "/").split("/")[:-1] for frame in frames]
    shared = shared_start(folders)
    choices = (
        ([name[-1]] for name in names),
        (name[-2:] for name in names),
        iter(names),
        ([split, *name] for split, name in zip(splits, names, strict=True)),
        ([*folder[shared:], *name] for folder, name in zip(folders, names, strict=True)),
    )
    for choice in choices:
        keys = ["_".join(parts) for parts in choice]
        if len(set(map(str.casefold, keys))) == len(keys):
            return keys
    return [name[-1] for name in names]
