"""One frame of an opened dataset, and crops of it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar, cast

import numpy as np
from msgspec.structs import asdict
from numpy.typing import NDArray

from labelmerge.core.frame import FrameRef, ProjectedFrame
from labelmerge.core.label_sets import LabelSets
from labelmerge.datasets.notes import warn
from labelmerge.datasets.pipeline import Pipeline
from labelmerge.errors import DataError, UsageError, suggest
from labelmerge.files.file import File
from labelmerge.files.resample import Box, Pixels, Size, resample
from labelmerge.masks.runs import Array, Runs
from labelmerge.policy import IGNORE, IdSpace
from labelmerge.training.stored_sets import StoredSets
from labelmerge.training.window import Window, mark_runs
from labelmerge.transforms.resize import shrunk_size

Value = TypeVar("Value")


class _Field(Generic[Value]):
    """Like `cached_property`, which before Python 3.12 lets only one thread at a time read any sample's field."""

    def __init__(self, read: Callable[[Any], Value]) -> None:
        self._read, self.__doc__ = read, read.__doc__

    def __get__(self, sample: Sample | None, _: type) -> Value:
        if sample is None:
            return cast(Value, self)
        value = sample.__dict__[self._read.__name__] = self._read(sample)
        return value


class Origin(NamedTuple):
    """What the samples of one source share."""

    name: str
    pipeline: Pipeline


class Sample:
    """One frame. It reads a field's files when the field is first asked for, and keeps the result."""

    def __init__(self, ref: FrameRef, origin: Origin, sets: LabelSets | StoredSets) -> None:
        self.key, self.split, self.source = ref.key, ref.split, origin.name
        self._ref, self._origin, self._sets = ref, origin, sets
        self._frame: ProjectedFrame | None = None
        self._has_instances = False
        self._assigned_image: Pixels | None = None

    @property
    def has_image(self) -> bool:
        return self._ref.image is not None

    @property
    def has_labels(self) -> bool:
        return bool(self._ref.labels)

    @property
    def target(self) -> IdSpace:
        """The classes and ids of the labels."""
        return self._origin.pipeline.projection.target

    @property
    def frame(self) -> ProjectedFrame:
        """The whole frame, with instances if its source has any."""
        return self._read(instances=self._origin.pipeline.source.has_instances(self._labelled_ref()))

    def segment_runs(self, instances: bool) -> tuple[ProjectedFrame, Runs]:
        """For scorers: the whole frame, and this sample's part of its runs. The index after the last is padding."""
        frame = self._read(instances)
        return frame, self._view(frame.runs, len(frame.segments))

    @property
    def size(self) -> Size:
        """Width and height, from the mask if there is one."""
        return self._sizes[1]

    @property
    def image(self) -> Pixels:
        """RGB, (height, width, 3), turned and scaled as the mask is. An augmented one may be assigned."""
        return self._photograph if self._assigned_image is None else self._assigned_image

    @image.setter
    def image(self, pixels: Any) -> None:
        pixels, shape = np.asarray(pixels), (*self.size[::-1], 3)
        if (pixels.dtype, pixels.shape) != (np.uint8, shape):
            raise UsageError(f"the image must stay uint8 of the shape {shape}, not {pixels.dtype} of {pixels.shape}")
        self._assigned_image = pixels

    @_Field
    def semantic(self) -> NDArray[np.uint8]:
        """Class ids, (height, width)."""
        runs, table = self._class_runs
        return runs.to_array(table)

    @_Field
    def sets(self) -> NDArray[np.uint8]:
        """Rows of the dataset's `set_matrix`, (height, width); 255 where there is no loss."""
        frame = self._read(instances=False)
        if isinstance(self._sets, StoredSets):
            prefer_masks = bool(self._origin.pipeline.source.options.get("prefer"))
            stored = self._sets.read(self._ref, frame.runs.map(frame.semantic_table), prefer_masks)
            return self._view(stored, IGNORE).to_array(dtype=np.uint8)
        runs, table = self._with_table(frame, self._sets.table(frame), IGNORE)
        return runs.to_array(table)

    @_Field
    def panoptic(self) -> NDArray[np.int32]:
        """Segment ids, (height, width); 0 is void."""
        return self._segment_runs.to_array(dtype=np.int32)

    @_Field
    def segments(self) -> list[dict[str, Any]]:
        """COCO's `segments_info`: `id`, `category_id`, `iscrowd`, `area` and `bbox`."""
        segments = self._read(instances=True).panoptic_segments
        areas, boxes = (array.tolist() for array in self._segment_runs.measure(len(segments) + 1))
        return [asdict(one) | {"area": areas[one.id], "bbox": boxes[one.id]} for one in segments if areas[one.id]]

    @_Field
    def masks(self) -> NDArray[np.uint8]:
        """A mask of 0 and 1 for each of `segments`, (segments, height, width)."""
        masks = np.zeros((len(self.segments), *self.size[::-1]), np.uint8)
        self.mark([[segment["id"]] for segment in self.segments], masks)
        return masks

    @_Field
    def classes(self) -> NDArray[np.int64]:
        """The class id of each of `segments`."""
        return np.array([segment["category_id"] for segment in self.segments], np.int64)

    @_Field
    def crowds(self) -> NDArray[np.bool_]:
        """Whether each of `segments` is a crowd."""
        return np.array([segment["iscrowd"] for segment in self.segments], np.bool_)

    @_Field
    def boxes(self) -> NDArray[np.float32]:
        """Left, top, right and bottom of each of `segments`."""
        boxes = np.array([segment["bbox"] for segment in self.segments], np.float32).reshape(-1, 4)
        boxes[:, 2:] += boxes[:, :2]
        return boxes

    def crop(self, box: Sequence[float], size: Sequence[int] | None = None, flip: bool = False) -> Sample:
        """The `box` (left, top, right, bottom), scaled to `size` (width, height) and then mirrored if `flip`.

        It reads nothing yet. The box may be fractional. What lies outside the frame is black and has no label.
        """
        return Crop(self, Window.checked(box, size, flip))

    def as_torchvision(self, *fields: str) -> dict[str, Any]:
        """`image` and the named fields, by default `semantic`, as the tensors that torchvision's v2 transforms take.

        `classes` is given as `labels`, the name by which `SanitizeBoundingBoxes` finds it.
        """
        import torch
        from torchvision import tv_tensors

        kinds: dict[str, Any] = dict.fromkeys(("semantic", "sets", "panoptic", "masks"), tv_tensors.Mask)
        kinds["boxes"] = lambda boxes: tv_tensors.BoundingBoxes(boxes, format="XYXY", canvas_size=self.size[::-1])
        kinds["classes"] = kinds["crowds"] = lambda tensor: tensor
        tensors = {"image": tv_tensors.Image(torch.tensor(self.image).permute(2, 0, 1))}
        for field in fields or ["semantic"]:
            if field not in kinds:
                raise UsageError(f"unknown field '{field}'. {suggest(field, kinds)}")
            tensors["labels" if field == "classes" else field] = kinds[field](torch.tensor(getattr(self, field)))
        return tensors

    def class_areas(self) -> dict[int, int]:
        """The pixels of each class that occurs, counted on the runs."""
        runs, table = self._class_runs
        areas = np.bincount(table, runs.areas(len(table)))
        return {value: int(areas[value]) for value in np.flatnonzero(areas).tolist() if value != self.target.ignore}

    def mark(self, groups: Sequence[Sequence[int]], masks: Array) -> None:
        """Sets the pixels of each group of segment ids to 1 in its own one of `masks`."""
        layers = np.full(len(self._read(instances=True).panoptic_segments) + 1, -1)
        for layer, ids in enumerate(groups):
            layers[list(ids)] = layer
        mark_runs(self._segment_runs.map(layers), masks)

    def unpadded(self) -> tuple[slice, slice]:
        """The rows and columns that are not padding."""
        width, height = self._sizes[1]
        rows = np.arange(width, width * height + 1, width, dtype=np.int32)
        ones = Runs(width, height, rows, np.ones(height, np.int64))
        left, top, across, down = self._view(ones, 0).measure(2)[1][1].tolist()
        return slice(top, top + down), slice(left, left + across)

    @_Field
    def _photograph(self) -> Pixels:
        self._image_file()  # a missing image is reported before any mask is read
        return self._pixels(self.size, (0, 0, *self.size), False)

    @_Field
    def _segment_runs(self) -> Runs:
        """The runs of `panoptic`."""
        frame = self._read(instances=True)
        runs, table = self._with_table(frame, frame.panoptic_table, 0)
        return runs.map(table)

    @_Field
    def _sizes(self) -> tuple[Size, Size]:
        """The whole frame's size in its files, and after `max_size`."""
        if self.has_labels:
            frame = self._read(instances=False)
            return frame.source_size, frame.size
        from labelmerge.files.images import upright_size

        size = upright_size(self._image_file())
        return size, shrunk_size(size, self._origin.pipeline.max_size)

    def _pixels(self, size: Size, box: Box, flip: bool) -> Pixels:
        """The `box` of the photograph at `size`."""
        from labelmerge.files.images import read_pixels  # reading labels needs no Pillow

        file, (stored, shown) = self._image_file(), self._sizes
        across, down = stored[0] / shown[0], stored[1] / shown[1]
        in_file = (
            (0, 0, *stored)
            if box == (0, 0, *shown)
            else (box[0] * across, box[1] * down, box[2] * across, box[3] * down)
        )
        return read_pixels(file, stored if self.has_labels else None, size, in_file, flip)

    def _view(self, runs: Runs, padding: int) -> Runs:
        """This sample's part of a mask of the whole frame."""
        return runs

    @_Field
    def _class_runs(self) -> tuple[Runs, NDArray[np.uint8]]:
        """`semantic` before it is painted: runs, and the class id of each of their values."""
        frame = self._read(instances=False)
        return self._with_table(frame, frame.semantic_table, self.target.ignore)

    def _with_table(self, frame: ProjectedFrame, table: Array, padding: int) -> tuple[Runs, Array]:
        """This sample's part of the frame's runs, and a table by segment with one more entry, for padding."""
        return self._view(frame.runs, len(table)), np.append(table, table.dtype.type(padding))

    def _read(self, instances: bool) -> ProjectedFrame:
        if self._frame is None or (instances and not self._has_instances):
            pipeline = self._origin.pipeline
            self._frame = pipeline.frame(self._labelled_ref(), instances)
            # Without the key and the count, Python shows each kind once.
            warn([f"{pipeline.source.asked_for}: {what}" for what in pipeline.source.warnings(self._frame)])
            # Most sources give their instances unasked, which saves a second reading.
            unasked = any(segment.instance for segment in self._frame.segments)
            self._has_instances = unasked or pipeline.reads_instances(self._ref, instances)
        return self._frame

    def _labelled_ref(self) -> FrameRef:
        if not self.has_labels:
            raise DataError(
                f"the frame {self.key} of the split {self.split} has an image and no labels. See `has_labels`."
            )
        return self._ref

    def _image_file(self) -> File:
        if self._ref.image is None:
            raise DataError(f"the frame {self.key} has no image. Add the folder or archive of images to the root.")
        return self._ref.image

    def __repr__(self) -> str:
        return f"<Sample {self.key}, {self.split}>"


class Crop(Sample):
    """A window on another sample. Segments keep their ids, and those that have no pixel in it are left out."""

    def __init__(self, whole: Sample, window: Window) -> None:
        super().__init__(whole._ref, whole._origin, whole._sets)
        self._whole, self._window = whole, window
        self._image_to_crop = whole._assigned_image

    @property
    def size(self) -> Size:
        return self._window.size

    @_Field
    def _photograph(self) -> Pixels:
        whole, assigned = self._whole, self._image_to_crop
        if assigned is None and not isinstance(whole, Crop):
            return self._window.pixels(whole.size, whole._pixels)
        return self._window.pixels(whole.size, partial(resample, whole._photograph if assigned is None else assigned))

    @_Field
    def _sizes(self) -> tuple[Size, Size]:
        return self._whole._sizes

    def _view(self, runs: Runs, padding: int) -> Runs:
        return self._window.runs(self._whole._view(runs, padding), padding)

    def _read(self, instances: bool) -> ProjectedFrame:
        return self._whole._read(instances)

    def __repr__(self) -> str:
        return f"<Sample {self.key}, {self.split}, cropped to {self.size[0]}x{self.size[1]}>"
