import io
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from benchmarks.fuzz_png import pillow_values, regions
from labelmerge.errors import DataError
from labelmerge.masks import Runs, decode_png, encode_png

SIZES = {"grey8": 1, "grey16": 2, "rgb": 3}


def assert_round_trip(pixels, kind):
    data = encode_png(Runs.from_array(pixels), None, kind)
    Image.open(io.BytesIO(data)).verify()
    # Pillow does not read the stream's own checksum; zlib does.
    assert len(zlib.decompress(data[41:-16])) == len(pixels) + pixels.size * SIZES[kind]
    np.testing.assert_array_equal(pillow_values(data), pixels)
    return data


@pytest.mark.parametrize("kind", SIZES)
@given(width=st.integers(1, 700), height=st.integers(1, 20), seed=st.integers(0, 2**32))
def test_pillow_reads_back_regions_and_noise(kind, width, height, seed):
    rng, size = np.random.default_rng(seed), SIZES[kind]
    assert_round_trip(regions(rng, width, height, size) @ 256 ** np.arange(size), kind)
    assert_round_trip(rng.integers(0, 256**size, (height, width)), kind)


@pytest.mark.parametrize(("kind", "mode"), [("grey8", "L"), ("grey16", "I;16"), ("rgb", "RGB")])
def test_runs_of_every_length(kind, mode):
    lengths = np.arange(1, 800)
    row = np.repeat(lengths * 0x030507 % 256 ** SIZES[kind], lengths)
    assert Image.open(io.BytesIO(assert_round_trip(row[None], kind))).mode == mode


def test_frequencies_that_would_make_the_deepest_code():
    counts = [1, 1]
    while len(counts) < 27:
        counts.append(counts[-1] + counts[-2])
    assert_round_trip(np.random.default_rng(0).permutation(np.repeat(np.arange(27), counts))[None], "grey8")


def test_the_checksum_of_the_largest_mask_does_not_overflow():
    width, height = 2**20, 2**7
    runs = Runs(width, height, np.arange(1, height + 1) * width, np.full(height, 0xFFFFFF))
    inflater, length = zlib.decompressobj(), 0
    stream = encode_png(runs, None, "rgb")[41:-16]
    for at in range(0, len(stream), 1000):
        length += len(inflater.decompress(stream[at : at + 1000]))
    assert inflater.eof
    assert length == height * (1 + 3 * width)


def test_bytes_do_not_depend_on_how_runs_are_cut():
    pixels = np.random.default_rng(0).integers(0, 6, (30, 40))
    table = np.array([7, 7, 7, 7, 300, 300])
    whole = encode_png(Runs.from_array(table[pixels]), None, "grey16")
    assert encode_png(Runs.from_array(pixels), table, "grey16") == whole


@pytest.mark.parametrize(("kind", "value"), [("grey8", 256), ("grey8", -1), ("grey16", 65536), ("rgb", 2**24)])
def test_a_value_that_does_not_fit_is_refused(kind, value):
    with pytest.raises(DataError, match=f"value {value} "):
        encode_png(Runs.from_array([[0, 1]]), [0, value], kind)


@pytest.mark.parametrize(
    ("pattern", "kind"),
    [
        ("cityscapes/**/*000294_gtFine_labelIds.png", "grey8"),
        ("cityscapes/**/*000294_gtFine_instanceIds.png", "grey16"),
        ("cityscapes_panoptic/**/*000294*.png", "rgb"),
    ],
)
def test_real_masks_stay_near_pillows_size_and_open_in_opencv(real_data, pattern, kind):
    cv2 = pytest.importorskip("cv2")
    path = next(real_data.glob(pattern))
    ours, pillows = encode_png(decode_png(path.read_bytes()), None, kind), io.BytesIO()
    Image.open(path).save(pillows, "PNG")
    assert len(ours) < 2.5 * pillows.tell()
    expected = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    np.testing.assert_array_equal(cv2.imdecode(np.frombuffer(ours, np.uint8), cv2.IMREAD_UNCHANGED), expected)
