"""Describes the conflicts of a mix, and the block that settles them. `mix` and `audit` print the same text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from labelmerge.errors import counted, listed
from labelmerge.mixing.conflicts import ConflictKind
from labelmerge.mixing.review import Advice, Conflict
from labelmerge.report.long_names import clipped_name
from labelmerge.report.numbers import percent
from labelmerge.report.overview import sections
from labelmerge.report.terminal import Cell, fitted, report_width, table_lines, wrapped

MAX_ROWS = 15
USUAL_ROWS = 6
"""The number of rows that the table gets in a report that is too long for a screen anyway."""
MAX_SOURCES = 3
MAX_BLOCK_LINES = 8
"""The longest block that is always printed. A longer one needs room in the report, or --verbose."""
_SUPPLIERS_WIDTH = 28

_INSTEAD: dict[ConflictKind, str] = {
    "crowd": "a crowd",
    "background": "background",
    "unpainted": "background, if unpainted",
    "parts": "rider and cycle apart",
    "extra": "with other road users",
}


def conflict_lines(conflicts: Sequence[Conflict], advice: Advice, verbose: bool, room: int) -> list[str]:
    """Returns the conflicts that need a decision, and the ways to settle them.

    The table drops its last rows to stay within `room` lines. The classes of those rows are still named.
    """
    if not (unsettled := [conflict for conflict in conflicts if not conflict.settled_by_sets]):
        return []

    def worded(rows: int, with_block: bool) -> list[str]:
        block = [line for text in advice.block.splitlines() if with_block for line in _comment_below(text)]
        unpainted = ["For the objects that may be unpainted:", *advice.policy_lines] if advice.policy_lines else []
        return sections([*_table(unsettled, rows, verbose), *_advice(advice, with_block)], block, unpainted)

    if len(whole := worded(len(unsettled), with_block=True)) <= room or verbose:
        return whole
    is_block_short = len(advice.block.splitlines()) <= MAX_BLOCK_LINES
    shorter = (worded(rows, is_block_short) for rows in range(MAX_ROWS, 1, -1))
    return next((lines for lines in shorter if len(lines) <= room), None) or worded(USUAL_ROWS, is_block_short)


def plain_mask_lines(conflicts: Sequence[Conflict], advice: Advice, verbose: bool) -> Iterator[str]:
    """Yields what a model would get wrong, or miss, if it trained on the plain masks and not on label sets."""
    if settled := [conflict for conflict in conflicts if conflict.settled_by_sets]:
        start = f"Train on `sets`: the plain masks keep {counted(len(settled), 'conflict')}"
        yield from wrapped(f"{start}, in {_names(settled)}")
        yield from _table(settled, len(settled), verbose) if verbose else ()
    if advice.wide_labels:
        start = "Plain masks ignore these labels, which are wider than any class. `sets` or `complete` can teach them."
        by_source = [f"{source}: {listed(labels)}" for source, labels in advice.wide_labels.items()]
        yield from wrapped(start)
        for text in by_source if verbose else ["; ".join(by_source)]:
            yield from wrapped(text, "  ", "    ")


def rough_share(share: float | None) -> str:
    """Formats an estimated share. It never shows as 100%."""
    return "" if share is None else percent(min(share, 0.99), 0)


def taught_instead(conflict: Conflict, limit: int = MAX_SOURCES) -> str:
    """Names the other sources and what they teach for the class, such as `cityscapes, idd (road)`.

    `limit` is the most sources to name for each thing that is taught. With 0, they are only counted.
    """
    pairs = [(source, name) for name, sources in conflict.taught_as.items() for source in sources]
    groups: dict[str, list[str]] = {}
    for source, name in pairs or [(source, _INSTEAD[conflict.kind]) for source in conflict.culprits]:
        groups.setdefault(name + _qualifier(conflict, source), []).append(source)
    return "; ".join(
        f"{listed(sources, limit) if limit else counted(len(sources), 'source')} ({taught})"
        for taught, sources in groups.items()
    )


def _table(conflicts: Sequence[Conflict], most: int, verbose: bool) -> Iterator[str]:
    """Yields a row for each of the worst conflicts, and names the others."""
    shown = conflicts if len(conflicts) <= most + 1 else conflicts[:most]
    rows: list[list[Cell]] = [
        [
            clipped_name(one.name),
            rough_share(one.share),
            listed(one.labelled_by, MAX_SOURCES) if verbose else fitted(one.labelled_by, _SUPPLIERS_WIDTH, "source"),
            taught_instead(one, len(one.culprits)) if verbose else partial(_fitted_instead, one),
        ]
        for one in shown
    ]
    yield from table_lines(["conflict", ">contradicted", "labelled by", "taught otherwise by"], rows)
    if rest := conflicts[len(shown) :]:
        yield from wrapped(f"... and {len(rest):,} more, in {_names(rest)}")


def _names(conflicts: Sequence[Conflict]) -> str:
    return ", ".join(dict.fromkeys(conflict.name for conflict in conflicts))


def _fitted_instead(conflict: Conflict, width: int) -> str:
    texts = [taught_instead(conflict, limit) for limit in range(MAX_SOURCES, -1, -1)]
    return next((text for text in texts if len(text) <= width), min(texts, key=len))


def _qualifier(conflict: Conflict, source: str) -> str:
    """Returns a remark if a source conflicts only in val, or only for a part of the class."""
    if "train" not in conflict.splits.get(source, ["train"]):
        return ", in val only"
    if conflict.kind == "background" and source in conflict.labelled_by:
        parts = conflict.culprits[source] or conflict.unlabelled.get(source, [])
        return f", for {listed(parts, 2) or 'a part'}"
    return ""


def _advice(advice: Advice, with_block: bool) -> list[str]:
    """Returns the ways to settle the conflicts, up to the block that is to be pasted."""
    sentences = list(advice.fewer_formats)
    if advice.keeping_classes:
        ways = "; or ".join(_without_repeats(advice.keeping_classes))
        them = "conflicts" if sentences else "them"
        sentences.append(f"To settle {them} and keep the classes, {ways}.")
    if advice.block:
        which = f"all but {listed(advice.left)}" if advice.left else "them all"
        start = f"{'Or, to' if sentences else 'To'} settle {which}, paste"
        if with_block:
            ending = wrapped(f"{start} this into the recipe, in place of any keys of the same name:")
            return [*wrapped(" ".join(sentences)), *ending]
        sentences.append(f"{start} into the recipe what --verbose prints.")
    return wrapped(" ".join(sentences))


def _without_repeats(ways: Sequence[str]) -> Iterator[str]:
    """Yields the ways to settle conflicts. A way for the same classes as the one before does not list them again."""
    last = ""
    for way in ways:
        start, _, classes = way.partition(", for ")
        yield f"{start}, for the same" if classes and classes == last else way
        last = classes


def _comment_below(line: str) -> list[str]:
    """Moves the comment of a long top-level line of YAML below it. The YAML itself is never broken."""
    code, _, comment = line.rpartition("  # ")
    if len(line) <= report_width() or line.startswith(" ") or not code:
        return [line]
    return [code, *wrapped(comment, "  # ", "  # ")]
