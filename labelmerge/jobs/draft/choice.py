"""Chooses, among a dataset's images, the masks of its classes and their photographs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from labelmerge.core.split_words import split_words
from labelmerge.encodings.looks import Texture
from labelmerge.files.file import File
from labelmerge.files.patterns import IMAGE_EXTENSIONS
from labelmerge.jobs.draft.candidates import (
    Candidate,
    Pairer,
    common_frames,
    kept_apart,
    named_as_the_rest,
    own_name,
    paired_masks,
    paired_photographs,
)
from labelmerge.jobs.draft.clutter import clutter_among
from labelmerge.jobs.draft.kinds import Looks
from labelmerge.jobs.draft.objects import find_object_masks
from labelmerge.jobs.draft.patterns import Series, fields_of, find_series, named_alike
from labelmerge.jobs.draft.ranking import asides_apart, is_aside, is_one_class, is_stray, rank, unlikeliness
from labelmerge.jobs.draft.versions import SAME_REGIONS, Comparer
from labelmerge.sources import words

_MOST_SERIES = 64
"""The most series of masks, and of photographs, that are tried against each other."""
_FEWEST_COMPARED = 3
_AS_UNLIKE = 0.75
"""Namesakes show different scenes if they differ by at least this part of what other frames differ by."""
_SHARED_OUTLINE = 0.3
"""A set that shares less than this part of its outlines with another set is not derived from it."""


class MaskChoice(NamedTuple):
    """Holds the series of files that a draft reads, and those that it passes over."""

    masks: list[Series]
    photographs: list[Series]
    others: list[Series]
    paired: int
    """The number of photographs that have a mask."""
    classes: Mapping[str, list[Series]]
    """The series of `masks` by class name, if each class has files of its own."""
    by_number: bool = False
    """Whether masks and photographs write their numbers with other leading zeros or dashes."""
    rivals: Sequence[Series] = ()
    """Other masks of the same frames, with different labels. The user has to choose between them and `masks`."""
    otherwise: MaskChoice | None = None
    """The choice to fall back on if the masks of `classes` turn out not to hold one class each."""
    in_colours: Sequence[tuple[str, str]] = ()
    """For a few frames, the paths of the chosen mask of ids and of a version in colours."""
    has_listed_ids: bool = False
    """Whether the masks in `in_colours` show that the ids follow the order of a list of colours."""
    set_aside: Sequence[Series] = ()
    """Masks that are not read because of their names, or because there are only a few and they lie elsewhere."""
    unread_frames: Sequence[Series] = ()
    """Frames that are not read because only another version of the masks, with different values, has them."""


class Chooser:
    """Chooses the masks and photographs mostly by their paths, and opens only a few files of each series."""

    def __init__(self, files: Mapping[str, File]) -> None:
        self._looks, self._comparer = Looks(files), Comparer(files)
        images = [path for path, file in files.items() if file.suffix[1:] in IMAGE_EXTENSIONS]
        clutter = clutter_among(images, files)
        in_folders = self._looks.told_apart(list(named_alike(path for path in images if path not in clutter)))
        found = [one for some in asides_apart(in_folders) for one in find_series(some)]
        masks, photographs = ([x for x in found if x.is_mask == kind] for kind in (True, False))
        tried = [replace(x, is_grey=not self._looks.of(x.paths[0]).in_colour) for x in photographs[:_MOST_SERIES]]
        pairer = Pairer(tried, self._looks, self._comparer)
        self._series: list[Series] = []
        self._all: list[Candidate] = []
        for one in masks[:_MOST_SERIES]:
            candidates = list(pairer.parts(one))
            sets = [] if candidates[0].pairs else pairer.sets(one)
            self._series += [part.masks for part in sets] or [one]
            self._all += sets or candidates
        self._series += [*masks[_MOST_SERIES:], *photographs]
        self._series += [replace(one, is_mask=True) for path in sorted(clutter) for one in named_alike([path])]
        self._photographs = tried
        self._maybe_objects = [path for one in masks if self._may_be_objects(one) for path in one.paths]

    def choose(self, prefers_colour: bool = False, wanted: str | None = None) -> MaskChoice | None:
        """Returns the best masks with their photographs, or None if there are no masks.

        If frames have masks both as ids and in colour, the ids win unless `prefers_colour` is set. If `wanted` is the
        path of a mask, that mask's set is chosen whatever others there are.
        """
        most = max((len(one.paired) for one in self._all), default=0)
        ranked = sorted(self._all, key=lambda one: rank(one, most, prefers_colour))
        best = next((one for one in ranked if not wanted or wanted in one.masks.fields), None)
        if not best:
            return None
        best = best if wanted else next((one for one in ranked if self._adds_splits(one, best)), best)
        choice = self._of_frames(best, ranked, bool(wanted))
        objects = self._of_objects(best)
        return objects._replace(otherwise=choice.otherwise or choice) if objects else choice

    def _of_frames(self, best: Candidate, ranked: Sequence[Candidate], is_wanted: bool) -> MaskChoice:
        taken = self._with_further_frames(best, ranked)
        others = [one for one in ranked if one not in taken]
        alike = [one for one in others if self._may_be_rival(one, taken) or self._has_other_labels(one, best)]
        aside = [one.masks for one in others if one not in alike and (is_aside(one, best) or is_stray(one, best))]
        choice = self._choice(taken)._replace(in_colours=self._in_colours(best, alike), set_aside=aside)
        if is_wanted:
            return choice
        if rivals := self._rivals(taken, alike):
            likeliest = min([best, *rivals], key=unlikeliness)
            choice = choice if likeliest is best else self._choice(self._with_further_frames(likeliest, ranked))
            choice = choice._replace(rivals=[one.masks for one in (best, *rivals) if one is not likeliest])
        else:
            for one in (one for one in others if not is_aside(one, best)):
                choice = self._with_own_frames(choice, one, taken)
        classes = self._classes(best, alike) if len(taken) == 1 else {}
        if not classes or self._rivals(list(classes.values()), [x for x in alike if x not in classes.values()]):
            return choice
        by_class = {name: [one.masks] for name, one in classes.items()}
        return self._choice(list(classes.values()), are_classes=True)._replace(classes=by_class, otherwise=choice)

    def _may_be_objects(self, masks: Series) -> bool:
        return not words.names_other_maps(masks.pattern) and self._looks.of(masks.paths[0]).levels < 3

    def _of_objects(self, best: Candidate) -> MaskChoice | None:
        """Returns a choice of per-object masks, unless there are none or other masks pair with the photographs."""
        if not (found := find_object_masks(self._maybe_objects, self._photographs)):
            return None
        masks = [one for some in found.classes.values() for one in some]
        paths = {path for one in masks for path in one.paths}
        if best.pairs and paths.isdisjoint(best.masks.paths):
            return None
        others = _without(self._series, [*masks, found.photographs])
        return MaskChoice(masks, [found.photographs], others, found.paired, found.classes)

    def _adds_splits(self, one: Candidate, best: Candidate) -> bool:
        """Tells whether `one` is a copy of `best` divided into splits. Passing over it would lose the splits."""
        splits = {fields.get("split") for fields in one.masks.fields.values()}
        return len(splits) > 1 and not is_aside(one, best) and self._is_copy(one, best) and self._is_copy(best, one)

    def _has_other_labels(self, one: Candidate, best: Candidate) -> bool:
        """Tells whether masks named like edges, objects or results have outlines unlike those of `best`."""
        if not words.may_name_labels(own_name(one), one.look.levels < 3) or one.look.texture > Texture.SOFT:
            return False
        are_soft = best.is_soft, one.is_soft
        return self._comparer.shared_outline(paired_masks(best, one), are_soft) < _SHARED_OUTLINE

    def _with_own_frames(self, choice: MaskChoice, copy: Candidate, taken: Sequence[Candidate]) -> MaskChoice:
        """Adds the frames that only another copy of the masks has. If its encoding differs, they are only counted."""
        theirs = {key: path for one in choice.masks for key, path in one.by_key.items()}
        own, twins = copy.masks.by_key.keys() - theirs.keys(), common_frames(theirs, copy.masks.by_key)
        if not own or not any(self._share_frames(copy, one) or self._is_copy(copy, one) for one in taken):
            return choice
        if not self._comparer.are_copies(twins) or re.search(r"[|{}*?\[]", "".join(own)):
            paths = [copy.masks.by_key[key] for key in sorted(own)]
            return choice._replace(unread_frames=[*choice.unread_frames, replace(copy.masks, paths=paths)])
        lacking = own.difference(*(one.by_key for one in choice.photographs))
        shown = [x.photographs.only(keys) for x in copy.pairs if (keys := lacking & x.photographs.by_key.keys())]
        masks = copy.masks.only(own)
        return choice._replace(
            masks=[*choice.masks, masks],
            photographs=[*choice.photographs, *shown],
            others=_without(choice.others, [masks, *shown]),
        )

    def _with_further_frames(self, best: Candidate, ranked: Sequence[Candidate]) -> list[Candidate]:
        taken = [best]
        for one in ranked:
            if one is not best and self._adds_frames(one, taken):
                is_wanted = _holds_out(one, best) or not any(self._is_copy(one, x) for x in taken)
                taken += [one] if is_wanted else []
        return taken

    def _is_copy(self, one: Candidate, other: Candidate) -> bool:
        """Tells by their pixels whether one set is a copy of the other, sorted into the folders of splits."""
        if ("{split}" in one.masks.pattern) == ("{split}" in other.masks.pattern):
            return False
        twins = common_frames(one.masks.by_key, other.masks.by_key)
        are_soft = one.is_soft, other.is_soft
        return self._comparer.explained(twins, are_soft) > SAME_REGIONS

    def _choice(self, taken: Sequence[Candidate], are_classes: bool = False) -> MaskChoice:
        taken = [named_as_the_rest(one, taken) for one in taken]
        taken = taken if are_classes else kept_apart(taken)
        chosen, shown = [one.masks for one in taken], [x.photographs for one in taken for x in one.pairs]
        paired = {path for one in taken for path in one.paired}
        by_number = any(one.by_number for one in taken)
        return MaskChoice(chosen, shown, _without(self._series, [*chosen, *shown]), len(paired), {}, by_number)

    def _rivals(self, taken: Sequence[Candidate], alike: Sequence[Candidate]) -> list[Candidate]:
        """Returns the sets whose labels are not a version of any earlier set's."""
        rivals: list[Candidate] = []
        for one in alike:
            rivals += [] if any(self._is_version(one, other) for other in (*taken, *rivals)) else [one]
        return rivals

    def _is_version(self, one: Candidate, other: Candidate) -> bool:
        """Tells whether a set has only the regions of the other, under other values or with some of them joined."""
        if "watershed" in other.masks.ending:  # PixelAnnotationTool keeps the scribbles beside their result.
            return True
        are_crisp = one.look.texture == other.look.texture == Texture.CRISP
        return self._explained(one, other) > (SAME_REGIONS if are_crisp else 0.7)

    def _has_same_regions(self, one: Candidate, other: Candidate) -> bool:
        return self._comparer.have_same_regions(paired_masks(one, other), (one.is_soft, other.is_soft))

    def _explained(self, one: Candidate, by: Candidate) -> float:
        are_soft = by.is_soft, one.is_soft
        return self._comparer.explained(paired_masks(by, one), are_soft)

    def _in_colours(self, best: Candidate, alike: Sequence[Candidate]) -> Sequence[tuple[str, str]]:
        coloured = (one for one in alike if one.look.in_colour > best.look.in_colour and self._is_version(one, best))
        return next((paired_masks(best, one) for one in coloured), [])

    def _classes(self, best: Candidate, rest: Sequence[Candidate]) -> dict[str, Candidate]:
        """Finds sets of two-valued masks of the same frames that are named for different classes.

        One set may lack a class name, as `masks` does beside `line_masks`, unless another set paints much the same.
        """
        alike: list[Candidate] = []
        for one in filter(is_one_class, (best, *rest)):
            alike += [] if any(self._has_same_regions(one, other) for other in alike) else [one]
        if len({"{split}" in one.masks.pattern for one in alike}) > 1:  # the classes of a frame share its split
            return {}
        said = [words.telling(one.masks.pattern) for one in alike]
        names = [" ".join(word for word in own if not all(word in other for other in said)) for own in said]
        if "" in names:
            plain = alike[names.index("")]
            if any(self._explained(one, plain) > 0.3 for one in alike if one is not plain):
                return {}
            if any(fields_of(plain.masks.pattern, x.masks.paths[0]) for x in alike if x is not plain):
                return {}
            common = {word for one in alike if one is not plain for word in words.words(one.masks.pattern)}
            own = " ".join(word for word in words.words(plain.masks.pattern) if word not in common)
            names = [name or own or "masks" for name in names]
        are_classes = all(name[0].isalpha() for name in names) and len(set(names)) == len(names) > 1
        return dict(zip(names, alike, strict=True)) if are_classes and alike[0] is best else {}

    def _share_frames(self, one: Candidate, other: Candidate) -> bool:
        """Tells whether two sets have a frame in common.

        Masks of one name are one frame, unless both they and their photographs show different scenes.
        """
        if one.pairs and other.pairs:
            if not (twins := paired_photographs(one, other)):
                return bool(paired_masks(one, other))
            are_apart = twins[0][0] != twins[0][1] and self._comparer.pictures.differ(twins)
            return not are_apart or self._is_version(one, other)
        has_namesakes = not one.masks.keys.isdisjoint(other.masks.keys) or bool(paired_masks(one, other))
        return has_namesakes and not self._are_drives(one, other)

    def _are_drives(self, one: Candidate, other: Candidate) -> bool:
        """Tells whether two sets such as rain/masks and sun/masks, which have no photographs, show different scenes.

        They do if masks of one name are no more alike than masks of different names. Masks with two values prove
        nothing, since each set may show another class.
        """
        names = set(one.masks.folders) ^ set(other.masks.folders)
        if one.pairs or other.pairs or one.masks.folders[-1:] != other.masks.folders[-1:] or not names:
            return False
        if min(one.look.levels, other.look.levels) < 3 or any(map(words.names_class, names)):
            return False
        if len(twins := paired_masks(one, other)) < _FEWEST_COMPARED:
            return False
        are_soft = one.is_soft, other.is_soft
        strangers = [(mine, theirs) for (mine, _), (_, theirs) in pairwise(twins)]
        alike, by_chance = (self._comparer.shared_outline(pairs, are_soft) for pairs in (twins, strangers))
        return 1 - alike > _AS_UNLIKE * (1 - by_chance) > 0

    def _may_be_rival(self, one: Candidate, taken: Sequence[Candidate]) -> bool:
        """Tells whether `one` may be other class masks of the frames that are `taken`.

        Masks named `objects` may be of a class if they have only two values, and so may masks named `road_edge`.
        """
        name = own_name(one)
        may_be_class = words.names_edges_of_class(name) or (one.look.levels < 3 and "object" in name.lower())
        return (may_be_class or not is_aside(one, taken[0])) and any(self._share_frames(one, other) for other in taken)

    def _adds_frames(self, one: Candidate, taken: Sequence[Candidate]) -> bool:
        """Tells whether `one` holds further frames, rather than another version of the frames or stray pictures."""
        best = taken[0]
        if is_aside(one, best) or is_stray(one, best) or any(self._share_frames(one, other) for other in taken):
            return False
        kinds = [set(filter(words.is_kind, words.words(x.masks.pattern))) for x in (one, best)]
        is_named_alike = kinds[0] == kinds[1] and words.names_masks(one.masks.pattern)
        is_beside = one.masks.folders == best.masks.folders and kinds[0] == kinds[1]
        looks_alike = one.look.in_colour == best.look.in_colour
        return is_named_alike or is_beside or (bool(one.pairs) and looks_alike)


def _holds_out(one: Candidate, best: Candidate) -> bool:
    """Tells whether `one` has only val or test frames, and `best` has no splits.

    Such a set is read even if it is a copy. Its twins are left out after the trial read.
    """
    splits = {split_words(fields.get("split", "")).certain for fields in one.masks.fields.values()}
    return bool(one.pairs) and splits <= {"val", "test"} and "{split}" not in best.masks.pattern


def _without(series: Iterable[Series], used: Iterable[Series]) -> list[Series]:
    paths = {path for one in used for path in one.fields}
    left = (replace(one, paths=[path for path in one.paths if path not in paths]) for one in series)
    return [one for one in left if one.paths]
