"""Reads label PNGs of the kind that a layout promises."""

from __future__ import annotations

from typing import Literal

from labelmerge.core.files import File
from labelmerge.core.frame import MAX_SEGMENTS
from labelmerge.errors import DataError
from labelmerge.masks import Runs, decode_png, read_header

Content = Literal["labels", "instances", "colours"]


def read_segments(file: File, content: Content) -> tuple[Runs, list[int]]:
    """Runs of segment indexes, and the pixel value of each segment, ascending."""
    runs, values = file.parse(lambda data: decode_mask(data, content)).index()
    if len(values) > MAX_SEGMENTS:
        raise file.error(f"its {len(values):,} different values are past the limit of {MAX_SEGMENTS:,} segments")
    return runs, values.tolist()


def decode_mask(data: bytes, content: Content) -> Runs:
    header = read_header(data)
    found = f"is {header.depth}-bit {header.kind}"
    if content == "labels" and header.kind not in ("grey", "palette"):
        raise DataError(f"{found}, but label ids are one channel. Use the file of ids, not the coloured one.")
    if content == "instances" and (header.kind, header.depth) != ("grey", 16):
        raise DataError(f"{found}, but instance ids need 16-bit grey. Restore the original file.")
    if content == "colours" and header.kind not in ("rgb", "rgba"):
        raise DataError(f"{found}, but this mask must be RGB. Restore the original file.")
    return decode_png(data)
