"""Decides which classes a pixel may be if nobody painted it in an annotation tool."""

from __future__ import annotations

from dataclasses import replace

from labelmerge.policy.coverage import partly_covered
from labelmerge.policy.meanings import resolve
from labelmerge.policy.schema import IGNORE
from labelmerge.policy.taxonomy import UNPAINTED, Label, Taxonomy

TOOL_LAYOUTS = (
    *("coco-instances", "cvat", "isat", "labelme", "label-studio", "scalabel", "supervisely", "yolo", "voc"),
    *("voc-xml", "kitti-txt", "via", "cityscapes-polygons"),
)
_BOX_DATASETS = ("kitti-object", "bdd100k-boxes", "idd-boxes")
"""The layouts of published datasets that, like a tool's export, leave most pixels unlabelled."""


def is_tool_export(taxonomy: Taxonomy) -> bool:
    return getattr(taxonomy.spec.layout, "reader", taxonomy.spec.layout) in (*TOOL_LAYOUTS, *_BOX_DATASETS)


def complete_labels(taxonomy: Taxonomy, may_lack_shapes: bool = False) -> list[Label]:
    """Returns the labels whose objects are all annotated. Only a tool's export can have other labels.

    What the annotators drew says nothing about an export that `may_lack_shapes`.
    """
    stated = False if may_lack_shapes else taxonomy.spec.exhaustive
    if stated is True or not is_tool_export(taxonomy):
        return list(taxonomy)
    return [resolve(name, taxonomy, taxonomy.spec) for name in stated or ()]


def with_unpainted(taxonomy: Taxonomy) -> Taxonomy:
    """Lets the void label of a tool's export be any class, since annotators skip things.

    With `exhaustive`, it also adds a wide label for unpainted pixels. That label may be any class except those that
    were painted everywhere, and of which the labels cover more than a part.
    """
    spec, parent = taxonomy.spec, taxonomy.parent
    if not is_tool_export(taxonomy) or parent is None:
        if spec.exhaustive:
            raise spec.error(
                "`exhaustive` is for an annotation tool's export, declared `over` a taxonomy", "exhaustive"
            )
        return taxonomy
    void, everything = taxonomy.void, frozenset(label.name for label in parent)
    labels = [replace(x, may_also_hold=everything - x.holds) if x is void else x for x in taxonomy]
    if spec.exhaustive:
        if taken := taxonomy.find(UNPAINTED):
            raise spec.error(f"`exhaustive` needs the name '{UNPAINTED}'. Rename that label.", taken.name)
        complete = [label for label in complete_labels(taxonomy) if label is not void]
        parts = {label for own in partly_covered(taxonomy, complete, parent).values() for label in own}
        rest = everything.difference(*(label.holds for label in complete if label not in parts))
        free = next(
            number for number in (*range(IGNORE - 1, -1, -1), *range(256, 65536)) if number not in taxonomy.by_id
        )
        labels.append(
            Label(
                free, UNPAINTED, IGNORE, void.color, False, void.supercategory, void.means, frozenset(), rest, wide=True
            )
        )
    return replace(taxonomy, labels=tuple(labels))
