"""Writes the short report that `audit`, `mix` and `convert` share: decisions, classes, sources and notes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from labelmerge.core.keys import splits_among
from labelmerge.errors import listed
from labelmerge.mixing.decisions import MAX_NAMED, Decision
from labelmerge.mixing.verdicts import NOT_FOR_DETECTORS, ClassVerdict
from labelmerge.report.long_names import MAX_NAME, clipped_name
from labelmerge.report.numbers import percent
from labelmerge.report.terminal import Cell, fitted, table_lines, worded, wrapped

SCREEN_LINES = 70
"""The number of lines that a short report aims for. The table of conflicts gets those that the rest leaves."""
MAX_CLASS_ROWS = 40
"""The most rows in the table of classes. Above it, the classes that no frame has share a paragraph."""
NOTHING_TO_DECIDE = "Nothing needs a decision."
REPEATED = 4
"""The number of times that a note must recur, for several sources or labels, to be merged into one."""

_QUOTED = re.compile(r"'([^']*)'(?!\w)")


class SourceRow(NamedTuple):
    name: str
    frames: Mapping[str, int]
    ignored: float | None
    """The share of the source's pixels that are ignored."""
    cannot_label: Sequence[str]
    more: Sequence[str] = ()
    """The cells of the columns that only one command has."""


def sections(*parts: Iterable[str]) -> list[str]:
    """Joins groups of lines, with a blank line between those that have any."""
    groups = [group for group in map(list, parts) if group]
    return [line for group in groups for line in ("", *group)][1:]


def report(decisions: Iterable[str], conflicts: Callable[[int], list[str]], *rest: Iterable[str]) -> str:
    """Joins the parts of a report. `conflicts` is called with the number of lines that are left for them."""
    first, last = list(decisions), sections(*rest)
    return "\n".join(sections(first, conflicts(SCREEN_LINES - len(first) - len(last) - 2), last))


def decision_lines(decisions: Sequence[Decision], examples: Mapping[str, Iterable[str]]) -> Iterator[str]:
    """Yields the list of what needs a decision. `examples` has the lines to put below each kind of decision."""
    yield "Needs a decision:" if decisions else NOTHING_TO_DECIDE
    for decision in decisions:
        yield from wrapped(str(decision), "- ")
        yield from examples.get(decision.kind, ())


def class_lines(verdicts: Sequence[ClassVerdict], shares: Mapping[str, float], verbose: bool) -> Iterator[str]:
    """Yields a line for each class, with its counts and its verdict. `shares` are those of all pixels, if known."""
    shown = [one for one in verdicts if verbose or one.verdict != NOT_FOR_DETECTORS]
    lacking: dict[str, list[str]] = {}
    if len(shown) > MAX_CLASS_ROWS and not verbose:
        for one in (one for one in shown if not any(one.frames.values())):
            lacking.setdefault(one.verdict, []).append(one.name)
        shown = [one for one in shown if any(one.frames.values())]
    if shown:
        splits = [split for split in shown[0].frames if verbose or split != "test"] or list(shown[0].frames)
        headings, rows = class_table(shown, shares, splits)
        yield from table_lines(headings, [[clipped_name(name), *cells] for name, *cells in rows])
    for verdict, names in lacking.items():
        yield from wrapped(f"{verdict} ({len(names):,}): {', '.join(names)}")
    if not verbose and (stuff := [one.name for one in verdicts if one.verdict == NOT_FOR_DETECTORS]):
        fix = "A detector gets only the target's things (`thing: true`)."
        yield from wrapped(f"Left out as stuff: {listed(stuff, MAX_NAMED)}. {fix}")


def class_table(
    verdicts: Sequence[ClassVerdict], shares: Mapping[str, float], splits: Sequence[str]
) -> tuple[list[str], list[list[str]]]:
    """Returns the headings and rows of the table of classes, for the terminal and a notebook alike."""
    counts = [f">{split} {what}" for what in ("frames", "objects") for split in splits]
    rows = [
        [
            one.name,
            *(f"{one.frames[split]:,}" for split in splits),
            *("" if one.objects is None else f"{one.objects[split]:,}" for split in splits),
            percent(shares[one.name], 2) if shares.get(one.name) else "",
            one.verdict,
        ]
        for one in verdicts
    ]
    return ["class", *counts, ">pixels", "verdict"], rows


def source_lines(sources: Sequence[SourceRow], more: Sequence[str] = ()) -> Iterator[str]:
    """Yields a line for each source, those without frames first. `more` are the headings of the rows' own columns."""
    headings, rows = source_table(sources, more)
    return table_lines(headings, [[clipped_name(worded(name, MAX_NAME)), *cells] for name, *cells in rows])


def source_table(sources: Sequence[SourceRow], more: Sequence[str] = ()) -> tuple[list[str], list[list[Cell]]]:
    """Returns the headings and rows of the table of sources, for the terminal and a notebook alike."""
    splits = splits_among(source.frames for source in sources)
    rows: list[list[Cell]] = [
        [
            source.name,
            *(f"{source.frames.get(split, 0):,}" for split in splits),
            *source.more,
            percent(source.ignored),
            partial(_fitted_classes, source.cannot_label) if source.frames else "any class: no frames are left",
        ]
        for source in sorted(sources, key=lambda source: bool(source.frames))
    ]
    return ["source", *(f">{name}" for name in (*splits, *more, "ignored")), "cannot label"], rows


def note_lines(notes: Mapping[str, Mapping[str, int]], verbose: bool) -> Iterator[str]:
    """Yields every note of every source, with its count. Unless `verbose`, one that is repeated is said once."""
    groups: dict[str, list[tuple[str, str, int]]] = {}
    for source, own in notes.items():
        for note, count in own.items():
            groups.setdefault(_QUOTED.sub("''", note, count=1), []).append((source, note, count))
    for group in groups.values():
        if verbose or len(group) < REPEATED:
            yield from (line for source, note, count in group for line in wrapped(f"{source}: {note}: {count:,}"))
        else:
            yield from wrapped(_said_once(group))


def remark_lines(remarks: Mapping[str, Iterable[str]]) -> Iterator[str]:
    """Yields the remarks on each source. Sources with the same remark share a line."""
    sources: dict[str, list[str]] = {}
    for source, own in remarks.items():
        for remark in own:
            sources.setdefault(remark, []).append(source)
    for remark, names in sources.items():
        yield from wrapped(f"{', '.join(names)}: {remark}")


def frames_by_split(by_split: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {split}" for split, count in by_split.items())


def _fitted_classes(names: Sequence[str], width: int) -> str:
    return fitted(names, width, "class", "classes")


def _said_once(group: Sequence[tuple[str, str, int]]) -> str:
    """Merges notes that differ only in their source and in the label that they quote."""
    by_source: dict[str, int] = {}
    by_label: dict[str, int] = {}
    for source, note, count in group:
        label = quoted[1] if (quoted := _QUOTED.search(note)) else ""
        by_source[source] = by_source.get(source, 0) + count
        by_label[label] = by_label.get(label, 0) + count
    note, details = group[0][1], []
    if len(by_label) > 1:
        note = _QUOTED.sub(f"{len(by_label)} labels", note, count=1)
        details.append(_largest_first(by_label, 8))
    if len(by_source) > 1:
        details.append(f"in {_largest_first(by_source, len(by_source))}")
    whose = f"{len(by_source)} sources" if len(by_source) > 1 else group[0][0]
    return f"{whose}: {note}: {sum(by_source.values()):,} ({'; '.join(details)})"


def _largest_first(counts: Mapping[str, int], limit: int) -> str:
    return listed((f"{name} {count:,}" for name, count in sorted(counts.items(), key=lambda item: -item[1])), limit)
