"""Lists one dataset's frames, and builds the pipeline that takes them to a target."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, Unpack

from msgspec import structs

from labelmerge.copies.finder import CopyFinder
from labelmerge.core.dataset_info import ObjectForm, SourceInfo, policy_info
from labelmerge.core.ego import ego_labels
from labelmerge.core.frame import FrameRef
from labelmerge.core.frame_index import FrameIndex
from labelmerge.core.keys import chosen_split
from labelmerge.core.leaks import LEAK_NOTE
from labelmerge.core.relabels import RuledOut
from labelmerge.core.stored_terms import StoredTerms
from labelmerge.core.unboxed import listed_objects, region_labels
from labelmerge.datasets.completions import CompletionFolder
from labelmerge.datasets.open import Conversion, Download, Input, Roots, identify
from labelmerge.datasets.options import ReadOptions, SourceOptions, as_list
from labelmerge.datasets.origins import describe_objects, describe_supply, photograph_marks
from labelmerge.datasets.pipeline import Part, Pipeline
from labelmerge.datasets.readers import open_reader
from labelmerge.datasets.separation import without_leaks
from labelmerge.datasets.subsets import subset_filter
from labelmerge.errors import listed
from labelmerge.files.inputs import PathLike
from labelmerge.policy import IdSpace, PolicyLike, Projection
from labelmerge.policy.misnamed import refuse_misnamed
from labelmerge.policy.terms import Terms
from labelmerge.sources.base import Listing, Source
from labelmerge.sources.registry import check_keys, choose_splits, list_frames
from labelmerge.transforms.ego import MarkEgo
from labelmerge.transforms.relabel import ApplyRelabels
from labelmerge.transforms.relabel_plan import RelabelPlan, count_relabels
from labelmerge.transforms.resize import Shrink, check_max_size
from labelmerge.transforms.splits import split_resolver


def open_part(
    dataset: PolicyLike | Input,
    root: Roots = None,
    dst: IdSpace | PolicyLike | None = None,
    *,
    ids: str | None = None,
    split: str | Iterable[str] | None = None,
    ignore: Iterable[str] = (),
    max_size: int | None = None,
    shared_keys: bool = False,
    unlabelled: bool = False,
    reading: ReadOptions | None = None,
    in_recipe: Callable[[list[FrameRef]], list[FrameRef]] | None = None,
    finder: CopyFinder | None = None,
    **keywords: Unpack[SourceOptions],
) -> Part:
    """Opens any input but a recipe. By default, `dst` is the input's own taxonomy.

    `reading` may be given in place of the keywords. `shared_keys` lets a frame lie in several splits. With
    `unlabelled`, a split that has only photographs counts too, and no `split` means all of them. With a `finder`,
    copies of val and test photographs are removed from train.

    A recipe passes `in_recipe`, a function that gives the listed frames the keys that its lock has for them. A frame
    that is listed in two splits is then removed from train instead of being an error.
    """
    check_max_size(max_size)
    reading = reading or ReadOptions.of_keywords(keywords)
    found = identify(dataset, root)
    listing = list_frames(*open_reader(found, reading.for_reader), shared_keys or bool(in_recipe), unlabelled)
    if in_recipe:
        _prepare_for_recipe(listing, in_recipe)
    splits = as_list(split) or (as_list(found.only[1] or None) if isinstance(found, Conversion) and found.only else [])
    refs = _chosen_frames(listing, splits, unlabelled)
    pipeline = _pipeline(listing.source, _target(found, listing.source, dst, ids), reading, ignore, max_size)
    if finder or in_recipe:  # what was converted or trained earlier can still be read and scored
        refuse_misnamed(pipeline.projection.target.policy, listing.source.taxonomy)
    chosen = {id(ref) for ref in refs}
    others = [ref for ref in listing.refs if id(ref) not in chosen]
    part = Part(pipeline, refs, _describe(listing, refs, pipeline, reading), others)
    if not isinstance(found, Conversion):  # a policy that was recognised by its classes says nothing about the data
        own = listing.source.taxonomy.spec.terms if isinstance(found, Download) else None
        part.info.terms = [StoredTerms.of(listing.source.taxonomy.name, "dataset", own)]
    if in_recipe and listing.leaks and (not splits or "train" in map(chosen_split, splits)):
        part.info.notes[LEAK_NOTE] = len(listing.leaks)
        part = replace(part, leaks=listing.leaks)
    if reading.relabels:
        part = _with_relabels(part, listing.refs, reading)
    if finder:
        part = without_leaks(part, finder)
    return with_completions([_with_supply(part)], keywords.get("completions"))[0]


def _prepare_for_recipe(listing: Listing, with_locked_keys: Callable[[list[FrameRef]], list[FrameRef]]) -> None:
    leaked = {id(leak.frame) for leak in listing.leaks}
    listing.refs = [ref for ref in listing.refs if id(ref) not in leaked]
    check_keys(listing.refs)
    listing.refs = with_locked_keys(listing.refs)


def _chosen_frames(listing: Listing, splits: list[str], unlabelled: bool) -> list[FrameRef]:
    refs, source = listing.refs, listing.source
    if source.converted:  # a mix also has subsets, such as val-idd
        frames = [(ref.origin.source if ref.origin else "", ref) for ref in refs]
        wanted = subset_filter(splits, frames, source.converted.path)
        return [ref for name, ref in frames if wanted(name, ref)]
    if unlabelled:
        labelled = {ref.split for ref in refs}
        refs = [*refs, *(ref for ref in listing.unlabelled if ref.split not in labelled)]
    return refs if unlabelled and not splits else choose_splits(source, refs, splits)


def _target(found: Input, source: Source, dst: IdSpace | PolicyLike | None, ids: str | None) -> IdSpace:
    """Returns the classes and ids to project to. A converted folder that is named by itself keeps its own."""
    if isinstance(dst, IdSpace):
        return dst
    if dst is None and isinstance(found, Conversion) and not found.src:
        own = found.folder.space
        return own if ids in (None, own.ids) else IdSpace(own.policy, ids or own.ids, own.fold, own.stuff)
    return IdSpace(dst or source.taxonomy, ids or "train")


def _pipeline(
    source: Source, target: IdSpace, reading: ReadOptions, ignore: Iterable[str], max_size: int | None
) -> Pipeline:
    projection, ignoring = Projection(source.taxonomy, target), Projection(source.taxonomy, target, ignore)
    steps = (
        ApplyRelabels(source.objects, skip=reading.on_mismatch == "skip") if reading.relabels else None,
        split_resolver(projection, reading.resolve),
        MarkEgo(vehicles, source.has_instances) if (vehicles := ego_labels(projection)) else None,
        Shrink(max_size) if max_size else None,
    )
    return Pipeline(source, projection, tuple(filter(None, steps)), ignoring if ignoring.ignore else None)


def _describe(listing: Listing, refs: list[FrameRef], pipeline: Pipeline, reading: ReadOptions) -> SourceInfo:
    """Returns what `dataset.json` records of the source and of how it was read."""
    source = listing.source
    settings = {"splits": list(dict.fromkeys(ref.split for ref in refs)), "resolve": reading.resolve, **source.options}
    chosen: dict[str, Any] = {"ignore": pipeline.taught.ignore, "relabels_complete": reading.relabels_complete}
    chosen |= {"on_mismatch": "skip"} if reading.on_mismatch == "skip" else {}
    return SourceInfo(
        name=source.asked_for,
        policy=policy_info(source.taxonomy),
        options=settings | {name: value for name, value in chosen.items() if value},
        notes=dict(listing.notes),
        may_lack_shapes=source.may_lack_shapes,
        photographs=[] if source.converted else photograph_marks(source.taxonomy, listing.refs),
    )


def _with_relabels(part: Part, all_refs: list[FrameRef], reading: ReadOptions) -> Part:
    """Gives each frame its entries of the relabel files."""
    plan = RelabelPlan(
        part.pipeline.projection,
        FrameIndex(all_refs, part.name),
        {ref.key for ref in part.refs},
        part.pipeline.source.mseg_name,
        reading.relabels_complete,
        reading.on_mismatch == "skip",
    )
    for path in reading.relabels:
        plan.add(path)
    refs = [ref._replace(relabels=plan.of(ref.key)) for ref in part.refs]
    notes = part.info.notes | +plan.notes
    info = structs.replace(part.info, relabels=plan.files, relabelled=count_relabels(refs), notes=notes)
    return replace(part, refs=refs, info=info)


def _with_supply(part: Part) -> Part:
    """Records which classes the source cannot label, has only as crowds, or lists no objects of."""
    source, refs = part.pipeline.source, part.refs
    has_instances = any(source.has_instances(ref) for ref in refs if ref.labels)
    things = {label.name for label in source.taxonomy if label.thing} if has_instances else ()
    ruled_out = frozenset(name for ref in refs for x in ref.relabels if isinstance(x, RuledOut) for name in x.classes)
    projection = part.pipeline.projection
    info = describe_supply(part.info, projection, things, source.absent, ruled_out)
    every: dict[str, ObjectForm] = {label.name: "masks" for label in source.taxonomy}
    wanted = [*listed_objects(info, projection, every), *region_labels(info, projection, every)]
    # All splits count, so that val is not said to lack a class that happens to be rare.
    forms = source.object_forms([*refs, *part.others], [source.taxonomy[name] for name in wanted])
    return replace(part, info=describe_objects(info, info.history(part.target), forms))


def with_completions(parts: Sequence[Part], path: PathLike | None, teacher_terms: Terms | None = None) -> list[Part]:
    """Returns the parts, with a step that applies the folder's completions for each that has some."""
    if not path:
        return list(parts)
    folder, names = CompletionFolder(path, parts[0].target, teacher_terms), [part.name for part in parts]
    found = [folder.find(part.name, part.pipeline.source.taxonomy, part.refs, names) for part in parts]
    was_tested = not folder.index.tests.keys().isdisjoint(names)  # all classes may have been refused
    if not any(found) and not was_tested and any(ref.split == "train" for part in parts for ref in part.refs):
        made_for = listed(source.name for source in folder.index.sources)
        raise folder.error(f"has completions for {made_for}, and none for {listed(names)}", "Name another folder.")
    return [folder.applied(source, part) if source else part for part, source in zip(parts, found, strict=True)]
