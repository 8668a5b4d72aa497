import json
import shutil

import numpy as np
import pytest
from PIL import Image

import labelmerge
from labelmerge import DataError
from labelmerge.jobs.diff.result import Balance
from tests.helpers import pixels
from tests.laws.exports import put
from tests.pictures import save, scene
from tests.team import Team, in_val, sides, team_without_drives

CAR, TRUCK, ROAD = 26000, 27000, 7


@pytest.fixture
def convert(tmp_path):
    """Converts Cityscapes frames of 8x2 pixels, from their instance ids by split/key."""

    def run(name, frames, dst="cityscapes", **options):
        for path, row in frames.items():
            split, key = path.split("/")
            mask = Image.fromarray(np.array([row, row], np.uint16))
            save(mask, tmp_path / f"{name}-data/gtFine/{split}/x/x_00000{key}_000019_gtFine_instanceIds.png")
        return labelmerge.convert("cityscapes", dst, tmp_path / f"{name}-data", tmp_path / name, **options).folder

    return run


def test_frames_and_what_became_of_each_class(convert, cli, tmp_path):
    same = [ROAD] * 4 + [CAR] * 2 + [CAR + 1] * 2
    old = convert("old", {"train/1": same, "train/2": same, "train/3": same, "train/4": same, "train/5": same})
    relabelled, joined = [ROAD] * 3 + [8] + [TRUCK] * 2 + [CAR] * 2, [ROAD] * 4 + [CAR] * 4
    new = convert("new", {"train/1": same, "val/2": same, "train/3": relabelled, "train/4": joined, "val/6": joined})
    said = cli("diff", old, new, "--json", tmp_path / "d.json", "--sheet", tmp_path / "d.png").out
    found = json.loads((tmp_path / "d.json").read_text())
    numbers = {kind: [key[7] for key in found[kind]] for kind in ("added", "removed", "moved", "changed")}
    assert numbers == {"added": ["6"], "removed": ["5"], "moved": ["2"], "changed": ["3", "4"]}
    assert [list(x.values()) for x in found["pixels"]] == [["car", "truck", 4], ["road", "sidewalk", 2]]
    objects = {(x["old"], x["new"]): x["count"] for x in found["objects"]}
    assert objects == {("car", "truck"): 1, ("car", None): 2, (None, "car"): 1}
    [car] = [change for change in labelmerge.diff(old, new).classes if change.name == "car"]
    assert (car.pixels, car.objects) == (Balance(8, 8, 0, 4), Balance(1, 2, 1, 3))
    assert "1 frame moved from train to val: x_000002_000019" in said
    assert (pixels(tmp_path / "d.png") == (255, 235, 0)).all(-1).any()


def test_other_ids_and_formats_change_no_label(convert, cli):
    frames = {"train/1": [ROAD] * 4 + [CAR] * 2 + [CAR + 1] * 2}
    old = convert("old", frames)
    found = labelmerge.diff(old, convert("new", frames, ids="native", formats="semantic"))
    assert (found.changed, found.settings[0]) == ([], "ids was train, and is now native")
    assert cli("diff", old, old).out == "No difference.\n"


def test_equal_bytes_in_other_classes_are_a_change(convert, tmp_path):
    folders = []
    for name, labels in ("old", ["road", "car"]), ("new", ["car", "road"]):
        labels = [{"id": number, "name": label} for number, label in enumerate(labels)]
        put(tmp_path / f"{name}.yaml", f"name: ours\nover: street\notherwise: unlabeled\nlabels: {labels}")
        row = [ROAD if name == "old" else CAR] * 8
        folders.append(convert(name, {"train/1": row}, tmp_path / f"{name}.yaml", formats="semantic"))
    assert len({next(folder.glob("semantic/*/*")).read_bytes() for folder in folders}) == 1
    assert [(x.old, x.new, x.count) for x in labelmerge.diff(*folders).pixels] == [("road", "car", 16)]


def test_edits_by_hand_are_seen(convert):
    old, new = (convert(name, {"train/1": [ROAD] * 4 + [CAR] * 4, "train/2": [CAR] * 8}) for name in ("old", "new"))
    save(Image.new("L", (8, 2), 0), new / "semantic/train/x_000001_000019.png")
    with pytest.raises(DataError, match="prefer"):
        labelmerge.diff(old, new)
    assert labelmerge.diff(old, new, prefer="semantic").changed == ["x_000001_000019"]
    (listing := new / "panoptic/train.json").write_text(listing.read_text().replace('"iscrowd":0', '"iscrowd":1'))
    assert "x_000002_000019" in labelmerge.diff(old, new, prefer="panoptic").changed


def test_a_replaced_photograph_and_the_recipe_are_seen_through_links(tmp_path):
    team = Team(tmp_path)
    team.add("a", 2)
    old = team.mix().folder
    save(scene(9), tmp_path / "data/images/a/2.jpg")
    team.write_recipe([{"ignore": "sky", "exclude": "a_1"}])
    found = labelmerge.diff(old, team.mix().folder)
    assert (found.removed, found.frames["own-a_2"].what) == (["own-a_1"], ["classes", "photograph"])
    assert found.settings == ["own: ignore was not set, and is now [sky]"]
    assert "+  ignore: sky" in found.recipe


@pytest.fixture
def loose(tmp_path):
    return team_without_drives(tmp_path, holdout=0.4)


def number_anew(team, quality=None):
    """Gives each frame the number of the next. With a `quality`, its photograph is also saved again."""
    for number in range(team.count, 0, -1):
        for path in list(team.folder.glob(f"data/**/{number}.*")):
            path.rename(renamed := path.with_stem(str(number + 1)))
            if quality and path.suffix == ".jpg":
                save(scene(number), renamed, quality=quality)


@pytest.mark.parametrize("quality", [None, 50])
def test_keys_that_pass_to_other_photographs_have_not_moved(quality, cli, loose):
    held = in_val(sides(old := loose.mix().folder))
    number_anew(loose, quality)
    new = loose.mix().folder
    assert in_val(sides(new)) == held
    in_other_split = {f"own-{n}" for n in range(2, 11) if (n in held) != (n - 1 in held)}
    found = labelmerge.diff(old, new)
    assert (found.moved, list(found.splits)) == ([], ["own-11", "own-1"])
    assert in_other_split
    assert set(found.renumbered) == (in_other_split if quality else {f"own-{n}" for n in range(2, 11)})
    text = cli("diff", old, new).out
    assert "whose key has passed to another photograph" in text
    assert " moved from" not in text


def test_a_photograph_that_is_drawn_again_has_moved_whatever_its_key(loose):
    before = sides(old := loose.mix().folder)
    number_anew(loose)
    after = sides(new := loose.mix(redraw=True).folder)
    moves = {after[n][1]: (before[n][0], after[n][0]) for n in range(1, 10) if before[n][0] != after[n][0]}
    found = labelmerge.diff(old, new)
    assert moves
    assert {key: found.splits[key] for key in found.moved} == moves


def test_folders_without_locks_follow_their_photographs_too(tmp_path):
    team, folders = Team(tmp_path), []
    team.add("a", 2, "data/train"), team.add("a", 2, "data/val")
    for name in "old", "new":
        root = shutil.copytree(tmp_path / "data", tmp_path / f"{name}-data")
        folders.append(labelmerge.convert(tmp_path / "own.yaml", "cityscapes", root, tmp_path / name).folder)
        number_anew(team)
    found = labelmerge.diff(*folders)
    assert (found.moved, sorted(key[-1] for key in found.renumbered)) == ([], ["2", "3", "4"])


def test_other_sets_are_a_change(convert):
    frames = {"train/1": [ROAD] * 4 + [CAR] * 4}
    old, new = (convert(name, frames, "wd2eval", formats=["semantic", "sets"]) for name in ("old", "new"))
    save(Image.new("L", (8, 2), 0), new / "sets/train/x_000001_000019.png")
    assert labelmerge.diff(old, new).frames["x_000001_000019"].what == ["sets"]


def test_a_download_is_refused(cli, example_data):
    assert "is not a folder that `convert` or `mix` wrote" in cli("diff", *[example_data / "idd"] * 2, expect=2).err
