"""What `mix` tells: the plan of a dry run, and what became of the lock."""

from __future__ import annotations

from collections.abc import Sequence

from rich.filesize import decimal

from labelmerge.core.keys import SPLITS
from labelmerge.jobs.write.mix import Plan, PlannedSource
from labelmerge.mixing.locking import LockUpdate
from labelmerge.report.terminal import print_table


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
