"""Stops a run whose splits would contradict an earlier draw that its own lock lacks.

A model may have been trained on either draw, so the user must choose.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from labelmerge.copies.finder import CopyFinder
from labelmerge.datasets.open import RecipeFile
from labelmerge.errors import DataError, UsageError, counted, listed, option
from labelmerge.files.file import File
from labelmerge.files.inputs import PathLike, user_path
from labelmerge.mixing.kept_sides import stated_split
from labelmerge.mixing.lock import LOCK_COPY, Lock
from labelmerge.mixing.lock_file import LockFile, lock_of_mix
from labelmerge.mixing.schema import read_recipe
from labelmerge.mixing.selections import Selection

_RECIPE_SUFFIXES = ".yaml", ".yml", ".json"


def refuse_orphaned_lock(recipe: Path, missing: Path, selections: Sequence[Selection], finder: CopyFinder) -> None:
    """Raises if a lock beside a recipe has drawn sides for its frames, and belongs to no recipe.

    `missing` is the place of the recipe's own lock, which does not exist.
    """
    drawing, folders = [x for x in selections if x.holdout], {recipe.parent, missing.parent}
    for path in sorted(path for folder in folders for path in folder.glob("*.lock")) if drawing else ():
        lock = None
        with suppress(DataError):  # it may be another program's
            lock = None if _has_namesake(path, recipe) else LockFile(path).read()
        if lock and not _is_named_in(folders, path) and _has_drawn(lock, drawing, finder):
            raise DataError(
                f"has no lock, but {path} has drawn splits for its frames and belongs to no recipe",
                file=recipe,
                kind="lock",
                fix=f"To keep those val frames, rename {path} to {missing}. "
                f"To draw new ones, run `mix` with {option('redraw', True)}.",
            )


def _has_namesake(lock: Path, recipe: Path) -> bool:
    """Tells whether another recipe than this one has the lock's name."""
    return any((other := lock.with_suffix(suffix)) != recipe and other.exists() for suffix in _RECIPE_SUFFIXES)


def _is_named_in(folders: set[Path], lock: Path) -> bool:
    """Tells whether a recipe in these folders names the lock under its key `lock`."""
    for path in (path for folder in folders for suffix in _RECIPE_SUFFIXES[:2] for path in folder.glob(f"*{suffix}")):
        with suppress(DataError, UsageError, OSError):  # most such files are policies
            if LockFile.of(path, read_recipe(RecipeFile.of(path))).path.resolve() == lock.resolve():
                return True
    return False


def _has_drawn(lock: Lock, selections: Sequence[Selection], finder: CopyFinder) -> bool:
    """Tells whether a lock's holdout has given a side to any of these frames, or of their photographs."""
    lines = [line for line in lock.lines() if line.is_drawn and lock.sources[line.source].holdout]
    names = {(line.frame, line.place) for line in lines}
    if any((f"{x.name}-{ref.key}", x.places.of(ref)) in names for x in selections for ref in x.train()):
        return True
    sizes = {x.photograph: x.size for x in lock.photographs} | {x.photograph: x.size for x in lines if x.photograph}
    return bool(finder.among_known([ref.image for x in selections for ref in x.train() if ref.image], sizes))


def refuse_other_draw(
    selections: Sequence[Selection], lock_file: LockFile, own: Lock | None, out: PathLike, finder: CopyFinder
) -> None:
    """Raises if the earlier mix in `out` has drawn another side for a photograph than this run gives it."""
    copy = user_path(out) / LOCK_COPY
    with suppress(OSError):
        if lock_file.has(copy.read_bytes()):
            return
    if not (mixed := lock_of_mix(out)):
        return
    is_unrelated = own and (mixed.is_adopted or not any(line.as_mixed.labels for line in own.lines()))
    if is_unrelated and (moved := _other_lines(selections, mixed)):
        problem = f"was drawn without the mix in {out}, and has {listed(moved, 3)} in another split"
        fix = f"Delete it to keep that mix's val frames, or choose another {option('out')} to keep its own."
        raise DataError(problem, file=lock_file.path, kind="lock", fix=fix)
    if not mixed.is_adopted and (moved := list(_changing_sides(selections, mixed, finder))):
        keep = f"copy {copy} over {lock_file.path}" if own else "put back its `seed` and `holdout`"
        raise DataError(
            f"was mixed with another lock, and this run would move {counted(len(moved), 'frame')} between train and "
            f"val: {listed(moved, 3)}",
            file=user_path(out),
            kind="lock",
            fix=f"To keep that mix's splits, {keep}. To give them up, delete the folder or choose another "
            f"{option('out')}.",
        )


def _other_lines(selections: Sequence[Selection], mixed: Lock) -> list[str]:
    """Returns the frames for which the recipe's lock and the mix's have drawn different sides."""
    return [
        line.frame
        for selection in selections
        for key, line in mixed.frames.get(selection.name, {}).items()
        if line.is_drawn and (own := selection.locked.get(key)) and own.is_drawn and own.split != line.split
    ]


def _changing_sides(selections: Sequence[Selection], mixed: Lock, finder: CopyFinder) -> Iterator[str]:
    """Yields the chosen frames that a mix has on the other side, although their data states the same as it did then.

    A frame without a photograph is known by its key.
    """
    drawn = {(x.photograph or x.frame, x.stated, x.split) for x in mixed.lines() if x.times and x.is_drawn}
    for selection in selections:
        stated = {ref.key: stated_split(ref) for ref in selection.part.refs}
        checksums, moved = finder.checksums(x.image for x in selection.refs if x.image), dict[str, File | None]()
        for ref in selection.refs:
            frame, other = f"{selection.name}-{ref.key}", "val" if ref.split == "train" else "train"
            mark = checksums.get(ref.image, "") if ref.image else frame, stated[ref.key]
            if (*mark, other) in drawn and (*mark, ref.split) not in drawn:
                moved[frame] = ref.image
        shown = finder.not_blank(filter(None, moved.values())) if moved else set()
        yield from (frame for frame, image in moved.items() if not image or image in shown)
