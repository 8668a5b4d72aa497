"""Mask AP, by pycocotools."""

from __future__ import annotations

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any, NamedTuple

import msgspec
import numpy as np

from labelmerge.errors import DataError
from labelmerge.masks.runs import check_size
from labelmerge.scoring.classes import Classes, Reading
from labelmerge.scoring.overlaps import Array

Rle = dict[str, Any]


class Object(NamedTuple):
    label: int
    """The id of its class, as the file has it."""
    rle: Rle
    crowd: bool = False
    score: float | None = None


class ClassAp(msgspec.Struct):
    name: str
    id: int
    ap: float | None
    ap50: float | None
    ap75: float | None


class InstanceScores(msgspec.Struct):
    """Means over the `n` classes that have an instance in the ground truth."""

    ap: float | None
    ap50: float | None
    ap75: float | None
    ap_small: float | None
    ap_medium: float | None
    ap_large: float | None
    n: int
    classes: list[ClassAp]


def to_rle(segmentation: Any, size: tuple[int, int] | None) -> Rle:
    """Compressed RLE from any of COCO's three forms. pycocotools trusts its input, so this checks it."""
    from pycocotools import mask

    try:
        if isinstance(segmentation, list):
            if size is None:
                raise DataError("has a polygon, but no `images` entry with its width and height")
            check_size(*size)
            polygons = [np.array(polygon, float) for polygon in segmentation]
            if not polygons or not all(_is_polygon(polygon, max(size)) for polygon in polygons):
                raise ValueError
            merged: Rle = mask.merge(mask.frPyObjects([polygon.tolist() for polygon in polygons], size[1], size[0]))
            return merged
        (height, width), counts = map(int, segmentation["size"]), segmentation["counts"]
        check_size(width, height)
        lengths = _run_lengths(counts) if isinstance(counts, str) else np.array(counts, np.int64)
        if lengths.min() < 0 or lengths.max() > width * height or lengths.sum() != width * height:
            raise DataError(f"has a mask whose `counts` do not add up to its size, {width}x{height}")
        rle: Rle = {"size": [height, width], "counts": counts}
        return rle if isinstance(counts, str) else mask.frPyObjects(rle, height, width)
    except DataError:
        raise
    except (TypeError, ValueError, KeyError, IndexError, OverflowError):
        raise DataError("has a `segmentation` that is neither RLE nor polygons. Mask AP needs masks.") from None


def _is_polygon(numbers: Array, side: int) -> bool:
    return numbers.ndim == 1 and len(numbers) >= 6 and len(numbers) % 2 == 0 and bool(abs(numbers).max() <= 4 * side)


def _run_lengths(text: str) -> Array:
    """Five bits to a character, lowest first; from the fourth on, a count is relative to the one two before."""
    digits = np.frombuffer(text.encode("ascii"), np.uint8).astype(np.int64) - 48
    ends = (digits & 32 == 0).nonzero()[0]
    starts = np.concatenate([[0], ends[:-1] + 1])
    sizes = ends + 1 - starts
    if digits.min() < 0 or digits.max() > 63 or sizes.max() > 6 or ends[-1] != len(digits) - 1:
        raise ValueError
    counts: Array = np.add.reduceat((digits & 31) << 5 * (np.arange(len(digits)) - starts.repeat(sizes)), starts)
    counts -= (digits[ends] >> 4 & 1) << 5 * sizes
    counts[1::2], counts[2::2] = counts[1::2].cumsum(), counts[2::2].cumsum()
    return counts


def projected(objects: Sequence[Object], classes: Classes, reading: Reading, is_truth: bool) -> list[Object]:
    """The objects whose class is a thing, labelled with its position. The parts of an ego vehicle become one."""
    from pycocotools import mask

    kept: list[Object] = []
    singles: dict[int, list[Object]] = {}
    for found in objects:
        position, was_thing, _ = reading[found.label]
        if classes.single[position] and is_truth:
            singles.setdefault(position, []).append(found)
        elif classes.thing[position]:
            kept.append(found._replace(label=position, crowd=is_truth and (found.crowd or not was_thing)))
    return kept + [Object(label, mask.merge([part.rle for part in parts])) for label, parts in singles.items()]


def scores(truth: Sequence[list[Object]], pred: Sequence[list[Object]], classes: Classes) -> InstanceScores:
    """From the projected objects of each frame."""
    from pycocotools.cocoeval import COCOeval

    things = classes.thing.nonzero()[0].tolist()
    with redirect_stdout(io.StringIO()):
        evaluator = COCOeval(_coco(truth, things), _coco(pred, things), "segm")
        evaluator.evaluate()
        evaluator.accumulate()
    precision = evaluator.eval["precision"][..., -1]  # IoU threshold x recall x class x area, at 100 detections
    rows = [
        ClassAp(classes.categories[position].name, classes.categories[position].id, *_aps(precision[:, :, index, 0]))
        for index, position in enumerate(things)
    ]
    small, medium, large = (_mean(precision[..., area]) for area in (1, 2, 3))
    return InstanceScores(*_aps(precision[..., 0]), small, medium, large, sum(r.ap is not None for r in rows), rows)


def _coco(frames: Sequence[list[Object]], things: list[int]) -> Any:
    from pycocotools import mask
    from pycocotools.coco import COCO

    objects = ((frame, found) for frame, its_objects in enumerate(frames, 1) for found in its_objects)
    coco = COCO()
    coco.dataset = {
        # The size is only asked for, since every mask is RLE already.
        "images": [{"id": frame, "width": 0, "height": 0} for frame in range(1, len(frames) + 1)],
        "categories": [{"id": position} for position in things],
        "annotations": [
            {
                "id": number,
                "image_id": frame,
                "category_id": found.label,
                "segmentation": found.rle,
                "area": int(mask.area(found.rle)),
                "iscrowd": int(found.crowd),
                "score": 1.0 if found.score is None else found.score,
            }
            for number, (frame, found) in enumerate(objects, 1)
        ],
    }
    coco.createIndex()
    return coco


def _aps(precision: Array) -> tuple[float | None, float | None, float | None]:
    return _mean(precision), _mean(precision[0]), _mean(precision[5])


def _mean(precision: Array) -> float | None:
    known = precision[precision > -1]
    return float(known.mean()) if known.size else None
