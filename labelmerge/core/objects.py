"""Decides what a detector learns from a frame: its objects, and the regions in which it must learn nothing."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

import msgspec
from msgspec import structs

from labelmerge.core.boxes import Bounds, ObjectBox, polygon_area
from labelmerge.core.frame import Frame, ProjectedFrame, Segment
from labelmerge.masks.places import places_of_values
from labelmerge.policy import Route, Taxonomy

MEDIUM_SIDE, LARGE_SIDE = 32, 96
"""The square roots of the areas at which COCO's medium and large objects begin."""


class FrameObject(msgspec.Struct, gc=False):
    """Describes one object of a thing class."""

    category_id: int
    bbox: Bounds
    """The object's drawn box, cut at the image's border, or else the box around its pixels."""
    area: float
    """The area of the object's mask, or else of its box."""
    segment: Segment
    panoptic_id: int = 0
    """The id of the object's pixels in the frame's panoptic table, or 0 if it has no pixels."""


class IgnoredRegion(msgspec.Struct, gc=False):
    """Describes a region that detectors ignore: a crowd, a flagged or undecided object, or an unlabelled place."""

    category_ids: tuple[int, ...]
    """The thing classes that the region may hold. For those classes it is neither an object nor background."""
    bbox: Bounds
    area: float
    segment: Segment
    panoptic_id: int = 0


class FrameObjects(NamedTuple):
    objects: list[FrameObject]
    ignored: list[IgnoredRegion]


def frame_objects(frame: ProjectedFrame, things: Collection[int]) -> FrameObjects:
    """Returns a frame's objects and ignored regions.

    Those with a drawn box come first, in the source's order. Those with only a mask follow, by class. `things` are the
    ids of the target's classes that have instances. A class's painted crowds are one region, as in COCO, so whoever
    goes by the boxes alone takes `frame_boxes`.
    """
    found = FrameObjects([], [])
    rows = zip(frame.segments, frame.routes, strict=True)
    has_masks = any(x.outline != "none" and (route.value in things or x.instance) for x, route in rows)
    panoptic_ids = frame.panoptic_table.tolist() if has_masks else [0] * len(frame.segments)
    _add_boxes(found, frame, things, panoptic_ids)
    if has_masks:
        _add_masks(found, frame, things, panoptic_ids)
    _add_unknown_places(found, frame, things)
    return found


def frame_boxes(frame: ProjectedFrame, things: Collection[int]) -> FrameObjects:
    """Returns a frame's objects and ignored regions, for a reader who sees their boxes and no masks."""
    objects, ignored = frame_objects(frame, things)
    return FrameObjects(objects, regions_by_place(frame, ignored))


def regions_by_place(frame: ProjectedFrame, ignored: Sequence[IgnoredRegion]) -> list[IgnoredRegion]:
    """Replaces each painted crowd by a region for each place that it is painted in.

    One box around all the traffic signs of a frame would forgive, or hide, everything between them.
    """
    if not (crowds := {x.panoptic_id for x in ignored if x.panoptic_id and not x.segment.box}):
        return list(ignored)
    rows = zip(frame.panoptic_table.tolist(), frame.segments, strict=True)
    painted = frame.runs.map([number if number in crowds and not x.box else 0 for number, x in rows])
    places, regions = places_of_values(painted, max(crowds) + 1), []
    for region in ignored:
        if region.segment.box or not region.panoptic_id:
            regions.append(region)
        else:
            regions += [structs.replace(region, bbox=bbox, area=area) for bbox, area in places[region.panoptic_id]]
    return regions


def has_no_masks(frame: Frame, taxonomy: Taxonomy) -> bool:
    """Tells whether nothing is painted in a frame of this source, as in a detection dataset."""
    blank = taxonomy.void.id, taxonomy.unpainted.id
    return all(segment.label in blank for segment, area in zip(frame.segments, frame.areas, strict=True) if area)


def is_backdrop(bounds: Bounds, size: tuple[int, int]) -> bool:
    """Tells whether a painted area is the rest of the frame, or a bonnet, and not a part of the scene."""
    left, top, across, down = bounds
    width, height = size
    spans_frame = across > 0.9 * width and (top < 0.05 * height or top + down > 0.95 * height)
    return spans_frame or is_bonnet(ObjectBox(left, top, left + across, top + down), size)


def is_bonnet(box: ObjectBox, size: tuple[int, int]) -> bool:
    """Tells whether a box is flat and spans most of the lower edge, as the camera's own vehicle does."""
    width = box.right - box.left
    return width > 0.6 * size[0] and box.bottom > 0.95 * size[1] and width > 2.5 * (box.bottom - box.top)


def _add_boxes(found: FrameObjects, frame: ProjectedFrame, things: Collection[int], panoptic_ids: list[int]) -> None:
    width, height = frame.size
    for index, (segment, route) in enumerate(zip(frame.segments, frame.routes, strict=True)):
        if not (box := segment.box) or (route.category and route.value not in things):
            continue
        if not (bbox := box.visible_bounds(width, height)):
            continue
        area = polygon_area(box.visible(width, height)) if box.turn else bbox[2] * bbox[3] * segment.filled
        if segment.outline == "mask":
            area = frame.areas[index] or area
        if segment.instance and route.category:
            found.objects.append(FrameObject(route.value, bbox, area, segment, panoptic_ids[index]))
        elif (held := _things_held(frame, index, route, things)) and not _is_unknown_backdrop(frame, index, bbox):
            found.ignored.append(IgnoredRegion(held, bbox, area, segment, panoptic_ids[index]))


def _add_masks(found: FrameObjects, frame: ProjectedFrame, things: Collection[int], panoptic_ids: list[int]) -> None:
    unboxed = {number: x for number, x in zip(panoptic_ids, frame.segments, strict=True) if not x.box}
    for one in frame.panoptic_segments:
        if one.category_id in things and (segment := unboxed.get(one.id)):
            if one.iscrowd:
                found.ignored.append(IgnoredRegion((one.category_id,), one.bbox, one.area, segment, one.id))
            else:
                if segment.track_id != one.track_id:  # all objects of a class such as the ego vehicle are one
                    segment = segment._replace(track_id=None)
                found.objects.append(FrameObject(one.category_id, one.bbox, one.area, segment, one.id))
    undecided = [
        (index, held)
        for index, (x, route, area) in enumerate(zip(frame.segments, frame.routes, frame.areas, strict=True))
        if area and x.instance and not x.box and not route.category
        if (held := _things_held(frame, index, route, things))
    ]
    if undecided:
        areas, boxes = (table.tolist() for table in frame.runs.measure(len(frame.segments)))
        for index, held in undecided:
            if not _is_unknown_backdrop(frame, index, bbox := tuple(boxes[index])):
                found.ignored.append(IgnoredRegion(held, bbox, areas[index], frame.segments[index]))


def _add_unknown_places(found: FrameObjects, frame: ProjectedFrame, things: Collection[int]) -> None:
    """Adds a region for each place that is painted as unknown. One brush mask may cover several."""
    marked = [
        index
        for index, x in enumerate(frame.segments)
        if x.hides_objects and not (x.instance or x.box or frame.routes[index].category)
    ]
    if not marked:
        return
    numbers = {index: number for number, index in enumerate(marked, 1)}
    painted = frame.runs.map([numbers.get(index, 0) for index in range(len(frame.segments))])
    for number, places in places_of_values(painted, len(marked) + 1).items():
        index = marked[number - 1]
        if held := _things_held(frame, index, frame.routes[index], things):
            found.ignored.extend(IgnoredRegion(held, bbox, area, frame.segments[index]) for bbox, area in places)


def _is_unknown_backdrop(frame: ProjectedFrame, index: int, bounds: Bounds) -> bool:
    """Tells whether a segment is painted under a label that means nothing, and spans the frame."""
    segment, route = frame.segments[index], frame.routes[index]
    is_unjudged = segment.outline == "mask" and not segment.hides_objects
    return is_unjudged and not route.category and route.is_unlabeled and is_backdrop(bounds, frame.size)


def _things_held(frame: ProjectedFrame, index: int, route: Route, things: Collection[int]) -> tuple[int, ...]:
    """Returns the thing classes that a segment may hold, given that it is not a single object of one class."""
    if route.category:
        return (route.value,) if route.value in things else ()
    segment = frame.segments[index]
    if segment.outline == "mask" and not (segment.instance or segment.hides_objects):
        return ()  # its pixels may lie anywhere within its bounds
    if index not in frame.sets and route.is_unlabeled and not segment.among:
        return tuple(things)
    return tuple(value for value in things if value in route.meant or value in frame.sets.get(index, ()))
