import json
import shutil

import numpy as np
import pytest
from PIL import Image

import labelmerge

KEY = "erlenfurt_000000_000019"


@pytest.fixture
def root(example_data, tmp_path):
    return shutil.copytree(example_data / "cityscapes", tmp_path / "cityscapes")


def photo_of(root):
    return root / f"leftImg8bit/val/erlenfurt/{KEY}_leftImg8bit.png"


def convert(root, name="out", **options):
    return labelmerge.convert("cityscapes", "wd2eval", root, root.parent / name, split="val", **options).folder


@pytest.mark.parametrize("images", ["link", "copy"])
def test_an_image_that_needs_no_change_keeps_its_bytes(root, images):
    image = convert(root, images=images, image_format="png", max_size=5000) / f"images/val/{KEY}.png"
    assert image.is_symlink() == (images == "link")
    assert image.read_bytes() == photo_of(root).read_bytes()


@pytest.mark.parametrize(("suffix", "kind"), [("jpg", "JPEG"), ("webp", "WEBP")])
def test_image_format(root, suffix, kind):
    out = convert(root, image_format=suffix)
    image = Image.open(out / f"images/val/{KEY}.{suffix}")
    assert image.format == kind
    assert np.abs(np.asarray(image, int) - Image.open(photo_of(root)).convert("RGB")).mean() < 5
    listed = json.loads((out / "panoptic/val.json").read_text())["images"]
    assert sorted(entry["file_name"] for entry in listed) == sorted(p.name for p in out.glob("images/val/*"))


def test_max_size_scales_images_and_masks_and_measures_anew(root):
    whole, small = convert(root, "whole"), convert(root, "small", max_size=150)
    original = Image.open(photo_of(root)).convert("RGB")
    size = (150, round(150 * original.height / original.width))
    image = Image.open(small / f"images/val/{KEY}.png")
    assert image.size == size
    assert np.abs(np.asarray(image, int) - original.resize(size, Image.Resampling.BICUBIC)).mean() < 0.5
    nearest = Image.open(whole / f"semantic/val/{KEY}.png").resize(size, Image.Resampling.NEAREST)
    assert np.array_equal(Image.open(small / f"semantic/val/{KEY}.png"), nearest)

    ids = np.asarray(Image.open(small / f"panoptic/val/{KEY}.png")) @ [1, 256, 65536]
    coco = json.loads((small / "panoptic/val.json").read_text())
    assert (coco["images"][0]["width"], coco["images"][0]["height"]) == size
    segments = coco["annotations"][0]["segments_info"]
    assert {segment["id"] for segment in segments} == set(np.unique(ids)) - {0}
    for segment in segments:
        y, x = np.nonzero(ids == segment["id"])
        assert (segment["area"], segment["bbox"]) == (len(x), [x.min(), y.min(), np.ptp(x) + 1, np.ptp(y) + 1])


def test_a_rotated_image_is_written_upright_and_never_linked(root):
    original = Image.open(photo_of(root)).convert("RGB")
    exif = Image.Exif()
    exif[0x0112] = 6
    original.transpose(Image.Transpose.ROTATE_90).save(photo_of(root), exif=exif)
    written = Image.open(convert(root) / f"images/val/{KEY}.png")
    assert np.array_equal(written, original)
    assert not written.getexif()


@pytest.mark.parametrize("options", [{}, {"max_size": 100}, {"image_format": "jpg"}])
def test_an_image_of_another_size_is_an_error_and_leaves_no_mask(root, options):
    Image.new("RGB", (20, 10)).save(photo_of(root))
    with pytest.raises(labelmerge.DataError, match="is 20x10 but its labels are"):
        convert(root, **options)
    assert not list(root.parent.glob(f"out/*/val/{KEY}.*"))
