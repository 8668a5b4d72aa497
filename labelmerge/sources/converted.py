"""Reads a folder that `convert` or `mix` wrote."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Any, ClassVar

from labelmerge.core.converted_folder import ConvertedFolder
from labelmerge.core.dataset_info import FILE_NAME
from labelmerge.core.frame import Frame, FrameOrigin, FrameRef, Record, Segment
from labelmerge.core.journal import JournalEntry, checksum
from labelmerge.core.linked_photographs import FolderPhotographs
from labelmerge.core.open_sets import LOST_SETS, LostSetsError
from labelmerge.core.regions import with_regions
from labelmerge.encodings.coco_index import ListedFrame
from labelmerge.encodings.kept_sets import KeptSets
from labelmerge.encodings.packed import Ids
from labelmerge.encodings.panoptic import Panoptic, PanopticRows
from labelmerge.encodings.set_chunk import MASK_FORMATS
from labelmerge.errors import DataError, listed, option
from labelmerge.files.file import File, reading_once
from labelmerge.files.tree import Tree
from labelmerge.sources.base import LabelForm, Listing, Role, Source
from labelmerge.sources.converted_boxes import ROLE as BOXES
from labelmerge.sources.converted_boxes import BoxRows, box_rows, edited_shares, frame_of_boxes, with_stored_boxes
from labelmerge.sources.converted_lists import corrected_rows, edited_objects, panoptic_rows

_RUN_AGAIN = "Run the command that made it again."


class _Written(Record, frozen=True):
    """Holds the checksums of a frame's files as they were written.

    It is used only if the panoptic JSON is unchanged.
    """

    holds_labels: ClassVar[bool] = False
    checksums: list[int]


class Converted(Source):
    expects = f"a folder with a {FILE_NAME}"
    needs_instances = "its folder was written without the format panoptic"
    converted: ConvertedFolder

    def __init__(self, folder: ConvertedFolder, asked_for: str = "", options: Mapping[str, Any] | None = None) -> None:
        info, space = folder.info, folder.space
        if [(c.id, c.name) for c in info.classes] != [(c.id, c.name) for c in space.categories.values()]:
            problem = f"its classes are no longer those of {space.name}"
            raise DataError(problem, file=folder.path, fix="Convert the source again.")
        if set(info.formats).isdisjoint((*MASK_FORMATS, BOXES)):
            fix = f"Write it with {option('formats', 'semantic')}, panoptic or boxes too."
            raise DataError(f"has only {listed(info.formats)}", file=folder.path, fix=fix)
        super().__init__(space.taxonomy, asked_for or space.name, options)
        self.converted, self._sets = folder, KeptSets(info, folder)
        self.absent = frozenset.intersection(*(frozenset(source.unsupplied) for source in info.sources))
        derived = ((x.name, x.derived_classes(space)) for x in info.sources)
        self._derived = {source: {space.taxonomy[name].id for name in names} for source, names in derived}
        self.meanings = {value: (space.labels[value].id, c.thing) for value, c in space.categories.items()}
        classes = Ids(ids=tuple((value, label.name) for value, label in space.labels.items()))
        roles = {"panoptic": Role((), Panoptic(), over=["semantic"]), "semantic": Role((), classes)}
        self.roles = {name: role for name, role in roles.items() if name in info.formats}

    def preferences(self) -> list[str]:
        return sorted(self.roles)

    def scan(self, tree: Tree) -> Listing:
        listing = Listing.of(self)
        with listing.collecting():
            frames = ConvertedFrames(self)
            listing.faults += frames.faults
            listing.refs = list(map(frames.ref, frames.splits))
        if not listing.faults:
            with listing.collecting():
                frames.photographs.refuse_others()
        else:  # `check` can still read the semantic masks at hand
            photographs = FolderPhotographs(self.converted)
            for file, fields, _ in tree.find("semantic/{split:train|val|test}/{key}.png"):
                split, key = fields["split"].lower(), fields["key"]
                listing.refs.append(FrameRef(key, split, {"semantic": file}, photographs.of_split(split).get(key)))
        return listing

    def read(self, ref: FrameRef, instances: bool) -> Frame:
        """Reads both masks and compares them. One is enough if the checksums show that neither has changed."""
        if not self.roles:
            return self._with_derived(frame_of_boxes(ref, self.converted.space))
        with reading_once():
            if len(ref.labels) > 1 and not instances and self.options.get("prefer") == "semantic":
                frame = Frame(ref, *self.read_role(ref, "semantic"))
            elif _is_as_written(ref):
                frame = Frame(ref, *self.read_role(ref, "panoptic" if instances else "semantic"))
            else:
                frame = super().read(ref, instances)
            frame = self._with_sets(frame)
        has_objects = instances and "panoptic" in ref.labels
        frame = with_stored_boxes(frame, self.converted.space, has_objects)
        return self._with_derived(frame) if has_objects else frame

    def inputs(self, ref: FrameRef, instances: bool) -> Iterable[File]:
        return super().inputs(ref, instances) if self.roles else ()

    def label_forms(self, refs: Sequence[FrameRef]) -> set[LabelForm]:
        records = (record for ref in refs if isinstance(record := ref.records.get(BOXES), BoxRows))
        if not self.roles:
            return {"boxes"}
        forms: set[LabelForm] = {"painted boxes" if row.painted else "boxes" for x in records for row in x.rows}
        return forms | {"masks"}

    def _with_derived(self, frame: Frame) -> Frame:
        """Marks the derived objects, and splits up the small regions that a panoptic mask stores as one crowd."""
        if not (labels := self._derived.get(frame.ref.origin.source) if frame.ref.origin else None):
            return frame
        segments = tuple(x._replace(derived=True) if x.label in labels else x for x in frame.segments)
        crowds = (index for index, x in enumerate(segments) if x.derived and not x.instance and not x.box)
        return with_regions(replace(frame, segments=segments), dict.fromkeys(crowds, math.inf))

    def _with_sets(self, frame: Frame) -> Frame:
        """Adds a segment for each stored set of classes. If the sets are lost, the frame gets a note instead."""
        ref, void, labels = frame.ref, self.taxonomy.void.id, self.converted.space.labels
        ignored = [segment.label == void for segment in frame.segments]
        try:
            found = self._sets.read(ref, lambda: any(compress(frame.areas, ignored)))
        except LostSetsError:
            return replace(frame, notes={**frame.notes, LOST_SETS: 1})
        if not found:
            return frame
        with ref.file.blamed():
            runs, sets = found.cut_from(frame.runs, ignored)
        added = (frozenset(labels[value].id for value in members if value in labels) for members in sets.values())
        return replace(frame, runs=runs, segments=(*frame.segments, *(Segment(void, among=ids) for ids in added)))


class ConvertedFrames:
    """Looks up the frames of a converted folder by key, for callers that need only some of them."""

    def __init__(self, source: Converted) -> None:
        self._source, self._folder = source, source.converted
        self._keys = self._folder.keys()
        self.splits = {key: split for split, keys in self._keys.items() for key in keys}
        self.origins = self._folder.origins(self._keys)
        self._clips = self._folder.clips()
        self.rows: dict[str, ListedFrame] = {}
        """Each frame's entry in the panoptic JSON, with any correction that was made in its source's own file."""
        self.boxes: dict[str, BoxRows] = {}
        """Each frame's boxes, except for those that only repeat its masks."""
        self.faults: list[DataError] = []
        self._corrected: set[str] = set()
        self._places = {
            split: {role: self._folder.file(f"{role}/{split}/") for role in reversed(list(source.roles))}
            for split in self._keys
        }
        for split, keys in self._keys.items():
            self._read_lists(split, keys)

    def ref(self, key: str) -> FrameRef:
        written = self._written.get(key)
        return self.labels(key, self.image(key), {} if written is None else {"semantic": _Written(written)})

    def labels(self, key: str, image: File | None = None, known: Mapping[str, Record] = {}) -> FrameRef:
        """Returns a frame without listing the photographs or reading the journal, which is slow for a few frames."""
        split, row, (source, original, group) = self.splits[key], self.rows.get(key), self.origins[key]
        files = {role: File(f"{place.path}{key}.png", place.container) for role, place in self._places[split].items()}
        records = {"panoptic": PanopticRows.of(row, self._source.meanings), **known} if row else known
        if boxes := self.boxes.get(key):
            files, records = files or {BOXES: self._folder.file(f"{BOXES}/{split}.json")}, {**records, BOXES: boxes}
        origin, image_id = FrameOrigin(source, original), row.image_id if row else None
        clip, position = self._clips.get(key, ("", 0))
        return FrameRef(
            key, split, files, image, group, records, (), origin, key, image_id, clip=clip, position=position
        )

    def image(self, key: str) -> File | None:
        return self.photographs.of_split(self.splits[key]).get(key)

    @cached_property
    def photographs(self) -> FolderPhotographs:
        return FolderPhotographs(self._folder, self._entries if self._folder.has_links else ())

    @cached_property
    def _entries(self) -> list[JournalEntry]:
        """Returns the journal's entries, which are read once for both photographs and masks."""
        return list(self._folder.journal_outline())

    @cached_property
    def _written(self) -> dict[str, list[int]]:
        checksums = {done.key: done.checksums for done in self._entries} if len(self._source.roles) > 1 else {}
        intact = {x for x in self._keys if checksums and self._folder.was_changed(f"panoptic/{x}.json") is False}
        return {key: x for key, x in checksums.items() if self.splits.get(key) in intact and key not in self._corrected}

    def _read_lists(self, split: str, keys: list[str]) -> None:
        folder, roles, prefer = self._folder, self._source.roles, self._source.options.get("prefer")
        rows = {}
        if "panoptic" in roles:
            rows = panoptic_rows(file := folder.file(f"panoptic/{split}.json"))
            if unlisted := [key for key in keys if key not in rows]:
                raise file.error(f"lacks the frames {listed(unlisted)}", fix=_RUN_AGAIN)
            corrected = corrected_rows(folder, split, rows) if prefer != "semantic" else {}
            self._corrected.update(corrected)
            rows |= corrected
            self.rows |= {key: rows[key] for key in keys}
        if roles and not prefer:
            self.faults += edited_objects(folder, split, rows, next(iter(roles)))
        if BOXES in folder.info.formats and (not roles or folder.lists_of(BOXES, split)):
            boxes = box_rows(file := folder.file(f"{BOXES}/{split}.json"), with_masks=bool(roles))
            if unlisted := [key for key in keys if key not in boxes]:
                raise file.error(f"lacks the frames {listed(unlisted)}", fix=_RUN_AGAIN)
            self.boxes |= {key: boxes[key] for key in keys if boxes[key].rows or not roles}
            self.faults += [] if roles else edited_shares(folder, split, boxes)


def _is_as_written(ref: FrameRef) -> bool:
    """Tells whether a frame's two masks, and their JSON file, are known to be as we wrote them."""
    return isinstance(written := ref.records.get("semantic"), _Written) and all(
        checksum("/".join(file.path.rsplit("/", 3)[1:]), [file.read_bytes()]) in written.checksums
        for file in ref.labels.values()
    )
