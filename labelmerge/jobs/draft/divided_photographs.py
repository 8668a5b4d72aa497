"""Finds the splits of a dataset whose owner has copied the photographs into train and val folders, without labels."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from labelmerge.core.frame import FrameRef
from labelmerge.core.split_words import split_words
from labelmerge.files.file import File
from labelmerge.sources.model_outputs import named_output_folders, output_folders
from labelmerge.sources.stated_paths import folder_of, is_photograph, stem_of


class Division(NamedTuple):
    """Holds pictures that are named like the frames, in folders whose paths differ only in their split."""

    folders: list[str]
    frames: list[FrameRef]
    """A frame without labels for each picture, in its folder's split."""


def divisions(refs: Sequence[FrameRef], files: Mapping[str, File]) -> list[Division]:
    """Returns the divisions of the frames' namesakes, if nothing else holds out any frame.

    A test folder alone is no division, since people copy some photographs there to try a model.
    """
    if any(ref.split != "train" for ref in refs):
        return []
    taken = {ref.image for ref in refs if ref.image}
    stems = {stem_of(image.name) for image in taken}
    labels = {ref.file for ref in refs}
    own = named_output_folders(path for path, file in files.items() if file in labels)
    by_folder: dict[str, list[File]] = defaultdict(list)
    for path, file in files.items():
        if file not in taken and is_photograph(path) and stem_of(path) in stems and output_folders(path) <= own:
            by_folder[folder_of(path)].append(file)
    found: dict[tuple[str, ...], Division] = defaultdict(lambda: Division([], []))
    for folder, pictures in sorted(by_folder.items()):
        names = folder.split("/")
        splits = [split_words(name).certain for name in names]
        if split := next(filter(None, reversed(splits)), None):
            division = found[tuple("*" if is_split else name for name, is_split in zip(names, splits, strict=True))]
            division.folders.append(folder)
            division.frames.extend(FrameRef(stem_of(x.name), split, {}, x) for x in pictures)
    return [one for one in found.values() if {ref.split for ref in one.frames} > {"train"}]
