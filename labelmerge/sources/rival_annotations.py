"""Words the patterns by which a user chooses among several annotation files for the same photograph."""

from __future__ import annotations

import re
from collections.abc import Iterable

from labelmerge.core.split_words import SPLIT_WORD
from labelmerge.errors import listed
from labelmerge.files.patterns import fits_glob
from labelmerge.sources.exports import (
    ARCHIVE_SUFFIX,
    OPTIONS,
)
from labelmerge.sources.surroundings import shared_start


def globs_of_rivals(paths: Iterable[str]) -> list[str]:
    """Returns a pattern that selects each of several annotation files for the same photograph."""
    parts = [ARCHIVE_SUFFIX.sub("", path).split("/") for path in dict.fromkeys(paths)]
    if len(parts) < 2:
        return []
    start = shared_start(parts)
    globs = [path[start] + "/*" * (start < len(path) - 1) for path in parts]
    for number, glob in enumerate(globs):  # annotations.xml would pick rework/annotations.xml too
        if any(other != glob and fits_glob("/".join(path), glob) for other, path in zip(globs, parts, strict=True)):
            globs[number] = "/".join([".", *parts[number][:start], glob])
    # A pattern that names a split would leave out the other splits.
    wide = [re.sub(SPLIT_WORD, "*", glob, flags=re.IGNORECASE) for glob in globs]
    for number, glob in enumerate(wide):
        others = ("/".join(path) for other, path in zip(globs, parts, strict=True) if other != globs[number])
        wide[number] = globs[number] if any(fits_glob(path, glob) for path in others) else glob
    return list(dict.fromkeys(wide))


def fix_of_rivals(paths: Iterable[str]) -> str:
    """Returns advice on how to choose among several annotation files for the same photograph."""
    if not (choices := listed([f'`annotations: "{glob}"`' for glob in globs_of_rivals(paths)])):
        return "Remove one."
    joining = "To keep all their shapes, join each frame's files into one, under one numbering of the classes."
    return f"A frame is read from one file. {OPTIONS}, add one of {choices}. {joining}"
