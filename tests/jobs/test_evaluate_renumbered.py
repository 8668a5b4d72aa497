"""Predictions from before photographs were renumbered, or classes were inserted, are not scored as if they were new."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image

import labelmerge
from labelmerge.copies.finder import CopyFinder
from labelmerge.errors import DataError, UsageError
from tests.pictures import save, scene

POLICY = """
name: own
over: street
otherwise: unlabeled
layout: {masks: 'masks/{split}/{key}.png', images: 'images/{split}/{key}.jpg'}
labels: [{id: 1, name: road}, {id: 2, name: car}]
"""
WRITTEN = [{}, {"images": "copy"}, {"images": "copy", "max_size": 48}]


@pytest.fixture(autouse=True)
def _own_dataset(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.yaml").write_text(POLICY)
    recipe = {"dst": "cityscapes", "sources": [{"src": "own.yaml", "name": "team", "root": "data"}]}
    recipe["sources"][0]["objects"] = {"car": 1}
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    lay_out([1, 2, 3])


def lay_out(numbers, quality=90):
    """Gives these photographs the keys f0, f1 and so on."""
    shutil.rmtree("data", ignore_errors=True)
    for split, key, number in [("train", "t", 20), *(("val", f"f{at}", x) for at, x in enumerate(numbers))]:
        image = scene(number)
        mask = np.ones(image.size[::-1], np.uint8)
        mask[: 4 * number] = 2
        save(Image.fromarray(mask), Path(f"data/masks/{split}/{key}.png"))
        Path(f"data/images/{split}").mkdir(parents=True, exist_ok=True)
        image.save(f"data/images/{split}/{key}.jpg", quality=quality)


def mix(out, **options):
    labelmerge.mix("recipe.yaml", out, workers=1, **options)


def convert(out, **options):
    labelmerge.convert(src="own.yaml", root="data", dst="cityscapes", out=out, workers=1, **options)


def score(gt, pred, task="semantic", **options):
    if gt == "data":
        options |= {"src": "own.yaml", "dst": "cityscapes"}
    return labelmerge.evaluate(gt, pred, task, workers=1, resamples=100, **options).score


@pytest.mark.parametrize("options", WRITTEN)
@pytest.mark.parametrize("write", [mix, convert])
@pytest.mark.parametrize("gt", ["new", "data"])
def test_a_folder_from_before_renumbering_is_refused(write, options, gt):
    write("old", **options)
    shutil.copytree("old/semantic/val", "masks")
    if (write, gt) == (mix, "data"):
        for mask in Path("masks").iterdir():
            mask.rename(mask.with_name(mask.name.removeprefix("team-")))
    lay_out([2, 1, 3])
    write("new", **options)
    with pytest.raises(DataError, match=r"2 frames .*f0 \(was (team-)?f1\).*pred_made_on"):
        score(gt, "masks", pred_labels="old")
    for pred in ("old", "old/semantic/val") if (write, gt) != (mix, "data") else ():
        with pytest.raises(DataError, match=r"2 frames .*f0 \(was (team-)?f1\)"):
            score(gt, pred)


@pytest.mark.parametrize("task", ["panoptic", "instance", "boxes"])
@pytest.mark.parametrize("gt", ["new", "recipe.yaml"])
def test_every_task_refuses_them(task, gt):
    formats = ["panoptic", "instances", "boxes"]
    mix("old", formats=formats)
    lay_out([2, 1, 3])
    mix("new", formats=formats)
    with pytest.raises(DataError, match="had other keys"):
        score(gt, "old", task)


@pytest.mark.parametrize(("gt", "images"), [("recipe.yaml", "copy"), ("new", "link")])
def test_photographs_that_were_also_saved_again_are_recognised(gt, images):
    mix("old", images=images)
    lay_out([2, 1, 3], quality=70)
    mix("new")
    with pytest.raises(DataError, match=r"2 frames .*team-f0 \(was team-f1\)"):
        score(gt, "old")


@pytest.mark.parametrize("options", WRITTEN[:2])
@pytest.mark.parametrize("write", [mix, convert])
def test_photographs_that_were_only_saved_again_or_scaled_are_scored(write, options):
    write("old", **options)
    write("small", images="copy", max_size=48)
    shutil.copytree("old/semantic/val", "masks")
    lay_out([1, 2, 3], quality=70)
    write("new", **options)
    assert score("new", "old") == score("new", "masks", pred_labels="small") == 1


def test_the_user_says_from_which_photographs_the_predictions_were_made():
    mix("old")
    shutil.copytree("old/semantic/val", "before")
    lay_out([2, 1, 3])
    mix("new")
    shutil.copytree("new/semantic/val", "after")
    for gt, made_on in ("new", "new"), ("recipe.yaml", "new"), ("recipe.yaml", "./recipe.yaml"):
        assert score(gt, "after", pred_labels="old", pred_made_on=made_on) == 1
    with pytest.raises(DataError, match="had other keys"):
        score("new", "before", pred_ids="train", pred_made_on="old")
    with pytest.raises(DataError, match="had other keys"):
        score("new", "new", compare="old", pred_made_on="new")
    with pytest.raises(UsageError, match="must be a converted folder"):
        score("new", "after", pred_made_on="before")


def test_an_old_model_is_scored_on_a_grown_val_without_reading_a_photograph(monkeypatch):
    mix("old")
    lay_out([1, 2, 3, 4])
    mix("new")
    shutil.copytree("new/semantic/val", "masks")
    monkeypatch.delattr(CopyFinder, "checksums")
    assert score("new", "masks", pred_labels="old") == 1


CLASSES = ["road", "sidewalk", "building", "sky", "truck", "car", "person", "vegetation"]


def write_classes(out, names):
    """Converts a frame that has a stripe of each class but truck to a target of these classes."""
    for policy, labels in ("all", CLASSES), (out, names):
        spec = {"name": policy, "over": "street", "otherwise": "unlabeled"}
        spec["labels"] = [{"id": number, "name": name} for number, name in enumerate(labels)]
        layout = {"layout": {"masks": "{key}.png"}} if policy == "all" else {}
        Path(f"{policy}.yaml").write_text(yaml.safe_dump(spec | layout))
    save(Image.fromarray(np.tile(np.uint8([0, 1, 2, 3, 5, 6, 7]), (4, 1))), Path("stripes/a.png"))
    labelmerge.convert(src="all.yaml", root="stripes", dst=f"{out}.yaml", out=out, workers=1)


@pytest.mark.parametrize(
    ("trained", "scored", "shift"),
    [("fewer", "more", "from 4 onwards are 1 higher"), ("more", "swapped", "from 5 onwards are 1 lower")],
)
def test_masks_from_before_the_classes_moved_are_refused(trained, scored, shift):
    fewer = [name for name in CLASSES if name != "truck"]
    for out, names in ("fewer", fewer), ("more", CLASSES), ("swapped", [*fewer, "bus"]):
        write_classes(out, names)
    shutil.copytree(f"{trained}/semantic/train", "masks")
    with pytest.raises(UsageError, match=f"by 57% .* by 100% if its ids {shift}"):
        score(scored, "masks", pred_ids="train")
    assert score(scored, "masks", pred_labels=trained) == 1


def test_a_model_that_takes_one_class_for_its_neighbour_is_scored():
    write_classes("more", CLASSES)
    save(Image.fromarray(np.tile(np.uint8([0, 1, 2, 3, 4, 6, 7]), (4, 1))), Path("masks/a.png"))
    assert score("more", "masks", pred_ids="train") == 6 / 8


def test_image_ids_that_a_new_frame_has_moved_are_not_taken_for_the_new_folders(tmp_path):
    mix("january", formats="boxes")
    listed = json.loads(Path("january/boxes/val.json").read_text())["annotations"]
    Path("found.json").write_text(json.dumps([one | {"score": 0.9} for one in listed]))
    for folder, suffix in ("masks", "png"), ("images", "jpg"):
        shutil.copy(f"data/{folder}/val/f2.{suffix}", f"data/{folder}/val/a.{suffix}")
    mix("march", formats="boxes")
    with pytest.raises(DataError, match=r"its image id \d is team-a in .*march, but team-f0 in .*january"):
        score("march", "found.json", "boxes", pred_labels="january")
    listed = json.loads(Path("march/boxes/val.json").read_text())["annotations"]
    Path("new.json").write_text(json.dumps([one | {"score": 0.9} for one in listed]))
    assert score("march", "new.json", "boxes", pred_labels="january", pred_made_on="march") == pytest.approx(1)
    assert score("january", "found.json", "boxes", pred_labels="january") == pytest.approx(1)
