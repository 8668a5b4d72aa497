"""Chooses what the built-in teacher trains on: which frames, which classes, and how many crops of each label."""

from __future__ import annotations

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from labelmerge.core.frame import FrameRef, ProjectedFrame
from labelmerge.core.mask_hashes import label_hash
from labelmerge.core.sampling import in_turns
from labelmerge.datasets.pipeline import Part, Pipeline
from labelmerge.errors import DataError, option
from labelmerge.files.images import check_image
from labelmerge.jobs.complete.choices import own_classes
from labelmerge.jobs.complete.held_back import frame_name, held_back, photograph_hash
from labelmerge.jobs.complete.teacher import ModelTeacher, TeacherClass, Unused
from labelmerge.policy import IdSpace, Projection
from labelmerge.policy.taxonomy import VOID
from labelmerge.workers.pool import Failure, Workers, failed

OTHER = -1
"""The teacher's class for things that the target has no class for, such as the bins in a catch-all label."""

_CANDIDATES = 10  # frames whose labels are read, for each that is trained on
_SMALL_SHARE = 1 / 350  # regions below this share of a frame are all sampled equally densely
_MOST_EMPHASIS = 7.0
_HIDDEN_EMPHASIS = 5.0  # a further factor for a hidden class, since a crop of paint shows road too


class LabelClasses(NamedTuple):
    """Holds a label's default class and the classes that the label allows, as ids of the target."""

    default: int | None
    allowed: frozenset[int]

    def without(self, own: frozenset[int]) -> LabelClasses:
        """Returns this without the other classes that the source has labels of its `own` for.

        A source with a label for road rarely gives road pixels another label, even one that may hold road. If all such
        labels were allowed to be road, markings would never be learnt.
        """
        if self.default is None or self.default == OTHER:
            return self
        return LabelClasses(self.default, self.allowed - own | {self.default})


class TrainingFrame(NamedTuple):
    pipeline: Pipeline
    ref: FrameRef
    shares: dict[LabelClasses, float]
    """The share of the frame's pixels that each label covers."""
    own: frozenset[int] = frozenset()
    """The classes that the frame's source labels itself, and that have been removed from the other labels' sets."""


def segment_classes(frame: ProjectedFrame, pipeline: Pipeline) -> list[LabelClasses | None]:
    """Returns the classes that each segment allows, or None if nobody labelled it or the recipe ignores it."""
    projection = pipeline.taught
    found: list[LabelClasses | None] = []
    for segment, route in zip(frame.segments, frame.routes, strict=True):
        label, is_set_aside = projection.source.by_id[segment.label], segment.guess == VOID or segment.may_be_ego
        if route.category:
            found.append(LabelClasses(route.value, route.candidates))
        elif route.candidates:
            found.append(LabelClasses(None, route.candidates))
        elif label.id == projection.source.void.id or label.name in projection.ignore or is_set_aside:
            found.append(None)
        else:
            found.append(LabelClasses(OTHER, route.possible | {OTHER}))
    return found


@dataclass(frozen=True)
class TrainingPlan:
    """Holds the frames to train on, and the classes that their labels allow."""

    frames: list[TrainingFrame]
    classes: list[int]
    """The classes that are some label's default. No other class can be learnt."""
    sets: dict[LabelClasses, frozenset[int]]
    """The classes that the loss accepts for each label."""
    emphasis: dict[LabelClasses, float]
    """Each label's weight when crops are sampled. It is over 1 for labels that show a class which others hide."""
    checksum: str = ""
    unused: Unused = field(default_factory=dict)
    frame_marks: list[str] = field(default_factory=list)
    """The names and photograph marks of the frames, which must not serve to test the teacher."""

    @classmethod
    def of(cls, frames: list[TrainingFrame]) -> TrainingPlan:
        shares = Counter[LabelClasses]()
        for frame in frames:
            shares.update(frame.shares)
        taught = {label.default for label in shares if label.default is not None}
        sets = {label: _accepted(label, taught, list(shares)) for label in shares}
        at_stake = {
            value: sum(shares[label] for label, own in sets.items() if value in own and len(own) > 1)
            for value in taught - {OTHER}
        }
        most = max(at_stake.values(), default=0) or 1
        hidden = {value for label, own in sets.items() if len(own) > 1 for value in own - {label.default}}
        by_class = {
            value: 1 + (_MOST_EMPHASIS * (_HIDDEN_EMPHASIS if value in hidden else 1) - 1) * math.sqrt(stake / most)
            for value, stake in at_stake.items()
        }
        emphasis = {label: by_class.get(min(own), 1) if len(own) == 1 else 1 for label, own in sets.items() if own}
        return cls(frames, sorted(taught), sets, emphasis)

    @property
    def has_choices(self) -> bool:
        return any(len(own) > 1 for own in self.sets.values())

    def weights(self, frame: TrainingFrame) -> dict[LabelClasses, float]:
        """Returns each label's relative number of crops. Small labels get more than their share of the pixels."""
        return {
            label: self.emphasis[label] * share / math.sqrt(max(share, _SMALL_SHARE))
            for label, share in frame.shares.items()
            if label in self.emphasis
        }


def _accepted(label: LabelClasses, taught: set[int], present: Sequence[LabelClasses]) -> frozenset[int]:
    """Returns the classes that the loss accepts for a label.

    A class is dropped if every label with the same default allows it. If every `car` may be a van, calling all of them
    vans would cost nothing, so they have to count as cars.
    """
    allowed = label.allowed & taught
    if label.default in (None, OTHER):
        return allowed
    alike = [other.allowed for other in present if other.default == label.default]
    return frozenset(c for c in allowed if c == label.default or any(c not in other for other in alike))


def untrained_teacher(plan: TrainingPlan, target: IdSpace) -> ModelTeacher:
    """Returns a teacher that has only the planned classes, to check before training what it can complete."""
    projection = Projection(target.taxonomy, target)
    labels = [target.labels[target.ignore if value == OTHER else value] for value in plan.classes]
    return ModelTeacher("", "", [TeacherClass.of(label, projection) for label in labels], unused=plan.unused)


def plan_training(parts: Sequence[Part], count: int, workers: Workers, skip_bad: bool) -> TrainingPlan:
    """Plans training on up to `count` frames that have a photograph, chosen so that they cover every label."""
    for part in parts:
        part.pipeline.source.require_masks()
    queues = [
        [(number, ref) for ref in sorted(part.refs, key=lambda ref: _digest(ref.key)) if ref.image]
        for number, part in enumerate(parts)
    ]
    items = in_turns(queues)[: _CANDIDATES * count]
    pipelines = [part.pipeline for part in parts]
    frames, stamps, failures = [], {}, []
    for (number, ref), result in zip(items, workers.map(_MeasureShares(pipelines), items), strict=True):
        if isinstance(result, Failure):
            failures.append(result)
        elif result[0]:
            frames.append(TrainingFrame(pipelines[number], ref, result[0]))
            stamps[ref.key] = result[1]
    if failures and not skip_bad:
        raise failed(failures, f"Fix that, or pass {option('skip_bad', True)}.")
    if not frames:
        fix = f"Add the photographs to `root`, or give predictions as {option('pred')}."
        raise DataError("no train frame has both labels and a photograph, so no teacher can be trained", fix=fix)
    unused = _unused_classes(frames)
    own = {id(pipeline): own_classes(pipeline, unused) for pipeline in pipelines}
    for_test = held_back(parts, unused)
    frames = [frame for frame in frames if frame.ref.key not in for_test] or frames
    chosen = _most_varied([_narrowed(frame, own[id(frame.pipeline)]) for frame in frames], count)
    checksum = _digest(f"{[stamps[frame.ref.key] for frame in chosen]} {unused}")
    owners = {id(part.pipeline): part for part in parts}
    marks = {mark for x in chosen for mark in (frame_name(owners[id(x.pipeline)], x.ref), photograph_hash(x.ref))}
    return replace(TrainingPlan.of(chosen), checksum=checksum, unused=unused, frame_marks=sorted(marks))


def _unused_classes(frames: Sequence[TrainingFrame]) -> Unused:
    """Returns, for each source, the classes that its policy lists but none of these frames has.

    A policy may list markings that nobody painted. The source's road then hides them, as any other road does.
    """
    unused = {}
    for name, pipeline in {frame.pipeline.projection.source.name: frame.pipeline for frame in frames}.items():
        seen = {x.default for frame in frames if frame.pipeline.projection.source.name == name for x in frame.shares}
        categories = pipeline.projection.target.categories
        unused[name] = sorted(categories[value].name for value in own_classes(pipeline, {}) - seen)
    return unused


def _narrowed(frame: TrainingFrame, own: frozenset[int]) -> TrainingFrame:
    shares: dict[LabelClasses, float] = defaultdict(float)
    for label, share in frame.shares.items():
        shares[label.without(own)] += share
    return frame._replace(shares=dict(shares), own=own)


def _most_varied(frames: list[TrainingFrame], count: int) -> list[TrainingFrame]:
    """Picks `count` frames, each time the one whose labels have been seen least. Every source gives one first."""
    if len(frames) <= count:
        return frames
    emphasis, seen, left = TrainingPlan.of(frames).emphasis, Counter[LabelClasses](), dict(enumerate(frames))
    chosen: list[TrainingFrame] = []
    for _ in range(count):
        worth = {label: weight / (1 + seen[label]) for label, weight in emphasis.items()}
        taken = {id(frame.pipeline) for frame in chosen}
        gains = {
            number: (id(frame.pipeline) not in taken, sum(worth.get(label, 0) for label in frame.shares))
            for number, frame in left.items()
        }
        chosen.append(left.pop(max(gains, key=gains.__getitem__)))
        seen.update(list(chosen[-1].shares))
    return chosen


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


@dataclass(frozen=True)
class _MeasureShares:
    pipelines: list[Pipeline]

    def __call__(self, item: tuple[int, FrameRef]) -> tuple[dict[LabelClasses, float], str]:
        """Returns the share of each label in a frame, and a checksum of what training would see of the frame."""
        pipeline, ref = self.pipelines[item[0]], item[1]
        frame, shares = pipeline.frame(ref, instances=False), Counter[LabelClasses]()
        for label, area in zip(segment_classes(frame, pipeline), frame.areas, strict=True):
            if label and area:
                shares[label] += area
        assert ref.image
        check_image(ref.image, frame.source_size)
        told = [(label.default, sorted(label.allowed), area) for label, area in shares.items()]
        stamp = _digest(f"{label_hash(frame)} {told} {hashlib.sha256(ref.image.read_bytes()).hexdigest()}")
        return {label: area / math.prod(frame.size) for label, area in shares.items()}, stamp
