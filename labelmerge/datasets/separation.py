"""Keeps the photographs of one dataset's val and test frames out of its train frames. `mixing` does so for a recipe."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from labelmerge.copies.finder import CopyFinder
from labelmerge.core.frame import FrameRef
from labelmerge.core.leaks import NAMESAKE_FIX, Leak, leak_notes
from labelmerge.datasets.namesakes import first_by_mark, upload_marks
from labelmerge.datasets.pipeline import Part
from labelmerge.errors import DataError
from labelmerge.transforms.relabel_plan import count_relabels


def without_leaks(part: Part, finder: CopyFinder) -> Part:
    """Leaves out each train frame that has a copy in val or test, whether those splits were chosen or not."""
    scored = [ref for ref in (*part.refs, *part.others) if ref.split != "train"]
    train = [ref for ref in part.refs if ref.split == "train"]
    leaked = _by_name(part, train, scored) | _by_photograph(train, scored, finder)
    # A script that divides a dataset often resizes it too, and leaves the originals lying beside the splits.
    apart = apart_from_splits([*train, *scored]) if scored else []
    loose = [ref for ref in apart if ref.split == "train" and ref.key not in leaked]
    if not (leaked := leaked | _by_photograph(loose, scored, finder, altered=True)):
        return part
    leaks = [leaked[ref.key] for ref in train if ref.key in leaked]
    if not (refs := [ref for ref in part.refs if ref.key not in leaked]):
        first = leaks[0]
        problem = f"is also the {first.other.split} frame {first.other.key}, and so no train frame is left"
        fix = "`labelmerge audit` lists the copies" + (f"; {NAMESAKE_FIX}." if first.same == "name" else ".")
        raise DataError(problem, file=first.frame.image or first.frame.file, kind="duplicate", fix=fix)
    info = structs.replace(part.info, notes=part.info.notes | leak_notes(leaks), relabelled=count_relabels(refs))
    return replace(part, refs=refs, info=info, others=[*part.others, *(leak.frame for leak in leaks)], leaks=leaks)


def apart_from_splits(refs: Sequence[FrameRef]) -> list[FrameRef]:
    """Returns the frames without a stated split whose photographs do not lie among those of the splits."""
    if not (loose := [ref for ref in refs if not ref.split_is_stated]):
        return []
    homes = {ref.image.folder for ref in refs if ref.image and ref.split_is_stated}
    return [ref for ref in loose if ref.image and ref.image.folder not in homes]


def _by_photograph(
    train: Sequence[FrameRef], scored: Sequence[FrameRef], finder: CopyFinder, altered: bool = False
) -> dict[str, Leak]:
    by_image = {ref.image: ref for ref in scored if ref.image}
    copies = finder.copies([ref.image for ref in train if ref.image], list(by_image), altered)
    return {ref.key: Leak(ref, by_image[copies[ref.image]], "photograph") for ref in train if ref.image in copies}


def _by_name(part: Part, train: Sequence[FrameRef], scored: Sequence[FrameRef]) -> dict[str, Leak]:
    if not (train and scored and (by_mark := first_by_mark(scored, mark := upload_marks(part)))):
        return {}
    return {ref.key: Leak(ref, other, "name") for ref in train if (other := by_mark.get(mark(ref)))}
