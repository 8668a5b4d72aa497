"""One street scene, how typical datasets box it, and what typical targets want of it.

The tables say what annotators draw and what teams mean. None of them is derived from a policy.
"""

import json
from typing import NamedTuple

import numpy as np
from PIL import Image

from tests.laws.exports import put
from tests.pictures import save, scene
from tests.sources.box_downloads import bdd100k_label, kitti_row, voc_object, voc_xml

SIZE = 1280, 720
_APART = "car van bus truck walker parked_bicycle dog cow stop_sign other_sign light"
BOXES = {name: (20 + 100 * number, 40, 100 + 100 * number, 200) for number, name in enumerate(_APART.split())} | {
    "bicyclist": (120, 300, 200, 500),
    "ridden_bicycle": (80, 440, 240, 600),
    "whole_bicyclist": (80, 300, 240, 600),
    "motorcyclist": (520, 300, 600, 500),
    "motorcycle": (480, 440, 640, 600),
    "whole_motorcyclist": (480, 300, 640, 600),
}
"""The left, top, right and bottom edges of everything that anybody draws a box around."""

RIDERS = "bicyclist motorcyclist"
PEOPLE = f"walker {RIDERS}"
BICYCLES = "parked_bicycle ridden_bicycle"
CARS = "car van"
MOTOR_VEHICLES = f"{CARS} bus truck"
VEHICLES = f"{MOTOR_VEHICLES} {BICYCLES} motorcycle"
SIGNS = "stop_sign other_sign"

_EIGHT = {"rider": RIDERS, "car": CARS, "truck": "truck", "bus": "bus", "motorcycle": "motorcycle", "bicycle": BICYCLES}
_TEN = {"pedestrian": "walker", **_EIGHT, "traffic light": "light", "traffic sign": SIGNS}

PUBLISHED = {
    "kitti-object": {
        "Car": "car",
        "Van": "van",
        "Truck": "truck",
        "Pedestrian": "walker",
        "Cyclist": "whole_bicyclist",
    },
    "bdd100k-boxes": _TEN,
    "idd-boxes": {"person": "walker", "animal": "dog cow", **_EIGHT, "traffic light": "light", "traffic sign": SIGNS},
    "cityscapes": {"person": "walker", **_EIGHT},
}
"""What each label of a published dataset is drawn around."""
EXPORTS = {
    "coco-three": {"car": CARS, "person": PEOPLE, "bicycle": BICYCLES},
    "coco-style": {
        "person": PEOPLE,
        **{name: things for name, things in _EIGHT.items() if name != "rider"},
        "traffic light": "light",
        "stop sign": "stop_sign",
        "dog": "dog",
        "cow": "cow",
    },
    "voc-style": {"person": PEOPLE, "car": CARS, "bus": "bus", "bicycle": BICYCLES, "motorbike": "motorcycle"},
    "vehicle-person": {"vehicle": VEHICLES, "person": PEOPLE},
    "car-pedestrian": {"car": CARS, "pedestrian": "walker"},
    "waymo-style": {"car": CARS, "pedestrian": "walker", "biker": "whole_bicyclist"},
    "with-cyclists": {"car": CARS, "person": "walker motorcyclist", "cyclist": "bicyclist"},
    "over-wd2": {"person": "walker", **_EIGHT},
    "dogs-only": {"car": CARS, "dog": "dog"},
    "farm": {"car": CARS, "dog": "dog", "cow": "cow"},
}
"""The same for exhaustive exports of an annotation tool."""
_MEANINGS = {
    "dog": {"means": "groundanimal"},
    "cow": {"means": "groundanimal"},
    "biker": {"means": "bicyclist", "mostly": ["bicyclist", "bicycle"]},
}
"""What an export's owner fills in, where a name does not say it."""


class Target(NamedTuple):
    classes: dict[str, str]
    """What a perfect detector boxes as each class."""
    keys: dict[str, dict] = {}
    """What the policy says of a class besides its name."""
    fold: dict[str, str] = {}
    stuff: tuple[str, ...] = ()

    @property
    def wanted(self):
        """Returns the pairs of a class and a thing that a perfect detector finds, after `fold` and `stuff`."""
        pairs = ((self.fold.get(name, name), x) for name, things in self.classes.items() for x in things.split())
        return {(name, thing) for name, thing in pairs if name not in self.stuff}


_DOGS = {"dog": {"means": "groundanimal", "covers": "part"}}
_WHOLE = {"cyclist": {"holds": ["bicyclist", "bicycle"], "wide": True}}
TARGETS = {
    "ten": Target(_TEN),
    "ten-folded": Target(_TEN, fold={"rider": "pedestrian", "truck": "car", "bus": "car"}),
    "ten-with-stuff": Target(_TEN, stuff=("rider", "traffic sign", "traffic light")),
    "kitti-three": Target({"car": CARS, "pedestrian": "walker", "cyclist": "whole_bicyclist"}, _WHOLE),
    "waymo-three": Target(
        {"vehicle": f"{MOTOR_VEHICLES} motorcycle", "pedestrian": "walker", "cyclist": "whole_bicyclist"}, _WHOLE
    ),
    "whole-riders": Target(
        {"car": CARS, "pedestrian": "walker", "cyclist": "whole_bicyclist whole_motorcyclist"},
        {"cyclist": {"holds": ["rider", "bicycle", "motorcycle"], "wide": True}},
    ),
    "person-and-whole": Target({"car": CARS, "person": "walker motorcyclist", "cyclist": "whole_bicyclist"}, _WHOLE),
    "person-and-cyclist": Target({"car": CARS, "person": "walker motorcyclist", "cyclist": "bicyclist"}),
    "car-pedestrian": Target({"car": CARS, "pedestrian": "walker"}),
    "vehicle-person": Target({"vehicle": VEHICLES, "person": PEOPLE}),
    "vans-apart": Target({"car": "car", "van": "van", "truck": "truck", "person": PEOPLE}),
    "vans-as-trucks": Target({"car": "car", "truck": "truck van"}, {"truck": {"holds": ["van"]}}),
    "riders-with-cycles": Target(
        {"pedestrian": "walker", "cyclist": f"{RIDERS} {BICYCLES}"}, {"cyclist": {"holds": ["rider", "bicycle"]}}
    ),
    "bicyclists-apart": Target({"pedestrian": "walker", "cyclist": "bicyclist", "bicycle": BICYCLES}),
    "big-cars": Target({"car": MOTOR_VEHICLES, "person": PEOPLE}, {"car": {"holds": ["truck", "bus"]}}),
    "two-wheelers": Target(
        {"car": CARS, "person": PEOPLE, "two wheeler": f"{BICYCLES} motorcycle"},
        {"two wheeler": {"holds": ["bicycle", "motorcycle"]}},
    ),
    "five": Target(
        {"vehicle": VEHICLES, "pedestrian": "walker", "sign": SIGNS, "light": "light", "animal": "dog cow"},
        {"light": {"means": "traffic light"}},
    ),
    "stop-signs": Target({"car": CARS, "stop sign": "stop_sign"}),
    "signs-apart": Target({"car": CARS, "stop sign": "stop_sign", "traffic sign": "other_sign"}),
    "dogs": Target({"car": CARS, "dog": "dog"}, _DOGS),
    "dogs-and-cows": Target({"car": CARS, "dog": "dog", "cow": "cow"}, _MEANINGS),
    "dogs-and-animals": Target({"car": CARS, "dog": "dog", "animal": "cow"}, _DOGS),
}


def write_policy(path, names, keys, **more):
    rows = [{"id": number, "name": name, **keys.get(name, {})} for number, name in enumerate(names)]
    put(path, {"name": path.stem, "over": "street", "otherwise": "unlabeled", "labels": rows, **more})
    return str(path)


def recipe_for(folder, name, sources):
    """Writes the policy of one of `TARGETS`, and returns a recipe of boxes that takes these sources to it."""
    target = TARGETS[name]
    dst = write_policy(folder / f"to-{name}.yaml", target.classes, target.keys)
    return {"dst": dst, "fold": target.fold, "stuff": list(target.stuff), "formats": ["boxes"], "sources": sources}


def write_sources(folder):
    """Writes every dataset with the scene as its one train frame, and returns each as a recipe's source, by name."""
    sources = {}
    for number, (name, labels) in enumerate(PUBLISHED.items()):
        _WRITERS[name](folder / name, _drawn(labels), scene(number, SIZE))
        sources[name] = {"name": name, "src": name, "root": str(folder / name)}
    for number, (name, labels) in enumerate(EXPORTS.items(), len(sources)):
        sources[name] = write_export(folder, name, labels, _MEANINGS, number)
    return sources


def write_export(folder, name, labels, keys, number):
    """Writes an exhaustive YOLO export of the scene. `number` chooses its photograph."""
    rows = ""
    for label, (left, top, right, bottom) in _drawn(labels):
        shares = np.array([(left + right) / 2, (top + bottom) / 2, right - left, bottom - top]) / (SIZE * 2)
        rows += f"{list(labels).index(label)} {' '.join(map(str, shares))}\n"
    put(folder / name / "labels/train/a.txt", rows)
    put(folder / name / "data.yaml", {"names": list(labels)})
    save(scene(number, SIZE), folder / name / "images/train/a.jpg")
    over = "wd2" if name == "over-wd2" else "street"
    policy = write_policy(folder / f"{name}.yaml", labels, keys, over=over, layout="yolo", exhaustive=True)
    return {"name": name, "src": policy, "root": str(folder / name)}


class Written(NamedTuple):
    """Holds what a folder of boxes says of one source's frame."""

    image_id: int
    objects: set[tuple[str, str]]
    """Pairs of a class and the thing that its box is around."""
    regions: list[tuple[str, list[float]]]
    """Pairs of a class and a COCO box in which it is ignored."""

    def ignores(self, name, thing):
        """Tells whether regions of a class cover most of a thing. Without its rider, a cycle is no cyclist."""
        covered = np.zeros(SIZE[::-1], bool)
        for x, y, width, height in (map(round, box) for own, box in self.regions if own == name):
            covered[y : y + height, x : x + width] = True
        left, top, right, bottom = BOXES[thing.removeprefix("whole_")]
        return covered[top:bottom, left:right].mean() > 0.5


def read_written(folder, source):
    coco = json.loads((folder / "boxes/train.json").read_bytes())
    names = {one["id"]: one["name"] for one in coco["categories"]}
    (image,) = (one["id"] for one in coco["images"] if one["file_name"].split("/")[-1].startswith(f"{source}-"))
    rows = [(names[x["category_id"]], x["bbox"], x["iscrowd"]) for x in coco["annotations"] if x["image_id"] == image]
    objects = {(name, _thing_at(box)) for name, box, is_region in rows if not is_region}
    return Written(image, objects, [(name, box) for name, box, is_region in rows if is_region])


def perfect_detections(target, image_id):
    """Returns the COCO results of a model that finds just what a target wants."""
    ids = list(target.classes)
    return [
        {"image_id": image_id, "category_id": ids.index(name), "bbox": _coco_box(thing), "score": 0.9}
        for name, thing in sorted(target.wanted)
    ]


def _coco_box(thing):
    left, top, right, bottom = BOXES[thing]
    return [left, top, right - left, bottom - top]


def _thing_at(box):
    (thing,) = (name for name in BOXES if np.allclose(_coco_box(name), box, atol=1.01))
    return thing


def _drawn(labels):
    return [(label, BOXES[thing]) for label, things in labels.items() for thing in things.split()]


def _kitti(root, drawn, photograph):
    put(root / "training/label_2/000000.txt", "".join(kitti_row(*one) for one in drawn))
    save(photograph, root / "training/image_2/000000.png", compress_level=1)


def _bdd100k(root, drawn, photograph):
    frame = {"name": "0000f77c-6257be58.jpg", "labels": [bdd100k_label(*one) for one in drawn]}
    put(root / "labels/det_20/det_train.json", [frame])
    save(photograph, root / "images/100k/train" / frame["name"])


def _idd(root, drawn, photograph):
    path = "frontFar/BLR-2018-03-22_17-39-26_frontFar/0000060"
    put(root / f"Annotations/{path}.xml", voc_xml("".join(voc_object(*one) for one in drawn), SIZE))
    put(root / "train.txt", f"{path}\n")
    save(photograph, root / f"JPEGImages/{path}.jpg")


def _cityscapes(root, drawn, photograph):
    """Paints each object as its box. Signs and lights have no instances, and animals are `dynamic`."""
    ids = {"person": 24, "rider": 25, "car": 26, "truck": 27, "bus": 28, "motorcycle": 32, "bicycle": 33}
    stuff = {"light": 19, "stop_sign": 20, "other_sign": 20, "dog": 5, "cow": 5}
    painted = [(value, BOXES[thing]) for thing, value in stuff.items()]
    painted += [(ids[label] * 1000 + number, box) for number, (label, box) in enumerate(drawn)]
    instances = np.full(SIZE[::-1], 7, np.uint16)
    for value, (left, top, right, bottom) in reversed(painted):  # a rider is in front of the cycle
        instances[top:bottom, left:right] = value
    stem = "train/aachen/aachen_000000_000019"
    put(root / f"gtFine/{stem}_gtFine_labelIds.png", np.where(instances < 1000, instances, instances // 1000))
    save(Image.fromarray(instances), root / f"gtFine/{stem}_gtFine_instanceIds.png")
    save(photograph, root / f"leftImg8bit/{stem}_leftImg8bit.png", compress_level=1)


_WRITERS = {"kitti-object": _kitti, "bdd100k-boxes": _bdd100k, "idd-boxes": _idd, "cityscapes": _cityscapes}
