"""Words the recipe lines that settle conflicts, each with its cost."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import yaml

from labelmerge.errors import listed
from labelmerge.mixing.conflicts import DETECTOR_FORMATS, Conflict, RoutedLabel, SourceRoutes
from labelmerge.policy import IdSpace
from labelmerge.policy.unpainted import complete_labels


@dataclass
class TrainPixels:
    """The pixels of one source's train frames, counted or estimated."""

    total: int = 0
    taught: Counter[int] = field(default_factory=Counter)
    """Those that are not ignored, by the id of their label. -1 stands for all relabelled ones."""

    def add(self, label: int, count: int, taught: bool) -> None:
        self.total += count
        self.taught[label] += count if taught else 0


@dataclass(frozen=True)
class Remedies:
    """Writes the recipe lines that settle conflicts.

    A line repeats what the recipe already says under its key, so that it can replace the line that is there.
    """

    sources: Sequence[SourceRoutes]
    formats: Sequence[str]
    pixels: Mapping[str, TrainPixels]

    def added_to(self, conflicts: Iterable[Conflict]) -> list[Conflict]:
        return [replace(conflict, remedies=self.settling([conflict])) for conflict in conflicts]

    def settling(self, conflicts: Sequence[Conflict]) -> list[str]:
        """The ways to settle all of these conflicts, which are of one kind."""
        ways = {
            "hidden": (self._relabels, self._complete, self._sets, self._fold, self._ignore),
            "whole": (self._relabels, self._complete, self._sets, self._ignore),
            "crowd": (self._stuff, self._ignore),
            "background": (self._stuff, self._leave_out),
            "unpainted": (self._exhaustive,),
        }[conflicts[0].kind]
        return list(filter(None, ("\n".join(way(conflicts)) for way in ways)))

    def concerns_detector(self, conflict: Conflict) -> bool:
        """Whether the class goes into a list of objects, which has neither label sets nor ignored pixels."""
        category = self._target.category(conflict.name)
        return bool(category and category.thing) and not DETECTOR_FORMATS.isdisjoint(self.formats)

    @cached_property
    def _target(self) -> IdSpace:
        return self.sources[0].history.target

    def _culprits(self, conflicts: Sequence[Conflict]) -> Iterator[tuple[SourceRoutes, Conflict]]:
        return ((source, c) for source in self.sources for c in conflicts if source.name in c.culprits)

    def _relabels(self, conflicts: Sequence[Conflict]) -> Iterator[str]:
        culprits = list(self._culprits(conflicts))
        if all(conflict.name in source.part.info.by_relabel for source, conflict in culprits):
            for name in dict.fromkeys(_in_recipe(source) for source, _ in culprits):
                yield f"relabels: FILE  # under {name}; takes a file that names its {_names(conflicts)} objects"

    def _complete(self, conflicts: Sequence[Conflict]) -> Iterator[str]:
        # A converted folder has lost the wider labels that a teacher would choose within.
        if not any(source.part.info.earlier or source.part.info.completions for source, _ in self._culprits(conflicts)):
            yield "completions: DIR  # after `labelmerge complete RECIPE --out DIR`; train frames get a model's labels"

    def _sets(self, conflicts: Sequence[Conflict]) -> Iterator[str]:
        converted = any(source.part.info.earlier for source in self.sources)
        if "sets" not in self.formats and not converted and not any(map(self.concerns_detector, conflicts)):
            yield _line(
                "formats", [*self.formats, "sets"], "takes the loss for label sets; plain masks stay as they are"
            )

    def _fold(self, conflicts: Sequence[Conflict]) -> Iterator[str]:
        fold = dict(reversed(self._target.fold.items()))
        for conflict in reversed(conflicts):  # of two that hide in each other, the earlier is the more general: rider
            if conflict.host and (end := fold.get(conflict.host, conflict.host)) != conflict.name:
                fold = {old: end if new == conflict.name else new for old, new in fold.items()} | {conflict.name: end}
        fold = dict(reversed(fold.items()))
        lost = listed(name for name in fold if name not in self._target.fold)
        yield _line("fold", fold, f"gives up {lost}, in val too")

    def _stuff(self, conflicts: Sequence[Conflict]) -> Iterator[str]:
        names = [*self._target.stuff, *(conflict.name for conflict in conflicts)]
        yield _line("stuff", names, f"gives up the instances of {_names(conflicts)}, in val too")

    def _exhaustive(self, conflicts: Sequence[Conflict]) -> Iterator[str]:
        for source in dict.fromkeys(source for source, _ in self._culprits(conflicts)):
            policy = source.history.source
            labels = [label.name for label in complete_labels(policy)]
            labels += [label for conflict in conflicts for label in conflict.culprits.get(source.name, ())]
            again = ", and convert it again" if source.part.info.earlier else ""
            yield _line("exhaustive", labels, f"in the policy {policy.name}, once all of these are painted{again}")

    def _leave_out(self, conflicts: Sequence[Conflict]) -> Iterator[str]:
        names = dict.fromkeys(_in_recipe(source) for source, _ in self._culprits(conflicts))
        if any(_in_recipe(source) not in names for source in self.sources):
            for name in names:
                refs = (ref for source in self.sources if _in_recipe(source) == name for ref in source.part.refs)
                count = sum(ref.split == "train" for ref in refs)
                yield f"count: 0  # under {name}; gives up its {count:,} train frames, and replaces a `fraction`"

    def _ignore(self, conflicts: Sequence[Conflict]) -> Iterator[str]:
        if any(map(self.concerns_detector, conflicts)):
            return
        to_ignore: dict[str, list[RoutedLabel]] = {}
        for source, conflict in self._culprits(conflicts):
            if conflict.kind == "whole" and source.part.info.earlier:
                return  # the folder has lost the label, and ignores its pixels already
            category = self._target.category(conflict.name)
            to_ignore.setdefault(_in_recipe(source), []).extend(
                source.holding(category, conflict.kind) if category else ()
            )
        for number, (name, own) in enumerate(to_ignore.items(), 1):
            already = next(s.history.steps[-1].ignore for s in self.sources if _in_recipe(s) == name)
            labels = list(dict.fromkeys([*already, *(one.last_label.name for one in own)]))
            cost = f"; {self._cost_of_ignoring(to_ignore)}" if number == len(to_ignore) else ""
            yield _line("ignore", labels, f"under {name}{cost}")

    def _cost_of_ignoring(self, to_ignore: Mapping[str, list[RoutedLabel]]) -> str:
        total = sum(counted.total for counted in self.pixels.values()) or 1
        before = total - sum(counted.taught.total() for counted in self.pixels.values())
        more = 0
        for source in self.sources:
            own = to_ignore.get(_in_recipe(source), [])
            # The pixels of a folder that is read as it was written are counted by class.
            by_class = source.part.pipeline.projection.source != source.history.steps[-1].source
            labels = {self._target.labels[x.route.value].id if by_class else x.last_label.id for x in own}
            more += sum(self.pixels[source.name].taught[label] for label in labels)
        was, becomes = (f"{count / total:.{0 if more > total / 50 else 1}%}" for count in (before, before + more))
        if was == becomes:
            return f"ignored train pixels stay at about {was}"
        return f"ignored train pixels go from about {was} to {becomes}"


def _in_recipe(source: SourceRoutes) -> str:
    return source.part.info.within or source.name


def _names(conflicts: Sequence[Conflict]) -> str:
    return listed(conflict.name for conflict in conflicts)


def _line(key: str, value: object, comment: str) -> str:
    text = yaml.safe_dump(value, default_flow_style=True, sort_keys=False, allow_unicode=True, width=float("inf"))
    return f"{key}: {text.strip()}  # {' '.join(comment.split())}"
