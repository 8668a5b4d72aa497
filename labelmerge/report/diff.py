"""Reports on `diff`, with text for the terminal and a picture of the most changed frames."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from labelmerge.core.frame import ProjectedFrame
from labelmerge.core.linked_photographs import FolderPhotographs
from labelmerge.errors import counted, listed
from labelmerge.jobs.diff.frames import class_names
from labelmerge.jobs.diff.result import Balance, Diff, ExampleFrame, FrameChange, Transition
from labelmerge.report.boxes import draw_boxes, target_boxes
from labelmerge.report.contact_sheet import Tile, contact_sheet
from labelmerge.report.numbers import percent
from labelmerge.report.picture import (
    MARK,
    draw_labels,
    photo_if_readable,
    segment_edges,
    target_colors,
    target_instances,
)
from labelmerge.report.terminal import print_table

_MAX_LINES = 10
_CELL = (560, 360)
_DIMMED = 0.35
_RENUMBERED = "whose key has passed to another photograph, which did not change splits"


def print_diff(diff: Diff) -> None:
    if not diff:
        print("No difference.")
        return
    kinds: dict[str, list[str]] = {}
    for key, (old, new) in diff.splits.items():
        kind = f"moved from {old} to {new}" if old and new else f"added to {new}" if new else f"removed from {old}"
        kinds.setdefault(kind, []).append(key)
    renumbered = set(diff.renumbered)
    for key, change in diff.frames.items():
        kind = f"with another {change.what[0]}" if _is_single(change) else "with changed labels"
        kinds.setdefault(_RENUMBERED if key in renumbered else kind, []).append(key)
    for kind, keys in kinds.items():
        print(f"{counted(len(keys), 'frame')} {kind}: {listed(keys, 3)}")
    if not kinds:
        print("The frames and their labels are the same.")
    _print_section("Made differently", diff.settings)
    _print_section("The recipe", diff.recipe)
    _print_section("Pixels that changed class", list(map(_transition, diff.pixels)))
    _print_section("Objects", list(map(_transition, diff.objects)))
    _print_classes(diff)


def _is_single(change: FrameChange) -> bool:
    """Tells whether a frame's only change is its photograph, or its size."""
    return change.what == ["photograph"] or change.what == ["size"]


def _print_section(title: str, lines: Sequence[str]) -> None:
    more = [f"... and {len(lines) - _MAX_LINES:,} more, which --json lists"] if len(lines) > _MAX_LINES else []
    if lines:
        print(f"\n{title}:", *lines[:_MAX_LINES], *more, sep="\n  ")


def _transition(one: Transition) -> str:
    if one.old and one.new:
        return f"{one.old} to {one.new}: {one.count:,}"
    return f"{one.old or one.new}: {one.count:,} {'gone' if one.old else 'new'}"


def _print_classes(diff: Diff) -> None:
    def cells(balance: Balance) -> list[str]:
        return [_plus_and_minus(balance.added, balance.removed), _plus_and_minus(balance.gained, balance.lost)]

    headings = ["Class", ">Pixels, with frames", ">Pixels, relabelled", ">Objects, with frames", ">Objects, relabelled"]
    rows = [[change.name, *cells(change.pixels), *cells(change.objects)] for change in diff.classes]
    if rows:
        print()
        print_table(headings, rows)


def _plus_and_minus(plus: int, minus: int) -> str:
    return " ".join(f"{count:+,}" for count in (plus, -minus) if count)


def draw_changes(diff: Diff) -> Image.Image:
    """Draws each of the most changed frames before and after, and where it has changed."""
    sections = {}
    photographs = [FolderPhotographs(side.folder) for sides in diff.examples[:1] for side in sides]
    for sides in diff.examples:
        old, new = (side.frame for side in sides)
        change = diff.frames[new.ref.key]
        scale = min(_CELL[0] / new.size[0], _CELL[1] / new.size[1])
        size = max(1, round(new.size[0] * scale)), max(1, round(new.size[1] * scale))
        before, after = (_drawn(side, own, size) for side, own in zip(sides, photographs, strict=True))
        lines = [f"{_transition(one)} pixels" for one in change.pixels[:2]]
        lines += [f"objects: {listed(map(_transition, change.objects), 2)}"] if change.objects else []
        marked = _changes_marked(old, new, after, bool(change.pixels))
        for box in change.boxes:
            ImageDraw.Draw(marked).polygon(box.scaled(*size).corners, outline=MARK, width=2)
        where = Tile(marked, "\n".join(lines or ["outlines of objects"]))
        tiles = [Tile(before, f"before, in {old.ref.split}"), Tile(after, f"after, in {new.ref.split}"), where]
        sections[f"{new.ref.key}: {percent(change.share, 2)} of its pixels"] = tiles
    title = "The most changed frames, with the changes in yellow" if sections else "No frame's labels have changed"
    return contact_sheet(title, sections, 3, _CELL)


def _drawn(example: ExampleFrame, photographs: FolderPhotographs, size: tuple[int, int]) -> Image.Image:
    frame, ref = example.frame, example.frame.ref
    image = photographs.checking(ref.image, ref.split, ref.key) if ref.image else None
    photo = photo_if_readable(image, frame.source_size, size)
    picture = draw_labels(frame, target_colors(frame), size, photo=photo, outlined=target_instances(frame))
    return draw_boxes(picture, frame, target_boxes(frame, example.space))


def _changes_marked(old: ProjectedFrame, new: ProjectedFrame, picture: Image.Image, by_class: bool) -> Image.Image:
    """Marks the pixels whose class differs or, if none does, the edges that only one of the frames has."""
    before, after = (frame.runs.resize(*new.size).to_array(dtype=np.int32) for frame in (old, new))
    if by_class:
        differs = (np.array(class_names(old))[:, None] != np.array(class_names(new)))[before, after]
    else:
        differs = segment_edges(before) != segment_edges(after)
    # A change of one pixel must survive the shrinking.
    shrunk = Image.fromarray(differs.astype(np.float32)).resize(picture.size, Image.Resampling.BOX)
    pixels = (np.asarray(picture) * _DIMMED).astype(np.uint8)
    pixels[np.asarray(shrunk) > 0] = MARK
    return Image.fromarray(pixels)
