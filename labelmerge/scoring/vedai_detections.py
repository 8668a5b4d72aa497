"""Detection files: the DevKit's `<class>_NN.txt` with rows `id x y score`, and the paper's `id class x y score`."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from labelmerge.errors import DataError, UsageError
from labelmerge.scoring.vedai import Detections

_ROWS = "`id x y score` or `id class x y score`"
_IMAGE_SUFFIX = re.compile(r"(_co|_ir)?(\.png)?$", re.IGNORECASE)


@dataclass(frozen=True)
class DetectionFile:
    path: Path
    stem: str  # the file's name less its fold, which is the class of rows that name none
    fold: int | None
    classless: Detections | None  # the DevKit's rows; an empty file has these
    by_class: dict[str, Detections]  # the paper's rows


def read_detections(path: Path) -> list[DetectionFile]:
    """One file, or every .txt and .csv file in a folder."""
    if not path.exists():
        raise UsageError(f"{path} does not exist. Give a detection file, or a folder of them.")
    if path.is_file():
        return [_read_file(path)]
    paths = [one for one in sorted(path.iterdir()) if one.suffix.lower() in (".txt", ".csv") and one.name[0] != "."]
    if not paths:
        raise DataError(f"{path} has no detections: expected files like car_01.txt, with rows {_ROWS}.")
    return [_read_file(one) for one in paths if one.is_file()]


def write_detections(path: Path, found: Detections) -> None:
    """As the DevKit's rows."""
    rows = zip(found.images.tolist(), found.points.tolist(), found.scores.tolist(), strict=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{image:08d} {x:.2f} {y:.2f} {score:.7g}\n" for image, (x, y), score in rows))


def _read_file(path: Path) -> DetectionFile:
    rows: dict[str, list[tuple[float, float, float, float]]] = {}
    for number, fields in _fields(path):
        try:
            image = float(fields[0] if fields[0].isdigit() else _IMAGE_SUFFIX.sub("", fields[0]))
            x, y, score = map(float, fields[1:][-3:])
        except ValueError:
            image = x = y = score = math.nan
        name = " ".join(fields[1:-3])  # "camping car" is two fields
        is_box = len(fields) > 5 and not fields[-4][:1].isalpha()
        if is_box or not (image.is_integer() and 0 <= image < 10**8 and math.isfinite(x + y + score)):
            raise DataError(f"{path}, line {number}: expected {_ROWS}, found {' '.join(fields)[:60]!r}.")
        if rows and bool(name) == ("" in rows):
            raise DataError(f"{path}, line {number}: some rows have a class and some do not. Write {_ROWS} throughout.")
        rows.setdefault(name, []).append((image, x, y, score))
    by_class = {name: Detections.from_rows(own) for name, own in (rows or {"": []}).items()}
    numbered = re.fullmatch(r"(.+)[_-](?:fold)?(\d\d?)", path.stem, re.IGNORECASE)
    stem, fold = (numbered[1], int(numbered[2])) if numbered else (path.stem, None)
    return DetectionFile(path, stem, fold, by_class.pop("", None), by_class)


def _fields(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The rows, without comments, blank lines, or a title and header above them."""
    separator: str | None = None
    started, skipped = False, ""
    for number, line in enumerate(path.read_bytes().decode("utf-8-sig", "replace").splitlines(), 1):
        if not line.strip(" \t,;") or line.lstrip()[0] in "#%":
            continue
        if not started:
            # Three commas between digits may also be decimal commas in a row with spaces, which is then refused.
            separator = ";" if ";" in line else "," if ", " in line or len(line.split()) < 4 else None
        fields = [field.strip(' \t"') for field in line.split(separator)] if separator else line.split()
        started = started or fields[0][:1].isdigit()
        if started:
            yield number, fields
        elif len(fields) >= 4 and _misplaces_columns(fields):
            raise DataError(f"{path}, line {number}: the header has the columns in another order. Write {_ROWS}.")
        else:
            skipped = line
    if skipped and not started:
        raise DataError(f"{path} has no rows of {_ROWS}, only text such as {skipped[:60]!r}.")


def _misplaces_columns(header: list[str]) -> bool:
    names = [name.lower() for name in header]
    return any(name in names and names[place] != name for name, place in (("x", -3), ("y", -2), ("score", -1)))
