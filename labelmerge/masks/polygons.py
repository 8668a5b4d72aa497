"""Draws polygons into runs."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from labelmerge.masks.runs import Runs, check_size


def draw_polygons(width: int, height: int, polygons: Sequence[ArrayLike]) -> Runs:
    from PIL import Image, ImageDraw

    check_size(width, height)
    image = Image.new("L" if len(polygons) < 256 else "I", (width, height))
    draw = ImageDraw.Draw(image)
    for value, points in enumerate(polygons, 1):
        if len(points) > 1:
            draw.polygon(np.asarray(points, float).ravel().tolist(), fill=value)
    return Runs.from_array(np.asarray(image))
