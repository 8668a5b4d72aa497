import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.mask import encode

from labelmerge.errors import DataError
from labelmerge.masks import Runs, coco_rle, decode_png


def pycocotools_counts(mask, n):
    mask = np.asfortranarray(mask)
    return [encode((mask == value).astype(np.uint8, order="F"))["counts"] for value in range(n)]


@given(st.integers(0, 2**32))
def test_equals_pycocotools(draw_mask, seed):
    mask, table = draw_mask(seed), np.array([3, 3, 0, 1, 1, 0, 5])
    assert coco_rle(Runs.from_array(mask), 8) == pycocotools_counts(mask, 8)
    assert coco_rle(Runs.from_array(mask), 6, table) == pycocotools_counts(table[mask], 6)


def test_a_real_frame(real_data):
    runs, ids = decode_png(next(real_data.glob("cityscapes/**/*000294_gtFine_instanceIds.png")).read_bytes()).index()
    assert coco_rle(runs, len(ids)) == pycocotools_counts(runs.to_array(dtype=np.uint8), len(ids))


def test_a_value_out_of_range_is_named():
    with pytest.raises(DataError, match="value 2 "):
        coco_rle(Runs.from_array([[0, 2]]), 2)
