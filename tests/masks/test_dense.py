import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labelmerge.errors import DataError
from labelmerge.masks import lookup

TABLE = np.array([255, 4, 0, 1, 1, 8, 2, -1], np.int16)


@given(st.integers(0, 2**32), st.sampled_from(["u1", "i1", ">u2", "i8", "u8"]))
def test_equals_indexing_whatever_the_layout(draw_mask, seed, dtype):
    mask = draw_mask(seed).astype(dtype)
    mask.flags.writeable = False
    for view in (mask, mask.T, mask[::-1, ::2], mask[None], mask[0], mask[0, 0], mask[:0]):
        result, bad = lookup(view, TABLE, -1)
        assert bad is None
        np.testing.assert_array_equal(result, TABLE[view].astype(np.uint8), strict=True)


@pytest.mark.parametrize(("dtype", "value"), [("u1", 7), ("u1", 8), ("i1", -128), ("i8", 2**40), ("u8", 2**64 - 1)])
@pytest.mark.parametrize("where", [0, 31, 32, 98, slice(32, 70)])
def test_the_first_bad_value_comes_back(dtype, value, where):
    pixels = np.zeros(100, dtype)
    pixels[where] = value
    assert lookup(pixels, TABLE, -1)[1] == value
    pixels[99] = 100
    assert lookup(pixels, TABLE, -1)[1] == value
    assert lookup(np.asfortranarray([[0, value], [100, 0]], dtype), TABLE, -1)[1] == value


def test_a_negative_value_does_not_wrap_into_a_long_table():
    assert lookup(np.array([-1], np.int8), np.zeros(300, np.uint8), -1)[1] == -1


def test_any_entry_can_mark_the_unknown():
    assert lookup([0, 1], np.array([3, 254], np.uint8), 254)[1] == 1


def test_floats_and_tables_past_a_byte_are_refused():
    with pytest.raises(DataError, match="float64"):
        lookup(np.zeros(3), TABLE, -1)
    with pytest.raises(ValueError, match="255"):
        lookup([0], [256], -1)
