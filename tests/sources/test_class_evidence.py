"""A number in a mask is read by the list that lies beside it, and never by a guess."""

import numpy as np
import pytest

import labelmerge
from labelmerge import DataError
from tests.laws.exports import CLASSES, Shot, converted, policy, put, voc, yolo

MASKS = "masks: 'masks/{key}.png'"


def classes_read(source, root):
    return [sample.semantic[0].tolist() for sample in labelmerge.open_dataset(source, root, "cityscapes")]


def like_cityscapes(folder, layout):
    put(folder / "own.yaml", f"name: own\nextends: cityscapes\nlayout: {layout}")
    return folder / "own.yaml"


@pytest.mark.parametrize("values", [[0, 13], [0, 8, 10], [0, 1, 2, 8, 10, 13], [0, 8, 10, 13, 255], [7, 8, 11]])
def test_masks_that_fit_label_ids_and_train_ids_need_ids_stated(values, tmp_path):
    put(tmp_path / "data/masks/a.png", np.array([values]))
    with pytest.raises(DataError, match="ids: train"):
        classes_read(like_cityscapes(tmp_path, f"{{{MASKS}}}"), tmp_path / "data")
    stated = like_cityscapes(tmp_path, f"{{{MASKS}, encoding: {{ids: train}}}}")
    assert classes_read(stated, tmp_path / "data") == [values]


def test_one_value_in_the_last_mask_that_is_no_train_id_settles_it(tmp_path):
    for number in range(30):
        put(tmp_path / f"data/masks/{number:02}.png", np.array([[7, 8, 26 if number == 29 else 11]]))
    read = classes_read(like_cityscapes(tmp_path, f"{{{MASKS}}}"), tmp_path / "data")
    assert read == [[0, 1, 2]] * 29 + [[0, 1, 13]]


@pytest.mark.parametrize(("write", "listing"), [(yolo, "classes.txt"), (voc, "class_names.txt")])
def test_an_exports_numbers_that_fit_both_need_their_list(write, listing, tmp_path):
    write(tmp_path / "data", [Shot(0, "a", "car")], list(CLASSES))
    (tmp_path / "data" / listing).unlink()
    with pytest.raises(DataError, match="both label ids and train ids"):
        classes_read(like_cityscapes(tmp_path, write.__name__), tmp_path / "data")


def test_a_converters_copies_in_train_ids_are_passed_over_and_counted(tmp_path):
    put(tmp_path / "gta/labels/00001.png", np.array([[7, 26, 23, 0]]))
    put(tmp_path / "gta/labels/00001_labelTrainIds.png", np.array([[0, 13, 10, 255]]))
    assert classes_read("gta5", tmp_path / "gta") == [[0, 13, 10, 255]]
    notes = labelmerge.convert("gta5", "cityscapes", tmp_path / "gta", tmp_path / "out").info.sources[0].notes
    assert notes["copies in train ids passed over, which a converter made"] == 1


def test_a_list_beside_any_one_frame_can_contradict_the_policy(tmp_path):
    for number in range(30):
        names = ["person", "car", "road"] if number == 17 else CLASSES
        put(tmp_path / f"data/{number}_json/label_names.txt", "\n".join(["_background_", *names]))
        put(tmp_path / f"data/{number}_json/label.png", np.array([[1, 2, 3]]))
    with pytest.raises(DataError, match=r"17_json.label_names\.txt.*'person' the id 1"):
        classes_read(policy(tmp_path, "{masks: '{key}_json/label.png'}"), tmp_path / "data")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("classes.txt", "_background_\nperson\ncar\nroad"),
        ("class_names.txt", "1: person\n2: car\n3: road"),
        ("streets_classes.csv", "id,name\n1,person\n2,car\n3,road"),
        ("label2id.json", {"person": 1, "car": 2, "road": 3}),
        ("meta/id2label.json", {"1": "person", "2": "car", "3": "road"}),
        ("dataset.yaml", "names: {1: person, 2: car, 3: road}"),
    ],
)
def test_a_list_contradicts_the_policy_under_any_usual_name(name, content, tmp_path):
    put(tmp_path / "data/masks/a.png", np.array([[1, 2, 3]]))
    source = policy(tmp_path, "masks")
    assert classes_read(source, tmp_path / "data") == [[0, 13, 11]]
    put(tmp_path / "data" / name, content)
    with pytest.raises(DataError, match="'person' the id 1"):
        classes_read(source, tmp_path / "data")


@pytest.mark.parametrize(("write", "listing"), [(yolo, "classes.txt"), (voc, "class_names.txt")])
def test_numbers_are_not_read_by_the_policy_while_an_unread_list_lies_near(write, listing, tmp_path):
    write(tmp_path / "data", [Shot(0, "a", "car")], ["person", "car", "road"])
    put(tmp_path / "data/docs" / listing, (tmp_path / "data" / listing).read_text())
    (tmp_path / "data" / listing).unlink()
    with pytest.raises(DataError, match=f"{listing}.*put it beside or above"):
        converted(policy(tmp_path, write.__name__), tmp_path / "data", tmp_path / "out")


def test_a_list_that_cannot_be_read_is_an_error(tmp_path):
    put(tmp_path / "data/masks/a.png", np.array([[1, 2, 3]]))
    put(tmp_path / "data/classes.json", "{not json")
    with pytest.raises(DataError, match=r"classes\.json.*rename it"):
        classes_read(policy(tmp_path, "masks"), tmp_path / "data")


def test_both_fixes_for_label_files_that_a_pattern_misses_work(tmp_path):
    put(tmp_path / "data/masks/a.png", np.array([[1, 2, 3]]))
    put(tmp_path / "data/masks/night/b.png", np.array([[3, 2, 1]]))
    with pytest.raises(DataError) as refusal:
        classes_read(policy(tmp_path, f"{{{MASKS}}}"), tmp_path / "data")
    _, wider, _, left_out, _ = refusal.value.fix.split("'")
    assert len(classes_read(policy(tmp_path, f"{{masks: '{wider}'}}"), tmp_path / "data")) == 2
    assert len(classes_read(policy(tmp_path, f"{{{MASKS}, leave_out: '{left_out}'}}"), tmp_path / "data")) == 1
