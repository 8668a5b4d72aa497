"""Frames as one picture: image, source labels and target labels side by side, above a legend."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

from labelmerge.core.frame import UNDECIDED, Frame, Segment
from labelmerge.errors import UsageError
from labelmerge.jobs.show import ShownFrame, changed_segments
from labelmerge.policy.names import name_key, short_name
from labelmerge.report.contact_sheet import Tile, contact_sheet
from labelmerge.report.picture import (
    IGNORED,
    MARK,
    MODEL_MARK,
    OUTLINE,
    Color,
    draw_labels,
    load_photo,
    source_colors,
    target_colors,
    target_instances,
)
from labelmerge.transforms.complete import is_model_labelled
from labelmerge.transforms.resize import shrunk_size

ONE_FRAME_SIDE, SHEET_SIDE, LEAST_SIDE = 900, 560, 320
MAX_PIXELS = 150_000_000
_MARGIN, _ROW, _SWATCH, _INK = 10, 24, 16, "#1c1e21"


class LegendEntry(NamedTuple):
    changed: bool
    by_model: bool
    label: str
    label_color: Color
    target: str
    target_color: Color


def draw_sheet(shown: Sequence[ShownFrame], longest: int | None = None, target: bool = True) -> Image.Image:
    """A row per frame, each picture at most `longest` pixels a side. Without `target`, the source's labels alone."""
    longest = longest or (ONE_FRAME_SIDE if len(shown) == 1 else SHEET_SIDE)
    sizes = [shrunk_size(item.frame.size, longest) for item in shown]
    cell = max(min(LEAST_SIDE, longest), *(width for width, _ in sizes)), max(height for _, height in sizes)
    photos = any(item.frame.ref.image for item in shown)
    columns = photos + 1 + target
    if len(shown) * columns * math.prod(cell) > MAX_PIXELS:
        raise UsageError(f"the sheet would have over {MAX_PIXELS:,} pixels. Lower --frames or --max-size.")
    sections = {
        f"{item.frame.ref.key}   {item.frame.ref.split}, {item.frame.size[0]}x{item.frame.size[1]}": _tiles(
            item, cell, photos, target
        )
        for item in shown
    }
    space = shown[0].projection.target
    title = ", ".join(dict.fromkeys(item.source for item in shown))
    if target:
        title += f" to {space.name}, {space.ids} ids"
    sheet = contact_sheet(title, sections, columns, cell)
    legend = _draw_legend(legend_entries(shown), sheet.width, target)
    whole = Image.new("RGB", (sheet.width, sheet.height + legend.height))
    whole.paste(sheet)
    whole.paste(legend, (0, sheet.height))
    return whole


def legend_entries(shown: Sequence[ShownFrame]) -> list[LegendEntry]:
    """Each way that a source label went: the changed ones first, then by area."""
    pixels = Counter[LegendEntry]()
    for _, projection, frame, _ in shown:
        changed, colors = set(changed_segments(frame, projection)), target_colors(frame)
        for index, (segment, route) in enumerate(zip(frame.segments, frame.routes, strict=True)):
            label = projection.source.by_id[segment.label]
            name = route.category.name if route.category else "only a set" if route.candidates else "ignored"
            by_model = is_model_labelled(segment, route, projection)
            is_changed = index in changed or by_model
            name += f" ({_cause(segment, by_model)})" if is_changed else ""
            entry = LegendEntry(
                is_changed and segment.completed != UNDECIDED,
                by_model and bool(route.category),
                label.name,
                label.color,
                name,
                colors[index],
            )
            pixels[entry] += frame.areas[index]
    return sorted(+pixels, key=lambda entry: (not entry.changed, -pixels[entry]))


def _cause(segment: Segment, by_model: bool) -> str:
    if by_model:
        return "model unsure" if segment.completed == UNDECIDED else "model"
    return "relabel" if segment.relabel else "ego rule" if segment.may_be_ego else "split rule"


def _tiles(item: ShownFrame, cell: tuple[int, int], photos: bool, target: bool) -> list[Tile]:
    source, projection, frame, completed_earlier = item
    scale = min(room / side for room, side in zip(cell, frame.size, strict=True))
    size = max(1, round(frame.size[0] * scale)), max(1, round(frame.size[1] * scale))
    pairs = enumerate(zip(frame.segments, frame.routes, strict=True))
    by_model = [index for index, pair in pairs if is_model_labelled(*pair, projection)]
    changed = [index for index in changed_segments(frame, projection) if index not in by_model]
    by_model = [index for index in by_model if frame.routes[index].category]
    colors = source_colors(frame, projection.source)
    tiles = []
    if photo := load_photo(frame, size):
        tiles.append(Tile(_with_boxes(photo, frame, colors), "image"))
    elif photos:
        tiles.append(Tile(Image.new("RGB", size, "#e9ebee"), "no image"))
    white, labels = [OUTLINE] * len(colors), projection.source.name
    caption = source if source == labels else f"{source}, in the labels of {labels}"
    if completed_earlier:
        caption += ", partly model-labelled"
    tiles.append(Tile(_with_boxes(draw_labels(frame, colors, size, marked=changed), frame, white), caption))
    if target:
        outlined = target_instances(frame)
        picture = draw_labels(frame, target_colors(frame), size, outlined=outlined, marked=changed, by_model=by_model)
        ignored = frame.ignored_pixels / math.prod(frame.size)
        caption = f"{projection.target.name}: {ignored:.1%} ignored"
        if changed:
            caption += f", {len(changed)} changed"
        if share := sum(frame.areas[index] for index in by_model) / math.prod(frame.size):
            caption += f", {share:.2%} model-labelled"
        tiles.append(Tile(picture, caption))
    return tiles


def _with_boxes(picture: Image.Image, frame: Frame, colors: Sequence[Color]) -> Image.Image:
    """Oriented boxes in full, since they may overlap, each with a stroke that points from its front."""
    draw, scale = ImageDraw.Draw(picture), picture.width / frame.size[0]
    for segment, color in zip(frame.segments, colors, strict=True):
        if segment.box:
            box = segment.box.scaled(scale, scale)
            draw.polygon(box.corners, outline=color)
            reaches = box.size[0] / 2, box.size[0] / 2 + 6
            x, y = box.centre
            draw.line([(x + r * math.cos(box.heading), y + r * math.sin(box.heading)) for r in reaches], color)
    return picture


def _draw_legend(entries: Sequence[LegendEntry], width: int, target: bool) -> Image.Image:
    font = ImageFont.load_default(14)
    marks = {entry: MODEL_MARK if entry.by_model else MARK if entry.changed else None for entry in entries}
    rows = {_legend_row(entry, target): mark for entry, mark in marks.items()}
    step = max(sum(_SWATCH + 14 + font.getlength(text) for _, text in row) for row in rows) + 14
    length = math.ceil(len(rows) / max(1, int((width - _MARGIN) // step)))
    legend = Image.new("RGB", (width, (length + 1) * _ROW + 2 * _MARGIN), "white")
    draw = ImageDraw.Draw(legend)
    note = "White edge: an instance."
    if MARK in marks.values():
        note += " Yellow halo: changed."
    if MODEL_MARK in marks.values():
        note += " Cyan edge: model-labelled."
    draw.text((_MARGIN, _MARGIN), note, _INK, font)
    for number, (row, mark) in enumerate(rows.items()):
        x, y = _MARGIN + number // length * step, _MARGIN + (number % length + 1) * _ROW
        for color, text in row:
            if mark:
                draw.rectangle((x - 3, y - 3, x + _SWATCH + 3, y + _SWATCH + 3), mark, IGNORED)
            draw.rectangle((x, y, x + _SWATCH, y + _SWATCH), color, None if mark else "#888")
            draw.text((x + _SWATCH + 7, y), text, _INK, font)
            x += _SWATCH + 14 + font.getlength(text)
    return legend


def _legend_row(entry: LegendEntry, target: bool) -> tuple[tuple[Color, str], ...]:
    """The swatches and texts of an entry.

    Labels that keep their name and colour go by the class's name, so that a mix lists `road` once.
    """
    alike = (
        name_key(short_name(entry.label)) == name_key(short_name(entry.target))
        and math.dist(entry.label_color, entry.target_color) < 16
    )
    if not target:
        return ((entry.label_color, entry.label),)
    if alike:
        return ((entry.target_color, entry.target),)
    return (entry.label_color, f"{entry.label} >"), (entry.target_color, entry.target)
