"""Defines a labelled frame, as it passes from a source to an output."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from labelmerge.core.boxes import ObjectBox
from labelmerge.core.cached import cached_property
from labelmerge.core.keys import SPLITS
from labelmerge.core.row import Row
from labelmerge.files.file import File
from labelmerge.masks import Runs
from labelmerge.policy import Route

MAX_SEGMENTS = 65_535
UNDECIDED = -1

Outline = Literal["mask", "box", "none"]
"""Where a segment's pixels come from: its own mask, its box painted in, or nowhere, since it has only a box."""

Certainty = Literal["sure", "likely", "unlikely"]
"""How far a detector's box is believed. A sure one is an object, and the others are regions that may hide one."""


class FrameOrigin(NamedTuple):
    """Says where a frame of a mix or a converted folder came from."""

    source: str
    """The name of the frame's source in the folder's `dataset.json`."""
    key: str
    """The frame's key in the original dataset."""


class Record(msgspec.Struct, frozen=True):
    """Holds a frame's part of a dataset-wide file, such as its rows of a JSON index. Each kind is a subclass."""

    holds_labels: ClassVar[bool] = True

    def listed_names(self) -> Iterable[str]:
        """Returns the classes that the frame's annotators could choose from, if this record has their list."""
        return ()


R = TypeVar("R", bound=Record)


class FrameRef(Row, frozen=True):
    """Holds all that a worker needs to read one frame."""

    key: str
    split: str
    labels: Mapping[str, File]
    """The frame's label files, each under a role that the source chooses."""
    image: File | None = None
    group: str = ""
    """The frame's city or drive. Frames of one group look alike, so they stay on one side of a split."""
    records: Mapping[str, Record] = {}
    """The frame's parts of dataset-wide files, for each role that needs more than the frame's own file."""
    relabels: tuple[Any, ...] = ()
    origin: FrameOrigin | None = None
    own_key: str = ""
    """The key in the folder that is being read. A mix changes `key`, but not this."""
    image_id: int | str | None = None
    """The frame's id in a COCO file. Results may name the frame by it, and it breaks ties between them."""
    split_is_stated: bool = True
    """False for a frame that is in train only because nothing names its split."""
    stated_name: str = ""
    """The name that an export gives the frame, if the frame has no photograph to take a name from."""
    clip: str = ""
    """The video of one camera that the frame is cut from, or empty for a still."""
    position: int = 0
    """The frame's number within its `clip`."""

    @property
    def identity(self) -> FrameOrigin | str:
        """Returns what a frame and its repeats have in common."""
        return self.origin or self.key

    @property
    def original_key(self) -> str:
        """Returns the frame's key in the original dataset, however often it has been mixed, repeated or converted."""
        return self.origin.key if self.origin else self.key

    @property
    def file(self) -> File:
        """Returns the file by which messages name the frame."""
        return next(iter(self.labels.values()), self.image) or File(self.key)

    def record(self, role: str, kind: type[R]) -> R:
        if not isinstance(record := self.records.get(role), kind):
            raise TypeError(f"the frame {self.key} has no {kind.__name__} for '{role}'")
        return record


def frame_order(ref: FrameRef) -> tuple[int, str]:
    """Returns the key by which frames are sorted, whether they are listed, written or streamed."""
    return SPLITS.index(ref.split), ref.key


class Segment(Row, frozen=True):
    """Describes pixels that a source labels alike, or an object with a box.

    It may have no pixels if others cover it.
    """

    label: int
    """The segment's label, as a native id of the source's taxonomy."""
    instance: bool = False
    """Whether the segment is one object, as opposed to stuff or a crowd."""
    source_id: int = 0
    """The segment's id in the source's own files."""
    relabel: str | None = None
    """The unified class that a relabel gave the segment."""
    guess: str | None = None
    """The unified class that a split rule chose."""
    lacks: frozenset[str] = frozenset()
    """The unified classes that complete relabels rule out for the segment."""
    box: ObjectBox | None = None
    """The box that was drawn for the segment. Unless the segment is an `instance`, detectors ignore that region."""
    completed: int | None = None
    """The id of the target's class that a model chose, or `UNDECIDED` where it was unsure."""
    among: frozenset[int] = frozenset()
    """The labels that ignored pixels are known to be one of, as a converted folder records them."""
    may_be_ego: bool = False
    """Whether the segment lies where the ego vehicle would, in a dataset that labels that like any other vehicle."""
    outline: Outline = "mask"
    derived: bool = False
    """Whether the segment is a connected region of its class, and not something that a person drew as one object."""
    track: int | None = None
    """The source's own number for an object that it follows over time. It is unique within the frame's `clip`."""
    filled: float = 1
    """The share of the box that the object's mask covered, if a converted folder kept only the box."""
    detected: Certainty | None = None
    """How sure the model was, if a model found the box. It is None for a box that a person drew."""
    track_id: int | None = None
    """The id that the pipeline derives from `track`, which no object of another clip or source has."""
    is_part: bool = False
    """Whether the source drew one object, which is no `instance` because it is only a part of the target's objects."""
    hides_objects: bool = False
    """Whether somebody painted the segment to say that its content is unknown. Detectors then ignore its places."""


@dataclass(frozen=True)
class Frame:
    """Holds a decoded frame: its mask and its segments. The values of `runs` are indexes into `segments`."""

    ref: FrameRef
    runs: Runs
    segments: tuple[Segment, ...]
    notes: Mapping[str, int] = field(default_factory=dict)
    """Counts that a job adds up and reports, such as skipped polygons."""
    scaled_from: tuple[int, int] | None = None

    @property
    def size(self) -> tuple[int, int]:
        return self.runs.width, self.runs.height

    @property
    def source_size(self) -> tuple[int, int]:
        return self.scaled_from or self.size

    @cached_property
    def areas(self) -> list[int]:
        """Returns the number of pixels of each segment."""
        areas: list[int] = self.runs.areas(len(self.segments)).tolist()
        return areas

    @cached_property
    def present(self) -> list[int]:
        """Returns the indexes of the segments that have pixels or a box."""
        return [index for index, area in enumerate(self.areas) if area or self.segments[index].box]


class PanopticSegment(msgspec.Struct, gc=False, omit_defaults=True):
    """Holds a row of COCO's `segments_info`."""

    id: int
    category_id: int
    iscrowd: int
    area: int
    bbox: tuple[int, int, int, int]
    track_id: int | None = None


@dataclass(frozen=True)
class ProjectedFrame(Frame):
    """Adds to a frame each segment's route to a target.

    Outputs paint the runs through its tables, one row a segment.
    """

    routes: tuple[Route, ...] = ()
    sets: Mapping[int, frozenset[int]] = field(default_factory=dict)
    """The ids of the target's classes that a segment may be, for each segment that gets no single class."""

    @cached_property
    def memo(self) -> dict[str, Any]:
        """Returns a dictionary in which the outputs of one run share what they have worked out about the frame."""
        return {}

    @cached_property
    def semantic_table(self) -> NDArray[np.uint8]:
        return np.array([route.value for route in self.routes], np.uint8)

    @cached_property
    def ignored_pixels(self) -> int:
        return sum([area for area, route in zip(self.areas, self.routes, strict=True) if route.category is None])

    @property
    def panoptic_table(self) -> NDArray[np.int64]:
        """Returns each segment's panoptic id. Ids count from 1 in the order of `panoptic_segments`, and 0 is void."""
        return self._panoptic[0]

    @cached_property
    def panoptic_segments(self) -> list[PanopticSegment]:
        """Returns a row for each instance, each stuff class and each thing class with a crowd, ordered by class."""
        table, order = self._panoptic
        areas, boxes = self.runs.measure(len(order) + 1, table)
        rows = zip(order, areas[1:].tolist(), boxes[1:].tolist(), strict=True)
        return [
            PanopticSegment(number, category, crowd, area, tuple(box), self.segments[at - 1].track_id if at else None)
            for number, ((category, crowd, at), area, box) in enumerate(rows, 1)
        ]

    @cached_property
    def _panoptic(self) -> tuple[NDArray[np.int64], list[tuple[int, int, int]]]:
        """Returns the panoptic table, and the (class, is crowd, instance) of each id. Segments equal in these merge.

        `instance` is the segment's position, counted from 1, or 0 for stuff and crowds.
        """
        keys: list[tuple[int, int, int] | None] = []
        for place, (segment, route, area) in enumerate(zip(self.segments, self.routes, self.areas, strict=True), 1):
            category = route.category
            if category is None or not area:
                keys.append(None)
            elif category.single or not category.thing:
                keys.append((category.id, 0, 0))
            else:
                keys.append((category.id, 0, place) if segment.instance else (category.id, 1, 0))
        order = sorted(set(filter(None, keys)))
        ids = {key: number for number, key in enumerate(order, 1)}
        return np.array([ids[key] if key else 0 for key in keys], np.int64), order


def without_repeats(refs: Iterable[FrameRef]) -> list[FrameRef]:
    """Returns the frames in order, with only the first of each frame and its repeats."""
    firsts: dict[FrameOrigin | str, FrameRef] = {}
    for ref in refs:
        firsts.setdefault(ref.identity, ref)
    return list(firsts.values())
