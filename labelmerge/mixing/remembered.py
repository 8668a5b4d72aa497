"""Tells which side each photograph has been on, whatever has become of its name and its file.

A frame's line speaks for its photograph while the frame is in the mix. Every other photograph has a line of its own.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from labelmerge.copies.finder import CopyFinder
from labelmerge.core.frame import FrameRef
from labelmerge.files.file import File
from labelmerge.mixing.lock import Lock, LockedFrame, LockedPhotograph
from labelmerge.mixing.selections import Selection

_OTHER_SIDE = {"train": "val", "val": "train"}
_BARRED = "the lock has their photographs in the other split"


def remember(lock: Lock, photographs: Iterable[LockedPhotograph]) -> None:
    """Gives a line to each of the photographs for which no frame's line speaks."""
    spoken, others = {x.photograph for x in _of_frames(lock)}, dict[tuple[str, str], LockedPhotograph]()
    for x in photographs:
        # Of two records of one photograph, the one with a sketch says more.
        first = others.get(mark := (x.photograph, x.split))
        if x.photograph not in spoken and (not first or (x.sketch and not first.sketch)):
            others[mark] = x
    lock.photographs = list(others.values())


def _of_frames(lock: Lock) -> Iterator[LockedPhotograph]:
    """Yields the photographs that are in the mix, on sides that labelmerge chose."""
    for x in lock.lines():
        if x.photograph and x.times and x.is_drawn:
            yield x.as_photograph()


class Remembered:
    """Holds the photographs of a lock, and the files that still have them."""

    def __init__(self, lock: Lock, selections: Sequence[Selection], finder: CopyFinder) -> None:
        self._finder, self._selections = finder, selections
        self.all = [*_of_frames(lock), *lock.photographs] if lock.has_holdout else []
        restated = {selection.name for selection in selections if _states_all_splits(selection)}
        self.binding = [x for x in self.all if x.stated or x.source not in restated]
        """The photographs whose sides hold. Those of a source that has since stated its own splits do not."""
        self.unchanged = {x.name: _unchanged(x, finder) if finder.thorough else {} for x in selections}
        """For each source, the files that are known to have the photographs of their lines, by key."""
        self._is_whole = finder.thorough and lock.recipe.compared == lock.checksum_of_sides()
        self._placed = {(x.photograph, x.split) for x in self.all if not x.is_copy}
        self.files = {
            line.photograph: image
            for selection in selections
            for key, image in self.unchanged[selection.name].items()
            if self.gives_side(line := selection.locked[key])
        }
        """A file for each photograph that is still there, by its checksum."""
        self.namesakes: set[File] = set()
        """The photographs that are left out only for their names, which a policy may yet declare to be by chance."""

    def gives_side(self, line: LockedFrame) -> bool:
        """Tells whether a line's split is that of its photograph, and not just that of its name."""
        return (line.photograph, line.split) in self._placed

    def with_own_line(self, selection: Selection) -> list[str]:
        """Returns the keys whose lines give the sides of their present photographs.

        Where there is no photograph to go by, a frame is known only by its key.
        """
        unchanged, keys = self.unchanged[selection.name], []
        for ref in selection.part.refs:
            if (line := selection.locked.get(ref.key)) and line.is_drawn:
                has_only_key = not ref.image or (line.times and not line.photograph)
                if has_only_key or (ref.key in unchanged and self.gives_side(line)):
                    keys.append(ref.key)
        return keys

    def gone(self) -> list[LockedPhotograph]:
        return [x for x in self.binding if x.photograph not in self.files]

    def was_compared(self, selection: Selection, ref: FrameRef) -> bool:
        """Tells whether a frame's photograph has been compared with those that the lock has on the other side."""
        line = self._line(selection, ref) if self._is_whole else None
        return bool(line and (line.times or (line.is_copy and line.split == "train")))

    def _line(self, selection: Selection, ref: FrameRef) -> LockedFrame | None:
        """Returns a frame's line, if that has the frame's present photograph and split."""
        line = selection.locked[ref.key] if ref.key in self.unchanged[selection.name] else None
        return line if line and line.split == ref.split else None

    def leave_out_other_side(self, selection: Selection, refs: Sequence[FrameRef], side: str) -> set[str]:
        """Leaves out those of the frames, all bound for `side`, whose photographs were on the other. Returns them."""
        refs = [ref for ref in refs if self.binding and not ((line := self._line(selection, ref)) and line.times)]
        if not (images := [ref.image for ref in refs if ref.image]):
            return set()
        opposite, known = [x for x in self.binding if x.split != side], {x.photograph for x in self.binding}
        named = self._namesakes(selection, refs, opposite)
        checksums = self._finder.checksums(images, set(images) - named)
        new = [image for image, checksum in checksums.items() if checksum not in known]
        self.namesakes |= (namesakes := named.intersection(new))
        same = self._finder.among_known(images, {x.photograph: x.size for x in opposite})
        copies = namesakes.union(same, self._altered_copies([x for x in new if x not in named], opposite, side))
        keys = {ref.key for ref in refs if ref.image in copies}
        selection.barred |= dict.fromkeys(keys, _OTHER_SIDE[side])
        selection.drop(lambda ref: ref.key in keys, _BARRED)
        return keys

    def _altered_copies(self, images: list[File], opposite: Sequence[LockedPhotograph], side: str) -> set[File]:
        """Compares unknown photographs with the files that are still there, and with the sketches of the rest."""
        gone = [x for x in self.gone() if x.sketch]
        alike = self._finder.look_alikes(images, [x.sketch for x in gone])
        found = {image for image, numbers in alike if all(gone[n].split != side for n in numbers)}
        # `separation` has compared train with the scored files already.
        done = {x.image for one in self._selections for x in one.refs if side == "train" and x.split != "train"}
        others = [file for x in opposite if (file := self.files.get(x.photograph)) and file not in done]
        return found.union(self._finder.copies(images, others))

    def _namesakes(
        self, selection: Selection, refs: Sequence[FrameRef], others: Sequence[LockedPhotograph]
    ) -> set[File]:
        """Returns the photographs that were uploaded to Roboflow under the name of one of the others."""
        families = {one.name: [origin.family for origin in one.origins.values()] for one in self._selections}
        # A source that has left the recipe may have been of any family.
        every = [family for some in families.values() for family in some]
        marks = {(x.upload, scope) for x in others if x.upload for scope in (None, *families.get(x.source, every))}
        return {ref.image for ref in refs if marks and ref.image and selection.upload(ref) in marks}


def _unchanged(selection: Selection, finder: CopyFinder) -> dict[str, File]:
    """Returns the files that have the checksums of their lines, by key. The cache spares reading most of them."""
    lines = {key: line for key, line in selection.locked.items() if line.times or line.photograph}
    images = {ref.key: ref.image for ref in selection.part.refs if ref.image and ref.key in lines}
    checksums = finder.checksums(images.values())
    return {key: image for key, image in images.items() if checksums.get(image, "") == lines[key].photograph}


def _states_all_splits(selection: Selection) -> bool:
    train = [] if selection.holdout else selection.train()
    return bool(train) and all(ref.split_is_stated for ref in train)
