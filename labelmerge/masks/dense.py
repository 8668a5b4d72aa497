"""The table lookup on dense arrays."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from labelmerge.masks.jit import kernel
from labelmerge.masks.runs import Array, frozen, integers
from labelmerge.masks.simd import BLOCK, matching_bytes


def lookup(array: ArrayLike, table: ArrayLike, unknown: int) -> tuple[NDArray[np.uint8], int | None]:
    """`table[array]` as uint8, and the first value that is negative, past the table or `unknown` in it, if any.

    If there is such a value, the array that comes back is meaningless.
    """
    pixels, table = integers(array), integers(table).astype(np.int64)
    known = table != unknown
    if (table[known] >> 8).any():
        raise ValueError("the table's entries must be in 0..255")
    entries = np.append(np.where(known, table, -1), -1).astype(np.int16)
    if pixels.dtype.kind == "i":  # Read as unsigned, negative values must fall past the table.
        entries = entries[: np.iinfo(pixels.dtype).max + 2]
        entries[-1] = -1
    flat = frozen(pixels)
    result = np.empty(flat.size, np.uint8)
    unsigned = flat.view(f"u{flat.itemsize}")
    bad = _lookup(unsigned, flat.view(np.uint8), entries, result)
    return result.reshape(pixels.shape), None if bad < 0 else int(flat[bad])


@kernel
def _lookup(pixels: Array, data: Array, entries: Array, result: Array) -> int:
    """`data` is the bytes of `pixels`. The last entry stands for all values past it. Returns a bad position, or -1."""
    last, size = np.uint64(len(entries) - 1), pixels.itemsize
    for start in range(0, len(pixels), BLOCK):
        uniform = start + BLOCK < len(pixels)
        if uniform:
            for part in range(size):
                at = start * size + part * BLOCK
                uniform &= matching_bytes(data, at, at + size) == BLOCK
        first = np.uint64(start)
        if uniform:
            flags = entry = entries[min(np.uint64(pixels[first]), last)]
            for step in range(BLOCK):
                result[first + np.uint64(step)] = entry
        else:
            flags = np.int16(0)
            for position in range(first, np.uint64(min(start + BLOCK, len(pixels)))):
                entry = entries[min(np.uint64(pixels[position]), last)]
                result[position] = entry
                flags |= entry
        if flags < 0:
            while entries[min(np.uint64(pixels[start]), last)] >= 0:
                start += 1
            return start
    return -1
