"""What the published datasets need beyond their plain layouts: strays, known faults, RLE, and telling them apart."""

import json
import random
import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image

import labelmerge
from labelmerge.datasets.parts import open_part
from labelmerge.encodings.scalabel import Scalabel
from labelmerge.errors import DataError, UsageError
from labelmerge.files.file import File
from labelmerge.mixing.review import review
from labelmerge.mixing.train_labels import TrainPixels
from labelmerge.policy import IdSpace, Projection
from tests.helpers import pixels
from tests.sources import downloads
from tests.sources.downloads import CAR, OTHER_CAR, PERSON, ROAD, SCENE, SKY, TRAIN_IDS, made, mask, scalabel_labels

FUZZ_ROUNDS = 150
BDD_KEY = "7d06fefd-f7be05a6"


def read(src, root):
    part = open_part(src, root)
    return part.pipeline.source.read(part.refs[0], True)


def labels_of(frame):
    return frame.runs.to_array([segment.label for segment in frame.segments])


@pytest.fixture
def camvid_mask():
    """Sky and road, with a slanted edge."""
    rows, columns = np.indices((720, 960))
    return np.where((rows < 200 + columns // 3)[..., None], [128, 128, 128], [128, 64, 128]).astype(np.uint8)


def test_stray_colours_become_void_and_are_counted(tmp_path, camvid_mask, cli):
    camvid_mask[2, 311:486] = np.arange(175)[:, None] // 24 + [77, 77, 0]  # as many as Seq05VD_f02610 has
    Image.fromarray(camvid_mask).save(made(tmp_path / "in/Seq05VD_f02610_L.png"))
    ran = cli("convert", "--src", "camvid32", "--dst", "cityscapes", "--root", tmp_path / "in", "--out", tmp_path / "o")
    written = pixels(tmp_path / "o/semantic/test/Seq05VD_f02610.png")
    assert np.argwhere(written == 255).tolist() == [[2, x] for x in range(311, 486)]
    assert "stray pixels of no label's colour, read as void: 175" in ran.out


@pytest.mark.parametrize("fault", ["smoothed", "a small object of an unknown class"])
def test_other_unknown_colours_are_an_error(tmp_path, camvid_mask, fault):
    if fault == "smoothed":
        image = Image.fromarray(camvid_mask).resize((640, 480), Image.Resampling.BILINEAR)
    else:
        camvid_mask[50:56, 50:56] = 1, 2, 3
        image = Image.fromarray(camvid_mask)
    image.save(tmp_path / "0001TP_006690_L.png")
    with pytest.raises(DataError, match=r"the colour .* is no label's in camvid32"):
        read("camvid32", tmp_path)


def test_gta5s_known_faults_are_named_and_left_out_unless_mended(tmp_path):
    for key, size in {
        "15188": (20, 12),
        "20800": (20, 12),
        "20801": (20, 11),
        "20802": (20, 12),
        "20803": None,
    }.items():
        mask(tmp_path / f"labels/{key}.png", downloads.CITYSCAPES_IDS)
        if size:
            Image.new("RGB", size).save(made(tmp_path / f"images/{key}.png"))
    part = open_part("gta5", tmp_path)
    assert [ref.key for ref in part.refs] == ["20800", "20802", "20803"]
    assert part.info.notes == {
        "frames left out for a known fault of gta5: mask and image differ in size (20801)": 1,
        "frames left out for a known fault of gta5: the image is blank (15188)": 1,
    }


def test_frames_that_are_left_out_on_purpose_are_no_fault_to_check(tmp_path):
    downloads.gta5(tmp_path)
    mask(tmp_path / "labels/15188.png", downloads.CITYSCAPES_IDS)
    downloads.photo(tmp_path / "images/15188.png")
    downloads.kitti360(tmp_path)
    (tmp_path / "data_2d_semantics/train/2013_05_28_drive_val_frames.txt").unlink()
    for src in "gta5", "kitti360":
        assert labelmerge.check(src, tmp_path, workers=1).faults == []


@pytest.mark.parametrize(
    ("channels", "problem"), [((0, 0, 1), "its classes in blue"), ((1, 1, 1), "is grey"), (1, "is grey")]
)
def test_carlas_tags_in_other_channels_are_refused(tmp_path, channels, problem):
    mask(tmp_path / "1.png", np.multiply.outer([11, 1, 14, 14, 12], channels))
    with pytest.raises(DataError, match=problem):
        read("carla-0.9.14", tmp_path)


def test_a_label_that_never_occurs_is_no_crowd_in_a_mix(tmp_path):
    downloads.kitti360(tmp_path)
    downloads.acdc(tmp_path)
    parts = [open_part(src, tmp_path, "wd2eval") for src in ("kitti360", "acdc")]
    conflicts, _ = review(parts, ["panoptic"], {}, lambda _: TrainPixels())
    assert [one for one in conflicts if one.kind == "crowd"] == []


def test_a_released_folder_in_bdd100ks_native_ids_keeps_its_19_classes(tmp_path):
    downloads.bdd100k_instances(tmp_path / "bdd")
    labelmerge.convert("bdd100k", "bdd100k", tmp_path / "bdd", out := tmp_path / "out", ids="native", workers=1)
    info = json.loads((out / "dataset.json").read_text())
    (out / "dataset.json").write_text(json.dumps(info | {"format_version": 1, "classes": info["classes"][:19]}))
    data = labelmerge.open_dataset(out)
    assert len(data.classes) == 19
    np.testing.assert_array_equal(data[0].semantic, np.array(TRAIN_IDS)[SCENE])


def test_carlas_first_table_refuses_the_later_instance_camera(tmp_path):
    mask(tmp_path / "1.png", [[11, 9, 9], [1, 8, 8], [2, 1, 0], [3, 1, 1], [12, 1, 0]])
    with pytest.raises(DataError, match=r"looks like carla-0\.9"):
        open_part("carla-0.8", tmp_path)


def test_carla_alone_asks_which_table():
    with pytest.raises(UsageError, match=r"which carla\?.*carla-0.8 \(.*13 tags.*carla-0.9.13.*carla-0.9.14"):
        open_part("carla", ".")


@pytest.mark.parametrize(
    ("src", "write", "likely"),
    [
        ("carla-0.9.14", downloads.kitti, "kitti"),
        ("carla-0.8", downloads.carla_0_9_14, "carla-0.9.13 or carla-0.9.14"),
        ("carla-0.9.14", downloads.comma10k, "comma10k"),
        ("dark-zurich", downloads.acdc, "acdc"),
    ],
)
def test_another_dataset_in_fitting_folders_is_named(tmp_path, src, write, likely):
    write(tmp_path)
    with pytest.raises(DataError, match=f"looks like {likely}:"):
        open_part(src, tmp_path)


def test_a_source_is_not_said_to_supply_what_its_files_cannot_have(tmp_path):
    def unsupplied(src, write, dst):
        write(tmp_path / write.__name__)
        return set(open_part(src, tmp_path / write.__name__, dst).info.unsupplied)

    assert unsupplied("synthia", downloads.synthia, "cityscapes") == {"terrain", "truck", "train"}
    finer = unsupplied("bdd100k", downloads.bdd100k_rle, "wd2eval")
    finer -= unsupplied("bdd100k", downloads.bdd100k_panoptic, "wd2eval")
    assert finer == {"egovehicle", "guardrail", "billboard", "streetlight"}


def test_bdd100k_instances_alone_and_over_classes_that_differ(tmp_path):
    bitmask = [[0] * 4, [0] * 4, [3, 0, 0, 1], [3, 0, 0, 1], [1, 0, 0, 2]]
    mask(tmp_path / f"labels/ins_seg/bitmasks/val/{BDD_KEY}.png", bitmask)
    assert (labels_of(read("bdd100k", tmp_path)) == np.array([255, 255, 13, 13, 11])[SCENE]).all()
    mask(tmp_path / f"labels/sem_seg/masks/val/{BDD_KEY}.png", [10, 0, 13, 0, 11])
    frame = read("bdd100k", tmp_path)
    assert (labels_of(frame) == np.array([10, 0, 13, 0, 11])[SCENE]).all()
    assert sorted(segment.label for segment in frame.segments if segment.instance) == [11, 13]


def write_rle(root, labels, task="pan_seg"):
    path = made(root / f"labels/{task}/rles/{task}_val.json")
    path.write_text(json.dumps([{"name": f"{BDD_KEY}.jpg", "labels": labels}]))
    return path


@pytest.fixture
def objects():
    return scalabel_labels({(SKY,): "sky", (ROAD,): "road", (CAR,): "car", (OTHER_CAR,): "car", (PERSON,): "person"})


def test_rle_crowds_and_frames_without_objects(tmp_path, objects):
    objects[OTHER_CAR]["attributes"] = {"crowd": True}
    write_rle(tmp_path / "a", objects)
    assert [segment.instance for segment in read("bdd100k", tmp_path / "a").segments] == [0, 0, 1, 0, 1]
    write_rle(tmp_path / "b", None, "ins_seg")
    mask(tmp_path / f"b/labels/sem_seg/masks/val/{BDD_KEY}.png", TRAIN_IDS)
    assert (labels_of(read("bdd100k", tmp_path / "b")) == np.array(TRAIN_IDS)[SCENE]).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"category": "cra"}, "no label 'cra'"),
        ({"rle": None, "poly2d": []}, "without `rle` or `poly2d`"),
        ({"rle": {"counts": "0", "size": [12, 20]}}, "cover 0 pixels"),
        ({"rle": {"counts": "4", "size": [2, 2]}}, "sizes 2x2 and 20x12"),
    ],
)
def test_faulty_rle_names_the_file_and_the_frame(tmp_path, objects, change, message):
    write_rle(tmp_path, [*objects[:-1], objects[-1] | change])
    with pytest.raises(DataError, match=f"pan_seg_val.json: frame '{BDD_KEY}.jpg': .*{message}"):
        read("bdd100k", tmp_path)


def test_damaged_scalabel_json_raises_only_our_errors(tmp_path, objects):
    path, chance, refused = write_rle(tmp_path, objects), random.Random(0), 0
    whole, file, policy = path.read_text(), File(str(path)), IdSpace("bdd100k").policy
    for _ in range(FUZZ_ROUNDS):
        at = chance.randrange(len(whole))
        path.write_text(whole[:at] + chance.choice(["", "0", "-", "9" * 20, "null", "²", "o", "[]"]) + whole[at + 1 :])
        try:
            for record in Scalabel("panoptic").records(file, policy).values():
                Scalabel("panoptic").read(file, record, policy)
        except DataError:
            refused += 1
    assert 0 < refused < FUZZ_ROUNDS


def routes(src, dst):
    projection = Projection(src, IdSpace(dst))
    names = {value: category.name for value, category in projection.target.categories.items()}
    found = {label.name: projection.route(label.id) for label in projection.source}
    return {name: (names.get(r.value), {names[value] for value in r.candidates}) for name, r in found.items()}


def test_wide_labels_are_sets_without_a_hard_label():
    found = routes("comma10k", "cityscapes")
    movable = {"person", "rider", "car", "truck", "bus", "train", "motorcycle", "bicycle"}
    classes = {category.name for category in IdSpace("cityscapes").categories.values()}
    assert found["movable"] == (None, movable)
    assert found["undrivable"] == (None, classes - movable - {"road"})
    assert routes("cityscapes", "comma10k")["sky"][0] == "undrivable"


@pytest.mark.parametrize("src", ["gta5", "kitti", "kitti-step", "kitti360", "synscapes", "acdc", "muses", "bdd100k"])
def test_datasets_in_cityscapes_labels_are_exact_there(src):
    assert all(candidates <= {name} for name, candidates in routes(src, "cityscapes").values())


def test_a_finer_label_keeps_its_class_where_the_target_has_it():
    assert [routes("kitti360", dst)["lamp"][0] for dst in ("wd2eval", "cityscapes")] == ["streetlight", None]
    assert [routes("kitti360", dst)["garage"][0] for dst in ("street", "wd2")] == ["garage", "building"]
    assert routes("wd2", "kitti360")["streetlight"][0] is None


def mixed(tmp_path, *sources):
    lines = []
    for src, write in sources:
        write(tmp_path / src)
        lines.append(f"{{src: {src}, root: {src}}}")
    (tmp_path / "mix.yaml").write_text(f"dst: cityscapes\nformats: [semantic]\nsources: [{', '.join(lines)}]")
    labelmerge.mix(tmp_path / "mix.yaml", tmp_path / "out", images="none", workers=1)
    return {(file.parent.name, file.stem) for file in tmp_path.glob("out/semantic/*/*")}


def test_the_two_kittis_cannot_leak_into_each_other(tmp_path):
    with pytest.raises(DataError, match="kitti"):
        mixed(tmp_path, ("kitti", downloads.kitti), ("kitti-step", downloads.kitti_step))


def test_the_two_camvids_cannot_leak_into_each_other(tmp_path):
    def camvid(root):
        mask(root / "valannot/0001TP_008520.png", [0, 3, 8, 8, 9])

    frames = mixed(tmp_path, ("camvid32", downloads.camvid32), ("camvid", camvid))
    assert {split for split, key in frames if key.endswith("0001TP_008520")} == {"val"}


@pytest.mark.parametrize(("name", "count"), [("synthetic-to-real", 3), ("adverse-weather", 4), ("everything", 24)])
def test_the_shipped_recipes_run(tmp_path, example_data, monkeypatch, name, count):
    for folder in "wilddash", "mvd", "cityscapes", "idd":
        monkeypatch.setenv(f"{folder.upper()}_DATASET", str(example_data / folder))
    for src, write in downloads.WRITERS:  # of several for one variable, the last counts
        write(tmp_path / write.__name__)
        variable = "CARLA" if "carla" in src else src.upper().replace("-", "_")
        monkeypatch.setenv(f"{variable}_DATASET", str(tmp_path / write.__name__))
    labelmerge.mix(example_data.parent / f"recipes/{name}.yaml", tmp_path / "out", images="none", workers=1)
    assert len(json.loads((tmp_path / "out/dataset.json").read_text())["sources"]) == count


def zipped(archive, base, pattern, keep=False):
    """Moves files into an archive, under their paths from `base`."""
    with zipfile.ZipFile(made(archive), "w") as packed:
        for file in sorted(base.glob(pattern)):
            packed.write(file, file.relative_to(base))
            if not keep:
                file.unlink()


def listed_frames(src, root):
    part = open_part(src, root)
    assert part.info.notes == {}
    assert all(ref.image for ref in part.refs)
    return [(ref.key, ref.split, ref.group) for ref in part.refs]


@pytest.mark.parametrize("keep", [False, True], ids=["zipped", "also unpacked"])
def test_coco_with_its_inner_archives(tmp_path, keep):
    written, annotations = downloads.coco(tmp_path), tmp_path / "annotations"
    for name in "train2017", "val2017":
        zipped(annotations / f"panoptic_{name}.zip", annotations, f"panoptic_{name}/*", keep)
        zipped(tmp_path / f"{name}.zip", tmp_path, f"{name}/*", keep)
    assert listed_frames("coco", tmp_path) == written.frames
    expected = [
        part.pipeline.frame(ref).panoptic_segments for part in [open_part("coco", tmp_path)] for ref in part.refs
    ]
    outer = "panoptic_annotations_trainval2017"
    for folder in tmp_path / "alone", tmp_path:
        zipped(folder / f"{outer}.zip", tmp_path, "annotations/*.*", keep=True)
    shutil.unpack_archive(tmp_path / f"{outer}.zip", tmp_path / "in-its-folder" / outer)
    for root in f"alone/{outer}.zip", "alone", "in-its-folder", ".":
        part = open_part("coco", tmp_path / root)
        assert [part.pipeline.frame(ref).panoptic_segments for ref in part.refs] == expected


def test_gta5_in_its_numbered_archives(tmp_path):
    written = downloads.gta5(tmp_path)
    for kind in "images", "labels":
        zipped(tmp_path / f"01_{kind}.zip", tmp_path, f"{kind}/00001.png")
        zipped(tmp_path / f"10_{kind}.zip", tmp_path, f"{kind}/24966.png")
    assert listed_frames("gta5", tmp_path) == written.frames


def test_camvid_in_its_two_archives_and_sorted_into_folders(tmp_path):
    written = downloads.camvid32(root := tmp_path / "official")
    zipped(root / "LabeledApproved_full.zip", root, "*_L.png")
    zipped(root / "701_StillsRaw_full.zip", root, "701_StillsRaw_full/*")
    assert listed_frames("camvid32", root) == written.frames
    mask(tmp_path / "sorted/val_labels/0001TP_008520_L.png", [[0, 0, 0]] * 5)
    downloads.photo(tmp_path / "sorted/val/0001TP_008520.png")
    assert listed_frames("camvid32", tmp_path / "sorted") == [("0001TP_008520", "val", "0001TP")]


def test_bdd100k_in_its_current_archives(tmp_path):
    mask(tmp_path / f"labels/val/{BDD_KEY}_train_id.png", TRAIN_IDS)
    downloads.photo(tmp_path / f"10k/val/{BDD_KEY}.jpg")
    zipped(tmp_path / "bdd100k_seg_maps.zip", tmp_path, "labels/*/*")
    zipped(tmp_path / "bdd100k_images_10k.zip", tmp_path, "10k/*/*")
    assert listed_frames("bdd100k", tmp_path) == [(BDD_KEY, "val", "")]


@pytest.mark.parametrize(("src", "write"), [("acdc", downloads.acdc), ("muses", downloads.muses)])
def test_semantic_and_panoptic_downloads_each_serve_alone(tmp_path, src, write):
    for number, missing in enumerate(["gt_panoptic", "gt" if src == "acdc" else "gt_semantic"]):
        written = write(root := tmp_path / str(number))
        shutil.rmtree(next(root.rglob(missing)))
        assert listed_frames(src, root) == written.frames
        assert (labels_of(read(src, root)) == np.array(written.ids)[SCENE]).all()
