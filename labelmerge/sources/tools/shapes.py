"""The readers whose files are lists of shapes."""

from __future__ import annotations

from abc import abstractmethod
from collections import Counter
from typing import ClassVar

from labelmerge.core.class_list import LABELME_IGNORE
from labelmerge.core.frame import Frame, FrameRef, Segment
from labelmerge.encodings.shapes import Drawing, Shape, stack_shapes
from labelmerge.errors import DataError
from labelmerge.files.file import File
from labelmerge.files.images import drawn_size
from labelmerge.policy import Label
from labelmerge.sources.tools.base import Tool
from labelmerge.sources.tools.options import SHAPE_OPTIONS, option_hint

_PREDICTED = "shapes that a model drew, read as unknown since the layout does not say `predicted: labels`"
_COVERED = "left out, since other shapes cover them wholly"
_EMPTY = "not painted, since they enclose no pixel of the frame"


def is_confidence(score: float | None) -> bool:
    """Whether a score is a model's. Converters write 0 or 1 for what people drew."""
    return score is not None and 0 < score < 1


class ShapeTool(Tool):
    """Reads an export of shapes, and paints them into a mask."""

    option_names: ClassVar[tuple[str, ...]] = SHAPE_OPTIONS
    overlap: ClassVar[str] = "smaller-on-top"
    """The tool's own rule, where it has one."""

    has_frame_files: ClassVar[bool] = True
    """False where one file holds all frames, and so a frame's record has its shapes."""

    @abstractmethod
    def parse(self, ref: FrameRef) -> Drawing:
        """The frame's shapes, not yet drawn. Errors need not name the file."""

    def drawing(self, ref: FrameRef) -> Drawing:
        try:
            return self.parse(ref)
        except DataError as error:
            raise _placed(error, ref) from None

    def read(self, ref: FrameRef, instances: bool) -> Frame:
        drawing, paint = self.drawing(ref), self.settings.paint
        marks, notes = [paint] if isinstance(paint, str) else paint, Counter(drawing.notes)
        if self.settings.predicted == "unknown":
            # They are painted all the same, or the road behind a predicted car would be taught in its place.
            doubted = [shape.predicted and shape.mark in (None, *marks) for shape in drawing.shapes]
            shapes = zip(drawing.shapes, doubted, strict=True)
            drawing = drawing._replace(shapes=[x._replace(name=LABELME_IGNORE) if doubt else x for x, doubt in shapes])
            notes[_PREDICTED] = sum(doubted)
        file_order = (self.settings.overlap or self.overlap) == "file-order"
        try:
            runs, objects, unpainted, covered, empty = stack_shapes(drawing, file_order, marks)
        except DataError as error:
            raise _placed(error, ref) from None
        labels = {name: self.label_named(name, ref.file) for name in {shape.name: None for shape in objects}}
        segments = [Segment(self._rest(unpainted).id)]
        for shape in objects:
            label = labels[shape.name]
            segments.append(Segment(label.id, not shape.crowd and self.has_objects(label), shape.id or 0))
        notes += Counter(f"{shape.mark} not painted, since the layout has no `paint` for them" for shape in unpainted)
        for lost, reason in (covered, _COVERED), (empty, _EMPTY):
            for shape in lost:
                if (label := labels[shape.name]) not in (self.taxonomy.void, self.taxonomy.unpainted):
                    notes[f"objects of '{label.name}' {reason}"] += 1
        return Frame(ref, runs, tuple(segments), notes)

    def inputs(self, ref: FrameRef, instances: bool) -> list[File]:
        return [ref.file] if self.has_frame_files else []

    def contents(self, ref: FrameRef) -> list[tuple[str, str]]:
        return [(x.name, x.mark or ("predicted" if x.predicted else "areas")) for x in self.drawing(ref).shapes]

    def frame_size(self, ref: FrameRef, width: int | None = None, height: int | None = None) -> tuple[int, int]:
        """The size that the export states, or else that of the photograph as the tool showed it."""
        if width and height:
            return width, height
        if ref.image:
            return drawn_size(ref.image)
        if self.settings.size:
            return self.settings.size
        fix = f"Put the photographs beside the labels, or {option_hint('size: [1920, 1080]')}."
        raise DataError("nothing tells its size", fix=fix)

    def _rest(self, unpainted: list[Shape]) -> Label:
        """The label of the pixels left over. They are not free of a class of which an object has only a box."""
        rest, boxed = self.taxonomy.unpainted, filter(None, (self.taxonomy.find(shape.name) for shape in unpainted))
        return rest if all(label.holds <= rest.may_also_hold for label in boxed) else self.taxonomy.void


def _placed(error: DataError, ref: FrameRef) -> DataError:
    if error.file:
        return error
    problem = f"frame '{ref.own_key or ref.key}': {error.problem}" if ref.records else error.problem
    return DataError(problem, file=ref.file, line=error.line, fix=error.fix)
