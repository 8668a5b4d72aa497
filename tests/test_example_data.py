"""The example datasets agree with themselves. Only Pillow and NumPy read them here."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from tests.helpers import pixels, segment_ids

REPOSITORY = Path(__file__).parents[1]
DATA = REPOSITORY / "examples/data"
THINGS = {"person": 24, "rider": 25, "car": 26, "truck": 27, "bus": 28}
THINGS |= {"motorcycle": 32, "bicycle": 33}
NEW_IDS = {"pickup": 34, "van": 35, "autorickshaw": 58}


def files(pattern):
    found = sorted(DATA.glob(pattern))
    assert found, pattern
    return found


def load(path):
    return json.loads(path.read_text())


def bounding_box(mask):
    y, x = np.nonzero(mask)
    return [x.min(), y.min(), np.ptp(x) + 1, np.ptp(y) + 1]


def filled(polygon, shape):
    sheet = Image.new("1", shape[::-1])
    ImageDraw.Draw(sheet).polygon([tuple(point) for point in polygon], fill=1)
    return np.asarray(sheet)


def relabels(name):
    frames = load(REPOSITORY / f"remaps/examples/{name}_remap.json")["annotations"]
    assert len(frames) == 6
    return {frame["image_id"]: frame["segments_info"] for frame in frames}


def test_the_folder_stays_small():
    assert sum(path.stat().st_size for path in files("**/*") if path.is_file()) < 2_000_000


def test_instance_ids_agree_with_label_ids_and_polygon_order():
    for path in files("**/*_instanceIds.png"):
        instances = pixels(path)
        labels = pixels(str(path).replace("instanceIds", "labelIds"))
        assert (instances.dtype, labels.dtype) == (np.uint16, np.uint8)
        assert np.array_equal(np.where(instances < 1000, instances, instances // 1000), labels)
        counts, explained = Counter(), instances < 1000
        for item in load(Path(str(path).replace("instanceIds.png", "polygons.json")))["objects"]:
            if value := THINGS.get(item["label"]):
                own = instances == value * 1000 + counts[value]
                explained |= own & filled(item["polygon"], labels.shape)
                counts[value] += 1
        assert explained.all(), path


def test_cityscapes_has_crowds_and_an_unlabelled_test_frame():
    for path in files("cityscapes/gtFine/[tv][ra]*/*/*_instanceIds.png"):
        assert (pixels(path) == THINGS["car"]).any(), path
    (path,) = files("cityscapes/gtFine/test/*/*_labelIds.png")
    assert np.unique(pixels(path)).tolist() == [0, 1, 3]


def test_panoptic_json_describes_its_pngs():
    for path in files("**/panoptic*.json"):
        index = load(path)
        folder = path.with_suffix("") if path.stem == "panoptic" else path.parent
        things = {category["id"]: category["isthing"] for category in index["categories"]}
        for image, frame in zip(index["images"], index["annotations"], strict=True):
            ids, segments = segment_ids(folder / frame["file_name"]), frame["segments_info"]
            assert ids.shape == (image["height"], image["width"])
            assert sorted(segment["id"] for segment in segments) == np.unique(ids).tolist()
            for segment in segments:
                mask = ids == segment["id"]
                assert (segment["area"], segment["bbox"]) == (mask.sum(), bounding_box(mask))
            stuff = [s["category_id"] for s in segments if not things[s["category_id"]]]
            assert len(stuff) == len(set(stuff))


def test_mvd_labels_instances_and_panoptic_hold_the_same_segments():
    for path in files("mvd/*/*/panoptic/*.json"):
        for frame in load(path)["annotations"]:
            name, folder = frame["file_name"], path.parents[1]
            ids = segment_ids(folder / "panoptic" / name)
            instances = pixels(folder / "instances" / name)
            assert np.array_equal(instances >> 8, pixels(folder / "labels" / name))
            assert len(np.unique(instances)) == len(frame["segments_info"])
            for segment in frame["segments_info"]:
                (value,) = np.unique(instances[ids == segment["id"]])
                assert value >> 8 == segment["category_id"] - 1


@pytest.mark.parametrize("dataset", ["cityscapes", "idd"])
def test_polygon_relabels_name_the_true_vans_and_pickups(dataset):
    for key, entries in relabels(dataset).items():
        stem = key.replace("_", "/") if dataset == "idd" else f"*/{key}"
        (path,) = files(f"{dataset}/gtFine/*/{stem}_gtFine_polygons.json")
        objects, truth = load(path)["objects"], pixels(DATA / f"truth/{dataset}/{key}.png")
        assert sorted(entry["new"] for entry in entries) == ["pickup", "van"]
        for entry in entries:
            item, visible = objects[entry["id"]], truth == NEW_IDS[entry["new"]]
            low, high = np.round([np.min(item["polygon"], 0), np.max(item["polygon"], 0)])
            assert (entry["old"], entry["bbox"]) == (item["label"], [*low, *(high - low + 1)])
            assert visible.any()
            assert filled(item["polygon"], truth.shape)[visible].all()


def test_mvd_relabels_name_the_true_vehicles():
    entries = relabels("mvdv1p2")
    for path in files("mvd/*/v1.2/panoptic/*.png"):
        ids, truth = segment_ids(path), pixels(DATA / "truth/mvd" / path.name)
        named = {entry["new"]: entry for entry in entries[path.stem.lower()]}
        assert set(named) == {name for name, value in NEW_IDS.items() if value in truth}
        for name, entry in named.items():
            mask = ids == entry["id"]
            assert np.array_equal(mask, truth == NEW_IDS[name])
            assert (entry["area"], entry["bbox"]) == (mask.sum(), bounding_box(mask))


def test_campus_masks_use_the_listed_colours():
    rows = [line.split(",") for line in (DATA / "campus/classes.csv").read_text().split()[1:]]
    listed = {int(r) + 256 * int(g) + 65536 * int(b) for _, r, g, b in rows}
    for path in files("campus/masks/*/*.png"):
        assert set(np.unique(segment_ids(path))) == listed
