"""Vehicles, each a side profile stretched to its width."""

from dataclasses import dataclass
from itertools import pairwise

from shapes import Camera, Colour, Patch, Point, Shape, box, oval, shade

GLASS, TYRE = (48, 66, 86), (28, 28, 32)


@dataclass(frozen=True)
class Body:
    width: float
    profile: list[Point]  # (distance from the tail, height), over the roof from tail to nose
    screens: tuple[int, ...]  # the profile's edges that carry glass
    windows: list[list[Point]]
    wheel: float = 0.34


# fmt: off
BODIES = {
    "car": Body(
        1.8, [(0, .28), (0, .92), (.45, .98), (1.05, 1.48), (2.5, 1.48), (3.2, .98), (4.2, .82),
              (4.2, .28)], (2, 4),
        [[(.7, 1), (1.15, 1.4), (1.75, 1.4), (1.75, 1)], [(1.9, 1), (1.9, 1.4), (2.45, 1.4), (3, 1)]]),
    "van": Body(
        2.0, [(0, .3), (0, 1.35), (.05, 2.05), (.2, 2.3), (3.7, 2.3), (3.9, 2.1), (4.4, 1.3),
              (5, 1.05), (5, .3)], (1, 5),
        [[(3, 1.35), (3, 2), (3.8, 2), (4.2, 1.35)]]),
    "pickup": Body(
        1.95, [(0, .42), (0, 1.15), (2, 1.15), (2.1, 1.85), (3.4, 1.85), (3.9, 1.22), (5.1, 1.1),
               (5.1, .42)], (2, 4),
        [[(2.3, 1.25), (2.3, 1.75), (3.3, 1.75), (3.7, 1.25)]], .42),
    "truck": Body(
        2.4, [(0, .5), (0, 3.5), (5.4, 3.5), (5.4, 2.7), (7, 2.7), (7.3, 1.6), (7.3, .5)], (4,),
        [box(5.9, 6.9, 1.7, 2.5)], .5),
    "bus": Body(
        2.5, [(0, .35), (0, 1.6), (.05, 2.8), (.2, 3.15), (10.7, 3.15), (10.9, 2.8), (11, 1.25),
              (11, .35)], (1, 5),
        [box(.5 + 1.7 * n, 2 + 1.7 * n, 1.5, 2.7) for n in range(6)], .5),
    "autorickshaw": Body(
        1.35, [(0, .25), (0, 1.05), (.08, 1.55), (.3, 1.8), (2, 1.8), (2.2, 1.65), (2.45, 1),
               (2.6, .25)], (1, 5),
        [box(.5, 1.2, .6, 1.55), box(1.35, 2.05, .6, 1.55)], .26),
}
# fmt: on


def vehicle(camera: Camera, name: str, x: float, z: float, colour: Colour, oncoming: bool = False) -> Shape:
    """Draw a vehicle whose nearer end is at z."""
    body = BODIES[name]
    length, half = body.profile[-1][0], body.width / 2

    def turned(points: list[Point]) -> list[Point]:
        return [(length - d, y) for d, y in points] if oncoming else points

    def panel(start: Point, end: Point, inset: float = 0) -> list[Point]:
        (d0, y0), (d1, y1), reach = start, end, half * (1 - inset)
        d0, d1 = d0 + (d1 - d0) * inset, d1 - (d1 - d0) * inset
        y0, y1 = y0 + (y1 - y0) * inset, y1 - (y1 - y0) * inset
        corners = [(-reach, y0, d0), (reach, y0, d0), (reach, y1, d1), (-reach, y1, d1)]
        return camera.project((x + dx, y, z + d) for dx, y, d in corners)

    sill = body.profile[0][1]
    patches: list[Patch] = [
        (camera.facing(box(dx - 0.14, dx + 0.14, 0, 0.7), z + 0.45, x), TYRE) for dx in (0.15 - half, half - 0.15)
    ]
    edges = list(enumerate(pairwise(turned(body.profile))))
    for index, (start, end) in edges if oncoming else edges[::-1]:
        flat = abs(end[0] - start[0]) > 2 * abs(end[1] - start[1])
        paint = shade(colour, 1.16 if flat else 0.95)
        if name == "autorickshaw" and min(start[1], end[1]) >= 1:
            paint = (238, 196, 40)
        patches.append((panel(start, end), paint))
        if index in body.screens:
            patches.append((panel(start, end, 0.12), GLASS))
        if name == "pickup" and index == 1:
            patches.append((panel(start, end, 0.1), shade(colour, 0.4)))
    if abs(x - camera.x) > half:
        flank = x - half if x > camera.x else x + half
        parts = [(body.profile, shade(colour, 0.76)), *((pane, GLASS) for pane in body.windows)]
        for axle in (0.2 * length, 0.8 * length):
            parts.append((oval(axle, body.wheel, body.wheel), TYRE))
            parts.append((oval(axle, body.wheel, body.wheel / 2), (170, 174, 180)))
        patches += [(camera.along(turned(points), flank, z), paint) for points, paint in parts]
    lamp = (255, 246, 205) if oncoming else (226, 44, 40)
    end_parts = [
        (box(-half, half, sill, sill + 0.16), (52, 54, 60)),
        (box(0.06 - half, 0.4 - half, sill + 0.34, sill + 0.52), lamp),
        (box(half - 0.4, half - 0.06, sill + 0.34, sill + 0.52), lamp),
        (box(-0.26, 0.26, sill + 0.14, sill + 0.29), (238, 238, 230)),
    ]
    patches += [(camera.facing(points, z, x), paint) for points, paint in end_parts]
    shadow = camera.floor(x - half - 0.1, x + half + 0.25, z - 0.1, z + length)
    return Shape(name, patches, depth=z, plate=patches[-1][0], shadow=shadow)
