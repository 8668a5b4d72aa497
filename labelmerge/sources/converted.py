"""A folder that `convert` or `mix` wrote."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from labelmerge.core.converted_folder import ConvertedFolder
from labelmerge.core.dataset_info import FILE_NAME
from labelmerge.core.frame import Frame, FrameOrigin, FrameRef, Record, Segment
from labelmerge.core.journal import checksum
from labelmerge.encodings.coco_index import ListedFrame
from labelmerge.encodings.packed import Ids
from labelmerge.encodings.panoptic import Panoptic, PanopticRows
from labelmerge.encodings.set_chunk import read_sets
from labelmerge.errors import DataError, listed, option
from labelmerge.files.file import File, reading_once
from labelmerge.files.tree import Tree
from labelmerge.sources.base import Listing, Role, Source
from labelmerge.sources.converted_lists import corrected_rows, edited_objects, panoptic_rows

MASK_FORMATS = ("semantic", "panoptic")
_RUN_AGAIN = "Run the command that made it again."


class _Written(Record, frozen=True):
    """The checksums of a frame's files as we wrote them, where nobody has changed its panoptic JSON since."""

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
        if set(info.formats).isdisjoint(MASK_FORMATS):
            fix = f"Write it with {option('formats', 'semantic')} or panoptic."
            raise DataError(f"has only {listed(info.formats)}", file=folder.path, fix=fix)
        super().__init__(space.taxonomy, asked_for or space.name, options)
        self.converted = folder
        self.absent = frozenset.intersection(*(frozenset(source.unsupplied) for source in info.sources))
        self._meanings = {value: (space.labels[value].id, c.thing) for value, c in space.categories.items()}
        classes = Ids(ids=tuple((value, label.name) for value, label in space.labels.items()))
        roles = {"panoptic": Role((), Panoptic(), over=["semantic"]), "semantic": Role((), classes)}
        self.roles = {name: role for name, role in roles.items() if name in info.formats}

    def preferences(self) -> list[str]:
        return sorted(self.roles)

    def scan(self, tree: Tree) -> Listing:
        listing, photos = Listing.of(self), tree.find("images/{split}/{key}.{ext}")
        images = {(photo.fields["split"], photo.fields["key"]): photo.file for photo in photos}
        with listing.collecting():
            listing.refs = list(self._listed(images, listing))
        if listing.faults:  # `check` can still read the semantic masks at hand
            for file, fields, _ in tree.find("semantic/{split:train|val|test}/{key}.png"):
                place = fields["split"].lower(), fields["key"]
                listing.refs.append(FrameRef(place[1], place[0], {"semantic": file}, images.get(place)))
        return listing

    def _listed(self, images: Mapping[tuple[str, str], File], listing: Listing) -> Iterator[FrameRef]:
        folder, prefer = self.converted, self.options.get("prefer")
        splits = folder.keys()
        origins = folder.origins(splits)
        checksums = folder.frame_checksums() if len(self.roles) > 1 else {}
        for split, keys in splits.items():
            rows = self._rows(split, keys) if "panoptic" in self.roles else {}
            corrected = corrected_rows(folder, split, rows) if rows and prefer != "semantic" else {}
            rows |= corrected
            listing.faults += [] if prefer else edited_objects(folder, split, rows, next(iter(self.roles)))
            written = checksums if checksums and folder.was_changed(f"panoptic/{split}.json") is False else {}
            places = {role: folder.file(f"{role}/{split}/") for role in reversed(list(self.roles))}
            for key in keys:
                files = {role: File(f"{place.path}{key}.png", place.container) for role, place in places.items()}
                records: dict[str, Record] = {"panoptic": PanopticRows.of(rows[key], self._meanings)} if rows else {}
                if key in written and key not in corrected:
                    records["semantic"] = _Written(written[key])
                source, original, group = origins[key]
                origin, image_id = FrameOrigin(source, original), rows[key].image_id if rows else None
                yield FrameRef(key, split, files, images.get((split, key)), group, records, (), origin, key, image_id)

    def _rows(self, split: str, keys: list[str]) -> dict[str, ListedFrame]:
        rows = panoptic_rows(file := self.converted.file(f"panoptic/{split}.json"))
        if unlisted := [key for key in keys if key not in rows]:
            raise file.error(f"lacks the frames {listed(unlisted)}", fix=_RUN_AGAIN)
        return rows

    def read(self, ref: FrameRef, instances: bool) -> Frame:
        """Reads both masks and compares them, unless their checksums show that one of them says it all."""
        with reading_once():
            if len(ref.labels) > 1 and not instances and self.options.get("prefer") == "semantic":
                frame = Frame(ref, *self.read_role(ref, "semantic"))
            elif _is_as_written(ref):
                frame = Frame(ref, *self.read_role(ref, "panoptic" if instances else "semantic"))
            else:
                frame = super().read(ref, instances)
            found = ref.file.parse(read_sets)
        if not found:
            return frame
        void, labels = self.taxonomy.void.id, self.converted.space.labels
        runs, sets = found.cut_from(frame.runs, [segment.label == void for segment in frame.segments])
        added = (frozenset(labels[value].id for value in members if value in labels) for members in sets.values())
        return replace(frame, runs=runs, segments=(*frame.segments, *(Segment(void, among=ids) for ids in added)))


def _is_as_written(ref: FrameRef) -> bool:
    """Tells whether a frame's two masks, and their JSON file, are known to be as we wrote them."""
    return isinstance(written := ref.records.get("semantic"), _Written) and all(
        checksum("/".join(file.path.rsplit("/", 3)[1:]), [file.read_bytes()]) in written.checksums
        for file in ref.labels.values()
    )
