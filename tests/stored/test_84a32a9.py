"""What the release 84a32a9 wrote, and what its users typed, still opens and means the same."""

import csv
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import labelmerge
from labelmerge.mixing.inputs import open_parts
from tests.helpers import pixels, segment_ids


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    shutil.unpack_archive(Path(__file__).with_name("84a32a9.zip"), folder := tmp_path_factory.mktemp("stored"))
    return folder


@pytest.fixture(autouse=True)
def _examples(example_data, monkeypatch):
    monkeypatch.setenv("EXAMPLES", str(example_data))


def assert_same_masks(samples, folder):
    lists = filter(Path.exists, (folder / f"splits/{split}.txt" for split in ("train", "val")))
    keys = [key for path in lists for key in path.read_text().split()]
    assert [sample.key for sample in samples] == keys
    for sample in samples:
        np.testing.assert_array_equal(sample.semantic, pixels(folder / f"semantic/{sample.split}/{sample.key}.png"))
        np.testing.assert_array_equal(
            sample.panoptic, segment_ids(folder / f"panoptic/{sample.split}/{sample.key}.png")
        )


def facts(dataset):
    """All that a folder carries about its sources and frames."""
    return [
        (part.name, part.info.crowds, [(ref.key, ref.split, ref.original_key, ref.group) for ref in part.refs])
        for part in open_parts(dataset)
    ]


@pytest.mark.parametrize("name", ["plain", "five", "ambulance", "twice", "mix"])
def test_a_folder_opens_with_its_classes_and_pixels(stored, name):
    info, data = json.loads((stored / name / "dataset.json").read_text()), labelmerge.open_dataset(stored / name)
    assert info["format_version"] == 1
    assert [(c.id, c.name, c.thing) for c in data.classes] == [
        (c["id"], c["name"], c["thing"]) for c in info["classes"]
    ]
    assert_same_masks(data, stored / name)
    assert labelmerge.check(stored / name, workers=1).ok
    assert labelmerge.evaluate(stored / name, stored / name, "semantic", workers=1).as_json()["miou"] == 1


def test_a_rerun_takes_a_folder_over_but_not_a_mask_that_was_edited(cli, stored, example_data, tmp_path):
    out = shutil.copytree(stored / "plain", tmp_path / "out", copy_function=shutil.copyfile)
    os.utime(out / "dataset.json")
    source = "--src", "cityscapes", "--root", example_data / "cityscapes"
    command = "convert", *source, "--dst", "wd2eval", "--images", "none", "--max-size", "64", "--out", out
    mask = min(out.glob("semantic/val/*"))
    original = mask.read_bytes()
    shutil.copyfile(max(out.glob("semantic/val/*")), mask)
    assert mask.name in cli(*command, expect=1).err
    mask.write_bytes(original)
    cli(*command)
    assert mask.read_bytes() == original
    assert "6 frames were already there" in cli(*command).out


def test_a_mix_has_the_facts_that_its_recipe_gives_today(stored, tmp_path):
    today = labelmerge.mix(stored / "recipe.yaml", tmp_path / "today", images="none", workers=1).folder
    assert facts(stored / "mix") == facts(today)
    assert all(group for _, _, frames in facts(today) for *_, group in frames)
    again = labelmerge.convert("wd2eval", "wd2eval", stored / "mix", tmp_path / "again", images="none", workers=1)
    assert [frames for *_, frames in facts(again.folder)] == [frames for *_, frames in facts(today)]


def test_a_folder_still_shares_photographs_and_groups_with_its_download(stored, example_data, tmp_path):
    sources = f"{{src: wd2eval, root: '{stored}/plain', holdout: 0.5}}, {{src: cityscapes, root: $EXAMPLES/cityscapes}}"
    (tmp_path / "recipe.yaml").write_text(f"{{dst: wd2eval, sources: [{sources}]}}")
    data = labelmerge.open_dataset(tmp_path / "recipe.yaml")
    train, val = ({s.key.split("-")[1].split("_")[0] for s in data if s.split == split} for split in ("train", "val"))
    assert (len(train), len(val), train & val) == (1, 2, set())


def test_a_recipe_gives_the_same_frames_and_but_for_corrections_the_same_sets(stored):
    data, written = labelmerge.open_dataset(stored / "recipe.yaml"), labelmerge.open_dataset(stored / "mix")
    assert_same_masks(data, stored / "mix")
    names, differences = np.array([one.name for one in data.classes]), set()
    for new, old in zip(data, written, strict=True):
        known = old.sets != 255
        pixels, classes = np.nonzero(data.set_matrix[new.sets[known]] != written.set_matrix[old.sets[known]])
        differences |= set(zip(names[new.semantic[known][pixels]], names[classes], strict=True))
    assert differences == {("truck", "car"), ("pole", "streetlight"), ("building", "billboard")}


def test_policies_and_a_relabel_file_give_the_same_pixels(stored, example_data):
    def samples(target, **more):
        return labelmerge.open_dataset("cityscapes", example_data / "cityscapes", stored / target, max_size=64, **more)

    assert_same_masks(samples("five.yaml"), stored / "five")
    relabelled = samples("ambulance.yaml", ids="native", relabel=stored / "ambulances.json")
    assert_same_masks(relabelled, stored / "ambulance")
    assert 81 in relabelled[0].semantic


@pytest.mark.parametrize("table", ["hazards.csv", "predicted.csv"])
def test_a_hazard_table_slices_scores(stored, table):
    folder = stored / "plain"
    result = labelmerge.evaluate(folder, folder, split=["train", "val"], hazards=stored / table, workers=1)
    with (stored / table).open(newline="") as file:
        levels = [row["blur"] for row in csv.DictReader(file)][:6]  # the others are test frames
    blur = result.hazards["blur"]
    assert (blur.none.frames, blur.high.frames) == (levels.count("none"), levels.count("high"))


def test_a_detector_finds_the_same(cli, stored, example_data, tmp_path):
    pytest.importorskip("cv2")
    pytest.importorskip("sklearn")
    given = "--root", example_data / "vedai", "--model", stored / "car.npz", "--fold", 2
    cli("detector", "detect", *given, "--out", tmp_path / "car_02.txt")
    np.testing.assert_allclose(np.loadtxt(tmp_path / "car_02.txt"), np.loadtxt(stored / "car_02.txt"), atol=0.02)


def test_a_hazard_model_predicts_the_same(cli, stored, example_data, tmp_path):
    pytest.importorskip("transformers")
    given = "--images", example_data / "cityscapes/leftImg8bit", "--model", stored / "hazards.safetensors"
    cli("hazards", "predict", *given, "--out", tmp_path / "predicted.csv")
    new, old = (
        list(csv.DictReader((folder / "predicted.csv").read_text().splitlines())) for folder in (tmp_path, stored)
    )
    assert [(row["frame"], row["blur"]) for row in new] == [(row["frame"], row["blur"]) for row in old]
    confidences = ([float(row["blur_confidence"]) for row in rows] for rows in (new, old))
    np.testing.assert_allclose(*confidences, atol=0.02)
