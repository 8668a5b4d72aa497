"""Opens whatever a user may name as a dataset: a source, a recipe or a converted folder."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal, Unpack

from labelmerge.core.converted_folder import is_converted, read_dataset_info
from labelmerge.datasets.options import SourceOptions, given_options
from labelmerge.datasets.pipeline import Part, PathLike, as_list, open_converted, open_part
from labelmerge.datasets.subsets import subset_filter
from labelmerge.errors import DataError, UsageError, listed, option
from labelmerge.files.inputs import user_path
from labelmerge.mixing.parts import open_recipe
from labelmerge.mixing.schema import Recipe, is_recipe
from labelmerge.outputs.registry import format_names
from labelmerge.policy import IdSpace, PolicyLike, Taxonomy
from labelmerge.policy.catalog import built_in_spellings
from labelmerge.policy.yaml_file import read_yaml


def open_parts(
    dataset: PolicyLike,
    root: PathLike | Sequence[PathLike] | None = None,
    dst: IdSpace | PolicyLike | None = None,
    *,
    ids: str | None = None,
    split: str | Iterable[str] | None = None,
    max_size: int | None = None,
    keep_empty: bool = False,
    shared_keys: bool = False,
    unlabelled: bool = False,
    **reading: Unpack[SourceOptions],
) -> list[Part]:
    """Lists a dataset's frames, as one part for each original source.

    `dataset` is a source's name or policy, a recipe file or a converted folder.

    Every part has frames, unless `keep_empty` asks for all of a recipe's sources. `shared_keys` and `unlabelled` are
    `open_part`'s, for a source.
    """
    kind = input_kind(dataset)
    if isinstance(dataset, Taxonomy) or kind == "source":
        listing: dict[str, Any] = {"split": split, "shared_keys": shared_keys, "unlabelled": unlabelled}
        part = open_part(dataset, root, dst, ids=ids or "train", max_size=max_size, **listing, **reading)
        return part.by_origin()
    given = {"root": root, **given_options(reading)}
    if kind == "recipe":
        refuse_settings(dataset, kind, **given | {"completions": None}, dst=dst, ids=ids)
        parts = open_recipe(dataset, max_size, reading.get("completions")).parts
        wanted = subset_filter(as_list(split), [(part.name, ref) for part in parts for ref in part.refs], dataset)
        parts = [replace(part, refs=[ref for ref in part.refs if wanted(part.name, ref)]) for part in parts]
        return [part for part in parts if part.refs or keep_empty]
    refuse_settings(dataset, kind, **given | {"prefer": None}, max_size=max_size)
    return open_converted(dataset, dst, ids, split, reading.get("prefer"))


def input_kind(dataset: PolicyLike) -> Literal["source", "recipe", "converted folder"]:
    """Tells what the user named. A source's name wins over a folder of that name, for which there is `./name`."""
    if isinstance(dataset, Taxonomy) or (isinstance(dataset, str) and dataset.lower() in built_in_spellings()):
        return "source"
    path = user_path(dataset)
    if not path.is_dir():
        if not path.exists() and (path.suffix.lower() in (".yaml", ".yml") or len(path.parts) > 1):
            raise DataError(f"{dataset}: no such file or folder")
        return "recipe" if is_recipe(path) else "source"
    if not is_converted(path):
        raise DataError(f"{dataset}: labelmerge did not write this folder. For a download, name its source and root.")
    return "converted folder"


def refuse_settings(dataset: PathLike, kind: str, **given: object) -> None:
    if names := [option(name) for name, value in given.items() if value]:
        fix = "Say it in the file." if kind == "recipe" else "Leave that out."
        raise UsageError(f"{listed(names)} cannot be used with a {kind}", file=dataset, fix=fix)


def formats_of(dataset: PolicyLike) -> list[str]:
    """The formats that a recipe asks for or a converted folder holds. For a source, those that are the default."""
    kind = input_kind(dataset)
    if isinstance(dataset, Taxonomy) or kind == "source":
        return ["semantic", "panoptic"]
    path = user_path(dataset)
    return list(format_names(read_yaml(path, Recipe).formats)) if kind == "recipe" else read_dataset_info(path).formats
