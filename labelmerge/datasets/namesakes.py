"""Finds Roboflow's copies of a photograph by their names, since turned and cropped ones have other fingerprints."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple, TypeVar

from labelmerge.core.frame import FrameRef
from labelmerge.datasets.pipeline import Part
from labelmerge.policy.schema import PolicySpec
from labelmerge.sources.words import has_serial

T = TypeVar("T")

_COPY = re.compile(r"(.+?)[._-]rf[._-][0-9a-z]{20,32}(?![0-9a-z])")
"""The pattern of a copy's name. A copy that was uploaded again has several hashes, and the name precedes the first."""


class UploadMark(NamedTuple):
    """Holds what the copies of one photograph share."""

    name: str
    scope: Hashable
    """The dataset within which the name counts, or None if it counts everywhere."""


def upload_mark(ref: FrameRef, policy: PolicySpec, scope: Hashable) -> UploadMark | None:
    """Returns a frame's mark, or None for a frame that is not one of Roboflow's copies.

    Unrelated projects all have a `0001_jpg`, so such a name counts only within the `scope` of the frame's dataset.
    """
    name = _uploaded_as(ref, policy)
    return UploadMark(name, None if has_serial(name) else scope) if name else None


def _uploaded_as(ref: FrameRef, policy: PolicySpec) -> str:
    """Returns the name that a frame shares with the other copies of its photograph, or the empty string.

    Different photographs can be uploaded under one name too. They are still treated as copies, since pixels cannot
    prove that a frame is not an augmented copy.
    """
    name = ref.origin.key if ref.origin else ref.image.path if ref.image else ref.stated_name or ref.key
    if ".rf." not in name or policy.namesakes == "different":
        return ""
    copy = _COPY.match(name.rpartition(os.sep)[2].rpartition("/")[2].casefold())
    return copy[1] if copy else ""


def upload_marks(part: Part) -> Callable[[FrameRef], Hashable]:
    """Returns a function that gives the copies of one photograph the same mark, and other frames None."""
    own = part.pipeline.source.taxonomy.spec
    policies = {info.name: info.policy.taxonomy().spec for info in part.folder.info.sources} if part.folder else {}

    def mark(ref: FrameRef) -> Hashable:
        source = ref.origin.source if ref.origin else ""
        return upload_mark(ref, policies.get(source, own), source)

    return mark


def first_by_mark(frames: Iterable[T], mark: Callable[[T], Hashable]) -> dict[Hashable, T]:
    """Returns the first frame with each mark, leaving out the frames whose mark is None."""
    found: dict[Hashable, T] = {}
    for frame in frames:
        found.setdefault(mark(frame), frame)
    found.pop(None, None)
    return found
