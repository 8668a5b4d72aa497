"""The datasets annotated with polygons: Cityscapes, WildDash 1 and IDD."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
from files import Json, save_json, save_mask, save_photo, save_relabels, save_truth
from labels import CITYSCAPES_NAMES, LABELS
from shapes import Point, Scene, Shape, box, paint, rounded, simplify
from street import street

CITYSCAPES_IDS = {name: value for value, name in CITYSCAPES_NAMES.items()}
FIRST_THING = 24
Annotation = list[tuple[Json, str]]  # each object of a polygon file, and its true WD2 class


def annotate(scene: Scene, label_of: Callable[[str], str], snap: Callable[[list[Point]], list[Point]]) -> Annotation:
    """List the polygons that a dataset draws: a lane marking on its `road` gets none."""
    objects: Annotation = []
    values: dict[str, int] = {}
    canvas = np.zeros(scene.size[::-1], int)
    for shape in scene.shapes:
        label, polygon = label_of(shape.name), snap(shape.outline)
        value = values.setdefault(label, len(values) + 1)
        covered = paint(scene.size, [(polygon, 1)]) > 0
        if shape.depth or (canvas[covered] != value).any():
            canvas[covered] = value
            objects.append(({"label": label + "group" * shape.group, "polygon": polygon}, shape.name))
        if shape.plate and shape.depth < 20:
            objects.append(({"label": "license plate", "polygon": snap(shape.plate)}, "plate"))
    return objects


def save_polygons(path: Path, scene: Scene, annotation: Annotation) -> None:
    width, height = scene.size
    objects = [item for item, _ in annotation]
    save_json(path, {"imgHeight": height, "imgWidth": width, "objects": objects})


def relabels(annotation: Annotation) -> list[Json]:
    """Name the vans and pickups by list index, with the box and area of the whole polygon."""
    entries = []
    for index, (item, name) in enumerate(annotation):
        if name in ("van", "pickup"):
            x, y = np.array(item["polygon"]).T
            left, top, right, bottom = (round(v) for v in (x.min(), y.min(), x.max(), y.max()))
            area = int(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2)
            bbox = [left, top, right - left + 1, bottom - top + 1]
            entries.append({"id": index, "old": item["label"], "new": name, "bbox": bbox, "area": area})
    return entries


def save_cityscapes_frame(stem: Path, scene: Scene) -> Annotation:
    """Write the polygons, label ids and instance ids of one frame."""
    annotation = annotate(scene, lambda name: CITYSCAPES_NAMES[LABELS[name].cityscapes], rounded)
    layers, counts = [], Counter[int]()
    for item, name in annotation:
        if name == "plate":  # listed but never painted
            continue
        value = CITYSCAPES_IDS[item["label"].removesuffix("group")]
        if value >= FIRST_THING and not item["label"].endswith("group"):
            counts[value] += 1
            value = value * 1000 + counts[value] - 1
        layers.append((item["polygon"], value))
    instances = paint(scene.size, layers)
    save_polygons(Path(f"{stem}_polygons.json"), scene, annotation)
    save_mask(Path(f"{stem}_instanceIds.png"), instances, np.uint16)
    save_mask(Path(f"{stem}_labelIds.png"), np.where(instances < 1000, instances, instances // 1000))
    return annotation


def with_border(scene: Scene) -> Scene:
    """Add the thin `out of roi` frame of every Cityscapes annotation."""
    width, height = scene.size
    outer, inner = box(0, width, 0, height), box(1, width - 2, 1, height - 2)
    ring = [*outer, outer[0], inner[0], *inner[::-1]]
    return replace(scene, shapes=[*scene.shapes, Shape("outofroi", [], ring)])


def coarse(scene: Scene) -> Scene:
    """Keep the larger shapes, with few corners and a margin left unlabelled."""
    shapes = []
    for shape in scene.shapes:
        points = np.array(simplify([*shape.outline, shape.outline[0]], 2.5)[:-1])
        extent = np.ptp(points, axis=0)
        if shape.name in ("egovehicle", "outofroi"):
            shapes.append(shape)
        elif len(points) >= 3 and extent.min() > 9 and shape is not scene.shapes[1]:
            # Shape 1 is the grass under the whole street, which would show in every margin.
            middle = (points.min(0) + points.max(0)) / 2
            inset = middle + (points - middle) * (1 - 4 / extent)
            shapes.append(replace(shape, outline=[(x, y) for x, y in inset], plate=None))
    return replace(scene, shapes=shapes)


def write_cityscapes(data: Path, remaps: Path) -> None:
    root, entries = data / "cityscapes", {}
    towns = [("train", "ahornau", 2), ("train", "birkenried", 2), ("val", "erlenfurt", 2)]
    for split, town, count in [*towns, ("test", "lindwinkel", 1), ("train_extra", "ulmenhag", 2)]:
        for number in range(count):
            key = f"{town}_000000_{19 + 30 * number:06}"
            scene = with_border(street(key))
            save_photo(root / f"leftImg8bit/{split}/{town}/{key}_leftImg8bit.png", scene)
            fine = root / f"gtFine/{split}/{town}/{key}_gtFine"
            if split == "test":  # only the ego vehicle and the border are published
                save_cityscapes_frame(fine, replace(scene, shapes=scene.shapes[-2:]))
                continue
            save_cityscapes_frame(root / f"gtCoarse/{split}/{town}/{key}_gtCoarse", coarse(scene))
            if split != "train_extra":
                entries[key] = relabels(save_cityscapes_frame(fine, scene))
                outlines = [rounded(shape.outline) for shape in scene.shapes]
                save_truth(data / f"truth/cityscapes/{key}.png", scene, outlines)
    save_relabels(remaps / "cityscapes_remap.json", entries)


def write_wilddash1(data: Path) -> None:
    for key in ("at0001_100000", "gb0002_100000"):
        scene = street(key, (384, 216), left_hand=key.startswith("gb"))
        save_photo(data / f"wilddash1/wd_val_01/{key}.png", scene)
        save_cityscapes_frame(data / f"wilddash1/wd_val_01/{key}", scene)


def fractional(points: list[Point]) -> list[Point]:
    return [(round(float(x), 1), round(float(y), 1)) for x, y in points]


def write_idd(data: Path, remaps: Path) -> None:
    root, entries = data / "idd", {}
    for split, drive, stem, size in [
        ("train", "7", "004210", (448, 336)),
        ("train", "7", "018733", (480, 270)),
        ("train", "204", "frame0149", (480, 270)),
        ("train", "204", "frame0629", (480, 270)),
        ("val", "311", "frame0149", (512, 288)),
        ("val", "311", "frame1079", (512, 288)),
    ]:
        key = f"{drive}_{stem}"
        scene = street(key, size, left_hand=True, autorickshaw=True)
        annotation = annotate(scene, lambda name: LABELS[name].idd, fractional)
        # Both would show if they were drawn, and both shift the list index of every vehicle.
        deleted = {"label": "truck", "polygon": fractional(box(180, 280, 190, 240)), "deleted": 1}
        line = {"label": "wall", "polygon": fractional([(150, 230), (300, 235)])}
        first = next(n for n, (_, name) in enumerate(annotation) if name == "building")
        annotation[first:first] = [(deleted, "deleted"), (line, "degenerate")]
        ids = Random(key).sample(range(len(annotation)), len(annotation))
        for (item, _), number in zip(annotation, ids, strict=True):
            item.update(id=number, deleted=item.get("deleted", 0), draw=True, verified=0)
        suffix = "jpg" if stem.startswith("frame") else "png"
        save_photo(root / f"leftImg8bit/{split}/{drive}/{stem}_leftImg8bit.{suffix}", scene)
        save_polygons(root / f"gtFine/{split}/{drive}/{stem}_gtFine_polygons.json", scene, annotation)
        outlines = [fractional(shape.outline) for shape in scene.shapes]
        save_truth(data / f"truth/idd/{key}.png", scene, outlines)
        entries[key] = relabels(annotation)
    save_relabels(remaps / "idd_remap.json", entries)
