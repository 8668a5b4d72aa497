"""Works out which side the lock gives each frame that the data leaves in train.

A group has one side, and a photograph keeps its own. A frame for which the two differ is left out. A new
group that has photographs of a known one takes its side.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

from labelmerge.copies.finder import CopyFinder
from labelmerge.core.frame import FrameRef
from labelmerge.files.file import File
from labelmerge.mixing.lock import Lock, LockedFrame
from labelmerge.mixing.remembered import Remembered
from labelmerge.mixing.selections import Identity, Selection
from labelmerge.mixing.shared_photographs import Groups, count_shared

_GROUP_DIFFERS = "they have been in one split, and their group is in the other"
_DIVIDED = "groups in both train and val, since their frames were drawn one by one; `mix --redraw` draws whole groups"


def stated_split(ref: FrameRef) -> str:
    return ref.split if ref.split_is_stated else ""


def kept_sides(
    selection: Selection, lock: Lock, remembered: Remembered, moved: Mapping[str, LockedFrame]
) -> dict[str, str]:
    """Returns each frame's side, by key. A frame that is missing here is new, and its side is still to be drawn.

    `moved` has lines for the photographs that the lock knows under other names, or in other versions. A photograph's
    own line goes first. The line of a key that has passed to another photograph counts only where there is no other.
    """
    lines = _drawn_lines(selection, lock)
    own = {key: lines[key] for key in remembered.with_own_line(selection) if key in lines} | dict(moved)
    lines |= own
    sides = {key: line.split for key, line in lines.items()}
    selection.own_sides = {key: line.split for key, line in own.items()}
    selection.by_frame = {key for key, line in lines.items() if line.by_frame}
    earlier = lines_by_group_name(selection)
    if lock.is_adopted:
        earlier = {name: some for name, some in earlier.items() if len({line.split for line in some}) == 1}
    for refs in _groups(selection):
        name, of_keys = refs[0].group, [lines[ref.key] for ref in refs if ref.key in lines]
        if selection.spec.holdout_by == "frame" or _was_drawn_by_frame(of_keys):
            selection.by_frame.update(ref.key for ref in refs)
            continue
        of_photographs = [own[ref.key] for ref in refs if ref.key in own]
        side = _side_of_most(of_photographs or [*of_keys, *earlier.get(name, ())], name)
        for ref in refs if side else ():
            if ref.key in own and sides[ref.key] != side:
                selection.group_differs[ref.key] = sides[ref.key]
            elif ref.key in sides or selection.holdout or not ref.split_is_stated:
                sides[ref.key] = side
    selection.drop(lambda ref: ref.key in selection.group_differs, _GROUP_DIFFERS)
    sides = {ref.key: sides[ref.key] for ref in selection.train() if ref.key in sides}
    _note_divided_groups(selection, sides)
    return sides


def new_groups(selection: Selection, remembered: Remembered) -> dict[Identity, list[File]]:
    """Returns the photographs of each group that is new to a holdout, even if an earlier group had its name."""
    if not selection.holdout or selection.spec.holdout_by == "frame":
        return {}
    unchanged, groups = remembered.unchanged[selection.name], dict[Identity, list[File]]()

    def is_new(ref: FrameRef) -> bool:
        line = selection.locked.get(ref.key)
        return not (line and line.is_drawn and (ref.key in unchanged or not line.photograph))

    unknown = [ref for ref in selection.train() if ref.group and ref.key not in selection.own_sides and is_new(ref)]
    names = {selection.group(ref) for ref in unknown if selection.may_hold_out(ref)}
    for refs in _groups(selection) if names else ():
        is_known = any(ref.key in selection.own_sides or ref.key in selection.by_frame for ref in refs)
        if (group := selection.group(refs[0])) in names and not is_known:
            groups[group] = [ref.image for ref in refs if ref.image]
    return groups


def sides_of_exported_again(
    selection: Selection, new: Groups, decided: Sequence[tuple[Selection, Mapping[str, str]]], finder: CopyFinder
) -> dict[str, str]:
    """Returns, by key, the sides of the frames whose new group has photographs of a group that has a side.

    `decided` has each source with the sides of its frames so far. The side with more of the photographs wins, or val.
    """
    known: dict[str, dict[tuple[str, Identity], list[File]]] = {"train": {}, "val": {}}
    for other, sides in decided:
        for refs in _groups(other):
            group = other.group(refs[0])
            for ref in () if other is selection and group in new else refs:
                is_copy = ref.key not in other.own_sides and (line := other.locked.get(ref.key)) and line.is_copy
                if ref.image and ref.key in sides and ref.key not in other.by_frame and not is_copy:
                    known[sides[ref.key]].setdefault((other.name, group), []).append(ref.image)
    train, val = (count_shared(new, known[side].values(), finder) for side in ("train", "val"))
    found = {group: "train" if train[group] > val[group] else "val" for group in train + val}
    return {ref.key: side for ref in selection.train() if ref.group and (side := found.get(selection.group(ref)))}


def divided_groups(
    selection: Selection, sides: dict[str, str], group_of: Callable[[FrameRef], Identity]
) -> set[Identity]:
    """Returns the groups or stretches that have frames on both sides, because these were drawn one by one."""
    placed = {(group_of(ref), sides[ref.key]) for ref in selection.refs if ref.key in sides}
    return {group for group, side in placed if side == "val" and (group, "train") in placed}


def lines_by_group_name(selection: Selection) -> dict[str, list[LockedFrame]]:
    """Returns the lines that were drawn with each group of the lock, even if its frames have all gone."""
    lines: dict[str, list[LockedFrame]] = {}
    for line in selection.locked.values():
        if line.group and line.is_drawn and not line.group_differs:
            lines.setdefault(line.group, []).append(line)
    return lines


def _drawn_lines(selection: Selection, lock: Lock) -> dict[str, LockedFrame]:
    """Returns the line of each frame's key, if that has a side which still holds."""
    refs = selection.part.refs
    lines = {x.key: line for x in refs if (line := selection.locked.get(x.key)) and _holds(line, x, selection)}
    if not lock.is_adopted or selection.spec.holdout_by == "frame":
        return lines
    # That mix was drawn when fewer frames were known to be a group. The groups that it divided are drawn again.
    divided = divided_groups(selection, {key: line.split for key, line in lines.items()}, selection.group)
    return {x.key: lines[x.key] for x in refs if x.key in lines and selection.group(x) not in divided}


def _holds(line: LockedFrame, ref: FrameRef, selection: Selection) -> bool:
    """Tells whether a drawn side still holds. It does not if the data has since got its own train and val splits."""
    is_restated = ref.split_is_stated and not line.stated and not selection.holdout
    return ref.split == "train" and line.is_drawn and not is_restated


def _groups(selection: Selection) -> Iterable[list[FrameRef]]:
    """Returns each group's train frames. The filtered ones are included, so that no filter changes a group's side."""
    groups: dict[Identity, list[FrameRef]] = {}
    for ref in selection.part.refs:
        if ref.group and ref.split == "train":
            groups.setdefault(selection.group(ref), []).append(ref)
    return groups.values()


def _was_drawn_by_frame(lines: Sequence[LockedFrame]) -> bool:
    """Tells whether a group got both sides before it was one. A single export is no group until a second arrives."""
    sides = [line.split for line in lines if line.by_frame or (line.frame and not line.group)]
    return 2 * len(sides) > len(lines) and len(set(sides)) > 1


def _side_of_most(lines: Sequence[LockedFrame], group: str) -> str:
    """Returns the side that a group takes from these lines, or nothing if there are none.

    The frames that the group had in the last mix count first, so that newcomers never displace them. Val wins a tie.
    """

    def support(side: str) -> tuple[int, int, int]:
        on_side = [line for line in lines if line.split == side]
        members = [line for line in on_side if line.group == group and not line.group_differs]
        return sum(line.times > 0 for line in members), len(members), len(on_side)

    sides = {line.split for line in lines}
    return max(("val", "train"), key=support) if len(sides) > 1 else min(sides, default="")


def _note_divided_groups(selection: Selection, sides: dict[str, str]) -> None:
    is_unasked = selection.by_frame and selection.spec.holdout_by != "frame"
    if is_unasked and (divided := divided_groups(selection, sides, selection.group)):
        selection.notes[_DIVIDED] = len(divided)
