"""Writes small ground truths and submissions for the scoring tests. A frame is (segment ids, {id: class or tuple})."""

import json

import numpy as np
from PIL import Image

ROAD, SIDEWALK, SKY, PERSON, CAR, TRUCK = 7, 8, 23, 24, 26, 27
CATEGORIES = [
    {"id": id, "name": name, "isthing": int(id >= PERSON), "supercategory": group}
    for id, name, group in [
        (ROAD, "road", "flat"),
        (SIDEWALK, "sidewalk", "flat"),
        (SKY, "sky", "sky"),
        (PERSON, "person", "human"),
        (CAR, "car", "vehicle"),
        (TRUCK, "truck", "vehicle"),
    ]
]


def crowd(category):
    return category, 1


def segments_info(frame):
    ids, segments = frame
    described = ((id, *(what if isinstance(what, tuple) else (what, 0))) for id, what in segments.items())
    return [
        {"id": id, "category_id": category, "iscrowd": iscrowd, "area": int((np.array(ids) == id).sum())}
        for id, category, iscrowd in described
    ]


def write_panoptic(path, frames, categories=CATEGORIES, edit=None):
    """`frames` is a dict by key, or a list. `edit` may change the JSON before it is saved."""
    frames = frames if isinstance(frames, dict) else {f"frame{number}": frame for number, frame in enumerate(frames)}
    path.with_suffix("").mkdir(parents=True, exist_ok=True)
    document = {"images": [], "annotations": [], "categories": categories}
    for number, (key, frame) in enumerate(frames.items(), 1):
        ids = np.atleast_2d(frame[0])
        colours = np.dstack([ids & 255, ids >> 8 & 255, ids >> 16]).astype(np.uint8)
        Image.fromarray(colours).save(path.with_suffix("") / f"{key}.png")
        document["images"].append(
            {"id": number, "file_name": f"{key}.jpg", "width": ids.shape[1], "height": ids.shape[0]}
        )
        document["annotations"].append(
            {"image_id": number, "file_name": f"{key}.png", "segments_info": segments_info(frame)}
        )
    if edit:
        edit(document)
    path.write_text(json.dumps(document))
    return path


def write_masks(folder, masks):
    for name, mask in masks.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.atleast_2d(mask).astype(np.uint8)).save(folder / f"{name}.png")
    return folder


def random_pair(random, shape=(12, 16)):
    """Overlapping boxes, and a copy that is shifted and partly relabelled: with void, crowds and split stuff."""
    classes = [category["id"] for category in CATEGORIES]
    truth, pred, labels, guesses = np.zeros(shape, int), np.zeros(shape, int), {}, {}
    for id in random.choice(2**24 - 1, 9, replace=False).tolist():
        id += 1
        y, x, height, width = *random.integers(0, 10, 2), *random.integers(2, 9, 2)
        category = int(random.choice(classes))
        labels[id] = crowd(category) if category >= PERSON and random.random() < 0.3 else category
        guesses[id] = category if random.random() < 0.7 else int(random.choice(classes))
        truth[y : y + height, x : x + width] = id if random.random() < 0.9 else 0
        pred[y : y + height + random.integers(2), x + random.integers(2) : x + width] = id * (random.random() < 0.9)
    return tuple((ids, {id: c for id, c in of.items() if id in ids}) for ids, of in ((truth, labels), (pred, guesses)))


def cityscapes_pq(gt, pred):
    """cityscapesScripts' counts by category id, and its means, without its process pool."""
    import pytest

    peer = pytest.importorskip("cityscapesscripts.evaluation.evalPanopticSemanticLabeling")
    truth, predicted = (json.loads(path.read_text()) for path in (gt, pred))
    categories = {category["id"]: category for category in truth["categories"]}
    pairs = list(zip(truth["annotations"], predicted["annotations"], strict=True))
    counts = peer.pq_compute_single_core(0, pairs, gt.with_suffix(""), pred.with_suffix(""), categories)
    return counts, lambda things=None: counts.pq_average(categories, things)[0]
