"""Refuses predictions whose keys have passed to other photographs since the predictions were made.

Only a converted folder says which photograph a key stood for. Photographs are read only if their sizes leave a doubt.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

from labelmerge.copies.finder import CopyFinder
from labelmerge.core.converted_folder import ConvertedFolder
from labelmerge.core.frame import FrameOrigin, FrameRef
from labelmerge.core.frame_index import FrameIndex
from labelmerge.core.keys import repeated_key
from labelmerge.core.linked_photographs import FolderPhotographs, written_mark
from labelmerge.core.sampling import evenly_spaced
from labelmerge.errors import DataError, counted, listed, option
from labelmerge.files.file import File
from labelmerge.files.marks import mark_of_file, marked_size
from labelmerge.mixing.lock import LOCK_COPY, MAX_LOCK_BYTES, LockedFrame, readable_lines
from labelmerge.predictions.entries import record_of
from labelmerge.predictions.listing import LabelFiles, list_label_files
from labelmerge.predictions.truth import Truth

_COCO_FORMATS = ("boxes", "instances", "panoptic")
_MOST_DECODED = 64
"""How many photographs are compared by their pixels, if they differ only because a folder has scaled them."""


class _Photographs:
    """Tells what is known of a dataset's photographs, by key. A mix's lock describes them as they were unscaled."""

    def __init__(self, folder: ConvertedFolder | None, finder: CopyFinder, frames: Sequence[FrameRef] = ()) -> None:
        self.folder, self._finder = folder, finder
        self._files = {frame.key: frame.image for frame in frames if frame.image}
        self.lines: dict[str, LockedFrame] = {}
        if folder and (lock := folder.file(LOCK_COPY)).exists():
            lines, _ = readable_lines(lock.read_bytes(MAX_LOCK_BYTES).splitlines())
            self.lines = {line.frame: line for line in lines if line.times and line.photograph}

    @cached_property
    def files(self) -> Mapping[str, File]:
        if self._files or not self.folder:
            return self._files
        photographs = FolderPhotographs(self.folder)
        return {key: file for split in self.folder.info.frames for key, file in photographs.of_split(split).items()}

    @property
    def keys(self) -> Mapping[str, object]:
        return self.lines or self.files

    @property
    def is_scaled(self) -> bool:
        """Tells whether the folder's photographs may have other bytes than its source's."""
        return bool(self.folder and any(map(self.folder.info.options.get, ("max_size", "image_format"))))

    def keys_named(self, names: Sequence[str]) -> list[str]:
        """Returns the keys that the first fitting one of these names means."""
        if names[0] in self.keys:
            return [names[0]]
        found = next(filter(None, map(self._index.find_key, names)), [])
        return [self._index.frames[number].key for number in found]

    @cached_property
    def _index(self) -> FrameIndex:
        if self.lines or not self.folder:
            origins = {key: FrameOrigin(line.source, line.key) for key, line in self.lines.items()}
        else:
            origins = {key: FrameOrigin(*x[:2]) for key, x in self.folder.origins(self.folder.keys()).items()}
        return FrameIndex([FrameRef(key, "", {}, origin=origins.get(key)) for key in self.keys])

    def size(self, key: str) -> int:
        if self.lines:
            return self.lines[key].size
        return marked_size(mark) if (mark := written_mark(self.files[key])) else self._finder.size(self.files[key])

    def checksums(self, keys: Iterable[str]) -> dict[str, str]:
        if self.lines:
            return {key: self.lines[key].photograph for key in keys}
        files = {key: self.files[key] for key in keys}
        checksums = self._finder.checksums(files.values())
        return {key: checksums[file] for key, file in files.items() if file in checksums}

    def marks(self, keys: Iterable[str]) -> dict[str, str]:
        marks = {}
        for key in filter(self.files.__contains__, keys):
            with suppress(DataError):  # a link may lead nowhere
                marks[key] = str(written_mark(self.files[key]) or mark_of_file(self.files[key]))
        return marks

    def sketches(self, keys: Iterable[str]) -> dict[str, bytes]:
        """Returns all sketches that the lock has, and makes those that these keys lack."""
        known = {key: line.sketch for key, line in self.lines.items() if line.sketch}
        files = {key: self.files[key] for key in keys if key not in known and key in self.files}
        made = self._finder.sketches(list(files.values())) if files else {}
        return known | {key: made[file] for key, file in files.items() if made.get(file)}


class RenumberingCheck:
    """Compares the photographs of a ground truth with those from which predictions were made."""

    def __init__(
        self, truth: Truth, folder: ConvertedFolder | None, made_on: ConvertedFolder | None, finder: CopyFinder
    ) -> None:
        """Takes the folder that the ground truth lies in, and the one from which predictions may have been made.

        `made_on` does not count for predictions that are a converted folder themselves.
        """
        self._truth, self._folder, self._made_on, self._finder = truth, folder, made_on, finder

    def refuse(self, pred: LabelFiles, paired: Sequence[FrameRef]) -> None:
        """Raises if a key has passed on. `paired` has the prediction of each of the ground truth's frames."""
        own = _folder_of(pred)
        if not (folder := own or self._made_on) or (self._folder and _are_one(self._folder, folder)):
            return
        if not own:
            self._refuse_passed_ids(folder, pred, paired)
        if not (passed := self._passed_keys(_Photographs(folder, self._finder), paired if own else None)):
            return
        examples = listed((f"{key} (was {old})" for key, old in sorted(passed.items())), 3)
        problem = (
            f"the photographs of {counted(len(passed), 'frame')} in {self._truth.origin} had other keys in "
            f"{folder.path}: {examples}. Predictions from that folder would be scored against other photographs' labels"
        )
        fix = f"Make the predictions again from {self._truth.origin}, or give {folder.path} as {option('gt')}."
        if not own:
            fix += f" For new predictions, pass {option('pred_made_on', self._truth.origin)}."
        raise DataError(problem, file=pred.origin, kind="renumbered", fix=fix)

    def _refuse_passed_ids(self, folder: ConvertedFolder, pred: LabelFiles, paired: Sequence[FrameRef]) -> None:
        """Raises if predictions have only image ids, which the folder gave to others of these frames.

        A folder counts its frames, so adding one moves the ids of all that follow.
        """
        pairs = zip(paired, self._truth.frames, strict=True)
        numbered = {str(x.image_id): frame.key for x, frame in pairs if _is_paired_by_id(x, frame)}
        if not numbered or set(folder.info.formats).isdisjoint(_COCO_FORMATS):
            return
        keys, before = {frame.key for frame in self._truth.frames}, list_label_files(folder.path, _COCO_FORMATS, None)
        for old in before.frames:
            if old.key in keys and (key := numbered.get(str(old.image_id), old.key)) != old.key:
                raise DataError(
                    f"its image id {old.image_id} is {key} in {self._truth.origin}, but {old.key} in {folder.path}",
                    file=pred.origin,
                    kind="renumbered",
                    fix=f"If it was made from {folder.path}, predict again, or give that folder as {option('gt')}. "
                    f"For new predictions, pass {option('pred_made_on', self._truth.origin)}.",
                )

    @cached_property
    def _now(self) -> _Photographs:
        return _Photographs(self._folder, self._finder, self._truth.frames)

    def _passed_keys(self, before: _Photographs, paired: Sequence[FrameRef] | None) -> dict[str, str]:
        """Returns the earlier key of each frame's photograph, if the frame's own key stood for another photograph."""
        if not (before.keys and self._now.keys):
            return {}
        own: dict[str, list[str]] = {}
        for number, (frame, part) in enumerate(zip(self._truth.frames, self._truth.part_of_frame, strict=True)):
            key = frame.key if frame.key in self._now.keys else repeated_key(frame.key)
            names = [key, f"{self._truth.parts[part].name}-{frame.original_key}", frame.original_key]
            if key in self._now.keys and (keys := before.keys_named([paired[number].key] if paired else names)):
                own[key] = keys
        if not (changed := self._in_doubt(before, own)):
            return {}
        same = self._identical(before, changed)
        new = {key: keys for key, keys in changed.items() if key not in same}
        alike = self._with_same_labels(before, new) | self._alike(before, new)
        return {key: found[0] for key, found in (same | alike).items() if set(found).isdisjoint(own[key])}

    def _in_doubt(self, before: _Photographs, own: Mapping[str, list[str]]) -> dict[str, list[str]]:
        """Leaves out the frames whose photograph has the size that it had, unless another one had that size too."""
        sizes = {key: before.size(key) for keys in own.values() for key in keys}
        counts = Counter(sizes.values())
        rare = {key: size for key, size in sizes.items() if counts[size] == 1}
        return {key: keys for key, keys in own.items() if self._now.size(key) not in map(rare.get, keys)}

    def _identical(self, before: _Photographs, frames: Mapping[str, list[str]]) -> dict[str, list[str]]:
        """Returns the keys under which the earlier folder had each frame's photograph, byte for byte."""
        sizes = set(map(self._now.size, frames))
        candidates = [key for key in before.keys if before.size(key) in sizes]
        if not candidates:
            return {}
        identify = _Photographs.checksums if before.lines else _Photographs.marks
        keys: dict[str, list[str]] = {}
        for key, identity in identify(before, candidates).items():
            keys.setdefault(identity, []).append(key)
        known_sizes = set(map(before.size, candidates))
        identities = identify(self._now, [key for key in frames if self._now.size(key) in known_sizes])
        return {key: keys[identity] for key, identity in identities.items() if identity in keys}

    def _with_same_labels(self, before: _Photographs, keys: Collection[str]) -> dict[str, list[str]]:
        """Follows frames by the label files that two locks record, for photographs that can no longer be compared."""
        if not (keys and self._now.lines):
            return {}
        counts = Counter(line.labels for line in before.lines.values())
        owners = {line.labels: key for key, line in before.lines.items() if line.labels and counts[line.labels] == 1}
        return {key: [owner] for key in keys if (owner := owners.get(self._now.lines[key].labels))}

    def _alike(self, before: _Photographs, frames: Mapping[str, list[str]]) -> dict[str, list[str]]:
        """Returns the keys of the earlier photographs of which each frame's may be a scaled or re-saved copy."""
        keys = [key for key in frames if key in self._now.files]
        if any(side.is_scaled and not side.lines for side in (before, self._now)):
            keys = list(evenly_spaced(keys, _MOST_DECODED))
        sketches = before.sketches(old for key in keys for old in frames[key]) if keys else {}
        # Without a sketch of its own earlier photograph, a frame would be taken for its neighbour in a standstill.
        files = {key: self._now.files[key] for key in keys if all(old in sketches for old in frames[key])}
        names, found = list(sketches), dict(self._finder.look_alikes(list(files.values()), list(sketches.values())))
        return {key: [names[number] for number in found[file]] for key, file in files.items() if file in found}


def _is_paired_by_id(prediction: FrameRef, frame: FrameRef) -> bool:
    record = record_of(prediction)
    is_named = record.name or (record.image and record.image.file_name) or not str(record.image_id).isdecimal()
    return not is_named and record.objects != [] and str(record.image_id) == str(frame.image_id)


def _are_one(folder: ConvertedFolder, other: ConvertedFolder) -> bool:
    return folder.info_file.absolute().path == other.info_file.absolute().path


def _folder_of(pred: LabelFiles) -> ConvertedFolder | None:
    """Returns the converted folder whose own labels the predictions are, if they still lie in it."""
    if not pred.frames:
        return None
    file = pred.frames[0].file.absolute()
    levels, place = (2, file.folder) if file.suffix == ".json" else (3, os.path.dirname(file.folder))
    is_format = os.path.basename(place) in ("semantic", "panoptic", "instances", "boxes")
    return ConvertedFolder.above(file, levels) if is_format else None
