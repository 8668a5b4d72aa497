"""Labelled shapes, the camera that places them, and the photo and masks made from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from PIL import Image, ImageDraw

Point = tuple[float, float]
Colour = tuple[int, ...]
Patch = tuple[list[Point], Colour]
SUPERSAMPLE = 3


@dataclass
class Shape:
    """One labelled region: a WD2 class, the patches that paint it, and its outline."""

    name: str
    patches: list[Patch]
    outline: list[Point] = field(default_factory=list)
    depth: float = 0.0
    group: bool = False
    plate: list[Point] | None = None
    shadow: list[Point] | None = None

    def __post_init__(self) -> None:
        self.outline = self.outline or trace([points for points, _ in self.patches])


@dataclass(frozen=True)
class Camera:
    """A pinhole above the road. World units are metres: x right, y up, z ahead."""

    width: int
    height: int
    x: float
    y: float
    centre: Point
    side: int  # 1 drives on the right, -1 on the left

    def project(self, points: Iterable[tuple[float, float, float]]) -> list[Point]:
        focal, (u, v) = 0.68 * self.width, self.centre
        return [(u + self.side * focal * (x - self.x) / z, v + focal * (self.y - y) / z) for x, y, z in points]

    def floor(self, x0: float, x1: float, z0: float, z1: float) -> list[Point]:
        return self.project((x, 0, z) for x, z in box(x0, x1, z0, z1))

    def facing(self, points: list[Point], z: float, x: float = 0) -> list[Point]:
        """Project (x, y) points of an upright plane that faces the camera."""
        return self.project((x + dx, y, z) for dx, y in points)

    def along(self, points: list[Point], x: float, z: float = 0) -> list[Point]:
        """Project (z, y) points of an upright plane that runs along the road."""
        return self.project((x, y, z + dz) for dz, y in points)


@dataclass
class Scene:
    """Shapes in painting order."""

    size: tuple[int, int]
    shapes: list[Shape]
    light: tuple[float, float, float]


def box(a0: float, a1: float, b0: float, b1: float) -> list[Point]:
    return [(a0, b0), (a1, b0), (a1, b1), (a0, b1)]


def oval(a: float, b: float, radius: float, height: float = 0) -> list[Point]:
    turns = np.linspace(0, 2 * np.pi, 20, endpoint=False)
    return [(a + radius * np.cos(t), b + (height or radius) * np.sin(t)) for t in turns]


def stroke(start: Point, end: Point, width: float) -> list[Point]:
    p, q = np.array(start), np.array(end)
    normal = (q - p)[::-1] * (1, -1) * width / 2 / np.hypot(*(q - p))
    return [(a, b) for a, b in (p + normal, q + normal, q - normal, p - normal)]


def blend(colour: Colour, other: Colour, share: float) -> Colour:
    return tuple(round(a + (b - a) * share) for a, b in zip(colour, other, strict=True))


def shade(colour: Colour, factor: float) -> Colour:
    return tuple(min(255, round(value * factor)) for value in colour)


def simplify(points: Sequence[Point], tolerance: float) -> list[Point]:
    """Douglas-Peucker."""
    offsets = np.array(points) - points[0]
    dx, dy = offsets[-1]
    length = np.hypot(dx, dy)
    gaps = np.abs(offsets @ (dy, -dx)) / length if length else np.hypot(*offsets.T)
    worst = int(gaps.argmax())
    if gaps[worst] <= tolerance:
        return [points[0], points[-1]]
    return simplify(points[: worst + 1], tolerance)[:-1] + simplify(points[worst:], tolerance)


def trace(polygons: list[list[Point]]) -> list[Point]:
    """Outline touching polygons as one, as an annotator would: holes are filled."""
    corners = np.concatenate(polygons) * SUPERSAMPLE
    origin = np.floor(corners.min(0)) - 2
    width, height = (corners.max(0) - origin + 3).astype(int)
    sheet = Image.new("L", (width, height))
    for points in polygons:
        placed = np.array(points) * SUPERSAMPLE - origin
        ImageDraw.Draw(sheet).polygon(placed.ravel().tolist(), fill=1, outline=1)
    inside = np.asarray(sheet)
    y, x = (int(value) for value in np.argwhere(inside)[0])
    steps = [(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)]
    path, heading = [(x, y)], 0
    while len(path) == 1 or path[-1] != path[0]:
        turns = [(heading + turn) % 8 for turn in range(-2, 6)]
        heading = next(t for t in turns if inside[y + steps[t][1], x + steps[t][0]])
        x, y = x + steps[heading][0], y + steps[heading][1]
        path.append((x, y))
    kept = (np.array(simplify(path, 1.9)[:-1]) + origin) / SUPERSAMPLE
    if len(kept) < 3:  # thinner than the tolerance
        (left, top), (right, bottom) = corners.min(0) / SUPERSAMPLE, corners.max(0) / SUPERSAMPLE
        return box(left, right, top, bottom)
    return [(float(a), float(b)) for a, b in kept]


def photograph(scene: Scene) -> Image.Image:
    width, height = scene.size
    photo = Image.new("RGB", (width * SUPERSAMPLE, height * SUPERSAMPLE))
    pen = ImageDraw.Draw(photo, "RGBA")
    for shape in scene.shapes:
        shadow = [(shape.shadow, (10, 15, 35, 80))] if shape.shadow else []
        for points, colour in shadow + shape.patches:
            pen.polygon(((np.array(points) + 0.5) * SUPERSAMPLE).ravel().tolist(), fill=colour)
    lit = np.asarray(photo.reduce(SUPERSAMPLE)) * np.array(scene.light)
    return Image.fromarray(lit.clip(0, 255).astype(np.uint8))


def paint(size: tuple[int, int], layers: Iterable[tuple[list[Point], int]], background: int = 0) -> np.ndarray:
    """Fill polygons with their values, later ones on top."""
    mask = Image.new("I", size, background)
    pen = ImageDraw.Draw(mask)
    for points, value in layers:
        pen.polygon(points, fill=value)
    return np.asarray(mask)


def rounded(points: list[Point]) -> list[Point]:
    return [(round(x), round(y)) for x, y in points]
