"""Takes one step of a projection, from the classes of a policy's parent to the policy's own labels."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from labelmerge.policy.bridge import Bridge
from labelmerge.policy.coverage import is_sort
from labelmerge.policy.meanings import meaning
from labelmerge.policy.riders import cycles_drawn_with_riders, extent
from labelmerge.policy.taxonomy import Label, Taxonomy


class Position(NamedTuple):
    """Holds what is known about a source label's pixels, in terms of the labels of one taxonomy."""

    default: str
    """The source label's default class in the taxonomy where source and target meet."""
    hard: frozenset[str]
    """The label that the pixels get, or several labels if nothing decides between them."""
    members: frozenset[str]
    """All labels that the pixels may be."""
    mostly: frozenset[str] = frozenset()
    """The labels that most pixels of a wide label are. For such a label, `hard` holds all that it may be."""
    exact: bool = False
    """Whether a `from` names the source label."""
    left_to_otherwise: str | None = None
    """The class that only `otherwise` gave a label, if there was one."""

    @classmethod
    def at(cls, name: str) -> Position:
        return cls(name, frozenset([name]), frozenset([name]))


class StepUp:
    """Moves the labels of one source up into one taxonomy on the way to the target."""

    def __init__(self, taxonomy: Taxonomy, source: Taxonomy, bridge: Bridge | None) -> None:
        self.taxonomy, self._source, self._bridge = taxonomy, source, bridge
        self._parent = taxonomy.lineage[1]
        self._is_unified_source = source.parent is None and source.has_kinds
        self.fed = {name: x.name for x in taxonomy.spec.labels for name in x.fed_by.get(source.name, ())}

    def apply(self, below: Position, source: Label | None = None, lacks: frozenset[str] = frozenset()) -> Position:
        """Moves a position from the parent's classes to this taxonomy's labels.

        Without `source`, the position belongs to a relabel, to which `from` does not apply.
        """
        if source and source.name in self.fed:
            return Position.at(self.fed[source.name])._replace(default=below.default, exact=True)
        placements = self.taxonomy.placements
        same = self._same_label(source) if source and (not below.mostly or is_sort(source, self._source)) else None
        if same:  # a `dog` that means the group of animals is a dog all the same
            below = below._replace(mostly=frozenset())
        if same and source and same.name in self.taxonomy.own_classes and source.name in self._source_parts:
            return below._replace(hard=frozenset([same.name]), members=frozenset([same.name]))

        apart = self._told_apart if source else frozenset()
        possible = below.members
        # a unified class has no set, but may be any of its kinds
        if self._is_unified_source and self._parent.parent is None:
            possible = possible.union(*(self._parent.kinds[name] for name in possible))

        def labels_of(names: frozenset[str]) -> frozenset[str]:
            return frozenset(x for name in names for x in self._hard(name, possible, apart, lacks))

        if source and not same and (same := self._same_group(source, labels_of(below.mostly))):
            below, possible = below._replace(mostly=frozenset()), possible - self._cycles_of_cyclists(source)
        hard = frozenset([same.name]) if same else labels_of(below.hard)
        members = {
            x
            for name in possible
            if placements[name].is_generic or not self._parent.is_pure_whole(name)
            for x in placements[name].labels - ((apart | lacks) - {placements[name].default})
        }
        lost = (x for x in below.hard if placements[x].rule == "otherwise" and hard <= placements[x].labels)
        left_to_otherwise = below.left_to_otherwise or (next(lost, None) if len(below.hard) == 1 and not same else None)
        return below._replace(
            hard=hard, members=hard | members, mostly=labels_of(below.mostly), left_to_otherwise=left_to_otherwise
        )

    def _hard(self, name: str, possible: frozenset[str], apart: frozenset[str], lacks: frozenset[str]) -> set[str]:
        """Returns the label that a class gets, or several labels if nothing decides between them."""
        placement = self.taxonomy.placements[name]
        if not placement.is_generic and (kinds := self._deciding_kinds(name, possible)):
            return {label for kind in kinds for label in self._placed(kind, apart, lacks)}
        hard = self._placed(name, apart, lacks)
        if placement.rule == "broader":
            # With walls and temporary barriers as classes, a barrier of unknown kind must not be taught as a wall.
            kinds = frozenset(x for x in possible & self._parent.kinds[name] if not self._parent.is_pure_whole(x))
            parts = {label for kind in kinds for label in self._placed(kind, apart, lacks)}
            hard |= parts - apart - lacks
        return hard

    def _deciding_kinds(self, name: str, possible: frozenset[str]) -> frozenset[str]:
        """Returns the kinds that decide where a broad class goes if the target has no generic label for it.

        If the target names the broad class, such as a marking, the kinds under its `mostly` decide. Otherwise all its
        kinds do, so that an arrow never becomes road.
        """
        parent = self._parent
        if parent.parent or not (mostly := parent[name].mostly):
            return frozenset()
        rule = self.taxonomy.placements[name].rule
        if not parent.kinds[name]:  # a class without kinds lists under `mostly` the classes that it passes for
            return frozenset() if rule == "claimed" else mostly
        kinds = frozenset(kind for kind in (name, *parent.kinds[name]) if not parent.is_pure_whole(kind))
        kinds = kinds & possible or kinds
        return (kinds & mostly or kinds) if rule in ("claimed", "cut") else kinds

    def _placed(self, name: str, apart: frozenset[str], lacks: frozenset[str]) -> set[str]:
        """Returns the label that a class is placed in, or the labels that it is split into."""
        placement, void = self.taxonomy.placements[name], self.taxonomy.void.name
        if placement.default:
            return {placement.default}
        parts = set(placement.labels - apart)
        if len(parts) <= 1 and parts != {placement.rest}:
            # A marking that is not the source's dashed line need not be the last part, a solid line.
            parts.add(void)
        return parts - lacks or {void}

    def _same_label(self, source: Label) -> Label | None:
        """Returns this taxonomy's label with the same name and meaning, even if that label holds no class."""
        same = self.taxonomy.find(source.name)
        is_sibling = self._source.parent is not None and self._source.parent.is_edition_of(self._parent)
        if same is None or not (is_sibling or self._bridge):
            return None
        means = self._bridge.label(source.means).name if self._bridge else source.means
        both_parts = same.name in self.taxonomy.own_classes and source.name in self._source_sorts
        same_remainder = same.holds == source.holds and source.means not in source.holds
        return same if same.means == means and (both_parts or same_remainder) else None

    def _same_group(self, source: Label, mostly: frozenset[str]) -> Label | None:
        """Returns the label that means the same group as a source label, if it takes all that this `mostly` is.

        The two meet even if a rare member has another label here, as a bicycle may be part of a cyclist.
        """
        if len(mostly) != 1 or not (group := _group_meant(source, self._source)):
            return None
        own = self.taxonomy[min(mostly)]
        return own if _group_meant(own, self.taxonomy) == group else None

    def _cycles_of_cyclists(self, source: Label) -> set[str]:
        """Returns the cycles that both sides take out of a group, since they draw each with its rider."""
        cycles, placements = cycles_drawn_with_riders(self._source, source), self.taxonomy.placements
        labels = {name: placements[name].default for name in cycles if name in placements}
        return {name for name, label in labels.items() if label and extent(self.taxonomy, label) == "both"}

    @cached_property
    def _told_apart(self) -> frozenset[str]:
        """Returns this taxonomy's labels that the source also labels separately, so its other labels are not these."""
        same_labels = [self._same_label(self._source[name]) for name in self._source_sorts]
        return frozenset([*self.fed.values(), *(same.name for same in same_labels if same)])

    @cached_property
    def _source_sorts(self) -> frozenset[str]:
        """Returns the source's own classes, and its labels that are the only sort of their class, as `dog` may be."""
        source, own = self._source, self.taxonomy.own_classes
        shared = (x for x in source if (same := self.taxonomy.find(x.name)) and same.name in own) if own else ()
        return source.own_classes | {label.name for label in shared if is_sort(label, source)}

    @cached_property
    def _source_parts(self) -> frozenset[str]:
        """Returns the source's own classes, except those that are the default for a whole class.

        CamVid's `Car` is such a default, so it may still be a taxi.
        """
        return self._source.own_classes - {one.default for one in self._source.placements.values()}


def _group_meant(label: Label, taxonomy: Taxonomy) -> str | None:
    """Returns the name of the group that a label means, unless its policy adds to the group or narrows it."""
    spec = next((x for x in taxonomy.spec.labels if x.name == label.name), None)
    if not (spec and taxonomy.parent) or spec.holds or spec.mostly or spec.wide or spec.covers == "part":
        return None
    meant = meaning(spec, taxonomy.parent).name
    return meant if meant in taxonomy.parent.groups else None
