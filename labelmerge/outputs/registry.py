"""Looks up the output formats by name."""

from __future__ import annotations

from collections.abc import Iterable
from pkgutil import resolve_name
from typing import TYPE_CHECKING, cast

from labelmerge.errors import UsageError, suggest
from labelmerge.outputs.base import Output, Settings
from labelmerge.outputs.frame_lists import FrameLists
from labelmerge.outputs.images import Images
from labelmerge.outputs.set_archives import SetArchives
from labelmerge.outputs.trainers import Trainers

if TYPE_CHECKING:
    from labelmerge.outputs.boxes import ObjectOutput

# Imported on demand, so that each format pays only for its own libraries. They finish in this order.
FORMATS = {
    "semantic": "semantic:Semantic",
    "panoptic": "panoptic:PanopticMasks",
    "instances": "instances:Instances",
    "sets": "sets:Sets",
    "cityscapes": "cityscapes:CityscapesTree",
    "color": "color:Color",
    "parquet": "parquet:Parquet",
    "voc": "voc:Voc",
    "yolo-detect": "yolo:YoloDetect",
    "yolo-seg": "yolo:YoloSeg",
    "yolo-obb": "yolo:YoloObb",
    "dota": "boxes:Dota",
    "boxes": "boxes:CocoBoxes",
}
DETECTOR_FORMATS = frozenset({"instances", "boxes", "yolo-detect", "yolo-seg", "yolo-obb", "dota"})
"""The formats that list objects. A model learns everything else in the picture as background."""
BOX_FORMATS = DETECTOR_FORMATS - {"instances", "yolo-seg"}
"""The formats that hold no masks."""


def keep_boxes(formats: Iterable[str]) -> bool:
    """Tells whether any of the formats can hold an object that has no pixels."""
    return not DETECTOR_FORMATS.difference({"instances"}).isdisjoint(formats)


def format_names(formats: str | Iterable[str]) -> tuple[str, ...]:
    """Checks names, which may be joined by commas, and puts them in the registry's order."""
    text = formats if isinstance(formats, str) else ",".join(formats)
    names = text.lower().replace(",", " ").split() or [""]
    for name in names:
        if name not in FORMATS:
            raise UsageError(f"unknown format '{name}'. {suggest(name, FORMATS)}")
    if "parquet" in names and not {"semantic", "panoptic", "sets"} & set(names):
        names += ["semantic", "panoptic"]  # it packs their files
    return tuple(name for name in FORMATS if name in names)


def format_class(name: str) -> type[Output]:
    kind: type[Output] = resolve_name(f"labelmerge.outputs.{FORMATS[name]}")
    return kind


def choosy_outputs(settings: Settings) -> dict[str, ObjectOutput]:
    """Makes those of a job's outputs that may keep a frame out of their lists, by the name of their format."""
    names = (name for name in settings.formats if FORMATS[name].startswith("yolo:"))
    return {name: cast("ObjectOutput", format_class(name)(settings)) for name in names}


def make_outputs(settings: Settings) -> list[Output]:
    """Makes a job's outputs. Images come first, so that a frame whose image does not fit leaves no masks behind."""
    kinds: list[type[Output]] = [] if settings.images == "none" else [Images]
    kinds += map(format_class, settings.formats)
    kinds += [FrameLists, Trainers, SetArchives]
    return [kind(settings) for kind in kinds]
