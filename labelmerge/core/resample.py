"""Scales photographs down with Pillow's bicubic filter, in loops that the compiler can vectorise."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from labelmerge.masks.jit import kernel
from labelmerge.masks.runs import Array, frozen

_BAND = 64
"""Output rows that are filtered sideways together."""
_LANES = 3 * _BAND


def resample(pixels: NDArray[np.uint8], size: tuple[int, int], extent: tuple[float, float]) -> NDArray[np.uint8]:
    """An RGB array at `size`. `extent` is the width and height that count: a last column or row may be partial."""
    height, width, channels = pixels.shape
    if channels != 3 or pixels.dtype != np.uint8:
        raise ValueError("expected 8-bit RGB")
    result = np.empty((size[1], size[0], 3), np.uint8)
    source = frozen(np.ascontiguousarray(pixels)).reshape(height, -1)
    across, down = _filter(width, size[0], extent[0]), _filter(height, size[1], extent[1])
    rows, sums = np.zeros((_BAND, width * 3), np.uint8), np.empty(max(width * 3, _LANES), np.float32)
    columns, new_columns = np.empty((width, _LANES), np.uint8), np.empty((size[0], _LANES), np.uint8)
    _resample(source, *down, *across, rows, columns, new_columns, sums, result.reshape(size[1], -1))
    return result


def _filter(length: int, new_length: int, extent: float) -> tuple[Array, Array]:
    """For each new position, the first old one that it draws on, and the weights from there. All lie inside."""
    scale = extent / new_length
    stretch = max(scale, 1)
    taps = min(int(np.ceil(4 * stretch)), length)
    centres = (np.arange(new_length) + 0.5) * scale
    starts = np.clip(np.floor(centres - 2 * stretch + 0.5), 0, length - taps).astype(np.int64)
    x = np.abs(starts[:, None] + np.arange(taps) + 0.5 - centres[:, None]) / stretch
    weights = np.where(x < 1, (1.5 * x - 2.5) * x * x + 1, ((-0.5 * x + 2.5) * x - 4) * x + 2) * (x < 2)
    weights /= weights.sum(1, keepdims=True)
    return starts, np.pad(weights, [(0, 0), (0, taps % 2)]).astype(np.float32)


@kernel
def _blend(lines: Array, starts: Array, weights: Array, sums: Array, result: Array) -> None:
    """Line i of the result is the weighted sum of the lines from `starts[i]` on."""
    length = lines.shape[1]
    for i in range(len(starts)):
        for at in range(length):
            sums[at] = 0.5
        for tap in range(0, weights.shape[1], 2):
            line = np.uint64(starts[i] + tap)
            other = np.uint64(min(starts[i] + tap + 1, len(lines) - 1))
            a, b = weights[i, tap], weights[i, tap + 1]
            for at in range(length):
                sums[at] += a * np.float32(lines[line, at]) + b * np.float32(lines[other, at])
        for at in range(length):
            result[i, at] = min(max(np.int32(sums[at]), np.int32(0)), np.int32(255))


@kernel
def _resample(
    pixels: Array,
    tops: Array,
    down: Array,
    lefts: Array,
    across: Array,
    rows: Array,
    columns: Array,
    new_columns: Array,
    sums: Array,
    result: Array,
) -> None:
    for first in range(0, len(result), _BAND):
        count = min(_BAND, len(result) - first)
        _blend(pixels, tops[first : first + count], down[first : first + count], sums, rows)
        # Turned on its side, the band makes the second pass a sum of lines too.
        for y in range(count):
            for x in range(len(columns)):
                for channel in range(3):
                    columns[x, 3 * y + channel] = rows[y, np.uint64(3 * x + channel)]
        _blend(columns, lefts, across, sums, new_columns)
        for y in range(count):
            for x in range(len(new_columns)):
                for channel in range(3):
                    result[np.uint64(first + y), np.uint64(3 * x + channel)] = new_columns[x, 3 * y + channel]
