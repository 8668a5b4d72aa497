"""Undoes PNG's row filters, which store each byte as its difference from a prediction made from its neighbours.

A pixel of up to four bytes is held in one integer, the first byte lowest. Callers check sizes and filter numbers.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from labelmerge.masks.jit import kernel
from labelmerge.masks.runs import Array
from labelmerge.masks.simd import BLOCK, differences, load_word, lowest_bit

NONE, SUB, UP, AVERAGE, PAETH = range(5)

# In a kernel, `int` would leave a byte unsigned.
_wide = cast(Callable[[Any], int], np.int64)


@kernel
def add_bytes(a: int, b: int) -> int:
    """Adds four bytes to four, with no carry between them."""
    return ((a & 0x7F7F7F7F) + (b & 0x7F7F7F7F)) ^ ((a ^ b) & 0x80808080)


@kernel
def _paeth_byte(left: int, above: int, corner: int) -> int:
    from_left, from_above, from_corner = abs(above - corner), abs(left - corner), abs(left + above - 2 * corner)
    nearer = above if from_above <= from_corner else corner
    return left if from_left <= min(from_above, from_corner) else nearer


@kernel
def predict(method: int, left: int, above: int, corner: int) -> int:
    if method == PAETH:
        if above == corner:
            return left
        if left == corner:
            return above
        pixel = shift = 0
        while (left | above | corner) >> shift:
            pixel |= _paeth_byte(left >> shift & 255, above >> shift & 255, corner >> shift & 255) << shift
            shift += 8
        return pixel
    if method == AVERAGE:
        return (left & above) + ((left ^ above) >> 1 & 0x7F7F7F7F)
    return above if method == UP else left if method == SUB else 0


@kernel
def unfilter_runs(
    band: Array, width: int, size: int, y: int, run_above: int, count: int, ends: Array, values: Array
) -> tuple[int, int, int]:
    """Appends the runs of the rows from `y` on to the `count` there are, for as long as there is room for a row.

    `run_above` is the first run of the row before. Returns the rows done, and the new `run_above` and `count`.

    While the row above keeps its value, a pixel that repeats its left neighbour is always stored as the same bytes.
    So one comparison of the stored row with itself, a pixel apart, finds how far a run goes, whatever the filter.
    """
    row_bytes, mask, rows = 1 + width * size, (1 << 8 * size) - 1, 0
    reciprocal = ((1 << 33) + size - 1) // size  # Divides by `size` exactly, up to 2**29.
    for row in range(0, len(band), row_bytes):
        if count + width > len(ends):
            break
        method, first_run, origin = _wide(band[row]), count, (y + rows) * width
        x = left = corner = above = 0
        above_end = width if method <= SUB or origin == 0 else 0
        while x < width:
            if x == above_end:
                above, above_end = values[run_above], ends[run_above] - origin + width
                run_above += 1
            at = row + 1 + x * size
            if at + 8 <= len(band):
                stored, following = load_word(band, at) & mask, load_word(band, at + size) & mask
            else:
                stored, following = 0, -1
                for byte in range(size):
                    stored |= _wide(band[at + byte]) << 8 * byte
            value = add_bytes(stored, predict(method, left, above, corner)) & mask
            count += (value != left) | (x == 0)
            x += 1
            if x < above_end and following >= 0 and add_bytes(following, predict(method, value, above, above)) == value:
                at += 2 * size
                stop = min(row + 1 + above_end * size, len(band) - BLOCK)
                while at < stop:
                    changes = differences(band, at, at - size)
                    if changes:
                        at += lowest_bit(changes)
                        break
                    at += BLOCK
                x = min((at - row - 1) * reciprocal >> 33, above_end)
            ends[count - 1], values[count - 1] = origin + x, value
            left, corner = value, above
        run_above = first_run
        rows += 1
    return rows, run_above, count


@kernel
def unfilter_dense(band: Array, size: int, y: int, rows: Array) -> int:
    """Writes the band's rows below row `y` of `rows`, and returns the last row written."""
    length = rows.shape[1]
    for start in range(0, len(band), length + 1):
        method, stored, upper, row = band[start], band[start + 1 : start + 1 + length], rows[y], rows[y + 1]
        y += 1
        if method == NONE:
            for at in range(length):
                row[at] = stored[at]
        elif method == UP:
            for at in range(length):
                row[at] = stored[at] + upper[at]
        else:
            for channel in range(size):
                left = corner = 0
                for at in range(np.uint64(channel), np.uint64(length), np.uint64(size)):
                    above = _wide(upper[at])
                    if method == PAETH:
                        left = _paeth_byte(left, above, corner)
                    elif method == AVERAGE:
                        left = (left + above) >> 1
                    row[at] = left = (left + stored[at]) & 255
                    corner = above
    return y
