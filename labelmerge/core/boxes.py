"""Oriented boxes: the four-cornered outlines that aerial datasets have in place of masks."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

Point = tuple[float, float]


@dataclass(frozen=True, slots=True)
class OrientedBox:
    """A convex quadrilateral in pixels, y down. The image spans (0, 0) to (width, height); a box may pass that."""

    corners: tuple[Point, ...]
    centre: Point
    heading: float  # radians; (cos, sin) lies along the long axis and points to the front
    occluded: bool = False
    contained: bool = True  # the annotator's word that the object is wholly inside the image

    @property
    def area(self) -> float:
        return polygon_area(self.corners)

    @property
    def size(self) -> tuple[float, float]:
        """Length and width: the mean of the two longest sides, and of the two shortest."""
        sides = sorted(math.dist(start, end) for start, end in _edges(self.corners))
        return (sides[2] + sides[3]) / 2, (sides[0] + sides[1]) / 2

    @property
    def crosses_itself(self) -> bool:
        """Whether the corners are out of order, so that two sides cross: the outline then turns twice each way."""
        turns = [_signed_area((*self.corners, *self.corners)[start : start + 3]) for start in range(4)]
        return sum(turn > 0 for turn in turns) == sum(turn < 0 for turn in turns) == 2

    def scaled(self, sx: float, sy: float) -> OrientedBox:
        """The same box in an image stretched by these factors."""
        heading = self.heading if sx == sy else math.atan2(sy * math.sin(self.heading), sx * math.cos(self.heading))
        corners = tuple((x * sx, y * sy) for x, y in self.corners)
        return replace(self, corners=corners, centre=(self.centre[0] * sx, self.centre[1] * sy), heading=heading)

    def is_within(self, width: float, height: float) -> bool:
        return all(0 <= x <= width and 0 <= y <= height for x, y in self.corners)

    def visible(self, width: float, height: float) -> tuple[Point, ...]:
        """The outline cut at the image's border, clockwise on screen. Empty if none of it is inside."""
        outline = self.corners if _signed_area(self.corners) >= 0 else (self.corners[0], *self.corners[:0:-1])
        if not self.is_within(width, height):
            for axis, border, inward in ((0, 0.0, 1), (1, 0.0, 1), (0, width, -1), (1, height, -1)):
                outline = tuple(_cut(outline, axis, border, inward))
        return outline if polygon_area(outline) > 0 else ()

    def visible_quadrilateral(self, width: float, height: float) -> tuple[Point, ...]:
        """The largest four-cornered shape within `visible`, for formats that hold exactly four corners."""
        outline = self.visible(width, height)
        if len(outline) == 3:
            return (*outline, ((outline[2][0] + outline[0][0]) / 2, (outline[2][1] + outline[0][1]) / 2))
        return max(combinations(outline, 4), key=polygon_area, default=())


def polygon_area(points: Sequence[Point]) -> float:
    return abs(_signed_area(points))


def bounds(points: Sequence[Point]) -> tuple[float, float, float, float]:
    """Left, top, width and height of the upright box around some points."""
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)


def _edges(points: Sequence[Point]) -> Iterator[tuple[Point, Point]]:
    return zip(points, [*points[1:], *points[:1]], strict=True)


def _signed_area(points: Sequence[Point]) -> float:
    """Positive for an outline that runs clockwise on screen."""
    return sum(x0 * y1 - x1 * y0 for (x0, y0), (x1, y1) in _edges(points)) / 2


def _cut(outline: Sequence[Point], axis: int, border: float, inward: int) -> Iterator[Point]:
    """The part of a convex outline on the inner side of one border."""
    for start, end in _edges(outline):
        start_depth, end_depth = (start[axis] - border) * inward, (end[axis] - border) * inward
        if start_depth >= 0:
            yield start
        if start_depth * end_depth < 0:
            along = start[1 - axis] + (end[1 - axis] - start[1 - axis]) * start_depth / (start_depth - end_depth)
            yield (float(border), along) if axis == 0 else (along, float(border))
