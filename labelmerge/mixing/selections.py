"""Holds each source's frames while a recipe chooses among them, and tells which show the same photograph."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from labelmerge.core.dataset_info import SourceInfo
from labelmerge.core.families import families
from labelmerge.core.frame import FrameRef
from labelmerge.core.leaks import Leak
from labelmerge.datasets.namesakes import UploadMark, upload_mark
from labelmerge.datasets.pipeline import Part
from labelmerge.files.patterns import match_path
from labelmerge.mixing.lock import LockedFrame
from labelmerge.mixing.lock_keys import FramePlaces
from labelmerge.mixing.schema import RecipeSource, locate
from labelmerge.policy import load_policy
from labelmerge.policy.schema import PolicySpec

Identity = tuple[str, int]
"""An original key or a group's name, with the number of the family of datasets in which that name is unique."""


class Provenance(NamedTuple):
    family: int
    policy: PolicySpec
    is_guessed: bool = False
    """Whether only a common root joins the dataset to the others of its family."""

    @property
    def is_filmed_around(self) -> bool:
        """Tells whether the dataset shows other moments at the places where its family's photographs were taken."""
        return "{group" in (self.policy.shows or "")

    @property
    def is_model_labelled(self) -> bool:
        """Tells whether a model made some of the dataset's published labels."""
        return bool(self.policy.terms and self.policy.terms.model_labelled)

    def shown(self, ref: FrameRef) -> Mapping[str, str]:
        """Returns what a frame's key says of the family's photograph that it shows: its `key`, or its `group`."""
        return (self.policy.shows and match_path(self.policy.shows, ref.original_key)) or {}


class NamedFrames(NamedTuple):
    """Holds the keys that an `include` or an `exclude` names, or that a filter on a `table` leaves out."""

    keys: set[str]
    exact: set[str]
    """The keys that are not named by a pattern. Some may have no frame."""


@dataclass
class Selection:
    """Holds one source's frames, under the source's own keys, while a recipe chooses among them."""

    spec: RecipeSource
    name: str
    part: Part
    places: FramePlaces
    locked: Mapping[str, LockedFrame]
    """What the lock says about the source's frames, by key."""
    refs: list[FrameRef]
    origins: dict[str, Provenance] = field(default_factory=dict)
    """The provenance of each original dataset, by its name in `FrameRef.origin`. A download's name is empty."""
    holdout: Decimal | None = None
    sides: dict[str, str] = field(default_factory=dict)
    """The split of each frame that passed the filters, by key, even if it was left out afterwards."""
    drawn: set[str] = field(default_factory=set)
    """The keys of the frames whose side was chosen in this run."""
    in_doubt: set[str] = field(default_factory=set)
    """The keys of the frames that are left out because they look like photographs of another side, or of both."""
    barred: dict[str, str] = field(default_factory=dict)
    """The frames that are left out because their photographs have been on the other side, with that side, by key."""
    group_differs: dict[str, str] = field(default_factory=dict)
    """The frames that are left out because their groups are on the other side, with their own sides, by key."""
    by_frame: set[str] = field(default_factory=set)
    """The keys of the frames that have a group, and whose sides were drawn one by one all the same."""
    own_sides: dict[str, str] = field(default_factory=dict)
    """The sides that the lock has for the frames' own photographs, by key. Filtered frames are included."""
    named: dict[str, NamedFrames] = field(default_factory=dict)
    """What the source's `include` and `exclude` name and what its `table` leaves out, by that option."""
    times: dict[str, int] = field(default_factory=dict)
    """How often each train frame appears, where the recipe repeats them."""
    unscored: list[FrameRef] = field(default_factory=list)
    """The val and test frames that `scored: false` took out of `refs`. Their copies still stay out of train."""
    leaks: list[Leak] = field(default_factory=list)
    notes: dict[str, int] = field(default_factory=dict)

    def provenance(self, ref: FrameRef) -> Provenance:
        return self.origins[ref.origin.source if ref.origin else ""]

    def photograph(self, ref: FrameRef) -> Identity:
        origin = self.provenance(ref)
        return origin.shown(ref).get("key", ref.original_key), origin.family

    def upload(self, ref: FrameRef) -> UploadMark | None:
        """Returns what Roboflow's copies of one photograph have in common, or None for any other frame."""
        origin = self.provenance(ref)
        return upload_mark(ref, origin.policy, origin.family)

    def group(self, ref: FrameRef) -> Identity:
        return ref.group or ref.original_key, self.provenance(ref).family

    def is_coarse(self, ref: FrameRef) -> bool:
        return self.provenance(ref).policy.coarse

    def may_hold_out(self, ref: FrameRef) -> bool:
        """Tells whether a frame may be drawn for val. A model's labels are drawn only by the source's own `holdout`."""
        return bool(self.spec.holdout) or not self.provenance(ref).is_model_labelled

    def drop(self, unwanted: Callable[[FrameRef], bool], reason: str) -> None:
        kept = [ref for ref in self.refs if not unwanted(ref)]
        if dropped := len(self.refs) - len(kept):
            note = f"frames left out because {reason}"
            self.notes[note] = self.notes.get(note, 0) + dropped
        self.refs = kept

    def train(self) -> list[FrameRef]:
        return [ref for ref in self.refs if ref.split == "train"]


def find_families(selections: Sequence[Selection], folder: Path) -> None:
    """Fills in each selection's `origins`, grouping the datasets that label the same photographs into families.

    Sources label the same photographs if their policies say so, or if they are read from the same place.
    """
    origins: list[tuple[Selection, str, SourceInfo, Collection[object]]] = []
    for selection in selections:
        if converted := selection.part.folder:
            place = os.path.realpath(converted.path)
            for info in converted.info.sources:
                known = filter(None, [*info.photographs, _present_policy(info).photographs])
                origins.append((selection, info.name, info, {*known, (place, info.name)}))
        else:
            info = selection.part.info
            roots = frozenset(os.path.realpath(locate(text, folder, selection.spec)) for text in selection.spec.root)
            stated = selection.part.pipeline.source.taxonomy.spec.photographs
            # Several published datasets may lie in one folder. Checksums only tie a download to converted folders.
            marks = set(info.photographs) if stated or any(other.part.folder for other in selections) else set()
            origins.append((selection, "", info, marks if stated else {*marks, roots or (info.name,)}))
    numbers = families([marks for *_, marks in origins])
    with_folder = {number for (selection, *_), number in zip(origins, numbers, strict=True) if selection.part.folder}
    for (selection, name, info, _), family in zip(origins, numbers, strict=True):
        policy = _present_policy(info)
        selection.origins[name] = Provenance(family, policy, not policy.photographs and family not in with_folder)


def _present_policy(info: SourceInfo) -> PolicySpec:
    """Returns a source's policy. A built-in one may know of more shared scenes now than when a folder was written."""
    taxonomy = info.policy.taxonomy()
    return (load_policy(taxonomy.name) if taxonomy.built_in else taxonomy).spec
