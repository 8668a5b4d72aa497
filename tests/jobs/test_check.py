import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import labelmerge

TRAIN_IDS = np.array([255] * 7 + [0, 1, 255, 255, 2, 3, 4, 255, 255, 255, 5, 255, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15])
TRAIN_IDS = np.append(TRAIN_IDS, [255, 255, 16, 17, 18]).astype(np.uint8)


@pytest.fixture
def copy(example_data, tmp_path):
    return lambda name: shutil.copytree(example_data / name, tmp_path / name)


def found(result):
    return sorted((fault.kind, Path(fault.file).name) for fault in result.faults)


def expected(*faults):
    return sorted((kind, file.name) for kind, file in faults)


def repaint(file, change):
    Image.fromarray(np.ascontiguousarray(change(np.array(Image.open(file))))).save(file)


def truncate(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])


def edit_json(file, change):
    data = json.loads(file.read_text())
    change(data)
    file.write_text(json.dumps(data))


@pytest.mark.parametrize(
    ("src", "folder"),
    [(name, name) for name in ("cityscapes", "mvd", "idd", "wilddash", "wilddash1", "bdd100k", "camvid", "vedai")]
    + [("cityscapes-coarse", "cityscapes"), ("mvd-v2.0", "mvd"), ("wilddash", "wilddash-beta")],
)
def test_the_examples_have_no_faults(example_data, src, folder):
    result = labelmerge.check(src, example_data / folder, workers=1)
    assert (result.faults, result.frames > 0) == ([], True)


@pytest.mark.parametrize(
    ("src", "folder", "frames"),
    [
        ("cityscapes", "cityscapes", 30),
        ("idd", "idd", 14),
        ("mvd", "mapillary", 1),
        ("camvid", "camvid", 7),
        ("vedai", "vedai", 1246),
    ],
)
def test_the_real_sets_have_no_faults(real_data, src, folder, frames):
    result = labelmerge.check(src, real_data / folder, workers=1)
    assert (result.faults, result.frames) == ([], frames)


def test_real_panoptic_files(real_data):
    assert labelmerge.check(real_data / "mapillary/training/panoptic/panoptic_2018.json").ok
    assert labelmerge.check(real_data / "bdd100k/panseg_coco").ok
    assert [fault.kind for fault in labelmerge.check(real_data / "cityscapes_panoptic").faults] == ["orphan"] * 498
    submission = labelmerge.check(real_data / "predictions/cityscapes_panoptic/predition_coco.json")
    assert "'frankfurt_000000' is repeated" in submission.faults[0].message
    assert "Give each its frame's image_id as `id`" in submission.faults[1].message


@pytest.mark.parametrize("zipped", [False, True])
def test_all_faults_of_a_cityscapes_copy_in_one_pass(copy, zipped):
    root = copy("cityscapes")
    for file in list(root.rglob("*_gtFine_labelIds.png")):
        Image.open(file).convert("RGB").save(str(file).replace("labelIds", "color"))
    labels, instances, polygons, colours, images = (
        sorted(file for split in ("train", "val") for file in root.glob(f"{top}/{split}/*/*_{ending}"))
        for top, ending in [("gtFine", e) for e in ("labelIds.png", "instanceIds.png", "polygons.json", "color.png")]
        + [("leftImg8bit", "leftImg8bit.png")]
    )
    repaint(labels[0], lambda ids: TRAIN_IDS[ids])
    repaint(instances[1], lambda ids: ids.astype(np.uint8))
    repaint(labels[1], lambda ids: np.where(ids == 7, 77, ids))
    repaint(labels[2], lambda ids: np.dstack([ids, 2 * ids, 0 * ids]))
    repaint(labels[3], lambda ids: ids[::2, ::2])
    repaint(labels[4], lambda ids: np.where(ids == 7, 8, ids))
    instances[5].unlink()
    truncate(polygons[0])
    truncate(colours[1])
    truncate(images[0])
    repaint(images[2], np.rot90)
    stray = shutil.copy(images[3], images[3].with_name("nowhere_000001_000019_leftImg8bit.png"))
    (root / "leftImg8bit/train/lost").mkdir()
    lost = shutil.copy(images[3], root / "leftImg8bit/train/lost/lost_000001_000019_leftImg8bit.png")
    (labels[0].parent / ".DS_Store").write_text("junk")
    if zipped:
        root = shutil.make_archive(root, "zip", root)
    assert found(labelmerge.check("cityscapes", root, workers=1 + zipped)) == expected(
        ("train ids", labels[0]),
        ("bit depth", instances[1]),
        ("unknown value", labels[1]),
        ("flattened palette", labels[2]),
        ("size", labels[3]),
        ("masks disagree", labels[4]),
        ("orphan", labels[5]),
        ("unreadable", polygons[0]),
        ("unreadable", colours[1]),
        ("unreadable", images[0]),
        ("rotation", images[2]),
        ("orphan", stray),
        ("orphan", lost),
    )


def test_the_file_that_is_at_fault_gets_the_blame(copy):
    root = copy("cityscapes")
    turned, renumbered, cut = sorted(root.glob("gtFine/train/*/*_instanceIds.png"))[:3]
    repaint(turned, np.rot90)
    repaint(renumbered, lambda ids: np.where(ids < 1000, TRAIN_IDS[ids % 1000 % 34], 13000 + ids % 1000).astype("u2"))
    repaint(cut, lambda ids: ids & 255)
    assert found(labelmerge.check("cityscapes", root)) == expected(
        ("rotation", turned), ("train ids", renumbered), ("bit depth", cut)
    )


@pytest.mark.parametrize("with_instances", [True, False])
def test_train_ids_that_are_all_valid_label_ids(copy, with_instances):
    root = copy("cityscapes")
    mask = min(root.glob("gtFine/train/*/*_labelIds.png"))
    repaint(mask, lambda ids: np.where(TRAIN_IDS[ids] == 255, 0, TRAIN_IDS[ids]))
    for file in [] if with_instances else list(root.rglob("*_instanceIds.png")):
        file.unlink()
    assert found(labelmerge.check("cityscapes", root)) == expected(("train ids", mask))


def test_repeated_frames_do_not_stop_the_check(copy):
    root = copy("cityscapes")
    first, second, third = sorted(root.glob("gtFine/train/*/*_labelIds.png"))[:3]
    (root / "gtFine/val/copies").mkdir()
    for original, key in (first, None), (second, "new_000000_000019"):
        old = original.name.partition("_gtFine")[0]
        for file in original.parent.glob(f"{old}_*"):
            shutil.copy(file, root / "gtFine/val/copies" / file.name.replace(old, key or old))
    (root / "leftImg8bit/val/copies").mkdir()
    shutil.copy(min(root.glob("leftImg8bit/train/*/*")), root / "leftImg8bit/val/copies")
    truncate(third)
    faults = labelmerge.check("cityscapes", root).faults
    assert sorted(fault.kind for fault in faults) == ["duplicate", "duplicate", "unreadable"]


def test_a_mask_in_two_splits_does_not_stop_the_check(copy):
    root = copy("camvid")
    first, second = sorted(root.glob("trainannot/*.png"))[:2]
    for folder, original in ("trainannot", first), ("train", root / "train" / first.name):
        shutil.copy(original, root / folder.replace("train", "val"))
    truncate(second)
    assert found(labelmerge.check("camvid", root)) == expected(("duplicate", first), ("unreadable", second))


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize(
    ("src", "index"), [("mvd", "training/v1.2/panoptic/panoptic_2018.json"), ("wilddash", "panoptic.json")]
)
def test_what_a_reader_passes_over_in_its_panoptic_json(copy, src, index, zipped):
    root = copy(src)
    data = json.loads((root / index).read_text())
    data["images"][0]["width"] += 1
    data["images"].append({"id": "ghost"})
    data["annotations"].append({"image_id": "ghost", "file_name": "ghost.png", "segments_info": []})
    (root / index).write_text(json.dumps(data))
    root = shutil.make_archive(root, "zip", root) if zipped else root
    assert found(labelmerge.check(src, root)) == [
        ("orphan", "ghost.png"),
        ("size", data["annotations"][0]["file_name"]),
    ]


def test_a_truncated_panoptic_json_does_not_stop_the_check(copy):
    root = copy("mvd")
    first, second = sorted(root.glob("training/v1.2/instances/*.png"))[:2]
    truncate(index := root / "training/v1.2/panoptic/panoptic_2018.json")
    truncate(first)
    second.unlink()
    faults = ("unreadable", index), ("unreadable", first), ("orphan", second)
    assert found(labelmerge.check("mvd", root)) == expected(*faults)


def test_mapillary_faults_in_files_that_convert_would_not_read(copy):
    root = copy("mvd")
    labels = sorted(root.glob("training/v1.2/labels/*.png"))
    Image.open(labels[0]).convert("L").save(labels[0])
    Image.open(labels[1]).convert("RGB").save(labels[1])
    index = root / "training/v1.2/panoptic/panoptic_2018.json"

    def spoil(data):
        frames = sorted(data["annotations"], key=lambda frame: frame["file_name"])
        frames[2]["segments_info"][0]["area"] += 1
        frames[3]["segments_info"][0]["category_id"] = 1

    edit_json(index, spoil)
    photo = root / "training/images" / f"{labels[0].stem}.jpg"
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(photo).copy().save(photo, exif=exif)
    truncate(cut := root / "training/images" / f"{labels[1].stem}.jpg")
    assert found(labelmerge.check("mvd", root)) == expected(
        ("flattened palette", labels[0]),
        ("flattened palette", labels[1]),
        ("panoptic", labels[2]),
        ("masks disagree", labels[3]),
        ("rotation", photo),
        ("unreadable", cut),
    )


def test_idd_polygons(copy):
    root = copy("idd")
    files = sorted(root.glob("gtFine/*/*/*.json"))
    truncate(files[0])
    edit_json(files[1], lambda data: data["objects"][0].update(label="spaceship", deleted=0))
    assert found(labelmerge.check("idd", root)) == expected(("unreadable", files[0]), ("unknown value", files[1]))


def test_every_bad_vedai_file_is_named(copy):
    root = copy("vedai")
    files = sorted(root.glob("Annotations512/0*.txt"))[:2]
    for file in files:
        file.write_text("1 2 three\n")
    truncate(image := max(root.glob("Vehicules512/*_co.png")))
    result = labelmerge.check("vedai", root, options={"resolution": 512})
    assert found(result) == expected(*(("unreadable", file) for file in (*files, image)))


@pytest.fixture
def panoptic(tmp_path):
    """A sound file of one frame: sky above two cars."""
    (tmp_path / "val").mkdir()
    ids = np.array([[1, 1, 1], [2, 3, 0]], np.uint8)
    Image.fromarray(np.dstack([ids, 0 * ids, 0 * ids])).save(tmp_path / "val/a.png")
    rows = [(1, 10, 3, [0, 0, 3, 1]), (2, 20, 1, [0, 1, 1, 1]), (3, 20, 1, [1, 1, 1, 1])]
    segments = [{"id": i, "category_id": c, "area": area, "bbox": box, "iscrowd": 0} for i, c, area, box in rows]
    data = {
        "images": [{"id": 0, "file_name": "a.jpg", "width": 3, "height": 2}],
        "annotations": [{"image_id": 0, "file_name": "a.png", "segments_info": segments}],
        "categories": [{"id": 10, "name": "sky", "isthing": 0}, {"id": 20, "name": "car", "isthing": 1}],
    }
    (tmp_path / "val.json").write_text(json.dumps(data))
    assert labelmerge.check(tmp_path / "val.json").ok
    return tmp_path / "val.json"


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data, rows: rows[0].update(area=4), "wrong area for segments: 1 (4, not 3)"),
        (lambda data, rows: rows[1].update(bbox=[0, 1, 2, 1]), "wrong bbox"),
        (lambda data, rows: rows.pop(), "does not list: 3"),
        (lambda data, rows: rows.append({"id": 9, "category_id": 20}), "no pixel of segments that the JSON lists: 9"),
        (lambda data, rows: rows.append({"id": 0, "category_id": 20}), "means void"),
        (lambda data, rows: rows.append(rows[0]), "more than once: 1"),
        (lambda data, rows: rows[0].update(category_id=11), "does not define these categories: 11"),
        (lambda data, rows: rows[1].update(category_id=10), "stuff categories have several segments: 10"),
        (lambda data, rows: [row.update(iscrowd=1) for row in rows[1:]], "several crowd segments: 20"),
        (lambda data, rows: rows[0].pop("id"), "missing required field `id`"),
        (lambda data, rows: data["images"][0].update(width=2, height=3), "is 3x2, but val.json says 2x3"),
        (lambda data, rows: data["images"].append({"id": 1, "file_name": "b.jpg"}), "images b.jpg"),
        (lambda data, rows: data["images"].append(data["images"][0]), "the image id '0' is repeated"),
        (lambda data, rows: data.pop("annotations"), "not COCO panoptic"),
    ],
)
def test_each_panoptic_fault(panoptic, spoil, message):
    edit_json(panoptic, lambda data: spoil(data, data["annotations"][0]["segments_info"]))
    [fault] = labelmerge.check(panoptic).faults
    assert message in fault.message


def test_a_relabel_file_in_the_folder_is_no_panoptic_file(panoptic, example_data):
    shutil.copy(example_data.parents[1] / "remaps/examples/cityscapes_remap.json", panoptic.parent)
    assert labelmerge.check(panoptic.parent).ok


def test_panoptic_pngs_elsewhere_missing_or_unlisted(panoptic, tmp_path):
    moved = shutil.move(tmp_path / "val", tmp_path / "deep/er")
    assert labelmerge.check(panoptic, moved).ok
    (moved / "a.png").rename(moved / "b.png")
    assert found(labelmerge.check(panoptic, moved)) == [("orphan", "a.png"), ("orphan", "b.png")]


def test_a_converted_folder(copy, tmp_path):
    root, out = copy("cityscapes"), tmp_path / "out"
    labelmerge.convert("cityscapes", "wd2eval", root, out)
    assert labelmerge.check(out).ok
    masks = sorted(out.glob("semantic/train/*.png"))
    masks[0].unlink()
    repaint(masks[1], lambda ids: np.where(ids == 0, 200, ids))
    repaint(masks[2], lambda ids: np.where(ids == 0, 1, ids))
    stray = shutil.copy(masks[3], masks[3].with_name("stray.png"))
    (image := out / "images/train" / masks[3].name).resolve().unlink()
    edit_json(out / "panoptic/val.json", lambda data: data["images"].pop())
    faults = [("orphan", masks[0]), ("unknown value", masks[1]), ("masks disagree", masks[2]), ("orphan", stray)]
    faults += [("orphan", image), ("orphan", out / "panoptic/val.json")]
    assert found(labelmerge.check(out)) == expected(*faults)
    (out / "splits/val.txt").unlink()
    assert {("orphan", "val.txt"), ("unknown value", masks[1].name)} <= set(found(labelmerge.check(out)))


def test_a_recipe_goes_on_past_a_source_that_is_not_there(copy, tmp_path):
    truncate(mask := min(copy("wilddash").glob("panoptic/*.png")))
    recipe = tmp_path / "mix.yaml"
    recipe.write_text("{dst: wd2eval, sources: [{src: idd, root: gone}, {src: wilddash, root: wilddash}]}")
    assert found(labelmerge.check(recipe)) == expected(("layout", recipe), ("unreadable", mask))


def test_relabels_that_do_not_fit(example_data, tmp_path):
    relabel = Path(shutil.copy(example_data.parents[1] / "remaps/examples/cityscapes_remap.json", tmp_path))
    assert labelmerge.check("cityscapes", example_data / "cityscapes", relabel=relabel).ok
    edit_json(relabel, lambda data: data["annotations"][0]["segments_info"][0].update(bbox=[0, 0, 5, 5]))
    [fault] = labelmerge.check("cityscapes", example_data / "cityscapes", relabel=relabel).faults
    assert fault.kind == "relabel"


def test_the_command(cli, copy, tmp_path):
    root = copy("camvid")
    assert "no faults" in cli("check", "--src", "camvid", "--root", root).out
    (mask := min(root.glob("trainannot/*.png"))).write_bytes(b"")
    printed = cli("check", "--src", "camvid", "--root", root, "--json", tmp_path / "check.json", expect=1).out
    assert f"{mask}: the file is empty" in printed
    result = json.loads((tmp_path / "check.json").read_text())
    assert (result["ok"], [fault["file"] for fault in result["faults"]]) == (False, [str(mask)])
    assert "no such" in cli("check", "--src", "camvid", "--root", tmp_path / "gone", expect=1).err
