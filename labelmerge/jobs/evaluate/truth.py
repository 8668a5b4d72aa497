"""Opens each kind of ground truth: a source, a converted folder, or a COCO file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from labelmerge.core.converted_folder import is_converted
from labelmerge.core.dataset_info import DatasetInfo
from labelmerge.core.frame import FrameOrigin, FrameRef
from labelmerge.core.keys import split_name
from labelmerge.datasets.options import SourceOptions
from labelmerge.datasets.pipeline import Part, open_part
from labelmerge.encodings.coco import class_names
from labelmerge.errors import DataError, UsageError, listed, option, renamed
from labelmerge.policy import IdSpace, PolicyLike, Projection, Taxonomy, load_policy
from labelmerge.policy.catalog import restore
from labelmerge.policy.names import name_key
from labelmerge.policy.recognition import Recognised, by_ids, policies
from labelmerge.predictions import categories as known
from labelmerge.predictions.entries import ListedReader
from labelmerge.predictions.listing import LabelFiles, default_splits, list_label_files, source_of
from labelmerge.predictions.numbering import PredictedIds, as_stored
from labelmerge.predictions.pairing import with_keys
from labelmerge.predictions.rule import StatedIds
from labelmerge.predictions.truth import Truth, TruthPart
from labelmerge.scoring.classes import Classes, ScoredAs, scored_space, truth_table
from labelmerge.scoring.fold import TruthLimits


def is_source(path: Path, src: PolicyLike | None) -> bool:
    """Whether `path` is the root of the dataset `src`, and not a file that names its labels."""
    if src is None or path.suffix.lower() == ".json":
        return False
    return not any(map(is_converted, (path, path.absolute().parent.parent))) or path.suffix.lower() == ".zip"


def open_source(
    root: Path, src: PolicyLike, dst: PolicyLike | None, splits: Sequence[str], reading: SourceOptions
) -> Part:
    # What relabels supply is judged on the whole dataset, so that naming the default split changes nothing.
    opened = splits if "test" in map(split_name, splits) else None
    with renamed(root="gt"):
        part = open_part(src, root, dst, split=opened, **reading)
    splits = default_splits(list(dict.fromkeys(ref.split for ref in part.refs)), splits, root)
    return replace(part, refs=[ref for ref in part.refs if ref.split in splits])


def list_truth(path: Path, kinds: Sequence[str], splits: Sequence[str], masks: Path | None) -> LabelFiles:
    no_truth = UsageError(
        "is no converted folder and no JSON file", file=path, fix=f"If it is a dataset, name it with {option('src')}."
    )
    try:
        with renamed(masks="gt_masks"):
            files = list_label_files(path, kinds, splits, masks)
    except DataError:
        if path.suffix.lower() == ".json" or not path.exists() or is_converted(path) or any(path.glob("*.json")):
            raise
        raise no_truth from None
    if files.kind == "semantic" and not files.info:
        raise no_truth
    if not files.frames or not files.complete:
        raise DataError("lists no `images`, so it cannot be a ground truth", file=files.origin)
    if splits and not (is_converted(path) or files.frames[0].split):
        raise UsageError(f"{option('split')} chooses among the splits of a dataset's folder, and {path} is one split")
    return files


def open_files(
    files: LabelFiles,
    pred: LabelFiles,
    src: PolicyLike | None,
    dst: PolicyLike | None,
    stated: StatedIds,
) -> Truth:
    """Opens a converted folder or a JSON file as a ground truth.

    A JSON file's categories are the classes, unless `src` or `dst` is given.
    """
    if files.info:
        return _open_converted(files, files.info, src, dst)
    if src:
        return _open_json(files, load_policy(src), dst)
    predicted = [c.name for c in (pred.info.classes if pred.info else pred.categories) if c.name]
    foreign = not set(map(name_key, predicted)) <= {name_key(c.name) for c in files.categories}
    needed = dst or stated.policy or stated.ids or foreign or (pred.kind == "semantic" and not predicted)
    ids = by_ids(class_names(files.categories), policies()) if needed else None
    if dst and ids:
        return _open_json(files, ids.taxonomy, dst)
    if dst or (stated.policy and not ids):
        fix = f"Name its policy with {option('src')}."
        raise UsageError("its categories are no taxonomy that we know", file=files.origin, fix=fix)
    return _open_plain_json(files, ids)


def _open_converted(files: LabelFiles, info: DatasetInfo, src: PolicyLike | None, dst: PolicyLike | None) -> Truth:
    stored = info.space()
    origins = [restore(source.policy.definition) for source in info.sources]
    if src and load_policy(src) != stored.policy and [load_policy(src)] != origins:
        fix = f"Leave out {option('src')}."
        raise UsageError(f"is converted to {stored.name}, and says so itself", file=files.origin, fix=fix)
    frames: dict[str, list[FrameRef]] = {source.name: [] for source in info.sources}
    for frame in with_keys(files):
        if (name := source_of(frame.key, frames)) is None:
            raise DataError(f"the frame {frame.key} is from none of its sources, {listed(frames)}", file=files.origin)
        frames[name].append(frame._replace(origin=FrameOrigin(name, frame.key.removeprefix(f"{name}-"))))
    space, own, reader = (
        scored_space(stored, dst),
        as_stored(stored),
        ListedReader(frozenset(stored.labels), stored.ignore),
    )
    classes, present = Classes.of(space), [source for source in info.sources if frames[source.name]]
    parts = [TruthPart(one.name, frames[one.name], reader, TruthLimits.of_source(one, stored)) for one in present]
    table, others = truth_table(stored, space, classes), [name for name in frames if not frames[name]]
    return Truth(files.origin, classes, space, table, parts, files.kind != "semantic", files.splits, own, (), others)


def _open_json(files: LabelFiles, taxonomy: Taxonomy, dst: PolicyLike | None) -> Truth:
    """A file whose categories name labels of `taxonomy`."""
    categories, space = known.required(files.categories, files.origin), IdSpace(dst or taxonomy)
    own = known.by_names(categories, [taxonomy], built_in=False)
    projection = Projection(own.taxonomy, space)
    routes = {value: projection.route(label.id) for value, label in own.labels.items()}
    limits = TruthLimits.of_values(projection, [route.value for route in routes.values()])
    classes, table = Classes.of(space), {}
    for value, route in routes.items():
        among = frozenset(() if route.category else map(classes.position, route.candidates))
        table[value] = ScoredAs(classes.position(route.value), own.labels[value].thing, also_right_on=among)
    parts = [TruthPart(own.taxonomy.name, with_keys(files), ListedReader(), limits)]
    return Truth(files.origin, classes, space, table, parts, True, (), _as_truths(own), categories)


def _open_plain_json(files: LabelFiles, ids: Recognised | None) -> Truth:
    """A file whose categories are the classes. Where they are some of `ids`, other labels can be folded into them."""
    categories = known.required(files.categories, files.origin)
    classes = known.own_classes(categories, all_things=files.kind == "instances")
    table, space, limits = classes.own_table(), None, None
    if ids:
        own, space = known.named_in(categories, ids.taxonomy), IdSpace(ids.taxonomy, ids.ids)
        values = {label.name: value for value, label in space.labels.items()}
        classes = classes.renumbered({values[x.name]: value for value, x in own.labels.items() if x.name in values})
        limits = TruthLimits.of_values(Projection(space.taxonomy, space), classes.positions)
    else:
        taxonomy = known.as_taxonomy(classes)
        own = PredictedIds("", taxonomy, {label.id: label for label in taxonomy if label is not taxonomy.void})
    parts = [TruthPart(Path(files.origin).stem, with_keys(files), ListedReader(), limits)]
    return Truth(files.origin, classes, space, table, parts, True, (), _as_truths(own), categories)


def _as_truths(ids: PredictedIds) -> PredictedIds:
    return replace(ids, description="the ground truth's category ids")
