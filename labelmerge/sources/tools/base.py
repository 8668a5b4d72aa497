"""Provides the base class of all tools' readers, which handles keys, splits, photographs and class names."""

from __future__ import annotations

import posixpath
import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar
from urllib.parse import unquote

from labelmerge.core.class_list import LABELME_IGNORE, ListedClass, may_be_class_list
from labelmerge.core.dataset_info import ObjectForm
from labelmerge.core.frame import FrameRef, Segment
from labelmerge.core.split_words import names_kind_of_file, split_words
from labelmerge.errors import DataError, listed
from labelmerge.files.file import File
from labelmerge.files.photograph import DrawnOn
from labelmerge.files.tree import Tree
from labelmerge.policy import Label, Taxonomy
from labelmerge.policy.names import name_key
from labelmerge.policy.schema import UNDECIDED
from labelmerge.sources.base import Listing, Source
from labelmerge.sources.export_listing import list_exports
from labelmerge.sources.exports import OPTIONS, ExportedFrame, ExportFiles, ExportRules
from labelmerge.sources.lossy_formats import LossyFormat
from labelmerge.sources.model_outputs import is_prediction, named_output_folders, output_folders
from labelmerge.sources.named_splits import named_split_errors
from labelmerge.sources.splits.lists import VOC_TASKS, SplitList
from labelmerge.sources.stated_paths import is_image, is_photograph, stem_of, without_suffix
from labelmerge.sources.surroundings import shared_start
from labelmerge.sources.tools.losses import account_for_losses
from labelmerge.sources.tools.options import COMMON_OPTIONS, option_hint, tool_options

ROLE = "annotations"
_ADDRESS = re.compile(r"[a-z][a-z0-9+]+://[^/]*/(?P<path>[^?#]*)", re.IGNORECASE)
_NOTES = ("readme", "license", "licence")
_DOCUMENT = re.compile(rb"(\xef\xbb\xbf)?\s*[\[{<][^\0]")
_BLANK = re.compile(rb"(\xef\xbb\xbf)?\s*")
_NUMBER = re.compile(r"\d+")


class Tool(Source):
    """Reads one tool's export. Classes are matched to the policy's labels by name, so ids may differ between files."""

    option_names: ClassVar[tuple[str, ...]] = COMMON_OPTIONS
    suffix: ClassVar[str] = ""
    """The suffix of the annotation files, for tools whose files are recognised by their first bytes."""
    drawn_on: ClassVar[DrawnOn | None] = None
    """How the tool shows a photograph that has an orientation tag. A frame or the policy may say otherwise."""
    list_folders: ClassVar[tuple[str, ...]] = VOC_TASKS
    """The folders in VOC's ImageSets whose lists are used. If several exist, only the first counts."""

    def __init__(self, taxonomy: Taxonomy, asked_for: str = "", options: Mapping[str, Any] | None = None) -> None:
        super().__init__(taxonomy, asked_for, options)
        self.settings = tool_options(self.options, taxonomy)
        self._unlisted: dict[tuple[str, ...], list[Label]] = {}
        """Maps each class list of the export to the labels that it lacks and that other lists have."""
        self._labels_by_name: dict[str, Label] = {}
        if self.settings.annotations == UNDECIDED:
            raise taxonomy.spec.error("`annotations` is undecided. See the draft's comments.", "annotations")

    @abstractmethod
    def annotation_files(self, files: Mapping[str, File], export: ExportFiles) -> Iterable[str]:
        """Returns the paths of those `files` that this tool wrote, found cheaply."""

    @abstractmethod
    def frames(self, paths: list[str], files: ExportFiles, listing: Listing) -> Iterable[ExportedFrame]:
        """Returns the frames of those annotation files. Notes and faults go to `listing`."""

    def stated_splits(self, paths: list[str], files: ExportFiles, listing: Listing) -> list[SplitList]:
        """Returns the splits that the export's config states."""
        return []

    def listed_classes(self, paths: list[str], files: ExportFiles) -> list[ListedClass]:
        """Returns the classes that the export declares, whether they are used or not."""
        return []

    def contents(self, ref: FrameRef) -> Iterable[tuple[str, str]]:
        """Returns the class and the kind of each of a frame's shapes, if that is possible without drawing them."""
        return ()

    def class_names(self, ref: FrameRef) -> set[str]:
        """Returns the classes that a frame has shapes of, if that is possible without drawing them."""
        return {name for name, _ in self.contents(ref)}

    def has_areas(self) -> bool:
        """Tells whether the scanned export has shapes that cover pixels."""
        return True

    def look_at_shapes(self, refs: Sequence[FrameRef]) -> None:
        """Learns what the reader needs to know of the whole export, once its frames are listed."""

    def may_have_lost_holes(self, ref: FrameRef, lossy: LossyFormat) -> bool:
        """Tells whether a frame has a shape of which the exporter kept only the outer edge."""
        return False

    def classes_of_task(self, frames: Sequence[ExportedFrame]) -> set[str]:
        """Returns the classes in the frames of one file or folder, if this reader can join the files of a frame."""
        return set()

    def implied_files(self, paths: list[str], photographs: list[str], files: ExportFiles) -> Mapping[str, File]:
        """Returns the annotation files that the format leaves out where they would be empty, by their paths."""
        return {}

    def chosen_files(self, files: ExportFiles) -> list[str]:
        if self.only_files:
            return [path for path, file in files.items() if file in self.only_files]
        paths = list(self.annotation_files(files.matching(self.settings.annotations), files))
        if self.settings.annotations != "*":
            return paths
        return [path for path in paths if not is_prediction(path)] or paths

    def scan(self, tree: Tree) -> Listing:
        listing, files = Listing.of(self), ExportFiles(tree)
        chosen = set(paths := self.chosen_files(files))
        images = files.matching(self.settings.images).items()
        photographs = [x for x, file in images if is_image(x) and x not in chosen and is_photograph(tree.shown(file))]
        if implied := self.implied_files(paths, photographs, files):
            files.update(implied)
            paths = [*paths, *implied]
        frames = list(self.frames(paths, files, listing))
        if self.settings.drawn_on or self.drawn_on:
            frames = [x._replace(drawn_on=self.settings.drawn_on or x.drawn_on or self.drawn_on) for x in frames]
        if not self.only_files:
            self._account_for_others(chosen, files, listing)
        outputs = _model_outputs(photographs, frames, files) if self.settings.images == "*" else set()
        photographs = [path for path in photographs if path not in outputs]
        rules = ExportRules(self.settings.splits, photographs, _keys, self.stated_splits(paths, files, listing))
        rules = rules._replace(classes_of_task=self.classes_of_task, list_folders=self.list_folders)
        rules = rules._replace(split_keys=self.settings.key_rules)
        list_exports(frames, files, rules._replace(are_photographs_chosen=self.settings.images != "*"), listing)
        if self.settings.without_photograph == "skip":
            listing.leave_out(lambda ref: not ref.image, "frames left out because they have no photograph")
        self._compare_class_lists(listing)
        self.look_at_shapes(listing.refs)
        self.may_lack_shapes = account_for_losses(self, frames, listing)
        _account_for_outputs(outputs, files, listing)
        return listing

    def doubts(self, listing: Listing) -> Iterable[DataError]:
        if self.taxonomy.built_in or self.only_files:
            return ()
        return named_split_errors(listing.refs, self.settings.key_rules, OPTIONS)

    def _compare_class_lists(self, listing: Listing) -> None:
        """Finds the batches whose annotators could not have drawn a class that another batch has."""
        frames = Counter(filter(None, map(_listed_names, listing.refs)))
        meanings = {names: {x.means for x in map(self.taxonomy.find, names) if x} for names in frames}
        anywhere = set[str]().union(*meanings.values()) - {self.taxonomy.void.means}
        self._unlisted = {}
        for names, own in meanings.items():
            if lacking := [label for label in self.taxonomy if label.means in anywhere - own]:
                self._unlisted[names] = lacking
                note = f"frames that say nothing of {listed(x.name for x in lacking)}, which their class list lacks"
                listing.note(note, frames[names])

    def listed_by_all(self, labels: Collection[Label]) -> list[Label]:
        """Returns those of the labels that no batch of the export lacks."""
        return [label for label in labels if not any(label in lacking for lacking in self._unlisted.values())]

    def object_forms(self, refs: Sequence[FrameRef], labels: Collection[Label]) -> dict[str, ObjectForm]:
        return super().object_forms(refs, self.listed_by_all(labels))

    def with_unlisted(self, ref: FrameRef, segments: Sequence[Segment]) -> tuple[Segment, ...]:
        """Gives a frame's unpainted pixels a set of classes that includes those which its class list lacks.

        They are unknown if the export may lack shapes.
        """
        rest, void = self.taxonomy.unpainted, self.taxonomy.void
        if self.may_lack_shapes and rest is not void:
            return tuple(x._replace(label=void.id) if x.label == rest.id else x for x in segments)
        if rest is void or not (self._unlisted and (lacking := self._unlisted.get(_listed_names(ref)))):
            return tuple(segments)
        among = frozenset(label.id for label in (rest, *lacking))
        return tuple(x._replace(label=void.id, among=among) if x.label == rest.id else x for x in segments)

    def label_named(self, name: str, file: File) -> Label:
        if (label := self._labels_by_name.get(name)) is None:
            label = self._labels_by_name[name] = self._find_label(name, file)
        return label

    def _find_label(self, name: str, file: File) -> Label:
        label, void = self.taxonomy.find(name), self.taxonomy.void
        if name_key(name) == "background" and (label is None or label.means == void.means):
            return self.taxonomy.unpainted
        if label or name == LABELME_IGNORE:
            return label or void
        raise DataError(self.taxonomy.unknown(name), file=file, fix="Add it to the policy, as a label or an alias.")

    def has_objects(self, label: Label) -> bool:
        """Tells whether the label's shapes are objects. A class that the parent lacks may be a thing in the target."""
        return label.thing or label.name in self._own_things

    def is_stuff(self, name: str) -> bool:
        """Tells whether the policy has a class of the export as one without objects, such as the road."""
        label = self.taxonomy.find(name)
        return label is not None and label.means != self.taxonomy.void.means and not self.has_objects(label)

    @cached_property
    def _own_things(self) -> frozenset[str]:
        void = self.taxonomy.void
        unstated = (self.taxonomy[label.name] for label in self.taxonomy.spec.labels if label.thing is None)
        return frozenset(label.name for label in unstated if label.means == void.means and label is not void)

    def _account_for_others(self, chosen: set[str], files: ExportFiles, listing: Listing) -> None:
        """Notes the files that were not recognised, and adds a fault for each that looks damaged."""
        others = {
            path: file
            for path, file in files.matching(self.settings.annotations).items()
            if self.suffix and path not in chosen and file.suffix == self.suffix and not may_be_class_list(file.name)
        }
        predictions = {path: files[path] for path in files if is_prediction(path) and path not in chosen}
        if skipped := list(self.annotation_files(predictions, files)) if predictions else []:
            listing.note(f"label files not read since they seem a model's output, such as {skipped[0]}", len(skipped))
        others = {path: file for path, file in others.items() if path not in predictions}
        listing.note(f"files passed over as not of this layout, such as {min(others, default='')}", len(others))
        fix = f"Export it again, move it away, or {option_hint('annotations: PATTERN')}."
        form = self.suffix[1:].upper()
        odd = [file for file in others.values() if not _DOCUMENT.match(beginning(file))]
        blank = [file for file in odd if _BLANK.fullmatch(beginning(file))]
        listing.faults += [x.error(f"is not UTF-8 {form}", fix=fix) for x in odd if x not in blank]
        listing.faults += [
            x.error(f"is empty, and so not UTF-8 {form}", fix=fix) for x in _named_like_labels(blank, chosen, files)
        ]


def _named_like_labels(suspects: Sequence[File], chosen: Iterable[str], files: ExportFiles) -> list[File]:
    """Returns the files that are named for a photograph or a split, or like a label file with other numbers."""
    if not suspects:
        return []
    usual = {_NUMBER.sub("0", files[path].name) for path in chosen}
    stems = {stem_of(path) for path in files if is_image(path)}
    return [
        file
        for file in suspects
        if _NUMBER.sub("0", file.name) in usual
        or stem_of(stem := file.name.rpartition(".")[0]) in stems
        or split_words(stem).splits
    ]


def _listed_names(ref: FrameRef) -> tuple[str, ...]:
    return sum((tuple(record.listed_names()) for record in ref.records.values()), ())


def plain_path(stated: str) -> str:
    return posixpath.normpath(stated.replace("\\", "/"))


def local_path(stated: str) -> str:
    """Returns the path within a web address, by which browser tools name a photograph that they did not upload."""
    address = _ADDRESS.match(stated)
    return plain_path(unquote(address["path"]) if address else stated).lstrip("/")


def name_below_labels(file: File, files: ExportFiles) -> str:
    """Names a frame by its file's path within the folder of labels: `cam1/7` for Annotations/cam1/7.xml."""
    folders = files.around.names(file)
    depth = next((n for n, name in enumerate(folders) if names_kind_of_file(name.removesuffix("_2"))), 0)
    return "/".join([*reversed(folders[:depth]), file.name.rpartition(".")[0]])


def nearest(files: ExportFiles, file: File, names: Iterable[str]) -> File | None:
    """Returns the file with one of these names beside `file`, or else in the closest folder above."""
    return next((folder.files[x] for folder in files.around.folders(file) for x in names if x in folder.files), None)


def may_be_list_or_note(file: File) -> bool:
    """Tells whether a text file among the labels is named like a list of classes or frames, or like a README."""
    stem = file.name[:-4]
    return may_be_class_list(file.name) or bool(split_words(stem).splits) or stem.lower().startswith(_NOTES)


def beginning(file: File, size: int = 4096) -> bytes:
    """Returns the first bytes of a file, by default enough to recognise its format."""
    return file.head(size)


def _model_outputs(photographs: Sequence[str], frames: Sequence[ExportedFrame], files: ExportFiles) -> set[str]:
    """Returns the pictures in folders such as runs/predict, unless the export lies in those or names them."""
    suspects = {
        x: folders for x in photographs if output_folders(x) and (folders := output_folders(files.tree.shown(files[x])))
    }
    own = named_output_folders(path for x in frames for path in (x.path, x.name, *x.photographs)) if suspects else set()
    return {path for path, folders in suspects.items() if folders - own}


def _account_for_outputs(outputs: set[str], files: ExportFiles, listing: Listing) -> None:
    """Notes the model outputs that are named like a frame without a photograph.

    If no frame has a photograph, it adds a fault, so that the user decides.
    """
    lacking = {stem_of(ref.stated_name) for ref in listing.refs if not ref.image} if outputs else set()
    if not (fitting := sorted(path for path in outputs if stem_of(path) in lacking)):
        return
    listing.note(
        f"pictures not taken for photographs since they seem a model's output, such as {fitting[0]}", len(fitting)
    )
    if not any(ref.image for ref in listing.refs):
        problem = "is named like a frame, but by its folder it is a model's output, and the export has no photographs"
        fix = (
            f"Put the photographs beside the labels or, to do without, {option_hint('images: []')}. "
            "If nothing is drawn on these pictures, give `images` a pattern for them."
        )
        listing.faults.append(files[fitting[0]].error(problem, "layout", fix))


def _names_apart(frames: Sequence[ExportedFrame]) -> list[str]:
    """Returns the frames' names without their suffixes, except where one file lists both 1.jpg and 1.png."""
    first: dict[tuple[str, str], str] = {}
    places = [(frame.path, without_suffix(frame.name)) for frame in frames]
    shared = {place for place, x in zip(places, frames, strict=True) if first.setdefault(place, x.name) != x.name}
    return [
        "_".join(frame.name.rsplit(".", 1)) if place in shared else place[1]
        for place, frame in zip(places, frames, strict=True)
    ]


def _keys(frames: Sequence[ExportedFrame], splits: Sequence[str]) -> list[str]:
    """Returns each frame's bare name or, if that does not tell all frames apart, with the fewest prefixes that do."""
    names = [name.split("/") for name in _names_apart(frames)]
    names = [[part for part in name if part.strip(".")] or ["frame"] for name in names]
    folders = [frame.path.split("/")[:-1] for frame in frames]
    shared = shared_start(folders)
    choices = (
        ([name[-1]] for name in names),
        (name[-2:] for name in names),
        iter(names),
        ([split, *name] for split, name in zip(splits, names, strict=True)),
        ([*folder[shared:], *name] for folder, name in zip(folders, names, strict=True)),
        ([*folder[shared:], x.task, *name] for x, folder, name in zip(frames, folders, names, strict=True)),
    )
    for choice in choices:
        keys = ["_".join(parts) for parts in choice]
        if len(set(map(str.casefold, keys))) == len(keys):
            return keys
    return [name[-1] for name in names]
