"""A converted folder notices when a link leads to another photograph than it was written with."""

import os
import pickle
import shutil

import msgspec
import numpy as np
import pytest
from PIL import Image

import labelmerge
from labelmerge import DataError
from labelmerge.core import linked_photographs
from labelmerge.core.journal import JOURNAL, Journal
from labelmerge.models.hazards.images import find_images
from tests.boxed import write_boxed
from tests.pictures import save, scene
from tests.team import POLICY, Team

REFUSED = "labels were written for"


@pytest.fixture
def team(tmp_path):
    team = Team(tmp_path / "team")
    team.add("a", 3)
    return team


def swap(team, suffix="jpg"):
    one, other = (team.folder / f"data/images/a/{number}.{suffix}" for number in (1, 2))
    spare = one.rename(one.with_name("spare"))
    other.rename(one)
    spare.rename(other)


def faults(folder):
    return [(fault.kind, os.path.basename(fault.file)) for fault in labelmerge.check(folder, workers=1).faults]


def without_marks(folder):
    """Takes out of the journal what release 0.2 did not record."""
    path, keys = folder / JOURNAL, [path.stem for path in folder.glob("semantic/*/*")]
    old = Journal(str(path))
    entries = [msgspec.structs.replace(old[key], link_mark=None) for key in keys if key in old]
    old.close()
    path.unlink()
    new = Journal(str(path))
    for entry in entries:
        new.add(entry)
    new.close()


@pytest.mark.parametrize("options", [{}, {"max_size": 500}, {"image_format": "jpg"}])
@pytest.mark.parametrize("is_old", [False, True])
def test_check_names_each_swapped_photograph_and_its_repeats(team, options, is_old):
    team.write_recipe([{"repeat": 2}])
    folder = team.mix(**options).folder
    if is_old:
        without_marks(folder)
    assert faults(folder) == []
    swap(team)
    names = ["own-a_1-r2.jpg", "own-a_1.jpg", "own-a_2-r2.jpg", "own-a_2.jpg"]
    assert sorted(faults(folder)) == [("other photograph", name) for name in names]
    with pytest.raises(DataError, match=r"4 photographs are .*images/train/own-a_1-r2\.jpg.*images='copy'"):
        labelmerge.open_dataset(folder)
    swap(team)
    assert faults(folder) == []


@pytest.mark.parametrize("options", [{"images": "copy"}, {"max_size": 48}, {"image_format": "png"}])
@pytest.mark.parametrize("is_old", [False, True])
def test_photographs_that_are_no_links_belong_to_the_folder(team, options, is_old):
    folder = team.mix(**options).folder
    if is_old:
        without_marks(folder)
    swap(team)
    own = next(folder.glob("images/train/own-a_3.*"))
    save(scene(9, Image.open(own).size), own)
    assert faults(folder) == []


def test_touching_copying_and_moving_are_no_change(team, tmp_path):
    name = team.mix().folder.name
    os.utime(team.folder / "data/images/a/1.jpg", (0, 0))
    copy = shutil.copytree(team.folder, tmp_path / "copy", symlinks=True, copy_function=shutil.copy)
    files = shutil.copytree(team.folder / name, tmp_path / "files")
    moved = team.folder.rename(tmp_path / "moved")
    for folder in copy / name, files, moved / name:
        assert [sample.image.shape for sample in labelmerge.open_dataset(folder)] == [(64, 96, 3)] * 3


@pytest.mark.parametrize("gone", ["data", "mix1/images"])
def test_labels_stay_readable_without_the_photographs(team, gone):
    folder = team.mix().folder
    swap(team)
    shutil.rmtree(team.folder / gone)
    assert [int((sample.semantic == 10).sum()) for sample in labelmerge.open_dataset(folder)] == [1, 2, 3]


def test_a_sample_that_was_sent_to_a_worker_checks_its_photograph(team):
    data = pickle.loads(pickle.dumps(labelmerge.open_dataset(team.mix().folder)))
    swap(team)
    with pytest.raises(DataError, match=rf"own-a_1\.jpg: .*{REFUSED}"):
        _ = data[0].crop((0, 0, 8, 8)).image
    np.testing.assert_array_equal(data[2].image, Image.open(team.folder / "data/images/a/3.jpg"))


def test_opening_reads_no_photograph_whose_size_is_rare(team, monkeypatch):
    folder = team.mix().folder
    monkeypatch.setattr(linked_photographs, "_RARE_SIZE", 3)
    monkeypatch.setattr(linked_photographs, "mark_of_file", None)
    assert len(labelmerge.open_dataset(folder)) == 3
    swap(team)
    with pytest.raises(DataError, match="2 photographs"):
        labelmerge.open_dataset(folder)


def test_uncompressed_photographs_with_black_borders_are_told_apart_and_a_rerun_mends_them(team):
    (team.folder / "own.yaml").write_text(POLICY.replace(".jpg", ".bmp"))
    for number in 1, 2, 3:
        (team.folder / f"data/images/a/{number}.jpg").unlink()
        image = Image.new("RGB", (256, 256))
        image.paste(scene(number, (256, 128)), (0, 64))
        save(image, team.folder / f"data/images/a/{number}.bmp")
        save(Image.new("L", image.size, 1), team.folder / f"data/masks/a/{number}.png")
    folder = team.mix("out").folder
    swap(team, "bmp")
    with pytest.raises(DataError, match="2 photographs"):
        labelmerge.open_dataset(folder)
    assert faults(team.mix("out").folder) == []


def test_a_folder_that_links_through_another_notices_too(team):
    first = team.mix("first").folder
    second = labelmerge.convert(first, "cityscapes", out=team.folder / "second", formats="semantic", workers=1).folder
    swap(team)
    team.mix("first")
    with pytest.raises(DataError, match="2 photographs"):
        labelmerge.open_dataset(second)


@pytest.mark.parametrize("images", ["link", "copy"])
@pytest.mark.parametrize("old_releases", [(), ("old",), ("old", "new")])
def test_diff_compares_the_photographs_that_were_written(team, images, old_releases):
    def convert(name, **options):
        policy, root = team.folder / "own.yaml", team.folder / "data"
        folder = labelmerge.convert(policy, "cityscapes", root, team.folder / name, workers=1, **options).folder
        if name in old_releases:
            without_marks(folder)
        return folder

    old = convert("old")
    swap(team)
    found = labelmerge.diff(old, convert("new", images=images))
    assert {key: change.what for key, change in found.frames.items()} == {"a_1": ["photograph"], "a_2": ["photograph"]}


def test_a_folder_of_boxes_is_neither_scored_nor_graded_with_other_photographs(tmp_path):
    src, root = write_boxed(tmp_path, {f"val/f{number}": [("car", (5, 5, 35, 25))] for number in range(2)})
    folder = labelmerge.convert(src, "cityscapes", root, tmp_path / "out", formats="boxes", workers=1).folder
    assert list(find_images(folder)) == ["f0", "f1"]
    link = next(folder.glob("images/val/f1.*"))
    save(scene(7, Image.open(link).size), link.resolve())
    with pytest.raises(DataError, match=REFUSED):
        find_images(folder)
    for truth in folder, folder / "boxes/val.json":
        with pytest.raises(DataError, match=REFUSED):
            labelmerge.evaluate(truth, folder / "boxes/val.json", "boxes", workers=1)


def test_mix_says_when_older_folders_have_become_wrong(team, cli):
    team.mix()
    team.add("b")
    assert "Older folders" not in cli("mix", team.recipe, "--out", team.folder / "grown").out
    swap(team)
    assert "Older folders" in cli("mix", team.recipe, "--out", team.folder / "swapped").out
