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
    wide: bool = False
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
        self.fed = {name: x.name for x in taxonomy.spec.labels for name in x.fed_by.get(source.name, ())}

    def apply(self, below: Position, source: Label | None = None, lacks: frozenset[str] = frozenset()) -> Position:
        """Moves a position from the parent's classes to this taxonomy's labels.

        Without `source`, the position is that of a relabel, of which `from` says nothing.
        """
        if source and source.name in self.fed:
            return Position.at(self.fed[source.name])._replace(default=below.default, exact=True)
        placements = self.taxonomy.placements
        twin = self._twin(source) if source and not below.wide else None
        if twin and source and twin.name in self.taxonomy.own_classes and source.name in self._source_parts:
            return below._replace(hard=frozenset([twin.name]), members=frozenset([twin.name]))

        apart = self._told_apart if source else frozenset()
        elsewhere = apart | lacks
        hard = {twin.name} if twin else {x for name in below.hard for x in self._hard(name, below, apart, lacks)}
        members = {
            x for name in below.members for x in placements[name].labels - (elsewhere - {placements[name].default})
        }
        lost = next((name for name in below.hard if placements[name].rule == "otherwise"), None)
        swallowed = below.swallowed or (lost if len(below.hard) == 1 and not twin else None)
        return below._replace(hard=frozenset(hard), members=frozenset(members), swallowed=swallowed)

    def _hard(self, name: str, below: Position, apart: frozenset[str], lacks: frozenset[str]) -> frozenset[str]:
        """The label that a class gets, or those between which nothing decides."""
        placements = self.taxonomy.placements
        default, labels, rule, rest = placements[name]
        hard = frozenset([default]) if default else labels - apart
        if len(hard) <= 1 and hard != {default or rest}:
            # A marking that is not the source's dashed line need not be the last part, a solid line.
            hard |= {self.taxonomy.void.name}
        if not default:
            hard = hard - lacks or frozenset([self.taxonomy.void.name])
        if rule == "broader":
            # With road and dashed lines as classes, a marking of unknown kind must not be taught as road.
            kinds = [kind for kind in below.members if name in self._parent.broader(kind)]
            hard = hard.union(*(placements[kind].labels - apart - lacks for kind in kinds))
        return hard

    def _twin(self, source: Label) -> Label | None:
        """The label here with the same name and meaning. It stays itself, even if it holds nothing."""
        twin = self.taxonomy.find(source.name)
        if twin is None or (self._source.parent != self._parent and not self._bridge):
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
