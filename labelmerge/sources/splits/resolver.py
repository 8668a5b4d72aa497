"""Decides which split each frame is in, for every reader.

A frame's split comes from a list, or else from its subset, or else from the nearest folder with a split's name, or else
from its photograph's folder. An ambiguous name is a fault, and so is a list whose frames cannot be found.
"""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from labelmerge.core.frame import FrameRef
from labelmerge.core.keys import SPLITS, split_name
from labelmerge.core.split_words import PERHAPS_HELD_OUT, glued_split, is_everyday_name, split_words
from labelmerge.errors import DataError
from labelmerge.sources.listing import FoundFrames
from labelmerge.sources.splits.following import ListedSplits
from labelmerge.sources.splits.lists import SplitList
from labelmerge.sources.splits.rules import (
    IS_VALID,
    NO_SUBSET,
    SplitRules,
    Verdict,
    split_among,
    splits_by_rest,
    unclear,
)
from labelmerge.sources.surroundings import Surroundings

ALL_TRAIN = "frames put in train because nothing names their split"


class SplitNames(NamedTuple):
    """Holds the names around a frame that may state its split."""

    folders: tuple[str, ...] = ()
    """The names of the folders above the frame, the innermost first."""
    subset: str = ""
    """The name of the frame's subset in its export, or what the {split} of a pattern matched."""
    by_pattern: bool = False
    """Whether `subset` came from a pattern. Only a declared list can override it then."""


class SplitResolver:
    """Resolves the splits of one dataset's frames: first by names alone, and then with the lists."""

    def __init__(self, rules: SplitRules, names: Sequence[SplitNames], around: Surroundings | None = None) -> None:
        self._rules, self._names, self._around = rules, names, around
        distinct = set(names)
        folders = [set(one.folders) for one in distinct]
        self._everywhere = set.intersection(*folders) if folders else set()
        self._siblings = splits_by_rest(set[str]().union(*folders))
        self._several_subsets = len({one.subset for one in distinct}) > 1
        verdicts = {one: self._verdict(one)._replace(by_pattern=one.by_pattern) for one in distinct}
        self._verdicts = [verdicts[one] for one in names]

    def by_names(self, default: str = "train") -> list[str]:
        """Returns each frame's split by names alone. That is enough to tell apart frames of the same name."""
        return [verdict.split or default for verdict in self._verdicts]

    def resolve(
        self,
        refs: Sequence[FrameRef],
        lists: Sequence[SplitList],
        found: FoundFrames,
        photographs: Sequence[FrameRef] = (),
    ) -> list[str | None]:
        """Returns each frame's split, which is empty if nothing states it, or None for one to leave out.

        Notes and faults go to `found`. `photographs` are further frames without labels, which the lists may name.
        """
        by_lists = ListedSplits(self._rules, [*refs, *photographs], self._verdicts, found)
        with found.collecting():
            by_lists.follow(lists)
        stated = by_lists.splits or self._by_photographs(refs)
        splits: list[str | None] = []
        doubts: dict[str, FrameRef] = {}
        for number, (ref, verdict) in enumerate(zip(refs, self._verdicts, strict=True)):
            split = stated.get(number, verdict.split)
            if number in by_lists.unlisted:
                split = None
            elif split is None:
                found.note("frames left out by the policy's `splits`", bool(ref.labels))
            elif not split and ref.labels and (doubt := verdict.doubt or self._common_doubt):
                doubts.setdefault(doubt, ref)
            elif not split and ref.labels and not self._rules.is_published:
                found.note(ALL_TRAIN)
            splits.append(None if not split and verdict.doubt and not ref.labels else split)
        found.faults += [ref.file.error(unclear(name), "layout", self._rules.fix(name)) for name, ref in doubts.items()]
        found.unclear_splits += doubts
        if not self._rules.is_published:
            found.faults += self._held_out_folders_in_train(refs, splits, by_lists.divided)
        return splits

    @cached_property
    def _common_doubt(self) -> str:
        """Returns a folder such as testnight that holds all frames, or the empty string.

        Names of roots do not count.
        """
        roots = {root.name for root in self._around.tree.roots} if self._around else set()
        names = () if self._rules.is_published else sorted(self._everywhere - roots)
        others = (name for name in names if not (is_everyday_name(name) or _names_all_splits(name)))
        return next(filter(_may_be_held_out, others), "")

    def _by_photographs(self, refs: Sequence[FrameRef]) -> dict[int, str]:
        """Returns the splits of frames that only their photographs' folders divide, such as images/train and val."""
        if not self._around or self._rules.is_published:
            return {}
        undecided = (
            pair for pair, verdict in zip(enumerate(refs), self._verdicts, strict=True) if verdict == Verdict()
        )
        folders = {number: self._around.names(ref.image) for number, ref in undecided if ref.image and ref.labels}
        verdicts = {names: self._verdict(SplitNames(names)) for names in set(folders.values())}
        splits = {number: split for number, names in folders.items() if (split := verdicts[names].split)}
        return splits if len({verdict.split for verdict in verdicts.values()}) > 1 else {}

    def _verdict(self, names: SplitNames) -> Verdict:
        renames, subset = self._rules.renames, names.subset
        for name in [subset] if names.by_pattern else [subset, *names.folders]:
            if (key := name.casefold()) in renames:
                return Verdict(renames[key], is_final=renames[key] != "train" and not names.by_pattern)
        words = split_words(subset)
        if names.by_pattern:
            return Verdict(words.certain) if words.certain else Verdict(doubt=subset)
        if subset == IS_VALID:
            return Verdict(doubt=subset)
        if words.splits:
            return Verdict(words.likely) if words.likely else Verdict(doubt=subset)
        if split := next(filter(None, map(self._split_of_folder, names.folders)), None):
            return Verdict(split)
        if subset not in NO_SUBSET and self._several_subsets:
            return Verdict(doubt=subset)
        return Verdict(doubt=next(filter(self._is_doubtful, names.folders), ""))

    def _split_of_folder(self, name: str) -> str | None:
        if self._rules.is_published:
            return split_name(name)
        return split_among(split_words(name), self._siblings)

    def _is_doubtful(self, name: str) -> bool:
        """Tells whether a folder may be held out. `test` is an everyday word in the name of a whole dataset."""
        splits = split_words(name).splits
        if name in self._everywhere and _names_all_splits(name):
            return False
        if "val" in splits or len(splits) > 1:
            return not self._rules.is_published
        return _may_be_held_out(name) and name not in self._everywhere and not self._rules.is_published

    def _held_out_folders_in_train(
        self, refs: Sequence[FrameRef], splits: Sequence[str | None], divided: Container[int]
    ) -> Iterator[DataError]:
        """Finds a folder such as val whose export calls all its frames train, as tools do by default."""
        inside: dict[tuple[str, ...], dict[str | None, FrameRef]] = {}
        first = {(self._names[n], splits[n]): ref for n, ref in enumerate(refs) if ref.labels and n not in divided}
        for (names, split), ref in first.items():
            for depth, name in enumerate(() if names.by_pattern else names.folders):
                if split_words(name).certain in ("val", "test") and name.casefold() not in self._rules.renames:
                    inside.setdefault(names.folders[depth:], {}).setdefault("train" if split == "" else split, ref)
        for (name, *_), by_split in inside.items():
            if by_split.keys() == {"train"}:
                problem = f"lies in the folder '{name}', but all frames there are stated to be train"
                yield by_split["train"].file.error(
                    problem, "layout", self._rules.fix(name, split_words(name).certain or "")
                )


def _names_all_splits(name: str) -> bool:
    """Tells whether a folder is named as a whole dataset, like gtFine_trainvaltest."""
    return len(split_words(name).splits) == len(SPLITS)


def _may_be_held_out(name: str) -> bool:
    return "test" in split_words(name).splits or name.lower() in PERHAPS_HELD_OUT or bool(glued_split(name))
