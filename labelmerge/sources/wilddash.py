"""WildDash: release 1, in Cityscapes' files, and the beta and the final release 2, in COCO panoptic form."""

from __future__ import annotations

import msgspec

from labelmerge.core.frame import Frame, FrameRef
from labelmerge.core.keys import split_name
from labelmerge.core.relabels import Instance
from labelmerge.encodings.coco import CocoCategory
from labelmerge.encodings.coco_index import index_panoptic
from labelmerge.encodings.panoptic import Meanings, Panoptic, PanopticRows
from labelmerge.errors import DataError, option
from labelmerge.files.file import File
from labelmerge.files.json_file import read_json
from labelmerge.files.tree import Tree
from labelmerge.policy import Taxonomy, load_policy
from labelmerge.policy.names import name_key
from labelmerge.sources.base import Listing, Naming, Role, Source
from labelmerge.sources.cityscapes import NO_INSTANCES, cityscapes_roles, numbered_objects
from labelmerge.sources.finder import find_frames
from labelmerge.sources.listing import UNLABELLED
from labelmerge.sources.photographs import two_photographs_error
from labelmerge.sources.polygons import polygons_size
from labelmerge.sources.split_lists import apply_split_lists

_LAST_BETA_ID = 38
_OPEN_NAMES = ("wilddash", "wilddash2")
"""These leave the release to the data."""


class _MetaFile(msgspec.Struct):
    labels: list[CocoCategory] = []


class Wilddash(Source):
    roles = {"panoptic": Role(["panoptic/{key}.png"], Panoptic())}
    expects = "the folder with panoptic.json and panoptic/, or at WildDash 1's wd_val_01"

    def scan(self, tree: Tree) -> Listing:
        indexes = tree.find("panoptic.json")
        if (not indexes or self.taxonomy.name == "wilddash1") and (first := self._scan_first(tree)).refs:
            first.source = first.source.replaced(taxonomy=self._release(tree, "wilddash1"))
            return first
        if indexes:
            return self._scan_second(tree, indexes[0].file)
        listing = Listing(self)
        listing.unlabelled = _unlabelled(_photographs(tree), [])
        return listing

    def objects(self, frame: Frame) -> list[Instance]:
        return super().objects(frame) if "panoptic" in frame.ref.labels else numbered_objects(frame, self.taxonomy)

    def verify(self, file: File) -> tuple[int, int]:
        return polygons_size(file, self.taxonomy) if file.suffix == ".json" else super().verify(file)

    def _release(self, where: object, release: str) -> Taxonomy:
        """The policy of the release that the files are of. A user's policy is taken as it is."""
        if name_key(self.asked_for) in _OPEN_NAMES and self.taxonomy.built_in:
            return load_policy(release)
        if self.taxonomy.built_in and self.taxonomy.name != release:
            fix = f"Pass {option('src', release)}."
            raise DataError(f"this looks like {release}, not {self.asked_for}", file=where, fix=fix)
        return self.taxonomy

    def _scan_first(self, tree: Tree) -> Listing:
        images = "wd_val_01/{key}.{ext}" if tree.has("wd_val_01/{key}.{ext}") else "{key}.{ext}"
        naming = Naming("{key}", split_keys={"val": ["*"]})
        first = self.replaced(
            roles=cityscapes_roles("{key}"), images=[images], naming=naming, needs_instances=NO_INSTANCES
        )
        listing = find_frames(first, tree, lambda fields: not fields["key"].lower().endswith(("_gtfine", "_gtcoarse")))
        listing.refs = [ref._replace(group=ref.key.partition("_")[0]) for ref in listing.refs]
        listing.unlabelled = []  # these are the frames' further masks
        listing.notes.pop(UNLABELLED, None)
        return listing

    def _scan_second(self, tree: Tree, file: File) -> Listing:
        index, taxonomy = index_panoptic(file).checked(), self.taxonomy
        # The meta file lists every label, even where the index has only those in use.
        described = [c for found in tree.find("wilddash2-meta.json") for c in read_json(found.file, _MetaFile).labels]
        categories = {category.id: category for category in described + index.categories}
        last = max(categories, default=0)
        if last >= _LAST_BETA_ID:
            taxonomy = self._release(file, "wilddash-beta" if last == _LAST_BETA_ID else "wd2")
        elif taxonomy.name == "wilddash1" or name_key(self.asked_for) in _OPEN_NAMES:
            fix = f"Pass {option('src', 'wd2')} or {option('src', 'wilddash-beta')}."
            raise file.error("has too few categories to tell the release", fix=fix)
        meanings = _read_categories(file, list(categories.values()), taxonomy)

        listing = Listing(self.replaced(taxonomy=taxonomy))
        masks = {found.fields["key"]: found.file for found in tree.find("panoptic/{key}.png")}
        images = _photographs(tree)
        for frame in index.frames:
            stem = frame.name.rpartition("/")[2].rpartition(".")[0]
            mask, photos = masks.pop(stem, None) or file.beside(f"panoptic/{stem}.png"), images.pop(stem, [])
            if len(photos) > 1:
                listing.faults.append(two_photographs_error(mask, photos[0], photos[1]))
            rows = {"panoptic": PanopticRows.of(frame, meanings)}
            image = photos[0] if photos else None
            listing.refs.append(FrameRef(stem, "train", {"panoptic": mask}, image, stem.partition("_")[0], rows))
        listing.indexes[file] = [ref.file for ref in listing.refs]
        listing.unlabelled = _unlabelled(images, listing.refs)
        listing.note("masks left out because panoptic.json does not list them", len(masks))
        listing.note(UNLABELLED, len(images.keys() - masks.keys()))
        lists = [(f.file, s) for f in tree.find("random_split/{name}.txt") if (s := split_name(f.fields["name"]))]
        if lists:
            with listing.collecting():
                apply_split_lists(listing, lists)
        else:
            listing.note("frames put in train because there is no random_split folder", len(listing.refs))
        return listing


def _photographs(tree: Tree) -> dict[str, list[File]]:
    """The photographs by key. Where both kinds are present, those in which faces and plates are blurred."""
    by_key: dict[str, list[File]] = {}
    for folder in "images", "anonymized":
        found: dict[str, list[File]] = {}
        for file, fields, _ in tree.find(f"{folder}/{{key}}.{{ext}}"):
            found.setdefault(fields["key"], []).append(file)
        by_key |= found
    return by_key


def _unlabelled(photographs: dict[str, list[File]], labelled: list[FrameRef]) -> list[FrameRef]:
    """The frames of photographs without labels. A folder that has only such is the test split, as wd_both_02 is."""
    public = {ref.image.folder for ref in labelled if ref.image}
    return [
        FrameRef(key, "train" if file.folder in public else "test", {}, file, key.partition("_")[0])
        for key, (file, *_) in photographs.items()
    ]


def _read_categories(file: File, categories: list[CocoCategory], taxonomy: Taxonomy) -> Meanings:
    """Matches categories to labels by id, since releases spell names differently. Known names must confirm it."""
    meanings, confirmed = {}, 0
    for category in categories:
        label, namesake = taxonomy.by_id.get(category.id), taxonomy.find(category.name)
        if label is None or namesake not in (None, label):
            raise file.error(
                f"has '{category.name}' as category {category.id}, unlike {taxonomy.name}. "
                "Restore the original, or write a policy with `layout: coco-panoptic`."
            )
        confirmed += namesake is label
        meanings[category.id] = label.id, label.thing if category.isthing is None else bool(category.isthing)
    if 2 * confirmed <= len(categories):
        raise file.error(f"its categories are not {taxonomy.name}'s. Write a policy with `layout: coco-panoptic`.")
    return meanings
