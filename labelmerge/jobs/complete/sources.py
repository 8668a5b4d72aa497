"""Opens a recipe's train frames for `complete`, and works out what a teacher can add to each source."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from labelmerge.copies.finder import CopyFinder
from labelmerge.core.completions import CompletedSource
from labelmerge.core.ego import ego_labels
from labelmerge.core.frame import FrameRef, ProjectedFrame, Segment
from labelmerge.datasets.notes import warn
from labelmerge.datasets.options import PathLike
from labelmerge.datasets.pipeline import Part, Pipeline
from labelmerge.errors import UsageError, suggest
from labelmerge.jobs.complete.choices import Choices
from labelmerge.jobs.complete.teacher import Teacher
from labelmerge.mixing.locking import record_draw
from labelmerge.mixing.parts import open_recipe
from labelmerge.transforms.complete import open_route
from labelmerge.transforms.resize import Shrink
from labelmerge.workers.pool import Workers


def open_train_frames(recipe: PathLike, workers: Workers) -> list[Part]:
    """Each train frame once, at its own size and as people labelled it. Nothing else is ever seen by a teacher."""
    opened = open_recipe(recipe, completed=False, finder=CopyFinder(workers, thorough=True))
    warn(record_draw(opened))
    parts = []
    for part in opened.parts:
        pipeline = replace(part.pipeline, steps=tuple(x for x in part.pipeline.steps if not isinstance(x, Shrink)))
        once = [ref for ref in part.refs if ref.key not in opened.originals]
        train, rest = ([ref for ref in once if (ref.split == "train") == wanted] for wanted in (True, False))
        parts.append(Part(pipeline, train, part.info, [*rest, *part.others]))
    return parts


def read_labels(pipeline: Pipeline, ref: FrameRef) -> ProjectedFrame:
    """With its instances if it has any, whatever the recipe's formats."""
    return pipeline.frame(ref, pipeline.source.has_instances(ref))


def named_parts(parts: Sequence[Part], names: Sequence[str]) -> list[Part]:
    """Those with these names, or all. A converted mix's name stands for all its sources."""
    known = [name for part in parts for name in (part.name, part.info.within) if name]
    for name in names:
        if name not in known:
            raise UsageError(f"the recipe has no source '{name}'. {suggest(name, known)}")
    return [part for part in parts if not names or part.name in names or part.info.within in names]


def plan_source(part: Part, teacher: Teacher) -> CompletedSource | None:
    """What the teacher would settle in a source, by the policies alone. None if it cannot change a pixel."""
    offered = Choices(part.pipeline, teacher)
    projection, has_instances = offered.projection, any(map(part.pipeline.source.has_instances, part.refs))
    labels = [label for label in projection.source if label.name not in part.pipeline.source.absent]
    segments = [Segment(label.id, label.thing and has_instances) for label in labels]
    segments += [Segment(label, may_be_ego=True) for label in ego_labels(projection)]
    if not any(offered[segment].codes.any() for segment in segments):
        return None
    routes = [(x.instance, open_route(x, projection), offered[x].classes) for x in segments]
    found = {value for *_, choices in routes for value in choices}
    still_hidden = {x for _, route, choices in routes if route for x in route.candidates - choices - {route.value}}
    as_objects = {value for is_object, _, choices in routes if is_object for value in choices}
    settled = [c for c in projection.target.categories.values() if c.id in found - still_hidden]
    crowds = [c.name for c in settled if c.thing and not c.single and c.id not in as_objects]
    taxonomy = part.pipeline.source.taxonomy
    return CompletedSource(part.name, taxonomy.name, taxonomy.fingerprint, [c.name for c in settled], crowds)
