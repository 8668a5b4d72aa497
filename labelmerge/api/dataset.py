"""`open_dataset`: the frames of a source, a recipe or a converted folder, for a dataloader."""

from __future__ import annotations

import gc
import operator
import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from labelmerge.api.inputs import in_splits, input_kind, open_parts, refuse_settings
from labelmerge.api.pipeline import Part, PathLike, open_part
from labelmerge.api.recipe_parts import open_recipe
from labelmerge.api.sample import Origin, Sample, StoredSets
from labelmerge.core.frame import FrameRef
from labelmerge.core.keys import SPLITS
from labelmerge.core.label_sets import LabelSets
from labelmerge.errors import UsageError
from labelmerge.policy import Category, IdSpace, PolicyLike, Taxonomy
from labelmerge.sources.converted import Converted

Transform = Callable[[Sample], Any]


class Dataset:
    """Samples by split and key, in the order of a written folder's frame lists. It has no open file."""

    def __init__(self, parts: Sequence[Part], sets: LabelSets | StoredSets, transform: Transform | None) -> None:
        self.target: IdSpace = parts[0].pipeline.projection.target
        self.transform = transform
        self._origins = [Origin(part.name, part.pipeline) for part in parts]
        self._sets = sets
        frames = [(number, ref) for number, part in enumerate(parts) for ref in part.refs]
        frames.sort(key=lambda frame: (SPLITS.index(frame[1].split), frame[1].key))
        # Two buffers, not a list of objects: a forked worker would copy every page whose reference counts it touches.
        packed = [pickle.dumps(frame, pickle.HIGHEST_PROTOCOL) for frame in frames]
        self._offsets = np.cumsum([0, *map(len, packed)])
        self._packed = b"".join(packed)

    @property
    def classes(self) -> list[Category]:
        return list(self.target.categories.values())

    @property
    def ignore(self) -> int:
        """The value of ignored pixels in `semantic`."""
        return self.target.ignore

    @property
    def set_matrix(self) -> NDArray[np.bool_]:
        """Row s marks the `classes` that pixels of set s may be."""
        return self._sets.matrix

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, index: SupportsIndex) -> Any:
        """A `Sample`, or what the transform makes of it."""
        position = operator.index(index)
        if not -len(self) <= position < len(self):
            raise IndexError(f"index {position} is outside the dataset's {len(self):,} frames")
        position %= len(self)
        frame: tuple[int, FrameRef] = pickle.loads(self._packed[self._offsets[position] : self._offsets[position + 1]])
        sample = Sample(frame[1], self._origins[frame[0]], self._sets)
        return self.transform(sample) if self.transform else sample

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        sources = ", ".join(origin.name for origin in self._origins)
        return f"<Dataset: {len(self):,} frames of {sources} as {self.target.name}, {self.target.ids} ids>"


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Listing makes many objects and no cycles. The collector would walk them again and again."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


@_collector_paused()
def open_dataset(
    dataset: PolicyLike,
    root: PathLike | Sequence[PathLike] | None = None,
    dst: PolicyLike | None = None,
    *,
    split: str | Iterable[str] | None = None,
    ids: str | None = None,
    relabel: PathLike | Sequence[PathLike] | None = None,
    relabels_complete: bool = False,
    on_mismatch: str = "error",
    resolve: str = "context",
    max_size: int | None = None,
    options: Mapping[str, Any] | None = None,
    transform: Transform | None = None,
) -> Dataset:
    """Lists the frames of a source (its name or policy), a recipe file or a converted folder, and reads none.

    A sample equals what `convert` or `mix` writes with the same arguments. `dst` is by default the source's own
    taxonomy, or the recipe's or folder's target. `transform` turns a sample into what a `DataLoader` can batch.
    """
    if max_size is not None and max_size < 1:
        raise UsageError(f"max_size must be 1 or more, not {max_size}")
    kind = input_kind(dataset)
    if isinstance(dataset, Taxonomy) or kind == "source":
        part = open_part(
            dataset,
            root,
            dst,
            ids=ids or "train",
            split=split,
            relabel=relabel,
            relabels_complete=relabels_complete,
            on_mismatch=on_mismatch,
            resolve=resolve,
            max_size=max_size,
            options=options,
        )
        return Dataset([part], _sets([part], changed=bool(relabel or max_size)), transform)
    refuse_settings(dataset, kind, relabels_complete=relabels_complete, on_mismatch=on_mismatch != "error")
    if kind == "recipe":
        given = {"root": root, "dst": dst, "ids": ids, "relabel": relabel, "options": options}
        refuse_settings(dataset, kind, **given, resolve=resolve != "context")
        parts = open_recipe(dataset, max_size).parts
        # The sets are numbered over all sources, also those that have no frame in this split.
        return Dataset(in_splits(parts, split, dataset), _sets(parts, changed=True), transform)
    refuse_settings(dataset, kind, max_size=max_size)
    parts = open_parts(dataset, root, dst, ids=ids, split=split, relabel=relabel, resolve=resolve, options=options)
    return Dataset(parts, _sets(parts, changed=False), transform)


def _sets(parts: Sequence[Part], changed: bool) -> LabelSets | StoredSets:
    """A converted folder's sets are those that it holds, if its frames are taken as they were written."""
    for part in parts:
        if isinstance(source := part.pipeline.source, Converted):
            target = part.pipeline.projection.target
            as_written = not changed and (target.taxonomy, target.ids) == (source.space.taxonomy, source.space.ids)
            return StoredSets(source.folder, (source.info.sets or None) if as_written else None)
    return LabelSets([part.pipeline.projection for part in parts])
