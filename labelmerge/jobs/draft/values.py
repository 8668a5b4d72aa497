"""What the masks of a dataset were found to hold."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from labelmerge.files.file import File


class Value(NamedTuple):
    file: File
    """One in which it occurs."""
    colour: int | None = None
    """What an id looks like, if its masks have a palette."""


class Survey(NamedTuple):
    encoding: str | Mapping[str, Any]
    values: Mapping[int, Value]
    """By id or, if `in_colour`, by packed colour."""
    in_colour: bool = False
    remark: str = ""
    """What the user has to be told about the encoding."""
    levels: Mapping[int, int] = {}
    """For a threshold, the packed colour that each id stands for."""
