"""The one path from a dataset's files to projected frames, which every command and library call takes."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import msgspec

from labelmerge.core.dataset_info import PolicyInfo, SourceInfo
from labelmerge.core.frame import FrameRef, ProjectedFrame
from labelmerge.core.tree import Tree
from labelmerge.policy import IdSpace, PolicyLike, Projection, Taxonomy
from labelmerge.sources.base import Source
from labelmerge.sources.converted import Converted
from labelmerge.sources.registry import choose_splits, list_frames, open_source
from labelmerge.transforms.project import project
from labelmerge.transforms.resize import shrink

PathLike: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True)
class Pipeline:
    """read -> relabel -> resolve splits -> scale -> project. Small and picklable."""

    source: Source
    projection: Projection
    max_size: int | None = None

    def frame(self, ref: FrameRef, instances: bool = True) -> ProjectedFrame:
        """Without `instances`, only the semantic content is sure to be right."""
        frame = self.source.read(ref, self.reads_instances(ref, instances))
        if self.max_size:
            frame = shrink(frame, self.max_size)
        return project(frame, self.projection)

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


def open_part(
    src: PolicyLike,
    root: PathLike | Sequence[PathLike] | None = None,
    dst: IdSpace | PolicyLike | None = None,
    *,
    ids: str = "train",
    split: str | Iterable[str] | None = None,
    relabel: PathLike | Sequence[PathLike] | None = None,
    relabels_complete: bool = False,
    resolve: str = "context",
    ignore: Iterable[str] = (),
    max_size: int | None = None,
    options: Mapping[str, Any] | None = None,
) -> Part:
    """Lists a dataset's frames and prepares their way to `dst`, by default the source's own taxonomy."""
    source, all_refs = open_source(src, as_list(root), options)
    refs = choose_splits(source, all_refs, as_list(split))
    target = dst if isinstance(dst, IdSpace) else IdSpace(dst or source.taxonomy, ids)
    projection = Projection(source.taxonomy, target, ignore)
    settings = {"splits": list(dict.fromkeys(ref.split for ref in refs)), "resolve": resolve, **source.options}
    info = SourceInfo(
        name=source.asked_for,
        policy=policy_info(source.taxonomy),
        options=settings | ({"ignore": projection.ignore} if projection.ignore else {}),
        unsupplied=_unsupplied(projection, source.absent, (), resolve == "context"),
    )
    return Part(Pipeline(source, projection, max_size), refs, info)


def open_converted(
    folder: PathLike,
    dst: IdSpace | PolicyLike | None = None,
    ids: str | None = None,
    split: str | Iterable[str] | None = None,
) -> list[Part]:
    """A folder that we wrote, as one part for each of its sources that has frames in `split`.

    Classes and ids are by default the folder's own. With another `dst`, `ids` is by default train.
    """
    source = Converted(folder)
    refs = choose_splits(source, list_frames(source, Tree([source.folder])), as_list(split))
    own = source.space
    if dst is None:
        target = own if ids in (None, own.ids) else IdSpace(own.policy, ids or own.ids, own.fold, own.stuff)
    else:
        target = dst if isinstance(dst, IdSpace) else IdSpace(dst, ids or "train")
    pipeline = Pipeline(source, Projection(source.taxonomy, target))
    parts = []
    for info in source.info.sources:
        if its_refs := [ref for ref in refs if source.origin(ref.key) is info]:
            unsupplied = _unsupplied(pipeline.projection, info.unsupplied, (), True)
            parts.append(Part(pipeline, its_refs, msgspec.structs.replace(info, unsupplied=unsupplied)))
    return parts


def _unsupplied(projection: Projection, absent: Collection[str], relabelled: Iterable[str], splits: bool) -> list[str]:
    """The target's classes that no pixel can get, where the data lacks the source's labels in `absent`."""
    present = [label for label in projection.source if label.name not in absent]
    routes = [projection.route(label.id) for label in present]
    routes += [projection.route(projection.source.void.id, relabel=name) for name in relabelled]
    if splits:
        routes += [projection.route(x.id, guess=rule.into) for x, rule in projection.open_splits() if x in present]
    supplied = {route.value for route in routes}
    return [category.name for value, category in projection.target.categories.items() if value not in supplied]


def policy_info(taxonomy: Taxonomy) -> PolicyInfo:
    return PolicyInfo(taxonomy.name, taxonomy.fingerprint, taxonomy.stored())


def as_list(value: Any) -> list[Any]:
    """Arguments that take several values also take one, or None."""
    if value is None:
        return []
    return [value] if isinstance(value, str | os.PathLike) else list(value)
