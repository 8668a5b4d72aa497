"""Chooses a recipe's frames. Every choice follows from a hash of the seed and a name, so it is the same anywhere."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal

from labelmerge.api.recipe import Recipe, RecipeSource
from labelmerge.core.frame import FrameRef


@dataclass
class Share:
    """One source's frames, under the source's own keys."""

    spec: RecipeSource
    refs: list[FrameRef]
    scenes: Hashable
    """Sources with equal values here label the same photographs, so that equal keys and groups mean the same."""
    coarse: bool = False
    copies: dict[str, int] = field(default_factory=dict)
    """How often each train frame appears, where the recipe repeats them."""
    notes: dict[str, int] = field(default_factory=dict)

    def drop(self, keys: set[str], reason: str) -> None:
        kept = [ref for ref in self.refs if ref.key not in keys]
        if dropped := len(self.refs) - len(kept):
            self.notes[f"frames left out because {reason}"] = dropped
        self.refs = kept

    def train(self) -> list[FrameRef]:
        return [ref for ref in self.refs if ref.split == "train"]


def choose_frames(recipe: Recipe, shares: Sequence[Share]) -> None:
    """Narrows each share's `refs`, and fills in its `copies` and `notes`."""
    for scenes in dict.fromkeys(share.scenes for share in shares):
        kin = sorted((share for share in shares if share.scenes == scenes), key=lambda share: share.coarse)
        _choose_among_kin(recipe, kin)


def _choose_among_kin(recipe: Recipe, kin: list[Share]) -> None:
    evaluated = {ref.key for share in kin for ref in share.refs if ref.split != "train"}
    has_val = any(ref.split == "val" for share in kin for ref in share.refs)
    fine: set[str] = set()
    trained_groups: set[str] = set()
    held_groups: set[str] = set()
    for share in kin:
        if share.coarse:
            share.drop(fine, "they come with fine labels")
        leaking = {ref.key for ref in share.train() if ref.key in evaluated or _group(ref) in held_groups}
        share.drop(leaking, "another source has them, or their group, outside train")
        if holdout := share.spec.holdout or (None if has_val or share.spec.splits else recipe.holdout):
            held_groups |= _hold_out(share, holdout, trained_groups, recipe.seed)
        _take_amount(share, recipe.seed)
        trained_groups.update(map(_group, share.train()))
        if not share.coarse:
            fine.update(ref.key for ref in share.refs)


def _hold_out(share: Share, fraction: Decimal, barred: set[str], seed: int) -> set[str]:
    """Moves whole groups to val: in random order, each that brings the count nearer to the fraction."""
    sizes = Counter(map(_group, share.train()))
    order = [group for group in _shuffled(sizes, seed, "holdout") if group not in barred]
    if len(sizes) < 2 or not order:
        raise share.spec.error(
            f"no val frames can be held out of {share.spec.src}: a city or drive stays on one side, and there is "
            "none to spare. Remove `holdout`, or give this source `splits: [train]`."
        )
    held: set[str] = set()
    lacking = fraction * sizes.total()
    for group in order:
        if sizes[group] < 2 * lacking and len(held) < len(sizes) - 1:
            held.add(group)
            lacking -= sizes[group]
    held = held or {min(order, key=sizes.__getitem__)}
    share.refs = [r._replace(split="val") if r.split == "train" and _group(r) in held else r for r in share.refs]
    return held


def _take_amount(share: Share, seed: int) -> None:
    spec, keys = share.spec, [ref.key for ref in share.train()]
    if not keys and (spec.fraction or spec.repeat):
        raise spec.error(f"`fraction` and `repeat` apply to train frames, and {spec.src} has none here")
    count = max(1, _rounded(spec.fraction * len(keys))) if spec.fraction else spec.count
    if count is not None:
        if count > len(keys):
            raise spec.error(
                f"`count` is {count:,}, but {spec.src} has only {len(keys):,} train frames. Lower it, or use `repeat`.",
                "count",
            )
        order = _shuffled(keys, seed, "count")
        keys, unwanted = order[:count], set(order[count:])
        share.refs = [ref for ref in share.refs if ref.key not in unwanted]
    if spec.repeat:
        whole = int(spec.repeat)
        once_more = _rounded((spec.repeat - whole) * len(keys))
        share.copies = {key: whole + (rank < once_more) for rank, key in enumerate(_shuffled(keys, seed, "repeat"))}


def _shuffled(names: Iterable[str], seed: int, purpose: str) -> list[str]:
    return sorted(names, key=lambda name: hashlib.sha256(f"{seed}/{purpose}/{name}".encode()).digest())


def _group(ref: FrameRef) -> str:
    return ref.group or ref.key


def _rounded(number: Decimal) -> int:
    return int(number.to_integral_value(ROUND_HALF_UP))
