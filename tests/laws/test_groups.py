"""A drawn group is never in both train and val of a mix, and no photograph changes sides."""

import os

import pytest

import labelmerge
from tests.laws.histories import DriveHistory


@pytest.mark.parametrize("seed", range(int(os.environ.get("LABELMERGE_TEST_HISTORIES", "8"))))
def test_no_history_divides_a_drive_or_takes_a_photograph_to_the_other_side(seed, tmp_path, delete_cache):
    history, sides = DriveHistory(tmp_path, seed), {}

    def run(sides):
        if history.chance.random() < 0.2:
            delete_cache()
        by_mix, drives = history.chance.random() < 0.3, {}
        frames, story = history.mixed() if by_mix else history.opened(), " ".join(history.steps)
        for name, split in frames.items():
            assert drives.setdefault((name.source, name.drive), split) == split, f"{name} after {story}"
            assert sides.setdefault(history.shown[name], split) == split, f"{name} after {story}"
        assert history.must_be_mixed(sides, frames) <= frames.keys(), story
        if by_mix:
            assert not labelmerge.plan_mix(history.team.recipe, locked=True, workers=1).lock.changes
        assert history.opened() == frames, story

    for week in range(6):
        run(sides)
        if week % 3 == seed % 3:
            ours, theirs = branches = [dict(sides), dict(sides)]
            history.merge_branches(lambda branches=branches: run(branches.pop()))
            # A photograph that the branches first mixed on different sides has none that it could keep.
            sides = {
                photograph: side for photograph, side in (ours | theirs).items() if ours.get(photograph, side) == side
            }
        else:
            history.change()
    run(sides)
    assert set(sides.values()) == {"train", "val"}
