"""A recipe and the folder that it writes score any prediction alike, or both refuse it."""

import json
import shutil

import pytest
import yaml

import labelmerge
from labelmerge.errors import LabelmergeError
from labelmerge.predictions.numbering import ID_CHOICES
from tests.detection_sets import yolo_set

CHANGES = {
    "plain": {},
    "stuff": {"stuff": ["person"]},
    "fold": {"fold": {"rider": "person"}},
    "both": {"fold": {"rider": "person"}, "stuff": ["person", "truck"]},
    "native": {"ids": "native", "stuff": ["person"]},
}
FORMATS = ["semantic", "panoptic", "instances", "boxes", "yolo-detect"]


def written(folder, example_data, keys):
    source = {"src": "cityscapes", "root": str(example_data / "cityscapes")}
    recipe = {"dst": "cityscapes", "formats": FORMATS, "sources": [source]} | keys
    (path := folder / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    return path, labelmerge.mix(path, folder / "out", workers=1).folder


@pytest.fixture(scope="module", params=CHANGES)
def truths(request, tmp_path_factory, example_data):
    return written(tmp_path_factory.mktemp("truth"), example_data, CHANGES[request.param])


@pytest.fixture(scope="module")
def unchanged(tmp_path_factory, example_data):
    """Gives the labels as a model has them that knows nothing of the recipe's changes."""
    return written(tmp_path_factory.mktemp("unchanged"), example_data, {})[1]


def bare_prediction(folder, task, to):
    """Returns a folder's own val labels as a prediction that does not say what its ids mean."""
    if task == "semantic":
        return shutil.copytree(folder / "semantic/val", to)
    kind = {"instance": "instances"}.get(task, task)
    listed = json.loads((folder / kind / "val.json").read_bytes())
    if task == "panoptic":
        shutil.copytree(folder / "panoptic/val", to)
        rows = {"annotations": listed["annotations"]}
    else:
        names = {image["id"]: image["file_name"].rpartition(".")[0] for image in listed["images"]}
        objects = (one for one in listed["annotations"] if not one["iscrowd"])
        rows = [one | {"image_id": names[one["image_id"]], "score": 0.9} for one in objects]
    to.with_suffix(".json").write_text(json.dumps(rows))
    return to.with_suffix(".json")


def score(truth, prediction, task, **options):
    try:
        return round(labelmerge.evaluate(truth, prediction, task=task, resamples=0, workers=1, **options).score, 9)
    except LabelmergeError as error:
        return error.problem


@pytest.mark.parametrize("task", ["semantic", "panoptic", "instance", "boxes"])
def test_a_recipe_and_its_folder_score_alike(truths, unchanged, task, tmp_path):
    recipe, folder = truths
    own, other = (bare_prediction(x, task, tmp_path / name) for name, x in {"own": folder, "other": unchanged}.items())
    assert score(recipe, own, task, pred_labels=folder) == 1
    for prediction in own, other, unchanged:
        for ids in None, "train", "native", "things", "things+1":
            assert score(recipe, prediction, task, pred_ids=ids) == score(folder, prediction, task, pred_ids=ids), ids


@pytest.fixture(scope="module", params=[name for name in CHANGES if name != "native"])
def in_both_ids(request, tmp_path_factory, example_data):
    """Gives a recipe and its folder with train ids, and then the two with native ids."""
    keys = [CHANGES[request.param] | {"ids": ids} for ids in ("train", "native")]
    return [written(tmp_path_factory.mktemp("truth"), example_data, own) for own in keys]


@pytest.mark.parametrize("dst", [None, "cityscapes", "wd2"])
@pytest.mark.parametrize("task", ["semantic", "panoptic", "instance", "boxes"])
def test_a_numbering_means_the_same_whichever_ids_the_truth_has(in_both_ids, unchanged, task, dst, tmp_path):
    prediction = bare_prediction(unchanged, task, tmp_path / "bare")
    for ids in ID_CHOICES:
        options = {"pred_labels": "cityscapes", "pred_ids": ids, "dst": dst}
        scores = [score(truth, prediction, task, **options) for pair in in_both_ids for truth in pair]
        assert scores[::2] == scores[1::2], ids
        # Native ids keep the caravans that train ids ignore, and wd2 scores them.
        assert scores[0] == scores[2] or dst == "wd2", ids


def detections(folder, to, first=0):
    """Returns a folder's own YOLO boxes as detections."""
    to.mkdir()
    for labels in (folder / "yolo-detect/labels/val").iterdir():
        rows = [line.split(" ", 1) for line in labels.read_text().splitlines()]
        (to / labels.name).write_text("".join(f"{int(n) + first} {box} 0.9\n" for n, box in rows))
    return to


@pytest.mark.parametrize("dst", [None, "cityscapes"])
@pytest.mark.parametrize(("ids", "first"), [("things", 0), ("things+1", 1)])
def test_things_are_counted_as_the_training_folder_counts_them(in_both_ids, ids, first, dst, tmp_path):
    """Native ids have caravans and trailers among their things, so the two folders number their bicycles apart."""
    for number, own in enumerate(in_both_ids):
        found = detections(own[1], tmp_path / str(number), first)
        for truth in (truth for pair in in_both_ids for truth in pair):
            assert score(truth, found, "boxes", pred_ids=ids, dst=dst, pred_labels=own[1]) == 1
            unnamed = score(truth, found, "boxes", pred_ids=ids, dst=dst)
            assert unnamed == 1 if truth in own else isinstance(unnamed, str)


def test_a_model_of_the_mix_is_not_read_in_the_classes_of_another_target(unchanged, tmp_path):
    """The two count their first three things alike, so the wrong reading still agrees well."""
    names = ["person", "rider", "car", "bus", "truck", "train", "bicycle", "motorcycle"]
    labels = [{"id": number, "name": name} for number, name in enumerate(names)]
    policy = {"name": "other", "over": "street", "otherwise": "unlabeled", "labels": labels}
    (dst := tmp_path / "other.yaml").write_text(yaml.safe_dump(policy))
    found = detections(unchanged, tmp_path / "found")
    assert "agrees better as truck" in score(unchanged, found, "boxes", pred_ids="things", dst=dst)
    assert score(unchanged, found, "boxes", pred_ids="things", dst=dst, pred_labels=unchanged) == 1


def test_a_folder_of_masks_does_not_blame_a_detector_for_the_boxes_that_it_lacks(example_data, tmp_path):
    boxed = yolo_set(tmp_path, "boxed", ["car"], {"train/a": ["car"], "val/b": ["car"]})
    sources = [{"src": "cityscapes", "root": str(example_data / "cityscapes")}, boxed]
    recipe, folder = written(tmp_path, example_data, {"formats": "instances", "sources": sources})
    found = bare_prediction(folder, "instance", tmp_path / "found")
    unscored = [labelmerge.evaluate(x, found, "boxes").sources["boxed"].unscored for x in (recipe, folder)]
    assert ["car" in names for names in unscored] == [False, True]
