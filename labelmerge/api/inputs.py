"""Opens whatever a user may name as a dataset: a source, a recipe or a converted folder."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from labelmerge.api.pipeline import Part, PathLike, as_list, open_converted, open_part
from labelmerge.api.recipe import is_recipe
from labelmerge.api.recipe_parts import open_recipe
from labelmerge.core.dataset_info import is_converted
from labelmerge.core.keys import SPLITS, split_name
from labelmerge.errors import DataError, UsageError, listed, suggest
from labelmerge.policy import IdSpace, PolicyLike, Taxonomy, built_in_names
from labelmerge.policy.catalog import ALIASES


def open_parts(
    dataset: PolicyLike,
    root: PathLike | Sequence[PathLike] | None = None,
    dst: IdSpace | PolicyLike | None = None,
    *,
    ids: str | None = None,
    split: str | Iterable[str] | None = None,
    relabel: PathLike | Sequence[PathLike] | None = None,
    resolve: str = "context",
    options: Mapping[str, Any] | None = None,
) -> list[Part]:
    """`dataset` is a source's name or policy, a recipe file or a converted folder. Every part has frames."""
    kind = input_kind(dataset)
    if isinstance(dataset, Taxonomy) or kind == "source":
        part = open_part(
            dataset, root, dst, ids=ids or "train", split=split, relabel=relabel, resolve=resolve, options=options
        )
        return [part]
    given = {"root": root, "relabel": relabel, "resolve": resolve != "context", "options": options}
    if kind == "recipe":
        refuse_settings(dataset, kind, **given, dst=dst, ids=ids)
        return in_splits(open_recipe(dataset).parts, split, dataset)
    refuse_settings(dataset, kind, **given)
    return open_converted(dataset, dst, ids, split)


def input_kind(dataset: PolicyLike) -> Literal["source", "recipe", "converted folder"]:
    """A source's name wins over a folder of that name, for which there is `./name`."""
    names = (*built_in_names(), *ALIASES)
    if isinstance(dataset, Taxonomy) or (isinstance(dataset, str) and dataset.lower() in names):
        return "source"
    path = Path(dataset).expanduser()
    if not path.is_dir():
        if not path.exists() and (path.suffix.lower() in (".yaml", ".yml") or len(path.parts) > 1):
            raise DataError(f"{dataset}: no such file or folder")
        return "recipe" if is_recipe(path) else "source"
    if not is_converted(path):
        raise DataError(f"{dataset}: labelmerge did not write this folder. For a download, name its source and root.")
    return "converted folder"


def refuse_settings(dataset: PathLike, kind: str, **given: object) -> None:
    if names := [name for name, value in given.items() if value]:
        raise UsageError(f"{dataset} is a {kind}, which settles {listed(names)} itself. Leave that out.")


def in_splits(parts: Sequence[Part], split: str | Iterable[str] | None, dataset: PathLike) -> list[Part]:
    """The frames of the named splits, or of all, and only the parts that have some."""
    present = [name for name in SPLITS if any(ref.split == name for part in parts for ref in part.refs)]
    wanted = set()
    for name in as_list(split) or present:
        if not (known := split_name(name)):
            raise UsageError(f"unknown split '{name}'. {suggest(name, SPLITS)}")
        if known not in present:
            raise DataError(f"{dataset}: has no {known} frames, only {listed(present)}")
        wanted.add(known)
    narrowed = (replace(part, refs=[ref for ref in part.refs if ref.split in wanted]) for part in parts)
    return [part for part in narrowed if part.refs]
