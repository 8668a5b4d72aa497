"""Finds each frame's prediction. A frame that is missing or there twice is an error."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from labelmerge.core.frame import FrameRef
from labelmerge.core.frame_index import FrameIndex
from labelmerge.core.keys import frame_key, key_with_folder
from labelmerge.encodings.coco_index import ListedFrame
from labelmerge.errors import DataError, UsageError, counted, listed, option, suggest
from labelmerge.predictions.entries import best_name, listed_frame, record_of
from labelmerge.predictions.listing import LabelFiles

PAIR_BY = ("name", "id", "stem")

# What follows a key in a file name starts with a separator, and is not just a number, which could be part of a key.
_SUFFIX_START = re.compile(r"[_\-. ](?!\d+(?:$|[_\-. ]))")


def with_keys(files: LabelFiles) -> list[FrameRef]:
    """Returns a ground truth's frames with unique keys. The folder's name is added if file names alone repeat."""
    for with_folder in False, True:
        keys = [key_with_folder(best_name(ref)) if with_folder else ref.key for ref in files.frames]
        if len({key.casefold() for key in keys}) == len(keys):
            return [ref._replace(key=key) for ref, key in zip(files.frames, keys, strict=True)]
    seen: dict[str, FrameRef] = {}
    twice = next(r for r, key in zip(files.frames, keys, strict=True) if seen.setdefault(key.casefold(), r) is not r)
    raise DataError(f"has the frame {best_name(twice)} twice", file=files.origin, fix="Keep one.")


def frame_index(frames: Sequence[FrameRef], source: str = "") -> FrameIndex:
    """Indexes frames by name. A COCO file's frames are also indexed under the names that the file gives them."""

    def names_in_file(ref: FrameRef) -> Iterator[str]:
        record = record_of(ref)
        if record.image and record.image.file_name:
            yield frame_key(record.image.file_name)
        if _is_name(record.image_id):
            yield frame_key(str(record.image_id))

    return FrameIndex(frames, source, names_in_file)


def _frames_named(name: str, frames: FrameIndex) -> list[int]:
    """Returns the frames that a prediction's name fits. The name may have any suffix after the key."""
    if found := frames.find_all(name):
        return found
    with_folder = [key_with_folder(name), key_with_folder(name, "-")] if re.search(r"[/\\]", name) else []
    for key in *with_folder, frame_key(name):
        for cut in reversed(list(_SUFFIX_START.finditer(key))):
            if found := frames.find_key(key[: cut.start()]):
                return found
    return []


def source_in_key(key: str, sources: Collection[str]) -> str | None:
    """Returns the source whose name begins a key, as in a mix. Only files outside their folder need this."""
    cuts = (key[:at] for at in range(len(key) - 1, 0, -1) if key[at] == "-")
    return next(filter(sources.__contains__, cuts), None)


def without_prefix(ref: FrameRef, prefix: str) -> FrameRef:
    """Returns a prediction under its frame's key in the original dataset."""
    record = record_of(ref)
    name = posixpath.basename(record.name).removeprefix(f"{prefix}-")
    return listed_frame(ref.file, ListedFrame(name, segments=record.segments), ref.split)


def without_any_prefix(ref: FrameRef, frames: FrameIndex) -> FrameRef:
    """Drops a prefix of any name from a prediction, if a frame's key follows it."""
    name = posixpath.basename(record_of(ref).name)
    if not _frames_named(best_name(ref), frames):
        for at in (at for at, letter in enumerate(name) if letter == "-"):
            if _frames_named(name[at + 1 :], frames):
                return without_prefix(ref, name[:at])
    return ref


def _is_name(image_id: object) -> bool:
    return isinstance(image_id, str) and not image_id.isdecimal()


def check_pair_by(by: str) -> None:
    if by not in PAIR_BY:
        raise UsageError(f"cannot pair by '{by}'. {suggest(by, PAIR_BY)}")


def pair(
    frames: Sequence[FrameRef],
    pred: LabelFiles,
    notes: list[str],
    *,
    source: str = "",
    others: Sequence[FrameRef] = (),
    by: str = "name",
    surplus_allowed: bool = False,
    required: bool = True,
) -> dict[int, FrameRef]:
    """Returns the predictions by frame index, paired by name or, if the names are only image ids, by those ids.

    `others` are frames that need no prediction but may have one. They are listed so that their predictions do not go to
    frames of the same name in `frames`.
    """
    names = frame_index([*frames, *others], source)
    if by == "name":
        found = [_by_name(ref, names, pred.origin) for ref in pred.frames]
    else:
        found = _by_id(frames, pred) if by == "id" else _by_stem(names, pred)
    found = [index if index is not None and index < len(frames) else None for index in found]
    if by == "name" and None in found and (by_id := _by_id_unasked(frames, pred, found)):
        found = by_id
        _refuse_if_stems(names, pred, found)
        if pred.complete:
            notes.append(f"The file names in {pred.origin} name no frames, so it was paired by image id.")
    paired: dict[int, FrameRef] = {}
    for ref, index in zip(pred.frames, found, strict=True):
        if index is not None and (first := paired.setdefault(index, ref)) is not ref:
            both = f"{best_name(first)} and {best_name(ref)} are both predictions of the frame {frames[index].key}"
            raise DataError(both, file=pred.origin, fix="Keep one.")
    missing = [frame for index, frame in enumerate(frames) if index not in paired and pred.complete and required]
    surplus = [best_name(ref) for ref, index in zip(pred.frames, found, strict=True) if index is None]
    if missing or (surplus and not surplus_allowed):
        raise _mismatch(missing, surplus, frames, pred)
    if surplus:
        notes.append(f"Left out {counted(len(surplus), 'prediction')} of other frames: {listed(surplus, 3)}.")
    return dict(sorted(paired.items()))


def _by_name(ref: FrameRef, names: FrameIndex, origin: str) -> int | None:
    record, frames = record_of(ref), names.frames
    given = [record.name, record.image.file_name if record.image else ""]
    # A numeric id is taken as a name only if the entry has no other name and the frames have no image ids.
    if _is_name(record.image_id) or (not any(given) and frames[0].image_id is None):
        given.append(str(record.image_id))
    fitting = {name: _frames_named(name, names) for name in given if name}
    found = {numbers[0]: name for name, numbers in fitting.items() if len(numbers) == 1}
    for name, numbers in fitting.items():
        if numbers and not found:
            raise DataError(names.ambiguity(name, numbers), file=origin, fix="Name the file after the whole key.")
    if len(found) > 1:
        (first, one), (second, other), *_ = found.items()
        raise DataError(
            f"the entry with image id '{record.image_id}' is the frame {frames[first].key} by '{one}' "
            f"but {frames[second].key} by '{other}'",
            file=origin,
            fix="Make its file names and its id agree.",
        )
    return next(iter(found), None)


def _by_id(frames: Sequence[FrameRef], pred: LabelFiles) -> list[int | None]:
    ids = (frame.image_id for frame in frames)
    indexes = {str(image_id): index for index, image_id in enumerate(ids) if image_id is not None}
    return [indexes.get(str(record_of(ref).image_id)) for ref in pred.frames]


def _by_stem(names: FrameIndex, pred: LabelFiles) -> list[int | None]:
    """Pairs by reading image ids as file names. Ultralytics writes a name such as 000123 as the number 123."""
    numbers: dict[str, list[int]] = {}
    for index, frame in enumerate(names.frames):
        if frame.key.isdecimal():
            numbers.setdefault(frame.key.lstrip("0"), []).append(index)
    stems = (str(record_of(ref).image_id) for ref in pred.frames)
    found = (numbers.get(stem.lstrip("0"), []) if stem.isdecimal() else names.find_all(stem) for stem in stems)
    return [own[0] if len(own) == 1 else None for own in found]


def _refuse_if_stems(names: FrameIndex, pred: LabelFiles, by_id: list[int | None]) -> None:
    """Raises if the image ids of a list of boxes are both those of some frames and the names of others."""
    if pred.kind == "boxes" and None not in by_id and None not in (by_stem := _by_stem(names, pred)):
        for ref, first, second in zip(pred.frames, by_id, by_stem, strict=True):
            if first is not None and second is not None and first != second:
                keys = names.frames[first].key, names.frames[second].key
                problem = f"its image id {ref.image_id} is the id of the frame {keys[0]}, and the name of {keys[1]}"
                fix = f"Pass {option('pair_by', 'id')}, or {option('pair_by', 'stem')} if Ultralytics wrote it."
                raise DataError(problem, file=pred.origin, fix=fix)


def _by_id_unasked(frames: Sequence[FrameRef], pred: LabelFiles, by_name: list[int | None]) -> list[int | None] | None:
    """Pairs by image id, or returns None if a name suggests otherwise. One id may mean other frames in other files."""
    found = _by_id(frames, pred)
    for ref, index, named in zip(pred.frames, found, by_name, strict=True):
        record = record_of(ref)
        only_id = not record.name or ref.key.lstrip("0") == str(record.image_id).lstrip("0")
        if named is None and not _is_name(record.image_id):
            if not only_id or (record.image and record.image.file_name):
                return None
        elif named not in (None, index):
            return None
    return found


def _why_missing(missing: list[FrameRef], frames: Sequence[FrameRef], pred: LabelFiles) -> str:
    """Returns the likely reason why frames have no prediction, with its fix, or nothing if none is known."""
    skip_bad, fix = option("skip_bad", True), f"Give that folder as {option('gt')}, or mend the frames."
    if pred.info and {frame.key for frame in missing} <= set(pred.info.skipped):
        return f"The folder was written with {skip_bad}, which left them out. {fix}"
    if not any(frame.image for frame in missing) and sum(not frame.image for frame in frames) < len(frames):
        return f"They have no photograph, so {skip_bad} leaves them out of a mix's folder. {fix}"
    return ""


def _mismatch(missing: list[FrameRef], surplus: list[str], frames: Sequence[FrameRef], pred: LabelFiles) -> DataError:
    problems = []
    if missing:
        keys = listed((frame.key for frame in missing), 5)
        problems.append(f"No prediction for {len(missing):,} of {counted(len(frames), 'frame')}: {keys}.")
        if not surplus and (cause := _why_missing(missing, frames, pred)):
            return DataError(problems[0], file=pred.origin, fix=cause)
    if surplus:
        problems.append(f"Predicted, but not in the ground truth: {listed(surplus, 5)}.")
    naming = "name each file after its frame"
    if pred.lists_objects and not (pred.is_text or pred.complete):
        naming = "give each the frame's key as its image_id"
    fix = f"Predict exactly the frames of the split (see {option('split')}), and {naming}."
    if surplus and None not in _by_id(frames, pred):
        fix += f" If its image ids are the ground truth's, pass {option('pair_by', 'id')}."
    elif surplus and pred.kind == "boxes" and not (pred.is_text or pred.complete):
        index = option("pred_index")
        fix += f" If the ids are those of a COCO file, such as a written mix's boxes/val.json, name it with {index}."
        if None not in _by_stem(frame_index(frames), pred):
            fix += f" If they are the numbers in the file names, pass {option('pair_by', 'stem')}."
    return DataError(" ".join(problems), file=pred.origin, fix=fix)
