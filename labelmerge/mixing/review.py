"""Reviews what the sources of a mix would teach: its conflicts, worst first, and what settles them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from labelmerge.core.label_sets import LabelSets
from labelmerge.datasets.pipeline import Part
from labelmerge.errors import UsageError, listed
from labelmerge.mixing import recipe_lines
from labelmerge.mixing.conflicts import PLAIN_MASKS, ConflictKind, Contradiction, TrainingSetup
from labelmerge.mixing.fewer_formats import FewerFormats, fewer_formats
from labelmerge.mixing.remedies import applied_throughout, derive_objects, keep_trusted_frames, remedies, settle
from labelmerge.mixing.schema import RecipeSource
from labelmerge.mixing.train_labels import TrainPixels, TrainSource, sample_pixels, train_frames
from labelmerge.outputs.registry import DETECTOR_FORMATS
from labelmerge.policy import IdSpace
from labelmerge.policy.riders import extent, is_part

_SUMMARIES: dict[ConflictKind, str] = {
    "hidden": "{name} is labelled by {suppliers}, but hidden in {where}",
    "crowd": "{name} is labelled object by object in {suppliers}, but only as a crowd in {where}",
    "background": "{name} is labelled object by object in {suppliers}, but background in {where}",
    "unpainted": "{name} may be unpainted, and so background to a detector, in {where}",
    "parts": "{name} is one object for rider and cycle in {suppliers}, but two in {where}",
    "extra": "{name} also gets road users that the target leaves out of it, in {where}",
}
_UNMEASURED = ("unpainted", "parts", "extra")
"""The kinds of conflict for which the labels do not tell how many objects are affected."""


class Conflict(Struct, kw_only=True):
    """Describes a class that some sources teach and others contradict."""

    name: str
    kind: ConflictKind
    summary: str
    labelled_by: list[str]
    """The sources that label the class, or that give it instances."""
    culprits: dict[str, list[str]]
    """The sources that contradict them, each with its labels that hold the class."""
    unlabelled: dict[str, list[str]] = {}
    """The parts of the class for which a culprit has no label at all, if it lists the other parts."""
    taught_as: dict[str, list[str]]
    """The classes that a hidden class is taught as instead, each with the sources that do so."""
    pixels: int
    """The number of pixels taught wrongly.

    In a source without a label for the class, it is estimated from the others.
    """
    objects: int = 0
    """The number of objects that a detector is taught or scored wrongly on, estimated like `pixels`."""
    share: float | None
    """The affected share of the class's pixels or objects, or None if it cannot be estimated, as for `unpainted`."""
    share_of: Literal["pixels", "objects"] = "pixels"
    """Whether `share` counts pixels or objects."""
    splits: dict[str, list[str]] = {}
    """The sides on which each culprit is at fault: train, val or both."""
    settled_by_sets: bool
    """Whether label sets are written too, so that the conflict affects only a model that trains on the plain masks."""
    remedies: list[str]
    """Recipe lines, any one of which settles the conflict. A comment says where each goes and what it costs."""
    blocks: list[str] = []
    """Each of `remedies` as top-level keys to paste in place of the recipe's, or empty if pasting is not enough."""

    def __str__(self) -> str:
        return self.summary


class Advice(Struct, kw_only=True):
    """Says how to settle all conflicts at once."""

    block: str = ""
    """Top-level keys to paste into the recipe, in place of those that it has."""
    left: list[str] = []
    """The classes whose conflicts the block does not settle."""
    policy_lines: list[str] = []
    """The lines to add to the exports' policies for unpainted objects, which no recipe can settle."""
    fewer_formats: list[str] = []
    """The `formats` that settle conflicts which only the default formats cause, as sentences that give the cost."""
    keeping_classes: list[str] = []
    """Ways to settle conflicts without giving up classes, as sentences."""
    wide_labels: dict[str, list[str]] = {}
    """Each source's labels that plain masks ignore because they are wider than any class."""


def review_mix(
    parts: Sequence[Part], formats: Sequence[str], specs: Mapping[str, RecipeSource], default_formats: bool = False
) -> tuple[list[Conflict], Advice]:
    """Returns the conflicts that label sets do not settle.

    It reads a few frames only if the policies allow a conflict.
    """
    by_policy = _training(parts, formats, lambda _: TrainPixels())
    if not by_policy or not (any(map(_is_open(formats), by_policy.contradictions)) or _wide_labels(by_policy)):
        return [], Advice()
    return review(parts, formats, specs, sample_pixels, default_formats, settled_too=False)


def review(
    parts: Sequence[Part],
    formats: Sequence[str],
    specs: Mapping[str, RecipeSource],
    count: Callable[[Part], TrainPixels],
    default_formats: bool = False,
    settled_too: bool = True,
) -> tuple[list[Conflict], Advice]:
    """Returns the conflicts in the parts' frames. `specs` are the recipe's sources by name, if there is one.

    `default_formats` says that the recipe could state its formats and does not, so fewer of them may be proposed.
    """
    if not (training := _training(parts, formats, count)):
        return [], Advice()
    is_open = _is_open(formats)
    found = [one for one in training.contradictions if settled_too or is_open(one)]
    fewer = list(fewer_formats(training)) if default_formats and found else []
    conflicts = [_described(training, one, specs, settled_by_sets=not is_open(one)) for one in found]
    for conflict, one in zip(conflicts, found, strict=True):
        _add_formats_remedy(conflict, next((choice for choice in fewer if choice.settles(one)), None))
    conflicts.sort(key=lambda conflict: (-round(conflict.share or 0, 2), -conflict.objects, -conflict.pixels))
    after = settle(training, is_open, per_source=bool(specs))
    formats_line = ""
    if fewer and (after.changes.left_out or after.changes.unscored):
        # No frame is given up for the sake of a format that nobody asked for.
        after, formats_line = settle(fewer[0].training, is_open, per_source=bool(specs)), fewer[0].line
    unsettled = list(filter(is_open, found))
    advice = Advice(
        block="\n".join(filter(None, [formats_line, recipe_lines.recipe_block(after, specs)])),
        left=list(dict.fromkeys(one.name for one in after.contradictions if is_open(one))),
        policy_lines=recipe_lines.exhaustive_lines([one for one in found if one.kind == "unpainted"]),
        fewer_formats=[choice.sentence for choice in fewer],
        keeping_classes=[
            *_covering_classes(unsettled),
            *_keeping_classes(parts, formats, unsettled),
            *_keeping_wholes(training.target, unsettled),
            *_leaving_riders_out(training, unsettled),
            *_taking_extras_in(training, unsettled),
            *_keeping_objects(training, unsettled, bool(specs)),
        ],
        wide_labels=_wide_labels(training),
    )
    return conflicts, advice


def _training(
    parts: Sequence[Part], formats: Sequence[str], count: Callable[[Part], TrainPixels]
) -> TrainingSetup | None:
    # A detector's val frames that lack boxes make right detections count as errors, so they matter too.
    chosen = (part for part in parts if train_frames(part) or (part.refs and DETECTOR_FORMATS.intersection(formats)))
    sources = [TrainSource(part, count(part) if train_frames(part) else TrainPixels()) for part in chosen]
    return TrainingSetup.of(sources, formats) if sources else None


def _is_open(formats: Sequence[str]) -> Callable[[Contradiction], bool]:
    """Returns a test that tells whether a contradiction remains for a model that uses any label sets in `formats`."""
    return lambda found: "sets" not in formats or found.kind != "hidden" or found.to_detector


def _described(
    training: TrainingSetup, found: Contradiction, specs: Mapping[str, RecipeSource], settled_by_sets: bool
) -> Conflict:
    suppliers = [source.name for source in found.suppliers]
    culprits = {s.name: list(dict.fromkeys(label.name for label in labels)) for s, labels in found.culprits.items()}
    splits = {source.name: list[str](found.sides_of(source)) for source in found.culprits}
    where = "; ".join(f"{_placed(x, splits[x])} ({', '.join(labels) or 'no label'})" for x, labels in culprits.items())
    pixels, share = _contradicted(found)
    objects, share_of_objects = _missed_objects(training, found)
    counts_objects = found.kind == "background" or (found.to_detector and not pixels)
    with_files, changes = list(recipe_lines.lines_that_need_files(training, found)), list(remedies(training, found))
    return Conflict(
        name=found.name,
        kind=found.kind,
        summary=_SUMMARIES[found.kind].format(name=found.name, suppliers=", ".join(suppliers), where=where),
        labelled_by=suppliers,
        culprits=culprits,
        unlabelled=_unlabelled(training, found),
        taught_as=_taught_as(training, found) if found.kind == "hidden" else {},
        pixels=pixels,
        objects=objects,
        share=share_of_objects if counts_objects else share,
        share_of="objects" if counts_objects else "pixels",
        splits=splits,
        settled_by_sets=settled_by_sets,
        remedies=[*with_files, *(recipe_lines.remedy_lines(training, one) for one in changes)],
        blocks=[*[""] * len(with_files), *(recipe_lines.remedy_block(training, one, specs) for one in changes)],
    )


def _add_formats_remedy(conflict: Conflict, choice: FewerFormats | None) -> None:
    """Puts fewer formats first among the remedies, but last for a crowd, where `stuff` gives up less."""
    if choice:
        place = len(conflict.remedies) if conflict.kind == "crowd" else 0
        conflict.remedies.insert(place, choice.line)
        conflict.blocks.insert(place, choice.line)


def _unlabelled(training: TrainingSetup, found: Contradiction) -> dict[str, list[str]]:
    parts = {}
    for source in found.culprits if found.kind == "background" else ():
        own = {label.name for label in source.policy}
        if names := [name for name in training.unboxed(source).get(found.name, ()) if name not in own]:
            parts[source.name] = names
    return parts


def _placed(source: str, sides: Sequence[str]) -> str:
    return source if "train" in sides else f"the val frames of {source}"


def _missed_objects(training: TrainingSetup, found: Contradiction) -> tuple[int, float | None]:
    """Estimates how many objects of a class a detector does not get as such, and their share of all."""
    if found.kind in _UNMEASURED or not found.to_detector:
        return 0, None
    frames = {source: _frames(source, training.sides[source]) for source in found.suppliers}
    counts = {source: source.sample.per_frame(found.name) * count for source, count in frames.items()}
    if not (whole := [source for source in frames if source not in found.culprits]):
        return 0, None
    # A class too rare to be in a sample counts as one object, so that its share follows the sizes of the sources.
    density = (sum(counts[source] for source in whole) or 1) / sum(frames[source] for source in whole)
    wrong = 0.0
    for source, labels in found.culprits.items():
        per_frame = max(0, density - source.sample.per_frame(found.name))
        if found.kind == "hidden":
            hosts = {training.written(source, label) for label in labels}
            per_frame = min(per_frame, sum(source.sample.per_frame(name) for name in hosts if name))
        wrong += per_frame * _frames(source, found.sides_of(source))
    return math.ceil(wrong), wrong / (wrong + (sum(counts.values()) or 1)) if wrong else None


def _frames(source: TrainSource, sides: Sequence[str]) -> int:
    return len(source.frames) * ("train" in sides) + len(source.scored_frames) * ("val" in sides)


def _taught_as(training: TrainingSetup, found: Contradiction) -> dict[str, list[str]]:
    sources: dict[str, list[str]] = {}
    for source, labels in found.culprits.items():
        for name in filter(None, dict.fromkeys(training.written(source, label) for label in labels)):
            sources.setdefault(name, []).append(source.name)
    return dict(sorted(sources.items(), key=lambda item: -len(item[1])))


def _contradicted(found: Contradiction) -> tuple[int, float | None]:
    """Returns the number of a class's pixels that are taught wrongly, and their share of all its pixels."""
    painted = [source for source, labels in found.suppliers.items() if any(label.has_pixels for label in labels)]
    if found.kind in _UNMEASURED or not any(source.counted.by_pair for source in painted):
        return 0, None
    # A class too rare to be in a sample counts as one pixel, so that its share follows the sizes of the sources.
    right = sum(source.pixels(labels) for source, labels in found.suppliers.items()) or 1
    density = right / (sum(source.counted.by_pair.total() for source in painted) or 1)
    wrong = 0.0
    for source, labels in found.culprits.items():
        expected = density * source.counted.by_pair.total()
        if found.kind == "hidden":
            wrong += min(expected, source.pixels(labels))
        else:
            wrong += source.pixels(labels) if any(label.written for label in labels) else expected
    return round(wrong), wrong / (wrong + right)


def _keeping_classes(
    parts: Sequence[Part], formats: Sequence[str], unsettled: Sequence[Contradiction]
) -> Iterator[str]:
    hidden = [found for found in unsettled if found.kind == "hidden"]

    def scope(some: list[Contradiction]) -> str:
        return "" if len(some) == len(unsettled) else f", for {listed(found.name for found in some)}"

    if (some := [found for found in hidden if not found.to_detector]) and _can_write_sets(parts):
        yield f"train on label sets, with `formats: [{', '.join([*formats, 'sets'])}]`{scope(some)}"
    if some := list(filter(recipe_lines.can_be_completed, hidden)):
        yield f"let a model label the train frames, with `labelmerge complete` and `completions`{scope(some)}"
    if some := list(filter(recipe_lines.can_be_relabelled, hidden)):
        yield f"name the objects in `relabels`{scope(some)}"


def _keeping_wholes(target: IdSpace, unsettled: Sequence[Contradiction]) -> Iterator[str]:
    """Yields the way to keep a class of whole cyclists, if it is the user's own and has nothing else in it."""
    own = target.taxonomy
    for name in (found.name for found in unsettled if found.kind == "parts"):
        if is_part(own, name) and not own.built_in and name not in target.fold.values():
            yield f"give {name} `wide: true` in the policy {own.name}, which makes ignored regions of the parts"


def _covering_classes(unsettled: Sequence[Contradiction]) -> Iterator[str]:
    """Yields the way to keep a class whose labels were taken for only a part of it, because of their names."""
    for found in (found for found in unsettled if found.kind == "background"):
        for source in found.culprits:
            names = source.covered_in_part.get(found.name, [])
            if unstated := [x.name for x in source.policy.spec.labels if x.name in names and not x.covers]:
                again = " and convert it again" if source.part.info.earlier else ""
                yield (
                    f"give {unstated[0]} `covers: all` in the policy {source.policy.name}{again}, if every "
                    f"{found.name} there has a label, and not only each {' or '.join(names[:3])}"
                )


def _leaving_riders_out(training: TrainingSetup, unsettled: Sequence[Contradiction]) -> Iterator[str]:
    """Yields the way to keep the user's own class of people, if riders are all that the sources do not list."""
    own = training.target.taxonomy
    for found in unsettled if not own.built_in else ():
        if found.kind != "background" or own.unified_class(found.name).name != "person":
            continue
        was_folded = any(stage.fold for source in found.culprits for stage in source.part.info.earlier)
        has_riders_on_purpose = own[found.name].named or found.name in training.target.fold.values() or was_folded
        lacking = _unlabelled(training, found)
        parts = [lacking.get(source.name, []) for source in found.culprits]
        if not has_riders_on_purpose and all(x and {extent(own.unified, n) for n in x} == {"rider"} for x in parts):
            yield f"call the class pedestrian instead of {found.name} in the policy {own.name}, to leave riders out"


def _taking_extras_in(training: TrainingSetup, unsettled: Sequence[Contradiction]) -> Iterator[str]:
    """Yields the ways to keep a class that gets other road users: to say that it does not, or that it may."""
    target = training.target
    for found in (found for found in unsettled if found.kind == "extra"):
        extras = {source: source.unwanted(target)[found.name] for source in found.culprits}
        for source, own in extras.items():
            if not source.policy.built_in and not source.part.info.earlier:
                policy, label, names = source.policy, own[0].label, " or ".join(one.road_user for one in own)
                is_people = policy.unified_class(label).name == "person" and policy.unified.has_kinds
                fix = "`means: pedestrian`" if is_people else "a `holds` that lists only what it has"
                yield f"give {label} {fix} in the policy {policy.name}, if it is never drawn around a {names}"
        homeless = dict.fromkeys(one.road_user for own in extras.values() for one in own if not one.wanted)
        if homeless and not target.taxonomy.built_in:
            yield f"let a class of the policy {target.name} hold {listed(homeless)}"


def _keeping_objects(training: TrainingSetup, unsettled: Sequence[Contradiction], per_source: bool) -> Iterator[str]:
    """Yields the ways to keep both a class and the sources that do not list its objects."""
    if not (lacking := [found for found in unsettled if found.kind == "background"]):
        return
    loss = "a loss that leaves out each image's `not_exhaustive_category_ids`"
    if {"boxes", "instances"}.isdisjoint(training.formats):
        yield f"train from `boxes`, with `formats: [{', '.join([*training.formats, 'boxes'])}]` and {loss}"
    else:
        yield f"train from the COCO files, with {loss}"
    if some := [found.name for found in lacking if recipe_lines.can_be_detected(training, found)]:
        command = "`labelmerge complete --model DETECTOR` and `completions`"
        yield f"for {listed(some)}, let a detector box the train frames, with {command}"
    ways = {"make objects of connected regions": derive_objects, "keep only frames without them": keep_trusted_frames}
    for words, propose in ways.items() if per_source else ():
        changes, names = applied_throughout(training, lacking, propose)
        keys = recipe_lines.source_keys(training.changed(changes))
        if lines := [f"`{recipe_lines.pair(key, value)}` under {name} ({cost})" for name, key, value, cost in keys]:
            yield f"for {listed(names)}, {words}, with {' and '.join(lines)}"


def _can_write_sets(parts: Sequence[Part]) -> bool:
    if any(part.info.earlier for part in parts):
        return False
    try:
        return LabelSets([part.pipeline.projection for part in parts]).matrix.size > 0
    except UsageError:  # there would be too many
        return False


def _wide_labels(training: TrainingSetup) -> dict[str, list[str]]:
    if "sets" in training.formats or PLAIN_MASKS.isdisjoint(training.formats):
        return {}
    wide = {s.name: [x.name for x in s.wide_labels if s.occurs(x) and not x.ignored] for s in training.sources}
    return {name: labels for name, labels in wide.items() if labels}
