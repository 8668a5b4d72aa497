"""Opens each kind of input as a ground truth."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from labelmerge.core.converted_folder import ConvertedFolder
from labelmerge.core.keys import split_name
from labelmerge.core.linked_photographs import FolderPhotographs
from labelmerge.datasets.notes import warn_of_scored
from labelmerge.datasets.open import (
    CocoFile,
    Conversion,
    Input,
    LooseFiles,
    RecipeFile,
    identify,
    identify_path,
)
from labelmerge.datasets.options import ReadOptions, SourceOptions
from labelmerge.datasets.origins import describe_objects
from labelmerge.datasets.pipeline import Part
from labelmerge.datasets.subsets import subset_filter
from labelmerge.errors import DataError, UsageError, listed, option, renamed
from labelmerge.files.folder import Folder
from labelmerge.files.inputs import PathLike
from labelmerge.jobs.evaluate.coco_truth import check_stated_source, open_coco_truth
from labelmerge.mixing.inputs import open_parts
from labelmerge.policy import PolicyLike
from labelmerge.predictions.listing import LabelFiles, default_splits, list_label_files
from labelmerge.predictions.numbering import as_stored
from labelmerge.predictions.rule import StatedIds
from labelmerge.predictions.truth import Truth
from labelmerge.scoring.classes import Classes, scored_space

FORMATS = {
    "panoptic": ["panoptic"],
    "semantic": ["semantic", "panoptic"],
    "instance": ["instances", "panoptic"],
    "boxes": ["boxes", "instances", "panoptic"],
}
"""The formats that each task can score, best first."""


@dataclass(frozen=True)
class TruthRequest:
    """Holds what the user said about the ground truth."""

    path: PathLike
    task: str
    iiou: bool
    src: PolicyLike | None
    dst: PolicyLike | None
    splits: Sequence[str]
    masks: PathLike | None
    reading: SourceOptions
    recipe: RecipeFile | None = None
    """A recipe that was given as a dict. The `path` is then only its name."""


def open_truth(
    asked: TruthRequest, list_predictions: Callable[[Sequence[str]], LabelFiles], stated: StatedIds, notes: list[str]
) -> tuple[Truth, ConvertedFolder | None, LabelFiles]:
    """Returns the ground truth, the converted folder that it lies in, and the predictions for its splits.

    The predictions affect how a COCO ground truth is read.
    """
    with renamed(root="gt", masks="gt_masks"):
        found = asked.recipe or identify_path(asked.path)
        folder = _folder_of(found)
        if asked.src and isinstance(found, LooseFiles):
            truth = _of_download(asked, identify(asked.src, asked.path), notes)
        elif isinstance(found, RecipeFile):
            truth = _of_recipe(asked, found, notes)
        elif isinstance(found, Conversion) and _is_read_as_frames(asked.task, found):
            truth = _of_conversion(asked, found, notes)
        else:
            if folder:  # scores read no photograph, but the predictions were made from those that it links to
                FolderPhotographs(folder).refuse_others()
            truth, files = None, _list_files(asked, found)
    if truth:
        return _checked(truth, asked.task), folder, list_predictions(truth.splits)
    predicted = list_predictions(files.splits)
    from_masks = asked.task == "boxes" and isinstance(found, Conversion) and files.kind == "instances"
    truth = open_coco_truth(_as_masks(files) if from_masks else files, predicted, asked.src, asked.dst, stated)
    truth = replace(truth, crowds_by_place=from_masks)
    if files.info:
        scored = (source for source in files.info.sources if source.name not in truth.other_sources)
        notes += warn_of_scored(scored, {ref.split for ref in truth.frames})
    return _checked(truth, asked.task), folder, predicted


def _checked(truth: Truth, task: str) -> Truth:
    """Raises if the ground truth's masks have merged things that the scored classes keep apart.

    Box AP needs no refusal, since it leaves such a class out for that source.
    """
    for part in truth.parts if task != "boxes" else ():
        for name, labels in part.limits.wrongly_merged(truth.space).items() if part.limits and truth.space else ():
            raise UsageError(
                f"its {name} also holds {part.name}'s {listed(labels)}, so right predictions would count as wrong",
                file=truth.origin,
                fix=f"Score against the original dataset, or against a recipe whose `dst` is {truth.classes.name}.",
            )
    return truth


def _folder_of(found: Input) -> ConvertedFolder | None:
    if isinstance(found, CocoFile):
        return ConvertedFolder.above(found.file.absolute(), 2)
    return found.folder if isinstance(found, Conversion) else None


def _as_masks(files: LabelFiles) -> LabelFiles:
    """Records that the format `instances` lacks the objects that have only a box, and the regions of no one class."""
    if not (info := files.info):
        return files
    sources = []
    for source in info.sources:
        masked = {name: form for name, form in (source.objects or {}).items() if form == "masks"}
        sources.append(describe_objects(source, source.history(info.space()), masked))
    return replace(files, info=structs.replace(info, sources=sources))


def _is_read_as_frames(task: str, found: Conversion) -> bool:
    """Tells whether a converted folder goes through the pipeline. Otherwise its COCO files are scored as listed."""
    if task == "boxes":
        formats = found.folder.info.formats
        return "panoptic" in formats and "boxes" not in formats
    return not {"semantic", "panoptic"}.intersection(FORMATS[task]).isdisjoint(found.folder.info.formats)


def _of_download(asked: TruthRequest, found: Input, notes: list[str]) -> Truth:
    # What relabels supply is judged on the whole dataset, so that naming the default split changes nothing.
    opened = asked.splits if "test" in map(split_name, asked.splits) else None
    parts = open_parts(found, None, asked.dst, split=opened, **asked.reading)
    return _of_parts(asked, _in_splits(parts, asked), notes)


def _of_recipe(asked: TruthRequest, found: RecipeFile, notes: list[str]) -> Truth:
    if asked.src:
        raise UsageError(f"{option('src')} cannot be used with a recipe", file=asked.path, fix="Leave it out.")
    return _of_mix(asked, open_parts(found, **asked.reading), notes)


def _of_conversion(asked: TruthRequest, found: Conversion, notes: list[str]) -> Truth:
    check_stated_source(asked.src, found.folder.info, found.folder.path)
    return _of_mix(asked, open_parts(found, **asked.reading), notes)


def _in_splits(parts: list[Part], asked: TruthRequest) -> list[Part]:
    """Narrows the parts to the splits or subsets that were asked for: by default val, or else the only one."""
    frames = [(part.name, ref) for part in parts for ref in part.refs]
    names = asked.splits or default_splits(list(dict.fromkeys(ref.split for _, ref in frames)), asked.path)
    wanted = subset_filter(names, frames, asked.path)
    narrowed = (replace(part, refs=[ref for ref in part.refs if wanted(part.name, ref)]) for part in parts)
    return [part for part in narrowed if part.refs]


def _of_mix(asked: TruthRequest, everything: list[Part], notes: list[str]) -> Truth:
    """Opens a recipe or a converted folder. Both have the target's own ids, so that they read predictions alike."""
    chosen = _in_splits(everything, asked)
    truth = _of_parts(asked, chosen, notes, asked.dst)
    others = [part.name for part in everything if all(part.name != other.name for other in chosen)]
    own_ids = as_stored(everything[0].target)
    return replace(truth, splits=asked.splits or truth.splits, own_ids=own_ids, other_sources=others)


def _of_parts(asked: TruthRequest, parts: list[Part], notes: list[str], dst: PolicyLike | None = None) -> Truth:
    for part in () if asked.task == "boxes" else parts:
        part.pipeline.source.require_masks()
    notes += warn_of_scored((part.info for part in parts), {ref.split for part in parts for ref in part.refs})
    weighted = asked.iiou and bool(Classes.of(scored_space(parts[0].target, dst)).mean_size.any())
    names = [part.name for part in parts if asked.task != "semantic" or (weighted and _has_instances(part))]
    return Truth.of_parts(str(asked.path), parts, names, dst)


def _has_instances(part: Part) -> bool:
    return part.pipeline.derives_objects or any(map(part.pipeline.source.has_instances, part.refs))


def _list_files(asked: TruthRequest, found: Conversion | CocoFile | LooseFiles) -> LabelFiles:
    """Lists a ground truth that is in COCO files."""
    if given := ReadOptions.of_keywords(asked.reading).given():
        raise UsageError(f"{listed(map(option, given))}: not for a COCO file, which is scored as it is")
    fix = f"If it is a dataset, name it with {option('src')}."
    no_truth = UsageError("is neither a converted folder nor a JSON file", file=asked.path, fix=fix)
    if isinstance(found, LooseFiles) and not (found.panoptic_files() or _holds_json(found.folder)):
        raise no_truth
    formats = FORMATS[asked.task]
    files = list_label_files(
        asked.path, formats[::-1] if asked.task == "semantic" else formats, asked.splits, asked.masks
    )
    if files.kind == "semantic" or files.is_text:
        raise no_truth
    if not files.frames or not files.complete:
        raise DataError("lists no `images`, so it cannot be a ground truth", file=files.origin)
    if asked.splits and not isinstance(found, Conversion):
        raise UsageError(f"{option('split')} chooses among a dataset's splits, and {asked.path} is one split")
    return files


def _holds_json(folder: Folder) -> bool:
    """Tells whether a JSON file lies in a folder or in one just below, as in an archive of one folder."""
    return any(file.suffix == ".json" for _, inner in folder.below(1) for file in inner.files.values())
