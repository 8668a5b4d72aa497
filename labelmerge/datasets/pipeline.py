"""Takes a dataset's files to projected frames. Every command and library call reads frames this way."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

from msgspec import structs

from labelmerge.core.converted_folder import ConvertedFolder
from labelmerge.core.dataset_info import SourceInfo
from labelmerge.core.frame import Frame, FrameRef, ProjectedFrame
from labelmerge.core.leaks import Leak
from labelmerge.core.tracks import with_track_ids
from labelmerge.datasets.origins import describe_objects, reconverted_info, stored_objects, stored_regions
from labelmerge.policy import IdSpace, Projection
from labelmerge.sources.base import Source
from labelmerge.transforms.derive import DeriveObjects
from labelmerge.transforms.ego import MarkEgo
from labelmerge.transforms.project import project
from labelmerge.transforms.relabel_plan import count_relabels
from labelmerge.transforms.resize import Shrink

Step: TypeAlias = Callable[[Frame], Frame]


@dataclass(frozen=True)
class Pipeline:
    """Reads a frame, runs the steps on it and projects it to the target. Workers get a pickled copy."""

    source: Source
    projection: Projection
    steps: tuple[Step, ...] = ()
    train_projection: Projection | None = None
    """The projection with a recipe's `ignore`, which changes what is taught but never what is scored."""
    renamed: str = ""
    """The source's name in a mix, if that is not its own. It keeps the track ids of the mix's sources apart."""

    def frame(self, ref: FrameRef, instances: bool = True) -> ProjectedFrame:
        """Reads and projects one frame. Without `instances`, only the semantic content is sure to be right."""
        frame = self.source.read(ref, self.reads_instances(ref, instances))
        frame = with_track_ids(frame, None if self.source.converted else self.source.asked_for, self.renamed)
        for step in self.steps:
            frame = step(frame)
        return project(frame, self.taught if ref.split == "train" else self.projection)

    def full_frame(self, ref: FrameRef) -> ProjectedFrame:
        """Reads and projects one frame, with its instances if its source has any."""
        return self.frame(ref, self.source.has_instances(ref))

    @property
    def taught(self) -> Projection:
        """Returns the projection of the train frames."""
        return self.train_projection or self.projection

    @property
    def max_size(self) -> int | None:
        return next((step.max_size for step in self.steps if isinstance(step, Shrink)), None)

    @property
    def derives_objects(self) -> bool:
        return any(isinstance(step, DeriveObjects) for step in self.steps)

    def with_step(self, step: Step) -> Pipeline:
        """Returns the pipeline with one more step, which runs last but before scaling."""
        return replace(self, steps=tuple(sorted((*self.steps, step), key=lambda one: isinstance(one, Shrink))))

    def reads_instances(self, ref: FrameRef, instances: bool) -> bool:
        if instances and self.derives_objects:
            return self.source.has_instances(ref)  # masks of classes are enough
        if ref.relabels or (instances and self._keeps_instances):
            return True
        return (instances or any(isinstance(step, MarkEgo) for step in self.steps)) and self.source.has_instances(ref)

    @cached_property
    def _keeps_instances(self) -> bool:
        """Tells whether any label may become a class of the target whose objects have to be told apart."""
        things = {value for value, one in self.projection.target.categories.items() if one.thing and not one.single}
        routes = (self.projection.route(label.id) for label in self.projection.source)
        return any(things & {route.value, *route.candidates} for route in routes)


@dataclass(frozen=True)
class Part:
    """Holds the chosen frames of one source. A conversion has one part, and a mix has several."""

    pipeline: Pipeline
    refs: list[FrameRef]
    info: SourceInfo
    others: Sequence[FrameRef] = ()
    """The dataset's frames that were not chosen. A name that fits one of those too is ambiguous."""
    leaks: Sequence[Leak] = ()
    """The frames that were left out of train because val or test has them."""

    @property
    def name(self) -> str:
        return self.info.name

    @property
    def target(self) -> IdSpace:
        return self.pipeline.projection.target

    @property
    def folder(self) -> ConvertedFolder | None:
        """Returns the converted folder that the frames are read from, if any."""
        return self.pipeline.source.converted

    @property
    def is_as_stored(self) -> bool:
        """Tells whether the frames are a converted folder's, in its own classes and ids, and changed by no step."""
        return self.folder is not None and self.target is self.folder.space and not self.pipeline.steps

    def by_origin(self) -> list[Part]:
        """Splits a part from `open_part` into one for each original dataset. A converted mix holds several."""
        if not (folder := self.folder):
            return [self]
        parts: list[Part] = []
        for origin in folder.info.sources:
            refs = [ref for ref in self.refs if ref.origin and ref.origin.source == origin.name]
            leaks = [leak for leak in self.leaks if leak.frame.origin and leak.frame.origin.source == origin.name]
            # A folder that has lost all its frames keeps one part, which says why.
            if refs or leaks or (self.info.notes and not (self.refs or self.leaks or parts)):
                notes = {} if parts else self.info.notes
                if self.is_as_stored:
                    info, pipeline = structs.replace(origin, notes=origin.notes | notes), self.pipeline
                    stored = stored_objects(origin, folder), stored_regions(origin, folder)
                    if stored != (origin.objects, origin.regions):
                        info = describe_objects(info, info.history(self.target), *stored)
                else:
                    run = structs.replace(self.info, relabelled=count_relabels(refs), notes=notes)
                    info, history = reconverted_info(origin, folder, run, self.target)
                    taught = info.history(self.target, train=True).steps[-1] if info.ignores_labels else None
                    pipeline = replace(self.pipeline, projection=history.steps[-1], train_projection=taught)
                others = [ref for ref in self.others if ref.origin and ref.origin.source == origin.name]
                parts.append(Part(pipeline, refs, info, others, leaks))
        return parts
