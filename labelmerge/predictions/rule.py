"""Decides what predicted ids mean. If two readings fit, it never guesses, and names the option to pass instead."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from labelmerge.core.converted_folder import ConvertedFolder
from labelmerge.core.dataset_info import DatasetInfo
from labelmerge.datasets.open import named_policy
from labelmerge.encodings.coco import CocoCategory
from labelmerge.encodings.ids import SCHEME_IN_NAME
from labelmerge.errors import DataError, UsageError, listed, option, suggest
from labelmerge.policy import IGNORE, IdSpace, PolicyLike, Taxonomy
from labelmerge.policy.names import name_key, short_name
from labelmerge.policy.recognition import policies
from labelmerge.predictions import categories
from labelmerge.predictions.agreement import Agreement
from labelmerge.predictions.entries import COLOUR, ListedReader
from labelmerge.predictions.listing import LabelFiles
from labelmerge.predictions.numbering import (
    DETECTOR_IDS,
    ID_CHOICES,
    USUAL_IDS,
    PredictedIds,
    as_stored,
    coloured,
    numbered,
    say_ids,
    shown,
    things_of,
    with_ignore,
)
from labelmerge.predictions.shifted_ids import refuse_shifted

# Read rightly, even a poor model has some classes mostly right. Read wrongly, it has one or two by accident.
_SUSPECT_BELOW, _FAR_BETTER, _BETTER_BY = 0.25, 2.5, 0.1
_CLASSES_TO_CONVINCE = 2
"""How many classes another reading must get right. One more is needed to overrule the user or switch policy."""
_NOT_THE_SCORE = "Agreement is not the score: it is the mean IoU of only those classes that the ground truth shows."

Judge = Callable[[PredictedIds], Agreement]


class IdUse(NamedTuple):
    """Records where an id occurs in the predictions."""

    frame: str
    pixels: int = 0
    """The number of pixels that have the id. It is needed only if there is no ground truth."""


class StatedIds(NamedTuple):
    """Holds what the user said about the predictions' labels and ids."""

    policy: Taxonomy | None = None
    ids: str | None = None
    trained_on: DatasetInfo | None = None
    folder: ConvertedFolder | None = None
    """The converted folder of which `trained_on` is the record."""

    @classmethod
    def of(cls, labels: PolicyLike | None, ids: str | None) -> StatedIds:
        """Checks the user's options. `labels` is a policy, or the converted folder that the model was trained on."""
        if ids not in (None, *ID_CHOICES):
            raise UsageError(f"unknown id space '{ids}'. {suggest(str(ids), ID_CHOICES)}")
        policy, folder = named_policy(labels) if labels else (None, None)
        return cls(policy, ids or folder.info.ids, folder.info, folder) if folder else cls(policy, ids)

    def of_detector(self, target: IdSpace) -> PredictedIds:
        """Returns what the outputs of a detector mean: by default, the target's own ids."""
        if self.policy and not self.ids:
            raise UsageError(
                "pred_labels needs pred_ids", fix="Detectors trained on COCO mostly have 'native' or 'things'."
            )
        trained = self.trained_on.space() if self.trained_on else None if self.policy else target
        if trained and (self.ids or trained.ids) == trained.ids:
            return as_stored(trained)
        ids = self.ids or "train"
        if trained and ids.startswith("things"):
            return things_of(as_stored(trained), ids)
        return numbered(self.policy or target.policy, ids)


@dataclass(frozen=True)
class IdRule:
    """Decides which reading of their ids the predictions get."""

    pred: LabelFiles
    stated: StatedIds
    default: Taxonomy
    """The target's labels, which predictions are taken to have unless they say otherwise."""
    sources: Sequence[Taxonomy] = ()
    """Further taxonomies from which the names of categories are likely to come."""
    truth_ids: PredictedIds | None = None
    """The category ids of a COCO ground truth, if a bare COCO result is to have them too."""
    things: frozenset[str] = field(default_factory=frozenset)
    """The names of further labels that may be detected, since the ground truth has instances of them."""
    made_for_truth: bool = True
    """Whether the predictions were made for a COCO ground truth's ids. Boxes that name their frames were not."""
    target: IdSpace | None = None
    """The target with its recipe's `stuff`. Without `truth_ids`, a detector is taken to count its things."""
    written: PredictedIds | None = None
    """The ids of a ground truth that is a recipe or a converted folder. A model may have been trained on those."""

    @cached_property
    def reader(self) -> ListedReader:
        """Returns the reader that is used before the files' ids are known."""
        return ListedReader(frozenset(value for ids in self._candidates for value in ids.labels))

    def choose(self, used: Mapping[int, IdUse], judge: Judge | None, notes: list[str]) -> PredictedIds:
        """Returns the one reading that fits the ids in `used`. With a ground truth, `judge` may reject it."""
        fitting = self.fitting(used)
        if not fitting:
            raise self._misfit(used)
        chosen = fitting[0]
        if len(fitting) > 1:
            raise self._ambiguous(used, fitting, judge)
        if judge:
            self._refuse_if_counted_otherwise(chosen, used, judge)
        if judge and (own := judge(chosen)).score < _SUSPECT_BELOW:
            self._refuse_if_beaten(chosen, own, used, judge)
        elif not judge and (rivals := self._rivals(chosen, used)):
            raise self._ambiguous(used, [chosen, *rivals], None)
        if judge and not (self.stated.policy or self._named):
            refuse_shifted(chosen, used, judge, self.pred.origin)
        if len(self._candidates) > 1:
            notes.append(f"{self.pred.origin} was read as {chosen.description}, which its values fit.")
        return chosen

    def fitting(self, used: Mapping[int, IdUse]) -> list[PredictedIds]:
        """Returns the distinct readings that fit. Colours, or else the files' names, decide between them."""
        in_colours = [ids for ids in coloured(self._policy) if self.pred.kind == "semantic" and ids.fits(used)]
        fitting = [ids for ids in self._candidates if self._fits(ids, used)]
        if in_colours and (not fitting or max(used, default=0) >= COLOUR):
            return in_colours[:1]
        distinct = {tuple(ids.labels[value].name for value in used): ids for ids in reversed(fitting)}
        fitting = [ids for ids in fitting if any(ids is other for other in distinct.values())]
        return [ids for ids in fitting if ids.ids == self._ids_in_names] or fitting

    def _fits(self, ids: PredictedIds, used: Mapping[int, IdUse]) -> bool:
        return ids.fits(used) and not self._stuff(ids, used)

    def _stuff(self, ids: PredictedIds, used: Mapping[int, IdUse]) -> list[int]:
        """Returns the detected ids that this reading would make classes without instances."""
        is_named = self.pred.kind == "boxes" and self._named  # a box around stuff counts neither way
        labels = {value: ids.labels[value] for value in used} if self.pred.lists_objects and not is_named else {}
        return [value for value, label in labels.items() if not (label.thing or name_key(label.name) in self.things)]

    @property
    def _policy(self) -> Taxonomy:
        return self.stated.policy or (self.pred.info.space().policy if self.pred.info else self.default)

    @property
    def _related(self) -> bool:
        """Tells whether the default is a policy. No labels can be projected to a file's own categories."""
        return bool(self.default.spec.labels)

    @cached_property
    def _named(self) -> list[CocoCategory]:
        if self.pred.info:
            return [CocoCategory(c.id, c.name, c.thing) for c in self.pred.info.classes]
        return [category for category in self.pred.categories if category.name]

    @cached_property
    def _ids_in_names(self) -> str | None:
        """Returns the ids that a file name such as `_labelTrainIds.png` implies."""
        match = SCHEME_IN_NAME.search(self.pred.frames[0].file.name) if self.pred.frames else None
        return {"label": "native", "train": "train", "level3": "train"}.get(match[1].lower()) if match else None

    @cached_property
    def _candidates(self) -> list[PredictedIds]:
        stated, info = self.stated, self.pred.info
        if info and self._related:
            own = info.space()
            if self._policy not in (own.policy, own.taxonomy) or (stated.ids or own.ids) != own.ids:
                raise UsageError(
                    f"holds the {own.ids} ids of {own.name}, as its own record states",
                    file=self.pred.origin,
                    fix=f"Leave out {option('pred_labels')} and {option('pred_ids')}.",
                )
            return [as_stored(own)]
        if self._named and (named := self._by_names()).labels:
            return [replace(named, labels={info.ignore: named.taxonomy.void} | dict(named.labels)) if info else named]
        if (
            self.pred.kind != "semantic"
            and self.truth_ids
            and self.made_for_truth
            and not (stated.policy or stated.ids)
        ):
            return [self.truth_ids]
        if stated.ids:
            return [with_ignore(self._numbered(self._policy, stated.ids))]
        if self.pred.kind == "boxes":
            return [self._numbered(self._policy, ids) for ids in DETECTOR_IDS]
        both = [numbered(self._policy, ids) for ids in USUAL_IDS]
        return both if self._related else list(map(with_ignore, both))

    def _numbered(self, policy: Taxonomy, ids: str) -> PredictedIds:
        """Returns a policy's reading in these ids. `things` counts those of the training data, which may be fewer."""
        written = self.written if self.written and self.written.policy == self.default.name else None
        folder, own = self.stated.trained_on, self.truth_ids or written or (self.target and as_stored(self.target))
        trained = as_stored(folder.space()) if folder else None if self.stated.policy else own
        if trained and ids.startswith("things") and policy == self._policy:
            return things_of(replace(trained, policy=policy.name), ids)
        return numbered(policy, ids)

    def _by_names(self) -> PredictedIds:
        policy, ids, folder = self.stated.policy, self.stated.ids, self.stated.trained_on
        ids = None if folder and ids == folder.ids else ids
        likely = [policy] if policy else [self.default, *self.sources]
        named = categories.by_names(self._named, likely, built_in=self._related and not policy)
        taxonomy, numbers = named.taxonomy, numbered(named.taxonomy, ids).labels if ids else {}
        for value, label in named.labels.items():
            if ids and label.train_id != IGNORE and getattr(numbers.get(value), "name", None) != label.name:
                raise UsageError(
                    f"its `categories` call {value} '{label.name}', which does not match the {ids} ids of "
                    f"{taxonomy.name}",
                    file=self.pred.origin,
                    fix=f"Leave out {option('pred_ids')}, or correct the file.",
                )
        # A class has instances if either the file or the taxonomy says so.
        labels = {value: replace(x, thing=x.thing or taxonomy[x.name].thing) for value, x in named.labels.items()}
        return replace(named, labels=labels)

    def _others(self, used: Mapping[int, IdUse], built_in: bool) -> Iterator[PredictedIds]:
        """Yields every usual reading that fits: first of the expected labels, and then of the built-in ones."""
        choices = [ids for ids in ID_CHOICES if self.pred.lists_objects or not ids.startswith("things")]
        first = [self._policy, *self.sources] if built_in else [self._policy]
        for policy in dict.fromkeys(policies(first, built_in and self._related)):
            fitting = {name: ids for name in choices if self._fits(ids := self._numbered(policy, name), used)}
            yield from (ids for name, ids in fitting.items() if name != "train+void" or "train" not in fitting)

    def _rivals(self, chosen: PredictedIds, used: Mapping[int, IdUse]) -> list[PredictedIds]:
        """Returns the other readings that show more road. Without a ground truth they are grounds to ask the user."""
        if self._named or not chosen.ids:
            return []

        def road(ids: PredictedIds) -> int:
            names = {value: name_key(short_name(ids.labels[value].name)) for value in used}
            return sum(used[value].pixels for value, name in names.items() if name == "road")

        others = [ids for ids in self._others(used, built_in=False) if road(ids) > road(chosen)]
        return [ids for ids in others if not self.stated.ids or ids.ids == self._ids_in_names]

    def _refuse_if_counted_otherwise(self, chosen: PredictedIds, used: Mapping[int, IdUse], judge: Judge) -> None:
        """Refuses `things` if a mix is written in other classes than it is scored in, and the other count is better.

        The two counts often share their first classes, so the wrong one can still agree well.
        """
        if not (self.written and self.target and chosen.ids.startswith("things")) or self.stated.policy or self._named:
            return
        for classes in self.written, as_stored(self.target):
            other = things_of(classes, chosen.ids)
            if not other.fits(used) or all(other.labels[x].name == chosen.labels[x].name for x in used):
                continue
            if judge(other).score > judge(chosen).score:
                value = min(x for x in used if other.labels[x].name != chosen.labels[x].name)
                raise UsageError(
                    f"its id {value} is {chosen.labels[value].name} among {chosen.description}, but it agrees better "
                    f"as {other.labels[value].name}, which it is among the things in {classes.description}",
                    file=self.pred.origin,
                    fix=f"Name the folder or the policy that the model was trained on with {option('pred_labels')}.",
                )

    def _refuse_if_beaten(self, chosen: PredictedIds, own: Agreement, used: Mapping[int, IdUse], judge: Judge) -> None:
        if len(used) < 2:
            return
        better: list[tuple[PredictedIds, Agreement]] = []
        for ids in self._others(used, built_in=True):
            with suppress(UsageError):  # labels that have nothing in common with the ground truth's
                if (other := judge(ids)).score > _FAR_BETTER * own.score:
                    better.append((ids, other))
        better.sort(key=lambda pair: -pair[1].score)
        stated = bool(self._named or self.stated.ids)
        for ids, other in better:
            is_unlikely = stated or ids.policy != self._policy.name
            if other.score > own.score + _BETTER_BY and other.found >= _CLASSES_TO_CONVINCE + is_unlikely:
                # Among so many policies one fits a little better by accident, so the expected labels come first.
                near = [x for x in better if x[0].policy == self._policy.name and x[1].score > other.score - _BETTER_BY]
                is_expected = ids.policy == self._policy.name
                raise self._beaten(chosen, own, [(ids, other)] if is_expected else [*near[:1], (ids, other)])

    def _beaten(
        self, chosen: PredictedIds, own: Agreement, better: Sequence[tuple[PredictedIds, Agreement]]
    ) -> UsageError:
        """Returns the error that names the better readings.

        Another policy's is right only for a model trained on it.
        """
        ways = [
            f"pass {ids.options()}"
            if ids.policy == self._policy.name
            else f"if the model was trained on the labels of {ids.policy}, pass {ids.options(with_policy=True)}"
            for ids, _ in better
        ]
        fix = ("correct its `categories`, or remove them and " if self._named else "") + "; or, only ".join(ways)
        scores = ", and ".join(f"by {other.score:.0%} as {ids.description}" for ids, other in better)
        return UsageError(
            f"agrees with the ground truth by {own.score:.0%} as {chosen.description}, but {scores}",
            file=self.pred.origin,
            fix=f"{fix[0].upper()}{fix[1:]}. {_NOT_THE_SCORE}",
        )

    def _ambiguous(self, used: Mapping[int, IdUse], fitting: list[PredictedIds], judge: Judge | None) -> UsageError:
        """Returns the error that lists the fitting readings, the likeliest first."""
        fitting = list({ids.ids: ids for ids in [*fitting, *self._rivals(fitting[0], used)]}.values())
        if judge:
            fitting.sort(key=lambda ids: -judge(ids).score)
        each = [ids.description + (f" (agreement {judge(ids).score:.0%})" if judge else "") for ids in fitting]
        return UsageError(
            f"its ids ({listed(sorted(value for value in used if value < COLOUR), 6)}) fit {', and '.join(each)}",
            file=self.pred.origin,
            fix=f"Say which with {' or '.join(ids.options() for ids in fitting)}."
            + (f" {_NOT_THE_SCORE}" if judge else ""),
        )

    def _misfit(self, used: Mapping[int, IdUse]) -> DataError:
        nearest = min(self._candidates, key=lambda ids: (len(used.keys() - ids.labels.keys()), ids.ids != "train"))
        if unknown := used.keys() - nearest.labels.keys():
            value = max(unknown) if max(unknown) >= COLOUR else min(unknown)
            name = next((f" ('{c.name}')" for c in self._named if c.id == value), "")
            among = f"the colours of {self._policy.name}" if value >= COLOUR else nearest.description
            problem = f"has {shown(value)}{name}, which is not among {among}"
        else:
            value = self._stuff(nearest, used)[0]
            name = nearest.labels[value].name
            problem = f"has a detection with the id {value}. Among {nearest.description} that is {name}, which is stuff"
        fix = say_ids()
        if not self._named and not self.pred.info:
            if max(used) >= COLOUR:
                fitting = (x.name for x in policies() if any(ids.fits(used) for ids in coloured(x)))
                fix += f" They fit {option('pred_labels', policy)}." if (policy := next(fitting, None)) else ""
            elif others := [ids.options() for ids in self._others(used, built_in=False)]:
                fix += f" They fit {' or '.join(others)}."
        return DataError(f"the frame {used[value].frame} {problem}", file=self.pred.origin, fix=fix)
