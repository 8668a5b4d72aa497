"""Checks a draft against the files around it: other forms of its labels, and pictures that a model produced."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import compress

from labelmerge.core.frame import FrameRef
from labelmerge.errors import DataError, counted, listed, option
from labelmerge.files.tree import Tree
from labelmerge.jobs.draft.dataset import MASKS
from labelmerge.jobs.draft.export_choice import other_exports, unread_files
from labelmerge.jobs.draft.held_out import divided_photographs_error, held_out_error, read_twice_error
from labelmerge.jobs.draft.lost_regions import frame_without_regions
from labelmerge.jobs.draft.misnumbered import misnamed_labels
from labelmerge.jobs.draft.policy_text import Findings
from labelmerge.sources.base import Listing
from labelmerge.sources.model_outputs import named_output_folders, output_folders
from labelmerge.sources.other_drives import Origin, Pairing, of_other_drives
from labelmerge.sources.stated_paths import folder_of
from labelmerge.workers.pool import Workers

_NUMBERED = (MASKS, "voc", "yolo")
"""The layouts whose files have only numbers, so that a list beside them gives the names."""


def cross_checked(
    findings: Findings, read: Listing, tree: Tree, workers: Workers, is_users_choice: bool
) -> tuple[Findings, list[DataError]]:
    """Returns the findings with doubts about class names added, and the faults that the other files reveal.

    A user who named the layout has also chosen its splits and frames, so those of other files are then only a note.
    """
    layout = findings.reader or MASKS
    exports = other_exports(tree, layout)
    others = {name: listing.refs for name, listing in exports.items()} | {MASKS: findings.unread_masks}
    errors = (held_out_error(read.refs, name, refs, workers) for name, refs in others.items())
    faults = list(filter(None, errors))
    if not faults and layout != MASKS:
        faults += filter(None, [divided_photographs_error(read.refs, tree, workers)])
    for name, other in exports.items():
        if not (further := _further_frames(read, other)):
            continue
        problem = f"the {name} files label {counted(len(further), 'photograph')} that the draft leaves out"
        fix = f"To read those too, draft a second policy with {option('layout', name)}, and name both in a recipe."
        if 2 * len(further) > len(other.refs):  # It is another batch, and no copy.
            faults.append(further[0].file.error(problem, "layout", fix))
        else:
            findings = findings.saying(f"Note that {problem}. {fix}")
    if faults and is_users_choice:
        findings, faults = reduce(Findings.saying, (f"Note that {x}" for x in faults), findings), []
    faults += filter(None, [read_twice_error(read.refs, workers)])
    faults += _lost_regions_errors(read, exports, tree)
    if layout in _NUMBERED:
        findings, misnamed = _with_checked_names(findings, read, exports)
        faults += misnamed
    if layout == MASKS:  # the readers of exports check this themselves
        faults += filter(None, [_drawn_over_error(read, tree), _other_drive_error(read, tree)])
    return findings, faults


def _further_frames(read: Listing, other: Listing) -> list[FrameRef]:
    """Returns the frames that only another export labels, provided that their photographs lie among the draft's."""
    labelled = [ref.image for ref in (*read.refs, *read.left_out) if ref.labels and ref.image]
    paths, folders = {image.path for image in labelled}, {image.folder for image in labelled}
    further = [ref for ref in other.refs if ref.image and ref.image.path not in paths]
    return further if any(ref.image and ref.image.folder in folders for ref in further) else []


def _lost_regions_errors(read: Listing, exports: Mapping[str, Listing], tree: Tree) -> Iterator[DataError]:
    """Yields an error if the draft reads a copy that lacks the ignored regions of other files of its frames."""
    fixes = {layout: f"Draft again with {option('layout', layout)}." for layout in exports}
    if unread := unread_files(read, tree):
        exports, fixes = {**exports, "other": unread}, fixes | {"other": "Name those files in `annotations`."}
    for layout, original in exports.items():
        if ref := frame_without_regions(read, original):
            problem = (
                f"the frame '{ref.key}' lacks an object that the {layout} files mark as difficult or as a crowd, "
                "so a detector would learn it as background"
            )
            keep = "To keep the splits, name their frames in lists such as val.txt beside those labels."
            yield ref.file.error(problem, "layout", f"{fixes[layout]} {keep}")
            return


def _drawn_over_error(read: Listing, tree: Tree) -> DataError | None:
    """Returns an error if the pictures that were paired with the masks seem to be a model's output."""
    own = named_output_folders(tree.shown(ref.file) for ref in read.refs)
    if not (
        picture := next((x.image for x in read.refs if x.image and output_folders(tree.shown(x.image)) - own), None)
    ):
        return None
    fix = "If something is drawn on these pictures, give `images` the pattern of the photographs, or delete that line."
    return picture.error("is taken for a photograph, but by its folder it is a model's output", "layout", fix)


def _other_drive_error(read: Listing, tree: Tree) -> DataError | None:
    """Returns an error if the draft's patterns pair numbered masks with the photographs of another drive."""
    pairs = [(ref.file, ref.image) for ref in read.refs if ref.image]
    pairings = [Pairing(Origin(folder_of(tree.shown(x)), "", (), ""), tree.shown(image), False) for x, image in pairs]
    for mask, image in compress(pairs, of_other_drives(pairings)):
        problem = f"is paired with {image}, but by its folder that is of another drive or camera"
        return mask.error(problem, "layout", "If it is not this frame's photograph, correct or delete `images`.")
    return None


def _with_checked_names(
    findings: Findings, read: Listing, exports: Mapping[str, Listing]
) -> tuple[Findings, list[DataError]]:
    """Leaves every meaning to decide if another export's shapes contradict the class list.

    That includes the classes that were not compared, since their names may be wrong as well.
    """
    names = [one.name for one in findings.classes]
    for layout in (layout for layout in exports if layout not in _NUMBERED):
        if not (misnamed := misnamed_labels(read, exports[layout], names)):
            continue
        doubts = dict.fromkeys(names, "its name may be another class's")
        for name in names:
            if shapes := [one.shape for one in misnamed if one.label == name]:
                doubts[name] = f"the {layout} files call its pixels {' or '.join(shapes)}"
        cases = listed([f"'{x.label}' lies where they have '{x.shape}' (in {x.frame})" for x in misnamed], 3)
        problem = f"the class list numbers the classes otherwise than the {layout} files show: {cases}"
        fix = f"Draft again with {option('layout', layout)}, which reads the shapes by name, or correct the list."
        doubted = findings._replace(doubts={**findings.doubts, **doubts})
        return doubted, [DataError(problem, kind="layout", fix=fix)]
    return findings, []
