"""The rarer forms in which tools write COCO, YOLO and VOC."""

import numpy as np
import pytest
from pycocotools import mask as coco_mask

import labelmerge
from labelmerge.errors import DataError
from tests.sources.tools.test_exports import PHOTO, coco


@pytest.mark.parametrize("nested", [True, False])
def test_a_spare_number_of_a_polygon_is_passed_over_as_in_pycocotools(export, nested):
    outline = [1.0, 1, 9, 1, 9, 7, 5]
    opened = export("coco-instances", {"a.json": coco({"segmentation": [outline] if nested else outline})})
    assert np.array_equal(opened.ids() == 2, coco_mask.decode(coco_mask.frPyObjects([outline], 8, 10))[..., 0])


def test_a_truth_with_a_spare_number_is_scored(export):
    truth = coco({"segmentation": [[1, 1, 9, 1, 9, 7, 5]], "iscrowd": 0})
    found = [{"image_id": 7, "category_id": 2, "score": 0.9, "segmentation": [[1, 1, 9, 1, 9, 7]]}]
    export("coco-instances", {"a.json": truth, "../found.json": found})
    result = labelmerge.evaluate(export.root / "a.json", export.root / "../found.json", "instance", workers=1)
    assert result.scores.ap == pytest.approx(1)


def test_a_segmentation_that_is_a_list_of_points_is_refused(export):
    with pytest.raises(DataError, match=r"a\.json: .*list of points"):
        export("coco-instances", {"a.json": coco({"segmentation": [[1, 1], [9, 1], [9, 7]]})}).frame()


@pytest.mark.parametrize(
    "config",
    [
        {"data.yaml": "names: {0: car}\npath: .\ntrain: train.txt\nnight: night.txt"},
        {"obj.data": "classes = 1\ntrain = data/train.txt\nnight = data/night.txt", "obj.names": "car"},
    ],
)
def test_a_subset_of_cvats_yolo_with_another_name_needs_its_split(export, config):
    files = dict(config)
    for subset, name in ("train", "a"), ("night", "b"):
        files[f"{subset}.txt"] = f"data/images/{subset}/{name}.jpg\n"
        files |= {f"images/{subset}/{name}.jpg": PHOTO, f"labels/{subset}/{name}.txt": "0 0 0 1 0 1 1"}
    with pytest.raises(DataError, match="'night' is no split"):
        export("yolo", files)
    assert [ref.split for ref in export("yolo", {}, splits={"night": "val"}).refs.values()] == ["train", "val"]


def test_a_yolo_line_with_a_tracks_id_is_named(export):
    with pytest.raises(DataError, match="Detection Track"):
        export("yolo", {"classes.txt": "car", "labels/a.txt": "0 .5 .5 .2 .2 17", "images/a.jpg": PHOTO}).frame()


def test_cvats_pascal_voc_is_said_to_lack_polygons(export):
    files = {"labelmap.txt": "background:::\ncar:::", "SegmentationClass/a.png": np.array([[(0, 0, 0), (128, 0, 0)]])}
    opened = export("voc", files)
    assert opened.ids().tolist() == [[255, 2]]
    assert sum(count for note, count in opened.listing.notes.items() if "lack all polygons" in note) == 1


def test_superviselys_pascal_voc_is_refused(export):
    files = {"colors.txt": "neutral 224 224 192\ncar 9 9 0\n", "SegmentationClass/a.png": np.array([[0, 1]])}
    with pytest.raises(DataError, match="Supervisely's own format"):
        export("voc", files)
