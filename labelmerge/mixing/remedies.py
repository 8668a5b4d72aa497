"""Proposes changes to a recipe, and keeps those that a trial shows to remove a contradiction."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from labelmerge.mixing.conflicts import Changes, Contradiction, Kind, Training

Proposal = Callable[[Training, Contradiction], Changes]


def remedies(training: Training, found: Contradiction) -> Iterator[Changes]:
    """Yields the changes that each remove a contradiction and bring no new one."""
    proposals: dict[Kind, list[Proposal]] = {
        "hidden": [_fold_and_ignore_the_rest, _ignore, _leave_out],
        "crowd": [_stuff, _ignore],
        "background": [_stuff, _leave_out],
        "unpainted": [],
    }
    for propose in proposals[found.kind]:
        changes = propose(training, found)
        if _removes(training, changes, found) and not _brings_new(training, changes):
            yield changes


def settle(training: Training, is_open: Callable[[Contradiction], bool], per_source: bool) -> Training:
    """Returns the training after changes that remove as many of the open contradictions as can be removed.

    Folds come first, since they lose no pixel. What one change brings about is then removed in its turn. Unless
    `per_source`, only the keys that hold for all sources change.
    """
    after = _settled(training, is_open, per_source)
    if after.changes.left_out == training.changes.left_out:
        return after
    # Classes may have been given up for the sake of sources that were left out afterwards.
    return settle(training.changed(Changes(left_out=after.changes.left_out)), is_open, per_source)


def _settled(training: Training, is_open: Callable[[Contradiction], bool], per_source: bool) -> Training:
    steps: list[tuple[set[Kind], Proposal]] = [
        ({"background"}, _leave_out_without_objects),
        ({"hidden"}, _fold),
        ({"hidden"}, _fold_and_ignore_the_rest),
        ({"crowd", "background"}, _stuff),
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
                    changes = propose(training, found) if found.kind in kinds and is_open(found) else Changes()
                    # Such a source is of no use, even if others lack the class too.
                    is_useless = propose is _leave_out_without_objects and changes.left_out
                    if is_useless or _removes(training, changes, found):
                        training = training.changed(changes)
        if training is before:
            return training


def _removes(training: Training, changes: Changes, found: Contradiction) -> bool:
    """Whether changes remove a contradiction, and not by teaching nothing of its class or leaving a detector idle."""
    if changes == Changes():
        return False
    after = training.changed(changes)
    if any(one.kind == found.kind for one in after.about(found.name)):
        return False
    # The sources of a converted mix share their keys in the recipe, so a culprit's key may hit a supplier too.
    is_taught = any(after.taught(source, x) for source in after.remaining for x in found.suppliers.get(source, ()))
    return is_taught and (not after.for_detector or any(map(after.lists_objects, after.remaining)))


def _brings_new(training: Training, changes: Changes) -> bool:
    """Whether changes set a source against others on a class where it agreed before."""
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

    return not disputes(after.contradictions) <= disputes(training.contradictions)


def _fold(training: Training, found: Contradiction) -> Changes:
    """Folds a class, and those that it is taught as, into the broadest of them that it is a kind of.

    A class that is no kind of that one stays as it is.
    """
    if not (written := training.target.category(found.name)):
        return Changes()
    classes: list[str | None] = [written.name]
    for source, labels in found.culprits.items():
        home = source.home(found.name)
        classes += [training.written(source, label) for label in ([home] if home and home in labels else labels)]
    group = [name for name in dict.fromkeys(classes) if name]
    ends = [name for name in group if name == written.name or name in training.broader[written.name]]
    folds = ({name: end for name in group if end in training.broader[name]} for end in ends)
    return Changes(fold=max(folds, key=len))


def _fold_and_ignore_the_rest(training: Training, found: Contradiction) -> Changes:
    fold = _fold(training, found)
    rest = [one for one in training.changed(fold).about(found.name) if one.kind == found.kind]
    return fold | _ignore(training, rest[0]) if fold.fold and rest else fold


def _stuff(training: Training, found: Contradiction) -> Changes:
    return Changes(stuff=(found.name,))


def _ignore(training: Training, found: Contradiction) -> Changes:
    if found.to_detector:  # ignored objects are background to it
        return Changes()
    pairs = ((source.in_recipe, label.ignore_as) for source, labels in found.culprits.items() for label in labels)
    return Changes(ignore=frozenset((source, label) for source, label in pairs if label))


def _leave_out(training: Training, found: Contradiction) -> Changes:
    if not found.to_detector:  # masks can ignore a label and keep the rest of the frame
        return Changes()
    return Changes(left_out=frozenset(source.in_recipe for source in found.culprits))


def _leave_out_without_objects(training: Training, found: Contradiction) -> Changes:
    """Leaves out the sources that give a detector nothing but background."""
    useful = {source.in_recipe for source in training.sources if training.lists_objects(source)}
    return Changes(left_out=frozenset(source.in_recipe for source in found.culprits) - useful)
