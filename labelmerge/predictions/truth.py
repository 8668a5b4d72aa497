"""Prepares a ground truth for scoring: its frames by source, its classes, and what it can tell apart."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from labelmerge.core.frame import FrameRef
from labelmerge.datasets.pipeline import Part, Pipeline
from labelmerge.encodings.coco import CocoCategory
from labelmerge.policy import IdSpace, PolicyLike, Taxonomy
from labelmerge.policy.names import name_key
from labelmerge.predictions.numbering import PredictedIds
from labelmerge.scoring.boxes import true_rows
from labelmerge.scoring.classes import Classes, IdTable, ScoredAs, frame_table, scored_space, truth_table
from labelmerge.scoring.fold import TruthLimits, by_id
from labelmerge.scoring.masks import frame_mask
from labelmerge.scoring.overlaps import Array, Mask


class MaskReader(Protocol):
    """Reads one frame as a mask. It is sent to the workers."""

    def __call__(self, ref: FrameRef, /) -> Mask: ...


@dataclass(frozen=True)
class PipelineReader:
    """Reads a source's frames as `convert` does."""

    pipeline: Pipeline
    instances: bool

    def __call__(self, ref: FrameRef) -> Mask:
        frame = self.pipeline.frame(ref, self.instances)
        return frame_mask(frame)._replace(notes=self.pipeline.source.warnings(frame))

    def boxes(self, ref: FrameRef) -> tuple[Array, tuple[int, int], Mapping[str, int]]:
        """Returns the rows of a frame's boxes, its size, and its source's warnings about it."""
        frame = self.pipeline.frame(ref, self.instances)
        return (
            true_rows(frame, self.pipeline.projection.target.things),
            frame.size,
            self.pipeline.source.warnings(frame),
        )


@dataclass(frozen=True)
class TruthPart:
    """Holds the frames of one source."""

    name: str
    frames: list[FrameRef]
    read: MaskReader
    limits: TruthLimits | None = None

    def unscored(self, space: IdSpace | None) -> list[str]:
        """Returns the classes that the source cannot label."""
        return self.limits.unscored(space) if self.limits and space else []

    def unboxed(self, space: IdSpace | None) -> list[str]:
        """Returns the things of which the source lists no objects, or only some."""
        return self.limits.unboxed(space) if self.limits and space else []

    def without_instances(self, space: IdSpace | None) -> list[str]:
        """Returns the classes of which the source has no instances."""
        return self.limits.without_instances(space) if self.limits and space else []


@dataclass(frozen=True)
class Truth:
    origin: str
    classes: Classes
    space: IdSpace | None
    """The ids of the classes, or None if they are a file's own categories and belong to no policy."""
    table: IdTable
    parts: list[TruthPart]
    has_instances: bool = True
    splits: Sequence[str] = ()
    own_ids: PredictedIds | None = None
    """The meaning of the ids in the ground truth's files, or in those that its recipe writes. A download has none."""
    categories: Sequence[CocoCategory] = ()
    other_sources: Sequence[str] = ()
    """The sources that are left out, if the ground truth is a subset of a mix."""
    regions: Mapping[int, frozenset[int]] = field(default_factory=dict)
    """For each id of a COCO file that gets no single class, the positions of the things that such a box may hold."""
    crowds_by_place: bool = False
    """Whether the listed crowds have masks that labelmerge painted, which box AP splits into places."""
    _folds: dict[Taxonomy, list[dict[str, ScoredAs]]] = field(default_factory=dict)

    @classmethod
    def of_parts(
        cls, origin: str, parts: Sequence[Part], with_instances: Collection[str] = (), dst: PolicyLike | None = None
    ) -> Truth:
        """Makes a ground truth of sources that share one target, scored in the train classes of that or of `dst`.

        `with_instances` names the sources whose instances are read.
        """
        target = parts[0].target
        space, limits = scored_space(target, dst), [TruthLimits.of_source(part.info, target) for part in parts]
        classes = Classes.of(space)
        table = dict(frame_table(truth_table(target, space, classes)))
        for value, category in target.categories.items():  # written frames have no instances of their target's stuff
            if not category.thing and classes.thing[table[value].position]:
                table[value] = table[value]._replace(thing=False)
        own = [
            TruthPart(part.name, part.refs, PipelineReader(part.pipeline, part.name in with_instances), its_limits)
            for part, its_limits in zip(parts, limits, strict=True)
        ]
        splits = list(dict.fromkeys(ref.split for part in parts for ref in part.refs))
        return cls(origin, classes, space, table, own, bool(with_instances), splits)

    @cached_property
    def frames(self) -> list[FrameRef]:
        return [frame for part in self.parts for frame in part.frames]

    @cached_property
    def part_of_frame(self) -> list[int]:
        """Returns, for each of `frames`, the index of its source in `parts`."""
        return [index for index, part in enumerate(self.parts) for _ in part.frames]

    @property
    def source(self) -> str:
        """Returns the name that a mix would put before the keys, if there is only one source."""
        return self.parts[0].name if len(self.parts) == 1 else ""

    def unscored(self, parts: Sequence[TruthPart]) -> list[str]:
        """Returns the classes that none of these sources can label."""
        each = [part.unscored(self.space) for part in parts]
        return [name for name in each[0] if name in self.classes.names and all(name in names for names in each)]

    def tables(self, ids: PredictedIds) -> list[IdTable]:
        """Returns, for each source, the table of what each predicted id is scored as."""
        if ids.taxonomy not in self._folds:
            self._folds[ids.taxonomy] = [self._fold(part, ids.taxonomy) for part in self.parts]
        return [by_id(folded, ids.labels) for folded in self._folds[ids.taxonomy]]

    def _fold(self, part: TruthPart, taxonomy: Taxonomy) -> dict[str, ScoredAs]:
        if part.limits and self.space:
            return part.limits.fold(taxonomy, self.space, self.classes)
        positions = {name_key(name): position for position, name in enumerate(self.classes.names)}
        return {x.name: ScoredAs(positions.get(name_key(x.name), self.classes.void)) for x in taxonomy}
