"""Reads any dataset in COCO panoptic form, and matches its categories to the policy's labels by name."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from labelmerge.core.keys import frame_key
from labelmerge.encodings.coco import clean_path, is_panoptic
from labelmerge.encodings.coco_index import index_panoptic
from labelmerge.encodings.coco_masks import find_pngs
from labelmerge.encodings.colours import read_colours
from labelmerge.encodings.panoptic import Panoptic, PanopticRows, meanings_by_name
from labelmerge.encodings.pixels import value_pairs
from labelmerge.errors import DataError
from labelmerge.files.file import File
from labelmerge.files.tree import Tree
from labelmerge.masks import read_header
from labelmerge.masks.decode import is_noisy
from labelmerge.policy import Taxonomy
from labelmerge.sources.base import Listing, Role, Source
from labelmerge.sources.export_listing import list_exports
from labelmerge.sources.exports import ExportedFrame, ExportFiles, ExportRules, subset_of, task_of
from labelmerge.sources.surroundings import differing_parts
from labelmerge.sources.tools.options import COMMON_OPTIONS, tool_options


class CocoPanopticFolder(Source):
    roles = {"panoptic": Role((), Panoptic())}
    expects = "the folder with the panoptic JSON files and their folders of PNGs, such as val.json and val/"
    option_names = COMMON_OPTIONS

    def __init__(self, taxonomy: Taxonomy, asked_for: str = "", options: Mapping[str, Any] | None = None) -> None:
        super().__init__(taxonomy, asked_for, options)
        self.settings = tool_options(self.options, taxonomy)

    def scan(self, tree: Tree) -> Listing:
        listing, files, frames = Listing.of(self), ExportFiles(tree), list[ExportedFrame]()
        for path, file in files.matching(self.settings.annotations).items():
            with listing.collecting():
                if file in self.only_files if self.only_files else is_panoptic(file):
                    frames += self._frames(path, files, listing)
        rules = ExportRules(self.settings.splits, self._photographs(frames, files), lambda *given: _keys(files, *given))
        list_exports(frames, files, rules._replace(split_keys=self.settings.key_rules), listing)
        listing.keep_keys_apart()
        used = {file for ref in (*listing.refs, *listing.left_out) for file in (ref.file, ref.image)}
        folders = {ref.file.folder for ref in listing.refs}
        unlisted = [
            file for file in files.values() if file.folder in folders and file.suffix == ".png" and file not in used
        ]
        listing.note("masks left out because no panoptic JSON lists them", len(unlisted))
        return listing

    def _frames(self, path: str, files: ExportFiles, listing: Listing) -> Iterator[ExportedFrame]:
        index = index_panoptic(file := files[path]).checked()
        if not index.frames:
            return
        meanings = meanings_by_name(file, index.categories, self.taxonomy)
        listing.indexes[file] = masks = find_pngs(file, index.frames, files.tree, prefer_usual=True)
        subset, task = subset_of(file), task_of(file)
        for frame, mask in zip(index.frames, masks, strict=True):
            photographs = (clean_path(frame.image.file_name if frame.image else ""),)
            records = {"panoptic": PanopticRows.of(frame, meanings)}
            drive = posixpath.dirname(frame.name)
            exported = ExportedFrame(path, frame.name, {"panoptic": mask}, records, photographs, subset, drive, task)
            yield exported.in_video(*frame.place_in_video)

    def _photographs(self, frames: Sequence[ExportedFrame], files: ExportFiles) -> list[str]:
        """Returns the images that may be photographs. Other masks of the frames often have the same names."""
        masks = {posixpath.basename(frame.photographs[0]): frame.labels["panoptic"] for frame in frames}
        own, glob = {frame.labels["panoptic"] for frame in frames}, self.settings.images
        # The option may be a folder, as well as a pattern.
        globs = [glob] if isinstance(glob, str) else glob
        chosen = files.matching([*globs, *(f"{clean_path(x).strip('/')}/*" for x in globs)]) if glob != "*" else files
        usable: dict[tuple[str, str], bool] = {}
        for file in chosen.values():
            if (
                (mask := masks.get(file.name))
                and (kind := (file.folder, file.suffix)) not in usable
                and file not in own
            ):
                usable[kind] = glob != "*" or file.suffix != ".png" or not _is_mask(file, mask)
        return [path for path, file in chosen.items() if file not in own and usable.get((file.folder, file.suffix))]


def _keys(files: ExportFiles, frames: Sequence[ExportedFrame], splits: Sequence[str]) -> list[str]:
    """Returns each frame's key: its name, prefixed by its folders and its export if names alone are not unique."""
    names: dict[str, set[str]] = {}
    for frame in frames:
        names.setdefault(frame.path, set()).add(frame.name)
    with_folders = {path for path, own in names.items() if len(set(map(frame_key, own))) < len(own)}
    keys = [frame_key(x.name.replace("/", "_") if x.path in with_folders else x.name) for x in frames]
    if len(set(zip(splits, keys, strict=True))) == len(keys):
        return keys
    places = {path: files.around.place(files[path]) for path in names}
    prefixes = differing_parts(places.values())
    return ["_".join([*prefixes[places[frame.path]], key]) for frame, key in zip(frames, keys, strict=True)]


def _is_mask(file: File, panoptic: File) -> bool:
    """Tells whether an image is a mask and not a photograph: it has one channel, or one colour in each segment."""
    try:
        header = file.parse(read_header)
        if header.kind == "palette" or header.depth != 8 or is_noisy(file.read_bytes(), header):
            return header.kind == "palette" or header.depth != 8
        if header.channels < 3:
            return True
        (runs, colours), (segments, ids) = read_colours(file), read_colours(panoptic)
        return len(colours) > 1 and len(value_pairs(runs, segments)[1]) == len(ids)
    except DataError:  # reading the frame will report it
        return False
