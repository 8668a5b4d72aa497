"""Reads a dataset's list of classes, numbered as the tool that wrote it numbers them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import yaml
from msgspec.structs import replace

from labelmerge.errors import DataError
from labelmerge.files.file import File
from labelmerge.files.json_file import MAX_INDEX_BYTES, decode_json
from labelmerge.files.tables import CsvRow, CsvTable, read_table
from labelmerge.files.xml_file import read_xml
from labelmerge.policy.names import VOID_NAMES, name_key
from labelmerge.policy.schema import IGNORE, MAX_LABELS

CLASS_LIST_NAMES = (
    "labelmap.txt",
    "_classes.csv",
    "label_names.txt",
    "class_names.txt",
    "classes.csv",
    "class_dict.csv",
    "classes.txt",
    "labels.txt",
    "label_colors.txt",
    "class_list.json",
    "classes.json",
    "categories.json",
    "id2label.json",
    "label2id.json",
    "obj.names",
    "classes.names",
    "_darknet.labels",
)
"""The file names that tools and datasets give to the class list beside their masks."""
_LIKELY_NAME = re.compile(
    r"(_?(class(es)?|labels?|categories|colou?r_?map|palette)([_-]?(names?|list|dict|map|ids?|colou?rs?|info|index))?"
    r"|.+[_.-](classes|class_names|class_list|class_dict|label_names|label_?map|colou?r_?map))\.(txt|csv|tsv|json)"
    r"|(classes|class_names)[ _-].+\.txt|(names|classification)\.txt|notes\.json|.+\.(names|ya?ml)"
)
ISAT_LIST = "classification.txt"
LABELME_IGNORE = "__ignore__"
LABELME_BACKGROUND = "_background_"
VOC_CROWD = " (crowd)"
"""Ends the name under which the format `voc` lists the crowds of a class. CVAT keeps nothing else of a mask."""
MAX_TEXT_BYTES = 1 << 20
_JSON_KEYS = ("categories", "labels", "classes", "id2label")

_WHOLE = re.compile(r"(\d{1,9})([.,]0*)?")
_NUMBERED = re.compile(r"^\d+[\s,;:=.]|[\t,;:=]\s*\d+:*$")
_HEX = re.compile(r"#([0-9a-fA-F]{6})")
_LABELMAP_LINE = re.compile(r"(?P<name>[^:]+):\s*(?:(?P<r>\d{1,3}), *(?P<g>\d{1,3}), *(?P<b>\d{1,3}))?\s*:[^:]*:[^:]*")
_COLOUR_LINE = re.compile(r"(?P<r>\d{1,3})\s+(?P<g>\d{1,3})\s+(?P<b>\d{1,3})\s+(?P<name>\D.*)")
_ID, _NAME, _GAP = r"(?P<id>\d{1,9})", r"(?P<name>[^\W\d][^\d,;:=#]*?)", r"(?: +- +|[\s,;:=]+)"
_COLOUR = r"(?P<colour>#[0-9a-fA-F]{6}|[(\[]?\d{1,3}(?:[\s,;]+\d{1,3}){2}[)\]]?)"
_WITH_DIGITS = r"(?P<name>[^\W\d](?:[^\d,;:=#]|(?<=\w)\d)*?)"
_COUNTED = r"\d{1,9}[.)]"  # as in "1. road", which numbers the line and not the class
_STATING_LINES = tuple(
    re.compile(_GAP.join(parts))
    for parts in (
        (_ID, _WITH_DIGITS),
        (_NAME, _ID),
        (_ID, _WITH_DIGITS, _COLOUR),
        (_NAME, _COLOUR),
        (_COUNTED, _WITH_DIGITS),
    )
)
_COLUMNS = {
    **dict.fromkeys(("class", "class name", "class names", "label", "label name", "category", "category name"), "name"),
    **dict.fromkeys(("pixel value", "mask value", "class id", "label id", "category id"), "id"),
    **dict.fromkeys(("colour", "hex", "rgb"), "color"),
    "red": "r",
    "green": "g",
    "blue": "b",
}


class ListedClass(NamedTuple):
    """Holds one class as a dataset's own list states it."""

    id: int
    name: str
    color: tuple[int, ...] | None = None
    thing: bool | None = None
    in_masks: bool = True
    """Whether `id` is the value in the masks. A list of colours alone says nothing of ids."""
    by_order: bool = False
    """Whether `id` is just the place in the list, so that masks may count otherwise."""


class JsonClass(msgspec.Struct):
    """Holds an entry of COCO's `categories`, Mapillary's or CVAT's `labels`, or Supervisely's `classes`."""

    name: str = ""
    title: str = ""
    id: int | None = None
    color: tuple[int, int, int] | str | None = None
    isthing: bool | None = None
    instances: bool | None = None
    supercategory: str | None = None


def may_be_class_list(name: str) -> bool:
    """Tells whether a file's name suggests that it lists classes. Only reading the file can confirm that."""
    return (name := name.lower()) in CLASS_LIST_NAMES or bool(_LIKELY_NAME.fullmatch(name))


def read_class_list(file: File | Path) -> list[ListedClass]:
    """Reads a list of classes from a JSON, XML, CSV, YAML or text file.

    Where a list gives no ids and its tool has no rule, they are the positions in the list, from 0.
    """
    file = file if isinstance(file, File) else File(str(file))
    if not (classes := _by_suffix(file)):
        raise file.error("lists no classes. Give a CSV with a `name` column, COCO categories, or one name a line.")
    if len(classes) > MAX_LABELS:
        raise file.error(f"its {len(classes):,} classes are past the limit of {MAX_LABELS:,}")
    for one in classes:
        if not one.name.strip():
            raise file.error(f"the class {one.id} has no name. Give it one.")
        if one.color and not 0 <= min(one.color) <= max(one.color) <= 255:
            raise file.error(f"'{one.name}' has the colour {list(one.color)}. Give numbers from 0 to 255.")
    return _with_greys_as_ids(classes)


def _with_greys_as_ids(classes: list[ListedClass]) -> list[ListedClass]:
    """Takes colours such as (1, 1, 1) and (2, 2, 2) for ids, which is how Supervisely states its masks' values."""
    greys = [x.color[0] for x in classes if x.color and not x.in_masks and len(set(x.color)) == 1]
    if len(set(greys)) < len(classes) or max(greys) > len(classes):
        return classes
    return [ListedClass(grey, one.name, None, one.thing) for one, grey in zip(classes, greys, strict=True)]


def _by_suffix(file: File) -> list[ListedClass]:
    if file.suffix == ".json":
        return file.parse(_from_json, MAX_INDEX_BYTES)
    if file.suffix == ".xml":
        return _from_xml(file)
    if file.size() > MAX_TEXT_BYTES:
        raise file.error(f"is past the limit of {MAX_TEXT_BYTES >> 20} MB for a list of classes")
    if file.suffix in (".csv", ".tsv"):
        if classes := _without_headings(file):
            return classes
        table = read_table(file, ["name"], ["id", "r", "g", "b", "color"], _COLUMNS)
        if "name" not in table.columns:
            raise file.error("has no column `name`", fix="Check the quotes in its header.")
        _refuse_unnamed_ids(table)
        return [_from_row(table.path, position, row) for position, row in enumerate(table.rows)]
    if file.suffix in (".yaml", ".yml"):
        classes = yolo_classes(file, read_yolo_yaml(file))
        # YOLO counts its rows' classes from 0 and has no background, which says nothing of masks.
        return [one._replace(by_order=any(x.id == 0 for x in classes)) for one in classes]
    return file.parse(_from_lines)


def numbered_classes(file: File) -> list[ListedClass]:
    """Reads lines such as `1: road`, `1 road 128 64 128` or `road (128, 64, 128)`. Returns none for other files."""
    lines = [line for line in map(str.strip, file.read_lines(MAX_TEXT_BYTES)) if line.strip(",;") and line[0] != "#"]
    for form in _STATING_LINES if len(lines) <= MAX_LABELS and all(len(line) < 200 for line in lines) else ():
        if lines and all(matches := list(map(form.fullmatch, lines))):
            return [_from_fields(n, match.groupdict()) for n, match in enumerate(filter(None, matches))]
    return []


def _from_fields(position: int, fields: Mapping[str, str]) -> ListedClass:
    name, colour = fields["name"].strip(), _colour_in(fields.get("colour") or "")
    if "id" in fields:
        return ListedClass(int(fields["id"]), name, colour)
    return ListedClass(position, name, colour, in_masks=not colour, by_order=True)


def _without_headings(file: File) -> list[ListedClass]:
    with suppress(DataError):  # reading it as a table will say why
        return numbered_classes(file)
    return []


def _colour_in(text: str) -> tuple[int, ...] | None:
    numbers = tuple(map(int, re.findall(r"\d{1,9}", text)))
    return hex_color(text) or (numbers if len(numbers) == 3 and max(numbers) <= 255 and "#" not in text else None)


def agreed_classes(lists: Mapping[File, Sequence[ListedClass]]) -> list[ListedClass]:
    """Merges the class lists of masks that are read alike. Raises if two lists give one value different classes."""
    claims: dict[object, tuple[File, ListedClass]] = {}
    classes = []
    for file, listing in lists.items():
        for one in listing:
            value = one.id if one.in_masks else one.color
            first_file, first = claims.setdefault(value, (file, one))
            if first is one or first_file == file:
                classes.append(one)
            elif name_key(first.name) != name_key(one.name):
                raise DataError(
                    f"{first_file} says that {value} is '{first.name}', but {file} says '{one.name}'. "
                    "Keep the list that is right or, for masks of several exports, give each its own policy."
                )
    return classes


def json_classes(entries: Iterable[JsonClass]) -> list[ListedClass]:
    return [
        ListedClass(
            position if entry.id is None else entry.id,
            entry.name or entry.title,
            hex_color(entry.color) if isinstance(entry.color, str) else entry.color,
            entry.instances if entry.isthing is None else entry.isthing,
            in_masks=not entry.title,  # Supervisely's ids are those of its database
            by_order=entry.id is None,
        )
        for position, entry in enumerate(entries)
    ]


def hex_color(text: str) -> tuple[int, ...] | None:
    return tuple(bytes.fromhex(found[1])) if (found := _HEX.fullmatch(text)) else None


def read_yolo_yaml(file: File) -> dict[str, Any]:
    """Reads Ultralytics' data.yaml. Every scalar stays text, so that a class may be called `no` or `30`."""
    try:
        content = yaml.load(file.read_bytes(MAX_TEXT_BYTES), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise file.error(f"not valid UTF-8 YAML: {' '.join(str(error).split())[:200]}") from None
    return content if isinstance(content, dict) else {}


def yolo_classes(file: File, content: Mapping[str, Any]) -> list[ListedClass]:
    try:
        names = msgspec.convert(content.get("names", []), list[str] | dict[int, str], strict=False)
    except msgspec.ValidationError:
        raise file.error("`names` must be a list of names, or lines such as `0: car`") from None
    return [ListedClass(*pair) for pair in (names.items() if isinstance(names, dict) else enumerate(names))]


def _from_json(data: bytes, depth: int = 0) -> list[ListedClass]:
    top = decode_json(data, list[JsonClass | str] | dict[str, msgspec.Raw])  # type: ignore[arg-type]
    if isinstance(top, list):
        return json_classes(map(_entry, top))
    if top and all(map(_HEX.fullmatch, top)):
        return _by_colour((name, hex_color(colour)) for colour, name in decode_json(data, dict[str, str]).items())
    if top and all(map(str.isdecimal, top)):
        by_id = decode_json(data, dict[int, JsonClass | str]).items()
        return json_classes(replace(_entry(one), id=number) for number, one in by_id)
    if top and all(bytes(value).isdigit() for value in top.values()):
        return [ListedClass(number, name) for name, number in decode_json(data, dict[str, int]).items()]
    if key := next((key for key in _JSON_KEYS if bytes(top.get(key, b"")).strip(b"[]{} \r\n")), None):
        return _from_json(bytes(top[key]), depth + 1) if depth < 2 else []
    return _by_name(data)


def _by_colour(pairs: Iterable[tuple[str, tuple[int, ...] | None]]) -> list[ListedClass]:
    return [ListedClass(n, name, colour, in_masks=False, by_order=True) for n, (name, colour) in enumerate(pairs)]


def _entry(entry: JsonClass | str) -> JsonClass:
    return JsonClass(entry) if isinstance(entry, str) else entry


def _by_name(data: bytes) -> list[ListedClass]:
    """Reads an object that gives each name its colour, or an entry with its id. Returns none for other objects."""
    with suppress(DataError):
        stated = decode_json(data, dict[str, JsonClass | tuple[int, int, int] | str]).items()
        entries = [replace(x if isinstance(x, JsonClass) else JsonClass(color=x), name=name) for name, x in stated]
        classes = [
            one._replace(in_masks=x.id is not None) for one, x in zip(json_classes(entries), entries, strict=True)
        ]
        if all(one.color or one.in_masks for one in classes):
            return classes
    return []


def _from_xml(file: File) -> list[ListedClass]:
    """Reads the classes from CVAT's annotations, or from the labelling interface of a Label Studio project."""
    found: dict[str, tuple[int, ...] | None] = {}
    label: dict[str, str] = {}

    def visit(tags: list[str], attributes: dict[str, str], text: str) -> None:
        if tags[-1] == "Label" and "value" in attributes:
            found[attributes.get("alias") or attributes["value"]] = hex_color(attributes.get("background", ""))
        elif tags[-3:-1] == ["labels", "label"]:
            label[tags[-1]] = text
        elif tags[-2:] == ["labels", "label"]:
            if not label.get("parent") and label.get("type") != "tag":  # skip skeleton points and whole-frame tags
                found[label.get("name", "")] = hex_color(label.get("color", ""))
            label.clear()

    read_xml(file, visit)
    return _by_colour(found.items())


def _from_lines(data: bytes) -> list[ListedClass]:
    try:
        lines = [line for line in map(str.strip, data.decode("utf-8-sig").splitlines()) if line and line[0] != "#"]
    except UnicodeDecodeError:
        raise DataError("is not UTF-8 text. Save it as UTF-8.") from None
    for form in (_LABELMAP_LINE, _COLOUR_LINE):
        matches = [form.fullmatch(line) for line in lines]
        if any(matches):
            if None in matches:
                raise DataError(f"the line '{lines[matches.index(None)][:80]}' is not written as the others are")
            return [_from_line(n, found, form is _LABELMAP_LINE) for n, found in enumerate(filter(None, matches))]
    if numbered := next(filter(_NUMBERED.search, lines), None):
        raise DataError(f"'{numbered}' is more than a name. Give ids and colours in a .csv file: id,name,r,g,b")
    if lines[:1] == [LABELME_IGNORE]:  # Labelme counts from -1, which its masks store as 255.
        return [*(ListedClass(*pair) for pair in enumerate(lines[1:])), ListedClass(IGNORE, LABELME_IGNORE)]
    return [ListedClass(*pair, by_order=lines[0] != LABELME_BACKGROUND) for pair in enumerate(lines)]


def _from_line(position: int, found: re.Match[str], in_masks: bool) -> ListedClass:
    colour = tuple(map(int, found.group(*"rgb"))) if found["r"] else None
    return ListedClass(position, found["name"].strip(), colour, in_masks=in_masks, by_order=True)


def _refuse_unnamed_ids(table: CsvTable) -> None:
    """Raises if a table has numbers but no column `id`. Counting its rows would give every class a wrong id.

    A table of colours may have any further columns, since its rows are never taken for ids.
    """
    if "id" in table.columns or set("rgb") <= set(table.columns):
        return
    for column in table.columns:
        if column not in ("name", "r", "g", "b") and any(_WHOLE.fullmatch(row.cells[column]) for row in table.rows):
            raise DataError(
                f"{table.path}: has numbers under '{column}' and no column 'id'. "
                "Name the column of mask values 'id' and those of colours 'r', 'g' and 'b', or remove this one."
            )


def _from_row(path: Path, position: int, row: CsvRow) -> ListedClass:
    def number(column: str) -> int:
        if not (whole := _WHOLE.fullmatch(row.cells[column])):
            raise DataError(f"{path}, line {row.line}: {column} is '{row.cells[column]}'. Give a whole number.")
        return int(whole[1])

    color = tuple(map(number, "rgb")) if row.cells.keys() >= set("rgb") else _colour_in(row.cells.get("color", ""))
    if "id" in row.cells:
        return ListedClass(number("id"), row.cells["name"], color)
    return ListedClass(position, row.cells["name"], color, in_masks=not color, by_order=True)


def is_background(listed: ListedClass) -> bool:
    return name_key(listed.name) in (*VOID_NAMES, "bg")
