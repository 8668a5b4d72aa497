"""Finds frames that lie in more than one split."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from labelmerge.api.pipeline import Part
from labelmerge.core.frame import Frame
from labelmerge.jobs.audit_result import Duplicate, FrameName
from labelmerge.masks.jit import kernel
from labelmerge.masks.runs import Array
from labelmerge.policy import Taxonomy
from labelmerge.policy.catalog import restore
from labelmerge.policy.taxonomy import VOID

# What is the same in every frame of one camera, labelled or not.
_CAMERA = (VOID, "egovehicle", "dashcammount", "overlay", "outofroi")


def scenery(taxonomy: Taxonomy) -> frozenset[int]:
    """The labels that tell one scene from another."""
    meanings = {label.id: label for label in taxonomy}
    for parent in taxonomy.lineage[1:]:
        meanings = {value: parent[label.means] for value, label in meanings.items()}
    return frozenset(value for value, label in meanings.items() if label.name not in _CAMERA)


def fingerprint(frame: Frame, scenery: frozenset[int]) -> int | None:
    """A hash of the semantic mask, whatever its file's encoding and its instances' numbers. None for a blank one."""
    present = {segment.label for segment, area in zip(frame.segments, frame.areas, strict=True) if area}
    if len(present) < 2 or present.isdisjoint(scenery):
        return None
    labels = np.array([segment.label for segment in frame.segments], np.uint64)
    return int(_hash_runs(frame.runs.ends, frame.runs.values, labels)) ^ hash(frame.size)


@kernel
def _hash_runs(ends: Array, values: Array, labels: Array) -> np.uint64:
    """Hashes where the label changes, so it does not matter how a stretch of one label is cut into runs."""
    total, previous, start = np.uint64(0), np.uint64(1 << 20), np.uint64(0)
    for run in range(len(ends)):
        label = labels[values[run]]
        mixed = (start << np.uint64(20) | label) * np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
        total += (mixed ^ mixed >> np.uint64(32)) * np.uint64(label != previous)
        previous, start = label, np.uint64(ends[run])
    return total


def find_duplicates(parts: Sequence[Part], fingerprints: Sequence[int | None]) -> list[Duplicate]:
    """`fingerprints` are in the order of the parts' frames."""
    by_mask = list(_across_splits(parts, fingerprints, "mask"))
    known = {frame: number for number, group in enumerate(by_mask) for frame in group.frames}
    by_key = _across_splits(parts, list(_photographs(parts)), "key")
    # A group that the masks have already shown needs no second mention.
    return by_mask + [group for group in by_key if len({known.get(frame, frame) for frame in group.frames}) > 1]


def _photographs(parts: Sequence[Part]) -> Iterator[int]:
    """A published dataset's key names one photograph, in every copy and release. A user's `0001` may name any."""
    for number, part in enumerate(parts):
        layout = restore(part.info.policy.definition).spec.layout
        dataset = layout.removesuffix("-coarse") if isinstance(layout, str) else number
        for ref in part.refs:
            yield hash((dataset, ref.key.removeprefix(f"{part.name}-").casefold()))


def _across_splits(
    parts: Sequence[Part], marks: Sequence[int | None], same: Literal["mask", "key"]
) -> Iterator[Duplicate]:
    first_split: dict[int, str] = {}
    groups: dict[int | None, list[FrameName]] = {}
    for mark, ref in zip(marks, (ref for part in parts for ref in part.refs), strict=True):
        if mark is not None and first_split.setdefault(mark, ref.split) != ref.split:
            groups[mark] = []
    for mark, (source, ref) in zip(marks, ((part.name, ref) for part in parts for ref in part.refs), strict=True):
        if mark in groups:
            groups[mark].append(FrameName(source, ref.split, ref.key))
    return (Duplicate(same, frames) for frames in groups.values())
