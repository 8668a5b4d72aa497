"""How a source's labels are read: the options that every command and library call shares."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypedDict, cast

from labelmerge.errors import suggest

PathLike: TypeAlias = str | os.PathLike[str]


class SourceOptions(TypedDict, total=False):
    """The keyword arguments that say how to read a source. `cli/options.py` has a flag for each."""

    relabel: PathLike | Sequence[PathLike] | None
    """Relabel files, or folders and archives of them."""
    relabels_complete: bool
    """The delta files name every instance of their classes, in every frame."""
    on_mismatch: str
    """error or skip: what to do with a relabel that fits no object."""
    resolve: str
    """context, default or ignore: how to decide the classes that a split rule separates."""
    prefer: str | None
    """The kind of file that counts where two of a frame's disagree, such as labels or instances."""
    completions: PathLike | None
    """A folder that `complete` wrote. It applies to a recipe too."""
    options: Mapping[str, Any] | None
    """The source's own, such as VEDAI's fold."""


DEFAULTS: SourceOptions = {"on_mismatch": "error", "resolve": "context"}


def reader_options(options: SourceOptions) -> dict[str, Any]:
    """The options that the source's reader itself takes."""
    prefer = options.get("prefer")
    return {**(options.get("options") or {}), **({"prefer": prefer} if prefer else {})}


def given_options(options: SourceOptions) -> SourceOptions:
    """The options that differ from their defaults. An unknown keyword raises a TypeError, as in any call."""
    known = SourceOptions.__optional_keys__
    if unknown := options.keys() - known:
        raise TypeError(f"unexpected keyword argument '{min(unknown)}'. {suggest(min(unknown), sorted(known))}")
    return cast(
        SourceOptions, {name: value for name, value in options.items() if value and value != DEFAULTS.get(name)}
    )
