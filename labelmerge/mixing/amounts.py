"""Takes as many of a source's train frames as its `count`, `fraction` and `repeat` ask for."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from decimal import ROUND_HALF_UP, Decimal

from labelmerge.core.frame import FrameRef
from labelmerge.mixing.selections import Selection


def rank(name: str, seed: int, purpose: str) -> bytes:
    """Returns a name's place in a random order that is the same on every machine."""
    return hashlib.sha256(f"{seed}/{purpose}/{name}".encode()).digest()


def check_amount(selection: Selection) -> None:
    """Refuses an amount that the source cannot give. Frames that leave train as copies still count here."""
    spec, frames = selection.spec, len(selection.train()) + len(selection.leaks)
    if not frames and (spec.fraction or spec.repeat) and all(ref.split != "train" for ref in selection.part.refs):
        raise spec.error(f"`fraction` and `repeat` apply to train frames, and {spec.src} has none here")
    if spec.count is not None and spec.count > frames:
        raise spec.error(
            f"`count` is {spec.count:,}, but {spec.src} has only {frames:,} train frames. Lower it, or use `repeat`.",
            "count",
        )


def take_amount(selection: Selection, refs: list[FrameRef], seed: int) -> None:
    """Takes the requested amount from `refs`, and stores the frames and their repeats in the selection.

    Val and test frames are kept only if the source is `scored`.
    """
    spec, keys = selection.spec, [ref.key for ref in refs if ref.split == "train"]
    count = max(1, _rounded(spec.fraction * len(keys))) if spec.fraction else spec.count
    selection.unscored = [] if spec.scored else [ref for ref in refs if ref.split != "train"]
    selection.refs = refs = [ref for ref in refs if spec.scored or ref.split == "train"]
    if count is not None:
        order = _shuffled(keys, seed, "count")
        keys, unwanted = order[:count], set(order[count:])
        selection.refs = [ref for ref in refs if ref.key not in unwanted]
    if spec.repeat:
        whole = int(spec.repeat)
        once_more = _rounded((spec.repeat - whole) * len(keys))
        # Frames that the lock already repeats once more come first, so that new frames never take a repeat's key away.
        earlier = {key for key, line in selection.locked.items() if line.times == whole + 1}
        order = sorted(_shuffled(keys, seed, "repeat"), key=lambda key: key not in earlier)
        selection.times = {key: whole + (place < once_more) for place, key in enumerate(order)}


def _shuffled(names: Iterable[str], seed: int, purpose: str) -> list[str]:
    return sorted(names, key=lambda name: rank(name, seed, purpose))


def _rounded(number: Decimal) -> int:
    return int(number.to_integral_value(ROUND_HALF_UP))
