"""Writes the report of `mix`: what it wrote or would write, its conflicts, and what became of the lock."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from rich.filesize import decimal

from labelmerge.jobs.write.mix import Mixed, Plan
from labelmerge.mixing.lock_changes import CHANGED_PHOTOGRAPH
from labelmerge.mixing.locking import LockUpdate
from labelmerge.report.conflicts import conflict_lines, plain_mask_lines
from labelmerge.report.terminal import wrapped
from labelmerge.report.written import closing_lines, format_lines, frame_count, summarize_contents


def summarize_mix(mixed: Mixed, verbose: bool = False) -> str:
    return _summary(mixed, verbose, [*closing_lines(mixed), *_lock_lines(mixed.lock)], {})


def summarize_plan(plan: Plan, verbose: bool = False) -> str:
    has_repeats = any(source.repeats for source in plan.sources)
    columns = {
        "repeats": [f"{source.repeats:,}" if has_repeats else "" for source in plan.sources],
        "disk": [decimal(source.size) for source in plan.sources],
    }
    size = decimal(sum(source.size for source in plan.sources))
    closing = [
        f"Would write {frame_count(plan.info.frames)}, about {size}. This was a dry run: nothing was written.",
        *format_lines(plan.info),
        *(_lock_lines(plan.lock) if plan.lock.changes else ()),
    ]
    return _summary(plan, verbose, closing, columns)


def _summary(mix: Mixed | Plan, verbose: bool, closing: list[str], columns: Mapping[str, Sequence[str]]) -> str:
    conflicts = partial(conflict_lines, mix.conflicts, mix.advice, verbose)
    plain_masks = plain_mask_lines(mix.conflicts, mix.advice, verbose)
    return summarize_contents(mix, verbose, closing, conflicts, plain_masks, columns)


def _lock_lines(lock: LockUpdate) -> Iterator[str]:
    if lock.changes:
        yield f"Since {'the mix that was there' if lock.is_new else lock.path}:"
        yield from (line for change in lock.changes for line in wrapped(change, "  ", "    "))
        if any(CHANGED_PHOTOGRAPH in change for change in lock.changes):
            yield "Older folders that link to these photographs now show the new ones. Mix those again before use."
    elif lock.is_new and lock.path.exists():
        yield f"{lock.path} is new: keep it in git with the recipe."
    elif not lock.is_new:
        yield f"{lock.path} {'changes, but the frames of the mix do not' if lock.is_rewritten else 'is up to date'}."
