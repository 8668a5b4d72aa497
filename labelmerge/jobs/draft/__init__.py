"""Drafts a policy from a dataset's folder, zip or class list, and tests the draft by reading the data with it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple

from labelmerge.core.class_list import read_class_list
from labelmerge.errors import DataError, listed
from labelmerge.files.drives import path_from
from labelmerge.files.file import File
from labelmerge.files.guard import write_result
from labelmerge.files.inputs import file_at
from labelmerge.files.tree import Tree
from labelmerge.jobs.draft.list_patterns import list_patterns
from labelmerge.jobs.draft.policy_text import Draft, Findings, distinct_names, draft_policy
from labelmerge.jobs.draft.unread import unread_error
from labelmerge.policy import Taxonomy, load_policy
from labelmerge.workers.pool import Workers

if TYPE_CHECKING:
    from labelmerge.jobs.draft.trial_read import TrialRead
    from labelmerge.sources.base import Listing

_MOST_ROUNDS = 32
_STAND_IN = "stand-in.yaml"
_NNUNET_SPLITS = {"Tr": "train", "Ts": "test"}
_BY_ORDER = "The classes are numbered from 0, in the list's order. Check that your masks count so."
_TURNED = (
    "Some photographs have an EXIF orientation, and nothing tells how they lay under the labels. Set `drawn_on` to "
    "upright (CVAT, Labelme, Label Studio, Ultralytics) or stored (X-AnyLabeling, ISAT)."
)


class Drafted(NamedTuple):
    findings: Findings
    draft: Draft
    trial: TrialRead | None
    """The result of reading the data with the draft. None for a list of classes, which has no data to read."""


def write_draft(
    source: Path,
    out: Path,
    over: str = "street",
    layout: str | None = None,
    workers: Workers | None = None,
    mask: str | None = None,
) -> Drafted:
    """Examines `source`, reads it with a draft policy, and writes the draft to `out`.

    If several tools' files lie side by side, `layout` names the tool to read, or `masks`. If the frames have several
    sets of masks, `mask` is the path of one file of the set to read.
    """
    parent, named, workers = load_policy(over), file_at(source), workers or Workers()
    trial = None
    if named.exists() and named.suffix not in (".zip", ".tar", ".gz", ".tgz"):
        findings = _of_class_list(named)
    else:
        from labelmerge.jobs.draft.copied_folders import without_copied_folders
        from labelmerge.jobs.draft.cross_check import cross_checked
        from labelmerge.jobs.draft.dataset import examine_dataset, open_tree

        findings = examine_dataset(tree := open_tree(named.path), layout, workers, mask)
        findings = findings._replace(classes=distinct_names(findings.classes))
        tried = partial(_tried, tree=tree, over=over, workers=workers, name=out.name)
        findings, trial = _tried_and_fixed(findings, tree, tried)
        if trial.listing and (fewer := without_copied_folders(findings, trial.listing.refs, tree, workers)):
            findings, trial = tried(fewer[0])
            trial.faults[:0] = fewer[1]
        if trial.listing:
            findings, faults = cross_checked(findings, trial.listing, tree, workers, bool(layout or mask))
            trial.faults[:0] = faults
        findings = findings._replace(faults=trial.fault_lines())
    reference = parent.name if parent.built_in else path_from(out.parent, over)
    draft = draft_policy(out.stem, findings, parent, reference)
    write_result(out, draft.text)
    return Drafted(findings, draft, trial)


def _tried_and_fixed(
    findings: Findings, tree: Tree, tried: Callable[[Findings], tuple[Findings, TrialRead]]
) -> tuple[Findings, TrialRead]:
    """Tests a draft, and tests it again with the options that may fix its faults."""
    from labelmerge.jobs.draft.dataset import files_by_path

    findings, trial = tried(findings)
    if any(fault.kind == "orientation" for fault in trial.faults) and findings.layout != "coco-panoptic":
        findings, trial = tried(findings.asking_for("drawn_on", "upright", _TURNED))
    if not trial.faults or not isinstance(layout := findings.layout, dict) or "reader" in layout:
        return findings, trial
    if patterns := list_patterns(files_by_path(tree), {fault.file for fault in trial.faults}):
        others = f" Other sets of lists: {listed(patterns[1:])}" if patterns[1:] else ""
        named = findings._replace(layout=layout | {"split_lists": patterns[0]})
        second = tried(named.saying(f"The splits are those of the lists {patterns[0]}.{others}"))
        if len(second[1].faults) < len(trial.faults):
            return second
    return findings, trial


def _tried(findings: Findings, tree: Tree, over: str, workers: Workers, name: str) -> tuple[Findings, TrialRead]:
    from labelmerge.jobs.draft.trial_read import TrialRead, read_as_trial

    try:
        findings, listing = _settled(findings, tree, load_policy(over), over)
    except DataError as error:  # such as a list that gives two classes one id, which the user mends in the draft
        _, is_about_draft, rest = str(error).rpartition(_STAND_IN)
        return findings, TrialRead(faults=[DataError(name + rest) if is_about_draft else error])
    return findings, read_as_trial(listing, workers, findings.other_photographs)


def _of_class_list(path: File) -> Findings:
    try:
        classes = distinct_names(read_class_list(path))
    except DataError as error:
        if path.suffix == ".json":
            error.fix = f"{error.fix or ''} If a tool exported it, give its folder.".strip()
        raise unread_error([path]) or error from None
    return Findings(classes, summary=_BY_ORDER if classes[0].by_order and not classes[0].color else "")


def _settled(findings: Findings, tree: Tree, parent: Taxonomy, over: str) -> tuple[Findings, Listing]:
    """Lists the frames with the draft, extending its layout until the reader has no more questions."""
    from labelmerge.sources.registry import new_source, scan_frames

    reference = parent.name if parent.built_in else Path(over).absolute().as_posix()
    for _ in range(_MOST_ROUNDS):
        with TemporaryDirectory() as folder:
            path = Path(folder, _STAND_IN)
            path.write_text(draft_policy("draft", findings, parent, reference, stand_ins=True).text, encoding="utf-8")
            listing = scan_frames(new_source(load_policy(path)), tree)
        if not (more := _asked_for(findings, listing)):
            break
        findings = findings._replace(layout=more)
    return findings, listing


def _asked_for(findings: Findings, listing: Listing) -> dict[str, Any] | None:
    """Returns the layout with what the listing shows of splits and of unchosen masks, or None if it is unchanged."""
    from labelmerge.jobs.draft.held_out import drafted_splits
    from labelmerge.sources.named_splits import split_keys

    if not isinstance(findings.layout, dict) or "reader" in findings.layout:
        return None
    layout = dict(findings.layout)
    if listing.unclear_splits:
        is_nnunet = set(listing.unclear_splits) == _NNUNET_SPLITS.keys()
        splits = _NNUNET_SPLITS if is_nnunet else drafted_splits(listing)
        layout["splits"] = layout.get("splits", {}) | splits
    if "{split" not in str(layout) and "split_keys" not in layout and (rules := split_keys(listing.refs)):
        layout["split_keys"] = rules
    if findings.leaving_out and (globs := findings.leaving_out({fault.file for fault in listing.faults})):
        layout["leave_out"] = list(dict.fromkeys([*layout.get("leave_out", []), *globs]))
    return layout if layout != findings.layout else None
