"""Any dataset in COCO panoptic form. Its categories are matched to the policy's labels by name."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Mapping

from labelmerge.core.frame import FrameRef
from labelmerge.core.keys import frame_key, split_in, split_name
from labelmerge.encodings.coco import clean_path, is_panoptic
from labelmerge.encodings.coco_index import index_panoptic
from labelmerge.encodings.coco_masks import find_pngs, folders_of
from labelmerge.encodings.colours import read_colours
from labelmerge.encodings.panoptic import Panoptic, PanopticRows, meanings_by_name
from labelmerge.encodings.pixels import value_pairs
from labelmerge.errors import DataError
from labelmerge.files.file import File
from labelmerge.files.tree import Tree
from labelmerge.masks import read_header
from labelmerge.masks.decode import is_noisy
from labelmerge.sources.base import Listing, Role, Source
from labelmerge.sources.photographs import two_photographs_error


class CocoPanopticFolder(Source):
    roles = {"panoptic": Role((), Panoptic())}
    expects = "the folder with the panoptic JSON files and their folders of PNGs, such as val.json and val/"
    option_names = ("images",)

    def scan(self, tree: Tree) -> Listing:
        listing, files = Listing(self), tree.files()
        for path, file in files.items():
            with listing.collecting():
                if file in self.only_files if self.only_files else is_panoptic(file):
                    self._add_frames(listing, tree, files, path)
        listing.keep_keys_apart()
        used = {file for ref in listing.refs for file in (ref.file, ref.image)}
        folders = {ref.file.beside(".") for ref in listing.refs}
        unlisted = [f for f in files.values() if f.suffix == ".png" and f not in used and f.beside(".") in folders]
        listing.note("masks left out because no panoptic JSON lists them", len(unlisted))
        return listing

    def _add_frames(self, listing: Listing, tree: Tree, files: Mapping[str, File], path: str) -> None:
        file = files[path]
        index = index_panoptic(file).checked()
        if not index.frames:
            return
        meanings = meanings_by_name(file, index.categories, self.taxonomy)
        masks = find_pngs(file, index.frames, tree)
        listing.indexes[file] = masks
        # A root may itself be a split's folder.
        if not (split := split_in(path) or split_name(os.path.basename(file.folder))):
            listing.note("frames put in train because their JSON file's name has no split", len(masks))
        names = [frame.name for frame in index.frames]
        keys, groups = [frame_key(name) for name in names], [posixpath.dirname(name) for name in names]
        if len(set(keys)) < len(set(names)):
            keys = [frame_key(name.replace("/", "_")) for name in names]
        if len(set(groups)) == 1:
            groups = [""] * len(names)
        photo_names: dict[object, str] = {x.image_id: clean_path(x.image.file_name) for x in index.frames if x.image}
        if not (places := folders_of(files, photo_names.values())):
            photo_names = {number: posixpath.basename(name) for number, name in photo_names.items()}
            places = folders_of(files, photo_names.values())
        usable: dict[str, bool] = {}
        for frame, key, group, mask in zip(index.frames, keys, groups, masks, strict=True):
            photos = []
            for folder, photo in places.get(photo_names.get(frame.image_id, ""), {}).items():
                if folder not in usable:
                    usable[folder] = self._has_photographs(folder, split, photo, mask)
                if usable[folder]:
                    photos.append(photo)
            if len(photos) > 1:
                listing.faults.append(two_photographs_error(mask, photos[0], photos[1], "`options: {images: FOLDER}`"))
            rows = {"panoptic": PanopticRows.of(frame, meanings)}
            image = photos[0] if photos else None
            listing.refs.append(FrameRef(key, split or "train", {"panoptic": mask}, image, group, rows))

    def _has_photographs(self, folder: str, split: str | None, sample: File, mask: File) -> bool:
        if sample == mask or (split and split_in(folder) not in (None, split)):
            return False
        if stated := self.options.get("images"):
            return f"/{folder}/".startswith(f"/{clean_path(str(stated)).strip('/')}/")
        try:
            return sample.suffix != ".png" or not _is_mask(sample, mask)
        except DataError:  # reading the frame will report it
            return True


def _is_mask(file: File, panoptic: File) -> bool:
    """Tells another mask of a frame from its photograph: it has one channel, or one colour in each segment."""
    data = file.read_bytes()
    with file.blamed():
        header = read_header(data)
    if header.kind == "palette" or header.depth != 8 or is_noisy(data, header):
        return header.kind == "palette" or header.depth != 8
    if header.channels < 3:
        return True
    (runs, colours), (segments, ids) = read_colours(file), read_colours(panoptic)
    return len(colours) > 1 and len(value_pairs(runs, segments)[1]) == len(ids)
