"""An audit as one HTML page."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from PIL import Image

from labelmerge.core.frame import ProjectedFrame
from labelmerge.errors import DataError
from labelmerge.jobs.audit_result import Audit, ClassAudit
from labelmerge.report.page import css_color, data_url, write_page
from labelmerge.report.picture import draw_labels, fitted, load_photo, target_colors, target_instances

PICTURE_SIDE = 720
MAX_DUPLICATES = 200


class _Picture(NamedTuple):
    of: ClassAudit
    url: str


def write_audit_page(audit: Audit, path: str | os.PathLike[str]) -> None:
    write_page(
        path,
        "audit.html",
        charts=True,
        audit=audit,
        chart_data=_chart_data(audit),
        pictures=list(_pictures(audit)),
        max_duplicates=MAX_DUPLICATES,
    )


def _chart_data(audit: Audit) -> dict[str, Any]:
    classes = [
        {"name": c.name, "color": css_color(c.color), "sizes": c.sizes, "bySource": c.by_source} for c in audit.classes
    ]
    flow = [
        {"source": f.source, "label": f.label, "color": css_color(f.color), "target": f.target, "pixels": f.pixels}
        for f in audit.flow
    ]
    return {"sources": audit.sources, "classes": classes, "flow": flow, "sizeEdges": audit.size_edges}


def _pictures(audit: Audit) -> Iterator[_Picture]:
    for rare in sorted(audit.classes, key=lambda found: found.pixels):
        if rare.example:
            frame = audit.example_frames[rare.example.key]
            size = fitted(frame.size, PICTURE_SIDE)
            photo = _photo(frame, size)
            marked = [index for index, route in enumerate(frame.routes) if route.value == rare.id]
            outlined = target_instances(frame)
            picture = draw_labels(frame, target_colors(frame), size, photo=photo, outlined=outlined, marked=marked)
            yield _Picture(rare, data_url(picture, photo=photo is not None))


def _photo(frame: ProjectedFrame, size: tuple[int, int]) -> Image.Image | None:
    try:
        return load_photo(frame, size)
    except DataError:  # an audit is about labels; `check` reports bad images
        return None
