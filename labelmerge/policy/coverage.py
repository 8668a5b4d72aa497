"""Decides whether a dataset's labels cover all of the class that they mean, or only a part of it.

`auto` is another word for car, but `dog` is only one of the ground animals. A dataset that labels every dog says
nothing about its cats. A label's `covers` states which it is. Without that key, a label that looks like a part is taken
for one. That guess withholds a claim about what nobody labelled, or refuses a target. It takes no label's class away.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import lru_cache

from labelmerge.policy.meanings import has_name_of, meaning, named_classes
from labelmerge.policy.names import name_key, name_words, short_name
from labelmerge.policy.schema import LabelSpec
from labelmerge.policy.taxonomy import Label, Taxonomy

_COLLECTIVE = frozenset({"groundanimal", "othervehicle", "wheeledslow"})
"""The classes that people rarely label as one. A label of any other name is taken for one of their sorts."""
_OFTEN_SPLIT = frozenset({"trafficsign", "trafficlight"})
"""The classes of which a dataset with several labels has often picked only some sorts."""
_SORTS = {
    "car": "sedan saloon hatchback coupe convertible limousine suv jeep taxi cab police van minivan pickup",
    "van": "ambulance minibus minivan camper",
    "truck": "tanker semi tipper dumper firetruck ambulance van pickup trailer",
    "bus": "coach minibus schoolbus trolleybus",
    "motorcycle": "scooter moped rickshaw autorickshaw",
    "bicycle": "tricycle ebike",
    "person": "man men woman women child children kid baby worker police policeman",
    "rider": "cyclist bicyclist motorcyclist",
    "trafficlight": "red green yellow amber",
    "trafficsign": "stop stopsign yield speed limit",
    "groundanimal": "dog cat cow cattle horse sheep goat pig deer moose elk boar fox bear camel elephant kangaroo",
    "bird": "pigeon crow duck gull chicken",
}
"""Common words for a sort of each class."""
_NEUTRAL = (
    "all and any other fallback class label object vehicle human animal ground traffic road street signal stop "
    "passenger motor front"
)
"""The words that narrow nothing beside the name of a class, as in `passenger car` and `road sign`."""


def partly_covered(source: Taxonomy, labels: Iterable[Label], down_to: Taxonomy) -> dict[str, list[Label]]:
    """Returns the classes of which these labels cover only a part, each with the labels that mean it.

    The classes are those of `down_to` if the source is declared over that policy, and else unified ones.
    """
    steps = [] if source.built_in else source.lineage[:-1]
    origins, partial = {label.name: [label] for label in labels if label.means != source.void.means}, set[str]()
    for step in steps:
        if step.is_edition_of(down_to):
            break
        meaning: dict[str, list[str]] = {}
        for name in origins:
            meaning.setdefault(step[name].means, []).append(name)
        partial = {meant for meant, names in meaning.items() if not _cover(step, set(names) - partial, meant)}
        origins = {meant: [x for name in names for x in origins[name]] for meant, names in meaning.items()}
    return {name: own for name, own in origins.items() if name in partial}


@lru_cache(maxsize=256)
def partial_labels(source: Taxonomy) -> frozenset[Label]:
    """Returns the labels of a policy for classes that it covers only in part. They hold no other sort of the class."""
    return frozenset(label for own in partly_covered(source, source, source.unified).values() for label in own)


def is_same_part(labels: Collection[Label], source: Taxonomy, own: Label, target: Taxonomy) -> bool:
    """Tells whether a target's label stands for just the part that a source's labels cover, as `dog` does for dogs."""
    if not (spec := _spec_of(own, target)) or not target.parent:
        return False
    if any(label.name in spec.fed_by.get(source.name, ()) for label in labels):
        return True
    return any(target.find(label.name) == own for label in labels) and not _claims_class(spec, own, target.parent)


def is_named_as_part(name: str, meant: Label, parent: Taxonomy) -> bool:
    """Tells whether a name is that of only a sort of a thing. `meant` is a label or a group of `parent`."""
    is_group = meant.name in parent.groups
    whole = parent.unified_class(min(meant.mostly) if is_group else meant.name)
    if not whole.thing or parent.meant_by(name) is meant:
        return False
    if known := parent.unified.meant_by(name) or parent.unified.meant_by(name.removesuffix("s")):
        if known is whole or known.name in parent.unified.groups:
            return False
        if whole.name in parent.unified.broader(known.name):
            return True
    if _stems(f"{short_name(name)} {name_key(name)}") & _stems(_SORTS.get(whole.name, "")):
        return True
    said = _telling(name)
    own = {word for word in said if whole.name.rstrip("es").endswith(word)}
    others = {word for word in said - own if word not in whole.name}
    return bool(others) and (bool(own) or (whole.name in _COLLECTIVE and not is_group))


def _cover(step: Taxonomy, names: Collection[str], meant: str) -> bool:
    """Tells whether these labels of a policy, which all mean one class, cover that class."""
    parent, sharing = step.lineage[1], [label.name for label in step if label.means == meant]
    if step.built_in and len(names) == len(sharing):
        return True
    if not all(is_sort(step[name], step) for name in names):
        return True
    kinds = {found.name for name in names if (found := parent.meant_by(name))}
    return parent.is_pure_whole(meant) and parent[meant].mostly <= kinds  # as bicyclists and motorcyclists cover riders


def is_sort(label: Label, step: Taxonomy) -> bool:
    """Tells whether a label of a policy is only some of the class that it means, by its `covers` or by its name."""
    spec, parent = _spec_of(label, step), step.parent
    if not spec or not parent or label is step.void:
        return False
    if spec.covers:
        return spec.covers == "part"
    if _claims_class(spec, label, parent) and not step.built_in:  # a built-in table names a holder for every class
        return False
    is_split = parent.unified_class(label.means).name in _OFTEN_SPLIT and sum(x.means == label.means for x in step) > 1
    is_generic = _telling(label.name) <= {"sign", "light"} and bool(_stems(label.name) & {"sign", "signal", "light"})
    return is_named_as_part(label.name, meaning(spec, parent), parent) or (is_split and not is_generic)


def _claims_class(spec: LabelSpec, label: Label, parent: Taxonomy) -> bool:
    """Tells whether a label has the name of the class that it means, holds that class, or is its default."""
    is_held = label.means in named_classes([*spec.holds, *spec.default_for], parent, spec)
    return is_held or has_name_of(spec, meaning(spec, parent), parent)


def _telling(name: str) -> set[str]:
    """Returns the words of a name that may narrow a class."""
    return {word for word in _stems(short_name(name)) - _stems(_NEUTRAL) if not word.isdecimal()}


def _stems(text: str) -> set[str]:
    """Returns the words of a text, cut so that a plural equals its singular."""
    return {stem for word in name_words(text) if len(stem := word.rstrip("es")) > 1}


def _spec_of(label: Label, policy: Taxonomy) -> LabelSpec | None:
    """Returns what the policy says about a label, or None for the labels that labelmerge adds."""
    return next((spec for spec in policy.spec.labels if spec.name == label.name), None)
