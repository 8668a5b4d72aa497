"""Reads a dataset's list of classes: a CSV table, a COCO or Mapillary JSON file, or one name a line."""

from __future__ import annotations

from pathlib import Path

import msgspec

from labelmerge.core.files import File
from labelmerge.core.json_file import MAX_INDEX_BYTES, read_json
from labelmerge.core.tables import Row, read_table
from labelmerge.errors import DataError
from labelmerge.policy.draft import ListedClass


class _JsonClass(msgspec.Struct):
    name: str
    id: int | None = None
    color: tuple[int, int, int] | None = None
    isthing: bool | None = None
    instances: bool | None = None


class _JsonFile(msgspec.Struct):
    categories: list[_JsonClass] = []
    labels: list[_JsonClass] = []


def read_class_list(path: Path) -> list[ListedClass]:
    """Where no ids are given, they are the positions in the list, from 0."""
    file = File(str(path))
    if file.suffix == ".json":
        listing = read_json(file, _JsonFile, MAX_INDEX_BYTES)
        classes = [
            ListedClass(n if c.id is None else c.id, c.name, c.color, c.instances if c.isthing is None else c.isthing)
            for n, c in enumerate(listing.categories or listing.labels)
        ]
    elif file.suffix in (".csv", ".tsv"):
        table = read_table(path, ["name"], ["id", "r", "g", "b"])
        classes = [_from_row(path, position, row) for position, row in enumerate(table.rows)]
    else:
        try:
            names = filter(None, map(str.strip, file.read_bytes().decode("utf-8-sig").splitlines()))
        except UnicodeDecodeError:
            raise file.error("is not UTF-8 text. Save it as UTF-8.") from None
        classes = [ListedClass(position, name) for position, name in enumerate(names)]
    if not classes:
        raise file.error("lists no classes. Give a CSV with a `name` column, COCO categories, or one name a line.")
    return classes


def _from_row(path: Path, position: int, row: Row) -> ListedClass:
    def number(column: str) -> int:
        if not row.cells[column].isdecimal():
            raise DataError(f"{path}, line {row.line}: {column} is '{row.cells[column]}'. Give a whole number.")
        return int(row.cells[column])

    color = tuple(map(number, "rgb")) if row.cells.keys() >= set("rgb") else None
    return ListedClass(number("id") if "id" in row.cells else position, row.cells["name"], color)
