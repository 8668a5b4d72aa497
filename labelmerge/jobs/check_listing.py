"""Lists a dataset's frames for a check, going on past the faults at which other commands stop."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from labelmerge.api.pipeline import PathLike
from labelmerge.core.dataset_info import is_converted
from labelmerge.core.frame import FrameRef
from labelmerge.core.keys import SPLITS
from labelmerge.core.tree import Found, Tree
from labelmerge.errors import DataError
from labelmerge.jobs.check_result import Check
from labelmerge.policy import PolicyLike, load_policy
from labelmerge.sources.base import Source
from labelmerge.sources.converted import Converted
from labelmerge.sources.mvd import Mvd
from labelmerge.sources.registry import check_keys, default_root, open_source, reader_for


class Listing(NamedTuple):
    source: Source
    refs: list[FrameRef]


def list_source(
    result: Check, src: PolicyLike, roots: Sequence[PathLike], options: Mapping[str, Any] | None
) -> Listing | None:
    taxonomy = load_policy(src)
    name = src.lower() if isinstance(src, str) and taxonomy.built_in else taxonomy.name
    tree = Tree(roots or [default_root(name)])
    try:
        source, refs = open_source(src, roots, options)
    except DataError as error:
        first_error, refs = error, []
    else:
        return Listing(source, _with_panoptic_rows(result, source, tree, refs) if isinstance(source, Mvd) else refs)
    if not any(map(is_converted, tree.roots)):
        source = reader_for(taxonomy)(taxonomy, name, dict(options or {}))
        with suppress(DataError):  # the one that we have
            for ref in source.scan(tree):
                refs.append(ref)
    if str(first_error) not in _report_keys(result, refs):
        result.report("layout", str(tree), first_error)
    return Listing(source, sorted(refs, key=lambda ref: (SPLITS.index(ref.split), ref.key))) if refs else None


class _WithoutInstances(Tree):
    def find(self, *patterns: str) -> list[Found]:
        return super().find(*(pattern for pattern in patterns if "/instances/" not in pattern))


def _with_panoptic_rows(result: Check, source: Mvd, tree: Tree, refs: list[FrameRef]) -> list[FrameRef]:
    """MVD's reader leaves the panoptic JSON unread where it finds instances/, so we list once more without that."""
    try:
        rows = {ref.key: ref.extra for ref in source.scan(_WithoutInstances(tree.roots))}
    except DataError as error:
        result.report("panoptic", str(tree), error)
        rows = {}
    indexed = {ref.split for ref in refs if rows.get(ref.key)}

    def completed(ref: FrameRef) -> FrameRef:
        if ref.split in indexed or "instances" not in ref.labels:
            return ref._replace(extra=rows.get(ref.key))
        return ref._replace(labels={role: file for role, file in ref.labels.items() if role != "panoptic"})

    return list(map(completed, refs))


def _report_keys(result: Check, refs: Sequence[FrameRef]) -> list[str]:
    """Every key that is repeated or unfit. Returns the messages."""
    first: dict[str, FrameRef] = {}
    messages = []
    for ref in sorted(refs, key=lambda ref: (SPLITS.index(ref.split), ref.key)):
        other = first.setdefault(ref.key.casefold(), ref)
        try:
            check_keys([ref] if other is ref else [other, ref])
        except DataError as error:
            messages.append(str(error))
            if other is ref:
                result.report("layout", next(iter(ref.labels.values())), error)
            else:
                problem = f"is the frame '{ref.key}', and so is {next(iter(other.labels.values()))}. Keep one."
                result.report("duplicate", next(iter(ref.labels.values())), problem)
    return messages


def list_converted(result: Check, folder: PathLike) -> Listing | None:
    folder = os.path.expanduser(folder)
    try:
        source = Converted(folder)
    except DataError as error:
        result.report("layout", folder, error)
        return None
    tree = Tree([source.folder])
    try:
        refs = list(source.scan(tree))
        _report_keys(result, refs)
    except DataError as error:
        # Without its lists, the semantic masks at hand can still be checked.
        result.report("layout", folder, error)
        found = [one for one in tree.find("semantic/{split}/{key}.png") if one.fields["split"] in SPLITS]
        images = {one.fields["key"]: one.file for one in tree.find("images/{split}/{key}.{ext}")}
        refs = [FrameRef(f["key"], f["split"], {"semantic": file}, images.get(f["key"])) for file, f, _ in found]
    return Listing(source, refs) if refs else None
