"""Reads the split that a frame of an export states for itself, in a field, a flag or a tag."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from labelmerge.core.keys import split_name
from labelmerge.core.split_words import PERHAPS_HELD_OUT, split_words
from labelmerge.encodings.flags import is_yes
from labelmerge.sources.splits.rules import IS_VALID

SPLIT_FIELDS = ("split", "subset", "set", "dataset", "partition")


def split_marks(fields: object) -> tuple[str, ...]:
    """Returns the words for splits in a frame's fields, such as {"split": "val"} or {"val": true}."""
    marks: list[str] = []
    for key, value in fields.items() if isinstance(fields, Mapping) else ():
        name, text = key.strip().lower(), value.strip().lower() if isinstance(value, str) else ""
        if split_name(name) and is_yes(value):
            marks.append(IS_VALID if name == "valid" else name)
        elif name in SPLIT_FIELDS and isinstance(value, Mapping):  # a group of checkboxes
            marks += split_marks(value)
        elif name in SPLIT_FIELDS and (split := split_name(text)):
            marks.append(split)
        elif name == "split" and (text in PERHAPS_HELD_OUT or split_words(text).splits):
            marks.append(text)
    return tuple(marks)


def marked_subsets(marks: Sequence[Sequence[str]]) -> list[str]:
    """Returns the subset of each frame of a dataset, given its marks, or the empty string.

    A mark that holds a frame out goes before `train`, which is also a vehicle.
    """
    if all(IS_VALID in own for own in marks):  # this divides nothing
        marks = [[mark for mark in own if mark != IS_VALID] for own in marks]
    elif all((IS_VALID in own) != any(map(split_name, own)) for own in marks):  # it stands in place of a split
        marks = [["val" if mark == IS_VALID else mark for mark in own] for own in marks]
    return [min(own, key=_precedence, default="") for own in marks]


def _precedence(mark: str) -> tuple[bool, bool, str]:
    return split_name(mark) == "train", mark == IS_VALID, mark
