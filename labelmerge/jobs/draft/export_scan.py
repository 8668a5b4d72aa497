"""Lists and samples an export before there is a policy for it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pkgutil import resolve_name
from statistics import fmean
from typing import Any

from labelmerge.core.frame import FrameRef
from labelmerge.core.sampling import evenly_spaced
from labelmerge.errors import DataError
from labelmerge.jobs.draft.policy_text import stand_in_split
from labelmerge.policy import load_policy
from labelmerge.policy.names import name_key
from labelmerge.sources.base import Listing, Source
from labelmerge.sources.exports import ExportFiles
from labelmerge.sources.registry import LAYOUTS
from labelmerge.sources.tools.base import Tool
from labelmerge.sources.tools.box_outlines import box_outlines
from labelmerge.sources.tools.shapes import NO_SIZE, ShapeTool

SAMPLED = 50


def scan_export(layout: str, files: ExportFiles, options: Mapping[str, Any] = {}) -> Listing:
    """Lists the frames, with a stand-in for each undecided option. The trial read shows if `drawn_on` is needed."""
    # Only photographs that are files of their own show whether two sets of labels are of the same frames.
    options = {**options, "embedded": "never"}
    splits = {name: split and stand_in_split(name) for name, split in options.get("splits", {}).items()}
    return stand_in_tool(layout, **{**options, "splits": splits, "drawn_on": "upright"}).scan(files.tree)


def classes_in(refs: Iterable[FrameRef], listing: Listing) -> set[str]:
    names = set[str]()
    for ref in refs:
        with suppress(DataError):  # the trial read reports it
            contents = listing.source.contents(ref) if isinstance(listing.source, Tool) else ()
            names.update(name_key(name) for name, _ in contents)
    return names


def has_boxes_as_outlines(listing: Listing, has_rivals: bool = True) -> bool:
    """Tells whether to read all outlines as boxes. A few suffice if another tool's files may be their origin."""
    found = isinstance(tool := listing.source, ShapeTool) and box_outlines(listing.refs, tool.outlines)
    return bool(found and (found.is_likely or has_rivals)) and painted_share(listing) > 0


def with_photograph(listing: Listing) -> int:
    return sum(bool(ref.image) for ref in listing.refs)


def stand_in_tool(layout: str, **options: object) -> Tool:
    """Returns a reader that serves only for listing, since its policy is a stand-in."""
    reader: type[Tool] = resolve_name(f"labelmerge.sources.{LAYOUTS[layout]}")
    return reader(load_policy("wd2"), layout, options)


def painted_share(listing: Listing) -> float:
    """Returns the share of the readable frames that have areas. An export with no readable frame may be all areas."""
    sampled = [_has_areas(listing.source, ref) for ref in evenly_spaced(listing.refs, SAMPLED)]
    return fmean([one for one in sampled if one is not None] or [bool(sampled)])


def _has_areas(tool: Source, ref: FrameRef) -> bool | None:
    """Tells whether a frame has shapes other than boxes, lines and points. Returns None if it cannot be read."""
    try:
        return not isinstance(tool, ShapeTool) or any(kind in ("areas", "predicted") for _, kind in tool.contents(ref))
    except DataError as error:
        return False if error.kind == NO_SIZE else None  # A frame without a size can paint nothing.
