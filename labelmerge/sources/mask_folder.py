"""Reads a dataset by the patterns and encodings in its policy's `layout`."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

from labelmerge.encodings.base import AnyOf, Encoding, PixelEncoding
from labelmerge.encodings.colours import Colours
from labelmerge.encodings.packed import Ids
from labelmerge.encodings.panoptic import Panoptic
from labelmerge.encodings.scalabel import HIDDEN, Scalabel
from labelmerge.encodings.soft import SoftColours, Threshold
from labelmerge.errors import DataError
from labelmerge.files.patterns import or_resaved
from labelmerge.files.photograph import with_drawn_on
from labelmerge.files.tree import Tree
from labelmerge.policy import Taxonomy
from labelmerge.policy.catalog import FOLDER
from labelmerge.policy.layout import MaskLayout, PackedSpec, PixelSpec, RoleSpec
from labelmerge.policy.meanings import resolve
from labelmerge.policy.names import name_key
from labelmerge.sources.base import Listing, Naming, Role, Source
from labelmerge.sources.class_masks import ClassMasks
from labelmerge.sources.finder import find_frames
from labelmerge.sources.known_faults import drop_known_faults
from labelmerge.sources.mispaired import pairing_doubts
from labelmerge.sources.named_splits import named_split_errors

INDEXED_ENCODINGS: Mapping[str, Encoding] = {
    "coco-panoptic": Panoptic(),
    "scalabel-semantic": Scalabel("semantic"),
    "scalabel-panoptic": Scalabel("panoptic"),
    "scalabel-instances": Scalabel("instances"),
}


class MaskFolder(Source):
    routine_notes = (HIDDEN,)

    def __init__(self, taxonomy: Taxonomy, asked_for: str = "", options: Mapping[str, Any] | None = None) -> None:
        super().__init__(taxonomy, asked_for, options)
        if not isinstance(layout := taxonomy.spec.layout, MaskLayout) or layout.reader:
            raise taxonomy.spec.error("`layout` needs patterns: `layout: {masks: 'masks/{split}/{key}.png'}`")
        # Built-in patterns also take other extensions, since users cannot correct those policies.
        widened: Callable[[str], str] = or_resaved if taxonomy.built_in else str
        self.roles = {
            name: Role(
                list(map(widened, role.masks)),
                _encoding(role, taxonomy, bool(layout.clip)),
                role.over,
                role.index,
                role.yields,
                frozenset(resolve(label, taxonomy, role).name for label in role.only_here),
            )
            for name, role in layout.all_roles.items()
        }
        self.images, self.placeholder_splits = layout.images, layout.placeholder_splits
        self.naming = Naming(
            key=layout.key,
            group=layout.group,
            splits=layout.splits,
            split_lists=layout.split_lists,
            split_keys={str(split): rules for split, rules in layout.split_keys.items()},
            group_in_key=layout.group_in_key,
            leave_out=layout.leave_out,
            pair_by=layout.pair_by,
            clip=layout.clip,
            position=layout.position,
            is_published=layout.written_in.parent == FOLDER,
        )
        self.absent = frozenset(resolve(name, taxonomy, layout).name for name in layout.absent)
        self._fallbacks = {name for name, role in layout.all_roles.items() if role.fallback}
        self.has_own_layout = not any(p.startswith("**") for role in self.roles.values() for p in role.patterns)
        self._known_faults, self._drawn_on = layout.known_faults, layout.drawn_on
        self._is_numbered_alike = layout.numbering == "same"
        self._paints = {name: resolve(name, taxonomy, layout).id for name in layout.class_masks}
        self._threshold = Threshold(layout.threshold or 0)

    def scan(self, tree: Tree) -> Listing:
        listing = ClassMasks(self, self._paints, self._threshold).scan(tree) if self._paints else self._scan_roles(tree)
        if self._drawn_on:
            for refs in listing.refs, listing.unlabelled:
                refs[:] = [x._replace(image=with_drawn_on(x.image, self._drawn_on)) if x.image else x for x in refs]
        drop_known_faults(listing, self._known_faults)
        return listing

    def doubts(self, listing: Listing) -> Iterator[DataError]:
        if self.naming.is_published:
            return
        if not self._is_numbered_alike:
            yield from pairing_doubts(listing)
        yield from named_split_errors(listing.refs, self.naming.split_keys, "In the policy's `layout`")

    def _scan_roles(self, tree: Tree) -> Listing:
        listing, at_hand = self._scan_for([name for name in self.roles if name not in self._fallbacks], tree)
        # Files of instances alone give no frame, since they need a role to be read over.
        if self._fallbacks and not listing.faults and all(map(self._is_partial, instances := at_hand)):
            listing, at_hand = self._scan_for(self._fallbacks, tree)
            if over_fallback := {name for name in instances if at_hand.intersection(self.roles[name].over)}:
                listing, at_hand = self._scan_for(at_hand | over_fallback, tree)
        finer = frozenset[str]().union(*(role.only_here for role in self.roles.values()))
        listing.source.absent = self.absent | finer.difference(*(self.roles[role].only_here for role in at_hand))
        return listing

    def _scan_for(self, names: Collection[str], tree: Tree) -> tuple[Listing, set[str]]:
        """Lists the frames that have these roles. Also returns the roles that were found."""
        source = self.with_roles({name: role for name, role in self.roles.items() if name in names})
        listing = Listing.of(source, find_frames(source.patterns, tree))
        return listing, {role for ref in listing.refs for role in ref.labels}


def _encoding(role: RoleSpec, taxonomy: Taxonomy, has_clips: bool) -> Encoding:
    spec = role.encoding
    if isinstance(spec, list):
        return AnyOf(tuple(_pixel_encoding(one, taxonomy) for one in spec))
    if isinstance(spec, PackedSpec) and spec.threshold is not None:
        return Threshold(spec.threshold)
    if spec == "soft-color":
        return SoftColours()
    if isinstance(spec, str) and spec != "index" and spec != "color":
        encoding = INDEXED_ENCODINGS[spec]
        if not isinstance(encoding, Scalabel):
            return encoding
        stated = (role.names | role.crowds).items()
        names = tuple((name_key(name), resolve(label, taxonomy, role).name) for name, label in stated)
        return replace(
            encoding, size=role.size, names=names, crowds=tuple(map(name_key, role.crowds)), tracks=has_clips
        )
    return _pixel_encoding(spec, taxonomy)


def _pixel_encoding(spec: PixelSpec, taxonomy: Taxonomy) -> PixelEncoding:
    if isinstance(spec, str):
        return Colours() if spec == "color" else Ids()
    if isinstance(spec.ids, dict):
        for name in spec.ids.values():
            if not taxonomy.find(name):
                raise spec.error(taxonomy.unknown(name), name)
    if spec.ids == "train" and taxonomy.spec.train_ids:
        raise spec.error(f"its train ids are labels of their own: extend {taxonomy.spec.train_ids} instead", "train")
    label = spec.label or (None if spec.instance else "value")
    ids = tuple(spec.ids.items()) if isinstance(spec.ids, dict) else spec.ids
    return Ids(label, spec.instance, spec.crowd, spec.ignore, ids, spec.void, spec.only_instances, track=spec.track)
