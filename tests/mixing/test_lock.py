import hashlib
import json
import re
import shutil
import subprocess
import sys

import pytest
from PIL import Image, ImageOps

import labelmerge
from labelmerge import DataError, DataWarning, UsageError
from labelmerge.copies.finder import CopyFinder
from tests.helpers import contents
from tests.pictures import save, scene
from tests.team import POLICY, Team, in_val, sides, team_without_drives


@pytest.fixture
def team(tmp_path):
    """Five drives of two frames, of which one drive is held out."""
    team = Team(tmp_path / "team", holdout=0.2)
    for drive in "abcde":
        team.add(drive, 2)
    return team


def drive_of(frames, number):
    return frames[number][1].removeprefix("own-").partition("_")[0]


def lines_of(team):
    return {line["frame"]: line for line in map(json.loads, team.lock.read_text().splitlines()) if "frame" in line}


def test_the_first_draw_is_the_lowest_hash_and_the_lock_is_sorted_text_without_paths(team):
    frames = team.mixed()
    held = min("abcde", key=lambda drive: hashlib.sha256(f"0/holdout/{drive}".encode()).digest())
    assert [drive_of(frames, number) for number in in_val(frames)] == [held, held]
    text = team.lock.read_text()
    assert text.splitlines() == sorted(text.splitlines())
    assert str(team.folder.parent) not in text
    line = lines_of(team)["own-a_1"]
    assert (line["source"], line["group"], line["split"]) == ("own", "a", frames[1][0])
    assert line["photograph"] == hashlib.sha256((team.folder / "data/images/a/1.jpg").read_bytes()).hexdigest()[:16]
    assert (team.folder / "mix1/recipe.lock").read_text() == text
    assert (team.folder / "mix1/recipe.yaml").read_text() == team.recipe.read_text()


def test_new_frames_join_their_drive_and_new_drives_keep_the_share(team):
    before = team.mixed()
    joined = team.add(drive_of(before, min(in_val(before))), 2)
    for number in range(14):
        team.add(f"new{number}", 2)
    after = team.mixed()
    assert in_val(before) | set(joined) <= in_val(after)
    assert (len(in_val(after)), len(after)) == (8, 40)


def test_a_drive_that_comes_back_or_is_renamed_keeps_its_side(team):
    before = team.mixed()
    drive = drive_of(before, min(in_val(before)))
    for kind in "masks", "images":
        (team.folder / "data" / kind / drive).rename(team.folder / kind)
    assert not in_val(team.mixed())
    for number in range(4):
        team.add(f"new{number}", 2)
    team.mix()
    for kind in "masks", "images":
        (team.folder / kind).rename(team.folder / "data" / kind / "renamed")
    assert in_val(before) < in_val(team.opened()) == in_val(team.mixed())


def test_frames_that_are_numbered_anew_keep_the_sides_of_their_photographs(loose, tmp_path):
    team, numbers = loose, range(1, 11)
    before = team.mixed()
    for number in reversed(numbers):
        for path in tmp_path.glob(f"data/*/a/{number}.*"):
            path.rename(path.with_stem(str(number + 1)))
    assert in_val(team.opened()) == in_val(team.mixed()) == in_val(before)


def test_a_renamed_source_and_a_filter_that_is_lifted_keep_their_sides(team):
    team.opened()
    for number in range(10):
        team.add(f"new{number}", 1)
    before = team.opened()
    team.write_recipe([{"name": "ours", "exclude": "new*"}], holdout=0.2)
    team.mix()
    team.write_recipe([{"name": "ours"}], holdout=0.2)
    assert in_val(team.mixed()) == in_val(before)


def test_a_stated_split_wins_and_is_reported(team):
    before = team.mixed()
    trained = [number for number in before if number not in in_val(before)]
    (team.folder / "data/val.txt").write_text(f"{trained[0]}.jpg")
    with pytest.warns(DataWarning, match=f"1 frame moved from train to val: {before[trained[0]][1]}"):
        assert in_val(team.opened()) == in_val(before) | {trained[0]}
    (team.folder / "data/train.txt").write_text("\n".join(f"{n}.jpg" for n in before if n != trained[0]))
    mixed = team.mix()
    assert in_val(sides(mixed.folder)) == {trained[0]}
    assert sorted(line.partition(":")[0] for line in mixed.lock.changes) == [
        "1 frame moved from train to val",
        "2 frames moved from val to train",
    ]


@pytest.mark.parametrize("settings", [{"holdout": 0.2, "seed": 3}, {"holdout": 0.4}, {}])
def test_other_settings_are_refused_until_the_holdout_is_drawn_again(settings, team, cli):
    team.opened()
    team.write_recipe(**settings)
    text = team.lock.read_text()
    assert "--redraw" in cli("mix", team.recipe, "--out", team.folder / "out", expect=1).err
    with pytest.raises(DataError, match=r"recipe.lock: the `(seed|holdout)`.* was .*, and is now .* redraw=True"):
        team.opened()
    assert team.lock.read_text() == text
    redrawn = team.mixed(redraw=True)
    assert team.opened() == redrawn
    team.lock.unlink()
    assert team.opened() == redrawn


def test_drawing_again_spares_the_sources_whose_settings_are_the_same(team):
    team.add("x", 1, "more"), team.add("y", 1, "more"), team.add("z", 1, "more")
    team.write_recipe([{}, {"root": "more", "name": "more", "holdout": 0.3}], holdout=0.2)
    team.mix()
    for number in range(20):
        team.add(f"new{number}")
    before = team.mixed()
    team.write_recipe([{}, {"root": "more", "name": "more", "holdout": 0.6}], holdout=0.2)
    after = team.mixed(redraw=True)
    assert in_val(after) > in_val(before)
    assert len(in_val(after) - in_val(before)) == 1


def test_a_mix_in_the_way_is_adopted_with_or_without_its_copy_of_the_lock(team):
    before = team.mixed(out="out")
    for lost in [team.lock], [team.lock, team.folder / "out/recipe.lock"]:
        for number in range(10):
            team.add(f"new{team.count}-{number}", 2)
        for path in lost:
            path.unlink()
        assert not any("moved" in x for x in labelmerge.plan_mix(team.recipe, team.folder / "out").lock.changes)
        after = team.mixed(out="out")
        assert before.items() < after.items()
        before = after
    team.lock.unlink()
    assert in_val(team.opened()) != in_val(before)  # so a fresh draw would have moved some


def test_only_the_commands_that_draw_for_training_write_a_lock(team, cli):
    cli("mix", team.recipe, "--dry-run")
    cli("check", team.recipe)
    cli("show", team.recipe, "--out", team.folder / "sheet.png")
    assert not team.lock.exists()
    cli("audit", team.recipe)
    assert len(lines_of(team)) == 10
    team.lock.unlink()
    team.write_recipe()
    team.opened()
    assert not team.lock.exists()


def test_ranks_that_start_together_agree(team):
    code = "import labelmerge, sys; print([s.key for s in labelmerge.open_dataset(sys.argv[1], split='val')])"
    ranks = [subprocess.Popen([sys.executable, "-c", code, team.recipe], stdout=subprocess.PIPE) for _ in range(3)]
    expected = f"{[key for split, key in sorted(team.opened().values()) if split == 'val']}\n"
    assert [rank.communicate()[0].decode() for rank in ranks] == [expected] * 3
    assert sorted(path.name for path in team.folder.iterdir()) == ["data", "own.yaml", "recipe.lock", "recipe.yaml"]


@pytest.mark.filterwarnings("default::labelmerge.DataWarning")
def test_the_recipe_names_another_place_and_one_that_cannot_be_written_is_a_warning(team, cli):
    team.write_recipe(holdout=0.2, lock="locks/ours.lock")
    expected = team.opened()
    assert (team.folder / "locks/ours.lock").exists()
    assert not team.lock.exists()
    team.write_recipe(holdout=0.2, lock="own.yaml/ours.lock")
    with pytest.warns(DataWarning, match="ours.lock cannot be written"):
        assert team.opened() == expected
    assert "Warning: " in cli("mix", team.recipe, "--out", team.folder / "out").err


def repaint(team):
    save(Image.new("L", (96, 64), 2), team.folder / "data/masks/a/1.png")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (repaint, "1 frame with changed labels: own-a_1 .*masks/a/1.png"),
        (lambda team: save(scene(99), team.folder / "data/images/a/1.jpg"), "changed photograph: own-a_1 .*a/1.jpg"),
        (lambda team: team.add("a"), "(1 frame added to (train|val)|last mix did not have): own-a_11"),
        (lambda team: (team.folder / "data/masks/a/1.png").unlink(), "1 frame missing from (train|val): own-a_1"),
        (lambda team: (team.folder / "own.yaml").write_text(POLICY.replace("sky", "car")), "own: policy was own"),
        (lambda team: team.write_recipe(holdout=0.2, fold={"bus": "car"}), r"fold was not set, and is now \[bus: car"),
        (lambda team: team.write_recipe([{"count": 7}], holdout=0.2), "frames? no longer chosen for train"),
        (lambda team: team.write_recipe([{"repeat": 2}], holdout=0.2), "8 frames with another number of repeats"),
        (lambda team: team.write_recipe(holdout=0.2, max_size=50), "max_size was not set, and is now 50"),
        (lambda team: team.lock.unlink(), "recipe.lock: no such file"),
    ],
)
@pytest.mark.parametrize("opened", [False, True])
def test_locked_changes_nothing_and_names_what_differs(opened, change, message, team):
    team.mix("out")
    change(team)
    if opened and team.lock.exists():  # which records its draw, and must keep what the mix was made from
        team.add("z"), team.opened()
    before = contents(team.folder)
    for out in "out", "other":
        with pytest.raises(DataError, match=message):
            team.mix(out, locked=True, overwrite=True)
    assert contents(team.folder) == before
    assert not (team.folder / "other").exists()


def test_a_colleague_rebuilds_the_same_bytes_from_the_copies_in_a_mix(team, tmp_path, monkeypatch):
    team.mix()
    for number in range(10):
        team.add(f"new{number}")
    original = contents(team.mix("out").folder)
    (theirs := tmp_path / "colleague").mkdir()
    shutil.copytree(team.folder / "data", theirs / "data")
    shutil.copy(team.folder / "own.yaml", theirs)
    monkeypatch.chdir(theirs)
    assert contents(labelmerge.mix(team.folder / "out/recipe.yaml", "again", locked=True).folder) == original
    (theirs / "data/masks/a/1.png").unlink()
    with pytest.warns(DataWarning, match="it is part of a mix"):
        labelmerge.mix(team.folder / "out/recipe.yaml", "other")
    assert contents(team.folder / "out") == original


def test_what_an_audit_found_keeps_a_copy_out_of_the_dataloader_of_a_recipe_without_a_holdout(tmp_path):
    team = Team(tmp_path, sources=[{}, {"root": "more", "name": "more"}])
    [held] = team.add("v", 1, "data/val")
    [copy] = team.add("x", 1, "more/train", ImageOps.mirror(scene(held)))
    assert copy in team.opened()
    audit = labelmerge.audit(team.recipe, workers=1)
    assert [(source.name, source.frames) for source in audit.sources][1] == ("more", {})
    assert copy not in team.opened()
    save(scene(99), team.folder / f"more/train/images/x/{copy}.jpg")
    assert copy in team.opened()
    assert copy in team.mixed()
    assert copy in team.opened()


def test_a_dataloader_writes_the_lines_that_a_mix_would_apart_from_the_labels(team):
    for _ in range(2):
        held = min(in_val(team.opened()))
        team.add(f"new{team.count}", 2)
        team.add("a", photograph=ImageOps.mirror(scene(held)))
        team.opened()
        opened = lines_of(team)
        team.mix()
        assert {key: x | {"labels": ""} for key, x in opened.items()} == {
            key: x | {"labels": ""} for key, x in lines_of(team).items()
        }


def test_a_current_lock_spares_decoding_and_the_cache_spares_reading(team, monkeypatch, delete_cache):
    held = min(in_val(team.opened()))
    team.add("x", 1, photograph=ImageOps.mirror(scene(held))), team.add("x", 5)
    before, text, decodes = team.opened(), team.lock.read_text(), []
    read_all = CopyFinder._read_all
    monkeypatch.setattr(CopyFinder, "_read_all", lambda *x: decodes.extend(task[1] for task in x[1]) or read_all(*x))
    assert (team.opened(), decodes) == (before, [])
    delete_cache()
    assert team.opened() == team.opened() == before
    assert decodes == [False] * 16
    assert team.lock.read_text() == text


def test_a_count_is_filled_with_other_frames_than_the_copies(tmp_path):
    team = Team(tmp_path, sources=[{"count": 3}])
    for number in team.add("a", 5, "data/val"):
        team.add("b", 1, "data/train", ImageOps.mirror(scene(number)))
    others = team.add("c", 3, "data/train")
    assert team.mixed().keys() == team.opened().keys() == {1, 2, 3, 4, 5, *others}


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: "", "is not a lock that labelmerge wrote"),
        (lambda text: 'version = 1\n[[package]]\nname = "numpy"\n', "is not a lock that labelmerge wrote"),
        (lambda text: text[:-20], "line 12: is damaged"),
        (lambda text: text + "<<<<<<< HEAD\n", "line 13: has a merge conflict"),
        (lambda text: text + '{"frame":"own-z","source":"own","sketch":"AAAA"}', "the sketch of own-z"),
        (lambda text: text + '{"photograph":"0","source":"own","split":"","size":1}', "is not train or val"),
        (lambda text: text.replace('"format_version":1', '"format_version":2'), "format version 2"),
    ],
)
def test_a_lock_that_cannot_be_read_is_never_replaced(edit, message, team):
    team.opened()
    team.lock.write_text(text := edit(team.lock.read_text()))
    with pytest.raises(DataError, match=message):
        team.mix(redraw=True)
    assert team.lock.read_text() == text


def test_the_lines_of_two_branches_together_keep_the_sides_of_both(team):
    team.mix()
    common, locks, expected = team.lock.read_text(), [], {}
    for branch in "xy":
        for number in range(5):
            team.add(f"{branch}{number}", 2)
        team.lock.write_text(common)
        expected |= team.mixed()
        locks.append(team.lock.read_text())
        for kind in "masks", "images":
            for drive in list(team.folder.glob(f"data/{kind}/{branch}*")):
                shutil.move(drive, team.folder / "aside" / kind / drive.name)
    shutil.copytree(team.folder / "aside", team.folder / "data", dirs_exist_ok=True)
    team.lock.write_text("".join(locks))
    assert team.mixed() == expected


@pytest.mark.parametrize("run", [Team.opened, Team.mixed])
def test_the_photographs_of_two_branches_are_compared_once_their_locks_are_merged(run, team):
    team.write_recipe([{}, {"root": "more", "name": "more"}], holdout=0.2)
    team.add("x", 1, "more/train"), team.add("y", 1, "more/val")
    team.mix()
    common, locks = team.lock.read_text(), []
    for split, photograph in ("train", ImageOps.mirror(scene(99))), ("val", scene(99)):
        team.lock.write_text(common)
        team.add(f"new-{split}", 1, f"more/{split}", photograph)
        assert team.count in team.mixed()
        locks.append(team.lock.read_text())
        for drive in list(team.folder.glob(f"more/{split}/*/new-{split}")):
            shutil.move(drive, team.folder / "aside" / drive.relative_to(team.folder / "more"))
    shutil.copytree(team.folder / "aside", team.folder / "more", dirs_exist_ok=True)
    team.lock.write_text("".join(locks))
    assert run(team).keys() & {13, 14} == {14}


def test_a_lock_that_git_checked_out_on_windows_is_the_same(team):
    original = contents(team.mix().folder)
    team.lock.write_bytes(b"\xef\xbb\xbf" + team.lock.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert contents(team.mix(locked=True).folder) == original


def test_the_sampler_refuses_a_dataset_with_val_frames(team):
    with pytest.raises(UsageError, match=r'has val frames too.*split="train"'):
        labelmerge.BalancedSampler(labelmerge.open_dataset(team.recipe))


@pytest.fixture
def loose(tmp_path):
    return team_without_drives(tmp_path, holdout=0.3)


def rename_all(team, alter=None):
    for path in list(team.folder.glob("data/*/a/*")):
        path.rename(renamed := path.with_stem(f"x{path.stem}"))
        if alter and path.suffix == ".jpg":
            save(alter(scene(int(path.stem))), renamed, quality=50)


@pytest.mark.parametrize("alter", [None, ImageOps.mirror])
@pytest.mark.parametrize("then", [Team.opened, Team.mixed])
@pytest.mark.parametrize("first", [Team.opened, Team.mix, lambda team: labelmerge.audit(team.recipe, workers=1)])
def test_photographs_that_are_renamed_or_also_saved_again_keep_their_sides(first, then, alter, loose, delete_cache):
    before = loose.opened()
    loose.lock.unlink()
    first(loose)
    delete_cache()
    rename_all(loose, alter)
    after = then(loose)
    assert (after.keys(), in_val(after)) == (before.keys(), in_val(before))


def move(team, number, drive, **options):
    """Moves a frame into a drive under another name. With options, its photograph is saved again."""
    for path in list(team.folder.glob(f"data/*/*/{number}.*")):
        (moved := path.parent.with_name(drive) / f"x{path.name}").parent.mkdir(exist_ok=True)
        path.rename(moved)
        if options and path.suffix == ".jpg":
            save(Image.open(moved).copy(), moved, **options)


@pytest.mark.parametrize("to_val", [True, False])
def test_a_look_alike_in_a_drive_of_the_other_side_is_left_out_until_a_new_draw(to_val, team, delete_cache):
    before = team.mixed()
    held, trained = min(in_val(before)), min(before.keys() - in_val(before))
    number, host = (trained, held) if to_val else (held, trained)
    move(team, number, drive_of(before, host), quality=50)
    delete_cache()
    rest = {other: frame for other, frame in before.items() if other != number}
    with pytest.raises(DataError, match=f"1 frame left out, since their split is in doubt: own-._x{number}"):
        team.mix(locked=True)
    with pytest.warns(DataWarning, match="frames left out because they look like photographs that the lock has"):
        assert team.opened() == rest
    assert team.mixed() == team.mixed(locked=True) == team.opened() == rest
    assert number in team.mixed(redraw=True)


@pytest.fixture
def fixed_camera(tmp_path):
    """Four days of three frames, which differ by a spot too small for the lock's sketches. Two days are held out."""
    team = Team(tmp_path, holdout=0.5)
    for number in range(12):
        image = scene(1, (640, 640)).point(lambda value: value // 2)
        left, top = 217 + number % 4 * 50, 217 + number // 4 * 50
        image.paste("white", (left, top, left + 12, top + 12))
        team.add(f"day{number // 3}", photograph=image)
    return team


def test_frames_that_their_sketches_cannot_tell_apart_keep_the_sides_of_their_days(fixed_camera):
    before = fixed_camera.mixed()
    for number in before:
        move(fixed_camera, number, drive_of(before, number), quality=8)
    after = fixed_camera.mixed()
    assert (len(after), len(in_val(after)), in_val(after)) == (12, 6, in_val(before))


def test_a_source_whose_frames_are_all_in_doubt_is_refused(fixed_camera):
    for number in fixed_camera.mixed():
        move(fixed_camera, number, "everything", quality=8)
    with pytest.raises(DataError, match=r"no frame of own can be given a split.*redraw=True"):
        fixed_camera.opened()


def test_a_fixed_cameras_new_day_is_drawn_although_its_old_days_have_gone(fixed_camera):
    fixed_camera.mix()
    shutil.rmtree(fixed_camera.folder / "data")
    for number in range(4):
        image = scene(1, (640, 640)).point(lambda value: value // 2)
        image.paste((150, 150, 150), (110 * number + 50, 480, 110 * number + 100, 530))
        fixed_camera.add(f"later{number}", photograph=image)
    after = fixed_camera.mixed()
    assert (len(after), len(in_val(after))) == (4, 2)


def test_saving_a_fixed_cameras_frames_again_in_place_changes_nothing(fixed_camera):
    before = fixed_camera.mixed()
    for path in fixed_camera.folder.glob("data/images/*/*"):
        save(Image.open(path).copy(), path, quality=30)
    assert fixed_camera.opened() == fixed_camera.mixed() == before
    image = scene(1, (640, 640)).point(lambda value: value // 2)
    image.paste("white", (417, 417, 429, 429))
    assert fixed_camera.add("later", photograph=image)[0] in fixed_camera.mixed()


def test_a_val_photograph_stays_in_val_when_it_is_renamed_along_with_its_copy(loose):
    held = min(in_val(before := loose.mixed()))
    [copy] = loose.add("a", photograph=scene(held))
    assert copy not in loose.mixed().keys() - in_val(loose.mixed())
    rename_all(loose)
    assert in_val(before) <= in_val(loose.mixed())


@pytest.mark.parametrize("options", [{}, {"quality": 50}])
def test_train_frames_that_move_to_a_source_with_a_holdout_stay_in_train(options, team, delete_cache):
    trained = team.add("n", 10, "night")
    team.write_recipe([{"holdout": 0.2}, {"root": "night", "name": "night"}])
    before = team.mixed()
    team.add("n", 1, "night")
    for number in trained:
        for path in list(team.folder.glob(f"night/*/n/{number}.*")):
            path.rename(team.folder / "data" / path.parts[-3] / "a" / path.name)
        move(team, number, f"night{number}", **options)
    delete_cache()
    after = team.mixed()
    assert after.keys() >= set(trained)
    assert in_val(after) == in_val(before)


@pytest.mark.filterwarnings("ignore:.*nothing names their split")
def test_a_val_drive_that_moves_to_a_source_without_a_holdout_stays_in_val(team):
    team.add("n", 2, "night")
    team.write_recipe([{"holdout": 0.2}, {"root": "night", "name": "night"}])
    before = team.mixed()
    drive = drive_of(before, min(in_val(before)))
    for kind in "masks", "images":
        (team.folder / "data" / kind / drive).rename(team.folder / "night" / kind / drive)
    assert in_val(before) <= in_val(team.opened())
    assert in_val(before) <= in_val(team.mixed())


def test_a_source_keeps_its_sides_when_its_converted_folder_takes_its_place(team):
    team.mix()
    for number in range(10):
        team.add(f"new{number}", 2)
    before = team.mixed()
    own, data = team.folder / "own.yaml", team.folder / "data"
    labelmerge.convert(own, "cityscapes", data, team.folder / "converted", image_format="png", workers=1)
    team.write_recipe([{"src": "converted", "root": None}], holdout=0.2)
    assert in_val(team.opened()) == in_val(before)


def test_a_lock_that_was_drawn_beside_an_earlier_mix_does_not_replace_its_sides(team):
    before = team.mixed(out="out")
    for number in range(10):
        team.add(f"new{number}", 2)
    team.lock.unlink()
    assert in_val(team.opened()) & before.keys() != in_val(before)
    with pytest.raises(DataError, match=r"was drawn without the mix in .*out.* Delete it"):
        team.mix("out", overwrite=True)
    team.lock.unlink()
    assert before.items() < team.mixed(out="out").items()


def test_a_known_copy_stays_out_if_it_is_renamed_or_its_original_is_cut_short(team):
    team.write_recipe([{}, {"root": "more", "name": "more", "splits": "train"}], holdout=0.2)
    team.add("x", 1, "more")
    before = team.mixed()
    [copy] = team.add("x", 1, "more", ImageOps.mirror(scene(held := min(in_val(before)))))
    with pytest.raises(DataError, match=f"1 frame left out of train as copies: more-x_{copy}"):
        team.mix(locked=True)
    team.mix()
    for path in list(team.folder.glob(f"more/*/x/{copy}.*")):
        path.rename(path.with_stem("renamed"))
    assert copy not in team.opened()
    team.mix()
    original = next(team.folder.glob(f"data/images/*/{held}.jpg"))
    original.write_bytes(original.read_bytes()[:-200])
    assert copy not in team.mixed()


def export(team, numbers):
    """Writes these frames anew, under consecutive names."""
    if not (first := team.folder / "first").exists():
        (team.folder / "data").rename(first)
    for kind, suffix in ("masks", "png"), ("images", "jpg"):
        shutil.rmtree(folder := team.folder / "data" / kind / "a", ignore_errors=True)
        folder.mkdir(parents=True)
        for name, number in enumerate(numbers, 1):
            shutil.copyfile(first / kind / f"a/{number}.{suffix}", folder / f"{name}.{suffix}")


def test_val_photographs_return_to_val_after_their_names_were_given_to_others(loose):
    before = loose.mixed()
    export(loose, sorted(before.keys() - in_val(before)))
    changes = "\n".join(loose.mix().lock.changes)
    assert "whose name has passed to a photograph of the other split" in changes
    assert "moved" not in changes
    export(loose, sorted(before))
    assert loose.opened() == loose.mixed() == before
    assert '{"photograph"' not in loose.lock.read_text()


def test_drawing_again_forgets_the_photographs_that_have_gone(loose):
    before = loose.mixed()
    export(loose, sorted(before.keys() - in_val(before)))
    loose.mix()
    assert loose.lock.read_text().count('{"photograph"') == 3
    loose.mix(redraw=True)
    assert '{"photograph"' not in loose.lock.read_text()


@pytest.mark.parametrize("more", [{"splits": "train", "root": "more/train"}, {"root": "more"}])
def test_a_copy_stays_out_of_train_when_its_val_original_is_deleted(more, loose):
    held = min(in_val(loose.mixed()))
    loose.add("a", 1, more["root"])
    [copy] = loose.add("a", 1, more["root"], scene(held, (192, 128)))
    loose.write_recipe([{"holdout": 0.3}, more | {"name": "more", "root": "more"}])
    assert copy not in loose.opened().keys() | loose.mixed().keys()
    for path in list(loose.folder.glob(f"data/*/a/{held}.*")):
        path.unlink()
    # A frame whose data states no split takes the place of its original.
    for frames in loose.opened(), loose.mixed():
        assert frames.get(copy, [None])[0] == (None if "splits" in more else "val")


def test_a_copy_of_a_train_photograph_does_not_join_a_val_drive(team):
    before = team.mixed()
    trained = min(before.keys() - in_val(before))
    [copy] = team.add(drive_of(before, min(in_val(before))), photograph=ImageOps.mirror(scene(trained)))
    mixed = team.mix()
    [change] = mixed.lock.changes
    assert re.fullmatch(f"1 frame left out, since their photographs have been in the other split: own-._{copy}", change)
    assert sides(mixed.folder) == team.opened() == team.mixed(locked=True) == before


def rename_drive(team, old, new):
    for kind in "masks", "images":
        (team.folder / "data" / kind / old).rename(team.folder / "data" / kind / new)


@pytest.mark.parametrize("run", [Team.opened, Team.mixed])
def test_new_frames_of_a_val_drive_join_val_under_keys_that_a_train_drive_had(run, team):
    before = run(team)
    held, trained = (drive_of(before, min(x)) for x in (in_val(before), before.keys() - in_val(before)))
    old = [number for number in before if drive_of(before, number) == trained]
    for kind in "masks", "images":
        shutil.rmtree(team.folder / "data" / kind / trained)
    rename_drive(team, held, trained)
    run(team)
    new = team.add(trained, 3)
    for path in list(team.folder.glob(f"data/*/{trained}/{new[0]}.*")):
        path.rename(path.with_stem(str(old[0])))
    assert in_val(run(team)) == in_val(before) | set(new)


@pytest.mark.parametrize("to_val", [True, False])
def test_frames_that_move_into_a_drive_of_the_other_side_are_left_out_until_they_move_on(to_val, team):
    for drive in "abcde":
        team.add(drive, 2)
    before = team.mixed()
    trained = before.keys() - in_val(before)
    guests, host = (sorted(trained)[:3], min(in_val(before))) if to_val else (sorted(in_val(before)), min(trained))
    for number in guests:
        move(team, number, drive_of(before, host))
    with pytest.warns(DataWarning, match=f"{len(guests)} frames left out because they have been in one split"):
        assert team.opened().keys() == before.keys() - set(guests)
    [new] = team.add(drive_of(before, host))
    mixed = team.mix()
    assert any(f"{len(guests)} frames of {before[guests[0]][0]} left out" in line for line in mixed.lock.changes)
    assert sides(mixed.folder) == team.mixed(locked=True) == team.opened()
    assert team.opened()[new][0] == before[host][0]
    for number in guests:
        move(team, f"x{number}", "elsewhere")
    assert in_val(team.opened()) - {new} == in_val(before)
    assert team.opened().keys() == {*before, new}


def with_other_sides(text, *keys):
    """Returns a lock's lines of these frames, each with the side that it does not have."""
    lines = [line for line in map(json.loads, text.splitlines()) if line.get("frame") in keys]
    return "".join(json.dumps(x | {"split": "val" if x["split"] == "train" else "train"}) + "\n" for x in lines)


@pytest.mark.parametrize("has_photographs", [True, False])
def test_a_drive_that_two_branches_drew_differently_keeps_its_larger_part(has_photographs, team):
    team.add("a", 3)
    if not has_photographs:
        (team.folder / "own.yaml").write_text(POLICY.replace(", images: 'images/{group}/{key}.jpg'", ""))
        shutil.rmtree(team.folder / "data/images")
    before, text = team.opened(), team.lock.read_text()
    rest = [
        line for line in text.splitlines(keepends=True) if json.loads(line).get("frame") not in ("own-a_1", "own-a_2")
    ]
    team.lock.write_text("".join(rest) + with_other_sides(text, "own-a_1", "own-a_2"))
    for _ in range(2):
        assert team.opened() == {number: frame for number, frame in before.items() if number > 2}


def test_a_frame_that_a_merged_lock_has_on_both_sides_is_in_doubt(team):
    before, text = team.mixed(), team.lock.read_text()
    team.lock.write_text(text + with_other_sides(text, "own-a_1"))
    del before[1]
    assert team.opened() == team.mixed() == before
    assert lines_of(team)["own-a_1"]["in_doubt"]
    assert 1 in team.mixed(redraw=True)


def test_groups_that_were_drawn_by_frame_keep_both_sides_and_are_noted(team):
    team.write_recipe([{"holdout_by": "frame"}], holdout=0.5)
    before = team.mixed()
    team.write_recipe(holdout=0.5)
    with pytest.warns(DataWarning, match="groups in both train and val, since their frames were drawn one by one"):
        assert team.opened() == before
    for drive in "abcde":
        rename_drive(team, drive, f"new-{drive}")
    for after in team.opened(), team.mixed():
        assert (after.keys(), in_val(after)) == (before.keys(), in_val(before))


def test_a_second_source_with_the_name_of_a_val_drive_is_noted(team):
    before = team.opened()
    team.add(drive_of(before, min(in_val(before))), 2, "more"), team.add("z", 1, "more")
    team.write_recipe([{"holdout": 0.2}, {"root": "more", "name": "more"}])
    with pytest.warns(DataWarning, match="more: .*train frames whose group has the name of a val group of own"):
        team.opened()


@pytest.mark.parametrize("holdout", [{"holdout": 0.3}, {}])
@pytest.mark.parametrize("option", ["include", "exclude"])
def test_a_list_whose_keys_have_passed_to_other_photographs_is_refused(option, holdout, loose):
    (names := loose.folder / "names.txt").write_text("own-3\nown-4\nown-7\n")
    loose.write_recipe([{option: "names.txt"}], **holdout)
    before = (loose.opened() if holdout else loose.mixed()).keys()
    export(loose, range(2, 11))
    for run in loose.opened, loose.mixed:
        with pytest.raises(DataError, match=f"`{option}`.*own-3 by own-2, replace own-4 by own-3.* own-7 by own-6"):
            run()
    names.write_text("own-2\nown-3\nown-6\n")
    assert loose.opened().keys() == loose.mixed().keys() == before - {1}


def test_an_excluded_key_may_lose_its_photograph_but_not_take_its_neighbours(loose):
    loose.write_recipe([{"exclude": "3"}], holdout=0.3)
    before = loose.opened()
    save(scene(3), loose.folder / "data/images/a/3.jpg", quality=50)
    assert loose.opened() == before
    export(loose, sorted(before))
    with pytest.raises(DataError, match="remove own-3"):
        loose.opened()


def test_a_subset_keeps_the_val_frames_of_the_recipe_whose_lock_it_copies(team):
    before = team.mixed()
    chosen = {min(in_val(before)), min(before.keys() - in_val(before))}
    subset = team.folder / "subset.yaml"
    subset.write_text(team.recipe.read_text() + f"  include: {[before[number][1] for number in chosen]}\n")
    shutil.copy(team.lock, subset.with_suffix(".lock"))
    assert sides(labelmerge.mix(subset, team.folder / "subset", workers=1).folder) == {x: before[x] for x in chosen}
    assert team.mixed(locked=True) == before


def export_again(team, numbers, drive, more=2, root="data"):
    """Adds a drive with smaller copies of these frames, and some more. Returns the numbers of the latter."""
    for number in numbers:
        team.add(drive, 1, root, scene(number).reduce(2))
    return team.add(drive, more, root)


def delete_drive(team, drive):
    for kind in "masks", "images":
        shutil.rmtree(team.folder / "data" / kind / drive)


@pytest.mark.parametrize("root", ["data", "more"])
def test_a_val_drive_that_is_exported_again_stays_in_val_although_it_has_a_stray_train_frame(root, team):
    before = team.mixed()
    stray = min(before.keys() - in_val(before))
    added = export_again(team, [*in_val(before), stray], "again", root=root)
    team.add("y", 2, "more"), team.add("z", 2, "more")
    team.write_recipe([{}, {"root": "more", "name": "more"}], holdout=0.2)
    after = team.opened()
    assert in_val(after) & set(range(16)) == in_val(before) | {11, 12, *added}
    assert after[stray] == before[stray]
    assert 13 not in after
    assert team.mixed() == team.mixed(locked=True) == after
    delete_drive(team, drive_of(before, min(in_val(before))))
    assert in_val(team.mixed()) == in_val(after) - in_val(before)


def test_a_train_drive_that_is_exported_again_stays_in_train_although_the_first_export_is_excluded(team):
    before = team.mixed()
    drive = drive_of(before, min(before.keys() - in_val(before)))
    added = export_again(team, [number for number in before if drive_of(before, number) == drive], "again", 1)
    delete_drive(team, drive_of(before, min(in_val(before))))  # so that any new drive would be drawn for val
    team.write_recipe([{"exclude": f"{drive}_*"}], holdout=0.2)
    after = team.opened()
    assert [after[number][0] for number in (11, 12, *added)] == ["train"] * 3


def test_a_single_copy_of_a_val_photograph_does_not_take_a_new_drive_to_val(team):
    before = team.mixed()
    added = export_again(team, [min(in_val(before))], "unrelated", 4)
    after = team.mixed()
    assert (in_val(after), after.keys()) == (in_val(before), {*before, *added})


@pytest.mark.parametrize("seed", range(6))
def test_a_first_draw_holds_both_exports_of_a_drive_out_or_neither(seed, tmp_path):
    team = Team(tmp_path, holdout=0.5, seed=seed)
    first, others = team.add("a", 2), team.add("b", 3) + team.add("c", 3)
    export_again(team, first, "again")
    frames = team.opened()
    assert len(frames) == 12
    assert len({split for number, (split, _) in frames.items() if number not in others}) == 1
    assert 0 < len(in_val(frames)) < 12


def test_two_exports_of_a_sources_only_drive_give_no_val_frames(tmp_path):
    team = Team(tmp_path, holdout=0.5)
    export_again(team, team.add("a", 2), "again")
    with pytest.raises(DataError, match=r"count as one drive.*holdout_by: frame"):
        team.opened()


@pytest.mark.parametrize("has_other_names", [False, True])
def test_a_renamed_recipe_asks_for_its_lock(has_other_names, team):
    before = team.opened()
    if has_other_names:
        team.write_recipe([{"name": "other"}], holdout=0.2)
    (team.folder / "uv.lock").write_text("version = 1\n")
    team.recipe = team.recipe.rename(team.folder / "v2.yaml")
    for run in team.opened, team.mixed:
        with pytest.raises(DataError, match=r"rename \S*recipe.lock to \S*v2.lock.*redraw"):
            run()
    team.mix(redraw=True)
    team.lock.replace(team.folder / "v2.lock")
    assert in_val(team.opened()) == in_val(before)


@pytest.mark.parametrize("settings", [{}, {"lock": "named.lock"}])
def test_a_second_recipe_beside_one_with_a_lock_draws_its_own_split(settings, team):
    text = team.recipe.read_text()
    team.write_recipe(holdout=0.2, **settings)
    team.opened()
    (variant := team.folder / "variant.yaml").write_text(text.replace("0.2", "0.4"))
    assert len(in_val(sides(variant))) == 4


def test_a_lock_without_a_recipe_does_not_stop_a_recipe_of_other_frames(team):
    team.opened()
    team.add("x", 2, "more"), team.add("y", 2, "more")
    team.write_recipe([{"root": "more"}], holdout=0.5)
    assert len(in_val(sides(team.recipe.rename(team.folder / "other.yaml")))) == 2


@pytest.mark.parametrize("holdout", [{"holdout": 0.3}, {}])
@pytest.mark.parametrize("bad", [3, 10])
@pytest.mark.parametrize("condition", [{"where_not": {"state": "bad"}}, {"where": {"state": "good"}}])
def test_a_table_whose_keys_have_passed_to_other_photographs_is_refused(condition, bad, holdout, loose):
    def write_table(bad, count):
        rows = (f"{number},{'bad' if number == bad else 'good'}\n" for number in range(1, count + 1))
        (loose.folder / "t.csv").write_text("frame,state\n" + "".join(rows))

    write_table(bad, 10)
    loose.write_recipe([{"table": "t.csv", **condition}], **holdout)
    before = (loose.opened() if holdout else loose.mixed()).keys()
    assert bad not in before
    export(loose, range(2, 11))
    for run in loose.opened, loose.mixed:
        with pytest.raises(DataError, match=f"`table`.*replace own-{bad} by own-{bad - 1}"):
            run()
    write_table(bad - 1, 9)
    assert loose.opened().keys() == loose.mixed().keys() == before - {1}
    write_table(1, 9)  # the team changes its mind about two photographs
    assert loose.mixed().keys() == set(range(3, 11))


@pytest.mark.parametrize("overwrite", [False, True])
def test_an_older_lock_moves_no_photograph_of_the_mix_that_it_would_replace(overwrite, team):
    team.mix("out")
    older = team.lock.read_text()
    for number in range(10):
        team.add(f"new{number}", 2)
        team.opened()
    before = team.mixed(out="out")
    team.lock.write_text(older)
    with pytest.raises(DataError, match=r"would move \d+ frames between train and val.*copy \S*out.recipe.lock over"):
        team.mix("out", overwrite=overwrite)
    assert (sides(team.folder / "out"), team.lock.read_text()) == (before, older)
    shutil.copy(team.folder / "out/recipe.lock", team.lock)
    assert team.mixed(out="out") == before


def test_a_colleague_without_a_sources_val_folder_is_told_so(tmp_path):
    team = Team(tmp_path, holdout=0.5)
    team.add("a", 2, "data/train"), team.add("b", 2, "data/train"), team.add("c", 2, "data/val")
    team.mix()
    shutil.rmtree(tmp_path / "data/val")
    with pytest.raises(DataError, match=r"has 2 val frames of own, such as val/images/c/5.jpg, but the data has none"):
        team.opened()


def test_held_out_frames_are_not_counted_as_put_in_train(team):
    assert team.mix().info.sources[0].notes == {"frames put in train because nothing names their split": 8}
