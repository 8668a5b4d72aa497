"""Holds what a policy says about splits, and reads the split that a name states."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from labelmerge.core.split_words import SplitWords, split_words

NO_SUBSET = ("", "default")
IS_VALID = "is_valid"
"""The subset of frames that a flag or a column calls valid, which may mean held out or only usable."""


class Verdict(NamedTuple):
    """Holds what the names around a frame say about its split."""

    split: str | None = ""
    """The split. It is empty if no name states one, and None if the policy leaves such frames out."""
    doubt: str = ""
    """A name that may or may not state a split."""
    is_final: bool = False
    """Whether the policy holds the frame's folder out, whatever the lists in that folder say."""
    by_pattern: bool = False


@dataclass(frozen=True)
class SplitRules:
    """Holds what a policy says about splits."""

    renames: Mapping[str, str | None] = field(default_factory=dict)
    """Maps the lower-case name of a folder, subset or list to the split that it stands for."""
    where: str = "Under `layout`"
    """The place in a policy where renames go, for messages. Empty if the policy cannot have any."""
    is_published: bool = False
    """Whether the dataset is a published one. Only exact names count then, and a download may lack any split."""

    def fix(self, name: str, split: str = "train") -> str:
        """Returns advice on how to state the split that a name stands for."""
        if not self.where:
            return "Rename it to train, val or test, or move it away."
        return f"{self.where}, add `splits: {{{name}: {split}}}`, with train, val or test, or null to leave it out."

    def fix_of_list(self, name: str) -> str:
        """Returns advice on how to ignore a list or a config's key."""
        return f"To leave out '{name}': {self.where.lower()}, add `splits: {{{name}: null}}`." if self.where else ""


def split_among(words: SplitWords, siblings: Mapping[str, set[str]]) -> str:
    """Returns the split that a name states, given its siblings, or else the empty string."""
    return words.certain or (words.likely if len(siblings.get(words.rest, ())) > 1 else None) or ""


def splits_by_rest(names: Iterable[str]) -> dict[str, set[str]]:
    """Finds names that differ only in their split. Beside night_train, night_val is certainly val."""
    splits: dict[str, set[str]] = {}
    for words in map(split_words, names):
        if words.likely:
            splits.setdefault(words.rest, set()).add(words.likely)
    return splits


def unclear(name: str) -> str:
    """Returns the error text for a name that may or may not state a split."""
    if name == IS_VALID:
        return f"'{name}' marks some frames as valid, which may mean that they are in val or only that they are usable"
    splits = split_words(name).splits
    return (
        f"'{name}' could be {' or '.join(sorted(splits))}" if len(splits) > 1 else f"'{name}' is no split that we know"
    )
