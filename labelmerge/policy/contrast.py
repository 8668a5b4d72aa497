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
    routes: Mapping[Label, Route], absent: Collection[Label], meeting: Taxonomy, named: Callable[[Label], set[int]]
) -> dict[Label, frozenset[int]]:
    """Returns the classes that each label's set must lose, which are never those `named` by its policy.

    They are the source's other hard classes that all labels of its class hold, and those that it is a kind of: a solid
    line may be a stop line, but it is no road where the target counts stop lines as road.
    """
    by_class: defaultdict[int, list[Label]] = defaultdict(list)
    by_default: dict[str, int] = {}
    for label, route in routes.items():
        if route.category:
            by_class[route.value].append(label)
            by_default[route.default] = route.value
    blurred: dict[Label, frozenset[int]] = {}
    for value, labels in by_class.items():
        present = [label for label in labels if label not in absent] or labels
        always = frozenset(by_class).intersection(*(routes[label].candidates for label in present))
        for label in labels:
            broader = {by_default[name] for name in meeting.broader(routes[label].default) if name in by_default}
            if doubtful := (always | broader) & routes[label].candidates - {value}:
                blurred[label] = doubtful - named(label)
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
