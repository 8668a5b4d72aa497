"""Decides a frame's pixels: each gets one of the classes that its label allows, or stays as it is."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from labelmerge.core.completions import AS_LABELLED, FIRST_CLASS, UNSURE
from labelmerge.core.frame import Frame, Segment
from labelmerge.datasets.pipeline import Pipeline
from labelmerge.jobs.complete.teacher import Probabilities, Teacher, TeacherClass, Unused
from labelmerge.masks import Runs, intersect, overlap
from labelmerge.policy import Route
from labelmerge.transforms.complete import open_route

_INSTANCE_SAMPLE = 20_000  # pixels, which are enough for a mean


@dataclass(frozen=True, eq=False)
class Choice:
    """What each of a teacher's classes says about the pixels of one label. The arrays follow those classes."""

    own: int
    """The code of the label's own class, or `AS_LABELLED` if it has none."""
    codes: NDArray[np.int64]
    """What a pixel becomes."""
    votes: NDArray[np.bool_]
    """Whose probabilities are weighed against each other."""
    outside: NDArray[np.bool_]
    """Which ones contradict the label's whole set."""
    teaches: bool
    """Whether the pixels carry a class or a set before completion."""

    @classmethod
    def of(cls, route: Route | None, classes: Sequence[TeacherClass], barred: frozenset[int]) -> Choice:
        """A label that has a class of its own is not given another one that is `barred`."""
        possible = route.possible if route else frozenset()
        default = route.category.id if route and route.category else None
        teaches = bool(route and route.candidates)
        allowed = possible if default is None else possible - (barred - {default})
        codes = np.array([_code(one, route, allowed) if route else AS_LABELLED for one in classes])
        own = AS_LABELLED if default is None else FIRST_CLASS + default
        if np.isin(codes, (AS_LABELLED, own)).all():
            codes[:] = AS_LABELLED
        inside = np.array([not possible.isdisjoint(one.possible) for one in classes])
        known = frozenset().union(*(one.possible for one in classes))
        # The best class within the set is right only if the truth is sure to be in it, and known to the teacher.
        # A catch-all may be a bin, so there a street light has to beat all classes.
        is_closed = teaches and (possible <= known if default is None else default in known)
        outside = ~inside & np.array([bool(one.candidates) for one in classes]) & (teaches and inside.any())
        return cls(own, codes, inside | (not is_closed), outside, teaches)

    @property
    def classes(self) -> frozenset[int]:
        """The ids of the classes that the teacher can find in the label, besides the label's own."""
        return frozenset(code - FIRST_CLASS for code in self.codes.tolist() if FIRST_CLASS <= code != self.own)

    def outcome_matrix(self) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        """Returns the outcomes, the label's own first, and a matrix that sums the teacher's classes into them."""
        unchanged = self.own if self.own in self.codes else AS_LABELLED
        outcomes = np.array([unchanged, *sorted(set(self.codes.tolist()) - {AS_LABELLED, self.own})])
        codes = np.where(self.codes == AS_LABELLED, unchanged, self.codes)
        return outcomes, (codes[:, None] == outcomes).astype(np.float32)


class Choices:
    """The `Choice` that a teacher has for each segment of one source."""

    def __init__(self, pipeline: Pipeline, teacher: Teacher) -> None:
        self.projection = pipeline.taught
        self._classes = teacher.classes
        # The built-in teacher took the source's own distinctions as true, and never saw its unlabelled pixels.
        self._barred = frozenset() if teacher.unused is None else own_classes(pipeline, teacher.unused)
        self._unseen = None if teacher.unused is None else self.projection.source.void.id
        self._known: dict[tuple[object, ...], Choice] = {}

    def __getitem__(self, segment: Segment) -> Choice:
        route = None if segment.label == self._unseen else open_route(segment, self.projection)
        key = (route.category, route.candidates, route.possible, route.default, route.classes) if route else ()
        if key not in self._known:
            self._known[key] = Choice.of(route, self._classes, self._barred)
        return self._known[key]


def own_classes(pipeline: Pipeline, unused: Unused) -> frozenset[int]:
    """The target's classes that a source labels."""
    projection = pipeline.taught
    routes = [projection.route(label.id) for label in projection.source if label.name not in pipeline.source.absent]
    never = unused.get(projection.source.name, ())
    return frozenset(route.category.id for route in routes if route.category and route.category.name not in never)


def _code(predicted: TeacherClass, route: Route, allowed: frozenset[int]) -> int:
    """What a pixel of the route's label becomes where the teacher sees `predicted`."""
    own = route.category.id if route.category else None
    if predicted.value == own and own is not None:
        # A teacher whose `road` holds markings says nothing about a label that holds both.
        return AS_LABELLED if allowed <= predicted.possible else FIRST_CLASS + own
    # Nor does its `road` contradict a marking. The target's ids cannot tell that: a marking that may be a zebra
    # crossing holds `road` too, where the target counts those as road.
    is_finer = predicted.default in route.classes and route.default not in predicted.classes
    if own in predicted.possible and not is_finer:
        return AS_LABELLED
    if predicted.value is not None:
        return FIRST_CLASS + predicted.value if predicted.value in allowed else AS_LABELLED
    # A marking of unknown kind is no road, even where the target has a class only for each kind.
    rules_out_own = own is not None and predicted.candidates and predicted.candidates <= allowed
    return UNSURE if rules_out_own else AS_LABELLED


def decide_by_mask(frame: Frame, choices: Sequence[Choice], predicted: Runs) -> Runs:
    """The codes for a mask of the teacher's classes at the frame's size. An instance goes by its majority."""
    table = np.stack([choice.codes for choice in choices])
    counts = overlap(frame.runs, predicted, *table.shape)
    for index, (segment, choice) in enumerate(zip(frame.segments, choices, strict=True)):
        if segment.instance and choice.codes.any():
            outcomes, matrix = choice.outcome_matrix()
            winner = outcomes[(counts[index] @ matrix).argmax()]
            table[index] = winner if winner != UNSURE and counts[index] @ (choice.codes == winner) else AS_LABELLED
    cut, classes = intersect(frame.runs, predicted)
    return Runs(cut.width, cut.height, cut.ends, table[cut.values, classes])


def decide_by_probabilities(
    frame: Frame, choices: Sequence[Choice], probabilities: Probabilities, confidence: float
) -> Runs:
    """The codes for a model's output at any size. An instance goes by its mean, and stays if that is unsure."""
    height, width = probabilities.shape[:2]
    areas, boxes = frame.runs.measure(len(choices))
    fixed = np.zeros(len(choices), np.int64)
    groups: dict[Choice, list[int]] = {}
    indexes = None
    for index, (segment, choice) in enumerate(zip(frame.segments, choices, strict=True)):
        if not (areas[index] and choice.codes.any()):
            continue
        if not segment.instance:
            groups.setdefault(choice, []).append(index)
            continue
        indexes = frame.runs.to_array(dtype=np.int32) if indexes is None else indexes
        left, top, box_width, box_height = boxes[index]
        rows, columns = np.nonzero(indexes[top : top + box_height, left : left + box_width] == index)
        some = slice(None, None, len(rows) // _INSTANCE_SAMPLE + 1)
        seen = probabilities[
            _scaled(rows[some] + top, frame.size[1], height), _scaled(columns[some] + left, frame.size[0], width)
        ]
        code = int(_best(choice, seen.mean(0, keepdims=True), confidence)[0])
        fixed[index] = AS_LABELLED if code == UNSURE else code

    codes = frame.runs.map(fixed)
    for choice, members in groups.items():
        ends = np.array([boxes[members, 1].min(), (boxes[members, 1] + boxes[members, 3]).max()])
        top, bottom = np.clip(_scaled(ends, frame.size[1], height) + np.array([-1, 2]), 0, height)
        decided = np.zeros((height, width), np.uint16)
        decided[top:bottom] = _best(choice, probabilities[top:bottom], confidence)
        pieces, found = intersect(frame.runs, Runs.from_array(decided).resize(*frame.size))
        own = Runs(*frame.size, pieces.ends, np.where(np.isin(pieces.values, members), found, AS_LABELLED))
        cut, more = intersect(codes, own)
        codes = Runs(*frame.size, cut.ends, cut.values + more)
    return codes


def _scaled(positions: NDArray[np.int64], old: int, new: int) -> NDArray[np.int64]:
    return (2 * positions + 1) * new // (2 * old)


def _best(choice: Choice, probabilities: Probabilities, confidence: float) -> NDArray[np.int64]:
    outcomes, matrix = choice.outcome_matrix()
    flat = probabilities.reshape(-1, len(matrix))
    shares = (matrix * choice.votes[:, None]).T @ flat.T
    total = shares.sum(0)
    codes = np.full(len(flat), UNSURE if choice.teaches else AS_LABELLED)
    best = shares.max(0)
    sure = best >= confidence * total
    for outcome, share in zip(outcomes[::-1], shares[::-1], strict=True):  # a tie goes to the label's own
        codes[sure & (share == best)] = outcome
    codes[~(total > 0)] = AS_LABELLED
    return codes.reshape(probabilities.shape[:-1])
