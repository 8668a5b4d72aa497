"""Finds the photographs that a lock has under other names: numbered anew, saved again, or moved to another source."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from labelmerge.copies.finder import CopyFinder
from labelmerge.core.frame import FrameRef
from labelmerge.errors import option
from labelmerge.files.file import File
from labelmerge.mixing.lock import Lock, LockedFrame
from labelmerge.mixing.look_alikes import Likeness, find_likenesses, sides_by_likeness
from labelmerge.mixing.remembered import Remembered
from labelmerge.mixing.selections import Selection

_IN_DOUBT = "they look like photographs that the lock has in another split, or in both"


def sides_of_moved(
    selections: Sequence[Selection], lock: Lock, remembered: Remembered, finder: CopyFinder
) -> dict[str, dict[str, LockedFrame]]:
    """Returns a line with the side of each photograph that has moved or was saved again, by its new source and key.

    The frames whose side is in doubt are taken out of their selections.
    """
    moved: dict[str, dict[str, LockedFrame]] = {selection.name: {} for selection in selections}
    gone = {x.photograph: x for x in remembered.gone() if not x.is_copy}
    arrived = dict(_arrived(selections, lock, remembered)) if gone else {}
    for image, checksum in finder.among_known(list(arrived), {x.photograph: x.size for x in gone.values()}).items():
        selection, ref = arrived.pop(image)
        moved[selection.name][ref.key] = _nameless(gone[checksum].split, gone[checksum].by_frame)
        remembered.files[checksum] = image
    altered = {x: (one, ref) for x, (one, ref) in arrived.items() if not _is_spare(one.locked.get(ref.key), x, finder)}
    likenesses = find_likenesses(altered, [x for x in gone.values() if x.photograph not in remembered.files], finder)
    for selection in selections:
        _add_look_alikes(selection, likenesses.get(selection.name, []), remembered, moved[selection.name])
        _leave_out_doubts(selection, lock, remembered, moved[selection.name])
    return moved


def _nameless(side: str, by_frame: bool) -> LockedFrame:
    """Returns the line of a photograph that is new to its key."""
    return LockedFrame("", "", side, times=0, by_frame=by_frame)


def _without_stated_side(selection: Selection, lock: Lock) -> list[FrameRef]:
    draws = selection.holdout or ((source := lock.sources.get(selection.name)) and source.holdout)
    return [ref for ref in selection.train() if draws or not ref.split_is_stated]


def _arrived(
    selections: Sequence[Selection], lock: Lock, remembered: Remembered
) -> Iterator[tuple[File, tuple[Selection, FrameRef]]]:
    """Yields the frames whose lines do not give their photographs' sides: the new, the changed, and the copies.

    A copy may take the place of an original that has just gone. Later runs leave it where that one has put it.
    """
    has_lost = any(
        x.times and x.is_drawn and x.photograph not in remembered.files for x in lock.lines() if x.photograph
    )
    for selection in selections:
        unchanged = remembered.unchanged[selection.name]
        for ref in _without_stated_side(selection, lock):
            line = selection.locked[ref.key] if ref.key in unchanged else None
            if ref.image and not (line and line.split and (remembered.gives_side(line) or not has_lost)):
                yield ref.image, (selection, ref)


def _is_spare(line: LockedFrame | None, image: File, finder: CopyFinder) -> bool:
    """Tells whether a `count` or `fraction` has always passed a frame over. It is compared once it is chosen."""
    return bool(line and line.split and not (line.times or line.photograph) and line.size == finder.size(image))


def _add_look_alikes(
    selection: Selection, likenesses: Sequence[Likeness], remembered: Remembered, moved: dict[str, LockedFrame]
) -> None:
    """Adds the sides of the frames that look like photographs of the lock.

    A frame that looks like its own line just keeps its side, unless others show that keys have been given out anew.
    """
    own = {x.ref.key: selection.locked[x.ref.key] for x in likenesses if x.is_own}
    moved |= own
    if not (strays := [likeness for likeness in likenesses if not likeness.is_own]):
        return
    gone = {key for key, line in selection.locked.items() if line.times} - {ref.key for ref in selection.part.refs}
    if not (gone or any(stray.ref.key in selection.locked for stray in strays)):
        likenesses = strays
    keys = {likeness.ref.key for likeness in likenesses}
    lines = {key: selection.locked[key] for key in remembered.with_own_line(selection)} | moved
    known = {key: line.split for key, line in lines.items() if key not in keys and not line.group_differs}
    by_frame = {x.ref.key for x in likenesses if x.by_frame}
    for key, side in sides_by_likeness(selection, likenesses, known).items():
        moved[key] = own[key] if key in own and own[key].split == side else _nameless(side, key in by_frame)


def _leave_out_doubts(selection: Selection, lock: Lock, remembered: Remembered, moved: dict[str, LockedFrame]) -> None:
    """Takes the frames with an empty side out of `moved` and the selection, with those that the lock has in doubt."""
    unchanged = remembered.unchanged[selection.name]
    earlier = {key for key, x in selection.locked.items() if x.in_doubt and (key in unchanged or not x.photograph)}
    if doubts := earlier | {key for key, line in moved.items() if not line.split}:
        selection.in_doubt = {ref.key for ref in _without_stated_side(selection, lock) if ref.key in doubts}
        selection.drop(lambda ref: ref.key in selection.in_doubt, _IN_DOUBT)
        if selection.in_doubt and not selection.refs:
            raise selection.spec.error(
                f"no frame of {selection.name} can be given a split, because {_IN_DOUBT}. If you renamed them and also "
                "saved them again, do one of the two first, and mix. To draw again and lose the old val frames, run "
                f"`mix` with {option('redraw', True)}."
            )
        for key in doubts:
            moved.pop(key, None)
