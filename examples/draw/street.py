"""A seeded street scene, described in WD2 classes."""

from dataclasses import replace
from random import Random

import props
from shapes import Camera, Colour, Patch, Scene, Shape, blend, box, oval, shade
from vehicles import vehicle

NEAR, FAR = 3.5, 400
ASPHALT, PAVING, GRASS = (92, 95, 102), (186, 180, 170), (122, 160, 84)
WHITE, STONE = (236, 236, 228), (214, 212, 206)
PAINTS = [(190, 48, 46), (48, 98, 170), (212, 214, 218), (224, 168, 48), (58, 132, 122)]
LIGHTS = [(1, 1, 1), (1.05, 1, 0.92), (0.95, 0.98, 1.02)]


def backdrop(camera: Camera, rng: Random) -> Shape:
    width, horizon = camera.width, camera.centre[1] + 4
    blue = rng.choice([(92, 152, 222), (120, 164, 212), (140, 166, 198)])
    patches: list[Patch] = [
        (box(-1, width, horizon * n / 32 - 1, horizon), blend(blue, (226, 232, 238), n / 31)) for n in range(32)
    ]
    for _ in range(5):
        x, y = rng.uniform(0.2, 0.9) * width, rng.uniform(0.1, 0.6) * horizon
        for dx, dy, radius in [(0, 0, 28), (-9, -4, 13), (7, -6, 14)]:
            patches.append((oval(x + dx, y + dy, radius, 6), (244, 246, 250)))
    return Shape("sky", patches, box(-1, width, -1, horizon))


def ground(camera: Camera, rng: Random) -> list[Shape]:  # noqa: C901 - it paints one layer after another
    shapes: list[Shape] = []

    def lay(name: str, colour: Colour, x0: float, x1: float, z0: float, z1: float) -> None:
        outline = camera.floor(x0, x1, z0, z1)
        shapes.append(Shape(name, [(outline, colour)], outline))

    def decorate(colour: Colour, x0: float, x1: float, z0: float, z1: float) -> None:
        shapes[-1].patches.append((camera.floor(x0, x1, z0, z1), colour))

    def manhole(name: str, x: float, z: float) -> None:
        rings = [camera.project((a, 0, b) for a, b in oval(x, z, r)) for r in (0.42, 0.33, 0.14)]
        colours = [(52, 50, 50), (84, 76, 70), (62, 58, 56)]
        shapes.append(Shape(name, list(zip(rings, colours, strict=True)), rings[0][::2]))

    land = box(-1, camera.width, camera.floor(0, 1, FAR, FAR)[0][1], camera.height)
    shapes.append(Shape("terrain", [(land, GRASS)], land))
    lay("parking", shade(ASPHALT, 1.25), 6.5, 9.6, 16, 70)
    for x0, x1 in [(-12, -8.3), (3.5, 6.5)]:
        lay("sidewalk", PAVING, x0, x1, NEAR, FAR)
        for z in range(4, 24):
            decorate(shade(PAVING, 0.9), x0, x1, z, z + 0.04)
    if rng.random() < 0.6:
        lay("bikelanesidewalk", (176, 126, 112), 5.35, 6.15, NEAR, 90)
    verge = rng.uniform(11.8, 13)
    lay("terrain", shade(GRASS, 0.94), 3.5, 5, verge, FAR)
    lay("road", ASPHALT, -8, 3.2, NEAR, FAR)
    for x in (-1.05, 0.55, -7.4, -5.9):
        decorate(shade(ASPHALT, 0.95), x, x + 0.5, NEAR, FAR)
    lay("bikelane", (168, 92, 82), 2, 3, NEAR, 90)
    lay("tramtrack", (116, 112, 110), -4.3, -2.5, NEAR, 120)
    for x in (-4.15, -2.75):
        decorate((58, 56, 58), x, x + 0.12, NEAR, 120)
        decorate((196, 198, 204), x, x + 0.05, NEAR, 120)
    lay("curb", STONE, -8.35, -8, NEAR, 120)
    # One unbroken curb, with sidewalk behind its near part and grass behind the rest.
    for name, z0, z1 in [("curbterrain", verge, 120), ("curb", NEAR, verge)]:
        lay(name, STONE, 3.2, 3.55, z0, z1)
        decorate(shade(STONE, 0.66), 3.2, 3.3, z0, z1)
    zebra = rng.uniform(8.6, 9.2)
    for z0, z1 in [(NEAR, zebra - 0.5), (zebra + 2.9, 70)]:
        lay("roadmarking", WHITE, 1.75, 1.9, z0, z1)
        lay("roadmarking", WHITE, -1.8, -1.65, z0, z1)
    for z in range(13, 48, 6):
        lay("dashedline", WHITE, -5.05, -4.9, z, z + 3)
    lay("crosswalkzebra", ASPHALT, -7.7, 2.8, zebra, zebra + 2.4)
    for n in range(11):
        decorate(WHITE, n - 7.7, n - 7.2, zebra, zebra + 2.4)
    manhole("manhole", rng.uniform(-0.9, 0.9), rng.uniform(7.5, 7.9))
    manhole("manholesidewalk", 4.4, rng.uniform(8, 8.8))
    return shapes


def surroundings(camera: Camera, rng: Random) -> list[Shape]:
    shapes = [props.tree(camera, rng, x, rng.uniform(95, 125)) for x in range(-10, 16, 4)]
    park = rng.random() < 0.5
    for x, z in [(-12, 11.0), (13, 48.0 if park else 21.0)]:
        while z < 90:
            length = rng.uniform(10, 16)
            shapes.append(props.building(camera, rng, x, z, length))
            z += length
    if park:
        shapes += [props.tree(camera, rng, rng.uniform(13, 20), z) for z in (24, 29, 34, 40, 45)]
    shapes.append(props.fence(camera, 10.6, 13, 16))
    return sorted(shapes, key=lambda shape: -shape.depth)


def traffic(camera: Camera, rng: Random, autorickshaw: bool, large: str) -> list[Shape]:
    kinds, paints = rng.sample(["car", "van", "pickup"], 3), rng.sample(PAINTS, 5)
    parked = rng.uniform(17.5, 19.5)
    shapes = [
        vehicle(camera, kinds[0], rng.uniform(-0.2, 0.3), rng.uniform(14.5, 19), paints[0]),
        vehicle(camera, kinds[1], -6.5, rng.uniform(12.5, 14), paints[1], oncoming=True),
        vehicle(camera, kinds[2], 8, parked, paints[2]),
        vehicle(camera, "car", -6.5, rng.uniform(22, 25), paints[3], oncoming=True),
        vehicle(camera, large, -3.4, rng.uniform(25, 31), paints[4], oncoming=True),
    ]
    # The traffic light stands on the line of sight to the parked vehicle, and cuts it in two.
    shapes += props.traffic_light(camera, 4.1, (4.1 - camera.x) * parked / (7.8 - camera.x))
    if autorickshaw:
        shapes.append(vehicle(camera, "autorickshaw", -3.3, 13, (44, 132, 76), oncoming=True))
    shapes += props.motorcyclist(camera, rng, 1.45, rng.uniform(12.2, 13.5))
    shapes += props.cyclist(camera, rng, rng.uniform(-5.6, -4.4), 9.9)
    spots = [(-9.2, 14.5), (-10, 19), (5.7, 10.6), (5.6, 27)]
    if rng.random() < 0.5:
        spots.append((-1.1, 10.2))
    return shapes + [props.person(camera, rng, x, z + rng.uniform(-0.5, 0.5)) for x, z in spots]


def far_cars(camera: Camera, rng: Random, as_one: bool) -> list[Shape]:
    cars = [vehicle(camera, "car", 8, z, rng.choice(PAINTS)) for z in (49, 43.5, 38, 32.5)]
    if as_one:
        return [Shape("car", [p for car in cars for p in car.patches], depth=32.5, group=True)]
    return [replace(car, group=True, plate=None) for car in cars]


def bonnet(camera: Camera, rng: Random) -> Shape:
    width, height, colour = camera.width, camera.height, shade(rng.choice(PAINTS), 0.45)

    def arc(rise: float, reach: float) -> list[tuple[float, float]]:
        steps = [n / 6 for n in range(-6, 7)]
        return [(width * (0.5 + reach * t), height + 1 - rise * (1 - t * t)) for t in steps]

    patches = [(arc(19, 0.42), shade(colour, 1.5)), (arc(17, 0.41), colour)]
    return Shape("egovehicle", [*patches, (arc(11, 0.24), shade(colour, 1.2))], patches[0][0])


def street(
    seed: str,
    size: tuple[int, int] = (512, 256),
    *,
    left_hand: bool = False,
    autorickshaw: bool = False,
    crowd_as_one: bool = True,
) -> Scene:
    rng = Random(seed)
    width, height = size
    centre = width * rng.uniform(0.47, 0.53), height - width * rng.uniform(0.275, 0.29)
    side = -1 if left_hand else 1
    camera = Camera(width, height, rng.uniform(-0.5, 0.4), rng.uniform(2.2, 2.45), centre, side)
    standing = traffic(camera, rng, autorickshaw, rng.choice(["bus", "truck"]))
    standing += far_cars(camera, rng, crowd_as_one)
    standing += [props.tree(camera, rng, 4.4, z + rng.uniform(-2, 2)) for z in (25, 44, 62)]
    for x, z in [(-8.8, 18), (-8.8, 34), (3.9, 33)]:
        standing += props.street_light(camera, x, z + rng.uniform(-1, 1))
    standing += props.traffic_sign(camera, rng, 3.9, rng.uniform(14, 15.5))
    standing += props.billboard(camera, rng, 11.4, rng.uniform(19.5, 20.8))
    standing.sort(key=lambda shape: -shape.depth)
    shapes = [backdrop(camera, rng), *ground(camera, rng), *surroundings(camera, rng), *standing]
    return Scene(size, [*shapes, bonnet(camera, rng)], rng.choice(LIGHTS))
