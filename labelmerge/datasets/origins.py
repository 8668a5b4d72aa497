"""Records where a source's frames come from and what it can label, also when it is read from a converted folder."""

from __future__ import annotations

import hashlib
import heapq
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace

from labelmerge.core.converted_folder import ConvertedFolder
from labelmerge.core.dataset_info import EarlierConversion, ObjectForm, SourceInfo, policy_info
from labelmerge.core.frame import FrameRef
from labelmerge.core.history import History, crowd_classes
from labelmerge.core.unboxed import listed_objects, region_labels, unboxed_things
from labelmerge.datasets.notes import of_earlier_target
from labelmerge.errors import DataError
from labelmerge.files.file import reading_once
from labelmerge.policy import IdSpace, Projection, Taxonomy
from labelmerge.policy.riders import extent

_SAMPLED_FRAMES = 4


def photograph_marks(taxonomy: Taxonomy, refs: Sequence[FrameRef]) -> list[str]:
    """Returns names for the photographs that a dataset labels, by which other datasets with the same ones are known.

    The policy usually states the name. If it does not, checksums of a few frames stand in, so that a converted folder
    can be matched with its download.
    """
    if stated := taxonomy.spec.photographs:
        return [stated]
    marks = []
    with reading_once():  # one large file may hold all frames
        for ref in heapq.nsmallest(_SAMPLED_FRAMES, refs, lambda ref: hashlib.sha256(ref.key.encode()).digest()):
            with suppress(DataError, OSError):  # reading the frame will report it
                mark = hashlib.sha256(f"{taxonomy.name}/{ref.key}/{ref.image and ref.image.size()}/".encode())
                mark.update(next(iter(ref.labels.values())).read_bytes())
                marks.append(f"#{mark.hexdigest()[:16]}")
    return marks


def describe_supply(
    info: SourceInfo,
    projection: Projection,
    with_instances: Collection[str],
    absent: Collection[str],
    ruled_out: frozenset[str] = frozenset(),
) -> SourceInfo:
    """Fills in what a source cannot label, has only as crowds, or could get from relabels.

    `with_instances` and `absent` name labels of `projection.source`.
    """
    relabelled = {new for by_new in info.relabelled.values() for new in by_new}
    unsupplied = projection.unsupplied(relabelled, absent, info.options.get("resolve") == "context", ruled_out)
    objects = [label for label in projection.source if label.name in with_instances and label.name not in absent]
    # No relabel can fit an object that is a rider and a cycle.
    objects = [label for label in objects if extent(projection.source, label.name) != "both"]
    hidden = {value for label in objects for value in projection.route(label.id).candidates}
    findable = {c.name for c in projection.target.categories.values() if c.thing and c.id in hidden}
    return replace(
        info,
        unsupplied=unsupplied,
        crowds=crowd_classes(projection, with_instances, absent),
        by_relabel=[] if info.relabels else [name for name in unsupplied if name in {*findable, *info.by_relabel}],
    )


def describe_objects(
    info: SourceInfo, history: History, forms: Mapping[str, ObjectForm], regions: Collection[str] = ()
) -> SourceInfo:
    """Fills in which original labels give objects, and which things lack some or all of their objects.

    `forms` has the labels whose objects can be read, and `regions` those that can be read only as ignored regions.
    """
    objects = listed_objects(info, history, forms)
    dropped = [*info.dropped, *(name for name in info.objects or () if name not in forms)]
    info = replace(info, objects=objects, dropped=dropped, regions=region_labels(info, history, {*forms, *regions}))
    return replace(info, unboxed=list(unboxed_things(info, history)))


def stored_objects(origin: SourceInfo, folder: ConvertedFolder) -> dict[str, ObjectForm]:
    """Returns those of a source's labels whose objects can be read from its folder."""
    formats, forms = folder.info.formats, origin.objects or {}
    if not folder.has_instances:
        return {name: form for name, form in forms.items() if form == "boxes" and "boxes" in formats}
    if "panoptic" not in formats:
        return dict.fromkeys(forms, "boxes")
    return {name: form for name, form in forms.items() if form == "masks" or "boxes" in formats}


def stored_regions(origin: SourceInfo, folder: ConvertedFolder) -> list[str]:
    """Returns those of a source's labels whose ignored regions can be read from its folder."""
    return origin.regions if "boxes" in folder.info.formats else []


def reconverted_info(
    origin: SourceInfo, folder: ConvertedFolder, run: SourceInfo, target: IdSpace
) -> tuple[SourceInfo, History]:
    """Returns the record of one of a folder's sources with this conversion added, and its history up to `target`."""
    space = folder.space
    stage = EarlierConversion(
        policy_info(space.policy), space.ids, space.fold, space.stuff, origin.options, origin.relabels
    )
    stage.relabelled = origin.relabelled
    info = replace(origin, options=run.options, relabels=run.relabels, relabelled=run.relabelled, frames={}, images=0)
    is_same_target = (space.policy, space.fold, space.stuff) == (target.policy, target.fold, target.stuff)
    notes = origin.notes if is_same_target else of_earlier_target(origin.notes, space.name)
    info.earlier, info.notes, info.within = [*origin.earlier, stage], notes | run.notes, ""
    info.completions, info.terms = [*origin.completions, *run.completions], [*origin.terms, *run.terms]
    things = {c.name for c in space.categories.values() if c.thing and folder.has_instances}
    history = info.history(target)
    unwritten = {label.name for label in space.taxonomy} - {label.name for label in space.labels.values()}
    info = describe_supply(info, history.steps[-1], things - set(origin.crowds), {*origin.unsupplied, *unwritten})
    forms, regions = stored_objects(origin, folder), stored_regions(origin, folder)
    return describe_objects(info, history, forms, regions), history
