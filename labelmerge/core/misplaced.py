"""Finds the road users that a source boxes under a label whose class in the target does not take them in.

A COCO-style `person` is drawn around riders too. If the target has `pedestrian`, those riders are misplaced.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import NamedTuple

from labelmerge.policy import Category, Projection, Route
from labelmerge.policy.coverage import partial_labels
from labelmerge.policy.projection import label_projection
from labelmerge.policy.riders import cycles_drawn_with_riders, extent

_EVERYDAY = ("person", "bicyclist", "motorcyclist", "car", "van", "truck", "bus", "motorcycle", "bicycle")
"""The road users that are common enough to spoil a class, at the finest level that targets tell apart."""


class Misplaced(NamedTuple):
    road_user: str
    """The unified class of the objects."""
    label: str
    """The source's label that they are boxed under."""
    written: Category
    wanted: Category | None
    """The class that the target has for them, or None if they are background there."""


def misplaced_road_users(history: Projection, listed: Collection[str], relabelled: Iterable[str]) -> list[Misplaced]:
    """Returns the road users that the `listed` labels of a source give another class than the target wants.

    Relabels have taken the classes in `relabelled` out of those labels.
    """
    source, unified = history.source, history.unified
    back = label_projection(unified, source)
    moved = {history.route(source.void.id, relabel=name).value for name in relabelled} - {history.target.ignore}
    found = []
    for name, wanted in _wanted_routes(history).items():
        label = back.route(unified[name].id).label
        if label.name not in listed or label in partial_labels(source) or history.label_fed_by(label):
            continue
        if wanted.is_part and name in cycles_drawn_with_riders(source, label):
            continue
        route = history.route(label.id)
        is_wanted = not wanted.meant.isdisjoint({route.value, *moved})
        if route.category and route.category.thing and not route.is_part and not is_wanted:
            found.append(Misplaced(name, label.name, route.category, wanted.category))
    return found


def unscorable_things(history: Projection, listed: Collection[str], relabelled: Iterable[str]) -> set[str]:
    """Returns the things on which misplaced objects would make a right detection count as wrong, or as missing.

    A class that is wholly hidden in the source's labels does no harm, since its detections are scored as the label that
    holds it. That needs the same box, which a rider and a whole cyclist do not have.
    """
    if not (misplaced := misplaced_road_users(history, listed, relabelled)):
        return set()
    hidden = {one.road_user for one in misplaced}
    elsewhere = {route.category for name, route in _wanted_routes(history).items() if name not in hidden}
    names = set[str]()
    for one in misplaced:
        if not one.wanted or not one.wanted.thing:
            names.add(one.written.name)
        elif one.wanted in elsewhere or extent(history.target.taxonomy, one.wanted.name) == "both":
            names |= {one.written.name, one.wanted.name}
    return names


def unwanted_by_class(misplaced: Iterable[Misplaced]) -> dict[str, list[Misplaced]]:
    """Returns the road users of which the target wants no objects at all, by the class that they are written as."""
    found: dict[str, list[Misplaced]] = {}
    for one in misplaced:
        if not one.wanted or not one.wanted.thing:
            found.setdefault(one.written.name, []).append(one)
    return found


def _wanted_routes(history: Projection) -> dict[str, Route]:
    """Returns where the target itself puts each everyday road user."""
    onward = Projection(history.unified, history.target, masks=False)
    return {label.name: onward.route(label.id) for label in filter(None, map(history.unified.find, _EVERYDAY))}
