import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, PngImagePlugin

from labelmerge import DataError
from labelmerge.files.file import File
from labelmerge.files.images import check_image, load_image, read_pixels, upright_size, verify_image
from labelmerge.files.resample import resample

SIDE = st.integers(1, 150)


@given(SIDE, SIDE, SIDE, SIDE, st.tuples(*[st.floats(0, 0.45)] * 4), st.booleans())
def test_resample_is_pillows_bicubic_filter(width, height, new_width, new_height, margins, flip):
    # Away from 0 and 255, since the two clip overshoot after different passes.
    pixels = np.random.default_rng(width).integers(50, 200, (height, width, 3), np.uint8)
    size = new_width, new_height
    box = width * margins[0], height * margins[1], width * (1 - margins[2]), height * (1 - margins[3])
    expected = np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC, box), int)
    for source in pixels, Image.fromarray(pixels):
        assert np.abs(resample(source, size, box, flip) - expected[:, :: -1 if flip else 1]).max() <= 2


def test_resample_clips_overshoot():
    edge = np.zeros((8, 40, 3), np.uint8)
    edge[:, 20:] = 255
    row = resample(edge, (24, 5), (0, 0, 40, 8))[2, :, 0].astype(int)
    assert (row[0], row[-1]) == (0, 255)
    assert (np.diff(row) >= 0).all()


def photo(path, orientation=None, size=(64, 32)):
    """Dark, with a bright top left quarter as stored."""
    pixels = np.zeros((size[1], size[0], 3), np.uint8)
    pixels[: size[1] // 2, : size[0] // 2] = 255
    exif = Image.Exif()
    if orientation:
        exif[0x0112] = orientation
    Image.fromarray(pixels).save(path, exif=exif)
    return File(str(path))


def bright_quarter(image):
    (quarter,) = np.argwhere(np.asarray(image.convert("L").resize((2, 2), Image.Resampling.BOX)) > 128).tolist()
    return quarter


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
@pytest.mark.parametrize(("orientation", "turned"), [(5, [0, 0]), (6, [0, 1]), (7, [1, 1]), (8, [1, 0])])
def test_the_masks_size_tells_whether_to_turn(tmp_path, suffix, orientation, turned):
    file = photo(tmp_path / f"a.{suffix}", orientation)
    for mask, quarter in ((64, 32), [0, 0]), ((32, 64), turned):
        assert check_image(file, mask)
        for size in mask, (mask[0] // 4, mask[1] // 4):
            image = load_image(file, mask, size)
            assert (image.size, bright_quarter(image), 0x0112 in image.getexif()) == (size, quarter, False)


@pytest.mark.parametrize(("orientation", "size"), [(2, (64, 32)), (3, (64, 32)), (6, (32, 32))])
def test_a_rotation_that_sizes_cannot_settle_is_an_error(tmp_path, orientation, size):
    with pytest.raises(DataError, match=f"EXIF orientation {orientation}"):
        check_image(photo(tmp_path / "a.jpg", orientation, size), size)


def test_a_rotated_tiff_fits_only_as_pillow_shows_it(tmp_path):
    file = photo(tmp_path / "a.tif", 6)
    assert bright_quarter(load_image(file, (32, 64))) == [0, 1]
    with pytest.raises(DataError, match="is 32x64 but its labels are 64x32"):
        load_image(file, (64, 32))


def test_another_size_is_an_error(tmp_path):
    file = photo(tmp_path / "a.jpg")
    assert not check_image(file, (64, 32))
    for call in check_image, load_image:
        with pytest.raises(DataError, match=r"a\.jpg: is 64x32 but its labels are 32x64"):
            call(file, (32, 64))


@pytest.mark.parametrize("size", [(501, 334), (250, 167), (120, 80), (700, 467)])
def test_a_jpeg_decoded_small_lies_where_the_whole_one_does(tmp_path, size):
    y, x = np.mgrid[:667, :1001]
    waves = (127 + 120 * np.sin(x / 25) * np.cos(y / 25)).astype(np.uint8)
    Image.fromarray(waves).convert("RGB").save(tmp_path / "a.jpg", quality=98)
    expected = Image.open(tmp_path / "a.jpg").resize(size, Image.Resampling.BICUBIC)
    # A shift of one stored pixel would give 2.
    assert np.abs(np.asarray(load_image(File(str(tmp_path / "a.jpg")), (1001, 667), size), int) - expected).mean() < 0.8


@pytest.mark.parametrize("mode", ["L", "P", "RGBA"])
def test_every_mode_becomes_rgb(tmp_path, mode):
    Image.new("RGB", (4, 4), "white").convert(mode).save(tmp_path / "a.png")
    for size in (4, 4), (2, 2):
        assert np.asarray(load_image(File(str(tmp_path / "a.png")), (4, 4), size))[0, 0].tolist() == [255] * 3


def test_damaged_and_deep_images_are_errors(tmp_path):
    file = photo(tmp_path / "a.jpg", size=(640, 320))
    (tmp_path / "a.jpg").write_bytes(file.read_bytes()[:2000])
    with pytest.raises(DataError, match=r"a\.jpg: .*truncated"):
        load_image(file, (640, 320))
    (tmp_path / "a.jpg").write_text("no image")
    with pytest.raises(DataError, match="is not an image"):
        check_image(file, (640, 320))
    Image.fromarray(np.zeros((2, 2), np.uint16)).save(tmp_path / "b.png")
    with pytest.raises(DataError, match="more than 8 bits"):
        load_image(File(str(tmp_path / "b.png")), (2, 2))


@pytest.mark.parametrize("place", ["jpg", "webp", "png", "after a png's pixels"])
def test_the_orientation_may_be_in_xmp(tmp_path, place):
    xmp = '<x:xmpmeta><rdf:Description tiff:Orientation="6"/></x:xmpmeta>'
    image, path = Image.open(photo(tmp_path / "plain.bmp").path), tmp_path / f"a.{place if len(place) < 5 else 'png'}"
    info = PngImagePlugin.PngInfo()
    info.add_itxt("XML:com.adobe.xmp", xmp)
    image.save(path, xmp=xmp.encode(), pnginfo=info)
    if place.startswith("after"):
        data = path.read_bytes()
        pixels = data.index(b"IDAT") - 4
        path.write_bytes(data[:33] + data[pixels:-12] + data[33:pixels] + data[-12:])
    file = File(str(path))
    assert check_image(file, (64, 32))
    assert verify_image(file) == ((64, 32), True)
    assert upright_size(file) == (32, 64)
    assert bright_quarter(load_image(file, (32, 64))) == bright_quarter(load_image(file, None)) == [0, 1]
    assert bright_quarter(load_image(file, (64, 32))) == [0, 0]


@pytest.mark.parametrize("suffix", ["ppm", "tga", "jp2", "gif", "pcx", "jfif"])
def test_photographs_of_any_format_are_checked_linked_and_scaled(tmp_path, cli, suffix):
    (root := tmp_path / "data").mkdir()
    Image.open(photo(tmp_path / "plain.bmp").path).save(root / f"a.{suffix}")
    Image.new("L", (64, 32), 1).save(root / "a_mask.png")
    (policy := tmp_path / "own.yaml").write_text(
        f"name: own\nlayout: {{masks: '{{key}}_mask.png', images: '{{key}}.{suffix}'}}\n"
        "otherwise: unlabeled\nlabels: [{id: 1, name: road}]"
    )
    cli("check", "--src", policy, "--root", root, "--workers", 1)
    for out, size, options in ("a", (64, 32), []), ("b", (32, 16), ["--max-size", 32]):
        cli("convert", "--src", policy, "--dst", "wd2eval", "--root", root, "--out", tmp_path / out, *options)
        (written,) = map(Image.open, (tmp_path / out / "images").glob("*/*"))
        assert (written.size, bright_quarter(written)) == (size, [0, 0])


def test_postscript_is_not_run(tmp_path):
    Image.new("RGB", (4, 4)).save(tmp_path / "a.png", "EPS")
    with pytest.raises(DataError, match="is not an image"):
        read_pixels(File(str(tmp_path / "a.png")), None)


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.png", {}), ("a.jpg", {}), ("a.jpg", {"progressive": True}), ("a.jpg", {"restart_marker_rows": 1})],
)
def test_a_window_has_the_pixels_of_the_whole_photograph(tmp_path, name, options):
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (150, 90, 3), np.uint8)).save(tmp_path / name, **options)
    whole, file = np.asarray(Image.open(tmp_path / name)), File(str(tmp_path / name))
    assert (read_pixels(file, (90, 150)) == whole).all()
    for bottom in 11, 32, 47, 149:
        assert (read_pixels(file, (90, 150), (50, bottom - 10), (5, 10, 55, bottom)) == whole[10:bottom, 5:55]).all()
    assert (read_pixels(file, (90, 150), flip=True) == whole[:, ::-1]).all()


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_rows_below_a_window_are_not_decoded(tmp_path, name):
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (600, 200, 3), np.uint8)).save(path := tmp_path / name)
    top = np.asarray(Image.open(path))[:40]
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2])
    with pytest.raises(DataError, match="damaged"):
        read_pixels(File(str(path)), (200, 600))
    assert (read_pixels(File(str(path)), (200, 600), (200, 40), (0, 0, 200, 40)) == top).all()


def test_every_kind_of_png_is_read_as_pillow_reads_it(real_data):
    files = [path for path in real_data.glob("pngsuite/*.png") if not Image.open(path).mode.startswith("I")]
    assert len(files) > 20
    for path in files:
        expected = np.asarray(Image.open(path).convert("RGBA"))[..., :3]
        assert (read_pixels(File(str(path)), expected.shape[1::-1]) == expected).all(), path


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", ["png", "jpg", "ppm", "tga", "webp"])
def test_damaged_photographs_raise_only_our_errors(tmp_path, suffix):
    file, random, refused = photo(tmp_path / f"a.{suffix}", 1), np.random.default_rng(0), 0
    data = np.frombuffer(file.read_bytes(), np.uint8)
    for _ in range(40):
        damaged = data[: random.choice([len(data), random.integers(1, len(data))])].copy()
        damaged[random.integers(min(len(damaged), 200), size=2)] = random.integers(256, size=2)
        (tmp_path / file.name).write_bytes(damaged.tobytes())
        try:
            assert read_pixels(file, (64, 32), (9, 4), (1, 1, 40, 12.5)).shape == (4, 9, 3)
        except DataError:
            refused += 1
    assert refused
