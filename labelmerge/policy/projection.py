"""Works out where each label of one taxonomy goes in another, by projecting the label's whole set of classes."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from labelmerge.errors import UsageError, option
from labelmerge.policy.bridge import Bridge
from labelmerge.policy.catalog import STREET, PolicyLike, load_policy
from labelmerge.policy.contrast import blurred_classes, stray_kinds
from labelmerge.policy.coverage import is_same_part, partly_covered
from labelmerge.policy.riders import extent, is_part
from labelmerge.policy.route import Route
from labelmerge.policy.schema import IGNORE, SplitRule
from labelmerge.policy.space import IdSpace
from labelmerge.policy.step_up import Position, StepUp
from labelmerge.policy.taxonomy import VOID, Label, Taxonomy
from labelmerge.policy.unpainted import complete_labels

_BACKGROUND_CLASSES = frozenset({"road", "building", "vegetation", "sky"})
"""The classes that a wide label is assumed to be mostly if it names none, as with pixels that nobody painted."""


class _Journey(NamedTuple):
    """Holds the part of a route that only the policies decide, and not the target's ids, `fold` or `stuff`."""

    start: Position
    """The position in the meeting taxonomy."""
    end: Position
    """The position in the target's taxonomy."""
    passes_catch_all: bool


class Projection:
    """Gives each source label its route to a target.

    A route goes down from the source to the first taxonomy that it shares with the target, and then up to the target.
    That shared taxonomy is the `meeting`. If they share none, the route crosses from the source's unified taxonomy to
    the target's.
    """

    def __init__(self, source: PolicyLike, target: IdSpace, ignore: Iterable[str] = (), masks: bool = True) -> None:
        """Prepares the routes. With `masks`, it refuses a target whose ids do not fit 8-bit masks."""
        if masks and (not target.categories or max(target.labels) > IGNORE):
            raise UsageError(
                f"{target.name}'s {target.ids} ids do not fit 8-bit masks",
                fix=f"Choose other {option('ids')} or {option('dst')}.",
            )
        self.source, self.target = load_policy(source), target
        self.ignore = sorted({self.source[name].name for name in ignore})
        self.unified = target.taxonomy.unified
        down, up = self.source.lineage, target.taxonomy.lineage
        shared = ((depth, step) for step in up for depth, own in enumerate(down) if _have_one_table(own, step))
        depth, self.meeting = next(shared, (None, self.unified))
        self._bridge = Bridge(self.source.unified, self.unified) if depth is None else None
        self._down = down[: -1 if depth is None else depth]
        self._steps_up = [StepUp(step, self.source, self._bridge) for step in up[-2::-1]]
        self._up = self._steps_up[len(up) - 1 - up.index(self.meeting) :]
        # A mix makes many projections that are alike, for each of its sources and for each remedy that it tries.
        taxonomies = self.source, self.meeting, target.taxonomy
        self._journeys = _shared_journeys(taxonomies)
        self._routes = _shared_routes(
            taxonomies, target.ids, frozenset(target.fold.items()), tuple(target.stuff), tuple(self.ignore)
        )

    def route(
        self, label: int, relabel: str | None = None, guess: str | None = None, lacks: frozenset[str] = frozenset()
    ) -> Route:
        """Returns the route of the source label with this id.

        A `relabel` replaces the label's whole set. A split rule's `guess` replaces only its default class. The classes
        in `lacks` are removed from its set. All three name classes as `relabel_name` returns them.
        """
        key = (label, relabel, guess, lacks) if relabel or guess or lacks else label
        if (route := self._routes.get(key)) is None:
            route = self._routes[key] = self._relabelled(relabel) if relabel else self._taught(label, guess, lacks)
        return route

    def relabel_name(self, name: str) -> str:
        """Returns the name of the class that `relabel_class` finds."""
        return self.relabel_class(name).name

    def relabel_class(self, name: str) -> Label:
        """Returns the class that a relabel's `new` names: one of the target's own classes, or else a unified one."""
        return self._find_class(name)[0]

    def label_fed_by(self, label: Label) -> str | None:
        """Returns the name of the target's label whose `from` lists this source label, if there is one."""
        return next((step.fed[label.name] for step in self._up if label.name in step.fed), None)

    def open_splits(self) -> list[tuple[Label, SplitRule]]:
        """Returns each source label that a split rule cuts into two classes of the target, with that rule."""
        return self._open_splits

    def cases(self, splits: bool = True) -> list[tuple[Label, str | None]]:
        """Returns each source label with no guess and then, if `splits`, with each guess that a split rule can make."""
        guesses = [(label, rule.into) for label, rule in self.open_splits()] if splits else []
        return [*((label, None) for label in self.source), *guesses]

    def labels_meaning(self, classes: Iterable[str]) -> frozenset[int]:
        """Returns the ids of the source labels that mean one of these unified classes and cannot be unlabelled."""
        names = {self.unified[name].name for name in classes}
        for rule in self.unified.spec.extensions:  # a dashed line is just as certainly a marking
            if self.unified[rule.out_of].name in names:
                names.add(self.unified[rule.add].name)
        routes = {label.id: self.route(label.id) for label in self.source if not label.wide}
        return frozenset(id_ for id_, route in routes.items() if route.default in names and VOID not in route.classes)

    def unsupplied(
        self,
        relabelled: Iterable[str] = (),
        absent: Collection[str] = (),
        splits: bool = True,
        ruled_out: frozenset[str] = frozenset(),
    ) -> list[str]:
        """Returns the names of the target's classes that no pixel of this source can get.

        `absent` lists the labels that the data lacks. `relabelled` lists the classes that relabels give to some
        objects, and `ruled_out` the classes that they rule out for the others.
        """
        present = [label for label in self.source if label.name not in absent]
        routes = [self.route(label.id) for label in present]
        routes += [self.route(label.id, lacks=ruled_out) for label in present if label.thing]
        routes += [self.route(self.source.void.id, relabel=name) for name in relabelled]
        if splits:
            for label, rule in self.open_splits():
                if label.name not in absent and self.labels_meaning(rule.beside):
                    routes.append(self.route(label.id, guess=rule.into))
        supplied = {route.value for route in routes}
        return [category.name for value, category in self.target.categories.items() if value not in supplied]

    def left_to_otherwise(self) -> list[str]:
        """Returns the classes that this source labels but that the target takes only through `otherwise`."""
        ends = (self._journey(label, None, frozenset()).end for label in self.source)
        return list(dict.fromkeys(end.left_to_otherwise for end in ends if end.left_to_otherwise))

    @cached_property
    def _finer(self) -> dict[str, Label]:
        """Returns the unified class of each source label that has `finer`, if the two sides meet in that taxonomy."""
        named = {x.name: x.finer for x in self.source.spec.labels if x.finer and self.meeting is self.unified}
        if not named:
            return {}
        street = load_policy(STREET)
        bridge = Bridge(street, self.unified)
        return {label: self.unified.find(name) or bridge.label(street[name].name) for label, name in named.items()}

    @cached_property
    def _told_apart(self) -> frozenset[str]:
        """Returns the `finer` classes that every kind of file has a label for, so that no other label holds them."""
        roles = getattr(self.source.spec.layout, "roles", {}).values()
        optional = {name for role in roles for name in role.only_here}
        named = (x.finer for x in self.source.spec.labels if x.name in self._finer and x.name not in optional)
        return frozenset(found.name for name in named if name and (found := self.unified.find(name)))

    @cached_property
    def _open_splits(self) -> list[tuple[Label, SplitRule]]:
        return [
            (label, rule)
            for rule in self.unified.spec.splits
            for label in self.source
            if (route := self.route(label.id)).default == self.unified[rule.split].name
            and self.meeting is self.unified
            and self.unified[rule.into].name in route.classes
            and self.route(label.id, guess=rule.into).value != route.value
        ]

    def _find_class(self, name: str) -> tuple[Label, list[StepUp]]:
        """Returns the label of that name on the target's side, and the steps from there to the target."""
        found = [(x, i) for i, step in enumerate(self._steps_up) if (x := step.taxonomy.find(name))][::-1]
        own = [(label, i) for label, i in found if label.name in self._steps_up[i].taxonomy.own_classes]
        if not own and (unified := self.unified.find(name)):
            return unified, self._steps_up
        if found:
            label, i = (own or found)[0]
            return label, self._steps_up[i + 1 :]
        for finer in self.source.unified, load_policy(STREET):
            if other := finer.find(name):
                return Bridge(finer, self.unified).label(other.name), self._steps_up
        raise UsageError(self.unified.unknown(name))

    def _relabelled(self, name: str) -> Route:
        label, steps = self._find_class(name)
        start = end = Position.at(label.name)
        for step in steps:
            end = step.apply(end)
        route = self._arrive(start, end, ignored=self.target.ids == "train" and label.catch_all)
        return self._marked_as_part(route, self.unified, label.name) if label in self.unified.labels else route

    def _taught(self, label: int, guess: str | None, lacks: frozenset[str]) -> Route:
        """Returns a label's route, after applying `ignore` and removing the classes that its set would blur."""
        source = self.source.by_id[label]
        route = self._labelled(source, guess, lacks) if guess or lacks else self._plain_routes[source]
        if source.name in self.ignore:
            return replace(route, category=None, value=self.target.ignore, candidates=frozenset())
        if route.category and (blurred := self._blurred.get(source, frozenset()) - {route.value}):
            return replace(route, candidates=route.candidates - blurred, possible=route.possible - blurred)
        return route

    @cached_property
    def _plain_routes(self) -> dict[Label, Route]:
        return {label: self._labelled(label, None, frozenset()) for label in self.source}

    @cached_property
    def _blurred(self) -> dict[Label, frozenset[int]]:
        absent = {self.source[name] for name in getattr(self.source.spec.layout, "absent", ())}
        return blurred_classes(self._plain_routes, absent, self._named_targets, self._parts)

    def _parts(self, source: Label) -> set[int]:
        """Returns the ids of the target's classes that a large share of a label's pixels may be.

        These are the other half of a split, and an object that the policy names inside another, such as a bicycle's
        rider.
        """
        route, rules = self._plain_routes[source], self.unified.spec.splits if self.meeting is self.unified else []
        names = {self.unified[rule.into].name for rule in rules if self.unified[rule.split].name == route.default}
        if self.meeting[route.default].thing:
            names |= {name for name in self._named(source) if (found := self.meeting.find(name)) and found.thing}
        return self._values(names)

    def _named(self, source: Label) -> set[str]:
        """Returns the classes that the policies between the source and the meeting name for a label."""
        named, label = set[str](), source
        for step in self._down:
            named = {step[name].means for name in named} | label.named
            label = step.lineage[1][label.means]
        return named

    def _named_targets(self, source: Label) -> set[int]:
        """Returns the ids of the target's classes that a label's policy names for it, but not of their parts.

        The classes under `mostly` count as named too. For example, the set of a marking must never lose the solid
        lines.
        """
        named = self._named(source)
        ids = {route.value for route in self._plain_routes.values() if route.default in named}
        for value, label in self.target.labels.items():
            for step in self._up[::-1]:
                label = step.taxonomy.lineage[1][label.means]
            ids |= {value} if label.name in named else set()
        route = self._plain_routes[source]
        mostly = self.meeting[route.default].mostly if self.meeting is self.unified else frozenset()
        return ids | self._values(mostly & route.classes)

    def _values(self, names: Iterable[str]) -> set[int]:
        """Returns the ids that these classes of the meeting taxonomy get in the target."""
        return {self._arrive(at, self._climb(self.source.void, at), False).value for at in map(Position.at, names)}

    def _labelled(self, source: Label, guess: str | None, lacks: frozenset[str]) -> Route:
        start, end, passes_catch_all = self._journey(source, guess, lacks)
        too_mixed = self.target.ids == "train" and self.meeting is self.unified and passes_catch_all
        route = self._arrive(start, end, ignored=too_mixed and not end.exact)
        return route if end.exact else self._marked_as_part(route, self.source, source.name)

    def _marked_as_part(self, route: Route, taxonomy: Taxonomy, name: str) -> Route:
        """Marks the route of a rider or a cycle, if it ends in a class whose objects are the two together."""
        is_whole = route.category and extent(self.target.taxonomy, route.category.name) == "both"
        return replace(route, is_part=True) if is_whole and is_part(taxonomy, name) else route

    def _journey(self, source: Label, guess: str | None, lacks: frozenset[str]) -> _Journey:
        if (key := (source.id, guess, lacks)) not in self._journeys:
            start, trail = self._descend(source, guess, lacks)
            self._journeys[key] = _Journey(start, self._climb(source, start, lacks), any(x.catch_all for x in trail))
        return self._journeys[key]

    def _descend(self, source: Label, guess: str | None, lacks: frozenset[str]) -> tuple[Position, list[Label]]:
        """Returns a label's position in the meeting taxonomy, and its default class in each taxonomy on the way."""
        if finer := self._finer.get(source.name):
            return Position.at(finer.name), [source, finer]
        trail, classes = [source], {source.name}
        for step in self._down:
            trail.append(step.lineage[1][trail[-1].means])
            classes = {member for name in classes for member in step[name].holds | step[name].may_also_hold}
        if self._bridge:
            trail.append(self._bridge.label(trail[-1].name))
            classes = self._bridge.classes(classes, trail[-1].name)
        if source is self.source.unpainted and source is not self.source.void:
            classes -= self._painted_parts(classes)
        if self.meeting is self.unified:
            classes -= (lacks | self._told_apart | self._without_kinds(classes)) - {trail[-1].name}
            trail[-1] = self.unified[guess] if guess else trail[-1]
        position = Position(trail[-1].name, frozenset([trail[-1].name]), frozenset(classes))
        depth = next((depth for depth in range(len(self._down)) if trail[depth].wide), None)
        return position if depth is None else self._widened(position, trail[depth], depth), trail

    def _painted_parts(self, classes: set[str]) -> set[str]:
        """Returns those classes of which the target has just the parts that were painted everywhere, such as dogs."""
        partial = partly_covered(self.source, complete_labels(self.source), self.meeting)
        parts, target = [label for labels in partial.values() for label in labels], self.target.taxonomy

        def is_painted(name: str) -> bool:
            labels = self._climb(self.source.void, Position.at(name)).members
            return all(is_same_part(parts, self.source, target[label], target) for label in labels)

        return set(filter(is_painted, classes)) if parts else set()

    def _widened(self, position: Position, wide: Label, depth: int) -> Position:
        """Lets all classes of a wide label decide its target class, in place of its default class.

        The wide label lies `depth` taxonomies below the source.
        """

        def at_meeting(names: Iterable[str]) -> frozenset[str]:
            for step in self._down[depth + 1 :]:
                names = [step[name].means for name in names]
            return frozenset(self._bridge.label(name).name if self._bridge else name for name in names)

        def target_labels(name: str) -> frozenset[str]:
            return self._climb(self.source.void, Position.at(name)).hard

        if self._bridge:
            strays = stray_kinds(position.members, self.source.unified, target_labels, self._narrow_defaults)
            strays -= at_meeting(wide.named)
            position = position._replace(members=position.members - strays)
        classes = position.members - {self.meeting.void.name}
        hard = classes & at_meeting(wide.spans) or classes
        mostly = hard & at_meeting(wide.mostly) or hard & _BACKGROUND_CLASSES or hard
        return position._replace(hard=hard, mostly=mostly) if hard else position

    @cached_property
    def _narrow_defaults(self) -> list[str]:
        """Returns the default class of each source label that is not wide."""
        return [self._descend(x, None, frozenset())[0].default for x in self.source if not self._is_wide(x)]

    def _is_wide(self, label: Label) -> bool:
        for step in self._down:
            if label.wide:
                return True
            label = step.lineage[1][label.means]
        return False

    def _without_kinds(self, classes: set[str]) -> set[str]:
        """Returns the classes of a set that always are one of their kinds, but have none of those kinds in the set.

        For example, a set cannot hold a lane line if both dashed and solid lines have other labels.
        """
        return {x for x in classes if self.unified.is_pure_whole(x) and classes.isdisjoint(self.unified.kinds[x])}

    def _climb(self, source: Label, position: Position, lacks: frozenset[str] = frozenset()) -> Position:
        for step in self._up:
            position = step.apply(position, source, lacks)
        return position

    def _arrive(self, start: Position, end: Position, ignored: bool) -> Route:
        target = self.target
        hard = {name: found for name in sorted(end.hard) if (found := target.category(name))}
        possible = frozenset(x.id for x in map(target.category, end.hard | end.members) if x)
        # A class or a set would be wrong if the likeliest truth is a class that the target ignores.
        teaches = not ignored and hard.keys() >= (end.mostly or end.hard)
        category = next(iter(hard.values())) if teaches and len(set(hard.values())) == 1 else None
        name = next(iter(hard)) if category else min(end.hard) if len(end.hard) == 1 else target.taxonomy.void.name
        value, candidates = category.id if category else target.ignore, possible if teaches else frozenset[int]()
        meant = frozenset(found.id for found in hard.values())
        return Route(category, value, candidates, start.members, start.default, target.taxonomy[name], possible, meant)

    def __reduce__(self) -> tuple[Any, ...]:
        return Projection, (self.source, self.target, self.ignore, False)


@lru_cache(maxsize=1024)
def _shared_journeys(taxonomies: tuple[Taxonomy, ...]) -> dict[tuple[int, str | None, frozenset[str]], _Journey]:
    """Returns the cache of journeys that all projections through these taxonomies share."""
    return {}


@lru_cache(maxsize=512)
def _shared_routes(*settings: Hashable) -> dict[int | tuple[Any, ...], Route]:
    """Returns the cache of routes that all projections with these settings share."""
    return {}


@lru_cache(maxsize=1024)  # Each of a recipe's 100 sources asks for several in turn.
def label_projection(source: Taxonomy, target: Taxonomy) -> Projection:
    """Returns the projection onto all labels of `target`, by native id. It serves to look labels up, not for masks."""
    return Projection(source, IdSpace(target, "native"), masks=False)


def _have_one_table(first: Taxonomy, second: Taxonomy) -> bool:
    """Tells whether two taxonomies have the same labels, so that these can be passed on by name.

    The two may still differ, since a converted folder can hold a policy as an earlier release had it.
    """
    if first == second:
        return True
    return bool(first.parent) and first.is_edition_of(second) and all(second.find(x.name) for x in first)
