"""Finds the frames that a source's `include` or `exclude` names: by a name, a pattern or a list of keys."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from labelmerge.core.frame_index import FrameIndex
from labelmerge.core.keys import repeated_key
from labelmerge.errors import suggest
from labelmerge.files.addresses import absolute
from labelmerge.files.inputs import file_at
from labelmerge.mixing.schema import blamed_on, locate
from labelmerge.mixing.selections import NamedFrames, Selection

_PATTERN = re.compile(r"[*?\[]")


class FrameNames:
    """Looks names up in one source of a recipe. It takes all the sources, since a list may name frames of each."""

    def __init__(self, selection: Selection, selections: Sequence[Selection], folder: Path) -> None:
        self._selection, self._selections, self._folder = selection, selections, folder
        self.frames = FrameIndex(selection.refs, selection.name)

    def named(self, entries: Sequence[str]) -> NamedFrames:
        """Returns the keys of the frames that these names, patterns and lists mean."""
        keys, exact = set[str](), set[str]()
        for entry in entries:
            lines = self._read(entry) if is_list(entry) else [entry]
            keys |= (found := self._of_list(lines, entry) if is_list(entry) else self._of_lines(lines, entry))
            names = [line.strip() for line in lines if not _PATTERN.search(line)]
            exact |= found if len(names) == len(lines) else set()
            exact.update(names, (name.removeprefix(f"{self._selection.name}-") for name in names))
        refs = self.frames.frames
        origins = {ref.origin for ref in refs if ref.origin and ref.key in keys}
        keys |= {ref.key for ref in refs if ref.origin in origins}  # a mix's repeats go with their frame
        return NamedFrames(keys, exact)

    def _read(self, entry: str) -> list[str]:
        file = file_at(locate(entry, self._folder, self._selection.spec))
        with blamed_on(self._selection.spec, entry):
            return [line for line in file.read_lines() if line.strip()]

    def _of_list(self, lines: Sequence[str], entry: str) -> set[str]:
        """Reads a list as exact keys, and tries the other names of frames only if it is not a list of keys.

        So a key is never taken for a pattern, or for the name of another frame's file.
        """
        if not lines:
            self._selection.notes[f"lists that are empty, such as {Path(entry).name}"] = 1
        readings = [x for x in (self._as_own_keys(lines), self._as_keys_of_mix(lines)) if x is not None]
        if not readings:
            return self._of_lines([line.strip() for line in lines], entry)
        if len(readings) == 2 and all(readings) and readings[0] != readings[1]:
            name = self._selection.name
            problem = f"the lines of {entry} are keys of {name} with and also without '{name}-' in front"
            raise self._selection.spec.error(f"{problem}. Give this source another `name`.", entry)
        self._refuse_keys_of_others(lines if readings[0] and not readings[-1] else [], entry)
        return readings[0] & {ref.key for ref in self.frames.frames}

    def _as_own_keys(self, lines: Sequence[str]) -> set[str] | None:
        """Returns the lines if each of them is a key of the source, without the mix's prefix."""
        return set(lines) if self._known[self._selection.name].issuperset(lines) else None

    def _as_keys_of_mix(self, lines: Sequence[str]) -> set[str] | None:
        """Returns this source's keys among the lines, if each line is the key of a frame or a repeat in the recipe."""
        found = list(map(self._frame_in_mix, lines))
        return {key for name, key in filter(None, found) if name == self._selection.name} if all(found) else None

    def _of_lines(self, lines: Sequence[str], entry: str) -> set[str]:
        selection, found = self._selection, {line: self._of_line(line) for line in lines}
        unknown = [line for line, keys in found.items() if not keys and not (is_list(entry) and self._is_known(line))]
        if len(unknown) == len(found):
            hint = suggest(lines[0], (ref.key for ref in selection.refs))
            raise selection.spec.error(
                f"'{entry}' names no frame of {selection.spec.src}'s chosen splits. {hint}", entry
            )
        self._refuse_keys_of_others([line for line, keys in found.items() if keys and is_list(entry)], entry)
        if unknown:
            selection.notes[f"lines of {Path(entry).name} that name no frame, such as {unknown[0]}"] = len(unknown)
        return set().union(*found.values())

    def _refuse_keys_of_others(self, lines: Sequence[str], entry: str) -> None:
        """Raises if a line that names a frame here is also the key of a frame in another source that has this list.

        That happens beside an old mix, whose own keys begin with the names of its sources.
        """
        own = self._selection
        sharing = {x.name for x in self._selections if lines and x is not own and self._has_list(x, entry)}
        for line in lines if sharing else ():
            other, _ = self._frame_in_mix(line) or ("", "")
            if other in sharing:
                problem = f"'{line}' in {entry} names a frame of {own.name} and also one of {other}"
                raise own.spec.error(f"{problem}. Give {other} another `name`, and make the list again.", entry)

    def _has_list(self, other: Selection, entry: str) -> bool:
        """Tells whether another source's `include` or `exclude` names the same file as this entry."""
        lists = filter(is_list, (*other.spec.include, *other.spec.exclude))
        paths = {absolute(locate(text, self._folder, other.spec)) for text in lists}
        return absolute(locate(entry, self._folder, self._selection.spec)) in paths

    def _frame_in_mix(self, key: str) -> tuple[str, str] | None:
        """Returns the source and the own key of the frame that has this key in the mix, or whose repeat has it."""
        return self._in_mix.get(key) or self._in_mix.get(repeated_key(key))

    def _of_line(self, text: str) -> set[str]:
        frames = self.frames
        if (found := frames.find_all(text)) and not frames.are_one(found):
            raise self._selection.spec.error(
                f"{frames.ambiguity(text, found)}. Write the whole key, or a pattern.", text
            )
        if not found and (first := repeated_key(text)) != text and first in self._in_mix:
            found = frames.find_key(first)
        if not found and _PATTERN.search(text) and not self._is_known(text):
            found = frames.matching(text)
        return {frames.frames[number].key for number in found}

    def _is_known(self, text: str) -> bool:
        """Tells whether this is the key of some frame, even one in another split or source."""
        return text in self._known[self._selection.name] or self._frame_in_mix(text) is not None

    @cached_property
    def _known(self) -> dict[str, set[str]]:
        """Returns the keys of each source's frames in all splits."""
        return {
            selection.name: {ref.key for ref in (*selection.part.refs, *selection.part.others)}
            for selection in self._selections
        }

    @cached_property
    def _in_mix(self) -> dict[str, tuple[str, str]]:
        """Maps each key that a frame may have in the mix to its source and its key in that source."""
        return {f"{name}-{key}": (name, key) for name, keys in self._known.items() for key in keys}


def is_list(entry: str) -> bool:
    return entry.lower().endswith(".txt")
