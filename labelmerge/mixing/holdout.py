"""Draws the val frames of a source that has none. This is the only place where a dataset's frames are held out."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from decimal import Decimal

from labelmerge.core.frame import FrameRef
from labelmerge.errors import listed
from labelmerge.mixing.amounts import rank
from labelmerge.mixing.kept_sides import divided_groups
from labelmerge.mixing.schema import FILTER_KEYS
from labelmerge.mixing.selections import Identity, Selection

_NUMBERED = re.compile(r"([^0-9]*)([0-9]{1,18})")


def units_of(selection: Selection, kept: dict[str, str]) -> Callable[[FrameRef], Identity]:
    """Returns a function that gives the unit with which a frame stays on one side.

    The unit is the frame's group, or the frame's photograph if that group's frames were drawn one by one.
    """
    if selection.spec.holdout_by == "frame":
        return selection.photograph
    stretches = _stretches(selection)

    def group_of(ref: FrameRef) -> Identity:
        return stretches.get(ref.key) or selection.group(ref)

    divided = divided_groups(selection, kept, group_of)
    return lambda ref: selection.photograph(ref) if (group := group_of(ref)) in divided else group


def _ungrouped(selection: Selection, order: str) -> list[FrameRef]:
    """Returns the train frames that have no group, although they are cut from videos and numbered in this order."""
    if all(origin.policy.from_video != order for origin in selection.origins.values()):
        return []
    return [ref for ref in selection.train() if not ref.group and selection.provenance(ref).policy.from_video == order]


def refuse_shuffled(selection: Selection, kept: dict[str, str]) -> None:
    """Raises if a source's first val frames would be drawn from videos whose frames cannot be kept together."""
    if not selection.holdout or selection.spec.holdout_by == "frame" or "val" in kept.values():
        return
    if refs := _ungrouped(selection, "shuffled"):
        fixes = (
            selection.part.pipeline.source.how_to_get_groups,
            "To state the split yourself, put train.txt and val.txt beside the labels and remove `holdout`.",
            "To accept the overlap, give this source `holdout_by: frame`.",
        )
        raise selection.spec.error(
            f"the frames of {selection.provenance(refs[0]).policy.name} are shuffled out of videos, so a holdout would "
            f"put neighbouring frames in both train and val. {' '.join(filter(None, fixes))}"
        )


def _stretches(selection: Selection) -> dict[str, Identity]:
    """Groups frames of unknown videos by their numbers. Returns, by key, the first frame of each one's stretch.

    A stretch is as long as the root of the number of frames, so that they are both long and many.
    """
    refs = _ungrouped(selection, "in order")
    length, firsts, stretches = math.isqrt(len(refs)), dict[Identity, Identity](), {}
    for ref in sorted(refs, key=selection.photograph):
        key, family = selection.photograph(ref)
        if number := _NUMBERED.match(key):
            stretches[ref.key] = firsts.setdefault((f"{number[1]}/{int(number[2]) // length}", family), (key, family))
    return stretches


def draw(
    selection: Selection,
    fraction: Decimal,
    seed: int,
    sizes: Counter[Identity],
    decided: Mapping[str, Collection[Identity]],
    is_locked: bool,
) -> set[Identity]:
    """Returns the groups to hold out for val.

    These are the groups already `decided` for val and then, in random order, each group that brings the number of val
    frames nearer to `fraction`.
    """
    if (folder := selection.part.folder) and any(source.completions for source in folder.info.sources):
        way = "remove this source's `holdout`" if selection.spec.holdout else "give this source `splits: [train]`"
        raise selection.spec.error(
            f"the train frames of {selection.spec.src} are partly model-labelled, so none can be held out for val. "
            f"Hold frames out of the original dataset, or {way}."
        )
    held = set(decided["val"])
    order = sorted(sizes.keys() - held - set(decided["train"]), key=lambda x: (rank(x[0], seed, "holdout"), x[1]))
    if not held and (len(sizes) < 2 or not order):
        if is_locked:
            selection.notes["frames that stay in train, although no val frame is left"] = sizes.total()
            return held
        reason = _why_none_to_spare(selection, len(sizes))
        raise selection.spec.error(f"no val frames can be held out of {selection.spec.src}: {reason}")
    lacking = fraction * sizes.total() - sum(sizes[group] for group in held)
    for group in order:
        if sizes[group] < 2 * lacking and len(held) < len(sizes) - 1:
            held.add(group)
            lacking -= sizes[group]
    return held or {min(order, key=sizes.__getitem__)}


def _why_none_to_spare(selection: Selection, units: int) -> str:
    """Says why none of this many groups or frames can be held out, and what to change."""
    spec, train = selection.spec, selection.train()
    fixes = ["remove this source's `holdout`"]
    if not spec.holdout:
        fixes = ["remove the recipe's `holdout`", "give this source `splits: [train]`"]
    if units > 1:
        problem = "each of its groups shares a city, a drive or a photograph with frames that are trained on"
        return f"{problem}. To go on, {', or '.join(fixes)}."
    if not units:
        problem = "it has no train frames to draw from"
    elif len({selection.group(ref) for ref in train if ref.group and selection.may_hold_out(ref)}) > 1:
        problem = "its groups have photographs in common, so they count as one drive, and a drive stays on one side"
        fixes.append("accept the overlap with `holdout_by: frame`")
    elif len(train) == 1 and not train[0].group:
        problem = "it has only one train frame"
    else:
        name = f" ({train[0].group})" if train[0].group else ""
        problem = f"its train frames are all in one group{name}, and a group stays on one side"
    had_more = len({selection.group(ref) for ref in selection.part.refs if ref.split == "train"}) > units
    if had_more and (filters := listed(f"`{key}`" for key in FILTER_KEYS if getattr(spec, key))):
        problem, fixes = f"after its {filters}, {problem}", ["let more frames pass", *fixes]
    return f"{problem}. To go on, {', or '.join(fixes)}."
