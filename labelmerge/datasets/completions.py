"""Finds each source's completions in a folder that `complete` wrote, and refuses those that no longer fit."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from labelmerge.core.completions import (
    FRAME_SUFFIX,
    RUN_AGAIN,
    CompletedSource,
    TargetInfo,
    frames_folder,
    read_index,
)
from labelmerge.core.dataset_info import CompletionInfo
from labelmerge.core.frame import FrameRef
from labelmerge.errors import DataError, listed
from labelmerge.files.inputs import user_path
from labelmerge.policy import IdSpace, Projection, Taxonomy
from labelmerge.policy.catalog import released_fingerprints
from labelmerge.transforms.complete import ApplyCompletions


class CompletionFolder:
    """A finished folder of completions for `target`."""

    def __init__(self, path: str | os.PathLike[str], target: IdSpace) -> None:
        self.path = user_path(path).absolute()
        self.index = index = read_index(self.path)
        if not index.finished:
            raise self.error("is unfinished", RUN_AGAIN)
        wanted = TargetInfo.of(target)
        if not any(index.target == replace(wanted, sha256=known) for known in released_fingerprints(target.policy)):
            if str(index.target) == str(wanted):
                raise self.error(f"is stale: the target {wanted.name} has changed since it was made", RUN_AGAIN)
            fix = "Choose that target, or run `labelmerge complete` for this one."
            raise self.error(f"was made for {index.target}, not for {wanted}", fix)

    def error(self, problem: str, fix: str) -> DataError:
        return DataError(problem, file=self.path, kind="completions", fix=fix)

    def find(
        self, name: str, taxonomy: Taxonomy, refs: Sequence[FrameRef], others: Collection[str] = ()
    ) -> CompletedSource | None:
        """A source's entry: by its name, or else by its policy. `others` name the sources beside it."""
        keys = {ref.original_key for ref in refs if ref.split == "train"}
        if len({ref.origin.source for ref in refs if ref.origin}) > 1:
            raise self.error(f"cannot be applied to {name}, which is a mix", "Use the recipe that they were made for.")
        found = [source for source in self.index.sources if source.name == name]
        if not found and name not in self.index.left_out:
            alike = [s for s in self.index.sources if s.policy == taxonomy.name and s.name not in others]
            found = [source for source in alike if not keys.isdisjoint(self._keys(source))]
        if len(found) > 1:
            problem = f"has {name}'s frames under several names: {listed(source.name for source in found)}"
            raise self.error(problem, "Use a recipe that gives the source one of them as its `name`.")
        if not found or not keys:
            return None
        if found[0].policy_sha256 not in released_fingerprints(taxonomy):
            raise self.error(f"is stale: it was made for other labels than {name} has now", RUN_AGAIN)
        if missing := sorted(keys - self._keys(found[0])):
            raise self.error(f"lacks {len(missing):,} of {name}'s train frames ({listed(missing, 3)})", RUN_AGAIN)
        return found[0]

    def step(self, source: CompletedSource, projection: Projection) -> ApplyCompletions:
        return ApplyCompletions(str(self.path / frames_folder(source.name)), self.index.settings, projection)

    def describe(self, source: CompletedSource) -> CompletionInfo:
        """What `dataset.json` records."""
        pixels = sum((Counter(outcome.became) for outcome in source.labels), Counter[str]())
        return CompletionInfo(self.index.teacher, source.sha256, source.classes, source.crowds, dict(pixels))

    def _keys(self, source: CompletedSource) -> set[str]:
        return {path.name.removesuffix(FRAME_SUFFIX) for path in (self.path / frames_folder(source.name)).glob("*")}
