"""Reads and writes a recipe's lock: each frame's key and side, and the checksums of all that the mix was made from.

The file has a JSON object on each line, and its lines are sorted, so that git shows what a week has changed.
"""

from __future__ import annotations

import codecs
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec.structs import replace

from labelmerge.copies.finder import short_checksum
from labelmerge.core.keys import SPLITS
from labelmerge.errors import DataError
from labelmerge.files.file import File

LOCK_VERSION = 1
RECIPE_COPY, LOCK_COPY = "recipe.yaml", "recipe.lock"
"""The names under which a mix keeps copies of its recipe and its lock."""
MAX_LOCK_BYTES = 2 << 30
_RESTORE = "Restore it from git, or from the copy in a mix."
_KEEP_BOTH = "Delete git's marks and keep the lines of both versions, so that no frame is drawn again."
_DAMAGE = (msgspec.MsgspecError, ValueError, RecursionError)
_SKETCH_BYTES = 152
_SIDES = ("", *SPLITS)
_CONFLICT_MARKS = (b"<<<<<<<", b"=======", b">>>>>>>")


class LockedFrame(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    frame: str
    """The frame's key in the mix."""
    source: str
    split: str = ""
    """The frame's split, or empty if the recipe has never chosen the frame."""
    stated: str = ""
    """The split that the data states. If that is empty or train, `split` may have been drawn."""
    group: str = ""
    times: int = 1
    """How often the frame is in the mix. With 0, the line only keeps the frame's key and side in case it comes back."""
    copy_of: str = ""
    """The key of the val or test frame that has the same photograph."""
    in_doubt: bool = False
    """Whether the frame is left out because its photograph may be an earlier frame's of the other side."""
    barred: bool = False
    """Whether the frame is left out because its photograph has been on the other side."""
    group_differs: bool = False
    """Whether the frame is left out because its group is on the other side. `split` is the frame's own side."""
    by_frame: bool = False
    """Whether the side was drawn for this frame alone, so that its group may have both sides."""
    included: str = ""
    excluded: str = ""
    """The checksum of the photograph that the key had when the recipe's `include` or `exclude` named it."""
    filtered: str = ""
    """The checksum of the photograph that the key had when a filter on the source's `table` left it out."""
    place: str = ""
    """The frame's path in its source, by which it is recognised when the source's own keys change."""
    size: int = 0
    """The size in bytes of the frame's photograph, or else of its mask."""
    photograph: str = ""
    labels: str = ""
    """A checksum of the labels, which only `mix` writes."""
    sketch: bytes = b""
    """A tiny picture of the photograph, by which it is recognised when it has been renamed and saved again."""
    upload: str = ""
    """The name that the photograph shares with Roboflow's other copies of it."""
    last_mixed: LockedFrame | None = None
    """The line that `mix` wrote, if another command has changed it since."""

    @property
    def as_mixed(self) -> LockedFrame:
        """Returns the line with which `mix` compares the frame, to say what has changed."""
        return self.last_mixed or self

    @property
    def key(self) -> str:
        """Returns the frame's key in its source."""
        return self.frame[len(self.source) + 1 :]

    @property
    def is_copy(self) -> bool:
        """Tells whether the frame is left out because its photograph belongs to another side than `split`."""
        return bool(self.copy_of) or self.barred

    @property
    def is_drawn(self) -> bool:
        """Tells whether labelmerge chose the frame's side, because the data states no split or only train."""
        return bool(self.split) and self.stated in ("", "train")

    def as_photograph(self) -> LockedPhotograph:
        return LockedPhotograph(
            self.photograph,
            self.source,
            self.split,
            self.size,
            self.stated,
            False,
            self.sketch,
            self.upload,
            self.by_frame,
        )


class LockedPhotograph(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """Records the side of a photograph apart from any frame, since a frame's name may pass to another photograph."""

    photograph: str
    """The checksum."""
    source: str
    """The source whose draw gave the side. Drawing that source again forgets the photograph."""
    split: str
    size: int
    stated: str = ""
    is_copy: bool = False
    """Whether the photograph was never in a mix, and only copies one of this side."""
    sketch: bytes = b""
    upload: str = ""
    by_frame: bool = False


class LockedSource(msgspec.Struct, omit_defaults=True, tag="source", tag_field="about"):
    name: str
    holdout: float | None = None
    made_from: dict[str, Any] = {}
    """The source's policy, options, relabels and completions."""


class LockedRecipe(msgspec.Struct, tag="labelmerge lock", tag_field="about"):
    format_version: int
    seed: int = 0
    made_from: dict[str, Any] = {}
    """The target, and the recipe's other settings that apply to all sources."""
    compared: str = ""
    """The checksum of the photographs and splits that were compared. A lock that git has merged no longer fits it."""


_FRAME, _HEADING = msgspec.json.Decoder(LockedFrame), msgspec.json.Decoder(LockedRecipe | LockedSource)
_PHOTOGRAPH = msgspec.json.Decoder(LockedPhotograph)


@dataclass
class Lock:
    recipe: LockedRecipe
    sources: dict[str, LockedSource] = field(default_factory=dict)
    frames: dict[str, dict[str, LockedFrame]] = field(default_factory=dict)
    """The frames' lines, by source and then by the frame's key in that source."""
    is_adopted: bool = False
    """Whether this lock was reconstructed from a mix that was made before there were locks."""
    gone: set[str] = field(default_factory=set)
    """The sources that the recipe no longer has."""
    photographs: list[LockedPhotograph] = field(default_factory=list)
    """The photographs that have had a side, and that no frame of the mix has now."""

    def copy(self) -> Lock:
        """Returns a lock in which the lines of a source can be replaced. The lines themselves are shared."""
        return Lock(self.recipe, dict(self.sources), dict(self.frames), self.is_adopted, photographs=self.photographs)

    @property
    def has_holdout(self) -> bool:
        """Tells whether a holdout has drawn any sides. Without one, the data alone decides."""
        return bool(self.photographs) or any(source.holdout for source in self.sources.values())

    def lines(self) -> Iterator[LockedFrame]:
        return (line for lines in self.frames.values() for line in lines.values())

    def checksum_of_sides(self) -> str:
        sides = (f"{x.photograph} {x.split} {x.is_copy}" for x in self.lines() if x.times or x.is_copy)
        return short_checksum("\n".join(sorted(sides)).encode())

    def to_bytes(self) -> bytes:
        lines = self.recipe, *self.sources.values(), *self.lines(), *self.photographs
        return b"\n".join(sorted(map(msgspec.json.Encoder().encode, lines))) + b"\n"


def read_lock(file: File) -> Lock:
    texts = file.read_bytes(MAX_LOCK_BYTES).removeprefix(codecs.BOM_UTF8).splitlines()
    lock, rivals = Lock(_read_heading(file, texts)), list[LockedFrame]()
    for number, text in enumerate(texts, 1):
        try:
            if text.strip():
                _add(lock, _decoded(text), rivals)
        except _DAMAGE as error:
            is_mark = text.startswith(_CONFLICT_MARKS)
            problem, fix = ("has a merge conflict", _KEEP_BOTH) if is_mark else (f"is damaged: {error}", _RESTORE)
            raise DataError(problem, file=file, line=number, kind="lock", fix=fix) from None
    if unknown := lock.frames.keys() - lock.sources.keys():
        raise file.error(f"lacks the line about its source {min(unknown)}", "lock", _RESTORE)
    _join_rivals(lock, rivals)
    if lock.has_holdout:
        _doubt_both_sides(lock, bool(rivals))
    return lock


def readable_lines(texts: Iterable[bytes]) -> tuple[list[LockedFrame], list[LockedPhotograph]]:
    """Returns the frames and the photographs among some lines of a lock. Damaged lines are passed over."""
    lines = []
    for text in texts:
        with suppress(*_DAMAGE):
            lines.append(_decoded(text))
    return [x for x in lines if isinstance(x, LockedFrame)], [x for x in lines if isinstance(x, LockedPhotograph)]


def _read_heading(file: File, texts: list[bytes]) -> LockedRecipe:
    """Reads the line about the recipe first, since it tells whether the others can be understood."""
    try:
        heading = msgspec.json.decode(next(x for x in texts if b'"labelmerge lock"' in x), type=LockedRecipe)
    except (StopIteration, *_DAMAGE):
        fix = f"{_RESTORE} If it is another program's, name a different file as `lock` in the recipe."
        raise file.error("is not a lock that labelmerge wrote, or is damaged", "lock", fix) from None
    if heading.format_version > LOCK_VERSION:
        problem = f"has format version {heading.format_version}, and this labelmerge reads {LOCK_VERSION}"
        raise file.error(problem, "lock", "Upgrade it.")
    return heading


def _decoded(text: bytes) -> LockedRecipe | LockedSource | LockedFrame | LockedPhotograph:
    if b'"frame":' in (start := text[:16]):
        return _FRAME.decode(text)
    if b'"photograph":' in start:
        return _PHOTOGRAPH.decode(text)
    return _HEADING.decode(text) if b'"about":' in start else _FRAME.decode(text)


def _add(
    lock: Lock, line: LockedRecipe | LockedSource | LockedFrame | LockedPhotograph, rivals: list[LockedFrame]
) -> None:
    if isinstance(line, LockedSource):
        lock.sources[line.name] = line
    elif isinstance(line, LockedPhotograph):
        if line.split not in ("train", "val"):
            raise ValueError(f"the split of the photograph {line.photograph} is not train or val")
        _check_sketch(line.sketch, line.photograph)
        lock.photographs.append(line)
    elif isinstance(line, LockedFrame):
        if not line.frame.startswith(f"{line.source}-"):
            raise ValueError(f"the key {line.frame} does not begin with its source, {line.source}")
        if line.split not in _SIDES or line.stated not in _SIDES:
            raise ValueError(f"the split of {line.frame} is not train, val or test")
        _check_sketch(line.sketch, line.frame)
        if lock.frames.setdefault(line.source, {}).setdefault(line.key, line) != line:
            rivals.append(line)


def _join_rivals(lock: Lock, rivals: Iterable[LockedFrame]) -> None:
    """Makes one line of the two that a merge has left for a frame. The photographs of both keep their sides."""
    for rival in rivals:
        lines = lock.frames[rival.source]
        other, kept = sorted((lines[rival.key], rival), key=lambda x: (x.is_drawn, x.times, msgspec.json.encode(x)))
        is_contested = other.times and other.is_drawn and other.split != kept.split
        lines[rival.key] = _in_doubt(kept) if is_contested and not (kept.photograph or other.photograph) else kept
        if lock.has_holdout and other.times and other.is_drawn and other.photograph:
            lock.photographs.append(other.as_photograph())


def _doubt_both_sides(lock: Lock, has_rivals: bool) -> None:
    """Puts in doubt each photograph that one git branch had in train and another in val, under whichever keys."""
    mixed = [x for x in lock.lines() if x.times and x.photograph and x.is_drawn]
    placed = {(x.photograph, x.split) for x in mixed}
    placed.update((x.photograph, x.split) for x in lock.photographs if not x.is_copy)
    both = {photograph for photograph, side in placed if side == "val" and (photograph, "train") in placed}
    # A lock that shows no sign of a merge may have equal blank frames on both sides.
    if both and (has_rivals or lock.recipe.compared not in ("", lock.checksum_of_sides())):
        for line in (x for x in mixed if x.photograph in both):
            lock.photographs.append(line.as_photograph())
            lock.frames[line.source][line.key] = _in_doubt(line)


def _in_doubt(line: LockedFrame) -> LockedFrame:
    return replace(line, split="", times=0, in_doubt=True, sketch=b"", last_mixed=None)


def _check_sketch(sketch: bytes, name: str) -> None:
    if len(sketch) not in (0, _SKETCH_BYTES):
        raise ValueError(f"the sketch of {name} does not have {_SKETCH_BYTES} bytes")
