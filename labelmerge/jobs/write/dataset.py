"""Writes the frames of one or more sources as a dataset, for both `convert` and `mix`."""

from __future__ import annotations

import os
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from labelmerge.core.dataset_info import ClassInfo, DatasetInfo, policy_info
from labelmerge.core.frame import FrameRef, frame_order
from labelmerge.core.journal import JOURNAL, Journal, JournalEntry
from labelmerge.core.notebook import ShownInNotebook
from labelmerge.datasets.order import in_order
from labelmerge.datasets.pipeline import Part
from labelmerge.errors import DataError, LabelmergeError, UsageError, counted, listed, option, suggest
from labelmerge.files.guard import guarding
from labelmerge.files.inputs import PathLike, user_path
from labelmerge.files.shard import outer_file
from labelmerge.files.store import Store, deferring_small_files
from labelmerge.jobs.write.findings import ClassCounter, judge
from labelmerge.jobs.write.frame_task import FrameDryRun, FrameToWrite, FrameWriter
from labelmerge.jobs.write.integrity import edited_error
from labelmerge.jobs.write.out_folder import OutFolder, locked_folder
from labelmerge.mixing.decisions import Decision
from labelmerge.mixing.verdicts import ClassVerdict, SplitCounts
from labelmerge.outputs.base import Settings, Subset, WrittenFrame
from labelmerge.outputs.card import CARD_NAME, dataset_card
from labelmerge.outputs.registry import BOX_FORMATS, DETECTOR_FORMATS, format_class, format_names, make_outputs
from labelmerge.transforms.resize import check_max_size
from labelmerge.version import __version__
from labelmerge.workers.pool import Failure, Workers, failed
from labelmerge.workers.repeated_faults import one_line_each

IMAGE_MODES = ("link", "copy", "none")
IMAGE_FORMATS = ("jpg", "png", "webp")
_SAMPLED_FRAMES = 8


@dataclass(frozen=True, repr=False)
class Contents(ShownInNotebook):
    """Describes what a dataset holds, whether it has been written or is only planned."""

    info: DatasetInfo
    """The contents of `dataset.json`."""
    decisions: list[Decision]
    """The findings that a person has to fix or to accept, worst first."""
    verdicts: list[ClassVerdict]
    counts: dict[str, SplitCounts]
    """The counts of each split, on which the verdicts are based."""
    ignored_shares: dict[str, float]
    """For each source, the share of its pixels that are ignored."""
    problems_by_source: dict[str, list[str]]
    """For each source that has skipped frames, the fault of each."""
    left_to_otherwise: dict[str, list[str]]
    """For each source, the classes that it labels and that only the target's `otherwise` takes."""

    @property
    def problems(self) -> list[str]:
        """Returns the fault of each skipped frame."""
        return [problem for own in self.problems_by_source.values() for problem in own]

    def __repr__(self) -> str:
        frames, sources = sum(self.info.frames.values()), listed(source.name for source in self.info.sources)
        held = f"{counted(frames, 'frame')} of {sources} as {self.info.policy.name}"
        return f"<{type(self).__name__}: {held}, {counted(len(self.decisions), 'decision')} to make>"


@dataclass(frozen=True, repr=False)
class Written(Contents):
    """Holds the outcome of `convert` or `mix`."""

    folder: Path
    kept: int
    """The number of frames that an earlier run had already written."""


def write_dataset(
    parts: Sequence[Part],
    out: PathLike,
    *,
    formats: str | Iterable[str],
    images: str,
    image_format: str | None,
    overwrite: bool,
    skip_bad: bool,
    workers: Workers,
    inputs: Iterable[object] = (),
    needs_images: bool = False,
    per_source: bool = False,
    options: dict[str, object] | None = None,
    originals: Mapping[str, str] | None = None,
    kept_files: Mapping[str, bytes] | None = None,
) -> Written:
    """Writes the parts' frames to `out`. The parts must share one target, and their keys must differ.

    `per_source` adds a subset for each source's val frames, and a dataset card. `originals` maps the key of each repeat
    to the key of the frame that it repeats. With `needs_images`, a frame without an image is bad. `inputs` are the
    call's arguments, which must never be overwritten. `kept_files` are written beside `dataset.json`.
    """
    for value, choices in (images, IMAGE_MODES), (image_format or "png", IMAGE_FORMATS):
        if value not in choices:
            raise UsageError(f"'{value}' is not a valid choice for images. {suggest(value, choices)}")
    first, formats = parts[0].pipeline, format_names(formats)
    check_max_size(first.max_size)
    projections = tuple(part.pipeline.projection for part in parts)
    unoriented = _without_boxes(parts, formats)
    settings = Settings(first.projection.target, formats, projections, images, image_format, first.max_size, unoriented)
    for converted in (part.folder for part in parts):
        if "sets" in settings.formats and converted:
            raise DataError(f"{converted.path}: label sets cannot be derived from a converted folder. Use its source.")
    outputs = make_outputs(settings)
    info = _describe(parts, settings, options or {})
    _refuse_out_among_sources(Path(out), parts)
    todos = _todos(parts, originals or {})
    asked = _as_asked_for(info)
    try:
        with guarding(inputs=inputs), locked_folder(out) as folder, closing(Journal(folder.path(JOURNAL))) as journal:
            task = FrameWriter(
                [part.pipeline for part in parts],
                outputs,
                Store(folder.root, folder.scratch),
                zlib.crc32(__version__.encode() + asked),
                folder.is_fresh,
                needs_images and images != "none",
            )
            planned = list(task.paths(ref for part in parts for ref in part.refs))
            folder.refuse_taken([*(kept_files or ()), *([CARD_NAME] if per_source else ())])
            folder.check(asked, planned, overwrite)
            due = [_with_earlier(todo, journal) for todo in todos]
            if not (overwrite or folder.is_fresh):
                due = _out_of_date(task, due, folder, workers, skip_bad)
            folder.begin(asked, planned)
            changed, failures = _write_frames(task, due, journal, workers)
            good = [todo for todo in todos if todo.ref.key not in failures]
            _refuse_failures(list(failures.values()), bool(good), skip_bad)
            info.skipped = [ref.key for todo in todos if todo.ref.key in failures for ref in todo.refs]
            for name, content in (kept_files or {}).items():
                folder.write(name, content)
            counter = _add_up(good, journal, info)
            _finish(task, good, journal, folder, info, per_source)
    except OSError as error:
        fix = "Fix that, and a rerun resumes."
        raise LabelmergeError(f"cannot be written: {error.strerror}", file=out, fix=fix) from None
    kept = sum(info.frames.values()) - changed
    return Written(**vars(_contents(parts, info, counter, failures)), folder=Path(folder.root), kept=kept)


def try_dataset(
    parts: Sequence[Part],
    formats: tuple[str, ...],
    images: str,
    originals: Mapping[str, str],
    skip_bad: bool,
    workers: Workers,
) -> Contents:
    """Reads every frame of a mix and writes nothing. Returns what a run would write, or raises as it would."""
    projections = tuple(part.pipeline.projection for part in parts)
    unoriented = _without_boxes(parts, formats)
    settings = Settings(projections[0].target, formats, projections, images, None, None, unoriented)
    task = FrameDryRun([part.pipeline for part in parts], make_outputs(settings), images != "none")
    todos, info = _todos(parts, originals), _describe(parts, settings, {})
    results = list(workers.map(task, todos))
    done = {result.key: result for result in results if isinstance(result, JournalEntry)}
    failures = {todo.ref.key: x for todo, x in zip(todos, results, strict=True) if isinstance(x, Failure)}
    _refuse_failures(list(failures.values()), bool(done), skip_bad)
    info.skipped = [ref.key for todo in todos if todo.ref.key not in done for ref in todo.refs]
    return _contents(parts, info, _add_up([todo for todo in todos if todo.ref.key in done], done, info), failures)


def _contents(
    parts: Sequence[Part], info: DatasetInfo, counter: ClassCounter, failures: Mapping[str, Failure]
) -> Contents:
    counts = counter.by_split()
    verdicts, decisions = judge(info, parts, counts)
    faults = {part.name: [failures[x.key].message for x in part.refs if x.key in failures] for part in parts}
    problems = {name: own for name, own in faults.items() if own}
    left_to_otherwise = {part.name: part.pipeline.projection.left_to_otherwise() for part in parts}
    return Contents(info, decisions, verdicts, counts, counter.ignored_shares(), problems, left_to_otherwise)


def _refuse_failures(failures: Sequence[Failure], any_good: bool, skip_bad: bool) -> None:
    if not failures or (skip_bad and any_good):
        return
    advice = (
        f"Fix that and run again, or pass {option('skip_bad', True)}. "
        f"If you change other options or the sources after a failed run, pass {option('overwrite', True)} too."
    )
    raise failed(failures, advice if any_good else "")


def _without_boxes(parts: Sequence[Part], formats: Iterable[str]) -> tuple[str, ...]:
    """Returns the sources that have only masks, if a format needs to know."""
    if not any(format_class(name).needs_boxes for name in formats):
        return ()
    return tuple(part.name for part in parts if part.pipeline.source.label_forms(part.refs) == {"masks"})


def require_labels(parts: Sequence[Part], formats: Sequence[str]) -> None:
    """Refuses a format that would hold nothing but background, or masks of a source that has only boxes to give."""
    for part in () if BOX_FORMATS.issuperset(formats) else parts:
        part.pipeline.source.require_masks()
    has_instances = (part.pipeline.source.has_instances(ref) for part in parts for ref in part.refs)
    is_derived = any(part.info.derived for part in parts)
    if any(format_class(name).only_objects for name in formats) and not (is_derived or any(has_instances)):
        names = listed(part.name for part in parts)
        fix = "A recipe's `objects` can make them from the connected regions of a class."
        raise UsageError(f"the labels of {names} have no instances, so there are no objects to write", fix=fix)


def _describe(parts: Sequence[Part], settings: Settings, options: dict[str, object]) -> DatasetInfo:
    """Returns the part of `dataset.json` that is known before any frame is read."""
    target = settings.target
    chosen = {"images": settings.images, "image_format": settings.image_format, "max_size": settings.max_size}
    chosen_for_target = {"fold": target.fold, "stuff": target.stuff}
    return DatasetInfo(
        policy=policy_info(target.policy),
        ids=target.ids,
        ignore=target.ignore,
        classes=[ClassInfo(c.id, c.name, c.color, c.thing, c.supercategory) for c in target.categories.values()],
        formats=list(settings.formats),
        options={name: value for name, value in (chosen | chosen_for_target).items() if value} | options,
        sources=[replace(part.info, format_notes={}) for part in parts],
    )


def _as_asked_for(info: DatasetInfo) -> bytes:
    """Returns the settings that a rerun compares. The counts are left out, so that frames may be added or removed."""
    sources = [
        replace(source, notes={}, relabelled={}, photographs=[], objects={}, unboxed=[], terms=[])
        for source in info.sources
    ]
    return replace(info, sources=sources).to_json()


def _refuse_out_among_sources(out: Path, parts: Sequence[Part]) -> None:
    real_out = user_path(out).resolve()
    files = (outer_file(x) for part in parts for ref in part.refs for x in (*ref.labels.values(), ref.image) if x)
    for path in {file.path.rpartition(os.sep)[0]: file.path for file in files if file.on_disk}.values():
        own, *linked = _folders_on_the_way(Path(path))
        # By default the output goes into the current folder, which may be the top of a dataset. Deeper inside is
        # refused.
        is_inside = real_out.is_relative_to(own) and real_out.parent != Path.cwd()
        for folder in own, *linked:
            if is_inside or folder.is_relative_to(real_out):
                raise UsageError(f"{out}: overlaps the source's folder {folder}. Choose another {option('out')}.")


def _folders_on_the_way(path: Path) -> Iterator[Path]:
    """Yields a file's folder, and then the folders that its links lead to, as a converted folder's images do."""
    yield path.parent.resolve()
    if path.is_symlink() and os.path.exists(path):
        yield from _folders_on_the_way(path.parent / path.readlink())


def _todos(parts: Sequence[Part], originals: Mapping[str, str]) -> list[FrameToWrite]:
    frames = in_order(parts)
    repeats: dict[str, list[FrameRef]] = {}
    for _, ref in frames:
        if ref.key in originals:
            repeats.setdefault(originals[ref.key], []).append(ref)
    return [FrameToWrite(part, ref, repeats.get(ref.key, ())) for part, ref in frames if ref.key not in originals]


def _with_earlier(todo: FrameToWrite, journal: Journal) -> FrameToWrite:
    if todo.ref.key not in journal:
        return todo
    return todo._replace(earlier=replace(journal[todo.ref.key], records=[]))


def _out_of_date(
    task: FrameWriter, todos: list[FrameToWrite], folder: OutFolder, workers: Workers, skip_bad: bool
) -> list[FrameToWrite]:
    """Returns the frames that a rerun has to write. Raises, before anything is changed, if that would lose work."""
    due, edited = [], []
    with closing(workers.map(task.inspect, todos)) as results:
        for todo, result in zip(todos, results, strict=True):
            if isinstance(result, Failure) or not result.up_to_date:
                due.append(todo)
                edited += [] if isinstance(result, Failure) else result.edited
    if edited := list(filter(folder.is_dated_as_edit, edited)):
        raise edited_error(folder.root, edited)
    written = [todo for todo in due if todo.earlier]
    # Names alone cannot tell two datasets apart: every export of a video starts at frame_000000.
    all_changed = 1 < len(written) == sum(todo.earlier is not None for todo in todos)
    if all_changed and all(map(task.has_other_photograph, written[:: 1 + len(written) // _SAMPLED_FRAMES])):
        raise folder.refusal("holds other photographs under the same names", [], "to replace them")
    dry_runs = workers.map(task.dry_run, written if skip_bad else [])
    if bad := [result.message for result in dry_runs if isinstance(result, Failure)]:
        raise folder.refusal("holds frames whose source is now bad", one_line_each(bad), "to remove them")
    return due


def _write_frames(
    task: FrameWriter, todos: list[FrameToWrite], journal: Journal, workers: Workers
) -> tuple[int, dict[str, Failure]]:
    """Writes the frames. Returns how many had a file written, and the bad ones by key."""
    changed, failures = 0, {}
    with closing(workers.map(task.write, todos, around=deferring_small_files)) as results:
        for todo, result in zip(todos, results, strict=True):
            if isinstance(result, Failure):
                failures[todo.ref.key] = result
            else:
                journal.add(result[0])
                changed += len(todo.refs) if result[1] else 0
    return changed, failures


def _finish(
    task: FrameWriter,
    todos: list[FrameToWrite],
    journal: Journal,
    folder: OutFolder,
    info: DatasetInfo,
    per_source: bool,
) -> None:
    frames = sorted(((todo, ref) for todo in todos for ref in todo.refs), key=lambda frame: frame_order(frame[1]))

    def entries(split: str, part: int | None, output: int) -> Iterator[WrittenFrame]:
        for number, (todo, ref) in enumerate(frames, 1):
            if ref.split == split and part in (None, todo.part):
                load = partial(journal.record, todo.ref.key, output)
                yield WrittenFrame(number, ref, info.sources[todo.part].name, *journal.size(todo.ref.key), load)

    groups: list[tuple[str, str, int | None]] = [(split, split, None) for split in info.frames]
    if per_source:
        groups += [(f"val-{s.name}", "val", part) for part, s in enumerate(info.sources) if "val" in s.frames]
    for number, output in enumerate(task.outputs):
        subsets = [Subset(name, split, partial(entries, split, part, number)) for name, split, part in groups]
        output.finish(subsets, info, folder)
    if not journal.holds_exactly(keys := [todo.ref.key for todo in todos]):
        with folder.open(JOURNAL) as stream:
            journal.copy_to(stream, keys)
            journal.close()
    if per_source:
        folder.write(CARD_NAME, dataset_card(info))
    folder.end(task.paths(ref for _, ref in frames), info.to_json())


def _add_up(
    todos: list[FrameToWrite], journal: Journal | Mapping[str, JournalEntry], info: DatasetInfo
) -> ClassCounter:
    """Fills in the counts of `info`, and returns the counts that `info` has no field for."""
    info.frames = dict(Counter(ref.split for todo in todos for ref in todo.refs))
    counter = ClassCounter()
    for part, source in enumerate(info.sources):
        refs: list[FrameRef] = []
        notes = Counter(source.notes)
        for todo in todos:
            if todo.part == part:
                done = journal[todo.ref.key]
                refs += todo.refs
                for ref in todo.refs:
                    counter.add(source.name, ref.split, done)
                for note, count in done.notes.items():
                    notes[note] += count
        source.frames = dict(Counter(ref.split for ref in refs))
        source.images = sum(ref.image is not None for ref in refs)
        source.notes = dict(sorted(notes.items()))
    info.pixels, info.ignored_pixels = counter.pixels.total(), counter.ignored_pixels.total()
    if not DETECTOR_FORMATS.isdisjoint(info.formats):
        objects = {split: counter.objects.get(split, Counter()) for split in info.frames}
        things = [one for one in info.classes if one.thing and one.name not in info.options.get("fold", ())]
        info.objects = {split: {one.name: counts[one.id] for one in things} for split, counts in objects.items()}
    return counter
