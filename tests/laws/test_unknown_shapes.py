"""A shape that says "unknown here" is an ignored region, whatever drew it. A backdrop or a bonnet is none."""

import json
from typing import NamedTuple

import numpy as np
import pytest

import labelmerge
from labelmerge.outputs.hidden_regions import GREY
from tests.helpers import pixels
from tests.laws.exports import HEIGHT, WIDTH, WRITERS, painted, put

LAYOUTS = sorted(WRITERS.keys() - {"masks", "coco-panoptic", "voc-xml", "kitti-txt"})
CAR, SKIPPED = (4, 4, 12, 12), (30, 4, 44, 12)
POLICY = {"over": "street", "otherwise": "unlabeled"}


class Scene(NamedTuple):
    shapes: list
    number: int = 1
    name: str = "a"


def converted(folder, layout, shapes, formats="boxes,yolo-detect,semantic", **keys):
    names = list(dict.fromkeys(["car", *(name for name, _ in shapes)]))
    WRITERS[layout](folder / "own", [Scene(shapes)], names)
    if layout == "voc":
        objects = painted(Scene(shapes), {name: number for number, name in enumerate(names, 1)})
        put(folder / "own/SegmentationObject/a.png", objects)
    labels = [{"id": 1, "name": "car"}]
    labels += [{"id": n, "name": name, "means": "unlabeled", **keys} for n, name in enumerate(names[1:], 2)]
    options = {"corners": "polygons"} if layout in ("yolo", "coco-instances") else {}
    own = {"name": "own", "labels": labels, "exhaustive": True, "layout": {"reader": layout, "options": options}}
    put(folder / "own.yaml", POLICY | own)
    put(folder / "target.yaml", POLICY | {"name": "target", "labels": [{"id": 0, "name": "car"}]})
    given = folder / "own.yaml", folder / "target.yaml", folder / "own"
    return labelmerge.convert(*given, folder / "out", formats=formats, workers=1).folder


def crowds(folder):
    rows = json.loads((folder / "boxes/train.json").read_bytes())["annotations"]
    return [[x, y, x + across, y + down] for x, y, across, down in (row["bbox"] for row in rows if row["iscrowd"])]


@pytest.mark.parametrize("name", ["ignore", "skipped"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_painted_shape_is_a_region(tmp_path, layout, name):
    folder = converted(tmp_path, layout, [("car", CAR), (name, SKIPPED)])
    (region,) = crowds(folder)
    assert np.allclose(region, SKIPPED, atol=1)
    photograph = pixels(folder / "yolo-detect/images/train/a.jpg").astype(int)
    assert np.allclose(photograph[8, 37], GREY, atol=12)
    assert np.allclose(photograph[8, 58], 8, atol=12)
    assert pixels(folder / "semantic/train/a.png")[8, 37] == 255


@pytest.mark.parametrize("layout", ["cvat", "coco-instances", "yolo"])
def test_a_detection_in_the_shape_is_forgiven_in_the_source_and_in_its_folder(tmp_path, layout):
    folder = converted(tmp_path, layout, [("car", CAR), ("ignore", SKIPPED)])
    found = [([4, 4, 8, 8], 0.8), ([32, 5, 8, 6], 0.9)]
    put(tmp_path / "found.json", [{"image_id": "a", "category_id": 0, "bbox": x, "score": y} for x, y in found])
    source = {"name": "own", "src": str(tmp_path / "own.yaml"), "root": str(tmp_path / "own")}
    put(tmp_path / "recipe.yaml", {"dst": "target.yaml", "formats": ["boxes"], "sources": [source]})
    in_recipe = json.loads((tmp_path / "found.json").read_text().replace('"a"', '"own-a"'))
    put(tmp_path / "mixed.json", in_recipe)
    for truth, name in (folder, "found.json"), (tmp_path / "recipe.yaml", "mixed.json"):
        scores = labelmerge.evaluate(truth, tmp_path / name, task="boxes", split="train", workers=1).scores
        assert [one.ap for one in scores.classes] == [1]


@pytest.mark.parametrize(
    ("name", "box", "keys"),
    [
        ("unlabeled", (0, 0, WIDTH, HEIGHT), {}),
        ("ignore", (0, 0, WIDTH, HEIGHT), {}),
        ("background", SKIPPED, {}),
        ("ignore", (8, 13, 56, HEIGHT), {}),
        ("bonnet", (8, 13, 56, HEIGHT), {}),
        ("puddle", SKIPPED, {"thing": False}),
    ],
)
@pytest.mark.parametrize("layout", ["cvat", "coco-instances", "labelme", "voc"])
def test_a_backdrop_or_a_bonnet_is_no_region(tmp_path, layout, name, box, keys):
    pole = "car", (8, 0, 10, HEIGHT)  # it cuts a backdrop into pieces that do not span the frame
    assert crowds(converted(tmp_path, layout, [(name, box), pole], "boxes", **keys)) == []


@pytest.mark.parametrize("layout", ["cvat", "coco-instances", "voc"])
def test_a_band_across_the_frame_is_a_region_if_its_name_says_so(tmp_path, layout):
    band = [0, 0, WIDTH, 3]
    assert crowds(converted(tmp_path, layout, [("ignore", band), ("car", CAR)], "boxes")) == [band]


def test_each_place_of_one_mask_is_a_region_of_its_own(tmp_path):
    places = [[18, 2, 22, 6], [54, 8, 60, 12]]
    assert crowds(converted(tmp_path, "voc", [("car", CAR), *(("ignore", box) for box in places)], "boxes")) == places


@pytest.mark.parametrize("layout", ["cvat", "coco-instances"])
def test_a_detectors_sample_has_the_shape_grey(tmp_path, layout):
    converted(tmp_path, layout, [("car", CAR), ("ignore", SKIPPED)], "boxes")
    data = labelmerge.open_dataset(tmp_path / "own.yaml", tmp_path / "own", tmp_path / "target.yaml")
    image = data[0].for_detector().image
    assert (image[8, 37] == GREY).all()
    assert (image[8, 58] != GREY).all()


@pytest.mark.parametrize(("value", "regions"), [(2, [list(SKIPPED)]), (255, [])])
def test_a_value_of_plain_masks_that_is_named_ignore_is_a_region(tmp_path, value, regions):
    put(tmp_path / "own/masks/a.png", painted(Scene([("car", CAR), ("ignore", SKIPPED)]), {"car": 1, "ignore": value}))
    labels = [
        {"id": 0, "name": "road"},
        {"id": 1, "name": "car"},
        {"id": value, "name": "ignore", "means": "unlabeled"},
    ]
    put(tmp_path / "own.yaml", POLICY | {"name": "own", "labels": labels, "layout": {"masks": "masks/{key}.png"}})
    source = {"src": str(tmp_path / "own.yaml"), "root": str(tmp_path / "own"), "objects": {"car": 1}}
    put(tmp_path / "target.yaml", POLICY | {"name": "target", "labels": [{"id": 0, "name": "car"}]})
    recipe = {"dst": str(tmp_path / "target.yaml"), "formats": ["boxes"], "sources": [source]}
    assert crowds(labelmerge.mix(recipe, tmp_path / "out", images="none", workers=1).folder) == regions
