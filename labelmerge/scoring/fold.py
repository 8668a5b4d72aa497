"""Scores a prediction only as finely as the ground truth was labelled."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from labelmerge.core.dataset_info import SourceInfo
from labelmerge.core.ego import EGO, ego_labels, ego_routes
from labelmerge.core.history import History, next_step
from labelmerge.core.misplaced import unscorable_things
from labelmerge.core.unboxed import unboxed_things
from labelmerge.errors import UsageError
from labelmerge.policy import Category, IdSpace, Label, Projection, Route, Taxonomy
from labelmerge.policy.coverage import partial_labels
from labelmerge.policy.projection import label_projection
from labelmerge.scoring.classes import Classes, IdTable, ScoredAs, same_space, value_table


class _Diverted(NamedTuple):
    label: Label
    held: Category
    """The ground truth's class that holds the source's label."""
    scored: Category | None
    """The class that `held` is scored as."""
    direct: Category | None
    """The class that the label would be scored as, had it not been converted first."""


@dataclass(frozen=True)
class TruthLimits:
    """Describes what one source's ground truth can tell apart, after its conversion by `projection`."""

    projection: Projection
    unsupplied: frozenset[str] = frozenset()
    """The target's classes that the source cannot label."""
    relabelled: frozenset[str] = frozenset()
    """The classes that relabels gave the source."""
    splits: bool = True
    info: SourceInfo | None = field(default=None, compare=False)
    """The source's record, or None if the ground truth has only a list of categories."""

    @classmethod
    def of_source(cls, info: SourceInfo, target: IdSpace) -> TruthLimits:
        """Returns the limits of a source whose frames are in `target`, after any number of conversions."""
        return cls(
            info.history(target), frozenset(info.unsupplied), info.relabel_classes, info.resolved_by_context, info
        )

    @classmethod
    def of_values(cls, projection: Projection, values: Collection[int]) -> TruthLimits:
        """Returns the limits of a ground truth with just these ids of the target, and no relabels or split rules."""
        lacking = (c.name for value, c in projection.target.categories.items() if value not in values)
        return cls(projection, frozenset(lacking), splits=False)

    def unscored(self, space: IdSpace) -> list[str]:
        """Returns the classes of `space` that the source cannot label."""
        stored, onward = self.projection.target, value_table(self.projection.target, space)
        supplied = {onward[value] for value, c in stored.categories.items() if c.name not in self.unsupplied}
        return [category.name for value, category in space.categories.items() if value not in supplied]

    def unboxed(self, space: IdSpace) -> list[str]:
        """Returns the things of `space` of which the source lists no objects, only some, or others as well."""
        stored, onward = self.projection.target, value_table(self.projection.target, space)
        boxed = {onward[value] for value in stored.things if stored.categories[value].name not in self.unsupplied}
        lacking = set[str]()
        if info := self.info:
            lacking = set(info.unboxed if same_space(stored, space) else self.gaps(space))
            lacking |= unscorable_things(self._history(info, space), info.objects or (), info.relabel_classes)
            lacking.update(x.direct.name for x in self._diverted(space) if x.direct and x.label.thing)
        return [
            c.name for value, c in space.categories.items() if c.thing and (value not in boxed or c.name in lacking)
        ]

    def gaps(self, space: IdSpace) -> dict[str, list[str]]:
        """Returns the result of `unboxed_things` for the source in `space`."""
        return unboxed_things(self.info, self._history(self.info, space)) if self.info else {}

    def _history(self, info: SourceInfo, space: IdSpace) -> History:
        """Returns the projection from the source's own labels through the ground truth to `space`."""
        history = info.history(stored := self.projection.target)
        if same_space(stored, space):
            return history
        last = next_step(history.steps, Projection(stored.taxonomy, space), info.first_relabel_classes)
        return History([*history.steps, last])

    def wrongly_merged(self, space: IdSpace) -> dict[str, list[str]]:
        """Returns the ground truth's things that hold labels which a model of `space` rightly calls otherwise.

        Each comes with the source's names for those labels. Built-in policies meet by their official tables.
        """
        stored, found = self.projection.target, dict[str, list[str]]()
        is_official = stored.policy.built_in and space.policy.built_in and not stored.fold
        for label, held, scored, _ in () if is_official else self._diverted(space):
            if scored and stored.taxonomy[held.name].thing:
                found.setdefault(held.name, []).append(label.name)
        return found

    def _diverted(self, space: IdSpace) -> Iterator[_Diverted]:
        """Yields the labels that get another class of `space` through the ground truth than directly.

        A class of `space` that is hidden altogether does no harm, since it is scored as the class that holds it.
        """
        source, stored = self.projection.source, self.projection.target
        if same_space(stored, space):
            return
        onward, direct, hidden = value_table(stored, space), Projection(source, space), self.unscored(space)
        for label in source:
            if held := self._route(label).category:
                scored, own = space.categories.get(onward[held.id]), direct.route(label.id).category
                if scored != own and not (own and own.name in hidden):
                    yield _Diverted(label, held, scored, own)

    def without_instances(self, space: IdSpace) -> list[str]:
        """Returns the classes of `space` that the source labels only as stuff or crowds, or not at all."""
        stored, onward = self.projection.target, value_table(self.projection.target, space)
        lacking = self.unsupplied.union(self.info.crowds if self.info else ())
        given = {onward[value] for value in stored.things if stored.categories[value].name not in lacking}
        return [category.name for value, category in space.categories.items() if value not in given]

    @property
    def has_sets(self) -> bool:
        """Tells whether some of the source's labels say only "one of these classes"."""
        routes = [*map(self._route, self.projection.source), *ego_routes(self.projection)]
        return any(route.candidates and not route.category for route in routes)

    def fold(self, taxonomy: Taxonomy, space: IdSpace, classes: Classes) -> dict[str, ScoredAs]:
        """Returns what each predicted label of `taxonomy` is scored as, by name. `classes` have the ids of `space`.

        A label that the ground truth cannot give becomes the source's label that holds it, and is then converted as the
        ground truth was. Cityscapes has no road markings, so a predicted marking counts as road. It is also right on
        any other label that may hold it: a pickup is a truck in Cityscapes, but many are labelled car.
        """
        source, stored = self.projection.source, self.projection.target
        onward = value_table(stored, space)

        def position(route: Route) -> int:
            supplied = route.category and route.category.name not in self.unsupplied
            return classes.position(onward[route.value]) if supplied else classes.void

        direct = Projection(taxonomy, stored)
        back, forth = label_projection(taxonomy, source), label_projection(source, taxonomy)
        # The ground truth may get a part of a class by elimination. Only `unsupplied` tells whether it does.
        given = self._labels_given(forth) | (taxonomy.own_classes & stored.taxonomy.own_classes)
        if taxonomy == stored.taxonomy:  # a class is given too if one that was folded into it is
            given |= {new for old, new in stored.fold.items() if old in given}
        holders = self._holders(forth, position)

        lacking, lost = self.unscored(space), self._lost_in_folders()
        without_score = {classes.position(value) for value, c in space.categories.items() if c.name in lacking}
        into_space = None if same_space(stored, space) else Projection(taxonomy, space)
        folded = {}
        for label in taxonomy:
            route, right_on = direct.route(label.id), set[int]()
            is_unsupplied = route.category and route.category.name in self.unsupplied
            if route.value not in lost and (label.name not in given or is_unsupplied):
                right_on = holders[label.name]
                if holder := source.find(back.route(label.id).label.name):
                    route = self._route(source.void if holder in partial_labels(source) else holder)
            own = position(route)
            # A label that merges stored classes has no single one of them, but it has a class of `space`.
            wanted = into_space.route(label.id).category if into_space and label.name in given else None
            if wanted and wanted.name in lacking:
                right_on = right_on | holders[label.name]
            elif wanted:
                own, right_on = classes.position(wanted.id), right_on | {own}
            named = classes.position(onward[direct.route(label.id).value])
            unscored = named if named != classes.void and (own == classes.void or named in without_score) else None
            folded[label.name] = ScoredAs(own, label.thing, False, frozenset(right_on - {own, classes.void}), unscored)
        return folded

    def _holders(self, forth: Projection, position: Callable[[Route], int]) -> dict[str, set[int]]:
        """Returns, for each predicted label, the positions of the source's labels that may hold it."""
        holders = defaultdict(set)
        for label in forth.source:
            for value in forth.route(label.id).candidates:
                holders[forth.target.labels[value].name].add(position(self._route(label)))
        for label_id in ego_labels(forth) - ego_labels(self.projection):  # in its own labels, a bonnet stays a car
            holders[forth.route(label_id, relabel=EGO).label.name].add(position(self.projection.route(label_id)))
        return holders

    def _lost_in_folders(self) -> set[int]:
        """Returns the ids of the classes that only the direct conversion would give. No other label holds those."""
        if not (self.info and self.info.earlier):
            return set()
        source, stored = self.projection.source, self.projection.target
        direct = Projection(source, stored, masks=False)
        found = {one.id for label in source if (one := direct.route(label.id).category) and one.name in self.unsupplied}
        return found - {self._route(label).value for label in source}

    def _route(self, label: Label) -> Route:
        return self.projection.route(label.id)

    def _labels_given(self, forth: Projection) -> set[str]:
        """Returns the predicted labels that the source's pixels would get in a conversion."""
        source = forth.source
        routes = [forth.route(label.id) for label in source]
        for name in self.relabelled:
            with suppress(UsageError):  # one of the target's own classes, which the predictions cannot have
                routes.append(forth.route(source.void.id, relabel=name))
        if self.splits:
            routes += [forth.route(x.id, guess=rule.into) for x, rule in forth.open_splits()]
        return {route.label.name for route in routes} | {forth.target.taxonomy.void.name}


def by_id(folded: Mapping[str, ScoredAs], labels: Mapping[int, Label]) -> IdTable:
    """Returns the table for files that give the labels these ids. `labels` also decide which have instances."""
    return {value: folded[label.name]._replace(thing=label.thing) for value, label in labels.items()}
