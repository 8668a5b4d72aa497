"""A synthetic test of the split rules: `python -m benchmarks.splits_synthetic CITYSCAPES_ROOT`.

Curbs and manholes are painted into real Cityscapes labels, where the surface under them is known. The frames are then
read as Mapillary's labels, and each painted pixel's decision is compared with that surface.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from labelmerge import Remapper
from labelmerge.core.frame import Frame, FrameRef, Segment
from labelmerge.masks import Runs
from labelmerge.policy import IdSpace, Projection
from labelmerge.transforms.project import project
from labelmerge.transforms.splits import split_resolver

ROAD, SIDEWALK, TERRAIN = 7, 8, 22
MANHOLES_PER_SURFACE = 4


def paint(labels, random):
    """Where each WD2 class of the two splits truly is. Sizes grow towards the camera."""
    height, width = labels.shape
    ys, xs = np.ogrid[:height, :width]
    nearness = np.clip((ys - 0.4 * height) / (0.6 * height), 0.05, 1)
    kerbside = ndimage.distance_transform_edt(labels != ROAD) <= 2 + 22 * nearness
    truth = {"curb": kerbside & (labels == SIDEWALK), "curbterrain": kerbside & (labels == TERRAIN)}
    for name, surface in ("manhole", ROAD), ("manholesidewalk", SIDEWALK):
        free = (labels == surface) & ~truth["curb"]
        truth[name] = np.zeros_like(free)
        for spot in random.choice(np.flatnonzero(free), MANHOLES_PER_SURFACE) if free.any() else ():
            y, x = divmod(spot, width)
            radius = 8 + 80 * nearness[y, 0]
            truth[name] |= free & (((xs - x) / radius) ** 2 + ((ys - y) / (radius / 4)) ** 2 <= 1)
    return truth


def main(root):
    projection = Projection("mvd", IdSpace("wd2", "native"))
    resolve, to_mvd = split_resolver(projection, "context"), Remapper("cityscapes", "mvd", ids="native")
    painted, right, random = Counter(), Counter(), np.random.default_rng(0)
    files = sorted(file for split in ("train", "val") for file in Path(root).glob(f"gtFine/{split}/*/*_labelIds.png"))
    for file in files:
        labels = np.array(Image.open(file))
        truth, mvd = paint(labels, random), to_mvd(labels)
        for name, where in truth.items():
            mvd[where] = projection.source.holder[name].id
        runs, values = Runs.from_array(mvd).index()
        frame = Frame(FrameRef(file.stem, "val", {}), runs, tuple(map(Segment, values.tolist())))
        frame = project(resolve(frame), projection)
        decided = frame.runs.to_array(frame.semantic_table)
        for name, where in truth.items():
            painted[name] += where.sum()
            right[name] += (decided[where] == projection.unified[name].id).sum()

    print(f"{len(files)} frames\n\n| Painted | Pixels | Right by the rules | Right by the default |\n|---|--:|--:|--:|")
    for default, other in ("curb", "curbterrain"), ("manhole", "manholesidewalk"):
        for title, names in (default, [default]), (other, [other]), ("both", [default, other]):
            total = sum(painted[name] for name in names)
            shares = sum(right[name] for name in names) / total, painted[default] * (default in names) / total
            print(f"| {title} | {total:,} | {shares[0]:.1%} | {shares[1]:.1%} |")


if __name__ == "__main__":
    main(sys.argv[1])
