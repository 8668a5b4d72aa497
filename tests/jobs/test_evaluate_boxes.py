import json
import pickle
import re
import shutil

import numpy as np
import pytest
from PIL import Image

from labelmerge import DataError, UsageError, convert, evaluate, mix, open_dataset
from tests.scoring.coco_boxes import near, peer_stats, random_case, saved

SIZE = 400, 200


def same(result, expected):
    return getattr(result, "scores", result).stats == pytest.approx(expected, abs=1e-9)


def scored(tmp_path, truth, results, **options):
    gt = saved(tmp_path / "gt.json", truth) if isinstance(truth, dict) else truth
    return evaluate(gt, saved(tmp_path / "results.json", results), "boxes", **options)


def yolo_set(root, names, frames=12, key="f{:02}"):
    """A val split in which each frame has two boxes of each class. Returns the policy."""
    random = np.random.default_rng(len(names))
    for folder in "images", "labels":
        (root / folder / "val").mkdir(parents=True)
    for number in range(frames):
        photograph = Image.fromarray(random.integers(256, size=(10, 20, 3), dtype=np.uint8)).resize(SIZE)
        photograph.save(root / f"images/val/{key.format(number)}.jpg")
        boxes = [(n, *random.integers(16, 48, 2) / 64, *random.integers(2, 16, 2) / 64) for n in range(len(names))]
        boxes += [(n, x / 2, y, w, h) for n, y, x, w, h in boxes]
        (root / f"labels/val/{key.format(number)}.txt").write_text("".join("%d %s %s %s %s\n" % x for x in boxes))  # noqa: UP031
    (root / "data.yaml").write_text(f"val: images/val\nnames: {json.dumps(names)}\n")
    labels = [{"id": n, "name": name} for n, name in enumerate(names)] + [{"id": 255, "name": "unlabeled"}]
    policy = {"name": root.name, "over": "street", "otherwise": "unlabeled", "layout": "yolo", "labels": labels}
    return saved(root.parent / f"{root.name}.yaml", policy)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Holds `town`, with people and cars, `highway`, with cars only, and `town` converted to Cityscapes' classes."""
    home = tmp_path_factory.mktemp("boxes")
    policy, _ = yolo_set(home / "town", ["person", "car"]), yolo_set(home / "highway", ["car"])
    convert(policy, "cityscapes", home / "town", home / "out", formats="boxes", images="none")
    return home


@pytest.fixture
def truth(home):
    """It lacks riders, since a detected one would count as a person."""
    truth = json.loads((home / "out/boxes/val.json").read_text())
    return truth | {"categories": [category for category in truth["categories"] if category["name"] != "rider"]}


def by_name(truth, results):
    names = {image["id"]: image["file_name"].removesuffix(".jpg") for image in truth["images"]}
    return [one | {"image_id": names[one["image_id"]]} for one in results]


@pytest.mark.parametrize("seed", range(45))
def test_all_twelve_figures_equal_pycocotools(seed, tmp_path):
    truth, results = random_case(seed)
    assert same(scored(tmp_path, truth, results), peer_stats(truth, results))


@pytest.mark.parametrize(
    ("as_coco", "fix"),
    [
        (7, r"^Pass pred_ids='things\+1'; or, only if the model was trained on the labels of coco, pass"),
        (12, r"^If the model was trained on the labels of coco, pass pred_labels='coco'"),
    ],
)
def test_a_reading_of_the_expected_labels_is_advised_before_one_that_fits_by_accident(as_coco, fix, tmp_path):
    """The detector counts things from 1. In some of 12 frames it takes motorcycles for trucks, whose 4 is COCO's."""
    policy = yolo_set(tmp_path / "town", ["person", "car", "motorcycle"])
    spec = json.loads(policy.read_text())  # without these labels, a detected rider would be a right person
    saved(policy, spec | {"labels": [*spec["labels"], {"id": 3, "name": "rider"}, {"id": 4, "name": "truck"}]})
    convert(policy, "cityscapes", tmp_path / "town", tmp_path / "out", formats="boxes", images="none")
    truth = json.loads((tmp_path / "out/boxes/val.json").read_text())
    mistaken = {image["id"] for image in truth["images"][:as_coco]}
    results = [
        one
        | {"score": 0.9, "category_id": {11: 1, 13: 3, 17: 4 if one["image_id"] in mistaken else 7}[one["category_id"]]}
        for one in truth["annotations"]
    ]
    with pytest.raises(UsageError) as raised:
        scored(tmp_path, tmp_path / "out", results, pred_ids="things")
    assert re.search(fix, raised.value.fix)


def test_every_kind_of_ground_truth_of_boxes(home, truth, tmp_path):
    expected = peer_stats(truth, results := near(truth))
    assert 0.05 < expected[0] < 0.95
    for gt in home / "out", home / "out/boxes/val.json", truth, truth | {"info": {}}:
        assert same(scored(tmp_path, gt, results), expected)
    download, named = {"src": home / "town.yaml", "dst": "cityscapes"}, by_name(truth, results)
    assert same(scored(tmp_path, home / "town", named, **download), expected)
    assert scored(tmp_path, home / "out", []).score == 0
    assert evaluate(home / "out", home / "out", "boxes").score == 1


def test_every_kind_of_ground_truth_of_masks(example_data, tmp_path):
    root = example_data / "cityscapes"
    for name in "boxes", "panoptic", "instances":
        convert("cityscapes", "cityscapes", root, tmp_path / name, formats=name, images="none")
    truth = json.loads((tmp_path / "boxes/boxes/val.json").read_text())
    expected = peer_stats(truth, results := near(truth))
    for name in "boxes", "panoptic", "instances", "panoptic/panoptic/val.json":
        assert same(scored(tmp_path, tmp_path / name, results), expected)
    assert same(scored(tmp_path, root, by_name(truth, results), src="cityscapes", pred_ids="train"), expected)
    convert("cityscapes", "cityscapes", root, tmp_path / "semantic", formats="semantic", images="none")
    with pytest.raises(DataError, match="has only semantic"):
        scored(tmp_path, tmp_path / "semantic", results)


@pytest.fixture(scope="module")
def mixed(home):
    sources = [{"src": str(home / f"{name}.yaml"), "root": str(home / name)} for name in ("town", "highway")]
    recipe = saved(home / "recipe.yaml", {"dst": "cityscapes", "sources": sources, "formats": ["boxes"]})
    mix(recipe, home / "mix")
    truth = json.loads((home / "mix/boxes/val.json").read_text())
    truth["categories"] = [c for c in truth["categories"] if c["name"] in ("person", "car")]
    highway = {image["id"] for image in truth["images"] if image["file_name"].startswith("highway")}
    results = near(truth) + [{"image_id": x, "category_id": 11, "bbox": [9, 9, 20, 40], "score": 1} for x in highway]
    fair = [one for one in results if not (one["image_id"] in highway and one["category_id"] == 11)]
    assert peer_stats(truth, results)[0] < peer_stats(truth, fair)[0] - 0.01
    return recipe, truth, results, peer_stats(truth, fair)


def test_a_detection_does_not_count_against_a_source_that_cannot_label_it(home, mixed, tmp_path):
    recipe, truth, results, expected = mixed
    for gt in home / "mix", shutil.copy(home / "mix/boxes/val.json", tmp_path):
        assert same(scored(tmp_path, gt, results), expected)
    result = scored(tmp_path, recipe, by_name(truth, results), pred_ids="train")
    assert same(result, expected)
    assert "person" in result.sources["highway"].unscored
    assert "person" not in result.unscored


@pytest.mark.parametrize("pred_ids", [None, "things+1"])
def test_the_scorer_equals_evaluate_in_any_order(home, mixed, pred_ids):
    recipe, truth, results, expected = mixed
    numbers = {11: 1, 13: 3} if pred_ids else {11: 11, 13: 13}
    for gt in recipe, home / "mix":
        dataset = open_dataset(gt, split="val")
        scorers = [dataset.scorer("boxes", pred_ids=pred_ids) for _ in range(2)]
        for index, sample in enumerate(reversed(list(dataset))):
            own = [one for one in by_name(truth, results) if one["image_id"] == sample.key]
            boxes = np.array([one["bbox"] for one in own], np.float32)
            boxes[:, 2:] += boxes[:, :2]
            labels, scores = [numbers[one["category_id"]] for one in own], [one["score"] for one in own]
            scorers[index % 2].update(pred=[{"boxes": boxes, "labels": labels, "scores": scores}], gt=[sample])
        total = sum(pickle.loads(pickle.dumps(scorer)) for scorer in scorers)
        assert same(total.compute(), expected)
        assert total.by_source()["highway"].n == 1


def test_the_scorer_takes_tensors_and_refuses_what_would_score_wrong(home, truth):
    torch = pytest.importorskip("torch")
    dataset = open_dataset(home / "out", split="val")
    scorer, exact = dataset.scorer("boxes"), []
    assert scorer.compute().ap is None
    for image in truth["images"]:
        own = [one for one in truth["annotations"] if one["image_id"] == image["id"]]
        boxes = torch.tensor([[x, y, x + w, y + h] for x, y, w, h in (one["bbox"] for one in own)])
        scores = torch.ones(len(own), dtype=torch.bfloat16, requires_grad=True)
        exact.append({"boxes": boxes, "labels": torch.tensor([one["category_id"] for one in own]), "scores": scores})
    scorer.update(pred=exact, gt=list(dataset))
    assert scorer.all_reduce().compute().ap == 1
    for scale, message in (1 / 400, "shares of the frame"), (2, r"scaled by 0\.50 across"):
        scorer.reset()
        scorer.update(pred=[one | {"boxes": one["boxes"] * scale} for one in exact], gt=list(dataset))
        with pytest.raises(DataError, match=message):
            scorer.compute()
    with pytest.raises(DataError, match="label 0, which is not a thing"):
        scorer.update(pred=exact[0] | {"labels": exact[0]["labels"] * 0}, gt=dataset[0])
    with pytest.raises(UsageError, match="samples"):
        scorer.update(pred=exact[0], gt=exact[0])


def test_the_scorer_refuses_labels_that_are_one_off(home, truth):
    dataset = open_dataset(home / "out", split="val")
    scorer = dataset.scorer("boxes", pred_ids="things")
    for sample in dataset:
        labels = sample.classes - 10
        scorer.update(pred={"boxes": sample.boxes, "labels": labels, "scores": np.ones(len(labels))}, gt=sample)
    with pytest.raises(UsageError, match=r"pred_ids='things\+1'"):
        scorer.compute()
    with pytest.raises(UsageError, match="cropped"):
        scorer.update(pred={"boxes": [], "labels": [], "scores": []}, gt=dataset[0].crop((0, 0, 99, 99)))


def test_a_class_that_is_boxed_in_part_is_not_scored(home, tmp_path):
    """`town` has no buses, so it lists a part of what a target calls a vehicle."""
    labels = [{"id": 0, "name": "person"}, {"id": 1, "name": "vehicle", "holds": ["car", "bus"], "thing": True}]
    policy = {
        "name": "wide",
        "over": "street",
        "otherwise": "unlabeled",
        "labels": [*labels, {"id": 255, "name": "unlabeled"}],
    }
    target = saved(tmp_path / "wide.yaml", policy)
    for gt, src in (home / "out", None), (home / "town", home / "town.yaml"):
        result = evaluate(gt, home / "out", "boxes", src=src, dst=target)
        assert (result.unscored, result.scores.n, result.score) == (["vehicle"], 1, 1)


def test_an_ignore_flag_and_a_region_forgive_what_lies_within(tmp_path):
    """As in CityPersons, the file has `im_name` and no areas. One of two people is found, after three mistakes."""
    boxes = [(1, [0, 0, 20, 50], 0), (1, [30, 0, 20, 50], 0), (1, [100, 0, 90, 90], 1), (0, [200, 0, 90, 90], 0)]
    truth = {
        "images": [{"id": 1, "im_name": "a.png", "width": 400, "height": 200}],
        "annotations": [{"image_id": 1, "category_id": c, "bbox": box, "ignore": flag} for c, box, flag in boxes],
        "categories": [{"id": 1, "name": "pedestrian"}, {"id": 0, "name": "ignore region"}],
    }
    lefts = {110: 0.9, 140: 0.8, 210: 0.7, 0: 0.6}
    results = [{"image_id": "a", "category_id": 1, "bbox": [x, 0, 20, 50], "score": s} for x, s in lefts.items()]
    labels = [
        {"id": 1, "name": "pedestrian", "means": "person"},
        {"id": 0, "name": "ignore region", "means": "unlabeled"},
    ]
    policy = saved(
        tmp_path / "p.yaml", {"name": "people", "over": "street", "otherwise": "ignore region", "labels": labels}
    )
    result = scored(tmp_path, truth, results, src=policy, pred_labels="coco", pred_ids="native")
    assert result.score == pytest.approx(51 / 101)
    plain = scored(tmp_path, truth, [one | {"image_id": 1} for one in results])
    assert plain.scores.classes[0].ap == pytest.approx(51 / 101 / 2)


def test_a_coco_detector_on_kitti_equals_pycocotools_on_a_plain_decoding(real_data):
    """KITTI has no buses or parked bicycles. Its DontCare and Misc may be anything, and its Cyclist is no person."""
    root, detr = real_data / "boxes/kitti", real_data / "boxes/detr-resnet-50/kitti"
    index, pred = detr.with_suffix(".index.json"), detr.with_suffix(".results.json")
    truth, coco = json.loads(index.read_text()), {"Pedestrian": 1, "Car": 3, "Van": 3, "Tram": 7, "Truck": 8}
    for image in truth["images"]:
        labels = (root / image["file_name"].replace("image_2", "label_2")).with_suffix(".txt")
        for name, *fields in map(str.split, labels.read_text().splitlines()):
            left, top, right, bottom = map(float, fields[3:7])
            box, crowd = [left, top, right - left, bottom - top], name in ("DontCare", "Misc")
            for value in (1, 3, 7, 8) if crowd else [coco[name]] if name in coco else ():
                own = {"image_id": image["id"], "category_id": value, "bbox": box, "area": box[2] * box[3]}
                truth["annotations"].append(own | {"id": len(truth["annotations"]) + 1, "iscrowd": int(crowd)})
    result = evaluate(root, pred, "boxes", src="kitti-object", dst="cityscapes", pred_index=index)
    assert same(result, peer_stats(truth, json.loads(pred.read_text())))


def test_kittis_dontcare_is_a_region_in_its_own_classes_too(real_data, tmp_path):
    convert("kitti-object", "kitti-object", real_data / "boxes/kitti", tmp_path / "out", images="none")
    truth = json.loads((tmp_path / "out/boxes/train.json").read_text())
    assert sum(one["iscrowd"] for one in truth["annotations"] if one["category_id"] == 0) == 145


def test_an_index_gives_ids_of_your_own_a_meaning(home, truth, tmp_path):
    expected, coco = peer_stats(truth, results := near(truth)), {11: 1, 13: 3}
    own = [x | {"image_id": 100 - x["image_id"], "category_id": coco.get(x["category_id"], 10)} for x in results]
    categories = [{"id": 1, "name": "person"}, {"id": 3, "name": "car"}, {"id": 10, "name": "traffic light"}]
    images = [image | {"id": 100 - image["id"]} for image in truth["images"]]
    with pytest.raises(DataError, match="pred_index"):
        scored(tmp_path, home / "out", own)
    index = saved(tmp_path / "index.json", {"images": images, "categories": categories})
    assert same(scored(tmp_path, home / "out", own, pred_index=index), expected)

    halved = [one | {"bbox": [x / 2 for x in one["bbox"]]} for one in own]
    saved(index, {"images": [x | {"width": 200, "height": 100} for x in images], "categories": categories})
    assert same(scored(tmp_path, home / "out", halved, pred_index=index), expected)
    saved(index, {"images": [x | {"width": 200, "height": 200} for x in images], "categories": categories})
    with pytest.raises(DataError, match="at 200x200, but the true frame is 400x200"):
        scored(tmp_path, home / "out", halved, pred_index=index)
    saved(index, {"images": images[1:]})
    with pytest.raises(DataError, match="lacks"):
        scored(tmp_path, home / "out", own, pred_index=index)


@pytest.mark.parametrize("first", [0, 1])
def test_ultralytics_json_whose_classes_count_from_0_or_1(home, truth, tmp_path, first):
    results = [one for one in near(truth) if one["category_id"] in (11, 13)]
    own = [one | {"category_id": one["category_id"] - 11 + first} for one in by_name(truth, results)]
    if first:  # 1 and 3 may also be riders and trucks
        with pytest.raises(UsageError, match=r"fit the thing classes of cityscapes counted from 1.*counted from 0"):
            scored(tmp_path, home / "out", own)
    result = scored(tmp_path, home / "out", own, pred_ids="things+1" if first else None)
    assert same(result, peer_stats(truth, results))


def test_numbers_that_may_be_ids_or_file_names(tmp_path):
    policy = yolo_set(tmp_path / "kitti", ["car"], 4, "{:06}")
    convert(policy, "cityscapes", tmp_path / "kitti", out := tmp_path / "out", formats="boxes", images="none")
    truth = json.loads((out / "boxes/val.json").read_text())
    by_stem = [one | {"image_id": int(one["image_id"]), "score": 1} for one in by_name(truth, truth["annotations"])]
    with pytest.raises(DataError, match="stem"):
        scored(tmp_path, out, by_stem)
    assert scored(tmp_path, out, by_stem, pair_by="stem").score == 1
    with pytest.raises(DataError, match="is the id of the frame 000000, and the name of 000001"):
        scored(tmp_path, out, [one for one in by_stem if one["image_id"]])


def test_ultralytics_text_files(home, tmp_path):
    pred = shutil.copytree(home / "town/labels/val", tmp_path / "predict/labels")
    options = {"src": home / "town.yaml"}
    with pytest.raises(DataError, match="save_conf=True"):
        evaluate(home / "town", pred, "boxes", **options)
    for file in pred.iterdir():
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b" 0.9\r\n\r\n"))
    assert evaluate(home / "town", pred.parent, "boxes", **options).score == 1
    (pred / "f00.txt").unlink()
    assert evaluate(home / "town", pred, "boxes", **options).scores.ar100 == pytest.approx(11 / 12)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x, y, w, h: [x, y, x + w, y + h], "if their numbers are left, top, right and bottom"),
        (lambda x, y, w, h: [x + w / 2, y + h / 2, w, h], "if their numbers are centre, width and height"),
        (lambda x, y, w, h: [x / 400, y / 200, w / 400, h / 200], "shares of the frame"),
        (lambda x, y, w, h: [x * 0.8, y * 0.8, w * 0.8, h * 0.8], r"scaled by 1\.2. across and 1\.2. down"),
        (lambda x, y, w, h: [x * 1.6, y * 3.2, w * 1.6, h * 3.2], r"scaled by 0\.6. across and 0\.31 down"),
        (lambda x, y, w, h: [x, y, w], "in the frame .* needs a `bbox`"),
        (lambda x, y, w, h: [x, y, w, "NaN"], "not finite"),
    ],
)
def test_boxes_in_other_units_are_refused(home, truth, tmp_path, change, message):
    with pytest.raises(DataError, match=message):
        scored(tmp_path, home / "out", [one | {"bbox": change(*one["bbox"])} for one in near(truth)])


@pytest.mark.parametrize("shift", [2, 5, 9, 15, 150])
def test_boxes_that_are_just_misplaced_are_scored(home, truth, tmp_path, shift):
    results = [
        one | {"bbox": np.add(one["bbox"], [shift, shift, 0, 0]).tolist(), "score": 1} for one in truth["annotations"]
    ]
    result = scored(tmp_path, home / "out", results)
    assert same(result, peer_stats(truth, results))
    assert any("fit only" in note for note in result.notes) == (shift >= 15)  # from there, pycocotools matches none


def test_the_command_and_its_reports(cli, home, truth, tmp_path):
    pred, out = saved(tmp_path / "results.json", results := near(truth)), tmp_path / "scores"
    cli(
        "evaluate",
        "--task",
        "boxes",
        "--gt",
        home / "out",
        "--pred",
        pred,
        "--json",
        f"{out}.json",
        "--html",
        f"{out}.html",
    )
    written, expected = json.loads(out.with_suffix(".json").read_text()), peer_stats(truth, results)
    assert [written[name] for name in ("ap", "ar1", "ar_small")] == pytest.approx([expected[i] for i in (0, 6, 9)])
    assert f"{100 * expected[8]:.1f}" in out.with_suffix(".html").read_text()


def test_a_real_detector_equals_pycocotools(real_data, tmp_path):
    """The true boxes are decoded here, under COCO's ids."""
    root, detr = real_data / "boxes/bdd100k-yolo", real_data / "boxes/detr-resnet-50/bdd100k-yolo"
    truth, results = (json.loads(detr.with_suffix(f".{name}.json").read_text()) for name in ("index", "results"))
    coco = {0: 2, 1: 6, 2: 3, 3: 4, 4: 1, 5: 1, 6: 10, 7: 13, 8: 7, 9: 8}
    for image in truth["images"]:
        labels = (root / image["file_name"].replace("images", "labels")).with_suffix(".txt")
        for number, x, y, w, h in np.loadtxt(labels, ndmin=2).reshape(-1, 5) * [1, 1280, 720, 1280, 720]:
            own = {"image_id": image["id"], "category_id": coco[number], "bbox": [x - w / 2, y - h / 2, w, h]}
            truth["annotations"].append(own | {"id": len(truth["annotations"]) + 1, "area": w * h, "iscrowd": 0})
    known = {category["id"] for category in truth["categories"]}
    truth["categories"] += [{"id": value, "name": str(value)} for value in set(coco.values()) - known]
    assert same(scored(tmp_path, truth, results), peer_stats(truth, results))


def test_an_ignored_region_is_never_an_ego_vehicle_to_find(tmp_path):
    bonnet, region = [0, 150, 400, 50], [10, 10, 50, 50]
    truth = {
        "images": [{"id": n, "file_name": f"{n}.png", "width": 400, "height": 200} for n in (1, 2)],
        "annotations": [
            {"image_id": 1, "category_id": 1, "bbox": bonnet, "iscrowd": 0},
            {"image_id": 2, "category_id": 1, "bbox": region, "iscrowd": 1},
        ],
        "categories": [{"id": 1, "name": "egovehicle"}],
    }
    labels = [{"id": 1, "name": "egovehicle"}]
    policy = saved(tmp_path / "p.yaml", {"name": "own", "over": "street", "otherwise": "unlabeled", "labels": labels})
    results = [{"image_id": 1, "category_id": 1, "bbox": bonnet, "score": 0.9}]
    assert scored(tmp_path, truth, results, src=policy).score == pytest.approx(1)


def test_boxes_from_before_a_class_was_inserted_are_refused(tmp_path):
    policy = yolo_set(tmp_path / "own", ["person", "rider", "car", "truck", "bus"])
    convert(policy, "cityscapes", tmp_path / "own", tmp_path / "out", formats="boxes", images="none")
    listed = json.loads((tmp_path / "out/boxes/val.json").read_text())["annotations"]
    results = [one | {"score": 0.9, "category_id": one["category_id"] + (one["category_id"] > 12)} for one in listed]
    with pytest.raises(UsageError, match="ids from 14 onwards are 1 lower"):
        scored(tmp_path, tmp_path / "out", results)
