"""People, plants, buildings and street furniture."""

from random import Random

from shapes import Camera, Colour, Patch, Shape, blend, box, oval, shade, stroke

STEEL, DARK, HAZE = (104, 110, 118), (34, 36, 42), (206, 218, 230)
SKINS = [(240, 200, 168), (204, 152, 112), (142, 96, 66)]
SHIRTS = [(214, 64, 56), (244, 184, 52), (52, 124, 196), (60, 156, 120), (150, 88, 170)]
WALLS = [(226, 200, 164), (196, 124, 100), (232, 224, 208), (170, 184, 190), (216, 172, 116)]


def cutout(camera: Camera, name: str, x: float, z: float, parts: list[Patch]) -> Shape:
    """Stand a flat drawing on the ground, facing the camera."""
    return Shape(name, [(camera.facing(points, z, x), colour) for points, colour in parts], depth=z)


def person(camera: Camera, rng: Random, x: float, z: float) -> Shape:
    shirt, skin, step = rng.choice(SHIRTS), rng.choice(SKINS), rng.uniform(0.12, 0.3)
    parts = [
        (stroke((-0.07, 0.95), (-step, 0), 0.16), (44, 54, 84)),
        (stroke((0.07, 0.95), (step, 0), 0.16), (54, 66, 100)),
        (stroke((-0.16, 1.42), (-0.3, 0.85), 0.11), shade(shirt, 0.8)),
        (stroke((0.16, 1.42), (0.3, 0.85), 0.11), shade(shirt, 0.8)),
        (box(-0.05, 0.05, 1.4, 1.6), skin),
        ([(-0.17, 0.85), (-0.21, 1.42), (0, 1.49), (0.21, 1.42), (0.17, 0.85)], shirt),
        (oval(0, 1.67, 0.125), (62, 44, 34)),
        (oval(0.02, 1.62, 0.1, 0.11), skin),
    ]
    shape = cutout(camera, "person", x, z, parts)
    shape.shadow = camera.project((a, 0, b) for a, b in oval(x + 0.15, z, 0.45, 0.2))
    return shape


def cyclist(camera: Camera, rng: Random, x: float, z: float) -> list[Shape]:
    frame, shirt = rng.choice(SHIRTS), rng.choice(SHIRTS)
    bicycle: list[Patch] = []
    for hub in (-0.55, 0.55):
        rim = oval(hub, 0.35, 0.33)
        bicycle += [(stroke(rim[n - 1], rim[n], 0.06), DARK) for n in range(len(rim))]
    rear, crank, seat, head, front = (-0.55, 0.35), (0, 0.3), (-0.2, 0.9), (0.4, 0.95), (0.55, 0.35)
    tubes = [(rear, crank), (rear, seat), (crank, seat), (seat, head), (crank, head), (head, front)]
    bicycle += [(stroke(*tube, 0.06), frame) for tube in tubes]
    rider = [
        (stroke((-0.22, 1), (0.12, 0.76), 0.17), DARK),
        (stroke((0.1, 0.8), (0, 0.32), 0.12), DARK),
        (stroke((-0.2, 0.95), (0.06, 1.5), 0.28), shirt),
        (stroke((0.02, 1.42), (0.42, 1), 0.1), shade(shirt, 0.8)),
        (oval(0.13, 1.58, 0.12), rng.choice(SKINS)),
        (oval(0.11, 1.68, 0.15, 0.08), (240, 240, 240)),
    ]
    return [cutout(camera, "bicycle", x, z, bicycle), cutout(camera, "bicyclist", x, z, rider)]


def motorcyclist(camera: Camera, rng: Random, x: float, z: float) -> list[Shape]:
    jacket = shade(rng.choice(SHIRTS), 0.7)
    machine = [
        (oval(0, 0.32, 0.11, 0.32), DARK),
        (box(-0.3, 0.3, 0.35, 0.5), (176, 180, 186)),
        (box(-0.2, 0.2, 0.45, 1.1), (160, 36, 40)),
        (box(-0.44, 0.44, 1.05, 1.12), DARK),
        (box(-0.1, 0.1, 0.68, 0.78), (255, 120, 80)),
    ]
    rider = [
        *((stroke((0.12 * s, 1), (0.33 * s, 0.52), 0.15), (44, 54, 84)) for s in (-1, 1)),
        *((stroke((0.17 * s, 1.47), (0.38 * s, 1.1), 0.12), jacket) for s in (-1, 1)),
        ([(-0.18, 0.9), (-0.23, 1.48), (0, 1.55), (0.23, 1.48), (0.18, 0.9)], jacket),
        (oval(0, 1.65, 0.15), (244, 244, 240)),
    ]
    return [
        cutout(camera, "motorcycle", x, z, machine),
        cutout(camera, "motorcyclist", x, z, rider),
    ]


def tree(camera: Camera, rng: Random, x: float, z: float) -> Shape:
    green = blend((rng.randint(56, 96), rng.randint(118, 142), 58), HAZE, min(0.5, z / 220))
    top = rng.uniform(4.4, 5.4)
    parts = [(box(-0.13, 0.13, 0, top), (96, 72, 52)), (oval(0, top, 1.45), shade(green, 0.74))]
    for factor, lift, radius in [(0.78, -0.3, 0.9), (0.98, 0.2, 0.75), (1.18, 0.6, 0.5)]:
        for _ in range(5):
            centre = rng.uniform(-1.1, 1.1), top + lift + rng.uniform(-0.6, 0.6)
            parts.append((oval(*centre, radius), shade(green, factor)))
    shape = cutout(camera, "vegetation", x, z, parts)
    shape.shadow = camera.project((a, 0, b) for a, b in oval(x + 0.4, z, 1.4))
    return shape


def building(camera: Camera, rng: Random, x: float, z: float, length: float) -> Shape:
    """A block whose street front is at x."""
    floors = rng.randint(2, 5)
    height, back = 3 * floors + 0.8, 12 if x > 0 else -12
    haze = min(0.6, z / 170)
    wall, glass = blend(rng.choice(WALLS), HAZE, haze), blend((70, 96, 122), HAZE, haze)
    gable = [(box(0, back, 0, height), wall), (box(0, back, height - 0.4, height), shade(wall, 0.7))]
    front = [
        (box(0, length, 0, height), shade(wall, 0.86)),
        (box(0, length, height - 0.4, height), shade(wall, 0.6)),
        (box(0, length, 0, 0.5), shade(wall, 0.68)),
    ]
    for y in range(1, 3 * floors, 3):
        gable += [(box(back * n / 12, back * (n + 1.3) / 12, y, y + 1.7), glass) for n in (1, 4, 7)]
        for d in range(1, int(length) - 1, 3):
            front.append((box(d - 0.12, d + 1.62, y - 0.15, y + 1.82), shade(wall, 1.05)))
            front.append((box(d, d + 1.5, y, y + 1.7), glass))
    patches = [(camera.facing(points, z, x), colour) for points, colour in gable]
    patches += [(camera.along(points, x, z), colour) for points, colour in front]
    corners = [(x + back, 0, z), (x, 0, z), (x, 0, z + length)]
    outline = camera.project(corners + [(a, height, b) for a, _, b in corners[::-1]])
    return Shape("building", patches, outline, depth=z)


def fence(camera: Camera, x: float, z: float, length: int) -> Shape:
    rails = [box(0, length, y, y + 0.09) for y in (0.25, 0.9)]
    posts = [box(n / 2, n / 2 + 0.2, 0, 1.15) for n in range(2 * length)]
    patches: list[Patch] = [(camera.along(part, x, z), (150, 112, 78)) for part in rails + posts]
    return Shape("fence", patches, camera.along(box(0, length, 0, 1.15), x, z), depth=z + length)


def on_pole(camera: Camera, name: str, x: float, z: float, height: float, parts: list[Patch]) -> list[Shape]:
    pole = [(box(-0.07, 0.07, 0, height), STEEL), (box(-0.07, -0.02, 0, height), shade(STEEL, 1.3))]
    return [cutout(camera, "pole", x, z, pole), cutout(camera, name, x, z, parts)]


def street_light(camera: Camera, x: float, z: float) -> list[Shape]:
    reach = -1 if x > 0 else 1
    lamp = [
        (stroke((0, 5.5), (reach, 5.85), 0.12), STEEL),
        (oval(1.25 * reach, 5.85, 0.45, 0.15), DARK),
        (oval(1.25 * reach, 5.77, 0.32, 0.09), (255, 244, 196)),
    ]
    return on_pole(camera, "streetlight", x, z, 5.55, lamp)


def traffic_light(camera: Camera, x: float, z: float) -> list[Shape]:
    lamps: list[Colour] = [(40, 84, 60), (104, 84, 36), (255, 70, 56)]
    parts = [(oval(0, 3.1 + 0.32 * n, 0.12), lamp) for n, lamp in enumerate(lamps)]
    return on_pole(camera, "trafficlight", x, z, 3, [(box(-0.2, 0.2, 2.88, 3.96), DARK), *parts])


def traffic_sign(camera: Camera, rng: Random, x: float, z: float) -> list[Shape]:
    white = (248, 248, 244)
    no_entry = [(oval(0, 2.9, 0.42), (210, 40, 40)), (box(-0.3, 0.3, 2.83, 2.97), white)]
    crossing = [
        (box(-0.4, 0.4, 2.5, 3.3), (32, 92, 184)),
        ([(-0.3, 2.62), (0.3, 2.62), (0, 3.2)], white),
    ]
    return on_pole(camera, "trafficsign", x, z, 2.6, rng.choice([no_entry, crossing]))


def billboard(camera: Camera, rng: Random, x: float, z: float) -> list[Shape]:
    poster = [
        (box(-1.6, 1.6, 3, 4.9), (244, 244, 238)),
        (box(-1.5, 1.5, 3.1, 4.8), rng.choice(SHIRTS)),
        (oval(-0.8, 3.95, 0.5), (255, 232, 150)),
        *((box(0, 1.3 - 0.3 * n, 4.3 - 0.4 * n, 4.48 - 0.4 * n), (250, 250, 250)) for n in range(3)),
    ]
    return on_pole(camera, "billboard", x, z, 3.1, poster)
