"""Scores predictions against a ground truth, in any label space."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import Unpack, cast

import numpy as np

from labelmerge.copies.finder import CopyFinder
from labelmerge.core.collector import collector_paused
from labelmerge.core.converted_folder import ConvertedFolder
from labelmerge.datasets.open import Conversion, RecipeFile, RecipeLike, identify_path
from labelmerge.datasets.options import SourceOptions, as_list
from labelmerge.encodings.coco_index import ListedFrame
from labelmerge.errors import DataError, UsageError, listed, option, renamed, suggest
from labelmerge.files.addresses import listing_once
from labelmerge.files.file import File
from labelmerge.files.inputs import PathLike, file_at, input_path
from labelmerge.jobs.evaluate import frames
from labelmerge.jobs.evaluate.result import METRICS, Evaluation, NegativeScores, Scores, SourceScores
from labelmerge.jobs.evaluate.truth import FORMATS, TruthRequest, open_truth
from labelmerge.policy import PolicyLike
from labelmerge.policy.names import name_key
from labelmerge.predictions.agreement import AgreementCounter
from labelmerge.predictions.entries import listed_frame, record_of
from labelmerge.predictions.index import with_index
from labelmerge.predictions.listing import LabelFiles, list_label_files
from labelmerge.predictions.pairing import check_pair_by, frame_index, pair, source_in_key
from labelmerge.predictions.renumbered import RenumberingCheck
from labelmerge.predictions.rule import IdRule, StatedIds
from labelmerge.predictions.truth import Truth
from labelmerge.scoring import overlaps, panoptic, semantic, statistics
from labelmerge.scoring.classes import IdTable
from labelmerge.scoring.hazard_table import HazardRow, HazardTable, read_hazard_table
from labelmerge.scoring.hazards import Hazard, Slicer
from labelmerge.scoring.overlaps import Array
from labelmerge.workers.pool import Workers

MAX_RESAMPLES = 100_000


@listing_once()
def evaluate(
    gt: PathLike | RecipeLike,
    pred: PathLike,
    task: str = "panoptic",
    *,
    src: PolicyLike | None = None,
    dst: PolicyLike | None = None,
    pred_labels: PolicyLike | None = None,
    pred_ids: str | None = None,
    pred_made_on: PathLike | RecipeLike | None = None,
    split: str | Iterable[str] | None = None,
    gt_masks: PathLike | None = None,
    pred_masks: PathLike | None = None,
    pred_index: PathLike | None = None,
    pair_by: str = "name",
    hazards: PathLike | None = None,
    compare: PathLike | None = None,
    resamples: int = 1000,
    iiou: bool = True,
    supercategories: bool = True,
    void_whole_intruders: bool = False,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool = False,
    **reading: Unpack[SourceOptions],
) -> Evaluation:
    """Scores predictions against a ground truth, as `labelmerge evaluate` does.

    The task is panoptic, semantic, instance or boxes. See docs/scoring.md.
    """
    _check_options(task, pair_by, resamples, hazards, compare)
    pool, stated, notes = Workers(workers, executor, progress), StatedIds.of(pred_labels, pred_ids), list[str]()
    table = read_hazard_table(Path(input_path(hazards))) if hazards else None
    masks = input_path(gt_masks) if gt_masks else None
    recipe = RecipeFile.of(gt) if isinstance(gt, Mapping) else None
    path = recipe.path if recipe else input_path(cast("PathLike", gt))
    weighted = task == "semantic" and iiou
    asked = TruthRequest(path, task, weighted, src, dst, as_list(split), masks, reading, recipe)
    with collector_paused():
        truth, folder, predicted = open_truth(
            asked, lambda splits: _list_pred(pred, task, splits, pred_masks, pred_index), stated, notes
        )
        made_on = stated.folder if pred_made_on is None else _made_on(pred_made_on, gt)
        check = RenumberingCheck(truth, folder, made_on, CopyFinder(pool))
        pairs, rule = _pairs(truth, predicted, pair_by, check, notes), _id_rule(truth, predicted, stated, bool(dst))
    if task == "boxes":
        from labelmerge.jobs.evaluate.boxes import evaluate_boxes

        return evaluate_boxes(truth, replace(rule, made_for_truth=_share_image_ids(pairs)), pairs, pool, notes)
    if task == "instance":
        from labelmerge.jobs.evaluate.instances import evaluate_instances

        return evaluate_instances(truth, rule, pairs, pool, notes)

    other = _list_pred(compare, task, truth.splits, None) if compare else None
    other_pairs = _pairs(truth, other, pair_by, check, notes) if other else []
    rows = _hazard_rows(truth, table, notes) if table else [None] * len(pairs)
    negative = np.array([bool(row and row.negative) for row in rows])
    counter = frames.FrameCounter(task == "panoptic", negative, supercategories, void_whole_intruders)
    batches, pred_tables = _tabulate(truth, rule, pairs, pool, notes)
    counts = counter(truth, batches, pred_tables)

    result = _summarize(task, truth, predicted, counts, negative, asked.iiou and truth.has_instances, notes)
    result.pairs = pairs
    result.scenes = frames.ScoredFrameReader(_tabulator(truth, rule), truth.classes, truth.table, pred_tables)
    _add_frame_scores(result, truth, counts.ratios, negative, resamples)
    if table and result.frames:
        _add_hazards(
            result, table, Slicer(counts.ratios, truth.classes.names, [x for x in rows if not (x and x.negative)])
        )
    if other and result.frames:
        theirs = counter(truth, *_tabulate(truth, replace(rule, pred=other), other_pairs, pool, notes)).ratios
        result.compared_with = other.origin
        result.comparison = statistics.compare(counts.ratios, theirs, truth.classes.names, resamples)
    return result


def _add_frame_scores(result: Evaluation, truth: Truth, ratios: Array, negative: Array, resamples: int) -> None:
    """Adds each frame's own score, and the intervals that follow from those."""
    keys = [frame.key for frame, skipped in zip(truth.frames, negative, strict=True) if not skipped]
    scores = statistics.known_mean(statistics.class_scores(ratios)).tolist()
    result.frame_scores = {key: statistics.number(score) for key, score in zip(keys, scores, strict=True)}
    if resamples and len(keys) > 1:
        result.intervals = statistics.bootstrap(ratios, truth.classes.names, resamples)


def _add_hazards(result: Evaluation, table: HazardTable, slicer: Slicer) -> None:
    result.hazards = slicer.hazards()
    result.slices = {column: found for column in table.slice_columns if (found := slicer.slices(column))}
    if tiny := [name for name, hazard in result.hazards.items() if _has_few_frames(hazard)]:
        result.notes.append(f"A subset of {listed(tiny, 10)} has under four frames: a p-value says little there.")
    if opposed := [name for name, hazard in result.hazards.items() if hazard.cost and hazard.cost.is_contradicted]:
        result.notes.append(
            f"For {listed(opposed, 10)}, the frames' own scores move against the pooled {result.metric}, so the change "
            "is not called real. The levels may differ in which classes they show."
        )


def _has_few_frames(hazard: Hazard) -> bool:
    levels = (hazard.cost.milder, hazard.cost.harsher) if hazard.cost else ()
    return any(getattr(hazard, level).scored_frames < 4 for level in levels)


def _check_options(task: str, pair_by: str, resamples: int, hazards: object, compare: object) -> None:
    if task not in METRICS:
        raise UsageError(f"unknown task '{task}'. {suggest(task, METRICS)}")
    check_pair_by(pair_by)
    if not (fewest := 100 if compare else 0) <= resamples <= MAX_RESAMPLES:
        raise UsageError(f"{option('resamples')} must be from {fewest} to {MAX_RESAMPLES:,}, not {resamples}")
    if task in ("instance", "boxes") and (hazards or compare):
        raise UsageError(f"{option('hazards')} and {option('compare')} are for the tasks panoptic and semantic")


def _list_pred(
    path: PathLike, task: str, splits: Sequence[str], masks: PathLike | None, index: PathLike | None = None
) -> LabelFiles:
    with renamed(masks="pred_masks"):
        files = list_label_files(input_path(path), FORMATS[task], splits, input_path(masks) if masks else None)
    if task == "boxes" and not files.lists_objects:
        raise UsageError(
            "holds masks and no boxes", file=files.origin, fix="Give COCO results, or a folder of YOLO boxes."
        )
    if files.kind == "semantic" and task != "semantic":
        fix = f"Name that file, or add {option('task', 'semantic')} if these are masks of classes."
        raise UsageError(f"holds masks but no JSON file, which the {task} task needs", file=files.origin, fix=fix)
    return with_index(files, input_path(index)) if index else files


def _share_image_ids(pairs: Sequence[frames.FramePair]) -> bool:
    """Tells whether the predictions call each frame by the image id that the ground truth gives it."""
    ids = ((pair.pred.image_id, pair.truth.image_id) for pair in pairs if record_of(pair.pred).objects != [])
    return all(own is not None and str(own) == str(true) for own, true in ids)


def _made_on(given: PathLike | RecipeLike, gt: PathLike | RecipeLike) -> ConvertedFolder | None:
    """Returns the folder from whose photographs the predictions were made, or None if that is the ground truth."""
    if given == gt:
        return None
    if isinstance(given, str | os.PathLike):
        if isinstance(gt, str | os.PathLike) and file_at(given).absolute().path == file_at(gt).absolute().path:
            return None
        if isinstance(found := identify_path(given), Conversion):
            return found.folder
    raise UsageError(f"{option('pred_made_on')} must be a converted folder, or the same as {option('gt')}")


def _pairs(
    truth: Truth, pred: LabelFiles, by: str, check: RenumberingCheck, notes: list[str]
) -> list[frames.FramePair]:
    if others := truth.other_sources:
        names = [*others, *(part.name for part in truth.parts)]
        sources = (ref.origin.source if ref.origin else source_in_key(ref.key, names) for ref in pred.frames)
        pred = replace(pred, frames=[ref for ref, name in zip(pred.frames, sources, strict=True) if name not in others])
    found = pair(truth.frames, pred, notes, source=truth.source, by=by)
    no_detections = listed_frame(File(pred.origin), ListedFrame(objects=[]))
    parts = truth.part_of_frame
    pairs = [frames.FramePair(frame, found.get(i, no_detections), parts[i]) for i, frame in enumerate(truth.frames)]
    check.refuse(pred, [pair.pred for pair in pairs])
    if pred.kind == "panoptic" and pairs[0].pred.file in pairs[0].truth.labels.values() and pred.origin != truth.origin:
        notes.append(f"{pred.origin} uses the same PNG files as the ground truth.")
    return pairs


def _id_rule(truth: Truth, pred: LabelFiles, stated: StatedIds, projected: bool) -> IdRule:
    """Makes the rule for the predicted ids.

    `projected` says that the user named a target, so that a bare COCO result need not have the truth's ids.
    """
    own = [truth.own_ids.taxonomy] if truth.own_ids else []
    sources = [*(part.limits.projection.source for part in truth.parts if part.limits), *own]
    things = frozenset(name_key(category.name) for category in truth.classes.categories if category.thing)
    default = truth.space.policy if truth.space else own[0]
    truth_ids, written = None if projected else truth.own_ids, None if truth.categories else truth.own_ids
    return IdRule(pred, stated, default, sources, truth_ids, things, target=truth.space, written=written)


def _hazard_rows(truth: Truth, table: HazardTable, notes: list[str]) -> list[HazardRow | None]:
    """Finds each frame's row. A table that both lacks frames and has unknown ones is refused as mistyped."""
    matched, left_over = table.match(frame_index(truth.frames, truth.source))
    rows, unused = [matched.get(frame.key) for frame in truth.frames], [repr(row.frame) for row in left_over]
    lacking = [frame.key for frame, row in zip(truth.frames, rows, strict=True) if not row]
    if lacking and unused and not all(row.model_labelled for row in table.rows.values()):
        raise DataError(
            f"{table.path}: has no row for {listed(lacking, 3)}, and there is no frame {listed(unused, 3)}. "
            "Correct the names, or give each frame a row, with blanks for what is unknown."
        )
    if lacking:
        notes.append(f"Left out of the hazard scores, since the hazard table lacks them: {listed(lacking, 3)}.")
    if unused:
        notes.append(f"In the hazard table but not in the ground truth: {listed(unused, 3)}.")
    if any(row and row.model_labelled for row in rows):
        notes.append("The hazard levels are model-labelled.")
    return rows


def _tabulator(truth: Truth, rule: IdRule) -> frames.Tabulator:
    return frames.Tabulator([part.read for part in truth.parts], rule.reader)


def _tabulate(
    truth: Truth, rule: IdRule, pairs: Sequence[frames.FramePair], workers: Workers, notes: list[str]
) -> tuple[list[frames.OverlapBatch], list[IdTable]]:
    """Reads all pairs into overlap tables of the files' own ids, and then decides what the predicted ids mean."""
    groups = frames.in_batches(truth, workers.map_all(_tabulator(truth, rule), pairs), notes)
    batches = [frames.OverlapBatch(part, its_frames, overlaps.join(tables)) for part, its_frames, tables in groups]
    used, evidence = frames.ids_in_use(truth, batches), AgreementCounter(truth)
    for batch in {batch.part: batch for batch in reversed(batches)}.values():  # the first batch of each source
        evidence.add(batch.part, batch.overlaps, batch.overlaps.pixels)
    return batches, truth.tables(rule.choose(used, evidence, notes))


def _summarize(
    task: str,
    truth: Truth,
    pred: LabelFiles,
    counts: frames.ScoreCounts,
    negative: Array,
    weighted: bool,
    notes: list[str],
) -> Evaluation:
    classes = truth.classes
    lacking = [part.without_instances(truth.space) if weighted else classes.names for part in truth.parts]

    def scores(by_source: Array, chosen: slice = slice(None)) -> Scores:
        sums = by_source[chosen]
        if task == "panoptic":
            return panoptic.scores(sums.sum(axis=0), classes)
        for_iiou = [semantic.counts_for_iiou(own, classes, x) for own, x in zip(sums, lacking[chosen], strict=True)]
        return semantic.scores(sums.sum(axis=0), classes, np.sum(for_iiou, axis=0))

    sources, origins = {}, np.array(truth.part_of_frame)[~negative]
    if len(truth.parts) > 1:
        for index, part in enumerate(truth.parts):
            own = scores(counts.by_source, slice(index, index + 1))
            sources[part.name] = SourceScores(int((origins == index).sum()), own, truth.unscored([part]))
    described = truth.origin, pred.origin, classes.name, classes.categories
    unscored = truth.unscored(truth.parts)
    result = Evaluation(task, *described, len(origins), scores(counts.by_source), unscored, sources, notes)
    result.confusion = counts.confusion.tolist()
    if isinstance(result.scores, semantic.SemanticScores):
        result.scores.confusion = result.confusion
        left_out = [name for name, own in sources.items() if own.frames and getattr(own.scores, "iiou", None) is None]
        if left_out and result.scores.iiou is not None:
            notes.append(f"iIoU leaves out {listed(left_out)}, whose frames have no instances that it can weigh.")
    if negative.any():
        result.negative = NegativeScores(int(negative.sum()), *map(scores, counts.negative))
    return result
