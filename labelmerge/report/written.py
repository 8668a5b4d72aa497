"""Describes what `convert` or `mix` has written, or what a dry run would write."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from labelmerge.core.dataset_info import DatasetInfo, SourceInfo
from labelmerge.errors import counted, listed
from labelmerge.jobs.write.dataset import Contents, Written
from labelmerge.outputs.registry import DETECTOR_FORMATS
from labelmerge.policy import IdSpace
from labelmerge.report.numbers import percent
from labelmerge.report.overview import (
    SourceRow,
    class_lines,
    decision_lines,
    frames_by_split,
    note_lines,
    remark_lines,
    report,
    source_lines,
)
from labelmerge.report.policy import renaming_notes
from labelmerge.report.terminal import table_lines, wrapped
from labelmerge.workers.repeated_faults import fault_lines

MAX_NAMED = 16


def summarize(written: Written, verbose: bool = False) -> str:
    """Returns the report of `convert`."""
    return summarize_contents(written, verbose, closing_lines(written))


def summarize_contents(
    contents: Contents,
    verbose: bool,
    closing: Iterable[str],
    conflicts: Callable[[int], list[str]] = lambda _: [],
    plain_masks: Iterable[str] = (),
    columns: Mapping[str, Sequence[str]] | None = None,
) -> str:
    """Returns the decisions, the classes, the sources and the `closing` lines.

    A mix adds its lines on `conflicts` and `plain_masks`. `columns` have a cell for each source, by heading.
    """
    info, target = contents.info, contents.info.space()
    notes = {source.name: source.notes | source.format_notes for source in info.sources}
    lacking = {one.name for one in contents.verdicts if "no source labels it" in one.problems}
    # The target decides this, so the short report says it once for all sources.
    everyones = list(dict.fromkeys(name for names in contents.left_to_otherwise.values() for name in names))
    left = {source: names if verbose else names and everyones for source, names in contents.left_to_otherwise.items()}
    remarks = {x.name: _remarks(x, info, target, left[x.name], lacking, verbose) for x in info.sources}
    skipped = (line for fault in _faults(contents, verbose) for line in wrapped(fault, "    ", "      "))
    return report(
        decision_lines(contents.decisions, {"skipped frames": skipped}),
        conflicts,
        class_lines(contents.verdicts, {}, verbose),
        [
            *_source_table(contents, columns or {}),
            *remark_lines(remarks),
            *note_lines(notes, verbose),
            *(line for note in renaming_notes(target.policy) for line in wrapped(note)),
            *plain_masks,
        ],
        *(_relabel_table(source) for source in info.sources if verbose and source.relabelled),
        closing,
    )


def _faults(contents: Contents, verbose: bool) -> Iterator[str]:
    """Yields the faults of the skipped frames. Each source has its own lines, so that none hides behind another."""
    is_mix = len(contents.info.sources) > 1
    for source, problems in contents.problems_by_source.items():
        for line in fault_lines(problems, verbose):
            yield f"{source}: {line}" if is_mix and not line.startswith(" ") else line


def closing_lines(written: Written) -> Iterator[str]:
    yield f"Wrote {frame_count(written.info.frames)} to {written.folder}"
    yield from format_lines(written.info)
    if written.kept:
        yield f"  {counted(written.kept, 'frame was', 'frames were')} already there and up to date"


def format_lines(info: DatasetInfo) -> list[str]:
    """Returns the target and the formats, and how much the masks ignore."""
    classes = counted(sum(one.thing or _has_masks(info) for one in info.classes), "class", "classes")
    text = f"{info.policy.name} in {info.ids} ids, {classes}: {', '.join(info.formats)}"
    if _has_masks(info):
        text += f"; {percent(info.ignored_pixels / info.pixels)} of the pixels are ignored (value {info.ignore})"
    return wrapped(text, "  ", "    ")


def frame_count(by_split: Mapping[str, int]) -> str:
    return f"{counted(sum(by_split.values()), 'frame')} ({frames_by_split(by_split)})"


def _has_masks(info: DatasetInfo) -> bool:
    return not DETECTOR_FORMATS.issuperset(info.formats)


def _source_table(contents: Contents, columns: Mapping[str, Sequence[str]]) -> Iterator[str]:
    info = contents.info
    judged = {one.name for one in contents.verdicts if _has_masks(info) or one.objects is not None}
    lacks_images = any(source.images < sum(source.frames.values()) for source in info.sources)
    rows = [
        SourceRow(
            source.name,
            source.frames,
            contents.ignored_shares.get(source.name) if _has_masks(info) else None,
            [name for name in _unsupplied(source, info) if name in judged],
            [f"{source.images:,}" if lacks_images else "", *(cells[number] for cells in columns.values())],
        )
        for number, source in enumerate(info.sources)
    ]
    return source_lines(rows, ["images", *columns])


def _unsupplied(source: SourceInfo, info: DatasetInfo) -> list[str]:
    """Returns the classes that the source gets neither from its own labels nor from a model's, except folded ones."""
    by_model = {name for one in source.completions for name in one.written}
    return [name for name in source.unsupplied if name not in by_model and name not in info.options.get("fold", ())]


def _remarks(
    source: SourceInfo,
    info: DatasetInfo,
    target: IdSpace,
    left_to_otherwise: list[str],
    lacking: set[str],
    verbose: bool,
) -> Iterator[str]:
    """Yields the remarks on a source's labels. `lacking` are the classes that no source labels."""
    for completions in source.completions:
        names = (f"{name} (untested)" if name in completions.untested else name for name in completions.written)
        yield f"train frames are partly model-labelled, by {completions.teacher}: {', '.join(names) or 'no class'}"
    # In a mix, the advice on conflicts says where relabels would help.
    if by_relabel := [name for name in source.by_relabel if verbose or (len(info.sources) == 1 and name in lacking)]:
        yield f"cannot supply without --relabel: {', '.join(by_relabel)}"
    never = [name for name in _unsupplied(source, info) if name not in source.by_relabel]
    if verbose and never and _has_masks(info):
        yield f"cannot supply: {', '.join(never)}"
    limit = len(info.classes) if verbose else MAX_NAMED
    # Classes that no source labels are already named among the decisions.
    if info.objects and (unboxed := [name for name in source.unboxed if verbose or name not in lacking]):
        yield f"lists no objects, or only a part, of: {listed(unboxed, limit)}"
    if derived := source.derived_classes(target):
        yield f"objects derived from connected regions: {listed(derived, limit)}"
    if left_to_otherwise:
        most = len(left_to_otherwise) if verbose else MAX_NAMED
        yield f"left to the target's `otherwise`: {listed(left_to_otherwise, most)}"
    if source.relabelled:
        yield f"relabelled: {', '.join(f'{sum(row):,} as {new}' for new, row in _relabel_rows(source).items())}"


def _old_classes(source: SourceInfo) -> list[str]:
    return sorted(source.relabelled, key=lambda old: -sum(source.relabelled[old].values()))


def _relabel_rows(source: SourceInfo) -> dict[str, list[int]]:
    """Returns, for each new class, how many objects came from each old one."""
    news = sorted({new for by_new in source.relabelled.values() for new in by_new})
    return {new: [source.relabelled[old].get(new, 0) for old in _old_classes(source)] for new in news}


def _relabel_table(source: SourceInfo) -> Iterator[str]:
    """Yields a row for each new class and a column for each old one, with totals."""
    rows = _relabel_rows(source)
    totals = [sum(column) for column in zip(*rows.values(), strict=True)]
    table = [[new, *(f"{n:,}" for n in (*row, sum(row)))] for new, row in (*rows.items(), ("total", totals))]
    headings = [f"relabelled in {source.name}", *(f">from {old}" for old in _old_classes(source)), ">total"]
    return table_lines(headings, table)
