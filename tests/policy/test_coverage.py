"""A source whose label is only a part of a class does not supply that class."""

import json

import pytest
import yaml

import labelmerge
from labelmerge.datasets.parts import open_part
from labelmerge.policy import IdSpace, Projection
from tests.detection_sets import yolo_set

DOG = {"name": "dog", "means": "groundanimal"}


def source_of(folder, labels, unseen=(), **policy):
    rows = [{"name": x} if isinstance(x, str) else x for x in labels]
    boxes = [row["name"] for row in rows]
    return yolo_set(folder, "own", [*rows, *unseen], {"train/a": boxes, "val/b": boxes}, **policy)


def unboxed(source, dst="street"):
    return open_part(source["src"], source["root"], dst).info.unboxed


def target_of(folder, *labels):
    rows = [{"id": number, **({"name": x} if isinstance(x, str) else x)} for number, x in enumerate(labels)]
    policy = {"name": "target", "over": "street", "otherwise": "unlabeled", "labels": rows}
    (path := folder / "target.yaml").write_text(yaml.safe_dump(policy))
    return path


def unpainted_may_be(source, dst="street"):
    projection = Projection(source["src"], IdSpace(dst))
    route = projection.route(projection.source.unpainted.id)
    return {projection.target.categories[value].name for value in route.possible}


@pytest.mark.parametrize("over", ["street", "wd2"])
@pytest.mark.parametrize(
    ("names", "means", "is_part"),
    [
        *((name, "groundanimal", True) for name in ("dog", "Hund", "dog,cat")),
        *((name, "car", True) for name in ("sedan", "police car", "sedan,SUVs")),
        *((name, "bus", True) for name in ("school bus", "SchoolBuses")),
        *((name, "trafficsign", True) for name in ("stop sign", "speed limit 30", "pl40,pn")),
        *((name, "trafficlight", True) for name in ("red light", "trafficLight-Green", "rot,gelb")),
        *((name, "car", False) for name in ("auto", "voiture", "passenger car", "vehicle.car", "auto,taxi")),
        *((name, "person", False) for name in ("pedestrian", "Fussgänger", "Pedestrians,Person_sitting")),
        *((name, "bus", False) for name in ("autobus", "Buses", "bus,school bus")),
        *((name, "trafficsign", False) for name in ("Verkehrsschild", "road sign", "signs,pl40")),
        *((name, "trafficlight", False) for name in ("Ampel", "stop light", "traffic light,red light")),
        ("Animals", "groundanimal", False),
        ("bike", "motorcycle", False),
    ],
)
def test_a_label_that_looks_like_a_part_does_not_supply_its_class(tmp_path, names, means, is_part, over):
    source = source_of(tmp_path, [{"name": name, "means": means} for name in names.split(",")], over=over)
    assert (means in unboxed(source, over)) == is_part
    assert (means in unpainted_may_be(source, over)) == is_part


@pytest.mark.parametrize(
    ("label", "is_part"),
    [
        (DOG | {"covers": "all"}, False),
        (DOG | {"holds": ["groundanimal"]}, False),
        ({"name": "Tier", "means": "animal"}, False),
        ({"name": "Hund", "means": "animal", "covers": "part"}, True),
        ({"name": "dog", "means": "animal"}, True),
        ({"name": "groundanimal", "covers": "part"}, True),
    ],
)
def test_a_policy_can_state_what_a_label_covers(tmp_path, label, is_part):
    source = source_of(tmp_path, [label])
    assert ("animal" in unboxed(source, target_of(tmp_path, "animal"))) == is_part
    assert ("groundanimal" in unpainted_may_be(source)) == is_part


def test_a_label_for_the_whole_counts_only_if_it_has_objects(tmp_path):
    assert "groundanimal" in unboxed(source_of(tmp_path, [DOG], unseen=["groundanimal"]))


def test_a_part_of_a_parent_policy_is_a_part_too(tmp_path):
    source = source_of(tmp_path, ["dog", "car"], over="coco")
    assert {"groundanimal", "car"}.intersection(unboxed(source)) == {"groundanimal"}
    assert "dog" not in unboxed(source, "coco")


def test_a_part_supplies_a_target_that_has_just_that_part(tmp_path):
    source, target = source_of(tmp_path, [DOG, "car"]), target_of(tmp_path, DOG, "car", "road")
    assert unboxed(source, target) == unboxed(source, source["src"]) == []
    assert unpainted_may_be(source, target) == {"road"}


@pytest.mark.parametrize(("bus", "expected"), [("bus", []), ({"name": "school bus", "means": "bus"}, ["vehicle"])])
def test_only_the_rest_of_a_common_class_is_missed_in_a_broader_one(tmp_path, bus, expected):
    labels = ["car", "truck", "motorcycle", "bicycle", {"name": "forklift", "means": "othervehicle"}, bus]
    assert unboxed(source_of(tmp_path, labels), target_of(tmp_path, "vehicle")) == expected


@pytest.mark.parametrize(("keys", "ap"), [({}, 1), ({"covers": "all"}, 0.75)])
def test_a_found_cat_is_no_mistake_where_only_dogs_are_boxed(tmp_path, keys, ap):
    """With `covers: all`, the cat comes before the dog, which halves the AP of one of two classes."""
    source = source_of(tmp_path, ["car", DOG | keys])
    recipe = {"dst": str(target_of(tmp_path, "car", "groundanimal")), "formats": "boxes", "sources": [source]}
    (path := tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    mixed = labelmerge.mix(path, tmp_path / "out", workers=1)
    (found := tmp_path / "found").mkdir()
    (found / "b.txt").write_text("0 0.1 0.5 0.125 0.25 0.8\n1 0.225 0.5 0.125 0.25 0.8\n1 0.8 0.5 0.125 0.25 0.9\n")
    for truth in path, mixed.folder:
        assert labelmerge.evaluate(truth, found, task="boxes", pred_ids="things").score == pytest.approx(ap)
    report = labelmerge.audit(path, workers=1)
    assert [(one.name, one.kind) for one in report.conflicts] == ([] if keys else [("groundanimal", "background")])
    assert any("give dog `covers: all`" in way for way in report.advice.keeping_classes) == (not keys)


def test_a_draft_says_which_labels_are_parts(tmp_path, cli):
    source = source_of(tmp_path, [DOG, "car"])
    cli("policy", "new", source["root"], "--out", tmp_path / "draft.yaml")
    text = (tmp_path / "draft.yaml").read_text()
    assert "name: dog, means: groundanimal, covers: part}" in text
    assert "name: car}" in text


SORTS = [
    ("dog", "groundanimal", "cow"),
    ("dog", "animal", "cow"),
    ("sedan", "car", "hatchback"),
    ("school bus", "bus", "coach"),
    ("red light", "traffic light", "green light"),
    ("speed limit", "traffic sign", "yield"),
]


def written(source, target, out):
    """Returns the positions of the objects and of the ignored regions, among the boxes of the source's train frame."""
    folder = labelmerge.convert(source["src"], target, source["root"], out, formats="boxes", workers=1).folder
    rows = json.loads((folder / "boxes/train.json").read_bytes())["annotations"]
    return [[int(x["bbox"][0] // 12) for x in rows if x["iscrowd"] == is_region] for is_region in (0, 1)]


@pytest.mark.parametrize(("sort", "means", "other"), SORTS)
@pytest.mark.parametrize("is_whole", [False, True])
def test_a_target_that_would_give_one_sort_the_others_is_refused(tmp_path, sort, means, other, is_whole):
    labels = [means] if is_whole else [{"name": name, "means": means} for name in (sort, other)]
    source, label = source_of(tmp_path, labels), {"name": sort, "means": means}
    with pytest.raises(labelmerge.DataError, match=f"also take own's {means if is_whole else other}.*`covers: part`"):
        written(source, target_of(tmp_path, label), tmp_path / "refused")
    part = written(source, target_of(tmp_path, label | {"covers": "part"}), tmp_path / "part")
    assert part == ([[], [0]] if is_whole else [[0], []])
    everything = written(source, target_of(tmp_path, label | {"covers": "all"}), tmp_path / "all")
    assert everything == [list(range(len(labels))), []]


@pytest.mark.parametrize("keys", [{}, {"covers": "part"}])
@pytest.mark.parametrize("target_keys", [{}, {"covers": "part"}])
def test_a_sort_goes_to_its_namesake(tmp_path, keys, target_keys):
    source = source_of(tmp_path, [DOG | keys])
    assert written(source, target_of(tmp_path, DOG | target_keys), tmp_path / "out") == [[0], []]


def test_a_folder_whose_target_is_now_refused_still_opens(tmp_path, monkeypatch):
    source = source_of(tmp_path, [DOG, {"name": "cow", "means": "groundanimal"}])
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("labelmerge.datasets.parts.refuse_misnamed", lambda *_: None)
        written(source, target_of(tmp_path, DOG), tmp_path / "out")
    assert len(labelmerge.open_dataset(tmp_path / "out", split="train")) == 1
    assert labelmerge.evaluate(tmp_path / "out", tmp_path / "out", task="boxes").score == 1
