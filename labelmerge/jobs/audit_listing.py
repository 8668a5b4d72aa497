"""Opens a dataset for an audit, even one that other commands refuse for having a frame in two splits."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from labelmerge.api.pipeline import Part, PathLike, Pipeline, policy_info
from labelmerge.core.dataset_info import SourceInfo
from labelmerge.jobs.check_listing import list_source
from labelmerge.jobs.check_result import Check
from labelmerge.policy import IdSpace, PolicyLike, Projection
from labelmerge.sources.registry import check_keys, choose_splits
from labelmerge.transforms.splits import split_resolver


def open_with_duplicates(
    src: PolicyLike,
    roots: Sequence[PathLike],
    dst: PolicyLike | None,
    ids: str,
    splits: Iterable[str],
    resolve: str,
    options: Mapping[str, Any] | None,
) -> Part | None:
    """None, unless keys that several splits share are all that is wrong with the listing."""
    check = Check()
    listing = list_source(check, src, roots, options)
    if not listing or {fault.kind for fault in check.faults} != {"duplicate"}:
        return None
    source, refs = listing.source, choose_splits(listing.source, listing.refs, splits)
    for split in {ref.split for ref in refs}:
        check_keys(ref for ref in refs if ref.split == split)
    projection = Projection(source.taxonomy, IdSpace(dst or source.taxonomy, ids))
    info = SourceInfo(name=source.asked_for, policy=policy_info(source.taxonomy), options={}, notes=dict(source.notes))
    info.unsupplied = projection.unsupplied(absent=source.absent, splits=resolve == "context")
    return Part(Pipeline(source, projection, resolve_splits=split_resolver(projection, resolve)), refs, info)
