"""Stops a recipe whose `include`, `exclude` or `table` names keys that have since passed to other photographs."""

from __future__ import annotations

from collections.abc import Mapping
from operator import attrgetter

from labelmerge.copies.finder import CopyFinder
from labelmerge.errors import listed
from labelmerge.files.file import File
from labelmerge.mixing.selections import Selection

NAMING_OPTIONS = {"include": attrgetter("included"), "exclude": attrgetter("excluded"), "table": attrgetter("filtered")}
"""The options that name frames, each with the field of the lock that has the photographs which it named."""
_EXAMPLES = 20


def named_photographs(selection: Selection, option: str, finder: CopyFinder) -> dict[str, str]:
    """Returns the checksum of each photograph that an option names without a pattern, by key."""
    keys = named.keys & named.exact if (named := selection.named.get(option)) else None
    return _checksums({key: image for key, image in _images(selection).items() if key in keys}, finder) if keys else {}


def locked_names(selection: Selection, option: str) -> dict[str, str]:
    """Returns what `named_photographs` gave when the lock was written."""
    field = NAMING_OPTIONS[option]
    return {key: checksum for key, line in selection.locked.items() if (checksum := field(line))}


def refuse_passed_names(selection: Selection, finder: CopyFinder) -> None:
    """Raises if renaming has changed which photographs a source's `include`, `exclude` or `table` names.

    Following the photographs instead would give a key in an old list another meaning than the same key in a new one.
    """
    for option, named in selection.named.items():
        exact = named.exact
        if option == "table":  # it cannot be said to let a key pass that has no frame any more
            exact = exact | (selection.locked.keys() - {ref.key for ref in selection.part.refs})
        before = locked_names(selection, option) if exact else {}
        if not (changed := _changed(selection, {k: x for k, x in before.items() if k in exact}, option, finder)):
            continue
        now, lines = _checksums(_images(selection), finder), selection.locked
        had = {key: line.photograph for key, line in lines.items() if line.times} | before
        arrived = {checksum: key for key, checksum in now.items() if had.get(key) != checksum}
        unnamed = {checksum for key, checksum in had.items() if now.get(key) != checksum} - set(before.values())
        moved = {key: arrived[before[key]] for key in changed if before[key] in arrived}
        taken = [key for key in changed if key not in moved and now.get(key) in unnamed]
        if taken or not named.keys.issuperset(moved.values()):
            raise selection.spec.error(_problem(selection.name, option, moved, taken), option)


def _changed(selection: Selection, checksums: Mapping[str, str], option: str, finder: CopyFinder) -> list[str]:
    """Returns the keys that no longer have these photographs.

    An `include` or a `table` may name a whole dataset, so a run that reads no photographs goes by their sizes.
    """
    images = {key: image for key, image in _images(selection).items() if key in checksums} if checksums else {}
    by_size = option != "exclude" and not finder.thorough
    same = {key for key, image in images.items() if by_size and finder.size(image) == selection.locked[key].size}
    now = _checksums({key: image for key, image in images.items() if key not in same}, finder)
    return sorted(key for key, checksum in checksums.items() if key not in same and now.get(key) != checksum)


def _problem(source: str, option: str, moved: Mapping[str, str], taken: list[str]) -> str:
    steps = [f"replace {source}-{old} by {source}-{new}" for old, new in moved.items()]
    steps += [f"remove {source}-{key}" for key in taken]
    if option == "table":
        return (
            "frames were renamed, so the filter on `table` no longer leaves out the same photographs. Give the "
            f"table's rows the new names. Among the frames that it leaves out, {listed(steps, _EXAMPLES)}. If you "
            "mean the table as it is, make that change all the same, run `mix` once, and undo it."
        )
    return (
        f"frames were renamed, so `{option}` no longer names the same photographs. To name them again, "
        f"{listed(steps, _EXAMPLES)}. If you mean the photograph that a key has now, take the key out of `{option}`, "
        "run `mix` once, and put it back."
    )


def _images(selection: Selection) -> dict[str, File]:
    return {ref.key: ref.image for ref in selection.part.refs if ref.image}


def _checksums(images: Mapping[str, File], finder: CopyFinder) -> dict[str, str]:
    checksums = finder.checksums(images.values())
    return {key: checksums[image] for key, image in images.items() if image in checksums}
