"""Turns an evaluation into tables of text, which the terminal and the HTML report both show."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from labelmerge.errors import listed
from labelmerge.jobs.evaluate.result import Evaluation, Scores
from labelmerge.report.evaluate.cells import ScoreCell, ScoreRow, ScoreTable, count, p_value, score, signed, span
from labelmerge.report.evaluate.run_names import short_names
from labelmerge.report.numbers import percent
from labelmerge.scoring.instance import InstanceScores
from labelmerge.scoring.panoptic import PanopticScores
from labelmerge.scoring.semantic import SemanticScores
from labelmerge.scoring.statistics import ALPHA, Difference, Interval

MAX_SLICES = 50
WORST_CLASSES = 5

# For each task: the headings, the fields of a mean under those headings, and the fields of a class.
_COLUMNS = {
    "panoptic": (("PQ", "SQ", "RQ"), ("pq", "sq", "rq"), ("pq", "sq", "rq")),
    "semantic": (("IoU", "iIoU"), ("miou", "iiou"), ("iou", "iiou")),
    "instance": (("AP", "AP50", "AP75"), ("ap", "ap50", "ap75"), ("ap", "ap50", "ap75")),
    "boxes": (
        ("AP", "AP50", "AP75", "AR1", "AR10", "AR100"),
        ("ap", "ap50", "ap75", "ar1", "ar10", "ar100"),
        ("ap", "ap50", "ap75", "ar100"),
    ),
}
_COUNTS = {"panoptic": {"tp": "TP", "fp": "FP", "fn": "FN"}, "boxes": {"objects": "Objects"}}


def _scores(of: Any, fields: Sequence[str]) -> list[ScoreCell]:
    return [score(getattr(of, name)) for name in fields]


def summary(result: Evaluation) -> ScoreTable:
    headings, fields, _ = _COLUMNS[result.task]
    scores, rows = result.scores, []

    def add(name: str, of: Any, frames: int = result.frames) -> None:
        rows.append(ScoreRow(name, [*_scores(of, fields), count(of.n), count(frames)]))

    add("all", scores)
    if isinstance(scores, PanopticScores):
        add("things", scores.things)
        add("stuff", scores.stuff)
    if isinstance(scores, PanopticScores | SemanticScores) and scores.supercategories:
        add("supercategories", scores.supercategories)
    for name, source in result.sources.items():
        add(f"source {name}", source.scores, source.frames)
    if result.negative:
        add("negative frames", result.negative.scores, result.negative.frames)
        add("negative frames, by the ordinary rule", result.negative.ordinary, result.negative.frames)
    remark = ""
    if result.intervals and result.intervals.score:
        remark = f"95% confidence interval of {result.metric}: {span(result.intervals.score).text}."
    return ScoreTable("Means", ["", *headings, "Classes", "Frames"], rows, remark)


def other_means(scores: Scores) -> dict[str, float | None]:
    """Returns, by caption, the means that the page and a notebook show beside the headline score."""
    if isinstance(scores, InstanceScores):
        by_size = {"AP, small": scores.ap_small, "AP, medium": scores.ap_medium, "AP, large": scores.ap_large}
        return {"AP50": scores.ap50, **by_size}
    if isinstance(scores, PanopticScores):
        means = {"SQ": scores.sq, "RQ": scores.rq, "PQ, things": scores.things.pq, "PQ, stuff": scores.stuff.pq}
        return means | {"PQ, supercategories": scores.supercategories.pq if scores.supercategories else None}
    means = {"iIoU": scores.iiou, "pixel accuracy": scores.pixel_accuracy}
    return means | {"mIoU, supercategories": scores.supercategories.miou if scores.supercategories else None}


def worst_classes(result: Evaluation) -> ScoreTable:
    """Returns the lowest scores among the ground truth's classes, and what their pixels are taken for."""
    headings, _, fields = _COLUMNS[result.task]
    left_out, mistakes = {*result.absent, *result.unscored}, result.taken_for
    scored = [(getattr(one, fields[0]), one.name) for one in result.scores.classes if one.name not in left_out]
    rows = []
    for value, name in sorted(one for one in scored if one[0] is not None and one[0] < 1)[:WORST_CLASSES]:
        mistake = mistakes.get(name)
        taken = ScoreCell("")
        if mistake:
            taken = ScoreCell(f"{mistake.name}, {percent(mistake.share, 0)} of its pixels", mistake.share)
        rows.append(ScoreRow(name, [score(value), taken] if mistakes else [score(value)]))
    columns = ["", headings[0], "Most often taken for"] if mistakes else ["", headings[0]]
    return ScoreTable("The worst classes", columns, rows)


def classes(result: Evaluation) -> ScoreTable:
    intervals = result.intervals.classes if result.intervals else None
    table = class_table("Classes", result.task, result.scores.classes, intervals)
    for name, source in result.sources.items():
        table.headings.append(f"{table.headings[1]} {name}")
        for row, own in zip(table.rows, source.scores.classes, strict=True):
            row.cells.append(_scores(own, _COLUMNS[result.task][2])[0])
    lacking = [("The ground truth", result.unscored)]
    lacking += [(name, [c for c in s.unscored if c not in result.unscored]) for name, s in result.sources.items()]
    lack, rule = "cannot label", "Predictions of those count as the label that holds them."
    if result.task == "boxes":
        lack, rule = (
            "lacks boxes, or has wrong ones, for",
            "Detections of those count as the label that holds them, or else not at all.",
        )
    remarks = [f"{who} {lack} {listed(names)}." for who, names in lacking if names]
    remarks += [rule] if remarks else []
    if absent := set(result.absent):
        remarks.append("An absent class is not in the ground truth of these frames: predicting it can only be wrong.")
    rows = [row._replace(note="absent" if row.name in absent else "") for row in table.rows]
    return table._replace(rows=[row for row in rows if row.name not in result.unscored], remark=" ".join(remarks))


def class_table(title: str, task: str, scored: Sequence[Any], intervals: dict[str, Interval] | None) -> ScoreTable:
    headings, of_means, fields = _COLUMNS[task]
    counts = _COUNTS.get(task, {})
    rows = [ScoreRow(one.name, _scores(one, fields) + [count(getattr(one, name)) for name in counts]) for one in scored]
    shown = [heading for heading, name in zip(headings, of_means, strict=True) if task != "boxes" or name in fields]
    table = ScoreTable(title, ["", *shown, *counts.values()], rows)
    if intervals:
        table.headings.append("95% interval")
        for row in rows:
            row.cells.append(span(intervals.get(row.name)))
    return table


def sizes(result: Evaluation) -> Iterator[ScoreTable]:
    if isinstance(result.scores, InstanceScores):
        rows = [ScoreRow(x, _scores(result.scores, (f"ap_{x}", f"ar_{x}"))) for x in ("small", "medium", "large")]
        remark = (
            "Medium objects have 32x32 to 96x96 pixels. AR100 is the recall with 100 detections per class and frame."
        )
        yield ScoreTable("Sizes", ["", "AP", "AR100"], rows, remark)


def supercategories(result: Evaluation) -> Iterator[ScoreTable]:
    scores: Scores = result.scores
    if isinstance(scores, PanopticScores | SemanticScores) and (groups := scores.supercategories):
        yield class_table("Supercategories", result.task, groups.classes, None)


def slices(result: Evaluation) -> Iterator[ScoreTable]:
    for column, values in result.slices.items():
        rows = [
            ScoreRow(v, [count(s.frames), score(s.score), score(s.frame_mean), p_value(s.p), p_value(s.p_holm, True)])
            for v, s in values.items()
        ]
        remark = f"The JSON has all {len(rows):,} values." if len(rows) > MAX_SLICES else ""
        headings = ["", "Frames", result.metric, "Frame mean", "p-value against the rest", "Corrected"]
        yield ScoreTable(f"By {column}", headings, rows[:MAX_SLICES], remark)


def comparison(result: Evaluation) -> Iterator[ScoreTable]:
    def row(name: str, d: Difference) -> ScoreRow:
        real = ScoreCell("yes" if d.real else "no", d.real, d.real)
        scores = score(d.first), score(d.second)
        interval = span(d.interval)
        if _seems_real(d):
            interval = interval._replace(text=f"{interval.text} (see below)")
        return ScoreRow(name, [signed(d.difference, d.real), real, *scores, p_value(d.p), interval])

    if found := result.comparison:
        rows = [row("all", found), *(row(name, difference) for name, difference in found.classes.items())]
        first, second = short_names(result.model_names)
        headings = ["", "Difference", "Real", first, second, "p-value", "95% interval"]
        remark = (
            f"The difference is {first} minus {second}. Real means more than chance: the p-value is below {ALPHA}, "
            "for a class even after a correction for the number of classes tested (Holm). "
        )
        if any(map(_seems_real, (found, *found.classes.values()))):
            remark += (
                "An interval may exclude 0 although the difference is not real. Then trust the test: intervals are "
                "not corrected, and are too narrow if there are few frames or a class is in only a few. "
            )
        remark += verdict(result)
        yield ScoreTable(f"{result.metric}: {first} against {second}", headings, rows, remark)


def _seems_real(found: Difference) -> bool:
    """Tells whether the interval excludes 0, although the test does not call the difference real."""
    return not found.real and found.interval is not None and found.interval[0] * found.interval[1] > 0


def runs(result: Evaluation) -> dict[str, str]:
    """Returns the path of each run by its short name."""
    return dict(zip(short_names(result.model_names), (result.pred, result.compared_with or ""), strict=False))


def verdict(result: Evaluation) -> str:
    """Says which of two compared models is better."""
    found, (first, second) = result.comparison, [*runs(result), ""][:2]
    if not found or found.difference is None:
        return ""
    ranked = [(first, found.first), (second, found.second)][:: 1 if found.difference >= 0 else -1]
    (better, high), (worse, low) = ((name, score(value).text) for name, value in ranked)
    figures = f"{result.metric} {high} against {low}, p {p_value(found.p).text}"
    if found.real:
        return f"The difference is real: {better} is better than {worse} ({figures})."
    return f"Neither {better} nor {worse} is clearly better: the difference may be chance ({figures})."
