"""Writes changes as lines of a recipe, each with its cost.

A line repeats what the recipe already says under its key, so that it can replace the line that is there.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from textwrap import indent
from typing import Any

import yaml

from labelmerge.errors import counted, listed
from labelmerge.mixing.conflicts import Contradiction, RecipeChanges, Side, TrainingSetup
from labelmerge.mixing.schema import RecipeSource
from labelmerge.policy.riders import extent
from labelmerge.policy.unpainted import complete_labels

BLOCK_WIDTH = 100
DERIVED_PIXELS = 64
"""The smallest area that is suggested for derived objects: 8 by 8, the finest stride of usual detectors."""


def remedy_lines(training: TrainingSetup, changes: RecipeChanges) -> str:
    """Returns a line for each key. A comment says under which source it goes, and what it costs."""
    after = training.changed(changes)
    lines = [line(key, value, cost) for key, value, cost in _top_level(after)]
    for name in _ordered(training, changes.left_out):
        cost = f"gives up its {_frames(training, {name})}, and replaces a `fraction`"
        lines.append(line("count", 0, f"under {name}; {cost}"))
    lines += (line(key, value, f"under {name}; {cost}") for name, key, value, cost in source_keys(after))
    if lost := _lost_objects(after):
        lines[-1] += f"; {lost}"
    ignores = _ignores(after)
    for number, (name, labels) in enumerate(ignores.items(), 1):
        cost = f"; {_cost_of_ignoring(after)}" if number == len(ignores) else ""
        lines.append(line("ignore", labels, f"under {name}{cost}"))
    return "\n".join(lines)


def source_keys(after: TrainingSetup) -> Iterator[tuple[str, str, object, str]]:
    """Yields the source, key, value and cost of each change that keeps a source's train frames for a detector."""
    changes = after.changes
    for name in _ordered(after, changes.unscored):
        yield name, "scored", False, f"gives up its {_val_frames(after, {name})}"
        if not any(source.frames for source in after.sources if source.in_recipe == name):
            yield name, "count", 0, "says that none of its frames are wanted"
    for name, source in {source.in_recipe: source for source in after.sources}.items():
        options = source.part.info.options
        stated = {} if source.part.is_as_stored else options.get("objects", {})
        kept = {x: size for x, size in stated.items() if (written := after.target.category(x)) and written.thing}
        if derived := sorted(thing for own, thing in changes.derived if own == name):
            sizes = kept | dict.fromkeys(derived, DERIVED_PIXELS)
            yield name, "objects", sizes, "a region of so many pixels is one object, even where two touch"
        elif kept != stated:
            yield name, "objects", kept, "a class that becomes stuff is taken out"
        if without := sorted(thing for own, thing in changes.without if own == name):
            cost = f"keeps about {source.sample.share_without(without):.0%} of its frames"
            yield name, "without", [*options.get("without", ()), *without], cost


def recipe_block(after: TrainingSetup, specs: Mapping[str, RecipeSource]) -> str:
    """Returns top-level keys that make all the changes. If a source changes, `sources` is given in full."""
    lines = []
    for key, value, cost in _top_level(after):
        one_line = line(key, value, cost)
        wrapped = indent(_flow(value, BLOCK_WIDTH), "  ")
        lines += [one_line] if "\n" not in wrapped else [f"{key}:  # {_comment(cost)}", wrapped]
    left_out, unscored, ignores = after.changes.left_out, after.changes.unscored, _ignores(after)
    if changed := _changed_keys(after):
        total = sum(len(source.frames) for source in after.sources)
        costs = [f"`count: 0` gives up {_frames(after, left_out)} of {total:,}"] if left_out else []
        costs += [f"`scored: false` gives up {_val_frames(after, unscored)}"] if unscored else []
        costs += filter(None, [_lost_objects(after)])
        costs += [f"with `ignore`, {_cost_of_ignoring(after)}"] if ignores else []
        costs += (f"with `{key}`, {name} {cost}" for name, key, _, cost in source_keys(after) if key == "without")
        costs += dict.fromkeys(f"with `{key}`, {cost}" for _, key, _, cost in source_keys(after) if key == "objects")
        lines.append(f"sources:  # {'; '.join(costs)}")
        lines += (source_line(spec, changed.get(name, {})) for name, spec in specs.items())
    return "\n".join(lines)


def remedy_block(training: TrainingSetup, changes: RecipeChanges, specs: Mapping[str, RecipeSource]) -> str:
    """Returns one remedy as top-level keys, or nothing if it changes a source and there is no recipe."""
    after = training.changed(changes)
    return recipe_block(after, specs) if specs or not _changed_keys(after) else ""


def source_line(spec: RecipeSource, changed: Mapping[str, object]) -> str:
    """Returns a source's line under `sources`, with some keys changed. A `count` replaces its `fraction`."""
    keys = _as_written(spec) | dict(changed)
    if "count" in changed:
        keys.pop("fraction", None)
    return f"  - {_flow(keys)}"


def _changed_keys(after: TrainingSetup) -> dict[str, dict[str, object]]:
    """Returns the new keys of each source of the recipe that has some."""
    changed: dict[str, dict[str, object]] = {name: {"ignore": labels} for name, labels in _ignores(after).items()}
    for name in after.changes.left_out:
        changed.setdefault(name, {})["count"] = 0
    for name, key, value, _ in source_keys(after):
        changed.setdefault(name, {})[key] = value
    return changed


def lines_that_need_files(training: TrainingSetup, found: Contradiction) -> Iterator[str]:
    """Yields the remedies that need more than a line in the recipe: relabels, completions, or more painting."""
    if found.kind == "unpainted":
        yield "\n".join(exhaustive_lines([found]))
    if can_be_detected(training, found):
        comment = "after `labelmerge complete RECIPE --model DETECTOR --out DIR`; train frames get a model's boxes"
        lines = [line("completions", "DIR", comment)]
        scored = dict.fromkeys(source.in_recipe for source in found.culprits if "val" in found.sides_of(source))
        lines += (line("scored", False, f"under {name}; its val frames are never completed") for name in scored)
        yield "\n".join(lines)
    if found.kind != "hidden":
        return
    if can_be_relabelled(found):
        comment = f"takes a file that names its {found.name} objects"
        names = dict.fromkeys(source.in_recipe for source in found.culprits)
        yield "\n".join(line("relabels", "FILE", f"under {name}; {comment}") for name in names)
    if can_be_completed(found):
        yield line(
            "completions", "DIR", "after `labelmerge complete RECIPE --out DIR`; train frames get a model's labels"
        )


def exhaustive_lines(unpainted: Sequence[Contradiction]) -> list[str]:
    """Returns the line for each tool's policy that states these classes to be painted everywhere."""
    lines = []
    for source in dict.fromkeys(source for found in unpainted for source in found.culprits):
        stated = [label.name for label in complete_labels(source.policy)]
        more = [x.name for found in unpainted for x in found.culprits.get(source, ()) if x.name not in stated]
        again = ", and convert it again" if source.part.info.earlier else ""
        comment = f"in the policy {source.policy.name}, once all of these are painted{again}"
        if more:
            lines.append(line("exhaustive", [*stated, *more], comment))
        if source.part.info.may_lack_shapes:
            comment = f"in the layout's options in {source.policy.name}, if its export left out no shape{again}"
            lines.append(line("dropped", "none", comment))
    return lines


def can_be_relabelled(found: Contradiction) -> bool:
    """Tells whether the class hides only among instances, in sources that have no relabels yet."""
    return all(
        found.name in source.part.info.by_relabel and all(label.has_instances for label in labels)
        for source, labels in found.culprits.items()
    )


def can_be_completed(found: Contradiction) -> bool:
    """Tells whether a teacher can still be tried. It cannot on a converted folder, which has lost its source labels."""
    # A teacher relabels what is there, so it never joins a rider's box and a cycle's.
    is_whole = any(extent(source.part.target.taxonomy, found.name) == "both" for source in found.culprits)
    return not is_whole and not any(x.part.info.earlier or x.part.info.completions for x in found.culprits)


def can_be_detected(training: TrainingSetup, found: Contradiction) -> bool:
    """Tells whether a detector can still be tried, on train frames that neither box nor paint all of the class."""
    trained = [source for source in found.culprits if "train" in found.sides_of(source)]
    is_of_use = found.kind == "background" and training.keeps_boxes and bool(trained)
    return is_of_use and all(x.may_be_detected(found.name) for x in trained)


def pair(key: str, value: object) -> str:
    return f"{key}: {_flow(value)}"


def line(key: str, value: object, comment: str) -> str:
    return f"{pair(key, value)}  # {_comment(comment)}"


def _top_level(after: TrainingSetup) -> Iterator[tuple[str, object, str]]:
    """Yields the key, value and cost of each change that holds for all sources."""
    changes, own = after.changes, after.sources[0].part.target
    if changes.fold:
        yield "fold", after.target.fold, f"gives up {_some(list(changes.fold))}, in val too{_strays(after)}"
    if stuff := [name for name in changes.stuff if name not in changes.fold]:
        yield "stuff", [*own.stuff, *stuff], f"gives up the instances of {_some(stuff)}, in val too"


def _strays(after: TrainingSetup) -> str:
    """Names the objects that a fold cannot reach, because annotators put them under another label than the usual."""
    strays = dict.fromkeys(
        f"{name} as {taught}"
        for name, end in after.changes.fold.items()
        for source in after.remaining
        for host in source.hosts(name)
        if (taught := after.taught(source, host)) not in (None, end)
    )
    return f"; strays stay as labelled: {listed(strays, 3)}" if strays else ""


def _ignores(after: TrainingSetup) -> dict[str, list[str]]:
    """Returns the full `ignore` list of each source of the recipe that the changes add to."""
    ignores: dict[str, list[str]] = {}
    for source in after.remaining:
        more = sorted(label for name, label in after.changes.ignore if name == source.in_recipe)
        if more:
            ignores[source.in_recipe] = [*source.part.info.options.get("ignore", ()), *more]
    return ignores


def _cost_of_ignoring(after: TrainingSetup) -> str:
    total = before = more = 0
    touched = set[str | None]()
    for source in after.remaining:
        by_pair = source.counted.by_pair
        total += by_pair.total()
        before += sum(count for (_, value), count in by_pair.items() if value == after.target.ignore)
        newly = [x for x in source.labels if (source.in_recipe, x.ignore_as) in after.changes.ignore]
        touched.update(after.written(source, label) for label in newly)
        more += source.pixels(label for label in newly if label.written and not label.ignored)
    digits = 0 if more > total / 50 else 1
    was, becomes = (f"{count / (total or 1):.{digits}%}" for count in (before, before + more))
    change = f"stay at about {was}" if was == becomes else f"go from about {was} to {becomes}"
    unignored = replace(after, changes=replace(after.changes, ignore=frozenset()))
    lost = [name for name in touched if name and not after.teaches(name) and unignored.teaches(name)]
    return f"ignored train pixels {change}" + (f", and none is left of {listed(sorted(lost))}" if lost else "")


def _lost_objects(after: TrainingSetup) -> str:
    """Names the things whose only objects, in train or in val, are in the frames that sources give up."""
    if not after.for_detector or not (after.changes.left_out or after.changes.unscored):
        return ""
    before = replace(after, changes=replace(after.changes, left_out=frozenset(), unscored=frozenset()))
    sides: list[Side] = ["train", "val"]
    lost: dict[str, list[str]] = {}
    for name in after.things:
        left = [side for side in sides if after.has_objects(name, side)]
        if gone := [side for side in sides if side not in left and before.has_objects(name, side)]:
            lost.setdefault(f"no {gone[0]} object" if left else "no object", []).append(name)
    return "; ".join(f"that leaves {words} of {', '.join(names)}" for words, names in sorted(lost.items()))


def _ordered(training: TrainingSetup, names: frozenset[str]) -> list[str]:
    return list(dict.fromkeys(source.in_recipe for source in training.sources if source.in_recipe in names))


def _frames(training: TrainingSetup, names: Collection[str]) -> str:
    return counted(sum(len(source.frames) for source in training.sources if source.in_recipe in names), "train frame")


def _val_frames(training: TrainingSetup, names: Collection[str]) -> str:
    sources = (source for source in training.sources if source.in_recipe in names)
    return counted(sum(len(source.scored_frames) for source in sources), "val or test frame")


def _some(classes: list[str]) -> str:
    return listed(classes) if len(classes) <= 4 else f"{len(classes)} classes"


def _as_written(spec: RecipeSource) -> dict[str, Any]:
    """Returns a source's keys in the form that people write: `src` first, and one root without brackets."""
    given = spec.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    given |= {key: _as_number(value) for key, value in spec if isinstance(value, Decimal)}
    keys = {key: given[key] for key in ("src", "name", "root") if key in given} | given
    return keys | ({"root": spec.root[0]} if len(spec.root) == 1 else {})


def _as_number(value: Decimal) -> int | float | str:
    """Returns a decimal as a number that YAML writes without quotes, or as text if a float would round it."""
    if value == int(value):
        return int(value)
    return float(value) if Decimal(str(float(value))) == value else str(value)


def _flow(value: object, width: float = float("inf")) -> str:
    return _json_as_flow(json.dumps(value), width)


@lru_cache(maxsize=4096)  # The block of each remedy repeats the lines of all sources, and PyYAML is slow.
def _json_as_flow(as_json: str, width: float) -> str:
    value = json.loads(as_json)
    text = yaml.safe_dump(value, default_flow_style=True, sort_keys=False, allow_unicode=True, width=width)
    return text.removesuffix("...\n").strip()


def _comment(text: str) -> str:
    return " ".join(text.split())
