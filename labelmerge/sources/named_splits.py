"""Finds the splits that only the names of files state, as train_01.png and val_01.png do."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence

from labelmerge.core.frame import FrameRef
from labelmerge.core.split_words import SPLIT_WORD, is_everyday_name, split_words
from labelmerge.errors import DataError, counted
from labelmerge.sources.naming import Naming

_SPLIT_WORD = re.compile(SPLIT_WORD, re.IGNORECASE)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def split_keys(refs: Sequence[FrameRef]) -> dict[str, list[str]]:
    """Returns globs for the keys of each split, if the names of the files divide the frames and nothing else does."""
    if any(ref.split_is_stated or ref.split != "train" for ref in refs):
        return {}
    globs: dict[str, set[str]] = {}
    splits = []
    for ref in refs:
        split, glob = _stated(ref)
        splits.append(split)
        globs.setdefault(split, set()).update(filter(None, [glob]))
    rules = {split: sorted(some) for split, some in sorted(globs.items()) if some}
    by_rules = [Naming(split_keys=rules).split_by_key(ref.key) or "train" for ref in refs] if len(globs) > 1 else []
    return rules if by_rules == splits else {}


def named_split_errors(refs: Sequence[FrameRef], rules: Mapping[str, Sequence[str]], where: str) -> Iterator[DataError]:
    """Yields an error if frames that are named for val or test would be in train, because nothing states their split.

    Names are no evidence beside folders or lists that state splits. But a policy with `rules` for keys follows
    names, and its data may have grown by a split that the rules lack. `where` says where the rules belong.
    """
    loose = [ref for ref in refs if ref.split == "train" and (rules or not ref.split_is_stated)]
    if (len(loose) < len(refs) and not rules) or not _SPLIT_WORD.search(" ".join(ref.key for ref in loose)):
        return
    naming = Naming(split_keys=rules)
    loose = [ref for ref in loose if not naming.split_by_key(ref.key)]
    named = [(ref, *_stated(ref)) for ref in loose]
    held = [one for one in named if one[1] != "train"]
    splits = {split for _, split, _ in named}
    # People call any picture `test`, so that word counts only beside those for other splits.
    is_divided = rules or "val" in splits or any(glob for _, split, glob in named if split == "train")
    if len(held) < 2 or not is_divided or (len(splits) < 2 and len(loose) == len(refs)):
        return
    ref = held[0][0]
    problem = f"{counted(len(held), 'frame')} that would be in train are named for another split, such as '{ref.key}'"
    globs = {name: sorted({glob for _, own, glob in held if own == name}) for name in sorted(splits - {"train"})}
    lacking = ", ".join(f"{name}: {json.dumps(own)}" for name, own in globs.items())
    fix = f'{where}, add `split_keys: {{{lacking}}}`. If the names mean no split, add `train: "*"` as its last rule.'
    yield ref.file.error(problem, "layout", fix)


def _stated(ref: FrameRef) -> tuple[str, str]:
    """Returns the split that a frame's file is named for, and a glob for such keys. The default is train."""
    names = ref.file.name, ref.image.name if ref.image else ref.stated_name  # One file may label many frames.
    own = set(_WORD.findall(" ".join(names)))
    for word in _WORD.finditer(ref.key):
        is_named = word[0] in own and not is_everyday_name(ref.key[word.start() :])
        if is_named and (split := split_words(word[0]).certain):
            before = ref.key[word.start() - 1] if word.start() else ""
            return split, f"{'*' if before else ''}{'' if before.isalnum() else before}{word[0]}*"
    return "train", ""
