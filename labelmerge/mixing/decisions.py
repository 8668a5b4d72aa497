"""Lists what a person has to decide before training. `audit`, `mix` and `convert` begin with that list."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, get_args

from msgspec import Struct

from labelmerge.core.history import merged_classes
from labelmerge.core.keys import SPLITS
from labelmerge.errors import counted, listed
from labelmerge.mixing.verdicts import ClassVerdict, SplitCounts
from labelmerge.policy import Projection
from labelmerge.policy.riders import extent

if TYPE_CHECKING:  # `convert` has no conflicts, and starts sooner without their code
    from labelmerge.mixing.review import Conflict

MAX_NAMED = 12

DecisionKind = Literal[
    "skipped frames",
    "lost split",
    "frames left out",
    "no instance files",
    "no photographs",
    "duplicates",
    "conflicts",
    "other road users",
    "partly boxed",
    "empty source",
    "no val",
    "none in train",
    "none in val",
    "no source labels it",
    "absent",
    "no objects",
    "no objects in train",
    "no objects in val",
    "boxes left out",
    "copies",
]
"""The kinds of decision, in the order in which they are listed. Those that make a score or a label wrong come first."""

_ABOUT_CLASSES: list[tuple[DecisionKind, str, str]] = [
    ("none in train", "train lacks {}", "A model learns only what train has, so add such frames."),
    ("none in val", "val lacks {}", "Only what val has gets a score, so add such frames."),
    ("no source labels it", "no source labels {}", "Add a source, or use another target."),
    ("absent", "no frame has {}", "Add such frames, or use another target."),
    ("no objects", "there are no objects of {}", "A detector needs a source with instances or boxes."),
    ("no objects in train", "train has no objects of {}", "Add frames with instances or boxes."),
    ("no objects in val", "val has no objects of {}", "Add frames with instances or boxes."),
]

_WITHOUT_OBJECTS = ("no source labels it", "absent", "no objects")
_FOR_MERGED = (
    "The converted folder merged classes that this target tells apart. "
    "Convert the original dataset, or merge the same classes again with a recipe's `fold`."
)
_FOR_WHOLE_CYCLISTS = (
    "The target means the rider alone, so boxes around both rider and cycle are ignored regions. "
    "To learn those, use a class such as `{name: cyclist, holds: [bicyclist, bicycle], wide: true}`."
)


class Decision(Struct):
    """Describes one problem that a person has to mend or accept."""

    kind: DecisionKind
    summary: str
    """What is wrong, such as "val lacks van, cone". It names no more than a few of `names`."""
    fix: str
    """What can be done about it, as a sentence."""
    names: list[str] = []
    """All the classes, sources or frames that the problem concerns."""

    def __str__(self) -> str:
        return f"{self.summary}. {self.fix}"


def decisions(
    verdicts: Sequence[ClassVerdict],
    conflicts: Sequence[Conflict],
    frames: Mapping[str, Collection[str]],
    formats: Collection[str],
    projections: Sequence[Projection],
    others: Iterable[Decision] = (),
) -> list[Decision]:
    """Returns what needs a decision, worst first.

    `frames` has the splits in which each source has frames. `projections` lead from the sources to the target.
    `others` are decisions that only the caller knows of.
    """
    found = [*others, *_about_conflicts(conflicts), *_about_sources(frames, formats)]
    riders = {name for projection in projections for name in _riders_drawn_with_cycles(projection)}
    merged = {name for projection in projections for name in merged_classes(projection)}
    for kind, summary, fix in _ABOUT_CLASSES:
        by_fix: dict[str, list[str]] = {}
        for one in (one for one in verdicts if kind in one.problems):
            is_drawn_whole = one.name in riders and one.objects is not None and kind in _WITHOUT_OBJECTS
            own = _FOR_WHOLE_CYCLISTS if is_drawn_whole else fix
            is_merged = one.name in merged and kind in _WITHOUT_OBJECTS
            by_fix.setdefault(_FOR_MERGED if is_merged else own, []).append(one.name)
        found += (Decision(kind, summary.format(listed(names, MAX_NAMED)), own, names) for own, names in by_fix.items())
    return sorted(found, key=lambda decision: get_args(DecisionKind).index(decision.kind))


def about_left_out(counts: Mapping[str, SplitCounts]) -> Iterator[Decision]:
    """Yields a decision for each format that keeps some frames out of its list."""
    for name in sorted({name for own in counts.values() for name in own.left_out}):
        splits = ((split, counts[split]) for split in SPLITS if split in counts and name in counts[split].left_out)
        shares = (f"{own.left_out[name]:,} of {counted(own.frames, f'{split} frame')}" for split, own in splits)
        summary = f"{name} leaves out {', '.join(shares)}, since it cannot mark their ignored regions"
        fix = "Train from the format `boxes`, which can, or do without those frames."
        yield Decision("frames left out", summary, fix, [name])


def _riders_drawn_with_cycles(projection: Projection) -> Iterator[str]:
    """Yields the target's classes for riders alone, where the source draws one object around rider and cycle."""
    source, target = projection.source, projection.target
    for label in (label for label in source if label.thing and extent(source, label.name) == "both"):
        route = projection.route(label.id)
        for one in target.categories.values():
            if not route.category and one.id in route.meant and extent(target.taxonomy, one.name) == "rider":
                yield one.name


def _about_conflicts(conflicts: Sequence[Conflict]) -> Iterator[Decision]:
    if unsettled := [conflict.name for conflict in conflicts if not conflict.settled_by_sets]:
        summary = f"{counted(len(unsettled), 'conflict')}: the sources would teach different things"
        yield Decision("conflicts", summary, "Settle each in a recipe.", list(dict.fromkeys(unsettled)))


def _about_sources(frames: Mapping[str, Collection[str]], formats: Collection[str]) -> Iterator[Decision]:
    if empty := [source for source, splits in frames.items() if not splits]:
        summary = f"no frames are left of {listed(empty, MAX_NAMED)}"
        yield Decision("empty source", summary, "Give each some frames, or take it out of the recipe.", empty)
    splits = {split for own in frames.values() for split in own}
    is_yolo = any(name.startswith("yolo") for name in formats)
    if "val" not in splits and ("train" in splits or is_yolo):
        summary = "there are no val frames" + (", which Ultralytics needs" if is_yolo else "")
        yield Decision("no val", summary, "Get some with `mix` and a recipe's `holdout`.")
