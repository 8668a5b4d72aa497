"""Objects that have only a box, in samples and in what detectors and mask models are given."""

import pickle

import numpy as np
import pytest
from PIL import Image

import labelmerge
from labelmerge.core.boxes import ObjectBox
from labelmerge.errors import UsageError
from labelmerge.mixing.conflicts import TrainingSetup
from labelmerge.outputs.hidden_regions import GREY as HIDDEN
from labelmerge.training.detector_check import DetectorCheck
from labelmerge.training.window import Window
from tests.boxed import GREY, write_boxed
from tests.detection_sets import yolo_set
from tests.laws.exports import put

PERSON, CAR = 11, 13  # Cityscapes' train ids. Its things are 11 to 18.
FIRST, SECOND, REGION, PAINTED = (10.25, 20.5, 50.75, 60), (30, 30, 40.5, 40), (36, 4, 70, 28), (100, 8, 120, 40)
ROWS = [("car", FIRST), ("person", SECOND), ("skip", REGION), ("traffic light", (0, 0, 8, 8))]
FRAMES = {"train/a": ROWS, "train/b": [], "train/c": [*ROWS[:2], ("car", PAINTED, "mask")], "val/d": ROWS}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return labelmerge.open_dataset(*write_boxed(tmp_path_factory.mktemp("boxes"), FRAMES), "cityscapes")


def objects(sample):
    rows = zip(sample.classes.tolist(), sample.boxes.tolist(), sample.crowds, strict=True)
    return [(value, tuple(box)) for value, box, crowd in rows if not crowd]


def is_hidden(image):
    return (image == HIDDEN).all(-1)


def test_boxes_are_rows_with_their_exact_edges(data):
    sample = data[0]
    assert objects(sample) == [(CAR, FIRST), (PERSON, SECOND)]
    assert sample.classes[sample.crowds].tolist() == list(range(11, 19))
    assert sample.boxes[sample.crowds].tolist() == [list(REGION)] * 8
    assert sample.segments[0] == {
        "id": 1,
        "category_id": CAR,
        "iscrowd": 0,
        "area": 0,
        "bbox": [10.25, 20.5, 40.5, 39.5],
    }
    assert (sample.masks.shape, sample.masks.any(), sample.masked.any()) == ((10, 64, 128), False, False)
    assert data[1].boxes.shape == (0, 4)
    assert objects(data[2]) == [(CAR, PAINTED), (CAR, FIRST), (PERSON, SECOND)]
    assert data[2].masked.tolist() == [True, False, False]


def test_a_crop_moves_cuts_and_removes_boxes(data):
    crop = data[2].crop((40, 0, 140, 64), (200, 64), flip=True)
    assert objects(crop) == [(CAR, (40, 8, 80, 40)), (CAR, (178.5, 20.5, 200, 60)), (PERSON, (199, 30, 200, 40))]
    assert objects(data[2].crop((40, 0, 90, 64))) == [(CAR, (0, 20.5, 10.75, 60))]  # half a pixel is no person
    assert len(data[2].crop((0, 0, 128, 64), (8, 4)).boxes) == 3  # but a small one stays


def test_a_turned_box_is_cut_by_its_corners():
    diamond = ObjectBox.oriented([(10, 0), (20, 10), (10, 20), (0, 10)])
    assert Window.checked((0, 0, 4, 4), None, False).moved(diamond, (20, 20)) is None
    cut = Window.checked((0, 0, 4, 20), None, True).moved(diamond, (20, 20))
    assert (cut.left, cut.top, cut.right, cut.bottom) == (0, 6, 4, 14)


def test_max_size_scales_boxes(tmp_path):
    sample = labelmerge.open_dataset(*write_boxed(tmp_path, FRAMES), "cityscapes", max_size=64)[0]
    assert objects(sample)[0] == (CAR, (5.125, 10.25, 25.375, 30))


def test_a_detector_gets_only_objects_and_no_sight_of_ignored_regions(data):
    sample = data[0].for_detector()
    assert (objects(sample), sample.crowds.any()) == ([(CAR, FIRST), (PERSON, SECOND)], False)
    expected = np.zeros((64, 128), bool)
    expected[4:28, 36:70] = True
    expected[20:60, 10:51] = False  # the car keeps its pixels
    assert (is_hidden(sample.image) == expected).all()
    assert (is_hidden(sample.crop((64, 0, 128, 64)).image) == expected[:, 64:]).all()
    assert (data[3].for_detector().image == GREY).all()  # a val frame stays as a model would meet it


def test_a_mask_dataset_gives_a_detector_the_objects_that_convert_writes(example_data, tmp_path):
    coco = pytest.importorskip("pycocotools.coco")
    root = example_data / "cityscapes"
    out = labelmerge.convert("cityscapes", "cityscapes", root, tmp_path / "out", formats="boxes", workers=1).folder
    written = coco.COCO(out / "boxes/train.json")
    for sample, image in zip(labelmerge.open_dataset("cityscapes", root, split="train"), written.imgs, strict=True):
        rows = [(x["category_id"], x["bbox"]) for x in written.imgToAnns[image] if not x["iscrowd"]]
        assert objects(sample.for_detector()) == [(value, (x, y, x + w, y + h)) for value, (x, y, w, h) in rows]
        crowds = sample.masks[sample.crowds].any(0)
        assert is_hidden(sample.for_detector().image)[crowds].any() == crowds.any()


def labelme_sample(folder, shapes):
    put(folder / "in/a.json", {"imagePath": "a.png", "imageWidth": 128, "imageHeight": 64, "shapes": shapes})
    Image.new("RGB", (128, 64), GREY).save(folder / "in/a.png")
    labels = [{"id": 1, "name": "car"}, {"id": 2, "name": "cyclist", "holds": ["rider", "bicycle"], "wide": True}]
    policy = {"name": "own", "over": "street", "otherwise": "unlabeled", "layout": {"reader": "labelme"}}
    put(folder / "own.yaml", policy | {"labels": labels})
    return labelmerge.open_dataset(folder / "own.yaml", folder / "in", "cityscapes")[0]


def test_the_box_of_a_mask_stays_tight_in_a_crop(tmp_path):
    outlines = {"polygon": [[10, 20], [50, 20], [10, 60]], "rectangle": [[10.5, 20], [50.5, 60]]}
    shapes = [{"label": "car", "points": xy, "shape_type": kind, "group_id": 1} for kind, xy in outlines.items()]
    sample = labelme_sample(tmp_path, shapes)
    assert sample.crop((0, 0, 64, 64)).boxes.tolist() == [[10.5, 20, 50.5, 60]]
    assert sample.crop((40, 0, 128, 64)).boxes.tolist() == [[0, 20, 11, 31]]


def test_a_mask_of_no_single_class_is_hidden_and_never_left_behind(tmp_path):
    shapes = [("car", [[10, 20], [50, 20], [10, 60]]), ("cyclist", [[100, 8], [119, 8], [119, 39], [100, 39]])]
    sample = labelme_sample(tmp_path, [{"label": name, "points": xy, "shape_type": "polygon"} for name, xy in shapes])
    assert sample.classes.tolist() == [CAR]
    rows, columns = np.nonzero(is_hidden(sample.crop((0, 0, 128, 64), flip=True).for_detector().image))
    assert (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1) == (8, 8, 28, 40)
    sample.boxes = sample.boxes + 1
    with pytest.raises(labelmerge.UsageError, match="left behind"):
        sample.for_detector()


def test_albumentations_moves_and_drops_boxes(data, monkeypatch):
    monkeypatch.setenv("NO_ALBUMENTATIONS_UPDATE", "1")
    a = pytest.importorskip("albumentations")
    steps = [a.Crop(44, 0, 108, 64), a.Resize(64, 128), a.HorizontalFlip(p=1)]
    augment = a.Compose(steps, a.BboxParams("pascal_voc", label_fields=["classes"]))
    sample = data[2].for_detector()
    result = augment(image=sample.image, bboxes=sample.boxes, classes=sample.classes)
    sample.image, sample.boxes, sample.classes = result["image"], result["bboxes"], result["classes"]
    assert sample.for_detector().classes.tolist() == [CAR, CAR]
    np.testing.assert_allclose(sample.for_detector().boxes, [(0, 8, 16, 40), (114.5, 20.5, 128, 60)], atol=1e-4)


def test_masks_cannot_move_an_object_that_has_none(data):
    sample = data[2]
    boxes, sample.masks = sample.boxes, sample.masks[:, :, ::-1]
    with pytest.raises(labelmerge.UsageError, match="`boxes` of objects that have no mask"):
        sample.for_detector()
    sample.boxes = boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (128, 0, 128, 0)
    assert objects(sample.snapshot()) == objects(data[2].crop((0, 0, 128, 64), flip=True))


def test_a_sample_names_the_classes_that_its_source_does_not_box(tmp_path):
    pytest.importorskip("torch")
    names = ["person", "car", "truck", "bus", "train", "motorcycle"]
    source = yolo_set(tmp_path, "own", names, {"train/a": names})
    sample = labelmerge.open_dataset(source["src"], source["root"], "cityscapes", allow_conflicts=True)[0]
    assert sample.crop((0, 0, 9, 9)).unboxed == (12, 18)  # rider and bicycle
    assert labelmerge.Collate("boxes")([sample]).to("cpu").unboxed.nonzero().tolist() == [[0, 1], [0, 7]]


def test_the_sampler_repeats_frames_with_rare_objects(tmp_path):
    frames = {f"train/{n}": [("car", FIRST), ("skip", REGION)] for n in range(3)} | {"train/x": [("person", SECOND)]}
    data = labelmerge.open_dataset(*write_boxed(tmp_path, frames), "cityscapes")
    repeats = np.sqrt([4 / 3, 4 / 3, 4 / 3, 4])
    np.testing.assert_allclose(labelmerge.BalancedSampler(data, rare=1).weights, repeats / repeats.sum())


def test_a_batch_equals_that_of_detrs_own_processor(data):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    samples = [data[3], data[1], data[2].crop((0, 0, 96, 50))]
    annotations = [
        {"image_id": 0, "annotations": [row | {"category_id": row["category_id"] - PERSON} for row in one.segments]}
        for one in samples
    ]
    processor = transformers.DetrImageProcessor(do_resize=False)
    expected = processor([one.image for one in samples], annotations=annotations, return_tensors="pt")
    batch = labelmerge.Collate("boxes")(samples).to("cpu")
    torch.testing.assert_close(batch["pixel_values"], expected["pixel_values"])
    assert batch["pixel_mask"].long().equal(expected["pixel_mask"])
    assert [one["class_labels"].tolist() for one in batch["labels"]] == [[2, 0], [], [2, 0]]
    for ours, theirs in zip(batch["labels"], expected["labels"], strict=True):
        torch.testing.assert_close(ours, {name: theirs[name] for name in ours})


def _takes_a_step(model, loss):
    torch = pytest.importorskip("torch")
    before = loss()
    before.backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
    torch.optim.SGD(model.parameters(), 1e-3).step()
    return loss() < before


def test_a_tiny_detr_takes_a_step(data):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    torch.manual_seed(0)
    backbone = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 8], depths=[1, 1], out_features=["stage2"])
    sizes = {f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in (("layers", 1), ("ffn_dim", 16))}
    config = transformers.DetrConfig(
        backbone_config=backbone, d_model=16, num_queries=5, dropout=0.0, num_labels=len(data.things), **sizes
    )
    model = transformers.DetrForObjectDetection(config)
    batch = labelmerge.Collate("boxes")([data[0], data[1], data[2].crop((0, 0, 96, 50))]).to("cpu")
    assert _takes_a_step(model, lambda: model(**batch).loss)


def test_a_tiny_torchvision_detector_takes_a_step(data):
    torch, detection = pytest.importorskip("torch"), pytest.importorskip("torchvision.models.detection")
    torch.manual_seed(0)
    targets = [data[index].as_torchvision(detector=True) for index in range(3)]
    assert [one["labels"].tolist() for one in targets] == [[3, 1], [], [3, 3, 1]]
    assert targets[0]["boxes"].tolist() == [list(FIRST), list(SECOND)]
    assert targets[1]["image"][:, 0, 0].tolist() == pytest.approx([value / 255 for value in GREY])
    backbone = torch.nn.Conv2d(3, 8, 8, 8)
    backbone.out_channels = 8
    anchors = detection.anchor_utils.AnchorGenerator(((16, 32),), ((1.0,),))
    model = detection.RetinaNet(backbone, len(data.things) + 1, 64, 128, anchor_generator=anchors)
    assert _takes_a_step(model, lambda: sum(model([one["image"] for one in targets], targets).values()))


def test_tensors_hold_no_row_that_they_could_not_tell_apart(data):
    pytest.importorskip("torchvision")
    assert data[0].as_torchvision("boxes", "classes")["labels"].tolist() == [CAR, PERSON]
    assert data[0].as_torchvision("boxes", "classes", "crowds")["crowds"].sum() == 8
    assert data[2].as_torchvision("masks", "masked")["masked"].tolist() == [True, False, False]
    for tensors in data[2].as_torchvision("masks", "boxes"), data[2].as_torchvision("masks", detector=True):
        assert (tensors["boxes"].tolist(), tensors["masks"].sum().item()) == ([list(PAINTED)], 21 * 33)


@pytest.mark.parametrize("kind", ["panoptic", "instances", "class-masks"])
def test_mask2former_gets_no_empty_mask_and_no_sight_of_its_object(data, kind):
    pytest.importorskip("torch")
    batch = labelmerge.Collate(kind, mean=0, std=1 / 255)([data[0], data[2]])
    assert [masks.sum((1, 2)).tolist() for masks in batch["mask_labels"]] == [[], [21 * 33]]
    assert batch.ignored[:, 21:60, 11:50].all()
    assert (batch["pixel_values"][:, :, 21:60, 11:50].round() == HIDDEN).all()


@pytest.fixture
def with_and_without_buses(example_data, tmp_path):
    """A recipe in which Cityscapes lists buses, and the source `boxed` has no label for them."""
    policy, root = write_boxed(tmp_path, FRAMES)
    labels = [{"id": number, "name": name} for number, name in enumerate(["car", "bus", "pole"])]
    put(tmp_path / "target.yaml", {"name": "target", "over": "street", "otherwise": "unlabeled", "labels": labels})
    sources = [{"src": policy, "root": root}, {"src": "cityscapes", "root": example_data / "cityscapes"}]
    return {"dst": tmp_path / "target.yaml", "sources": sources}


def refused(samples):
    """Returns the source of each sample that a detector does not get, with the reason."""
    reasons = {}
    for sample in samples:
        try:
            sample.for_detector()
        except UsageError as error:
            reasons[sample.source, sample.split] = error.problem
    return reasons


@pytest.mark.parametrize("travels", ["dataset", "sample"])
def test_a_detector_gets_no_frame_that_teaches_objects_as_background(with_and_without_buses, travels):
    data = labelmerge.open_dataset(with_and_without_buses)
    reason = "boxed does not list all objects of bus, so a detector would learn some as background"
    samples = pickle.loads(pickle.dumps(data if travels == "dataset" else list(data)))
    assert refused(samples) == {("boxed", "train"): reason}


def test_a_val_sample_travels_without_a_search_for_conflicts(with_and_without_buses, monkeypatch):
    searched = []
    monkeypatch.setattr(DetectorCheck, "problem", lambda self, source: searched.append(source) or "")
    data = labelmerge.open_dataset(with_and_without_buses)
    pickle.dumps([sample for sample in data if sample.split == "val"])
    assert "val" in data.splits
    assert not searched


def test_every_way_to_a_detector_is_refused(with_and_without_buses):
    pytest.importorskip("torch")
    sample = labelmerge.open_dataset(with_and_without_buses)["boxed-a"].crop((0, 0, 20, 20))
    for call in lambda: labelmerge.Collate("boxes")([sample]), lambda: sample.as_torchvision(detector=True):
        with pytest.raises(UsageError, match="allow_conflicts=True"):
            call()


def test_a_class_that_the_policy_leaves_out_of_exhaustive_is_refused(tmp_path):
    source = yolo_set(tmp_path, "own", ["car", "person"], {"train/a": ["car", "person"]}, exhaustive=["car"])
    data = labelmerge.open_dataset(source["src"], source["root"])
    assert "skipped objects of person," in refused(data)["own", "train"]
    assert data[0].unboxed == (1,)


def test_crowds_are_painted_grey_and_not_refused_in_a_folder_of_boxes_too(example_data, tmp_path):
    labels = [{"id": 0, "name": "car"}, {"id": 1, "name": "traffic sign"}]
    put(tmp_path / "target.yaml", {"name": "target", "over": "street", "otherwise": "unlabeled", "labels": labels})
    sources = [{"src": name, "root": example_data / name} for name in ("mvd", "cityscapes")]
    recipe = {"dst": tmp_path / "target.yaml", "formats": "boxes", "sources": sources}
    for data in recipe, labelmerge.mix(recipe, tmp_path / "out", workers=1).folder:
        assert not refused(labelmerge.open_dataset(data))


def test_a_recipe_that_settles_the_conflict_is_not_refused(with_and_without_buses):
    assert not refused(labelmerge.open_dataset(with_and_without_buses | {"stuff": ["bus", "pole"]}))


def test_a_loss_that_knows_of_unboxed_classes_may_have_the_frames(with_and_without_buses):
    data = labelmerge.open_dataset(with_and_without_buses, allow_conflicts=True)
    assert not refused(data)
    assert 1 in data["boxed-a"].unboxed


def test_opening_does_not_look_for_conflicts(with_and_without_buses, monkeypatch):
    monkeypatch.delattr(TrainingSetup, "of")
    assert labelmerge.open_dataset(with_and_without_buses)["boxed-a"].boxes[0].tolist() == list(FIRST)
