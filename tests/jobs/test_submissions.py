"""Each dataset's conventions, from predictions on a mix."""

import json
import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image

import labelmerge
from labelmerge import DataError, UsageError, evaluate, export
from tests.helpers import pixels, segment_ids
from tests.submissions import write_masks, write_panoptic

ROAD, CAR, VAN, MARKING, BILLBOARD = 0, 13, 22, 25, 23
CATEGORIES = [
    {"id": id, "name": name} for id, name in {ROAD: "road", CAR: "car", VAN: "van", MARKING: "roadmarking"}.items()
]
FRAME = [1, 1, 2, 3, 4, 0], {1: ROAD, 2: CAR, 3: VAN, 4: MARKING}


@pytest.fixture(scope="module")
def mix(example_data, tmp_path_factory):
    return labelmerge.mix(example_data.parent / "recipes/example.yaml", tmp_path_factory.mktemp("mix") / "mix").folder


def names(files, out):
    return sorted(file.relative_to(out).as_posix() for file in files)


@pytest.mark.parametrize(
    ("dst", "key", "name", "ids"),
    [
        ("cityscapes", "cityscapes-ulm_0_1", "ulm_0_1.png", [7, 26, 26, 7, 0]),
        ("idd", "idd-204_frame0149", "204/frame0149_gtFine_labellevel3Ids.png", [0, 9, 9, 0, 255]),
        ("idd", "204/frame0149_leftImg8bit", "204/frame0149_gtFine_labellevel3Ids.png", [0, 9, 9, 0, 255]),
        ("mvd", "mvd--q3Z_t8", "-q3Z_t8.png", [13, 55, 55, 24, 65]),
        ("bdd100k", "val/7d3c9b1a-00000000_pred", "7d3c9b1a-00000000.png", [0, 13, 13, 0, 255]),
        ("acdc", "fog/GP01_frame_000007_rgb_anon", "labelTrainIds/GP01_frame_000007_rgb_anon.png", [0, 13, 13, 0, 255]),
        ("acdc", "acdc-GP01_frame_000007", "labelTrainIds/GP01_frame_000007.png", [0, 13, 13, 0, 255]),
        ("muses", "REC01_frame_000007", "labelTrainIds/REC01_frame_000007.png", [0, 13, 13, 0, 255]),
        ("wilddash", "wilddash-de0001_100000", "de0001_100000.png", [7, 26, 35, 38, 0]),
    ],
)
def test_semantic_names_and_ids(tmp_path, dst, key, name, ids):
    pred = write_masks(tmp_path / "pred", {key: [ROAD, CAR, VAN, MARKING, 255]})
    files = export(pred, tmp_path / "out", "wd2eval", dst)
    assert (names(files, tmp_path / "out"), pixels(files[0]).tolist()) == ([name], [ids])


def test_wilddash_gets_the_betas_ids(tmp_path):
    curb, bicyclist = 52, 48
    pred = write_masks(tmp_path / "pred", {"a": [7, curb, bicyclist]})
    assert pixels(export(pred, tmp_path / "beta", "wd2", "wilddash", pred_ids="native")[0]).tolist() == [[7, 8, 25]]
    plain = export(pred, tmp_path / "plain", "wd2", "wd2", pred_ids="native", ids="native")
    assert pixels(plain[0]).tolist() == [[7, curb, bicyclist]]


@pytest.mark.parametrize(
    ("dst", "image_id", "categories", "size"),
    [
        ("cityscapes", "7_a", [7, 7, 26, 26, 7, None], (1, 6)),
        ("mvd", "7_a", [14, 14, 56, 56, 25, None], (1, 6)),
        ("wilddash", "7_a", [7, 7, 26, 35, 38, None], (1, 6)),
        ("idd", "7_a_gtFine_panopticlevel3Ids.png", [0, 0, 9, 9, 0, None], (720, 1280)),
    ],
)
def test_panoptic_ids(tmp_path, dst, image_id, categories, size):
    export(write_panoptic(tmp_path / "pred.json", {"7_a": FRAME}, CATEGORIES), tmp_path / "out", "wd2eval", dst)
    (frame,) = json.loads((tmp_path / "out/panoptic.json").read_text())["annotations"]
    ids, rows = segment_ids(tmp_path / "out/panoptic" / frame["file_name"]), frame["segments_info"]
    found = ids[0, ((np.arange(6) + 0.5) * size[1] / 6).astype(int)].tolist()
    assert (frame["image_id"], ids.shape) == (image_id, size)
    assert [{row["id"]: row["category_id"] for row in rows}.get(id) for id in found] == categories
    assert found[2] != found[3]
    assert (found[0] == found[4]) == (categories[0] == categories[4])
    assert [row["area"] for row in rows] == [(ids == row["id"]).sum() for row in rows]


def test_bdd100k_gets_bitmasks(tmp_path):
    (file,) = export(
        write_panoptic(tmp_path / "pred.json", {"a": FRAME}, CATEGORIES), tmp_path / "out", "wd2eval", "bdd100k"
    )
    category, flags, high, low = pixels(file)[0].T.tolist()
    assert (category, flags, high) == ([7, 7, 35, 35, 7, 0], [0] * 6, [0] * 6)
    assert (len({*low[1:4]}), low[4], low[5]) == (3, low[0], 0)


def test_bdd100k_gets_the_hundred_largest_segments(tmp_path):
    # Three cars of one pixel, 99 of two, and a road of three.
    ids = [1, 2, 3, *np.repeat(range(4, 103), 2).tolist(), 103, 103, 103]
    frame = ids, dict.fromkeys(range(1, 103), CAR) | {103: ROAD}
    pred = write_panoptic(tmp_path / "pred.json", {"a": FRAME, "jam": frame}, CATEGORIES)
    files = export(pred, tmp_path / "out", "wd2eval", "bdd100k")
    category, _, high, low = pixels(tmp_path / "out/panoptic/jam.png")[0].T.tolist()
    assert category == [0] * 3 + [35] * 198 + [7] * 3
    assert (set(high), low[:3], set(low[3:])) == ({0}, [0] * 3, set(range(1, 101)))
    assert files.notes == ["Left out 3 segments, the smallest of 1 frame with more than the evaluator reads: jam."]


def test_a_frame_without_segments_is_bdd100ks_blank_bitmask(tmp_path):
    pred = write_panoptic(tmp_path / "pred.json", {"a": FRAME, "b": ([0, 0], {})}, CATEGORIES)
    assert pixels(export(pred, tmp_path / "out", "wd2eval", "bdd100k")[1]).tolist() == [[[0, 3, 0, 1]] * 2]


def test_idds_image_ids_need_the_drive(tmp_path):
    pred = write_panoptic(tmp_path / "pred.json", {"frame0149_leftImg8bit": FRAME}, CATEGORIES)
    with pytest.raises(DataError, match="does not say which drive"):
        export(pred, tmp_path / "out", "wd2eval", "idd")


def test_an_export_to_idd_can_be_exported_again(tmp_path):
    export(write_panoptic(tmp_path / "pred.json", {"7_a": FRAME}, CATEGORIES), tmp_path / "first", "wd2eval", "idd")
    files = export(tmp_path / "first/panoptic.json", tmp_path / "second", "idd-level3", "idd")
    assert names(files, tmp_path / "second") == ["panoptic.json", "panoptic/7_a_gtFine_panopticlevel3Ids.png"]


def test_dark_zurich_gets_its_three_folders_at_the_photographs_size(tmp_path):
    (folder := tmp_path / "zurich/rgb_anon/test/night/GP01").mkdir(parents=True)
    Image.new("RGB", (4, 2)).save(folder / "GP01_frame_000007_rgb_anon.png")
    pred = write_masks(tmp_path / "pred", {"GP01_frame_000007": [ROAD, VAN]})
    export(pred, tmp_path / "up.zip", "wd2eval", "dark-zurich", pred_ids="train", root=tmp_path / "zurich")
    with zipfile.ZipFile(tmp_path / "up.zip") as archive:
        found = {name: np.array(Image.open(archive.open(name))).tolist() for name in archive.namelist()}
    assert found == {
        "labelTrainIds/GP01_frame_000007.png": [[0, 0, 13, 13]] * 2,
        "labelTrainIds_invalid/GP01_frame_000007.png": [[0, 0, 13, 13]] * 2,
        "confidence/GP01_frame_000007.png": [[65535] * 4] * 2,
    }


@pytest.mark.parametrize(("dst", "task"), [("kitti", "semantic"), ("camvid", "panoptic"), ("acdc", "panoptic")])
def test_a_dataset_whose_form_is_unknown_gets_no_submission(tmp_path, dst, task):
    pred = write_panoptic(tmp_path / "pred.json", {"a": FRAME}, CATEGORIES)
    with pytest.raises(UsageError, match=f"does not know the form of a {task} submission to {dst}.*ids='native'"):
        export(pred, tmp_path / "up.zip", "wd2eval", dst, task=task)
    assert not (tmp_path / "up.zip").exists()
    assert not export(pred, tmp_path / "plain", "wd2eval", dst, task=task, ids="train").is_submission


@pytest.mark.parametrize(
    ("options", "is_plain"),
    [("cityscapes", False), ("cityscapes --ids native", False), ("cityscapes --ids train", True), ("wd2eval", True)],
)
def test_plain_files_are_called_so(cli, tmp_path, options, is_plain):
    pred = write_masks(tmp_path / "pred", {"a": [ROAD, 255]})
    paths = "--pred", pred, "--out", tmp_path / "out"
    said = cli("export", *paths, "--pred-labels", "wd2eval", "--pred-ids", "train", "--dst", *options.split()).out
    assert ("not a submission" in said) == is_plain


def test_two_files_of_a_frame_cannot_share_a_name(tmp_path):
    pred, policy = write_masks(tmp_path / "pred", {"a": [ROAD, 255]}), tmp_path / "own.yaml"
    policy.write_text("name: own\nextends: acdc\nsubmission: {semantic: {confidence: '{key}.png'}}\n")
    with pytest.raises(UsageError, match=r"names two files a\.png"):
        export(pred, tmp_path / "out", "wd2eval", policy, pred_ids="train")


def test_cityscapes_semantic_evaluator_takes_a_zip_of_scaled_predictions(mix, example_data, tmp_path, cli):
    peer = pytest.importorskip("cityscapesscripts.evaluation.evalPixelLevelSemanticLabeling")
    halves = {f"run1_{file.stem}": pixels(file)[::2, ::2] for file in (mix / "semantic/val").glob("*.png")}
    root, pred = example_data / "cityscapes", write_masks(tmp_path / "pred", halves)
    cli(
        "export",
        "--pred",
        pred,
        "--pred-labels",
        mix,
        "--dst",
        "cityscapes",
        "--root",
        root,
        "--out",
        tmp_path / "a.zip",
    )
    zipfile.ZipFile(tmp_path / "a.zip").extractall(tmp_path / "unpacked")
    settings = type(peer.args)()
    settings.__dict__ |= vars(peer.args) | {"predictionPath": str(tmp_path / "unpacked"), "predictionWalk": None}
    settings.quiet, settings.evalInstLevelScore, settings.exportFile = True, False, str(tmp_path / "peer.json")
    truths = sorted(map(str, root.glob("gtFine/val/*/*_labelIds.png")))
    theirs = peer.evaluateImgLists([peer.getPrediction(settings, truth) for truth in truths], truths, settings)
    ours = evaluate(root, tmp_path / "a.zip", "semantic", src="cityscapes")
    assert 0.7 < theirs["averageScoreClasses"] == pytest.approx(ours.score, abs=1e-9)

    next(pred.glob("*cityscapes*49.png")).unlink()
    with pytest.raises(DataError, match="No prediction for 1 of 2 frames: erlenfurt_000000_000049"):
        export(pred, tmp_path / "b.zip", mix, "cityscapes", root=root)
    assert not (tmp_path / "b.zip").exists()


def test_cityscapes_panoptic_evaluator_takes_a_mixs_predictions(mix, example_data, tmp_path, monkeypatch):
    peer = pytest.importorskip("cityscapesscripts.evaluation.evalPanopticSemanticLabeling")
    prepare = pytest.importorskip("cityscapesscripts.preparation.createPanopticImgs")
    monkeypatch.setattr(peer.multiprocessing, "cpu_count", lambda: 1)
    prepare.convert2panoptic(str(example_data / "cityscapes/gtFine"), str(tmp_path), setNames=["val"])
    export(mix / "panoptic/val.json", tmp_path / "out", mix, "cityscapes")
    gt, pred = tmp_path / "cityscapes_panoptic_val", tmp_path / "out/panoptic"
    theirs = peer.evaluatePanoptic(f"{gt}.json", str(gt), f"{pred}.json", str(pred), str(tmp_path / "peer.json"))
    assert 0.9 < theirs["All"]["pq"] == pytest.approx(evaluate(f"{gt}.json", tmp_path / "out").score, abs=1e-9)


def test_a_test_split_of_photographs_alone(example_data, tmp_path):
    root = shutil.copytree(example_data / "idd", tmp_path / "idd")
    shutil.rmtree(root / "gtFine/val")
    (root / "leftImg8bit/val").rename(root / "leftImg8bit/test")
    test = labelmerge.open_dataset("idd", root, "wd2eval", split="test")
    pred = write_masks(tmp_path / "pred", {sample.key: [ROAD, CAR, BILLBOARD] for sample in test})
    files = export(pred, tmp_path / "out", "wd2eval", "idd", pred_ids="train", root=root)
    assert names(files, tmp_path / "out") == [f"311/frame{n}_gtFine_labellevel3Ids.png" for n in ("0149", "1079")]
    assert [Image.open(file).size for file in files] == [sample.image.shape[1::-1] for sample in test]


def test_predictions_of_other_sources_alone_are_no_submission(mix, tmp_path):
    with pytest.raises(DataError, match="has no frame of bdd100k, only of cityscapes, idd"):
        export(mix, tmp_path / "out", None, "bdd100k")


def test_a_policy_states_its_own_conventions_and_inherits_none(tmp_path):
    pred, policy = write_masks(tmp_path / "pred", {"day1_07": [ROAD, 255]}), tmp_path / "own.yaml"
    policy.write_text("name: own\nextends: idd\n")
    assert names(export(pred, tmp_path / "plain", "wd2eval", policy, pred_ids="train"), tmp_path) == [
        "plain/day1_07.png"
    ]
    policy.write_text("name: own\nextends: idd\nsubmission: {semantic: {file: '{group}/x{stem}.png'}}\n")
    assert names(export(pred, tmp_path / "own", "wd2eval", policy, pred_ids="train"), tmp_path) == ["own/day1/x07.png"]
    policy.write_text("name: own\nextends: idd\nsubmission: {semantic: {file: '../{key}.png'}}\n")
    with pytest.raises(DataError, match="must be a relative path"):
        export(pred, tmp_path / "bad", "wd2eval", policy)


@pytest.mark.parametrize("with_public_set", [False, True])
def test_wilddashs_benchmark_images_are_its_test_split(example_data, tmp_path, with_public_set):
    roots = [tmp_path / "wd_both_02", *([example_data / "wilddash"] if with_public_set else [])]
    (roots[0] / "images").mkdir(parents=True)
    Image.new("RGB", (4, 2)).save(roots[0] / "images/zz0001_100000.jpg")
    (sample,) = labelmerge.open_dataset("wilddash", roots, "wd2eval", split="test")
    pred = write_masks(tmp_path / "pred", {sample.key: [0, 13]})
    (file,) = labelmerge.export(pred, tmp_path / "out", "wd2eval", "wilddash", pred_ids="train", root=roots)
    assert (file.name, pixels(file).tolist()) == ("zz0001_100000.png", [[7, 7, 26, 26]] * 2)
