"""Defines the result of `diff`. The terminal report, the JSON and the picture are all made from it."""

from __future__ import annotations

import msgspec
from msgspec import Struct

from labelmerge.core.boxes import ObjectBox
from labelmerge.core.converted_folder import ConvertedFolder
from labelmerge.core.frame import ProjectedFrame
from labelmerge.files.json_file import pretty_json
from labelmerge.policy import IdSpace

IGNORED = "(ignored)"
"""The name that stands for the class of pixels that have none."""


class Transition(Struct):
    """Counts the pixels or objects that went from one class to another, in frames that both folders have."""

    old: str | None
    """The old class, or None for objects that are new."""
    new: str | None
    """The new class, or None for objects that have gone."""
    count: int


class Balance(Struct):
    """Counts how a class's pixels or objects have changed."""

    added: int = 0
    """The count in the frames that were added. `removed` is the count in those that were removed."""
    removed: int = 0
    gained: int = 0
    """The count that the class gained in frames that both folders have. `lost` is what it lost there."""
    lost: int = 0


class ClassChange(Struct):
    name: str
    pixels: Balance
    objects: Balance


class FrameChange(Struct, omit_defaults=True):
    what: list[str]
    """The kinds of change: any of classes, objects, sets, size and photograph."""
    share: float
    """The share of the frame's pixels that changed their class or, if none did, their object or box."""
    pixels: list[Transition]
    objects: list[Transition]
    boxes: list[ObjectBox] = []
    """The old and new boxes that differ, in shares of the frame."""


class ExampleFrame(Struct):
    """Holds the old or the new version of a frame that is to be drawn."""

    frame: ProjectedFrame
    space: IdSpace
    folder: ConvertedFolder
    """The folder that has the frame. Its journal is large, so the photograph is checked only when it is drawn."""


class Diff(Struct, kw_only=True):
    added: list[str]
    removed: list[str]
    moved: list[str]
    """The frames whose photographs were in another split."""
    renumbered: list[str]
    """The keys that have passed to another photograph, although no photograph moved. They are in `changed` too."""
    changed: list[str]
    splits: dict[str, tuple[str | None, str | None]]
    """The old and the new split of each frame that was added, removed or moved."""
    frames: dict[str, FrameChange]
    """The changed frames, the most changed first."""
    classes: list[ClassChange]
    pixels: list[Transition]
    objects: list[Transition]
    settings: list[str]
    """The differences in options, policies, relabels and completions."""
    recipe: list[str]
    """The lines that only the old recipe has, after `-`, and those that only the new one has, after `+`."""
    examples: list[tuple[ExampleFrame, ExampleFrame]]
    """The most changed frames before and after. They are not part of the JSON."""

    def __bool__(self) -> bool:
        return any((self.added, self.removed, self.moved, self.changed, self.settings, self.recipe))

    def __repr__(self) -> str:
        counts = (f"{len(getattr(self, name)):,} {name}" for name in ("added", "removed", "moved", "changed"))
        return f"<Diff: {', '.join(counts)}>"

    def to_json(self) -> bytes:
        fields = msgspec.structs.asdict(self)
        del fields["examples"]
        return pretty_json(fields)
