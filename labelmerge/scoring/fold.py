"""Scores a prediction only as finely as the ground truth was labelled."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from labelmerge.policy import IdSpace, Label, Projection, Taxonomy
from labelmerge.scoring.classes import Classes, Meaning, Reading, any_space, value_table


@dataclass(frozen=True)
class Supply:
    """What one source's ground truth can say. It went from `projection.source` to `projection.target`."""

    projection: Projection
    unsupplied: frozenset[str] = frozenset()
    """The target's classes that it cannot label."""
    relabelled: frozenset[str] = frozenset()
    """The unified classes that relabels gave it."""
    splits: bool = True

    @classmethod
    def of(cls, projection: Projection, values: Collection[int]) -> Supply:
        """For a ground truth that has just these ids of the target, and no relabels or split rules."""
        lacking = (c.name for value, c in projection.target.categories.items() if value not in values)
        return cls(projection, frozenset(lacking), splits=False)

    def unscored(self, space: IdSpace) -> list[str]:
        """The classes of `space` that it cannot label."""
        stored, onward = self.projection.target, value_table(self.projection.target, space)
        supplied = {onward[value] for value, c in stored.categories.items() if c.name not in self.unsupplied}
        return [category.name for value, category in space.categories.items() if value not in supplied]

    def reading(self, taxonomy: Taxonomy, labels: Mapping[int, Label], space: IdSpace, classes: Classes) -> Reading:
        """What each id of a prediction is scored as. `labels` are of `taxonomy`; `classes` have the ids of `space`.

        A label that the ground truth cannot give becomes the source's label that holds it, and then goes the way
        that the ground truth went: Cityscapes has no road markings, so a predicted one is road.
        """
        stored = self.projection.target
        direct, back = Projection(taxonomy, stored), Projection(taxonomy, any_space(self.projection.source))
        known = self._labels_given(taxonomy)
        onward = value_table(stored, space)
        reading = {}
        for value, label in labels.items():
            route = direct.route(label.id)
            lacking = route.category is not None and route.category.name in self.unsupplied
            if lacking or label.name not in known:
                holder = self.projection.source.find(back.route(label.id).label.name)
                route = self.projection.route(holder.id) if holder else route
            scored = route.category is not None and route.category.name not in self.unsupplied
            reading[value] = Meaning(classes.position(onward[route.value]) if scored else classes.void, label.thing)
        return reading

    def _labels_given(self, taxonomy: Taxonomy) -> set[str]:
        """The labels of `taxonomy` that the source's pixels would get in a conversion."""
        projection = Projection(self.projection.source, any_space(taxonomy))
        source = projection.source
        routes = [projection.route(label.id) for label in source]
        routes += [projection.route(source.void.id, relabel=name) for name in self.relabelled]
        if self.splits:
            routes += [projection.route(x.id, guess=rule.into) for x, rule in self.projection.open_splits()]
        return {route.label.name for route in routes} | {taxonomy.void.name}
