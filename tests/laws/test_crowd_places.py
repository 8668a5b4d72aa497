"""A crowd in several places hides and forgives only those places, in its source and in a folder of boxes alike."""

import json

import numpy as np
import pytest
from PIL import Image

import labelmerge
from labelmerge.outputs.hidden_regions import GREY
from tests.helpers import pixels
from tests.laws.exports import put
from tests.laws.test_boxes import box
from tests.scoring.coco_boxes import saved

LABELS = [{"id": 0, "name": "car"}, {"id": 1, "name": "rider"}, {"id": 2, "name": "bicycle"}]
CAR, CYCLIST = 0, 1
PLACES = [[2, 2, 8, 8], [50, 30, 10, 12]]


def polygon(label, left, top, width, height):
    right, bottom = left + width, top + height
    return f'<polygon label="{label}" points="{left},{top};{right},{top};{right},{bottom};{left},{bottom}"/>'


@pytest.fixture
def source(tmp_path):
    """Has a car, and a bicycle in each of `PLACES`. In the target, the bicycles are the crowd of whole cyclists."""
    policy = {"over": "street", "otherwise": "unlabeled"}
    whole = {"id": 1, "name": "cyclist", "holds": ["rider", "bicycle"], "wide": True}
    put(tmp_path / "target.yaml", policy | {"name": "target", "labels": [LABELS[0], whole]})
    put(tmp_path / "own.yaml", policy | {"name": "own", "labels": LABELS, "layout": "cvat", "exhaustive": True})

    def write(*more):
        shapes = [polygon("car", 2, 30, 10, 10), *(polygon("bicycle", *place) for place in PLACES), *more]
        frame = f'<image id="0" name="a.png" width="64" height="48">{"".join(shapes)}</image>'
        put(tmp_path / "own/annotations.xml", f"<annotations><version>1.1</version>{frame}</annotations>")
        Image.new("RGB", (64, 48), (200, 0, 0)).save(tmp_path / "own/a.png")
        return tmp_path / "own.yaml", tmp_path / "target.yaml", tmp_path / "own"

    return write


def crowds(folder, kind="boxes"):
    rows = json.loads((folder / f"{kind}/train.json").read_bytes())["annotations"]
    return sorted(row["bbox"] for row in rows if row["iscrowd"])


def painted_places(source, tmp_path):
    """Returns the boxes of the two bicycles as the tool paints them, taken from a format of masks."""
    folder = labelmerge.convert(*source(), tmp_path / "masks", formats="semantic", workers=1).folder
    mask, found = pixels(folder / "semantic/train/a.png") == CYCLIST, []
    for rows in slice(0, 24), slice(24, 48):
        ys, xs = mask[rows].nonzero()
        found.append([xs.min(), ys.min() + rows.start, np.ptp(xs) + 1, np.ptp(ys) + 1])
    return mask, found


@pytest.mark.parametrize("formats", ["boxes", "boxes,panoptic,instances"])
def test_a_folder_hides_what_its_origin_hides(source, tmp_path, formats):
    mask, expected = painted_places(source, tmp_path)
    folder = labelmerge.convert(*source(), tmp_path / "out", formats=formats, workers=1).folder
    again = labelmerge.convert(folder, source()[1], out=tmp_path / "again", formats="boxes,yolo-detect", workers=1)
    assert crowds(folder) == crowds(again.folder) == expected
    for image in (
        pixels(again.folder / "yolo-detect/images/train/a.png"),
        labelmerge.open_dataset(folder)[0].for_detector().image,
    ):
        assert np.array_equal((image == GREY).all(2), mask)
    if "instances" in formats:
        assert len(crowds(folder, "instances")) == 1


def test_a_crowd_that_is_partly_boxed_keeps_its_other_places_in_a_folder(tmp_path, source):
    src, dst, root = source(box("rider", 30, 2, 36, 12))
    src.write_text(src.read_text().replace('"cvat"', '{"reader": "cvat", "options": {"paint": ["boxes"]}}'))
    folder = labelmerge.convert(src, dst, root, tmp_path / "out", formats="boxes,panoptic", workers=1).folder
    again = labelmerge.convert(folder, dst, out=tmp_path / "again", formats="boxes", workers=1).folder
    assert len(crowds(folder)) == 3
    assert crowds(again) == crowds(folder)


@pytest.mark.parametrize("formats", [None, "boxes", "panoptic", "instances", "instances,semantic"])
@pytest.mark.parametrize(("bbox", "expected"), [([3, 3, 5, 5], 1), ([25, 15, 5, 5], 0.5)])
def test_a_detection_between_two_places_is_a_mistake(tmp_path, formats, bbox, expected):
    """Cityscapes' ids give one car and a crowd of cars. The best-scored detection lies in the crowd, or between."""
    ids = np.full((48, 64), 7, np.uint16)
    ids[2:10, 2:10] = ids[30:42, 50:60] = 26
    ids[30:40, 2:12] = 26000
    (place := tmp_path / "cs/gtFine/val/a").mkdir(parents=True)
    Image.fromarray(ids).save(place / "a_000000_000000_gtFine_instanceIds.png")
    gt, options = tmp_path / "cs", {"src": "cityscapes"}
    if formats:
        gt = labelmerge.convert("cityscapes", "cityscapes", gt, tmp_path / "out", formats=formats, images="none").folder
        options = {}
    found = [(bbox, 0.9), ([2, 30, 10, 10], 0.8)]
    results = {
        "images": [{"id": 1, "file_name": "a_000000_000000.png"}],
        "categories": [{"id": 1, "name": "car"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": x, "score": score} for x, score in found],
    }
    scores = labelmerge.evaluate(gt, saved(tmp_path / "results.json", results), "boxes", **options).scores
    assert scores.stats[0] == pytest.approx(expected)
