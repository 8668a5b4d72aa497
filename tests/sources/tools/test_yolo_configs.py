"""The ways in which Ultralytics and Darknet name splits and classes."""

import numpy as np
import pytest

from labelmerge import DataError, open_dataset
from labelmerge.jobs.draft import write_draft
from tests.laws.exports import CLASSES, Shot, converted, policy, put, yolo

NAMES = f"names: {list(CLASSES)}\n"


@pytest.fixture
def read(tmp_path):
    """Writes frame 0 into data/a and frame 1 into data/b, with these files. Returns their splits."""

    def read(files, folders=("a", "b"), layout="yolo"):
        for number, folder in enumerate(folders):
            yolo(tmp_path / "data" / folder, [Shot(number, f"f{number}", "car")], list(CLASSES))
            (tmp_path / "data" / folder / "classes.txt").unlink(missing_ok=True)
        for name, text in files.items():
            put(tmp_path / "data" / name, text)
        seen, _ = converted(policy(tmp_path, layout), tmp_path / "data", tmp_path / "out")
        assert {one.thing for one in seen.values()} == {"car"}
        return [seen[number].split for number in sorted(seen)]

    return read


@pytest.mark.parametrize(
    "config",
    [
        "train: a/images\nval: b/images",
        "train: a\nvalid: b",
        "train: [a/images]\nvalidation: [b/images]",
        "train: ../a/images\nval: ../b/images",
        "path: ../datasets/data\ntrain: a/images\nval: b/images",
        "path: /mnt/old/set\ntrain: a/images\nval: b/images\ntest:",
        "train: /content/drive/set/a/images\nval: /content/drive/set/b/images",
        "train: C:\\set\\a\\images\nval: C:\\set\\b\\images",
        "train: lists/one.txt\nval: /mnt/old/set/lists/two.txt",
    ],
)
def test_ultralytics(read, config):
    lists = {"lists/one.txt": "./a/images/f0.jpg", "lists/two.txt": "/mnt/old/set/b/images/f1.jpg"}
    assert read({"data.yaml": NAMES + config, **(lists if "lists" in config else {})}) == ["train", "val"]


def test_darknet(read):
    files = {
        "obj.data": "classes = 3\ntrain = data/one.txt\nvalid = data/two.txt\nnames = data/obj.names",
        "obj.names": "\n".join(CLASSES),
        "one.txt": "data/a/images/f0.jpg",
        "two.txt": "data/b/images/f1.jpg",
    }
    assert read(files) == ["train", "val"]


def test_the_folders_of_cvats_export(read):
    assert read({"obj.names": "\n".join(CLASSES)}, ["obj_train_data", "obj_valid_data"]) == ["train", "val"]


def test_a_config_counts_over_the_names_of_folders(read):
    assert read({"data.yaml": f"{NAMES}train: train\nval: test"}, ["train", "test"]) == ["train", "val"]


def test_a_config_in_a_folder_of_its_own(read):
    assert read({"cfg/streets.yaml": f"{NAMES}path: ..\ntrain: a/images\nval: b/images"}) == ["train", "val"]


@pytest.mark.parametrize("val", ["c/images", "/mnt/old/c/images", "missing.txt"])
def test_a_split_that_finds_nothing_is_an_error(read, val):
    with pytest.raises(DataError, match=r"its val split finds nothing.*splits: \{val: null\}"):
        read({"data.yaml": f"{NAMES}train: a/images\nval: {val}"})


def test_the_policy_can_do_without_a_split(read):
    layout = "{reader: yolo, options: {splits: {val: null}}}"
    assert read({"data.yaml": f"{NAMES}train: [a, b]\nval: c"}, layout=layout) == ["train", "train"]


def test_a_val_folder_whose_export_calls_everything_train_is_an_error(read):
    with pytest.raises(DataError, match="lies in the folder 'val'"):
        read({"obj.names": "\n".join(CLASSES)}, ["train/obj_train_data", "val/obj_train_data"])


def test_a_config_holds_only_for_the_folder_that_its_path_names(tmp_path):
    orders = {"jan": ["road", "car", "person"], "feb": ["person", "road", "car"]}
    for first, (name, order) in zip((0, 2), orders.items(), strict=True):
        for number, folder in enumerate("ab", first):
            yolo(tmp_path / f"data/{name}/{folder}", [Shot(number, f"f{number}", "car")], order)
            (tmp_path / f"data/{name}/{folder}/classes.txt").unlink()
        put(tmp_path / f"data/{name}.yaml", f"path: /old/{name}\ntrain: a/images\nval: b/images\nnames: {order}")
    seen, _ = converted(policy(tmp_path, "yolo"), tmp_path / "data", tmp_path / "out")
    assert [(seen[number].thing, seen[number].split) for number in range(4)] == [("car", "train"), ("car", "val")] * 2


def test_a_config_may_test_on_its_val_frames(read):
    assert read({"data.yaml": f"{NAMES}train: a\nval: b\ntest: b"}) == ["train", "val"]


@pytest.mark.parametrize(
    ("layout", "split"), [("yolo", "train"), ("{reader: yolo, options: {splits: {val: val}}}", "val")]
)
def test_a_config_may_train_on_an_old_val_folder_unless_the_policy_objects(read, layout, split):
    config = f"{NAMES}train: [jan/train, jan/val]\nval: feb/val"
    assert read({"data.yaml": config}, ["jan/train", "jan/val", "feb/val"], layout) == ["train", split, "val"]


BATCH = {"jan/classes.txt": "car\nroad", "jan/labels/a.txt": "0 0 0 1 0 1 1 0 1", "jan/images/a.png": np.zeros((4, 4))}


@pytest.mark.parametrize(
    "config",
    [
        {"data.yaml": "names: [road, car]"},
        {"data.yaml": "names: [road, car]\ntrain: jan/images"},
        {"data.yaml": "names: [road, car]\ntrain: train.txt", "train.txt": "./jan/images/a.png"},
        {"obj.data": "classes = 2\nnames = data/obj.names", "obj.names": "road\ncar"},
    ],
)
def test_the_policy_chooses_between_a_list_and_a_config_that_differ(export, config):
    with pytest.raises(DataError, match=r"classes\.txt: says that 0 is 'car', but .* says 'road'.*names: nearest"):
        export("yolo", BATCH | config)
    assert [export("yolo", {}, names=names).ids()[1, 1] for names in ("nearest", "config")] == [2, 1]


@pytest.mark.parametrize(
    "config",
    [
        {"data.yaml": "names: [Car, Road]"},
        {"data.yaml": "names: [car, person]"},
        {
            "data.yaml": "names: [road, car]\ntrain: feb/images\nval: feb/other",
            **{f"feb/{folder}/{folder}.txt": "1 0 0 1 0 1 1 0 1" for folder in ("labels", "other")},
            "feb/images/labels.png": np.ones((4, 4)),
            "feb/other/other.png": np.full((4, 4), 2),
        },
    ],
    ids=["spelling", "unused number", "other frames"],
)
def test_a_config_that_gives_these_labels_no_other_class_is_no_rival(export, config):
    opened = export("yolo", BATCH | config)
    ref = next(ref for ref in [*opened.listing.refs, *opened.listing.left_out] if ref.file.name == "a.txt")
    assert opened.listing.source.contents(ref) == [("car", "areas")]


def test_a_draft_asks_whose_names_count_and_has_the_labels_for_both(export, tmp_path):
    export("yolo", BATCH | {"data.yaml": "names: [person, road]"}, names="nearest")
    findings, draft, _ = write_draft(export.root, path := tmp_path / "draft.yaml")
    assert (findings.open_options, findings.faults) == (["names"], [])
    for names, expected in ("nearest", 13), ("config", 11):
        path.write_text(draft.text.replace("names: '?'", f"names: {names}"))
        assert open_dataset(path, export.root, "cityscapes")[0].semantic[1, 1] == expected


@pytest.mark.parametrize("has_photographs", [False, True])
def test_folders_of_labels_that_cannot_be_joined_are_refused_with_advice_that_works(export, has_photographs):
    files = {
        f"{task}/labels/{split}/{split[0]}.txt": f"{2 if has_photographs else number} 0 0 1 0 1 1 0 1"
        for number, task in enumerate(["roads", "cars"], 1)
        for split in ("train", "val")
    }
    if has_photographs:
        files |= {"images/train/t.png": np.zeros((4, 4)), "images/val/v.png": np.ones((4, 4))}
    with pytest.raises(DataError, match=r'`annotations: "cars/\*"`.*`annotations: "roads/\*"`'):
        raise export("yolo", files, size=[4, 4]).listing.faults[0]
    chosen = export("yolo", files, size=[4, 4], annotations="cars/*")
    assert not chosen.listing.faults
    assert [(ref.split, chosen.ids(key).max()) for key, ref in chosen.refs.items()] == [("train", 2), ("val", 2)]


def test_batches_without_photographs_that_number_their_frames_alike_are_counted(export):
    listing = export("yolo", {f"{x}/labels/0.txt": "1 0 0 1 0 1 1" for x in "ab"}, size=[4, 4]).listing
    assert (len(listing.refs), listing.faults) == (2, [])
    assert [count for note, count in listing.notes.items() if "another folder of labels" in note] == [2]


def test_a_folder_of_any_name_adds_the_labels_of_further_photographs(read, tmp_path):
    yolo(tmp_path / "data/old", [Shot(2, "f2", "car")], list(CLASSES))
    (tmp_path / "data/old/labels").rename(tmp_path / "data/old/annotations")
    assert read({"data.yaml": NAMES, "backup/f0.txt": "0 0.5 0.5 0.2 0.2"}) == ["train"] * 3
