"""The formats that Ultralytics trains on: upright boxes, polygons and oriented boxes.

It finds an image's labels by putting `labels` for `images` in its path, so each format needs a folder of its own.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np
import yaml
from numpy.typing import ArrayLike

from labelmerge.core.boxes import bounds
from labelmerge.core.dataset_info import DatasetInfo
from labelmerge.core.frame import FrameRef, ProjectedFrame
from labelmerge.files.store import Store
from labelmerge.masks.outlines import outlines
from labelmerge.outputs.base import Settings, Subset
from labelmerge.outputs.boxes import ObjectOutput, four_corners, require_oriented


class _Yolo(ObjectOutput):
    name: ClassVar[str]
    folder: ClassVar[str]
    """What stands before `images/` and `labels/`."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.numbers = {value: number for number, value in enumerate(self.things)}

    def rows(self, frame: ProjectedFrame) -> Iterator[tuple[int, ArrayLike]]:
        """Each object's category id and its pairs of numbers, in pixels."""
        raise NotImplementedError

    def paths(self, ref: FrameRef) -> list[str]:
        paths = [f"{self.folder}labels/{ref.split}/{ref.key}.txt"]
        if self.folder and self.settings.has_image(ref):
            paths.append(f"{self.folder}images/{ref.split}/{self.settings.image_name(ref)}")
        return paths

    def write(self, frame: ProjectedFrame, store: Store) -> bytes:
        """The record has a byte for each crowd."""
        lines = []
        for value, pairs in self.rows(frame):
            shares = (np.reshape(pairs, (-1, 2)) / frame.size).ravel().tolist()
            lines.append(f"{self.numbers[value]}{' %.6f' * len(shares) % tuple(shares)}\n")
        labels, *links = self.paths(frame.ref)
        store.write(labels, "".join(lines))
        for link in links:
            store.link(link, f"../../../{link.removeprefix(self.folder)}")
        return bytes(sum(segment.iscrowd for segment in self.masked(frame)))

    def finish(self, subsets: Sequence[Subset], info: DatasetInfo, store: Store) -> None:
        splits = {subset.split: subset for subset in subsets if subset.name == subset.split}
        # Ultralytics wants both keys, even for a split that is absent.
        folders = {"train": None, "val": None} | {split: f"{self.folder}images/{split}" for split in splits}
        # Ultralytics counts classes from 0 without gaps.
        names = {self.numbers[value]: category.name for value, category in self.things.items()}
        names = {number: names.get(number, f"unused-{number}") for number in range(max(names) + 1)}
        store.write(f"{self.name}.yaml", yaml.safe_dump({**folders, "names": names}, sort_keys=False))
        notes, note = {source.name: source.notes for source in info.sources}, f"crowds that {self.name} leaves out"
        for entry in (entry for subset in splits.values() for entry in subset.entries()):
            if crowds := len(entry.record):
                notes[entry.source][note] = notes[entry.source].get(note, 0) + crowds


class YoloDetect(_Yolo):
    name, folder = "yolo-detect", "yolo-detect/"

    def rows(self, frame: ProjectedFrame) -> Iterator[tuple[int, ArrayLike]]:
        boxes = [(category.id, bounds(box.visible(*frame.size))) for category, box in self.oriented(frame)]
        boxes += [(segment.category_id, segment.bbox) for segment in self.masked(frame) if not segment.iscrowd]
        for value, (left, top, width, height) in boxes:
            yield value, (left + width / 2, top + height / 2, width, height)


class YoloSeg(_Yolo):
    name, folder = "yolo-seg", "yolo-seg/"

    def rows(self, frame: ProjectedFrame) -> Iterator[tuple[int, ArrayLike]]:
        yield from ((category.id, box.visible(*frame.size)) for category, box in self.oriented(frame))
        if objects := {segment.id: segment.category_id for segment in self.masked(frame) if not segment.iscrowd}:
            polygons = outlines(frame.runs, [id_ if id_ in objects else 0 for id_ in frame.panoptic_table.tolist()])
            yield from ((value, polygons[id_]) for id_, value in objects.items())


class YoloObb(_Yolo):
    name, folder = "yolo-obb", ""

    def __init__(self, settings: Settings) -> None:
        require_oriented(settings)
        super().__init__(settings)
        self.numbers = {value: value for value in self.things}

    def rows(self, frame: ProjectedFrame) -> Iterator[tuple[int, ArrayLike]]:
        return ((category.id, four_corners(box, *frame.size)) for category, box in self.oriented(frame))
