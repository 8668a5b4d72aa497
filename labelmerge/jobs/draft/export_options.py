"""Finds the options that an export needs: which of its files and photographs to read, and in which splits."""

from __future__ import annotations

import posixpath
from glob import escape
from typing import Any

from labelmerge.copies.finder import CopyFinder
from labelmerge.core.sampling import evenly_spaced
from labelmerge.errors import counted, listed
from labelmerge.jobs.draft.divided_photographs import divisions
from labelmerge.jobs.draft.export_scan import (
    SAMPLED,
    classes_in,
    painted_share,
    scan_export,
    with_photograph,
)
from labelmerge.jobs.draft.held_out import drafted_splits, holds_out, trained_whole
from labelmerge.jobs.draft.namesakes import stray_labels
from labelmerge.jobs.draft.policy_text import yaml_line
from labelmerge.jobs.draft.repeated import frame_name, without_repeats
from labelmerge.sources import words
from labelmerge.sources.base import Listing
from labelmerge.sources.exports import ExportFiles
from labelmerge.sources.named_splits import split_keys
from labelmerge.sources.stated_paths import is_image
from labelmerge.workers.pool import Workers

_SIZELESS = ("kitti-txt", "yolo")


def listed_with_options(
    layout: str, files: ExportFiles, workers: Workers | None
) -> tuple[Listing, dict[str, Any], list[str]]:
    """Returns the listing, the options that the export turns out to need, and lines that explain those options."""
    listing, options, said = _of_own_files(layout, files, workers)
    splits: dict[str, str | None] = {**drafted_splits(listing)}
    splits |= dict.fromkeys(trained_whole(listing), "train") | dict.fromkeys(listing.absent_splits)
    said += [f"Nothing divides '{name}', so the draft trains on all of it." for name in trained_whole(listing)]
    said += [f"No file of the split '{name}' is here, so the draft leaves it out." for name in listing.absent_splits]
    if more := listing.drafted_options | ({"splits": splits} if splits else {}):
        listing = scan_export(layout, files, options := options | more)
    if asked := listing.open_options.get("image_field"):  # Without it, the tasks in question give no frames.
        listing = scan_export(layout, files, options := options | {"image_field": asked.stand_in})
        listing.open_options["image_field"] = asked
    if any(fault.kind == "duplicate" for fault in listing.faults) and (glob := _photographs_glob(files)):
        narrowed = scan_export(layout, files, options | {"images": glob})
        if len(narrowed.faults) < len(listing.faults) and with_photograph(narrowed) >= with_photograph(listing):
            said.append(
                f"Several folders have pictures that are named like the frames. Only {yaml_line(glob)} is read."
            )
            return narrowed, options | {"images": glob}, said
    return listing, options, said


def with_outside_splits(
    layout: str, files: ExportFiles, workers: Workers | None, listing: Listing, options: dict[str, Any], said: list[str]
) -> tuple[Listing, dict[str, Any], list[str]]:
    """Adds an option for the splits that only copies of the photographs, or the frames' names, state."""
    for division in divisions(listing.refs, files):
        chosen = options | {"images": [f"./{escape(folder)}/*" for folder in division.folders]}
        divided = scan_export(layout, files, chosen)
        if not divided.faults and holds_out(divided.refs) and _have_same_photographs(listing, divided, workers):
            line = f"The splits are those of the photographs' copies in {listed(division.folders)}."
            return divided, chosen, [*said, line]
    if rules := split_keys(listing.refs):
        divided = scan_export(layout, files, chosen := options | {"split_keys": rules})
        if "val" in rules or sum(ref.split != "train" for ref in divided.refs) > 1:  # A lone test.jpg is no split.
            line = "The splits are those in the frames' names. If those words name no splits, drop `split_keys`."
            return divided, chosen, [*said, line]
    return listing, options, said


def _have_same_photographs(one: Listing, other: Listing, workers: Workers | None) -> bool:
    """Tells whether two listings give their frames, in order, the same photographs byte for byte."""
    ours, theirs = ([ref.image for ref in listing.refs if ref.image] for listing in (one, other))
    if not len(ours) == len(theirs) == len(other.refs):
        return False
    checksums = CopyFinder(workers).checksums([*ours, *theirs])
    return list(map(checksums.get, ours)) == list(map(checksums.get, theirs))


def without_strays(
    layout: str, files: ExportFiles, listing: Listing, options: dict[str, Any], said: list[str]
) -> tuple[Listing, dict[str, Any], list[str]]:
    """Leaves out the few label files whose photographs were deleted, in the layouts that need them for the size."""
    if layout not in _SIZELESS or not (strays := stray_labels(listing, files)):
        return listing, options, said
    options = options | {"without_photograph": "skip"}
    line = f"The draft leaves out {counted(len(strays), 'frame')} without a photograph, such as {strays[0].key}."
    return scan_export(layout, files, options), options, [*said, line]


def _of_own_files(
    layout: str, files: ExportFiles, workers: Workers | None
) -> tuple[Listing, dict[str, Any], list[str]]:
    """Lists the frames without the files that only repeat others, or that have boxes where others have areas."""
    listing = scan_export(layout, files)
    options: dict[str, Any] = {}
    said: list[str] = []
    # A file that is left out may give up its photographs to another repeat, which can only then be compared.
    while _may_repeat(listing) and (chosen := without_repeats(listing, files, workers)):
        own = scan_export(layout, files, {"annotations": chosen.kept})
        kept = {ref.file for ref in own.refs}
        others = evenly_spaced([ref for ref in listing.refs if ref.file not in kept], SAMPLED)
        if len(own.refs) != chosen.frames or not classes_in(others, listing) <= classes_in(own.refs, own):
            break
        listing, options, said = own, {"annotations": chosen.kept}, [*said, *chosen.lines()]
    if options:
        return listing, options, said
    rivals = {glob: scan_export(layout, files, {"annotations": glob}) for glob in listing.rival_annotations}
    if len(painting := [glob for glob, one in rivals.items() if painted_share(one)]) == 1:
        line = f"The other files of these photographs have no areas, so only {yaml_line(painting[0])} is read."
        return rivals[painting[0]], {"annotations": painting[0]}, [line]
    return listing, {}, []


def _may_repeat(listing: Listing) -> bool:
    is_partly_divided = len({ref.split_is_stated for ref in listing.refs}) > 1
    lacks_some_photographs = 0 < with_photograph(listing) < len(listing.refs)
    return bool(listing.faults) or is_partly_divided or lacks_some_photographs or _has_namesakes(listing)


def _has_namesakes(listing: Listing) -> bool:
    return len(set(map(frame_name, listing.refs))) < len(listing.refs)


def _photographs_glob(files: ExportFiles) -> str | None:
    """Returns a glob for the one kind of folder that is named for photographs, and not for masks or previews."""
    folders = {posixpath.dirname(path) for path in files if is_image(path)}
    plain = (x for x in folders if not (words.names_other_maps(x) or words.names_infrared(x)))
    names = {x.rpartition("/")[2] for x in plain if words.names_photographs(f"{x}/")}
    return f"{escape(names.pop())}/*" if len(names) == 1 else None
