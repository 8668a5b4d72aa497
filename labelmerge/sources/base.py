"""Defines `Source`, the base class of all readers, and `Listing`, the result of a scan."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, ClassVar, Literal, NamedTuple, Self

from labelmerge.core.converted_folder import ConvertedFolder
from labelmerge.core.dataset_info import ObjectForm
from labelmerge.core.frame import Frame, FrameRef
from labelmerge.core.relabels import Instance, delta_name
from labelmerge.encodings.base import Encoding, Labels
from labelmerge.encodings.ids import SCHEME_IN_NAME
from labelmerge.encodings.join import disagreement, join_labels
from labelmerge.encodings.mistakes import looks_like_train_ids, train_ids_error
from labelmerge.encodings.packed import Ids
from labelmerge.encodings.pixels import decode_pixels
from labelmerge.errors import DataError, option
from labelmerge.files.file import File
from labelmerge.files.patterns import LOSSLESS
from labelmerge.files.tree import Tree
from labelmerge.policy import Label, Taxonomy
from labelmerge.sources.finder import find_frames
from labelmerge.sources.listing import FoundFrames
from labelmerge.sources.missed import DERIVED
from labelmerge.sources.naming import Naming as Naming
from labelmerge.sources.roles import FilePatterns
from labelmerge.sources.roles import Role as Role
from labelmerge.sources.unknown_shapes import ignoring_labels, with_unknown_areas

LabelForm = Literal["masks", "boxes", "painted boxes"]
"""How a dataset marks things. `boxes` have no pixels, while `painted boxes` are also painted into the masks."""

_PLAIN_IDS = Ids()


class _ReadPlan(NamedTuple):
    """Says which of a frame's files are read. Frames that have the same kinds of file share one plan."""

    roles: list[str]
    """The role that gives the segments, followed by the role that it is read over, if there is one."""
    further: dict[str, str]
    """Maps each further role with the same labels to the entry of `roles` that it must agree with."""
    with_files: list[str]
    """The entries of `roles` and `further` whose labels lie in a separate file for each frame."""


class Source:
    """Reads one layout. A subclass declares `roles` and `images`, or has its own `scan` or `read`.

    A source is sent to the workers, so keep it small: data about single frames belongs in the refs.
    """

    roles: Mapping[str, Role] = {}
    """The kinds of label file. A frame is read from the first kind that it has."""
    images: Sequence[str] = ()
    """The patterns of the photographs."""
    naming = Naming()
    expects: ClassVar[str] = ""
    """A description of the expected files, which the error shows if a root has none."""
    how_to_get_groups: ClassVar[str] = ""
    """A sentence on a further download that names the frames' groups, for the error of a holdout that lacks them."""
    placeholder_splits: Sequence[str] = ()
    """The splits whose label files hold no real labels. They are read only when the user asks for them."""
    option_names: ClassVar[tuple[str, ...]] = ()
    mseg_name: ClassVar[str | None] = None
    """What MSeg's lists call this dataset, if they cover it."""
    needs_instances = ""
    """The error's text for a frame that lacks its file of instances. Empty if frames need not have one."""
    absent: frozenset[str] = frozenset()
    """The labels of the taxonomy that never occur in this data."""
    routine_notes: ClassVar[tuple[str, ...]] = ()
    """The notes that also occur on the intact published dataset. They are counted, but raise no warning."""
    may_lack_shapes = False
    """Whether the scanned export is in a format that leaves out shapes, so that `exhaustive` does not apply."""
    mask_fault: DataError | None = None
    """Why the scanned labels may not be used as masks, although they give the right boxes."""
    has_own_layout = True
    """False where the frames were found by patterns that would fit nearly any folder of images."""
    converted: ConvertedFolder | None = None
    """The converted folder that this source reads, or None if labelmerge did not write the data."""
    only_files: frozenset[File] = frozenset()
    """The COCO files to read, if the user named the files and not their folder."""

    def __init__(self, taxonomy: Taxonomy, asked_for: str = "", options: Mapping[str, Any] | None = None) -> None:
        self.taxonomy = taxonomy
        self.asked_for = asked_for or taxonomy.name
        self.options = dict(options or {})
        self._plans: dict[tuple[tuple[str, ...], tuple[str, ...]], _ReadPlan] = {}

    def with_roles(self, roles: Mapping[str, Role]) -> Self:
        """Returns a copy of this reader with other roles, such as the ones that a scan has found."""
        reader = copy(self)
        reader.roles, reader._plans = roles, {}
        return reader

    @property
    def patterns(self) -> FilePatterns:
        return FilePatterns(self.roles, self.images, self.naming, self.taxonomy)

    def wanted(self) -> str:
        patterns = [pattern for role in self.roles.values() for pattern in role.indexes or role.patterns]
        return self.expects or f"the folder with {' or '.join(patterns).replace(LOSSLESS, 'png') or 'its labels'}"

    def preferences(self) -> list[str]:
        """Returns the roles that the option `prefer` may name."""
        return sorted({name for pair in combinations(self.roles, 2) if self.are_compared(*pair) for name in pair})

    def are_compared(self, first: str, second: str) -> bool:
        """Tells whether two roles hold the same labels, so that their files must agree.

        That is so if one is read over the other, or if they are two encodings of the same labels.
        """
        one, other = self.roles[first], self.roles[second]
        if first in other.over or second in one.over:
            return True
        if not (one.encoding and other.encoding) or one.only_here != other.only_here:
            return False
        is_derived = any(DERIVED.search(pattern) for pattern in (*one.patterns[:1], *other.patterns[:1]))
        return one.encoding.partial == other.encoding.partial and not is_derived

    def scan(self, tree: Tree) -> Listing:
        """Lists the frames in any order, without changing `self`. Finds none if the tree has another layout."""
        return Listing.of(self, find_frames(self.patterns, tree))

    def doubts(self, listing: Listing) -> Iterable[DataError]:
        """Returns the signs that the policy gives the listed frames the wrong photographs or splits."""
        return ()

    def require_masks(self) -> None:
        """Raises if the labels' pixels may not be taught or scored. Whatever uses only boxes does not call this."""
        if self.mask_fault:
            raise self.mask_fault.with_traceback(None)

    def lacks_instances(self, ref: FrameRef) -> bool:
        """Tells whether the dataset has files of instances, and this frame's are missing."""
        return bool(self.needs_instances) and not self.has_instances(ref)

    def read(self, ref: FrameRef, instances: bool) -> Frame:
        """Decodes a frame. The classes of its pixels are the same with and without `instances`."""
        (role, *under), further, _ = self._plan(ref)
        if instances and self.lacks_instances(ref):
            raise ref.labels[role].error(
                f"{self.needs_instances}, and instances are needed here",
                "orphan",
                f"Add the files of instances, or ask for {option('formats', 'semantic')} without relabels.",
            )
        labels = self.read_role(ref, role)
        read = {role: labels}
        if under and not self._overrules(role):
            read[under[0]] = self.read_role(ref, under[0])
        for other, reference in further.items():
            self._compare(ref, other, self.read_role(ref, other), reference, read.get(reference, labels))
        frame = Frame(ref, *(self._joined(ref, role, labels, under[0], read[under[0]]) if len(read) > 1 else labels))
        return with_unknown_areas(frame, self._ignoring_labels) if self._ignoring_labels else frame

    @cached_property
    def _ignoring_labels(self) -> dict[int, str]:
        return {} if self.converted else ignoring_labels(self.taxonomy)

    def warnings(self, frame: Frame) -> dict[str, int]:
        """Returns those of a frame's notes that raise a warning for a Python caller."""
        return {what: count for what, count in frame.notes.items() if count and what not in self.routine_notes}

    def read_role(self, ref: FrameRef, role: str) -> Labels:
        """Decodes one of a frame's files, without joining or comparing it with the others."""
        if not (encoding := self._encoding(role)):
            raise ref.labels[role].error("holds no pixels", "layout")
        try:
            labels = encoding.read(ref.labels[role], ref.records.get(role), self.taxonomy)
            doubted = self.roles[role].doubts_ids and encoding == _PLAIN_IDS and role == self.unconfirmed_role(ref)
            if doubted and looks_like_train_ids(labels.areas(), self.taxonomy, fewest=4):
                raise train_ids_error(self.taxonomy)
        except DataError as error:
            raise error if error.file else ref.labels[role].error(error) from None
        return labels

    def unexplained_ids(self, ref: FrameRef) -> set[int] | None:
        """Returns the class numbers in a frame if only the policy's ids say what they mean, and otherwise None."""
        role = self._class_role(ref)
        encoding, names = self._encoding(role), (file.name for file in ref.labels.values())
        named = ("instanceids." in name.lower() or SCHEME_IN_NAME.search(name) for name in names)
        if not isinstance(encoding, Ids) or encoding.ids or any(named):
            return None
        return {segment.label for segment in self.read_role(ref, role).segments}

    def unconfirmed_role(self, ref: FrameRef) -> str | None:
        """Returns the role whose mask might hold train ids, or None."""
        role = self._class_role(ref)
        return role if self._encoding(role) == _PLAIN_IDS and ref.split not in self.placeholder_splits else None

    def _class_role(self, ref: FrameRef) -> str:
        """Returns the role that gives the frame its classes."""
        for name in self.options.get("prefer", ""), *self.roles:
            if name in ref.labels and (encoding := self._encoding(name)) and not encoding.partial:
                return str(name)
        return ""

    def roles_read(self, ref: FrameRef) -> list[str]:
        """Returns the role that gives the frame's segments, followed by the role that it is read over, if any."""
        return list(self._plan(ref).roles)

    def _plan(self, ref: FrameRef) -> _ReadPlan:
        if (plan := self._plans.get(kinds := (tuple(ref.labels), tuple(ref.records)))) is None:
            further = self._further_roles(ref, roles := self._choose_roles(ref))
            plan = self._plans[kinds] = _ReadPlan(roles, further, self._with_files([*roles, *further]))
        return plan

    def _choose_roles(self, ref: FrameRef) -> list[str]:
        at_hand = [name for name in self.roles if name in ref.labels and self._encoding(name)]
        prefer = self.options.get("prefer", "")
        for name in self._readable_roles(ref) or at_hand:
            under = [other for other in self.roles[name].over if other in at_hand][:1]
            if not under and self._is_partial(name):
                continue
            if prefer not in at_hand or prefer in (name, *under) or self._is_partial(prefer):
                return [name, *under]
            # If the preferred file has no instances, it gives the classes while the first file gives the objects.
            has_instances = [bool(encoding and encoding.instances) for encoding in map(self._encoding, (name, prefer))]
            return [name, prefer] if has_instances == [True, False] else [prefer]
        others = " or ".join(name for name in self.roles if name not in ref.labels)
        raise ref.file.error(f"has no file of {others} beside it", "orphan", "Unpack the whole download.")

    def has_instances(self, ref: FrameRef) -> bool:
        """Tells whether a frame has separate objects, and not only masks of classes."""
        encodings = [self._encoding(role) for role in ref.labels]
        return not any(encodings) or any(encoding and encoding.instances for encoding in encodings)

    def label_forms(self, refs: Sequence[FrameRef]) -> set[LabelForm]:
        """Returns the forms of label in a sample of these frames. The answer picks output formats, never a label."""
        return {"masks"}

    def boxed_labels(self, refs: Sequence[FrameRef]) -> set[Label]:
        """Returns the labels that the boxes in that sample may have."""
        return set(self.taxonomy)

    def object_forms(self, refs: Sequence[FrameRef], labels: Collection[Label]) -> dict[str, ObjectForm]:
        """Maps the name of each label that has objects in these frames to the form of those objects."""
        if not any(self.has_instances(ref) for ref in refs if ref.labels):
            return {}
        return {label.name: "masks" for label in labels if label.thing and label.name not in self.absent}

    def other_inputs(self, ref: FrameRef) -> list[Any]:
        """Returns what a frame's labels depend on besides its records and `inputs`, such as its photograph's size."""
        return []

    def inputs(self, ref: FrameRef, instances: bool) -> Iterable[File]:
        """Returns the files that `read` depends on besides `ref.records`, so that a rerun can detect changes."""
        is_planned = not ref.relabels and any(map(self._encoding, ref.labels))
        roles = self._plan(ref).with_files if is_planned else self._with_files(ref.labels)
        return [ref.labels[role] for role in roles]

    def _with_files(self, roles: Iterable[str]) -> list[str]:
        return [role for role in roles if getattr(self._encoding(role), "has_files", True)]

    def verify(self, file: File) -> tuple[int, int]:
        """Reads a file that `read` does not use, such as a coloured copy, for `check`. Returns its width and height."""
        runs = file.parse(decode_pixels).runs
        return runs.width, runs.height

    def objects(self, frame: Frame) -> list[Instance]:
        """Returns everything that a relabel may name. The frame must have instances and not yet be scaled or split."""
        areas, boxes = (table.tolist() for table in frame.runs.measure(len(frame.segments)))
        names = {label.id: delta_name(label.name) for label in self.taxonomy}
        found = []
        for index, (segment, area, box) in enumerate(zip(frame.segments, areas, boxes, strict=True)):
            if segment.box and not area and (bounds := segment.box.visible_bounds(*frame.size)):
                box, area = [round(number, 2) for number in bounds], math.ceil(bounds[2] * bounds[3])
            name, crowd = names[segment.label], not segment.instance
            found.append(Instance(index if area else None, segment.source_id, name, tuple(box), area, crowd=crowd))
        return found

    def instances(self, frame: Frame) -> list[Instance]:
        """Returns the entries of `objects` that are single, visible instances."""
        return [one for one in self.objects(frame) if one.segment is not None and frame.segments[one.segment].instance]

    def _encoding(self, role: str) -> Encoding | None:
        return self.roles[role].encoding if role in self.roles else None

    def _is_partial(self, role: str) -> bool:
        return (encoding := self._encoding(role)) is not None and encoding.partial

    def _readable_roles(self, ref: FrameRef) -> list[str]:
        """Returns the frame's roles that hold pixels, leaving out a file that its index does not describe."""
        roles = ((name, role) for name, role in self.roles.items() if name in ref.labels and role.encoding)
        return [name for name, role in roles if name in ref.records or not role.indexes]

    def _overrules(self, role: str) -> bool:
        """Tells whether the caller prefers this role, and the role can be read without another."""
        return self.options.get("prefer") == role and not self._is_partial(role)

    def _further_roles(self, ref: FrameRef, read: Sequence[str]) -> dict[str, str]:
        """Returns the frame's other files of the same labels, each with the role in `read` that it must agree with."""
        if len(ref.labels) <= len(read) or self.options.get("prefer") in ref.labels:
            return {}
        others = [name for name in self._readable_roles(ref) if name not in read]
        pairs = ((other, base) for other in others for base in reversed(read) if self.are_compared(other, base))
        return {other: base for other, base in pairs if not (self.roles[other].yields or self.roles[base].yields)}

    def _compare(self, ref: FrameRef, role: str, labels: Labels, other: str, theirs: Labels) -> None:
        """Raises if two files of a frame differ, since someone may have corrected either."""
        if labels.segments and theirs.segments and (difference := self.difference(ref, role, labels, other, theirs)):
            fix = f"Say which file is right: {option('prefer', role)} or {option('prefer', other)}."
            raise ref.labels[role].error(f"differs from {ref.labels[other]} in {difference}", "masks disagree", fix)

    def difference(self, ref: FrameRef, role: str, labels: Labels, other: str, theirs: Labels) -> str | None:
        """Describes how two files of a frame differ, or returns None if they agree."""
        _check_same_size(ref.labels[role], labels, ref.labels[other], theirs)
        if not (difference := disagreement(labels, theirs, self.taxonomy)):
            return None
        segments, encoding = labels.segments, self._encoding(role)
        is_shallow = isinstance(encoding, Ids) and encoding.instances and max(x.source_id for x in segments) < 256
        if is_shallow and not any(segment.instance for segment in segments):
            difference += ". It has no instances, whose ids need 16-bit files"
        return difference

    def _joined(self, ref: FrameRef, role: str, top: Labels, under: str, base: Labels) -> Labels:
        if not top.segments:  # An empty list of objects has no size to compare.
            return base
        prefer = self.options.get("prefer") or (under if self.roles[role].yields else None)
        _check_same_size(ref.labels[role], top, ref.labels[under], base)
        if prefer not in (role, under):
            self._compare(ref, role, top, under, base)
        if not self._is_partial(role) and not (prefer == under and disagreement(top, base, self.taxonomy)):
            return top
        with ref.labels[role].blamed():
            return join_labels(top, base, self.taxonomy, base_wins=prefer == under)


def _check_same_size(file: File, labels: Labels, other: File, theirs: Labels) -> None:
    if (labels.runs.width, labels.runs.height) != (theirs.runs.width, theirs.runs.height):
        sizes = [f"{side.runs.width}x{side.runs.height}" for side in (labels, theirs)]
        raise file.error(f"is {sizes[0]}, but {other.name} is {sizes[1]}", "size", "Restore the originals.")


@dataclass(kw_only=True)
class Listing(FoundFrames):
    """Holds the frames that a scan found, and the source that reads them.

    That may not be the source that scanned, if the data says which release it is.
    """

    source: Source

    @classmethod
    def of(cls, source: Source, found: FoundFrames | None = None) -> Listing:
        return cls(source=source, **vars(found or FoundFrames()))
