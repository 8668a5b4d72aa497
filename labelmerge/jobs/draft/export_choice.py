"""Recognises which tools wrote the files in a folder, and chooses the export that a draft reads."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from labelmerge.core.sampling import evenly_spaced
from labelmerge.errors import DataError, listed, option
from labelmerge.files.tree import Tree
from labelmerge.jobs.draft.boxes import has_turned_boxes
from labelmerge.jobs.draft.export_scan import (
    SAMPLED,
    classes_in,
    has_boxes_as_outlines,
    painted_share,
    scan_export,
    stand_in_tool,
    with_photograph,
)
from labelmerge.jobs.draft.held_out import holds_out, is_divided_copy
from labelmerge.jobs.draft.lost_regions import frame_without_regions
from labelmerge.jobs.draft.repeated import frame_name
from labelmerge.policy.unpainted import TOOL_LAYOUTS
from labelmerge.sources.base import Listing
from labelmerge.sources.exports import ExportFiles
from labelmerge.sources.registry import built_in_datasets
from labelmerge.sources.tools.base import Tool
from labelmerge.sources.tools.shapes import ShapeTool
from labelmerge.sources.tools.yolo_config_file import POSES
from labelmerge.workers.pool import Workers

_EXPORTED = ("coco-instances", "voc", "yolo")
_MOST_FRAMES = 0.8


def other_exports(tree: Tree, chosen: str) -> dict[str, Listing]:
    """Lists the frames of each tool whose files are here, except those of the layout that a draft reads."""
    files, listings = ExportFiles(tree), {}
    for layout in (layout for layout in _depths(files) if layout != chosen):
        with suppress(DataError):  # a damaged export proves nothing
            listings[layout] = scan_export(layout, files)
    return listings


def unread_files(read: Listing, tree: Tree) -> Listing | None:
    """Lists the frames in those of a tool's files that the layout's `annotations` leaves out."""
    if not isinstance(tool := read.source, Tool) or tool.settings.annotations == "*":
        return None
    layout, own = getattr(tool.taxonomy.spec.layout, "reader", ""), {ref.file for ref in read.refs}
    with suppress(DataError):  # a damaged export proves nothing
        listing = scan_export(layout, ExportFiles(tree))
        listing.refs = [ref for ref in listing.refs if ref.file not in own]
        return listing
    return None


def recognise_tools(tree: Tree, files: ExportFiles, workers: Workers | None) -> list[str]:
    """Returns the tools whose files are here. The first is the one to read."""
    depths = _depths(files)
    nearest = [layout for layout, depth in depths.items() if depth == min(depths.values())]
    if nearest == ["scalabel"] and built_in_datasets(tree):  # BDD100K and SHIFT are published in its format.
        return []
    return _ranked(depths, files, workers) if len(depths) > 1 else nearest


def _depths(files: ExportFiles) -> dict[str, int]:
    """Returns the tools whose files are here, each with the number of folders above its nearest file."""
    depths: dict[str, int] = {}
    for layout in TOOL_LAYOUTS:
        tool = stand_in_tool(layout)
        paths = sorted(tool.chosen_files(files), key=lambda path: path.count("/"))
        listing = Listing.of(tool)
        with suppress(StopIteration):
            depths[layout] = next(iter(tool.frames(paths, files, listing))).path.count("/")
        if listing.faults and layout not in depths:  # A damaged export is still that tool's.
            depths[layout] = paths[0].count("/")
    return depths


def _ranked(depths: Mapping[str, int], files: ExportFiles, workers: Workers | None) -> list[str]:
    """Ranks exports of the same photographs, preferring most painted frames, then held-out splits, then the original.

    Files that lie deeper were usually made from the others. So were formats that tools export but do not work in.
    A copy that lacks another's ignored regions goes after it, whatever its splits. Turned boxes go before upright ones,
    and an export whose faults cost it frames goes last.
    """
    listings = {layout: scan_export(layout, files) for layout in depths}
    listings |= {x: scan_export(x, files, {"corners": "boxes"}) for x in depths if has_boxes_as_outlines(listings[x])}
    names = {layout: set(map(frame_name, one.refs)) for layout, one in listings.items()}
    painted = {layout: len(names[layout]) * painted_share(one) for layout, one in listings.items()}
    by_origin = sorted(depths, key=lambda x: (depths[x], _EXPORTED.index(x) if x in _EXPORTED else -1))
    sound = [x for x in by_origin if not listings[x].faults or len(names[x]) == max(map(len, names.values()))]
    sound = [x for x in sound if not _is_unreadable(listings[x])] or sound
    first = sound[0]
    alike = [
        x
        for x in sound
        if x == first or names[x] & names[first] or is_divided_copy(listings[x].refs, listings[first].refs, workers)
    ]
    if apart := [x for x in sound if x not in alike and depths[x] == depths[first]]:
        fix = f"Choose with {option('layout', first)}."
        raise DataError(f"has files of {listed([first, *apart])}", file=files.tree, kind="several tools", fix=fix)
    full = [x for x in alike if painted[x] >= _MOST_FRAMES * max(painted[x] for x in alike)]
    turned = {x: has_turned_boxes(listings[x].source, listings[x].refs) for x in full}
    whole = {x: not any(frame_without_regions(listings[x], listings[y]) for y in full if y != x) for x in full}
    best = max(full, key=lambda x: (whole[x], holds_out(listings[x].refs), turned[x], _has_contents(listings[x])))
    return [best, *(x for x in by_origin if x != best)]


def _has_contents(listing: Listing) -> bool:
    """Tells whether the classes of some frames can be read, which for VIA takes the photographs."""
    return bool(classes_in(evenly_spaced(listing.refs, SAMPLED), listing))


def _is_unreadable(listing: Listing) -> bool:
    """Tells whether an export is of poses, or has neither a photograph nor a readable shape, as one of videos does."""
    if any(fault.problem == POSES for fault in listing.faults):
        return True
    return not with_photograph(listing) and isinstance(listing.source, ShapeTool) and not _has_contents(listing)
