"""Opens a recipe's sources, and gives their chosen frames the keys that they have in the mix."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from labelmerge.copies.finder import CopyFinder
from labelmerge.core.collector import collector_paused
from labelmerge.core.frame import FrameOrigin, FrameRef, frame_order
from labelmerge.core.keys import repeat_key
from labelmerge.core.leaks import Leak
from labelmerge.core.stored_terms import restated
from labelmerge.datasets.derived import with_derived_objects
from labelmerge.datasets.open import Download, Input, RecipeFile, RecipeLike
from labelmerge.datasets.parts import open_part, with_completions
from labelmerge.datasets.pipeline import Part
from labelmerge.datasets.readers import input_name
from labelmerge.errors import DataError, option
from labelmerge.files.addresses import listing_once
from labelmerge.files.inputs import PathLike
from labelmerge.mixing.filters import filter_frames
from labelmerge.mixing.following import follow_keys, follow_settings
from labelmerge.mixing.frames import choose_frames
from labelmerge.mixing.lock import LOCK_VERSION, Lock, LockedRecipe
from labelmerge.mixing.lock_file import LockFile, is_copy_in_mix, lock_of_mix
from labelmerge.mixing.lock_keys import FramePlaces
from labelmerge.mixing.named_photographs import refuse_passed_names
from labelmerge.mixing.other_draws import refuse_orphaned_lock, refuse_other_draw
from labelmerge.mixing.remembered import Remembered
from labelmerge.mixing.schema import Recipe, RecipeSource, blamed_on, locate, locate_policy, locate_source, read_recipe
from labelmerge.mixing.selections import Selection, find_families
from labelmerge.policy import IdSpace
from labelmerge.sources.registry import check_keys
from labelmerge.sources.splits.resolver import ALL_TRAIN
from labelmerge.transforms.relabel_plan import count_relabels
from labelmerge.transforms.resize import check_max_size
from labelmerge.workers.pool import Workers

_NAME_A_LOCK = 'A recipe that is a dict has no lock file unless it names one, as in "lock": "mix.lock".'


@dataclass(frozen=True)
class Mix:
    """Holds a recipe and its chosen frames. No mask has been read, unless the recipe filters by class or size."""

    recipe: Recipe
    parts: list[Part]
    specs: list[RecipeSource]
    """Each part's source in the recipe. A converted mix is one source with several parts."""
    originals: dict[str, str]
    """The key of the frame that each repeat repeats, by the repeat's key."""
    selections: list[Selection]
    lock_file: LockFile
    found: Lock | None
    """The lock as it was in its file or, failing that, in the mix that is about to be replaced."""
    followed: Lock
    """The lock in `found` with the sources' present names, and without the sides that were drawn again."""
    remembered: Remembered
    finder: CopyFinder


@collector_paused()
@listing_once()
def open_recipe(
    given: RecipeLike | RecipeFile,
    max_size: int | None = None,
    completions: PathLike | None = None,
    completed: bool = True,
    *,
    finder: CopyFinder | None = None,
    locked: bool = False,
    redraw: bool = False,
    out: PathLike | None = None,
) -> Mix:
    """Opens a recipe's sources and chooses its frames, as its lock says. It writes nothing.

    `max_size` and `completions` replace the recipe's. With `completed=False`, no completions are applied at all. If
    there is no lock, `locked` makes that an error, and otherwise the sides of an earlier mix in `out` are kept. The
    default `finder` finds only identical photographs, but a recipe with a `holdout` always gets a thorough one.
    """
    check_max_size(max_size)
    file, finder = RecipeFile.of(given), finder or CopyFinder()
    recipe, folder = read_recipe(file), _folder(file)
    has_lock = file.keys is None or recipe.lock
    lock_file = LockFile.of(file.path, recipe) if has_lock else LockFile(file.path, is_absent=True)
    if locked and not has_lock:
        raise recipe.error(f"{option('locked', True)} needs a lock. {_NAME_A_LOCK}")
    if not (own := lock_file.read()) and locked:
        fix = f"Copy it from the mix that you want to rebuild, or leave out {option('locked', True)} to make it."
        raise DataError("no such file", file=lock_file.path, kind="lock", fix=fix)
    found = own or (lock_of_mix(out) if out else None)
    lock = found.copy() if found else Lock(LockedRecipe(LOCK_VERSION, recipe.seed))
    selections = _open_sources(recipe, folder, max_size or recipe.max_size, lock, finder)
    follow_settings(lock, recipe, selections, lock_file.path if own and not redraw else None, redraw)
    if not has_lock and (drawing := next((selection for selection in selections if selection.holdout), None)):
        problem = f"`holdout` draws the val frames of {drawing.name}, and only a lock keeps them in later calls"
        raise recipe.error(f"{problem}. {_NAME_A_LOCK}")
    if not finder.thorough and (lock.has_holdout or any(selection.holdout for selection in selections)):
        finder = CopyFinder(Workers(progress=True), thorough=True)
    if file.keys is None and not (own or redraw):
        refuse_orphaned_lock(file.path, lock_file.path, selections, finder)
    for selection in selections:
        refuse_passed_names(selection, finder)
    remembered = Remembered(lock, selections, finder)
    choose_frames(selections, lock, remembered, finder)
    if out and not redraw:
        refuse_other_draw(selections, lock_file, own, out, finder)
    originals: dict[str, str] = {}
    pairs = [(selection.spec, part) for selection in selections for part in _with_objects(selection, originals)]
    specs, parts = [spec for spec, _ in pairs], [part for _, part in pairs]
    _check_prefixes(specs, parts)
    with blamed_on(recipe, "sources"):
        check_keys(ref for part in parts for ref in part.refs)
    if not any(part.refs for part in parts):
        raise recipe.error("this recipe chooses no frame at all", "sources")
    if completed and (completions or recipe.completions):
        named = completions or locate(recipe.completions or "", folder, recipe)
        parts = with_completions(parts, named, recipe.teacher_terms)
    return Mix(recipe, parts, specs, originals, selections, lock_file, found, lock, remembered, finder)


def named_sources(file: RecipeFile) -> dict[str, RecipeSource]:
    """Returns a recipe's sources by their names in the mix, without listing their frames."""
    specs = read_recipe(file).sources
    return {spec.name or _usual_name(spec, locate_source(spec, _folder(file))): spec for spec in specs}


def recipe_tables(file: RecipeFile) -> dict[str, Path]:
    """Returns the path of each source's `table`, by the source's name in the mix."""
    specs = named_sources(file).items()
    return {name: Path(locate(spec.table, _folder(file), spec)) for name, spec in specs if spec.table}


def _folder(file: RecipeFile) -> Path:
    """Returns the folder that a recipe's relative paths start from."""
    return Path() if is_copy_in_mix(file.path) else file.path.parent


def _open_sources(
    recipe: Recipe, folder: Path, max_size: int | None, lock: Lock, finder: CopyFinder
) -> list[Selection]:
    """Lists each source's frames under their locked keys, and filters them."""
    target, inputs = _target(recipe, folder), [locate_source(spec, folder) for spec in recipe.sources]
    names = [spec.name or _usual_name(spec, found) for spec, found in zip(recipe.sources, inputs, strict=True)]
    lock.gone, selections = lock.sources.keys() - names, []
    for number, (spec, found, name) in enumerate(zip(recipe.sources, inputs, names, strict=True)):
        if name.casefold() in map(str.casefold, names[:number]):
            raise spec.error(f"two sources are called '{name}'. Give each a `name` of its own.")
        places = FramePlaces(found.roots if isinstance(found, Download) else [])
        part = _open(spec, found, folder, target, max_size, partial(follow_keys, lock, name, places, finder))
        selections.append(Selection(spec, name, part, places, {}, part.refs))
    find_families(selections, folder)
    for selection in selections:
        filter_frames(selection, selections, folder)
    return selections


def _target(recipe: Recipe, folder: Path) -> IdSpace:
    policy = locate_policy(recipe.dst, folder, recipe)
    with blamed_on(recipe, "dst"):
        plain = IdSpace(policy, recipe.ids)
    for name in (*recipe.fold, *recipe.fold.values(), *recipe.stuff):
        with blamed_on(recipe, name):
            plain.category(name)
    with blamed_on(recipe, "fold"):
        return IdSpace(plain.policy, recipe.ids, recipe.fold, recipe.stuff)


def _open(
    spec: RecipeSource,
    found: Input,
    folder: Path,
    target: IdSpace,
    max_size: int | None,
    with_locked_keys: Callable[[list[FrameRef]], list[FrameRef]],
) -> Part:
    reading = spec.model_copy(update={"relabels": [str(locate(text, folder, spec)) for text in spec.relabels]})
    with blamed_on(spec):
        return open_part(
            found,
            None,
            target,
            split=spec.splits,
            ignore=spec.ignore,
            max_size=max_size,
            reading=reading,
            in_recipe=with_locked_keys,
        )


def _usual_name(spec: RecipeSource, found: Input) -> str:
    with blamed_on(spec):
        return input_name(found).replace(".", "p")


def _with_objects(selection: Selection, originals: dict[str, str]) -> list[Part]:
    parts = list(_parts(selection, originals))
    with blamed_on(selection.spec, "objects"):
        return with_derived_objects(parts, selection.spec.objects)


def _notes(selection: Selection) -> dict[str, int]:
    """Returns a source's notes. Of the frames that its reader put in train, only those that are still there count."""
    notes = selection.part.info.notes | selection.notes
    if ALL_TRAIN in notes:
        notes[ALL_TRAIN] = min(notes[ALL_TRAIN], sum(not ref.split_is_stated for ref in selection.train()))
    return {note: count for note, count in notes.items() if count or note != ALL_TRAIN}


def _parts(selection: Selection, originals: dict[str, str]) -> Iterator[Part]:
    """Yields the chosen frames under their keys in the mix, as a part for each original dataset."""
    whole, spec, name = selection.part, selection.spec, selection.name
    amounts = {"fraction": spec.fraction, "repeat": spec.repeat, "holdout": selection.holdout}
    options = whole.info.options | {key: float(value) for key, value in amounts.items() if value}
    if spec.count is not None:
        options["count"] = spec.count
    options |= {key: value for key in ("every", "without", "objects") if (value := getattr(spec, key))}
    options |= {} if spec.scored else {"scored": False}
    info = replace(whole.info, options=options, notes=_notes(selection))
    info.relabelled = count_relabels(selection.refs)
    is_mix = whole.folder and len(whole.folder.info.sources) > 1
    if is_mix and spec.terms:
        raise spec.error(f"{name} is a mix. State `terms` for each of its sources, in the recipe that made it.")
    chosen = {ref.key for ref in selection.refs}
    others = [ref for ref in (*whole.refs, *whole.others) if ref.key not in chosen]

    def in_mix(ref: FrameRef) -> FrameRef:
        return ref._replace(key=f"{name}-{ref.key}", origin=ref.origin or FrameOrigin(name, ref.key))

    def leak_in_mix(leak: Leak) -> Leak:
        owner = leak.other_source or name
        return Leak(in_mix(leak.frame), leak.other._replace(key=f"{owner}-{leak.other.key}"), leak.same, owner)

    for part in Part(whole.pipeline, selection.refs, info, others, [*whole.leaks, *selection.leaks]).by_origin():
        refs = []
        for ref in part.refs:
            refs.append(first := in_mix(ref))
            for number in range(2, selection.times.get(ref.key, 1) + 1):
                refs.append(first._replace(key=repeat_key(first.key, number)))
                originals[refs[-1].key] = first.key
        refs.sort(key=frame_order)
        own = replace(part.info, name=f"{name}-{part.name}" if is_mix else name, within=name if is_mix else "")
        own.options = options | {"splits": list(dict.fromkeys(ref.split for ref in refs))}
        own.terms = restated(own.terms, "dataset", spec.terms) if spec.terms else own.terms
        pipeline = dataclasses.replace(part.pipeline, renamed="" if own.name == part.name else own.name)
        yield Part(pipeline, refs, own, list(map(in_mix, part.others)), list(map(leak_in_mix, part.leaks)))


def _check_prefixes(specs: list[RecipeSource], parts: list[Part]) -> None:
    """Raises unless the prefix of every key names its own source and no other."""
    for number, (spec, part) in enumerate(zip(specs, parts, strict=True)):
        if part.name.casefold() in (other.name.casefold() for other in parts[:number]):
            raise spec.error(f"two sources are called '{part.name}'. Give each a `name` of its own.")
        longer = tuple(f"{other.name}-" for other in parts if other.name.startswith(f"{part.name}-"))
        if key := next((ref.key for ref in part.refs if ref.key.startswith(longer)), None):
            raise spec.error(f"the key '{key}' reads like another source's. Give this source another `name`.")
