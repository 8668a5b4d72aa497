"""Opens a source, a recipe or a converted folder as a dataset for a dataloader."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, SupportsIndex, Unpack, cast, overload

import numpy as np
from numpy.typing import NDArray

from labelmerge.copies.finder import CopyFinder
from labelmerge.core.collector import collector_paused
from labelmerge.core.frame import FrameRef
from labelmerge.core.frame_index import FrameIndex, UnknownFrameError
from labelmerge.core.keys import split_name, splits_among
from labelmerge.core.label_sets import LabelSets
from labelmerge.core.notebook import ShownInNotebook
from labelmerge.core.unboxed import exhaustive_things
from labelmerge.datasets.notes import warn_of_notes
from labelmerge.datasets.open import DatasetLike, RecipeFile, identify
from labelmerge.datasets.options import SourceOptions, as_list
from labelmerge.datasets.order import in_order
from labelmerge.datasets.pipeline import Part
from labelmerge.errors import UsageError, counted
from labelmerge.files.addresses import listing_once
from labelmerge.files.inputs import PathLike
from labelmerge.mixing.inputs import open_parts
from labelmerge.policy import Category, IdSpace, PolicyLike
from labelmerge.training.detector_check import DetectorCheck
from labelmerge.training.packed_frames import PackedFrames
from labelmerge.training.picking import picked
from labelmerge.training.sample import Sample, SampleSource
from labelmerge.training.stored_sets import StoredSets

if TYPE_CHECKING:
    from labelmerge.scoring.accumulators import PanopticScorer, SemanticScorer
    from labelmerge.scoring.box_scorer import BoxScorer

Transform = Callable[[Sample], Any]


class Dataset(ShownInNotebook):
    """Lists samples in order of split and key, as the frame lists of a converted folder do. It keeps no file open.

    A position or a key gives a sample. A slice, or a list of positions, keys or booleans, gives another dataset.
    """

    def __init__(
        self,
        parts: Sequence[Part],
        sets: LabelSets | StoredSets,
        transform: Transform | None,
        allow_conflicts: bool = False,
    ) -> None:
        self.target: IdSpace = parts[0].target
        self.transform = transform
        self.notes = warn_of_notes(part.info for part in parts)
        """Notes on what the sources left out or had to assume. Each was also issued as a warning."""
        parts = [part for part in parts if part.refs]
        check = DetectorCheck([] if allow_conflicts else parts)
        self._origins = [
            SampleSource(part.name, part.pipeline, _unboxed(part), partial(check.problem, part.name)) for part in parts
        ]
        self._sources = [part.info for part in parts]
        self._sets = sets
        self._frames = PackedFrames.of(in_order(parts))
        self._is_picked = False
        """Whether an index picked these frames out of a larger dataset."""

    @property
    def splits(self) -> list[str]:
        """Returns the splits that have at least one frame."""
        return splits_among(self.frame_counts().values())

    def frame_counts(self) -> dict[str, dict[str, int]]:
        """Returns the number of frames by source and split."""
        return {self._origins[number].name: counts for number, counts in self._frames.counts().items()}

    @property
    def classes(self) -> list[Category]:
        return list(self.target.categories.values())

    @property
    def things(self) -> list[Category]:
        """Returns the classes that have objects, in the order in which detectors number them."""
        return [self.target.categories[value] for value in self.target.things]

    @property
    def ignore(self) -> int:
        """Returns the value of ignored pixels in `semantic`."""
        return self.target.ignore

    @property
    def set_matrix(self) -> NDArray[np.bool_]:
        """Returns a matrix whose row s marks the `classes` that a pixel of set s may be."""
        return self._sets.matrix

    @overload
    def scorer(self, task: Literal["semantic"] = "semantic") -> SemanticScorer: ...
    @overload
    def scorer(self, task: Literal["panoptic"]) -> PanopticScorer: ...
    @overload
    def scorer(
        self, task: Literal["boxes"], *, pred_labels: PolicyLike | None = None, pred_ids: str | None = None
    ) -> BoxScorer: ...
    def scorer(
        self, task: str = "semantic", *, pred_labels: PolicyLike | None = None, pred_ids: str | None = None
    ) -> SemanticScorer | PanopticScorer | BoxScorer:
        """Returns a scorer for predictions in this dataset's ids. It folds classes for each source as `evaluate` does.

        For boxes, `pred_labels` and `pred_ids` say what a detector's labels mean, if they are other ids.
        """
        from labelmerge.predictions.scorers import dataset_scorer

        sources = [self._sources[number] for number in self._frames.counts()] or self._sources
        return dataset_scorer(self.target, sources, task, pred_labels, pred_ids)

    def __len__(self) -> int:
        return len(self._frames)

    def __getitem__(self, index: SupportsIndex | str | slice | Iterable[SupportsIndex | str]) -> Any:
        """Returns a `Sample`, or what the transform makes of it. For several frames, it returns a dataset of them."""
        if isinstance(index, slice):
            if isinstance(index.start, str) or isinstance(index.stop, str):
                raise UsageError("a slice takes positions, not keys", fix="To pick frames by key, pass a list of keys.")
            return self._subset(np.arange(len(self))[index])
        if isinstance(index, str) or not isinstance(index, Iterable) or getattr(index, "ndim", 1) == 0:
            sample = self.sample(cast("SupportsIndex | str", index))
            return self.transform(sample) if self.transform else sample
        return self._subset(self._positions(index))

    def __contains__(self, name: object) -> bool:
        """Tells whether a key, or another name of a frame, matches any frame of the dataset."""
        return isinstance(name, str) and bool(self._names().find_all(name))

    def sample(self, index: SupportsIndex | str) -> Sample:
        """Returns the `Sample` at a position or with a key, without the transform."""
        number, ref = self._frames[self._position(index)]
        return Sample(ref, self._origins[number], self._sets)

    def listed(self, position: int) -> tuple[str, FrameRef]:
        """Returns a frame's source, and its entry in that source's list."""
        number, ref = self._frames[self._position(position)]
        return self._origins[number].name, ref

    def parts(self) -> list[Part]:
        """Returns the frames by source, as a job takes them. A frame that was picked twice is listed once."""
        refs: list[dict[str, FrameRef]] = [{} for _ in self._origins]
        for number, ref in map(self._frames.__getitem__, range(len(self))):
            refs[number][ref.key] = ref
        sources = zip(self._origins, refs, self._sources, strict=True)
        return [Part(origin.pipeline, list(own.values()), info) for origin, own, info in sources]

    def _names(self) -> FrameIndex:
        return self._frames.names(self._origins[0].name if len(self._origins) == 1 else "")

    def _position(self, index: SupportsIndex | str) -> int:
        if isinstance(index, str):
            if self._is_picked and not self._names().find_all(index):
                raise UnknownFrameError(f"there is no frame '{index}' among the {len(self):,} that were picked")
            return self._names().position(index)
        position = operator.index(index)
        if not -len(self) <= position < len(self):
            raise IndexError(f"index {position} is outside the dataset's {len(self):,} frames")
        return position % len(self)

    def _positions(self, given: Any) -> list[int]:
        if isinstance(given, set | frozenset):  # the order of a set differs between processes
            return sorted(map(self._position, given))
        return list(map(self._position, picked(given, len(self), lambda: {ref.key for ref in self._names().frames})))

    def _subset(self, positions: Sequence[int] | NDArray[np.int_]) -> Dataset:
        subset = copy(self)
        subset._frames, subset._is_picked = self._frames.take(positions), True
        return subset

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        sources = ", ".join(self.frame_counts()) or "no source"
        return f"<Dataset: {counted(len(self), 'frame')} of {sources} as {self.target.name}, {self.target.ids} ids>"


@collector_paused()
@listing_once()
def open_dataset(
    dataset: DatasetLike,
    root: PathLike | Sequence[PathLike] | None = None,
    dst: PolicyLike | None = None,
    *,
    split: str | Iterable[str] | None = None,
    ids: str | None = None,
    max_size: int | None = None,
    transform: Transform | None = None,
    allow_conflicts: bool = False,
    **reading: Unpack[SourceOptions],
) -> Dataset:
    """Lists the frames of a source (its name or policy), a recipe file or a converted folder, and reads none.

    A sample equals what `convert` or `mix` writes with the same arguments. `dst` is by default the source's own
    taxonomy, or the recipe's or folder's target. `transform` turns a sample into what a `DataLoader` can batch.
    `allow_conflicts` lets a detector have the train frames of sources that do not list all objects of some class.

    A recipe with a `holdout` does read each new photograph once, to keep its copies in one split.
    """
    splits = as_list(split)
    for_prediction = "test" in map(split_name, splits)  # test frames need no labels
    # Sets are numbered over all sources, also those that have no frame in this split.
    parts = open_parts(
        found := identify(dataset, root),
        None,
        dst,
        ids=ids,
        split=splits,
        max_size=max_size,
        keep_empty=True,
        unlabelled=for_prediction,
        finder=CopyFinder(),
        **reading,
    )
    changed = bool(reading.get("relabel") or max_size) or isinstance(found, RecipeFile)
    return Dataset(parts, _sets(parts, changed), transform, allow_conflicts)


def _unboxed(part: Part) -> tuple[int, ...]:
    exhaustive = exhaustive_things(part.info, part.target, train=True)
    return tuple(value for value in part.target.things if value not in exhaustive)


def _sets(parts: Sequence[Part], changed: bool) -> LabelSets | StoredSets:
    """Returns the label sets.

    A converted folder's stored sets apply only if its frames are read as they were written.
    """
    for part in parts:
        if folder := part.folder:
            target = part.target
            as_written = not changed and (target.taxonomy, target.ids) == (folder.space.taxonomy, folder.space.ids)
            return StoredSets(folder, (folder.info.sets or None) if as_written else None)
    return LabelSets([part.pipeline.projection for part in parts])
