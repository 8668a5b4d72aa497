"""How label names are compared."""

import re

_SEPARATORS = re.compile(r"[\s_-]+")


def name_key(name: str) -> str:
    """The form in which names are equal: without case, spaces, hyphens and underscores."""
    return _SEPARATORS.sub("", name).casefold()


def short_name(name: str) -> str:
    """The last part of a path-like name such as Mapillary's `object--vehicle--car`."""
    return name.rpartition("--")[2]
