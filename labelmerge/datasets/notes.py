"""Passes on to Python callers what the sources left out or had to assume."""

from __future__ import annotations

import inspect
import re
import warnings
from collections.abc import Collection, Iterable, Mapping

from labelmerge.core.dataset_info import SourceInfo
from labelmerge.core.leaks import GROUP_HELD_OUT, LEAK_NOTE, NAMESAKE_NOTE, SCENE_SCORED, SCORED_ELSEWHERE
from labelmerge.sources.splits.resolver import ALL_TRAIN

BY_TARGET = "since the target"
"""Begins the reason in each note on boxes that the target's classes leave out. Such boxes are not missing."""
_BY_EARLIER = "since the earlier target"
BY_IGNORE = "in train, since the recipe has that label under `ignore`"
_ABOUT_TRAIN = (ALL_TRAIN, BY_IGNORE, LEAK_NOTE, NAMESAKE_NOTE, GROUP_HELD_OUT, SCORED_ELSEWHERE, SCENE_SCORED)


class DataWarning(UserWarning):
    """A source left something out, or had to assume something."""


def warn_of_notes(sources: Iterable[SourceInfo]) -> list[str]:
    """Issues each note of the sources as a `DataWarning`, and returns the texts for the call's result."""
    return warn([text for source in sources for text in note_texts(source.name, source.notes)])


def warn_of_scored(sources: Iterable[SourceInfo], splits: Collection[str]) -> list[str]:
    """Is like `warn_of_notes`, but leaves out the notes that are known not to bear on a score of these splits."""

    def bears(note: str) -> bool:
        is_by_target = f", {BY_TARGET} " in as_first_worded(note)
        return not is_by_target and ("train" in splits or not note.endswith(_ABOUT_TRAIN))

    kept = ((source.name, {note: n for note, n in source.notes.items() if bears(note)}) for source in sources)
    return warn([text for name, counts in kept for text in note_texts(name, counts)])


def of_earlier_target(notes: Mapping[str, int], target: str) -> dict[str, int]:
    """Rewords a folder's notes about its target, which need not be true of the next one."""
    return {note.replace(f", {BY_TARGET} ", f", {_BY_EARLIER} '{target}' "): count for note, count in notes.items()}


def as_first_worded(note: str) -> str:
    """Returns a note as it was before `of_earlier_target`."""
    return re.sub(f", {_BY_EARLIER} '.*' ", f", {BY_TARGET} ", note)


def note_texts(source: str, counts: Mapping[str, int]) -> list[str]:
    # A note begins with a plural noun, so a count of one is put after it.
    return [f"{source}: {what}: 1" if count == 1 else f"{source}: {count:,} {what}" for what, count in counts.items()]


def warn(notes: list[str]) -> list[str]:
    for note in notes:
        warnings.warn(note, DataWarning, stacklevel=_callers_level())
    return notes


def _callers_level() -> int:
    """Returns the `stacklevel` of the user's own line, however deep in the package the warning arises."""
    level, frame = 0, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ("labelmerge", "contextlib"):
        level, frame = level + 1, frame.f_back
    return level
