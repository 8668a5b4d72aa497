"""A draft reads each scene once and with its own photograph, whatever copies lie around it."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from labelmerge.jobs.draft import write_draft
from tests.jobs.strangers import check_first_attempt, mask, photograph, save

ALL, TRAIN, VAL = range(8), range(5), range(5, 8)
DIVIDED = dict.fromkeys(TRAIN, "train") | dict.fromkeys(VAL, "val")
WHOLE = dict.fromkeys(ALL, "train")


def frames(folder, numbers=ALL, name=str, size=None, style="ids"):
    files = {f"{folder}masks/{name(n)}.png": mask(n, style) for n in numbers}
    files |= {f"{folder}images/{name(n)}.jpg": photograph(n) for n in numbers}
    return {path: image.resize(size, Image.NEAREST) if size else image for path, image in files.items()}


def written(tmp_path, files):
    for path, content in files.items():
        save(tmp_path / "set", path, content)
    return tmp_path / "set"


def drafted(tmp_path, files):
    return write_draft(written(tmp_path, files), tmp_path / "own.yaml")


def fold(number, val):
    return frames(f"fold{number}/train/", set(ALL) - set(val)) | frames(f"fold{number}/val/", val)


SPLIT = frames("train/", TRAIN) | frames("val/", VAL)
TILES = frames("train/", TRAIN, "north_{}".format) | frames("val/", VAL, "north_{}".format)
CORNER = Image.fromarray(np.tri(64, 96, dtype=np.uint8) * 255)
IN_TWO_FORMATS = frames("", TRAIN) | {f"masks/{n}.png": mask(n, "ids") for n in VAL}
IN_TWO_FORMATS |= {f"images/{n}.tif": photograph(n) for n in range(4, 8)}
NAMED_FOR_TEST = frames("", TRAIN) | frames("", VAL, "test_{}".format)
COPIES = {
    "the originals of renamed frames": (SPLIT | frames("raw/", name=lambda n: f"IMG_{n + 50}"), DIVIDED),
    "only val is copied out": (frames("") | frames("val/", VAL), DIVIDED),
    "test is val": (SPLIT | frames("test/", VAL), DIVIDED),
    "a small part": (frames("data/") | frames("data_small/", range(3)), WHOLE),
    "a shrunk copy": (frames("raw/") | frames("processed/", size=(48, 32)), WHOLE),
    "folds": (fold(0, VAL) | fold(1, range(3)) | fold(2, range(3, 5)), DIVIDED),
    "the scene that tiles were cut from": (TILES | frames("raw/", [20], lambda _: "north", (192, 128)), DIVIDED),
    "the field of view": (frames("") | {f"labels/{n}.png": CORNER for n in ALL}, WHOLE),
    "photographs in two formats": (IN_TWO_FORMATS, WHOLE),
    "test in the name of a drive": (frames("", TRAIN) | frames("", VAL, "test_drive_{}".format), WHOLE),
    "a list that overrules the names": (NAMED_FOR_TEST | {"train.txt": "0\n1\n2\n3\n4\ntest_5\ntest_6\ntest_7"}, WHOLE),
    "ids with and without a palette": (frames("", TRAIN) | frames("", VAL, style="palette"), WHOLE),
}


@pytest.mark.parametrize("name", COPIES)
def test_each_scene_is_read_once(tmp_path, name):
    files, splits = COPIES[name]
    check_first_attempt(written(tmp_path, files), splits, "ids")


def test_held_out_scenes_are_read_beside_tiles_of_the_same_numbers(tmp_path):
    tiles = frames("patches/", TRAIN, lambda n: f"{5 + n % 3}_{n}")
    assert drafted(tmp_path, tiles | frames("data/test/", VAL, size=(192, 128))).trial.frames == {"train": 5, "test": 3}


def test_jpeg_masks_of_no_known_name_are_read_beside_other_masks(tmp_path):
    files = {f"test/y/{n}.jpg": mask(n, "binary") for n in VAL} | {f"test/x/{n}.jpg": photograph(n) for n in VAL}
    assert drafted(tmp_path, files | frames("train/", TRAIN, style="binary")).trial.frames == {"train": 5, "test": 3}


def test_copied_photographs_with_other_labels_are_a_fault(tmp_path):
    relabelled = frames("v1/", TRAIN) | {f"v1/masks/{n}.png": mask(n + 9, "ids") for n in TRAIN}
    (fault,) = drafted(tmp_path, frames("v2/") | relabelled).trial.faults
    assert "has other labels for the same photograph" in str(fault)


def test_drives_whose_masks_are_all_empty_are_no_copies(tmp_path):
    files = {f"drive{d}/masks/{n}.png": Image.new("L", (96, 64)) for d in (1, 2) for n in TRAIN}
    assert drafted(tmp_path, files).trial.frames == {"train": 10}


def test_an_empty_mask_named_like_a_copy_stays_if_it_has_its_own_photograph(tmp_path):
    files = frames("") | {"images/0 (1).jpg": photograph(20), "masks/0 (1).png": mask(0, "ids")}
    assert drafted(tmp_path, files).trial.frames == {"train": 9}


def test_a_picture_elsewhere_is_no_photograph_of_the_mask_with_its_number(tmp_path):
    files = frames("data/") | {f"data/masks/{n}.png": mask(n, "ids") for n in (8, 9)}
    trial = drafted(tmp_path, files | {"k9.jpg": photograph(20), "k12.jpg": photograph(21)}).trial
    assert (trial.without_photograph, trial.faults) == (["8", "9"], [])


@pytest.mark.parametrize("opacity", [0.15, 0.5])
def test_previews_are_told_from_photographs_whose_edges_follow_the_masks(tmp_path, opacity):
    files = {}
    for n in TRAIN:
        plain = Image.blend(photograph(n), mask(n, "greys").convert("RGB"), 0.6)
        preview = Image.blend(plain, mask(n, "colours"), opacity)
        files |= {f"gt/{n}.png": mask(n, "ids"), f"z/{n}.png": plain, f"b/{n}.png": preview}
    assert drafted(tmp_path, files).findings.layout["images"] == "z/{key}.png"


def test_grey_photographs_beside_the_masks_win_over_namesakes_elsewhere(tmp_path):
    files = {f"videos/a/{n}.jpg": photograph(20 + n) for n in TRAIN}
    for n in TRAIN:
        files |= {f"data/masks/{n}.png": mask(n, "ids"), f"data/images/{n}.jpg": photograph(n).convert("L")}
    assert drafted(tmp_path, files).findings.layout["images"] == "data/images/{key}.jpg"


def test_numbered_test_sets_that_name_their_frames_alike_are_all_read(tmp_path):
    files = {}
    for home, own, first in ("train", "", 0), ("test1", "east/", 10), ("test2", "west/", 20):
        for n in range(4):
            files[f"{home}/masks/{own}{n}.png"] = mask(first + n, "ids")
            files[f"{home}/images/{own}{n}.jpg"] = photograph(first + n)
    trial = drafted(tmp_path, files).trial
    assert (trial.frames, trial.faults) == ({"train": 4, "test": 8}, [])
    assert all(ref.image.folder == ref.file.folder.replace("/masks", "/images") for ref in trial.listing.refs)


def test_a_mask_whose_name_ends_in_image_is_still_a_mask(tmp_path):
    files = frames("data/") | {"data/masks/oil-spill-image.png": mask(9, "ids")}
    trial = drafted(tmp_path, files).trial
    assert (trial.without_photograph, trial.faults) == (["oil-spill-image"], [])


def blobs(number):
    image, places = Image.new("L", (400, 240)), np.random.default_rng(number).integers(0, 180, (2, 2))
    for value, (left, top) in enumerate(places.tolist(), 1):
        ImageDraw.Draw(image).ellipse([2 * left, top, 2 * left + 50, top + 50], fill=value)
    return image


@pytest.mark.parametrize(("first", "second", "count"), [("rain", "sun", 16), ("road", "car", 8)])
def test_folders_of_other_scenes_are_drives_unless_they_name_classes(tmp_path, first, second, count):
    files = {f"{name}/gt/{n}.png": blobs(n + start) for name, start in ((first, 0), (second, 50)) for n in ALL}
    findings, _, trial = drafted(tmp_path, files)
    assert (trial.frames.total(), findings.has_open_masks) == (count, count == 8)


@pytest.mark.parametrize(
    ("masks", "numbers", "problem"),
    [
        ("masks/{}.png", range(11), "the masks count from 0 and the photographs from 1"),
        ("PixelLabelData/Label_{}.png", range(1, 12), "MATLAB numbers its masks by the order of the photographs"),
    ],
)
def test_numbers_that_may_mean_other_frames_are_a_fault(tmp_path, masks, numbers, problem):
    files = {masks.format(n): mask(n, "ids") for n in numbers}
    (fault,) = drafted(tmp_path, files | {f"images/{n}.jpg": photograph(n) for n in range(1, 12)}).trial.faults
    assert problem in str(fault)


def test_matlabs_numbers_are_trusted_if_the_photographs_sort_by_them(tmp_path):
    files = {f"PixelLabelData/Label_{n}.png": mask(n, "ids") for n in range(1, 12)}
    trial = drafted(tmp_path, files | {f"images/{n:02}.jpg": photograph(n) for n in range(1, 12)}).trial
    assert (trial.faults, trial.without_photograph) == ([], [])
