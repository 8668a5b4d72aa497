"""Finds all of a dataset's faults in one pass."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Unpack

from labelmerge.core.frame import FrameRef
from labelmerge.core.keys import SPLITS, split_name
from labelmerge.core.linked_photographs import OTHER_PHOTOGRAPH
from labelmerge.datasets.open import CocoFile, Conversion, DatasetLike, LooseFiles, RecipeFile, identify
from labelmerge.datasets.options import ReadOptions, SourceOptions, as_list
from labelmerge.datasets.pipeline import Part, Pipeline
from labelmerge.datasets.readers import open_reader
from labelmerge.errors import DataError, UsageError, listed, option
from labelmerge.files.addresses import listing_once
from labelmerge.files.file import File
from labelmerge.files.inputs import PathLike
from labelmerge.files.tree import Tree
from labelmerge.jobs.check.frame import CheckFrame
from labelmerge.jobs.check.panoptic import check_index, check_panoptic
from labelmerge.jobs.check.result import Check
from labelmerge.jobs.check.strays import find_strays
from labelmerge.mixing.inputs import open_parts, refuse_beside_recipe
from labelmerge.mixing.schema import locate_source, read_recipe
from labelmerge.policy import PolicyLike, load_policy
from labelmerge.sources.base import Source
from labelmerge.sources.registry import choose_splits, scan_frames
from labelmerge.workers.pool import Failure, Workers


@listing_once()
def check(
    dataset: DatasetLike,
    root: PathLike | Sequence[PathLike] | None = None,
    dst: PolicyLike | None = None,
    *,
    split: str | Iterable[str] | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool = False,
    **reading: Unpack[SourceOptions],
) -> Check:
    """Returns all faults of a dataset instead of raising them, as `labelmerge check` does.

    `dataset` is a source's name or policy, a recipe, a converted folder, or a COCO panoptic JSON file or its folder.
    """
    pool, result, splits = Workers(workers, executor, progress), Check(), as_list(split)
    options, found = ReadOptions.of_keywords(reading), identify(dataset, root)
    if dst:
        load_policy(dst)
    match found:
        case CocoFile(src=None):
            return _check_panoptic_files([found.file], found.masks, pool, split=splits, **options.given())
        case LooseFiles() if files := found.panoptic_files():
            return _check_panoptic_files(files, None, pool, split=splits, **options.given())
        case RecipeFile():
            refuse_beside_recipe(found, dst=dst, **options.given())
            _check_recipe(result, found, splits, pool)
        case Conversion():
            _check_converted(result, found, splits, pool, options)
        case _:
            _check_frames(result, *open_reader(found, options.for_reader), splits, pool)
    # Some faults show only in the whole pipeline. It would stop at a fault in the listing, which is reported already.
    listed_well = not any(fault.kind in ("layout", "duplicate", OTHER_PHOTOGRAPH) for fault in result.faults)
    if listed_well and (options.relabels or isinstance(found, RecipeFile)):
        try:
            _check_relabels(result, open_parts(found, None, dst, split=split, **reading), pool)
        except DataError as error:
            kind, file = ("relabel", options.relabels[0]) if options.relabels else ("layout", str(found))
            result.report(kind, error.file or file, error.detail)
    result.faults = list(dict.fromkeys(result.faults))
    return result


def _check_panoptic_files(files: list[File], masks: PathLike | None, pool: Workers, **given: object) -> Check:
    """Checks COCO panoptic files by COCO's own rules, which need no policy."""
    if names := [option(name) for name, value in given.items() if value]:
        raise UsageError(f"{listed(names)} cannot be used with a panoptic file", file=files[0], fix="Leave that out.")
    result = Check()
    for file in files:
        result.add(check_panoptic(file, masks, pool))
    return result


def _check_recipe(result: Check, recipe: RecipeFile, splits: list[str], pool: Workers) -> None:
    """Checks all frames of each source's splits, not only those that the recipe draws."""
    for spec in read_recipe(recipe).sources:
        with result.collecting(str(recipe), "layout"):
            source, tree = open_reader(locate_source(spec, recipe.path.parent), spec.for_reader)
            _check_frames(result, source, tree, spec.splits, pool, narrowed=splits)


def _check_converted(result: Check, found: Conversion, splits: list[str], pool: Workers, options: ReadOptions) -> None:
    with result.collecting(found.folder.path, "layout"):
        _check_frames(result, *open_reader(found, options.for_reader), splits, pool)
    # The frames do not show faults in the JSON's own lists. A fault that both passes find is reported once.
    seen = {fault.file for fault in result.faults}
    for split in map(split_name, splits) if splits else SPLITS:
        if (index := found.folder.file(f"panoptic/{split}.json")).exists():
            result.faults += [fault for fault in check_panoptic(index, None, pool).faults if fault.file not in seen]


def _check_frames(
    result: Check, source: Source, tree: Tree, splits: list[str], pool: Workers, narrowed: Sequence[str] = ()
) -> None:
    listing = scan_frames(source, tree)
    for error in filter(None, [*listing.faults, listing.source.mask_fault]):
        if error.kind != OTHER_PHOTOGRAPH:  # each frame reports its own
            result.report_error(error, str(tree), "layout")
    if not listing.refs:
        return
    source, everything = listing.source, listing.refs
    refs = choose_splits(source, everything, splits) if splits else everything
    wanted = {split_name(name) for name in narrowed or SPLITS}
    refs = [ref for ref in refs if ref.split in wanted]
    if source.needs_instances:
        _report_lone_files(result, refs)
    further = find_strays(result, refs, listing)
    first_with_mask: dict[int, FrameRef] = {}
    items = [(ref, further.get(ref.key, [])) for ref in refs]
    for ref, frame in zip(refs, pool.map(CheckFrame(source, refs), items), strict=True):
        if isinstance(frame, Failure):
            result.report("unreadable", ref.key, frame.message)
            continue
        result.add(frame.check)
        twin = first_with_mask.setdefault(frame.fingerprint, ref) if frame.fingerprint else ref
        if twin.split != ref.split and twin.key != ref.key:  # the listing has reported a repeated key
            problem = f"{ref.key} in {ref.split} has the same labels as {twin.key} in {twin.split}. Keep one."
            result.report("duplicate", ref.file, problem)
    for index, pngs in listing.indexes.items():
        check_index(result, index, pngs)
    result.add(Check(notes=listing.notes))
    if bare := sum(ref.image is None for ref in refs):
        result.add(Check(notes={"frames without an image": bare}))


def _report_lone_files(result: Check, refs: Sequence[FrameRef]) -> None:
    """Reports each frame that lacks a kind of label file which others of its split have."""
    counts = Counter((ref.split, role) for ref in refs for role in ref.labels)
    for ref in refs:
        if lacking := [role for split, role in counts if split == ref.split and role not in ref.labels]:
            problem = f"has no file of {' or '.join(lacking)} beside it, as other frames have"
            result.report("orphan", ref.file, problem)


def _check_relabels(result: Check, parts: Sequence[Part], pool: Workers) -> None:
    bad_files = {fault.file for fault in result.faults}
    for part in parts:
        refs = [ref for ref in part.refs if ref.relabels and bad_files.isdisjoint(map(str, ref.labels.values()))]
        for ref, outcome in zip(refs, pool.map(partial(_try_frame, part.pipeline), refs), strict=True):
            if isinstance(outcome, Failure):
                result.report("relabel", ref.key, outcome.message)


def _try_frame(pipeline: Pipeline, ref: FrameRef) -> None:
    pipeline.frame(ref)
