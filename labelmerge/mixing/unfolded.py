"""Reads a source's frames as they are before a recipe's `fold` and `stuff`, for the filters by class and size."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from msgspec import structs

from labelmerge.core.ego import segment_route
from labelmerge.core.frame import Frame
from labelmerge.datasets.pipeline import Part, Pipeline
from labelmerge.policy import IdSpace, Projection
from labelmerge.transforms.splits import split_resolver


def without_stuff(part: Part) -> Pipeline:
    """Returns the part's pipeline with its `fold`, but with the objects of the classes under `stuff`."""
    was_folded = any(stage.fold for stage in part.info.earlier)
    return _with_fold(part, part.target.fold) if part.target.stuff or was_folded else part.pipeline


def unfolded(part: Part) -> Pipeline:
    """Returns the part's pipeline with neither `fold` nor `stuff`. All classes keep their ids."""
    if not part.target.fold:
        return without_stuff(part)
    pipeline, folded = _with_fold(part, {}), part.pipeline.projection
    # No step tells the halves of a split class apart if the fold joins them again.
    if pipeline.projection.open_splits() != folded.open_splits() and (
        step := split_resolver(pipeline.projection, part.info.options.get("resolve", "context"))
    ):
        pipeline = pipeline.with_step(step)
    return pipeline.with_step(_KeepConfirmedLabels(folded)) if part.info.completions else pipeline


def _with_fold(part: Part, fold: Mapping[str, str]) -> Pipeline:
    target = IdSpace(part.target.policy, part.target.ids, fold)
    if part.info.earlier and not part.is_as_stored:
        # A class that a folder's recipe folded others into is found whole, even if this target parts them again.
        info = structs.replace(part.info, earlier=[structs.replace(stage, fold={}) for stage in part.info.earlier])
        return replace(part.pipeline, projection=info.history(target).steps[-1])
    return replace(part.pipeline, projection=Projection(part.pipeline.projection.source, target))


@dataclass(frozen=True)
class _KeepConfirmedLabels:
    """Takes back the completions that only confirm a label's folded class, since they would hide its own class."""

    folded: Projection

    def __call__(self, frame: Frame) -> Frame:
        segments = (
            x._replace(completed=None) if x.completed == segment_route(x, self.folded).value else x
            for x in frame.segments
        )
        return replace(frame, segments=tuple(segments))
