"""Datasets as people have them on disk."""

import json
import shutil
import zipfile

import pytest
from PIL import Image

from labelmerge.datasets.parts import open_part
from labelmerge.errors import DataError
from labelmerge.sources.registry import open_source

NAMES = ["cityscapes", "idd", "mvd", "wilddash", "bdd100k", "camvid"]
UNLABELLED = "images left out because they have no labels"


def listing(src, root):
    return [(ref.split, ref.key, bool(ref.image)) for ref in open_part(src, root).refs]


@pytest.mark.parametrize("src", NAMES)
def test_links_accents_litter_and_capitals_change_nothing(src, example_data, tmp_path):
    root = shutil.copytree(example_data / src, tmp_path / "déjà vu [1]" / "top")
    for file in [file for file in root.rglob("*") if file.is_file()]:
        file.with_name(f"._{file.name}").write_text("junk")
        file.with_name(".DS_Store").write_text("junk")
        file.rename(file.with_suffix(file.suffix.upper()))
    shutil.copytree(root, root.with_name("__MACOSX"))
    (tmp_path / "link").symlink_to(root.parent)
    assert listing(src, tmp_path / "link") == listing(src, example_data / src)


@pytest.mark.parametrize(
    ("src", "folder"), [("cityscapes", "gtFine/val"), ("idd", "gtFine/val"), ("mvd", "validation")]
)
def test_a_splits_folder_gives_that_split(src, folder, example_data):
    root = example_data / src
    assert open_part(src, root / folder).refs == open_part(src, root, split="val").refs


@pytest.mark.parametrize("src", ["cityscapes", "idd"])
def test_labels_and_images_may_lie_apart(src, example_data, tmp_path):
    roots = [shutil.copytree(example_data / src / name, tmp_path / name / name) for name in ("gtFine", "leftImg8bit")]
    assert listing(src, roots) == listing(src, example_data / src)


@pytest.mark.parametrize(
    ("src", "lost"), [("cityscapes", "gtFine/val"), ("idd", "gtFine/val"), ("mvd", "validation/v1.2")]
)
def test_frames_that_were_not_unpacked_are_counted_and_their_archive_is_a_choice(src, lost, copy_of, tmp_path):
    root = copy_of(src)
    whole = listing(src, root)
    archive = shutil.make_archive(tmp_path / "download", "zip", root)
    shutil.rmtree(root / lost)
    assert open_part(src, root).info.notes == {UNLABELLED: 2}
    shutil.move(archive, root)
    with pytest.raises(DataError, match=r"download.zip: has frames that its unpacked copy lacks"):
        open_part(src, root)
    assert listing(src, [root, root / "download.zip"]) == whole


def test_a_damaged_archive_in_the_root_is_counted_and_one_with_other_frames_is_an_error(copy_of):
    root = copy_of("cityscapes")
    before = listing("cityscapes", root)
    (root / "leftImg8bit.zip").write_bytes(b"PK")
    assert listing("cityscapes", root) == before
    assert open_part("cityscapes", root).info.notes == {"zip archives passed over because they cannot be read": 1}
    with zipfile.ZipFile(root / "foggy.zip", "w") as archive:
        archive.write(min(root.rglob("*_labelIds.png")), "gtFine/train/fog/fog_000000_000019_gtFine_labelIds.png")
    with pytest.raises(DataError, match=r"foggy\.zip/gtFine/train/fog/.*does not take this"):
        open_part("cityscapes", root)
    assert len(listing("cityscapes", [root, root / "foggy.zip"])) == len(before) + 1


def test_a_broken_link_to_a_city_is_an_error(copy_of, tmp_path):
    root = copy_of("cityscapes")
    (root / "gtFine/train/ulm").symlink_to(tmp_path / "unmounted")
    with pytest.raises(DataError, match="train/ulm: cannot be listed"):
        open_part("cityscapes", root)


def test_frames_in_a_folder_that_is_no_split_are_an_error(copy_of):
    root = copy_of("cityscapes")
    (root / "gtFine/val").rename(root / "gtFine/holdout")
    with pytest.raises(DataError, match="'holdout' is no split"):
        open_part("cityscapes", root)


@pytest.mark.parametrize("pattern", ["masks/{key}.png", "./*/masks/{key}.png"])
def test_val_stays_val_where_the_pattern_names_no_split(pattern, example_data, tmp_path):
    for split in ("train", "val"):
        shutil.copytree(example_data / f"camvid/{split}annot", tmp_path / split / "masks")
    (policy := tmp_path / "mine.yaml").write_text(f"{{name: mine, extends: camvid, layout: {{masks: '{pattern}'}}}}")
    assert [ref.split for ref in open_part(policy, tmp_path).refs] == ["train", "train", "val"]


def test_a_coco_root_named_val_is_val_and_an_index_cut_short_is_an_error(example_data, tmp_path):
    root = shutil.copytree(example_data / "wilddash-beta", tmp_path / "val")
    (policy := tmp_path / "mine.yaml").write_text("{name: mine, extends: wilddash-beta, layout: coco-panoptic}")
    assert {ref.split for ref in open_part(policy, root).refs} == {"val"}
    (root / "train.json").write_text('{"images": [{"id": 1')
    with pytest.raises(DataError, match=r"train\.json: not valid"):
        open_part(policy, root)


@pytest.mark.parametrize("name", ["...png", "a\0.png", "é" * 150 + ".png"])
def test_a_name_in_json_that_is_no_file_name_is_refused(name, copy_of, editing):
    root = copy_of("wilddash-beta")
    with editing(root / "panoptic.json") as index:
        index["annotations"][0]["file_name"] = name
    with pytest.raises(DataError, match="cannot be a file name"):
        open_part("wilddash", root)


def test_names_that_climb_out_of_an_archive_are_no_frames(tmp_path):
    with zipfile.ZipFile(tmp_path / "slip.zip", "w") as archive:
        for name in ("gtFine/val/c/ok", "gtFine/val/../a", "../gtFine/val/c/b", "gtFine/val/c/..\\..\\d"):
            archive.writestr(f"{name}_gtFine_labelIds.png", "")
    assert listing("cityscapes", tmp_path / "slip.zip") == [("val", "ok", False)]


@pytest.mark.parametrize(
    ("method", "size", "message"), [(zipfile.ZIP_DEFLATED, 33 << 20, "200 times"), (zipfile.ZIP_BZIP2, 9, "deflate")]
)
def test_zip_bombs_are_refused_unread(method, size, message, tmp_path):
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", method) as archive:
        archive.writestr("panoptic.json", b" " * size)
    with pytest.raises(DataError, match=message):
        open_part("wilddash", tmp_path / "bomb.zip")


def test_idds_stray_ground_polygons_teach_nothing(tmp_path):
    square = [[0, 0], [3, 0], [3, 3], [0, 3]]
    objects = [{"label": label, "polygon": square} for label in ("road", "ground")]
    (folder := tmp_path / "gtFine/train/1").mkdir(parents=True)
    (folder / "1_gtFine_polygons.json").write_text(json.dumps({"imgWidth": 4, "imgHeight": 4, "objects": objects}))
    part = open_part("idd", tmp_path, "wd2eval")
    assert part.pipeline.frame(part.refs[0]).ignored_pixels == 16


@pytest.mark.parametrize(("src", "expected"), [("cityscapes", True), ("idd", True), ("mvd", True), ("camvid", False)])
def test_a_source_knows_whether_a_frame_has_instances(src, expected, example_data):
    part = open_part(src, example_data / src)
    source, ref = part.pipeline.source, part.refs[0]
    assert source.has_instances(ref) == expected
    if "labels" in ref.labels:
        assert not source.has_instances(ref._replace(labels={"labels": ref.labels["labels"]}))


@pytest.mark.parametrize(("src", "masks"), [("camvid", "*annot/*.png"), ("cityscapes", "gtFine/*/*/*Ids.png")])
def test_a_built_in_source_finds_masks_saved_as_tiff(src, masks, copy_of, example_data):
    root = copy_of(src)
    for file in list(root.glob(masks)):
        Image.open(file).save(file.with_suffix(".tif"))
        file.unlink()
    copied, original = (
        [part.pipeline.frame(ref).areas for ref in part.refs]
        for part in (open_part(src, root), open_part(src, example_data / src))
    )
    assert copied == original


@pytest.mark.parametrize(("src", "labels"), [("cityscapes", "gtFine"), ("mvd", "*/v?.?"), ("camvid", "*annot")])
def test_a_root_of_images_alone_lists_them(src, labels, copy_of):
    root = copy_of(src)
    keys = {ref.key for ref in open_part(src, root).refs if ref.image}
    for folder in list(root.glob(labels)):
        shutil.rmtree(folder)
    assert set() < keys <= {ref.key for ref in open_source(src, [root], unlabelled=True).unlabelled}
    with pytest.raises(DataError, match="labels here"):
        open_part(src, root)
