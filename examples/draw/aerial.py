"""Draw examples/data/vedai/ and its example detections afresh: python examples/draw/aerial.py

Nothing here imports labelmerge, so its tests can take these files as independent answers.
"""

import math
import random
from pathlib import Path

from PIL import Image, ImageDraw

SIZE, SCENES, FOLDS = 512, 9, 3
OVERSAMPLING = 2
# VEDAI's id: name, length and width in pixels, and how much of the length is a cargo body.
KINDS = {
    1: ("car", 19, 8, 0),
    2: ("truck", 35, 12, 0.7),
    4: ("tractor", 18, 12, 0),
    5: ("camping car", 32, 11, 0.9),
    7: ("motorcycle", 10, 4, 0),
    8: ("bus", 44, 11, 0.95),
    9: ("van", 23, 9, 0.7),
    10: ("other", 27, 12, 1),
    11: ("pickup", 23, 9, 0.35),
    23: ("boat", 24, 10, 0),
    31: ("plane", 44, 32, 0),
}
RARE = [2, 5, 9, 23, 4, 31, 2, 5, 10, 7, 8, 9, 2, 5, 23, 4, 31, 10]
GROUNDS = [(176, 158, 122), (128, 142, 92), (150, 128, 100), (104, 128, 84), (188, 176, 148)]
PAINTS = [(235, 235, 235), (190, 40, 40), (50, 80, 170), (200, 204, 210), (225, 200, 90), (40, 40, 46)]


def placed(points, x, y, heading):
    """Points given along and across an object, in the image."""
    cos, sin = math.cos(heading), math.sin(heading)
    return [(x + along * cos - across * sin, y + along * sin + across * cos) for along, across in points]


def rectangle(back, front, width):
    return [(back, -width / 2), (front, -width / 2), (front, width / 2), (back, width / 2)]


def vehicle_parts(kind, paint):
    name, length, width, cargo = KINDS[kind]
    half, glass = length / 2, (30, 40, 52)
    if name == "plane":
        parts = [rectangle(-half, half, 5), rectangle(3, 10, width), rectangle(-half, 4 - half, 13)]
        return [(part, PAINTS[0]) for part in parts]
    if name == "boat":
        hull = [(-half, -width / 2), (3, -width / 2), (half, 0), (3, width / 2), (-half, width / 2)]
        return [(hull, PAINTS[0]), (rectangle(-half + 2, 1, width - 4), (90, 130, 170))]
    parts = [(rectangle(-half, half, width), paint), (rectangle(half * 0.25, half * 0.5, width - 2), glass)]
    if not cargo:
        return [*parts, (rectangle(-half * 0.7, -half * 0.5, width - 2), glass)]
    body = (70, 66, 62) if name == "pickup" else (226, 222, 210)
    return [*parts, (rectangle(1 - half, length * cargo - half, width - 2), body)]


def draw_scene(number, rng):
    """Fields, a road, houses and vehicles. Returns the picture, and each vehicle's id, x, y, heading and occlusion."""
    picture = Image.new("RGB", (SIZE * OVERSAMPLING,) * 2, GROUNDS[number % len(GROUNDS)])
    pen = ImageDraw.Draw(picture)

    def fill(points, x, y, heading, colour):
        # The annotations count pixels from 1.
        pen.polygon(
            [((u - 0.5) * OVERSAMPLING, (v - 0.5) * OVERSAMPLING) for u, v in placed(points, x, y, heading)], colour
        )

    def tree(x, y, radius):
        crown = [(radius * math.cos(step * math.pi / 6), radius * math.sin(step * math.pi / 6)) for step in range(12)]
        fill(crown, x, y, 0, (48, 84, 48))

    bearing = rng.uniform(-math.pi, math.pi)
    for _ in range(4):
        fill(rectangle(-140, 140, 170), rng.uniform(0, SIZE), rng.uniform(0, SIZE), bearing, rng.choice(GROUNDS))
    fill(rectangle(-SIZE, SIZE, 44), SIZE / 2, SIZE / 2, bearing, (104, 104, 108))
    fill(rectangle(-SIZE, SIZE, 1), SIZE / 2, SIZE / 2, bearing, (210, 200, 150))
    lots = placed(
        [(along, across) for along in (-140, -70, 0, 70, 140) for across in (-130, -62, 62, 130)], 256, 256, bearing
    )
    rng.shuffle(lots)
    for _ in range(4):
        x, y = lots.pop()
        fill(rectangle(-22, 22, 30), x, y, bearing, (150, 84, 70))
        fill(rectangle(-22, 22, 15), *placed([(0, 7.5)], x, y, bearing)[0], bearing, (120, 66, 56))
        tree(*lots.pop(), rng.uniform(8, 16))

    lanes = placed([(rng.uniform(-180, -40), 11), (rng.uniform(40, 180), -11)], SIZE / 2, SIZE / 2, bearing)
    vehicles = [(1, *lanes[0], bearing, 0), (1, *lanes[1], math.remainder(bearing + math.pi, math.tau), 0)]
    for kind in (1, 1, 11, *RARE[2 * number : 2 * number + 2]):
        vehicles.append((kind, *lots.pop(), rng.uniform(-math.pi, math.pi), int(kind == 11 and number % 4 == 1)))
    if number % 4 == 0:
        vehicles.append((1, SIZE - 5, 40.0, 0.5, 0))  # passes the border
    for kind, x, y, heading, occluded in vehicles:
        parts = vehicle_parts(kind, rng.choice(PAINTS))
        fill(parts[0][0], x + 1.5, y + 1.5, heading, (52, 52, 50))
        for points, colour in parts:
            fill(points, x, y, heading, colour)
        if occluded:
            tree(*placed([(-13, 0)], x, y, heading)[0], 8)
    return picture.reduce(OVERSAMPLING), vehicles


def write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))


def write_vedai(data):
    root, rng = data / "vedai", random.Random(7)
    (root / "Vehicules512").mkdir(parents=True, exist_ok=True)
    master, detections = [], []
    for number in range(SCENES):
        picture, vehicles = draw_scene(number, rng)
        picture.save(root / f"Vehicules512/{number:08d}_co.png", optimize=True)
        picture.getchannel("G").save(root / f"Vehicules512/{number:08d}_ir.png", optimize=True)
        own = []
        for kind, x, y, heading, occluded in vehicles:
            _, length, width, _ = KINDS[kind]
            xs, ys = zip(*placed(rectangle(-length / 2, length / 2, width), x, y, heading), strict=True)
            pose, corners = f"{x:.6f} {y:.6f} {heading:.6f}", " ".join(str(round(value)) for value in xs + ys)
            kind_and_flags = f"{kind} {int(max(xs + ys) <= SIZE)} {occluded}"
            master.append(f"{number:08d} {pose} {corners} {kind_and_flags}")
            own.append(f"{pose} {kind_and_flags} {corners}")
            # An invented detector: a little off, and apt to take a pickup for a car.
            for guess in (kind, 1) if kind == 11 else (kind,):
                score = rng.gauss(1 if guess == kind else 0.3, 0.5)
                detections.append((number, guess, x - 1 + rng.gauss(0, 1.5), y - 1 + rng.gauss(0, 1.5), score))
        for guess in (1, 1, 1, 2, 11):
            detections.append((number, guess, rng.uniform(0, SIZE), rng.uniform(0, SIZE), rng.gauss(0, 0.5)))
        write_lines(root / f"Annotations512/{number:08d}.txt", own)
    write_lines(root / "Annotations512/annotation512.txt", master)

    for fold in range(FOLDS):
        test = range(fold, SCENES, FOLDS)
        write_lines(root / f"Annotations512/fold{fold + 1:02d}test.txt", (f"{image:08d}" for image in test))
        write_lines(
            root / f"Annotations512/fold{fold + 1:02d}.txt", (f"{i:08d}" for i in range(SCENES) if i not in test)
        )
        cars = (
            f"{i:08d} {x:.1f} {y:.1f} {score:.3f}" for i, kind, x, y, score in detections if kind == 1 and i in test
        )
        write_lines(root / f"detections/devkit/car_{fold + 1:02d}.txt", cars)
    rows = (f"{image:08d} {kind} {x:.1f} {y:.1f} {score:.3f}" for image, kind, x, y, score in detections)
    write_lines(root / "detections/all-classes.txt", rows)


if __name__ == "__main__":
    write_vedai(Path(__file__).resolve().parents[1] / "data")
