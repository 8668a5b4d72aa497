"""Where two masks of one size meet."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from labelmerge.errors import DataError
from labelmerge.masks.jit import kernel
from labelmerge.masks.runs import Array, Runs, check_range, frozen, integers
from labelmerge.masks.simd import BLOCK, matching_bytes


def overlap(
    a: Runs | ArrayLike,
    b: Runs | ArrayLike,
    na: int,
    nb: int,
    table_a: ArrayLike | None = None,
    table_b: ArrayLike | None = None,
) -> NDArray[np.int64]:
    """Entry [i, j] is the number of pixels where `table_a[a]` is i and `table_b[b]` is j. Arrays may have any shape."""
    a, b = (mask if isinstance(mask, Runs) else integers(mask) for mask in (a, b))
    _check_same_size(a, b)
    if isinstance(b, Runs) and not isinstance(a, Runs):
        return np.ascontiguousarray(overlap(b, a, nb, na, table_b, table_a).T)
    counts = np.zeros((na, nb), np.int64)
    if isinstance(a, Runs) and isinstance(b, Runs):
        a, b = a.map(table_a), b.map(table_b)
        if not _count_runs(a.ends, a.values, b.ends, b.values, counts):
            check_range(a.values, na)
            check_range(b.values, nb)
    elif isinstance(a, Runs):
        a = a.map(table_a)
        check_range(a.values, na)
        _count_runs_and_pixels(a.ends, a.values, _indexes(b, nb, table_b), counts)
    else:
        first, second = _indexes(a, na, table_a), _indexes(b, nb, table_b)
        _count_pixels(first, first.view(np.uint8), second, second.view(np.uint8), counts)
    return counts


def intersect(a: Runs, b: Runs) -> tuple[Runs, NDArray[np.int64]]:
    """The runs of `a` cut at the borders of those of `b`, and the value of `b` in each piece."""
    _check_same_size(a, b)
    capacity = len(a.ends) + len(b.ends) - a.height
    ends, in_a, in_b = np.empty(capacity, np.int32), np.empty(capacity, np.int64), np.empty(capacity, np.int64)
    count = _cut(a.ends, a.values, b.ends, b.values, ends, in_a, in_b)
    return Runs(a.width, a.height, ends[:count], in_a[:count]), in_b[:count]


def _check_same_size(*masks: Runs | Array) -> None:
    shapes = [(mask.height, mask.width) if isinstance(mask, Runs) else mask.shape for mask in masks]
    if shapes[0] != shapes[1]:
        first, second = ("x".join(map(str, shape[::-1])) for shape in shapes)
        raise DataError(f"the masks differ in size: {first} and {second}")


def _indexes(mask: Runs | Array, count: int, table: ArrayLike | None) -> Array:
    """The pixels of `table[mask]`, flat, and checked to be in 0..count-1."""
    pixels = mask.to_array() if isinstance(mask, Runs) else mask
    if table is not None:
        table = integers(table)
        check_range(pixels, len(table))
        pixels = table[pixels]
    check_range(pixels, count)
    return frozen(pixels).view(f"u{pixels.itemsize}")


@kernel
def _count_runs(a_ends: Array, a_values: Array, b_ends: Array, b_values: Array, counts: Array) -> bool:
    i = j = start = 0
    while i < len(a_ends):
        a, b, a_end, b_end = a_values[i], b_values[j], a_ends[i], b_ends[j]
        if not (0 <= a < counts.shape[0] and 0 <= b < counts.shape[1]):
            return False
        end = min(a_end, b_end)
        counts[a, b] += end - start
        start = end
        i += a_end <= b_end
        j += b_end <= a_end
    return True


@kernel
def _count_runs_and_pixels(ends: Array, values: Array, pixels: Array, counts: Array) -> None:
    start = 0
    for run in range(len(ends)):
        row = np.uint64(values[run])
        for at in range(np.uint64(start), np.uint64(ends[run])):
            counts[row, pixels[at]] += 1
        start = ends[run]


@kernel
def _count_pixels(a: Array, a_bytes: Array, b: Array, b_bytes: Array, counts: Array) -> None:
    for start in range(0, len(a), BLOCK):
        if start + BLOCK < len(a) and is_uniform(a_bytes, start, a.itemsize) and is_uniform(b_bytes, start, b.itemsize):
            counts[a[start], b[start]] += BLOCK
        else:
            for at in range(np.uint64(start), np.uint64(min(start + BLOCK, len(a)))):
                counts[a[at], b[at]] += 1


@kernel
def is_uniform(data: Array, start: int, size: int) -> bool:
    same = 0
    for at in range(start * size, (start + BLOCK) * size, BLOCK):
        same += matching_bytes(data, at, at + size)
    return same == BLOCK * size


@kernel
def _cut(a_ends: Array, a_values: Array, b_ends: Array, b_values: Array, ends: Array, in_a: Array, in_b: Array) -> int:
    i = j = count = 0
    while i < len(a_ends):
        a_end, b_end = a_ends[i], b_ends[j]
        ends[count], in_a[count], in_b[count] = min(a_end, b_end), a_values[i], b_values[j]
        count += 1
        i += a_end <= b_end
        j += b_end <= a_end
    return count
