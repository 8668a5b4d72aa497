"""Pairing, and faulty submissions."""

import json
import shutil

import pytest
from PIL import Image

from labelmerge import DataError, UsageError, evaluate
from tests.submissions import CAR, ROAD, SKY, write_masks, write_panoptic

FRAMES = {"ulm_01": ([1, 1, 2, 2], {1: ROAD, 2: CAR}), "ulm_02": ([5, 5, 5, 0], {5: SKY})}
MASKS = {"ulm_01": [ROAD, ROAD, CAR, CAR], "ulm_02": [SKY] * 4}


@pytest.fixture
def gt(tmp_path):
    return write_panoptic(tmp_path / "gt.json", FRAMES)


def second(document):
    return document["annotations"][1]


def bare(document):
    del document["images"], document["categories"]


def string_ids(document):
    bare(document)
    for annotation, key in zip(document["annotations"], FRAMES, strict=True):
        annotation["image_id"] = key


@pytest.mark.parametrize(
    ("frames", "edit"),
    [
        (dict(reversed(FRAMES.items())), None),  # the same numbers mean other frames
        ({f"{key}_leftImg8bit": frame for key, frame in FRAMES.items()}, bare),
        ({f"{key.upper()}-my_model_v2": frame for key, frame in FRAMES.items()}, None),
        (dict(zip("ab", FRAMES.values(), strict=True)), string_ids),
        (dict(zip("12", FRAMES.values(), strict=True)), bare),
        (FRAMES, lambda d: second(d)["segments_info"][0].update(area=1)),
    ],
)
def test_pairs_that_are_found(gt, frames, edit):
    assert evaluate(gt, write_panoptic(gt.with_name("pred.json"), frames, edit=edit)).score == 1


@pytest.mark.parametrize(
    ("frames", "edit", "message"),
    [
        ({"ulm_01": FRAMES["ulm_01"]}, None, "No prediction for 1 of 2 frames: ulm_02"),
        (FRAMES | {"ulm_03": FRAMES["ulm_01"]}, None, "not in the ground truth: ulm_03"),
        (FRAMES | {"ulm_01_pred": FRAMES["ulm_01"]}, None, "both predictions of the frame ulm_01"),
        ({"ulm_01": FRAMES["ulm_01"], "ulm_02_1": FRAMES["ulm_02"]}, bare, "No prediction .*: ulm_02"),
        (dict(zip(["bonn_01", "bonn_02"], FRAMES.values(), strict=True)), bare, "No prediction .*: ulm_01"),
        (dict(zip("ab", FRAMES.values(), strict=True)), None, "No prediction .*: ulm_01"),
        (dict(reversed(FRAMES.items())), string_ids, "is the frame ulm_02 by 'ulm_02.png' but ulm_01"),
        (FRAMES, lambda d: second(d).update(image_id=1), "id '1' is repeated.*ulm_02"),
        (FRAMES | {"ulm_02": ([5, 5], {5: SKY})}, None, "ulm_02.png: is 2x1 but its ground truth is 4x1"),
        (FRAMES, lambda d: d["images"][1].update(width=9), "ulm_02.png: is 4x1 but its JSON says 9x1"),
        (FRAMES | {"ulm_02": ([5] * 4, {5: 99})}, None, "frame ulm_02 has the class id 99"),
        (FRAMES | {"ulm_02": ([5] * 4, {5: 99})}, bare, "frame ulm_02 has the class id 99"),
        (FRAMES | {"ulm_02": ([5] * 4, {5: 10**30})}, None, "ulm_02.png.*category id 1000"),
        (FRAMES | {"ulm_02": ([5, 5, 6, 6], {5: SKY})}, None, "ulm_02.png: has segment 6"),
        (FRAMES | {"ulm_02": ([5] * 4, {5: SKY, 6: CAR})}, None, "ulm_02.png: has no pixel of segment 6"),
        (FRAMES | {"ulm_02": ([0] * 4, {0: SKY})}, None, "ulm_02.png.*Number segments from 1"),
        (FRAMES, lambda d: second(d)["segments_info"].append({"id": 5, "category_id": 7}), "ulm_02.png.*5 twice"),
        (FRAMES, lambda d: second(d)["segments_info"][0].pop("category_id"), "ulm_02.png.*category_id"),
        (FRAMES, lambda d: second(d).update(file_name="ulm_02_pred.png"), "ulm_02_pred.png: cannot be read"),
    ],
)
def test_faults_name_the_frame(gt, frames, edit, message):
    with pytest.raises(DataError, match=message):
        evaluate(gt, write_panoptic(gt.with_name("pred.json"), frames, edit=edit))


def test_a_faulty_ground_truth_is_named(tmp_path):
    gt = write_panoptic(tmp_path / "gt.json", FRAMES | {"ulm_02": ([5] * 4, {5: 99})})
    with pytest.raises(DataError, match=r"gt\.json: the frame ulm_02 has the class id 99"):
        evaluate(gt, write_panoptic(tmp_path / "pred.json", FRAMES))


def test_the_real_faulty_submission(real_data, cli):
    gt = real_data / "cityscapes_panoptic/cityscapes_panoptic_val.json"
    error = cli("evaluate", "--gt", gt, "--pred", real_data / "predictions/cityscapes_panoptic", expect=1).err
    assert "'frankfurt_000000' is repeated" in error
    assert "such as 'frankfurt_000000_000294'" in error
    assert "lists 1 more fault" in error


def test_the_ground_truths_pngs_are_never_taken_for_the_predictions(gt):
    pred = write_panoptic(gt.with_name("pred.json"), FRAMES)
    elsewhere = shutil.move(pred.with_suffix(""), gt.with_name("masks"))
    assert evaluate(gt, pred).score == 1
    (gt.parent / "far").mkdir()
    elsewhere = shutil.move(elsewhere, gt.parent / "far")
    with pytest.raises(DataError, match="pred_masks"):
        evaluate(gt, pred)
    assert evaluate(gt, pred, pred_masks=elsewhere).score == 1


def test_ids_are_never_guessed(gt):
    ambiguous = write_masks(gt.with_name("low"), {key: [7] * 4 for key in FRAMES})
    with pytest.raises(UsageError, match="pred_ids='native' or pred_ids='train'"):
        evaluate(gt, ambiguous, "semantic")
    assert evaluate(gt, write_masks(gt.with_name("native"), MASKS), "semantic").score == 1
    with pytest.raises(DataError, match="frame ulm_02 has the class id 23"):
        evaluate(gt, gt.with_name("native"), "semantic", pred_ids="train")


@pytest.mark.parametrize("palette", [[v for v in range(256) for _ in "rgb"], [9, 80, 200] * 256, [0] * 768])
def test_a_palette_holds_ids_unless_an_optimiser_renumbered_them(gt, palette):
    def save(indexes, colours):
        image = Image.frombytes("P", (4, 1), bytes(indexes))
        image.putpalette(colours)
        image.save(masks / "ulm_01.png")

    masks = write_masks(gt.with_name("masks"), MASKS)
    save(MASKS["ulm_01"], palette)
    assert evaluate(gt, masks, "semantic", pred_ids="native").score == 1
    save([0, 0, 1, 1], [ROAD] * 3 + [CAR] * 3)
    assert evaluate(gt, masks, "semantic", pred_ids="native").score == 1


def test_usage(gt, cli):
    masks = write_masks(gt.with_name("masks"), MASKS)
    for options, message in [
        (("--pred", masks), "--task semantic"),
        (("--pred", gt, "--json", gt), "is an input"),
        (("--pred", gt, "--sweep"), "--sweep does not apply"),
        (("--pred", gt, "--task", "vedai", "--html", "x"), "--html does not apply"),
        (("--pred", gt, "--relabel", "x"), "not for a COCO file"),
        (("--pred", gt, "--pred-ids", "train"), "call 7 'road'"),
    ]:
        assert message in cli("evaluate", "--gt", gt, *options, expect=2).err
    assert json.loads(gt.read_text())["annotations"]


def test_a_result_replaces_only_an_earlier_result_among_the_inputs(gt, cli):
    masks = write_masks(gt.with_name("masks"), MASKS)
    command = "evaluate", "--task", "semantic", "--gt", gt, "--pred", masks
    for _ in range(2):
        cli(*command, "--json", masks / "scores.json", "--html", masks / "scores.html")
    before = (masks / "ulm_01.png").read_bytes()
    cli(*command, "--json", masks / "ulm_01.png", expect=2)
    assert (masks / "ulm_01.png").read_bytes() == before


def test_a_wrong_root_names_the_option_that_this_command_has(gt):
    with pytest.raises(DataError, match="oint `gt` at"):
        evaluate(gt.with_suffix(""), gt, src="cityscapes")
