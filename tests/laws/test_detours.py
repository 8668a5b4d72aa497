"""Single cases of going through a folder. `test_onward` has the law."""

import json

import pytest

import labelmerge
from labelmerge.core.history import next_step
from labelmerge.errors import UsageError
from labelmerge.policy import IdSpace, Projection
from labelmerge.policy.catalog import load_policy
from labelmerge.scoring.classes import Classes
from labelmerge.scoring.fold import TruthLimits
from tests.detection_sets import yolo_set
from tests.laws.exports import put


def target(folder, name, *labels):
    rows = [{"id": number, **({"name": x} if isinstance(x, str) else x)} for number, x in enumerate(labels)]
    put(path := folder / f"{name}.yaml", {"name": name, "over": "street", "otherwise": "unlabeled", "labels": rows})
    return path


@pytest.mark.parametrize(("middle", "label", "end"), [("cityscapes", "rider", "wd2"), ("coco", "person", "cityscapes")])
def test_a_broader_class_becomes_a_set_if_the_new_target_parts_it(middle, label, end):
    first = Projection("mvd", IdSpace(load_policy(middle)))
    second = next_step([first], Projection(first.target.taxonomy, space := IdSpace(load_policy(end))))
    route = second.route(first.target.taxonomy[label].id)
    assert route.category is None
    assert route.candidates > {space.category(label).id}


def test_stuff_stays_merged():
    first = Projection("mvd", IdSpace("cityscapes"))
    second = next_step([first], Projection("cityscapes", IdSpace("street")))
    assert second.route(first.target.taxonomy["road"].id).category.name == "road"


def objects(folder):
    rows = json.loads((folder / "boxes/train.json").read_bytes())["annotations"]
    return [row["category_id"] for row in rows if not row["iscrowd"]]


def test_cars_do_not_become_the_first_class_that_a_folders_label_holds(tmp_path):
    source = yolo_set(tmp_path, "own", ["car", "bus", "person"], {"train/a": ["car", "bus", "person"]})
    coarse = target(tmp_path, "coarse", {"name": "vehicle", "holds": ["bus", "car"]}, "person")
    once = labelmerge.convert(source["src"], coarse, source["root"], tmp_path / "once", workers=1).folder
    fine = target(tmp_path, "fine", "car", "bus", "person")
    again = labelmerge.convert(once, fine, out=tmp_path / "again", workers=1)
    assert (objects(again.folder), again.info.sources[0].unboxed) == ([2], ["car", "bus"])


@pytest.fixture
def folded(tmp_path):
    """Returns a recipe without sources, and a folder of two sources that was mixed with buses folded into trucks."""
    trucks = yolo_set(tmp_path, "trucks", ["truck"], {"train/a": ["truck"]})
    both = yolo_set(tmp_path, "both", ["truck", "bus"], {"train/b": ["truck", "bus"]}, first=5)
    recipe = {"dst": target(tmp_path, "heavy", "truck", "bus"), "formats": "boxes"}
    result = labelmerge.mix(recipe | {"fold": {"bus": "truck"}, "sources": [trucks, both]}, tmp_path / "0", workers=1)
    return recipe, result.folder


def test_a_fold_that_is_repeated_keeps_its_objects_and_its_conflict(folded, tmp_path):
    recipe, folder = folded
    for number in "12":
        sources = [{"src": folder, "name": f"old{number}", "having": ["truck"]}]
        result = labelmerge.mix(recipe | {"fold": {"bus": "truck"}, "sources": sources}, tmp_path / number, workers=1)
        folder = result.folder
        assert objects(folder) == [0, 0, 0]
        assert [(one.name, one.kind) for one in result.conflicts] == [("truck", "background")]


def test_a_fold_that_is_not_repeated_gives_ignored_regions(folded, tmp_path):
    recipe, folder = folded
    result = labelmerge.mix(recipe | {"sources": [{"src": folder}]}, tmp_path / "1", workers=1)
    assert objects(result.folder) == [0]
    assert [source.unboxed for source in result.info.sources] == [["bus"], ["truck", "bus"]]


def test_a_class_that_a_folder_dropped_is_missed_in_a_wider_one(tmp_path):
    names = ["car", "truck", "bus", "motorcycle", "bicycle", "caravan"]
    source = yolo_set(tmp_path, "own", names, {"train/a": names})
    once = labelmerge.convert(source["src"], target(tmp_path, "five", *names[:5]), source["root"], tmp_path / "once")
    again = labelmerge.convert(once.folder, target(tmp_path, "wide", "vehicle"), out=tmp_path / "again", workers=1)
    assert (len(objects(again.folder)), again.info.sources[0].unboxed) == (5, ["vehicle"])


def test_the_advice_for_a_class_that_a_folder_merged_names_the_cause(folded, tmp_path):
    recipe, folder = folded
    result = labelmerge.convert(folder, recipe["dst"], out=tmp_path / "1", workers=1)
    (decision,) = (one for one in result.decisions if one.kind == "no source labels it")
    assert (decision.names, "Convert the original dataset" in decision.fix) == (["bus"], True)


def test_a_label_without_a_train_id_supplies_nothing_from_a_folder(tmp_path):
    source = yolo_set(tmp_path, "own", ["car"], {"train/a": ["car"]})
    once = labelmerge.convert(source["src"], "cityscapes", source["root"], tmp_path / "once", workers=1)
    again = labelmerge.convert(once.folder, "street", out=tmp_path / "again", workers=1)
    assert {"egovehicle", "caravan", "guardrail"} <= set(again.info.sources[0].unsupplied)


def test_a_class_that_only_a_fold_supplies_is_scored(tmp_path):
    source = yolo_set(tmp_path, "own", ["bus", "pedestrian"], {"val/a": ["bus", "pedestrian"]})
    recipe = {"dst": target(tmp_path, "t", "pedestrian", "bus", "van"), "fold": {"bus": "van"}, "sources": [source]}
    written = labelmerge.mix(recipe | {"formats": "boxes"}, tmp_path / "out", workers=1)
    limits = TruthLimits.of_source(written.info.sources[0], space := written.info.space())
    assert limits.fold(space.taxonomy, space, Classes.of(space))["van"].position == 2


def test_a_truth_with_only_parts_of_its_classes_says_which_parts_are_missing(tmp_path):
    source = yolo_set(tmp_path, "own", ["pedestrian"], {"val/a": ["pedestrian"]})
    folder = labelmerge.convert(source["src"], target(tmp_path, "t", "person"), source["root"], tmp_path / "out").folder
    with pytest.raises(UsageError, match=r"boxes no class of t in full \(person lacks rider\)"):
        labelmerge.evaluate(folder, folder, task="boxes")


def test_relabelled_objects_do_not_go_on_as_the_class_that_held_them():
    first = Projection("cityscapes", IdSpace("cityscapes"))
    step, car = Projection("cityscapes", IdSpace("wd2eval")), first.target.taxonomy["car"].id
    assert next_step([first], step).route(car).category.name == "car"
    assert next_step([first], step, relabels=["van"]).route(car).category is None


def test_a_draft_of_a_written_yolo_folder_has_the_names_beside_it(tmp_path, cli):
    source = yolo_set(tmp_path, "own", ["bus", "car"], {"train/a": ["car", "bus"], "val/b": ["car"]})
    dst, out = target(tmp_path, "t", "car", "bus"), tmp_path / "out"
    labelmerge.convert(source["src"], dst, source["root"], out, formats="yolo-detect", workers=1)
    cli("policy", "new", out / "yolo-detect", "--out", tmp_path / "draft.yaml")
    assert [(x.id, x.name) for x in load_policy(tmp_path / "draft.yaml")][:2] == [(0, "car"), (1, "bus")]
