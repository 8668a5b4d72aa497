"""Chooses frames by the columns of a table, or by what the data says of each frame. It reads no labels."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from pathlib import Path

from labelmerge.core.frame import FrameRef
from labelmerge.core.frame_index import FrameIndex
from labelmerge.core.keys import SPLITS
from labelmerge.errors import DataError, listed, option, suggest
from labelmerge.policy.names import name_key
from labelmerge.scoring.hazard_table import HAZARDS, LEVELS, HazardRow, read_hazard_table

Conditions = Mapping[str, Sequence[str]]
"""The accepted values of each column."""

OWN_COLUMNS = ("source", "split", "group", "clip")
_YES_OR_NO = {"true": "yes", "false": "no"}
_ALWAYS_VALID = {**dict.fromkeys(HAZARDS, LEVELS), "negative": ("yes", "no")}
# pandas writes whole numbers as 1.0 in a column with blanks. 007 and 1.10 may be names, and stay text.
_WHOLE_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.0+)?")


class Columns:
    """Holds the table cells of some frames. Every frame has the `OWN_COLUMNS`, unless a table has one of that name."""

    def __init__(self, sources: Mapping[str, Sequence[FrameRef]]) -> None:
        self._sources = sources
        self._tables: list[Path] = []
        self._cells: dict[str, dict[str, str]] = {}
        """The cells of each frame that has a row, by the frame's key."""
        self._values: dict[str, set[str]] = {}
        """The values that occur in each column, over all rows of the tables."""

    def add_table(self, path: Path, frames: FrameIndex, text: str | None = None) -> int:
        """Reads the table's rows for these frames, from `text` if given. Returns how many frames have no row."""
        table = read_hazard_table(path, text)
        rows, _ = table.match(frames)
        if not rows:
            raise DataError(f"{path} has a row for none of these frames. It names {listed(table.rows, 2)}.")
        self._tables.append(path)
        for row in table.rows.values():
            for column, value in _cells(row).items():
                self._values.setdefault(column, set(_ALWAYS_VALID.get(column, ()))).add(value)
        by_origin = {ref.origin: rows[ref.key] for ref in frames.frames if ref.origin and ref.key in rows}
        unlisted = 0
        for ref in frames.frames:
            if found := rows.get(ref.key) or (ref.origin and by_origin.get(ref.origin)):  # a repeat has its frame's row
                self._cells[ref.key] = _cells(found)
            else:
                unlisted += 1
        return unlisted

    def passing(self, where: Conditions, where_not: Conditions) -> set[str]:
        """Returns the keys of the frames that are known to fit `where`, and not known to fit `where_not`."""
        keys = {ref.key for refs in self._sources.values() for ref in refs}
        keys = keys.intersection(*(self._fitting(*item) for item in where.items()))
        return keys.difference(*(self._fitting(*item) for item in where_not.items()))

    def in_tables(self, conditions: Conditions) -> Conditions:
        """Returns the conditions that are about the columns of a table."""
        columns = set(map(name_key, self._values))
        return {name: texts for name, texts in conditions.items() if name_key(name) in columns}

    def _fitting(self, name: str, texts: Sequence[str]) -> set[str]:
        column = next((x for x in (*self._values, *OWN_COLUMNS) if name_key(x) == name_key(name)), None)
        if column is None:
            raise DataError(self._no_such_column(name))
        if column in self._values:
            cells = {key: row.get(column, "") for key, row in self._cells.items()}
            valid, holder = self._values[column], f"row of {listed(self._tables)}"
        else:
            cells = self._own_cells(column)
            valid, holder = set(SPLITS) if column == "split" else set(cells.values()) - {""}, "frame"
        values = {text.casefold() for text in texts}
        if column == "negative":
            values = {_YES_OR_NO.get(value, value) for value in values}
        if column in self._values:
            values = _as_spelt_in(valid, values)
        if unknown := values - valid:
            hint = suggest(min(unknown), sorted(valid)) if valid else "That column is blank."
            raise DataError(f"no {holder} has '{min(unknown)}' under {column}. {hint}")
        return {key for key, cell in cells.items() if cell in values}

    def _own_cells(self, column: str) -> dict[str, str]:
        frames = ((source, ref) for source, refs in self._sources.items() for ref in refs)
        return {ref.key: (source if column == "source" else getattr(ref, column)).casefold() for source, ref in frames}

    def _no_such_column(self, name: str) -> str:
        if self._tables:
            hint = suggest(name, (*self._values, *OWN_COLUMNS))
            return f"{listed(self._tables)} has no values in a column '{name}'. {hint}"
        return (
            f"there is no column '{name}'. {option('table')} names a CSV file that has it. "
            f"Without a table, the columns are {listed(OWN_COLUMNS)}."
        )


def no_row_note(path: Path, count: int) -> dict[str, int]:
    return {f"frames that have no row in {path.name}": count} if count else {}


def _as_spelt_in(cells: set[str], values: set[str]) -> set[str]:
    """Replaces each whole number among the values by the cells that are equal to it, such as 1 by 1.0."""
    spelt = set()
    for value in values:
        numbers = filter(_WHOLE_NUMBER.fullmatch, cells) if _WHOLE_NUMBER.fullmatch(value) else ()
        spelt |= {cell for cell in numbers if Decimal(cell) == Decimal(value)} or {value}
    return spelt


def _cells(row: HazardRow) -> dict[str, str]:
    cells = {column: text.casefold() for column, text in (*row.levels.items(), *row.slices.items())}
    return cells if row.negative is None else cells | {"negative": "yes" if row.negative else "no"}
