"""No photograph is in train and also in val or test, under any name, source or re-encoding."""

import random
import shutil
from functools import partial

import pytest
from PIL import Image

import labelmerge
from labelmerge import DataError
from labelmerge.core.leaks import NAMESAKE_NOTE
from tests.detection_sets import yolo_set
from tests.laws import exports
from tests.laws.exports import CLASSES, HEIGHT, WIDTH, WRITERS, Shot, policy, put
from tests.pictures import ALTERATIONS, save, scene
from tests.team import POLICY, Team, in_val


@pytest.fixture(params=WRITERS)
def export(request, tmp_path, monkeypatch):
    """Writes a train and a val export from their frames' numbers and names. Equal numbers are one photograph."""
    monkeypatch.setattr(exports, "photograph", lambda path, shot: save(scene(shot.number, (WIDTH, HEIGHT)), path))

    def write(train, val):
        for split, names in ("train", train), ("val", val):
            shots = [Shot(number, name, "car") for number, name in names.items()]
            WRITERS[request.param](tmp_path / "data" / split, shots, list(CLASSES))
        put(tmp_path / "r.yaml", {"dst": "cityscapes", "sources": [{"src": "own.yaml", "root": "data"}]})
        return policy(tmp_path, request.param), tmp_path / "data"

    return write


def in_train(dataset, *arguments):
    samples = labelmerge.open_dataset(dataset, *arguments, split="train")
    return {int((sample.semantic[8] != 0).argmax()) // 2 for sample in samples}


def test_a_renamed_copy_leaves_train_in_every_reader_and_command(export, tmp_path):
    source, root = export({1: "a", 2: "b"}, {2: "c", 3: "d"})
    converted = labelmerge.convert(source, "cityscapes", root, tmp_path / "out", workers=1)
    assert converted.info.sources[0].notes["frames left out because val or test has their photograph"] == 1
    assert in_train(converted.folder) == in_train(source, root, "cityscapes") == in_train(tmp_path / "r.yaml") == {1}
    assert in_train(labelmerge.mix(tmp_path / "r.yaml", tmp_path / "mix", workers=1).folder) == {1}
    [pair] = labelmerge.audit(source, root, workers=1).duplicates
    assert (pair.same, [frame.key for frame in pair.frames]) == ("photograph", ["b", "c"])


def test_one_frame_in_two_splits_is_refused_by_convert_and_leaves_train_in_a_mix(export, tmp_path):
    source, root = export({1: "a", 2: "b"}, {2: "b", 3: "d"})
    with pytest.raises(DataError, match=r"b' is in train, and .* has it in val"):
        labelmerge.convert(source, "cityscapes", root, tmp_path / "out")
    assert not labelmerge.check(source, root, workers=1).ok
    assert in_train(labelmerge.mix(tmp_path / "r.yaml", tmp_path / "mix", workers=1).folder) == {1}
    assert [pair.left_out for pair in labelmerge.audit(tmp_path / "r.yaml", workers=1).duplicates] == [True]


def test_without_photographs_the_masks_show_one_frame_in_two_splits(export, tmp_path):
    source, root = export({1: "a", 2: "b"}, {2: "b", 3: "d"})
    for path in root.rglob("*.jpg"):
        path.unlink()
    for reader in (x for x in ("yolo", "via") if f"layout: {x}" in source.read_text()):  # Their labels have no size.
        policy(tmp_path, f"{{reader: {reader}, options: {{size: [{WIDTH}, {HEIGHT}]}}}}")
    with pytest.raises(DataError, match=r"b' is in train, and .* has it in val"):
        labelmerge.convert(source, "cityscapes", root, tmp_path / "out")


def test_splits_that_only_number_their_frames_alike_lose_none(export, tmp_path):
    source, root = export({1: "a", 2: "b"}, {3: "a", 4: "b"})
    assert in_train(source, root, "cityscapes") == {1, 2}
    assert in_train(labelmerge.mix(tmp_path / "r.yaml", tmp_path / "mix", workers=1).folder) == {1, 2}


def copy_of(name, number):
    return f"{name}.rf.{number:032x}"


UPLOADS = (
    {1: copy_of("0001_jpg", 1), 2: copy_of("0002_jpg", 2), 3: copy_of("0002_png", 3)},
    {4: copy_of("0002_jpg", 4), 5: copy_of("0005_jpg", 5)},
)
"""No two photographs look alike, as after a turn or a crop."""


def test_roboflows_copies_leave_train_by_name_in_every_reader_and_command(export, tmp_path):
    source, root = export(*UPLOADS)
    converted = labelmerge.convert(source, "cityscapes", root, tmp_path / "out", workers=1)
    mixed = labelmerge.mix(tmp_path / "r.yaml", tmp_path / "mix", workers=1)
    assert [result.info.sources[0].notes[NAMESAKE_NOTE] for result in (converted, mixed)] == [1, 1]
    assert in_train(converted.folder) == in_train(mixed.folder) == {1, 3}
    assert in_train(source, root, "cityscapes") == in_train(tmp_path / "r.yaml") == {1, 3}
    for arguments, left_out in ((source, root), False), ((tmp_path / "r.yaml",), True):
        [pair] = labelmerge.audit(*arguments, workers=1).duplicates
        assert (pair.same, pair.left_out, [x.key[-1] for x in pair.frames]) == ("name", left_out, ["2", "4"])


@pytest.fixture
def uploads(tmp_path):
    """Writes a source in which train has two copies of one photograph, one of them uploaded twice, and val a third."""
    names = "train/0001_jpg", f"train/{copy_of('0001_jpg', 9)}_jpg", "val/0001_jpg", "train/0002_jpg"
    keys = [copy_of(name, number) for number, name in enumerate(names)]
    source = partial(yolo_set, tmp_path, "own", ["car"], dict.fromkeys(keys, ("car",)))
    put(tmp_path / "r.yaml", {"dst": "cityscapes", "sources": [source()]})
    return source


def test_a_policy_can_say_that_namesakes_differ_and_the_lock_follows(uploads, tmp_path):
    def mix(**options):
        result = labelmerge.mix(tmp_path / "r.yaml", tmp_path / "mix", overwrite=True, workers=1, **options)
        return result.info.frames["train"]

    assert mix() == mix(locked=True) == 1
    source = uploads(namesakes="different")
    assert mix() == 3
    folder = labelmerge.convert(source["src"], "cityscapes", source["root"], tmp_path / "out", workers=1).folder
    assert len(labelmerge.open_dataset(folder, split="train")) == 3
    assert "name" not in {pair.same for pair in labelmerge.audit(folder, workers=1).duplicates}
    uploads()
    with pytest.raises(DataError, match="removed from train as copies"):
        mix(locked=True)
    assert mix() == 1


def test_namesakes_leave_a_folder_that_was_written_with_them(uploads, tmp_path, monkeypatch):
    source = uploads()
    with monkeypatch.context() as earlier:  # as release 0.2 wrote it
        earlier.setattr("labelmerge.datasets.namesakes._uploaded_as", lambda *_: "")
        result = labelmerge.convert(source["src"], "cityscapes", source["root"], tmp_path / "out", workers=1)
    put(tmp_path / "again.yaml", {"dst": "cityscapes", "sources": [{"src": "out"}]})
    assert result.info.frames["train"] == 3
    assert [len(labelmerge.open_dataset(tmp_path / x, split="train")) for x in ("out", "again.yaml")] == [1, 1]


@pytest.mark.parametrize("name", ["IMG_20230412_101530_jpg", "b1c66a42-6f7d68ca_jpg"])
def test_namesakes_with_a_serial_are_one_photograph_in_any_source(tmp_path, name):
    first = yolo_set(tmp_path, "v1", ["car"], {f"val/{copy_of(name, 1)}": ["car"]})
    second = yolo_set(tmp_path, "v2", ["car"], {f"train/{copy_of(name, 2)}": ["car"], "train/b": ["car"]}, first=7)
    data = labelmerge.open_dataset({"dst": "cityscapes", "sources": [first, second]}, split="train")
    assert [sample.key for sample in data] == ["v2-b"]


def test_namesakes_in_unrelated_sources_stay(uploads, tmp_path):
    other = yolo_set(tmp_path, "other", ["car"], {f"val/{copy_of('0002_jpg', 7)}": ["car"]}, first=7)
    put(tmp_path / "r.yaml", {"dst": "cityscapes", "sources": [uploads(), other]})
    assert len(labelmerge.open_dataset(tmp_path / "r.yaml", split="train")) == 1


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("run", [Team.mixed, Team.opened])
def test_no_history_puts_an_altered_copy_in_train_and_its_original_in_val(run, seed, tmp_path, delete_cache):
    chance, team = random.Random(seed), Team(tmp_path)
    team.write_recipe([{}, {"root": "more", "name": "more", "fraction": 0.9}], holdout=0.35, seed=seed)
    shown, ever_trained = {}, set()
    for week in range(4):
        for root in "data", "more", "data", "more":
            drive = f"{root}{team.count}"
            shown |= {number: number for number in team.add(drive, 2, root)}
            if week or len(shown) > 6:
                original = chance.choice(list(shown.values()))
                [number] = team.add(drive, 1, root, chance.choice(list(ALTERATIONS.values()))(scene(original)))
                shown[number] = original
        now = run(team)
        val = {shown[number] for number in in_val(now)}
        train = {shown[number] for number in now.keys() - in_val(now)}
        assert val
        assert not val & train
        assert not val & ever_trained
        delete_cache()
        assert team.opened() == now
        ever_trained |= train
    assert len(now) < len(shown)


def test_a_dataloader_finds_an_altered_copy_among_over_a_thousand_new_frames(tmp_path):
    team = Team(tmp_path, sources=[{"holdout": 0.5}, {"root": "more", "name": "more"}])
    team.add("a"), team.add("b"), team.add("c", 1, "more/train")
    [held] = in_val(team.opened())
    team.add("d", 1001, "more/train", scene(9))
    [copy] = team.add("d", 1, "more/train", ALTERATIONS["mirrored"](scene(held)))
    keys = {sample.key for sample in labelmerge.open_dataset(team.recipe, split="train")}
    assert len(keys) == 1003
    assert f"more-d_{copy}" not in keys


@pytest.mark.parametrize("holdout", [{}, {"holdout": 0.5}])
def test_a_known_copy_stays_out_when_files_of_one_size_swap_their_names(holdout, tmp_path):
    team = Team(tmp_path, sources=[{}, {"root": "more", "name": "more", **holdout}])
    (tmp_path / "own.yaml").write_text(POLICY.replace(".jpg", ".bmp"))
    team.add("v", 1, "data/val"), team.add("t", 1, "data/train", ALTERATIONS["mirrored"](scene(1)))
    team.add("t", 1, "data/train"), team.add("a", 1, "more/train"), team.add("b", 1, "more/train")
    for path in list(tmp_path.rglob("*.jpg")):
        Image.open(path).save(path.with_suffix(".bmp"))
        path.unlink()
    assert team.mixed().keys() == {1, 3, 4, 5}
    copy, other = (tmp_path / f"data/train/images/t/{number}.bmp" for number in (2, 3))
    copy.rename(aside := tmp_path / "aside"), other.rename(copy), aside.rename(other)
    assert team.opened().keys() == {1, 2, 4, 5}


@pytest.mark.filterwarnings("ignore::labelmerge.DataWarning")
@pytest.mark.parametrize("arrives_later", [False, True])
@pytest.mark.parametrize("run", [Team.mixed, Team.opened])
def test_a_roboflow_copy_stays_out_of_train_when_its_val_original_is_deleted(run, arrives_later, tmp_path):
    def upload(drive, name):
        [number] = team.add(drive)
        for path in list(tmp_path.glob(f"data/*/{drive}/{number}.*")):
            path.rename(path.with_stem(copy_of(name, number)))
        return number

    team = Team(tmp_path, holdout=0.5)
    drives = {upload(drive, f"000{n}_jpg"): drive for n, drive in enumerate("aabb", 1)}
    before = run(team)
    held, trained = min(in_val(before)), drives[min(before.keys() - in_val(before))]
    if not arrives_later:
        assert upload(trained, f"000{held}_jpg") not in run(team)
    for path in list(tmp_path.glob(f"data/*/*/000{held}_jpg.rf.*{held}.*")):
        path.unlink()
    if arrives_later:
        run(team)
        upload(trained, f"000{held}_jpg")
    assert run(team).keys() == run(team).keys() == before.keys() - {held}
    (tmp_path / "own.yaml").write_text(f"{POLICY}namesakes: different\n")
    assert run(team)[5][0] == "train"


@pytest.mark.parametrize("alteration", ALTERATIONS)
def test_a_copy_in_a_converted_folder_leaves_train(alteration, tmp_path):
    team = Team(tmp_path)
    team.add("a", 2, "bench/val")
    team.add("b", 1, "theirs")
    team.add("b", 1, "theirs", ALTERATIONS[alteration](scene(2)))
    labelmerge.convert(tmp_path / "own.yaml", "cityscapes", tmp_path / "theirs", tmp_path / "folder", images="copy")
    shutil.rmtree(tmp_path / "theirs")
    team.write_recipe([{"root": "bench"}, {"src": "folder", "root": []}])
    assert {number: split for number, (split, _) in team.mixed().items()} == {1: "val", 2: "val", 3: "train"}


def test_blank_photographs_and_equal_masks_take_no_frame_out(tmp_path):
    team = Team(tmp_path)
    for root in "data/train", "data/val":
        team.add("a", 1, root, Image.new("RGB", (96, 64)))
        team.add("a", 1, root)
    shutil.copyfile(tmp_path / "data/val/masks/a/4.png", tmp_path / "data/train/masks/a/2.png")
    assert team.mix().info.frames == {"train": 2, "val": 2}
    assert len(labelmerge.open_dataset(tmp_path / "own.yaml", tmp_path / "data")) == 4
    assert [(pair.same, pair.left_out) for pair in labelmerge.audit(team.recipe).duplicates] == [("mask", False)]
