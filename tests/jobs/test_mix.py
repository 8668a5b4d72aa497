import json
import os
import shutil

import numpy as np
import pytest
import yaml

import labelmerge
from labelmerge.errors import DataError
from labelmerge.outputs import images
from labelmerge.policy import IdSpace
from labelmerge.report.mix import summarize_mix
from tests.helpers import contents, pixels


@pytest.fixture
def recipe(example_data, tmp_path):
    """Writes a recipe over the example data. A source is its name, or a mapping without `root`."""

    def write(*sources, **top):
        specs = [{"src": source} if isinstance(source, str) else source for source in sources]
        specs = [{"root": str(example_data / spec["src"].removesuffix("-coarse"))} | spec for spec in specs]
        (tmp_path / "recipe.lock").unlink(missing_ok=True)
        (path := tmp_path / "recipe.yaml").write_text(yaml.safe_dump({"dst": "wd2eval", **top, "sources": specs}))
        return path

    return write


def keys(folder, subset):
    return (folder / f"splits/{subset}.txt").read_text().split()


def test_the_least_recipe_writes_what_convert_does_under_prefixed_keys(cli, recipe, example_data, tmp_path):
    cli("mix", recipe("idd", "cityscapes", seed=1), "--out", tmp_path / "mix")
    mixed = contents(tmp_path / "mix")
    for source in "idd", "cityscapes":
        alone = labelmerge.convert(source, "wd2eval", example_data / source, tmp_path / source).folder
        files = [path for kind in ("images", "semantic", "panoptic") for path in alone.glob(f"{kind}/*/*")]
        assert len(files) == 18
        for path in files:
            assert mixed[f"{path.parent.relative_to(alone)}/{source}-{path.name}"] == path.read_bytes()
        assert keys(tmp_path / "mix", f"val-{source}") == [f"{source}-{key}" for key in keys(alone, "val")]
    val, *own = (json.loads(mixed[f"panoptic/{name}.json"]) for name in ("val", "val-cityscapes", "val-idd"))
    assert val["annotations"] == own[0]["annotations"] + own[1]["annotations"]
    ids = [image["id"] for image in val["images"] + json.loads(mixed["panoptic/train.json"])["images"]]
    assert sorted(ids) == list(range(1, 13))


def test_the_same_bytes_from_another_place_with_other_workers_and_on_a_rerun(example_data, tmp_path):
    for name in "examples/recipes", "examples/data", "remaps/examples":
        shutil.copytree(example_data.parents[1] / name, tmp_path / "copy" / name)
    here = labelmerge.mix(example_data.parent / "recipes/example.yaml", tmp_path / "here", workers=1)
    for kept in 0, 27:
        there = labelmerge.mix(tmp_path / "copy/examples/recipes/example.yaml", tmp_path / "there", workers=2)
        assert (there.kept, there.info.frames) == (kept, {"train": 19, "val": 8})
        assert contents(there.folder) == contents(here.folder)
    assert os.fsencode(tmp_path) not in contents(there.folder)["dataset.json"]


def test_a_repeat_is_links_and_its_photograph_is_encoded_once(recipe, tmp_path, monkeypatch):
    loaded, write = [], images.Images.write
    monkeypatch.setattr(images.Images, "write", lambda *arguments: loaded.append(1) or write(*arguments))
    path = recipe({"src": "cityscapes", "splits": "train", "repeat": 3}, max_size=100, image_format="jpg")
    out = labelmerge.mix(path, tmp_path / "out", formats="semantic,panoptic,sets,instances", workers=1).folder
    assert (len(loaded), len(keys(out, "train"))) == (4, 12)
    out = out.rename(tmp_path / "moved")
    repeats = list(out.glob("*/train/*-r[23].*"))
    assert len(repeats) == 8 * 4
    for repeat in repeats:
        assert repeat.resolve() == repeat.with_stem(repeat.stem[:-3]).resolve()
    first, second, *_ = json.loads((out / "panoptic/train.json").read_text())["annotations"]
    assert (second["image_id"], second["file_name"]) == (2, first["file_name"].replace(".png", "-r2.png"))
    assert second["segments_info"] == first["segments_info"]


def test_a_rerun_mends_repeats_and_follows_their_originals(recipe, example_data, tmp_path):
    root = shutil.copytree(example_data / "cityscapes", tmp_path / "data")
    path, out = recipe({"src": "cityscapes", "root": str(root), "repeat": 2}), tmp_path / "out"
    labelmerge.mix(path, out)
    (out / "semantic/train/cityscapes-birkenried_000000_000019-r2.png").unlink()
    for kind in "labelIds", "instanceIds":
        first, second = sorted(root.glob(f"gtFine/train/ahornau/*_{kind}.png"))
        shutil.copy(second, first)
    assert labelmerge.mix(path, out).kept == 10 - 4
    assert contents(out) == contents(labelmerge.mix(path, tmp_path / "fresh").folder)

    first.write_text("broken")
    skipped = labelmerge.mix(path, out, skip_bad=True, overwrite=True).info.skipped
    assert skipped == ["cityscapes-ahornau_000000_000019", "cityscapes-ahornau_000000_000019-r2"]
    assert not list(out.glob("*/train/*ahornau_000000_000019*"))


def test_another_seed_does_not_slip_into_an_old_folder(recipe, tmp_path):
    labelmerge.mix(recipe({"src": "cityscapes", "count": 2}, seed=1), tmp_path / "out")
    with pytest.raises(labelmerge.DataError, match="seed was 1, and is now 2"):
        labelmerge.mix(recipe({"src": "cityscapes", "count": 2}, seed=2), tmp_path / "out")


def test_a_missing_image_is_an_error_unless_images_are_none(cli, recipe, example_data, tmp_path):
    root = shutil.copytree(example_data / "cityscapes", tmp_path / "data")
    next(root.glob("leftImg8bit/val/*/*_000049_*")).unlink()
    arguments = ("mix", recipe({"src": "cityscapes", "root": str(root)}), "--out", tmp_path / "out")
    assert "no image for 1 of its frames: cityscapes-erlenfurt_000000_000049" in cli(*arguments, expect=1).err
    assert not (tmp_path / "out").exists()
    cli(*arguments, "--images", "none")
    assert len(keys(tmp_path / "out", "val")) == 2


def test_a_dry_run_writes_nothing_and_comes_near_the_size(cli, recipe, tmp_path):
    path = recipe({"src": "cityscapes", "repeat": 2}, "cityscapes-coarse")
    printed = cli("mix", path, "--dry-run", "--out", tmp_path / "out").out
    rows = [line.split()[:4] for line in printed.splitlines()]
    assert ["cityscapes", "8", "2", "4"] in rows
    assert ["cityscapes-coarse", "2", "0", "0"] in rows
    assert "Would write 12 frames (10 train, 2 val)" in printed
    assert not (tmp_path / "out").exists()
    estimate = sum(source.size for source in labelmerge.plan_mix(path, images="copy").sources)
    out = labelmerge.mix(path, tmp_path / "out", images="copy").folder
    assert estimate == pytest.approx(sum((out / name).lstat().st_size for name in contents(out)), rel=0.2)
    assert "--out" in cli("mix", path, expect=2).err


def conflicts(path):
    return {(conflict.name, conflict.kind): conflict for conflict in labelmerge.plan_mix(path).conflicts}


def test_conflicts_and_what_settles_them(cli, recipe, example_data):
    found = conflicts(recipe("wilddash", "cityscapes"))
    assert {key: conflict.culprits["cityscapes"] for key, conflict in found.items()} == {
        ("pickup", "hidden"): ["car", "truck"],
        ("van", "hidden"): ["car", "truck"],
        ("roadmarking", "hidden"): ["road"],
    }  # Cityscapes has street lights under `static`, which teaches nothing
    assert "roadmarking: road" in cli("mix", recipe("wilddash", "cityscapes"), "--dry-run").out
    relabelled = {
        "src": "cityscapes",
        "relabels": str(example_data.parents[1] / "remaps/examples/cityscapes_remap.json"),
    }
    assert list(conflicts(recipe("wilddash", relabelled))) == [("roadmarking", "hidden")]
    assert not conflicts(recipe("wilddash", relabelled, fold={"roadmarking": "road"}))
    assert not conflicts(recipe("wilddash", relabelled | {"ignore": ["road"]}))
    assert not conflicts(recipe("wilddash", "cityscapes", formats=["sets"]))
    assert not conflicts(recipe("cityscapes", "cityscapes-coarse"))


def test_a_converted_folder_keeps_its_conflicts_and_gives_no_label_sets(recipe, example_data, tmp_path):
    folder = labelmerge.convert("cityscapes", "wd2eval", example_data / "cityscapes", tmp_path / "old").folder
    path = recipe("mvd", {"src": "wd2eval", "name": "old", "root": str(folder)})
    assert conflicts(path)["roadmarking", "hidden"].culprits == {"old": ["road"]}
    assert labelmerge.mix(path, tmp_path / "out").info.frames == {"train": 8, "val": 4}
    with pytest.raises(labelmerge.DataError, match="label sets cannot be derived"):
        labelmerge.mix(path, tmp_path / "sets", formats="sets")
    with pytest.raises(labelmerge.UsageError, match="holds no label sets"):
        _ = labelmerge.open_dataset(path).set_matrix


@pytest.mark.parametrize("seed", range(4))
def test_a_converted_folder_leaks_neither_its_repeats_nor_its_sources_frames(recipe, example_data, tmp_path, seed):
    def sides(path):
        frames = [(sample.split, sample.key.removesuffix("-r2")[-22:]) for sample in labelmerge.open_dataset(path)]
        return ({key for split, key in frames if split == side} for side in ("train", "val"))

    labelmerge.mix(recipe({"src": "mvd", "splits": "train", "repeat": 2}), tmp_path / "twice")
    labelmerge.convert("mvd", "wd2eval", example_data / "mvd", tmp_path / "once", split="train")
    for folder, others in ("twice", []), ("once", ["mvd"]), ("twice", ["mvd"]):
        train, val = sides(recipe({"src": "wd2eval", "root": folder, "holdout": 0.4}, *others, seed=seed))
        assert train
        assert val
        assert not train & val


def test_crowds_matter_only_to_formats_with_instances(recipe):
    assert ("pole", "crowd") in conflicts(recipe("mvd", "cityscapes", dst="wd2"))
    assert ("pole", "crowd") not in conflicts(recipe("mvd", "cityscapes", dst="wd2", stuff=["pole"]))
    assert ("pole", "crowd") not in conflicts(recipe("mvd", "cityscapes", dst="wd2", formats=["semantic"]))
    assert ("car", "crowd") in conflicts(recipe("bdd100k", "cityscapes"))


def test_fold_and_stuff_reach_all_masks_and_ignore_only_those_of_train(recipe, example_data, tmp_path):
    path = recipe({"src": "cityscapes", "ignore": ["sky"]}, fold={"sidewalk": "road"}, stuff=["car"])
    out = labelmerge.mix(path, tmp_path / "out").folder
    for split, key, sky in ("train", "ahornau_000000_000019", 255), ("val", "erlenfurt_000000_000019", 10):
        native = pixels(next(example_data.glob(f"cityscapes/gtFine/{split}/*/{key}_gtFine_labelIds.png")))
        mask = pixels(out / f"semantic/{split}/cityscapes-{key}.png")
        assert [np.unique(mask[native == label]).tolist() for label in (7, 8, 23)] == [[0], [0], [sky]]
    segments = json.loads((out / "panoptic/val.json").read_text())["annotations"][0]["segments_info"]
    assert [(s["iscrowd"], s["area"]) for s in segments if s["category_id"] == 13] == [(0, (native == 26).sum())]


@pytest.mark.parametrize(
    ("name", "frames"),
    [("example", {"train": 19, "val": 8}), ("all-four", {"train": 16, "val": 8}), ("mix150", {"train": 8, "val": 2})],
)
def test_the_shipped_recipes_settle_every_conflict(example_data, tmp_path, monkeypatch, name, frames):
    for source in "wilddash", "mvd", "cityscapes", "idd":
        monkeypatch.setenv(f"{source.upper()}_DATASET", str(example_data / source))
    monkeypatch.setenv("WD2_RELABELS", str(example_data.parents[1] / "remaps/examples"))
    path = example_data.parent / f"recipes/{name}.yaml"
    if name == "mix150":  # the example data has 4 frames where the downloads have 3,618
        (tmp_path / "small.yaml").write_text(path.read_text().replace("count: 3618", "count: 4"))
        path = tmp_path / "small.yaml"
    mixed = labelmerge.mix(path, tmp_path / "out")
    assert (mixed.conflicts, mixed.info.frames) == ([], frames)


def test_a_split_that_comes_or_goes_is_not_blamed_on_an_option(cli, recipe, tmp_path):
    labelmerge.mix(recipe({"src": "cityscapes", "exclude": ["ahornau*", "birkenried*"]}), tmp_path / "old")
    refusal = cli("mix", path := recipe("cityscapes"), "--out", tmp_path / "old", expect=1).err
    assert "cityscapes had no train frames, and now has some" in refusal
    assert "splits" not in refusal.replace(str(tmp_path), "")
    labelmerge.mix(path, tmp_path / "new")
    assert labelmerge.diff(tmp_path / "new", tmp_path / "old").settings == [
        "cityscapes had train frames, and now has none"
    ]


def test_a_split_that_skipping_empties_needs_a_decision(recipe, example_data, tmp_path):
    shutil.copytree(example_data / "cityscapes", root := tmp_path / "cityscapes")
    shutil.rmtree(root / "leftImg8bit/val")
    path = recipe({"src": "cityscapes", "root": str(root)}, "idd")
    mixed = labelmerge.mix(path, tmp_path / "out", skip_bad=True)
    for result in mixed, labelmerge.plan_mix(path, skip_bad=True):
        lost = result.decisions[1]
        assert (lost.kind, lost.summary) == ("lost split", "skipping leaves no val frames in cityscapes")
    with pytest.raises(DataError, match=r"No prediction for 2 of .* written with skip_bad=True, which left them out"):
        labelmerge.evaluate(path, mixed.folder)
    with pytest.raises(DataError, match=r"No prediction for 2 of .* They have no photograph"):
        labelmerge.evaluate(
            path, shutil.copytree(mixed.folder / "semantic/val", tmp_path / "masks"), task="semantic", pred_ids="train"
        )


def test_no_instance_files_are_needed_if_every_thing_is_stuff(recipe, example_data, tmp_path):
    shutil.copytree(example_data / "mvd", root := tmp_path / "mvd")
    for folder in *root.glob("*/*/panoptic"), *root.glob("*/*/instances"):
        shutil.rmtree(folder)
    things = [one.name for one in IdSpace("wd2eval").categories.values() if one.thing and not one.single]
    whole = labelmerge.mix(recipe("mvd", stuff=things), tmp_path / "whole").folder
    path = recipe({"src": "mvd", "root": str(root)}, stuff=things)
    assert "no instance files" not in [decision.kind for decision in labelmerge.audit(path).decisions]
    bare = labelmerge.mix(path, tmp_path / "bare").folder
    assert contents(bare / "panoptic") == contents(whole / "panoptic") != {}
    with pytest.raises(DataError, match="instances are needed here"):
        labelmerge.mix(recipe({"src": "mvd", "root": str(root)}, stuff=things[1:]), tmp_path / "refused")


def test_the_first_mix_after_an_audit_reports_no_fault(cli, recipe, tmp_path):
    labelmerge.audit(path := recipe({"src": "cityscapes", "splits": "train", "holdout": 0.5}))
    assert (
        "4 frames that the last mix did not have"
        in cli("mix", path, "--out", tmp_path / "out", "--locked", expect=1).err
    )
    assert "4 frames mixed for the first time" in cli("mix", path, "--out", tmp_path / "out").out


def test_a_folded_class_is_not_reported_as_lacking(cli, recipe, tmp_path):
    path = recipe("mvd", fold={"roadmarking": "road"})
    for command in ("audit", path), ("mix", path, "--out", tmp_path / "out"):
        printed = cli(*command, "--verbose").out
        assert "pickup" in (row := printed.partition("cannot label\n")[2].splitlines()[0])
        assert "roadmarking" not in row
    audit = labelmerge.audit(path)
    assert (audit["roadmarking"].status, "roadmarking" in audit.sources[0].cannot_label) == ("folded", False)
    assert "| roadmarking | (folded into road)" in (tmp_path / "out/README.md").read_text().replace("\\", "")


def test_skipped_frames_are_counted_for_each_source(recipe, example_data, tmp_path):
    sources = []
    for name, folder in ("first", "train"), ("second", "val"):
        shutil.copytree(example_data / "cityscapes", root := tmp_path / name)
        shutil.rmtree(root / "leftImg8bit" / folder)
        sources.append({"src": "cityscapes", "name": name, "root": str(root)})
    mixed = labelmerge.mix(recipe(*sources), tmp_path / "out", skip_bad=True)
    report = summarize_mix(mixed)
    assert mixed.decisions[0].summary == "skipped 6 bad frames: 4 of 6 in first, 2 of 6 in second"
    assert "first: 4 like this" in report
    assert "second: the frame second-erlenfurt_000000_000019 has no image" in report
