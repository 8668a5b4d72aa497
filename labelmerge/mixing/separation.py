"""Takes out of train each frame whose photograph is in val or test, or was drawn for val, under whatever name."""

from __future__ import annotations

from collections.abc import Container, Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from labelmerge.copies.finder import CopyFinder
from labelmerge.core.frame import FrameRef
from labelmerge.core.leaks import Leak, leak_notes
from labelmerge.datasets.namesakes import first_by_mark
from labelmerge.files.file import File
from labelmerge.mixing.amounts import take_amount
from labelmerge.mixing.lock import LockedFrame
from labelmerge.mixing.remembered import Remembered
from labelmerge.mixing.selections import Selection


class _Photographed(NamedTuple):
    """Holds a frame that has a photograph, with its source and its line in the lock."""

    selection: Selection
    ref: FrameRef
    image: File
    line: LockedFrame | None


def leave_out_copies(
    selections: Sequence[Selection],
    pools: Mapping[str, list[FrameRef]],
    seed: int,
    remembered: Remembered,
    finder: CopyFinder,
) -> None:
    """Removes the copies from train. A source with a `count` takes other frames instead, which are compared in turn."""
    scored = {f"{x.selection.name}-{x.ref.key}": x for x in _photographed(selections) if x.ref.split != "train"}
    outside_train = ((selection, ref) for selection, ref in _frames(selections) if ref.split != "train")
    uploads = first_by_mark(outside_train, lambda frame: frame[0].upload(frame[1]))
    compared: set[int] = set()
    leaked: dict[str, dict[str, Leak]] = {selection.name: {} for selection in selections}
    while train := [
        (selection, ref) for selection in selections for ref in selection.train() if id(ref) not in compared
    ]:
        with_image = [
            x
            for x in (_photographed(selections) if scored else ())
            if x.ref.split == "train" and id(x.ref) not in compared and not _stays_out_by_name(x, uploads)
        ]
        compared.update(id(ref) for _, ref in train)
        leaks = [
            (frame.selection, Leak(frame.ref, other.ref, "photograph", other.selection.name))
            for frame, other in (_copies(with_image, scored, remembered, finder) if with_image else ())
        ]
        for selection, ref in train if uploads else ():
            if namesake := uploads.get(selection.upload(ref)):
                leaks.append((selection, Leak(ref, namesake[1], "name", namesake[0].name)))
        for selection, leak in leaks:
            if leaked[selection.name].setdefault(leak.frame.key, leak) is leak:
                selection.leaks.append(leak)
        for selection in selections:
            own = leaked[selection.name]
            rest = [ref for owner, ref in train if owner is selection and ref.key not in own]
            barred = remembered.leave_out_other_side(selection, rest, "train")
            if own:
                selection.notes |= leak_notes([*selection.part.leaks, *own.values()])
            if own or barred:
                pool = [ref for ref in pools[selection.name] if ref.key not in own and ref.key not in selection.barred]
                take_amount(selection, pool, seed)
        if not (leaks or any(selection.barred for selection in selections)):
            return


def _frames(selections: Sequence[Selection]) -> Iterator[tuple[Selection, FrameRef]]:
    """Yields the chosen frames, and those that would be scored as soon as a `scored: false` is removed."""
    return ((selection, ref) for selection in selections for ref in (*selection.refs, *selection.unscored))


def _photographed(selections: Sequence[Selection]) -> Iterator[_Photographed]:
    return (_Photographed(s, ref, ref.image, s.locked.get(ref.key)) for s, ref in _frames(selections) if ref.image)


def _stays_out_by_name(frame: _Photographed, uploads: Container[Hashable]) -> bool:
    """Tells whether a frame was already left out, and only for its name. Its photograph then needs no comparing."""
    is_out = frame.line and not (frame.line.times or frame.line.copy_of)
    return bool(is_out and frame.selection.upload(frame.ref) in uploads)


def _copies(
    train: Sequence[_Photographed], scored: Mapping[str, _Photographed], remembered: Remembered, finder: CopyFinder
) -> list[tuple[_Photographed, _Photographed]]:
    """Pairs train frames with their copies. Unchanged photographs that the lock knows are not compared again.

    A known copy stays a copy even if its original can no longer be decoded.
    """
    new = {id(x) for x in (*train, *scored.values()) if not remembered.was_compared(x.selection, x.ref)}
    known = _known_copies(train, scored, finder)
    pairs, against_all, against_new = [], [], []
    for frame in train:
        other = known.get(frame.image)
        if other and not (finder.thorough and new & {id(frame), id(other)} and finder.not_blank([other.image])):
            pairs.append((frame, other))
        elif id(frame) in new or (frame.line and frame.line.copy_of):
            against_all.append(frame)
        else:
            against_new.append(frame)
    for frames, others in (
        (against_all, [*scored.values()]),
        (against_new, [x for x in scored.values() if id(x) in new]),
    ):
        by_image = {other.image: other for other in reversed(others)}
        found = finder.copies([frame.image for frame in frames], [other.image for other in others])
        pairs += [(frame, by_image[found[frame.image]]) for frame in frames if frame.image in found]
    return pairs


def _known_copies(
    train: Sequence[_Photographed], scored: Mapping[str, _Photographed], finder: CopyFinder
) -> dict[File, _Photographed]:
    """Returns, for each photograph that the lock knows as a copy, by its key or its checksum, the frame it copies."""
    known = {x.image: scored[x.line.copy_of] for x in train if x.line and x.line.copy_of in scored}
    if finder.thorough:
        return known
    selections = {frame.selection.name: frame.selection for frame in train}
    lines = {x.photograph: x for s in selections.values() for x in s.locked.values() if x.copy_of in scored}
    sizes = {line.size for line in lines.values()}
    checksums = finder.checksums(x.image for x in train if sizes and finder.size(x.image) in sizes)
    same = {image: scored[lines[checksum].copy_of] for image, checksum in checksums.items() if checksum in lines}
    changed = {image: other for image, other in known.items() if image not in same}
    # A copy may have been saved again, or its name may have passed to another photograph.
    return same | {x: other for x, other in changed.items() if finder.copies([x], [other.image], altered=True)}
