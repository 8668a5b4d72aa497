"""Makes the scorer of an opened dataset."""

from __future__ import annotations

from collections.abc import Sequence

from labelmerge.core.dataset_info import SourceInfo
from labelmerge.errors import UsageError, suggest
from labelmerge.policy import IdSpace
from labelmerge.scoring.accumulators import PanopticScorer, SemanticScorer
from labelmerge.scoring.fold import TruthLimits

_SCORERS: dict[str, type[SemanticScorer | PanopticScorer]] = {"semantic": SemanticScorer, "panoptic": PanopticScorer}


def dataset_scorer(target: IdSpace, sources: Sequence[SourceInfo], task: str) -> SemanticScorer | PanopticScorer:
    if task not in _SCORERS:
        raise UsageError(f"there is no scorer for the task '{task}'. {suggest(task, _SCORERS)}")
    return _SCORERS[task].for_sources(target, {info.name: TruthLimits.of_source(info, target) for info in sources})
