"""Saving a converted mask again never moves a score: it is the same, or scoring stops."""

import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import labelmerge
from labelmerge.encodings.set_chunk import is_our_encoding
from labelmerge.masks import Runs, encode_png
from tests.helpers import contents, pixels

ROAD, SOLID, DASHED, CAR = range(4)
# Mapillary's road, marking of any kind, car and unlabeled.
FRAMES = {"a": [[13, 13, 24, 24], [55, 55, 65, 13]], "b": [[13, 55, 65, 65], [13, 13, 13, 13]]}
PREDICTED = {"a": [[ROAD, ROAD, CAR, DASHED], [CAR, CAR, CAR, ROAD]], "b": [[ROAD, CAR, CAR, CAR], [ROAD] * 4]}
CAR_IOU = 3 / 4  # the car on a marking is false, and those on unlabeled pixels do not count


def save(path, rows, dtype=np.uint8):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.array(rows, dtype)).save(path)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("resaving")
    labels = "".join(
        f"  - {{id: {n}, name: {x}}}\n" for n, x in enumerate(["road", "solid line", "dashed line", "car"])
    )
    (folder / "t.yaml").write_text(f"name: t\nover: street\notherwise: unlabeled\nlabels:\n{labels}")
    for key, rows in FRAMES.items():
        save(folder / f"mvd/validation/instances/{key}.png", np.array(rows) * 256, np.uint16)
        save(folder / f"pred/{key}.png", PREDICTED[key])
    labelmerge.convert("mvd-v1.2", folder / "t.yaml", folder / "mvd", folder / "gt", workers=1)
    return folder


def resave(path, how="pillow"):
    if how == "pillow":
        Image.fromarray(pixels(path)).save(path)
    elif (data := path.read_bytes())[37:41] == b"lmST":  # as a tool that only strips metadata
        path.write_bytes(data[:33] + data[45 + int.from_bytes(data[33:37]) :])


def car_iou(made, gt, **options):
    scores = labelmerge.evaluate(gt, made / "pred", "semantic", pred_ids="train", workers=1, **options).as_json()
    return next(row["iou"] for row in scores["classes"] if row["name"] == "car")


def as_released(folder):
    """Leaves the folder as earlier releases wrote it, with its sets only in the masks."""
    shutil.rmtree(folder / "open-sets")


MASKS = [f"{kind}/val/{key}.png" for kind in ("semantic", "panoptic") for key in FRAMES]
PARTS = st.sampled_from(["", "semantic/val", "panoptic/val", "panoptic/val.json", "zip"])


@given(st.sets(st.sampled_from(MASKS)), st.sampled_from(["pillow", "strip"]), PARTS, st.booleans(), st.booleans())
def test_the_score_stays_or_scoring_stops(made, tmp_path_factory, resaved, how, part, hidden, released):
    gt = shutil.copytree(made / "gt", tmp_path_factory.mktemp("copy") / "gt")
    for path in resaved:
        resave(gt / path, how if hidden or not released else "pillow")
    if not hidden:
        shutil.rmtree(gt / ".labelmerge")
    if released:
        as_released(gt)
    named = shutil.make_archive(gt, "zip", gt) if part == "zip" else gt / part
    lost = {key for key in FRAMES if {f"semantic/val/{key}.png", f"panoptic/val/{key}.png"} <= resaved}
    if released and lost - ({"b"} if how == "strip" and hidden else set()):  # b has no chunk to strip
        with pytest.raises(labelmerge.DataError, match="drops the label sets"):
            car_iou(made, named)
    else:
        assert car_iou(made, named) == CAR_IOU


@pytest.mark.parametrize("released", [False, True])
def test_a_corrected_mask_keeps_the_sets_of_what_it_still_ignores(made, tmp_path, released):
    gt = shutil.copytree(made / "gt", tmp_path / "gt")
    if released:
        as_released(gt)
    save(gt / "semantic/val/a.png", [[ROAD, ROAD, 255, DASHED], [CAR, CAR, CAR, ROAD]])
    assert car_iou(made, gt, prefer="semantic") == 4 / 5
    again = labelmerge.convert(made / "t.yaml", made / "t.yaml", gt, tmp_path / "again", prefer="semantic", workers=1)
    assert car_iou(made, again.folder) == 4 / 5


def test_panoptic_files_that_were_copied_out_score_right_or_stop(made, tmp_path):
    copied = shutil.copytree(made / "gt/panoptic", tmp_path / "elsewhere")
    assert car_iou(made, copied / "val.json") == CAR_IOU
    resave(copied / "val/a.png")
    with pytest.raises(labelmerge.DataError, match=r"a\.png: was saved by another program"):
        car_iou(made, copied / "val.json")


def test_a_mask_whose_sets_are_lost_trains_and_is_neither_scored_nor_converted(made, tmp_path):
    gt = shutil.copytree(made / "gt", tmp_path / "gt")
    as_released(gt)
    for path in MASKS:
        resave(gt / path)
    data = labelmerge.open_dataset(gt)
    with pytest.warns(labelmerge.DataWarning, match="label sets were lost"):
        assert data[0].semantic.tolist() == [[ROAD, ROAD, 255, 255], [CAR, CAR, 255, ROAD]]
    with pytest.raises(labelmerge.DataError, match="drops the label sets"):
        data.scorer().update(pred=np.array(PREDICTED["a"]), gt=data[0])
    with pytest.raises(labelmerge.DataError, match="drops the label sets"):
        labelmerge.convert(made / "t.yaml", made / "t.yaml", gt, tmp_path / "again", workers=1)


def test_a_rerun_adds_the_archive_and_mends_a_damaged_one(made, tmp_path):
    gt = shutil.copytree(made / "gt", tmp_path / "gt")
    (gt / "open-sets/val.zip").write_bytes(b"PK")
    with pytest.raises(labelmerge.DataError, match="not a complete zip archive"):
        car_iou(made, gt)
    for _ in range(2):
        assert labelmerge.convert("mvd-v1.2", made / "t.yaml", made / "mvd", gt, workers=1).kept == 2
        assert contents(gt / "open-sets") == contents(made / "gt/open-sets")
        as_released(gt)


def test_without_such_sets_nothing_is_added_and_a_resaved_mask_scores(made, tmp_path):
    gt = labelmerge.convert("mvd-v1.2", "wd2eval", made / "mvd", tmp_path / "gt", workers=1).folder
    assert not (gt / "open-sets").exists()
    for path in MASKS:
        resave(gt / path)
    assert labelmerge.evaluate(gt, gt, "semantic", workers=1).as_json()["miou"] == 1


@given(st.integers(0, 10**6), st.integers(1, 60), st.integers(0, 9))
def test_our_encoding_is_told_from_zlibs(tmp_path_factory, seed, side, level):
    array = np.random.default_rng(seed).integers(0, 1 + seed % 255, (side, side), np.uint8)
    assert all(is_our_encoding(encode_png(Runs.from_array(array), None, kind)) for kind in ("grey8", "rgb"))
    Image.fromarray(array).save(path := tmp_path_factory.getbasetemp() / "mask.png", compress_level=level)
    assert not is_our_encoding(path.read_bytes())


def test_a_wide_label_had_a_set_in_earlier_releases_so_only_a_new_folder_scores(tmp_path):
    save(tmp_path / "viper/val/cls/001/a.png", [[3, 10]])  # road and infrastructure
    gt = labelmerge.convert("viper", "cityscapes", tmp_path / "viper", tmp_path / "gt", formats="semantic").folder
    resave(*gt.glob("semantic/val/*.png"))
    assert labelmerge.evaluate(gt, gt, "semantic", workers=1).as_json()["miou"] == 1
    as_released(gt)
    with pytest.raises(labelmerge.DataError, match="drops the label sets"):
        labelmerge.evaluate(gt, gt, "semantic", workers=1)
