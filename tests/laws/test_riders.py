"""A class never gets both whole cyclists and their parts in silence, and a detour never turns one into another."""

import json

import pytest

import labelmerge
from labelmerge.core.dataset_info import SourceInfo, policy_info
from labelmerge.core.history import next_step
from labelmerge.core.unboxed import unboxed_things
from labelmerge.datasets.open import identify
from labelmerge.errors import UsageError
from labelmerge.jobs.show import choose_frames
from labelmerge.mixing.inputs import open_parts
from labelmerge.outputs.hidden_regions import GREY
from labelmerge.policy import IdSpace, Projection
from labelmerge.policy.catalog import load_policy
from labelmerge.policy.riders import extent
from labelmerge.report.boxes import source_boxes, target_boxes
from tests.detection_sets import yolo_set
from tests.laws.exports import put
from tests.laws.test_label_sets import SOURCES

UNION = {"name": "cyclist", "holds": ["rider", "bicycle"]}
WHOLE = UNION | {"wide": True}
CAR, CYCLIST = 0, 1
RIDER, BICYCLE = 1, 2


def target(folder, *labels):
    rows = [{"id": number, **row} for number, row in enumerate([{"name": "car"}, *labels])]
    path = folder / f"target-{len(list(folder.glob('target-*')))}.yaml"
    put(path, {"name": path.stem, "over": "street", "otherwise": "unlabeled", "labels": rows})
    return path


@pytest.fixture
def sources(tmp_path):
    """One source boxes a cyclist whole, and the other boxes rider and bicycle apart."""
    both = {"name": "biker", "means": "rider", "mostly": ["rider", "bicycle"]}
    return [
        yolo_set(tmp_path, "whole", ["car", both], {"train/a": ["car", "biker"]}),
        yolo_set(tmp_path, "apart", ["car", "rider", "bicycle"], {"train/b": ["car", "rider", "bicycle"]}, first=9),
    ]


def mixed(sources, dst, out):
    return labelmerge.mix({"dst": dst, "formats": ["boxes"], "sources": sources}, out, workers=1)


def boxes(folder):
    """Returns the class of each box that is no car, with 1 if it is an ignored region, by source."""
    coco = json.loads((folder / "boxes/train.json").read_bytes())
    names = {image["id"]: "whole" if "whole" in image["file_name"] else "apart" for image in coco["images"]}
    rows = [(names[x["image_id"]], x["category_id"], x["iscrowd"]) for x in coco["annotations"]]
    return {name: sorted(row[1:] for row in rows if row[0] == name and row[1] != CAR) for name in names.values()}


def test_a_class_of_whole_cyclists_gets_no_part_as_an_object(sources, tmp_path):
    dst = target(tmp_path, WHOLE)
    result = mixed(sources, dst, tmp_path / "out")
    assert boxes(result.folder) == {"whole": [(CYCLIST, 0)], "apart": [(CYCLIST, 1), (CYCLIST, 1)]}
    assert not result.conflicts
    assert result.info.sources[1].unboxed == ["cyclist"]  # it has none to be scored on
    data = labelmerge.open_dataset({"dst": dst, "sources": sources})
    assert {x.source: x.for_detector().classes.tolist() for x in data} == {"whole": [CAR, CYCLIST], "apart": [CAR]}


@pytest.fixture
def people(tmp_path):
    names = ["car", "person", "rider", "bicycle"]
    return yolo_set(tmp_path, "people", names, {"train/a": names, "val/b": names})


def test_people_are_all_listed_if_riders_are_ignored_regions(people, tmp_path):
    dst = target(tmp_path, WHOLE | {"holds": ["bicyclist", "bicycle"]}, {"name": "person"})
    result = mixed([people], dst, tmp_path / "out")
    assert not result.conflicts
    for truth in result.folder, {"dst": dst, "sources": [people]}:
        scores = labelmerge.evaluate(truth, result.folder, task="boxes").scores
        assert {one.name: one.ap for one in scores.classes} == {"car": 1, "cyclist": None, "person": 1}
        assert labelmerge.open_dataset(truth)[0].for_detector().classes.tolist() == [CAR, 2]


@pytest.mark.parametrize("middle", [[], [WHOLE], [WHOLE | {"holds": ["bicyclist", "bicycle"]}]])
def test_riders_that_a_folder_has_no_objects_of_are_ignored_or_missed_among_people(people, tmp_path, middle):
    folder = mixed([people], target(tmp_path, {"name": "pedestrian"}, *middle), tmp_path / "out").folder
    again = labelmerge.convert(folder, target(tmp_path, {"name": "person"}), out=tmp_path / "again", workers=1)
    assert again.info.sources[0].unboxed == ([] if middle else ["person"])
    rows = json.loads((again.folder / "boxes/train.json").read_bytes())["annotations"]
    of_rider = [(x["category_id"], x["iscrowd"]) for x in rows if round(x["bbox"][0]) == 28]
    assert of_rider == ([(1, 1)] if middle else [])


def test_a_source_without_riders_is_told_of_pedestrian(tmp_path):
    source = yolo_set(tmp_path, "own", ["car", "pedestrian"], {"train/a": ["car", "pedestrian"]})
    result = mixed([source], target(tmp_path, {"name": "person"}), tmp_path / "out")
    assert any("call the class pedestrian" in way for way in result.advice.keeping_classes)
    assert not mixed([source], target(tmp_path, {"name": "pedestrian"}), tmp_path / "out2").conflicts


def test_a_class_that_gets_wholes_and_parts_is_a_conflict(sources, tmp_path):
    dst = target(tmp_path, UNION)
    result = mixed(sources, dst, tmp_path / "out")
    (conflict,) = (one for one in result.conflicts if one.kind == "parts")
    assert (conflict.labelled_by, conflict.culprits) == (["whole"], {"apart": ["rider", "bicycle"]})
    assert any("give cyclist `wide: true`" in way for way in result.advice.keeping_classes)
    with pytest.raises(UsageError, match="apart has two objects of cyclist"):
        labelmerge.open_dataset({"dst": dst, "sources": sources})["apart-b"].for_detector()


@pytest.mark.parametrize("number", [0, 1])
def test_one_way_of_drawing_is_no_conflict(sources, tmp_path, number):
    result = mixed([sources[number]], target(tmp_path, UNION), tmp_path / "out")
    assert "parts" not in {conflict.kind for conflict in result.conflicts}


def test_a_parked_bicycle_is_not_missed_in_a_class_of_whole_cyclists(sources, tmp_path):
    assert not mixed(sources[:1], target(tmp_path, WHOLE), tmp_path / "out").conflicts


def test_a_rider_who_may_be_two_classes_is_painted_grey(people, tmp_path):
    dst = target(tmp_path, WHOLE | {"holds": ["bicyclist", "bicycle"]}, {"name": "person"})
    sample = labelmerge.open_dataset(people["src"], people["root"], dst)[0].for_detector()
    assert sample.classes.tolist() == [CAR, 2]
    assert (sample.image[32, [34, 46]] == GREY).all()  # the centres of the third and the fourth box


@pytest.mark.parametrize("cyclist", [UNION, WHOLE])
def test_converting_onward_makes_no_rider_of_a_bicycle(sources, tmp_path, cyclist):
    folder = mixed(sources, target(tmp_path, cyclist), tmp_path / "out").folder
    dst = target(tmp_path, {"name": "rider"}, {"name": "bicycle"})
    found = boxes(labelmerge.convert(folder, dst, out=tmp_path / "again", formats="boxes", workers=1).folder)
    either = [(RIDER, 1), (BICYCLE, 1)]
    assert found == {"whole": either, "apart": sorted(either * 2)}


def test_converting_onward_keeps_whole_cyclists(sources, tmp_path):
    folder = mixed(sources, target(tmp_path, UNION), tmp_path / "out").folder
    again = labelmerge.convert(folder, target(tmp_path, WHOLE), out=tmp_path / "again", formats="boxes", workers=1)
    assert boxes(again.folder) == {"whole": [(CYCLIST, 0)], "apart": [(CYCLIST, 1), (CYCLIST, 1)]}


@pytest.mark.parametrize(
    ("source", "label", "expected"),
    [
        ("kitti-object", "Cyclist", "both"),
        ("waymo", "motorcyclist", "both"),
        ("nuimages", "vehicle.bicycle.with_rider", "both"),
        ("bdd100k-boxes", "rider", "rider"),
        ("cityscapes", "bicycle", "cycle"),
        ("cityscapes", "person", None),
        ("comma10k", "movable", None),
    ],
)
def test_what_the_built_in_labels_take_in(source, label, expected):
    assert extent(load_policy(source), label) == expected


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("cyclist", [UNION, WHOLE])
def test_a_detour_gives_riders_and_cycles_no_other_class(source, cyclist, tmp_path):
    middle = IdSpace(load_policy(target(tmp_path, cyclist)))
    end = IdSpace(load_policy(target(tmp_path, {"name": "rider"}, {"name": "bicycle"})))
    first, direct = Projection(source, middle), Projection(source, end)
    second = next_step([first], Projection(middle.taxonomy, end))
    for label in first.source:
        chained = second.route(middle.labels[first.route(label.id).value].id)
        assert chained.value in (direct.route(label.id).value, end.ignore), label.name


def test_show_draws_the_parts_as_the_source_drew_them(sources, tmp_path):
    parts = open_parts(identify(sources[1]["src"], sources[1]["root"]), None, target(tmp_path, WHOLE))
    ((_, projection, frame, _),) = choose_frames(parts)
    assert [box.kind for box in source_boxes(frame, projection.source)] == ["object"] * 3
    assert [box.kind for box in target_boxes(frame, projection.target)] == ["object", *["ignored region"] * 2]


@pytest.mark.parametrize("cyclist", [UNION, WHOLE])
def test_no_remedy_folds_bicycles_into_people(tmp_path, cyclist):
    both = {"name": "biker", "means": "rider", "mostly": ["rider", "bicycle"]}
    people = {"name": "person", "holds": ["rider"]}
    sources = [
        yolo_set(tmp_path, "whole", ["car", "person", both], {"train/a": ["car", "person", "biker"]}),
        yolo_set(tmp_path, "people", ["car", people], {"train/b": ["car", "person"]}, first=9),
    ]
    recipe = {"dst": target(tmp_path, cyclist, {"name": "person"}), "formats": ["boxes"], "sources": sources}
    plan = labelmerge.plan_mix(recipe, workers=1)
    (hidden,) = (one for one in plan.conflicts if one.kind == "hidden")
    assert "fold:" not in "".join([plan.advice.block, *hidden.remedies])
    assert not plan.advice.left


def test_converting_to_the_same_target_keeps_whole_cyclists_beside_parts(tmp_path):
    labels = ["bicycle", {"name": "biker", "means": "rider", "mostly": ["rider", "bicycle"]}]
    source, dst = yolo_set(tmp_path, "whole", labels, {"train/a": ["bicycle", "biker"]}), target(tmp_path, WHOLE)
    folder = mixed([source], dst, tmp_path / "out").folder
    again = labelmerge.convert(folder, dst, out=tmp_path / "again", formats="boxes", workers=1).folder
    assert boxes(folder) == boxes(again) == {"whole": [(CYCLIST, 0), (CYCLIST, 1)]}


def test_riders_within_a_sources_background_are_missed_among_people(tmp_path):
    info = SourceInfo("mots", policy_info(load_policy("kitti-mots")), objects={"car": "masks", "pedestrian": "masks"})
    for name, unboxed in ("person", {"person": ["background"]}), ("pedestrian", {}):
        assert unboxed_things(info, info.history(IdSpace(load_policy(target(tmp_path, {"name": name}))))) == unboxed


def test_riders_that_are_boxed_as_people_are_hidden_from_whole_cyclists(sources, tmp_path):
    names = ["car", "person", "bicycle"]
    coco = yolo_set(tmp_path, "coco", names, {"train/c": names}, first=5)
    result = mixed([sources[0], coco], target(tmp_path, WHOLE, {"name": "pedestrian"}), tmp_path / "out")
    (hidden,) = (one for one in result.conflicts if one.kind == "hidden")
    assert (hidden.name, hidden.culprits, hidden.taught_as) == (
        "cyclist",
        {"coco": ["person"]},
        {"pedestrian": ["coco"]},
    )
    assert result.info.sources[1].unboxed == ["cyclist"]


def test_people_with_riders_among_them_are_not_pedestrians(tmp_path):
    frames, dst = {"train/a": ["car", "person"]}, target(tmp_path, {"name": "pedestrian"})
    source = yolo_set(tmp_path, "own", ["car", "person"], frames)
    result = mixed([source], dst, tmp_path / "out")
    assert [(x.name, x.kind, x.culprits) for x in result.conflicts] == [("pedestrian", "extra", {"own": ["person"]})]
    assert any("give person `means: pedestrian`" in way for way in result.advice.keeping_classes)
    converted = labelmerge.convert(source["src"], dst, source["root"], tmp_path / "converted", workers=1)
    assert "pedestrian also gets every bicyclist and motorcyclist of own" in [x.summary for x in converted.decisions]
    with pytest.raises(UsageError, match="own boxes road users as pedestrian"):
        labelmerge.open_dataset({"dst": dst, "sources": [source]})[0].for_detector()
    mended = yolo_set(tmp_path, "mended", ["car", {"name": "person", "means": "pedestrian"}], frames)
    assert not mixed([mended], dst, tmp_path / "mended-out").conflicts
    assert not mixed([source], target(tmp_path, {"name": "person"}), tmp_path / "people").conflicts


@pytest.mark.parametrize(("wanted", "partly"), [("person", [["person"]]), ("pedestrian", [])])
def test_convert_says_which_classes_are_only_partly_boxed(tmp_path, wanted, partly):
    source = yolo_set(tmp_path, "own", ["car", "pedestrian"], {"train/a": ["car", "pedestrian"]})
    dst = target(tmp_path, {"name": wanted})
    converted = labelmerge.convert(source["src"], dst, source["root"], tmp_path / "out", workers=1)
    assert [one.names for one in converted.decisions if one.kind == "partly boxed"] == partly
