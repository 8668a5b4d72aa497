"""Exports as people keep them: renamed, copied, saved on Windows, or exported again and again."""

import base64
import json

import numpy as np
import pytest
import yaml
from PIL import Image

import labelmerge
from labelmerge.errors import DataError
from labelmerge.jobs.draft import write_draft
from labelmerge.sources.rival_annotations import globs_of_rivals
from tests.jobs.strangers import SIZE, build, photograph
from tests.laws.exports import put
from tests.sources.tools.test_exports import PHOTO, filled, labelme, png_text, square, studio_result, task


def shape(label="car", end=4):
    return {"label": label, "points": square(1, end)}


def drafted_options(root):
    _, draft, trial = write_draft(root, root.parent / "draft.yaml")
    assert not trial.faults
    return yaml.safe_load(draft.text)["layout"]["options"]


def test_renumbered_files_are_not_paired_by_their_old_image_path(export):
    files = {f"{n}.json": labelme(shape(), image=f"{(n + 1) % 3}.jpg") for n in range(3)}
    with pytest.raises(DataError, match=r"0.json: is named for one photograph, but its `imagePath` is another"):
        export("labelme", files | {f"{n}.jpg": PHOTO + n for n in range(3)})
    assert drafted_options(export.root) == {"pair_by": "file-name"}
    assert export("labelme", {}, pair_by="file-name").refs["0"].image.name == "0.jpg"
    assert export("labelme", {}, pair_by="image-path").refs["0"].image.name == "1.jpg"


def test_a_file_that_may_have_been_saved_under_a_wrong_name_is_left_to_decide(export):
    export("labelme", {"5.json": labelme(shape(), image="6.jpg"), "6.jpg": PHOTO})
    put(export.root / "5.jpg", PHOTO + 9)
    assert drafted_options(export.root) == {"pair_by": "?"}


def test_a_copy_of_a_file_is_counted_and_an_edited_one_is_refused(export):
    files = {f"{x}.json": labelme(shape(), image=f"{x[0]}.jpg") for x in ("a", "a - Copy", "b")}
    assert list(export("labelme", files | {"a.jpg": PHOTO, "b.jpg": PHOTO + 9}).refs) == ["a", "b"]
    with pytest.raises(DataError, match=r"is the photograph of both .* Remove one\.$"):
        export("labelme", {"a - Copy.json": labelme(shape(end=6))})


@pytest.mark.parametrize(("page", "name"), [("gbk", "\u8f66\u9053\u7ebf"), ("cp1252", "Stra\u00dfe")])
def test_files_in_a_code_page(export, page, name):
    files = {"a.json": json.dumps(labelme(shape(name)), ensure_ascii=False).encode(page)}
    labels = [{"name": name, "means": "road"}]
    with pytest.raises(DataError, match=r"a.json: is not UTF-8.*text_encoding"):
        export("labelme", files, labels)
    assert drafted_options(export.root) == {"text_encoding": page}
    assert export("labelme", files, labels, text_encoding=page).ids().tolist() == filled((1, 1, 5))


def test_an_embedded_photograph_stands_in_for_a_missing_one(export, tmp_path):
    text = png_text(PHOTO + 7)
    files = {f"{x}.json": labelme(shape(), image=f"{x}.jpg") | {"imageData": text} for x in "ab"}
    files["c.json"] = labelme(shape(), image="c.jpg") | {"imageData": png_text(PHOTO[:4])}
    opened = export("labelme", files | {"b.jpg": PHOTO})
    assert [ref.image and ref.image.name for ref in opened.refs.values()] == ["a.png", "b.jpg", None]
    labelmerge.convert(opened.policy, "cityscapes", export.root, tmp_path / "out", workers=2)
    [written] = (tmp_path / "out/images").rglob("a.png")
    assert written.read_bytes() == base64.b64decode(text)
    assert Image.open(written).size == (10, 8)
    assert not export("labelme", {}, embedded="never").refs["a"].image


def test_a_namesake_in_another_folder_does_not_replace_the_embedded_photograph(export, tmp_path):
    photograph(1).save(path := tmp_path / "own.png")
    size = dict(zip(("imageWidth", "imageHeight"), SIZE, strict=True))
    files = {"roads/a.json": labelme(shape()) | size | {"imageData": base64.b64encode(path.read_bytes()).decode()}}
    assert export("labelme", files | {"demo/a.jpg": np.array(photograph(1))}).refs["a"].image.name == "a.jpg"
    with pytest.raises(DataError, match=r"a.json: embeds another picture than .*demo.a.jpg"):
        export("labelme", {"demo/a.jpg": np.array(photograph(2))})
    assert export("labelme", {}, embedded="always").refs["a"].image.name == "a.png"


@pytest.mark.parametrize("folder", ["cv2_mask", "gt", "labels/train"])
def test_masks_that_are_named_like_the_photographs_are_not_taken_for_them(export, folder):
    files = {f"json/{x}.json": labelme(shape(), image=f"{x}.png") for x in "ab"}
    masks = {f"{folder}/{x}.png": np.array(filled((1, 1, 5))) for x in "ab"}
    opened = export("labelme", files | masks | {"pic/a.png": PHOTO})
    assert [ref.image and ref.image.folder[-3:] for ref in opened.refs.values()] == ["pic", None]


def test_a_stale_image_path_does_not_lead_to_another_folder(export):
    files = {"new/1.json": labelme(shape(), image="7.jpg"), "new/1.jpg": PHOTO}
    assert export("labelme", files | {"raw/7.jpg": PHOTO}).refs["1"].image.read_bytes()  # the original of a copy
    with pytest.raises(DataError, match="its `imagePath` is another"):
        export("labelme", {"raw/7.jpg": np.random.default_rng(0).integers(0, 255, PHOTO.shape)})
    assert drafted_options(export.root) == {"pair_by": "file-name"}


def test_files_without_photographs_that_were_copied_into_splits_are_read_there(export):
    for number, split in enumerate(("train", "train", "val")):
        for folder in "all", split:
            put(export.root / f"{folder}/{number}.json", labelme(shape(end=3 + number), image=f"{number}.jpg"))
    assert sorted(drafted_options(export.root)["annotations"]) == ["train/*.json", "val/*.json"]


def test_a_task_in_a_file_of_its_own_may_have_sorted_keys(export):
    content = {"completions": [{"id": 1, "result": [studio_result("car", 1, 4)]}], "data": {"image": "a.jpg"}, "id": 0}
    assert export("label-studio", {"0.json": content}).ids().tolist() == filled((2, 1, 4))


def test_the_latest_export_of_a_project_counts(export):
    def tasks(*ends):
        return [
            task({"result": [studio_result("car", 1, end)]}, image=f"{n}.jpg") | {"id": n} for n, end in enumerate(ends)
        ]

    old, new = (f"project-1-at-2024-0{month}-01-10-00-0a1b2c3d.json" for month in (1, 2))
    opened = export("label-studio", {old: tasks(3, 3), new: tasks(6)})
    assert [opened.ids(key).tolist() for key in opened.refs] == [filled((2, 1, 6)), filled((2, 1, 3))]


@pytest.mark.parametrize("field", ["data", "meta"])
def test_a_task_may_state_its_split(export, field):
    tasks = [task({"result": [studio_result("car", 1, 4)]}, image=f"{x}.jpg", meta={}) for x in "abc"]
    for one, split in zip(tasks, ("train", "valid", "night"), strict=True):
        one[field]["split"] = split
    splits = {key: ref.split for key, ref in export("label-studio", {"a.json": tasks}).refs.items()}
    assert splits == {"a": "train", "b": "val", "c": "train"}


@pytest.mark.parametrize("answer", [{"choices": ["car"]}, {"taxonomy": [["vehicle", "car"]]}])
def test_a_choice_for_each_region_is_its_class(export, answer):
    outline = studio_result("", 1, 4) | {"id": "r", "type": "polygon"}
    result = [outline, {"id": "r", "type": next(iter(answer)), "value": answer}]
    assert export("label-studio", {"a.json": [task({"result": result})]}).ids().tolist() == filled((2, 1, 4))


def test_a_choice_among_rival_files_keeps_all_their_splits():
    assert globs_of_rivals(["train/old-train.json", "train/via.json"]) == ["old-*.json", "via.json"]
    assert globs_of_rivals(["train.json", "all.json"]) == ["train.json", "all.json"]


def test_polygons_as_cityscapes_has_them(export):
    objects = [
        {"label": "road", "polygon": square(0, 6)},
        {"label": "cargroup", "polygon": square(1, 2)},
        {"label": "person", "polygon": square(3, 5), "deleted": 1},
    ]
    content = {"imgHeight": 8, "imgWidth": 10, "objects": objects}
    files = {f"mask/{drive}/f_gtFine_polygons.json": content for drive in "12"}
    opened = export("cityscapes-polygons", files | {f"images/{x}/f_leftImg8bit.jpg": PHOTO + int(x) for x in "12"})
    assert [ref.image.folder[-1] for ref in opened.refs.values()] == ["1", "2"]
    assert opened.ids().tolist() == filled((1, 0, 7), (2, 1, 3))
    assert not any(segment.instance for segment in opened.frame().segments)


def test_supervisely_masks_are_named_by_their_machine_colours(tmp_path):
    build(tmp_path / "set", "ds/masks_machine/{n}.png", "ds/img/{n}.jpg", "ids in rgb")
    put(tmp_path / "set/obj_class_to_machine_color.json", {"car": [2, 2, 2], "road": [1, 1, 1]})
    labels = yaml.safe_load(write_draft(tmp_path / "set", tmp_path / "draft.yaml").draft.text)["labels"]
    assert {label["id"]: label["name"] for label in labels} == {0: "value 0", 1: "road", 2: "car"}


def test_a_draft_of_only_a_models_areas_asks_and_has_no_fault(tmp_path):
    put(tmp_path / "set/a.json", labelme({"label": "car", "points": [[1, 1], [5, 1], [5, 5]], "score": 0.5}))
    _, draft, trial = write_draft(tmp_path / "set", tmp_path / "draft.yaml")
    assert (trial.faults, yaml.safe_load(draft.text)["layout"]["options"]) == ([], {"predicted": "?"})
