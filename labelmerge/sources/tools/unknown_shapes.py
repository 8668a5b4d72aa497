"""Tells which painted shapes say "something is here, but it has no label", so that detectors ignore them."""

from __future__ import annotations

from labelmerge.core.objects import is_backdrop
from labelmerge.encodings.shapes import Shape
from labelmerge.encodings.spans import paint
from labelmerge.masks import Runs
from labelmerge.masks.places import places_of_values
from labelmerge.policy import Label, Taxonomy
from labelmerge.policy.names import VOID_NAMES, name_key

_BACKGROUND = ("background", "bg")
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


def is_local_shape(shape: Shape, width: int, height: int) -> bool:
    """Tells whether a shape marks a part of the scene. It is judged whole, since others may cut it into pieces."""
    return not shape.is_stuff and is_local(paint(width, height, [shape.draw(width, height)]))


def is_local(painted: Runs) -> bool:
    """Tells whether a mask of 0 and 1 has pixels, and is neither a backdrop nor a bonnet."""
    places = places_of_values(painted, 2).get(1, [])
    return bool(places) and not any(is_backdrop(bounds, (painted.width, painted.height)) for bounds, _ in places)
