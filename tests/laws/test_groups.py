"""A drawn group is never in both train and val of a mix, and no photograph changes sides."""

import os

import pytest

import labelmerge
from tests.laws.histories import DriveHistory, Name


# In history 10, two branches give one photograph different sides under different keys.
@pytest.mark.parametrize("seed", sorted({10, *range(int(os.environ.get("LABELMERGE_TEST_HISTORIES", "8")))}))
def test_no_history_divides_a_drive_or_takes_a_photograph_to_the_other_side(seed, tmp_path, delete_cache):
    history, sides, contested = DriveHistory(tmp_path, seed), {}, set()

    def run(sides):
        if history.chance.random() < 0.2:
            delete_cache()
        by_mix, drives = history.chance.random() < 0.3, {}
        frames, story = history.mixed() if by_mix else history.opened(), " ".join(history.steps)
        for name, split in frames.items():
            assert drives.setdefault((name.source, name.drive), split) == split, f"{name} after {story}"
            assert sides.setdefault(history.shown[name], split) == split, f"{name} after {story}"
        unfit = {name for name, photograph in history.shown.items() if photograph in contested}
        plain = history.must_be_mixed(sides, frames)
        assert plain & frames.keys() == plain - unfit, story
        if by_mix:
            assert not labelmerge.plan_mix(history.team.recipe, locked=True, workers=1).lock.changes
        assert history.opened() == frames, story

    for week in range(6):
        run(sides)
        if week % 3 == seed % 3:
            ours, theirs = branches = [dict(sides), dict(sides)]
            history.merge_branches(lambda branches=branches: run(branches.pop()))
            # A photograph that the branches first mixed on different sides has none that it could keep.
            contested.update(photograph for photograph, side in theirs.items() if ours.get(photograph, side) != side)
            sides = {photograph: side for photograph, side in (ours | theirs).items() if photograph not in contested}
        else:
            history.change()
    run(sides)
    assert set(sides.values()) == {"train", "val"}


@pytest.mark.parametrize("seed", range(int(os.environ.get("LABELMERGE_TEST_HISTORIES", "8")) // 2))
def test_a_drive_that_is_exported_again_has_one_side_with_or_without_the_first_export(seed, tmp_path, delete_cache):
    history = DriveHistory(tmp_path, seed)
    for _ in range(2):
        history.opened()
        history.change()
    for drive in range(6):  # so that both sides have a drive of which nothing has been copied
        history.files |= {Name("data", f"x{drive}", number): history.new() for number in range(3)}
    history.write()
    frames, expected, firsts = history.opened(), {}, {}
    for name, split in frames.items():
        firsts |= {split: name[:2]} if name.drive.startswith("x") else {}
    for split, place in firsts.items():
        expected |= dict.fromkeys(history.export_again([name for name in frames if name[:2] == place]), split)
    history.write()
    assert expected.items() <= (history.mixed() if seed % 2 else history.opened()).items()
    for place in firsts.values():
        history.remove_drive(place)
    history.write()
    delete_cache()
    assert expected.items() <= history.opened().items()
