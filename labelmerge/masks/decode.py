"""Reads label PNGs. A pixel's value is its grey level, its palette index, or R + 256 G + 65536 B; alpha is dropped."""

from __future__ import annotations

import io
from collections.abc import Iterator

import numpy as np

from labelmerge.errors import DataError
from labelmerge.masks.chunks import PngHeader, inflate, read_header, read_stream, write_png
from labelmerge.masks.jit import kernel
from labelmerge.masks.runs import MAX_RUNS, Array, Runs, frozen, too_many_runs, unchecked_runs
from labelmerge.masks.unfilter import unfilter_dense, unfilter_runs

# A band of rows stays in the processor's cache, and its memory is reused. A whole frame costs more in page faults.
_BAND_BYTES = 1 << 20
# Where each of the seven interlaced passes starts, and its steps: x, y, across, down.
_PASSES = ((0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2))


def decode_png(data: bytes) -> Runs:
    header = _read_mask_header(data)
    if header.interlaced or header.depth < 8 or _is_noisy(data, header):
        return Runs.from_array(decode_png_array(data))
    width, size = header.width, header.channels * header.depth // 8
    capacity = min(width * header.height + 1, len(data) * 2 + header.height, MAX_RUNS) + width
    ends, values = np.empty(capacity, np.int32), np.empty(capacity, np.int64)
    ends[0] = values[0] = 0  # The format puts a row of zeros above the first.
    above, count, y, room = 0, 1, 0, np.empty(2 * (width + 4), np.int64)
    for band in _bands(data, header):
        while band.size:
            if count > MAX_RUNS:
                raise too_many_runs()
            if count + width > len(ends):
                # Extrapolate from the rows so far. Memory that is never written costs nothing.
                capacity = min(max(2 * count, count * header.height // y), MAX_RUNS) + 2 * width
                ends, values = _grown(ends[:count], capacity), _grown(values[:count], capacity)
            rows, above, count = unfilter_runs(band, width, size, y, above, count, ends, values, room)
            y += rows
            band = band[rows * header.row_bytes(width) :]
    return unchecked_runs(width, header.height, frozen(ends[1:count]), frozen(_labels(values[1:count], header)))


def decode_png_array(data: bytes) -> Array:
    """The same values as a uint8, uint16 or (for colour) uint32 array."""
    header = _read_mask_header(data)
    if header.interlaced or header.depth < 8:
        return _decode_with_pillow(data, header)
    size = header.channels * header.depth // 8
    rows = np.empty((header.height + 1, header.width * size), np.uint8)
    rows[0] = y = 0
    for band in _bands(data, header):
        y = unfilter_dense(band, size, y, rows)
    samples = rows[1:].view(f">u{header.depth // 8}")
    return _packed(samples.reshape(header.height, header.width, header.channels))


def decode_png_compact(data: bytes) -> Runs | Array:
    """Runs for a mask of regions and an array for a noisy one, judged by how well the file compressed."""
    return decode_png_array(data) if _is_noisy(data, read_header(data)) else decode_png(data)


def _is_noisy(data: bytes, header: PngHeader) -> bool:
    """A run takes about a byte of the file, and runs lose to arrays at about one in ten pixels."""
    return len(data) > 1000 + header.width * header.height // 10


def _read_mask_header(data: bytes) -> PngHeader:
    header = read_header(data)
    if header.depth == 16 and header.channels > 2:
        raise DataError("the PNG is 16-bit colour; a mask must be grey, a palette or 8-bit colour")
    return header


def _bands(data: bytes, header: PngHeader) -> Iterator[Array]:
    """The stored rows, a few at a time."""
    row_bytes = header.row_bytes(header.width)
    sizes = _split(header.height * row_bytes, max(1, _BAND_BYTES // row_bytes) * row_bytes)
    for piece in inflate(read_stream(data), sizes):
        if unknown := piece[::row_bytes].strip(b"\0\1\2\3\4"):
            raise DataError(f"the PNG is damaged: a row has the unknown filter {unknown[0]}")
        yield np.frombuffer(piece, np.uint8)


def _split(total: int, step: int) -> Iterator[int]:
    return (min(step, total - start) for start in range(0, total, step))


def _grown(array: Array, capacity: int) -> Array:
    grown = np.empty(capacity, array.dtype)
    grown[: len(array)] = array
    return grown


def _labels(pixels: Array, header: PngHeader) -> Array:
    """Turns pixels, as their stored bytes with the first one lowest, into values, in place."""
    if header.depth == 16:
        _swap_two_bytes(pixels)
    elif header.kind in ("grey+alpha", "rgba"):
        pixels &= 0xFFFFFF if header.kind == "rgba" else 0xFF
    return pixels


@kernel
def _swap_two_bytes(pixels: Array) -> None:
    for at in range(len(pixels)):
        pixels[at] = (pixels[at] & 255) << 8 | pixels[at] >> 8 & 255


def _packed(samples: Array) -> Array:
    """The values of an array of height x width x channels."""
    if samples.shape[2] < 3:
        return np.ascontiguousarray(samples[..., 0], samples.dtype.newbyteorder("="))
    packed = np.zeros((*samples.shape[:2], 4), np.uint8)
    for channel in range(3):
        packed[..., channel] = samples[..., channel]
    return packed.view("<u4")[..., 0]


def _decode_with_pillow(data: bytes, header: PngHeader) -> Array:
    from PIL.PngImagePlugin import PngImageFile

    if header.depth == 16 and header.kind == "grey+alpha":
        raise DataError("the PNG is interlaced 16-bit grey with alpha; save it without interlacing or alpha")
    # Pillow forgives a wrong checksum or length, so check those first, and hand it nothing but the pixels.
    stream, total = read_stream(data), 0
    for x, y, across, down in _PASSES if header.interlaced else ((0, 0, 1, 1),):
        if x < header.width:
            total += len(range(y, header.height, down)) * header.row_bytes(len(range(x, header.width, across)))
    for _ in inflate(stream, _split(total, _BAND_BYTES)):
        pass
    try:
        image = PngImageFile(io.BytesIO(write_png(data[16:29], stream)))
        samples = np.array(image.convert("L") if image.mode == "1" else image)
    except OSError as error:
        raise DataError(f"the PNG is damaged: {error}") from error
    if header.kind == "grey" and header.depth < 8:
        samples //= 255 // (2**header.depth - 1)  # Pillow stretches the levels to 0..255.
    return _packed(samples.reshape(header.height, header.width, header.channels))
