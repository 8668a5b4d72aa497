"""Works out the layout and the classes of a plain folder of masks."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import product
from typing import Any, NamedTuple

from labelmerge.core.class_list import ListedClass, agreed_classes, read_class_list
from labelmerge.core.sampling import evenly_spaced
from labelmerge.encodings.coco import is_panoptic
from labelmerge.encodings.colours import packed, read_colours
from labelmerge.encodings.ids import read_ids
from labelmerge.encodings.pixels import decode_pixels, has_colour
from labelmerge.errors import DataError, listed
from labelmerge.files.file import File
from labelmerge.files.patterns import IMAGE_EXTENSIONS
from labelmerge.files.tree import Tree
from labelmerge.jobs.draft.patterns import Series, find_series
from labelmerge.jobs.draft.policy_text import Findings
from labelmerge.policy import IGNORE
from labelmerge.policy.schema import MAX_LABELS
from labelmerge.sources.class_lists import ClassLists, Lists
from labelmerge.sources.surroundings import Surroundings

MAX_SAMPLED = 300
"""The masks that are opened to see which values occur."""
_MAX_RUN_SHARE = 0.2
"""Of a mask's pixels. In a photograph nearly every pixel starts a run."""
_FEW_VALUES = 32
_LIST_NAME = re.compile(r"(class|label|categor|config).*\.(json|csv|tsv|txt)$", re.IGNORECASE)
_PHOTOGRAPHS = re.compile(r"(?<![a-z])(images?|imgs?|photos?|leftimg8bit)(?![a-z])", re.IGNORECASE)
_MASKS = re.compile(r"mask|label|annot|seg|sem|(?<![a-z])gt", re.IGNORECASE)
_NOT_CLASSES = re.compile(r"inst|object|panoptic|depth|disparity|flow|pred|vi[sz]", re.IGNORECASE)


class _Choice(NamedTuple):
    """The series of images that a draft reads, and those that it could have read instead."""

    masks: list[Series]
    photographs: list[Series]
    others: list[Series]


def examine_masks(tree: Tree) -> Findings:
    """Finds the masks of a folder, their photographs, their encoding and their classes."""
    files = {tree.shown(file): file for file in tree.files().values()}  # Patterns name the archives within a root.
    if panoptic := next((file for file in files.values() if file.suffix == ".json" and is_panoptic(file)), None):
        return Findings(read_class_list(panoptic), "coco-panoptic", f"Found COCO panoptic data: {panoptic}.")
    choice = _choose_series(files, tree)
    masks = [files[path] for one in choice.masks for path in one.paths]
    sample, lists = evenly_spaced(masks, MAX_SAMPLED), _lists(masks, tree)
    encoding = _encoding(sample, lists)
    classes, remarks = _classes(lists, sample, encoding)

    lines = [f"Masks: {_described(choice.masks)}"]
    lines += [f"Photographs: {_described(choice.photographs) or 'none fit the masks'}"]
    hints = [f"Not chosen: {_described(choice.others)}"] if choice.others else []
    if encoding == "red":
        hints.append("The class seems to be in red. If green and blue number the objects, add `instance: 256 * G + B`.")
    return Findings(classes, _layout(choice, encoding), "\n".join(lines + hints), hints, remarks)


def _choose_series(files: Mapping[str, File], tree: Tree) -> _Choice:
    images = [path for path, file in files.items() if file.suffix[1:] in IMAGE_EXTENSIONS]
    series = find_series(images, lambda path: _is_mask(path, files[path]))
    candidates = sorted((one for one in series if one.is_mask), key=lambda one: _rank(one, files))
    if not candidates:
        fix = "Give the folder that holds them, or a list of classes."
        raise DataError("has no masks, and no export of an annotation tool that labelmerge reads", file=tree, fix=fix)
    best = _apart(one for one in candidates if _are_alike(one, candidates[0]))
    masks, fitting = _paired(best, [one for one in series if not one.is_mask])
    photographs = _apart(fitting)
    others = [*(one for one in candidates if one not in best), *(one for one in fitting if one not in photographs)]
    return _Choice(masks, photographs, others)


def _paired(masks: list[Series], photos: list[Series]) -> tuple[list[Series], list[Series]]:
    """Returns the masks and the photographs that fit them. If none fit, either side may drop its names' prefix."""
    for bare, bare_photos in product(*((some, [one.without_start() for one in some]) for some in (masks, photos))):
        if fitting := _fitting(bare_photos, bare):
            return bare, fitting
    return masks, []


def _fitting(photographs: Iterable[Series], masks: Iterable[Series]) -> list[Series]:
    """Returns the series of photographs that share frames with the masks, the best first."""
    keys = set().union(*(one.keys for one in masks))
    return sorted((one for one in photographs if one.keys & keys), key=lambda one: -len(one.keys & keys))


def _encoding(sample: Sequence[File], lists: Lists) -> str:
    """Tells whether masks give their classes by index, by colour or in the red channel."""
    if not _any_in_colour(sample):
        return "index"
    has_colours = any(one.color for classes in lists.values() for one in classes)
    return "red" if not has_colours and _class_is_red(sample) else "color"


def _layout(choice: _Choice, encoding: str) -> dict[str, Any]:
    layout: dict[str, Any] = {}
    for key, some in ("masks", choice.masks), ("images", choice.photographs):
        if some:
            layout[key] = some[0].pattern if len(some) == 1 else [one.pattern for one in some]
    return layout | {"encoding": {"class": "R"} if encoding == "red" else encoding}


def _class_is_red(masks: Sequence[File]) -> bool:
    """Tells whether the reds are several small numbers, as in simulators' masks. No palette is that dark."""
    reds = set().union(*(_values(file, "red") for file in evenly_spaced(masks, 5))) - {IGNORE}
    return len(reds) > 3 and max(reds) < 64


def _values(file: File, encoding: str, known: Collection[int] = ()) -> Iterable[int]:
    if encoding == "index":
        return read_ids(file, known)[1]
    colours = read_colours(file)[1]
    return {colour & 255 for colour in colours} if encoding == "red" else colours


def _described(series: Iterable[Series]) -> str:
    return listed(f"{one.pattern} ({len(one.paths):,})" for one in series)


def _are_alike(one: Series, other: Series) -> bool:
    return (one.ending, one.folders[-1:]) == (other.ending, other.folders[-1:])


def _apart(series: Iterable[Series]) -> list[Series]:
    """Returns the series that share no frame with one taken before them."""
    taken: list[Series] = []
    for one in series:
        if all(one.keys.isdisjoint(other.keys) for other in taken):
            taken.append(one)
    return taken


def _is_mask(path: str, file: File) -> bool:
    """Tells a mask by its pixels. In a folder of images none is one, since rendered photographs may be as flat."""
    folder = posixpath.dirname(path)
    words = _PHOTOGRAPHS.split(folder if _MASKS.search(posixpath.basename(folder)) else path)  # as in masks/IMG_1.png
    if file.suffix in (".jpg", ".jpeg") or (words[1:] and not _MASKS.search(words[-1])):
        return False
    try:
        runs, values, *_ = file.parse(decode_pixels)
    except DataError:
        return False
    return len(values) <= _FEW_VALUES or len(runs.ends) < _MAX_RUN_SHARE * runs.width * runs.height


def _any_in_colour(masks: Sequence[File]) -> bool:
    return any(map(_in_colour, evenly_spaced(masks, 5)))


def _in_colour(file: File) -> bool:
    pixels = file.parse(decode_pixels)
    return pixels.channels > 2 and has_colour(pixels.rgba())


def _rank(series: Series, files: Mapping[str, File]) -> tuple[bool, bool, int, bool, bool]:
    """Ranks masks of classes before other maps, more frames before fewer, and a dataset's own ids before copies."""
    name = series.pattern
    derived = "train" in series.ending.lower()
    return (
        bool(_NOT_CLASSES.search(name)),
        not _MASKS.search(name),
        -len(series.paths),
        _any_in_colour([files[path] for path in series.paths]),
        derived,
    )


def _lists(masks: Sequence[File], tree: Tree) -> Lists:
    """Returns the class lists that readers would find, or else the one file near the masks that may be such a list."""
    around, samples = Surroundings(tree), {file.folder: file for file in masks}.values()
    finder = ClassLists(around)
    if lists := {file: classes for mask in samples for some in finder.above(mask) for file, classes in some.items()}:
        return lists
    folders = {folder.path: folder for mask in samples for folder in around.folders(mask)}.values()
    near = [file for folder in folders for name, file in folder.files.items() if _LIST_NAME.search(name)]
    with suppress(DataError):
        return {file: read_class_list(file) for file in near if len(near) == 1}
    return {}


def _classes(lists: Lists, sample: Sequence[File], encoding: str) -> tuple[list[ListedClass], dict[str, str]]:
    """Returns the listed classes, and one that is yet to be named for each value that no list explains."""
    in_colour = encoding == "color"
    classes = agreed_classes(
        {file: some for file, some in lists.items() if not in_colour or any(x.color for x in some)}
    )
    if in_colour:
        classes = list({one.color or one.id: one for one in classes}.values())
    known = {packed(one.color) for one in classes if one.color} if in_colour else {one.id for one in classes}
    seen: dict[int, File] = {}
    for file in sample:
        seen = dict.fromkeys(_values(file, encoding, known), file) | seen
        if len(seen) > MAX_LABELS // 4:
            raise file.error(f"with this, the masks have {len(seen):,} values. Were they smoothed or resized?")
    remarks = {}
    for value in sorted(seen.keys() - known - ({IGNORE} if not in_colour and len(seen) > 2 else set())):
        if in_colour:
            colour = value.to_bytes(3, "little")
            found = ListedClass(
                max((one.id for one in classes), default=-1) + 1, f"colour {colour.hex()}", tuple(colour)
            )
        else:
            found = ListedClass(value, f"value {value}")
        shifted = known and not in_colour and value == len(known) == max(known) + 1
        warning = "; if the list counts from 1, every id above is one too low" if shifted else ""
        remarks[found.name] = f"in no class list, but in {seen[value].name}{warning}"
        classes.append(found)
    return classes, remarks
