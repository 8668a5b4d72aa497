"""The instance task: every frame's objects on both sides, scored by mask AP."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from labelmerge.errors import UsageError
from labelmerge.jobs.evaluate.frames import Notes, OverlapBatch, Pair, Tabulator, ids_in_use, in_batches
from labelmerge.jobs.evaluate.result import Evaluation, SourceScores
from labelmerge.predictions.agreement import AgreementCounter
from labelmerge.predictions.entries import record_of
from labelmerge.predictions.objects import drawn_objects, listed_objects, predicted_objects
from labelmerge.predictions.rule import IdRule
from labelmerge.predictions.truth import Truth
from labelmerge.scoring import instance
from labelmerge.scoring.objects import ObjectTable, tabulate_objects
from labelmerge.scoring.overlaps import Array, check_same_size
from labelmerge.workers.pool import Workers


@dataclass(frozen=True)
class _ObjectTabulator:
    readers: Tabulator
    stuff: frozenset[int]
    """The ground truth's ids that are not scored."""

    def __call__(self, pair: Pair) -> tuple[ObjectTable, Notes]:
        record, notes = record_of(pair.truth), dict[str, int]()
        if record.objects is not None:
            truth, size = listed_objects(pair.truth, pair.truth.key, record.size)
        else:
            mask = self.readers.read_truth[pair.part](pair.truth)
            truth, size, notes = drawn_objects(mask, self.stuff), mask.size, dict(mask.notes)
        if record_of(pair.pred).objects is not None:
            return tabulate_objects(truth, listed_objects(pair.pred, pair.truth.key, size)[0]), notes
        mask = self.readers.read_pred(pair.pred)
        check_same_size(pair.pred.file, mask.size, size or mask.size)
        return tabulate_objects(truth, predicted_objects(pair.pred, mask)), notes


def evaluate_instances(
    truth: Truth, rule: IdRule, pairs: Sequence[Pair], workers: Workers, notes: list[str]
) -> Evaluation:
    classes = truth.classes
    if not classes.thing.any():
        raise UsageError(f"{classes.name} has no class with instances, so there is no mask AP")
    stuff = frozenset(value for value, scored in truth.table.items() if not classes.thing[scored.position])
    tabulator = _ObjectTabulator(Tabulator([part.read for part in truth.parts], rule.reader), stuff)
    batches, joined, evidence = [], [], AgreementCounter(truth)
    for part, frames, tables in in_batches(truth, workers.map_all(tabulator, pairs), notes):
        joined.append(found := instance.ObjectOverlaps.of(tables))
        batches.append(OverlapBatch(part, frames, found.overlaps))
        evidence.add(part, found.overlaps, _best_matches(found))
    pred_tables = truth.tables(rule.choose(ids_in_use(truth, batches, every_segment=True), evidence, notes))
    if any(np.isnan(found.scores).any() for found in joined):
        notes.append("Predictions without a `score` count as certain, so AP depends on their order.")

    ranks, by_part = _frame_ranks(pairs), [list[instance.Verdicts]() for _ in truth.parts]
    for (part, frames, _), found in zip(batches, joined, strict=True):
        verdicts = instance.judge(found, classes, truth.table, pred_tables[part])
        by_part[part].append(verdicts._replace(frames=ranks[frames][verdicts.frames]))
    sources = {
        part.name: SourceScores(len(part.frames), instance.scores(verdicts, classes), truth.unscored([part]))
        for part, verdicts in zip(truth.parts, by_part, strict=True)
        if len(truth.parts) > 1
    }
    scores = instance.scores([verdicts for own in by_part for verdicts in own], classes)
    described = truth.origin, rule.pred.origin, classes.name, classes.categories
    return Evaluation("instance", *described, len(pairs), scores, truth.unscored(truth.parts), sources, notes)


def _best_matches(found: instance.ObjectOverlaps) -> Array:
    """Marks, for each true object, the cell of the most confident detection that covers it, whatever its class."""
    _, _, _, rows, columns, *_ = found.overlaps
    cells = (found.ious() >= 0.5).nonzero()[0]
    cells = cells[np.lexsort((-found.scores[columns[cells]], rows[cells]))]
    marks = np.zeros(len(rows))
    marks[cells[np.unique(rows[cells], return_index=True)[1]]] = 1
    return marks


def _frame_ranks(pairs: Sequence[Pair]) -> Array:
    """The order in which pycocotools breaks ties: by image id. Frames without one keep their order."""
    ids = [pair.truth.image_id for pair in pairs]
    if None in ids:
        return np.arange(len(ids))
    return np.unique(np.array(ids), return_inverse=True)[1]  # one string among them makes all strings
