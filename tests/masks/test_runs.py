import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image

from labelmerge.errors import DataError
from labelmerge.masks import Runs

seeds = st.integers(0, 2**32)
TABLE = np.array([4, 4, 0, 1, 1, 8, 2], np.uint8)


def test_runs_stop_at_row_ends():
    runs = Runs.from_array([[5, 5, 7], [7, 7, 7]])
    assert (runs.width, runs.height, runs.ends.tolist(), runs.values.tolist()) == (3, 2, [2, 3, 6], [5, 7, 7])


@given(seeds, st.sampled_from(["u1", ">u2", "i4", "i8"]))
def test_arrays_come_back(draw_mask, seed, dtype):
    mask = (draw_mask(seed).astype(int) * 1000 - 3000).astype(dtype)
    for view in (mask, mask.T, mask[::-1, ::2]):
        assert_array_equal(Runs.from_array(view).to_array(), view)


@given(seeds)
def test_tables(draw_mask, seed):
    mask = draw_mask(seed)
    runs, colours = Runs.from_array(mask), np.arange(21, dtype=np.uint8).reshape(7, 3)
    assert_array_equal(runs.to_array(TABLE), TABLE[mask], strict=True)
    assert_array_equal(runs.to_array(colours), colours[mask], strict=True)
    assert_array_equal(runs.map(TABLE).to_array(dtype=np.int32), TABLE[mask].astype(np.int32), strict=True)
    assert runs.to_array(TABLE).flags.writeable


@pytest.mark.parametrize("count", [1, 40, 256, 257, 5000, 100_000])
def test_index_numbers_sparse_ids_in_order(count):
    rng = np.random.default_rng(0)
    mask = rng.permutation(np.repeat(rng.integers(-5, 2**32, count), 4)).reshape(2, -1)
    runs, distinct = Runs.from_array(mask).index()
    assert_array_equal(distinct, np.unique(mask))
    assert_array_equal(runs.to_array(distinct), mask)


@given(seeds)
def test_areas_and_boxes(draw_mask, seed):
    mask = draw_mask(seed)
    runs = Runs.from_array(mask)
    assert_array_equal(runs.areas(9), np.bincount(mask.ravel(), minlength=9))
    for value, (area, box) in enumerate(zip(*runs.measure(9, TABLE), strict=True)):
        ys, xs = np.nonzero(TABLE[mask] == value)
        assert area == len(xs)
        assert box.tolist() == ([xs.min(), ys.min(), np.ptp(xs) + 1, np.ptp(ys) + 1] if area else [0, 0, 0, 0])


@given(seeds, st.integers(1, 300), st.integers(1, 60))
def test_resize_equals_pillow(draw_mask, seed, width, height):
    mask = draw_mask(seed)
    expected = Image.fromarray(mask).resize((width, height), Image.Resampling.NEAREST)
    assert_array_equal(Runs.from_array(mask).resize(width, height).to_array(), expected)


@pytest.mark.parametrize("old", [720, 1080, 2048, 3264])
def test_resize_breaks_ties_as_pillow_does(old):
    row = np.arange(old, dtype=np.int32)[None]
    for new in range(1, 2 * old, 37):
        for mask, size in ((row, (new, 1)), (row.T, (1, new))):
            expected = Image.fromarray(mask).resize(size, Image.Resampling.NEAREST)
            assert_array_equal(Runs.from_array(mask).resize(*size).to_array(), expected)


def test_runs_are_immutable_also_after_pickling():
    runs = pickle.loads(pickle.dumps(Runs.from_array([[1, 2]]).map([0, 5, 6])))
    assert runs.to_array().tolist() == [[5, 6]]
    with pytest.raises(ValueError, match="read-only"):
        runs.values[0] = 1
    with pytest.raises(AttributeError):
        runs.width = 1


@pytest.mark.parametrize("value", [-1, 300])
@pytest.mark.parametrize(
    "call",
    [
        lambda runs: runs.map(np.arange(300)),
        lambda runs: runs.to_array(np.arange(300)),
        lambda runs: runs.to_array(dtype=np.uint8),
        lambda runs: runs.areas(300),
        lambda runs: runs.measure(300),
    ],
)
def test_a_value_out_of_range_is_named(call, value):
    with pytest.raises(DataError, match=f"value {value} "):
        call(Runs.from_array([[0, value]]))


@pytest.mark.parametrize("array", [np.zeros((2, 2)), np.zeros(3, int), np.zeros((2, 2, 3), int), np.zeros((0, 3), int)])
def test_only_integer_images_are_masks(array):
    with pytest.raises(DataError):
        Runs.from_array(array)


@pytest.mark.parametrize("ends", [[6], [3], [3, 7], [3, 3, 6], [2, 4, 6], [-1, 3, 6], [3, 6, 9], []])
def test_hand_made_runs_must_cover_each_row(ends):
    with pytest.raises(ValueError, match="row by row"):
        Runs(3, 2, ends, [0] * len(ends))
