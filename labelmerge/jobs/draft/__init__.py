"""Drafts a policy from a dataset's folder or zip, or from its class list."""

from __future__ import annotations

from pathlib import Path

from labelmerge.core.class_list import ListedClass, read_class_list
from labelmerge.errors import DataError, option
from labelmerge.files.drives import path_from
from labelmerge.files.guard import write_result
from labelmerge.files.inputs import user_path
from labelmerge.files.tree import Tree
from labelmerge.jobs.draft.policy_text import Draft, Findings, distinct_names, draft_policy
from labelmerge.policy import load_policy


def write_draft(source: Path, out: Path, over: str = "street", layout: str | None = None) -> tuple[Findings, Draft]:
    """Examines `source` and writes a draft policy to `out`.

    `layout` names the tool, where the files of several lie side by side.
    """
    parent = load_policy(over)
    findings = examine(source, layout)
    findings = findings._replace(classes=distinct_names(findings.classes))
    reference = parent.name if parent.built_in else path_from(out.parent, over)
    draft = draft_policy(out.stem, findings, parent, reference)
    write_result(out, draft.text)
    return findings, draft


def examine(source: Path, layout: str | None = None) -> Findings:
    source = user_path(source)
    if source.is_file() and source.suffix.lower() not in (".zip", ".tar", ".gz", ".tgz"):
        try:
            return Findings(read_class_list(source))
        except DataError as error:
            if source.suffix.lower() == ".json":
                error.fix = f"{error.fix or ''} If a tool exported it, give its folder.".strip()
            raise
    from labelmerge.datasets.open import LooseFiles, identify_path
    from labelmerge.jobs.draft.exports import examine_export
    from labelmerge.jobs.draft.masks import examine_masks
    from labelmerge.sources.registry import built_in_datasets

    if not isinstance(found := identify_path(source), LooseFiles):
        raise DataError("labelmerge wrote this folder, so it has its policy", file=source, fix="See its dataset.json.")
    tree = Tree([found.folder])
    if export := examine_export(tree, layout):
        if export.classes:
            return export
        masks = examine_masks(tree)
        return export._replace(classes=[_as_in_voc(one) for one in masks.classes], remarks=masks.remarks)
    known = built_in_datasets(tree)
    advice = f"If this is {' or '.join(known)}, it needs no policy: name it as {option('src')}." if known else ""
    try:
        findings = examine_masks(tree)
    except DataError as error:
        error.fix = advice or error.fix
        raise
    return findings._replace(summary=f"{findings.summary}\n{advice}".strip())


def _as_in_voc(found: ListedClass) -> ListedClass:
    unpainted = not any(found.color) if found.color else found.id == 0
    return found._replace(name="background") if unpainted else found
