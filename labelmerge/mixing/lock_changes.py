"""Says how a recipe's frames differ from those that its lock has."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from labelmerge.core.changes import changed_values
from labelmerge.errors import counted, listed
from labelmerge.mixing.kept_sides import stated_split
from labelmerge.mixing.lock import Lock, LockedFrame
from labelmerge.mixing.selections import Selection
from labelmerge.mixing.side_changes import find_moves, locked_photographs, replaced_keys

CHANGED_PHOTOGRAPH = "with a changed photograph"
_FIRST_MIXED = "mixed for the first time"
_OTHER_PHOTOGRAPH = "whose name has passed to a photograph of the other split"
_NEVER_MIXED = "that the last mix did not have"


def lock_changes(old: Lock, new: Lock, selections: Sequence[Selection], examples: int, locked: bool) -> list[str]:
    """Returns a line for each kind of difference that shows in a mix, with at most `examples` frames.

    With `locked`, the lines are the reasons for a refusal.
    """
    lines = [
        *changed_values("", {"seed": old.recipe.seed}, {"seed": new.recipe.seed}),
        *changed_values("", old.recipe.made_from, new.recipe.made_from),
    ]
    for name in (selection.name for selection in selections if selection.name in old.sources):
        before, after = ({"holdout": x.holdout, **x.made_from} for x in (old.sources[name], new.sources[name]))
        lines += changed_values(f"{name}: ", before, after)
    kinds: dict[str, list[str]] = {}
    for kind, frame in _changed_frames(old, new, selections):
        kinds.setdefault(_NEVER_MIXED if locked and kind == _FIRST_MIXED else kind, []).append(frame)
    by_frame = [f"{counted(len(some), 'frame')} {kind}: {listed(some, examples)}" for kind, some in kinds.items()]
    return by_frame if old.is_adopted else [*lines, *by_frame]


def restated_splits(selections: Sequence[Selection]) -> list[str]:
    """Returns a line for the frames that the data now states in another split than the lock has."""
    moved: dict[tuple[str, str], list[str]] = {}
    for selection in selections:
        for ref in selection.part.refs if selection.locked else ():
            line, split = selection.locked.get(ref.key), selection.sides.get(ref.key)
            if split and line and (line := line.as_mixed).split not in ("", split) and line.stated != stated_split(ref):
                moved.setdefault((line.split, split), []).append(line.frame)
    return [f"{counted(len(some), 'frame')} {_moved(*splits)}: {listed(some, 3)}" for splits, some in moved.items()]


def _moved(old: str, new: str) -> str:
    return f"moved from {old} to {new}"


def _changed_frames(old: Lock, new: Lock, selections: Sequence[Selection]) -> Iterator[tuple[str, str]]:
    """Yields each kind of change, with the key of the frame and the file that it concerns."""
    before, after = ({line.frame: line.as_mixed for line in lock.lines()} for lock in (old, new))
    if before == after:
        return
    refs = {f"{selection.name}-{ref.key}": ref for selection in selections for ref in selection.part.refs}
    namesakes = {
        f"{selection.name}-{leak.frame.key}": f"{leak.other_source}-{leak.other.key}"
        for selection in selections
        for leak in selection.leaks
        if leak.same == "name"
    }
    moves = _moves(before, after, new)
    for key in sorted(before.keys() | after.keys()):
        was, now = (lines.get(key) or LockedFrame(key, "", times=0) for lines in (before, after))
        if was.times and key in namesakes:
            yield "removed from train as copies", f"{key} (of {namesakes[key]})"
            continue
        if not (was.times and now.times):
            yield from _came_or_went(was, now, key in refs)
            continue
        if key in moves or was.split != now.split:
            yield _moved(*moves[key]) if key in moves else _OTHER_PHOTOGRAPH, key
        if (was.times, was.group) != (now.times, now.group) and not old.is_adopted:
            yield "in another group" if was.times == now.times else "with another number of repeats", key
        if not was.labels:
            yield from [] if old.is_adopted else [(_FIRST_MIXED, key)]
        elif was.labels != now.labels:
            yield "with changed labels", f"{key} ({refs[key].file})"
        if was.labels and was.photograph != now.photograph:
            yield CHANGED_PHOTOGRAPH, f"{key} ({refs[key].image or 'missing'})"


def _moves(
    before: Mapping[str, LockedFrame], after: Mapping[str, LockedFrame], lock: Lock
) -> dict[str, tuple[str, str]]:
    """Returns the old and the new split of each photograph that has moved, by its new key."""
    old, new = (
        locked_photographs(lines.values(), absent, {key: line.split for key, line in lines.items() if line.times})
        for lines, absent in ((before, []), (after, lock.photographs))
    )
    return find_moves(old, new, old.splits.keys() & new.splits.keys(), replaced_keys(old, new)).moved


def _came_or_went(was: LockedFrame, now: LockedFrame, is_in_source: bool) -> Iterator[tuple[str, str]]:
    if now.times:
        yield f"added to {now.split}", now.frame
    elif now.in_doubt and not was.in_doubt:
        yield "left out, since their split is in doubt", now.frame
    elif now.barred and not was.is_copy:
        yield "left out, since their photographs have been in the other split", now.frame
    elif now.group_differs and not (was.group_differs and was.labels):  # only `mix` writes the labels
        yield f"of {now.split} left out, since their group is in the other split", now.frame
    elif now.copy_of and not was.copy_of:
        yield f"{'removed from' if was.times else 'left out of'} train as copies", f"{now.frame} (of {now.copy_of})"
    elif was.times:
        where = f" ({was.place})" if was.place and not is_in_source else ""
        yield f"{'no longer chosen for' if is_in_source else 'missing from'} {was.split}", was.frame + where
