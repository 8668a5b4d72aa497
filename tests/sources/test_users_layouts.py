"""Folders of masks and COCO panoptic datasets, described by a policy."""

import json
import shutil

import numpy as np
import pytest
from msgspec.structs import astuple
from PIL import Image

from labelmerge.datasets.parts import open_part
from labelmerge.errors import DataError

LABELS = "[{id: 0, name: road, color: [9, 8, 7]}, {id: 1, name: car, color: [1, 2, 3]}]"


def policy(tmp_path, layout, labels=LABELS):
    (tmp_path / "my.yaml").write_text(f"{{name: my, otherwise: unlabeled, layout: {layout}, labels: {labels}}}")
    return tmp_path / "my.yaml"


def save(path, values, palette=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = Image.fromarray(np.array([values], np.uint8))
    if palette:
        image.putpalette(palette)
    image.save(path)


def masks(src, root):
    part = open_part(src, root, "cityscapes", ids="native")
    frames = map(part.pipeline.frame, part.refs)
    return {(f.ref.split, f.ref.key): f.runs.to_array(f.semantic_table)[0].tolist() for f in frames}


def test_colours_may_be_in_a_palette_and_must_all_be_known(tmp_path):
    src = policy(tmp_path, "{masks: '{key}.png', encoding: color}")
    save(tmp_path / "a.png", [[9, 8, 7], [1, 2, 3]])
    save(tmp_path / "b.png", [0, 1], [1, 2, 3, 9, 8, 7])
    assert masks(src, tmp_path) == {("train", "a"): [7, 26], ("train", "b"): [26, 7]}
    save(tmp_path / "c.png", [[5, 5, 5]])
    with pytest.raises(DataError, match=r"c.png: the colour \[5, 5, 5\]"):
        masks(src, tmp_path)


def test_a_grey_mask_that_an_optimiser_gave_a_palette_gives_its_levels(tmp_path):
    src = policy(tmp_path, "{masks: '{key}.png'}")
    save(tmp_path / "a.png", [0, 1], [0, 0, 0, 128, 128, 128])
    assert masks(src, tmp_path) == {("train", "a"): [7, 26]}
    save(tmp_path / "a.png", [0, 1], [1, 1, 1, 0, 0, 0])
    assert masks(src, tmp_path) == {("train", "a"): [26, 7]}


@pytest.mark.parametrize(("train_ids", "label"), [((0, 255), 7), ((255, 0), 26), ((0, 1), 0)])
def test_labels_of_one_colour_give_the_trained_one_or_void(tmp_path, train_ids, label):
    save(tmp_path / "a.png", [[9, 8, 7]])
    labels = LABELS.replace("1, 2, 3", "9, 8, 7").replace("color", "train_id: %d, color") % train_ids
    assert masks(policy(tmp_path, "{masks: '{key}.png', encoding: color}", labels), tmp_path) == {
        ("train", "a"): [label]
    }


def test_splits_with_their_own_names_and_numbering(tmp_path):
    save(tmp_path / "learn/1.png", [0, 1])
    save(tmp_path / "val/1.png", [1, 1])
    with pytest.raises(DataError, match="'learn' is no split"):
        masks(policy(tmp_path, "{masks: '{split}/{key}.png'}"), tmp_path)
    src = policy(tmp_path, "{masks: '{split}/{key}.png', splits: {learn: train}}")
    assert masks(src, tmp_path) == {("train", "train_1"): [7, 26], ("val", "val_1"): [26, 26]}
    save(tmp_path / "val/1.png", [0, 1])
    with pytest.raises(DataError, match=r"its frame '1' is in train, and .* has it in val"):
        masks(src, tmp_path)


def test_things_in_masks_are_crowds_and_unknown_values_errors(tmp_path):
    src = policy(tmp_path, "{masks: '{key}.png'}")
    save(tmp_path / "a.png", [1, 0, 1])
    save(tmp_path / "b.png", [2])
    part = open_part(src, tmp_path, "cityscapes", ids="native")
    segments = part.pipeline.frame(part.refs[0]).panoptic_segments
    assert [(s.category_id, s.iscrowd, s.area) for s in segments] == [(7, 0, 1), (26, 1, 2)]
    with pytest.raises(DataError, match="value 2 is no label"):
        part.pipeline.frame(part.refs[1])


def test_real_bdd100k_and_camvid_masks(real_data, tmp_path):
    (folder := tmp_path / "labels/sem_seg/masks/val").mkdir(parents=True)
    shutil.copyfile(real_data / "bdd100k/to_rle/sem_seg/masks/0.png", folder / "0.png")
    camvid = [10, 2, 5, 0, 1, 8, 7, 4, 13, 11, 12, 255]  # Cityscapes' train id for each of its values
    for src, root, table in ("bdd100k", tmp_path, range(256)), ("camvid", real_data / "camvid", camvid):
        part = open_part(src, root, "cityscapes")
        for ref in part.refs:
            frame, original = part.pipeline.frame(ref), np.array(Image.open(ref.file.path))
            np.testing.assert_array_equal(frame.runs.to_array(frame.semantic_table), np.array(table)[original])


def write_coco(root, index, folder, car="Car"):
    save(root / folder / "007.png", [[0, 0, 0], [5, 0, 0], [0, 1, 0]])
    rows = [{"id": 5, "category_id": 1}, {"id": 256, "category_id": 90}]
    content = {
        "images": [{"id": 7, "file_name": "007.jpg"}],
        "annotations": [{"image_id": 7, "file_name": "007.png", "segments_info": rows}],
        "categories": [{"id": 90, "name": "road", "isthing": 0}, {"id": 1, "name": car, "isthing": 1}],
    }
    (root / index).parent.mkdir(exist_ok=True)
    (root / index).write_text(json.dumps(content))


@pytest.mark.parametrize(
    ("index", "folder"),
    [
        ("annotations/panoptic_val2017.json", "annotations/panoptic_val2017"),
        ("annotations/val.json", "panoptic/val"),
        ("validation/index.json", "validation/panoptic"),
    ],
)
def test_coco_categories_go_by_name_wherever_the_files_lie(tmp_path, index, folder):
    write_coco(tmp_path, index, folder)
    save(tmp_path / "semantic/val/007.png", [0, 0, 0])
    save(tmp_path / "val2017/007.jpg", [0, 0, 0])
    (tmp_path / "instances_val2017.json").write_text('{"annotations": [{"segmentation": []}]}')
    src = policy(tmp_path, "coco-panoptic")
    assert masks(src, tmp_path) == {("val", "007"): [0, 26, 7]}
    assert open_part(src, tmp_path).refs[0].image.name == "007.jpg"


def test_an_unknown_coco_category_is_an_error(tmp_path):
    write_coco(tmp_path, "val.json", "val", car="cart")
    with pytest.raises(DataError, match=r"val\.json: my has no label 'cart'"):
        masks(policy(tmp_path, "coco-panoptic"), tmp_path)


def test_another_converters_cityscapes_reads_as_cityscapes(real_data, tmp_path):
    (tmp_path / "my.yaml").write_text("{name: my, extends: cityscapes, layout: coco-panoptic}")
    theirs = open_part(tmp_path / "my.yaml", real_data / "cityscapes_panoptic", "cityscapes")
    ours = open_part("cityscapes", real_data / "cityscapes", split="val")
    assert len(theirs.refs) == 500
    for index in 0, 1:
        first, second = (part.pipeline.frame(part.refs[index]) for part in (theirs, ours))
        assert first.ref.key == second.ref.key
        assert sorted(astuple(s)[1:] for s in first.panoptic_segments) == sorted(
            astuple(s)[1:] for s in second.panoptic_segments
        )
