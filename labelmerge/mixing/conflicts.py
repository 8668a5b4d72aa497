"""Finds the classes on which the sources of a mix would teach a model different things."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from labelmerge.datasets.pipeline import Part
from labelmerge.policy import Category, Label, Route
from labelmerge.policy.unpainted import complete_labels

DETECTOR_FORMATS = frozenset({"instances", "boxes", "yolo-detect", "yolo-seg", "yolo-obb", "dota"})
"""Formats that list objects. To a model, all else in the picture is background."""

Kind = Literal["hidden", "whole", "crowd", "background", "unpainted"]


@dataclass(frozen=True)
class Conflict:
    """A class that some sources teach and others contradict.

    `hidden`: they call it something else. `whole`: they have it only within a wider label, which has no class of its
    own. `crowd`: they give it no instances. `background`: a detector would learn that their objects are none.
    `unpainted`: the same for the objects that annotators skipped, in a tool's export that is not `exhaustive`.
    """

    name: str
    kind: Kind
    labelled_by: list[str]
    """The sources that label it, or that give it instances."""
    culprits: dict[str, list[str]]
    """For each other source, its labels that hold the class."""
    host: str | None = None
    """Of the classes that a hidden one hides in, the one that most sources have."""
    remedies: list[str] = field(default_factory=list)
    """Recipe lines, of which any one settles it. A comment says where each goes and what it costs."""

    @property
    def where(self) -> str:
        return "; ".join(f"{source} ({', '.join(labels) or 'no label'})" for source, labels in self.culprits.items())

    def __str__(self) -> str:
        sources = ", ".join(self.labelled_by) or "no source"
        return {
            "hidden": f"{self.name} is labelled by {sources}, but hidden in {self.where}",
            "whole": f"{self.name} is labelled by {sources}, and ignored as part of a wider label in {self.where}",
            "crowd": f"{self.name} is labelled object by object in {sources}, but only as a crowd in {self.where}",
            "background": f"{self.name} is labelled object by object in {sources}, but background in {self.where}",
            "unpainted": f"{self.name} may be unpainted, and so background to a detector, in {self.where}",
        }[self.kind]


class RoutedLabel(NamedTuple):
    """A source label, and where it goes in the train frames."""

    label: Label
    """In the original dataset, even if the frames have been converted since."""
    route: Route
    last_label: Label
    """The label that a recipe's `ignore` would name."""


class SourceRoutes:
    """Where the labels of one source's train frames go in the target."""

    def __init__(self, part: Part) -> None:
        self.part, self.name = part, part.name
        target = part.target
        self.history, plain = part.info.history(target, train=True), part.info.history(target)
        cases: list[tuple[Label, str | None]] = [(label, None) for label in plain.source]
        if part.info.resolved_by_context:
            cases += [(label, rule.into) for label, rule in plain.open_splits()]
        self.routed = [
            RoutedLabel(
                label, self.history.route(label.id, guess=guess), self.history.last_label(label.id, guess=guess)
            )
            for label, guess in cases
        ]
        self._complete = {label.name for label in complete_labels(plain.source)}
        fed = {plain.route(label.id, guess=guess).value for label, guess in cases}
        self._ignored = fed - {one.route.value for one in self.routed}

    def labels(self, category: Category) -> bool:
        info = self.part.info
        supplied = category.name not in info.unsupplied and category.id not in self._ignored
        return supplied or category.name in info.completed_classes

    def has_instances(self, category: Category) -> bool:
        info = self.part.info
        as_crowd = category.name in info.unsupplied and any(category.name in one.crowds for one in info.completions)
        return self.labels(category) and category.name not in info.crowds and not as_crowd

    def holding(self, category: Category, kind: Kind) -> list[RoutedLabel]:
        """Returns the labels by which this source takes part in a conflict of that kind."""
        if kind == "unpainted":
            own = [x for x in self.routed if x.route.value == category.id and x.label.name not in self._complete]
            return own if self.has_instances(category) else []
        if kind == "background":
            return self.holding(category, "crowd") + self.holding(category, "whole")
        if kind == "crowd" and category.name in self.part.info.completed_classes.intersection(
            self.part.info.unsupplied
        ):
            return [x for x in self.routed if category.id in x.route.possible and not self.has_instances(category)]
        if kind == "crowd":
            as_crowd = self.labels(category) and not self.has_instances(category)
            return [x for x in self.routed if x.route.value == category.id and as_crowd]
        if self.labels(category):
            return []
        holders = [x for x in self.routed if category.id in x.route.candidates - {x.route.value}]
        return [x for x in holders if (x.route.category is None) == (kind == "whole")]


def routes_of_sources(parts: Sequence[Part]) -> list[SourceRoutes]:
    """Returns the routes of each source that has train frames."""
    return [SourceRoutes(part) for part in parts if any(ref.split == "train" for ref in part.refs)]


def find_conflicts(sources: Sequence[SourceRoutes], formats: Collection[str]) -> list[Conflict]:
    """Finds the conflicts from the policies alone, without reading a frame. The sources share one target."""
    if not sources:
        return []
    for_detector = not DETECTOR_FORMATS.isdisjoint(formats)
    only_objects = DETECTOR_FORMATS.issuperset(formats)
    categories = [c for c in sources[0].history.target.categories.values() if c.thing or not only_objects]
    return [conflict for category in categories for conflict in _conflicts(category, sources, for_detector)]


def _conflicts(category: Category, sources: Sequence[SourceRoutes], for_detector: bool) -> Iterator[Conflict]:
    def culprits(kind: Kind) -> dict[str, list[str]]:
        named = {s.name: list(dict.fromkeys(x.label.name for x in s.holding(category, kind))) for s in sources}
        return {source: labels for source, labels in named.items() if labels}

    suppliers = [source.name for source in sources if source.labels(category)]
    if suppliers and (hiding := culprits("hidden")):
        hosts = [x.route.category for s in sources for x in s.holding(category, "hidden") if x.route.category]
        host = min(hosts, key=lambda host: (sum(not source.labels(host) for source in sources), -hosts.count(host)))
        yield Conflict(category.name, "hidden", suppliers, hiding, host.name)
    if wholes := culprits("whole"):
        yield Conflict(category.name, "whole", suppliers, wholes)

    if not category.thing or not (with_instances := [s.name for s in sources if s.has_instances(category)]):
        return
    if for_detector:
        labels = culprits("background")
        lacking = [s.name for s in sources if s.name not in with_instances and not _boxed_as_other(s, category)]
        if lacking:
            yield Conflict(category.name, "background", with_instances, {s: labels.get(s, []) for s in lacking})
        if skipping := culprits("unpainted"):
            yield Conflict(category.name, "unpainted", with_instances, skipping)
    elif crowds := culprits("crowd"):
        yield Conflict(category.name, "crowd", with_instances, crowds)


def _boxed_as_other(source: SourceRoutes, category: Category) -> bool:
    """Whether a source boxes the class's objects as another class, as Cityscapes boxes vans as cars."""
    hosts = [one.route.category for one in source.holding(category, "hidden")]
    return any(host and host.thing and source.has_instances(host) for host in hosts)
