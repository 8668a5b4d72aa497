"""Puts frames in the splits that their lists name."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

from labelmerge.core.frame import FrameRef
from labelmerge.core.frame_index import FrameIndex
from labelmerge.core.sampling import evenly_spaced
from labelmerge.core.split_words import split_words
from labelmerge.errors import listed
from labelmerge.files.file import File
from labelmerge.sources.listing import FoundFrames
from labelmerge.sources.splits.lines import is_file_name, is_prose, names_in
from labelmerge.sources.splits.lists import SplitList
from labelmerge.sources.splits.rules import NO_SUBSET, SplitRules, Verdict, split_among, splits_by_rest, unclear
from labelmerge.sources.splits.tables import is_named_for_splits, read_split_table
from labelmerge.sources.surroundings import Place, distinguishing_names

_SAMPLED_LINES = 50
_TRAINVAL = split_words("trainval")


class ListedSplits:
    """Applies the split lists of one dataset.

    Frames are identified by their index in `refs`. Those beyond the length of `verdicts` have no labels.
    """

    def __init__(
        self, rules: SplitRules, refs: Sequence[FrameRef], verdicts: Sequence[Verdict], found: FoundFrames
    ) -> None:
        self._rules, self._refs, self._found = rules, refs, found
        self._verdicts = [*verdicts, *[Verdict()] * (len(refs) - len(verdicts))]
        self._no_lists: set[File] = set()
        self.splits: dict[int, str] = {}
        self.unlisted: set[int] = set()
        """The frames that no list has, although their split has a list."""
        self.divided: set[int] = set()
        """The frames listed by a config or policy that holds some frames out. Its train split is then deliberate."""

    def follow(self, lists: Sequence[SplitList]) -> None:
        by_home: dict[str, list[SplitList]] = {}
        for one in (part for whole in lists for part in self._parts(whole)):
            by_home.setdefault(one.home, []).append(one)
        outcomes = []
        for home, numbers in self._frames_in(by_home).items():
            frames = _Scope(self._refs, numbers, self._verdicts, by_home[home])
            own = self._about_frames(by_home[home], frames)
            siblings = splits_by_rest(one.name for one in own)
            frames.has_train_list = any(one.lines and self._split_named(one) == "train" for one in own)
            outcomes.append((frames, [self._follow(one, frames, siblings) for one in own]))
        for frames, followed in outcomes:
            self._account(frames, self._with_rest_of_trainval(list(filter(None, followed)), frames))
        self._found.note("frames left out because no split list has them", len(self.unlisted))
        if names := sorted(file.name for file in self._no_lists):
            self._found.note(
                f"files not taken for split lists since they name no frame, such as {names[0]}", len(names)
            )

    def _parts(self, one: SplitList) -> list[SplitList]:
        """Returns a list for each split of a table."""
        if not one.is_table:
            return [one]
        if self._rules.is_published or self._rules.renames.get(one.file.name.casefold(), "") is None:
            reason = "the dataset has its published splits" if self._rules.is_published else "of the policy's `splits`"
            self._found.note(f"tables of splits passed over because {reason}")
            return []
        splits = read_split_table(one.file).items()
        return [one._replace(name=name, lines=lines, may_be_absent=True) for name, lines in splits]

    def _about_frames(self, lists: Sequence[SplitList], frames: _Scope) -> list[SplitList]:
        """Returns the lists without placeholders, repeated lists and tables that are not about frames."""
        tables = {one.file for one in lists if one.is_table}
        others = tables - {one.file for one in lists if one.is_table and _is_about_frames(one, frames)}
        texts = (one for one in lists if one.lines and not (one.declared or one.is_table))
        others |= {one.file for one in texts if all(map(is_prose, one.lines)) and not frames.has_any(one)}
        others |= {one.file for one in lists if one.lies_apart and not frames.is_meant_by(one)}
        self._no_lists |= others
        own = [one for one in lists if one.file not in others]
        validated = [set(one.lines) for one in own if one.lines and self._split_named(one) == "val"]
        copies = [one for one in own if self._split_named(one) == "test" and set(one.lines) in validated]
        self._found.note("test lists passed over, since they repeat the val list", len(copies))
        trained = [_entries(one) for one in own if self._split_named(one) == "train"]
        # Ultralytics and Darknet demand a val split, so configs of datasets that have none name the train frames again.
        held_out = (one for one in own if one.declared and self._split_named(one) != "train")
        again = [one for one in held_out if (entries := _entries(one)) and entries in trained]
        self._found.note("splits of a config passed over, since they are its train frames again", len(again))
        return [one for one in own if one not in copies and one not in again]

    def _split_named(self, one: SplitList) -> str | None:
        return self._rules.renames.get(one.name.casefold(), split_words(one.name).certain)

    def _how_to_skip(self, one: SplitList) -> str:
        return self._rules.fix_of_list(one.file.name if one.is_table else one.name)

    def _frames_in(self, homes: Iterable[str]) -> dict[str, list[int]]:
        frames: dict[str, list[int]] = {home: [] for home in homes}
        homes_of: dict[str, list[str]] = {}
        for number, ref in enumerate(self._refs if frames else ()):
            if (folder := ref.file.folder) not in homes_of:
                homes_of[folder] = [path for path in {"", *_with_parents(folder)} if path in frames]
            for home in homes_of[folder]:
                frames[home].append(number)
        return frames

    def _follow(self, one: SplitList, frames: _Scope, siblings: Mapping[str, set[str]]) -> _Followed | None:
        words = split_words(one.name)
        split = self._rules.renames.get(one.name.casefold(), split_among(words, siblings))
        if split is None or one.name.casefold() in NO_SUBSET:
            return None
        named, unknown = frames.named_by(one, split)
        for number, line in named.items() if split else ():
            self._place(number, split, one, line, frames)
        return _Followed(one, split, list(named), unknown)

    def _place(self, number: int, split: str, one: SplitList, line: str, frames: _Scope) -> None:
        verdict = self._verdicts[number]
        if verdict.is_final or verdict.split is None:
            return
        if not one.declared and self._refs[number].labels and frames.contradicts(verdict, split):
            fix = "Correct the list or move it away. To follow it, a layout of patterns can name it in `split_lists`."
            fix = f"Correct it. {self._how_to_skip(one)}".strip() if one.is_table else fix
            raise one.file.error(f"lists '{line}', which lies among the {verdict.split} frames", "layout", fix)
        if self.splits.setdefault(number, split) != split:
            problem = f"lists '{line}' for {one.name}, which is also a {self.splits[number]} frame"
            raise one.file.error(problem, "layout", f"Keep it in one list. {self._how_to_skip(one)}".strip())

    def _with_rest_of_trainval(self, followed: list[_Followed], frames: _Scope) -> list[_Followed]:
        """Adds the missing list if there is a trainval list and just one of its two parts. It has the other frames."""
        parts = [one for one in followed if one.split in _TRAINVAL.splits and one.frames]
        wholes = [one for one in followed if not one.split and split_words(one.list.name) == _TRAINVAL]
        if len(wholes) != 1 or len({one.split for one in parts}) != 1 or self._rules.is_published:
            return followed
        if any(one.unknown or not set(one.frames) <= set(wholes[0].frames) for one in parts):
            return followed
        (split,) = _TRAINVAL.splits - {parts[0].split}
        rest = [number for number in wholes[0].frames if number not in self.splits]
        for number in rest:
            self._place(number, split, wholes[0].list, self._refs[number].key, frames)
        return [*followed, wholes[0]._replace(split=split, frames=rest)] if rest else followed

    def _account(self, frames: _Scope, followed: Sequence[_Followed]) -> None:
        """Decides on the frames that no list has, and refuses lists that cannot be placed."""
        rest = [number for number in frames.labelled if number not in self.splits]
        open_ = {number for number in rest if self._verdicts[number].split == ""}
        stated = [one for one in followed if one.split and (one.frames or not one.list.is_partial)]
        has_train = any(one.split == "train" and one.frames for one in stated)
        unlisted = {number for number in rest if has_train and self._is_undecided(number, stated, frames)}
        open_ |= unlisted
        for one in followed:
            if not one.split and open_.intersection(one.frames) and self._matters(one, followed):
                self._found.unclear_splits.append(one.list.name)
                raise one.list.file.error(unclear(one.list.name), "layout", self._rules.fix(one.list.name))
        if any(one.list.declared and one.split != "train" and one.frames for one in stated):
            self.divided.update(number for one in stated if one.list.declared for number in one.frames)
        self.unlisted |= unlisted
        unplaced = sorted(self._refs[number].key for number in open_ | self.unlisted.intersection(rest))
        for one in stated:
            self._check_found(one, unplaced)

    def _matters(self, one: _Followed, followed: Sequence[_Followed]) -> bool:
        """Tells whether a list with an unclear name may hold frames out. The only subset of an export does not."""
        return bool(split_words(one.list.name).splits) or one.list.lies_apart or len(followed) > 1

    def _is_undecided(self, number: int, stated: Sequence[_Followed], frames: _Scope) -> bool:
        split, _, is_final, by_pattern = self._verdicts[number]
        if not (is_final or by_pattern) and any(one.split == split and one.list.label_files for one in stated):
            return True  # a config names other folders for that split
        is_overruled = any(one.list.declared for one in stated) or not frames.has_stated_splits
        return split == "" or (split == "train" and is_overruled)

    def _check_found(self, one: _Followed, unplaced: list[str]) -> None:
        """Refuses a list that finds no frame, or whose unknown line may be meant for a frame that no list has."""
        source = one.list
        if source.is_partial:
            return
        if not one.frames and one.unknown:
            may_lack = source.may_be_absent or one.split == "test" or self._rules.is_published
            if not may_lack or (unplaced and not (self._rules.is_published and source.declared and self.splits)):
                self._found.absent_splits += [source.name] if source.missing and not unplaced else []
                problem = f"its {source.name} split finds nothing: {one.unknown[0][:80]!r} is not here"
                problem += f", and no list has {listed(unplaced, 3)}" if unplaced else ""
                raise source.file.error(problem, "layout", f"Correct it. {self._how_to_skip(source)}".strip())
        elif unplaced and not source.declared and (one.unknown or not one.frames):
            doubt = f"{one.unknown[0][:60]!r} is no frame" if one.unknown else "is empty"
            fix = "Write a name a line, in UTF-8, or remove the file."
            fix = f"Correct it. {self._how_to_skip(source)}".strip() if source.is_table else fix
            raise source.file.error(f"{doubt}, and no list has {listed(unplaced, 3)}", "layout", fix)
        self._found.note(f"entries of {source.file.name} for {source.name} that name no frame here", len(one.unknown))


class _Followed(NamedTuple):
    list: SplitList
    split: str
    """The list's split, or the empty string if its name is unclear."""
    frames: Sequence[int]
    unknown: Sequence[str]
    """The lines of the list that name no frame."""


class _Scope:
    """Holds the frames that the lists of one folder apply to."""

    def __init__(
        self, refs: Sequence[FrameRef], numbers: list[int], verdicts: Sequence[Verdict], lists: Sequence[SplitList]
    ) -> None:
        self._numbers, self._verdicts = numbers, verdicts
        self._named_exports = {x for one in lists for line in one.lines for x in _exports_in(line)[-1:]}
        self._index = FrameIndex([refs[number] for number in numbers])
        self.labelled = [number for number in numbers if refs[number].labels]
        named = {verdicts[number].split for number in self.labelled} - {"", None}
        self.has_stated_splits = len(named) > 1 or any(verdicts[number].by_pattern for number in self.labelled)
        """False if all frames lie in one folder, such as obj_train_data, so that only the lists divide them."""
        self._named_splits = named
        self.has_train_list = False

    def contradicts(self, verdict: Verdict, split: str) -> bool:
        """Tells whether a list's split contradicts the folder of a frame.

        Lists may divide a train folder into train and val, if val has no folder of its own.
        """
        divides_train = (verdict.split, split) == ("train", "val") and self.has_train_list and not verdict.by_pattern
        if divides_train and "val" not in self._named_splits:
            return False
        return verdict.split not in ("", split) and self.has_stated_splits

    def named_by(self, one: SplitList, split: str) -> tuple[dict[int, str], list[str]]:
        """Returns the frames that a list names, each with its line, and the lines that name none."""
        files = set(one.label_files)
        pairs = zip(self._numbers, self._index.frames, strict=True) if files else ()
        named, unknown = (
            {number: ref.key for number, ref in pairs if ref.file in files},
            list(filter(None, [one.missing])),
        )
        for line in one.lines:
            numbers = [self._numbers[n] for n in self._frames_of(line, one, split)]
            named |= dict.fromkeys(numbers, line)
            unknown += [] if numbers else [line]
        return named, unknown

    def has_any(self, one: SplitList) -> bool:
        """Tells whether a line has a frame's file, or begins with its name. A later word may be a name by chance."""
        names = (pair for line in one.lines for pair in enumerate(names_in(line, self._index.find_all)))
        return any(self._find(name, "") for place, name in names if not place or is_file_name(name))

    def is_meant_by(self, one: SplitList) -> bool:
        """Tells whether most lines name frames, or any names one by its file. Bare numbers can match by chance."""
        lines = evenly_spaced(one.lines, _SAMPLED_LINES)
        if 2 * sum(self.has_any(one._replace(lines=[line])) for line in lines) > len(lines):
            return True
        return self.has_any(one._replace(lines=list(filter(is_file_name, one.lines))))

    def _frames_of(self, line: str, one: SplitList, split: str) -> list[int]:
        """Returns a line's frame, and any further photographs without labels. Raises if it has two frames."""
        find = partial(self._find, split=split)
        fitting = {name: found for name in names_in(line, find) if (found := find(name))}
        if not split:
            return [number for found in fitting.values() for number in found]
        named = {name: found[0] for name, found in fitting.items() if len(found) == 1}
        for name, found in fitting.items():
            if len(found) > 1 and set(found).isdisjoint(named.values()):
                raise one.file.error(self._index.ambiguity(name, found), "layout", "List frames by their paths.")
        numbers = list(dict.fromkeys(named.values()))
        if len(numbers) > 1 and self._is_mispaired(named):
            keys = listed([self._index.frames[n].key or self._index.frames[n].file.name for n in numbers], 3)
            fix = "Write one frame a line. A photograph and its labels are paired by name, so rename them if need be."
            problem = f"its line {line[:200]!r} names different frames: {keys}"
            raise one.file.error(problem, "layout", fix)
        return numbers

    def _is_mispaired(self, named: Mapping[str, int]) -> bool:
        """Tells whether a line names two labelled frames, or pairs a mask with another photograph than its own."""
        labelled = [(name, self._index.frames[n]) for name, n in named.items() if self._index.frames[n].labels]
        if len(labelled) != 1:
            return len({named[name] for name, _ in labelled}) > 1
        name, ref = labelled[0]
        return bool(ref.image) and any(name.endswith(file.name) for file in ref.labels.values())

    def _is_of_another_export(self, line: str, ref: FrameRef) -> bool:
        """Tells whether a line is about another export. If the lists name jan and feb, feb/7.jpg is not jan/7.jpg."""
        stated, own = _exports_in(line)[-1:], _exports_in(ref.file.path)
        return bool(stated) and stated[0] not in own and not self._named_exports.isdisjoint(own)

    @cached_property
    def _by_number(self) -> dict[str, list[int]]:
        """Maps each numeric key, without leading zeros, to its frames. A list may have 7 for the frame 007."""
        frames: dict[str, list[int]] = {}
        for place, ref in enumerate(self._index.frames):
            if ref.key.isdecimal():
                frames.setdefault(ref.key.lstrip("0"), []).append(place)
        return frames

    def _find(self, name: str, split: str) -> list[int]:
        found = self._index.find_all(name) or (self._by_number.get(name.lstrip("0"), []) if name.isdecimal() else [])
        if len(self._named_exports) > 1:
            found = [n for n in found if not self._is_of_another_export(name, self._index.frames[n])]
        if len(found) > 1:  # splits may number their frames alike
            found = [n for n in found if self._verdicts[self._numbers[n]].split == split] or found
        return found


def _entries(one: SplitList) -> set[str | File]:
    return {*one.lines, *one.label_files}


def _is_about_frames(table: SplitList, frames: _Scope) -> bool:
    """Tells whether a table names some of these frames, or is clearly meant to."""
    has_files = any(map(is_file_name, table.lines[:1]))
    return has_files or is_named_for_splits(table.file) or frames.has_any(table)


def _exports_in(path: str) -> Place:
    """Returns the last two folders of a path that do not merely name a split or a kind of file."""
    return _last_distinguishing_names(path.replace("\\", "/").rpartition("/")[0])


@lru_cache(maxsize=1024)
def _last_distinguishing_names(folder: str) -> Place:
    names = distinguishing_names(name.removesuffix(".zip") for name in folder.split("/") if name.strip("."))
    return tuple(name.casefold() for name in names[-2:])


def _with_parents(path: str) -> Iterator[str]:
    yield path
    while (parent := os.path.dirname(path)) != path:
        yield (path := parent)
