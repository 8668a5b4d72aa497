"""Finds all of a dataset's faults in one pass."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from labelmerge.core.converted_folder import is_converted
from labelmerge.core.frame import FrameRef
from labelmerge.core.keys import SPLITS, split_name
from labelmerge.datasets.options import SourceOptions, given_options, reader_options
from labelmerge.datasets.pipeline import Part, PathLike, Pipeline, as_list
from labelmerge.encodings.coco import is_panoptic
from labelmerge.errors import DataError, UsageError, listed
from labelmerge.files.file import File
from labelmerge.files.inputs import user_path
from labelmerge.files.tree import Tree
from labelmerge.jobs.check.frame import CheckFrame
from labelmerge.jobs.check.panoptic import check_index, check_panoptic
from labelmerge.jobs.check.result import Check
from labelmerge.jobs.check.strays import find_strays
from labelmerge.mixing.inputs import input_kind, open_parts, refuse_settings
from labelmerge.mixing.schema import Recipe, locate, locate_policy
from labelmerge.policy import PolicyLike, Taxonomy, load_policy
from labelmerge.policy.catalog import built_in_spellings
from labelmerge.policy.yaml_file import read_yaml
from labelmerge.sources.base import Source
from labelmerge.sources.registry import choose_splits, converted_at, scan_frames, source_at
from labelmerge.workers.pool import Failure, Workers


def check(
    dataset: PolicyLike,
    root: PathLike | Sequence[PathLike] | None = None,
    dst: PolicyLike | None = None,
    *,
    split: str | Iterable[str] | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool = False,
    **reading: Unpack[SourceOptions],
) -> Check:
    """`labelmerge check` as a call: faults are returned, not raised.

    `dataset` is a source's name or policy, a recipe, a converted folder, or a COCO panoptic JSON file or its folder.
    """
    pool, result, roots, splits = Workers(workers, executor, progress), Check(), as_list(root), as_list(split)
    reading = given_options(reading)
    relabel, options = reading.get("relabel"), reader_options(reading)
    if indexes := _panoptic_files(dataset):
        refuse_settings(str(dataset), "panoptic file", dst=dst, split=splits, **reading)
        if len(roots) > 1 or not all(map(os.path.isdir, roots)):
            raise UsageError(f"{listed(roots)}: for a panoptic file, the root is the one folder of its PNGs")
        for index in indexes:
            result.add(check_panoptic(index, Path(roots[0]) if roots else None, pool))
        return result

    kind = input_kind(dataset)
    if dst:
        load_policy(dst)
    if isinstance(dataset, Taxonomy) or kind == "source":
        _check_frames(result, *source_at(dataset, roots, options), splits, pool)
    elif kind == "recipe":
        refuse_settings(dataset, kind, root=root, dst=dst, **reading)
        _check_recipe(result, user_path(dataset), splits, pool)
    else:
        refuse_settings(dataset, kind, root=root, **reading | {"prefer": None})
        _check_converted(result, user_path(dataset), splits, pool, options)

    # What only the whole pipeline can show. It stops at a fault in the listing, which has been reported.
    if (relabel or kind == "recipe") and not any(fault.kind in ("layout", "duplicate") for fault in result.faults):
        try:
            parts = open_parts(dataset, root, dst, split=split, **reading)
        except DataError as error:
            result.report(
                "relabel" if relabel else "layout", error.file or str(as_list(relabel or dataset)[0]), error.detail
            )
        else:
            _check_relabels(result, parts, pool)
    result.faults = list(dict.fromkeys(result.faults))
    return result


def _panoptic_files(dataset: PolicyLike) -> list[File]:
    if isinstance(dataset, Taxonomy):
        return []
    path = user_path(dataset)
    if path.suffix.lower() == ".json" and path.is_file():
        return [File(str(path))]
    if dataset in built_in_spellings() or not path.is_dir() or is_converted(path):
        return []
    return list(filter(is_panoptic, Tree([path]).files(depth=0, archives=False).values()))


def _check_recipe(result: Check, path: Path, splits: list[str], pool: Workers) -> None:
    """Checks all frames of each source's splits, not only those that the recipe draws."""
    for spec in read_yaml(path, Recipe).sources:
        policy = locate_policy(spec.src, path.parent, spec)
        with result.collecting(str(path), "layout"):
            roots = [locate(text, path.parent, spec) for text in spec.root]
            source, tree = source_at(policy, roots, reader_options({"options": spec.options, "prefer": spec.prefer}))
            _check_frames(result, source, tree, spec.splits, pool, narrowed=splits)


def _check_converted(result: Check, folder: Path, splits: list[str], pool: Workers, options: dict[str, Any]) -> None:
    try:
        source, tree = converted_at(folder)
        source.options |= options
    except DataError as error:
        result.report_error(error, str(folder), "layout")
    else:
        _check_frames(result, source, tree, splits, pool)
    # What the frames do not show: the JSON's own lists. A fault that both passes find is reported once.
    seen = {fault.file for fault in result.faults}
    for split in map(split_name, splits) if splits else SPLITS:
        if (index := File(os.path.join(os.path.abspath(folder), "panoptic", f"{split}.json"))).exists():
            result.faults += [fault for fault in check_panoptic(index, None, pool).faults if fault.file not in seen]


def _check_frames(
    result: Check, source: Source, tree: Tree, splits: list[str], pool: Workers, narrowed: Sequence[str] = ()
) -> None:
    listing = scan_frames(source.replaced(thorough=True), tree)
    for error in listing.faults:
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
