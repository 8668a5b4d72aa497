"""Proposes changes to a recipe, and keeps those that a trial shows to remove a contradiction."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import filterfalse
from operator import or_

from labelmerge.mixing.conflicts import ConflictKind, Contradiction, RecipeChanges, TrainingSetup
from labelmerge.mixing.kinship import holds_cycles, is_human, is_road_user
from labelmerge.mixing.object_losses import classes_lost
from labelmerge.mixing.train_labels import TrainSource

Proposal = Callable[[TrainingSetup, Contradiction], RecipeChanges]

_FOR_STUFF: set[ConflictKind] = {"crowd", "background", "parts", "extra"}
"""The kinds of conflict that end when their class is made stuff."""


def remedies(training: TrainingSetup, found: Contradiction) -> Iterator[RecipeChanges]:
    """Yields the changes that each remove a contradiction without causing a new one."""
    proposals: dict[ConflictKind, list[Proposal]] = {
        "hidden": [_fold_and_ignore_the_rest, _ignore, _leave_out],
        "crowd": [_stuff, _ignore],
        "background": [derive_objects, keep_trusted_frames, _out_of_val, _stuff, _leave_out],
        "unpainted": [],
        "parts": [_stuff, _leave_out],
        "extra": [_stuff, _leave_out],
    }
    for changes in _distinct(propose(training, found) for propose in proposals[found.kind]):
        if _removes(training, changes, found) and not _brings_new(training, changes):
            yield changes


def applied_throughout(
    training: TrainingSetup, found: Sequence[Contradiction], propose: Proposal
) -> tuple[RecipeChanges, list[str]]:
    """Applies one kind of remedy to as many contradictions as possible. Returns the changes and the settled classes."""
    changes, names = RecipeChanges(), list[str]()
    for one in found:
        if _removes(training.changed(changes), more := propose(training.changed(changes), one), one):
            changes, names = changes | more, [*names, one.name]
    return changes, names


def _distinct(proposed: Iterable[RecipeChanges]) -> list[RecipeChanges]:
    every = list(proposed)
    return [changes for number, changes in enumerate(every) if changes not in every[:number]]


def settle(training: TrainingSetup, is_open: Callable[[Contradiction], bool], per_source: bool) -> TrainingSetup:
    """Returns the training after changes that remove as many of the open contradictions as can be removed.

    Folds come first, since they lose no pixel. A contradiction that one change causes is then removed in its turn.
    Without `per_source`, only the keys that apply to all sources change. A detector gives up sources in place of
    classes, or the reverse, where it loses less by that.
    """
    start, best = training, _settled_anew(training, is_open, per_source)
    while per_source and training.for_detector:
        for spared, trial in _trials(training, start, best, is_open):
            if _is_better(training, trial, best, is_open):
                start, best = spared, trial
                break
        else:
            break
    return best


def _trials(
    training: TrainingSetup, start: TrainingSetup, best: TrainingSetup, is_open: Callable[[Contradiction], bool]
) -> Iterator[tuple[TrainingSetup, TrainingSetup]]:
    """Yields `start` without some more frames or a class, each time with the setup that settles what is then left.

    Sparing one class may only shift the loss to another. The frames that spare that one are then given up too.
    """
    for changes in _sparing(training, best, _given_up(best)):
        spared, tried, ways = start, set(_given_up(best)), [changes]
        while ways:
            spared = spared.changed(ways[0])
            yield spared, (trial := _settled_anew(spared, is_open, per_source=True))
            instead = [name for name in _given_up(trial) if name not in tried]
            tried.update(instead[:1])
            ways = _sparing(training, trial, instead[:1])
    for changes in _sparing_frames(training, start, best, is_open):
        yield start.changed(changes), _settled_anew(start.changed(changes), is_open, per_source=True)


def _sparing_frames(
    training: TrainingSetup, start: TrainingSetup, best: TrainingSetup, is_open: Callable[[Contradiction], bool]
) -> list[RecipeChanges]:
    """Returns the classes to make stuff in place of the frames that `best` gives up. The cheapest come first."""
    if best.sides == start.sides:
        return []
    found = (x for x in start.contradictions if x.kind in _FOR_STUFF and is_open(x) and x.name not in _given_up(best))
    ways = [way for one in found if _removes(start, way := _stuff(start, one), one)]
    leaving = RecipeChanges(left_out=best.changes.left_out, unscored=best.changes.unscored)
    return _cheaper_than(training, ways, training.changed(leaving))


def _given_up(setup: TrainingSetup) -> list[str]:
    return list(dict.fromkeys([*setup.changes.stuff, *setup.changes.fold]))


def _sparing(training: TrainingSetup, settled: TrainingSetup, names: Iterable[str]) -> list[RecipeChanges]:
    """Returns, for each of these classes, the frames to give up in its place. The cheapest come first."""
    changes, ways = settled.changes, []
    for name in names:
        # A class may have been given up only for what was folded into it.
        folded = (old for old, new in changes.fold.items() if new == name)
        found = [*training.about(name), *(x for old in folded for x in training.about(old) if x.kind == "hidden")]
        leaving = (_leaving(x, x.culprits) for x in found if x.to_detector and x.kind != "unpainted")
        ways.append(reduce(or_, leaving, RecipeChanges()))
    return _cheaper_than(training, ways, settled)


def _cheaper_than(
    training: TrainingSetup, ways: Iterable[RecipeChanges], settled: TrainingSetup
) -> list[RecipeChanges]:
    costs = [(classes_lost(training, training.changed(way)), way) for way in _distinct(ways) if way != RecipeChanges()]
    limit = classes_lost(training, settled) if costs else 0
    return [way for cost, way in sorted(costs, key=lambda pair: pair[0]) if cost < limit]


def _is_better(
    training: TrainingSetup, trial: TrainingSetup, best: TrainingSetup, is_open: Callable[[Contradiction], bool]
) -> bool:
    """Tells whether a trial loses less than the best so far, keeps train and val, and settles as much."""
    sides, best_sides = ({side for own in setup.sides.values() for side in own} for setup in (trial, best))
    if sides < best_sides or round(classes_lost(training, trial) - classes_lost(training, best), 6) >= 0:
        return False
    left, best_left = ({x.name for x in setup.contradictions if is_open(x)} for setup in (trial, best))
    return left <= best_left


def _settled_anew(training: TrainingSetup, is_open: Callable[[Contradiction], bool], per_source: bool) -> TrainingSetup:
    after = _settled(training, is_open, per_source)
    leaving = RecipeChanges(left_out=after.changes.left_out, unscored=after.changes.unscored)
    if (leaving.left_out, leaving.unscored) == (training.changes.left_out, training.changes.unscored):
        return after
    # Classes may have been given up for the sake of sources that were left out afterwards.
    return _settled_anew(training.changed(leaving), is_open, per_source)


def _settled(training: TrainingSetup, is_open: Callable[[Contradiction], bool], per_source: bool) -> TrainingSetup:
    steps: list[tuple[set[ConflictKind], Proposal]] = [
        ({"background"}, _leave_out_without_objects),
        ({"hidden"}, _fold),
        ({"hidden"}, _fold_and_ignore_the_rest),
        ({"background"}, _out_of_val_if_untrained),
        (_FOR_STUFF, _stuff),
        ({"hidden"}, _ignore),
        ({"hidden", "background"}, _leave_out),
    ]
    steps = [(kinds, propose) for kinds, propose in steps if per_source or propose in (_fold, _stuff)]
    while True:
        before = training
        for kinds, propose in steps:
            for name in dict.fromkeys(found.name for found in training.contradictions if found.kind in kinds):
                # An earlier change may have settled this one, or some of its culprits.
                for found in training.about(name):
                    changes = propose(training, found) if found.kind in kinds and is_open(found) else RecipeChanges()
                    # A source without any objects is of no use to a detector, even if other sources lack the class too.
                    is_useless = propose is _leave_out_without_objects and changes != RecipeChanges()
                    if is_useless or _removes(training, changes, found):
                        training = training.changed(changes)
        if training is before:
            return training


def _removes(training: TrainingSetup, changes: RecipeChanges, found: Contradiction) -> bool:
    """Tells whether changes remove a contradiction, and still teach its class and give a detector some objects."""
    if changes == RecipeChanges():
        return False
    after = training.changed(changes)
    if any(one.kind == found.kind for one in after.about(found.name)):
        return False
    # The sources of a converted mix share their keys in the recipe, so a culprit's key may hit a supplier too.
    is_taught = any(after.taught(source, x) for source in after.sides for x in found.suppliers.get(source, ()))
    is_idle = after.for_detector and training.remaining and not any(map(after.lists_objects, after.remaining))
    return is_taught and not is_idle


def _brings_new(training: TrainingSetup, changes: RecipeChanges) -> bool:
    """Tells whether changes make a source contradict others on a class where it agreed before."""
    if not changes.fold and not training.for_detector:
        return False
    after = training.changed(changes)

    def disputes(found: list[Contradiction]) -> set[tuple[str, str, str]]:
        # Objects are compared by the class that they are written as.
        return {
            (x.name if x.kind == "hidden" else changes.fold.get(x.name, x.name), x.kind, source.name)
            for x in found
            for source in x.culprits
        }

    known, checked = disputes(training.contradictions), set[str]()
    for name in filterfalse(checked.__contains__, training.classes_at_risk(after)):
        checked.add(name)
        if not disputes(after.about(name)) <= known:
            return True
    return False


def _fold(training: TrainingSetup, found: Contradiction) -> RecipeChanges:
    """Folds a class, and those that it is taught as, into the broadest of them that it is a kind of.

    A class that is no kind of that one stays as it is. A class that holds cycles is never folded into people.
    """
    if not (written := training.target.category(found.name)):
        return RecipeChanges()
    classes: list[str | None] = [written.name]
    for source, labels in found.culprits.items():
        main = source.main_host(found.name)
        classes += [training.written(source, label) for label in ([main] if main and main in labels else labels)]
    group = [name for name in dict.fromkeys(classes) if name]
    ends = [name for name in group if name == written.name or name in training.broader[written.name]]
    target = training.target

    def fits(name: str, end: str) -> bool:
        return end in training.broader[name] and not (is_human(target, end) and holds_cycles(target, name))

    folds = ({name: end for name in group if fits(name, end)} for end in ends)
    return RecipeChanges(fold=max(folds, key=len))


def _fold_and_ignore_the_rest(training: TrainingSetup, found: Contradiction) -> RecipeChanges:
    fold = _fold(training, found)
    rest = [one for one in training.changed(fold).about(found.name) if one.kind == found.kind]
    return fold | _ignore(training, rest[0]) if fold.fold and rest else fold


def _stuff(training: TrainingSetup, found: Contradiction) -> RecipeChanges:
    return RecipeChanges(stuff=(found.name,))


def _ignore(training: TrainingSetup, found: Contradiction) -> RecipeChanges:
    if found.to_detector:  # a detector would learn ignored objects as background
        return RecipeChanges()
    pairs = ((source.in_recipe, label.ignore_as) for source, labels in found.culprits.items() for label in labels)
    return RecipeChanges(ignore=frozenset((source, label) for source, label in pairs if label))


def _leave_out(training: TrainingSetup, found: Contradiction) -> RecipeChanges:
    if not found.to_detector:  # masks can ignore a label and keep the rest of the frame
        return RecipeChanges()
    return _leaving(found, found.culprits)


def _leaving(found: Contradiction, sources: Iterable[TrainSource]) -> RecipeChanges:
    """Takes each source out of train, out of val or out of both, as far as it is at fault there."""
    pairs = [(source.in_recipe, side) for source in sources for side in found.sides_of(source)]
    left_out, unscored = (frozenset(name for name, side in pairs if side == wanted) for wanted in ("train", "val"))
    return RecipeChanges(left_out=left_out, unscored=unscored)


def _out_of_val(training: TrainingSetup, found: Contradiction) -> RecipeChanges:
    return _leaving(found, (source for source in found.culprits if "train" not in found.sides_of(source)))


def _out_of_val_if_untrained(training: TrainingSetup, found: Contradiction) -> RecipeChanges:
    """Gives up val frames rather than a class, unless that would leave none."""
    changes = _out_of_val(training, found)
    return changes if any("val" in sides for sides in training.changed(changes).sides.values()) else RecipeChanges()


def derive_objects(training: TrainingSetup, found: Contradiction) -> RecipeChanges:
    """Proposes to make objects of a class's regions, except for people and vehicles, which touch too often."""
    if is_road_user(training.target, found.name):
        return RecipeChanges()
    pairs = frozenset((source.in_recipe, found.name) for source in found.culprits if source.paints_all_of(found.name))
    return RecipeChanges(derived=pairs)


def keep_trusted_frames(training: TrainingSetup, found: Contradiction) -> RecipeChanges:
    """Proposes to keep only the frames whose masks show nothing of a class, if a sample has such frames."""

    def has_some(source: TrainSource) -> bool:
        names = [found.name, *(name for own, name in training.changes.without if own == source.in_recipe)]
        # A `count` may exceed the frames that are left, and the sources of a converted mix share their filters.
        is_free = not source.part.info.options.get("count") and not source.part.info.within
        return is_free and source.paints_all_of(found.name) and source.sample.share_without(names) > 0

    return RecipeChanges(
        without=frozenset((source.in_recipe, found.name) for source in filter(has_some, found.culprits))
    )


def _leave_out_without_objects(training: TrainingSetup, found: Contradiction) -> RecipeChanges:
    """Leaves out the sources that give a detector nothing but background."""
    useful = {source.in_recipe for source in training.sources if training.lists_objects(source)}
    return _leaving(found, (source for source in found.culprits if source.in_recipe not in useful))
