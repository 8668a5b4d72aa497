"""A checked policy: its labels, and where each class of the policy beneath it goes."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from labelmerge.errors import UsageError, suggest
from labelmerge.policy.names import name_key, short_name
from labelmerge.policy.schema import PolicySpec

VOID = "unlabeled"
"""The unified class of pixels that nobody labelled."""
UNPAINTED = "unpainted"
STORED_VERSION = 2


@dataclass(frozen=True, slots=True)
class Label:
    """One label of a taxonomy.

    `means`, `holds` and `may_also_hold` name labels of the taxonomy's parent; a unified class holds itself.
    """

    id: int
    name: str
    train_id: int
    color: tuple[int, int, int]
    thing: bool
    supercategory: str
    means: str
    holds: frozenset[str]
    may_also_hold: frozenset[str]
    aliases: tuple[str, ...] = ()
    catch_all: bool = False
    single: bool = False
    judgement: str | None = None
    wide: bool = False
    kind_of: str | None = None


class Placement(NamedTuple):
    """The labels that a class of the parent gets when a taxonomy is the target."""

    default: str | None
    """None where several labels split the class and the policy names no default."""
    labels: frozenset[str]
    rule: Literal["claimed", "cut", "broader", "otherwise"] = "claimed"
    """Whether a label names the class, or it follows the class that it was cut from, a broader one, or `otherwise`."""
    rest: str | None = None
    """Where a label with `from` takes only a part of the class: the label of what is left."""


class Cut(NamedTuple):
    """Where a split or extension rule takes a unified class from."""

    origin: str
    also_found_in: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Taxonomy:
    """A checked policy and its labels.

    A unified taxonomy, such as WD2 or street, has no parent. Every other is declared over one.
    """

    spec: PolicySpec
    labels: tuple[Label, ...]
    parent: Taxonomy | None
    built_in: bool = False
    placements: Mapping[str, Placement] = field(default_factory=dict)
    """By the name of each label of the parent."""

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def unified(self) -> Taxonomy:
        return self.parent.unified if self.parent else self

    @property
    def lineage(self) -> list[Taxonomy]:
        """This taxonomy, its parent, and so on to the unified one."""
        return [self, *self.parent.lineage] if self.parent else [self]

    @cached_property
    def by_id(self) -> Mapping[int, Label]:
        return {label.id: label for label in self.labels}

    @cached_property
    def holder(self) -> Mapping[str, Label]:
        """For each label of the parent, by name, the label that holds it here."""
        return {name: label for label in self.labels for name in label.holds}

    @cached_property
    def void(self) -> Label:
        return self.holder[self.parent.void.name if self.parent else VOID]

    @property
    def unpainted(self) -> Label:
        """The label of pixels that nobody painted in an annotation tool."""
        return self[UNPAINTED] if self.spec.exhaustive else self.void

    @cached_property
    def own_classes(self) -> frozenset[str]:
        """The labels that say more than any class of the parent: the parts of a class, and classes that it lacks."""
        splits = {one.labels - {one.rest} for one in self.placements.values() if len(one.labels) > 1}
        outside = {x.name for x in self.labels if x.means == self.void.means and x is not self.void and not x.holds}
        return frozenset(outside.union(*splits)) - {self.void.name}

    @cached_property
    def cuts(self) -> Mapping[str, Cut]:
        """The classes that rules cut out of others, each after its origin."""
        rules = [(rule.into, rule.split, list[str]()) for rule in self.spec.splits]
        rules += [(rule.add, rule.out_of, rule.also_found_in) for rule in self.spec.extensions]
        return {
            self[new].name: Cut(self[origin].name, tuple(self[name].name for name in found_in))
            for new, origin, found_in in rules
        }

    @cached_property
    def has_kinds(self) -> bool:
        return any(label.kind_of for label in self.labels)

    def broader(self, name: str) -> list[str]:
        """The classes that a unified class is a kind of, nearest first. By default, the one that it was cut from."""
        chain = [name]
        while above := self[chain[-1]].kind_of or (chain[-1] in self.cuts and self.cuts[chain[-1]].origin):
            if self[above].name in chain:
                raise self.spec.error(f"`kind_of` goes round in a circle at '{above}'", above)
            chain.append(self[above].name)
        return chain[1:]

    @cached_property
    def fingerprint(self) -> str:
        """A SHA-256 of all that this taxonomy and its parents say, comments and layout of the files aside."""
        move_no_label = {"photographs", "recordings", "coarse", "submission"}
        text = self.spec.model_dump_json(exclude_defaults=True, exclude=move_no_label)
        text += self.parent.fingerprint if self.parent else ""
        return hashlib.sha256(text.encode()).hexdigest()

    @cached_property
    def _by_name(self) -> Mapping[str, Label]:
        by_short_name: dict[str, list[Label]] = {}
        for label in self.labels:
            by_short_name.setdefault(name_key(short_name(label.name)), []).append(label)
        unique = {key: labels[0] for key, labels in by_short_name.items() if len(labels) == 1}
        return unique | {name_key(name): label for label in self.labels for name in (*label.aliases, label.name)}

    def find(self, name: str) -> Label | None:
        """Finds a label by name or alias in any spelling, or by the last `--` part of its name if that is unique."""
        return self._by_name.get(name_key(name))

    def unknown(self, name: str) -> str:
        """What to tell someone who asked for a label that is not here."""
        names = [n for label in self.labels for n in (label.name, short_name(label.name)) if self.find(n)]
        return f"{self.name} has no label '{name}'. {suggest(name, names)}"

    def __getitem__(self, name: str) -> Label:
        if label := self.find(name):
            return label
        raise UsageError(self.unknown(name))

    def __iter__(self) -> Iterator[Label]:
        return iter(self.labels)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Taxonomy) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __repr__(self) -> str:
        return f"<Taxonomy {self.name}: {len(self.labels)} labels>"

    def stored(self) -> Any:
        """Plain data from which `catalog.restore` rebuilds this taxonomy without the user's files."""
        if self.built_in:
            return self.name
        spec = self.spec.model_dump(mode="json", exclude_defaults=True, by_alias=True)
        return {"version": STORED_VERSION, "policy": spec, "over": self.parent.stored() if self.parent else None}
