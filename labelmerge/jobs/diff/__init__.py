"""Compares two converted folders: their frames, what became of each class, and what they were made from."""

from __future__ import annotations

import difflib
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import suppress

from labelmerge.copies.finder import CopyFinder
from labelmerge.core.changes import described_changes
from labelmerge.core.collector import collector_paused
from labelmerge.core.linked_photographs import differed, written_mark
from labelmerge.datasets.open import Conversion, identify_path
from labelmerge.datasets.pipeline import Pipeline
from labelmerge.datasets.readers import open_converted
from labelmerge.errors import DataError, UsageError
from labelmerge.files.addresses import listing_once
from labelmerge.files.file import File
from labelmerge.files.inputs import PathLike, input_path
from labelmerge.files.patterns import IMAGE_EXTENSIONS
from labelmerge.jobs.diff.frames import ClassPair, CompareBytes, CompareLabels, CountClasses, transitions
from labelmerge.jobs.diff.result import IGNORED, Balance, ClassChange, Diff, ExampleFrame, FrameChange, Transition
from labelmerge.mixing.lock import LOCK_COPY, MAX_LOCK_BYTES, RECIPE_COPY, readable_lines
from labelmerge.mixing.side_changes import Photographs, find_moves, locked_photographs, replaced_keys
from labelmerge.policy import Projection
from labelmerge.workers.pool import Workers

_EXAMPLES = 6
_MASKS = ("semantic", "panoptic", "sets")
_HEAD_BYTES = 1 << 14


class _Folder:
    """Reads one of the two folders that are compared."""

    def __init__(self, path: PathLike, prefer: str | None) -> None:
        if not isinstance(found := identify_path(path), Conversion) or found.only:
            raise UsageError(
                "is not a folder that `convert` or `mix` wrote", file=input_path(path), fix="Name the top of one."
            )
        self.folder, self.info = found.folder, found.folder.info
        source, self.frames = open_converted(found, {"prefer": prefer} if prefer else {})
        self.pipeline = Pipeline(source, Projection(source.taxonomy, self.folder.space))
        self.splits = self.frames.splits
        self.masks = [name for name in _MASKS if name in self.info.formats]

    def set_names(self) -> list[Hashable]:
        """Returns the names of the classes that each value of a mask of sets stands for."""
        rows = self.info.sets or []
        sets = [frozenset(c.name for c, is_in in zip(self.info.classes, row, strict=True) if is_in) for row in rows]
        return [*sets, *[None] * (256 - len(sets))]

    def numbering(self) -> object:
        """Returns everything that determines what the values in the folder's masks mean."""
        return [(c.id, c.name, c.thing) for c in self.info.classes], self.info.ignore, self.info.sets

    def recipe(self) -> list[str] | None:
        return file.read_lines() if (file := self.folder.file(RECIPE_COPY)).exists() else None

    def shown(self, key: str) -> ExampleFrame:
        """Reads one frame with its photograph. Looking for that one file is quicker than listing all photographs."""
        ref = self.frames.labels(key)
        images = (self.folder.file(f"images/{ref.split}/{key}.{ending}") for ending in IMAGE_EXTENSIONS)
        image = next((file for file in images if file.exists()), None)
        frame = self.pipeline.full_frame(ref._replace(image=image))
        return ExampleFrame(frame, self.pipeline.projection.target, self.folder)

    def photographs(self, keys: Iterable[str], finder: CopyFinder) -> Photographs:
        """Reads the photographs of these frames, for their checksums."""
        images = {key: image for key in keys if (image := self.frames.image(key))}
        checksums = finder.checksums(images.values())
        return Photographs(self.splits, {key: checksums[image] for key, image in images.items() if image in checksums})

    def linked(self) -> Photographs | None:
        """Returns the photographs as they were when they were linked, unless some were not."""
        images = {key: image for key in self.splits if (image := self.frames.image(key))}
        marks = {key: str(mark) for key, image in images.items() if (mark := written_mark(image))}
        return Photographs(self.splits, marks) if len(marks) == len(images) > 0 else None

    def lock_lines(self) -> set[bytes]:
        with suppress(DataError):
            return set(self.folder.file(LOCK_COPY).read_bytes(MAX_LOCK_BYTES).splitlines())
        return set()


@collector_paused()
@listing_once()
def diff(
    old: PathLike,
    new: PathLike,
    *,
    prefer: str | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool = False,
) -> Diff:
    """Compares two converted folders, as `labelmerge diff` does. Frames are paired by key, and classes by name."""
    pool, before, after = Workers(workers, executor, progress), _Folder(old, prefer), _Folder(new, prefer)
    common = [key for key in after.splits if key in before.splits]
    added = [key for key in after.splits if key not in before.splits]
    removed = [key for key in before.splits if key not in after.splits]
    replaced, earlier, later = _other_photographs(before, after, common, pool)
    moved, renumbered = find_moves(earlier, later, common, replaced)
    changes = _changed_frames(before, after, common, replaced, pool)
    pixels = _total(change.pixels for change in changes.values())
    objects = _total(change.objects for change in changes.values())
    balances = _Balances()
    balances.add_frames(after, added, "added", pool)
    balances.add_frames(before, removed, "removed", pool)
    balances.add_transitions(pixels, objects)
    shown = [key for key, change in changes.items() if change.share][:_EXAMPLES]
    return Diff(
        added=added,
        removed=removed,
        moved=list(moved),
        renumbered=renumbered,
        changed=[key for key in common if key in changes],
        splits={key: (before.splits.get(key), after.splits.get(key)) for key in (*added, *removed)} | moved,
        frames=changes,
        classes=balances.by_class([c.name for c in (*after.info.classes, *before.info.classes)]),
        pixels=pixels,
        objects=objects,
        settings=described_changes(before.info, after.info),
        recipe=_changed_lines(before.recipe(), after.recipe()),
        examples=[(before.shown(key), after.shown(key)) for key in shown],
    )


def _changed_frames(
    before: _Folder, after: _Folder, keys: list[str], replaced: set[str], pool: Workers
) -> dict[str, FrameChange]:
    """Decodes the frames whose files differ. Returns those that have changed, the most changed first."""
    suspects = _with_other_bytes(before, after, keys, pool)
    sets = [side.set_names() if before.info.sets and after.info.sets else [] for side in (before, after)]
    task = CompareLabels(before.pipeline, after.pipeline, *sets)
    results = pool.map_all(task, [(before.frames.labels(key), after.frames.labels(key)) for key in suspects])
    changes = {key: change for key, change in zip(suspects, list(results), strict=True) if change.what}
    for key in replaced:
        changes.setdefault(key, FrameChange([], 0, [], [])).what.append("photograph")
    return dict(sorted(changes.items(), key=lambda item: (-item[1].share, item[0])))


def _with_other_bytes(before: _Folder, after: _Folder, keys: list[str], pool: Workers) -> list[str]:
    if before.numbering() != after.numbering() or before.masks != after.masks:
        return keys
    task = CompareBytes(before.folder.file(""), after.folder.file(""), before.masks)
    differing = list(pool.map_all(task, [(key, before.splits[key], after.splits[key]) for key in keys]))
    old, new = before.frames.rows, after.frames.rows
    old_boxes, new_boxes = before.frames.boxes, after.frames.boxes
    return [
        key
        for key, differs in zip(keys, differing, strict=True)
        if differs or (old and old[key].segments != new[key].segments) or old_boxes.get(key) != new_boxes.get(key)
    ]


def _other_photographs(
    before: _Folder, after: _Folder, keys: list[str], pool: Workers
) -> tuple[set[str], Photographs, Photographs]:
    """Returns the keys whose photograph changed, and the photographs in which the old and the new folder differ.

    Locks and the marks of links are preferred, since both folders' links show today's file.
    """
    if (old_lines := before.lock_lines()) and (new_lines := after.lock_lines()):
        old = locked_photographs(*readable_lines(old_lines - new_lines), before.splits)
        new = locked_photographs(*readable_lines(new_lines - old_lines), after.splits)
        return replaced_keys(old, new), old, new
    if before.folder.has_links and after.folder.has_links and (was := before.linked()) and (now := after.linked()):
        return replaced_keys(was, now), was, now
    options = [{x: side.info.options.get(x) for x in ("max_size", "image_format")} for side in (before, after)]
    if options[0] != options[1] or "none" in (before.info.options.get("images"), after.info.options.get("images")):
        keys = []
    replaced = {key for key in keys if _differ(before.frames.image(key), after.frames.image(key))}
    same, finder = set(keys) - replaced, CopyFinder(pool)
    old, new = (side.photographs(side.splits.keys() - same if replaced else (), finder) for side in (before, after))
    return replaced, old, new


def _differ(old: File | None, new: File | None) -> bool:
    """Tells by size and first bytes whether two photographs differ. A broken link counts as no difference."""
    if not (old and new):
        return old is not new
    with suppress(DataError, OSError):
        if (as_written := differed(old, new)) is not None:
            return as_written
        if old.container.version(old.path) != new.container.version(new.path):
            return old.size() != new.size() or old.head(_HEAD_BYTES) != new.head(_HEAD_BYTES)
    return False


def _changed_lines(old: Sequence[str] | None, new: Sequence[str] | None) -> list[str]:
    if old is None or new is None:
        return []
    lines = list(difflib.unified_diff(old, new, n=0))[2:]
    return [line for line in lines if line.startswith(("-", "+"))]


def _total(frames: Iterable[list[Transition]]) -> list[Transition]:
    counts = Counter[ClassPair]()
    for transition in (transition for frame in frames for transition in frame):
        counts[transition.old, transition.new] += transition.count
    return transitions(counts)


class _Balances:
    """Adds up what each class has gained and lost."""

    def __init__(self) -> None:
        self._pixels: Mapping[str | None, Counter[str]] = defaultdict(Counter)
        self._objects: Mapping[str | None, Counter[str]] = defaultdict(Counter)

    def add_frames(self, folder: _Folder, keys: list[str], column: str, pool: Workers) -> None:
        for counts in pool.map_all(CountClasses(folder.pipeline), list(map(folder.frames.labels, keys))):
            for table, by_class in (self._pixels, counts.pixels), (self._objects, counts.objects):
                for name, count in by_class.items():
                    table[name][column] += count

    def add_transitions(self, pixels: list[Transition], objects: list[Transition]) -> None:
        for table, some in (self._pixels, pixels), (self._objects, objects):
            for transition in some:
                table[transition.old]["lost"] += transition.count
                table[transition.new]["gained"] += transition.count

    def by_class(self, order: list[str]) -> list[ClassChange]:
        names = [name for name in dict.fromkeys([*order, IGNORED]) if self._pixels[name] or self._objects[name]]
        return [ClassChange(name, Balance(**self._pixels[name]), Balance(**self._objects[name])) for name in names]
