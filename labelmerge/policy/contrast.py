"""Keeps label sets from blurring two classes that a source tells apart.

Some pickups are labelled car, and a target without pickups calls them trucks. But if every car may be a truck, a model
that calls all cars trucks has no loss.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping

from labelmerge.policy.route import Route
from labelmerge.policy.taxonomy import Label, Taxonomy


def blurred_classes(
    routes: Mapping[Label, Route],
    absent: Collection[Label],
    named: Callable[[Label], set[int]],
    parts: Callable[[Label], set[int]],
) -> dict[Label, frozenset[int]]:
    """Returns the classes that each label's set must lose: those that other labels of its source get.

    Those `named` by its policy stay. So do its large `parts`, if another label of its class is without them.
    """
    by_class: defaultdict[int, list[Label]] = defaultdict(list)
    for label, route in routes.items():
        if route.category:
            by_class[route.value].append(label)
    blurred: dict[Label, frozenset[int]] = {}
    for value, labels in by_class.items():
        present = [label for label in labels if label not in absent] or labels
        always = frozenset.intersection(*(routes[label].candidates for label in present))
        for label in labels:
            if others := routes[label].candidates.intersection(by_class) - {value}:
                blurred[label] = others - named(label) - (parts(label) - always)
    return blurred


def stray_kinds(
    classes: Collection[str], hierarchy: Taxonomy, lands: Callable[[str], frozenset[str]], labelled: Iterable[str]
) -> set[str]:
    """Returns the kinds in a wide label that `lands` takes to the label of an unrelated class that is `labelled`.

    Pedestrian zones are among the sidewalks of all that is not road, but WD2's table calls them road.
    """

    def family(name: str) -> set[str]:
        return {name, *hierarchy.broader(name)}

    hosts: defaultdict[frozenset[str], set[str]] = defaultdict(set)
    for name in filter(hierarchy.find, labelled):
        hosts[lands(name)] |= family(name)
    kinds = (name for name in classes if hierarchy.find(name) and not set(hierarchy.broader(name)).isdisjoint(classes))
    return {name for name in kinds if (host := hosts.get(lands(name))) and host.isdisjoint(family(name))}
