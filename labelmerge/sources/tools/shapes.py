"""Provides the base class of the readers whose files are lists of shapes."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from labelmerge.core.class_list import LABELME_IGNORE
from labelmerge.core.dataset_info import ObjectForm
from labelmerge.core.frame import Frame, FrameRef, Outline, Segment
from labelmerge.core.sampling import evenly_spaced, spread_out
from labelmerge.encodings import outlines
from labelmerge.encodings.shapes import Drawing, Marks, Shape, stack_shapes
from labelmerge.errors import DataError, option
from labelmerge.files.file import File
from labelmerge.files.images import drawn_size
from labelmerge.files.tree import Tree
from labelmerge.policy import Label
from labelmerge.sources.base import LabelForm, Listing
from labelmerge.sources.listing import OpenOption
from labelmerge.sources.tools.base import Tool
from labelmerge.sources.tools.box_outlines import frames_with_box_outlines, frames_with_rectangles
from labelmerge.sources.tools.boxed import with_boxes
from labelmerge.sources.tools.options import SHAPE_OPTIONS, option_hint
from labelmerge.sources.tools.units import refuse_shares
from labelmerge.sources.unknown_shapes import is_local_shape, says_unknown

NO_SIZE = "no size"
"""The kind of the error for a frame whose size nothing tells."""
_PREDICTED = "shapes that a model drew, read as unknown since the layout does not say `predicted: labels`"
_COVERED = "left out, since other shapes cover them wholly"
_EMPTY = "not painted, since they enclose no pixel of the frame"
_CORNERS = (
    "Others are true polygons. Set `corners` to polygons, or to boxes for every outline of four points. "
    "If the boxes have files of their own, you can read those as a second source, with its own `annotations`."
)
_SAMPLED_FRAMES = 100
_RING_GAP = 0.25
"""How far the ends of a ring may lie apart, as a share of the diagonal of its box."""


def is_confidence(score: float | None) -> bool:
    """Tells whether a score comes from a model. Converters write 0 or 1 for shapes that people drew."""
    return score is not None and 0 < score < 1


def line_shape(area: Shape, coordinates: ArrayLike) -> Shape:
    """Returns the line through the corners of `area`. People also trace objects with it, so it keeps the area."""
    points = outlines.points_of(coordinates)
    is_ring = len(points) > 3 and math.dist(points[0], points[-1]) < _RING_GAP * math.hypot(*np.ptp(points, axis=0))
    line = partial(outlines.pillow_spans, "line", points)
    return area._replace(draw=line, mark="lines", fill=area.draw if len(points) > 2 else None, is_ring=is_ring)


class ShapeTool(Tool):
    """Reads an export of shapes, paints its areas into a mask, and keeps its boxes as objects."""

    option_names: ClassVar[tuple[str, ...]] = SHAPE_OPTIONS
    overlap: ClassVar[str] = "smaller-on-top"
    """The tool's own rule for overlapping shapes, if it has one."""

    has_frame_files: ClassVar[bool] = True
    """False where one file holds all frames, and so a frame's record has its shapes."""
    states_pixels: ClassVar[bool] = True
    """False where coordinates are shares of the frame."""
    _has_areas = False
    """Whether the scanned export has areas. Its boxes may then be mere remarks by the annotators."""

    @abstractmethod
    def parse(self, ref: FrameRef) -> Drawing:
        """Returns the frame's shapes, without drawing them. Errors need not name the file."""

    def look_at_shapes(self, refs: Sequence[FrameRef]) -> None:
        self._has_areas = any(shape.mark is None for shapes in self._sampled(refs) for shape in shapes)

    def outlines(self, ref: FrameRef) -> list[list[float]]:
        """Returns the coordinates of a frame's areas in pixels, if the format may have written boxes as areas."""
        return []

    def scan(self, tree: Tree) -> Listing:
        listing, self.mask_fault = super().scan(tree), None
        if self._has_areas and "corners" in self.option_names and not self.settings.corners:
            self._doubt_outlines(listing)
        return listing

    def _doubt_outlines(self, listing: Listing) -> None:
        """Refuses masks, but not boxes, of an export whose outlines are only the corners of boxes."""
        known: dict[str, list[list[float]]] = {}

        def outlines(ref: FrameRef) -> list[list[float]]:  # Both searches sample the same frames.
            return known[ref.key] if ref.key in known else known.setdefault(ref.key, self.outlines(ref))

        whose = "the outlines in its folder" if self.has_frame_files else "its outlines"
        if not (refs := frames_with_box_outlines(listing.refs, outlines, self.has_frame_files)):
            refs, whose = frames_with_rectangles(listing.refs, outlines), f"many of {whose}"
        if not refs:
            return
        problem = f"{whose} are just the corners of boxes, so masks would give each object the ground around it"
        state = option_hint("corners: boxes")
        if self.only_files:  # A file that is named by itself is read without its policy's layout.
            state = f"give its folder as {option('root')}, with a policy for `coco-instances`, and {state}"
        fix = f"To read them as boxes, {state}. If they are true outlines, say `polygons` in place of `boxes`."
        self.mask_fault = refs[0].file.error(problem, "layout", fix)
        listing.open_options["corners"] = OpenOption("polygons", f"See {refs[0].file.name}: {problem}. {_CORNERS}")

    def has_areas(self) -> bool:
        return self._has_areas

    def drawing(self, ref: FrameRef) -> Drawing:
        try:
            drawing = self.parse(ref)
        except DataError as error:
            raise _with_file_and_frame(error, ref) from None
        if "areas" not in (self.settings.rings, self.settings.paths):
            return drawing
        fills_all = self.settings.paths == "areas"
        shapes = [
            x._replace(draw=x.fill, mark=None) if x.fill and (fills_all or x.is_ring) else x for x in drawing.shapes
        ]
        return drawing._replace(shapes=shapes)

    def read(self, ref: FrameRef, instances: bool) -> Frame:
        drawing = self.drawing(ref)
        notes: Counter[str] = +drawing.notes if drawing.notes else Counter()
        if self.settings.predicted == "unknown" and any(shape.predicted for shape in drawing.shapes):
            drawing = self._with_predictions_unknown(drawing, notes)
        file_order = (self.settings.overlap or self.overlap) == "file-order"
        try:
            runs, objects, unpainted, covered, empty = stack_shapes(drawing, file_order, self._painted_marks)
            if self.states_pixels:
                refuse_shares(drawing, runs)
            boxes = [shape for shape in unpainted if shape.box]
            boxes = _without_masks(boxes, objects) if boxes and objects else boxes
            boxes = self._with_known_names(boxes, notes) if boxes and self._has_areas else boxes
            unpainted = [shape for shape in unpainted if not shape.box]
            labels = {name: self.label_named(name, ref.file) for name in {x.name: None for x in (*objects, *boxes)}}
            segments = [Segment(self._rest(unpainted).id)]
            segments += [self._painted_segment(x, labels[x.name], drawing) for x in objects]
            if boxes:
                boxed = [self._segment(shape, labels[shape.name], "none") for shape in boxes]
                runs, segments = with_boxes(runs, segments, boxed, self.taxonomy.void.id, notes)
        except DataError as error:
            raise _with_file_and_frame(error, ref) from None
        for shape in unpainted:
            notes[f"{shape.mark} not painted, since the layout has no `paint` for them"] += 1
        for lost, reason in (covered, _COVERED), (empty, _EMPTY):
            for shape in lost:
                if (label := labels[shape.name]) not in (self.taxonomy.void, self.taxonomy.unpainted):
                    notes[f"objects of '{label.name}' {reason}"] += 1
        return Frame(ref, runs, self.with_unlisted(ref, segments), notes)

    def label_forms(self, refs: Sequence[FrameRef]) -> set[LabelForm]:
        forms = set[LabelForm]()
        for shapes in self._sampled(refs):
            if any(shape.mark is None or shape.mark in self._painted_marks for shape in shapes):
                forms.add("masks")
            if any(shape.mark == "boxes" and shape.box for shape in shapes):
                forms.add("painted boxes" if "boxes" in self._painted_marks else "boxes")
        return forms or {"masks"}

    def boxed_labels(self, refs: Sequence[FrameRef]) -> set[Label]:
        names = {shape.name for shapes in self._sampled(refs) for shape in shapes if shape.mark == "boxes"}
        return set(filter(None, map(self.taxonomy.find, names)))

    def object_forms(self, refs: Sequence[FrameRef], labels: Collection[Label]) -> dict[str, ObjectForm]:
        """Looks through the frames until it has seen each label, since a class list may name what nobody drew."""
        forms: dict[str, ObjectForm] = {}
        labels = self.listed_by_all(labels)
        unseen, known = set(labels), set[tuple[str, bool]]()
        for ref in spread_out([ref for ref in refs if ref.labels]):
            if not unseen:
                break
            with suppress(DataError):  # reading the frame will report it
                for name, is_box in sorted(self._new_shapes(ref, known)):
                    known.add((name, is_box))
                    if (label := self.taxonomy.find(name)) and label in labels:
                        unseen.discard(label)
                        if is_box and "boxes" not in self._painted_marks:
                            forms.setdefault(label.name, "boxes")
                        elif self.has_objects(label):
                            forms[label.name] = "masks"
        return {label.name: forms[label.name] for label in labels if label.name in forms}

    def _new_shapes(self, ref: FrameRef, known: set[tuple[str, bool]]) -> set[tuple[str, bool]]:
        """Returns the `single_shapes` that are not yet known. Most frames of boxes need no parsing for that."""
        names = None if self._has_areas else self.classes_if_only_boxes(ref)
        if names is not None and known.issuperset((name, True) for name in names):
            return set()
        return self.single_shapes(ref) - known

    def classes_if_only_boxes(self, ref: FrameRef) -> Iterable[str] | None:
        """Returns the frame's classes if a quick look shows that it can have nothing but boxes, and else None."""
        return None

    def single_shapes(self, ref: FrameRef) -> set[tuple[str, bool]]:
        """Returns the class of each shape that may be one object, with whether it is a box."""
        shapes = (x for x in self.drawing(ref).shapes if not x.predicted or self.settings.predicted != "unknown")
        drawn = (x for x in shapes if not x.crowd and (x.box or x.mark is None or x.mark in self._painted_marks))
        return {(shape.name, shape.mark == "boxes") for shape in drawn}

    def inputs(self, ref: FrameRef, instances: bool) -> list[File]:
        return [ref.file] if self.has_frame_files else []

    def contents(self, ref: FrameRef) -> list[tuple[str, str]]:
        return [(x.name, _kind(x)) for x in self.drawing(ref).shapes]

    def frame_size(self, ref: FrameRef, width: int | None = None, height: int | None = None) -> tuple[int, int]:
        """Returns the size that the export states, or else the size of the photograph as the tool showed it."""
        if width and height:
            return width, height
        if ref.image:
            return drawn_size(ref.image)
        if self.settings.size:
            return self.settings.size
        fix = f"Put the photographs beside the labels or, if all have one size, {option_hint('size: [1920, 1080]')}."
        fix += " To leave it out, add `without_photograph: skip`."
        raise DataError("nothing tells its size", kind=NO_SIZE, fix=fix)

    @cached_property
    def _painted_marks(self) -> list[Marks]:
        return [self.settings.paint] if isinstance(self.settings.paint, str) else self.settings.paint

    def _sampled(self, refs: Sequence[FrameRef]) -> Iterator[Sequence[Shape]]:
        """Yields the shapes of some frames, from all over the export."""
        for ref in evenly_spaced([ref for ref in refs if ref.labels], _SAMPLED_FRAMES):
            with suppress(DataError):  # reading the frame will report it
                yield self.drawing(ref).shapes

    def _with_known_names(self, boxes: list[Shape], notes: Counter[str]) -> list[Shape]:
        """Turns each box whose class the policy lacks into an ignored region. A policy for masks need not name them."""
        lacking = [box.name for box in boxes if box.name != LABELME_IGNORE and not self.taxonomy.find(box.name)]
        notes.update(f"boxes of '{name}' read as ignored regions, since the policy lacks it" for name in lacking)
        return [box._replace(name=LABELME_IGNORE, crowd=True) if box.name in lacking else box for box in boxes]

    def _with_predictions_unknown(self, drawing: Drawing, notes: Counter[str]) -> Drawing:
        """Makes a model's shapes unknown. Leaving them out would teach the road behind a predicted car."""
        shapes = list(drawing.shapes)
        for index, shape in enumerate(shapes):
            if shape.predicted and (shape.mark is None or shape.mark in self._painted_marks):
                shapes[index] = shape._replace(name=LABELME_IGNORE, is_stuff=self.is_stuff(shape.name))
            elif shape.predicted and shape.box:
                shapes[index] = shape._replace(crowd=True)
            else:
                continue
            notes[_PREDICTED] += 1
        return drawing._replace(shapes=shapes)

    def _painted_segment(self, shape: Shape, label: Label, drawing: Drawing) -> Segment:
        segment = self._segment(shape, label, "box" if shape.mark == "boxes" else "mask")
        if shape.mark or not says_unknown(shape.name, label, self.taxonomy):
            return segment
        return segment._replace(hides_objects=is_local_shape(shape, drawing.width, drawing.height))

    def _segment(self, shape: Shape, label: Label, outline: Outline) -> Segment:
        # A box is drawn around one object, even of a class that its taxonomy has as stuff, such as a traffic light.
        is_object = not shape.crowd and (outline == "none" or self.has_objects(label))
        return Segment(label.id, is_object, shape.id or 0, box=shape.box, outline=outline, track=shape.track)

    def _rest(self, unpainted: list[Shape]) -> Label:
        """Returns the label of the unpainted pixels. It is void if they may hide an object that has only a mark."""
        rest = self.taxonomy.unpainted
        for shape in unpainted:
            if (label := self.taxonomy.find(shape.name)) and not label.holds <= rest.may_also_hold:
                return self.taxonomy.void
        return rest


def _kind(shape: Shape) -> str:
    """Returns the kind under which a draft counts the shape."""
    if shape.mark == "boxes" and (shape.predicted or shape.crowd):
        return "predicted boxes" if shape.predicted else "ignored boxes"
    if shape.mark and shape.is_ring:
        return "rings"
    return shape.mark or ("predicted" if shape.predicted else "areas")


def _without_masks(boxes: list[Shape], objects: list[Shape]) -> list[Shape]:
    """Gives each painted object the first box of its class and group, in place. Returns the other boxes."""
    grouped = {(shape.name, shape.group): index for index, shape in enumerate(objects) if shape.group is not None}
    alone = []
    for shape in boxes:
        if (index := grouped.pop((shape.name, shape.group), None)) is None:
            alone.append(shape)
        else:
            objects[index] = objects[index]._replace(box=shape.box)
    return alone


def _with_file_and_frame(error: DataError, ref: FrameRef) -> DataError:
    if error.file:
        return error
    problem = f"frame '{ref.own_key or ref.key}': {error.problem}" if ref.records else error.problem
    return DataError(problem, file=ref.file, line=error.line, kind=error.kind, fix=error.fix)
