"""A folder that `convert` or `mix` wrote."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace

from labelmerge.core.converted_folder import read_dataset_info
from labelmerge.core.dataset_info import FILE_NAME, ORIGINS
from labelmerge.core.frame import Frame, FrameOrigin, FrameRef, Segment
from labelmerge.core.keys import SPLITS
from labelmerge.core.migration import frame_origins
from labelmerge.encodings.coco_index import index_panoptic
from labelmerge.encodings.packed import Ids
from labelmerge.encodings.panoptic import Panoptic, PanopticRows
from labelmerge.encodings.set_chunk import read_sets
from labelmerge.errors import DataError, listed, option
from labelmerge.files.file import File
from labelmerge.files.inputs import user_path
from labelmerge.files.json_file import MAX_INDEX_BYTES, read_json
from labelmerge.files.tree import Tree
from labelmerge.sources.base import Listing, Role, Source


class Converted(Source):
    expects = f"a folder with a {FILE_NAME}"
    needs_instances = "its folder was written with semantic masks only"
    compares = False
    """Whether semantic masks are checked against the panoptic ones even where no instances are needed."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = os.path.abspath(user_path(folder))
        if not os.path.isdir(self.folder):
            raise DataError(f"{folder}: no such folder")
        self.info = info = read_dataset_info(self.folder)
        self.space = space = info.space()
        if [(c.id, c.name) for c in info.classes] != [(c.id, c.name) for c in space.categories.values()]:
            raise DataError(f"{folder}: its classes are no longer those of {space.name}. Convert the source again.")
        if not {"semantic", "panoptic"} & set(info.formats):
            raise DataError(
                f"has only {listed(info.formats)}",
                file=folder,
                fix=f"Write it with {option('formats', 'semantic')} or panoptic.",
            )
        super().__init__(space.taxonomy, space.name, {})
        self.absent = frozenset.intersection(*(frozenset(source.unsupplied) for source in info.sources))
        self._meanings = {value: (space.labels[value].id, c.thing) for value, c in space.categories.items()}
        classes = Ids(ids=tuple((value, label.name) for value, label in space.labels.items()))
        roles = {"panoptic": Role((), Panoptic(), over=["semantic"]), "semantic": Role((), classes)}
        self.roles = {name: role for name, role in roles.items() if name in info.formats}

    def scan(self, tree: Tree) -> Listing:
        listing, photos = Listing(self), tree.find("images/{split}/{key}.{ext}")
        images = {(photo.fields["split"], photo.fields["key"]): photo.file for photo in photos}
        with listing.collecting():
            listing.refs = list(self._listed(images))
        if listing.faults:  # `check` can still read the semantic masks at hand
            for file, fields, _ in tree.find("semantic/{split:train|val|test}/{key}.png"):
                place = fields["split"].lower(), fields["key"]
                listing.refs.append(FrameRef(place[1], place[0], {"semantic": file}, images.get(place)))
        return listing

    def _listed(self, images: Mapping[tuple[str, str], File]) -> Iterator[FrameRef]:
        splits = {split: self._keys(split) for split in SPLITS if split in self.info.frames}
        origins = self._origins([key for keys in splits.values() for key in keys])
        for split, keys in splits.items():
            rows = {}
            if "panoptic" in self.roles:
                index = File(f"{self.folder}/panoptic/{split}.json")
                rows = {frame.name.removesuffix(".png"): frame for frame in index_panoptic(index).checked().frames}
                if unlisted := [key for key in keys if key not in rows]:
                    raise index.error(f"lacks the frames {listed(unlisted)}. Run the command that made it again.")
            for key in keys:
                files = {role: File(f"{self.folder}/{role}/{split}/{key}.png") for role in reversed(list(self.roles))}
                records = {"panoptic": PanopticRows.of(rows[key], self._meanings)} if rows else {}
                source, original, group = origins[key]
                image, origin = images.get((split, key)), FrameOrigin(source, original)
                yield FrameRef(key, split, files, image, group, records, origin=origin)

    def _keys(self, split: str) -> list[str]:
        listing = File(f"{self.folder}/splits/{split}.txt")
        keys = [line.decode("utf-8-sig", "replace") for line in listing.read_bytes().splitlines() if line]
        if len(keys) != self.info.frames[split]:
            raise listing.error(f"lists {len(keys):,} frames, not the {self.info.frames[split]:,} of {FILE_NAME}")
        return keys

    def _origins(self, keys: list[str]) -> dict[str, tuple[str, str, str]]:
        if self.info.format_version == 1:
            origins = frame_origins(self.info, keys)
        else:
            origins = read_json(File(f"{self.folder}/{ORIGINS}"), dict[str, tuple[str, str, str]], MAX_INDEX_BYTES)
        names = {source.name for source in self.info.sources}
        if stray := next((key for key in keys if key not in origins or origins[key][0] not in names), None):
            raise DataError(f"{self.folder}: the frame '{stray}' belongs to none of the sources in {FILE_NAME}")
        return origins

    def read(self, ref: FrameRef, instances: bool) -> Frame:
        frame = super().read(ref, instances)
        if not (found := ref.file.parse(read_sets)):
            return frame
        void, labels = self.taxonomy.void.id, self.space.labels
        runs, sets = found.cut_from(frame.runs, [segment.label == void for segment in frame.segments])
        added = (frozenset(labels[value].id for value in members if value in labels) for members in sets.values())
        return replace(frame, runs=runs, segments=(*frame.segments, *(Segment(void, among=ids) for ids in added)))

    def roles_read(self, ref: FrameRef, instances: bool = True) -> list[str]:
        """Chooses the masks to read. People edit semantic masks, so panoptic ones are read only along with those."""
        both = instances or self.compares or self.options.get("prefer") == "panoptic"
        return super().roles_read(ref) if both or "semantic" not in ref.labels else ["semantic"]
