"""Pairs predictions with the frames of sources, and settles their ids on a sample, for jobs that do not score."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from labelmerge.core.frame import FrameRef
from labelmerge.datasets.options import PathLike
from labelmerge.datasets.pipeline import Part
from labelmerge.errors import DataError, renamed
from labelmerge.files.inputs import user_path
from labelmerge.policy import PolicyLike
from labelmerge.predictions.agreement import AgreementCounter
from labelmerge.predictions.entries import record_of
from labelmerge.predictions.listing import list_label_files
from labelmerge.predictions.numbering import PredictedIds
from labelmerge.predictions.pairing import pair
from labelmerge.predictions.rule import IdRule, IdUse, StatedIds
from labelmerge.predictions.truth import Truth
from labelmerge.scoring.classes import VOID
from labelmerge.scoring.overlaps import as_runs, join, tabulate

_FEWEST_FRAMES, _MOST_FRAMES = 16, 256


@dataclass(frozen=True)
class MatchedPredictions:
    by_part: list[list[FrameRef | None]]
    """Parallel to the parts and their refs. None only where predictions were not `required`."""
    ids: PredictedIds
    notes: list[str]
    are_detections: bool


def match_predictions(
    path: PathLike,
    parts: Sequence[Part],
    *,
    labels: PolicyLike | None = None,
    ids: str | None = None,
    masks: PathLike | None = None,
    required: bool = True,
) -> MatchedPredictions:
    """Finds the prediction of every frame of `parts`, at any size. Predictions of other frames are left out."""
    stated, notes = StatedIds.of(labels, ids), list[str]()
    with renamed(masks="pred_masks"):
        folder = user_path(masks) if masks else None
        files = list_label_files(user_path(path), ["semantic", "panoptic", "instances"], None, folder)
    truth = Truth.of_parts("the frames to complete", parts, instances=False)
    others = [ref for part in parts for ref in part.others]
    found = pair(truth.frames, files, notes, others=others, surplus_allowed=True, required=required)
    sources = [part.pipeline.source.taxonomy for part in parts]
    rule = IdRule(files, stated, parts[0].target.policy, sources)
    remaining = map(found.get, range(len(truth.frames)))
    by_part = [list(islice(remaining, len(part.refs))) for part in parts]
    if files.kind != "instances":
        return MatchedPredictions(by_part, settle_ids(rule, found, truth, notes), notes, False)
    used = {number: IdUse(ref.key) for ref in files.frames for number in record_of(ref).category_ids}
    return MatchedPredictions(by_part, rule.choose(used, None, notes), notes, True)


def settle_ids(
    rule: IdRule, predictions: Mapping[int, FrameRef], truth: Truth | None, notes: list[str]
) -> PredictedIds:
    """Applies the rule to a sample, which grows while two readings fit. `predictions` are by index in `truth`."""
    used: dict[int, IdUse] = {}
    evidence = AgreementCounter(truth) if truth else None
    parts = truth.part_of_frame if truth else []
    for count, index in enumerate(np.random.default_rng(0).permutation(list(predictions))[:_MOST_FRAMES].tolist()):
        if count >= _FEWEST_FRAMES and len(rule.fitting(used)) < 2:
            break
        try:
            mask = rule.reader(predictions[index])
            true = truth.parts[parts[index]].read(truth.frames[index]) if truth and count < _FEWEST_FRAMES else None
        except DataError:  # the job reads this frame again, and lists it with the other bad ones
            continue
        runs = as_runs(mask.pixels)
        for value, area in zip(mask.labels.tolist(), runs.areas(len(mask.labels)).tolist(), strict=True):
            if area and value != VOID:
                frame, pixels = used.get(value, (predictions[index].key, 0))
                used[value] = IdUse(frame, pixels + area)
        if evidence and true:
            overlaps = join([tabulate(true, mask._replace(pixels=runs.resize(*true.size)))])
            evidence.add(parts[index], overlaps, overlaps.pixels)
    return rule.choose(used, evidence, notes)
