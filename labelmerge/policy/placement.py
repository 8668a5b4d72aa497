"""Decides which label each class of the parent gets when a policy is the target."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

from labelmerge.errors import listed, suggest
from labelmerge.policy.meanings import has_name_of, is_namesake, label_names, named_classes, resolve_meaning
from labelmerge.policy.names import VOID_NAMES, name_key
from labelmerge.policy.schema import IGNORE, LabelSpec, PolicySpec
from labelmerge.policy.taxonomy import VOID, Label, Placement, Taxonomy


@dataclass(frozen=True)
class Placed:
    """Holds the placement of each class of the parent, and the classes that each label holds or may also hold."""

    placements: dict[str, Placement]
    holds: dict[str, set[str]]
    may_also_hold: dict[str, set[str]]


def find_void(spec: PolicySpec, means: dict[str, str], parent: Taxonomy) -> LabelSpec | None:
    """Returns the label of pixels that nobody labelled.

    Any other label that means `unlabeled` stands for a class that the parent lacks.
    """
    void = parent.void
    for label in spec.labels:
        if any(resolve_meaning(name, parent, label) is void for name in label.holds):
            return label
    meaning_it = [label for label in spec.labels if means[label.name] == void.name and not label.fed_by]
    untaught = [label for label in meaning_it if label.train_id in (None, IGNORE)]
    ranked = [
        *(label for label in meaning_it if is_namesake(label, void, parent)),
        *(label for label in untaught if name_key(spec.otherwise or "") in _keys(label)),
        *(label for name in VOID_NAMES for label in untaught if name in _keys(label)),
        *(label for label in untaught if label.train_id == IGNORE),
    ]
    return next(iter(ranked), None)


def place_classes(
    spec: PolicySpec, labels: list[LabelSpec], means: dict[str, str], void: LabelSpec, parent: Taxonomy
) -> Placed:
    """Gives each class of the parent its label.

    A class goes to the labels that claim it, else where a broader class or a group goes, else to `otherwise`.
    """
    placer = _Placer(spec, labels, means, void, parent)
    placer.place_claimed()
    placer.place_cuts()
    placer.place_narrower()
    placer.place_cuts_of_void()
    placer.place_left_over()
    placer.share_unclaimed_cuts()
    return placer.result()


class _Placer:
    """Places the classes phase by phase. Each phase takes only classes that the earlier ones have left.

    A group is placed as if it were a class, so that its classes can follow it.
    """

    def __init__(
        self, spec: PolicySpec, labels: list[LabelSpec], means: dict[str, str], void: LabelSpec, parent: Taxonomy
    ) -> None:
        self.spec, self.labels, self.means, self.void, self.parent = spec, labels, means, void, parent
        self.holder = _named_in("holds", labels, parent) | {parent.void.name: void.name}
        """For each class placed so far, the one label that holds it."""
        self.defaults = self.holder | _named_in("default_for", labels, parent)
        self.placements = {
            name: Placement(label, frozenset([label]), is_generic=True) for name, label in self.defaults.items()
        }
        self.lone_parts: dict[str, str] = {}
        """The classes that just one label means, where that label takes only a part of the class, with that label."""
        self.extras = {x.name: set(named_classes([*x.may_also_hold, *x.mostly], parent, x)) for x in labels}
        """For each label, the classes that it may hold too."""
        self.meant_by: defaultdict[str, list[LabelSpec]] = defaultdict(list)
        self.sharers: defaultdict[str, list[str]] = defaultdict(list)
        """For each class, the labels that mean it or may hold it."""
        for label in labels:
            self.meant_by[means[label.name]].append(label)
            for name in (means[label.name], *self.extras[label.name]):
                self.sharers[name].append(label.name)
        self.meant_by.pop(parent.void.name, None)

    def place_claimed(self) -> None:
        """Places the classes that some label means, holds or is the default for."""
        for name, claimants in self.meant_by.items():
            meant = self.parent.groups.get(name) or self.parent[name]
            namesake = self._namesake(claimants, meant)
            default = self.defaults.get(name, namesake.name if namesake else None)
            is_generic = bool(default) or has_name_of(claimants[0], meant, self.parent)
            if not default and len(claimants) == 1:
                if claimants[0].fed_by or claimants[0].covers == "part":  # the rest of the class is still to be placed
                    self.lone_parts[name] = claimants[0].name
                    continue
                default = claimants[0].name
            self.holder.setdefault(name, (namesake or claimants[0]).name)
            labels = frozenset([default or claimants[0].name, *(x.name for x in claimants)])
            self.placements[name] = Placement(default, labels, is_generic=is_generic and bool(default))
        for name, default in self.defaults.items():
            self.holder.setdefault(name, default)

    def place_cuts(self) -> None:
        """Gives each class that a split or extension cut out of another the label of that other class."""
        for name, cut in self.parent.cuts.items():
            if name not in self.holder and cut.origin in self.holder and cut.origin != self.parent.void.name:
                self._follow(name, cut.origin, "cut")

    def place_narrower(self) -> None:
        """Gives each class the label of its nearest broader class or group."""
        claimed = set(self.holder) - {self.parent.void.name}
        for name in self._unplaced() if self.parent.has_kinds else ():
            if near := next(filter(claimed.__contains__, self.parent.ancestors(name)), None):
                self._follow(name, near, "group" if near in self.parent.groups else "broader")

    def place_cuts_of_void(self) -> None:
        """Gives the void label to the classes that were cut out of the void, such as a sign seen from the side."""
        parent, in_void = self.parent, {self.parent.void.name}
        for name, cut in parent.cuts.items():
            # A cone is cut from the void only because WD2 lacks it. Over street, it goes to `otherwise` like a bench.
            is_object = parent.has_kinds and (parent[name].kind_of or cut.also_found_in)
            if name not in self.holder and cut.origin in in_void and not (is_object and self.spec.otherwise):
                self._follow(name, cut.origin, "cut")
                in_void.add(name)

    def place_left_over(self) -> None:
        """Sends the remaining classes to the label that `otherwise` names."""
        if unplaced := self._unplaced():
            rest = _otherwise(self.spec, self.labels, self.means, self.void, self.parent, unplaced)
            self.holder |= dict.fromkeys(unplaced, rest)
            self.placements |= dict.fromkeys(unplaced, Placement(rest, frozenset([rest]), "otherwise"))

    def share_unclaimed_cuts(self) -> None:
        """Lets a label also hold each unclaimed cut class that is `also_found_in` one of the label's classes."""
        for name, cut in self.parent.cuts.items():
            rule = self.placements[name].rule
            left_over = self.holder[name] == self.void.name or rule == "otherwise"
            if rule in ("cut", "broader", "group") or (cut.origin == self.parent.void.name and left_over):
                for other in cut.also_found_in:
                    for sharer in (self.holder[other], *(label.name for label in self.meant_by[other])):
                        self.extras[sharer].add(name)

    def result(self) -> Placed:
        placements, groups = self.placements, self.parent.groups.keys()
        placements = {
            name: _with_lone_parts(name, placements, self.lone_parts, self.parent) if self.lone_parts else one
            for name, one in placements.items()
            if name not in groups
        }
        holds: dict[str, set[str]] = {label.name: set() for label in self.labels}
        for name in placements:
            holds[self.holder[name]].add(name)
        return Placed(placements, holds, {x: (self.extras[x] | {self.means[x]}) - holds[x] - groups for x in holds})

    def _namesake(self, claimants: list[LabelSpec], meant: Label) -> LabelSpec | None:
        """Returns the claimant that is named after the class, or None if several are, as `train` and `tram` can be."""
        named = [label for label in claimants if is_namesake(label, meant, self.parent)]
        firmly = [label for label in named if any(self.parent.find(name) is meant for name in label_names(label))]
        return firmly[0] if firmly else named[0] if len(named) == 1 else None

    def _unplaced(self) -> list[str]:
        return [label.name for label in self.parent if label.name not in self.holder]

    def _follow(self, name: str, leader: str, rule: Literal["cut", "broader", "group"]) -> None:
        """Gives a class that no label names the same label as the class `leader`."""
        led, lost = self.placements[leader], leader == self.parent.void.name
        self.holder[name] = self.holder[leader]
        self.placements[name] = Placement(
            led.default, led.labels, "otherwise" if lost and self.spec.otherwise else rule
        )
        self.sharers[name] += [] if lost else self.sharers[leader]
        for sharer in self.sharers[name]:
            self.extras[sharer].add(name)


def _with_lone_parts(name: str, placements: dict[str, Placement], parts: dict[str, str], parent: Taxonomy) -> Placement:
    """Returns a class's placement, extended by the labels that take only a part of it, by `from` or `covers`.

    For example, a label that takes some of the markings may be any kind of marking that no other label claims.
    """
    chain = (name, *parent.ancestors(name))
    unclaimed = takewhile(lambda x: x not in placements or placements[x].rule != "claimed", chain)
    one = placements[name]
    if found := {parts[x] for x in unclaimed if x in parts}:
        return Placement(None, one.labels | found, one.rule, rest=one.default)
    return one


def _named_in(key: Literal["holds", "default_for"], labels: list[LabelSpec], parent: Taxonomy) -> dict[str, str]:
    """Maps each class that a label lists under `key` to that label's name."""
    owners: dict[str, str] = {}
    for label in labels:
        for written in getattr(label, key):
            name = resolve_meaning(written, parent, label).name
            if (other := owners.setdefault(name, label.name)) != label.name:
                verb = "is held by" if key == "holds" else "defaults to"
                raise label.error(f"'{name}' {verb} both '{other}' and '{label.name}'. Keep one.", written)
    return owners


def _otherwise(
    spec: PolicySpec,
    labels: list[LabelSpec],
    means: dict[str, str],
    void: LabelSpec,
    parent: Taxonomy,
    unplaced: list[str],
) -> str:
    """Returns the name of the label that takes the classes left over."""
    if not spec.otherwise:
        raise spec.error(
            f"no label of {spec.name} holds {parent.name}'s {listed(unplaced)}. "
            "Add each to a label's `holds`, or send them all to one with `otherwise: unlabeled`.",
            "labels",
        )
    label = find_otherwise(spec, labels, void)
    taught_on_purpose = label.train_id not in (None, IGNORE)
    return void.name if means[label.name] == parent.void.name and not taught_on_purpose else label.name


def find_otherwise(spec: PolicySpec, labels: list[LabelSpec], void: LabelSpec) -> LabelSpec:
    """Returns the label that `otherwise` names. `unlabeled` names an added void, even if a label is called so."""
    key = name_key(spec.otherwise or VOID)
    if key == VOID and not any(label is void for label in spec.labels):
        return void
    if label := next((label for label in labels if key in _keys(label)), void if key == VOID else None):
        return label
    hint = suggest(key, (label.name for label in labels))
    raise spec.error(f"`otherwise` names '{spec.otherwise}', which is not a label here. {hint}", spec.otherwise)


def _keys(label: LabelSpec) -> set[str]:
    return {name_key(name) for name in (label.name, *label.aliases)}
