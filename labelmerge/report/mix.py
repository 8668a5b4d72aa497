"""What `mix` tells: the plan of a dry run, and the conflicts that a recipe leaves."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from textwrap import indent

from rich.filesize import decimal

from labelmerge.core.keys import SPLITS
from labelmerge.errors import listed
from labelmerge.jobs.write.mix import Plan, PlannedSource
from labelmerge.mixing.conflicts import Conflict, Kind
from labelmerge.mixing.locking import LockUpdate
from labelmerge.report.terminal import print_table

_KINDS: dict[Kind, tuple[str, str]] = {
    "hidden": ("Some sources label these classes, and others call them something else", "hidden in"),
    "whole": ("Some sources have these classes only within a wider label, whose pixels are ignored", "ignored in"),
    "crowd": ("Some sources label these classes object by object, and others only as crowds", "crowd in"),
    "background": (
        "A detector would learn these classes from some sources, and as background from others",
        "background in",
    ),
    "unpainted": (
        "A detector would learn the objects that annotators left unpainted as background",
        "not exhaustive in",
    ),
}


def print_plan(plan: Plan) -> None:
    splits = [split for split in SPLITS if any(split in source.frames for source in plan.sources)]

    def row(name: str, sources: Sequence[PlannedSource]) -> list[str]:
        frames = [sum(source.frames.get(split, 0) for source in sources) for split in splits]
        counts = [*frames, sum(source.repeats for source in sources)]
        return [name, *(f"{count:,}" for count in counts), decimal(sum(source.size for source in sources))]

    rows = [*(row(source.name, [source]) for source in plan.sources), row("total", plan.sources)]
    print_table(["source", *(f">{split}" for split in splits), ">of these, repeats", ">disk, about"], rows)
    for source in plan.sources:
        for note, count in source.notes.items():
            print(f"{source.name}: {note}: {count:,}")
    if plan.lock.changes:
        print_lock(plan.lock)
    print("This was a dry run: nothing was written.")


def print_lock(lock: LockUpdate) -> None:
    if lock.changes:
        print(f"Since {'the mix that was there' if lock.is_new else lock.path}:", *lock.changes, sep="\n  ")
    elif lock.is_new and lock.path.exists():
        print(f"{lock.path} is new: keep it in git with the recipe.")
    elif not lock.is_new:
        print(f"{lock.path} {'changes, but the frames of the mix do not' if lock.is_rewritten else 'is up to date'}.")


def print_conflicts(conflicts: Sequence[Conflict], remedies: Mapping[Kind, list[str]]) -> None:
    for kind, (title, heading) in _KINDS.items():
        if not (some := [conflict for conflict in conflicts if conflict.kind == kind]):
            continue
        print()
        rows = ((conflict.name, ", ".join(conflict.labelled_by) or "no source", conflict.where) for conflict in some)
        print_table(["class", "labelled by", heading], rows, title)
        if ways := remedies[kind]:
            file = "policy" if kind == "unpainted" else "recipe"
            print(f"To settle that, put into the {file}, in place of any line with the same key,")
            print(*(indent(way, "  ") for way in ways), sep="\nor\n")
        findable = [c.name for c in some if any(way.startswith("relabels:") for way in c.remedies)]
        if 0 < len(findable) < len(some):
            print(f"For {listed(findable)}, better give those sources `relabels`.")
