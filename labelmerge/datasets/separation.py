"""Keeps the photographs of one dataset's val and test frames out of its train frames. `mixing` does so for a recipe."""

from __future__ import annotations

from dataclasses import replace

from msgspec import structs

from labelmerge.copies.finder import CopyFinder
from labelmerge.core.leaks import LEAK_NOTE, Leak
from labelmerge.datasets.pipeline import Part
from labelmerge.errors import DataError
from labelmerge.transforms.relabel_plan import count_relabels


def without_leaks(part: Part, finder: CopyFinder) -> Part:
    """Leaves out each train frame that has a copy in val or test, whether those splits were chosen or not."""
    scored = {ref.image: ref for ref in (*part.refs, *part.others) if ref.split != "train" and ref.image}
    train = {ref.key: ref.image for ref in part.refs if ref.split == "train" and ref.image}
    if not (copies := finder.copies(list(train.values()), list(scored))):
        return part
    leaked = {key: scored[copies[image]] for key, image in train.items() if image in copies}
    leaks = [Leak(ref, leaked[ref.key], "photograph") for ref in part.refs if ref.key in leaked]
    if not (refs := [ref for ref in part.refs if ref.key not in leaked]):
        problem = f"is also the {leaks[0].other.split} frame {leaks[0].other.key}, and so no train frame is left"
        raise DataError(
            problem, file=leaks[0].frame.image, kind="duplicate", fix="`labelmerge audit` lists the copies."
        )
    info = structs.replace(part.info, notes=part.info.notes | {LEAK_NOTE: len(leaks)}, relabelled=count_relabels(refs))
    return replace(part, refs=refs, info=info, others=[*part.others, *(leak.frame for leak in leaks)], leaks=leaks)
