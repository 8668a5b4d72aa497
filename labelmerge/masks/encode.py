"""Writes label PNGs."""

import struct

import numpy as np
from isal import isal_zlib

from labelmerge.masks.chunks import write_png
from labelmerge.masks.runs import check_range


def encode_png(runs, table, kind):
    size, depth, colour_type = {"grey8": (1, 8, 0), "grey16": (2, 16, 0), "rgb": (3, 8, 2)}[kind]
    runs = runs.map(table)
    check_range(runs.values, 1 << 8 * size)
    pixels = runs.to_array(dtype={1: "u1", 2: ">u2", 3: "<u4"}[size]).view(np.uint8)
    pixels = pixels.reshape(runs.height, runs.width, -1)[..., :size].reshape(runs.height, -1)
    rows = np.insert(np.diff(pixels, axis=0, prepend=np.uint8(0)), 0, 2, axis=1)
    header = struct.pack(">IIBBBBB", runs.width, runs.height, depth, colour_type, 0, 0, 0)
    return write_png(header, isal_zlib.compress(rows.tobytes(), 1))
