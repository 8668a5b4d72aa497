"""A draft does not read a converted copy that lacks the `difficult` objects or the crowds of its originals."""

import json

import pytest

from labelmerge.jobs.draft import write_draft
from tests.jobs.test_draft_box_repositories import (
    ALL,
    DIVIDED,
    HEIGHT,
    WIDTH,
    coco,
    coco_set,
    config,
    drafted,
    voc_set,
    voc_xml,
    yolo_row,
    yolo_set,
)

EDGES = "<bndbox><xmin>2</xmin><ymin>2</ymin><xmax>14</xmax><ymax>12</ymax></bndbox>"
DIFFICULT = f"<object><name>car</name><difficult>1</difficult>{EDGES}</object></annotation>"
ORIGINALS = voc_set("voc/", {}, lambda n: voc_xml(n).replace("</annotation>", DIFFICULT) if n == 3 else voc_xml(n))


def copy(row=yolo_row):
    return yolo_set("yolo/", row) | {"yolo/data.yaml": config()}


def test_the_originals_are_read_with_the_splits_of_their_copy(tmp_path):
    findings, _, trial = drafted(tmp_path, ORIGINALS | copy())
    assert (findings.reader, trial.faults, trial.ignored) == ("voc-xml", [], {"car": 1})
    assert {int(ref.key[1:]): ref.split for ref in trial.listing.refs} == DIVIDED


def test_a_copy_that_kept_the_object_is_read(tmp_path):
    kept = f"\n0 {8 / WIDTH} {7 / HEIGHT} {12 / WIDTH} {10 / HEIGHT}"
    findings, _, trial = drafted(tmp_path, ORIGINALS | copy(lambda n: yolo_row(n) + kept * (n == 3)))
    assert (findings.reader, trial.faults) == ("yolo", [])


@pytest.mark.parametrize("name", ["f", "shot"])
def test_a_resized_copy_loses_neither_the_object_nor_its_splits_in_silence(tmp_path, name):
    files = {path.replace("/f", f"/{name}"): x for path, x in copy().items()}
    files |= {path: x.resize((2 * WIDTH, 2 * HEIGHT)) for path, x in files.items() if path.endswith(".jpg")}
    findings, _, trial = drafted(tmp_path, ORIGINALS | files)
    assert findings.reader == "voc-xml"
    assert "the yolo files hold out 3 frames" in str(trial.faults[0])
    [fault] = write_draft(tmp_path / "set", tmp_path / "copy.yaml", layout="yolo").trial.faults
    assert f"'{name}3' lacks an object that the voc-xml files mark as difficult" in str(fault)


def test_divided_files_that_lack_the_crowds_of_the_whole_are_a_fault(tmp_path):
    whole = json.loads(coco(ALL))
    whole["annotations"].append({"id": 99, "image_id": 3, "category_id": 0, "bbox": [2, 2, 12, 10], "iscrowd": 1})
    [fault] = drafted(tmp_path, coco_set() | {"all.json": json.dumps(whole)}).trial.faults
    assert "'f3' lacks an object that the other files mark" in str(fault)
