"""Outlines that are only the corners of boxes never become masks unless the policy says that they are outlines."""

import json

import pytest

import labelmerge
from labelmerge.errors import DataError
from labelmerge.jobs.draft import write_draft
from tests.jobs.strangers import SIZE, photograph, save

REFUSED = "just the corners of boxes.*`corners: boxes`"


def rectangle(number):
    right = 20 + 2 * number
    return [10, 10, right, 10, right, 30, 10, 30]


def turned(number):
    return [10, 20, 20 + number, 10, 30 + number, 20, 20, 30]


def trapezium(number):
    return [10, 10, 20 + number, 10, 40 + number, 30, 5, 30]


def coco(outline, numbers=range(24), name="val.json"):
    images = [{"id": n, "file_name": f"f{n}.jpg", "width": SIZE[0], "height": SIZE[1]} for n in numbers]
    objects = [{"id": n, "image_id": n, "category_id": 1, "segmentation": [outline(n % 24)]} for n in numbers]
    content = {"images": images, "annotations": objects, "categories": [{"id": 1, "name": "car"}]}
    return {name: json.dumps(content)} | {f"images/f{n}.jpg": photograph(n % 32) for n in numbers}


def yolo(outline, numbers=range(24)):
    rows = {n: " ".join(str(x / SIZE[at % 2]) for at, x in enumerate(outline(n))) for n in numbers}
    files = {f"labels/val/f{n}.txt": f"0 {row}" for n, row in rows.items()} | {"classes.txt": "car"}
    return files | {f"images/val/f{n}.jpg": photograph(n) for n in numbers}


def written(tmp_path, files, **options):
    """Writes an export and a policy for it, and returns the policy and the root."""
    for path, content in files.items():
        save(tmp_path / "set", path, content)
    layout = {"reader": "yolo" if "classes.txt" in files else "coco-instances", "options": options}
    policy = {"name": "own", "over": "street", "otherwise": "unlabeled", "labels": [{"id": 1, "name": "car"}]}
    (tmp_path / "own.yaml").write_text(json.dumps(policy | {"layout": layout}))
    return tmp_path / "own.yaml", tmp_path / "set"


def car_pixels(policy, root):
    return int((labelmerge.open_dataset(policy, root, "cityscapes")["f0"].semantic == 13).sum())


@pytest.mark.parametrize("outline", [rectangle, turned])
@pytest.mark.parametrize("export", [coco, yolo])
def test_masks_of_boxes_are_refused(tmp_path, export, outline):
    policy, root = written(tmp_path, export(outline))
    for formats in None, "boxes,semantic", "yolo-seg":
        with pytest.raises(DataError, match=REFUSED):
            labelmerge.convert(policy, "cityscapes", root, tmp_path / "out", formats=formats, workers=1)
    assert not (tmp_path / "out").exists()
    [fault] = labelmerge.check(policy, root, workers=1).faults
    assert "corners of boxes" in str(fault)


@pytest.mark.parametrize("field", ["semantic", "sets", "panoptic", "masks"])
def test_a_sample_gives_its_boxes_and_refuses_its_masks(tmp_path, field):
    sample = labelmerge.open_dataset(*written(tmp_path, coco(rectangle)), "cityscapes")["f0"]
    assert sample.for_detector().boxes.tolist() == [[10, 10, 20, 30]]
    with pytest.raises(DataError, match=REFUSED):
        getattr(sample, field)


def test_a_mix_is_refused_only_with_masks(tmp_path):
    policy, root = written(tmp_path, coco(rectangle))
    recipe = tmp_path / "mix.yaml"
    recipe.write_text(json.dumps({"dst": "cityscapes", "sources": [{"src": str(policy), "root": str(root)}]}))
    with pytest.raises(DataError, match=REFUSED):
        labelmerge.mix(recipe, tmp_path / "out", workers=1)
    assert labelmerge.mix(recipe, tmp_path / "out", formats="boxes", workers=1).info.frames == {"val": 24}


def test_detectors_are_trained_and_scored_without_the_option(tmp_path):
    policy, root = written(tmp_path, coco(rectangle))
    labelmerge.convert(policy, "cityscapes", root, tmp_path / "out", formats="boxes,yolo-detect", workers=1)
    stored = json.loads((tmp_path / "out/boxes/val.json").read_text())
    assert sorted(one["bbox"] for one in stored["annotations"]) == [[10, 10, 10 + 2 * n, 20] for n in range(24)]
    scored = {"gt": root, "pred": tmp_path / "out", "src": policy, "dst": "cityscapes", "workers": 1}
    assert labelmerge.evaluate(**scored, task="boxes")
    with pytest.raises(DataError, match=REFUSED):
        labelmerge.evaluate(**scored, task="semantic")


@pytest.mark.parametrize(("corners", "pixels"), [("polygons", 200), ("boxes", 0)])
def test_the_option_settles_it(tmp_path, corners, pixels):
    assert car_pixels(*written(tmp_path, coco(rectangle), corners=corners)) == pixels


@pytest.mark.parametrize(
    "files",
    [
        coco(rectangle, range(12)),
        coco(lambda number: rectangle(number % 3)),
        coco(lambda number: trapezium(number) if number % 4 == 1 else rectangle(number)),
    ],
    ids=["few", "of few sizes", "few among polygons"],
)
def test_rectangles_alone_prove_nothing(tmp_path, files):
    assert car_pixels(*written(tmp_path, files)) == 200


@pytest.mark.parametrize("export", [coco, yolo])
def test_many_upright_rectangles_are_noticed_among_polygons(tmp_path, export):
    files = export(lambda number: trapezium(number) if number % 6 == 0 else rectangle(number), range(30))
    policy, root = written(tmp_path, files)
    with pytest.raises(DataError, match=f"many of .*{REFUSED}"):
        car_pixels(policy, root)
    assert write_draft(root, tmp_path / "draft.yaml").findings.open_options == ["corners"]


def test_one_batch_of_boxes_is_noticed_among_polygons(tmp_path):
    policy, root = written(tmp_path, coco(trapezium, name="first.json") | coco(rectangle, range(24, 48), "more.json"))
    with pytest.raises(DataError, match=f"more.json.*{REFUSED}"):
        car_pixels(policy, root)
    assert write_draft(root, tmp_path / "draft.yaml").findings.open_options == ["corners"]


@pytest.mark.parametrize("export", [coco, yolo])
def test_a_draft_reads_them_as_boxes(tmp_path, export):
    findings = write_draft(written(tmp_path, export(rectangle))[1], tmp_path / "draft.yaml").findings
    assert findings.layout["options"] == {"corners": "boxes"}
