"""Finds and reads the files that give many frames their splits: a table with a column `split`, JSON or YAML."""

from __future__ import annotations

import codecs
import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import yaml

from labelmerge.core.split_words import SPLIT_WORD, split_words
from labelmerge.errors import DataError
from labelmerge.files.file import File
from labelmerge.files.folder import Folder
from labelmerge.files.json_file import decode_json, read_json
from labelmerge.files.tables import SEPARATORS, read_table
from labelmerge.sources.splits.lines import is_file_name
from labelmerge.sources.splits.rules import IS_VALID

_JSON_LINES = (".jsonl", ".ndjson", ".odgt")
_YAML = (".yaml", ".yml")
_MAX_YAML_BYTES = 16 << 20
_ENDINGS = (".csv", ".tsv", *_JSON_LINES, *_YAML, ".json", "split.txt", "splits.txt")
_HEAD_BYTES, _LONG_HEAD_BYTES = 4096, 1 << 20
_MOST_UNNAMED = 32
"""The most tables of a folder that are all opened. More are probably one per frame, so only likely names are opened."""
_SAMPLED_ROWS = 100
_MOST_TITLE_LINES = 10
_LIKELY_NAME = re.compile(r"split|partition|^(meta|manifest|index|dataset)", re.IGNORECASE)
_SPLIT_HEADING = re.compile(r"(data|dataset)?split(name)?")
_FLAG_HEADING = re.compile(rf"is({SPLIT_WORD})")
"""Matches the heading of a column of true and false, such as fastai's `is_valid`."""
_FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
_OTHER_SPLIT_HEADINGS = ("subset", "set", "partition", "phase", "stage", "usage", "fold", "dataset", "mode")
_NAME_HEADINGS = (
    re.compile(r"(image|img|photo|frame|file|sample)s?(file)?(name|path|stem|key)?|path|stem|key"),
    re.compile(r"(image|img|photo|frame|file|sample)id"),
    re.compile(r"name"),
    re.compile(r"id"),
)
"""The headings of a column of frames, best first. An `id` beside a `file_name` only numbers the rows."""
_SPLIT = rf'"(?:{SPLIT_WORD})'
_JSON_TABLE = re.compile(
    rf'{_SPLIT}\w*"\s*:\s*\[\s*["{{]'  # {"train": ["a", ...
    rf'|\A\s*\{{(\s*"[^"]*"\s*:\s*{_SPLIT}"\s*[,}}]){{2}}'  # {"a": "train", "b": "val", ...
    r'|\A\s*\[\s*\{[^{}]*"split"\s*:',  # [{"image": "a", "split": "val"}, ...
    re.IGNORECASE,
)
_SCALABEL = re.compile(r'"labels"\s*:\s*(\[|null)')
_JSON_LIST = re.compile(r'\s*\[\s*["\[{]')
_YAML_LIST = re.compile(rf"(?im)^ *[\"']?({SPLIT_WORD})(_\w+)?[\"']? *:(?: *\[|(?:\s*#.*\n)*\s*- )")
_YAML_VALUE = re.compile(rf": *[\"']?({SPLIT_WORD})\b(?![/.])", re.IGNORECASE)
_YOLO_CONFIG = re.compile(r"^(names|nc) *:", re.MULTILINE)
_NAME_AND_SPLIT = re.compile(rf'(.*[^\s,;"])[\s,;"]+({SPLIT_WORD})"?', re.IGNORECASE)
_COCO = re.compile(r'"(images|annotations|categories)"\s*:\s*\[\s*\{')
_Row = tuple[str, str]
"""A file's name for a split, and the frame's line as a split list would have it."""


def tables_in(folder: Folder, taken: Container[File]) -> list[File]:
    """Returns the files that state splits, recognised by their first bytes. Files that are `taken` are skipped."""
    named = (file for name, file in folder.files.items() if name.lower().endswith(_ENDINGS))
    files = [file for file in named if file not in taken]
    if len(files) > _MOST_UNNAMED:
        files = [file for file in files if _LIKELY_NAME.search(file.name)]
    return list(filter(_is_table, files))


def is_named_for_splits(file: File) -> bool:
    return "split" in file.name.lower()


def read_split_table(file: File) -> dict[str, list[str]]:
    """Returns the lines of each split, by the name that the file gives it."""
    if file.suffix == ".json":
        content = read_json(file, object)
        if (split := _split_in_name(file)) and isinstance(content, list):
            content = {split: content}
        rows = _json_rows(content, file)
    elif file.suffix in _YAML:
        rows = _json_rows(_read_yaml(file), file)
    elif file.suffix in _JSON_LINES:
        rows = _table_rows(list(_json_lines(file)), "split", _split_in_name(file))
    elif heading := _split_heading(_head(file)):
        rows = _table_rows([row.cells for row in read_table(file, [heading]).rows], heading)
        if flag := _FLAG_HEADING.fullmatch(_plain(heading)):
            rows = _flagged_rows(flag[1], list(rows))
    else:
        rows = _rows_without_headings(file)
    lines: dict[str, dict[str, None]] = {}
    for split, line in rows:
        if split and line:
            lines.setdefault(split, {})[line] = None  # a table of objects has many rows for a frame
    return {split: list(own) for split, own in lines.items()}


def _flagged_rows(split: str, rows: Sequence[_Row]) -> Iterator[_Row]:
    """Reads a column such as `is_valid`. A cell that is neither true nor false is left for the resolver to refuse."""
    flags = [_FLAGS.get(cell.lower()) for cell, _ in rows]
    if split == "valid" and all(flags):  # this divides nothing
        return
    names = {
        True: IS_VALID if split == "valid" else split,
        False: "val" if split_words(split).certain == "train" else "train",
    }
    yield from ((cell if flag is None else names[flag], line) for (cell, line), flag in zip(rows, flags, strict=True))


def _head(file: File, size: int = _HEAD_BYTES) -> str:
    try:
        head = file.head(size)
    except DataError:  # such as a broken link, which need not be about splits at all
        return ""
    is_utf16 = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # reading it will say so
    return head.decode("utf-16" if is_utf16 else "utf-8-sig", "replace")


def _is_table(file: File) -> bool:
    head = _head(file)
    if file.suffix in _YAML:
        return _is_yaml_table(file, head)
    if file.suffix in _JSON_LINES:
        return head.lstrip().startswith("{") and bool(_split_in_name(file) or re.search(r'"split"\s*:', head))
    if file.suffix != ".json":
        first = head.strip().partition("\n")[0].strip()
        return bool(_split_heading(head) or (is_named_for_splits(file) and _NAME_AND_SPLIT.fullmatch(first)))
    if _LIKELY_NAME.search(file.name) and not (_COCO.search(head) or re.search(_SPLIT, head, re.IGNORECASE)):
        head = _head(file, _LONG_HEAD_BYTES)  # a description or a list of classes may come first
    if _COCO.search(head):
        return False
    if _split_in_name(file) and _JSON_LIST.match(head) and not _SCALABEL.search(head):
        return True
    return bool(_JSON_TABLE.search(head) or (is_named_for_splits(file) and re.search(_SPLIT, head, re.IGNORECASE)))


def _is_yaml_table(file: File, head: str) -> bool:
    """Tells whether a YAML file lists frames. The config of a trainer has keys such as `train` too."""
    if _YOLO_CONFIG.search(head):
        return False
    keys = _YAML_LIST.findall(head)
    if _LIKELY_NAME.search(file.name):
        return bool(keys) or len(_YAML_VALUE.findall(head)) > 1
    return any(not ending for _, ending in keys)


def _split_in_name(file: File) -> str:
    stem = file.name.rpartition(".")[0]
    return stem if split_words(stem).certain else ""


def _read_yaml(file: File) -> object:
    """Reads YAML with every scalar as text, so that the frame 0010 keeps its name."""
    try:
        return yaml.load(file.read_bytes(_MAX_YAML_BYTES), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise file.error(f"not valid UTF-8 YAML: {' '.join(str(error).split())[:200]}") from None


def _json_lines(file: File) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(file.read_lines(), 1):
        try:
            yield from [decode_json(line.encode(), dict[str, Any])] if line.strip() else ()
        except DataError as error:
            raise error.in_file(file, number) from None


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())


def _split_heading(head: str) -> str:
    """Returns the heading of the column of splits, if the table also has a column of frames."""
    lines = [line for line in head.splitlines() if line.strip()]
    starts = range(min(len(lines), _MOST_TITLE_LINES))
    return next(filter(None, (_split_heading_in(lines[start:]) for start in starts)), "")


def _split_heading_in(lines: Sequence[str]) -> str:
    separator = max(SEPARATORS, key=lines[0].count)
    if not any(word in lines[0].lower() for word in ("split", "is", *_OTHER_SPLIT_HEADINGS)):
        return ""
    headings, *cells = ([cell.strip(' "') for cell in line.split(separator)] for line in lines)
    rows = [dict(zip(headings, row, strict=False)) for row in cells]
    certain = [heading for heading in headings if _SPLIT_HEADING.fullmatch(_plain(heading))]
    others = [
        heading
        for heading in headings
        if _plain(heading) in _OTHER_SPLIT_HEADINGS and any(split_words(row.get(heading, "")).certain for row in rows)
    ]
    flags = [heading for heading in headings if _FLAG_HEADING.fullmatch(_plain(heading))]
    return next(iter(certain + others + flags), "") if _name_columns(rows) else ""


def _name_columns(rows: Iterable[Mapping[str, Any]]) -> list[str]:
    """Returns the columns that hold the names of files, or else the one whose heading best says that it has frames."""
    cells = [pair for row in islice(rows, _SAMPLED_ROWS) for pair in row.items()]
    if files := [heading for heading, cell in cells if isinstance(cell, str) and is_file_name(cell)]:
        return list(dict.fromkeys(files))
    # In `class,id,split,pixels`, as in an audit's table, the id is the class's.
    is_about_classes = bool(cells) and _plain(cells[0][0]).startswith(("class", "category"))
    headings = [heading for heading in dict(cells) if not (is_about_classes and _plain(heading) in ("id", "name"))]
    return [heading for usual in _NAME_HEADINGS for heading in headings if usual.fullmatch(_plain(heading))][:1]


def _table_rows(rows: Sequence[Mapping[str, Any]], heading: str, split: str = "") -> Iterator[_Row]:
    """Yields each row's split, which stands under `heading` or else is `split`, with the names of its frame."""
    columns = _name_columns(rows)
    for row in rows:
        yield _text(row.get(heading, split)), "\t".join(filter(None, (_text(row.get(name)) for name in columns)))


def _rows_without_headings(file: File) -> Iterator[_Row]:
    for number, line in enumerate(map(str.strip, file.read_lines()), 1):
        if row := _NAME_AND_SPLIT.fullmatch(line):
            yield row[2], row[1]
        elif line.strip(",;"):
            problem = f"{line[:60]!r} does not end in train, val or test"
            raise DataError(problem, file=file, line=number, kind="layout", fix="Write a frame and its split a line.")


def _text(value: object) -> str:
    return str(value).strip() if isinstance(value, str | int) else ""


def _json_rows(content: object, file: File, depth: int = 0) -> Iterator[_Row]:
    """Reads a mapping from splits to names, one from names to splits, or rows, also under a key such as `fold0`."""
    if isinstance(content, list):
        inner = [one for one in content if isinstance(one, dict)]
        if any("split" in one for one in inner):
            yield from _table_rows(inner, "split")
            return
    elif isinstance(content, dict):
        lists = {key: value for key, value in content.items() if isinstance(value, list)}
        if any(split_words(key).splits for key in lists):
            yield from (row for key, entries in lists.items() for row in _listed(key, entries, file))
            return
        if all(isinstance(x, str) for x in content.values()) and any(split_words(x).splits for x in content.values()):
            yield from ((split.strip(), name) for name, split in content.items())
            return
        inner = list(content.values())
    else:
        return
    for one in inner if depth < 2 else ():
        yield from _json_rows(one, file, depth + 1)


def _listed(split: str, entries: list[Any], file: File) -> Iterator[_Row]:
    yield from _table_rows([entry for entry in entries if isinstance(entry, dict)], "split", split)
    # Elsewhere, numbers under `train` may be counts or ids of classes.
    takes_numbers = is_named_for_splits(file) and split_words(split).splits
    for entry in entries:
        if isinstance(entry, list):  # a photograph and its mask
            yield split, "\t".join(name for name in entry if isinstance(name, str))
        elif isinstance(entry, str) or takes_numbers:
            yield split, _text(entry)
