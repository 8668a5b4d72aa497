"""Puts frames in the splits that text files list them in."""

from __future__ import annotations

import re
from collections.abc import Sequence

from labelmerge.core.frame_index import FrameIndex
from labelmerge.core.keys import SPLIT_NAMES
from labelmerge.errors import listed
from labelmerge.files.file import File
from labelmerge.files.tree import Found, Tree
from labelmerge.sources.listing import Listing

_NAME = f"{{split:{'|'.join(SPLIT_NAMES)}}}{{suffix:|_list|_files|_ids}}.{{ext:txt|lst}}"
_USUAL = [folder + _NAME for folder in ("", "ImageSets/Segmentation/", "{folder:ImageSets|split|splits|list|lists}/")]


def usual_split_lists(tree: Tree, masks: Sequence[Found]) -> list[tuple[File, str]]:
    """Files such as val.txt, in the places where tools put them, from the masks up to where their pattern starts."""
    starts = {str(mask.file)[: -len(mask.relative)]: mask for mask in masks}
    lists: dict[File, str] = {}
    for file, _, relative in starts.values():
        levels = relative.count("/") + 1
        found = tree.above(file, *_USUAL, levels=levels) or tree.above(file, f"ImageSets/Main/{_NAME}", levels=levels)
        lists |= {one.file: SPLIT_NAMES[one.fields["split"].lower()] for one in found}
    return list(lists.items())


def check_split_lists(listing: Listing, lists: Sequence[tuple[File, str]]) -> None:
    """Raises if a list puts a frame in another split than its folder does."""
    names = FrameIndex(listing.refs if lists else [])
    for file, split in lists:
        for line in _lines(file):
            refs = [listing.refs[number] for number in names.find_all(line.split()[0])]
            if refs and all(ref.split != split for ref in refs):
                fix = "To follow the lists, state their pattern as the layout's `split_lists`. Otherwise remove them."
                raise file.error(f"lists '{line}', which lies among the {refs[0].split} frames", "layout", fix)


def apply_split_lists(listing: Listing, lists: Sequence[tuple[File, str]], strict: bool = True) -> None:
    """Gives each frame the split whose list names it.

    A line has a frame's key, or the name or path of its mask or image, or several of these.

    Frames that no list has are left out, with a note, or keep their split if there is no list for train. If `strict`,
    they are an error where a list also has a line that names no frame, since that line may be meant for one of them.
    """
    refs = [*listing.refs, *listing.unlabelled]
    names = FrameIndex(refs)
    splits: dict[int, str] = {}
    doubts = []
    for file, split in lists:
        if not (lines := _lines(file)):
            doubts.append((file, "is empty"))
        for line in lines:
            if not (
                named := set(_find(names, file, line))
                or {n for w in re.split(r"[\s,;]+", line) for n in _find(names, file, w)}
            ):
                doubts.append((file, f"{line[:60]!r} is no frame"))
            for number in named:
                if splits.setdefault(number, split) != split:
                    problem = f"lists '{line}', which is also a {splits[number]} frame"
                    raise file.error(problem, "layout", "Keep it in one list.")
    count = len(listing.refs)
    if unlisted := [ref.key for number, ref in enumerate(listing.refs) if number not in splits]:
        if doubts and (strict or not splits):
            problem = f"{doubts[0][1]}, and no list has {listed(sorted(unlisted), 3)}"
            raise doubts[0][0].error(problem, "layout", "Write a name a line, in UTF-8, or remove the file.")
        if any(split == "train" for _, split in lists):
            listing.note("frames left out because no split list has them", len(unlisted))
            listing.left_out += [ref for number, ref in enumerate(listing.refs) if number not in splits]
        else:
            splits = {number: ref.split for number, ref in enumerate(listing.refs)} | splits
    splits = {number: "test" for number in range(count, len(refs)) if refs[number].split == "test"} | splits
    placed = [(number, refs[number]._replace(split=split)) for number, split in sorted(splits.items())]
    listing.refs = [ref for number, ref in placed if number < count]
    listing.unlabelled = [ref for number, ref in placed if number >= count]


def _lines(file: File) -> list[str]:
    lines = map(str.strip, file.read_lines())
    return [line for line in lines if line and not line.startswith("# ")]


def _find(names: FrameIndex, file: File, text: str) -> list[int]:
    if len(found := names.find_all(text)) > 1:
        raise file.error(names.ambiguity(text, found), "layout", "List frames by their paths.")
    return found
