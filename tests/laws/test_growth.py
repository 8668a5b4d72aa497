"""Under a lock, adding data changes no frame's key or labels, and moves none between splits."""

import os
import random
import shutil

import numpy as np
import pytest
from PIL import Image

import labelmerge
from tests.laws.exports import TRAIN_IDS, WRITERS, Shot, policy, put
from tests.laws.histories import History
from tests.pictures import ALTERATIONS, save, scene
from tests.team import POLICY, Team, in_val


def seen(recipe, by_mix):
    """Returns the key, split and class of each frame's object, by the frame's number."""
    out = recipe.parent / f"out{len(list(recipe.parent.glob('out*')))}"
    frames = {}
    for sample in labelmerge.open_dataset(labelmerge.mix(recipe, out, workers=1).folder if by_mix else recipe):
        column = int(np.flatnonzero(sample.semantic[8] != TRAIN_IDS["road"])[0])
        frames[column // 2] = sample.key, sample.split, int(sample.semantic[8, column])
    return frames


@pytest.mark.parametrize("by_mix", [True, False])
@pytest.mark.parametrize("as_roots", [True, False])
@pytest.mark.parametrize("layout", WRITERS)
def test_new_exports_whose_names_are_taken_change_no_earlier_frame(layout, as_roots, by_mix, tmp_path):
    chance, roots, before = random.Random(layout), [], {}
    policy(tmp_path, layout)
    for week, name in enumerate(["may", "april", "june", "july"]):
        shots = [Shot(6 * week + n, f"f{n}", chance.choice(["car", "person"])) for n in range(6)]
        WRITERS[layout](tmp_path / "data" / name, shots, ["road", "car", "person"])
        roots.append(f"data/{name}")
        source = {"src": "own.yaml", "root": roots if as_roots else "data"}
        put(tmp_path / "r.yaml", {"dst": "cityscapes", "formats": "semantic", "holdout": 0.34, "sources": [source]})
        now = seen(tmp_path / "r.yaml", by_mix)
        assert len(now) == len({key for key, _, _ in now.values()}) == 6 * (week + 1)
        assert before.items() <= now.items()
        assert seen(tmp_path / "r.yaml", not by_mix if week == 3 else by_mix) == now
        before = now
    assert sum(split == "val" for _, split, _ in before.values()) == 8


@pytest.mark.parametrize("seed", range(8))
def test_no_history_of_additions_moves_a_frame_or_divides_a_drive(seed, tmp_path, delete_cache):
    chance, team = random.Random(seed), Team(tmp_path)
    sources = [{"repeat": 1.5}, {"root": "more", "name": "more", "holdout": 0.4}]
    team.write_recipe(sources, holdout=0.25, seed=seed)
    drives = {(root, f"d{n}"): team.add(f"d{n}", 2, root) for root in ("data", "more") for n in range(3)}
    before, keys = {}, set()
    for _ in range(5):
        now = team.mixed() if chance.random() < 0.5 else team.opened()
        assert before.items() <= now.items()
        assert team.opened() == now
        assert all(len({now[number][0] for number in numbers}) == 1 for numbers in drives.values())
        assert keys <= (keys := {sample.key for sample in labelmerge.open_dataset(team.recipe)})
        before = now
        delete_cache()
        for _ in range(3):
            root, drive = chance.choice(["data", "more"]), f"d{chance.randrange(8)}"
            drives.setdefault((root, drive), []).extend(team.add(drive, chance.randint(1, 3), root))
    assert in_val(before)


@pytest.fixture
def with_val(tmp_path):
    """A team with four train drives and a val drive, whose recipe has a `holdout` for the sources that need one."""
    team = Team(tmp_path, holdout=0.3)
    for drive in "abcd":
        team.add(drive, 2, "data/train")
    team.add("v", 2, "data/val")
    return team


@pytest.mark.filterwarnings("ignore::labelmerge.DataWarning")
@pytest.mark.parametrize("has_lock", [True, False])
@pytest.mark.parametrize("filters", [{"exclude": "v_*"}, {"where": {"split": "train"}}])
def test_filtering_out_the_val_frames_moves_no_train_frame(filters, has_lock, with_val):
    before = with_val.mixed() if has_lock else with_val.opened()
    with_val.write_recipe([filters], holdout=0.3)
    train = {number: frame for number, frame in before.items() if frame[0] == "train"}
    with pytest.warns(labelmerge.DataWarning, match="2 val frames filtered out, which is all of them"):
        assert with_val.opened() == train
    assert with_val.mixed() == train
    assert len(train) == 8


@pytest.mark.parametrize("has_lock", [True, False])
def test_val_frames_that_were_drawn_in_place_of_filtered_ones_stay_in_val(has_lock, with_val):
    # Release 0.2 drew for a source without val frames after its filters, as a source's own `holdout` still does.
    with_val.write_recipe([{"exclude": "v_*", "holdout": 0.3}])
    before = with_val.mixed(out="out")
    if not has_lock:
        with_val.lock.unlink()
        (with_val.folder / "out/recipe.lock").unlink()
    with_val.write_recipe([{"exclude": "v_*"}], holdout=0.3)
    assert with_val.mixed(out="out", overwrite=True) == before == with_val.opened()
    assert len(in_val(before)) == 2


def numbered_anew(team, numbers, chance, week):
    """Shuffles the names of a team's frames, and saves each photograph in another way. `numbers` is by file name."""
    names = chance.sample(range(1, 2 * len(numbers)), len(numbers))
    moves = dict(zip(sorted(numbers), names, strict=True))
    shutil.rmtree(team.folder / "data")
    for old, new in moves.items():
        photograph = chance.choice(list(ALTERATIONS.values()))(scene(numbers[old]))
        save(photograph, team.folder / f"data/images/a/{new}.jpg", quality=90 - 10 * week)
        mask = Image.new("L", photograph.size, 1)
        mask.putdata([2] * numbers[old])
        save(mask, team.folder / f"data/masks/a/{new}.png")
    return {new: numbers[old] for old, new in moves.items()}


@pytest.mark.parametrize("seed", range(4))
def test_no_renaming_and_saving_again_moves_a_frame_when_the_cache_is_deleted(seed, tmp_path, delete_cache):
    chance, team = random.Random(seed), Team(tmp_path, holdout=0.4, seed=seed)
    (tmp_path / "own.yaml").write_text(POLICY.replace("{group}", "a"))
    numbers = {number: number for number in team.add("a", 12)}
    before = team.mixed() if seed % 2 else team.opened()
    for week in range(3):
        numbers = numbered_anew(team, numbers, chance, week)
        for run in chance.sample([team.opened, team.opened, team.mixed], 2):
            delete_cache()
            now = run()
            assert (now.keys(), in_val(now)) == (before.keys(), in_val(before))


@pytest.mark.filterwarnings("ignore::labelmerge.DataWarning")
@pytest.mark.parametrize("seed", sorted({*range(int(os.environ.get("LABELMERGE_TEST_HISTORIES", "8"))), 65}))
@pytest.mark.parametrize("commands", [["open"], ["mix", "audit", "open", "open and mix"]], ids=["opened", "any"])
def test_no_history_takes_a_photograph_to_the_other_side(commands, seed, tmp_path, delete_cache):
    """In history 65, a frame that a `fraction` had always passed over turns out to copy a val photograph."""
    history, sides = History(tmp_path, seed, equal_sizes=seed % 2), {}

    def check(frames):
        for name, split in frames.items():
            assert sides.setdefault(history.shown[name], split) == split, f"{name} after {history.steps}"

    for _ in range(8):
        if history.chance.random() < 0.3:
            delete_cache()
        command = history.chance.choice(commands)
        history.steps.append(command)
        if command == "audit":
            labelmerge.audit(history.team.recipe, workers=1)
        if command != "mix":
            check(now := history.opened())
        if "mix" in command:
            check(now := history.mixed())
            assert not labelmerge.plan_mix(history.team.recipe, locked=True, workers=1).lock.changes
        assert history.opened() == now
        assert history.must_be_mixed(sides, now) <= now.keys(), " ".join(history.steps)
        history.change()
    assert set(sides.values()) == {"train", "val"}
