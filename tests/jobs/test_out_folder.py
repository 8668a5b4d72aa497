"""Reruns, other people's files, and bad frames: nothing stale stays and nothing is lost."""

import errno
import json
import os
import shutil
from contextlib import nullcontext

import numpy as np
import pytest
from filelock import FileLock
from PIL import Image

import labelmerge
from labelmerge.errors import DataError, UsageError
from labelmerge.files.guard import guarding
from labelmerge.files.store import Store
from tests.helpers import contents

KEY = "erlenfurt_000000_000019"


@pytest.fixture
def root(example_data, tmp_path):
    return shutil.copytree(example_data / "cityscapes", tmp_path / "data")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def convert(root, out):
    return lambda dst="wd2eval", out=out, **options: labelmerge.convert("cityscapes", dst, root, out, **options)


@pytest.fixture
def instances(root):
    return root / f"gtFine/val/erlenfurt/{KEY}_gtFine_instanceIds.png"


def as_if_clean(convert, out, **options):
    return contents(out) == contents(convert(out=out.with_name("clean"), **options).folder)


def test_a_rerun_redoes_only_what_is_missing(convert, out):
    convert()
    (out / f"panoptic/val/{KEY}.png").unlink()
    (out / "dataset.json").unlink()
    assert convert().kept == 5
    assert as_if_clean(convert, out)


def test_a_changed_source_file_is_converted_again(convert, out, instances):
    convert()
    Image.new("I;16", (512, 256), 23).save(instances)
    Image.new("L", (512, 256), 23).save(str(instances).replace("instanceIds", "labelIds"))
    assert convert().kept == 5
    assert Image.open(out / f"semantic/val/{KEY}.png").getextrema() == (10, 10)
    assert as_if_clean(convert, out)


def touched(out):
    return {str(path.relative_to(out)): path.lstat().st_ino for path in out.glob("[!.]*/*/*")}


@pytest.mark.parametrize(
    "name", [f"semantic/val/{KEY}.png", f"images/val/{KEY}.png", "panoptic/val.json", "dataset.json"]
)
def test_an_edited_file_needs_overwrite(convert, out, name):
    convert(images="copy")
    if name.endswith(".png"):
        Image.new("L", (512, 256)).save(out / name)
    else:
        (out / name).write_text((out / name).read_text().replace('"car"', '"van"'))
    edited = contents(out)
    with pytest.raises(DataError, match=f"{name} is not as labelmerge"):
        convert(images="copy")
    assert contents(out) == edited
    convert(images="copy", overwrite=True)
    assert as_if_clean(convert, out, images="copy")


def link_to_another_file(path):
    Image.new("L", (512, 256)).save(corrected := path.parents[3] / "corrected.png")
    path.unlink()
    path.symlink_to(corrected)


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("panoptic/val.json", lambda path: path.write_text(path.read_text(), encoding="utf-16")),
        ("panoptic/val.json", lambda path: path.write_text(path.read_text() + "\n// checked")),
        (f"semantic/val/{KEY}.png", lambda path: Image.open(path).copy().save(path, "TIFF")),
        (f"semantic/val/{KEY}.png", link_to_another_file),
        (f"images/val/{KEY}.png", link_to_another_file),
    ],
)
def test_a_changed_file_that_no_crash_leaves_is_an_edit(convert, out, name, edit):
    convert()
    edit(out / name)
    edited = contents(out)
    with pytest.raises(DataError, match=f"{name} is not as labelmerge"):
        convert()
    assert contents(out) == edited


@pytest.mark.parametrize(
    "damage",
    [lambda data: bytes(len(data)), lambda _: b"", lambda data: data[:-50] + bytes(50), lambda data: data[:-50]],
)
def test_a_rerun_repairs_what_a_power_cut_leaves(convert, out, damage):
    convert(images="copy")
    for path in *out.rglob(f"{KEY}*"), out / "panoptic/val.json", out / "dataset.json":
        path.write_bytes(damage(path.read_bytes()))
    assert convert(images="copy").kept == 5
    assert as_if_clean(convert, out, images="copy")


@pytest.mark.parametrize("later", [False, True])
def test_an_empty_list_of_boxes_is_an_edit_only_if_it_was_saved_after_the_run(convert, out, later):
    convert(formats="yolo-detect")
    (boxes := out / f"yolo-detect/labels/val/{KEY}.txt").write_bytes(b"")
    os.utime(boxes, (date := (out / "dataset.json").stat().st_mtime + (1 if later else -1), date))
    with pytest.raises(DataError, match="may have made changes") if later else nullcontext():
        convert(formats="yolo-detect")
    assert (boxes.read_bytes() == b"") == later


def test_the_folder_that_the_sources_images_link_to_is_no_output_folder(convert, out):
    convert(images="copy")
    second = labelmerge.convert("wd2eval", "wd2eval", out, out.with_name("second")).folder
    with pytest.raises(UsageError, match="overlaps the source"):
        labelmerge.convert("wd2eval", "wd2eval", second, out, overwrite=True)
    assert not (out / f"images/val/{KEY}.png").is_symlink()


def test_a_lost_journal_neither_blocks_a_rerun_nor_costs_an_edit(convert, out):
    convert()
    (journal := out / ".labelmerge/journal").write_bytes(bytes(journal.stat().st_size))
    assert convert().kept == 6
    journal.unlink()
    Image.new("L", (512, 256)).save(out / f"semantic/val/{KEY}.png")
    with pytest.raises(DataError, match="someone may have made changes"):
        convert()


def test_a_copy_with_files_for_links_is_no_edit(convert, out):
    convert()
    copy = shutil.copytree(out, out.with_name("copy"))
    assert convert(out=copy).info.frames == {"train": 4, "val": 2}


def test_moving_a_class_writes_only_the_masks_that_have_it(convert, out, tmp_path, monkeypatch):
    policy = tmp_path / "mine.yaml"
    policy.write_text("name: mine\notherwise: unlabeled\nlabels: [{id: 0, name: road}, {id: 1, name: x, means: sky}]")
    convert(policy, max_size=100)
    before = touched(out)
    policy.write_text(policy.read_text().replace("name: x", "name: y"))
    monkeypatch.setattr("labelmerge.files.images.load_image", None)
    assert convert(policy, max_size=100, overwrite=True).kept == 6
    assert touched(out) == before
    policy.write_text(policy.read_text().replace("sky", "sidewalk"))
    convert(policy, max_size=100, overwrite=True)
    assert {name.partition("/")[0] for name, _ in touched(out).items() - before.items()} == {"semantic", "panoptic"}
    monkeypatch.undo()
    assert as_if_clean(convert, out, dst=policy, max_size=100)


def test_adding_a_source_touches_no_file_of_the_others(example_data, out, tmp_path):
    def mix(*names, **options):
        sources = [{"src": name, "root": str(example_data / name)} for name in names]
        (tmp_path / "mix.yaml").write_text(json.dumps({"dst": "wd2eval", "max_size": 64, "sources": sources}))
        return labelmerge.mix(tmp_path / "mix.yaml", out, **options)

    mix("idd")
    before = {name: inode for name, inode in touched(out).items() if name.endswith(("png", "jpg"))}
    with pytest.raises(DataError, match="the source cityscapes is new"):
        mix("cityscapes", "idd")
    assert mix("cityscapes", "idd", overwrite=True).kept == len(before) // 3 > 0
    assert before.items() < touched(out).items()


def test_skip_bad_covers_a_missing_image(root, out, tmp_path):
    next(root.glob(f"leftImg8bit/val/*/{KEY}*")).unlink()
    (tmp_path / "mix.yaml").write_text("{dst: wd2eval, sources: [{src: cityscapes, root: data}]}")
    with pytest.raises(DataError, match="has no image"):
        labelmerge.mix(tmp_path / "mix.yaml", out)
    assert labelmerge.mix(tmp_path / "mix.yaml", out, skip_bad=True).info.skipped == [f"cityscapes-{KEY}"]
    assert labelmerge.plan_mix(tmp_path / "mix.yaml", skip_bad=True).sources[0].frames == {"train": 4, "val": 1}


def test_the_advice_after_bad_frames_is_enough_to_finish_the_folder(convert, out, instances):
    instances.unlink()
    instances.with_name(f"{KEY}_gtFine_polygons.json").unlink()
    with pytest.raises(DataError, match=r"(?s)ask for formats=.*semantic.*other options.*pass overwrite=True too"):
        convert()
    convert(formats=["semantic"], overwrite=True)
    assert as_if_clean(convert, out, formats=["semantic"])


def test_the_summary_lists_what_otherwise_swallows(cli, root, out, tmp_path):
    (tmp_path / "mine.yaml").write_text("name: mine\notherwise: unlabeled\nlabels: [{id: 0, name: road}]")
    command = "convert", "--src", "cityscapes", "--root", root, "--dst", tmp_path / "mine.yaml", "--out", out
    assert "left to the target's `otherwise`: egovehicle" in cli(*command).out
    printed = cli(*command, "--verbose").out
    swallowed = " ".join(printed.partition("`otherwise`: ")[2].partition("\n\n")[0].split()).split(", ")
    assert {"sky", "car"} <= set(swallowed)
    assert "road" not in swallowed


def test_an_input_is_not_replaced_even_with_overwrite(convert, out, tmp_path):
    convert()
    with pytest.raises(UsageError, match="is an input"), guarding(inputs=[out / "splits/val.txt"]):
        convert(overwrite=True)


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks(convert, monkeypatch, code):
    def flock(*_):
        raise OSError(code, "no locks here")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)
    assert convert().info.frames


def test_a_file_system_without_links_gets_copies(example_data, out, tmp_path, monkeypatch):
    def symlink(*_):
        raise OSError(errno.EPERM, "no links here")

    source = {"src": "cityscapes", "root": str(example_data / "cityscapes"), "repeat": 2}
    (recipe := tmp_path / "mix.yaml").write_text(json.dumps({"dst": "wd2eval", "sources": [source]}))
    linked = contents(labelmerge.mix(recipe, tmp_path / "linked", formats="semantic,voc").folder)
    monkeypatch.setattr("os.symlink", symlink)
    assert [labelmerge.mix(recipe, out, formats="semantic,voc", workers=1).kept for _ in range(2)] == [0, 10]
    assert {name for name, data in contents(out).items() if data != linked[name]} == {".labelmerge/journal"}


def test_links_survive_moving_the_folder_that_holds_data_and_output(example_data, tmp_path):
    data = shutil.copytree(example_data / "cityscapes", tmp_path / "project/data")
    labelmerge.convert("cityscapes", "wd2eval", data, tmp_path / "project/out")
    moved = (tmp_path / "project").rename(tmp_path / "moved")
    assert (moved / f"out/images/val/{KEY}.png").resolve().is_relative_to(moved / "data")
    assert labelmerge.convert("cityscapes", "wd2eval", moved / "data", moved / "out").kept == 6


@pytest.mark.parametrize("options", [{"images": "copy"}, {"max_size": 100}, {"image_format": "jpg"}])
def test_a_photograph_retouched_to_the_same_length_is_written_again(convert, out, root, options):
    (png := next(root.glob(f"leftImg8bit/val/*/{KEY}*"))).unlink()
    photo = Image.new("RGB", (512, 256))
    photo.save(png.with_suffix(".bmp"))
    convert(**options)
    photo.paste("white", (0, 0, 50, 50))
    photo.save(png.with_suffix(".bmp"))
    assert convert(**options).kept == 5
    assert as_if_clean(convert, out, **options)


def test_a_task_that_outlives_its_run_cannot_write_into_the_next(tmp_path):
    earlier, later = Store(str(tmp_path)), Store(str(tmp_path))
    earlier.take_over()
    later.take_over()
    later.write("a.png", "new")
    with pytest.raises(FileNotFoundError):
        earlier.write("a.png", "old")
    assert contents(tmp_path) == {"a.png": b"new"}


@pytest.mark.parametrize("options", [{"max_size": -1}, {"max_size": 0}, {"images": ""}, {"image_format": "gif"}])
def test_a_bad_argument_writes_nothing(convert, out, options):
    with pytest.raises(UsageError):
        convert(**options)
    assert not out.exists()


def test_frames_that_their_data_moves_to_another_split_are_not_called_lacking(convert, root):
    convert()
    for kind in "gtFine", "leftImg8bit":
        (root / kind / "train/ahornau").rename(root / kind / "val/ahornau")
    with pytest.raises(DataError, match="frames that this run puts in another split") as raised:
        convert()
    assert "lacks" not in str(raised.value)


def test_frames_are_removed_only_with_overwrite(convert, out, root):
    convert()
    shutil.rmtree(root / "gtFine/train/ahornau")
    before = contents(out)
    with pytest.raises(DataError, match="frames that this run lacks"):
        convert()
    assert contents(out) == before
    convert(overwrite=True)
    assert as_if_clean(convert, out)


@pytest.mark.parametrize("options", [{}, {"images": "copy"}, {"max_size": 64}])
def test_another_dataset_with_the_same_names_needs_overwrite(convert, out, root, options):
    convert(**options)
    for path in root.glob("leftImg8bit/*/*/*"):
        Image.open(path).rotate(180).save(path)
    before = contents(out)
    with pytest.raises(DataError, match="other photographs under the same names"):
        convert(**options)
    assert contents(out) == before
    convert(overwrite=True, **options)
    assert as_if_clean(convert, out, **options)


def test_photographs_may_arrive_later_and_be_unpacked(root, out, tmp_path):
    archive = shutil.make_archive(tmp_path / "photographs", "zip", root, "leftImg8bit")
    shutil.rmtree(root / "leftImg8bit")
    labelmerge.convert("cityscapes", "wd2eval", root, out)
    labelmerge.convert("cityscapes", "wd2eval", [root, archive], out)
    shutil.unpack_archive(archive, root)
    assert labelmerge.convert("cityscapes", "wd2eval", root, out).info.sources[0].images == 6


def test_links_follow_a_moved_source(convert, out, root):
    convert()
    moved = root.rename(root.with_name("moved"))
    labelmerge.convert("cityscapes", "wd2eval", moved, out)
    assert (out / f"images/val/{KEY}.png").resolve().is_relative_to(moved)


@pytest.mark.parametrize("change", [{"dst": "wd2"}, {"formats": "semantic"}, {"split": "val"}, {"images": "copy"}])
def test_other_options_need_overwrite_and_leave_nothing_stale(convert, out, root, change):
    convert()
    before, source = contents(out), contents(root)
    difference = "had train frames, and now has none" if "split" in change else "was .*, and is now .*"
    with pytest.raises(DataError, match=rf"{difference}\n(.*\n)*.*overwrite=True"):
        convert(**change)
    assert contents(out) == before
    convert(overwrite=True, **change)
    assert as_if_clean(convert, out, **change)
    assert contents(root) == source


def test_a_changed_policy_counts_as_another_option(convert, tmp_path):
    policy = tmp_path / "mine.yaml"
    policy.write_text("name: mine\notherwise: unlabeled\nlabels: [{id: 0, name: road}]")
    convert(policy)
    policy.write_text(policy.read_text().replace("road", "sky"))
    with pytest.raises(DataError, match="the target: moved from"):
        convert(policy)


@pytest.mark.parametrize("overwrite", [False, True])
def test_someone_elses_folder_is_refused(convert, out, overwrite):
    out.mkdir()
    (out / "dataset.json").write_text("theirs")
    with pytest.raises(DataError, match="did not write"):
        convert(overwrite=overwrite)
    assert contents(out) == {"dataset.json": b"theirs"}


def test_overwrite_spares_files_added_to_our_folder(convert, out):
    convert()
    (out / "semantic/train.cache").write_text("from a trainer")
    assert convert().kept == 6
    (notes := out / "semantic/val/notes.png").write_text("mine")
    with pytest.raises(DataError, match=r"semantic/val/notes.png"):
        convert()
    convert(overwrite=True, formats="panoptic")
    assert list((out / "semantic").rglob("*.png")) == [notes]


def test_nothing_is_written_or_removed_through_a_linked_folder(convert, out, tmp_path):
    convert()
    elsewhere = (out / "semantic").rename(tmp_path / "elsewhere")
    (out / "semantic").symlink_to(elsewhere)
    before = contents(elsewhere)
    with pytest.raises(DataError, match="did not write"):
        convert("wd2", overwrite=True)
    assert contents(elsewhere) == before
    assert (out / "dataset.json").exists()


@pytest.mark.parametrize("inside", [".", "gtFine", "gtFine/val/erlenfurt/new", "leftImg8bit/val"])
def test_the_source_is_no_output_folder(convert, root, inside):
    before = contents(root)
    with pytest.raises(UsageError, match="overlaps"):
        convert(out=root / inside, overwrite=True)
    assert contents(root) == before


def test_two_runs_do_not_share_a_folder(convert, out):
    convert()
    with FileLock(out / ".labelmerge/lock"), pytest.raises(DataError, match="another labelmerge run"):
        convert()
    assert (out / "dataset.json").exists()


def test_bad_frames_are_all_listed_or_skipped_and_recorded(convert, out, root, instances):
    convert()
    other = next(root.glob("gtFine/train/*/*_instanceIds.png"))
    for file in instances, other:
        file.write_bytes(b"not a PNG")
    with pytest.raises(DataError, match="2 frames are bad") as raised:
        convert()
    assert str(instances) in str(raised.value)
    assert str(other) in str(raised.value)
    assert not (out / "dataset.json").exists()
    with pytest.raises(DataError, match="source is now bad"):
        convert(skip_bad=True)
    convert(skip_bad=True, overwrite=True)
    assert json.loads((out / "dataset.json").read_text())["skipped"] == [other.name.partition("_gtFine")[0], KEY]
    assert not list(out.rglob(f"{KEY}*"))
    assert as_if_clean(convert, out, skip_bad=True)


@pytest.mark.parametrize("cut", [1, 30, 700])
def test_a_torn_journal_costs_no_file(convert, out, cut):
    convert()
    journal = out / ".labelmerge/journal"
    journal.write_bytes(journal.read_bytes()[:-cut])
    assert convert().kept == 6
    assert as_if_clean(convert, out)


def cache_on_disk(out):
    """Does as Ultralytics' cache=disk."""
    images = [*out.glob("images/*/*.png"), *out.glob("yolo-seg/images/*/*.png")]
    for image in images:
        np.save(image.with_suffix(".npy"), np.array(Image.open(image)))
    return images


def is_cache_used(image):
    """Ultralytics' own rule."""
    return image.with_suffix(".npy").stat().st_mtime >= image.stat().st_mtime


def test_ultralytics_image_caches_block_no_rerun_and_stay_in_use(convert, out):
    convert(formats="semantic,yolo-seg")
    images = cache_on_disk(out)
    assert convert(formats="semantic,yolo-seg").kept == 6
    assert [is_cache_used(image) for image in images] == [True] * 12
    (out / "semantic/val/depth.npy").write_bytes(b"someone's own")
    with pytest.raises(DataError, match=r"did not write \(semantic/val/depth.npy\)"):
        convert(formats="semantic,yolo-seg")


def test_the_cache_of_a_replaced_image_is_not_used(convert, out):
    convert(formats="yolo-seg", max_size=64)
    images = cache_on_disk(out)
    convert(formats="yolo-seg", overwrite=True)  # links to photographs that are older than the caches
    assert [is_cache_used(image) for image in images] == [False] * 12


def test_a_folder_with_image_caches_reads_as_before(convert, out):
    convert()
    before = labelmerge.convert(out, "cityscapes", None, out.with_name("before")).folder
    cache_on_disk(out)
    assert contents(labelmerge.convert(out, "cityscapes", None, out.with_name("after")).folder) == contents(before)
