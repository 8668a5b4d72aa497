"""Decides which things of a target a source lists no objects of, or only a part.

A detector that trains on such a source learns the missing objects as background, and one that is scored on it is
blamed for finding them.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from labelmerge.core.dataset_info import ObjectForm, SourceInfo
from labelmerge.core.history import ROAD_USERS, History, Origin, origins
from labelmerge.core.misplaced import misplaced_road_users
from labelmerge.policy import Category, IdSpace, Label, Projection, Route, Taxonomy
from labelmerge.policy.coverage import is_same_part, partly_covered
from labelmerge.policy.projection import label_projection
from labelmerge.policy.riders import extent
from labelmerge.policy.unpainted import complete_labels

_RIDERS = frozenset({"bicyclist", "motorcyclist"})
"""The kinds of rider that every street has. A target may give them different classes."""


def listed_objects(info: SourceInfo, history: Projection, forms: Mapping[str, ObjectForm]) -> dict[str, ObjectForm]:
    """Returns the entries of `forms` whose labels are still things in the target."""
    routes = ((label, history.route(label.id, guess=guess)) for label, guess in history.cases(info.resolved_by_context))
    things = {label.name for label, route in routes if route.category and route.category.thing and not route.is_part}
    return {name: form for name, form in forms.items() if name in things}


def region_labels(info: SourceInfo, history: Projection, names: Collection[str]) -> list[str]:
    """Returns those of these labels whose every object is annotated, and becomes an ignored region of some things."""
    sure = complete_labels(history.source, info.may_lack_shapes)
    return [x.name for x in sure if x.name in names and x.thing and _fate(history, Origin(x.id)).ignored_for]


class _Fate(NamedTuple):
    """Says what a detector's files hold of an object. It is lost if both fields are empty."""

    category: Category | None = None
    """The thing that it is an object of."""
    ignored_for: frozenset[int] = frozenset()
    """The things for which it is an ignored region."""


def _fate(history: Projection, origin: Origin) -> _Fate:
    """Follows an object through each conversion. Once it is a region or is lost, it never is an object again."""
    first, *later = history.steps if isinstance(history, History) else [history]
    fate = _fate_on(first.route(*origin), first.target)
    for before, step in pairwise([first, *later]):
        if fate.category:
            fate = _fate_on(step.route(before.target.labels[fate.category.id].id), step.target)
        elif fate.ignored_for:
            fate = _Fate(None, _region_onward(fate.ignored_for, before.target, step))
    return fate


def _fate_on(route: Route, target: IdSpace) -> _Fate:
    if route.category and route.category.thing and not route.is_part:
        return _Fate(route.category)
    classes = frozenset([route.value]) if route.category else route.meant | route.candidates
    return _Fate(None, classes.intersection(target.things))


def _region_onward(ignored_for: frozenset[int], stored: IdSpace, step: Projection) -> frozenset[int]:
    """Returns the things for which a folder's ignored region is still ignored after the next conversion."""
    void = step.route(step.source.void.id)
    if len(ignored_for) > 1 and void.category:  # a region of several classes is read back as void
        return frozenset()
    routes = [step.route(stored.labels[value].id) for value in ignored_for]
    classes = frozenset[int]().union(*([one.value] if one.category else one.meant for one in routes))
    return classes.intersection(step.target.things)


def has_only_parts(info: SourceInfo, history: Projection, thing: Category) -> bool:
    """Tells whether a source has ignored regions for all riders, where the target's class is for whole cyclists."""
    if extent(history.target.taxonomy, thing.name) != "both" or not (regions := _regions_of(info, history, thing)):
        return False
    return not _missing_parts(thing, history, regions)


def _regions_of(info: SourceInfo, history: Projection, thing: Category) -> list[str]:
    return [name for name in info.regions if thing.id in _fate(history, Origin(history.source[name].id)).ignored_for]


def unboxed_things(info: SourceInfo, history: Projection) -> dict[str, list[str]]:
    """Returns each thing whose objects the source does not all list. If it lists some, the value names the rest.

    `history` leads from the source's own labels to the target. A thing that is listed under another one, as
    Cityscapes lists vans as cars, is not among them. Nor is one whose unlisted objects are all ignored regions.
    """
    source, target = history.source, history.target
    listed = listed_objects(info, history, info.objects or {})
    cases = (case for case in history.cases(info.resolved_by_context) if case[0].name in listed)
    given = {history.route(label.id, guess=guess).value for label, guess in cases}
    if info.objects:
        given |= {history.route(source.void.id, relabel=name).value for name in info.relabel_classes}
    unboxed: dict[str, list[str]] = {}
    partial = covered_in_part(history, listed)
    whole = set(listed).difference(x.name for own in _parts_by_class(history, listed).values() for x in own)
    for thing in target.categories.values():
        if not thing.thing or thing.name in target.fold or (thing.single and thing.name not in info.unsupplied):
            continue
        if thing.name in partial:
            unboxed[thing.name] = []
        elif thing.id in given:
            if missing := _missing_parts(thing, history, [*listed, *_regions_of(info, history, thing)]):
                unboxed[thing.name] = missing
        elif not whole or not _is_listed_under(whole, thing, history):
            unboxed[thing.name] = []
    for thing, names in _lost_on_the_way(info, history, given).items():
        unboxed.setdefault(thing.name, names if thing.id in given else [])
    return unboxed


def _is_listed_under(labels: Collection[str], thing: Category, history: Projection) -> bool:
    """Tells whether one of these labels of the source holds a thing. A rider's box holds no whole cyclist."""
    source, target = history.source, history.target.taxonomy
    holders = (label.name for label in _holders(target, thing.name, source) if label.name in labels)
    return any(extent(target, thing.name) != "both" or extent(source, name) == "both" for name in holders)


def covered_in_part(history: Projection, listed: Collection[str]) -> dict[str, list[str]]:
    """Returns the things of which the `listed` labels cover only a part, as dogs do of animals, with those labels.

    The rest of a rare class is not missed beside other labels: forklifts do not make a source's vehicles incomplete.
    """
    source, target, partial = history.source, history.target, _parts_by_class(history, listed)
    parts = [label for labels in partial.values() for label in labels]
    given = {history.route(source[name].id).value for name in listed if source[name] not in parts}
    found: dict[str, list[str]] = {}
    for label in parts:
        route = history.route(label.id)
        if not (thing := route.category) or is_same_part(parts, source, target.taxonomy[thing.name], target.taxonomy):
            continue
        core = _meant(thing, target, lambda label: {label.means})
        if thing.id not in given or source.unified_class(label.name).name in core | ROAD_USERS:
            found.setdefault(thing.name, []).append(label.name)
    return found


def _parts_by_class(history: Projection, listed: Collection[str]) -> dict[str, list[Label]]:
    return partly_covered(history.source, (history.source[name] for name in listed), history.meeting)


def _lost_on_the_way(info: SourceInfo, history: Projection, given: Collection[int]) -> dict[Category, list[str]]:
    """Returns the things that lack objects or regions which the direct conversion has, each with their labels.

    Regions make up for lost objects only if the source has them all, and its thing is among the ids in `given`.
    """
    if not (info.dropped or (isinstance(history, History) and len(history.steps) > 1)):
        return {}
    source, target, lost = history.source, history.target, dict[Category, list[str]]()
    direct, absent = Projection(source, target, masks=False), getattr(source.spec.layout, "absent", ())
    for origin in origins(history, info.first_relabel_classes, info.resolved_by_context):
        label = source.by_id[origin.label]
        if label.name in absent or not (label.thing or origin.relabel or label.name in info.derived):
            continue
        route, fate = direct.route(*origin), _Fate() if label.name in info.dropped else _fate(history, origin)
        wanted = {route.value} if route.category else set(route.meant)
        if fate.category:
            wanted.discard(fate.category.id)
        elif (label.name in info.regions and route.value in given) or not _fate_on(route, target).category:
            wanted -= fate.ignored_for
        for value in sorted(wanted.intersection(target.things)):
            lost.setdefault(target.categories[value], []).append(origin.relabel or label.name)
    return {thing: list(dict.fromkeys(names)) for thing, names in lost.items() if not thing.single}


def exhaustive_things(info: SourceInfo, target: IdSpace, train: bool) -> frozenset[int]:
    """Returns the ids of the things of which a source lists every object, and lists it under that same class."""
    history = info.history(target)
    sure = {label.name for label in complete_labels(history.source, info.may_lack_shapes)}
    taught = info.history(target, train=True) if train else history
    doubtful = {*info.unboxed, *info.unsupplied}
    misplaced = misplaced_road_users(history, info.objects or (), info.relabel_classes)
    doubtful.update(one.wanted.name for one in misplaced if one.wanted)
    for label, guess in history.cases(info.resolved_by_context):
        category = history.route(label.id, guess=guess).category
        is_ignored = not taught.route(label.id, guess=guess).category
        if category and label.name in (info.objects or ()) and (label.name not in sure or is_ignored):
            doubtful.add(category.name)
    if not info.stated("relabels_complete"):  # files that name some vans do not say that there are no others
        relabelled = (history.route(history.source.void.id, relabel=name).category for name in info.relabel_classes)
        own = {history.route(label.id).value for label in history.source}
        doubtful.update(category.name for category in relabelled if category and category.id not in own)
    return frozenset(c.id for c in target.categories.values() if c.thing and c.name not in doubtful)


def how_to_make_a_thing(target: IdSpace, names: Collection[str]) -> str:
    """Returns advice on how to make these classes of a target have objects."""
    if set(names) <= set(target.stuff):
        return "Take them out of the recipe's `stuff`."
    labels = ", ".join(f"{{name: {json.dumps(name)}, thing: true}}" for name in names)
    if not target.taxonomy.built_in:
        return f"In the policy {target.taxonomy.name}, give these labels `thing: true`: {', '.join(names)}."
    policy = f"{{name: mine, extends: {target.taxonomy.name}, labels: [{labels}]}}"
    return f"To get their objects, use as the target a file that holds `{policy}`."


def _missing_parts(thing: Category, history: Projection, listed: Collection[str]) -> list[str]:
    """Returns the source's labels, or else unified classes, that are a large part of a thing but have no objects."""
    source, unified = history.source, history.unified
    meant = {source.unified_class(name).name for name in listed}
    labels, unlabelled = [], []
    expected = _meant(thing, history.target, lambda label: {label.means}) | ROAD_USERS
    expected |= set() if "rider" in meant else _RIDERS  # over WD2, a label for riders need not name their kinds
    for part in _parts(thing, history.target):
        holders = _holders(unified, part, source)
        if part in meant or any(label.name in listed for label in holders):
            continue
        # A source without a label for a road user must be leaving its objects out.
        unlabelled += [part] if source.void in holders and part in expected else []
        # A label of another class holds the thing only by mistake: Mapillary's other vehicles are not its motorcycles.
        labels += [x.name for x in holders if x != source.void and _may_be(x, thing, history)]
    wholes = (part for part in unlabelled if set(unlabelled).isdisjoint(unified.broader(part)))
    return list(dict.fromkeys([*labels, *wholes]))


def _may_be(label: Label, thing: Category, history: Projection) -> bool:
    """Tells whether a label's objects may be a thing, even if an earlier conversion has dropped them."""
    direct = Projection.route(history, label.id)
    is_background = label.wide and not label.thing  # it may teach nothing, and still hide the objects
    return thing.id in history.route(label.id).candidates | (direct.possible if is_background else direct.candidates)


def _parts(thing: Category, target: IdSpace) -> list[str]:
    """Returns the unified things that the target's policy means by a class, with their kinds."""
    unified = target.taxonomy.unified
    names = _meant(thing, target, lambda label: label.holds & label.named | {label.means})
    own = target.taxonomy[thing.name]
    if own.wide and target.taxonomy.parent is unified:  # such as `vehicle`, of which buses are a part, but not boats
        names |= own.holds & ROAD_USERS
    names = names.union(*(unified.kinds[name] for name in names))
    if extent(target.taxonomy, thing.name) == "both":  # a cycle without a rider is no object of such a class
        names = {name for name in names if extent(unified, name) != "cycle"}
    onward = _onward(target.policy, target.ids)
    reached = ((label, onward.route(label.id).category) for label in unified if label.name in names and label.thing)
    return [label.name for label, own in reached if own and target.category(own.name) == thing]


def _meant(thing: Category, target: IdSpace, below: Callable[[Label], Collection[str]]) -> set[str]:
    """Returns the unified classes that a class, and those folded into it, mean. A wide label means its `mostly`."""
    names = {thing.name, *(old for old, new in target.fold.items() if new == thing.name)}
    for step in target.taxonomy.lineage[:-1]:
        labels = [step[name] for name in names]
        names = {name for label in labels for name in (label.mostly if label.wide and label.mostly else below(label))}
    return names - {target.taxonomy.unified.void.name}


def _holders(taxonomy: Taxonomy, name: str, source: Taxonomy) -> list[Label]:
    """Returns the source's labels for a class of another taxonomy: one, or several that split it."""
    route = label_projection(taxonomy, source).route(taxonomy[name].id)
    if route.label != source.void:
        return [route.label]
    return [source.by_id[value] for value in sorted(route.candidates)] or [source.void]


@lru_cache(maxsize=16)
def _onward(policy: Taxonomy, ids: str) -> Projection:
    return Projection(policy.unified, IdSpace(policy, ids), masks=False)
