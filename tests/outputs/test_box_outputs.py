import json
import shutil
from collections import Counter

import numpy as np
import pytest
import yaml
from PIL import Image
from pycocotools.coco import COCO

from labelmerge.errors import DataError, UsageError
from labelmerge.jobs.write.convert import convert
from labelmerge.jobs.write.mix import mix
from labelmerge.report.written import summarize

FORMATS = "semantic,panoptic,yolo-obb,dota,boxes"
# A car facing down with its corners anticlockwise, an occluded plane that passes the left border, and a motorcycle.
ROWS = """\
00000007 105 120 1.570796 100 100 110 110 100 140 140 100 1 1 0
00000007 10 210 0 -10 30 30 -10 200 200 220 220 31 0 1
00000007 305 302 0 300 310 310 300 300 300 304 304 7 1 0
"""


@pytest.fixture
def converted(tmp_path):
    def run(dst="vedai", rows=ROWS, **options):
        (tmp_path / "in/Annotations512").mkdir(parents=True)
        (tmp_path / "in/Annotations512/annotation512.txt").write_text(rows)
        return convert("vedai", dst, tmp_path / "in", tmp_path / "out", formats=FORMATS, workers=1, **options).folder

    return run


def test_dota_corners_run_clockwise_from_the_front_left_and_stop_at_the_border(converted):
    assert (converted() / "dota/train/00000007.txt").read_text().splitlines() == [
        "110 140 100 140 100 100 110 100 car 0",
        "30 200 30 220 0 220 0 200 plane 0",
        "310 300 310 304 300 304 300 300 motorcycle 0",
    ]


@pytest.mark.parametrize("max_size", [None, 128])
def test_yolo_rows_are_fractions_and_its_names_fit_them(converted, max_size):
    out = converted(max_size=max_size)
    rows, names = (
        np.loadtxt(out / "labels/train/00000007.txt"),
        yaml.safe_load((out / "yolo-obb.yaml").read_text())["names"],
    )
    assert [names[row[0]] for row in rows] == ["car", "plane", "motorcycle"]
    assert len(names) == 11
    assert rows[1, 1:] * 512 == pytest.approx([30, 200, 30, 220, 0, 220, 0, 200], abs=1e-3)


def test_coco_keeps_the_flags_and_agrees_with_the_mask(converted):
    out = converted()
    coco = COCO(out / "boxes/train.json")
    plane = coco.anns[2]
    assert (coco.cats[plane["category_id"]]["name"], plane["bbox"], plane["area"]) == ("plane", [0, 200, 30, 20], 600)
    assert (plane["occluded"], plane["contained"], plane["truncation"], plane["heading"]) == (True, False, 0.25, 0)
    mask = np.asarray(Image.open(out / "semantic/train/00000007.png"))
    for one in coco.anns.values():
        assert np.array_equal(mask == one["category_id"], coco.annToMask(one))
    assert (mask == 11).sum() == 512 * 512 - 400 - 600 - 40  # the background is a class, not ignored


@pytest.mark.parametrize(
    ("dst", "names"),
    [
        ("vedai-meta", ["small-land-vehicle"]),
        ("dota", ["small-vehicle", "plane"]),
        ("wd2", ["car", "othervehicle", "motorcycle"]),
    ],
)
def test_a_plane_is_no_large_vehicle_and_a_motorcycle_no_van(converted, dst, names):
    assert [row.split()[8] for row in (converted(dst) / "dota/train/00000007.txt").read_text().splitlines()] == names


def test_a_box_that_another_covers_is_still_written(converted):
    assert len(COCO(converted(rows=ROWS.splitlines(keepends=True)[0] * 2) / "boxes/train.json").anns) == 2


@pytest.mark.parametrize("class_id", [0, 3, 201])
def test_an_id_that_is_no_vehicle_is_refused(converted, class_id):
    with pytest.raises(DataError, match=f"annotation512.txt: the value {class_id}"):
        converted(rows=ROWS.replace(" 31 ", f" {class_id} "))


def test_a_dataset_of_masks_is_refused_before_anything_is_written(example_data, tmp_path):
    with pytest.raises(UsageError, match="no oriented boxes"):
        convert("cityscapes", "wd2", example_data / "cityscapes", tmp_path / "out", formats="dota")
    assert not (tmp_path / "out").exists()


def test_a_fold_from_a_zip_in_infrared(example_data, tmp_path):
    archive = shutil.make_archive(tmp_path / "vedai", "zip", example_data, "vedai")
    out = convert("vedai", "dota", archive, tmp_path / "out", formats=FORMATS, options={"fold": 2, "band": "ir"}).folder
    assert (out / "splits/test.txt").read_text().split() == ["00000001", "00000004", "00000007"]
    source = example_data / "vedai/Vehicules512/00000004_ir.png"
    assert (out / "images/test/00000004.png").read_bytes() == source.read_bytes()


@pytest.mark.parametrize("options", [{}, {"fold": 2}])
def test_yolo_makes_no_holdout_of_its_own_and_says_how_to_get_one(example_data, tmp_path, options):
    written = convert("vedai", "vedai", example_data / "vedai", tmp_path / "out", formats="yolo-obb", options=options)
    config = yaml.safe_load((written.folder / "yolo-obb.yaml").read_text())
    assert (config["train"], config["val"]) == ("images/train", None)
    assert config.get("test") == ("images/test" if options else None)
    assert "`holdout`" in summarize(written)


def test_yolo_validates_on_the_recipes_holdout(example_data, tmp_path):
    source = {"src": "vedai", "root": str(example_data / "vedai"), "holdout": 0.3}
    (tmp_path / "r.yaml").write_text(yaml.safe_dump({"dst": "vedai", "formats": ["yolo-obb"], "sources": [source]}))
    written = mix(tmp_path / "r.yaml", tmp_path / "out")
    assert yaml.safe_load((written.folder / "yolo-obb.yaml").read_text())["val"] == "images/val"
    assert list((written.folder / "labels/val").iterdir())
    assert "`holdout`" not in summarize(written)


def test_every_real_object_is_written(real_data, tmp_path):
    written = convert("vedai", "vedai", real_data / "vedai", tmp_path / "out", formats="boxes,yolo-obb", workers=1)
    coco = json.loads((written.folder / "boxes/train.json").read_text())
    names = {category["id"]: category["name"] for category in coco["categories"]}
    counts = Counter(names[one["category_id"]] for one in coco["annotations"])
    assert (counts.total(), counts["plane"], counts["motorcycle"], counts["van"]) == (3757, 48, 4, 101)
    assert written.info.sources[0].notes["boxes cut at the border"] == 58
    rows = np.concatenate([np.loadtxt(path, ndmin=2) for path in (written.folder / "labels/train").iterdir()])
    assert (rows.shape, rows[:, 1:].min(), rows[:, 1:].max()) == ((3757, 9), 0, 1)
