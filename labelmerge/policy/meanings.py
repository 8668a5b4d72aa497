"""Finds the classes that a policy's labels name."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain

from labelmerge.errors import suggest
from labelmerge.policy.names import short_name
from labelmerge.policy.schema import UNDECIDED, LabelSpec
from labelmerge.policy.taxonomy import Label, Taxonomy
from labelmerge.policy.yaml_file import YamlModel


def resolve(name: str, taxonomy: Taxonomy, said_by: YamlModel) -> Label:
    """The label of that name, or an error at the line that names it."""
    if label := taxonomy.find(name):
        return label
    raise said_by.error(taxonomy.unknown(name), name)


def resolve_meaning(name: str, parent: Taxonomy, said_by: YamlModel) -> Label:
    """The class or group that a label names as what it means or holds."""
    return parent.meant_by(name) or resolve(name, parent, said_by)


def named_classes(names: Iterable[str], parent: Taxonomy, said_by: YamlModel) -> frozenset[str]:
    """The classes of these names, with all of a group's."""
    return frozenset(one for name in names for one in parent.members(resolve_meaning(name, parent, said_by)))


def meaning(label: LabelSpec, parent: Taxonomy) -> Label:
    """The class or group of the parent that a label becomes."""
    if label.means == UNDECIDED:
        raise label.error(
            f"'{label.name}' is undecided. Set `means` to a class of {parent.name}, or to unlabeled.", UNDECIDED
        )
    if label.means:
        return resolve_meaning(label.means, parent, label)
    if namesake := _namesake(label, parent):
        return namesake
    if label.holds:
        return resolve_meaning(label.holds[0], parent, label)
    everyday = [*(group.name for group in parent.spec.groups), *parent.spec.everyday_names]
    hint = suggest(short_name(label.name), [*(known.name for known in parent), *everyday])
    more = "" if parent.has_kinds else "write `over: street`, which has more classes and everyday names, or "
    fix = f"{more}give it `means`: the class that it is a part of, or unlabeled if there is none. {hint}"
    raise label.error(f"'{label.name}' has no destination in {parent.name}; {fix}", label.name)


def is_namesake(label: LabelSpec, of: Label, parent: Taxonomy) -> bool:
    return _namesake(label, parent) is of


def has_name_of(label: LabelSpec, of: Label, parent: Taxonomy) -> bool:
    """Tells whether a label is called after a class by any of its names, whatever it states."""
    return any(parent.meant_by(name) is of for name in label_names(label))


def _namesake(label: LabelSpec, parent: Taxonomy) -> Label | None:
    """Everyday names, groups and the classes that yield never overrule what a label says that it means or holds."""
    firm = (found for found in map(parent.find, label_names(label)) if found and not found.yields)
    loose = () if label.means or label.holds else filter(None, map(parent.meant_by, label_names(label)))
    return next(chain(firm, loose), None)


def label_names(label: LabelSpec) -> tuple[str, ...]:
    """Returns the names by which a label may be a class's namesake."""
    return label.name, *label.aliases, short_name(label.name)
