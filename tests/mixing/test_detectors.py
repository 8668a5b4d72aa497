"""What a mix teaches a detector. Each remedy is applied, and the files that result are read."""

import json
import re

import numpy as np
import pytest
import yaml
from PIL import Image

import labelmerge
from labelmerge.cli.app import main
from labelmerge.core.dataset_info import CompletionInfo
from labelmerge.errors import LabelmergeError
from labelmerge.mixing.parts import open_recipe
from labelmerge.mixing.review import review_mix
from tests.detection_sets import SIZE, yolo_set
from tests.laws.exports import put
from tests.mixing.pasting import with_block, with_remedy, without_files
from tests.pictures import save, scene
from tests.sources.box_downloads import kitti_row

ROAD, CONE, CAR, PERSON = range(4)
TARGET = {
    "name": "target",
    "over": "street",
    "otherwise": "unlabeled",
    "labels": [{"id": n, "name": name} for n, name in enumerate(["road", "trafficcone", "car", "person"])],
}
EVERYTHING = ["trafficcone", "car", "person"]


@pytest.fixture
def recipe(tmp_path):
    (tmp_path / "target.yaml").write_text(yaml.safe_dump(TARGET))

    def write(*sources, **top):
        top = {"dst": "target.yaml", "formats": ["yolo-detect"]} | top
        (path := tmp_path / "recipe.yaml").write_text(yaml.safe_dump({**top, "sources": list(sources)}))
        return path

    return write


@pytest.fixture
def full(tmp_path):
    frames = {"train/a": [*EVERYTHING, "car"], "train/b": [*EVERYTHING, "car"], "val/c": [*EVERYTHING, "car"]}
    return yolo_set(tmp_path, "full", EVERYTHING, frames) | {"name": "full"}


@pytest.fixture
def cars(tmp_path):
    """Lists people, and never boxes one."""
    frames = {"train/a": ["car", "trafficcone"], "val/b": ["car"]}
    return yolo_set(tmp_path, "cars", EVERYTHING, frames, first=10) | {"name": "cars"}


@pytest.fixture
def painted(tmp_path):
    """Has masks of classes only. Its first train frame has two cones and, in far corners, two specks of cone."""
    for number, key in enumerate(["train/a", "train/b", "val/c"], 20):
        mask = np.full(SIZE[::-1], ROAD, np.uint8)
        if key == "train/a":
            mask[10:20, 10:18] = mask[30:38, 50:58] = mask[0:2, 0:3] = mask[62:64, 94:96] = CONE
        for kind in "masks", "images":
            (tmp_path / f"painted/{kind}/{key}").parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(mask).save(tmp_path / f"painted/masks/{key}.png")
        save(scene(number, SIZE), tmp_path / f"painted/images/{key}.png")
    layout = {"masks": "masks/{split}/{key}.png", "images": "images/{split}/{key}.png"}
    (tmp_path / "painted.yaml").write_text(yaml.safe_dump(TARGET | {"name": "painted", "layout": layout}))
    return {"src": "painted.yaml", "root": "painted", "name": "painted"}


def conflicts(path):
    return {one.name: one for one in labelmerge.plan_mix(path, workers=1).conflicts}


def mixed(path, **options):
    return labelmerge.mix(path, path.parent / "out", overwrite=True, workers=1, **options)


def coco(folder, name="boxes/train"):
    return json.loads((folder / f"{name}.json").read_text())


def rows(folder):
    """Returns the class numbers in each frame's YOLO file."""
    files = (folder / "yolo-detect/labels").glob("*/*.txt")
    return {file.stem: [int(line.split()[0]) for line in file.read_text().splitlines()] for file in files}


def remedy(conflict, key):
    return next(way for way in conflict.remedies if way.startswith(key))


def test_a_class_that_is_never_boxed_is_background_in_train_and_val(recipe, full, cars):
    path = recipe(full, cars)
    (found,) = conflicts(path).values()
    assert (found.name, found.kind, found.splits) == ("person", "background", {"cars": ["train", "val"]})
    assert (found.objects, found.share, found.pixels) == (2, 2 / 5, 0)  # one in each frame of the other source
    assert labelmerge.audit(path, workers=1).conflicts == [found]
    keys = [re.findall(r"^\w+", way, re.MULTILINE) for way in found.remedies]
    assert keys == [["completions", "scored"], ["stuff"], ["count", "scored"]]


def test_dropping_the_class_keeps_the_source(recipe, full, cars):
    path = recipe(full, cars)
    result = mixed(with_remedy(path, remedy(conflicts(path)["person"], "stuff")))
    assert not result.conflicts
    names = yaml.safe_load((result.folder / "yolo-detect.yaml").read_text())["names"]
    assert (names, rows(result.folder)["cars-a"]) == ({0: "trafficcone", 1: "car"}, [1, 0])


def test_a_source_that_gives_only_val_frames_is_taken_out_of_val(recipe, full, cars):
    path = recipe(full, cars | {"count": 0})
    before = mixed(path)
    (found,) = before.conflicts
    assert (found.splits, "cars-b" in rows(before.folder)) == ({"cars": ["val"]}, True)
    for changed in with_remedy(path, remedy(found, "scored")), with_block(path, before.advice.block):
        result = mixed(changed)
        assert (result.conflicts, sorted(rows(result.folder))) == ([], ["full-a", "full-b", "full-c"])


@pytest.mark.parametrize(
    ("kept", "words"),
    [([], "no object"), (["val/b"], "no train object"), (["train/a"], "no val object"), (["train/a", "val/b"], "")],
)
def test_giving_up_a_source_names_the_classes_that_go_with_it(recipe, tmp_path, kept, words):
    """The other source boxes cones too, but the recipe may leave out the frames that have some."""
    frames = {"train/c": ["car", "person"], "val/d": ["car", "person"], "train/x": EVERYTHING}
    other = yolo_set(tmp_path, "other", EVERYTHING, frames | dict.fromkeys(kept, EVERYTHING), first=40)
    both = {"train/a": ["car", "trafficcone"], "val/b": ["car", "trafficcone"]}
    cones = yolo_set(tmp_path, "cones", EVERYTHING, both, first=50) | {"name": "cones"}
    path = recipe(other | {"exclude": ["x"]}, cones)
    way = remedy(conflicts(path)["person"], "count")
    assert re.findall("that leaves (.*) of (.*)", way) == ([(words, "trafficcone")] if words else [])
    result = mixed(with_remedy(path, way))
    with_cones = {key for key, classes in rows(result.folder).items() if 0 in classes}
    assert with_cones == {f"other-{key[-1]}" for key in kept}


def test_the_block_names_the_classes_that_it_gives_up(recipe, tmp_path):
    """Where a bus passes for a car, no `stuff` helps, and the only source of people has to go."""
    labels = [{"id": n, "name": name} for n, name in enumerate(["car", "bus", "person"])]
    (tmp_path / "target.yaml").write_text(yaml.safe_dump(TARGET | {"labels": labels}))
    frames = {"train/a": ["car", "bus"], "train/x": ["person"]}
    buses = yolo_set(tmp_path, "buses", ["car", "bus", "person"], frames) | {"exclude": ["x"]}
    wide = [{"name": "car", "holds": ["bus"]}, "person"]
    people = yolo_set(tmp_path, "people", wide, {"train/a": ["car", "person"]}, first=10)
    path = recipe(buses, people)
    block = labelmerge.plan_mix(path, workers=1).advice.block
    assert block.splitlines()[0].endswith("; that leaves no object of person")
    assert rows(mixed(with_block(path, block)).folder) == {"buses-a": [0, 1]}


@pytest.mark.parametrize(
    ("others", "without", "blamed"),
    [
        (["rider", "bicycle"], [], (["Cyclist"], [])),
        (["rider", "bicycle"], ["person"], (["Cyclist"], [])),
        (["rider", "bicycle"], ["Cyclist"], None),
        (["bicycle"], ["Cyclist"], ([], ["rider"])),  # KITTI has no label for those who ride anything else
    ],
)
def test_without_a_label_settles_the_part_that_it_holds(recipe, tmp_path, others, without, blamed):
    labels = [
        {"id": 0, "name": "person", "holds": ["bicyclist"]},
        *({"id": n, "name": x} for n, x in enumerate(others, 1)),
    ]
    put(tmp_path / "target.yaml", TARGET | {"labels": labels})
    for number, name in enumerate(["Pedestrian", "Cyclist", "Car"]):
        put(tmp_path / f"kitti/training/label_2/{number:06}.txt", f"{name} 0 0 0 9 9 30 30 1 1 1 1 1 1 0")
        (photograph := tmp_path / f"kitti/training/image_2/{number:06}.png").parent.mkdir(exist_ok=True)
        save(scene(number, SIZE), photograph)
    source = {"src": "kitti-object", "root": "kitti", "without": without}
    found = conflicts(recipe(source, formats=["boxes", "instances"])).get("person")
    assert (found and (found.culprits["kitti-object"], found.unlabelled.get("kitti-object", []))) == blamed


def test_leaving_val_keeps_the_sides_of_a_lock(recipe, full, tmp_path):
    frames = {f"train/{number}": ["car"] for number in range(4)}
    held = yolo_set(tmp_path, "held", ["car"], frames, first=30) | {"holdout": 0.5}
    sides = []
    for scored in True, False, True:
        folder = mixed(recipe(full, held | {"scored": scored})).folder
        sides.append(
            [{x for x in (folder / f"splits/{s}.txt").read_text().split() if "held" in x} for s in ("train", "val")]
        )
    assert list(map(len, sides[0])) == [2, 2]
    assert sides[1:] == [[sides[0][0], set()], sides[0]]


@pytest.mark.parametrize("amount", [{}, {"count": 0}])
def test_copies_of_val_frames_stay_out_of_train_while_those_are_not_scored(recipe, full, tmp_path, amount):
    # The photograph of train/copy is that of full's val/c.
    other = yolo_set(tmp_path, "other", EVERYTHING, {"train/copy": EVERYTHING, "train/new": EVERYTHING}, first=2)
    for scored in False, False, True:
        folder = mixed(recipe(other, full | amount | {"scored": scored})).folder
        assert [x for x in (folder / "splits/train.txt").read_text().split() if "other" in x] == ["other-new"]
    assert (folder / "splits/val.txt").read_text().split() == ["full-c"]


def test_the_summary_names_the_stuff_that_a_detector_does_not_get(recipe, full, tmp_path, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["mix", str(recipe(full)), "--out", str(tmp_path / "out")])
    printed = capsys.readouterr().out
    assert "Left out as stuff: road." in printed
    assert "in train ids, 3 classes: yolo-detect" in printed


def test_a_folders_note_names_the_target_that_it_was_about(recipe, tmp_path):
    source = yolo_set(tmp_path, "own", ["car", "bus"], {"train/a": ["car", "bus"]})
    folder = mixed(recipe(source, formats=["boxes"])).folder
    put(tmp_path / "next.yaml", TARGET | {"name": "next", "labels": [{"id": 0, "name": "vehicle"}]})
    again = labelmerge.convert(folder, tmp_path / "next.yaml", out=tmp_path / "again", formats="boxes", workers=1)
    notes = {note: count for note, count in again.info.sources[0].notes.items() if "lacks" in note}
    assert notes == {"boxes of 'bus' that are background, since the earlier target 'target' lacks that class": 1}


def test_completed_objects_settle_train_and_not_val(recipe, full, cars):
    parts = open_recipe(recipe(full, cars)).parts
    for crowds, sides in ([], ["val"]), (["person"], ["train", "val"]):
        parts[1].info.completions = [CompletionInfo("a model", "", ["person"], crowds, {"person": 900})]
        (found,), _ = review_mix(parts, ["yolo-detect"], {})
        assert found.splits == {"cars": sides}


def test_a_part_that_is_not_boxed_is_named_even_in_one_source(cli, recipe, tmp_path):
    people = yolo_set(tmp_path, "people", ["person", "rider"], {"train/a": ["person"]})
    (found,) = conflicts(path := recipe(people)).values()
    assert (found.name, found.culprits, found.share) == ("person", {"people": ["rider"]}, None)
    assert "people (background, for rider)" in cli("mix", path, "--dry-run").out


def test_conflicts_are_ranked_by_the_objects_that_are_missed(recipe, full, cars, tmp_path):
    people = yolo_set(tmp_path, "people", ["pedestrian"], {"train/a": ["pedestrian"]}, first=40)
    found = conflicts(recipe(full, cars, people))
    assert [(name, one.objects) for name, one in found.items()] == [("person", 2), ("car", 2), ("trafficcone", 1)]


def test_stating_exhaustive_settles_an_export(recipe, tmp_path):
    source = yolo_set(tmp_path, "own", ["car"], {"train/a": ["car"], "val/b": []}, exhaustive=False)
    result = mixed(path := recipe(source, formats=["boxes"]))
    assert coco(result.folder, "boxes/val")["images"][0]["neg_category_ids"] == []
    policy = yaml.safe_load((tmp_path / "own.yaml").read_text()) | yaml.safe_load(result.conflicts[0].remedies[0])
    (tmp_path / "own.yaml").write_text(yaml.safe_dump(policy))
    assert not mixed(path).conflicts
    assert coco(result.folder, "boxes/val")["images"][0]["neg_category_ids"] == [CAR]


def test_only_the_frames_without_a_class_can_be_trusted(recipe, full, painted):
    path = recipe(full, painted)
    for name in EVERYTHING:
        path = with_remedy(path, remedy(conflicts(path)[name], "without"))
    result = mixed(path)
    assert not result.conflicts
    assert {key for key in rows(result.folder) if "painted" in key} == {"painted-b", "painted-c"}


def test_without_settles_nothing_where_the_class_was_never_drawn(recipe, full, cars):
    assert list(conflicts(recipe(full, cars | {"without": "person"}))) == ["person"]


def test_regions_become_objects_but_those_of_road_users_are_not_offered(recipe, full, painted):
    found = conflicts(path := recipe(full, painted))
    assert [name for name, one in found.items() if any(x.startswith("objects") for x in one.remedies)] == [
        "trafficcone"
    ]
    result = mixed(with_remedy(path, remedy(found["trafficcone"], "objects")))
    assert {one.name for one in result.conflicts} == {"car", "person"}
    assert rows(result.folder)["painted-a"] == [0, 0]
    assert (result.info.sources[1].derived, result.info.sources[1].unboxed) == ({"trafficcone": 64}, ["car", "person"])


def test_every_offered_remedy_removes_its_conflict(recipe, full, cars, painted):
    for name, found in conflicts(path := recipe(full, cars, painted)).items():
        assert found.remedies
        for way in without_files(found.remedies):
            assert name not in conflicts(with_remedy(path, way)), way
        blocks = [block for block in found.blocks if block]
        assert (len(blocks), found.share_of) == (len(without_files(found.remedies)), "objects")
        for block in blocks:
            assert name not in conflicts(with_block(path, block)), block


CONES = [([0, 0, 3, 2], 1), ([10, 10, 8, 10], 0), ([50, 30, 8, 8], 0), ([94, 62, 2, 2], 1)]


def cones(folder, kind):
    annotations = coco(folder, f"{kind}/train")["annotations"]
    assert all(one["derived"] for one in annotations)
    return sorted((one["bbox"], one["iscrowd"]) for one in annotations)


@pytest.mark.parametrize("formats", [["panoptic"], ["boxes"], ["panoptic", "boxes", "instances"]])
def test_derived_objects_are_marked_and_each_speck_has_its_own_box(recipe, painted, tmp_path, formats):
    folder = mixed(recipe(painted | {"objects": {"trafficcone": 64}}, formats=formats)).folder
    for kind in set(formats) - {"panoptic"}:
        assert cones(folder, kind) == CONES
    again = labelmerge.convert(folder, tmp_path / "target.yaml", out=tmp_path / "again", formats="boxes")
    assert cones(again.folder, "boxes") == CONES
    assert (again.info.sources[0].derived, again.info.sources[0].unboxed) == ({"trafficcone": 64}, ["car", "person"])


def test_the_size_of_a_derived_object_is_measured_before_scaling(recipe, painted):
    result = mixed(recipe(painted | {"objects": {"trafficcone": 65}}, formats=["boxes"], max_size=48))
    assert [box for box, crowd in cones(result.folder, "boxes") if not crowd] == [[5, 5, 4, 5]]


def test_objects_are_derived_from_a_folder_of_semantic_masks(recipe, painted, tmp_path):
    first = tmp_path / "first"
    labelmerge.convert(
        tmp_path / "painted.yaml", tmp_path / "target.yaml", tmp_path / "painted", first, formats="semantic"
    )
    result = mixed(recipe({"src": "first", "objects": {"trafficcone": 64}}, formats=["boxes"]))
    assert cones(result.folder, "boxes") == CONES


@pytest.mark.parametrize(
    ("objects", "message"),
    [({"road": 9}, "thing: true"), ({"car": 0}, "equal to 1"), ({"lamppost": 9}, "no label"), ({"car": 9}, "already")],
)
def test_what_cannot_be_derived_is_refused(recipe, full, objects, message):
    with pytest.raises(LabelmergeError, match=rf"(?s)recipe\.yaml.*{message}"):
        conflicts(recipe(full | {"objects": objects}))


def test_coco_files_say_what_each_image_was_searched_for(recipe, full, cars, painted):
    result = mixed(recipe(full, cars, painted | {"objects": {"trafficcone": 64}}, formats=["boxes"]))
    train, val = (coco(result.folder, f"boxes/{split}") for split in ("train", "val"))
    images = train["images"] + val["images"]
    assert {x["file_name"][:-4]: (x["neg_category_ids"], x["not_exhaustive_category_ids"]) for x in images} == {
        **{f"full-{key}": ([], []) for key in "abc"},
        "cars-a": ([], [PERSON]),
        "cars-b": ([CONE], [PERSON]),
        "painted-a": ([], [CONE, CAR, PERSON]),  # it has specks of cone
        **{f"painted-{key}": ([CONE], [CAR, PERSON]) for key in "bc"},
    }
    counts = [(x["image_count"], x["instance_count"], x["frequency"]) for x in train["categories"]]
    assert counts == [(4, 5, "r"), (3, 5, "r"), (2, 2, "r")]
    assert all(one.get("ignore", 0) == one["iscrowd"] for one in train["annotations"])


def test_a_class_among_others_is_not_known_to_be_absent(example_data, tmp_path):
    written = labelmerge.convert("cityscapes", "wd2eval", example_data / "cityscapes", tmp_path, formats="instances")
    ids = {one.name: one.id for one in written.info.classes}
    for image in coco(tmp_path, "instances/val")["images"]:
        assert ids["van"] in image["not_exhaustive_category_ids"]
        assert ids["onrails"] in image["neg_category_ids"]


@pytest.mark.parametrize("name", ["pedestrian", "Pedestrians", "Person_sitting"])
def test_drafted_pedestrians_do_not_stand_for_riders(cli, recipe, full, tmp_path, name):
    names = ["trafficcone", "car", name]
    walkers = yolo_set(tmp_path, "walkers", names, {"train/x": names, "val/y": names}, first=10)
    cli("policy", "new", walkers["root"], "--out", walkers["src"], "--overwrite")
    policy = yaml.safe_load((path := tmp_path / "walkers.yaml").read_text())
    path.write_text(yaml.safe_dump(policy | {"exhaustive": True}))
    printed = cli("mix", recipe(full, walkers), "--out", tmp_path / "out").out
    assert re.search(r"person .* walkers \(background", printed)
    assert ("background, for rider" in " ".join(printed.split())) == (name != "Person_sitting")  # that lacks more


@pytest.mark.parametrize("command", ["mix", "audit"])
def test_whole_cyclists_lead_to_a_class_for_them(cli, recipe, tmp_path, command):
    def run(cyclist):
        labels = [{"id": 0, "name": "car"}, {"id": 1, **cyclist}, {"id": 2, "name": "bus"}]
        (tmp_path / "own.yaml").write_text(yaml.safe_dump(TARGET | {"labels": labels}))
        options = ["--out", tmp_path / "out", "--overwrite"] if command == "mix" else []
        return " ".join(cli(command, recipe(source, dst="own.yaml"), *options).out.split())

    whole = {"name": "Cyclist", "means": "bicyclist", "mostly": ["bicyclist", "bicycle"]}
    source = yolo_set(tmp_path, "whole", ["car", whole], {"train/a": ["car", "Cyclist"], "val/b": ["car", "Cyclist"]})
    out = run({"name": "cyclist"})
    assert "no source labels bus. Add a source" in out
    advice = re.search(r"no source labels cyclist\. The target means the rider alone.*?`(.*?)`", out)
    assert "cyclist 1 1 1 1 ok" in run(yaml.safe_load(advice[1]))


def test_the_summary_counts_objects_and_names_first_the_classes_without(cli, recipe, cars, tmp_path):
    for _ in range(2):  # a rerun counts from the journal
        out = cli("mix", recipe(cars | {"repeat": 2}), "--out", tmp_path / "out").out
        words = [" ".join(line.split()) for line in out.splitlines()]
        assert words[1].startswith("- val lacks trafficcone.")
        assert words[2].startswith("- no frame has person.")
        assert "class train frames val frames train objects val objects verdict" in words
        assert {"trafficcone 2 0 2 0 none in val", "car 2 1 2 1 ok"} <= set(words)
        assert "pixels" not in out


def test_lost_boxes_are_counted_and_the_way_to_keep_them_works(cli, tmp_path):
    source = yolo_set(tmp_path, "own", ["car", "trafficlight"], {"train/a": ["car", "trafficlight", "trafficlight"]})

    def convert(dst, formats):
        given = "--src", source["src"], "--root", source["root"], "--out", tmp_path / "out", "--overwrite"
        return cli("convert", *given, "--dst", dst, "--format", formats).out

    assert re.search(r"only formats of masks were asked for.*: 1\n", convert("cityscapes", "panoptic,instances"))
    out = convert("cityscapes", "boxes")
    assert "boxes of 'traffic light' left out, since the target has that class as stuff: 2" in out
    (tmp_path / "mine.yaml").write_text(re.search("`({name: mine.*})`", out)[1])
    assert re.search(r"traffic light +1 +2 +ok\n", convert(tmp_path / "mine.yaml", "boxes"))


def test_an_audit_without_formats_takes_those_of_the_sources(recipe, full, cars):
    assert [one.name for one in labelmerge.audit(recipe(full, cars, formats=None), workers=1).conflicts] == ["person"]


def test_boxes_contradict_nothing_in_masks(recipe, full, painted):
    assert not conflicts(recipe(full, painted, formats=["semantic", "panoptic"]))


@pytest.mark.parametrize(("others", "given_up"), [(1, "count"), (12, "stuff")])
def test_the_block_gives_up_a_source_or_a_class_whichever_loses_less(recipe, full, tmp_path, others, given_up):
    """Beside the full source's 2 train frames, 1 frame has a fraction of two classes, and 12 have most of both."""
    frames = {f"train/{number}": ["car", "trafficcone"] for number in range(others)}
    path = recipe(full, yolo_set(tmp_path, "cars", EVERYTHING, frames, first=10))
    block = labelmerge.plan_mix(path, workers=1).advice.block
    assert [key for key in ("count", "stuff") if f"{key}:" in block] == [given_up]
    pasted = with_block(path, block)
    result = mixed(pasted)
    assert (PERSON - 1 in rows(result.folder)["full-a"]) == (given_up == "count")
    assert result.decisions == labelmerge.audit(pasted, workers=1).decisions == []


def test_a_score_repeats_only_the_notes_that_bear_on_it(recipe, tmp_path):
    names = [*EVERYTHING, "bus"]
    scored = yolo_set(tmp_path, "scored", names, {"train/a": names, "val/b": [*names, "car"]})
    trained = yolo_set(tmp_path, "trained", names, {"train/c": names}, first=10)
    for labels in tmp_path / "scored/labels/val/b.txt", tmp_path / "trained/labels/train/c.txt":
        labels.write_text(labels.read_text() + labels.read_text().splitlines()[0])
    (tmp_path / "scored/images/train/a.png").write_bytes((tmp_path / "scored/images/val/b.png").read_bytes())
    result = mixed(recipe(scored, trained, formats=["boxes"]))
    assert [len(source.notes) for source in result.info.sources] == [3, 2]
    notes = labelmerge.evaluate(result.folder, result.folder, "boxes").notes
    about_sources = [note for note in notes if note.startswith(("scored", "trained"))]
    assert about_sources == ["scored: boxes left out, since the frame has the same one already: 1"]


def plan_of(path):
    return labelmerge.plan_mix(path, workers=1)


@pytest.mark.parametrize(("formats", "cars", "cones"), [("yolo-obb", 1, 0), ("yolo-obb,boxes", 3, 1)])
def test_the_objects_of_a_frame_count_only_if_some_format_lists_it(recipe, tmp_path, formats, cars, cones):
    labels = [*EVERYTHING, {"name": "skip", "means": "unlabeled"}]
    frames = {"train/a": ["car"], "train/b": ["car", "car", "trafficcone", "skip"], "val/c": ["car"]}
    path = recipe(yolo_set(tmp_path, "regions", labels, frames), formats=formats)
    for result in plan_of(path), mixed(path), mixed(path):
        assert result.info.objects["train"] == {"trafficcone": cones, "car": cars, "person": 0}
        assert result.verdicts[CONE].frames["train"] == cones
        assert result.decisions[0].summary.startswith("yolo-obb leaves out 1 of 2 train frames, since")
    assert (result.folder / "yolo-obb-train.txt").read_text() == "./images/train/regions-a.png\n"
    audit = labelmerge.audit(path, workers=1)
    assert (audit.verdicts, audit.decisions[0]) == (result.verdicts, result.decisions[0])


def test_a_class_that_becomes_stuff_is_taken_out_of_objects(recipe, full, painted, tmp_path):
    no_cones = yolo_set(tmp_path, "nocones", ["car", "person"], {"train/a": ["car", "person"]}, first=30)
    painted |= {"objects": {"trafficcone": 64}}
    path = recipe(full, painted, no_cones | {"name": "nocones"}, formats=["boxes"])
    conflict = next(one for one in plan_of(path).conflicts if one.name == "trafficcone")
    [(lines, block)] = [way for way in zip(conflict.remedies, conflict.blocks, strict=True) if "stuff:" in way[0]]
    for paste, text in (with_remedy, lines), (with_block, block):
        assert "trafficcone" not in [one.name for one in plan_of(paste(path, text)).conflicts]


def test_a_source_that_the_advice_empties_needs_no_further_decision(recipe, full, tmp_path):
    only_val = yolo_set(tmp_path, "onlyval", EVERYTHING, {"val/a": ["car"]}, first=30) | {"name": "onlyval"}
    path = recipe(full, only_val)
    pasted = plan_of(with_block(path, plan_of(path).advice.block))
    assert not pasted.info.sources[1].frames
    assert not {"empty source", "conflicts"} & {one.kind for one in pasted.decisions}


def test_boxes_that_an_earlier_recipe_made_stuff_are_not_blamed_on_the_target(recipe, full, tmp_path):
    labelmerge.mix(recipe(full, formats=["boxes"], stuff=["car"]), tmp_path / "first", workers=1)
    (tmp_path / "recipe.lock").unlink()
    [found] = [x for x in plan_of(recipe({"src": "first"})).decisions if x.kind == "boxes left out"]
    assert "a folder that was written with car as stuff" in found.summary
    assert "thing: true" not in found.fix


def test_boxes_under_ignore_are_not_blamed_on_the_target(recipe, full):
    notes = plan_of(recipe(full | {"ignore": ["car"]})).info.sources[0].notes
    assert {note: count for note, count in notes.items() if "'car'" in note} == {
        "boxes of 'car' that are ignored regions in train, since the recipe has that label under `ignore`": 4
    }


def block_of(path):
    return yaml.safe_load(plan_of(path).advice.block)


def dropped(block):
    return [source["name"] for source in block.get("sources", ()) if source.get("count") == 0]


def test_two_small_sources_are_given_up_before_either_class_that_they_lack(recipe, full, tmp_path):
    small = [
        yolo_set(tmp_path, name, [name], {"train/a": [name]}, first=10 + number) | {"name": name}
        for number, name in enumerate(["car", "person"])
    ]
    block = block_of(recipe(full, *small, stuff=["trafficcone"]))
    assert (dropped(block), block.get("stuff", ["trafficcone"])) == (["car", "person"], ["trafficcone"])


def test_a_rare_class_is_given_up_before_the_commonest(recipe, tmp_path):
    """Whole cyclists are only in the source that lacks cars, so either they or the cars have to go."""
    cyclist = {"id": 4, "name": "cyclist", "holds": ["rider", "bicycle"], "wide": True}
    target = TARGET | {"labels": [*TARGET["labels"][2:], cyclist]}
    (tmp_path / "three.yaml").write_text(yaml.safe_dump(target))
    biker = {"name": "biker", "means": "rider", "mostly": ["rider", "bicycle"]}
    apart = {f"train/{number}": ["car"] * 4 + ["person", "rider", "bicycle"] for number in range(4)}
    sources = [
        yolo_set(tmp_path, "many", ["car", "person", "rider", "bicycle"], apart) | {"name": "many"},
        yolo_set(tmp_path, "few", ["person", biker], {"train/a": ["person", "biker"]}, first=10) | {"name": "few"},
    ]
    block = block_of(recipe(*sources, dst="three.yaml"))
    assert (dropped(block), block.get("stuff")) == (["few"], None)


def test_no_frame_is_given_up_for_a_class_without_objects(recipe, tmp_path):
    kitti = tmp_path / "kitti"
    put(kitti / "training/label_2/000000.txt", kitti_row("Car", (1, 1, 9, 9)) + kitti_row("Pedestrian", (20, 1, 29, 9)))
    save(scene(20, SIZE), kitti / "training/image_2/000000.png")
    target = TARGET | {"labels": [{"id": n, "name": name} for n, name in enumerate(["car", "pedestrian", "tram"])]}
    (tmp_path / "trams.yaml").write_text(yaml.safe_dump(target))
    own = yolo_set(tmp_path, "own", ["car"], {"train/a": ["car"] * 7}) | {"name": "own"}
    no_cars = yolo_set(tmp_path, "people", ["pedestrian"], {"train/a": ["pedestrian"]}, first=5) | {"name": "people"}
    sources = {"name": "kitti", "src": "kitti-object", "root": str(kitti)}, own, no_cars
    block = block_of(recipe(*sources, dst="trams.yaml"))
    assert (dropped(block), sorted(block["stuff"])) == (["people"], ["pedestrian", "tram"])
