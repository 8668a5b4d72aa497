"""A policy that a person wrote, or whose data has grown, is held against the files just as a draft is."""

import json

import pytest

import labelmerge
from labelmerge.errors import DataError
from labelmerge.sources.registry import open_source
from tests.jobs.strangers import mask, photograph, save
from tests.jobs.test_draft_own_splits import embedding
from tests.jobs.test_draft_repositories import LABELME

MASKS = {"masks": "masks/{key}.png", "images": "images/{key}.jpg"}


def frames(tmp_path, files, layout):
    for path, content in files.items():
        save(tmp_path / "set", path, content)
    labels = [{"id": number, "name": name} for number, name in enumerate(["sky", "road", "car"])]
    policy = {"name": "own", "over": "street", "otherwise": "unlabeled", "labels": labels, "layout": layout}
    (tmp_path / "own.yaml").write_text(json.dumps(policy))
    return {ref.key: ref for ref in open_source(tmp_path / "own.yaml", [tmp_path / "set"]).refs}


def labelme(**options):
    return {"reader": "labelme", "options": options}


@pytest.mark.parametrize("shifted", [range(12), range(9, 12), range(3)], ids=["all", "the last", "the first"])
@pytest.mark.parametrize("options", [{}, {"images": "*.jpg"}])
def test_renumbered_photographs_are_not_taken_for_the_embedded_ones(tmp_path, shifted, options):
    files = {f"{n}.json": embedding(n)[1] for n in range(12)}
    files |= {f"{n}.jpg": embedding(n + (n in shifted))[0] for n in range(12)}
    with pytest.raises(DataError, match=r"embeds another picture.*`embedded: always`"):
        frames(tmp_path, files, labelme(**options))
    assert frames(tmp_path, {}, labelme(embedded="never"))["9"].image.folder == str(tmp_path / "set")
    assert frames(tmp_path, {}, labelme(embedded="always"))["9"].image.folder.endswith("9.json")


def test_a_resaved_photograph_is_still_the_embedded_one(tmp_path):
    files = {f"{n}.json": embedding(n)[1] for n in range(4)} | {f"{n}.png": embedding(n)[0] for n in range(4)}
    assert [ref.image.name for ref in frames(tmp_path, files, labelme()).values()] == [f"{n}.png" for n in range(4)]


def drive(labels, images):
    return {f"{labels}/{n}.json": LABELME for n in range(3)} | {f"{images}/{n}.jpg": photograph(n) for n in range(3)}


@pytest.mark.parametrize(
    ("labels", "images"),
    [
        ("labels/rain", "images/sun"),
        ("labels/berlin", "images/munich"),
        ("berlin/annotations", "munich/frames"),
        ("night", "day"),
        ("labels/town_rain", "images/town_sun"),
    ],
)
def test_numbered_photographs_of_a_drive_of_another_name_need_a_choice(tmp_path, labels, images):
    with pytest.raises(DataError, match="of another drive"):
        frames(tmp_path, drive(labels, images), labelme())
    assert all(ref.image for ref in frames(tmp_path, {}, labelme(images=f"{images}/*")).values())


@pytest.mark.parametrize(
    ("labels", "images"),
    [
        ("labels/rain_fixes", "images/rain"),
        ("labels/labelme", "images/berlin"),
        ("labels/final", "images/berlin"),
        ("labels/berlin", "images/raw"),
        ("labels/train", "images/berlin"),
        ("alice", "berlin"),
    ],
)
def test_names_that_are_of_no_other_drive_keep_their_photographs(tmp_path, labels, images):
    assert all(ref.image for ref in frames(tmp_path, drive(labels, images), labelme()).values())


@pytest.mark.parametrize(
    ("pattern", "numbers", "problem"),
    [
        ("masks/{key}.png", range(11), "the masks count from 0 and the photographs from 1"),
        ("PixelLabelData/Label_{key}.png", range(1, 12), "MATLAB numbers its masks"),
    ],
)
def test_masks_whose_numbers_may_mean_other_frames_need_a_statement(tmp_path, pattern, numbers, problem):
    files = {pattern.format(key=n): mask(n, "ids") for n in numbers}
    files |= {f"images/{n}.jpg": photograph(n) for n in range(1, 12)}
    with pytest.raises(DataError, match=f"{problem}.*`numbering: same`"):
        frames(tmp_path, files, MASKS | {"masks": pattern})
    assert frames(tmp_path, {}, MASKS | {"masks": pattern, "numbering": "same"})["2"].image.name == "2.jpg"


@pytest.fixture(params=["masks", "labelme"])
def splits(request, tmp_path):
    """Returns a function that adds frames of some names, and reads the splits of all by the given rules."""

    def read(names, **rules):
        options = {"split_keys": rules} if rules else {}
        if request.param == "masks":
            files, layout = {f"masks/{name}.png": mask(n, "ids") for n, name in enumerate(names)}, MASKS | options
        else:
            files, layout = {f"{name}.json": LABELME for name in names}, labelme(**options)
        return {key: ref.split for key, ref in frames(tmp_path, files, layout).items()}

    return read


def test_frames_that_are_named_for_val_do_not_go_into_train(splits):
    with pytest.raises(DataError, match=r'2 frames .* such as \'val_1\'.*`split_keys: \{val: \["val\*"\]\}`'):
        splits(["train_1", "val_1", "val_2"])
    assert splits([], val=["val*"]) == {"train_1": "train", "val_1": "val", "val_2": "val"}
    assert set(splits([], train="*").values()) == {"train"}


def test_a_split_that_arrives_later_is_noticed(splits):
    assert splits(["train_1", "val_1"], val="val*")["val_1"] == "val"
    with pytest.raises(DataError, match="such as 'test_1'"):
        splits(["test_1", "test_2"], val="val*")
    read = splits([], val="val*", train="*")
    assert read == {"train_1": "train", "test_1": "train", "test_2": "train", "val_1": "val"}


@pytest.mark.parametrize("names", [["a", "test_1", "test_2"], ["val_1", "val_2"], ["a", "valley_1", "valley_2"]])
def test_names_that_divide_nothing_are_no_splits(splits, names):
    assert splits(names) == dict.fromkeys(names, "train")


def test_resaved_originals_beside_the_splits_do_not_put_val_into_train(tmp_path):
    stems = {n: [f"{'val' if n > 3 else 'train'}/f{n}.jpg", f"raw/shot{n}.png"] for n in range(6)}
    files = {path: embedding(n)[0] for n, paths in stems.items() for path in paths}
    frames(tmp_path, files | {f"{path[:-4]}.json": LABELME for path in files}, labelme())
    with pytest.warns(UserWarning, match="val or test has their photograph"):
        train = labelmerge.open_dataset(tmp_path / "own.yaml", tmp_path / "set", split="train")
    assert {sample.key for sample in train} == {f"{start}{n}" for start in ("f", "shot") for n in range(4)}
