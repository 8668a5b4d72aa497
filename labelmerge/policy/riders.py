"""Tells whether a label's objects are riders, cycles, or a rider and the cycle as one.

Datasets differ in this. KITTI draws one box around a cyclist, and BDD100K draws two.
"""

from __future__ import annotations

from typing import Literal

from labelmerge.policy.taxonomy import Label, Taxonomy

Extent = Literal["rider", "cycle", "both"]

_EXTENTS: dict[str, Extent] = {
    **dict.fromkeys(("rider", "bicyclist", "motorcyclist", "otherrider"), "rider"),
    **dict.fromkeys(("bicycle", "motorcycle"), "cycle"),
}


def extent(taxonomy: Taxonomy, name: str) -> Extent | None:
    """Returns what one object of a label takes in, or None if the label is not about riders and cycles.

    A label is for both only if it is wide and `mostly` both. One that merely holds the two has an object for each.
    """
    label = taxonomy[name]
    if not (parent := taxonomy.parent):
        return _EXTENTS.get(label.name)
    found = {extent(parent, one) for one in label.mostly or [label.means]}
    return None if None in found else found.pop() if len(found) == 1 else "both"


def is_part(taxonomy: Taxonomy, name: str) -> bool:
    """Tells whether a label's objects are riders without their cycles, or cycles without their riders."""
    return extent(taxonomy, name) in ("rider", "cycle")


def cycles_drawn_with_riders(taxonomy: Taxonomy, label: Label) -> set[str]:
    """Returns the cycles that a label for a group, such as `vehicle`, leaves to a label for whole cyclists."""
    if not (label.wide and label.holds and (parent := taxonomy.parent)) or extent(taxonomy, label.name):
        return set()
    wholes = (x for x in taxonomy if x.mostly and extent(taxonomy, x.name) == "both")
    return {name for whole in wholes for name in whole.mostly if extent(parent, name) == "cycle"} - label.named
