"""Checks an export's classes against their boxes, for names that do not fit and riders boxed with their cycles."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from statistics import median

from labelmerge.core.frame import FrameRef
from labelmerge.core.sampling import evenly_spaced
from labelmerge.errors import DataError
from labelmerge.policy.names import name_key
from labelmerge.sources.base import Source
from labelmerge.sources.tools.shapes import ShapeTool
from labelmerge.sources.words import words

_SAMPLED_FRAMES = 500
_ENOUGH_BOXES, _ENOUGH_SIZES = 20, 6
_UPRIGHT = ("person", "pedestrian")
_LYING = ("car", "bus", "truck", "van")
_WIDEST_PERSON, _NARROWEST_VEHICLE = 1.3, 0.55
"""Limits on a class's median ratio of width to height. In BDD100K, people have 0.4, and vehicles 1.1 to 1.3."""
_ON_A_CYCLE = {"cyclist": "bicycle", "bicyclist": "bicycle", "motorcyclist": "motorcycle"}
_CYCLES = ("bicycle", "bike", "cycle", "motorcycle", "motorbike", "motor", "scooter", "moped")
_COCO_CLASSES = 80


def misnamed_class(tool: ShapeTool, refs: Sequence[FrameRef]) -> str:
    """Describes a class whose boxes have the wrong shape for its name, as when the names are in the wrong order."""
    ratios: dict[str, list[float]] = defaultdict(list)
    for ref in evenly_spaced(refs, _SAMPLED_FRAMES):
        with suppress(DataError):  # the trial read reports it
            drawing = tool.drawing(ref)
            for shape in drawing.shapes if drawing.width != drawing.height else ():  # Squares were often stretched.
                if (box := shape.box) and not (shape.crowd or box.turn) and box.bottom > box.top:
                    ratios[shape.name].append((box.right - box.left) / (box.bottom - box.top))
    for name, own in ratios.items():
        key, usual = name_key(name), median(own)
        is_odd = (key in _UPRIGHT and usual > _WIDEST_PERSON) or (key in _LYING and usual < _NARROWEST_VEHICLE)
        if is_odd and len(own) >= _ENOUGH_BOXES:
            return f"the boxes of '{name}' are {usual:.1f} times as wide as high"
    return ""


def pretrained_names(names: Sequence[str], used: Collection[str]) -> dict[str, str]:
    """Returns a remark for each used class, if they are just the first of COCO's. Many keep that list for a model."""
    is_cocos = len(names) == _COCO_CLASSES and list(map(name_key, names[:3])) == ["person", "bicycle", "car"]
    are_first = len(used) < _COCO_CLASSES and set(names[: len(used)]) == set(used)
    return dict.fromkeys(used if is_cocos and are_first else (), "COCO's list may only serve a pretrained model")


def riders_with_cycles(boxed: Collection[str]) -> dict[str, str]:
    """Returns a remark for each of these boxed classes whose boxes may hold a rider together with the cycle."""
    spoken = {name: [word.removesuffix("s") for word in words(name)] for name in boxed}
    has_cycles = any("".join(parts) in _CYCLES for parts in spoken.values())
    remarks = {}
    for name, parts in spoken.items():
        if word := next((word for word in parts if word in _ON_A_CYCLE), None):
            rider, cycle = "motorcyclist" if word == "motorcyclist" else "bicyclist", _ON_A_CYCLE[word]
            both = f"means: {rider}, mostly: [{rider}, {cycle}]"
        elif "biker" in parts or ("rider" in parts and not has_cycles):
            rider, cycle, both = "rider", "cycle", "means: rider, mostly: [rider, bicycle, motorcycle]"
        else:
            continue
        remarks[name] = f"a box that holds both rider and {cycle} is no rider's box: say `{both}`; else {rider}"
    return remarks


def has_turned_boxes(tool: Source, refs: Sequence[FrameRef]) -> bool:
    for ref in evenly_spaced(refs, _SAMPLED_FRAMES):
        with suppress(DataError):
            if isinstance(tool, ShapeTool) and any(x.box and x.box.turn for x in tool.drawing(ref).shapes):
                return True
    return False
