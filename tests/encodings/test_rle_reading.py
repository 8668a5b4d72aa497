import numpy as np
import pytest
from pycocotools import mask as coco

from labelmerge.encodings.rle import brush_spans, coco_spans, cvat_spans, run_lengths
from labelmerge.encodings.spans import area, bitmap_spans, paint
from labelmerge.errors import DataError


def random_masks(rng, count):
    height, width = rng.integers(1, 140, 2)
    coarse = rng.random((count, height, width)) < rng.choice([0, 0.1, 0.5, 0.9, 1], (count, 1, 1))
    return coarse.repeat(rng.integers(1, 9), 1).repeat(rng.integers(1, 9), 2)[:, :height, :width].astype(np.uint8)


def lengths_of(flat):
    return np.diff(np.flatnonzero(np.diff(flat, prepend=0, append=2)), prepend=0).tolist()


def brush(rgba):
    """Label Studio's bit stream, with a literal run and a repeated one in turn."""
    bits, at, values = f"{rgba.size:032b}{7:05b}{2:04b}{3:04b}{7:04b}{15:04b}", 0, rgba.ravel().tolist()
    while at < len(values):
        literal = values[at : at + 3]
        bits += f"000{len(literal) - 1:03b}" + "".join(f"{value:08b}" for value in literal)
        start = at = at + len(literal)
        while at < len(values) and values[at] == values[start]:
            at += 1
        bits += f"111{at - start - 1:016b}{values[start]:08b}" if at > start else ""
    bits += "0" * (-len(bits) % 8)
    return int(bits, 2).to_bytes(len(bits) // 8)


@pytest.mark.parametrize("seed", range(20))
def test_every_kind_of_rle_gives_the_mask_back(seed):
    masks = random_masks(np.random.default_rng(seed), 4)
    height, width = masks[0].shape
    expected = (masks * np.arange(1, 5)[:, None, None]).max(0)
    texts = [coco.encode(np.asfortranarray(mask))["counts"] for mask in masks]
    forms = texts, [text.decode() for text in texts], [lengths_of(mask.T.ravel()) for mask in masks]
    for layers in (
        *([coco_spans(counts, width, height) for counts in form] for form in forms),
        [cvat_spans(lengths_of(mask.ravel()), 0, 0, width, height) for mask in masks],
        [bitmap_spans(mask) for mask in masks],
        [brush_spans(brush(mask.repeat(4) * 9), width, height) for mask in masks],
    ):
        assert np.array_equal(paint(width, height, layers).to_array(), expected)
        assert [area(layer) for layer in layers] == masks.sum((1, 2)).tolist()


def test_a_mask_may_reach_outside_the_frame():
    layers = [cvat_spans([0, 9], -2, -2, 3, 3), cvat_spans([1, 3], 2, 1, 2, 2)]
    assert paint(3, 3, layers, [7, 8]).to_array().tolist() == [[7, 0, 0], [0, 0, 0], [0, 0, 8]]


def test_empty_runs_change_nothing():
    assert paint(2, 2, [coco_spans([1, 0, 0, 1, 0, 1, 1], 2, 2)]).to_array().tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize("counts", [[3], [2, 3], [5, -1], [2**62, 2**62, 4], [2**70], "é", "o" * 20, "4o", ""])
def test_runs_that_do_not_fill_the_mask_are_refused(counts):
    with pytest.raises(DataError):
        run_lengths(counts, 2, 2)


def test_damaged_rle_gives_a_mask_or_our_error():
    rng = np.random.default_rng(0)
    mask = (rng.random((9, 7)) < 0.5).astype(np.uint8)
    refused = 0
    for read, good in (
        (coco_spans, coco.encode(np.asfortranarray(mask))["counts"]),
        (brush_spans, brush(mask.repeat(4))),
    ):
        for _ in range(300):
            data = bytearray(good[: rng.integers(1, 2 * len(good))])
            data[rng.integers(len(data))] = rng.integers(256)
            try:
                assert paint(7, 9, [read(bytes(data), 7, 9)]).values.max() <= 1
            except DataError:
                refused += 1
    assert 0 < refused < 600
