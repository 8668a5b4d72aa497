"""Gives the frames of exports their photographs, and settles the matches that compete or may be mere namesakes."""

from __future__ import annotations

import posixpath
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import compress

from labelmerge.core.split_words import certain_split
from labelmerge.errors import listed
from labelmerge.files.file import File
from labelmerge.sources.exports import (
    OPTIONS,
    ExportedFrame,
    ExportFiles,
    ExportRules,
)
from labelmerge.sources.listing import UNLABELLED, FoundFrames
from labelmerge.sources.other_drives import Origin, Pairing, of_other_drives
from labelmerge.sources.resaved import ResavedPhotographs, folders_of_masks
from labelmerge.sources.rival_annotations import fix_of_rivals, globs_of_rivals
from labelmerge.sources.stated_paths import Fitting, PhotographFit, PhotographIndex, Wanted, folder_of

Claim = tuple[str, PhotographFit]
_RESAVED = "photographs found under another suffix than the export states"
_EXTRACTED = "frames of a video paired with photographs by their numbers"
_OTHER_DRIVE = "pictures not taken for photographs since their folder is of another drive, camera or split"


def claim_photographs(
    frames: Sequence[ExportedFrame], splits: Sequence[str], files: ExportFiles, rules: ExportRules, found: FoundFrames
) -> list[Claim]:
    """Returns the photograph that fits each frame best, and how well."""
    wanted, bases = [], Counter(posixpath.basename(name) for name in {frame.name for frame in frames})
    for frame, split in zip(frames, splits, strict=True):
        *above, base = frame.name.split("/")
        clip = above[-1] if above and bases[base] > 1 else ""  # clip1/0.jpg is not the photograph of clip2/0.jpg
        wanted.append(Wanted(frame.photographs or [frame.name], frame.path, split, clip, frame.task))
    paths, annotated = rules.photographs, {frame.path for frame in frames}
    stated = list(map(PhotographIndex(paths, annotated).find, wanted))
    # Without one folder of masks, a frame may match a namesake in the next.
    while not rules.are_photographs_chosen and (masks := folders_of_masks(stated, files, annotated)):
        paths = [path for path in paths if folder_of(path) not in masks]
        stated = list(map(PhotographIndex(paths, annotated).find, wanted))
    others = ResavedPhotographs(files, paths, annotated, rules.are_photographs_chosen)
    resaved = others.reconsider(wanted, stated)
    found.note(_RESAVED, sum(len(one.paths) == 1 for one in resaved.values()))
    if not resaved and (resaved := others.extracted(wanted, stated)):
        found.note(_EXTRACTED, len(resaved))
    fittings = [resaved.get(number, one) for number, one in enumerate(stated)]

    # A frame whose photograph is missing must not get one of the same name from another split or batch.
    claims = _without_namesakes(frames, splits, fittings, files, paths)
    for frame, (fitting, _), (path, _) in zip(frames, fittings, claims, strict=True):
        if path and len(fitting) > 1 and not _are_one_photograph(fitting, files):
            problem = f"'{frame.name}' could be any of the photographs {listed(fitting)}"
            found.faults.append(files[frame.path].error(problem, "duplicate", _fix_of_photographs(frame, fitting)))
    return claims


def without_other_drives(
    frames: Sequence[ExportedFrame],
    splits: Sequence[str],
    claims: Sequence[Claim],
    files: ExportFiles,
    found: FoundFrames,
) -> list[Claim]:
    """Drops the matches of another drive, camera or split. If that leaves no photograph, the user has to decide."""
    if all(fit.exact for path, fit in claims if path):
        return list(claims)
    pairings = {}
    for number, (frame, split, (path, fit)) in enumerate(zip(frames, splits, claims, strict=True)):
        if path:
            stated = tuple(map(folder_of, (frame.name, *frame.photographs)))
            pairings[number] = Pairing(Origin(folder_of(frame.path), frame.task, stated, split), path, fit.exact)
    if not (dropped := set(compress(pairings, of_other_drives(list(pairings.values()))))):
        return list(claims)
    kept = [("", fit) if number in dropped else (path, fit) for number, (path, fit) in enumerate(claims)]
    frame, path = frames[min(dropped)], claims[min(dropped)][0]
    if not any(path for path, _ in kept):
        problem = f"is named like a frame of {frame.path}, but by its folder it is of another drive, camera or split"
        pattern = f'`images: "{folder_of(path)}/*"`'
        fix = f"{OPTIONS}, add {pattern} if these are the labelled photographs, or `images: []` to do without."
        found.faults.append(files[path].error(problem, "layout", fix))
    # A photograph that its own frame has taken is no loss.
    elif unused := sorted({claims[number][0] for number in dropped} - {path for path, _ in kept}):
        found.note(f"{_OTHER_DRIVE}, such as {unused[0]}", len(unused))
    return kept


def _are_one_photograph(paths: Sequence[str], files: ExportFiles) -> bool:
    """Tells whether files are exact copies that lie in folders of the same split, so that any of them will do."""
    if len({(files[path].size(), certain_split(reversed(folder_of(path).split("/")))) for path in paths}) > 1:
        return False
    return len({files[path].read_bytes() for path in paths}) == 1


def _fix_of_photographs(frame: ExportedFrame, paths: Iterable[str]) -> str:
    """Returns advice on how to choose among the images that fit a frame."""
    choices = []
    for path in paths:
        folder = posixpath.dirname(path).removesuffix(posixpath.dirname(frame.name)).rstrip("/")
        folder = "/".join("*" if certain_split([name]) else name for name in folder.split("/"))  # for the other splits
        choices.append(f'`images: "{posixpath.join(folder, "*" + posixpath.splitext(path)[1])}"`')
    return f"Remove all but one. Or: {OPTIONS}, add {' or '.join(dict.fromkeys(choices))}."


def settle_claims(
    frames: Sequence[ExportedFrame],
    claims: Sequence[Claim],
    files: ExportFiles,
    paths: Sequence[str],
    found: FoundFrames,
) -> list[str]:
    """Returns the path of each frame's photograph, or the empty string."""
    best: dict[str, tuple[PhotographFit, ExportedFrame]] = {}
    for frame, (path, fit) in zip(frames, claims, strict=True):
        if path and (path not in best or fit > best[path][0]):
            best[path] = fit, frame
    rivals: dict[str, list[ExportedFrame]] = {}
    for frame, (path, fit) in zip(frames, claims, strict=True):
        if path and fit == best[path][0] and frame is not best[path][1]:
            rivals.setdefault(path, [best[path][1]]).append(frame)
    per_folder = Counter(map(folder_of, {frame.path for frame in frames})) if rivals else Counter[str]()
    per_file = Counter(frame.path for frame in frames) if rivals else per_folder
    for path, (one, other, *more) in rivals.items():
        problem = f"is the photograph of both '{one.name}' in {one.path} and '{other.name}' in {other.path}"
        own = [x.path for x in (one, other, *more)]
        folder, *apart = set(map(folder_of, own))
        if not apart and per_folder[folder] > len(own) and all(per_file[x] == 1 for x in own):
            own = []  # A pattern for one frame's file would leave out all other frames.
        found.faults.append(files[path].error(problem, fix=fix_of_rivals(own)))
        found.rival_annotations = found.rival_annotations or globs_of_rivals(own)
    folders = set(map(folder_of, best))
    spare = sum(path not in best and folder_of(path) in folders for path in paths)
    found.note(UNLABELLED, spare + sum(not frame.labels for frame in frames))
    return [path if path and fit == best[path][0] else "" for path, fit in claims]


def _without_namesakes(
    frames: Sequence[ExportedFrame],
    splits: Sequence[str],
    fittings: Sequence[Fitting],
    files: ExportFiles,
    paths: Sequence[str],
) -> list[Claim]:
    """Drops each match that lies apart from the photographs of the frame's neighbours and may only share its name."""
    claims = [(fitting[0] if fitting else "", fit) for fitting, fit in fittings]
    neighbours = [
        (folder_of(x.path), x.task, split, posixpath.dirname((*x.photographs, x.name)[0]))
        for x, split in zip(frames, splits, strict=True)
    ]
    best: dict[tuple[str, ...], Claim] = {}
    for key, claim in zip(neighbours, claims, strict=True):
        if claim[0] and (key not in best or claim[1] > best[key][1]):
            best[key] = claim

    @cache
    def images_in() -> dict[str, dict[str, File]]:
        by_folder: dict[str, dict[str, File]] = {}
        for path in paths:
            by_folder.setdefault(posixpath.dirname(path), {})[posixpath.basename(path)] = files[path]
        return by_folder

    @cache
    def reuse_names(first: str, second: str) -> bool:
        """Tells whether two folders have different photographs under one name."""
        ours, theirs = images_in()[first], images_in()[second]
        name = min(ours.keys() & theirs.keys(), default="")
        return first != second and bool(name) and ours[name].read_bytes() != theirs[name].read_bytes()

    def is_namesake(own: Fitting, usual: Claim) -> bool:
        is_vague = len(own.paths) > 1 or own.fit.named_folders < usual[1].named_folders
        return own.fit < usual[1] and (is_vague or reuse_names(*map(posixpath.dirname, (own.paths[0], usual[0]))))

    matches = zip(neighbours, fittings, claims, strict=True)
    return [("", own.fit) if own.paths and is_namesake(own, best[key]) else claim for key, own, claim in matches]
