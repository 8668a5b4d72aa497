"""A train frame whose photograph a model is also scored on."""

from __future__ import annotations

from typing import Literal, NamedTuple

from labelmerge.core.frame import FrameRef

LEAK_NOTE = "frames left out because val or test has their photograph"


class Leak(NamedTuple):
    frame: FrameRef
    other: FrameRef
    """The frame of val or test."""
    same: Literal["photograph", "key"]
    """What shows that they are one."""
    other_source: str = ""
    """The name of the other's source, in a mix."""
