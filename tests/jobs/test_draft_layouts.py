"""`policy new`, filling in the meanings and reading must work at the first attempt, however masks are laid out."""

import pytest

from tests.jobs.strangers import STYLES, build, check_first_attempt

SPLITS = ("train", "val")
BATCHES = ("monday", "tuesday")
PLAIN = ("train",)
PHOTO = "photograph"

LAYOUTS = {
    "folders named image": ("gt_binary_image/{n}.png", "image/{n}.png", "binary", PLAIN, {"gt_instance_image/{n}.png": "greys"}),
    "folders of no known name": ("b/{n}.png", "a/{n}.png", "ids", PLAIN, {}),
    "a letter after the number": ("data/{n:03}m.png", "data/{n:03}.png", "ids", PLAIN, {}),
    "an unknown ending": ("{n}_zones.png", "{n}.png", "ids", PLAIN, {}),
    "a number as the ending": ("shot{n}_2.png", "shot{n}_1.png", "ids", PLAIN, {}),
    "only the photograph has an ending": ("img/{n}.png", "img/{n}_rgb.png", "ids", PLAIN, {}),
    "only the extension differs": ("images/a{n}.png", "images/a{n}.jpg", "palette", PLAIN, {}),
    "the photograph's whole name": ("masks/a{n}.jpg.png", "images/a{n}.jpg", "ids", PLAIN, {}),
    "starts in one folder": ("aug/mask_{n}_77.png", "aug/image_{n}_77.png", "binary", PLAIN, {}),
    "unknown starts in one folder": ("y{n}.png", "x{n}.png", "ids", PLAIN, {}),
    "long starts": ("gt/ground_truth_{n}.png", "in/sat_tile_{n}.png", "soft to 237", PLAIN, {}),
    "endings on both sides": ("1st_manual/2{n}_manual1.gif", "images/2{n}_training.tif", "binary", PLAIN, {}),
    "a channel's number": ("labels/case_{n:03}.png", "images/case_{n:03}_0000.png", "ids", PLAIN, {}),
    "a word within": ("training/gt_image_2/{p}_road_{i:06}.png", "training/image_2/{p}_{i:06}.png", "colours", ("um", "uu"), {}),
    "words within on both sides": ("{p}/label/{n}_label_front_0{i}.png", "{p}/camera/{n}_camera_front_0{i}.png", "colours", ("20180807", "20181107"), {}),
    "two cameras": ("masks/{i}_{p}_mask.png", "images/{i}_{p}.jpg", "ids", ("left", "right"), {}),
    "starts that are batches": ("masks/{p}_{i}.png", "images/{p}_{i}.jpg", "ids", BATCHES, {}),
    "a folder for each frame": ("{n:04}/label.png", "{n:04}/image.png", "ids", PLAIN, {"{n:04}/label_viz.png": PHOTO}),
    "a folder for each frame in splits": ("{p}/s{i}/mask.png", "{p}/s{i}/rgb.jpg", "binary", SPLITS, {}),
    "the split within names": ("annotations_prepped_{p}/{i}.png", "images_prepped_{p}/{i}.png", "ids", ("train", "test"), {}),
    "x and y": ("y_{p}/{i}.png", "x_{p}/{i}.png", "binary", SPLITS, {}),
    "labels beside their split": ("{p}_labels/{n}_L.png", "{p}/{n}.png", "colours", SPLITS, {"docs/figure.png": PHOTO}),
    "the split twice": ("{p}/{p}_masks/{i}.png", "{p}/{p}_images/{i}.jpg", "ids", SPLITS, {}),
    "capitals": ("{p}Dataset/Masks/{i}.PNG", "{p}Dataset/Images/{i}.JPG", "binary", ("Train", "Test"), {}),
    "splits in file names": ("masks/{p}_{i}.png", "images/{p}_{i}.jpg", "ids", SPLITS, {}),
    "only the photographs are split": ("masks/{n}.png", "images/{p}/{n}.jpg", "ids", SPLITS, {}),
    "only the masks are split": ("masks/{p}/{n}.png", "images/{n}.jpg", "ids", SPLITS, {}),
    "folders that repeat": ("{p}/{p}/CameraSeg/{i}.png", "{p}/{p}/CameraRGB/{i}.png", "ids", ("dataA", "dataB"), {}),
    "numbered tiles": ("Tile {p}/masks/part_{i}.png", "Tile {p}/images/part_{i}.jpg", "colours", "123", {}),
    "batches within kinds": ("masks/{p}/{i}.png", "images/{p}/{i}.jpg", "ids", BATCHES, {}),
    "batches in the names of kinds": ("Labels_{p}/{i}_bin.png", "ColorImage_{p}/{i}.jpg", "palette", ("road02", "road03"), {}),
    "batches named for masks only": ("{p}_gt/{i}.png", "{p}/{i}.jpg", "ids", BATCHES, {}),
    "two levels of batches": ("{p[1]}/{p[2]}/seg/{i}.png", "{p[1]}/{p[2]}/rgb/{i}.jpg", "ids", [("", a, b) for a in BATCHES for b in ("fog", "sun")], {}),
    "splits and batches": ("{p[0]}/{p[1]}/masks_png/{n}.png", "{p[0]}/{p[1]}/images_png/{n}.png", "ids", [(a, b) for a in ("Train", "Val") for b in ("Rural", "Urban")], {}),
    "numbered kinds": ("masks{p}/{n}.png", "imgs{p}/{n}.png", "colours", ("", "2", "d"), {}),
    "splits with other names of kinds": ("{p[0]}/{p[1]}/{i}.png", "{p[0]}/images/{i}.jpg", "ids", [("train", "masks"), ("val", "labels")], {}),
    "ids beside colours and depth": ("set/ids/{n}.png", "set/rgb/{n}.jpg", "ids", PLAIN, {"set/color/{n}.png": "colours", "set/depth/{n}.png": "soft greys"}),
    "versions in one folder": ("gt/{n}.png", "img/{n}.jpg", "ids", PLAIN, {"gt/{n}_color.png": "colours", "gt/{n}_instance.png": "greys"}),
    "predictions beside the truth": ("data/masks/{n}.png", "data/images/{n}.jpg", "binary", PLAIN, {"results/masks/{n}.png": "binary", "test/{n}0_predict.png": "binary", "test/{n}0.png": PHOTO}),
    "previews among the masks": ("masks/{n}.png", "images/{n}.jpg", "ids", PLAIN, {"masks/vis/{n}.png": "palette", "overlays/{n}.jpg": PHOTO}),
    "classes beside a binary mask": ("annotations/{n}_annotation.png", "images/{n}_image.png", "colours", PLAIN, {"masks/{n}_mask.png": "binary"}),
    "boxes beside the masks": ("masks/{n}.png", "images/{n}.jpg", "binary", PLAIN, {"labels/{n}.txt": "0 0.5 0.5 0.2 0.2"}),
    "a test folder of photographs": ("train/label/{i}.png", "train/image/{i}.png", "binary", PLAIN, {"test/{i}.png": PHOTO, "logo.png": "colours"}),
    "test in the dataset's name": ("test_drive/masks/{n}.png", "test_drive/images/{n}.jpg", "ids", PLAIN, {}),
    "binary JPEGs": ("masks/c{n}.jpg", "images/c{n}.jpg", "binary", PLAIN, {}),
    "JPEGs beside their photographs": ("c{n}_m.jpg", "c{n}.jpg", "binary", PLAIN, {}),
    "JPEGs in colour": ("masks/c{n}.jpg", "images/c{n}.jpg", "colours", PLAIN, {}),
    "no photographs": ("{p}/{i}_seg.png", None, "ids", SPLITS, {}),
    "no photographs of two cameras": ("masks/{i}_{p}.png", None, "ids", ("left", "right"), {}),
}  # fmt: skip


@pytest.mark.parametrize(("masks", "photographs", "style", "places", "others"), LAYOUTS.values(), ids=LAYOUTS)
def test_a_layout_works_at_the_first_attempt(tmp_path, masks, photographs, style, places, others):
    splits = build(tmp_path / "set", masks, photographs, style, places, others)
    check_first_attempt(tmp_path / "set", splits, style, bool(photographs), masks.endswith(".jpg"))


@pytest.mark.parametrize("style", STYLES)
def test_a_kind_of_mask_works_at_the_first_attempt(tmp_path, style):
    splits = build(tmp_path / "set", "masks/{n}.png", "images/{n}.png", style)
    check_first_attempt(tmp_path / "set", splits, style)
