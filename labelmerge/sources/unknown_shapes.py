"""Tells which painted shapes say "something is here, but it has no label", so that detectors ignore them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from labelmerge.core.boxes import Bounds, ObjectBox
from labelmerge.core.frame import Frame
from labelmerge.core.objects import is_backdrop, is_bonnet
from labelmerge.encodings.shapes import Shape
from labelmerge.encodings.spans import paint
from labelmerge.masks import Runs
from labelmerge.masks.places import places_of_values
from labelmerge.policy import IGNORE, Label, Taxonomy
from labelmerge.policy.names import VOID_NAMES, name_key

_BACKGROUND = ("background", "bg")
_IGNORING = ("ignore", "dontcare", "skip")
_LEFT_OVER = ("unlabeled", "unlabelled", "void", "none", "undefined")
"""The names under which a mask keeps the pixels that nobody painted, or the borders between objects."""


def says_unknown(name: str, label: Label, taxonomy: Taxonomy) -> bool:
    """Tells whether shapes that a file calls `name` may hide objects. A published dataset's void hides none."""
    if label.means != taxonomy.void.means or taxonomy.built_in or name_key(name) in _BACKGROUND:
        return False
    is_stuff = any(x.name == label.name and x.thing is False for x in taxonomy.spec.labels)
    return label is taxonomy.void or name_key(name) in VOID_NAMES or not is_stuff


def is_left_over(name: str) -> bool:
    return name_key(name) in _LEFT_OVER


def _says_to_ignore(name: str) -> bool:
    return any(word in name_key(name) for word in _IGNORING)


def ignoring_labels(taxonomy: Taxonomy) -> dict[int, str]:
    """Returns the names of the mask values that annotators paint over objects, by id. 255 is also for borders."""
    named = (label for label in taxonomy if label.id != IGNORE and _says_to_ignore(label.name))
    return {label.id: label.name for label in named if says_unknown(label.name, label, taxonomy)}


def with_unknown_areas(frame: Frame, names: Mapping[int, str]) -> Frame:
    """Marks the segments of a mask that have one of the `ignoring_labels`, unless they are a backdrop."""
    count = len(frame.segments)
    segments = tuple(
        x._replace(hides_objects=True)
        if x.label in names and is_local_value(frame.runs, index, count, names[x.label])
        else x
        for index, x in enumerate(frame.segments)
    )
    return replace(frame, segments=segments)


def is_local_shape(shape: Shape, width: int, height: int) -> bool:
    """Tells whether a shape marks a part of the scene. It is judged whole, since others may cut it into pieces."""
    return not shape.is_stuff and _is_local(paint(width, height, [shape.draw(width, height)]), shape.name)


def is_local_value(runs: Runs, value: int, count: int, name: str) -> bool:
    """Tells whether one of a mask's `count` values marks a part of the scene."""
    return _is_local(runs.map([int(other == value) for other in range(count)]), name)


def _is_local(painted: Runs, name: str) -> bool:
    """Tells whether a mask of 0 and 1 has pixels, and is neither a backdrop nor a bonnet.

    A band across the frame counts if its name says to ignore it, as annotators do with distant traffic.
    """
    size, is_meant = (painted.width, painted.height), _says_to_ignore(name)
    places = [bounds for bounds, _ in places_of_values(painted, 2).get(1, [])]
    return bool(places) and all((is_meant and _is_band(x, size)) or not is_backdrop(x, size) for x in places)


def _is_band(bounds: Bounds, size: tuple[int, int]) -> bool:
    left, top, across, down = bounds
    return down < 0.9 * size[1] and not is_bonnet(ObjectBox(left, top, left + across, top + down), size)
