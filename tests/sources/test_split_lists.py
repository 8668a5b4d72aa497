"""Lists with flags or pairs, tables of splits and placeholders, for every reader."""

import json
import random
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
import yaml

from labelmerge import DataError
from labelmerge.files.file import File
from labelmerge.sources.registry import open_source
from tests.laws.exports import CLASSES, WRITERS, Shot, policy, put

ALL_TRAIN = ["train"] * 4
LAST_TWO = ["train", "train", "val", "val"]
TABLE = "image_id,split\n0,train\n1,train\n2,val\n3,val\n"


@pytest.fixture
def layout():
    return "masks"


@pytest.fixture
def scan(layout, tmp_path):
    """Lists the frames 0 to 3 with these files beside them, and returns their splits."""
    data = tmp_path / "data"
    WRITERS[layout](data, [Shot(number, str(number), "car") for number in range(4)], list(CLASSES))

    def scan(files, zipped=False, source=layout):
        for name, content in files.items():
            put(data / name, content if isinstance(content, str) else json.dumps(content))
        root = shutil.make_archive(tmp_path / "all", "zip", data) if zipped else data
        listing = open_source(policy(tmp_path, source), [root])
        if listing.faults:
            raise listing.faults[0]
        scan.notes = listing.notes
        return [ref.split for ref in sorted(listing.refs, key=lambda ref: ref.key)]

    return scan


@pytest.mark.parametrize("layout", WRITERS)
def test_every_reader_passes_over_flags_and_refuses_another_frames_mask(scan):
    assert scan({"val.txt": "/images/2.jpg /masks/2.png 1 1 0 0\nimages/3.jpg masks/3.png 1"}) == LAST_TWO
    with pytest.raises(DataError, match=r"val\.txt.*'images/2\.jpg masks/3\.png' names different frames"):
        scan({"val.txt": "images/2.jpg masks/3.png"})


@pytest.mark.parametrize(
    "line",
    ["{} 1", "{} -1", "{}  0", "{},rain", "{}.jpg 1", "1 {}.jpg", "0,{0}.jpg,{0}.png", "images/{0} masks/{0} 1"],
)
def test_flags_and_row_numbers_name_no_frame(scan, line):
    assert scan({"val.txt": f"{line.format(2)}\n{line.format(3)}"}) == LAST_TWO


def test_the_flag_of_an_absent_frame_names_no_frame(scan):
    with pytest.raises(DataError, match="'gone 1' is no frame"):
        scan({"val.txt": "2\ngone 1"})


@pytest.mark.parametrize("line", ["0,3", "images/2 masks/3", "my set/2.jpg my set/3.png 1", "2.jpg\t3.png"])
def test_a_line_of_two_frames_is_refused(scan, line):
    with pytest.raises(DataError, match="names different frames"):
        scan({"val.txt": line})


def test_a_mask_with_a_spare_photograph_is_refused_but_a_second_camera_is_not(scan, tmp_path):
    shutil.copy(tmp_path / "data/images/0.jpg", tmp_path / "data/images/right.jpg")
    assert scan({"val.txt": "2\nimages/3.jpg images/right.jpg masks/3.png"}) == LAST_TWO
    with pytest.raises(DataError, match="names different frames"):
        scan({"val.txt": "images/right.jpg masks/3.png"})


@pytest.mark.parametrize("layout", WRITERS)
@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("files", [{"metadata.csv": TABLE}, {"splits.json": {"train": ["0", "1"], "val": ["2", "3"]}}])
def test_every_reader_follows_a_table(scan, files, zipped):
    assert scan(files, zipped) == LAST_TWO


@pytest.mark.parametrize(
    "files",
    [
        {"a.csv": "\ufeffID;File Name;Split\r\n3;0.jpg;Train\r\n2;1.jpg;Train\r\n1;2.jpg;Valid\r\n0;3.jpg;Valid\r\n"},
        {"meta/a.tsv": "frame\tlabel\tset\n0\t3\ttrain\n0\t2\ttrain\n1\t3\ttrain\n2\t0\tval\n3\t0\tval"},
        {"train.csv": TABLE},
        {"splits.json": {"about": "words " * 1000, "train": ["0", "1"], "val": ["2", "3"]}},
        {"a.csv": "sep=,\nOur split\n\n" + TABLE},
        {"splits.txt": "0.jpg train\n1.jpg train\n2.jpg val\n3.jpg val\n"},
        {"train_val_split.csv": "0,train\r\n1,train\r\n2,val\r\n3,val\r\n"},
        {"a.csv": TABLE + "7,test\n", "val.txt": "2\n3"},
        {"a.json": {str(number): split for number, split in enumerate(LAST_TWO)}},
        {"a.json": [{"image": f"{number}.jpg", "split": split} for number, split in enumerate(LAST_TWO)]},
        {"a.json": {"seed": 1, "splits": {"val": [{"image": "2.jpg"}, ["3.jpg", "3.png"]]}}},
        {"split.json": {"ratios": [1, 1], "train": [0, 1], "val": [2, 3]}},
    ],
)
def test_forms_of_tables(scan, files):
    assert scan(files) == LAST_TWO


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.csv": TABLE + "0,val"}, r"also a train frame.*splits: \{a\.csv: null\}"),
        ({"a.csv": TABLE.replace("val", "later")}, r"splits: \{later: "),
        ({"a.csv": "image,mask,split\n0.jpg,1.png,val"}, "names different frames"),
        ({"a.csv": "image,split\nother.jpg,val"}, "finds nothing"),
        ({"splits.json": [{"train": ["0"], "val": ["1"]}, {"train": ["1"], "val": ["0"]}]}, "also a train frame"),
        ({"splits.json": '{"train": ["0", '}, "not valid"),
        ({"splits.txt": "0 train\n1 later"}, "does not end in train"),
    ],
)
def test_a_table_that_cannot_be_followed_is_refused_until_the_policy_does_without(scan, files, message):
    with pytest.raises(DataError, match=message):
        scan(files)
    assert scan({}, source=f"{{masks: 'masks/{{key}}.png', splits: {{{min(files)}: null}}}}") == ALL_TRAIN


def test_other_tables_are_not_read(scan, monkeypatch):
    files = {
        "hazards.csv": "frame,blur\n2,high",
        "audit.csv": "class,id,source,split,pixels\ncar,2,own,val,9",
        "log.csv": "epoch,split,loss\n2,val,0.5",
        "cameras.csv": "frame,set\n2,left",
        "counts.json": {"train": [0, 1], "val": [2, 3]},
        "split_coco.json": {"info": {"split": "val"}, "images": [{"file_name": "2.jpg"}]},
    }
    read, original = [], File.read_bytes
    monkeypatch.setattr(File, "read_bytes", lambda file, *limit: read.append(file.name) or original(file, *limit))
    assert scan(files) == ALL_TRAIN
    assert files.keys().isdisjoint(read)


@pytest.mark.parametrize("layout", WRITERS)
def test_placeholders_and_tables_of_other_things_are_counted(scan):
    files = {
        "train_labels.txt": "Place the train labels here. \n",
        "val.txt": "Put 2 or 3 files in this folder.\nSee https://example.org/data",
        "scores.csv": "name,split,miou\nunet,val,0.5",
    }
    assert scan(files) == ALL_TRAIN
    assert scan.notes["files not taken for split lists since they name no frame, such as scores.csv"] == 3


def test_damaged_lists_and_tables_are_read_or_refused(scan, tmp_path):
    chance = random.Random(0)
    whole = {
        "a.csv": TABLE,
        "val.txt": "images/2.jpg masks/2.png 1\n3 -1",
        "splits.json": '{"a": {"train": ["0", ["1.jpg"]], "val": [2, {"image": "3"}]}}',
    }
    for _ in range(150):
        name = chance.choice(list(whole))
        text = list(whole[name])
        for _ in range(chance.randint(1, 4)):
            text[chance.randrange(len(text))] = chance.choice([*'",;\t\n\r\0 []{}/.1', "", "null", "split"])
        with suppress(DataError):
            assert set(scan({name: "".join(text)})) <= {"train", "val"}
        (tmp_path / "data" / name).unlink()


@pytest.mark.parametrize(
    ("heading", "cells", "expected"),
    [
        ("is_valid", "True True True True", ALL_TRAIN),
        ("isTrain", "1 1 0 0", LAST_TWO),
        ("is_test", "no no no yes", ["train", "train", "train", "test"]),
    ],
)
def test_a_column_of_true_and_false_states_splits(scan, heading, cells, expected):
    rows = "".join(f"{number}.jpg,{cell}\n" for number, cell in enumerate(cells.split()))
    assert scan({"labels.csv": f"image,{heading}\n{rows}"}) == expected


@pytest.mark.parametrize("valid", [1, 3])
def test_only_the_policy_says_whether_valid_frames_are_held_out(scan, tmp_path, valid):
    files = {"labels.csv": "image,isValid\n" + "".join(f"{number}.jpg,{number < valid}\n" for number in range(4))}
    with pytest.raises(DataError, match=r"labels\.csv.*only that they are usable.*splits: \{is_valid: "):
        scan(files)
    own = yaml.safe_load(Path(policy(tmp_path, "masks")).read_text())
    for split in ("val", "train"):
        own["layout"]["splits"] = {"is_valid": split}
        put(tmp_path / "own.yaml", yaml.safe_dump(own))
        refs = sorted(open_source(tmp_path / "own.yaml", [tmp_path / "data"]).refs, key=lambda ref: ref.key)
        assert [ref.split for ref in refs] == [split] * valid + ["train"] * (4 - valid)


def test_an_unclear_list_is_refused_where_its_frames_would_be_left_out_of_a_train_folder(tmp_path):
    WRITERS["masks"](tmp_path / "data/train", [Shot(number, str(number), "car") for number in range(4)], list(CLASSES))
    put(tmp_path / "data/labels.csv", "image,is_valid\n0.jpg,no\n1.jpg,yes\n2.jpg,yes\n3.jpg,yes\n")
    with pytest.raises(DataError, match=r"splits: \{is_valid: "):
        open_source(policy(tmp_path, "masks"), [tmp_path / "data"])


def test_a_list_that_may_hold_frames_out_is_refused_but_a_log_of_that_name_is_not(scan):
    assert scan({"eval.txt": "mIoU 0.71\nroad 0.98\n2 epochs"}) == ALL_TRAIN
    with pytest.raises(DataError, match=r"eval\.txt.*splits: \{eval: "):
        scan({"eval.txt": "2.jpg\n3.jpg"})


def test_a_list_that_lies_apart_names_a_frame_by_any_of_its_files(scan):
    rows = {"train": (0, 1), "val": (2, 3)}
    files = {
        f"csv/{x}.csv": "\n".join(f"data/xrays/{n}.png,data/masks/{n}.png" for n in own) for x, own in rows.items()
    }
    assert scan(files | {"csv/test.csv": "data/xrays/9.png,"}) == LAST_TWO


def test_a_list_that_lies_apart_is_not_passed_over_for_naming_absent_frames(scan):
    with pytest.raises(DataError, match=r"val\.txt.*'7\.jpg' is no frame"):
        scan({"index/val.txt": "3.jpg\n7.jpg\n8.jpg"})


def test_a_long_description_may_precede_the_splits_of_a_dataset_json(scan):
    assert scan({"dataset.json": {"about": "x" * 5000, "train": ["0", "1"], "val": ["2", "3"]}}) == LAST_TWO
