"""Counts one frame on a worker, and adds the frames up in the parent."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from labelmerge.core.frame import FrameRef, ProjectedFrame
from labelmerge.core.mask_hashes import class_hash, scene_hash, scenery
from labelmerge.core.objects import frame_objects, has_no_masks
from labelmerge.datasets.pipeline import Pipeline
from labelmerge.jobs.audit.result import SIZE_EDGES, DecidedBy
from labelmerge.outputs.base import Settings
from labelmerge.outputs.registry import choosy_outputs
from labelmerge.transforms.complete import is_model_labelled

_AREA_EDGES = [side * side for side in SIZE_EDGES]

FlowKey = tuple[int, int, frozenset[int], DecidedBy]
"""Identifies a flow of pixels: the source label, the value it got, the classes it may be, and what decided that."""
MaskHashes = tuple[int | None, int | None]
"""The hashes of a mask in its own labels and in the target's classes. A blank mask has none."""


class BoxCounts(NamedTuple):
    """Holds a frame's boxes that have no masks."""

    objects: list[tuple[int, float]]
    """The class and area of each object."""
    ignored: list[int]
    """The source label of each ignored region."""
    dropped: list[int]
    """The source label of each box that the target drops."""


class FrameCounts(NamedTuple):
    flow: dict[FlowKey, int]
    pixels: dict[int, int]
    """The pixels of each class. A class that has only boxes, or only painted boxes that others cover, has 0."""
    instances: list[tuple[int, int]] | None
    """The class and area of each instance, or None if the frame has no instances."""
    crowds: dict[int, int]
    hashes: MaskHashes
    notes: dict[str, int]
    boxes: BoxCounts
    left_out_of: tuple[str, ...] = ()
    """The formats that keep the frame out of their lists."""


class CountFrame:
    """Counts one frame as the panoptic output would: at most one crowd for each class, and one ego vehicle."""

    def __init__(self, pipeline: Pipeline, has_boxes: bool, formats: Sequence[str] = ()) -> None:
        """Sets up the task. If the source `has_boxes`, an unpainted frame counts as having no mask, not as ignored."""
        self.pipeline, self.has_boxes = pipeline, has_boxes
        self.scenery = scenery(pipeline.source.taxonomy)
        target = pipeline.projection.target
        settings = Settings(target, tuple(formats), (pipeline.projection,))
        self.choosy = choosy_outputs(settings) if target.things else {}

    def __call__(self, ref: FrameRef) -> FrameCounts:
        with_instances = self.pipeline.source.has_instances(ref)
        frame = self.pipeline.frame(ref, with_instances)
        flow: dict[FlowKey, int] = {}
        pixels: dict[int, int] = {}
        crowds: dict[int, int] = {}
        singles: dict[int, int] = {}
        instances = []
        boxes = self._boxes(frame)
        only_boxes = (self.has_boxes or any(boxes)) and self._has_no_labelled_pixel(frame)
        for index in frame.present:
            segment, route, area = frame.segments[index], frame.routes[index], 0 if only_boxes else frame.areas[index]
            step: DecidedBy = "relabel" if segment.relabel else "split rule" if segment.guess else "policy"
            step = "ego rule" if segment.may_be_ego else step
            step = "model" if is_model_labelled(segment, route, self.pipeline.projection) else step
            path = (segment.label, route.value, route.candidates, step)
            flow[path] = flow.get(path, 0) + area
            if (category := route.category) is None or segment.outline == "none":
                continue
            pixels[category.id] = pixels.get(category.id, 0) + area
            if not category.thing:
                continue
            if category.single:
                singles[category.id] = singles.get(category.id, 0) + area
            elif segment.instance:
                instances.append((category.id, area))
            else:
                crowds[category.id] = crowds.get(category.id, 0) + area
        instances += singles.items()
        pixels = dict.fromkeys((value for value, _ in boxes.objects), 0) | pixels
        own, notes = scene_hash(frame, self.scenery), dict(frame.notes)
        hashes = own, own and class_hash(frame)
        left_out = tuple(name for name, output in self.choosy.items() if output.leaves_out(frame))
        return FrameCounts(flow, pixels, instances if with_instances else None, crowds, hashes, notes, boxes, left_out)

    def _has_no_labelled_pixel(self, frame: ProjectedFrame) -> bool:
        return has_no_masks(frame, self.pipeline.source.taxonomy) and frame.ignored_pixels == sum(frame.areas)

    def _boxes(self, frame: ProjectedFrame) -> BoxCounts:
        if not (boxed := [segment for segment in frame.segments if segment.outline == "none"]):
            return BoxCounts([], [], [])
        objects, ignored = frame_objects(frame, self.pipeline.projection.target.things)
        kept = {id(one.segment) for one in objects} | {id(one.segment) for one in ignored}
        return BoxCounts(
            [(one.category_id, one.area) for one in objects if one.segment.outline == "none"],
            [one.segment.label for one in ignored if one.segment.outline == "none"],
            [segment.label for segment in boxed if id(segment) not in kept],
        )


@dataclass(slots=True)
class ClassTally:
    pixels: int = 0
    frames: int = 0
    frames_with_pixels: int = 0
    pixels_of_its_frames: int = 0
    instance_pixels: int = 0
    crowds: int = 0
    crowd_pixels: int = 0
    boxes: int = 0
    box_area: float = 0
    sizes: list[int] = field(default_factory=lambda: [0] * (len(SIZE_EDGES) + 1))

    def merge(self, other: ClassTally) -> None:
        self.pixels += other.pixels
        self.frames += other.frames
        self.frames_with_pixels += other.frames_with_pixels
        self.pixels_of_its_frames += other.pixels_of_its_frames
        self.instance_pixels += other.instance_pixels
        self.crowds += other.crowds
        self.crowd_pixels += other.crowd_pixels
        self.boxes += other.boxes
        self.box_area += other.box_area
        self.sizes = [mine + theirs for mine, theirs in zip(self.sizes, other.sizes, strict=True)]


@dataclass
class Tally:
    """Holds the sums over some frames. Its size does not depend on the number of frames."""

    frames: int = 0
    frames_with_instances: int = 0
    frames_without_masks: int = 0
    pixels: int = 0
    classes: defaultdict[int, ClassTally] = field(default_factory=lambda: defaultdict(ClassTally))
    flow: Counter[FlowKey] = field(default_factory=Counter)
    notes: Counter[str] = field(default_factory=Counter)
    ignored_regions: Counter[int] = field(default_factory=Counter)
    dropped_boxes: Counter[int] = field(default_factory=Counter)

    @property
    def ignored_pixels(self) -> int:
        return self.pixels - sum(counted.pixels for counted in self.classes.values())

    def add(self, frame: FrameCounts) -> None:
        size, classes = sum(frame.flow.values()), self.classes
        self.frames += 1
        self.frames_without_masks += not size
        self.pixels += size
        self.flow.update(frame.flow)
        if frame.notes:
            self.notes.update(frame.notes)
        for value, pixels in frame.pixels.items():
            counted = classes[value]
            counted.pixels += pixels
            counted.frames += 1
            counted.frames_with_pixels += pixels > 0
            counted.pixels_of_its_frames += size if pixels else 0
        if any(frame.boxes):
            self._add_boxes(frame.boxes)
        if frame.instances is None:
            return
        self.frames_with_instances += 1
        for value, area in frame.instances:
            counted = classes[value]
            counted.instance_pixels += area
            counted.sizes[bisect_right(_AREA_EDGES, area)] += 1
        for value, area in frame.crowds.items():
            classes[value].crowds += 1
            classes[value].crowd_pixels += area

    def _add_boxes(self, boxes: BoxCounts) -> None:
        self.ignored_regions.update(boxes.ignored)
        self.dropped_boxes.update(boxes.dropped)
        for value, area in boxes.objects:
            counted = self.classes[value]
            counted.boxes += 1
            counted.box_area += area
            counted.sizes[bisect_right(_AREA_EDGES, area)] += 1


def merged(tallies: Iterable[Tally]) -> Tally:
    """Adds tallies up. Label ids of different sources collide, so only the target side of their `flow` is valid."""
    total = Tally()
    for tally in tallies:
        total.frames += tally.frames
        total.frames_with_instances += tally.frames_with_instances
        total.frames_without_masks += tally.frames_without_masks
        total.pixels += tally.pixels
        total.flow.update(tally.flow)
        total.notes.update(tally.notes)
        total.ignored_regions.update(tally.ignored_regions)
        total.dropped_boxes.update(tally.dropped_boxes)
        for value, counted in tally.classes.items():
            total.classes[value].merge(counted)
    return total
