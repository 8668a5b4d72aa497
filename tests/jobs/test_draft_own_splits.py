"""Exports state their splits in many places, and may lie beside the photographs of another drive."""

import base64
import io
import json

import numpy as np
import pytest
from PIL import Image

from labelmerge.errors import DataError
from labelmerge.sources.registry import open_source
from labelmerge.sources.splits.marks import marked_subsets, split_marks
from tests.jobs.strangers import mask, photograph
from tests.jobs.test_draft_repositories import (
    ALL,
    IMAGES,
    LABELME,
    POINTS,
    TRAIN,
    VAL,
    coco,
    cvat,
    drafted,
    each,
    labelme,
)

SPLITS = ["train", "train", "train", "val"]


def frames(tmp_path, files):
    """Drafts a policy, and returns the frames that it reads in the order of their last digits."""
    _, draft, trial = drafted(tmp_path, files)
    assert not trial.faults, draft.text
    return sorted(open_source(tmp_path / "own.yaml", [tmp_path / "set"]).refs, key=lambda ref: ref.key[-1])


def marked_labelme(marks):
    return {f"images/{n}.json": json.dumps(json.loads(LABELME) | marks(split)) for n, split in enumerate(SPLITS)}


def marked_cvat(tag):
    *parts, end = cvat(ALL).split("</image>")
    return {"annotations.xml": "".join(f"{x}{tag.format(y)}</image>" for x, y in zip(parts, SPLITS, strict=True)) + end}


def marked_coco(splits=SPLITS):
    content = json.loads(coco(ALL))
    content["images"] = [image | {"split": split} for image, split in zip(content["images"], splits, strict=True)]
    return json.dumps(content)


def marked_scalabel():
    labels = [
        {"id": "1", "category": "road", "poly2d": [{"vertices": POINTS, "types": "L" * len(POINTS), "closed": True}]}
    ]
    rows = [{"name": f"{n}.jpg", "attributes": {"split": split}, "labels": labels} for n, split in enumerate(SPLITS)]
    return {"export.json": json.dumps(rows)}


def marked_supervisely():
    meta = {"classes": [{"title": "road", "shape": "polygon"}], "tags": [{"name": "split"}]}
    frame = {"size": {"width": 96, "height": 64}, "objects": [{"classTitle": "road", "points": {"exterior": POINTS}}]}
    tagged = (frame | {"tags": [{"name": "split", "value": split}]} for split in SPLITS)
    return {"meta.json": json.dumps(meta)} | {f"ds/ann/{n}.jpg.json": json.dumps(x) for n, x in enumerate(tagged)}


def marked_via():
    shape = {"name": "polygon", "all_points_x": [5, 60, 40], "all_points_y": [5, 9, 50]}
    regions = [{"shape_attributes": shape, "region_attributes": {"name": "road"}}]
    entries = [
        {"filename": f"{n}.jpg", "regions": regions, "file_attributes": {"Set": split}}
        for n, split in enumerate(SPLITS)
    ]
    rows = ([x["filename"], *map(json.dumps, (x["file_attributes"], *regions[0].values()))] for x in entries)
    lines = (",".join('"{}"'.format(cell.replace('"', '""')) for cell in row) for row in rows)
    heading = "filename,file_attributes,region_shape_attributes,region_attributes"
    return {"via.json": json.dumps(entries)}, {"via.csv": "\n".join([heading, *lines])}


def cvat_project(names):
    tasks = "".join(f"<task><id>{n}</id><name>{name}</name></task>" for n, name in enumerate(names))
    text = cvat(ALL).replace("</version>", f"</version><meta><project><tasks>{tasks}</tasks></project></meta>")
    text = text.replace("<tasks>", "<labels><label><name>road</name></label></labels><tasks>")
    return {"annotations.xml": text.replace("<image ", '<image task_id="0" ').replace('"0" name="3', '"1" name="3')}


def marked_studio():
    value = {"points": POINTS, "polygonlabels": ["road"]}
    shape = {"id": "a", "type": "polygonlabels", "original_width": 96, "original_height": 64, "value": value}
    choices = ({"from_name": "Split", "type": "choices", "value": {"choices": [split]}} for split in SPLITS)
    tasks = [
        {"id": n, "data": {"image": f"{n}.jpg"}, "annotations": [{"result": [shape, x]}]} for n, x in enumerate(choices)
    ]
    return {"tasks.json": json.dumps(tasks)}


MARKED = {
    "scalabel": marked_scalabel(),
    "cvat tasks": cvat_project(["road_train", "road_val"]),
    "label studio": marked_studio(),
    "labelme flags": marked_labelme(lambda split: {"flags": {"train": split == "train", "val": split == "val"}}),
    "labelme key": marked_labelme(lambda split: {"split": split}),
    "cvat tags": marked_cvat('<tag label="{}"/>'),
    "cvat tag with a value": marked_cvat('<tag label="split"><attribute name="which">{}</attribute></tag>'),
    "cvat attribute": marked_cvat('<tag label="scene"><attribute name="split">{}</attribute></tag>'),
    "coco": {"labels.json": marked_coco()},
    "supervisely": marked_supervisely(),
    "via json": marked_via()[0],
    "via csv": marked_via()[1],
}


@pytest.mark.parametrize("name", MARKED)
def test_a_frame_is_in_the_split_that_it_is_marked_for(tmp_path, name):
    assert [ref.split for ref in frames(tmp_path, IMAGES | MARKED[name])] == SPLITS


def test_a_lone_task_or_frame_called_test_is_no_split(tmp_path):
    assert {ref.split for ref in frames(tmp_path, IMAGES | cvat_project(["town", "test"]))} == {"train"}
    (other := tmp_path / "other").mkdir()
    assert {ref.split for ref in frames(other, {"annotations.xml": cvat(["a", "b", "test"])})} == {"train"}


def test_marks_yield_to_the_name_of_their_file(tmp_path):
    assert {ref.split for ref in frames(tmp_path, IMAGES | {"val.json": marked_coco()})} == {"val"}


def test_marks_yield_to_the_folders_of_the_photographs(tmp_path):
    files = each("images/train/{}.jpg", None, TRAIN) | each("images/val/{}.jpg", None, VAL)
    assert [ref.split for ref in frames(tmp_path, files | {"labels.json": marked_coco(SPLITS[::-1])})] == SPLITS


def test_an_unclear_mark_is_left_to_decide(tmp_path):
    findings = drafted(tmp_path, IMAGES | {"labels.json": marked_coco([*SPLITS[:3], "dev"])}).findings
    assert findings.open_splits == ["dev"]


def test_a_valid_flag_on_some_frames_is_left_to_decide(tmp_path):
    flagged = (json.loads(LABELME) | {"flags": {"valid": number == 3}} for number in range(4))
    files = {f"{number}.json": json.dumps(content) for number, content in enumerate(flagged)}
    files |= {f"{number}.jpg": photograph(number) for number in range(4)}
    assert drafted(tmp_path, files).findings.open_splits == ["is_valid"]


@pytest.mark.parametrize(
    ("fields", "subsets"),
    [
        ([{"valid": True}, {"valid": False}], ["is_valid", ""]),
        ([{"valid": True, "train": True}, {"train": True}], ["is_valid", "train"]),
        ([{"valid": True, "test": True}, {"train": True}], ["test", "train"]),
        ([{"valid": True, "train": True}, {"valid": True}], ["train", ""]),
        ([{"train": True}, {"valid": True}], ["train", "val"]),
        ([{"train": True, "val": True}, {"split": "Valid"}], ["val", "val"]),
        ([{"dataset": "kitti"}, {"set": {"test": True}}], ["", "test"]),
    ],
)
def test_everyday_words_are_no_splits(fields, subsets):
    assert marked_subsets(list(map(split_marks, fields))) == subsets


@pytest.mark.parametrize("tool", ["labelme", "cvat"])
def test_the_names_of_frames_give_a_drafts_splits(tmp_path, tool):
    names = [f"{split}_{n}" for n, split in enumerate(SPLITS)]
    files = {f"{name}.json": LABELME for name in names} if tool == "labelme" else {"annotations.xml": cvat(names)}
    files |= {f"{name}.jpg": photograph(n) for n, name in enumerate(names)}
    assert [ref.split for ref in frames(tmp_path, files)] == SPLITS


def copies(train=TRAIN, val=VAL):
    return each("img_dir/train/{}.jpg", None, train) | each("img_dir/val/{}.jpg", None, val)


def test_divided_copies_of_the_photographs_give_the_splits(tmp_path):
    assert [ref.split for ref in frames(tmp_path, labelme("raw/") | copies())] == SPLITS


def test_an_incomplete_division_is_a_fault(tmp_path):
    [fault] = drafted(tmp_path, labelme("raw/") | copies(train=[0])).trial.faults
    assert "is held out by its folder" in str(fault)


@pytest.mark.parametrize("others", [copies(train=[]), {path: photograph(9 + n) for n, path in enumerate(copies())}])
def test_a_lone_folder_or_mere_namesakes_give_no_splits(tmp_path, others):
    read = frames(tmp_path, labelme("raw/") | others)
    assert {(ref.split, ref.image.folder) for ref in read} == {("train", str(tmp_path / "set/raw"))}


def test_the_lists_of_unread_masks_may_hold_frames_out(tmp_path):
    files = labelme("raw/") | each("made/images/{}.jpg") | {f"made/masks/{n}.png": mask(n, "ids") for n in ALL}
    files |= {"made/train.txt": "0\n1\n2", "made/val.txt": "3"}
    [fault] = drafted(tmp_path, files).trial.faults
    assert "hold out 1 frame that the draft puts in train, such as 3 for val" in str(fault)


OTHER_DRIVES = {
    "folders": each("labels/day2/{}.json", LABELME) | each("images/day1/{}.jpg"),
    "the file's name": {"labels/day2.xml": cvat(ALL)} | each("images/day1/{}.jpg"),
    "stated paths": {"annotations.xml": cvat(f"day2/{n}" for n in ALL)} | each("images/day1/{}.jpg"),
    "cameras": each("labels/right/bridge_{}.json", LABELME)
    | {f"images/left/bridge_{n}.jpg": photograph(n) for n in ALL},
    "splits": each("train/{}.json", LABELME) | each("test/{}.jpg"),
}


@pytest.mark.parametrize("name", OTHER_DRIVES)
def test_numbered_photographs_of_another_drive_need_a_choice(tmp_path, name):
    [fault] = drafted(tmp_path, OTHER_DRIVES[name]).trial.faults
    assert "of another drive, camera or split" in str(fault)
    policy = {"name": "own", "over": "street", "otherwise": "unlabeled", "labels": [{"id": 1, "name": "road"}]}
    reader = "cvat" if any(path.endswith(".xml") for path in OTHER_DRIVES[name]) else "labelme"

    def photographs(**options):
        (tmp_path / "own.yaml").write_text(json.dumps(policy | {"layout": {"reader": reader, "options": options}}))
        return sum(bool(ref.image) for ref in open_source(tmp_path / "own.yaml", [tmp_path / "set"]).refs)

    with pytest.raises(DataError, match="of another drive"):
        photographs()
    assert (photographs(images=fault.fix.split('"')[1]), photographs(images=[])) == (4, 0)


@pytest.mark.parametrize(("one", "other"), [("day1", "day2"), ("sun", "rain")])
def test_a_drive_does_not_get_the_unlabelled_photographs_of_another(tmp_path, one, other):
    files = each(f"labels/{one}/{{}}.json", LABELME, TRAIN) | each(f"labels/{other}/{{}}.json", LABELME, VAL)
    read = frames(tmp_path, files | each(f"images/{one}/{{}}.jpg"))
    assert [bool(ref.image) for ref in read] == [True, True, True, False]


def test_a_split_that_counts_anew_does_not_get_the_unlabelled_photographs_of_another(tmp_path):
    files = each("train/{}.jpg") | each("train/{}.json", LABELME, TRAIN)
    files |= each("val/{}.json", LABELME.replace("60", "70"), [0, 3])
    assert {(ref.split, bool(ref.image)) for ref in frames(tmp_path, files)} == {("train", True), ("val", False)}


def embedding(number):
    scenery = Image.fromarray(np.random.default_rng(number).integers(0, 256, (8, 12, 3), np.uint8))
    scenery = scenery.resize((96, 64), Image.BICUBIC)
    scenery.save(data := io.BytesIO(), "JPEG")
    return scenery, json.dumps(json.loads(LABELME) | {"imageData": base64.b64encode(data.getvalue()).decode()})


@pytest.mark.parametrize("shift", [0, 1])
def test_renumbered_photographs_are_not_the_embedded_ones(tmp_path, shift):
    files = {f"{n}.json": embedding(n)[1] for n in ALL} | {f"{n}.jpg": embedding(n + shift)[0] for n in ALL}
    faults = drafted(tmp_path, files).trial.faults
    assert ["embeds another picture" in str(fault) for fault in faults] == [True] * shift


@pytest.mark.parametrize(
    "files",
    [
        each("labels/day01/{}.json", LABELME) | each("images/day1/{}.jpg"),
        each("labels/v2/bridge_{}.json", LABELME) | each("images/v1/bridge_{}.jpg"),
        {"train.json": coco(TRAIN), "val.json": coco(VAL)} | each("val2017/{}.jpg"),
        {"train.json": coco(TRAIN), "val.json": coco(VAL)} | each("train/{}.jpg"),
        {"sun.xml": cvat(TRAIN), "sun_rest.xml": cvat(VAL)} | each("sun/{}.jpg"),
    ],
)
def test_folders_that_contradict_nothing_keep_their_photographs(tmp_path, files):
    assert [bool(ref.image) for ref in frames(tmp_path, files)] == [True] * 4


def test_photographs_of_one_file_that_differ_only_in_their_suffix_are_two_frames(tmp_path):
    document, names = json.loads(marked_coco(["train"] * 4)), ["a.jpg", "a.png", "b.jpg", "c.jpg"]
    for image, name in zip(document["images"], names, strict=True):
        image["file_name"] = name
    files = {name: photograph(number) for number, name in enumerate(names)} | {"labels.json": json.dumps(document)}
    found = {ref.key: ref.image.name for ref in frames(tmp_path, files)}
    assert found == {"a_jpg": "a.jpg", "a_png": "a.png", "b": "b.jpg", "c": "c.jpg"}


@pytest.mark.parametrize(("drive", "count"), [("sun", 1), ("rain", 0)])
def test_numbered_masks_are_not_drafted_with_the_photographs_of_another_drive(tmp_path, drive, count):
    files = {f"labels/rain/{n}.png": mask(n, "ids") for n in ALL} | each(f"images/{drive}/{{}}.jpg")
    assert ["of another drive" in str(fault) for fault in drafted(tmp_path, files).trial.faults] == [True] * count


def test_a_draft_says_that_another_tool_labelled_its_other_photographs(tmp_path):
    files = each("images/{}.jpg", None, range(6)) | {"labels/a/annotations.xml": cvat(range(4))}
    files |= {"labels/b/more/labels.json": coco([4, 5])}
    [fault] = drafted(tmp_path, files).trial.faults
    assert "the coco-instances files label 2 photographs" in str(fault)


def test_a_drafts_own_division_is_not_overruled_by_that_of_a_copy(tmp_path):
    files = labelme("train/", TRAIN) | labelme("val/", VAL) | each("copy/images/{}.jpg")
    files |= {"copy/labels/train.json": coco([1, 2, 3]), "copy/labels/test.json": coco([0])}
    trial = drafted(tmp_path, files).trial
    assert (trial.frames, trial.faults) == ({"train": 3, "val": 1}, [])
