"""Matches a lock to a recipe's sources, and checks that its val frames were drawn with the current settings."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from labelmerge.copies.finder import CopyFinder
from labelmerge.core.frame import FrameRef
from labelmerge.errors import DataError, counted, option
from labelmerge.mixing.lock import Lock, LockedFrame, LockedSource
from labelmerge.mixing.lock_keys import FramePlaces, with_locked_keys
from labelmerge.mixing.schema import Recipe
from labelmerge.mixing.selections import Selection

_MODEL_LABELLED = "frames that the recipe's holdout leaves in train, since they are partly model-labelled"
_NO_VAL_LEFT = "val frames filtered out, which is all of them; to draw others, give the source a `holdout` of its own"


def follow_keys(lock: Lock, name: str, places: FramePlaces, finder: CopyFinder, refs: list[FrameRef]) -> list[FrameRef]:
    """Returns a source's frames under their locked keys. A source that was renamed takes over its old lines."""
    if name not in lock.sources and lock.gone:
        present = {places.of(ref) for ref in refs} - {""}
        named = {(ref.key, "" if lock.is_adopted else ref.group) for ref in refs}

        def is_present(line: LockedFrame) -> bool:
            """Tells whether the source has a line's frame.

            A converted folder has no places, so keys and groups decide.
            """
            if present and line.place:
                return line.place in present
            return (line.key, "" if lock.is_adopted else line.group) in named

        for old in sorted(lock.gone):
            lines = lock.frames.get(old, {})
            if 2 * sum(map(is_present, lines.values())) > len(lines):
                _rename(lock, old, name)
                break
    return with_locked_keys(refs, lock.frames.get(name, {}), places, finder)


def _rename(lock: Lock, old: str, new: str) -> None:
    lock.gone.remove(old)
    lock.sources[new] = replace(lock.sources.pop(old), name=new)
    lock.frames[new] = {key: replace(x, frame=f"{new}-{key}", source=new) for key, x in lock.frames.pop(old).items()}
    lock.photographs = [replace(x, source=new) if x.source == old else x for x in lock.photographs]


def follow_settings(
    lock: Lock, recipe: Recipe, selections: Sequence[Selection], refusing: Path | None, redraw: bool
) -> None:
    """Sets each selection's `holdout`, and forgets the sides that were drawn with other settings.

    If `refusing` names a lock file, changed settings are an error about that file instead. If no setting has changed,
    `redraw` forgets all sides.
    """
    changes = {selection.name: change for selection in selections if (change := _change(lock, recipe, selection))}
    _refuse_idle_holdout(selections)
    if refusing and (changes or lock.recipe.seed != recipe.seed):
        for selection in selections:
            _refuse_missing_val(lock, selection, refusing)
        problem = next(iter(changes.values()), _changed_seed(lock, recipe))
        fix = f"Put it back or, to draw again and lose the old val frames, run `mix` with {option('redraw', True)}."
        raise DataError(problem, file=refusing, kind="lock", fix=fix)
    everything = lock.recipe.seed != recipe.seed or (redraw and not changes)
    lock.recipe = replace(lock.recipe, seed=recipe.seed)
    for name in list(lock.sources) if everything else changes:
        lock.sources[name] = replace(lock.sources[name], holdout=None)
        lock.frames[name] = {key: _undrawn(line) for key, line in lock.frames.get(name, {}).items()}
    lock.photographs = [] if everything else [x for x in lock.photographs if x.source not in changes]
    for selection in selections:
        selection.locked = lock.frames.get(selection.name, {})


def _refuse_missing_val(lock: Lock, selection: Selection, path: Path) -> None:
    """Raises if the recipe's `holdout` would draw from a source only because its own val frames are not there."""
    stated = [line for line in lock.frames.get(selection.name, {}).values() if line.stated == "val"]
    if stated and selection.holdout and not (selection.spec.holdout or lock.sources[selection.name].holdout):
        raise DataError(
            f"has {counted(len(stated), 'val frame')} of {selection.name}, such as {stated[0].place or stated[0].key}, "
            "but the data has none now",
            file=path,
            kind="lock",
            fix="Add that source's val folder or archive to its `root`. Only if those frames have gone for good, let "
            f"the recipe's `holdout` draw others: run `mix` with {option('redraw', True)}.",
        )


def _change(lock: Lock, recipe: Recipe, selection: Selection) -> str:
    """Sets a selection's `holdout`, and returns how it differs from the one that its frames were drawn with."""
    asked = selection.spec.holdout or (None if selection.spec.splits else recipe.holdout)
    source = lock.sources.get(selection.name)
    lacks_val = asked and not selection.spec.holdout and _lacks_val(selection, source)
    if lacks_val and (barred := sum(not selection.may_hold_out(ref) for ref in selection.train())):
        selection.notes[_MODEL_LABELLED] = barred
        asked = None if barred == len(selection.train()) else asked
    selection.holdout = selection.spec.holdout or (asked if lacks_val else None)
    if source is None:
        return ""
    # Once the data states val frames, the recipe's holdout draws no more, but what it has drawn stays.
    now = asked if source.holdout else selection.holdout
    if source.holdout == (now and float(now)):
        return ""
    return f"the `holdout` of {selection.name} was {source.holdout or 'not set'}, and is now {now or 'not set'}"


def _lacks_val(selection: Selection, source: LockedSource | None) -> bool:
    """Tells whether the recipe's `holdout` applies to a source. A source whose val frames are filtered out is noted."""
    if not (own := sum(ref.split == "val" for ref in selection.part.refs)):
        return True
    if not selection.refs or any(ref.split == "val" for ref in selection.refs):
        return False
    if source and source.holdout:  # release 0.2 drew for such a source too, and those frames keep their sides
        return True
    selection.notes[_NO_VAL_LEFT] = own
    return False


def _refuse_idle_holdout(selections: Sequence[Selection]) -> None:
    """Raises if a recipe asks for val frames, and has only model-labelled frames to draw them from."""
    if not (passed_over := next((one for one in selections if _MODEL_LABELLED in one.notes), None)):
        return
    if not any(one.holdout or any(ref.split == "val" for ref in one.refs) for one in selections):
        raise passed_over.spec.error(
            f"the recipe's `holdout` gives no val frames, since {passed_over.name} is partly model-labelled. "
            "To score on it all the same, give this source a `holdout` of its own."
        )


def _changed_seed(lock: Lock, recipe: Recipe) -> str:
    return f"the `seed` was {lock.recipe.seed}, and is now {recipe.seed}"


def _undrawn(line: LockedFrame) -> LockedFrame:
    if not (line.is_drawn or line.in_doubt):
        return line
    return replace(line, split="", times=0, in_doubt=False, barred=False, group_differs=False, by_frame=False)
