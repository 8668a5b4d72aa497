"""Ten heads on one backbone against ten separate networks, which is what the WildDash 2 paper runs.

    python benchmarks/hazards_speed.py IMAGE... [--backbone NAME]

Both sides go from files to probabilities through the same code, and the ten networks share one decoding of each
image. Weights do not affect the time, so the heads are untrained.
"""

import argparse
import copy
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PIL import Image

from labelmerge.models.backbone import Backbone
from labelmerge.models.hazard_network import HazardModel, HazardNetwork, Heads
from labelmerge.models.hazard_options import TrainingOptions
from labelmerge.scoring.hazard_table import HAZARDS

GOAL = 8.0


def measure(paths: Sequence[Path], backbone_name: str | None = None) -> dict[str, float]:
    """Seconds per frame for each side (CPU time, or wall time on a GPU), and their ratio."""
    backbone = Backbone.load(backbone_name)
    clock = time.process_time if backbone.device.type == "cpu" else time.perf_counter
    heads = Heads(2 * sum(backbone.stage_widths), len(HAZARDS))
    separate = [HazardNetwork(copy.deepcopy(backbone), heads.only(i), [name]) for i, name in enumerate(HAZARDS)]
    models = {
        "one_pass": HazardModel([HazardNetwork(backbone, heads, HAZARDS)], TrainingOptions.size),
        "ten_networks": HazardModel(separate, TrainingOptions.size),
    }
    images = [partial(Image.open, path) for path in paths]
    models["one_pass"].probabilities(images[:2])  # the first calls choose the convolution kernels
    seconds = {}
    for name, model in models.items():
        start = clock()
        model.probabilities(images)
        seconds[name] = (clock() - start) / len(images)
    return seconds | {"ratio": seconds["ten_networks"] / seconds["one_pass"]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("images", type=Path, nargs="+")
    parser.add_argument("--backbone")
    arguments = parser.parse_args()
    result = measure(arguments.images, arguments.backbone)
    print(
        f"one pass {result['one_pass']:.2f} s a frame, ten networks {result['ten_networks']:.2f} s: "
        f"{result['ratio']:.1f}x (goal {GOAL:.0f}x)"
    )
