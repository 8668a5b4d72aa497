"""One step of a projection: from the classes of a policy's parent to its labels."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from labelmerge.policy.bridge import Bridge
from labelmerge.policy.taxonomy import Label, Taxonomy


class Position(NamedTuple):
    """What is known of a source label's pixels, in the labels of one taxonomy."""

    default: str
    """The class that decided, where source and target meet."""
    hard: frozenset[str]
    """The label that they get, or the several between which nothing decides."""
    members: frozenset[str]
    """All that they may be."""
    mostly: frozenset[str] = frozenset()
    """For a wide label, those that most of them are. Its `hard` are then all that it may be."""
    exact: bool = False
    """Whether a `from` names the source label."""
    swallowed: str | None = None
    """The class that fell to `otherwise`, if one did."""

    @classmethod
    def at(cls, name: str) -> Position:
        return cls(name, frozenset([name]), frozenset([name]))


class StepUp:
    """A taxonomy on the way up to the target, and what it says about one source."""

    def __init__(self, taxonomy: Taxonomy, source: Taxonomy, bridge: Bridge | None) -> None:
        self.taxonomy, self._source, self._bridge = taxonomy, source, bridge
        self._parent = taxonomy.lineage[1]
        self._is_unified_source = source.parent is None and source.has_kinds
        self.fed = {name: x.name for x in taxonomy.spec.labels for name in x.fed_by.get(source.name, ())}

    def apply(self, below: Position, source: Label | None = None, lacks: frozenset[str] = frozenset()) -> Position:
        """Moves a position from the parent's classes to this taxonomy's labels.

        Without `source`, the position is that of a relabel, of which `from` says nothing.
        """
        if source and source.name in self.fed:
            return Position.at(self.fed[source.name])._replace(default=below.default, exact=True)
        placements = self.taxonomy.placements
        twin = self._twin(source) if source and not below.mostly else None
        if twin and source and twin.name in self.taxonomy.own_classes and source.name in self._source_parts:
            return below._replace(hard=frozenset([twin.name]), members=frozenset([twin.name]))

        apart = self._told_apart if source else frozenset()
        possible = below.members
        if self._is_unified_source and self._parent.parent is None:  # its classes have no sets, but may be their kinds
            possible = possible.union(*(self._parent.kinds[name] for name in possible))

        def labels_of(names: frozenset[str]) -> frozenset[str]:
            return frozenset(x for name in names for x in self._hard(name, possible, apart, lacks))

        hard = frozenset([twin.name]) if twin else labels_of(below.hard)
        members = {
            x
            for name in possible
            if placements[name].is_generic or not self._parent.is_pure_whole(name)
            for x in placements[name].labels - ((apart | lacks) - {placements[name].default})
        }
        lost = (x for x in below.hard if placements[x].rule == "otherwise" and hard <= placements[x].labels)
        swallowed = below.swallowed or (next(lost, None) if len(below.hard) == 1 and not twin else None)
        return below._replace(hard=hard, members=hard | members, mostly=labels_of(below.mostly), swallowed=swallowed)

    def _hard(self, name: str, possible: frozenset[str], apart: frozenset[str], lacks: frozenset[str]) -> set[str]:
        """The label that a class gets, or those between which nothing decides."""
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
        """Returns the kinds by which a whole, such as a marking, goes where it has no generic label.

        Where the target names the whole, its usual kinds decide. Otherwise all do, so that an arrow is never road.
        """
        parent = self._parent
        if parent.parent or not (mostly := parent[name].mostly):
            return frozenset()
        rule = self.taxonomy.placements[name].rule
        if not parent.kinds[name]:  # it has none, and says which classes it passes for
            return frozenset() if rule == "claimed" else mostly
        kinds = frozenset(kind for kind in (name, *parent.kinds[name]) if not parent.is_pure_whole(kind))
        kinds = kinds & possible or kinds
        return (kinds & mostly or kinds) if rule in ("claimed", "cut") else kinds

    def _placed(self, name: str, apart: frozenset[str], lacks: frozenset[str]) -> set[str]:
        """The label that a class is placed in, or the parts into which it is split."""
        placement, void = self.taxonomy.placements[name], self.taxonomy.void.name
        if placement.default:
            return {placement.default}
        parts = set(placement.labels - apart)
        if len(parts) <= 1 and parts != {placement.rest}:
            # A marking that is not the source's dashed line need not be the last part, a solid line.
            parts.add(void)
        return parts - lacks or {void}

    def _twin(self, source: Label) -> Label | None:
        """The label here with the same name and meaning. It stays itself, even if it holds nothing."""
        twin = self.taxonomy.find(source.name)
        is_sibling = self._source.parent is not None and self._source.parent.is_edition_of(self._parent)
        if twin is None or not (is_sibling or self._bridge):
            return None
        means = self._bridge.label(source.means).name if self._bridge else source.means
        both_parts = twin.name in self.taxonomy.own_classes and source.name in self._source.own_classes
        same_remainder = twin.holds == source.holds and source.means not in source.holds
        return twin if twin.means == means and (both_parts or same_remainder) else None

    @cached_property
    def _told_apart(self) -> frozenset[str]:
        """The labels here that the source has labels of its own for, so that its other labels are not these."""
        twins = [self._twin(self._source[name]) for name in self._source.own_classes]
        return frozenset([*self.fed.values(), *(twin.name for twin in twins if twin)])

    @cached_property
    def _source_parts(self) -> frozenset[str]:
        """The source's own classes, but for those that also take the whole: CamVid's `Car` may still be a taxi."""
        return self._source.own_classes - {one.default for one in self._source.placements.values()}
