import numpy as np
import pytest
from PIL import Image

from labelmerge.errors import DataError, UsageError

STEM = "cityscapes/gtFine/val/valtown/valtown_000000_000004_gtFine"


@pytest.mark.parametrize("ids", ["train", "native"])
def test_the_name_of_a_file_tells_its_ids(convert_town, street, ids):
    out = convert_town("cityscapes", ids=ids)
    assert np.array_equal(Image.open(out / f"{STEM}_instanceIds.png"), street)
    assert np.array(Image.open(out / f"{STEM}_labelIds.png"))[1].tolist() == [26, 26, 26, 24, 24, 0]
    if ids == "train":
        assert np.array(Image.open(out / f"{STEM}_labelTrainIds.png"))[1].tolist() == [13, 13, 13, 11, 11, 255]
    else:
        assert not list(out.rglob("*TrainIds.png"))


def test_images_stay_linked_when_the_folder_moves(convert_town, tmp_path):
    out = convert_town("cityscapes", images="copy").rename(tmp_path / "moved")
    images = sorted(out.glob("cityscapes/leftImg8bit/train/*/*"))
    assert [image.name[-17:] for image in images] == ["1_leftImg8bit.png", "2_leftImg8bit.jpg"]
    assert [Image.open(image).getpixel((0, 0))[0] for image in images] == [10, 20]


def test_a_mix_with_repeats(mix_towns):
    out = mix_towns("cityscapes")
    for pattern in "leftImg8bit/train/*/*", "gtFine/train/*/*_instanceIds.png":
        assert [Image.open(file).size for file in out.glob(f"cityscapes/{pattern}")] == [(6, 3)] * 5


def test_instances_of_merged_classes_stay_apart(convert_town, write_policy, add_frame, tmp_path):
    add_frame(tmp_path / "root", "val", 4, np.array([[26000, 27000, 27, 26]], np.uint16))
    target = write_policy({"id": 5, "name": "vehicle", "holds": ["car", "truck"], "thing": True})
    out = convert_town("cityscapes", target, tmp_path / "root")
    assert np.array(Image.open(out / f"{STEM}_instanceIds.png")).tolist() == [[5000, 5001, 5, 5]]


@pytest.mark.parametrize(
    ("target", "message"),
    [("wd2", r"overflows 16 bits for banner \(66\)"), (66, "overflows"), (0, "'car' has the id 0"), ("idd", "native")],
)
def test_unfit_targets_are_refused_before_any_writing(convert_town, write_policy, tmp_path, target, message):
    with pytest.raises(UsageError, match=message):
        convert_town("cityscapes", target if isinstance(target, str) else write_policy({"id": target, "name": "car"}))
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("value", "room"), [(1, 1000), (65, 536)])
def test_instances_never_spill_into_the_next_class(convert_town, write_policy, add_frame, tmp_path, value, room):
    target = write_policy({"id": value, "name": "vehicle", "holds": ["car", "truck"], "thing": True})
    vehicles = np.arange(26000, 27001, dtype=np.uint16)[None]
    add_frame(tmp_path / "root", "val", 4, vehicles[:, :room])
    out = convert_town("cityscapes", target, tmp_path / "root")
    assert np.array(Image.open(out / f"{STEM}_instanceIds.png")).max() == value * 1000 + room - 1
    add_frame(tmp_path / "root", "val", 4, vehicles[:, : room + 1])
    with pytest.raises(DataError, match=f"more than {room:,} instances of 'vehicle'"):
        convert_town("cityscapes", target, tmp_path / "root", out="other")
    assert not list((tmp_path / "other").rglob("*.png"))


def test_real_frames_come_back_unchanged(convert_town, real_data):
    root = real_data / "cityscapes"
    out = convert_town("cityscapes", "cityscapes", root, split="val", ids="native")
    files = sorted(root.glob("gtFine/val/*/*_labelIds.png"))[::4]
    assert files
    for file in files:
        for name in file.name, file.name.replace("label", "instance"):
            source = np.array(Image.open(file.with_name(name))).ravel()
            written = np.array(Image.open(out / "cityscapes" / file.relative_to(root).with_name(name))).ravel()
            # Instances may be numbered anew, but one for one.
            pairs = [divmod(pair, 65536) for pair in np.unique(source.astype(np.int64) << 16 | written).tolist()]
            assert len(pairs) == len({old for old, _ in pairs}) == len({new for _, new in pairs})
            assert all(old // 1000 == new // 1000 if old >= 1000 else old == new for old, new in pairs)
