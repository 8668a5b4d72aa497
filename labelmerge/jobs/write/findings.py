"""Adds up the classes of the frames that are written, and says what needs a decision."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from labelmerge.core.dataset_info import DatasetInfo
from labelmerge.core.journal import JournalEntry
from labelmerge.core.keys import SPLITS
from labelmerge.core.misplaced import misplaced_road_users, unwanted_by_class
from labelmerge.core.unboxed import how_to_make_a_thing
from labelmerge.datasets.notes import as_first_worded
from labelmerge.datasets.pipeline import Part
from labelmerge.errors import counted, listed
from labelmerge.jobs.write.tally import stuff_note
from labelmerge.mixing.decisions import MAX_NAMED, Decision, about_left_out, decisions
from labelmerge.mixing.verdicts import ClassVerdict, SplitCounts, class_verdicts
from labelmerge.policy import IdSpace

if TYPE_CHECKING:  # `convert` has no conflicts, and starts sooner without their code
    from labelmerge.mixing.review import Conflict


class ClassCounter:
    """Counts the frames and objects of each class in each split, and the ignored pixels of each source."""

    def __init__(self) -> None:
        # Most frames have the same classes as some other, so whole combinations are counted first.
        self._frames = Counter[tuple[str, bytes]]()
        self.objects = defaultdict[str, Counter[int]](Counter)
        self._left_out = defaultdict[str, Counter[str]](Counter)
        self.pixels, self.ignored_pixels = Counter[str](), Counter[str]()

    def add(self, source: str, split: str, done: JournalEntry) -> None:
        self._frames[split, done.classes or b""] += 1
        self.pixels[source] += done.width * done.height
        self.ignored_pixels[source] += done.ignored_pixels
        for name in done.left_out_of:
            self._left_out[split][name] += 1
        for value, count in done.objects.items():
            self.objects[split][value] += count

    def by_split(self) -> dict[str, SplitCounts]:
        totals = Counter[str]()
        by_class: dict[str, Counter[int]] = {split: Counter() for split, _ in self._frames}
        for (split, classes), count in self._frames.items():
            totals[split] += count
            by_class[split].update(dict.fromkeys(classes, count))
        return {
            x: SplitCounts(totals[x], by_class[x], self.objects.get(x, Counter()), self._left_out[x]) for x in totals
        }

    def ignored_shares(self) -> dict[str, float]:
        return {source: self.ignored_pixels[source] / pixels for source, pixels in self.pixels.items() if pixels}


def judge(
    info: DatasetInfo,
    parts: Sequence[Part],
    counts: Mapping[str, SplitCounts],
    conflicts: Sequence[Conflict] | None = None,
) -> tuple[list[ClassVerdict], list[Decision]]:
    """Returns the verdict of each class of a dataset, and what needs a decision.

    `parts` still have any bad frames. `conflicts` is None if nobody has looked for them, as in `convert`.
    """
    target = parts[0].target
    for_detectors = [*_about_extras(info, target), *_about_partly_boxed(info)] if conflicts is None else []
    conflicts = conflicts or ()
    unsupplied = [source.unsupplied for source in info.sources if source.frames]
    verdicts = class_verdicts(target, counts, unsupplied, conflicts, info.formats)
    frames = {source.name: source.frames for source in info.sources if source.frames or not source.is_given_up}
    losses = [*_about_skipped(info, parts), *_about_stuff(info, target), *_about_lost_splits(info, parts)]
    losses += [*about_left_out(counts), *for_detectors]
    projections = [part.pipeline.projection for part in parts]
    return verdicts, decisions(verdicts, conflicts, frames, info.formats, projections, losses)


def _about_extras(info: DatasetInfo, target: IdSpace) -> Iterator[Decision]:
    """Yields what a mix reports as conflicts of the kind `extra`, since `convert` looks for no conflicts."""
    for source in (source for source in info.sources if source.frames) if info.objects else ():
        misplaced = misplaced_road_users(source.history(target), source.objects or (), source.relabel_classes)
        for name, own in unwanted_by_class(misplaced).items():
            summary = f"{name} also gets every {' and '.join(one.road_user for one in own)} of {source.name}"
            fix = f"Its label {own[0].label} holds them. `labelmerge audit` of a recipe says how to settle that."
            yield Decision("other road users", summary, fix, [name])


def _about_partly_boxed(info: DatasetInfo) -> Iterator[Decision]:
    """Yields the classes that have objects in train, while a source leaves others of them without a box."""
    unboxed = {name for source in info.sources if "train" in source.frames for name in source.unboxed}
    if names := [name for name, count in (info.objects or {}).get("train", {}).items() if count and name in unboxed]:
        summary = f"only some objects of {listed(names, MAX_NAMED)} are boxed; a detector learns the rest as background"
        yield Decision("partly boxed", summary, "`labelmerge audit` of a recipe says how to settle that.", names)


def _about_lost_splits(info: DatasetInfo, parts: Sequence[Part]) -> Iterator[Decision]:
    """Yields a decision if skipping has emptied a split of a source. A source without any frames has its own."""
    lost: dict[str, list[str]] = {}
    for source, part in zip(info.sources, parts, strict=True) if info.skipped else ():
        for split in {ref.split for ref in part.refs} - source.frames.keys() if source.frames else ():
            lost.setdefault(split, []).append(source.name)
    if lost:
        gaps = "; ".join(f"no {split} frames in {listed(lost[split], MAX_NAMED)}" for split in SPLITS if split in lost)
        names = [source.name for source in info.sources if any(source.name in some for some in lost.values())]
        yield Decision("lost split", f"skipping leaves {gaps}", "Mend those, or do without them.", names)


def _about_skipped(info: DatasetInfo, parts: Sequence[Part]) -> Iterator[Decision]:
    if skipped := set(info.skipped):
        summary = f"skipped {counted(len(info.skipped), 'bad frame')}"
        if len(parts) > 1:
            lost = ((part, sum(ref.key in skipped for ref in part.refs)) for part in parts)
            summary += ": " + ", ".join(f"{count:,} of {len(x.refs):,} in {x.name}" for x, count in lost if count)
        yield Decision("skipped frames", summary, "Mend the files and run again, or do without them.", info.skipped)


def _about_stuff(info: DatasetInfo, target: IdSpace) -> Iterator[Decision]:
    # Whoever names a class under the recipe's `stuff` has decided to do without its boxes.
    noted = {as_first_worded(note) for source in info.sources for note in source.notes}
    lost = [one for one in info.classes if stuff_note(one.name) in noted and one.name not in target.stuff]
    if earlier := [one.name for one in lost if one.thing]:
        summary = f"boxes are left out, since a source is a folder that was written with {listed(earlier)} as stuff"
        yield Decision("boxes left out", summary, "Use the datasets that it was made from in its place.", earlier)
    if stuff := [one.name for one in lost if not one.thing]:
        summary = f"boxes are left out, since {target.name} has {listed(stuff)} as stuff"
        yield Decision("boxes left out", summary, how_to_make_a_thing(target, stuff), stuff)
