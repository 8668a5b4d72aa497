"""The shipped policies against the official table, the datasets' own label lists, and their own rules."""

import csv
import json
from collections import Counter

import jsonschema
import pytest
import yaml

from labelmerge.errors import DataError
from labelmerge.policy import IdSpace, Projection, built_in_names, load_policy
from labelmerge.policy.catalog import FOLDER, class_origins
from labelmerge.policy.schema import PolicySpec

COLUMNS = {"mvd": "mvd1p2", "idd": "idd", "cityscapes": "cs", "wd2eval": "wd2eval"}
# What Cityscapes' own definitions put under a label, although the official table has it elsewhere.
BY_DEFINITION = {
    "sidewalk": {"pedestrianarea"},
    "building": {"billboard"},
    "pole": {"streetlight"},
    "terrain": {"sand"},
}


@pytest.fixture(scope="module")
def official(real_data):
    return json.loads((real_data / "taxonomies/wd2_unified_label_policy.json").read_text())


@pytest.mark.parametrize("target", COLUMNS)
def test_every_row_of_the_official_table(official, target):
    column = COLUMNS[target]
    official_ids = {label["name"]: label["id"] for label in official["per_ds"][column]}
    projection = Projection("wd2", IdSpace(target, "native"))
    assert len(official["mapping"]) == 81
    for row in official["mapping"]:
        route = projection.route(projection.source[row["wd2_name"]].id)
        assert route.value == official_ids[row[f"{column}_name"]], row


def test_wd2_classes_are_the_official_ones(official):
    ours = [(x.id, x.name, x.thing, x.supercategory, list(x.color)) for x in load_policy("wd2")]
    assert ours == [
        (x["id"], x["name"], x["isthing"], x["supercategory"], x["color"]) for x in official["per_ds"]["wd2"]
    ]


def test_every_source_label(real_data):
    rows = list(csv.DictReader((real_data / "expected/source_labels.tsv").read_text().splitlines(), delimiter="\t"))
    assert len(rows) == 139 == sum(len(load_policy(name).labels) for name in ("cityscapes", "mvd", "idd"))
    for row in rows:
        label = load_policy(row["source"]).by_id[int(row["id"])]
        assert (label.name, label.means) == (row["label"], row["wd2_default"])
        assert label.holds == set(row["holds"].split(","))
        defined = BY_DEFINITION.get(label.name, set()) if row["source"] == "cityscapes" else set()
        assert label.may_also_hold == set(row["may_also_hold"].split(",")) - {""} | defined
        for target, ids, expected in [
            ("wd2", "native", int(row["wd2_id"])),
            ("wd2", "train", int(row["wd2_train_id"])),
            ("wd2eval", "native", load_policy("wd2")[row["wd2eval"]].id),
            ("wd2eval", "train", int(row["wd2eval_train_id"])),
        ]:
            assert Projection(row["source"], IdSpace(target, ids)).route(label.id).value == expected, (row, target, ids)


@pytest.mark.parametrize("name", ["cityscapes", "cityscapes-coarse", "wilddash1"])
def test_cityscapes_labels_equal_its_own_scripts(name):
    theirs = pytest.importorskip("cityscapesscripts.helpers.labels").labels[:34]
    ours = [(x.id, x.name, x.train_id, x.thing, x.color, x.supercategory) for x in load_policy(name)]
    assert ours == [(x.id, x.name, x.trainId, x.hasInstances, x.color, x.category) for x in theirs]


def test_mvd_labels_equal_its_config(real_data):
    theirs = json.loads((real_data / "mapillary/config.json").read_text())["labels"]
    ours = [(x.name, x.thing, list(x.color), x.train_id != 255) for x in load_policy("mvd")]
    assert ours == [(x["name"], x["instances"], x["color"], x["evaluate"]) for x in theirs]


def test_wd2eval_adds_seven_classes_to_cityscapes():
    classes = list(IdSpace("wd2eval").categories.values())
    added = ["egovehicle", "guardrail", "pickup", "van", "billboard", "streetlight", "roadmarking"]
    assert [c.name for c in classes[19:]] == added
    assert [c.id for c in classes if c.thing] == [11, 12, 13, 14, 15, 16, 17, 18, 19, 21, 22]


def test_the_rules_produce_the_80_classes():
    origins = class_origins(load_policy("wd2"))
    del origins["unlabeled"]
    assert Counter(origins.values()) == {"union": 73, "split": 4, "extension": 3}


@pytest.mark.parametrize(
    ("kind", "index"), [(kind, i) for kind, n in [("union", 3), ("splits", 4), ("extensions", 3)] for i in range(n)]
)
def test_deleting_any_rule_fails(tmp_path, kind, index):
    policy = yaml.safe_load((FOLDER / "wd2.yaml").read_text())
    (tmp_path / "whole.yaml").write_text(yaml.safe_dump(policy))
    assert load_policy(tmp_path / "whole.yaml") == load_policy("wd2")
    del policy[kind][index]
    (tmp_path / "cut.yaml").write_text(yaml.safe_dump(policy))
    with pytest.raises(DataError, match=r"cut.yaml:\d+: no (earlier )?rule produces"):
        load_policy(tmp_path / "cut.yaml")


@pytest.mark.parametrize("name", built_in_names())
def test_each_converts_to_itself_unchanged_and_to_every_other(name):
    source = load_policy(name)
    own = Projection(source, IdSpace(source, "native" if max(source.by_id) <= 255 else "train"))
    assert [own.route(label.id).label for label in source] == list(source)
    for target in built_in_names():
        projection = Projection(source, IdSpace(target))
        for label in source:
            route = projection.route(label.id)
            assert route.value in route.candidates if route.category else len(route.candidates) != 1


def test_the_published_schema_is_current_and_accepts_our_files():
    schema = json.loads((FOLDER / "policy.schema.json").read_text())
    fresh = PolicySpec.model_json_schema()
    assert schema["properties"].keys() == fresh["properties"].keys(), "run `labelmerge policy schema` again"
    assert {k: v["properties"].keys() for k, v in schema["$defs"].items()} == {
        k: v["properties"].keys() for k, v in fresh["$defs"].items()
    }
    validator = jsonschema.validators.validator_for(schema)(schema)
    for name in built_in_names():
        validator.validate(yaml.load((FOLDER / f"{name}.yaml").read_text(), yaml.CSafeLoader))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"name": "x", "lables": []}, schema)


def test_pickup_answers_to_the_name_in_the_official_relabel_notes():
    assert load_policy("wd2")["pickup-truck"].id == 34


@pytest.mark.parametrize("src", ["a2d2", "camvid32", "synthia", "shift", "carla-0.8", "carla-0.9.14", "comma10k"])
def test_a_marking_is_never_road(src):
    projection = Projection(src, IdSpace("wd2eval"))
    routes = [projection.route(label.id) for label in projection.source]
    assert {route.candidates for route in routes if route.value == 25} == {frozenset([25])}


def test_what_a2d2_has_no_label_for_is_not_one_of_its_classes():
    assert Projection("cityscapes", IdSpace("a2d2", "native")).route(31).value == 255
