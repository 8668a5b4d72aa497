"""The laws Meaning, Contrast, Route and Coarsening, for every built-in source in random targets."""

import json
import random
from functools import cache

import pytest

from labelmerge.core.history import next_step
from labelmerge.policy import IdSpace, Projection, built_in_names, load_policy
from labelmerge.policy.catalog import restore

SOURCES = [name for name in built_in_names() if load_policy(name).spec.layout]
SEEDS = range(24)
STREET = load_policy("street")
CLASSES = [label.name for label in STREET if label is not STREET.void]
COMMON = [label.name for label in load_policy("wd2eval") if label.train_id < 19]
MARKINGS = ["roadmarking", "laneline", "solidline", "dashedline", "arrow", "crosswalkzebra", "othermarking"]
GROUPS = [group.name for group in STREET.spec.groups]


@cache
def target_of(labels, background):
    """`labels` are the names that each label holds. `background` teaches all the rest as one more class."""
    specs = [{"id": n, "name": f"c{n}", "train_id": n, "holds": list(names)} for n, names in enumerate(labels)]
    specs += [{"id": 250, "name": "rest", "train_id": len(labels), "means": "unlabeled"}] if background else []
    specs += [{"id": 255, "name": "unlabeled"}]
    policy = {"name": "t", "otherwise": "rest" if background else "unlabeled", "labels": specs}
    return IdSpace(restore({"version": 2, "policy": policy, "over": "street"}))


def drawn_labels(seed):
    draw = random.Random(seed)
    names = [*draw.sample(COMMON, draw.randint(2, 9)), *draw.sample(MARKINGS, draw.randint(0, 3))]
    names += [*draw.sample(CLASSES, draw.choice([0, 3, 30])), *draw.sample(GROUPS, draw.choice([0, 0, 2]))]
    names = list(dict.fromkeys(names))
    draw.shuffle(names)
    labels = []
    while names:
        labels.append(tuple(names.pop() for _ in range(min(len(names), draw.choice([1, 1, 1, 3])))))
    return tuple(labels), seed % 3 == 0


@cache
def routes(source, labels, background):
    projection = Projection(source, target_of(labels, background))
    return {label: projection.route(label.id) for label in projection.source}


def cases(source):
    return ((drawn, routes(source, *drawn)) for drawn in map(drawn_labels, SEEDS))


def named_for(label, taxonomy):
    """The classes of street that a label's policies write out for it."""
    names = set()
    for step in taxonomy.lineage[:-1]:
        spec = next(spec for spec in step.spec.labels if spec.name == label.name)
        stated = {step.parent[name].name for name in (*spec.holds, *spec.may_also_hold, *spec.mostly)}
        names = {step[name].means for name in names} | stated
        label = step.parent[label.means]
    return names


@pytest.mark.parametrize("source", SOURCES)
def test_meaning_a_hard_label_is_a_class_that_the_label_can_be(source):
    for drawn, found in cases(source):
        placements = target_of(*drawn).taxonomy.placements
        for label, route in found.items():
            kinds = {kind for name in route.classes for kind in (name, *STREET.kinds[name], *STREET[name].mostly)}
            can_be = {name for kind in kinds for name in placements[kind].labels}
            assert not route.category or route.category.name in can_be, (drawn, label.name)


# What the pixels of these labels mostly are in the real frames, or by their datasets' own words.
MOSTLY = {
    ("comma10k", "undrivable"): ["sky", "building", "vegetation"],
    ("comma10k", "movable"): ["car"],
    ("comma10k", "lane markings"): ["solidline", "dashedline"],
    ("camvid32", "Truck_Bus"): ["truck", "bus"],
    ("camvid32", "VegetationMisc"): ["vegetation"],
    ("railsem19", "truck"): ["truck", "bus"],
    ("viper", "infrastructure"): ["pole", "bridge"],
    ("vkitti2", "Terrain"): ["sidewalk", "terrain"],
    ("mvd", "marking--general"): ["solidline", "dashedline"],
    ("carla-0.9.14", "RoadLines"): ["solidline", "dashedline"],
    ("cityscapes", "rider"): ["bicyclist"],
    ("cityscapes", "road"): ["road"],
}


@pytest.mark.parametrize(("source", "name"), MOSTLY)
def test_meaning_a_set_holds_what_the_label_mostly_is(source, name):
    taught = 0
    for drawn in map(drawn_labels, range(200)):
        route, target = routes(source, *drawn)[load_policy(source)[name]], target_of(*drawn)
        likely = [target.category(target.taxonomy.holder[one].name) for one in MOSTLY[source, name]]
        if route.candidates:
            taught += 1
            assert all(one and one.id in route.candidates for one in likely), drawn
    assert taught


@pytest.mark.parametrize("source", SOURCES)
def test_contrast_the_sets_of_two_hard_classes_differ(source):
    """The law asks this of one label for each class. Lest a rare one be the only one, all surfaces but halves obey."""
    taxonomy, split = load_policy(source), {rule.split for rule in STREET.spec.splits}
    for drawn, found in cases(source):
        hard = {label: route for label, route in found.items() if route.category}
        for label, route in hard.items():
            has_parts = route.default in split or STREET[route.default].thing
            peers = [one for one in hard.values() if one.value == route.value] if has_parts else [route]
            always = frozenset.intersection(*(one.candidates for one in peers)) - {route.value}
            for other in always & {one.value for one in hard.values()}:
                itself = {one.default for one in hard.values() if one.value == other}
                itself |= {target_of(*drawn).labels[other].means}
                target = target_of(*drawn)  # street itself names what a whole mostly is, and Meaning needs that
                is_usual = STREET[route.default].mostly & route.classes & target.labels[other].holds
                assert is_usual or named_for(label, taxonomy) & itself, (drawn, label.name, other)


@pytest.mark.parametrize("source", SOURCES)
def test_route_a_folder_in_street_teaches_nothing_more(source):
    first = Projection(source, street := IdSpace(STREET))
    kept = 0
    for drawn, found in cases(source):
        second = next_step([first], Projection(STREET, target_of(*drawn)))
        for label, direct in found.items():
            chained = second.route(street.labels[first.route(label.id).value].id)
            assert chained.value in (direct.value, 255), (drawn, label.name)
            kept += chained.value == direct.value
    assert kept > 0.9 * len(SEEDS) * len(first.source.labels)


@pytest.mark.parametrize("source", SOURCES)
def test_coarsening_a_merge_loses_no_pixel(source):
    for seed, ((labels, background), found) in zip(SEEDS, cases(source), strict=True):
        if len(labels) < 2:
            continue
        first, second = sorted(random.Random(seed).sample(range(len(labels)), 2))
        merged = (*labels[:first], labels[first] + labels[second], *labels[first + 1 : second], *labels[second + 1 :])
        folded = Projection(source, IdSpace(target_of(labels, background).policy, fold={f"c{second}": f"c{first}"}))
        for label, route in found.items():
            for after in routes(source, merged, background)[label], folded.route(label.id):
                assert after.candidates or not route.candidates, json.dumps([labels, merged, label.name])
                assert after.category or not route.category, json.dumps([labels, merged, label.name])
