"""Writes the mix that a recipe describes, or tells what it would hold."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from labelmerge.copies.finder import CopyFinder
from labelmerge.core.sampling import evenly_spaced
from labelmerge.datasets.formats import default_formats
from labelmerge.datasets.notes import warn
from labelmerge.datasets.open import RecipeFile, RecipeLike
from labelmerge.datasets.pipeline import Part
from labelmerge.errors import UsageError, listed, option
from labelmerge.files.addresses import listing_once
from labelmerge.files.folder import STATE_FOLDER
from labelmerge.files.inputs import PathLike, user_path
from labelmerge.jobs.write.dataset import Contents, Written, require_labels, try_dataset, write_dataset
from labelmerge.jobs.write.findings import judge
from labelmerge.mixing.lock import LOCK_COPY, RECIPE_COPY
from labelmerge.mixing.locking import LockUpdate, next_lock
from labelmerge.mixing.parts import Mix, open_recipe
from labelmerge.mixing.review import Advice, Conflict, review_mix
from labelmerge.mixing.schema import blamed_on
from labelmerge.mixing.unwritable import without_images
from labelmerge.outputs.registry import format_names
from labelmerge.workers.pool import Workers

TRIAL_FRAMES = 8


@dataclass(frozen=True, repr=False)
class Mixed(Written):
    conflicts: list[Conflict]
    """The conflicts that the recipe leaves unsettled, worst first."""
    advice: Advice
    lock: LockUpdate


@dataclass(frozen=True)
class PlannedSource:
    name: str
    frames: dict[str, int]
    repeats: int
    """The number of the source's frames that are links to others."""
    size: int
    """The size on disk in bytes, estimated from a few frames."""
    notes: dict[str, int]


@dataclass(frozen=True, repr=False)
class Plan(Contents):
    """Describes what `mix` would write."""

    sources: list[PlannedSource]
    conflicts: list[Conflict]
    advice: Advice
    lock: LockUpdate


@listing_once()
def mix(
    recipe: RecipeLike,
    out: PathLike,
    *,
    formats: str | Iterable[str] | None = None,
    images: str = "link",
    image_format: str | None = None,
    max_size: int | None = None,
    completions: PathLike | None = None,
    locked: bool = False,
    redraw: bool = False,
    overwrite: bool = False,
    skip_bad: bool = False,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool = False,
) -> Mixed:
    """Writes the mix that a recipe describes, as `labelmerge mix` does.

    `formats`, `image_format`, `max_size` and `completions` replace the recipe's values.
    """
    pool = Workers(workers, executor, progress)
    opened = _open(recipe, out, max_size, completions, locked, redraw, pool)
    names = _checked_formats(opened, formats, images, skip_bad)
    lock, update = next_lock(opened, locked)
    written = write_dataset(
        opened.parts,
        out,
        formats=names,
        images=images,
        image_format=image_format or opened.recipe.image_format,
        overwrite=overwrite,
        skip_bad=skip_bad,
        workers=pool,
        needs_images=True,
        inputs=[recipe],
        per_source=True,
        options={"seed": opened.recipe.seed},
        originals=opened.originals,
        kept_files={RECIPE_COPY: RecipeFile.of(recipe).to_bytes(), LOCK_COPY: lock},
    )
    warn([] if locked else opened.lock_file.save(lock))
    return Mixed(**_reviewed(written, opened, names, formats is not None), lock=update)


@listing_once()
def plan_mix(
    recipe: RecipeLike,
    out: PathLike | None = None,
    *,
    formats: str | Iterable[str] | None = None,
    images: str = "link",
    image_format: str | None = None,
    max_size: int | None = None,
    completions: PathLike | None = None,
    locked: bool = False,
    redraw: bool = False,
    skip_bad: bool = False,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool = False,
) -> Plan:
    """Works out what a mix would hold, as `labelmerge mix --dry-run` does.

    It reads all labels, and converts a few frames in a temporary folder to estimate the size.
    """
    pool = Workers(workers, executor, progress)
    opened = _open(recipe, out, max_size, completions, locked, redraw, pool)
    names = _checked_formats(opened, formats, images, skip_bad)
    _, update = next_lock(opened, locked)
    tried = try_dataset(opened.parts, names, images, opened.originals, skip_bad, pool)
    sources, bad = [], set(tried.info.skipped)
    for whole, counted in zip(opened.parts, tried.info.sources, strict=True):
        part = replace(whole, refs=[ref for ref in whole.refs if ref.key not in bad])
        own = replace(part, refs=[ref for ref in part.refs if ref.key not in opened.originals])
        chosen = image_format or opened.recipe.image_format
        size = _estimate_size(own, names, images, chosen, skip_bad) if own.refs else 0
        skipped = len(whole.refs) - len(part.refs)
        notes = counted.notes | ({"bad frames skipped": skipped} if skipped else {})
        sources.append(PlannedSource(part.name, counted.frames, len(part.refs) - len(own.refs), size, notes))
    return Plan(**_reviewed(tried, opened, names, formats is not None), sources=sources, lock=update)


def _open(
    recipe: RecipeLike,
    out: PathLike | None,
    max_size: int | None,
    completions: PathLike | None,
    locked: bool,
    redraw: bool,
    workers: Workers,
) -> Mix:
    if locked and redraw:
        raise UsageError(f"give {option('locked', True)} or {option('redraw', True)}, not both")
    out = out and user_path(out)
    finder = CopyFinder(workers, thorough=True)
    return open_recipe(recipe, max_size, completions, finder=finder, redraw=redraw, out=out, locked=locked)


def _checked_formats(opened: Mix, formats: str | Iterable[str] | None, images: str, skip_bad: bool) -> tuple[str, ...]:
    """Returns the formats to write, and refuses frames that cannot be written in them."""
    names = None if formats is None else format_names(formats)
    with blamed_on(opened.recipe, "formats"):
        stated = opened.recipe.formats
        names = names or (default_formats(opened.parts) if stated is None else format_names(stated))
    require_labels(opened.parts, names)
    for spec, part in zip(opened.specs, opened.parts, strict=True):
        keys = without_images(part)
        if keys and images != "none" and not skip_bad:
            raise spec.error(
                f"{part.name} has no image for {len(keys):,} of its frames: {listed(keys, 3)}. "
                f"Add the images' folder or archive to `root`, or pass "
                f"{option('images', 'none')} or {option('skip_bad', True)}."
            )
    return names


def _reviewed(contents: Contents, opened: Mix, formats: tuple[str, ...], given_formats: bool) -> dict[str, Any]:
    """Returns the fields of `contents`, with the conflicts among its frames and how to settle them."""
    skipped = set(contents.info.skipped)
    parts = [replace(part, refs=[ref for ref in part.refs if ref.key not in skipped]) for part in opened.parts]
    specs = {one.name: one.spec for one in opened.selections}
    conflicts, advice = review_mix(parts, formats, specs, not (given_formats or opened.recipe.formats))
    verdicts, decisions = judge(contents.info, opened.parts, contents.counts, conflicts)
    return vars(contents) | {"conflicts": conflicts, "advice": advice, "verdicts": verdicts, "decisions": decisions}


def _estimate_size(part: Part, formats: tuple[str, ...], images: str, image_format: str | None, skip_bad: bool) -> int:
    trial = list(evenly_spaced(part.refs, TRIAL_FRAMES))
    with tempfile.TemporaryDirectory(prefix="labelmerge-") as folder:
        write_dataset(
            [replace(part, refs=trial)],
            folder,
            formats=formats,
            images=images,
            image_format=image_format,
            overwrite=False,
            skip_bad=skip_bad,
            workers=Workers(1),
        )
        grown = (child for child in Path(folder).iterdir() if child.name != STATE_FOLDER)
        size = sum(path.lstat().st_size for child in grown for path in child.rglob("*") if path.is_file())
    return size * len(part.refs) // len(trial)
