"""Normalises label names so that they can be compared."""

import re
from functools import lru_cache

_SEPARATORS = re.compile(r"[\s_-]+")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+")

VOID_NAMES = ("unlabeled", "unlabelled", "void", "ignore", "ignored", "background", "none", "undefined", "unknown")
"""The names that people give to the pixels without a class, as `name_key` spells them. The clearest come first."""


@lru_cache(maxsize=8192)  # Each frame of an export names its classes again.
def name_key(name: str) -> str:
    """Returns the form in which names are compared: lower case, without spaces, hyphens or underscores."""
    return _SEPARATORS.sub("", name).casefold()


def name_words(name: str) -> list[str]:
    """Returns the words of a name in lower case. A capital letter or a digit begins a word too."""
    return [word.lower() for word in _WORD.findall(name)]


def short_name(name: str) -> str:
    """Returns the last part of a path-like name, such as `car` for Mapillary's `object--vehicle--car`."""
    return name.rpartition("--")[2]
