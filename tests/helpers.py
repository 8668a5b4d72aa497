"""Reading results back without labelmerge."""

import numpy as np
from PIL import Image


def pixels(path):
    return np.array(Image.open(path))


def segment_ids(path):
    return pixels(path).astype(np.int64) @ [1, 256, 65536]


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
