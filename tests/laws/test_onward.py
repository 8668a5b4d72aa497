"""Going through written folders gives objects no other class than the direct conversion, and loses none in silence.

Each source has one frame, with one object of each label. An object is known by the left edge of its box.
LABELMERGE_LAW_ROUNDS=16 draws that many times more targets.
"""

import json
import os
import random
from collections import defaultdict
from functools import cache
from itertools import count

import pytest

import labelmerge
from labelmerge.core.dataset_info import EarlierConversion, SourceInfo, policy_info
from labelmerge.core.history import ROAD_USERS
from labelmerge.policy import IdSpace, Projection, load_policy
from labelmerge.policy.catalog import restore
from labelmerge.scoring.fold import TruthLimits
from tests.laws.exports import put
from tests.laws.test_label_sets import SOURCES
from tests.pictures import save, scene

ROUNDS = int(os.environ.get("LABELMERGE_LAW_ROUNDS", "1"))
TEN = ["pedestrian", "rider", "car", "truck", "bus", "train", "motorcycle", "bicycle", "traffic light", "traffic sign"]
CYCLIST = {"name": "cyclist", "holds": ["rider", "bicycle"]}
VEHICLES = [
    ["car"],
    ["car", "truck"],
    ["car", "truck", "bus"],
    ["car", "van", "truck", "bus", "train"],
    ["car", "truck", "bus", "trailer", "caravan", "othervehicle"],
    ["vehicle"],
    ["vehicle", "car"],
    [{"name": "car", "holds": ["truck", "bus"]}],
    [{"name": "car", "holds": ["autorickshaw", "caravan"]}, "truck"],
    ["car", {"name": "heavy", "holds": ["truck", "bus", "trailer"]}],
    ["car", {"name": "heavy", "holds": ["truck", "bus"], "wide": True}],
    [{"name": "motor", "holds": ["car", "truck", "bus", "othervehicle"], "wide": True}],
]
PEOPLE = [
    [],
    ["person"],
    ["pedestrian"],
    ["pedestrian", "rider"],
    ["person", "bicycle", "motorcycle"],
    ["pedestrian", "rider", "bicycle", "motorcycle"],
    ["pedestrian", "bicyclist", "motorcyclist", {"name": "bike", "holds": ["bicycle", "motorcycle"]}],
    ["pedestrian", CYCLIST],
    ["pedestrian", CYCLIST | {"wide": True}],
    ["person", CYCLIST | {"holds": ["bicyclist", "bicycle"], "wide": True}],
]
OTHERS = [[], [], ["groundanimal"], ["traffic light", "traffic sign"], ["road", "sky"]]
OWN = {
    "coco-like": ["car", "truck", "bus", "person", "bicycle", {"name": "dog", "means": "groundanimal"}],
    "fine": ["car", "van", "pickup", "truck", "trailer", "bus", "pedestrian", "bicyclist", "motorcyclist", "bicycle"],
    "coarse": ["vehicle", "pedestrian", {"name": "biker", "means": "rider", "mostly": ["rider", "bicycle"]}],
    "heavy": ["car", {"name": "big", "holds": ["truck", "bus"], "wide": True}, "caravan", "pedestrian", "rider"],
}
BUILT_IN = ["idd-boxes", "bdd100k-boxes", "kitti-object", "cityscapes", "nuimages", "waymo"]


def rows_of(labels):
    return [{"id": number, **({"name": x} if isinstance(x, str) else x)} for number, x in enumerate(labels)]


def drawn_target(chance, name):
    """Returns a typical target as the keys of a recipe. `dst` is a built-in policy's name, or all of a policy."""
    if chance.random() < 0.15:
        dst = chance.choice(["cityscapes", "wd2eval", "street"])
    else:
        labels = TEN if chance.random() < 0.2 else [x for one in (VEHICLES, PEOPLE, OTHERS) for x in chance.choice(one)]
        dst = {"name": name, "over": "street", "otherwise": "unlabeled", "labels": rows_of(labels)}
    space = space_of({"dst": dst})
    things, target = [x.name for x in space.categories.values() if x.thing and not x.single][:10], {"dst": dst}
    if len(things) > 2 and chance.random() < 0.35:
        into, *folded = chance.sample(things, chance.randint(2, 3))
        target["fold"] = dict.fromkeys(folded, into)
    if len(things) > 3 and chance.random() < 0.2:
        target["stuff"] = [chance.choice(things)]
    return target


def space_of(target):
    if isinstance(dst := target["dst"], dict):
        dst = restore({"version": 2, "policy": {x: dst[x] for x in dst if x != "over"}, "over": "street"})
    return IdSpace(dst, "train", target.get("fold"), target.get("stuff", ()))


def drawn_way(seed, detours):
    """Returns the targets of the folders on the way, and then the last one. Some stay with the policy before them."""
    chance, way = random.Random(seed), []
    for number in range(detours + 1):
        stays = way and chance.random() < 0.2
        way.append(chance.choice([way[-1], {"dst": way[-1]["dst"]}]) if stays else drawn_target(chance, f"t{number}"))
    return way


@cache
def drawn_spaces(seed):
    return [space_of(target) for target in drawn_way(seed, detours=1 + seed % 2)]


@pytest.mark.parametrize("source", SOURCES)
def test_the_pixels_of_an_object_get_their_direct_class_or_none(source):
    """Only the things that a folder has merged into stuff, such as manholes into road, go on as that stuff."""
    policy, kept = load_policy(source), 0
    for seed in range(16 * ROUNDS):
        *middles, end = drawn_spaces(seed)
        earlier = [EarlierConversion(policy_info(x.policy), x.ids, x.fold, x.stuff, {}, []) for x in middles]
        history, direct = SourceInfo("", policy_info(policy), earlier=earlier).history(end), Projection(policy, end)
        for label in policy:
            given, right = history.route(label.id), direct.route(label.id)
            is_road_user = policy.unified_class(label.name).name in ROAD_USERS
            if given.category and (is_road_user or (label.thing and history.last_label(label.id).thing)):
                assert given.value == right.value, (seed, label.name)
                assert given.is_part or not right.is_part, (seed, label.name)
                kept += 1
    assert kept or not any(policy.unified_class(label.name).name in ROAD_USERS for label in policy if not label.wide)


def one_of_each(folder, name, painted):
    """Writes a source with the labels of a built-in dataset, or with a user's own, and returns it for a recipe."""
    spec = {"name": "source", "layout": "voc-xml", "otherwise": "unlabeled", "exhaustive": True}
    if name in OWN:
        spec |= {"over": "street", "labels": rows_of(OWN[name])}
    else:
        spec |= {"over": name, "labels": rows_of(x.name for x in load_policy(name) if x.thing and not x.single)}
    names = [row["name"] for row in spec["labels"]]
    size = 8 * len(names) + 8, 32
    corners = "<xmin>{}</xmin><ymin>5</ymin><xmax>{}</xmax><ymax>20</ymax>"
    objects = "".join(
        f"<object><name>{x}</name><bndbox>{corners.format(8 * i + 1, 8 * i + 6)}</bndbox></object>"
        for i, x in enumerate(names)
    )
    text = f"<filename>a.png</filename><size><width>{size[0]}</width><height>{size[1]}</height></size>{objects}"
    (folder / "data/val").mkdir(parents=True)
    (folder / "data/val/a.xml").write_text(f"<annotation>{text}</annotation>")
    save(scene(0, size), folder / "data/val/a.png")
    spec |= {"layout": {"reader": "voc-xml", "options": {"paint": ["boxes"]}}} if painted else {}
    put(folder / "source.yaml", spec)
    return {"src": str(folder / "source.yaml"), "root": str(folder / "data")}, names


class Mixer:
    def __init__(self, folder):
        self.folder, self.numbers = folder, count()

    def __call__(self, source, target, formats):
        out = self.folder / f"out{next(self.numbers)}"
        if isinstance(dst := target["dst"], dict):
            put(dst := self.folder / f"{dst['name']}.yaml", target["dst"])
        recipe = target | {"dst": str(dst), "formats": formats, "sources": [source | {"name": out.name}]}
        return labelmerge.mix(recipe, out, workers=1)


def read_boxes(written, names):
    """Returns the class of each label's object, the classes for which it is ignored, and the file's content."""
    coco = json.loads((written.folder / "boxes/val.json").read_bytes())
    classes, objects, regions = {x["id"]: x["name"] for x in coco["categories"]}, {}, defaultdict(set)
    for row in coco["annotations"]:
        label = names[int(row["bbox"][0] + 1) // 8]
        if row["iscrowd"]:
            regions[label].add(classes[row["category_id"]])
        else:
            objects[label] = classes[row["category_id"]]
    return objects, regions, coco


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("number", range(4 * ROUNDS))
@pytest.mark.parametrize("name", [*OWN, *BUILT_IN])
def test_objects_through_folders_are_as_direct_or_ignored_or_known_to_be_missing(name, number, tmp_path):
    painted, mix = number % 4 == 3, Mixer(tmp_path)
    *middles, end = drawn_way(f"{name}{number}", detours=2 if number % 3 == 2 else 1)
    source, names = one_of_each(tmp_path, name, painted)
    direct = mix(source, end, ["boxes"])
    for middle in middles:
        source = {"src": str(mix(source, middle, ["panoptic" if painted else "boxes"]).folder)}
    onward = mix(source, end, ["boxes"])
    right, _, truth = read_boxes(direct, names)
    given, regions, coco = read_boxes(onward, names)
    unboxed = set(onward.info.sources[0].unboxed)

    assert given.items() <= right.items()
    lost = {label: own for label, own in right.items() if label not in given and own not in regions[label]}
    assert not {label: own for label, own in lost.items() if own not in unboxed}
    assert set(direct.info.sources[0].unboxed) <= unboxed

    unscored = TruthLimits.of_source(onward.info.sources[0], space := onward.info.space()).unboxed(space)
    if set(given.values()).difference(unscored):
        stated = {"image_id": coco["images"][0]["id"]}
        rows = [row for row in truth["annotations"] if not row["iscrowd"]]
        # The lost objects come first, so that each would lower the score.
        scores = (0.5 if names[int(row["bbox"][0] + 1) // 8] in given else 0.9 for row in rows)
        found = [stated | {"category_id": x["category_id"], "bbox": x["bbox"], "score": next(scores)} for x in rows]
        put(tmp_path / "found.json", found)
        classes = labelmerge.evaluate(onward.folder, tmp_path / "found.json", task="boxes", workers=1).scores.classes
        assert {one.ap for one in classes} - {None} == {1}
