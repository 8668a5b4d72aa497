"""Where each label of one taxonomy goes in another. A label is a set of classes, and the set is projected whole."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from labelmerge.errors import UsageError
from labelmerge.policy.catalog import PolicyLike, load_policy, on_common_ground
from labelmerge.policy.schema import IGNORE, SplitRule
from labelmerge.policy.space import Category, IdSpace
from labelmerge.policy.taxonomy import VOID, Label


@dataclass(frozen=True, slots=True)
class Route:
    """The fate of one source label."""

    category: Category | None
    """The class that its pixels get; None where they are ignored."""
    value: int
    """That class's id, or the ignore value."""
    candidates: frozenset[int]
    """The ids of all the target's classes that its pixels may truly be; empty where they are ignored."""
    classes: frozenset[str]
    """The set, in the taxonomy where source and target meet."""
    default: str
    """The member of that set that decided."""
    label: Label
    """The target's label for it, even where the target has no train id for that."""


class Projection:
    """Goes down from the source to the first taxonomy that it shares with the target, usually WD2, and up again."""

    def __init__(self, source: PolicyLike, target: IdSpace, ignore: Iterable[str] = ()) -> None:
        if not target.categories or max(target.labels) > IGNORE:
            raise UsageError(f"{target.name}'s {target.ids} ids do not fit 8-bit masks. Choose other --ids or --dst.")
        self.source, taxonomy = on_common_ground(load_policy(source), target.taxonomy)
        self.target = target
        self.ignore = sorted({self.source[name].name for name in ignore})
        self.unified = self.source.unified
        down, up = self.source.lineage, taxonomy.lineage
        self.meeting = next(step for step in down if step in up)
        self._down = down[: down.index(self.meeting)]
        self._up = up[: up.index(self.meeting)][::-1]
        self._up_from_unified = up[::-1][1:]
        self._routes: dict[tuple[Any, ...], Route] = {}

    def route(
        self, label: int, relabel: str | None = None, guess: str | None = None, lacks: frozenset[str] = frozenset()
    ) -> Route:
        """Where the source label with this id goes. The other arguments name unified classes.

        A `relabel` replaces the set; a split rule's `guess` replaces only its default; `lacks` leave the set.
        """
        key = (label, relabel, guess, lacks)
        if key not in self._routes:
            self._routes[key] = self._find_route(self.source.by_id[label], relabel, guess, lacks)
        return self._routes[key]

    def open_splits(self) -> list[tuple[Label, SplitRule]]:
        """The source labels that a split rule cuts into two classes which the target tells apart."""
        return [
            (label, rule)
            for rule in self.unified.spec.splits
            for label in self.source
            if (route := self.route(label.id)).default == self.unified[rule.split].name
            and self.meeting is self.unified
            and self.unified[rule.into].name in route.classes
            and self.route(label.id, guess=rule.into).value != route.value
        ]

    def certainly(self, classes: Iterable[str]) -> frozenset[int]:
        """The ids of the source labels that mean one of these unified classes and are no fallback for the unnamed."""
        names = {self.unified[name].name for name in classes}
        routes = {label.id: self.route(label.id) for label in self.source}
        return frozenset(id_ for id_, route in routes.items() if route.default in names and VOID not in route.classes)

    def unsupplied(
        self, relabelled: Iterable[str] = (), absent: Collection[str] = (), splits: bool = True
    ) -> list[str]:
        """The target's classes that no pixel can get, given the classes that relabels name and the labels that the
        data lacks."""
        routes = [self.route(label.id) for label in self.source if label.name not in absent]
        routes += [self.route(self.source.void.id, relabel=name) for name in relabelled]
        for label, rule in self.open_splits() if splits else ():
            if label.name not in absent and self.certainly(rule.beside):
                routes.append(self.route(label.id, guess=rule.into))
        supplied = {route.value for route in routes}
        return [category.name for value, category in self.target.categories.items() if value not in supplied]

    def _find_route(self, source: Label, relabel: str | None, guess: str | None, lacks: frozenset[str]) -> Route:
        if relabel:
            trail, up = [self.unified[relabel]], self._up_from_unified
            classes = {trail[0].name}
        else:
            trail, up, classes = [source], self._up, {source.name}
            for step in self._down:
                trail.append(step.lineage[1][trail[-1].means])
                classes = {member for name in classes for member in step[name].holds | step[name].may_also_hold}
        through_unified = bool(relabel) or self.meeting is self.unified
        if through_unified and not relabel:
            classes -= lacks - {trail[-1].name}
            trail[-1] = self.unified[guess] if guess else trail[-1]

        label, members = trail[-1], classes
        for step in up:
            # A label that the target also has, with the same meaning, stays itself even if it holds nothing.
            twin = None if relabel else step.find(source.name)
            same = twin and twin.means == label.name and twin.holds == source.holds
            label = twin if twin and same else step.holder[label.name]
            members = {step.holder[name].name for name in members}

        too_mixed = self.target.ids == "train" and through_unified and any(step.catch_all for step in trail)
        ignored = too_mixed or (source.name in self.ignore and not relabel)
        category = None if ignored else self.target.category(label.name)
        candidates = {other.id for other in map(self.target.category, {label.name, *members}) if other and category}
        value = category.id if category else self.target.ignore
        return Route(category, value, frozenset(candidates), frozenset(classes), trail[-1].name, label)

    def __reduce__(self) -> tuple[Any, ...]:
        return Projection, (self.source, self.target, self.ignore)
