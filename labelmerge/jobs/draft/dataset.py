"""Tells whether a folder holds a tool's export, COCO panoptic data or plain masks, and examines it as that."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from labelmerge.core.class_list import ListedClass, is_background, read_class_list
from labelmerge.core.sampling import evenly_spaced
from labelmerge.datasets.open import LooseFiles, identify_path
from labelmerge.encodings.coco import is_panoptic
from labelmerge.errors import DataError, listed, option
from labelmerge.files.addresses import as_url
from labelmerge.files.file import File
from labelmerge.files.tree import Tree
from labelmerge.jobs.draft.choice import MaskChoice
from labelmerge.jobs.draft.exports import examine_export
from labelmerge.jobs.draft.held_out import frames_of_masks
from labelmerge.jobs.draft.mask_layout import shown
from labelmerge.jobs.draft.masks import choose_masks, examine_masks
from labelmerge.jobs.draft.policy_text import Findings
from labelmerge.jobs.draft.unread import misnamed_documents, unread_error
from labelmerge.sources.model_outputs import named_output_folders, output_folders
from labelmerge.sources.registry import built_in_datasets
from labelmerge.sources.words import names_masks, names_photographs
from labelmerge.workers.pool import Workers

MASKS = "masks"
"""The name by which a user asks for the masks, where a tool's files lie beside them."""
_PUBLISHED_FORMATS = ("kitti-txt", "voc-xml", "cityscapes-polygons")
"""The tool formats in which some built-in datasets are published too."""
_MAX_DEPTH = 16
_SAMPLED = 20


def open_tree(path: str | Path) -> Tree:
    if not isinstance(found := identify_path(path), LooseFiles):
        raise DataError("labelmerge wrote this folder, so it has its policy", file=path, fix="See its dataset.json.")
    return Tree([found.folder])


def files_by_path(tree: Tree) -> dict[str, File]:
    return {tree.shown(file): file for file in tree.files(_MAX_DEPTH).values()}  # Patterns name archives too.


def examine_dataset(tree: Tree, layout: str | None, workers: Workers, mask: str | None = None) -> Findings:
    files = files_by_path(tree)
    findings = _examined(files, tree, layout, workers, mask)
    if documents := list(misnamed_documents(files)):
        paths, endings = listed([path for path, _ in documents], 3), " or ".join(sorted({x for _, x in documents}))
        return findings.saying(f"Not read, though it seems to hold labels: {paths}. Rename it to end in {endings}.")
    return findings


def _examined(
    files: Mapping[str, File], tree: Tree, layout: str | None, workers: Workers, mask: str | None
) -> Findings:
    choice = choose_masks(files, tree, mask and _path_of(mask, files))
    if mask and not choice:
        raise DataError(f"has no mask '{mask}'", file=tree, fix=f"Give {option('mask')} the path of one mask's file.")
    if layout == MASKS or mask:
        return _of_masks(choice, files, tree, workers)
    paired = choice.paired if choice and not layout else 0
    try:
        export = examine_export(tree, layout, workers)
    except DataError as error:
        if not paired or error.kind == "several tools":
            raise (None if layout else unread_error(files.values())) or error from None
        return _with_line(_of_masks(choice, files, tree, workers), f"Not read: {error}")
    if not export or (paired and export.reader == "cityscapes-polygons"):  # Its masks are what its publisher scores.
        return _of_panoptic(files) or _of_masks(choice, files, tree, workers)
    if export.reader in _PUBLISHED_FORMATS:
        export = _with_line(export, _built_in_advice(tree))
    if choice and (by_values := _by_values_of_masks(export, choice, files, tree, workers)):
        return by_values
    if not choice or layout or not (paired or _are_further_masks(choice, export, files)):
        return export
    count = sum(len(one.paths) for one in choice.masks)
    frames = paired or (count if _are_frames_of_their_own(choice, export) else 0)
    paints_less = frames > 2 * export.painted_frames  # it has only boxes, or just a few of the frames
    if paints_less and not (_are_model_outputs(choice, export, tree) or _are_named_as_photographs(choice)):
        instead = f"To read it instead, pass {option('layout', export.reader)}."
        other = f"Found a {export.reader} export. It has areas in fewer frames. {instead}"
        return _with_line(_of_masks(choice, files, tree, workers), other)
    masks = f"{shown(choice.masks[0])} ({count:,})"
    other = f"There are masks too: {masks}. To read those instead, pass {option('layout', MASKS)}."
    export = export._replace(unread_masks=frames_of_masks(choice, files, tree))
    return _with_line(export, other if export.layout != "voc" else "")


def _are_masks(choice: MaskChoice) -> bool:
    """Tells whether flat images without photographs are masks, rather than a logo or two."""
    return len(choice.masks[0].paths) > 2 or names_masks(choice.masks[0].pattern)


def _are_model_outputs(choice: MaskChoice, export: Findings, tree: Tree) -> bool:
    """Tells whether the masks lie in a folder such as runs/predict, and the export does not."""
    own = named_output_folders(tree.shown(ref.file) for ref in export.frames)
    return all(output_folders(one.paths[0]) - own for one in choice.masks)


def _are_named_as_photographs(choice: MaskChoice) -> bool:
    """Tells whether flat images may be scans or thresholded photographs, as those in images/preprocessed are."""
    return names_photographs(pattern := choice.masks[0].pattern) and not names_masks(pattern)


def _are_further_masks(choice: MaskChoice, export: Findings, files: Mapping[str, File]) -> bool:
    """Tells whether there are masks beside an export that are not the export's own files."""
    own = {file for ref in export.frames for file in ref.labels.values()}
    return _are_masks(choice) and own.isdisjoint(files[path] for one in choice.masks for path in one.paths)


def _are_frames_of_their_own(choice: MaskChoice, export: Findings) -> bool:
    """Tells whether masks without photographs are whole frames, to be counted against an export that has none either.

    Pictures that are not called masks, or are named for the export's frames, may be one for each object.
    """
    if any(ref.image for ref in export.frames) or not names_masks(choice.masks[0].pattern):
        return False
    paths = evenly_spaced(choice.masks[0].paths, _SAMPLED)
    return 2 * sum(any(ref.key in path for ref in export.frames) for path in paths) < len(paths)


def _path_of(mask: str, files: Mapping[str, File]) -> str:
    """Returns a mask's path within the dataset. `mask` may be relative to the dataset or to the working folder."""
    place = Path(as_url(mask) or mask).absolute()
    on_disk = (path for path, file in files.items() if file.name == place.name and Path(file.path).absolute() == place)
    return next(on_disk, Path(mask).as_posix())


def _of_panoptic(files: Mapping[str, File]) -> Findings | None:
    index = next((file for file in files.values() if file.suffix == ".json" and is_panoptic(file)), None)
    return Findings(read_class_list(index), "coco-panoptic", f"Found COCO panoptic data: {index}.") if index else None


def _of_masks(choice: MaskChoice | None, files: Mapping[str, File], tree: Tree, workers: Workers) -> Findings:
    advice = _built_in_advice(tree)
    try:
        return _with_line(examine_masks(_checked(choice, files, tree), files, tree, workers), advice)
    except DataError as error:
        error.fix = advice or error.fix
        raise


def _built_in_advice(tree: Tree) -> str:
    known = built_in_datasets(tree)
    return f"If this is {' or '.join(known)}, it needs no policy: name it as {option('src')}." if known else ""


def _checked(choice: MaskChoice | None, files: Mapping[str, File], tree: Tree) -> MaskChoice:
    """Raises if there are no masks, or just some flat pictures that fit none of the photographs."""
    if choice and choice.paired:
        return choice
    has_masks = bool(choice and _are_masks(choice))
    if error := unread_error(files.values(), only_with_masks=has_masks):
        raise error
    if not choice or (not has_masks and any(not one.is_mask for one in choice.others)):
        fix = "Give the folder that holds them, or a list of classes."
        raise DataError("has no masks, and no export of an annotation tool that labelmerge reads", file=tree, fix=fix)
    return choice


def _with_line(findings: Findings, line: str) -> Findings:
    return findings._replace(summary=f"{findings.summary}\n{line}".strip())


def _by_values_of_masks(
    export: Findings, choice: MaskChoice, files: Mapping[str, File], tree: Tree, workers: Workers
) -> Findings | None:
    """Drafts a VOC folder by its masks' values, if it has no class list or one that may count otherwise."""
    if not export.classes:
        return _voc(export, examine_masks(choice, files, tree, workers))
    first = export.classes[0]
    follows_tool = is_background(first) and (first.color or not first.by_order)  # as CVAT's and Labelme's lists do
    if export.reader != "voc" or follows_tool:
        return None
    try:
        masks = examine_masks(choice, files, tree, workers)
    except DataError:
        if first.by_order and not (first.color or is_background(first)):
            raise
        return None
    return masks if masks.has_unused_list else None  # VOC's reader would number the list from 0


def _voc(export: Findings, masks: Findings) -> Findings:
    """Takes the classes from the masks, for PASCAL VOC folders without a class list.

    VOC's reader knows only ids and colours, so masks in any other encoding are drafted as plain masks.
    """
    if masks.has_open_masks or not isinstance(masks.layout, Mapping):
        return masks
    if masks.layout["encoding"] not in ("index", "color"):
        return masks
    return export._replace(classes=list(map(_as_in_voc, masks.classes)), remarks=masks.remarks)


def _as_in_voc(found: ListedClass) -> ListedClass:
    unpainted = not any(found.color) if found.color else found.id == 0
    return found._replace(name="background") if unpainted else found
