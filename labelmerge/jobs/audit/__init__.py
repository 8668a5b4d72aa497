"""Counts what a dataset or a mix holds, in one pass over its labels."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from itertools import combinations
from typing import NamedTuple, Unpack

from labelmerge.copies.finder import CopyFinder
from labelmerge.core.frame import FrameRef, ProjectedFrame
from labelmerge.core.keys import SPLITS
from labelmerge.core.sampling import in_turns
from labelmerge.core.usage import parties
from labelmerge.datasets.open import Conversion, DatasetLike, RecipeFile, identify
from labelmerge.datasets.options import SourceOptions
from labelmerge.datasets.pipeline import Part
from labelmerge.errors import UsageError
from labelmerge.files.addresses import listing_once
from labelmerge.files.inputs import PathLike
from labelmerge.jobs.audit import balance
from labelmerge.jobs.audit.counts import CountFrame, MaskHashes, Tally, merged
from labelmerge.jobs.audit.duplicates import find_duplicates
from labelmerge.jobs.audit.exclusions import recipe_sources
from labelmerge.jobs.audit.findings import about_duplicates, split_counts
from labelmerge.jobs.audit.result import Audit, ClassAudit, Example, Shift, Weights
from labelmerge.jobs.audit.summary import SourceTallies, conflicts, describe_class, describe_source, flows
from labelmerge.mixing.decisions import about_left_out, decisions
from labelmerge.mixing.inputs import formats_of, open_parts
from labelmerge.mixing.parts import named_sources
from labelmerge.mixing.schema import read_recipe
from labelmerge.mixing.unwritable import about_missing_files
from labelmerge.mixing.verdicts import class_verdicts
from labelmerge.policy import Category, PolicyLike
from labelmerge.workers.pool import Failure, Workers, failed

RAREST_CLASSES = 6


class _Best(NamedTuple):
    """Holds the frame with the most of a class. Frames with an image are preferred."""

    rank: tuple[bool, int, int]
    """Whether the frame has an image, and its numbers of boxes and pixels of the class."""
    part: Part
    ref: FrameRef


@listing_once()
def audit(
    dataset: DatasetLike,
    root: PathLike | Sequence[PathLike] | None = None,
    dst: PolicyLike | None = None,
    *,
    ids: str | None = None,
    split: str | Iterable[str] | None = None,
    repeat_threshold: float = 0.1,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool = False,
    **reading: Unpack[SourceOptions],
) -> Audit:
    """Counts a dataset's classes, conflicts and duplicates, as `labelmerge audit` does.

    `dataset` is a source's name or policy, a recipe or a converted folder.
    """
    if not 0 <= repeat_threshold <= 1:
        raise UsageError(f"the repeat threshold is a share of the frames, from 0 to 1, not {repeat_threshold}")
    pool = Workers(workers, executor, progress)
    found, finder = identify(dataset, root), CopyFinder(pool, thorough=True)
    # A relabel would not say which of two frames with one key it means.
    parts = open_parts(
        found,
        None,
        dst,
        ids=ids,
        split=split,
        shared_keys=not reading.get("relabel"),
        keep_empty=True,
        finder=finder if isinstance(found, RecipeFile) else None,
        **reading,
    )
    parts = [part for part in parts if part.refs or part.leaks or not split]
    with_frames = [part for part in parts if part.refs]
    formats = formats_of(found, with_frames) if with_frames else []
    census = _DatasetCounts(with_frames, formats, pool)
    target, sources = parts[0].target, census.sources
    categories = list(target.categories.values())
    total = merged(source.total for source in sources)
    classes = [describe_class(category, sources, total) for category in categories]
    groups, duplicates = census.split_groups(), find_duplicates(parts, census.hashes, finder)
    tallies = {source.part.name: source for source in sources}
    described = [describe_source(tallies.get(part.name) or SourceTallies(part, {})) for part in parts]
    specs = named_sources(found) if isinstance(found, RecipeFile) else {}
    has_default_formats = isinstance(found, RecipeFile) and not read_recipe(found).formats
    in_conflict, advice = conflicts(sources, specs, formats, has_default_formats)
    unsupplied = [source.cannot_label for source in described if source.frames]
    counts = split_counts(census.by_split(), census.left_out, formats)
    verdicts = class_verdicts(target, counts, unsupplied, in_conflict, formats)
    given_up = {part.name for part in parts if part.info.is_given_up}
    splits = {source.name: source.frames for source in described if source.frames or source.name not in given_up}
    is_mix = isinstance(found, RecipeFile)
    missing = () if isinstance(found, Conversion) else about_missing_files(parts, formats, is_mix)
    projections = [part.pipeline.projection for part in parts]
    others = [*missing, *about_left_out(counts), *about_duplicates(duplicates)]
    to_decide = decisions(verdicts, in_conflict, splits, formats, projections, others)
    return Audit(
        target=target.name,
        ids=target.ids,
        frames=total.frames,
        pixels=total.pixels,
        ignored_pixels=total.ignored_pixels,
        decisions=[one for one in to_decide if not (split and one.kind == "no val")],  # val was not read
        verdicts=verdicts,
        sources=described,
        classes=classes,
        flow=[flow for source in sources for flow in flows(source)],
        conflicts=in_conflict,
        advice=advice,
        shifts=[
            *(shift for group in groups for shift in balance.split_shifts(*group, categories)),
            *_source_shifts(sources, categories),
        ],
        missing=[lack for group in groups for lack in balance.missing(*group, categories)],
        duplicates=duplicates.across_splits,
        copies=duplicates.within_a_split,
        photographs=duplicates.photographs,
        weights=census.weights(max(target.categories) + 1, repeat_threshold),
        terms=parties((source.part.info, source.splits) for source in sources),
        space=target,
        recipe=recipe_sources(specs, parts, all_splits=not split),
        example_frames=census.add_examples(classes),
    )


class _DatasetCounts:
    """Counts all frames in one pass. For each frame it keeps only two hashes and a byte per class."""

    def __init__(self, parts: Sequence[Part], formats: Sequence[str], pool: Workers) -> None:
        self.formats = formats
        self.left_out = defaultdict[tuple[str, tuple[str, ...]], Tally](Tally)
        self.hashes: list[MaskHashes] = []
        self.class_ids: list[bytes] = []
        self.best: dict[int, _Best] = {}
        self.failures: list[Failure] = []
        self.sources = [SourceTallies(part, self._count(part, pool)) for part in parts]
        if self.failures:
            raise failed(self.failures, "`labelmerge check` lists every fault of a dataset.")

    def _count(self, part: Part, pool: Workers) -> dict[str, Tally]:
        splits = {split: Tally() for split in dict.fromkeys(ref.split for ref in part.refs)}
        task = CountFrame(part.pipeline, "boxes" in part.pipeline.source.label_forms(part.refs), self.formats)
        for ref, counts in zip(part.refs, pool.map(task, part.refs), strict=True):
            if isinstance(counts, Failure):
                self.failures.append(counts)
                continue
            splits[ref.split].add(counts)
            if counts.left_out_of:
                self.left_out[ref.split, counts.left_out_of].add(counts)
            self.hashes.append(counts.hashes)
            self.class_ids.append(bytes(counts.pixels.keys()))
            boxes = Counter(value for value, _ in counts.boxes.objects)
            for value, pixels in counts.pixels.items():
                rank = ref.image is not None, boxes[value], pixels
                if any(rank[1:]) and (value not in self.best or rank > self.best[value].rank):
                    self.best[value] = _Best(rank, part, ref)
        return splits

    def split_groups(self) -> list[tuple[str | None, dict[str, Tally]]]:
        """Returns the tallies by split, for a mix as a whole and for each source."""
        whole = [(None, self.by_split())] if len(self.sources) > 1 else []
        return [*whole, *((source.part.name, source.splits) for source in self.sources)]

    def by_split(self) -> dict[str, Tally]:
        found = {split: [s.splits[split] for s in self.sources if split in s.splits] for split in SPLITS}
        return {split: merged(tallies) for split, tallies in found.items() if tallies}

    def weights(self, values: int, threshold: float) -> Weights:
        tallies = self.by_split()
        splits = ["train"] if "train" in tallies else list(tallies)
        refs = (ref for source in self.sources for ref in source.part.refs)
        frames = ((ref.key, ids) for ref, ids in zip(refs, self.class_ids, strict=True) if ref.split in splits)
        return balance.weights(splits, merged(tallies[split] for split in splits), values, frames, threshold)

    def add_examples(self, classes: Sequence[ClassAudit]) -> dict[str, ProjectedFrame]:
        """Gives each of the rarest classes its example, and returns those frames by class."""
        frames = {}
        boxed = sorted((found for found in classes if found.boxes), key=lambda found: found.instances or 0)
        painted = sorted((found for found in classes if found.pixels and not found.boxes), key=lambda c: c.pixels)
        for rare in in_turns([boxed, painted])[:RAREST_CLASSES]:
            (_, boxes, pixels), part, ref = self.best[rare.id]
            rare.example = Example(ref.key, pixels, boxes)
            frames[rare.name] = part.pipeline.full_frame(ref)
        return frames


def _source_shifts(sources: Sequence[SourceTallies], categories: Sequence[Category]) -> Iterator[Shift]:
    for first, second in combinations(sources, 2):
        shared = [category for category in categories if first.can_label(category) and second.can_label(category)]
        yield from balance.shift((first.part.name, first.total), (second.part.name, second.total), shared)
