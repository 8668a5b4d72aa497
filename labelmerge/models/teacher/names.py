"""Matches a model's `id2label` to the labels of a policy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import chain

from labelmerge.errors import DataError, listed, option
from labelmerge.policy import IdSpace, Label, PolicyLike, Taxonomy, built_in_names, load_policy
from labelmerge.policy.catalog import train_taxonomy
from labelmerge.predictions.rule import StatedIds

_USUAL = ("cityscapes", "mvd", "wd2eval", "wd2")
_VOID_NAMES = ("background", "unlabeled", "unlabelled", "void", "ignore")
# Models trained on Mapillary carry the "readable" names of its config. These are not the ends of the labels' names.
_READABLE = {
    "barrier": "construction--barrier--other-barrier",
    "lane marking - crosswalk": "marking--crosswalk-zebra",
    "lane marking - general": "marking--general",
    "traffic sign (back)": "object--traffic-sign--back",
    "traffic sign (front)": "object--traffic-sign--front",
}


def match_names(
    names: Mapping[int, str], labels: PolicyLike | None, ids: str | None, target: IdSpace, model: str
) -> tuple[Taxonomy, list[Label]]:
    """The policy, and its label for each of the model's outputs. With `ids`, the names do not count."""
    ordered = [str(name) for _, name in sorted(names.items())]
    stated = StatedIds.of(labels, ids)
    if stated.ids:
        space = IdSpace(stated.policy or target.policy, stated.ids)
        if extra := [number for number in range(len(ordered)) if number not in space.labels]:
            raise DataError(
                f"The model '{model}' has the outputs {listed(extra)}, which are no {space.ids} ids of {space.name}"
            )
        return space.taxonomy, [space.labels[number] for number in range(len(ordered))]

    others = (load_policy(name) for name in dict.fromkeys([*_USUAL, *built_in_names()]))
    taxonomies: list[Taxonomy] = []
    for policy in [stated.policy] if stated.policy else chain([target.policy], others):
        for space in IdSpace(policy, "train"), IdSpace(policy, "native"):
            if matched := _in_order_of(space, ordered):
                return space.taxonomy, matched
        taxonomies += [train_taxonomy(policy), policy]
    best = max(taxonomies, key=lambda taxonomy: sum(bool(_find(taxonomy, name)) for name in ordered))
    if unknown := [name for name in ordered if not _find(best, name)]:
        fix = (
            f"Name a policy that has them as {option('pred_labels')}, "
            f"with {option('pred_ids', 'train')} if its ids are the model's outputs."
        )
        raise DataError(f"The model '{model}' has classes that {best.name} does not: {listed(unknown, 5)}", fix=fix)
    return best, [label for name in ordered if (label := _find(best, name))]


def _in_order_of(space: IdSpace, names: Sequence[str]) -> list[Label] | None:
    """The space's labels, if the model has just those and in that order.

    A quarter may be spelt in ways that the policy does not know.
    """
    numbers = set(range(len(names)))
    if not space.categories.keys() <= numbers <= space.labels.keys():
        return None
    known = [(number, label) for number, name in enumerate(names) if (label := space.taxonomy.find(name))]
    if len(known) < 0.75 * len(names) or any(space.labels[number] != label for number, label in known):
        return None
    return [space.labels[number] for number in sorted(numbers)]


def _find(taxonomy: Taxonomy, name: str) -> Label | None:
    found = taxonomy.find(name) or taxonomy.find(_READABLE.get(name.casefold(), name))
    return found or (taxonomy.void if name.casefold() in _VOID_NAMES else None)
