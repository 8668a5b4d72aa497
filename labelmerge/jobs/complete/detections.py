"""Turns one frame's detections into objects and regions, after dropping duplicates and what a person has boxed."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from labelmerge.core.box_neighbours import BoxNeighbours
from labelmerge.core.boxes import ObjectBox
from labelmerge.core.class_tests import ClassTest
from labelmerge.core.completions import FIRST_CLASS, AddedBox
from labelmerge.core.frame import Certainty, ProjectedFrame, Segment
from labelmerge.core.objects import frame_boxes, is_bonnet
from labelmerge.jobs.complete.teacher import Detection, TeacherClass
from labelmerge.policy import Projection

LOWEST_SCORE = 0.05
"""The score below which detections are discarded."""
SAME_OBJECT = 0.5
"""The IoU from which two boxes of similar classes count as one object, as in scoring."""

_SAME_BOX = 0.8
"""The IoU from which two boxes count as one object whatever their classes."""
_PART_INSIDE, _PART_IOU = 0.8, 0.3
"""A box with this share inside a box of a similar class, and this IoU with it, is a part of that object.

An example is the person inside a box around rider and bicycle.
"""
_WITHIN_REGION = 0.5
_MARGIN = 0.006
"""The share of the frame's side by which regions grow, since boxes fit small things badly. 6 pixels at 1280x720."""


class Drawn(NamedTuple):
    """Describes something that a person has boxed or outlined."""

    box: ObjectBox
    segment: Segment
    value: int | None
    """The id of its class, or None if it is no object in the target."""
    ignored: tuple[int, ...]
    """The classes for which the box is an ignored region."""
    possible: frozenset[int]
    supercategory: str


class PossibleObject(NamedTuple):
    """Describes a place where a detector sees one object that may be of a class."""

    value: int
    detections: list[Detection]
    """The best detection, followed by its duplicates."""
    may_be_object: bool
    """Whether it may become an object. It may not if the detector prefers another class, or lacks this one."""

    @property
    def box(self) -> ObjectBox:
        return self.detections[0].box

    @property
    def score(self) -> float:
        return self.detections[0].score

    def region(self, lowest: float, size: tuple[int, int]) -> ObjectBox:
        """Returns the region to ignore: the box around all its detections that reach `lowest`, with a margin."""
        boxes, margin = [x.box for x in self.detections if x.score >= lowest], _MARGIN * math.sqrt(math.prod(size))
        left, top = min(x.left for x in boxes) - margin, min(x.top for x in boxes) - margin
        right, bottom = max(x.right for x in boxes) + margin, max(x.bottom for x in boxes) + margin
        return _cut(ObjectBox(left, top, right, bottom), size)


def drawn_boxes(frame: ProjectedFrame, projection: Projection) -> list[Drawn]:
    """Lists a frame's objects and ignored regions, and the boxes of classes that the target lacks."""
    routes = {id(segment): route for segment, route in zip(frame.segments, frame.routes, strict=True)}

    def drawn(box: ObjectBox, segment: Segment, value: int | None = None, ignored: tuple[int, ...] = ()) -> Drawn:
        supercategory = projection.source.by_id[segment.label].supercategory
        return Drawn(box, segment, value, ignored, routes[id(segment)].possible, supercategory)

    objects, regions = frame_boxes(frame, projection.target.things)
    found = [drawn(ObjectBox.of_bounds(one.bbox), one.segment, one.category_id) for one in objects]
    found += [drawn(ObjectBox.of_bounds(one.bbox), one.segment, None, one.category_ids) for one in regions]
    listed = {id(one.segment) for one in found}
    return found + [drawn(x.box, x) for x in frame.segments if x.box and id(x) not in listed]


def usable(detections: Iterable[Detection], size: tuple[int, int]) -> list[Detection]:
    """Returns the detections that may be of an object in the frame, cut at its border, the best first."""
    cut = (x._replace(box=_cut(x.box, size)) for x in detections if x.score >= LOWEST_SCORE)
    kept = (x for x in cut if x.box.visible_bounds(*size) and not is_bonnet(x.box, size))
    return sorted(kept, key=lambda x: (-x.score, x.number, x.box.left, x.box.top, x.box.right, x.box.bottom))


def candidates(
    value: int, detections: Sequence[Detection], classes: Sequence[TeacherClass], drawn: Sequence[Drawn]
) -> list[PossibleObject]:
    """Returns the objects that may be of a class and that no person has boxed. `detections` come from `usable`."""
    by_rank: dict[int, PossibleObject] = {}
    among_drawn, among_detections = BoxNeighbours([x.box for x in drawn]), BoxNeighbours([x.box for x in detections])
    for rank, detection in enumerate(detections):
        box, seen = detection.box, classes[detection.number]
        if value not in seen.candidates or any(_is_boxed(box, value, seen, drawn[n]) for n in among_drawn.near(box)):
            continue
        better = [other for other in among_detections.near(box) if other < rank]
        found = (by_rank[other] for other in better if other in by_rank)
        if first := next((one for one in found if one.box.iou(box) >= SAME_OBJECT), None):
            first.detections.append(detection)
            continue
        rivals = ((detections[other].box, classes[detections[other].number]) for other in better)
        is_disputed = any(_is_same(box, own, _are_alike(seen, x)) for own, x in rivals if x.value != value)
        by_rank[rank] = PossibleObject(value, [detection], seen.value == value and not is_disputed)
    return list(by_rank.values())


def _is_boxed(box: ObjectBox, value: int, seen: TeacherClass, drawn: Drawn) -> bool:
    if not (inside := box.shared_area(drawn.box) / box.area):
        return False
    if value in drawn.ignored and inside >= _WITHIN_REGION:
        return True
    is_alike = _are_alike(seen, drawn)
    is_part = is_alike and inside >= _PART_INSIDE and box.iou(drawn.box) >= _PART_IOU
    return is_part or _is_same(box, drawn.box, is_alike)


def _are_alike(seen: TeacherClass, other: TeacherClass | Drawn) -> bool:
    """Tells whether one object may get both names: a van is a car to some, and a truck to others."""
    return seen.supercategory == other.supercategory or not seen.candidates.isdisjoint(other.possible)


def _is_same(box: ObjectBox, other: ObjectBox, is_alike: bool) -> bool:
    return box.iou(other) >= (SAME_OBJECT if is_alike else _SAME_BOX)


def decide_boxes(
    frame: ProjectedFrame,
    projection: Projection,
    detections: Iterable[Detection],
    classes: Sequence[TeacherClass],
    tests: Mapping[int, ClassTest],
) -> tuple[list[AddedBox], Counter[int]]:
    """Returns the objects and regions to add, and the number of dropped detections by class."""
    detections, drawn = usable(detections, frame.size), drawn_boxes(frame, projection)
    offered = [x for value in tests for x in candidates(value, detections, classes, drawn)]
    rated = [(x, certainty) for x in offered if (certainty := _certainty(x, tests[x.value]))]
    objects = [x.box for x, certainty in rated if certainty == "sure"]
    added = list(_added_boxes(rated, objects, tests, frame.size))
    own = ((value, x.score) for x in detections if (value := classes[x.number].value) is not None and value in tests)
    dropped = Counter(FIRST_CLASS + value for value, score in own if score >= _lowest(tests[value]))
    return added, dropped - Counter(box.code for box in added)


def _added_boxes(
    rated: Iterable[tuple[PossibleObject, Certainty]],
    objects: Sequence[ObjectBox],
    tests: Mapping[int, ClassTest],
    size: tuple[int, int],
) -> Iterator[AddedBox]:
    among = BoxNeighbours(objects)
    for one, certainty in rated:
        if certainty == "sure" or not any(_is_same(one.box, objects[n], is_alike=False) for n in among.near(one.box)):
            box = one.box if certainty == "sure" else one.region(_lowest(tests[one.value]), size)
            yield AddedBox(FIRST_CLASS + one.value, certainty, (box.left, box.top, box.right, box.bottom))


def _certainty(candidate: PossibleObject, test: ClassTest) -> Certainty | None:
    if candidate.score < _lowest(test):
        return None
    if candidate.may_be_object and test.verdict != "unsure" and candidate.score >= (test.confidence or 0):
        return "sure"
    return "likely" if test.likely_from is not None and candidate.score >= test.likely_from else "unlikely"


def _lowest(test: ClassTest) -> float:
    return test.unsure_from or test.confidence or 0


def _cut(box: ObjectBox, size: tuple[int, int]) -> ObjectBox:
    edges = max(box.left, 0), max(box.top, 0), min(box.right, size[0]), min(box.bottom, size[1])
    left, top, right, bottom = (round(float(edge), 2) for edge in edges)
    return ObjectBox(left, top, right, bottom)
