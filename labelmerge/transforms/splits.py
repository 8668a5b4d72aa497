"""Decides from the surroundings which half of a split class a region is, such as curb or curbterrain."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from labelmerge.core.frame import Frame
from labelmerge.masks import Runs
from labelmerge.masks.contacts import Contacts, connected_regions, cut_at_columns, find_contacts, spread
from labelmerge.masks.runs import Array
from labelmerge.policy import Projection
from labelmerge.policy.taxonomy import VOID

_COLUMNS = 256  # a local decision may change this often across a frame
_REACH = 1 / 16  # of the frame's width: how far along a curb a neighbour still decides
_LEAST_REACH = 64


def split_resolver(projection: Projection, mode: str) -> Callable[[Frame], Frame] | None:
    """The step for `--resolve`, or None if it would change nothing."""
    splits = projection.open_splits()
    if mode == "ignore" and splits:
        return _Ignore(frozenset(label.id for label, _ in splits))
    rules = [
        _Rule(
            label.id,
            rule.into,
            dict.fromkeys(projection.certainly(rule.unless_beside), -1) | dict.fromkeys(speaks_for, 1),
            projection.certainly(rule.looking_past),
            rule.decide == "locally",
        )
        for label, rule in splits
        if (speaks_for := projection.certainly(rule.beside))
    ]
    return _Decide(tuple(rules)) if mode == "context" and rules else None


@dataclass(frozen=True)
class _Ignore:
    labels: frozenset[int]

    def __call__(self, frame: Frame) -> Frame:
        segments = tuple(s._replace(guess=VOID) if s.label in self.labels else s for s in frame.segments)
        return replace(frame, segments=segments)


@dataclass(frozen=True)
class _Rule:
    """A split rule in the ids of one source."""

    label: int
    into: str
    votes: dict[int, int]
    """1 for a neighbour that speaks for the new class, -1 for one that speaks against."""
    see_through: frozenset[int]
    locally: bool

    def apply(self, frame: Frame) -> Frame:
        labels = [None if segment.relabel else segment.label for segment in frame.segments]
        own = np.array([label == self.label for label in labels])
        votes = np.array([0 if label is None else self.votes.get(label, 0) for label in labels])
        if not own.any() or votes.max() < 1:
            return frame
        see_through = np.array([label in self.see_through for label in labels])
        runs = cut_at_columns(frame.runs, see_through | (own & self.locally), _step(frame.runs))
        run_votes = runs.looked_up(votes)
        if see_through.any():  # paint passes on the vote of the surface nearest to it
            run_votes += _nearest_vote(runs, see_through, run_votes)
        new = np.flatnonzero((_nearest_vote if self.locally else _region_vote)(runs, own, run_votes) > 0)

        changed = np.flatnonzero(np.bincount(runs.values[new]))
        twin = np.zeros(len(labels), np.int64)
        twin[changed] = len(labels) + np.arange(len(changed))
        twins = tuple(frame.segments[index]._replace(guess=self.into) for index in changed)
        values = runs.values.copy()
        values[new] = twin[values[new]]
        return replace(frame, runs=runs.with_values(values), segments=frame.segments + twins)


@dataclass(frozen=True)
class _Decide:
    rules: tuple[_Rule, ...]

    def __call__(self, frame: Frame) -> Frame:
        for rule in self.rules:
            frame = rule.apply(frame)
        return frame


def _step(runs: Runs) -> int:
    return max(1, runs.width // _COLUMNS)


def _poll(runs: Runs, chosen: Array, run_votes: Array) -> tuple[Array, Contacts]:
    """For each run of the chosen segments, its neighbours' votes weighed by border; and how those runs connect."""
    contacts = find_contacts(runs, chosen)
    balance = np.bincount(contacts.run, contacts.length * run_votes.take(contacts.other), len(run_votes))
    return balance, contacts.where(chosen.take(runs.values.take(contacts.other)))


def _nearest_vote(runs: Runs, chosen: Array, run_votes: Array) -> Array:
    balance, links = _poll(runs, chosen, run_votes)
    return spread(links, np.sign(balance), _step(runs), max(_LEAST_REACH, int(runs.width * _REACH)))


def _region_vote(runs: Runs, chosen: Array, run_votes: Array) -> Array:
    balance, links = _poll(runs, chosen, run_votes)
    regions = connected_regions(links, len(run_votes))
    return np.bincount(regions, balance, len(run_votes))[regions]
