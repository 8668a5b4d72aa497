"""Holds the frames, notes and faults that a scan of a dataset finds."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from labelmerge.core.frame import FrameRef
from labelmerge.core.leaks import Leak
from labelmerge.errors import DataError
from labelmerge.files.file import File

UNLABELLED = "images left out because they have no labels"


class OpenOption(NamedTuple):
    """Describes an option of a layout that the files call for, and whose value only the user knows."""

    stand_in: str
    """The value with which a draft tries reading the data."""
    question: str


@dataclass
class FoundFrames:
    """Holds the frames that a scan found, with its notes and faults."""

    refs: list[FrameRef] = field(default_factory=list)
    unlabelled: list[FrameRef] = field(default_factory=list)
    """Frames that have only an image, such as a test split's."""
    left_out: list[FrameRef] = field(default_factory=list)
    """Frames that are not used, for a reason that `notes` gives."""
    indexes: dict[File, list[File]] = field(default_factory=dict)
    """The COCO panoptic JSON files that were read, each with the PNGs that it describes."""
    leaks: list[Leak] = field(default_factory=list)
    """The train frames that the dataset also has in val or test."""
    notes: dict[str, int] = field(default_factory=dict)
    """Counts of what was left out or had to be assumed."""
    faults: list[DataError] = field(default_factory=list)
    """The errors that were found. `check` reports them all, and every other job stops at the first."""
    unclear_splits: list[str] = field(default_factory=list)
    """The names that may stand for a split, and that the policy has to explain. Each also has a fault."""
    absent_splits: list[str] = field(default_factory=list)
    """The splits that a config names but that have no frames here, if all frames have a split.

    Each also has a fault.
    """
    rival_annotations: list[str] = field(default_factory=list)
    """A pattern for each set of annotation files that label the same photographs. The overlap is also a fault."""
    drafted_options: dict[str, str | list[str]] = field(default_factory=dict)
    """The layout options that would fix some of the faults. Only a draft uses them, since a person reads it."""
    open_options: dict[str, OpenOption] = field(default_factory=dict)
    """The layout options that a draft leaves to the user, by name. Each also has a fault or a `mask_fault`."""

    def note(self, what: str, count: int = 1) -> None:
        if count:
            self.notes[what] = self.notes.get(what, 0) + count

    def leave_out(self, is_unusable: Callable[[FrameRef], bool], reason: str) -> None:
        unusable = list(filter(is_unusable, self.refs))
        self.refs = [ref for ref in self.refs if not is_unusable(ref)]
        self.left_out += unusable
        self.note(reason, len(unusable))

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Catches a `DataError` in the block and adds it to the faults."""
        try:
            yield
        except DataError as error:
            self.faults.append(error)

    def add(self, refs: Iterable[FrameRef], splits: Iterable[str | None]) -> None:
        """Adds frames, with or without labels, in the splits that were resolved for them."""
        for ref, split in zip(refs, splits, strict=True):
            if split is None:
                self.left_out.append(ref)
                continue
            if not split or ref.split != split:
                ref = ref._replace(split=split or "train", split_is_stated=bool(split))
            (self.refs if ref.labels else self.unlabelled).append(ref)

    def keep_keys_apart(self) -> None:
        """Prefixes every key with its split, if different splits use the same keys.

        Real copies of a frame keep their common key, so that they are later refused or reported as duplicates.
        """
        first: dict[str, FrameRef] = {}
        pairs = [(o, ref) for ref in self.refs if (o := first.setdefault(ref.key.casefold(), ref)).split != ref.split]
        copied = {one.key.casefold() for one, other in pairs if _same_labels(one, other)}
        if len(copied) < len(pairs):
            self.refs, self.unlabelled = (
                [ref if ref.key.casefold() in copied else ref._replace(key=f"{ref.split}_{ref.key}") for ref in refs]
                for refs in (self.refs, self.unlabelled)
            )


def _same_labels(one: FrameRef, other: FrameRef) -> bool:
    if one.records != other.records or one.file.size() != other.file.size():
        return False
    # Empty masks are all equal, so compare the photographs too. A closer comparison follows once keys are unique.
    if one.image and other.image and one.image.read_bytes() != other.image.read_bytes():
        return False
    return one.file.read_bytes() == other.file.read_bytes()


def same_frame_error(first: File, second: File, key: str) -> DataError:
    return second.error(f"this and {first} are both the frame '{key}'", "duplicate", "Remove or rename one.")
