"""Prints the output of `labelmerge policy`."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator

from labelmerge.core.ego import ego_labels
from labelmerge.errors import counted, listed
from labelmerge.policy import IGNORE, IdSpace, Label, Projection, Taxonomy
from labelmerge.policy.catalog import UNIFIED, as_over_street, class_origins
from labelmerge.policy.coverage import partly_covered
from labelmerge.policy.diff import moves
from labelmerge.policy.misnamed import greedy_sorts, misnamed_labels
from labelmerge.policy.names import name_key, short_name
from labelmerge.policy.schema import SplitRule
from labelmerge.report.terminal import print_table


def describe(taxonomy: Taxonomy) -> str:
    classes = IdSpace(taxonomy).categories.values()
    text = f"{taxonomy.name}: {len(taxonomy.labels)} labels, {counted(len(classes), 'train id')}"
    text += f", {sum(category.thing for category in classes)} of them things"
    if taxonomy.parent:
        return f"{text}; each of {taxonomy.parent.name}'s {len(taxonomy.parent.labels)} labels has one destination"
    counts = Counter(rule for name, rule in class_origins(taxonomy).items() if name != taxonomy.void.name)
    return f"{text}; {counts['union']} by union, {counts['split']} by splits, {counts['extension']} by extensions"


def target_notes(taxonomy: Taxonomy) -> Iterator[str]:
    """Yields what someone who trains on this policy might not expect: the void, split classes, and `otherwise`."""
    if taxonomy.parent is None:
        return
    yield f"Ignored: {listed((x.name for x in taxonomy if x.train_id == IGNORE), 20) or 'nothing'}."
    by_label, meant = defaultdict(list), {label.means for label in taxonomy}
    for name, (default, labels, rule, rest, _) in taxonomy.placements.items():
        if name in meant and len(labels) > 1:
            whole = f"becomes {default}" if default else f"is ignored, unless one of them has `default_for: {name}`"
            yield f"{name} is split into {listed(sorted(labels))}. Where a source has only the whole, it {whole}."
        if rule == "otherwise":
            by_label[default or rest].append(name)
    yield from _coverage_notes(taxonomy)
    yield from renaming_notes(taxonomy)
    yield from street_notes(taxonomy)
    for label, names in by_label.items():
        yield f"`otherwise` sends to {label}: {listed(names, 200)}."


def _coverage_notes(source: Taxonomy) -> Iterator[str]:
    """Names the classes of which a dataset's labels are taken to cover only a part."""
    for name, labels in partly_covered(source, source, source.unified).items() if source.spec.layout else ():
        yield (
            f"Only a part of {name} is labelled: {listed(label.name for label in labels)}. "
            "If the labels cover the whole class, give one of them `covers: all`."
        )


def renaming_notes(target: Taxonomy) -> Iterator[str]:
    """Names the labels that are called after a class of street, but get more than that class or none of it."""
    for spec, named, means, takes_all in misnamed_labels(target):
        if takes_all or not target.spec.layout:
            gets = f"all of {means}" if takes_all else f"no {named} of any source"
            yield f"{spec.name} gets {gets}. For just street's {named}, write `over: street` and no `means`."
    for label, _ in () if target.spec.layout else greedy_sorts(target):
        yield f"{label.name} gets all of {label.means}. For just {label.name}, give it `covers: part`."


def street_notes(target: Taxonomy) -> Iterator[str]:
    """Says which classes a target that is over WD2 would gain if it were over street."""
    if target.built_in or target.spec.layout or target.parent is None or not target.parent.built_in:
        return
    if target.parent.name != UNIFIED or not (over_street := as_over_street(target)):
        return
    if gains := [line for line in moves(target, over_street) if "to (ignored)" not in line]:
        yield "With `over: street`, each class that no label names would go to the nearest broader one:"
        yield from (f"  {line}" for line in gains)
    else:
        yield "With `over: street`, its labels would get the same, and could name finer classes and groups."


def print_labels(taxonomy: Taxonomy) -> None:
    from rich.text import Text

    origins = {} if taxonomy.parent else class_origins(taxonomy)
    to_train_ids = Projection(taxonomy, IdSpace(taxonomy))
    rows = []
    for label in taxonomy:
        train_id = to_train_ids.route(label.id).value
        swatch = Text("#{:02x}{:02x}{:02x}".format(*label.color))
        swatch.stylize("on rgb({},{},{})".format(*label.color), 0, 1)
        if origins:
            relation = [origins[label.name], next(iter(taxonomy.broader(label.name)), "")]
        else:
            relation = [label.means, _set_of(label), label.judgement or ""]
        kind = "thing" if label.thing else "stuff"
        rows.append([label.id, "-" if train_id == IGNORE else train_id, label.name, kind, swatch, *relation])
    headings = ["rule", "kind of"] if origins else ["means", "also holds", "judgement"]
    print_table([">id", ">train id", "name", "kind", "colour", *headings], rows, describe(taxonomy))
    if taxonomy.groups:
        rows = [[group.name, ", ".join(group.of)] for group in taxonomy.spec.groups]
        print_table(["group", "its classes, with their kinds"], rows, "Groups, which a label may mean")
    if everyday := taxonomy.spec.everyday_names:
        print(f"Everyday names: {', '.join(f'{name} ({meant})' for name, meant in everyday.items())}.")


def print_routes(projection: Projection, only: str | None) -> None:
    source, target = projection.source, projection.target
    labels = [source[only]] if only else list(source)
    feeding: defaultdict[int, list[str]] = defaultdict(list)
    for label in source:
        feeding[projection.route(label.id).value].append(label.name)
    splits = {label.id: rule for label, rule in projection.open_splits() if projection.labels_meaning(rule.beside)}
    rows = []
    for label in labels:
        route = projection.route(label.id)
        becomes = route.category.name if route.category else "(a set)" if route.candidates else "(ignored)"
        rule = _split_rule(splits[label.id]) if label.id in splits else _rule(projection, label)
        rows.append([label.id, label.name, becomes, route.value, rule, _lost(projection, label, feeding[route.value])])
    title = f"{source.name} to {target.name} in {target.ids} ids, by way of {projection.meeting.name}"
    print_table([">id", "label", "becomes", ">id", "rule", "what is lost"], rows, title)
    if only:
        print(f"As a set of {projection.meeting.name} classes: {', '.join(sorted(route.classes))}")
        return
    if unsupplied := projection.unsupplied():
        print(f"{source.name} cannot supply: {', '.join(unsupplied)}")
    if left_to_otherwise := projection.left_to_otherwise():
        print(f"`otherwise` takes: {', '.join(left_to_otherwise)}")
    for note in renaming_notes(target.taxonomy):
        print(note)


def _set_of(label: Label) -> str:
    maybe = sorted(f"({name})" for name in label.may_also_hold - {label.means})
    return ", ".join([*sorted(label.holds - {label.means}), *maybe])


def _split_rule(rule: SplitRule) -> str:
    return f"split: {rule.into} beside {' or '.join(rule.beside)}, else {rule.split}"


def _rule(projection: Projection, label: Label) -> str:
    route, taxonomy = projection.route(label.id), projection.target.taxonomy
    if route.category is None and route.candidates:
        return "wider than any class" if label.wide else f"the target splits {route.default}"
    if label.wide and route.category:
        return "the target is as wide"
    if label.wide and route.possible:
        return "the target ignores what it mostly is"
    if route.category is None and route.label.id != taxonomy.void.id:
        return f"{route.label.name} has no train id" if route.label.train_id == IGNORE else "catch-all: not trained on"
    if route.label.name == projection.label_fed_by(label):
        return "named in `from`"
    steps = [] if _same(label.name, route.default) else [f"means {route.default}"]
    placement = taxonomy.placements.get(route.default) if taxonomy.parent == projection.meeting else None
    if placement and placement.default != route.label.name and route.category is None:
        steps.append(f"the target has only parts of {route.default}")
    elif placement and placement.rule in ("otherwise", "broader", "group") and placement.default == route.label.name:
        steps.append("otherwise" if placement.rule == "otherwise" else f"a kind of {route.label.name}")
    elif not _same(route.default, route.label.name):
        steps.append(f"{route.label.name} holds {route.default}")
    return "; ".join(steps) or ("union: same class" if projection.meeting is projection.unified else "same label")


def _lost(projection: Projection, label: Label, merged: list[str]) -> str:
    """Says what a label loses on its route. `merged` are all the source's labels that get this one's class."""
    route = projection.route(label.id)
    others = [projection.target.categories[value].name for value in sorted(route.candidates - {route.value})]
    if route.category is None:
        if others:
            return f"no single class; one of {listed(others, 12)}"
        return "" if label.id == projection.source.void.id else "its pixels"
    losses = [f"may really be {listed(others, 12)}"] if others else []
    if len(merged) > 1:
        named = [short_name(name) for name in merged[:4] if name != label.name][:3]
        more = len(merged) - 1 - len(named)
        losses.append(f"merges with {', '.join(named)}" + (f" and {more} more" if more else ""))
    if label.id in ego_labels(projection):
        losses.append("at the bottom centre, it may be the ego vehicle")
    if label.thing and not route.category.thing:
        losses.append("its instances")
    elif route.category.thing and not label.thing and not route.category.single:
        losses.append("has no instances, so is a crowd")
    return "; ".join(losses)


def _same(first: str, second: str) -> bool:
    return name_key(short_name(first)) == name_key(short_name(second))
