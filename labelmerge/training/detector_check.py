"""Refuses to give a detector a train frame whose list of objects would teach it something wrong."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from labelmerge.core.frame import without_repeats
from labelmerge.core.sampling import evenly_spaced
from labelmerge.datasets.pipeline import Part
from labelmerge.errors import UsageError, listed

if TYPE_CHECKING:
    from labelmerge.mixing.conflicts import Contradiction
    from labelmerge.mixing.train_labels import TrainSource

_KEPT_FRAMES = 16
_PROBLEMS = {
    "background": "does not list all objects of {}, so a detector would learn some as background",
    "unpainted": "may have skipped objects of {}, since its policy leaves them out of `exhaustive`",
    "parts": "has two objects of {} for a rider and the cycle, where another source has one",
    "extra": "boxes road users as {} that the target leaves out of that class",
}


class DetectorCheck:
    """Looks for the conflicts when a detector first asks, so that opening a dataset does not pay for it.

    It keeps a few train frames of each source, which tell the form of that source's labels.
    """

    def __init__(self, parts: Sequence[Part]) -> None:
        self._parts: list[Part] = []
        for part in parts:
            if train := without_repeats(ref for ref in part.refs if ref.split == "train"):
                self._parts.append(replace(part, refs=list(evenly_spaced(train, _KEPT_FRAMES)), others=[], leaks=[]))

    def problem(self, source: str) -> str:
        """Returns what the train frames of a source would teach wrongly, or nothing."""
        return self._problems.get(source, "")

    @cached_property
    def _problems(self) -> dict[str, str]:
        if not self._parts:
            return {}
        from labelmerge.mixing.conflicts import TrainingSetup
        from labelmerge.mixing.train_labels import TrainPixels, TrainSource

        setup = TrainingSetup.of([TrainSource(part, TrainPixels()) for part in self._parts], ["boxes"])
        classes: dict[str, dict[str, list[str]]] = {}
        for found in (found for name in setup.things for found in setup.about_lists(name)):
            for source in found.culprits:
                if _is_misleading(found, source):
                    classes.setdefault(source.name, {}).setdefault(found.kind, []).append(found.name)
        return {
            source: f"{source} " + ". It ".join(_PROBLEMS[kind].format(listed(own[kind], 12)) for kind in own)
            for source, own in classes.items()
        }


def _is_misleading(found: Contradiction, source: TrainSource) -> bool:
    """Tells whether a culprit's samples would still mislead a detector, although they paint crowds grey."""
    if found.kind == "unpainted":  # a policy that lists some classes as exhaustive says that the others are not
        return bool(source.policy.spec.exhaustive)
    if found.kind == "background":
        return not source.has_only_crowds(found.name)
    return found.kind in ("parts", "extra")


def refusal(problem: str) -> UsageError:
    return UsageError(
        problem,
        fix="Put `formats: boxes` in a recipe, and `labelmerge audit` prints the lines that settle this. If your loss "
        "leaves out the classes in `sample.unboxed`, open the dataset with `allow_conflicts=True`.",
    )
