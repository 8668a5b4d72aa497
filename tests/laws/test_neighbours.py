"""Separation, for datasets that are cut from videos and do not say which: a holdout keeps neighbours together."""

from collections import Counter

import pytest

import labelmerge
from labelmerge.mixing.amounts import rank
from labelmerge.policy import built_in_names, load_policy
from tests.laws.exports import put
from tests.sources.box_downloads import kitti_row
from tests.sources.downloads import CITYSCAPES_IDS, mask, photo

IN_ORDER = {
    "gta5": ("labels/{:05}.png", CITYSCAPES_IDS),
    "kitti": ("training/semantic/{:06}_10.png", CITYSCAPES_IDS),
    "railsem19": ("uint8/rs19_val/rs{:05}.png", [10, 0, 13, 13, 11]),
}
IN_ORDER |= {
    f"carla-{version}": ("semantic/{:06}.png", [[tag, 0, 0] for tag in (0, 7, 10, 10, 4)])
    for version in ("0.8", "0.9.13", "0.9.14")
}


def held_out(tmp_path, source, seed=0, holdout=0.2, **more):
    """Returns the numbers of the val frames. Each seed has a lock of its own."""
    rows = [{"src": source, "root": "data", "name": "own"} | more]
    if source == "railsem19":  # a recipe's holdout passes over its model-labelled frames
        rows[0]["holdout"] = holdout
    recipe = tmp_path / f"{seed}.yaml"
    put(recipe, {"dst": "wd2eval", "seed": seed, "holdout": holdout, "sources": rows})
    keys = [sample.key for sample in labelmerge.open_dataset(recipe) if sample.split == "val"]
    return {int(key.removeprefix("own-").removeprefix("rs").removesuffix("_10")) for key in keys}


def write_in_order(tmp_path, source, numbers):
    pattern, values = IN_ORDER[source]
    for number in numbers:
        mask(tmp_path / "data" / pattern.format(number), values)


def write_kitti_object(tmp_path, numbers):
    for number in numbers:
        put(tmp_path / f"data/training/label_2/{number:06}.txt", kitti_row("Car", (0, 0, 2, 2)))
        photo(tmp_path / f"data/training/image_2/{number:06}.png")


def test_every_such_dataset_takes_part():
    orders = {name: load_policy(name).spec.from_video for name in built_in_names()}
    assert {name for name, order in orders.items() if order} == {*IN_ORDER, "kitti-object"}


@pytest.mark.parametrize("source", IN_ORDER)
def test_numbered_frames_are_held_out_in_stretches(source, tmp_path):
    write_in_order(tmp_path, source, range(100))
    for seed in range(3):
        val = held_out(tmp_path, source, seed)
        assert (len(val), len({number // 10 for number in val})) == (20, 2)


def test_a_draw_by_frame_can_be_asked_for_and_its_lock_is_followed(tmp_path):
    write_in_order(tmp_path, "gta5", range(50))
    expected = set(sorted(range(50), key=lambda number: rank(f"{number:05}", 0, "holdout"))[:10])
    assert held_out(tmp_path, "gta5", holdout_by="frame") == expected
    labelmerge.mix(tmp_path / "0.yaml", tmp_path / "mix", formats=["semantic"], images="none", workers=1)
    assert held_out(tmp_path, "gta5") == expected
    write_in_order(tmp_path, "gta5", range(50, 100))
    assert held_out(tmp_path, "gta5") & set(range(50)) == expected


def test_a_mix_without_a_lock_that_was_drawn_by_frame_is_adopted(tmp_path):
    write_in_order(tmp_path, "gta5", range(50))
    expected = held_out(tmp_path, "gta5", holdout_by="frame")
    recipe, options = tmp_path / "0.yaml", {"formats": ["semantic"], "images": "none", "workers": 1}
    labelmerge.mix(recipe, tmp_path / "mix", **options)
    held_out(tmp_path, "gta5")  # which takes `holdout_by` out of the recipe
    (tmp_path / "0.lock").unlink(), (tmp_path / "mix/recipe.lock").unlink()
    labelmerge.mix(recipe, tmp_path / "mix", overwrite=True, **options)
    assert held_out(tmp_path, "gta5") == expected
    assert len(labelmerge.open_dataset(recipe)) == 50


def test_shuffled_frames_are_held_out_only_by_their_drives(tmp_path):
    write_kitti_object(tmp_path, range(6))
    with pytest.raises(labelmerge.DataError, match=r"devkit_object.zip.*val.txt.*`holdout_by: frame`"):
        held_out(tmp_path, "kitti-object", holdout=0.5)
    put(tmp_path / "data/mapping/train_rand.txt", "1,4,2,5,3,6")
    put(tmp_path / "data/mapping/train_mapping.txt", "".join(f"day drive_{n // 3} {n}\n" for n in range(6)))
    assert held_out(tmp_path, "kitti-object", holdout=0.5) in ({0, 2, 4}, {1, 3, 5})


def test_shuffled_frames_may_have_lists_of_their_splits(tmp_path):
    write_kitti_object(tmp_path, range(3))
    put(tmp_path / "data/train.txt", "000000\n000002")
    put(tmp_path / "data/val.txt", "000001")
    assert held_out(tmp_path, "kitti-object") == {1}


def test_a_lock_that_holds_out_shuffled_frames_still_opens(tmp_path):
    write_kitti_object(tmp_path, range(5))
    val = held_out(tmp_path, "kitti-object", holdout_by="frame")
    labelmerge.mix(tmp_path / "0.yaml", tmp_path / "mix", workers=1)
    assert len(val) == 1
    assert held_out(tmp_path, "kitti-object") == val


@pytest.mark.parametrize("is_converted", [False, True])
def test_a_recipes_holdout_draws_no_model_labelled_frame(tmp_path, is_converted):
    for source in "railsem19", "gta5":
        write_in_order(tmp_path / source, source, range(16))
    rows = [{"src": source, "root": f"{source}/data"} for source in ("railsem19", "gta5")]
    if is_converted:
        put(tmp_path / "first.yaml", {"dst": "wd2", "sources": rows})
        labelmerge.mix(tmp_path / "first.yaml", tmp_path / "stored", formats="semantic", images="none", workers=1)
        rows = [{"src": "stored"}]
    put(recipe := tmp_path / "mix.yaml", {"dst": "wd2eval", "holdout": 0.5, "sources": rows})
    for _ in range(2):  # the second run follows the lock
        sides = Counter(("railsem19" in sample.key, sample.split) for sample in labelmerge.open_dataset(recipe))
        assert (sides[True, "train"], sides[True, "val"]) == (16, 0)
        assert 6 <= sides[False, "val"] <= 10


def test_a_holdout_with_only_model_labelled_frames_to_draw_is_refused(tmp_path):
    write_in_order(tmp_path, "railsem19", range(16))
    put(tmp_path / "mix.yaml", {"dst": "wd2eval", "holdout": 0.5, "sources": [{"src": "railsem19", "root": "data"}]})
    with pytest.raises(labelmerge.DataError, match=r"model-labelled.*a `holdout` of its own"):
        labelmerge.open_dataset(tmp_path / "mix.yaml")
