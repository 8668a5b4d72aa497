"""The datasets that come in COCO panoptic form: Mapillary Vistas and WildDash 2."""

from collections import Counter
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
from categories import MVD_V1, MVD_V2, WD2, WD2_BETA, Category
from files import (
    NEW_CLASSES,
    Json,
    prepared,
    save_json,
    save_mask,
    save_photo,
    save_relabels,
    save_truth,
)
from labels import LABELS
from PIL import Image
from shapes import Scene, paint, rounded
from street import street

VEHICLE_GROUP = 115  # in MVD v2.0
MVD_FRAMES = [
    ("training", "-q3Zt8LkWm0aHc5RxYb1Ng", (448, 336)),
    ("training", "Bf7uKp2_dTe9sVjO4iLwXA", (400, 300)),
    ("training", "hN6yCr-1GzoM8aEq5UtkDw", (480, 270)),
    ("training", "Xw4JmS0vbI_7nPl2FgcR9Q", (384, 288)),
    ("validation", "e5TdA9oYh3KxWu8BzM1rLg", (448, 336)),
    ("validation", "Rk2Vi7Qn-cH0fZs6JyP4mw", (416, 234)),
]


class Segment(NamedTuple):
    label: int
    true_class: str
    pixels: np.ndarray
    info: Json


def segment(scene: Scene, labels: list[int], categories: list[Category], *, crowds: bool) -> list[Segment]:
    """Join shapes into segments: one per stuff class, per crowd and per instance."""
    owners: dict[tuple[int, int], int] = {}
    layers = []
    for index, (shape, label) in enumerate(zip(scene.shapes, labels, strict=True)):
        apart = categories[label].instances and not (crowds and shape.group)
        owner = owners.setdefault((label, index if apart else -1), index)
        layers.append((rounded(shape.outline), owner))
    painted = paint(scene.size, layers)
    rng, used, segments = Random(str(labels)), {0}, []
    for owner in np.unique(painted):
        shape, label, pixels = scene.shapes[owner], labels[owner], painted == owner
        # As in COCO, a segment's id is a colour close to that of its class.
        colour = categories[label].colour
        while (number := int(np.dot(colour, (1, 256, 65536)))) in used:
            colour = [min(255, max(0, value + rng.randint(-30, 30))) for value in colour]
        used.add(number)
        y, x = np.nonzero(pixels)
        bbox = [int(value) for value in (x.min(), y.min(), np.ptp(x) + 1, np.ptp(y) + 1)]
        crowd = int(crowds and shape.group)
        info = {"id": number, "category_id": label, "iscrowd": crowd, "area": len(x), "bbox": bbox}
        segments.append(Segment(label, shape.name, pixels, info))
    return segments


def add_frame(index: Json, folder: Path, key: str, segments: list[Segment], first_id: int) -> None:
    """Write a panoptic PNG and list it in the index."""
    ids = np.sum([part.pixels * part.info["id"] for part in segments], axis=0)
    save_mask(folder / f"{key}.png", np.dstack([ids & 255, ids >> 8 & 255, ids >> 16]))
    height, width = ids.shape
    infos = [part.info | {"category_id": part.label + first_id} for part in segments]
    index["images"].append({"id": key, "file_name": f"{key}.jpg", "width": width, "height": height})
    index["annotations"].append({"image_id": key, "file_name": f"{key}.png", "segments_info": infos})


def empty_index(categories: list[Category], first_id: int) -> Json:
    listed = [
        {
            "id": number,
            "name": category.name,
            "isthing": int(category.instances),
            "supercategory": category.group.split("--")[0],
            "color": category.colour,
        }
        for number, category in enumerate(categories, first_id)
    ]
    return {"images": [], "annotations": [], "categories": listed}


def config_label(category: Category) -> Json:
    return {
        "name": category.name,
        "readable": category.name.split("--")[-1].replace("-", " ").title(),
        "instances": category.instances,
        "evaluate": category.evaluate,
        "color": category.colour,
    }


def save_mvd_masks(folder: Path, key: str, segments: list[Segment], categories: list[Category]) -> None:
    instances, counts = np.zeros(segments[0].pixels.shape, np.uint16), Counter[int]()
    for part in segments:
        instances[part.pixels] = part.label * 256 + counts[part.label]
        counts[part.label] += 1
    save_mask(folder / f"instances/{key}.png", instances, np.uint16)
    labels = Image.fromarray((instances >> 8).astype(np.uint8))
    labels.putpalette([value for category in categories for value in category.colour])
    labels.save(prepared(folder / f"labels/{key}.png"), compress_level=9)


def mvd_relabels(segments: list[Segment]) -> list[Json]:
    return [
        {"id": part.info["id"], "old": MVD_V1[part.label].name.replace("-", "")}
        | {"new": part.true_class, "bbox": part.info["bbox"], "area": part.info["area"]}
        for part in segments
        if part.true_class in NEW_CLASSES
    ]


def write_mvd(data: Path, remaps: Path) -> None:
    root, scenes, entries = data / "mvd", {}, {}
    for number, (split, key, size) in enumerate(MVD_FRAMES):
        asian = number in (2, 5)
        scene = scenes[key] = street(key, size, left_hand=asian, autorickshaw=asian, crowd_as_one=False)
        save_photo(root / f"{split}/images/{key}.jpg", scene)
        outlines = [rounded(shape.outline) for shape in scene.shapes]
        save_truth(data / f"truth/mvd/{key}.png", scene, outlines)
    for version, year, table in [("1.2", 2018, MVD_V1), ("2.0", 2020, MVD_V2)]:
        categories = [row._replace(name=f"{row.group}--{row.name}") for row in table]
        config = {"labels": [config_label(row) for row in categories], "version": float(version)}
        save_json(root / f"config_v{version}.json", config | {"mapping": "public"})
        # Category ids count from 1, and the last label, unlabeled, has none.
        indexes = {split: empty_index(categories[:-1], 1) for split in ("training", "validation")}
        for split, key, _ in MVD_FRAMES:
            scene, folder = scenes[key], root / f"{split}/v{version}"
            if table is MVD_V1:
                labels = [LABELS[shape.name].mvd1 for shape in scene.shapes]
            else:
                labels = [VEHICLE_GROUP if s.group else LABELS[s.name].mvd2 for s in scene.shapes]
            segments = segment(scene, labels, categories, crowds=False)
            save_mvd_masks(folder, key, segments, categories)
            add_frame(indexes[split], folder / "panoptic", key, segments, 1)
            if table is MVD_V1:
                entries[key] = mvd_relabels(segments)
        for split, index in indexes.items():
            save_json(root / f"{split}/v{version}/panoptic/panoptic_{year}.json", index)
    save_relabels(remaps / "mvdv1p2_remap.json", entries)


def write_wilddash2(data: Path) -> None:
    splits = {
        "training": ["de0001_100000", "in0002_100000", "th0003_100000", "us0004_100000"],
        "validation": ["br0005_100000", "in0006_100000"],
    }
    for split, keys in splits.items():
        prepared(data / f"wilddash/random_split/{split}.txt").write_text("\n".join(keys) + "\n")
    for folder, column, categories, keys in [
        ("wilddash", "wd2", WD2, splits["training"] + splits["validation"]),
        ("wilddash-beta", "beta", WD2_BETA, ["fr0001_100000", "pl0002_100000"]),
    ]:
        root, index = data / folder, empty_index(categories, 0)
        for key in keys:
            asian = key.startswith(("in", "th"))
            size = (448, 252) if key.startswith(("in", "de")) else (384, 216)
            scene = street(key, size, left_hand=asian, autorickshaw=asian)
            save_photo(root / f"images/{key}.jpg", scene)
            labels = [getattr(LABELS[shape.name], column) for shape in scene.shapes]
            segments = segment(scene, labels, categories, crowds=True)
            add_frame(index, root / "panoptic", key, segments, 0)
        save_json(root / "panoptic.json", index)
        meta = [
            {"id": number, "supercategory": category.group} | config_label(category)
            for number, category in enumerate(categories)
        ]
        save_json(root / "wilddash2-meta.json", {"labels": meta})
