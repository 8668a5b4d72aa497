from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from labelmerge.errors import DataError
from labelmerge.masks import Runs, intersect, overlap

FORMS = [Runs.from_array, np.asarray, lambda mask: np.asfortranarray(mask, np.int64)]
SHORT, LONG = np.array([2, 2, 0, 1, 1, 0, 3, -1]), np.arange(1000) % 5


def counted(a, b, na, nb):
    return np.bincount((a.astype(int) * nb + b).ravel(), minlength=na * nb).reshape(na, nb)


@given(st.integers(0, 2**32))
def test_equals_bincount_in_any_mix(draw_mask, seed):
    a = draw_mask(seed)
    b = draw_mask(seed + 1, a.shape)
    for first, second in product(FORMS, FORMS):
        assert_array_equal(overlap(first(a), second(b), 7, 9), counted(a, b, 7, 9), strict=True)
        assert_array_equal(overlap(first(a), second(b), 4, 5, SHORT, LONG), counted(SHORT[a], LONG[b], 4, 5))


def test_more_segments_than_fit_a_byte():
    a = np.arange(1000).reshape(10, 100)
    assert_array_equal(overlap(Runs.from_array(a), a // 2, 1000, 500), counted(a, a // 2, 1000, 500))


@pytest.mark.parametrize(("first", "second"), list(product(FORMS[:2], FORMS[:2])))
@pytest.mark.parametrize("value", [-1, 7])
@pytest.mark.parametrize("where", [0, 40, 99])
@pytest.mark.parametrize("step", [0, 1])
def test_a_value_out_of_range_is_named(first, second, value, where, step):
    good = np.arange(100)[None] * step % 7
    bad = good.copy()
    bad[0, where] = value
    for a, b in ((good, bad), (bad, good)):
        with pytest.raises(DataError, match=f"value {value} "):
            overlap(first(a), second(b), 7, 7)


@pytest.mark.parametrize("form", FORMS)
def test_a_table_entry_out_of_range_is_refused_where_it_is_used(form):
    with pytest.raises(DataError, match="value -1 "):
        overlap(form([[0, 7]]), form([[0, 0]]), 4, 4, SHORT)


def test_sizes_must_agree():
    wide, tall = np.zeros((2, 3), int), np.zeros((3, 2), int)
    with pytest.raises(DataError, match="3x2 and 2x3"):
        overlap(wide, Runs.from_array(tall), 1, 1)
    with pytest.raises(DataError, match="3x2 and 2x3"):
        intersect(Runs.from_array(wide), Runs.from_array(tall))


@given(st.integers(0, 2**32))
def test_intersect_keeps_both_masks(draw_mask, seed):
    a = draw_mask(seed)
    b = draw_mask(seed + 1, a.shape)
    pieces, values_of_b = intersect(Runs.from_array(a), Runs.from_array(b))
    assert_array_equal(pieces.to_array(), a)
    assert_array_equal(np.repeat(values_of_b, np.diff(pieces.ends, prepend=0)), b.ravel())
