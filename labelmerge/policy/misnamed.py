"""Finds the labels of a target that would take more than their names say."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from labelmerge.errors import listed
from labelmerge.policy.catalog import STREET, load_policy
from labelmerge.policy.coverage import is_sort
from labelmerge.policy.projection import label_projection
from labelmerge.policy.schema import LabelSpec
from labelmerge.policy.taxonomy import Label, Taxonomy


class MisnamedLabel(NamedTuple):
    spec: LabelSpec
    named: str
    """The class of street that has the label's name."""
    means: str
    takes_all: bool
    """Whether the label receives all of the broader class that it means, without having asked for that."""


def misnamed_labels(target: Taxonomy) -> Iterator[MisnamedLabel]:
    """Yields the labels that are named after one class but mean a broader one or the void, unless they have `from`."""
    if target.parent is None or target.built_in:
        return
    for label, spec in zip(target, target.spec.labels, strict=False):
        if spec.means and not spec.fed_by and label is not target.void and (named := _narrower_namesake(label)):
            placement = target.placements[label.means]
            is_lone = placement.default == label.name and not placement.is_generic
            yield MisnamedLabel(spec, named, label.means, is_lone)


def refuse_misnamed(target: Taxonomy, source: Taxonomy | None = None) -> None:
    """Raises if a label of the target would take more classes than its name says.

    A policy that the source itself is declared in is exempt, since a dataset may keep its own names.
    """
    for step in target.lineage:
        if source and any(step.is_edition_of(own) for own in source.lineage):
            return
        if found := next((one for one in misnamed_labels(step) if one.takes_all), None):
            name, over = found.spec.name, "" if step.unified.has_kinds else "write `over: street` and "
            raise found.spec.error(
                f"'{name}' means {found.means}, so it would take all of that class. For just {found.named}, "
                f"{over}remove its `means`. For all of {found.means}, give it another name, such as '{found.means}'.",
                found.spec.means,
            )
        if source:
            _refuse_other_sorts(step, source)


def greedy_sorts(target: Taxonomy) -> Iterator[tuple[Label, LabelSpec]]:
    """Yields the labels that look like one sort of a class, as `dog` does, but receive all of that class."""
    if target.parent is None or target.built_in:
        return
    misnamed = {one.spec.name for one in misnamed_labels(target)}
    for label, spec in zip(target, target.spec.labels, strict=False):
        takes_all = target.placements[label.means].default == label.name
        if takes_all and not spec.covers and spec.name not in misnamed and is_sort(label, target):
            yield label, spec


def _refuse_other_sorts(target: Taxonomy, source: Taxonomy) -> None:
    """Raises if a label such as `dog` would receive a source's labels of other names, such as `cow` or `animal`."""
    for label, spec in greedy_sorts(target):
        projection = label_projection(source, target)
        taken = (x for x in source if projection.route(x.id).label == label and not projection.label_fed_by(x))
        if others := [x.name for x in taken if label not in map(target.find, (x.name, *x.aliases))]:
            raise spec.error(
                f"'{label.name}' means {label.means}, so it would also take {source.name}'s {listed(others)}. "
                f"For just {label.name}, give it `covers: part`. For all of {label.means}, give it `covers: all`.",
                spec.means or spec.name,
            )


def _narrower_namesake(label: Label) -> str | None:
    street = load_policy(STREET)
    if not (named := street.find(label.name)) or named.yields or not (meant := street.find(label.means)):
        return None
    origin = street.cuts[named.name].origin if named.name in street.cuts else None
    return named.name if meant.name in (origin, *street.broader(named.name)) else None
