"""Opens a recipe's sources, and gives their chosen frames the keys that they have in the mix."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from labelmerge.core.frame import FrameOrigin, FrameRef, frame_order
from labelmerge.datasets.options import PathLike
from labelmerge.datasets.parts import open_part, with_completions
from labelmerge.datasets.pipeline import Part
from labelmerge.files.inputs import user_path
from labelmerge.mixing.filters import filter_frames
from labelmerge.mixing.frames import choose_frames
from labelmerge.mixing.schema import Recipe, RecipeSource, blamed_on, locate, locate_policy, locate_source
from labelmerge.mixing.shares import Share, make_shares
from labelmerge.policy import IdSpace
from labelmerge.policy.yaml_file import read_yaml
from labelmerge.sources.registry import check_keys
from labelmerge.transforms.relabel_plan import count_relabels
from labelmerge.transforms.resize import check_max_size


@dataclass(frozen=True)
class Mix:
    """A recipe and its frames. No mask has been read, unless it chooses by class."""

    recipe: Recipe
    parts: list[Part]
    specs: list[RecipeSource]
    """For each part, its source in the recipe. A converted mix is one source of several parts."""
    originals: dict[str, str]
    """For the key of each repeat, the key of the frame that it repeats."""


def open_recipe(
    path: PathLike, max_size: int | None = None, completions: PathLike | None = None, completed: bool = True
) -> Mix:
    """Opens a recipe's sources and chooses its frames.

    `max_size` and `completions` replace the recipe's. Unless `completed`, it has no completions at all.
    """
    check_max_size(max_size)
    path = user_path(path)
    recipe, folder = read_yaml(path, Recipe), path.parent
    target = _target(recipe, folder)
    parts = [_open(spec, folder, target, max_size or recipe.max_size) for spec in recipe.sources]
    names = [spec.name or part.name.replace(".", "p") for spec, part in zip(recipe.sources, parts, strict=True)]
    for number, (spec, name) in enumerate(zip(recipe.sources, names, strict=True)):
        if name.casefold() in map(str.casefold, names[:number]):
            raise spec.error(f"two sources are called '{name}'. Give each a `name` of its own.")
    shares = make_shares(recipe.sources, parts, folder)
    for share, name in zip(shares, names, strict=True):
        filter_frames(share, name, folder)
    choose_frames(recipe, shares)
    originals: dict[str, str] = {}
    pairs = [(s.spec, part) for s, name in zip(shares, names, strict=True) for part in _parts(s, name, originals)]
    specs, parts = [spec for spec, _ in pairs], [part for _, part in pairs]
    _check_prefixes(specs, parts)
    with blamed_on(recipe, "sources"):
        check_keys(ref for part in parts for ref in part.refs)
    if not any(part.refs for part in parts):
        raise recipe.error("this recipe chooses no frame at all", "sources")
    if completed and (completions or recipe.completions):
        parts = with_completions(parts, completions or locate(recipe.completions or "", folder, recipe))
    return Mix(recipe, parts, specs, originals)


def _target(recipe: Recipe, folder: Path) -> IdSpace:
    policy = locate_policy(recipe.dst, folder, recipe)
    with blamed_on(recipe, "dst"):
        plain = IdSpace(policy, recipe.ids)
    for name in (*recipe.fold, *recipe.fold.values(), *recipe.stuff):
        with blamed_on(recipe, name):
            plain.category(name)
    with blamed_on(recipe, "fold"):
        return IdSpace(plain.policy, recipe.ids, recipe.fold, recipe.stuff)


def _open(spec: RecipeSource, folder: Path, target: IdSpace, max_size: int | None) -> Part:
    found = locate_source(spec, folder)
    reading = spec.model_copy(update={"relabels": [str(locate(text, folder, spec)) for text in spec.relabels]})
    with blamed_on(spec):
        return open_part(found, None, target, split=spec.splits, ignore=spec.ignore, max_size=max_size, reading=reading)


def _parts(share: Share, name: str, originals: dict[str, str]) -> Iterator[Part]:
    """The chosen frames under their keys in the mix, as a part for each original dataset."""
    whole, spec = share.part, share.spec
    amounts = {"fraction": spec.fraction, "repeat": spec.repeat, "holdout": share.holdout}
    options = whole.info.options | {key: float(value) for key, value in amounts.items() if value}
    if spec.count is not None:
        options["count"] = spec.count
    info = replace(whole.info, options=options, notes=whole.info.notes | share.notes)
    info.relabelled = count_relabels(share.refs)
    is_mix = whole.folder and len(whole.folder.info.sources) > 1
    chosen = {ref.key for ref in share.refs}
    others = [ref for ref in (*whole.refs, *whole.others) if ref.key not in chosen]

    def in_mix(ref: FrameRef) -> FrameRef:
        return ref._replace(key=f"{name}-{ref.key}", origin=ref.origin or FrameOrigin(name, ref.key))

    for part in Part(whole.pipeline, share.refs, info, others).by_origin():
        refs = []
        for ref in part.refs:
            refs.append(first := in_mix(ref))
            for number in range(2, share.copies.get(ref.key, 1) + 1):
                refs.append(first._replace(key=f"{first.key}-r{number}"))
                originals[refs[-1].key] = first.key
        refs.sort(key=frame_order)
        own = replace(part.info, name=f"{name}-{part.name}" if is_mix else name, within=name if is_mix else "")
        own.options = options | {"splits": list(dict.fromkeys(ref.split for ref in refs))}
        yield Part(part.pipeline, refs, own, list(map(in_mix, part.others)))


def _check_prefixes(specs: list[RecipeSource], parts: list[Part]) -> None:
    """Raises unless the prefix of every key names its own source and no other."""
    for number, (spec, part) in enumerate(zip(specs, parts, strict=True)):
        if part.name.casefold() in (other.name.casefold() for other in parts[:number]):
            raise spec.error(f"two sources are called '{part.name}'. Give each a `name` of its own.")
        longer = tuple(f"{other.name}-" for other in parts if other.name.startswith(f"{part.name}-"))
        if key := next((ref.key for ref in part.refs if ref.key.startswith(longer)), None):
            raise spec.error(f"the key '{key}' reads like another source's. Give this source another `name`.")
