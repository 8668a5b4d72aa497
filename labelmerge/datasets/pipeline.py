"""The one path from a dataset's files to projected frames, which every command and library call takes."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, Unpack

from msgspec import structs

from labelmerge.core.dataset_info import SourceInfo, policy_info
from labelmerge.core.frame import Frame, FrameRef, ProjectedFrame
from labelmerge.core.frame_index import FrameIndex
from labelmerge.core.relabels import RuledOut
from labelmerge.datasets.completions import CompletionFolder
from labelmerge.datasets.options import DEFAULTS, SourceOptions, given_options, reader_options
from labelmerge.datasets.options import PathLike as PathLike
from labelmerge.datasets.origins import carried, describe_supply, photograph_marks
from labelmerge.datasets.subsets import subset_filter
from labelmerge.errors import UsageError, listed, option, suggest
from labelmerge.policy import IdSpace, PolicyLike, Projection
from labelmerge.sources.base import Source
from labelmerge.sources.converted import Converted
from labelmerge.sources.registry import choose_splits, converted_at, list_frames, open_source
from labelmerge.transforms.project import project
from labelmerge.transforms.relabel import ON_MISMATCH, ApplyRelabels
from labelmerge.transforms.relabel_plan import RelabelPlan, count_relabels
from labelmerge.transforms.resize import Shrink, check_max_size
from labelmerge.transforms.splits import split_resolver

Step: TypeAlias = Callable[[Frame], Frame]


@dataclass(frozen=True)
class Pipeline:
    """Reads a frame, runs the steps on it and projects it to the target. Workers get a pickled copy."""

    source: Source
    projection: Projection
    steps: tuple[Step, ...] = ()
    train_projection: Projection | None = None
    """With a recipe's `ignore`, which changes what is taught and never what is scored."""

    def frame(self, ref: FrameRef, instances: bool = True) -> ProjectedFrame:
        """Reads and projects one frame. Without `instances`, only the semantic content is sure to be right."""
        frame = self.source.read(ref, self.reads_instances(ref, instances))
        for step in self.steps:
            frame = step(frame)
        return project(frame, self.taught if ref.split == "train" else self.projection)

    @property
    def taught(self) -> Projection:
        """The projection of the train frames."""
        return self.train_projection or self.projection

    @property
    def max_size(self) -> int | None:
        return next((step.max_size for step in self.steps if isinstance(step, Shrink)), None)

    def reads_instances(self, ref: FrameRef, instances: bool) -> bool:
        return instances or bool(ref.relabels)


@dataclass(frozen=True)
class Part:
    """The chosen frames of one source. A conversion has one part, a mix several."""

    pipeline: Pipeline
    refs: list[FrameRef]
    info: SourceInfo

    @property
    def name(self) -> str:
        return self.info.name

    @property
    def target(self) -> IdSpace:
        return self.pipeline.projection.target

    @property
    def folder(self) -> Converted | None:
        """The converted folder that the frames are read from, if any."""
        return source if isinstance(source := self.pipeline.source, Converted) else None

    def by_origin(self) -> list[Part]:
        """Splits a part from `open_part` into one for each original dataset. A converted mix holds several."""
        if not (folder := self.folder):
            return [self]
        parts: list[Part] = []
        for origin in folder.info.sources:
            if refs := [ref for ref in self.refs if ref.origin and ref.origin.source == origin.name]:
                run = structs.replace(
                    self.info, relabelled=count_relabels(refs), notes={} if parts else self.info.notes
                )
                parts.append(Part(self.pipeline, refs, carried(origin, folder, run, self.pipeline.projection)))
        return parts


def open_part(
    src: PolicyLike,
    root: PathLike | Sequence[PathLike] | None = None,
    dst: IdSpace | PolicyLike | None = None,
    *,
    ids: str = "train",
    split: str | Iterable[str] | None = None,
    ignore: Iterable[str] = (),
    max_size: int | None = None,
    shared_keys: bool = False,
    unlabelled: bool = False,
    **reading: Unpack[SourceOptions],
) -> Part:
    """Lists a dataset's frames and prepares their way to `dst`, by default the source's own taxonomy.

    `shared_keys` lets a frame lie in several splits. With `unlabelled`, a split that has only photographs counts
    too, and no `split` means all of them.
    """
    check_max_size(max_size)
    reading = DEFAULTS | given_options(reading)
    resolve, on_mismatch, paths = reading["resolve"], reading["on_mismatch"], as_list(reading.get("relabel"))
    relabels_complete = reading.get("relabels_complete", False)
    if relabels_complete and not paths:
        raise UsageError(f"{option('relabels_complete')} needs {option('relabel')}")
    if on_mismatch not in ON_MISMATCH:
        raise UsageError(f"unknown on_mismatch '{on_mismatch}'. {suggest(on_mismatch, ON_MISMATCH)}")
    listing = open_source(src, as_list(root), reader_options(reading), shared_keys, unlabelled)
    source, all_refs = listing.source, listing.refs
    refs = all_refs
    if unlabelled:
        labelled = {ref.split for ref in all_refs}
        refs = [*all_refs, *(ref for ref in listing.unlabelled if ref.split not in labelled)]
    if split or not unlabelled:
        refs = _chosen(source, refs, as_list(split))
    target = dst if isinstance(dst, IdSpace) else IdSpace(dst or source.taxonomy, ids)
    projection, ignoring = Projection(source.taxonomy, target), Projection(source.taxonomy, target, ignore)
    steps = (
        ApplyRelabels(source.objects, skip=on_mismatch == "skip") if paths else None,
        split_resolver(projection, resolve),
        Shrink(max_size) if max_size else None,
    )
    pipeline = Pipeline(source, projection, tuple(filter(None, steps)), ignoring if ignoring.ignore else None)
    settings = {"splits": list(dict.fromkeys(ref.split for ref in refs)), "resolve": resolve, **source.options}
    chosen: dict[str, Any] = {"ignore": ignoring.ignore, "relabels_complete": relabels_complete}
    chosen |= {"on_mismatch": on_mismatch} if on_mismatch == "skip" else {}
    info = SourceInfo(
        name=source.asked_for,
        policy=policy_info(source.taxonomy),
        options=settings | {name: value for name, value in chosen.items() if value},
        notes=dict(listing.notes),
        photographs=[] if isinstance(source, Converted) else photograph_marks(source.taxonomy, all_refs),
    )
    if paths:
        dataset, keys = FrameIndex(all_refs, source.asked_for), [ref.key for ref in refs]
        plan = RelabelPlan(projection, dataset, set(keys), source.mseg_name, relabels_complete, on_mismatch == "skip")
        for path in paths:
            plan.add(path)
        refs = [ref._replace(relabels=plan.of(key)) for ref, key in zip(refs, keys, strict=True)]
        info.relabels, info.relabelled = plan.files, count_relabels(refs)
        info.notes |= +plan.notes
    has_instances = any(source.has_instances(ref) for ref in refs if ref.labels)
    things = {label.name for label in source.taxonomy if label.thing} if has_instances else ()
    ruled_out = frozenset(name for ref in refs for x in ref.relabels if isinstance(x, RuledOut) for name in x.classes)
    part = Part(pipeline, refs, describe_supply(info, projection, things, source.absent, ruled_out))
    return with_completions([part], reading.get("completions"))[0]


def with_completions(parts: Sequence[Part], path: PathLike | None) -> list[Part]:
    """The parts, with a step that applies the folder's completions for each that has some."""
    if not path:
        return list(parts)
    folder, names = CompletionFolder(path, parts[0].target), [part.name for part in parts]
    found = [folder.find(part.name, part.pipeline.source.taxonomy, part.refs, names) for part in parts]
    if not any(found) and any(ref.split == "train" for part in parts for ref in part.refs):
        made_for = listed(source.name for source in folder.index.sources)
        raise folder.error(f"has completions for {made_for}, and none for {listed(names)}", "Name another folder.")
    completed = []
    for part, source in zip(parts, found, strict=True):
        if source:
            pipeline = part.pipeline
            step = folder.step(source, pipeline.taught)
            steps: list[Step] = [*pipeline.steps, step]
            steps.sort(key=lambda step: isinstance(step, Shrink))
            info = structs.replace(part.info, completions=[*part.info.completions, folder.describe(source)])
            part = Part(replace(pipeline, steps=tuple(steps)), part.refs, info)
        completed.append(part)
    return completed


def open_converted(
    folder: PathLike,
    dst: IdSpace | PolicyLike | None = None,
    ids: str | None = None,
    split: str | Iterable[str] | None = None,
    prefer: str | None = None,
) -> list[Part]:
    """A folder that we wrote, as one part for each of its sources that has frames in `split`.

    Classes and ids are by default the folder's own. With another `dst`, `ids` is by default train.
    """
    source, tree = converted_at(folder)
    source.options |= reader_options({"prefer": prefer})
    listing = list_frames(source, tree)
    refs = _chosen(source, listing.refs, as_list(split))
    own = source.space
    if dst is None:
        target = own if ids in (None, own.ids) else IdSpace(own.policy, ids or own.ids, own.fold, own.stuff)
    else:
        target = dst if isinstance(dst, IdSpace) else IdSpace(dst, ids or "train")
    projection = Projection(source.taxonomy, target)
    pipeline = Pipeline(source, projection, tuple(filter(None, [split_resolver(projection, "context")])))
    run = SourceInfo(source.asked_for, policy_info(source.taxonomy), {"resolve": "context"}, notes=listing.notes)
    parts = Part(pipeline, refs, run).by_origin()
    if target is own:
        stored = {info.name: info for info in source.info.sources}
        return [replace(part, info=structs.replace(stored[part.name], notes=part.info.notes)) for part in parts]
    return parts


def _chosen(source: Source, refs: list[FrameRef], splits: list[str]) -> list[FrameRef]:
    if not isinstance(source, Converted):
        return choose_splits(source, refs, splits)
    frames = [(ref.origin.source if ref.origin else "", ref) for ref in refs]
    wanted = subset_filter(splits, frames, source.folder)
    return [ref for name, ref in frames if wanted(name, ref)]


def as_list(value: Any) -> list[Any]:
    """Turns one value, several or None into a list."""
    if value is None:
        return []
    return [value] if isinstance(value, str | os.PathLike) else list(value)
