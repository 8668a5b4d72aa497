"""Recognises pictures that a model or a viewer wrote. They are named like photographs, but have been drawn on."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_OUTPUT = re.compile(
    r"preds?|predict(ed|ions?)?|infer(red|ences?)?|results?|outputs?|overlays?|previews?|vi[sz]|visuali[sz].*"
    r"|overlaid|overlayed|masked|blended|superimposed|boxed|b?boxes"
)
_SAVED_DETECTIONS = re.compile(
    r"/runs/(detect|segment|obb|pose|track|val|test|predict)[^/]*/|/(inference/output|predict(ions?|[0-9]*))/(labels/)?$"
)
_BATCH_PLOT = re.compile(r"(train|val|test)_batch\d+(_labels|_gt|_pred)?\.(jpg|png)")


def training_folders(paths: Iterable[str]) -> set[str]:
    """Returns the folders that hold the plots of an Ultralytics or YOLOv5 training, whatever the folders are called."""
    return {folder for folder, _, name in (path.rpartition("/") for path in paths) if _BATCH_PLOT.fullmatch(name)}


def is_prediction(path: str) -> bool:
    """Tells whether a file lies where YOLO's programs save their detections, as in runs/detect/exp/labels."""
    return path.endswith(".txt") and _has_detections(path.rpartition("/")[0])


@lru_cache(maxsize=1024)
def _has_detections(folder: str) -> bool:
    return bool(_SAVED_DETECTIONS.search(f"/{folder}/"))


def output_folders(path: str) -> set[str]:
    """Returns the names of the folders in a file's path that are named for a model's output, in lower case."""
    return {name.casefold().removesuffix(".zip") for name in path.split("/")[:-1] if _names_output(name)}


def named_output_folders(paths: Iterable[str]) -> set[str]:
    """Returns the `output_folders` of all these paths.

    If a dataset lies in such a folder, or names it, the pictures there are its photographs.
    """
    folders = {path.replace("\\", "/").rpartition("/")[0] for path in paths}
    return {name for folder in folders for name in output_folders(f"{folder}/")}


@lru_cache(maxsize=1024)
def _names_output(folder: str) -> bool:
    words = [word.lower() for word in _WORD.findall(folder)]
    is_cut_from_video = "frames" in words and not {"output", "outputs"}.isdisjoint(words)
    return folder in ("runs", "runs.zip") or (any(map(_OUTPUT.fullmatch, words)) and not is_cut_from_video)
