"""Chooses a recipe's frames. Every choice follows from a hash of the seed and a name, so it is the same anywhere."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal

from labelmerge.core.collector import collector_paused
from labelmerge.core.frame import FrameRef
from labelmerge.mixing.schema import Recipe
from labelmerge.mixing.shares import Identity, Share


@collector_paused()
def choose_frames(recipe: Recipe, shares: Sequence[Share]) -> None:
    """Narrows each share's `refs`, and fills in its `copies` and `notes`. Each yields to the choices before it."""
    for share in shares:
        needs_val = not share.spec.splits and all(ref.split != "val" for ref in share.refs)
        share.holdout = share.spec.holdout or (recipe.holdout if needs_val else None)
    taken = _Taken({share.photograph(ref) for share in shares for ref in share.refs if ref.split != "train"})
    for share in sorted(shares, key=lambda share: (any(map(share.is_coarse, share.refs)), not share.holdout)):
        _choose(share, taken, recipe.seed)
    _refuse_shared_recordings(shares)


@dataclass
class _Taken:
    """What the sources so far have decided."""

    evaluated: set[Identity]
    finely_labelled: set[Identity] = field(default_factory=set)
    trained_groups: set[Identity] = field(default_factory=set)
    held_groups: set[Identity] = field(default_factory=set)
    held: set[Hashable] = field(default_factory=set)
    """The photographs that are held out. Two exports of the same photographs may group them differently."""
    shares: list[Share] = field(default_factory=list)


def _choose(share: Share, taken: _Taken, seed: int) -> None:
    photograph, group = share.photograph, share.group
    share.drop(lambda r: share.is_coarse(r) and photograph(r) in taken.finely_labelled, "they come with fine labels")
    share.drop(
        lambda r: r.split == "train" and photograph(r) in taken.evaluated, "another source has them outside train"
    )
    if share.holdout:
        taken.held_groups |= _hold_out(share, share.holdout, taken, seed)
    if taken.held:
        share.drop(lambda r: r.split == "train" and group(r) in taken.held_groups, "their group is held out")
        share.drop(lambda r: r.split == "train" and _is_among(share, r, taken.held), "another source holds them out")
    _take_amount(share, seed)
    taken.trained_groups.update(map(group, share.train()))
    taken.shares.append(share)
    taken.finely_labelled.update(photograph(ref) for ref in share.refs if not share.is_coarse(ref))


def _names(share: Share, ref: FrameRef) -> tuple[Hashable, ...]:
    """Returns what another source may know a frame's photograph by: its key, and its file."""
    return (share.photograph(ref), ref.image.path) if ref.image else (share.photograph(ref),)


def _is_among(share: Share, ref: FrameRef, photographs: set[Hashable]) -> bool:
    return bool(photographs) and not photographs.isdisjoint(_names(share, ref))


def _hold_out(share: Share, fraction: Decimal, taken: _Taken, seed: int) -> set[Identity]:
    """Moves whole groups to val: in random order, each that brings the count nearer to the fraction."""
    if (folder := share.part.folder) and any(source.completions for source in folder.info.sources):
        raise share.spec.error(
            f"the train frames of {share.spec.src} are partly model-labelled, so none can be held out for val. "
            "Hold frames out of the original dataset, or give this source `splits: [train]`."
        )
    sizes = Counter(map(share.group, share.train()))
    in_train = {name for other in taken.shares for ref in other.train() for name in _names(other, ref)}
    trained = {share.group(r) for r in share.train() if _is_among(share, r, in_train)}
    held = {share.group(r) for r in share.train() if _is_among(share, r, taken.held)}
    held = (held | (taken.held_groups & sizes.keys())) - trained
    free = sizes.keys() - held - trained - taken.trained_groups
    order = sorted(free, key=lambda group: (_rank(group[0], seed, "holdout"), group[1]))
    if not held and (len(sizes) < 2 or not order):
        raise share.spec.error(
            f"no val frames can be held out of {share.spec.src}: a city or drive stays on one side, and there is "
            "none to spare. Remove `holdout`, or give this source `splits: [train]`."
        )
    lacking = fraction * sizes.total() - sum(sizes[group] for group in held)
    for group in order:
        if sizes[group] < 2 * lacking and len(held) < len(sizes) - 1:
            held.add(group)
            lacking -= sizes[group]
    held = held or {min(order, key=sizes.__getitem__)}
    taken.held.update(name for r in share.train() if share.group(r) in held for name in _names(share, r))
    share.refs = [r._replace(split="val") if r.split == "train" and share.group(r) in held else r for r in share.refs]
    return held


def _refuse_shared_recordings(shares: Sequence[Share]) -> None:
    """Raises if one dataset trains on drives that another is scored on, under keys that cannot be matched."""
    sides = {
        (origin.family, ref.split == "train"): (origin.policy, share)
        for share in shares
        for ref in share.refs
        if (origin := share.provenance(ref)).policy.recordings
    }
    for (family, trains), (policy, share) in sides.items():
        for (other_family, other_trains), (other, _) in sides.items():
            if other_trains and not trains and family != other_family and policy.recordings == other.recordings:
                raise share.spec.error(
                    f"{policy.name} and {other.name} are cut from the same drives, so {other.name}'s train frames may "
                    f"be among {policy.name}'s others. Give this source `splits: [train]` and no `holdout`."
                )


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
    return sorted(names, key=lambda name: _rank(name, seed, purpose))


def _rank(name: str, seed: int, purpose: str) -> bytes:
    return hashlib.sha256(f"{seed}/{purpose}/{name}".encode()).digest()


def _rounded(number: Decimal) -> int:
    return int(number.to_integral_value(ROUND_HALF_UP))
