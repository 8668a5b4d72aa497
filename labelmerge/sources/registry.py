"""Chooses the reader for a policy's layout, and lists a dataset's frames."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pkgutil import resolve_name
from typing import Any

from labelmerge.core.collector import collector_paused
from labelmerge.core.frame import FrameRef, frame_order
from labelmerge.core.keys import chosen_split, is_safe_key
from labelmerge.errors import DataError, UsageError, listed, option, suggest
from labelmerge.files.patterns import IMAGE_EXTENSIONS
from labelmerge.files.tree import Root, Tree
from labelmerge.policy import PolicyLike, Taxonomy, built_in_names, load_policy
from labelmerge.policy.layout import MaskLayout
from labelmerge.sources.base import Listing, Source
from labelmerge.sources.evidence import check_mask_values
from labelmerge.sources.leaks import find_leaks, leak_error
from labelmerge.sources.listing import same_frame_error
from labelmerge.sources.recognise import first_frame_error, likely_datasets, source_advice
from labelmerge.sources.surroundings import folders_beyond
from labelmerge.sources.versions import version_faults

# Imported on demand, so that each source pays only for its own libraries.
LAYOUTS = {
    "mvd": "mvd:Mvd",
    "idd": "idd:Idd",
    "wilddash": "wilddash:Wilddash",
    "coco-panoptic": "coco_panoptic:CocoPanopticFolder",
    "masks": "mask_folder:MaskFolder",
    "vedai": "vedai:Vedai",
    "waymo": "waymo:Waymo",
    "nuimages": "nuimages:NuImages",
    "cityscapes": "cityscapes:Cityscapes",
    "cityscapes-coarse": "cityscapes:CityscapesCoarse",
    "cityscapes-dvps": "cityscapes_dvps:CityscapesDvps",
    "foggy-cityscapes": "foggy_cityscapes:FoggyCityscapes",
    "kitti-mots": "kitti_mots:KittiMots",
    "kitti-object": "kitti_object:KittiObject",
    "bdd100k-boxes": "bdd100k_boxes:Bdd100kBoxes",
    "idd-boxes": "idd_boxes:IddBoxes",
    "coco-instances": "tools.coco:CocoInstances",
    "cvat": "tools.cvat:Cvat",
    "isat": "tools.isat:Isat",
    "labelme": "tools.labelme:Labelme",
    "label-studio": "tools.label_studio:LabelStudio",
    "scalabel": "tools.scalabel:ScalabelExport",
    "supervisely": "tools.supervisely:Supervisely",
    "via": "tools.via:Via",
    "cityscapes-polygons": "tools.cityscapes_polygons:CityscapesPolygons",
    "yolo": "tools.yolo:YoloLabels",
    "voc": "tools.voc:VocMasks",
    "voc-xml": "tools.voc_xml:VocXml",
    "kitti-txt": "tools.kitti_txt:KittiTxt",
}


def open_source(
    src: PolicyLike,
    roots: Sequence[Root] = (),
    options: Mapping[str, Any] | None = None,
    shared_keys: bool = False,
    unlabelled: bool = False,
) -> Listing:
    """Lists a dataset's frames, sorted by split and key.

    The default root is `$<NAME>_DATASET` or the current folder.
    """
    return list_frames(*source_at(src, roots, options), shared_keys, unlabelled)


def source_at(
    src: PolicyLike, roots: Sequence[Root] = (), options: Mapping[str, Any] | None = None
) -> tuple[Source, Tree]:
    taxonomy = load_policy(src)
    asked_for = source_name(src, taxonomy)
    return new_source(taxonomy, asked_for, options), Tree(roots or [default_root(asked_for)])


def new_source(taxonomy: Taxonomy, asked_for: str = "", options: Mapping[str, Any] | None = None) -> Source:
    """Creates the policy's reader. The caller's options override those of the layout."""
    layout, reader, stated = taxonomy.spec.layout, reader_for(taxonomy), dict[str, Any]()
    if isinstance(layout, MaskLayout):
        stated = layout.options | ({"prefer": layout.prefer} if layout.prefer else {})
        for name in layout.options.keys() - set(reader.option_names):
            valid = suggest(name, reader.option_names) if reader.option_names else "It has none."
            raise layout.error(f"the reader has no option '{name}'. {valid}", name)
    return with_options(reader(taxonomy, asked_for, stated | dict(options or {})), options)


def with_options(source: Source, options: Mapping[str, Any] | None) -> Source:
    """Gives a source the caller's options, and refuses those that it does not have."""
    if unknown := set(options or ()) - {*source.option_names, "prefer"}:
        raise UsageError(f"the source {source.asked_for} has no option {option(min(unknown))}")
    source.options |= options or {}
    return source


def source_name(src: PolicyLike, taxonomy: Taxonomy) -> str:
    """Returns the source's name. A built-in one keeps the user's spelling, since `mvd` and `mvd-v1.2` differ."""
    return src.lower() if isinstance(src, str) and taxonomy.built_in else taxonomy.name


def list_frames(source: Source, tree: Tree, shared_keys: bool = False, unlabelled: bool = False) -> Listing:
    """Lists the frames as `scan_frames` does, but raises the first fault."""
    listing = scan_frames(source, tree, shared_keys, unlabelled)
    if listing.faults:
        raise listing.faults[0]
    return listing


@collector_paused()
def scan_frames(source: Source, tree: Tree, shared_keys: bool = False, unlabelled: bool = False) -> Listing:
    """Returns the source's sorted listing, with all its faults.

    With `shared_keys`, a frame may lie in several splits. With `unlabelled`, a root may hold nothing but images.
    """
    try:
        listing = source.scan(tree)
        if not listing.refs and not listing.faults:
            above = _from_above(source, tree)
            listing = listing if listing.unlabelled and not above.refs else above
    except DataError as error:
        return Listing(source=source, faults=[error])
    if not listing.refs and not (unlabelled and listing.unlabelled):
        listing.faults = listing.faults or [_nothing_here(source, tree)]
        return listing
    pairs = listing.source.preferences()
    if (prefer := listing.source.options.get("prefer")) and prefer not in pairs:
        valid = suggest(prefer, pairs) if pairs else "Its frames are each read from one file."
        raise UsageError(f"{source.asked_for} has no kind of file '{prefer}' to prefer. {valid}")
    listing.refs, listing.unlabelled = (
        sorted((ref if ref.own_key else ref._replace(own_key=ref.key) for ref in refs), key=frame_order)
        for refs in (listing.refs, listing.unlabelled)
    )
    listing.leaks = find_leaks(listing.source, listing.refs)
    listing.faults += [] if shared_keys else map(leak_error, listing.leaks)
    for _, some in groupby(listing.refs, lambda ref: ref.split if shared_keys else ref.split == "train"):
        listing.faults += key_faults(some)
    listing.faults += [] if listing.faults else version_faults(listing.source, listing.refs)
    listing.faults += [] if listing.faults else source.doubts(listing)
    _account_for_archives(listing, tree)
    if listing.refs:
        check_mask_values(listing, tree)
        _check_fit(listing, tree)
    return listing


def _nothing_here(source: Source, tree: Tree) -> DataError:
    problems = "".join(f"\n{problem}" for problem in tree.unreadable.values())
    others = built_in_datasets(tree, source.taxonomy)
    start = f"{source_advice(others)}, or point" if others else "Point"
    fix = f"{start} {option('root')} at {source.wanted()}.{problems}"
    return DataError(f"no {source.asked_for} labels here", file=tree, kind="layout", fix=fix)


def _account_for_archives(listing: Listing, tree: Tree) -> None:
    """Notes unreadable archives, and adds a fault for one that has frames which its unpacked copy lacks."""
    damaged = [path for path in tree.unreadable if path.lower().endswith(".zip")]
    listing.note("zip archives passed over because they cannot be read", len(damaged))
    refs = [ref for ref in listing.refs if ref.split not in listing.source.placeholder_splits]
    archives = {packed.container.archives[0] for packed in tree.packed_copies.values()}
    for archive in sorted(archives.difference(map(str, tree.roots))):
        keys = [ref.key for ref in refs if all(archive in file.container.archives for file in ref.labels.values())]
        if 0 < len(keys) < len(refs):
            problem = f"has frames that its unpacked copy lacks: {listed(keys, 3)}"
            fix = f"To read them, unpack it or give it as a {option('root')} too. To leave them out, move it away."
            listing.faults.append(DataError(problem, file=archive, kind="layout", fix=fix))
    labels = {file for ref in refs for file in ref.labels.values()} if archives else set()
    differing = sum(file.size() != tree.packed_copies[file].size() for file in labels & tree.packed_copies.keys())
    listing.note("label files in archives passed over for their unpacked copies, which differ", differing)


def _from_above(source: Source, tree: Tree) -> Listing:
    """Scans from above a root such as gtFine/val, where the patterns start, and keeps the frames inside the roots."""
    if not source.roles and not source.taxonomy.built_in:
        return Listing.of(source)
    steps = [folders_beyond(root) for root in tree.roots]
    if not source.patterns.is_published:
        steps = [beyond or (root.parent,) for root, beyond in zip(tree.roots, steps, strict=True)]
    inside = tuple(os.path.join(root.path, "") for root in tree.roots)
    for level in range(1, 1 + max(map(len, steps))):
        listing = source.scan(
            Tree((root, *beyond)[: level + 1][-1] for root, beyond in zip(tree.roots, steps, strict=True))
        )
        listing.refs = [ref for ref in listing.refs if ref.file.path.startswith(inside)]
        if splits := {ref.split for ref in listing.refs}:
            listing.unlabelled = [ref for ref in listing.unlabelled if ref.split in splits]
            listing.faults = [fault for fault in listing.faults if _concerns(fault, inside)]
            return listing
    return Listing.of(source)


def _concerns(fault: DataError, roots: tuple[str, ...]) -> bool:
    """Tells whether a fault matters for these roots. A fault in a mask outside them does not."""
    file = fault.file or ""
    return file.startswith(roots) or not file.lower().endswith(IMAGE_EXTENSIONS)


def built_in_datasets(tree: Tree, other_than: Taxonomy | None = None) -> list[str]:
    """Returns the names of the built-in datasets that the root looks like."""
    # Without a config, Mapillary is read only by the name of a release.
    policies = {name: load_policy(name) for name in (*built_in_names(), "mvd-v1.2")}
    others = [new_source(x, name) for name, x in policies.items() if x.spec.layout and x != other_than]
    return ["wilddash" if name == "wd2" else name for name in likely_datasets(tree, others)]


def _check_fit(listing: Listing, tree: Tree) -> None:
    """Adds a fault if the first frame belongs to another built-in dataset.

    A frame that no dataset can read is left for the job to report.
    """
    source = listing.source
    by_patterns = source.taxonomy.built_in and isinstance(source.taxonomy.spec.layout, MaskLayout) and source.roles
    if by_patterns and (error := first_frame_error(listing)) and (others := built_in_datasets(tree, source.taxonomy)):
        listing.faults.insert(
            0, DataError(error.problem, file=error.file, kind=error.kind, fix=f"{source_advice(others)}.")
        )


def default_root(name: str) -> str:
    """Returns the default root. For `mvd-v2.0` it is $MVD_V2_0_DATASET, $MVD_DATASET or the current folder."""
    variables = (re.sub(r"\W", "_", part).upper() + "_DATASET" for part in (name, name.partition("-")[0]))
    return next(filter(None, map(os.environ.get, variables)), os.curdir)


def choose_splits(source: Source, refs: list[FrameRef], names: Iterable[str]) -> list[FrameRef]:
    """Returns the frames of the named splits, or by default of all splits that have real labels."""
    present = list(dict.fromkeys(ref.split for ref in refs))
    wanted = set()
    for name in names:
        split = chosen_split(name)
        if split not in present:
            raise DataError(f"this {source.asked_for} data has no {split} frames, only {listed(present)}")
        wanted.add(split)
    wanted = wanted or set(present) - set(source.placeholder_splits)
    if not wanted:
        raise DataError(
            f"this {source.asked_for} data has only {listed(present)} frames, which have no real labels. "
            f"Pass {option('split', present[0])} to read them anyway."
        )
    return [ref for ref in refs if ref.split in wanted]


def check_keys(refs: Iterable[FrameRef]) -> None:
    for fault in key_faults(refs):
        raise fault


def key_faults(refs: Iterable[FrameRef]) -> Iterator[DataError]:
    """Yields an error for each key that cannot be a file name, or that equals another key if case is ignored."""
    seen: dict[str, FrameRef] = {}
    for ref in refs:
        if not is_safe_key(ref.key):
            yield ref.file.error(f"{ref.key!r} cannot be a file name", "layout", "Rename the frame.")
        elif (other := seen.setdefault(ref.key.casefold(), ref)) is not ref:
            yield same_frame_error(other.file, ref.file, ref.key)


def reader_named(name: str) -> type[Source]:
    """Imports the reader of a built-in layout, or a user's by package.module:Class."""
    reader: type[Source] = resolve_name(f"labelmerge.sources.{LAYOUTS[name]}" if name in LAYOUTS else name)
    return reader


def reader_for(taxonomy: Taxonomy) -> type[Source]:
    layout = taxonomy.spec.layout
    if layout is None:
        raise UsageError(f"{taxonomy.name} is only a target: its policy has no `layout` that says how to read files")
    name = layout if isinstance(layout, str) else layout.reader or "masks"
    if name not in LAYOUTS and ":" not in name:
        raise taxonomy.spec.error(f"unknown layout '{name}'. {suggest(name, LAYOUTS)}", name)
    try:
        reader = reader_named(name)
    except (ImportError, AttributeError, ValueError) as error:
        fix = "Install its package, or put its folder on PYTHONPATH."
        raise taxonomy.spec.error(f"cannot import the layout '{name}': {error}. {fix}", name) from error
    if not (isinstance(reader, type) and issubclass(reader, Source)):
        raise taxonomy.spec.error(f"the layout '{name}' is no subclass of labelmerge.Source", name)
    return reader
