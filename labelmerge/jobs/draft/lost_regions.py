"""Finds the `difficult` objects and crowds that a converter left out of its copy of an export."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from labelmerge.core.boxes import ObjectBox
from labelmerge.core.frame import FrameRef
from labelmerge.core.sampling import evenly_spaced
from labelmerge.encodings.shapes import Drawing
from labelmerge.errors import DataError
from labelmerge.jobs.draft.twins import twin_frames
from labelmerge.sources.base import Listing, Source
from labelmerge.sources.tools.shapes import ShapeTool
from labelmerge.sources.tools.stated_boxes import box_of_spans

_SEARCHED, _COMPARED = 5000, 50
_SAME_OBJECT = 0.5
"""The least IoU of a region's box with the box that stands for it in the copy."""


def frame_without_regions(copy: Listing, original: Listing) -> FrameRef | None:
    """Returns a frame of `copy` that has no shape where `original` has a region to ignore, or else None.

    A detector would learn the objects in such a region as background.
    """
    if not isinstance(copy.source, ShapeTool):
        return None
    flagged = [ref for ref in evenly_spaced(original.refs, _SEARCHED) if _has_regions(original.source, ref)]
    for own, ref in twin_frames(evenly_spaced(flagged, _COMPARED), copy.refs, altered=True):
        if (drawing := _drawing(copy.source, ref)) and (theirs := _drawing(original.source, own)):
            kept = _boxes(drawing, only_regions=False)
            if not all(any(x.iou(box) >= _SAME_OBJECT for x in kept) for box in _boxes(theirs, only_regions=True)):
                return ref
    return None


def _has_regions(tool: Source, ref: FrameRef) -> bool:
    drawing = _drawing(tool, ref)
    return drawing is not None and any(shape.crowd for shape in drawing.shapes)


def _drawing(tool: Source, ref: FrameRef) -> Drawing | None:
    with suppress(DataError):  # a damaged file proves nothing
        return tool.drawing(ref) if isinstance(tool, ShapeTool) else None
    return None


def _boxes(drawing: Drawing, only_regions: bool) -> Sequence[ObjectBox]:
    """Returns the boxes of the shapes as shares of the frame, since the copy may have been resized."""
    shapes = (shape for shape in drawing.shapes if shape.crowd or not only_regions)
    boxes = (shape.box or box_of_spans(shape.draw(drawing.width, drawing.height)) for shape in shapes)
    return [box.scaled(1 / drawing.width, 1 / drawing.height) for box in boxes if box and box.area]
