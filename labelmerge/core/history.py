"""Follows a dataset's labels through every conversion that its frames have been through."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

from labelmerge.policy import Label, Projection, Route, Taxonomy
from labelmerge.policy.riders import extent
from labelmerge.policy.schema import SplitRule

ROAD_USERS = frozenset({"person", "rider", "car", "truck", "bus", "motorcycle", "bicycle"})
"""The things that every street has."""


class Origin(NamedTuple):
    """Describes one sort of segment of the original dataset, by the first arguments of `Projection.route`."""

    label: int
    relabel: str | None = None
    guess: str | None = None


class _Rival(NamedTuple):
    """Holds one origin of a folder's label, and the projection by which it would skip the folder."""

    origin: Origin
    direct: Projection
    is_crowd: bool
    """Whether the folder has it only as crowds, because it is a part of the label's objects."""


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
        hard = replace(direct, category=taken.category, value=taken.value, label=taken.label)
        return replace(hard, candidates=candidates, is_part=direct.is_part or taken.is_part)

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

    The folder holds one class for a label that may be several. Only the original labels tell the others.
    """

    def __init__(self, plain: Projection, rivals: Mapping[int, list[_Rival]]) -> None:
        super().__init__(plain.source, plain.target, plain.ignore)
        self._plain, self._rivals = plain, rivals
        self._adjusted: dict[tuple[int, str | None, frozenset[str]], Route] = {}

    def route(
        self, label: int, relabel: str | None = None, guess: str | None = None, lacks: frozenset[str] = frozenset()
    ) -> Route:
        route = super().route(label, relabel, guess, lacks)
        if relabel or route.category is None or label not in self._rivals:
            return route
        if (key := (label, guess, lacks)) not in self._adjusted:
            self._adjusted[key] = self._by_origins(label, route, lacks)
        return self._adjusted[key]

    def _by_origins(self, label: int, route: Route, lacks: frozenset[str]) -> Route:
        rivals = self._rivals[label]
        direct = [rival.direct.route(*rival.origin, lacks) for rival in rivals]
        if all(one.value == route.value for one in direct):
            parts = [one.is_part for one, rival in zip(direct, rivals, strict=True) if not rival.is_crowd]
            return replace(route, is_part=any(parts)) if parts else route
        sets = [one.candidates for one in direct]
        candidates = frozenset().union(route.candidates, *sets) if all(sets) else frozenset()
        undecided = replace(route, category=None, value=self.target.ignore, label=self.target.taxonomy.void)
        meant = route.meant.union(*(one.meant for one in direct))
        return replace(undecided, candidates=candidates, meant=meant, is_part=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Onward, (self._plain, self._rivals)


def next_step(earlier: Sequence[Projection], step: Projection, relabels: Iterable[str] = ()) -> Projection:
    """Returns `step`, adjusted for frames that have already been through the conversions in `earlier`.

    A folder's label gets a class only if all objects that went into it would get that class directly. Stuff stays
    merged, except in street, which merges nothing on purpose. `relabels` are the classes that the first conversion
    gave to single objects.
    """
    if not earlier:
        return step
    stored, direct = History(earlier), Projection(earlier[0].source, step.target, masks=False)
    is_street = not step.source.parent and step.source.has_kinds
    without_last = History([*earlier[:-1], Projection(earlier[-1].source, step.target, masks=False)])
    rivals: dict[int, list[_Rival]] = {}
    for origin in origins(stored, relabels):
        if not (route := stored.route(*origin)).category:
            continue
        label = stored.target.labels[route.value]
        if step.label_fed_by(label):  # the target's `from` says where this label of the folder goes
            continue
        if _is_object(stored.source, origin, label):
            rivals.setdefault(label.id, []).append(_Rival(origin, direct, route.is_part))
        elif is_street and label == route.label:  # stuff that a recipe folded stays so
            rivals.setdefault(label.id, []).append(_Rival(origin, without_last, route.is_part))
    return _Onward(step, rivals) if rivals else step


def merged_classes(step: Projection) -> set[str]:
    """Returns the classes of the target that a folder has merged with others, so that its label can be none of them."""
    routes = (step.route(label.id) for label in step.source if Projection.route(step, label.id).category)
    return {step.target.categories[value].name for route in routes if not route.category for value in route.meant}


def origins(projection: Projection, relabels: Iterable[str] = (), splits: bool = True) -> list[Origin]:
    """Returns every sort of segment that the source of a projection can have."""
    relabelled = (Origin(projection.source.void.id, name) for name in sorted(relabels))
    return [*(Origin(label.id, None, guess) for label, guess in projection.cases(splits)), *relabelled]


def _is_object(source: Taxonomy, origin: Origin, stored: Label) -> bool:
    """Tells whether an original segment is a thing in a folder that gives it this label. A road user always is."""
    label = source.by_id[origin.label]
    if stored.thing and (label.thing or origin.relabel):
        return True
    return source.unified_class(label.name).name in ROAD_USERS or bool(extent(source, label.name))


def crowd_classes(projection: Projection, with_instances: Collection[str], absent: Collection[str] = ()) -> list[str]:
    """Returns the target's thing classes that come only from labels without instances. `absent` labels are skipped."""
    routes = {label.name: projection.route(label.id) for label in projection.source if label.name not in absent}
    with_objects = {route.value for name, route in routes.items() if name in with_instances and not route.is_part}
    crowds = {route.value for route in routes.values()} - with_objects
    return [c.name for c in projection.target.categories.values() if c.id in crowds and c.thing and not c.single]
