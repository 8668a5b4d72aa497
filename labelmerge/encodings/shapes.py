"""Defines the shapes that every annotation tool's file is parsed into, and paints them into a mask."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Sequence
from functools import partial
from typing import Literal, NamedTuple

from labelmerge.core.boxes import ObjectBox
from labelmerge.core.row import Row
from labelmerge.encodings.boxes import box_spans, empty_runs
from labelmerge.encodings.spans import MAX_SPANS, Spans, area, paint, reaches_into
from labelmerge.errors import DataError
from labelmerge.masks.runs import Runs, check_size, too_many_runs

Marks = Literal["boxes", "lines", "points"]
"""The kinds of shape that say where an object is, but not which pixels belong to it."""

MAX_SHAPES = 60_000


class Shape(Row, frozen=True):
    name: str
    """The shape's class, as the file spells it."""
    draw: Callable[[int, int], Spans]
    """Returns the shape's pixels in a frame of the given width and height."""
    mark: Marks | None = None
    group: Hashable = None
    """Areas of one class and one group are one object, and a box in that group is its box."""
    level: float = 0
    """A higher level covers a lower one, whatever their sizes."""
    crowd: bool = False
    id: int | None = None
    predicted: bool = False
    """Whether a model drew the shape, and nothing says that a person has checked it."""
    box: ObjectBox | None = None
    """The box of a shape that is marked as `boxes`, or the box that the file states for an area."""
    track: int | None = None
    """The file's number for the object, if that is the same throughout a video."""
    fill: Callable[[int, int], Spans] | None = None
    """For a line with a bend, returns the pixels that it encloses once its ends are joined."""
    is_ring: bool = False
    """Whether the shape is a line that ends where it began."""
    is_stuff: bool = False
    """Whether a model drew the shape as a class without objects, and it has since lost that name."""


def box_shape(name: str, box: ObjectBox, crowd: bool = False, id: int | None = None, predicted: bool = False) -> Shape:
    """Returns the shape of an object that has only a box. `crowd` makes it a region that detectors ignore."""
    return Shape(name, partial(box_spans, box), "boxes", None, 0, crowd, id, predicted, box)


class Drawing(NamedTuple):
    """Holds one frame's size, and its shapes in the order of the file."""

    width: int
    height: int
    shapes: Sequence[Shape]
    notes: Counter[str] | None = None


class PaintedShapes(NamedTuple):
    runs: Runs
    """The mask: 0 where nothing is painted, or else an index into `objects` plus one."""
    objects: list[Shape]
    """The first shape of each object. Its `id` is the file's own, or else its position in the drawing, from 1."""
    unpainted: list[Shape]
    """The marks that were not chosen, with ids like those of `objects`."""
    covered: Sequence[Shape] = ()
    """The `objects` that have no pixel left, because others lie on top."""
    empty: Sequence[Shape] = ()
    """The `objects` that never had a pixel: they lie outside the frame, or enclose nothing."""


def stack_shapes(drawing: Drawing, file_order: bool, marks: Collection[Marks] = ()) -> PaintedShapes:
    """Paints the areas and the chosen `marks`.

    Within a level, the later shape lies on top if `file_order` is set, and otherwise the smaller one.
    """
    width, height, shapes, _ = drawing
    check_size(width, height)
    if len(shapes) > MAX_SHAPES:
        raise DataError(f"a frame's {len(shapes):,} shapes are past the limit of {MAX_SHAPES:,}")
    objects: list[Shape] = []
    numbers: dict[Hashable, int] = {}
    unpainted: list[Shape] = []
    layers, room = [], MAX_SPANS
    for place, shape in enumerate(shapes, 1):
        if shape.mark and shape.mark not in marks:
            unpainted.append(shape._replace(id=place) if shape.id is None else shape)
            continue
        is_alone = shape.group is None or shape.mark == "boxes"
        number = numbers.setdefault(place if is_alone else (shape.name, shape.group), len(objects) + 1)
        if number > len(objects):
            objects.append(shape._replace(id=place) if shape.id is None else shape)
        elif objects[number - 1].box:  # the box of one part is not that of the whole
            objects[number - 1] = objects[number - 1]._replace(box=None)
        spans = shape.draw(width, height)
        if (room := room - len(spans)) < 0:
            raise too_many_runs()
        layers.append((shape.level, 0 if file_order else -area(spans), place, number, spans))
    if not layers:
        return PaintedShapes(empty_runs(width, height), objects, unpainted)
    layers.sort()
    runs = paint(width, height, [layer[4] for layer in layers], [layer[3] for layer in layers])
    areas = runs.areas(len(objects) + 1).tolist()
    if all(areas[1:]):
        return PaintedShapes(runs, objects, unpainted)
    drawn = {number for *_, number, spans in layers if not areas[number] and reaches_into(spans, width, height)}
    covered = [shape for number, shape in enumerate(objects, 1) if number in drawn]
    empty = [shape for number, shape in enumerate(objects, 1) if not areas[number] and number not in drawn]
    return PaintedShapes(runs, objects, unpainted, covered, empty)
