"""Keeps a draft from training on frames that another form of the same labels holds out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress

from labelmerge.copies.finder import CopyFinder
from labelmerge.core.frame import FrameRef
from labelmerge.core.sampling import evenly_spaced
from labelmerge.core.split_words import PERHAPS_HELD_OUT, certain_split, split_words
from labelmerge.datasets.separation import apart_from_splits
from labelmerge.errors import DataError, counted, option
from labelmerge.files.file import File
from labelmerge.files.tree import Tree
from labelmerge.jobs.draft.choice import MaskChoice
from labelmerge.jobs.draft.divided_photographs import divisions
from labelmerge.jobs.draft.repeated import frame_name
from labelmerge.policy.schema import UNDECIDED
from labelmerge.sources.base import Listing
from labelmerge.sources.exports import ExportFiles
from labelmerge.sources.listing import FoundFrames
from labelmerge.sources.splits.following import ListedSplits
from labelmerge.sources.splits.lists import usual_split_lists
from labelmerge.sources.splits.rules import SplitRules
from labelmerge.sources.surroundings import Surroundings
from labelmerge.workers.pool import Workers

_SAMPLED = 20


def holds_out(refs: Sequence[FrameRef]) -> bool:
    return len({ref.split for ref in refs}) > 1


def drafted_splits(listing: Listing) -> dict[str, str]:
    """Returns the `splits` for the unclear names. One such as `eval` is val if it lies beside train and test."""
    splits, unclear = {ref.split for ref in listing.refs}, dict.fromkeys(listing.unclear_splits, UNDECIDED)
    if len(unclear) == 1 and splits == {"train", "test"} and min(unclear).lower() in PERHAPS_HELD_OUT:
        return dict.fromkeys(unclear, "val")
    return unclear


def trained_whole(listing: Listing) -> list[str]:
    """Returns the names such as trainval that stand for train, as in PASCAL VOC: there is a test split and no val."""
    splits = {ref.split for ref in listing.refs}
    names = [name for name in listing.unclear_splits if split_words(name).splits == {"train", "val"}]
    return list(dict.fromkeys(names)) if "test" in splits and "val" not in splits else []


def is_divided_copy(refs: Sequence[FrameRef], whole: Sequence[FrameRef], workers: Workers | None) -> bool:
    """Tells whether `refs` are the photographs of `whole`, under any names, divided into splits that `whole` lacks."""
    if holds_out(whole) or not holds_out(refs):
        return False
    held = evenly_spaced([ref for ref in refs if ref.split != "train" and ref.image], _SAMPLED)
    return 2 * len(_copies_among(held, whole, workers)) > len(held)


def held_out_error(
    read: Sequence[FrameRef], layout: str, others: Sequence[FrameRef], workers: Workers
) -> DataError | None:
    """Returns an error if another layout holds out frames that the draft would read as train."""
    splits = {"train", *(ref.split for ref in read)}
    held = [ref for ref in others if ref.split not in splits]
    # If the draft's own files divide the frames, the other layout just divides them differently.
    is_divided = holds_out(read)
    trained = [ref for ref in read if ref.split == "train" and not (is_divided and ref.split_is_stated)]
    # Without photographs, frames can only be matched by name. A name that several splits use matches nothing.
    reused = {frame_name(ref) for ref in others if ref.split in splits}
    namesakes = {name: ref for ref in trained if (name := frame_name(ref)) not in reused} if held else {}
    found = [x for x in held if (twin := namesakes.get(frame_name(x))) and not (twin.image and x.image)]
    if not (found := found or _copies_among(held, trained, workers)):
        return None
    problem = (
        f"the {layout} files hold out {counted(len(found), 'frame')} that the draft puts in train, "
        f"such as {frame_name(found[0])} for {found[0].split}"
    )
    fix = (
        f"To read those files and their splits, draft again with {option('layout', layout)}. "
        f"To keep these labels, name the frames in a list {found[0].split}.txt beside them."
    )
    return DataError(problem, kind="layout", fix=fix)


def read_twice_error(read: Sequence[FrameRef], workers: Workers) -> DataError | None:
    """Returns an error if the draft reads photographs both in their splits and again, without one, as train."""
    stated = [ref for ref in read if ref.split_is_stated and ref.image]
    loose, divided = apart_from_splits(read), evenly_spaced(stated, _SAMPLED)
    if not (loose and divided) or 2 * len(found := _copies_among(divided, loose, workers)) <= len(divided):
        return None
    problem = f"its frame has a split, but files that have none, such as {loose[0].file}, label the same photographs"
    return found[0].file.error(problem, "layout", "Keep one of the two, with `annotations` or the layout's pattern.")


def divided_photographs_error(read: Sequence[FrameRef], tree: Tree, workers: Workers) -> DataError | None:
    """Returns an error if train and val folders divide copies of the photographs, and the draft trains on them all."""
    for division in divisions(read, ExportFiles(tree)):
        held = [ref for ref in division.frames if ref.split != "train"]
        if image := next((ref.image for ref in _copies_among(evenly_spaced(held, _SAMPLED), read, workers)), None):
            problem = "is held out by its folder, but it is a copy of a photograph that the draft puts in train"
            fix = "To keep that split, name its frames in a list val.txt or test.txt beside the labels."
            return image.error(problem, "layout", fix)
    return None


def frames_of_masks(choice: MaskChoice, files: Mapping[str, File], tree: Tree) -> list[FrameRef]:
    """Returns the frames of masks that a draft passes over, in the splits that their lists or folders name."""
    photographs = {_place(path, x): files[path] for one in choice.photographs for path, x in one.fields.items()}
    masks = {_place(path, x): files[path] for one in choice.masks for path, x in one.fields.items()}
    refs = [
        FrameRef(key, split, {"mask": mask}, photographs.get((split, key)), stated_name=key)
        for (split, key), mask in masks.items()
    ]
    by_lists = ListedSplits(SplitRules(), refs, [], FoundFrames())
    with suppress(DataError):  # a damaged list proves nothing
        by_lists.follow(usual_split_lists(Surroundings(tree), masks.values(), ()))
    return [ref._replace(split=by_lists.splits.get(number, ref.split)) for number, ref in enumerate(refs)]


def _place(path: str, fields: Mapping[str, str]) -> tuple[str, str]:
    return certain_split(reversed(path.split("/")[:-1])) or "train", fields["key"]


def _copies_among(refs: Sequence[FrameRef], others: Sequence[FrameRef], workers: Workers | None) -> list[FrameRef]:
    """Returns the frames whose photographs `others` have too. Converters rename, resize and re-encode them."""
    ours, theirs = ([ref.image for ref in some if ref.image] for some in (refs, others))
    copies = CopyFinder(workers).copies(ours, theirs) or CopyFinder(workers, thorough=True).copies(ours, theirs)
    return [ref for ref in refs if ref.image in copies]
