"""What a policy says about splits, and what a name says by itself."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from labelmerge.core.split_words import SplitWords, split_words

NO_SUBSET = ("", "default")


class Verdict(NamedTuple):
    """What the names around a frame say about its split."""

    split: str | None = ""
    """Empty if nothing names one, and None if the policy leaves such frames out."""
    doubt: str = ""
    """A name that may or may not state a split."""
    is_final: bool = False
    """Whether the policy holds its folder out, whatever the lists in it say."""
    by_pattern: bool = False


@dataclass(frozen=True)
class SplitRules:
    """What a policy says about splits."""

    renames: Mapping[str, str | None] = field(default_factory=dict)
    """The split of each folder, subset or list that has another name, by that name in lower case."""
    where: str = "Under `layout`"
    """Where a policy states those, for messages. Empty if it cannot."""
    is_published: bool = False
    """For a published dataset only exact names count, and a download may lack any of its splits."""

    def fix(self, name: str, split: str = "train") -> str:
        """Says how to state the split that a name stands for."""
        if not self.where:
            return "Rename it to train, val or test, or move it away."
        return f"{self.where}, add `splits: {{{name}: {split}}}`, with train, val or test, or null to leave it out."

    def fix_of_list(self, name: str) -> str:
        """Says how to do without a list or a config's key."""
        return f"To do without it: {self.where.lower()}, add `splits: {{{name}: null}}`." if self.where else ""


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
    """Words the problem of a name that may or may not state a split."""
    splits = split_words(name).splits
    return (
        f"'{name}' could be {' or '.join(sorted(splits))}" if len(splits) > 1 else f"'{name}' is no split that we know"
    )
