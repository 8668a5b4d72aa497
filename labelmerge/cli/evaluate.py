"""Defines `labelmerge evaluate`."""

from __future__ import annotations

import warnings
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from labelmerge.cli import options as o
from labelmerge.cli import vedai
from labelmerge.cli.prediction_options import PairBy, PairByChoice, PredIds, PredIndex, PredLabels, PredMasks
from labelmerge.cli.result_files import Overwrite, protect, write_json
from labelmerge.errors import UsageError


class Task(StrEnum):
    panoptic = "panoptic"
    semantic = "semantic"
    instance = "instance"
    boxes = "boxes"
    vedai = "vedai"


def _in(panel: str, *names: str, help: str, **more: Any) -> Any:
    return Option(*names, help=help, rich_help_panel=panel, **more)


_BEYOND = "Hazards, statistics and pictures"
_SHARED = {"gt", "pred", "task", "json", "dst", "overwrite", "fold", "resolution"}
_VEDAI_ONLY = {"plots", "class_name", "sweep", "ellipse_scale"}
_VEDAI_ONLY |= {"ignore_other_classes", "count_duplicates", "no_shift", "exact_recall"}


@o.reads_source
def evaluate(
    context: Context,
    gt: Annotated[
        Path, Option(help="A COCO JSON file, a converted folder, a recipe or, with --src, a dataset's root.")
    ],
    pred: Annotated[
        Path, Option(help="A COCO JSON file, a folder or zip of masks or YOLO boxes, or a converted folder.")
    ],
    task: Annotated[Task, Option(help="PQ, mIoU, mask AP, box AP, or VEDAI's detection scores.")] = Task.panoptic,
    json: o.Json = None,
    html: o.Html = None,
    src: o.OptionalSrc = None,
    dst: o.OptionalDst = None,
    split: Annotated[
        list[str] | None, Option(metavar="NAME", help="train, val or test; repeatable. Default: val, or the only one.")
    ] = None,
    pred_labels: PredLabels = None,
    pred_ids: PredIds = None,
    pred_made_on: Annotated[
        Path | None,
        Option(help="The converted folder, or --gt, whose photographs were predicted. Default: --pred-labels' folder."),
    ] = None,
    pred_masks: PredMasks = None,
    pred_index: PredIndex = None,
    pair_by: PairBy = PairByChoice.file_name,
    gt_masks: Annotated[Path | None, Option(help="The folder with --gt's PNGs, if it is elsewhere.")] = None,
    hazards: Annotated[
        Path | None,
        _in(_BEYOND, metavar="CSV", help="A table of hazard levels, negative frames and columns to slice by."),
    ] = None,
    void_whole_intruders: Annotated[
        bool,
        _in(_BEYOND, "--void-whole-intruders", help="On negative frames, void all of a segment that overlaps a match."),
    ] = False,
    compare: Annotated[
        Path | None, _in(_BEYOND, help="A second model's predictions, to test whether the difference is real.")
    ] = None,
    resamples: Annotated[
        int, _in(_BEYOND, metavar="N", help="How many resamples for intervals and --compare. 0 gives no intervals.")
    ] = 1000,
    iiou: Annotated[bool, _in(_BEYOND, help="In the semantic task, read instances for iIoU.")] = True,
    differences: Annotated[
        Path | None, _in(_BEYOND, file_okay=False, help="A folder for each frame's difference image.")
    ] = None,
    overwrite: Overwrite = False,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    plots: vedai.Plots = None,
    class_name: vedai.ClassName = None,
    sweep: vedai.Sweep = False,
    ellipse_scale: vedai.EllipseScale = 1.0,
    ignore_other_classes: vedai.IgnoreOtherClasses = False,
    count_duplicates: vedai.CountDuplicates = False,
    no_shift: vedai.NoShift = False,
    exact_recall: vedai.ExactRecall = False,
    **reading: Any,
) -> None:
    """Score predictions, WildDash-style, in any label space.

    labelmerge evaluate --gt out/cityscapes --pred predictions.json --json scores.json
    """
    _refuse_unused(context, task, differences)
    protect(context, json, html)
    if task is Task.vedai:
        own = {
            name: value
            for name, value in context.params.items()
            if name in {"fold", "resolution", *_VEDAI_ONLY} - {"plots"}
        }
        return vedai.evaluate_vedai(gt, pred, json=json, dst=dst, plots=plots, **own)

    from labelmerge.datasets.notes import DataWarning
    from labelmerge.jobs.evaluate import evaluate
    from labelmerge.report.evaluate.terminal import print_scores
    from labelmerge.workers.pool import Workers

    notes_are_printed = warnings.catch_warnings(action="ignore", category=DataWarning)
    with notes_are_printed, o.running(scheduler, workers) as running:
        result = evaluate(
            gt,
            pred,
            task.value,
            src=src,
            dst=dst,
            pred_labels=pred_labels,
            pred_ids=pred_ids and pred_ids.value,
            pred_made_on=pred_made_on,
            split=split,
            gt_masks=gt_masks,
            pred_masks=pred_masks,
            pred_index=pred_index,
            pair_by=pair_by.value,
            hazards=hazards,
            compare=compare,
            resamples=resamples,
            iiou=iiou,
            void_whole_intruders=void_whole_intruders,
            **running,
            **reading,
        )
        # The files come first, since a pipe into `head` ends the command while it prints.
        try:
            if json:
                write_json(json, result.as_json())
            if html:
                from labelmerge.report.evaluate.page import write_scores_page

                write_scores_page(result, html)
            if differences:
                from labelmerge.report.evaluate.difference import write_differences

                write_differences(result, differences, Workers(running["workers"], running["executor"], progress=True))
        finally:
            print_scores(result)
    for path in filter(None, (json, html, differences)):
        print(f"Wrote {path}")
    return None


def _refuse_unused(context: Context, task: Task, differences: Path | None) -> None:
    """Raises for an option that is given but would do nothing in this task."""
    for parameter in context.command.params:
        name = parameter.name or ""
        given = getattr(context.get_parameter_source(name), "name", "") == "COMMANDLINE"
        harmless = name == "workers" or (name == "src" and context.params[name] == "vedai")
        if given and name not in _SHARED and not harmless and (name in _VEDAI_ONLY) != (task is Task.vedai):
            raise UsageError(f"{parameter.opts[0]} does not apply to --task {task.value}")
    if differences and task in (Task.instance, Task.boxes):
        raise UsageError("--differences is for the tasks panoptic and semantic")
