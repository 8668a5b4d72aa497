"""Defines `Sample`: one frame of an opened dataset, or a crop of it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from copy import copy, deepcopy
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray
from zlib_ng.zlib_ng import crc32

from labelmerge.core.frame import FrameRef, ProjectedFrame
from labelmerge.core.label_sets import LabelSets
from labelmerge.core.notebook import ShownInNotebook, views
from labelmerge.core.tracks import clip_name
from labelmerge.datasets.pipeline import Pipeline
from labelmerge.errors import UsageError, suggest
from labelmerge.files.resample import RgbArray, Size
from labelmerge.masks.runs import Array
from labelmerge.policy import IdSpace
from labelmerge.training.content import Content, CroppedContent, FrameContent
from labelmerge.training.detector_check import refusal
from labelmerge.training.edits import EditedContent
from labelmerge.training.fields import FIELDS, are_equal, checked
from labelmerge.training.narrowed import for_detector, without_boxes
from labelmerge.training.objects import StaleFieldError
from labelmerge.training.stored_sets import StoredSets
from labelmerge.training.window import Window, mark_runs

if TYPE_CHECKING:
    from labelmerge.scoring.instance import FramePlace
    from labelmerge.scoring.overlaps import Mask

Value = TypeVar("Value")
_TENSOR_FIELDS = [*(name for name in FIELDS if name not in ("image", "segments")), "masked"]
_MASK_FIELDS = frozenset({"semantic", "sets", "panoptic", "masks"})
_OBJECT_FIELDS = frozenset({"masks", "classes", "crowds", "boxes", "masked"})


class _Field(Generic[Value]):
    """Describes a field that is read on first use, and that may be assigned or changed in place."""

    def __set_name__(self, _: type, name: str) -> None:
        self._name = name

    def __get__(self, sample: Sample | None, _: type) -> Value:
        return cast(Value, self if sample is None else sample._field(self._name))

    def __set__(self, sample: Sample, value: Any) -> None:
        sample._given[self._name] = _Given(checked(self._name, value, sample.size), None)


class _Given(NamedTuple):
    """Records a field's value that the caller holds and may change."""

    value: Any
    read_from: Content | None
    """The content from which the value was read, or None if the value was assigned."""
    checksum: int | None = None
    """The photograph's checksum when it was read. Decoding it again to detect a change would be too slow."""


class SampleSource(NamedTuple):
    """Holds what the samples of one source share."""

    name: str
    pipeline: Pipeline
    unboxed: tuple[int, ...]
    detector_problem: Callable[[], str]
    """Returns what the source's train frames would teach a detector wrongly, or nothing."""


class Sample(ShownInNotebook):
    """Holds one frame. A field's files are read when the field is first used, and the result is kept.

    Crops, batches and scorers see every change to a field. Reading a field that other changes have made out of date
    raises an error.
    """

    image = _Field[RgbArray]()
    """The photograph in RGB, (height, width, 3), turned and scaled as the mask is."""
    semantic = _Field[NDArray[np.uint8]]()
    """The class id of each pixel, (height, width)."""
    sets = _Field[NDArray[np.uint8]]()
    """Each pixel's row in the dataset's `set_matrix`, (height, width); 255 where there is no loss."""
    panoptic = _Field[NDArray[np.int32]]()
    """The segment id of each pixel, (height, width); 0 is void."""
    segments = _Field[list[dict[str, Any]]]()
    """COCO's `segments_info`: `id`, `category_id`, `iscrowd`, `area` and `bbox`; in a video also `track_id`.

    Segments that have a box and no mask come last, with an `area` of 0.
    """
    masks = _Field[NDArray[np.uint8]]()
    """A mask of 0 and 1 for each of `segments`, (segments, height, width). See `masked`."""
    classes = _Field[NDArray[np.int64]]()
    """The class id of each of `segments`."""
    crowds = _Field[NDArray[np.bool_]]()
    """Whether each of `segments` is a crowd or an ignored region, rather than a single object."""
    boxes = _Field[NDArray[np.float32]]()
    """The left, top, right and bottom of each of `segments`, from its drawn box or else from its mask.
    """

    def __init__(self, ref: FrameRef, origin: SampleSource, sets: LabelSets | StoredSets) -> None:
        self.key, self.split, self.source = ref.key, ref.split, origin.name
        self.clip = clip_name(origin.name, ref) if ref.clip else None
        self.position = ref.position if ref.clip else None
        """The frame's number within its `clip`. Both are None for a still image."""
        self.unboxed = origin.unboxed
        """The ids of the things that the source does not list exhaustively. The sample is no negative for them."""
        self._detector_problem = origin.detector_problem
        self._files = FrameContent(ref, origin.pipeline, sets)
        self._content: Content = self._files
        self._given: dict[str, _Given] = {}

    @property
    def has_image(self) -> bool:
        return self._files.ref.image is not None

    @property
    def has_labels(self) -> bool:
        return bool(self._files.ref.labels)

    @property
    def target(self) -> IdSpace:
        """Returns the classes and ids that the labels use."""
        return self._files.pipeline.projection.target

    @property
    def frame(self) -> ProjectedFrame:
        """Returns the whole frame as it is in its files, with instances if its source has any."""
        return self._files.read(self._files.pipeline.source.has_instances(self._files.ref))

    @property
    def size(self) -> Size:
        """Returns the width and height, taken from the mask if there is one."""
        return self._content.size()

    @property
    def masked(self) -> NDArray[np.bool_]:
        """Tells whether each of `segments` has a mask. The others have only a box, and their `masks` are empty."""
        return self._edited(image=False).objects().masked()

    def crop(self, box: Sequence[float], size: Sequence[int] | None = None, flip: bool = False) -> Sample:
        """Returns the `box` (left, top, right, bottom), scaled to `size` (width, height) and then mirrored if `flip`.

        It reads nothing yet. The box may be fractional. What lies outside the frame is black and has no label.
        """
        return self._with(CroppedContent(self._edited(), Window.checked(box, size, flip), self.target.ignore))

    def snapshot(self) -> Sample:
        """Returns a copy that later changes do not affect. Many crops of a snapshot are cheaper than of the sample."""
        return self._with(self._edited())

    def for_detector(self, masks: bool = False) -> Sample:
        """Returns a sample that lists only single objects of things; with `masks`, only those that have a mask.

        A detector treats everything else as background. So in a train frame, crowds, ignored regions and the objects
        that are left out are grey in `image`. A train frame that may show unlisted objects elsewhere is refused.
        """
        if self.split == "train" and (problem := self._detector_problem()):
            raise refusal(problem)
        return self._with(for_detector(self._edited(), self.target, masks, self.split == "train"))

    def with_masks_only(self) -> Sample:
        """Returns a sample without the rows that have only a box. In a train frame, those are grey in `image`."""
        return self._without(~self.masked)

    def as_torchvision(self, *fields: str, detector: bool = False) -> dict[str, Any]:
        """Returns `image` and the named fields, by default `semantic`, as tensors for torchvision's v2 transforms.

        `classes` is returned as `labels`, the name by which `SanitizeBoundingBoxes` finds it. A row that has only a box
        is left out, as by `with_masks_only`, if the chosen fields would make it look like a single object or like an
        object with a mask.

        With `detector`, the result is `for_detector()` in the form that torchvision's detectors take: an `image` of
        floats from 0 to 1, `boxes`, and `labels` that number the target's things from 1, since 0 is the background.
        """
        from labelmerge.training.tensors import Tensors

        for field in fields:
            if field not in _TENSOR_FIELDS:
                raise UsageError(f"unknown field '{field}'. {suggest(field, _TENSOR_FIELDS)}")
        names = dict.fromkeys(("boxes", "classes", *fields) if detector else fields or ["semantic"])
        if not _MASK_FIELDS.isdisjoint(names):
            self._require_masks()
        sample = self.for_detector("masks" in names) if detector else self._told_apart_by(names)
        labels = sample._edited(image=False)
        values = {name: sample.masked if name == "masked" else FIELDS[name].read(labels) for name in names}
        if detector:
            values["classes"] = np.searchsorted(self.target.things, values["classes"]) + 1
        image = sample.image / np.float32(255) if detector else sample.image
        return Tensors.of({"image": image} | values)

    def truth(self, instances: bool) -> Mask:
        """Returns the ground truth that a scorer compares a predicted mask with."""
        from labelmerge.training.truth import truth_mask

        self._require_masks()
        return truth_mask(self._edited(image=False), self._files.read(instances), instances)

    def true_boxes(self) -> tuple[FramePlace, Array]:
        """Returns the ground truth that a scorer compares detections with."""
        from labelmerge.training.truth import truth_boxes

        return truth_boxes(self._edited(image=False), self._files)

    def class_areas(self) -> dict[int, int]:
        """Returns the number of pixels of each class that occurs."""
        runs, table = self._edited(image=False).semantic()
        areas = np.bincount(table, runs.areas(len(table)))
        return {value: int(areas[value]) for value in np.flatnonzero(areas).tolist() if value != self.target.ignore}

    def present_classes(self) -> set[int]:
        """Returns the classes of which the sample has pixels or an object."""
        present = set(self.class_areas())
        if self._has_boxes():
            objects = self._edited(image=False).objects()
            present.update(objects.classes[objects.crowds == 0].tolist())
        return present

    def mark(self, groups: Sequence[Sequence[int]], masks: Array) -> None:
        """Sets to 1 the pixels of each group of segment ids, in the layer of `masks` with the group's index."""
        self._require_masks()
        objects = self._edited(image=False).objects()
        layers = {value: layer for layer, ids in enumerate(groups) for value in ids}
        mark_runs(objects.runs.map([layers.get(value, -1) for value in (0, *objects.ids.tolist())]), masks)

    def unpadded(self) -> tuple[slice, slice]:
        """Returns the rows and columns that are not padding."""
        return self._edited().unpadded()

    def _told_apart_by(self, fields: Collection[str]) -> Sample:
        """Returns the sample without the rows that would be misread by someone who sees only these fields."""
        if _OBJECT_FIELDS.isdisjoint(fields):
            return self
        if "masks" in fields and "masked" not in fields:
            return self.with_masks_only()
        if "crowds" in fields or not self._has_boxes():
            return self
        objects = self._edited(image=False).objects()
        return self._without(~objects.known_masks() & (objects.crowds != 0))

    def _require_masks(self) -> None:
        self._files.pipeline.source.require_masks()

    def _has_boxes(self) -> bool:
        return any(segment.box for segment in self._files.read(instances=False).segments)

    def _without(self, rows: Array) -> Sample:
        return self._with(without_boxes(self._edited(), rows, self.split == "train")) if rows.any() else self

    def _field(self, name: str) -> Any:
        given, content = self._given.get(name), self._content
        if given and (given.read_from is None or name == "image"):
            return given.value
        if name == "image":
            pixels = content.image()
            self._given[name] = _Given(pixels, content, crc32(np.ascontiguousarray(pixels)))
            return pixels
        if name in _MASK_FIELDS:
            self._require_masks()
        # Searching for in-place changes at every read would be slow, so it is done only once a field was assigned.
        if any(one.read_from is None and other != "image" for other, one in self._given.items()):
            if given and self._is_changed(name):
                return given.value
            content = self._edited(image=False)
            value = FIELDS[name].read(content)
            if given and are_equal(value, given.value):
                return given.value
        elif given:
            return given.value
        else:
            value = FIELDS[name].read(content)
        self._given[name] = _Given(value, content)
        return value

    def _is_changed(self, name: str) -> bool:
        value, read_from, checksum = self._given[name]
        if name == "image":
            return checksum is None or checksum != crc32(np.ascontiguousarray(value))
        try:
            return not are_equal(value, FIELDS[name].read(read_from or self._content))
        except StaleFieldError:  # the value replaces a stale one
            return True

    def _edited(self, image: bool = True) -> Content:
        """Returns the content with the changes made so far. With `image=False`, changes to the image are left out."""
        names = [name for name in self._given if (image or name != "image") and self._is_changed(name)]
        if not names:
            return self._content
        changed = {name: deepcopy(self._given[name].value) for name in names}
        assigned = [name for name, given in self._given.items() if given.read_from is None]
        return EditedContent(self._content, changed, assigned, self.target.ignore)

    def _with(self, content: Content) -> Sample:
        sample = copy(self)
        sample._content, sample._given = content, {}
        return sample

    def __copy__(self) -> Sample:
        sample = object.__new__(type(self))
        sample.__dict__ = self.__dict__ | {"_given": dict(self._given)}
        return sample

    def __getstate__(self) -> dict[str, Any]:
        # The check holds every source, and a sample should travel light, so only the answer goes with it.
        # Only a train frame is ever refused, so no other needs the search.
        problem = self._detector_problem() if self.split == "train" else ""
        return self.__dict__ | {"_detector_problem": partial(str, problem)}

    def _repr_png_(self) -> bytes:
        return bytes(views().sample_png(self))

    def __repr__(self) -> str:
        cropped = isinstance(self._content, CroppedContent)
        return f"<Sample {self.key}, {self.split}" + (", cropped to {}x{}>".format(*self.size) if cropped else ">")
