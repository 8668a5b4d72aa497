"""Follows a dataset's labels through every conversion that its frames have been through."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from labelmerge.policy import Label, Projection, Route
from labelmerge.policy.catalog import STREET, load_policy
from labelmerge.policy.riders import extent
from labelmerge.policy.schema import SplitRule

ROAD_USERS = frozenset({"person", "rider", "car", "truck", "bus", "motorcycle", "bicycle"})
"""The things that every street has."""

Origins = dict[int, list[tuple[int, str | None]]]
"""The original labels that a folder's label was made from, by its id. Each has the guess of a split rule, if any."""


class History(Projection):
    """Projects labels through earlier targets, which decide a label's class but do not change what it may be.

    For example, Mapillary's markings, converted to Cityscapes and then to WD2, are road and may be markings.
    """

    def __init__(self, steps: Sequence[Projection]) -> None:
        super().__init__(steps[0].source, steps[-1].target, steps[0].ignore)
        self.steps = list(steps)

    def route(
        self, label: int, relabel: str | None = None, guess: str | None = None, lacks: frozenset[str] = frozenset()
    ) -> Route:
        direct = super().route(label, relabel, guess, lacks)
        if len(self.steps) == 1:
            return direct
        taken = self.steps[-1].route(self.last_label(label, relabel, guess).id)
        if taken.category is None:
            return direct if direct.category is None else taken
        candidates = direct.candidates | {taken.value}
        return replace(direct, category=taken.category, value=taken.value, label=taken.label, candidates=candidates)

    def last_label(self, label: int, relabel: str | None = None, guess: str | None = None) -> Label:
        """Returns the label that these pixels have in the input of the last conversion."""
        current = self.source.by_id[label]
        for step, _ in pairwise(self.steps):
            current = step.target.labels[step.route(current.id, relabel, guess).value]
            relabel = guess = None
        return current

    def open_splits(self) -> list[tuple[Label, SplitRule]]:
        return self.steps[0].open_splits()

    def __reduce__(self) -> tuple[Any, ...]:
        return History, (self.steps,)


class _Onward(Projection):
    """Projects a folder onward, without giving some labels a class that their original labels would not have got.

    The folder's masks hold one class for a label that may be several. Only the original label tells the others.
    """

    def __init__(self, plain: Projection, origins: Origins, direct: Projection) -> None:
        super().__init__(plain.source, plain.target, plain.ignore)
        self._arguments = plain, origins, direct
        self._origins, self._direct = origins, direct
        self._adjusted: dict[tuple[int, str | None, frozenset[str]], Route] = {}

    def route(
        self, label: int, relabel: str | None = None, guess: str | None = None, lacks: frozenset[str] = frozenset()
    ) -> Route:
        route = super().route(label, relabel, guess, lacks)
        if relabel or route.category is None or label not in self._origins:
            return route
        if (key := (label, guess, lacks)) not in self._adjusted:
            self._adjusted[key] = self._by_origins(label, route, lacks)
        return self._adjusted[key]

    def _by_origins(self, label: int, route: Route, lacks: frozenset[str]) -> Route:
        direct = [self._direct.route(origin, None, first_guess, lacks) for origin, first_guess in self._origins[label]]
        if all(one.value == route.value for one in direct):
            return replace(route, is_part=route.is_part and any(one.is_part for one in direct))
        sets = [one.candidates for one in direct]
        candidates = frozenset().union(route.candidates, *sets) if all(sets) else frozenset()
        undecided = replace(route, category=None, value=self.target.ignore, label=self.target.taxonomy.void)
        meant = route.meant.union(*(one.meant for one in direct))
        return replace(undecided, candidates=candidates, meant=meant, is_part=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Onward, self._arguments


def next_step(earlier: Sequence[Projection], step: Projection) -> Projection:
    """Returns `step`, adjusted for frames that have already been through the conversions in `earlier`."""
    if not earlier:
        return step
    stored = History(earlier)
    origins = _origins(stored)
    direct = History([*earlier[:-1], Projection(earlier[-1].source, step.target, masks=False)])
    if step.source.parent or not step.source.has_kinds:  # unlike street, such a target merges classes on purpose
        origins = {x: own for x, own in origins.items() if any(_is_misled(one, step, x, direct) for one, _ in own)}
    return _Onward(step, origins, direct) if origins else step


def _origins(stored: Projection) -> Origins:
    origins: Origins = {}
    for label, guess in stored.cases():
        route = stored.route(label.id, guess=guess)
        if route.category and route.category.name == route.label.name:  # what a recipe folded stays so
            origins.setdefault(route.label.id, []).append((label.id, guess))
    return origins


def _is_misled(origin: int, step: Projection, label: int, direct: Projection) -> bool:
    """Tells whether the road users of an original label would become objects of another sort, through a folder's label.

    A broader class is no other sort: a rider may become a person, which `mix` reports as a hidden class.
    """
    source, target, route = direct.source, step.target.taxonomy, step.route(label)
    own = source.unified_class(name := source.by_id[origin].name).name
    if not route.category or not (own in ROAD_USERS or extent(source, name)):
        return False
    if route.is_part or not (right := direct.route(origin).category):
        return True
    if right == route.category or extent(source, name) == extent(target, route.category.name) == "rider":
        return False
    given, street = target.unified_class(route.category.name).name, load_policy(STREET)
    return not (street.find(own) and given in street.broader(own))


def crowd_classes(projection: Projection, with_instances: Collection[str], absent: Collection[str] = ()) -> list[str]:
    """Returns the target's thing classes that come only from labels without instances. `absent` labels are skipped."""
    routes = {label.name: projection.route(label.id) for label in projection.source if label.name not in absent}
    with_objects = {route.value for name, route in routes.items() if name in with_instances and not route.is_part}
    crowds = {route.value for route in routes.values()} - with_objects
    return [c.name for c in projection.target.categories.values() if c.id in crowds and c.thing and not c.single]
