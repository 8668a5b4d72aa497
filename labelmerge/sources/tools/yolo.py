"""Reads YOLO labels, which have a text file of boxes or polygons for each photograph."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from itertools import cycle
from typing import Any

from labelmerge.core.class_list import CLASS_LIST_NAMES, ListedClass
from labelmerge.core.frame import FrameRef, Record
from labelmerge.core.sampling import evenly_spaced
from labelmerge.encodings.shapes import Drawing, Shape
from labelmerge.errors import DataError
from labelmerge.files.file import File
from labelmerge.files.images import drawn_size
from labelmerge.files.photograph import DrawnOn
from labelmerge.files.tree import Tree
from labelmerge.sources import lossy_formats
from labelmerge.sources.base import Listing
from labelmerge.sources.class_lists import BY_POLICY_IDS
from labelmerge.sources.exports import ExportedFrame, ExportFiles
from labelmerge.sources.listing import OpenOption
from labelmerge.sources.rival_annotations import fix_of_rivals
from labelmerge.sources.splits.lists import SplitList
from labelmerge.sources.stated_paths import is_image, without_suffix
from labelmerge.sources.tools.base import ROLE, beginning, may_be_list_or_note
from labelmerge.sources.tools.holes import classes_of_polygons
from labelmerge.sources.tools.kitti_rows import starts_as_kitti
from labelmerge.sources.tools.label_studio_project import OriginalNames
from labelmerge.sources.tools.options import SHAPE_OPTIONS, option_hint
from labelmerge.sources.tools.tasks import JoinedTasks
from labelmerge.sources.tools.yolo_backgrounds import AbsentFile, NoLabelFile, absent_label_files, settle_backgrounds
from labelmerge.sources.tools.yolo_config import YoloConfigs, class_numbers
from labelmerge.sources.tools.yolo_paths import image_of
from labelmerge.sources.tools.yolo_rows import (
    are_poses,
    box_classes,
    named_classes,
    polygon_rows,
    read_rows,
    row_fields,
)

_NUMBERS = re.compile(rb"(\xef\xbb\xbf)?\s*(\d+(\.0*)?([ \t,]+[-+.\deE]+){2}|$)")
_SHARES = re.compile(rb"(\xef\xbb\xbf)?\s*\d+([ \t]+(0?\.[\de-]+|[01](\.\d*)?)(?!\S)){4}")
_NAMES = OpenOption(
    "nearest",
    "A config numbers the classes differently than the class list beside some labels. Set `names` to nearest or "
    "config, whichever the labels' numbers follow, and check the result with `show`.",
)
_NAMESAKES = "frames without a photograph whose name another folder of labels has too, each read as a frame of its own"
_ONE_ANNOTATION = "frames of Label Studio's YOLO export, which unlike its JSON has one annotation for each task"
_SAMPLED_FILES = 200
_NOMINAL_SIZE = 1000, 1000


class YoloNames(Record, frozen=True):
    by_id: dict[int, str]

    def listed_names(self) -> Iterable[str]:
        return self.by_id.values()


class YoloTurnedNames(YoloNames, frozen=True, tag=True):
    """Holds the classes of an export which says that it has turned boxes. The tag goes into the frame's stamp."""


class YoloLabels(JoinedTasks):
    expects = "the folder with data.yaml, images/ and labels/"
    option_names = (*SHAPE_OPTIONS, "corners", "names", "holes")
    states_pixels = False

    def annotation_files(self, files: Mapping[str, File], export: ExportFiles) -> Iterable[str]:
        """Takes the text files in a folder `labels` or obj_*, and those in a folder where some lie beside images.

        A folder of any other name is taken if it has the labels of further photographs.
        """
        images = {without_suffix(path) for path in export if is_image(path)}
        texts = _without_kittis({path: file for path, file in files.items() if path[-4:].lower() == ".txt"})
        folders = {x: export.around.names(file) for x, file in {file.folder: file for file in texts.values()}.items()}
        own = {folder for folder, names in folders.items() if any(x == "labels" or x[:4] == "obj_" for x in names)}
        mixed = {file.folder for path, file in texts.items() if path[:-4] in images}
        usual = [
            path
            for path, file in texts.items()
            if path[:-4] in images
            or (file.folder in own and (not may_be_list_or_note(file) or _may_be_labels(file)))
            or (file.folder in mixed and not may_be_list_or_note(file) and _starts_with_numbers(file))
        ]
        taken = {texts[path].folder for path in usual}
        others = {path: file for path, file in texts.items() if file.folder not in taken}
        if not others:
            return usual
        unlabelled = {posixpath.basename(path) for path in images} - {texts[path].name[:-4] for path in usual}
        return [*usual, *_in_other_folders(others, unlabelled)]

    def frames(self, paths: list[str], files: ExportFiles, listing: Listing) -> Iterator[ExportedFrame]:
        names: dict[str, YoloNames] = {}
        from_label_studio, originals = set[str](), OriginalNames(files)
        drawn_on: dict[str, DrawnOn] = {}
        lossy: dict[str, lossy_formats.LossyFormat | None] = {}
        with listing.collecting():
            configs = YoloConfigs(paths, files)
            names = {
                folder: (YoloTurnedNames if folder in configs.turned else YoloNames)({x.id: x.name for x in own})
                for folder, own in self._chosen_classes(configs, listing).items()
                if own
            }
            from_label_studio, drawn_on = configs.from_label_studio, configs.drawn_on
            lossy = configs.lossy_by_folder()
            if len(names) < len(configs.classes):
                configs.lists.refuse_unread(configs.read, self.taxonomy)
        for path in paths:
            file, (place, _, name) = files[path], path[:-4].rpartition("/")
            folder, is_absent = file.folder, isinstance(file, AbsentFile)
            record, (stated, way) = names.get(folder), _photographs_folder(place, folder)
            listing.note(BY_POLICY_IDS, record is None and not is_absent)
            labels, records, photographs = {ROLE: file}, {ROLE: record} if record else {}, (way + name,)
            frame = ExportedFrame(
                path,
                stated + name,
                labels,
                records,
                photographs,
                drawn_on=drawn_on.get(folder),
                lossy=lossy.get(folder),
            )
            if folder in from_label_studio:
                # Label Studio also writes an empty file for a task that nobody has looked at.
                is_annotated = not is_absent and bool(file.size())
                listing.note(_ONE_ANNOTATION, is_annotated)
                frame = frame._replace(photographs=originals.of(way + name))
                frame = frame if is_annotated else frame._replace(labels={}, records={})
            yield frame

    def outlines(self, ref: FrameRef) -> list[list[float]]:
        """Returns the coordinates of each of a frame's polygons, in pixels."""
        if _is_background(ref) or self._has_turned_boxes(ref) or not (rows := polygon_rows(ref.file)):
            return []
        size = self.frame_size(ref) if ref.image else self.settings.size or _NOMINAL_SIZE
        return [[share * side for share, side in zip(row, cycle(size))] for row in rows]

    def _chosen_classes(self, configs: YoloConfigs, listing: Listing) -> dict[str, list[ListedClass]]:
        """Returns the classes of each folder. Adds a fault if two lists fit one and the policy does not choose."""
        rivals = {} if self.settings.names == "nearest" else configs.rival_names()
        if self.settings.names == "config":
            return configs.classes | {folder: rival.classes for folder, rival in rivals.items()}
        for rival in {rival.nearest: rival for rival in rivals.values()}.values():
            listing.open_options["names"] = _NAMES
            fix = f"If the labels follow this list, {option_hint('names: nearest')}. If not, add `names: config`."
            listing.faults.append(rival.nearest.error(rival.problem, "layout", fix))
        return configs.classes

    def implied_files(self, paths: list[str], photographs: list[str], files: ExportFiles) -> Mapping[str, File]:
        is_exhaustive = self.taxonomy.spec.exhaustive and not self.only_files
        return absent_label_files(paths, photographs, files) if is_exhaustive else {}

    def scan(self, tree: Tree) -> Listing:
        listing = super().scan(tree)
        if self.taxonomy.spec.exhaustive:
            settle_backgrounds(listing, self.may_lack_shapes)
        if not self.settings.corners:
            listing.faults += _pose_errors(listing.refs)
        _account_for_namesakes([ref for ref in listing.refs if not ref.image], listing)
        return listing

    def stated_splits(self, paths: list[str], files: ExportFiles, listing: Listing) -> list[SplitList]:
        with suppress(DataError):  # `frames` has reported it
            return list(YoloConfigs(paths, files).split_lists())
        return []

    def listed_classes(self, paths: list[str], files: ExportFiles) -> list[ListedClass]:
        configs = YoloConfigs(paths, files)
        rivals = (rival.classes for rival in configs.rival_names().values())
        lists = dict.fromkeys(map(tuple, [*configs.classes.values(), *rivals]))
        if named := [one for classes in lists for one in classes]:
            return named
        used = {number for path in paths for number in class_numbers(files[path])}
        return [ListedClass(number, f"value {number}") for number in sorted(used)]

    def unexplained_ids(self, ref: FrameRef) -> set[int] | None:
        return None if ref.records else class_numbers(ref.file)

    def contents(self, ref: FrameRef) -> list[tuple[str, str]]:
        if len(ref.labels) > 1:
            return super().contents(ref) if ref.records else []
        return [(shape.name, shape.mark or "areas") for shape in self._shapes(ref, (1, 1))] if ref.records else []

    def inputs(self, ref: FrameRef, instances: bool) -> list[File]:
        return [] if _is_background(ref) else super().inputs(ref, instances)

    def other_inputs(self, ref: FrameRef) -> list[Any]:
        return [drawn_size(ref.image)] if ref.image else []

    def class_names(self, ref: FrameRef) -> set[str]:
        if _is_background(ref):
            return set()
        names = self._names(ref)
        return {names.get(x, str(x)) for x in class_numbers(ref.file)} | named_classes(ref.file)

    def may_have_lost_holes(self, ref: FrameRef, lossy: lossy_formats.LossyFormat) -> bool:
        """Looks only at stuff, since it is the road or the sky that is painted around other things."""
        if lossy not in (lossy_formats.CVAT_YOLO, lossy_formats.SUPERVISELY_YOLO) or len(ref.labels) > 1:
            return False
        numbers, names = classes_of_polygons(ref.file, lossy is lossy_formats.CVAT_YOLO), self._names(ref)
        return any(self.is_stuff(names.get(number, "")) for number in numbers)

    def classes_if_only_boxes(self, ref: FrameRef) -> set[str] | None:
        if len(ref.labels) > 1 or _is_background(ref):
            return None
        numbers, names = box_classes(ref.file), self._names(ref)
        return None if numbers is None else {names.get(number, "") for number in numbers}

    def single_shapes(self, ref: FrameRef) -> set[tuple[str, bool]]:
        """Returns the same as the base class, but without opening the photograph for its size."""
        if len(ref.labels) > 1:
            return super().single_shapes(ref)
        return {(shape.name, shape.mark == "boxes") for shape in self._shapes(ref, (1, 1))}

    def parse(self, ref: FrameRef) -> Drawing:
        size = self.frame_size(ref)
        return Drawing(*size, self._shapes(ref, size))

    def _shapes(self, ref: FrameRef, size: tuple[int, int]) -> list[Shape]:
        """Reads a shape from each line."""
        if _is_background(ref):
            return []
        return read_rows(ref.file, self._names(ref), size, self._has_turned_boxes(ref))

    def _has_turned_boxes(self, ref: FrameRef) -> bool:
        corners = self.settings.corners
        return corners == "boxes" if corners else isinstance(ref.records.get(ROLE), YoloTurnedNames)

    def _names(self, ref: FrameRef) -> dict[int, str]:
        """Returns a frame's classes by number. Without a list of names, the numbers are the policy's ids."""
        return ref.record(ROLE, YoloNames).by_id if ref.records else self._names_by_id

    @cached_property
    def _names_by_id(self) -> dict[int, str]:
        return {label.id: label.name for label in self.taxonomy}


@lru_cache(maxsize=1024)
def _photographs_folder(place: str, folder: str) -> tuple[str, str]:
    """Returns the folder of the photographs for a folder of labels: as a prefix of names, and as a relative path.

    `place` is the path of the folder of labels within the export, and `folder` is its full path.
    """
    image = image_of(label := posixpath.join(place, "_.txt"))
    way = posixpath.relpath(f"/{image}", f"/{place}")
    if os.path.basename(folder) == "labels" and image == label[:-4]:  # that folder is the root
        way = f"../images/{way}"
    return image.rpartition("images/")[2][:-1], way[:-1]


def _is_background(ref: FrameRef) -> bool:
    return isinstance(ref.records.get(ROLE), NoLabelFile)


def _pose_errors(refs: Sequence[FrameRef]) -> list[DataError]:
    """Finds rows of a box and its key points, which only a config's `kpt_shape` would tell from polygons."""
    rows = {}
    for ref in evenly_spaced(refs, 20):
        with suppress(DataError):  # reading the frame will report it
            rows[ref.file] = [] if _is_background(ref) else polygon_rows(ref.file)
    if not are_poses([row for own in rows.values() for row in own]):
        return []
    fix = f"Keep only the first five numbers of each row. If the rows are polygons, {option_hint('corners: polygons')}."
    file = next(file for file, own in rows.items() if own)
    return [file.error("its rows seem to be boxes with key points, which would pass for polygons", "layout", fix)]


def _without_kittis(texts: Mapping[str, File]) -> dict[str, File]:
    """Leaves out the folders that have KITTI's rows. NVIDIA's TAO keeps those in a folder `labels` too."""
    by_folder: dict[str, list[File]] = {}
    for file in texts.values():
        by_folder.setdefault(file.folder, []).append(file)
    heads = {folder: filter(None, map(beginning, evenly_spaced(own, 20))) for folder, own in by_folder.items()}
    kittis = {folder for folder, own in heads.items() if starts_as_kitti(next(own, b""))}
    return {path: file for path, file in texts.items() if file.folder not in kittis}


def _in_other_folders(texts: Mapping[str, File], photographs: Container[str]) -> list[str]:
    """Finds labels in a folder such as `annotations`: files that are named for photographs and have YOLO's lines."""
    named: dict[str, list[File]] = {}
    for file in (file for file in texts.values() if file.name[:-4] in photographs):
        named.setdefault(file.folder, []).append(file)
    folders = set()
    for folder, own in named.items():
        lines = [line for file in evenly_spaced(own, 20) for line in beginning(file).splitlines()[:1] if line.strip()]
        folders |= {folder} if lines and all(map(_SHARES.match, lines)) else set()
    return [path for path, x in texts.items() if x.folder in folders and _starts_with_numbers(x)]


def _account_for_namesakes(refs: Sequence[FrameRef], listing: Listing) -> None:
    """Refuses folders of labels that repeat file names with other classes, since they seem to label the same frames.

    `refs` are the frames without a photograph. Folders that share a class are different batches, and are only counted.
    """
    by_name: dict[tuple[str, str], list[FrameRef]] = {}
    for ref in refs:
        by_name.setdefault((ref.split, ref.file.name), []).append(ref)
    namesakes = [some for some in by_name.values() if len(some) > 1]
    by_folder: dict[str, list[FrameRef]] = {}
    for ref in refs if namesakes else ():
        by_folder.setdefault(ref.file.folder, []).append(ref)

    @cache
    def drawn_in(folder: str) -> set[tuple[str, bool]]:
        own = by_folder[folder]
        return {kind for ref in own[:: 1 + len(own) // _SAMPLED_FILES] for kind in _kinds_of_shape(ref)}

    for some in namesakes:
        drawn = [(ref, kinds) for ref in some if (kinds := drawn_in(ref.file.folder))]
        if other := next((ref for ref, kinds in drawn[1:] if kinds.isdisjoint(drawn[0][1])), None):
            problem = f"has the name of {other.file} but other classes, so both seem to label one photograph"
            fix = fix_of_rivals(ref.file.path.replace(os.sep, "/") for ref in some)
            fix += " If they are different frames, put the photographs beside the labels."
            listing.faults.append(drawn[0][0].file.error(problem, "duplicate", fix))
            return
    listing.note(_NAMESAKES, sum(map(len, namesakes)))


def _kinds_of_shape(ref: FrameRef) -> set[tuple[str, bool]]:
    """Returns the class of each line, with whether it is a box."""
    names = ref.record(ROLE, YoloNames).by_id if ref.records else {}
    by_number = {str(number): name for number, name in names.items()}
    lines = filter(None, map(row_fields, ref.file.read_lines()))
    return {(by_number.get(fields[0], fields[0]), len(fields) == 5) for fields in lines}


def _may_be_labels(file: File) -> bool:
    """Tells whether a file that is named like a list has rows. An empty test_7.txt is a frame, unlike classes.txt."""
    return _starts_with_numbers(file) and (file.name.lower() not in CLASS_LIST_NAMES or bool(file.size()))


def _starts_with_numbers(file: File) -> bool:
    return bool(_NUMBERS.match(beginning(file, 200)))
