"""Lists the frames of exports. Each has its own photographs, splits and group, wherever it lies among the roots."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache

from labelmerge.core.frame import FrameRef
from labelmerge.core.split_words import certain_split
from labelmerge.files.photograph import with_drawn_on
from labelmerge.sources.export_photographs import Claim, claim_photographs, settle_claims, without_other_drives
from labelmerge.sources.exports import (
    OPTIONS,
    ROBOFLOW_COPY,
    ExportedFrame,
    ExportFiles,
    ExportRules,
)
from labelmerge.sources.groups import clip_names, group_names
from labelmerge.sources.listing import FoundFrames
from labelmerge.sources.naming import Naming
from labelmerge.sources.splits.lists import usual_split_lists
from labelmerge.sources.splits.marks import marked_subsets
from labelmerge.sources.splits.resolver import SplitNames, SplitResolver
from labelmerge.sources.splits.rules import SplitRules
from labelmerge.sources.stated_paths import folder_of, without_suffix
from labelmerge.sources.surroundings import Place, distinguishing_names

_JOINED = "frames joined from several files, which have no class in common"
_NAMESAKES = "frames without a photograph that have another frame's name, and are taken for different frames"


def list_exports(frames: Sequence[ExportedFrame], files: ExportFiles, rules: ExportRules, found: FoundFrames) -> None:
    """Gives each frame its split, photograph, group and key, and adds it to `found`."""
    renames = {name.casefold(): split for name, split in rules.splits.items()}
    resolver = _resolver(frames, files, renames)
    claims = claim_photographs(frames, resolver.by_names(), files, rules, found)
    if not rules.are_photographs_chosen:
        claims = without_other_drives(frames, resolver.by_names(""), claims, files, found)
    if rules.classes_of_task and (joined := _joined(frames, resolver.by_names(), claims, rules.classes_of_task)):
        found.note(_JOINED, sum(len(frame.labels) > 1 for frame in joined.values()))
        frames, claims = list(joined.values()), [claims[number] for number in joined]
        resolver = _resolver(frames, files, renames)
    images = settle_claims(frames, claims, files, rules.photographs, found)
    if rules.split_keys or any(frame.marks for frame in frames):
        frames = _with_own_subsets(frames, resolver, images, rules)
        resolver = _resolver(frames, files, renames)
    refs = []
    for frame, image, group in zip(frames, images, _groups(frames, files), strict=True):
        *folders, stem = without_suffix(frame.name).split("/")
        if not group and (copy := ROBOFLOW_COPY.fullmatch(stem)):  # its augmented copies must stay together
            group = copy[1]
        # These names are for the split lists. The final key may depend on the split.
        names = "_".join([*folders[-1:], stem]), stem
        photograph = with_drawn_on(files[image], frame.drawn_on) if image else None
        refs.append(FrameRef(names[0], "", frame.labels, photograph, group, frame.records, own_key=names[1]))
    refs = _with_clips(refs, frames, files)

    annotations = {file for frame in frames for file in (files[frame.path], *frame.labels.values())}
    taken = annotations | {x.file for x in rules.lists}
    lists = [*rules.lists, *usual_split_lists(files.around, annotations, taken, tasks=rules.list_folders)]
    spare = (
        [FrameRef("", "", {}, files[path]) for path in sorted(set(rules.photographs) - set(images))] if lists else []
    )
    splits = resolver.resolve(refs, lists, found, spare)
    keys = rules.keys(frames, [split or "train" for split in splits])
    kept = [
        (ref._replace(key=key, own_key="", stated_name="" if ref.image else frame.name), split)
        for ref, frame, key, split in zip(refs, frames, keys, splits, strict=True)
        if ref.labels or ref.image
    ]
    found.note(_NAMESAKES, _count_namesakes([ref for ref, _ in kept]))
    found.add((ref for ref, _ in kept), (split for _, split in kept))


def _resolver(frames: Sequence[ExportedFrame], files: ExportFiles, renames: Mapping[str, str | None]) -> SplitResolver:
    return SplitResolver(SplitRules(renames, OPTIONS), _split_names(frames, files), files.around)


def _with_own_subsets(
    frames: Sequence[ExportedFrame], resolver: SplitResolver, images: Sequence[str], rules: ExportRules
) -> list[ExportedFrame]:
    """Gives the frames the subsets of their keys or their marks.

    Marks yield to the names of files and folders, since a script that divides a dataset again leaves them as they were.
    """
    subsets = marked_subsets([frame.marks for frame in frames])
    if len({certain_split(reversed(folder.split("/"))) for folder in set(map(folder_of, filter(None, images)))}) > 1:
        subsets = [""] * len(frames)
    subsets = ["" if stated else subset for stated, subset in zip(resolver.by_names(""), subsets, strict=True)]
    if rules.split_keys:
        by_key = map(Naming(split_keys=rules.split_keys).split_by_key, rules.keys(frames, resolver.by_names()))
        subsets = [split or subset for split, subset in zip(by_key, subsets, strict=True)]
    return [frame._replace(subset=subset or frame.subset) for frame, subset in zip(frames, subsets, strict=True)]


def _count_namesakes(refs: Sequence[FrameRef]) -> int:
    """Counts the frames that repeat the name of an earlier one, where no photograph shows that they differ."""
    names = [ref.stated_name for ref in refs if ref.stated_name]
    return len(names) - len(set(names))


def _split_names(frames: Sequence[ExportedFrame], files: ExportFiles) -> list[SplitNames]:
    """Collects the names that may state each frame's split.

    The folders in a frame's stated name count first if they put the frames of its file in different splits.
    """
    inner = [tuple(reversed(frame.name.split("/")[:-1])) for frame in frames]
    stated = Counter(path for path, _ in {(x.path, certain_split(own)) for x, own in zip(frames, inner, strict=True)})
    names = []
    for frame, own in zip(frames, inner, strict=True):
        outer = files.around.names(files[frame.path])
        names.append(SplitNames(own + outer if stated[frame.path] > 1 else outer + own, frame.subset))
    return names


def _with_clips(refs: list[FrameRef], frames: Sequence[ExportedFrame], files: ExportFiles) -> list[FrameRef]:
    """Gives the frames of videos their clips. Each file numbers its own tracks."""
    if not any(frame.clip for frame in frames):
        return refs
    homes = {path: (*files.around.place(files[path]), files[path].name) for path in {frame.path for frame in frames}}
    clips = clip_names([frame.clip for frame in frames], [homes[frame.path] for frame in frames])
    return [
        ref._replace(clip=clip, position=frame.position) for ref, frame, clip in zip(refs, frames, clips, strict=True)
    ]


def _groups(frames: Sequence[ExportedFrame], files: ExportFiles) -> list[str]:
    places: dict[tuple[str, bool], Place] = {}
    for frame in frames:
        if (key := (folder_of(frame.path), frame.has_own_folder)) not in places:
            places[key] = files.around.place(files[frame.path], int(frame.has_own_folder))
    folders = [places[folder_of(frame.path), frame.has_own_folder] for frame in frames]
    tasks = Counter(place for place, _ in {(place, x.task) for place, x in zip(folders, frames, strict=True)})
    exports = [
        (*place, x.task) if x.task and tasks[place] > 1 else place for place, x in zip(folders, frames, strict=True)
    ]
    drives = {name: "/".join(distinguishing_names(name.split("/"))) for name in {frame.drive for frame in frames}}
    return group_names(exports, [drives[frame.drive] for frame in frames])


def _joined(
    frames: Sequence[ExportedFrame],
    splits: Sequence[str],
    claims: Sequence[Claim],
    classes_of_task: Callable[[Sequence[ExportedFrame]], set[str]],
) -> dict[int, ExportedFrame]:
    """Joins the frames that fit one photograph equally well, if their tasks have no class in common.

    Returns the remaining frames by their indexes, or an empty dict if none were joined.
    """
    by_photograph: dict[tuple[Claim, str], list[int]] = {}
    for number, (frame, claim, split) in enumerate(zip(frames, claims, splits, strict=True)):
        if claim[0] and frame.labels:
            by_photograph.setdefault((claim, split), []).append(number)
    if not (shared := [numbers for numbers in by_photograph.values() if len(numbers) > 1]):
        return {}
    tasks = [(folder_of(x.path), x.task) for x in frames]
    by_task: dict[tuple[str, str], list[ExportedFrame]] = {}
    for task, frame in zip(tasks, frames, strict=True):
        by_task.setdefault(task, []).append(frame)
    classes, kept = cache(lambda task: classes_of_task(by_task[task])), dict(enumerate(frames))
    for first, *more in shared:
        own = [classes(tasks[number]) for number in (first, *more)]
        if all(own) and sum(map(len, own)) == len(set().union(*own)):
            parts = [("", kept[first]), *((f" {place}", kept.pop(number)) for place, number in enumerate(more, 2))]
            labels = {role + end: file for end, part in parts for role, file in part.labels.items()}
            records = {role + end: record for end, part in parts for role, record in part.records.items()}
            kept[first] = kept[first]._replace(labels=labels, records=records)
    return kept if len(kept) < len(frames) else {}
