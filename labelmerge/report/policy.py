"""What `labelmerge policy` prints."""

from __future__ import annotations

from collections import Counter

from rich.text import Text

from labelmerge.errors import listed
from labelmerge.policy import IGNORE, IdSpace, Label, Projection, Taxonomy, built_in_names, load_policy
from labelmerge.policy.catalog import class_origins
from labelmerge.policy.names import name_key, short_name
from labelmerge.report.terminal import print_table


def print_policies() -> None:
    rows = [
        (x.name, len(x.labels), x.parent.name if x.parent else "", "yes" if x.spec.layout else "", x.spec.title)
        for x in map(load_policy, built_in_names())
    ]
    print_table(["name", ">labels", "over", "source", "title"], rows)
    print("Each is a target too. `wilddash` is any WildDash release, and `mvd` reads its version from the data.")


def describe(taxonomy: Taxonomy) -> str:
    classes = IdSpace(taxonomy).categories.values()
    text = f"{taxonomy.name}: {len(taxonomy.labels)} labels, {len(classes)} train ids"
    text += f", {sum(category.thing for category in classes)} of them things"
    if taxonomy.parent:
        return f"{text}; each of {taxonomy.parent.name}'s {len(taxonomy.parent.labels)} labels has one destination"
    counts = Counter(rule for name, rule in class_origins(taxonomy).items() if name != taxonomy.void.name)
    return f"{text}; {counts['union']} by union, {counts['split']} by splits, {counts['extension']} by extensions"


def print_labels(taxonomy: Taxonomy) -> None:
    origins = {} if taxonomy.parent else class_origins(taxonomy)
    to_train_ids = Projection(taxonomy, IdSpace(taxonomy))
    rows = []
    for label in taxonomy:
        train_id = to_train_ids.route(label.id).value
        swatch = Text("#{:02x}{:02x}{:02x}".format(*label.color))
        swatch.stylize("on rgb({},{},{})".format(*label.color), 0, 1)
        relation = [origins[label.name]] if origins else [label.means, _set_of(label), label.judgement or ""]
        kind = "thing" if label.thing else "stuff"
        rows.append([label.id, "-" if train_id == IGNORE else train_id, label.name, kind, swatch, *relation])
    headings = ["rule"] if origins else ["means", "also holds", "judgement"]
    print_table([">id", ">train id", "name", "kind", "colour", *headings], rows, describe(taxonomy))


def print_routes(projection: Projection, only: str | None) -> None:
    source, target = projection.source, projection.target
    labels = [source[only]] if only else list(source)
    rows = []
    for label in labels:
        route = projection.route(label.id)
        becomes = route.category.name if route.category else "(ignored)"
        rows.append([label.id, label.name, becomes, route.value, _rule(projection, label), _lost(projection, label)])
    title = f"{source.name} to {target.name} in {target.ids} ids, by way of {projection.meeting.name}"
    print_table([">id", "label", "becomes", ">id", "rule", "what is lost"], rows, title)
    if only:
        print(f"As a set of {projection.meeting.name} classes: {', '.join(sorted(route.classes))}")
    elif unsupplied := projection.unsupplied():
        print(f"{source.name} cannot supply: {', '.join(unsupplied)}")


def _set_of(label: Label) -> str:
    maybe = sorted(f"({name})" for name in label.may_also_hold - {label.means})
    return ", ".join([*sorted(label.holds - {label.means}), *maybe])


def _rule(projection: Projection, label: Label) -> str:
    route = projection.route(label.id)
    for split_label, rule in projection.open_splits():
        if split_label.id == label.id and projection.certainly(rule.beside):
            return f"split: {rule.into} beside {' or '.join(rule.beside)}, else {rule.split}"
    if route.category is None and route.label.id != projection.target.taxonomy.void.id:
        return f"{route.label.name} has no train id" if route.label.train_id == IGNORE else "catch-all: not trained on"
    steps = [] if _same(label.name, route.default) else [f"means {route.default}"]
    steps += [] if _same(route.default, route.label.name) else [f"{route.label.name} holds {route.default}"]
    return "; ".join(steps) or ("union: same class" if projection.meeting is projection.unified else "same label")


def _lost(projection: Projection, label: Label) -> str:
    route = projection.route(label.id)
    if route.category is None:
        return "" if label.id == projection.source.void.id else "its pixels"
    losses = []
    if others := [projection.target.categories[value].name for value in sorted(route.candidates - {route.value})]:
        losses.append(f"may really be {listed(others, 12)}")
    if merged := [
        x.name for x in projection.source if x.id != label.id and projection.route(x.id).value == route.value
    ]:
        losses.append(f"merges with {listed(map(short_name, merged), 3)}")
    if label.thing and not route.category.thing:
        losses.append("its instances")
    elif route.category.thing and not label.thing and not route.category.single:
        losses.append("has no instances, so is a crowd")
    return "; ".join(losses)


def _same(first: str, second: str) -> bool:
    return name_key(short_name(first)) == name_key(short_name(second))
