"""Converts one dataset."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from typing import Unpack

from labelmerge.copies.finder import CopyFinder
from labelmerge.datasets.formats import default_formats
from labelmerge.datasets.options import SourceOptions
from labelmerge.datasets.parts import open_part
from labelmerge.files.addresses import listing_once
from labelmerge.files.inputs import PathLike
from labelmerge.jobs.write.dataset import Written, require_labels, write_dataset
from labelmerge.outputs.registry import format_names
from labelmerge.policy import IdSpace, PolicyLike
from labelmerge.workers.pool import Workers


@listing_once()
def convert(
    src: PolicyLike,
    dst: PolicyLike,
    root: PathLike | Sequence[PathLike] | None = None,
    out: PathLike | None = None,
    *,
    split: str | Iterable[str] | None = None,
    formats: str | Iterable[str] | None = None,
    ids: str = "train",
    images: str = "link",
    image_format: str | None = None,
    max_size: int | None = None,
    overwrite: bool = False,
    skip_bad: bool = False,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool = False,
    **reading: Unpack[SourceOptions],
) -> Written:
    """Converts a dataset, as `labelmerge convert` does. By default it writes masks, boxes or both, like the source."""
    target, pool = IdSpace(dst, ids), Workers(workers, executor, progress)
    asked = () if formats is None else format_names(formats)
    part = open_part(src, root, target, split=split, max_size=max_size, finder=CopyFinder(pool), **reading)
    formats = asked or default_formats([part])
    require_labels([part], formats)
    return write_dataset(
        part.by_origin(),
        f"{part.name}-{target.name}" if out is None else out,
        formats=formats,
        images=images,
        image_format=image_format,
        overwrite=overwrite,
        skip_bad=skip_bad,
        workers=pool,
        inputs=[src, dst, root, *reading.values()],
    )
