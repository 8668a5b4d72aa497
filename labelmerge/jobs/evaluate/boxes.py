"""Runs the boxes task: reads every frame's true and predicted boxes, and scores them by COCO's box AP."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from labelmerge.core.frame import FrameRef
from labelmerge.errors import DataError, UsageError, counted, listed, option
from labelmerge.jobs.evaluate.frames import FramePair, Notes, OverlapBatch, check_truth_ids, ids_in_use, noted
from labelmerge.jobs.evaluate.instances import summarize_objects
from labelmerge.jobs.evaluate.result import Evaluation
from labelmerge.predictions.agreement import AgreementCounter
from labelmerge.predictions.boxes import are_detections, crowd_places, listed_boxes, stated_scale, text_rows
from labelmerge.predictions.entries import record_of
from labelmerge.predictions.rule import IdRule
from labelmerge.predictions.truth import MaskReader, PipelineReader, Truth, TruthPart
from labelmerge.scoring.box_units import CORNER_AND_SIZE, check_units
from labelmerge.scoring.boxes import Boxes, judge_boxes, mask_rows, overlapping
from labelmerge.scoring.classes import ScoredAs
from labelmerge.scoring.instance import ObjectOverlaps
from labelmerge.scoring.overlaps import Array
from labelmerge.workers.pool import Workers

Size = tuple[int, int]

_FEW_MATCHES = 0.05


class _TrueBoxes(NamedTuple):
    boxes: Boxes
    sizes: list[Size | None]


def evaluate_boxes(
    truth: Truth, rule: IdRule, pairs: Sequence[FramePair], workers: Workers, notes: list[str]
) -> Evaluation:
    classes = truth.classes
    unboxed = [part.unboxed(truth.space) for part in truth.parts]
    things = {category.name for category in classes.categories if category.thing}
    if all(things <= set(names) for names in unboxed):
        raise _without_scores(truth)
    # True boxes are labelled by position from here on, since an ignore region may stand for classes that have no id.
    placed = replace(truth, table={position: ScoredAs(position, True) for position in range(classes.void + 1)})
    batches, tables, evidence, start = [], [], AgreementCounter(placed), 0
    for index, part in enumerate(truth.parts):
        frames = slice(start, start := start + len(part.frames))
        true, sizes = _read_truth(part, truth.crowds_by_place, workers, notes)
        true, pred = _by_position(true, truth, part), _read_pred(pairs[frames], sizes, workers, notes)
        _check_units(true, pred, rule.pred.origin)
        tables.append(found := overlapping(true, pred, len(part.frames)))
        batches.append(OverlapBatch(index, frames, found.overlaps))
        evidence.add(index, found.overlaps, found.best_matches())
    pred_tables = truth.tables(rule.choose(ids_in_use(placed, batches, every_segment=True), evidence, notes))
    notes += _notes_of_few_matches(tables, rule.pred.origin)
    sides = zip(tables, pred_tables, unboxed, strict=True)
    verdicts = [judge_boxes(found, classes, placed.table, table, names) for found, table, names in sides]
    result = summarize_objects("boxes", truth, rule.pred.origin, batches, tables, verdicts, unboxed, notes)
    named = {
        position for table in pred_tables for one in table.values() for position in (one.position, *one.also_right_on)
    }
    wanted = np.sum([one.targets[:-1, 0] for one in verdicts], axis=0).nonzero()[0].tolist()
    if beyond := [classes.names[position] for position in wanted if position not in named]:
        result.notes.append(f"No predicted class counts as {listed(beyond)}, so the mean has a 0 for each.")
    return result


def _without_scores(truth: Truth) -> UsageError:
    """Returns the error for a ground truth in which no class is boxed as the target defines it."""
    gaps: dict[str, list[str]] = {}
    for part in truth.parts:
        gaps |= part.limits.gaps(truth.space) if part.limits and truth.space else {}
    if lacks := [f"{name} lacks {listed(missing, 4)}" for name, missing in gaps.items() if missing]:
        problem = f"boxes no class of {truth.classes.name} in full ({'; '.join(lacks[:3])}), so there is no box AP"
        fix = "Right detections of those would count as wrong. Use a target whose classes leave them out."
    else:
        problem = f"lists no objects of {truth.classes.name}, or none as it defines them, so there is no box AP"
        fix = "Put `formats: boxes` in a recipe, and `labelmerge audit` says what each class lacks."
    return UsageError(problem, file=truth.origin, fix=fix)


def _notes_of_few_matches(tables: Sequence[ObjectOverlaps], origin: str) -> list[str]:
    if not (detections := sum(len(found.scores) for found in tables)):
        return [f"{origin} has no detections."]
    sides = [(found.overlaps.truth.crowd, found.overlaps.rows) for found in tables]
    objects = sum(int((~crowd).sum()) for crowd, _ in sides)
    hit = sum(int((~crowd[np.unique(rows)]).sum()) for crowd, rows in sides)
    if hit >= _FEW_MATCHES * min(objects, detections):
        return []
    advice = "Check that they are for these frames, and without a model's padding."
    return [f"Detections of any class fit only {hit:,} of {objects:,} objects. {advice}"]


def _read_truth(part: TruthPart, crowds_by_place: bool, workers: Workers, notes: list[str]) -> _TrueBoxes:
    if record_of(part.frames[0]).objects is not None:
        boxes = listed_boxes(part.frames)
        if crowds_by_place and boxes.ignored.any():
            boxes = _with_places(boxes, part.frames, workers)
        return _TrueBoxes(boxes, [record_of(ref).size for ref in part.frames])
    read = part.read.boxes if isinstance(part.read, PipelineReader) else partial(_boxes_of_mask, part.read)
    rows, sizes, counts = zip(*workers.map_all(read, part.frames), strict=True)
    notes += noted(part.name, counts, notes)
    return _TrueBoxes(Boxes.of_frames(rows), list(sizes))


def _with_places(boxes: Boxes, frames: Sequence[FrameRef], workers: Workers) -> Boxes:
    """Replaces the box of each crowd by those of the places in which its mask is painted."""
    crowded = np.unique(boxes.frame[boxes.ignored]).tolist()
    rows = dict(zip(crowded, workers.map_all(crowd_places, [frames[index] for index in crowded]), strict=True))
    places = Boxes.of_frames([rows.get(index, np.empty((0, 8))) for index in range(len(frames))])
    joined = Boxes(*map(np.concatenate, zip(boxes.take(~boxes.ignored), places, strict=True)))
    return joined.take(np.argsort(joined.frame, kind="stable"))


def _boxes_of_mask(read: MaskReader, ref: FrameRef) -> tuple[Array, Size, Notes]:
    mask = read(ref)
    return mask_rows(mask), mask.size, mask.notes


def _by_position(boxes: Boxes, truth: Truth, part: TruthPart) -> Boxes:
    """Labels true boxes by position. A box of no single class becomes an ignore region of each class it may hold."""
    ids, first, inverse = np.unique(boxes.label, return_index=True, return_inverse=True)
    check_truth_ids(
        truth, {v: part.frames[i].key for v, i in zip(ids.tolist(), boxes.frame[first].tolist(), strict=True)}
    )
    scored = [truth.table[value] for value in ids.tolist()]
    held = [sorted(truth.regions.get(value) or [one.position]) for value, one in zip(ids.tolist(), scored, strict=True)]
    is_region = np.array(
        [v in truth.regions or not one.thing for v, one in zip(ids.tolist(), scored, strict=True)], bool
    )
    lengths = np.array(list(map(len, held)), np.int64)
    origin = np.arange(len(inverse)).repeat(lengths[inverse])
    nth = np.arange(len(origin)) - np.searchsorted(origin, origin)
    positions = np.array([position for own in held for position in own], np.int64)
    labels = positions[(lengths.cumsum() - lengths)[inverse[origin]] + nth]
    return boxes.take(origin)._replace(label=labels, ignored=(boxes.ignored | is_region[inverse])[origin])


def _read_pred(pairs: Sequence[FramePair], sizes: Sequence[Size | None], workers: Workers, notes: list[str]) -> Boxes:
    """Returns the detections in pixels of the true frames."""
    refs = [pair.pred for pair in pairs]
    if texts := [index for index, ref in enumerate(refs) if record_of(ref).objects is None]:
        if unsized := [pairs[index].truth for index in texts if not sizes[index]]:
            raise unsized[0].file.error(f"gives no width and height for {unsized[0].key}, which boxes in shares need")
        rows = dict(zip(texts, list(workers.map_all(text_rows, [refs[index] for index in texts])), strict=True))
        boxes = Boxes.of_frames([rows.get(index, np.empty((0, 8))) for index in range(len(refs))])
        return _scaled(boxes, {index: sizes[index] or (1, 1) for index in texts}, len(refs))
    boxes = listed_boxes(refs)
    boxes = boxes.take(are_detections(boxes.ignored, boxes.score)) if boxes.ignored.any() else boxes
    return _scaled(boxes, _stated_scales(pairs, sizes, notes), len(refs))


def _stated_scales(
    pairs: Sequence[FramePair], sizes: Sequence[Size | None], notes: list[str]
) -> dict[int, tuple[float, float]]:
    """Returns the scale of each frame for which the predictions' `images` state another size than the true one."""
    scales, keys = {}, []
    for index, ((truth, pred, _), size) in enumerate(zip(pairs, sizes, strict=True)):
        if scale := stated_scale(pred, truth.key, size):
            scales[index] = scale
            keys.append(truth.key)
    if keys:
        notes.append(f"The boxes of {counted(len(keys), 'frame')} were scaled to the true size: {listed(keys, 3)}.")
    return scales


def _scaled(boxes: Boxes, scales: Mapping[int, tuple[float, float]], frames: int) -> Boxes:
    if not scales:
        return boxes
    factors = np.ones((frames, 4))
    factors[list(scales)] = np.tile(list(scales.values()), 2)
    return boxes._replace(bounds=boxes.bounds * factors[boxes.frame])


def _check_units(truth: Boxes, pred: Boxes, origin: str) -> None:
    fix = f"Score them against the folder that they were made for, or state their sizes in {option('pred_index')}."
    try:
        check_units(truth, pred, CORNER_AND_SIZE, fix)
    except DataError as error:
        raise DataError(error.problem, file=origin, fix=error.fix) from None
