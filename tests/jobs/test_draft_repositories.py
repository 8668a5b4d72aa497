"""A repository keeps its labels in several forms and copies. A draft reads each frame once, in its stated split."""

import json
import shutil

import pytest

import labelmerge
from labelmerge.errors import DataError
from labelmerge.jobs.draft import write_draft
from tests.jobs.strangers import mask, photograph, save

POINTS = [[5, 5], [60, 9], [40, 50]]
LABELME = json.dumps({"shapes": [{"label": "road", "points": POINTS}], "imageWidth": 96, "imageHeight": 64})
YOLO = "0 .1 .1 .6 .1 .4 .8\n"
ALL, TRAIN, VAL = range(4), range(3), [3]
DIVIDED, WHOLE = {"train": 3, "val": 1}, {"train": 4}


def coco(numbers, name="road"):
    images = [{"id": n, "file_name": f"{n}.jpg", "width": 96, "height": 64} for n in numbers]
    outline = [[x for point in POINTS for x in point]]
    shapes = [{"id": n, "image_id": n, "category_id": 1, "segmentation": outline} for n in numbers]
    return json.dumps({"images": images, "annotations": shapes, "categories": [{"id": 1, "name": name}]})


def each(template, text=None, numbers=ALL):
    return {template.format(n): text or photograph(n) for n in numbers}


def labelme(folder, numbers=ALL):
    return each(folder + "{}.jpg", None, numbers) | each(folder + "{}.json", LABELME, numbers)


def yolo(folder, config="data.yaml"):
    files = {folder + config: "train: images/train\nval: images/val\nnames: [road]"}
    for split, numbers in ("train", TRAIN), ("val", VAL):
        files |= each(f"{folder}images/{split}/{{}}.jpg", None, numbers)
        files |= each(f"{folder}labels/{split}/{{}}.txt", YOLO, numbers)
    return files


IMAGES, SPLIT_COCO = each("images/{}.jpg"), {"train.json": coco(TRAIN), "val.json": coco(VAL)}
FLAT_YOLO = each("train/images/{}.jpg") | each("train/labels/{}.txt", YOLO)
OTHER_CONFIG = {"coco.yaml": "train: images/train2017\nval: images/val2017\nnames: [person]"}
PREDICTED = each("runs/predict/{}.jpg", None, VAL) | each("runs/predict/labels/{}.txt", YOLO, VAL)
BOX = "<object><name>road</name><bndbox><xmin>5</xmin><ymin>5</ymin><xmax>30</xmax><ymax>30</ymax></bndbox></object>"
VOTT = each("JPEGImages/{}.jpg") | {f"BoxedImages/{n}.jpg": photograph(n + 4) for n in ALL}
VOTT |= {f"Annotations/{n}.xml": f"<annotation><filename>{n}.jpg</filename>{BOX}</annotation>" for n in ALL}
VOTT |= {"ImageSets/Main/road_train.txt": "0.jpg 1\n1.jpg 1\n2.jpg -1", "ImageSets/Main/road_val.txt": "3.jpg 1"}
REPOSITORIES = {
    "the originals": (labelme("") | each("{}.txt", YOLO) | {"classes.txt": "road"}, "labelme", WHOLE),
    "a copy that has the splits": (labelme("") | yolo("yolo/"), "yolo", DIVIDED),
    "a folder of all frames": (labelme("all/") | labelme("train/", TRAIN) | labelme("val/", VAL), "labelme", DIVIDED),
    "a file of all frames": (IMAGES | SPLIT_COCO | {"all.json": coco(ALL)}, "coco-instances", DIVIDED),
    "trainval": (IMAGES | SPLIT_COCO | {"trainval.json": coco(ALL)}, "coco-instances", DIVIDED),
    "test is val": (IMAGES | SPLIT_COCO | {"test.json": coco(VAL)}, "coco-instances", DIVIDED),
    "one file twice": (IMAGES | {"a.json": coco(ALL), "images/b.json": coco(ALL)}, "coco-instances", WHOLE),
    "val is train": (FLAT_YOLO | {"data.yaml": "train: train\nval: train\nnames: [road]"}, "yolo", WHOLE),
    "val is not here": (FLAT_YOLO | {"data.yaml": "train: train\nval: valid\nnames: [road]"}, "yolo", WHOLE),
    "predictions": (yolo("set/") | PREDICTED, "yolo", DIVIDED),
    "another dataset's config": (yolo("", "road.yaml") | OTHER_CONFIG, "yolo", DIVIDED),
    "lists for each class": (VOTT, "voc-xml", DIVIDED),
    "eval beside test": (
        labelme("train/", [0, 1]) | labelme("eval/", [2]) | labelme("test/", [3]),
        "labelme",
        {"train": 2, "val": 1, "test": 1},
    ),
    "exact copies of the photographs": (each("a/{}.jpg") | each("b/{}.jpg") | SPLIT_COCO, "coco-instances", DIVIDED),
    "a copy for poses": (
        IMAGES
        | {f"annotations/v1/{name}": text for name, text in SPLIT_COCO.items()}
        | yolo("")
        | {"data.yaml": "kpt_shape: [1, 2]\ntrain: images/train\nval: images/val\nnames: [road]"},
        "coco-instances",
        DIVIDED,
    ),
    "thresholded photographs": (
        each("images/train/{}.jpg")
        | each("labels/train/{}.txt", "0 .5 .5 .2 .2")
        | {f"images/preprocessed/{n}.png": photograph(n).convert("L").point(lambda x: 255 * (x > 250)) for n in ALL}
        | {"classes.txt": "road"},
        "yolo",
        WHOLE,
    ),
    "a folder of any name": (IMAGES | each("annotations/{}.txt", YOLO) | {"classes.txt": "road"}, "yolo", WHOLE),
}


def drafted(tmp_path, files):
    for path, content in files.items():
        save(tmp_path / "set", path, content)
    return write_draft(tmp_path / "set", tmp_path / "own.yaml")


@pytest.mark.parametrize("name", REPOSITORIES)
def test_a_repository_works_at_the_first_attempt(tmp_path, name):
    files, reader, splits = REPOSITORIES[name]
    findings, draft, trial = drafted(tmp_path, files)
    assert (trial.faults, trial.frames, trial.without_photograph) == ([], splits, [])
    assert (findings.layout if isinstance(findings.layout, str) else findings.layout["reader"]) == reader
    assert (findings.open_options, findings.open_splits, draft.undecided) == ([], [], [])
    assert trial.frames_with["road"] == 4


def test_a_file_with_a_further_class_is_no_repeat(tmp_path):
    findings = drafted(tmp_path, IMAGES | SPLIT_COCO | {"cars.json": coco(ALL, "car")}).findings
    assert findings.open_options == ["annotations"]


def test_two_tools_for_different_photographs_need_a_choice(tmp_path):
    with pytest.raises(DataError, match="has files of labelme, coco-instances"):
        drafted(tmp_path, labelme("a/", TRAIN) | each("b/{}.jpg", None, VAL) | {"b/all.json": coco(VAL)})


def cvat(names, left=5):
    """Returns CVAT's file of frames that each have a box of road."""
    box = f'<box label="road" xtl="{left}" ytl="5" xbr="60" ybr="50"/>'
    frames = "".join(f'<image name="{name}.jpg" width="96" height="64">{box}</image>' for name in names)
    return f"<annotations><version>1.1</version>{frames}</annotations>"


def converted(tmp_path, text):
    (tmp_path / "own.yaml").write_text(text)
    policy = tmp_path / "own.yaml"
    return labelmerge.convert(src=policy, root=tmp_path / "set", dst=policy, out=tmp_path / "out")


COUNTED = ["frame_000000", "frame_000001"]


@pytest.mark.parametrize(("names", "left"), [(["main_street", "bridge"], 9), (["1700000001"], 9), (COUNTED, 5)])
def test_versions_of_the_labels_need_a_choice_without_photographs_too(tmp_path, names, left):
    added = '<box label="road" xtl="1" ytl="1" xbr="4" ybr="4"/></image>'
    files = {"annotations.xml": cvat(names), "rework/annotations.xml": cvat(names, left).replace("</image>", added)}
    findings, draft, trial = drafted(tmp_path, files)
    assert (findings.open_options, trial.frames.total()) == (["annotations"], len(names))
    assert 'one of: "./annotations.xml", "rework/*"' in findings.summary
    both = converted(tmp_path, draft.text.replace("annotations: '?'", 'annotations: "*"'))
    assert both.info.frames == {"train": 2 * len(names)}


def test_a_version_needs_a_choice_if_only_the_other_has_photographs(tmp_path):
    files = {"a/all.xml": cvat(["bridge"]), "a/bridge.jpg": photograph(0), "b/all.xml": cvat(["bridge"], 9)}
    assert drafted(tmp_path, files).findings.open_options == ["annotations"]


@pytest.mark.parametrize("names", [COUNTED, ["0001", "0002"], ["left_1", "left_2"]])
def test_the_tasks_of_two_videos_may_count_their_frames_alike(tmp_path, names):
    findings, _, trial = drafted(tmp_path, {"monday/all.xml": cvat(names), "friday/all.xml": cvat(names, 9)})
    assert (findings.open_options, trial.faults, trial.frames) == ([], [], WHOLE)
    assert [count for note, count in trial.notes.items() if "another frame's name" in note] == [2]


BOXES = IMAGES | each("labels/{}.txt", "0 .5 .5 .2 .2") | {"classes.txt": "car"}
PLOTS = {"val_batch0_labels.jpg": mask(0, "soft greys"), "val_batch0_pred.jpg": photograph(9)}
OUTPUTS = {
    "plots": {f"runs/detect/train/{name}": picture for name, picture in PLOTS.items()},
    "plots in a project of any name": {f"parking/exp/{name}": picture for name, picture in PLOTS.items()},
    "predicted masks": {f"runs/segment/masks/{n}.png": mask(n, "ids") for n in ALL},
}


@pytest.mark.parametrize("name", OUTPUTS)
def test_what_a_model_wrote_is_not_preferred_to_an_export_of_boxes(tmp_path, name):
    findings, _, trial = drafted(tmp_path, BOXES | OUTPUTS[name])
    assert (findings.reader, trial.faults, trial.objects) == ("yolo", [], {"car": 4})


def test_a_zip_beside_its_unpacked_copy_is_passed_over(tmp_path):
    for number in ALL:
        save(tmp_path / "set", f"data/masks/{number}.png", mask(number, "ids"))
        save(tmp_path / "set", f"data/imgs/{number}.jpg", photograph(number))
    shutil.make_archive(tmp_path / "set/data", "zip", tmp_path / "set", "data")
    trial = drafted(tmp_path, {}).trial
    assert (trial.faults, trial.frames) == ([], WHOLE)
    assert trial.notes["label files in archives passed over for their unpacked copies"] == 4

    (tmp_path / "set/data/masks/3.png").unlink()
    assert drafted(tmp_path, {}).trial.faults


@pytest.mark.parametrize(("name", "means"), [("road", ""), ("zone 7", "road"), ("zone 7", "unlabeled")])
def test_a_draft_keeps_its_own_boxes_of_stuff(tmp_path, name, means):
    files = {"a.xml": cvat(["a", "b"]).replace("road", name), "b.xml": cvat(["c"]).replace("road", "car")}
    text = drafted(tmp_path, files).draft.text
    assert text.count("thing: true") == 1
    converted(tmp_path, text.replace("means: '?'}", f"means: {means}}}"))
    written = json.loads(next((tmp_path / "out").rglob("*train.json")).read_text())
    names = {category["id"]: category["name"] for category in written["categories"]}
    assert sorted(names[box["category_id"]] for box in written["annotations"]) == ["car", name, name]


def test_frames_that_have_no_files_of_their_own_are_not_already_in_a_new_folder(tmp_path):
    text = drafted(tmp_path, {"all.xml": cvat(["a", "b"])}).draft.text
    assert [converted(tmp_path, text).kept for _ in range(2)] == [0, 2]
    save(tmp_path / "set", "all.xml", cvat(["a", "b"], 9))
    assert converted(tmp_path, text).kept == 0
