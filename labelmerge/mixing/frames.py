"""Chooses a recipe's frames. Every choice follows from a hash of the seed and a name, so it is the same anywhere."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import permutations, product
from typing import NamedTuple

from labelmerge.copies.finder import CopyFinder
from labelmerge.core.collector import collector_paused
from labelmerge.core.frame import FrameRef
from labelmerge.core.leaks import GROUP_HELD_OUT, SCORED_ELSEWHERE, Leak
from labelmerge.errors import option
from labelmerge.mixing.amounts import check_amount, take_amount
from labelmerge.mixing.holdout import draw, refuse_shuffled, units_of
from labelmerge.mixing.kept_sides import kept_sides, new_groups, sides_of_exported_again
from labelmerge.mixing.lock import Lock
from labelmerge.mixing.moved import sides_of_moved
from labelmerge.mixing.places_shown import leave_scored_places
from labelmerge.mixing.remembered import Remembered
from labelmerge.mixing.selections import Identity, Selection
from labelmerge.mixing.separation import leave_out_copies
from labelmerge.mixing.shared_photographs import first_of_drive

_Scored = dict[Hashable, tuple[Selection, FrameRef]]


class _Use(NamedTuple):
    """Says that a source is trained or scored on some recordings."""

    source: str
    recordings: str
    family: int
    trains: bool


@collector_paused()
def choose_frames(selections: Sequence[Selection], lock: Lock, remembered: Remembered, finder: CopyFinder) -> None:
    """Chooses the frames of each source, and records them in its selection. Later sources yield to earlier ones."""
    moved = sides_of_moved(selections, lock, remembered, finder)
    kept = {x.name: kept_sides(x, lock, remembered, moved[x.name]) for x in selections}
    choices = _Choices(lock.recipe.seed, selections, kept, remembered, finder)
    order = sorted(
        selections, key=lambda selection: (any(map(selection.is_coarse, selection.refs)), not selection.holdout)
    )
    pools = {selection.name: choices.choose(selection) for selection in order}
    for selection in order[:-1]:
        pools[selection.name] = choices.yield_to_later_holdouts(selection, pools[selection.name])
    leave_out_copies(selections, pools, lock.recipe.seed, remembered, finder)
    _refuse_shared_recordings(selections)
    _note_namesake_groups(selections)


@dataclass
class _Choices:
    """Holds what the lock and the sources so far have decided, and chooses the next source's frames."""

    seed: int
    selections: Sequence[Selection]
    kept: Mapping[str, dict[str, str]]
    """For each source, the sides that the lock gives its frames."""
    remembered: Remembered
    finder: CopyFinder
    finely_labelled: set[Identity] = field(default_factory=set)
    held_groups: set[Identity] = field(default_factory=set)
    held: _Scored = field(default_factory=dict)
    """The photographs that are held out. Two exports of the same photographs may group them differently."""
    done: list[Selection] = field(default_factory=list)

    def __post_init__(self) -> None:
        scored = ((selection, ref) for selection in self.selections for ref in selection.refs if ref.split != "train")
        self._stated: _Scored = {selection.photograph(ref): (selection, ref) for selection, ref in scored}

    def choose(self, selection: Selection) -> list[FrameRef]:
        """Chooses a source's frames, and returns the pool from which its `count` or `fraction` was taken."""
        if not selection.refs:  # its filters have left nothing to hold out or to count
            return []
        photograph, kept = selection.photograph, self.kept[selection.name]
        selection.drop(
            lambda r: selection.is_coarse(r) and photograph(r) in self.finely_labelled, "they come with fine labels"
        )
        _leave_train(selection, self._stated, SCORED_ELSEWHERE)
        refuse_shuffled(selection, kept)
        if new := new_groups(selection, self.remembered):
            kept |= sides_of_exported_again(selection, new, [(x, self._sides(x)) for x in self.selections], self.finder)
        unit = units_of(selection, kept)
        self._hold_out(selection, unit, first_of_drive(new, self.finder))
        selection.sides = {ref.key: ref.split for ref in selection.refs} | dict.fromkeys(selection.barred, "val")
        if self.held:
            _leave_train(selection, self.held, "another source holds them out")
            selection.drop(lambda r: r.split == "train" and unit(r) in self.held_groups, GROUP_HELD_OUT)
        check_amount(selection)
        leave_scored_places(selection, self.selections)
        pool = selection.refs
        take_amount(selection, pool, self.seed)
        self.done.append(selection)
        if any(origin.policy.coarse for other in self.selections for origin in other.origins.values()):
            self.finely_labelled.update(photograph(ref) for ref in selection.refs if not selection.is_coarse(ref))
        return pool

    def yield_to_later_holdouts(self, selection: Selection, pool: list[FrameRef]) -> list[FrameRef]:
        """Takes out of a source's pool the places that were held out after it was chosen. Returns what is left."""
        if selection.holdout:  # the other sources come after every holdout
            selection.refs = pool
            leave_scored_places(selection, self.selections)
            take_amount(selection, pool := selection.refs, self.seed)
        return pool

    def _sides(self, selection: Selection) -> dict[str, str]:
        """Returns the sides that the lock has for a source's photographs, with those that its holdout has drawn."""
        drawn = (selection.sides or self.kept[selection.name]) if selection.holdout else {}
        return drawn | selection.own_sides

    def _hold_out(
        self, selection: Selection, unit: Callable[[FrameRef], Identity], drives: Mapping[Identity, Identity]
    ) -> None:
        kept, train = self.kept[selection.name], selection.train()
        held = {unit(ref) for ref in train if kept.get(ref.key) == "val"}
        if selection.holdout:
            held = self._draw(selection, selection.holdout, unit, held, drives)
            selection.drawn = {ref.key for ref in train if not (x := selection.locked.get(ref.key)) or not x.is_drawn}
        if not held:
            return
        self.held_groups |= held
        moved = {ref.key: ref._replace(split="val") for ref in train if unit(ref) in held}
        if selection.spec.scored:
            for key in self.remembered.leave_out_other_side(selection, list(moved.values()), "val"):
                del moved[key]
        self.held |= {name: (selection, ref) for ref in moved.values() for name in _names(selection, ref)}
        selection.refs = [moved.get(ref.key, ref) for ref in selection.refs]

    def _draw(
        self,
        selection: Selection,
        fraction: Decimal,
        unit: Callable[[FrameRef], Identity],
        kept_in_val: set[Identity],
        drives: Mapping[Identity, Identity],
    ) -> set[Identity]:
        """Returns the units to hold out. The groups that `drives` maps to one group are drawn as one."""
        kept, train = self.kept[selection.name], list(filter(selection.may_hold_out, selection.train()))
        held, trained = set(kept_in_val), {unit(ref) for ref in train if kept.get(ref.key) == "train"}
        if new := [ref for ref in train if ref.key not in kept]:
            in_train = [
                (other, ref) for other in self.selections if other is not selection for ref in self._trained(other)
            ]
            names = {name for other, ref in in_train for name in _names(other, ref)}
            barred = {unit(ref) for ref in new if not names.isdisjoint(_names(selection, ref))}
            barred |= self._seen(selection, new, unit)
            shared = {unit(r) for r in new if unit(r) in self.held_groups or self.held.keys() & _names(selection, r)}
            held |= shared - barred - trained
            trained |= barred | {other.group(ref) for other, ref in in_train}
        sizes = Counter(drives.get(x, x) for x in map(unit, train))
        decided = {side: {drives.get(x, x) for x in units} for side, units in (("train", trained), ("val", held))}
        drawn = draw(selection, fraction, self.seed, sizes, decided, bool(kept))
        return (
            held | (drawn - drives.keys()) | {x for x, first in drives.items() if first in drawn and x not in trained}
        )

    def _trained(self, selection: Selection) -> list[FrameRef]:
        """Returns a source's train frames if they have been chosen, or else the train frames that the lock has."""
        return selection.train() if any(selection is other for other in self.done) else _locked_train(selection)

    def _seen(
        self, selection: Selection, new: Sequence[FrameRef], unit: Callable[[FrameRef], Identity]
    ) -> set[Identity]:
        """Returns the new groups with a copy of a locked train frame, which an earlier model has seen."""
        trained = [(other, ref) for other in self.selections for ref in _locked_train(other)]
        copies = self.finder.copies([x.image for x in new if x.image], [x.image for _, x in trained if x.image])
        uploads = {other.upload(ref) for other, ref in trained} - {None}
        return {unit(ref) for ref in new if ref.image in copies or (uploads and selection.upload(ref) in uploads)}


def _locked_train(selection: Selection) -> list[FrameRef]:
    lines = selection.locked
    return [ref for ref in selection.train() if (line := lines.get(ref.key)) and line.split == "train" and line.times]


def _names(selection: Selection, ref: FrameRef) -> tuple[Hashable, ...]:
    """Returns the names by which another source may know a frame's photograph: its key and its file's path."""
    return (selection.photograph(ref), ref.image.path) if ref.image else (selection.photograph(ref),)


def _leave_train(selection: Selection, scored: _Scored, reason: str) -> None:
    """Leaves out the train frames that are known by name to be among the scored ones.

    Two sources under one root may have equal keys by chance. If both frames have photographs, comparing those decides.
    """
    leaks = {}
    for ref in selection.train() if scored else ():
        if found := next(filter(None, map(scored.get, _names(selection, ref))), None):
            owner, other = found
            if not (selection.provenance(ref).is_guessed and ref.image and other.image and ref.image != other.image):
                leaks[ref.key] = Leak(ref, other, "key", owner.name)
    selection.leaks += leaks.values()
    selection.drop(lambda ref: ref.key in leaks, reason)


def _note_namesake_groups(selections: Sequence[Selection]) -> None:
    """Counts the train frames whose group has the name of one that is held out of another source of their policy.

    The files do not show whether the two are one drive, since every batch may begin with a `drive1`.
    """
    for held, trained in permutations(selections, 2):
        if held.holdout and held.spec.src == trained.spec.src:
            drawn = {ref.key for ref in held.part.refs if ref.split == "train"} - held.by_frame
            groups = {ref.group for ref in held.refs if ref.split == "val" and ref.key in drawn} - {""}
            if count := sum(ref.group in groups for ref in trained.train()):
                note = f"train frames whose group has the name of a val group of {held.name}"
                trained.notes[f"{note}; if these are the same drives, list both roots under one source"] = count


def _refuse_shared_recordings(selections: Sequence[Selection]) -> None:
    """Raises if one dataset trains on drives that another is scored on, under keys that cannot be matched."""
    uses = {
        _Use(selection.name, origin.policy.recordings, origin.family, ref.split == "train"): selection
        for selection in selections
        for ref in selection.refs
        if (origin := selection.provenance(ref)).policy.recordings
    }
    clashes = [
        (scored, trained)
        for scored, trained in product(uses, uses)
        if trained.trains and not scored.trains
        if scored.recordings == trained.recordings and scored.family != trained.family
    ]
    if clashes:
        names = dict.fromkeys(use.source for use in uses if any(use in clash for clash in clashes))
        culprits = list({use.source: uses[use] for use, _ in clashes}.values())
        raise culprits[0].spec.error(
            f"{' and '.join(names)} may be cut from the same drives, so the train frames of one may be among the val "
            f"or test frames of another. {_how_to_only_train(culprits)} Or keep only one of them in the recipe."
        )


def _how_to_only_train(selections: Sequence[Selection]) -> str:
    """Says which changes to the recipe leave all these sources without val and test frames."""
    with_train = [x for x in selections if any(ref.split == "train" for ref in x.part.refs)]
    steps = {
        "set `splits: [train]` under {}": [x.name for x in with_train],
        "remove `holdout` from {}": [x.name for x in with_train if x.spec.holdout],
        "remove {} from the recipe": [x.name for x in selections if all(x is not other for other in with_train)],
    }
    text = ", and ".join(step.format(" and ".join(names)) for step, names in steps.items() if names)
    if any(line.is_drawn and line.split == "val" for x in with_train for line in x.locked.values()):
        text += f". The lock has held frames out already, so then run `mix` with {option('redraw', True)}"
    return f"To be scored on none of these drives, {text}."
