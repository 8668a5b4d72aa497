"""Writers shared by every dataset."""

import json
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from labels import LABELS
from PIL import Image
from shapes import Point, Scene, paint, photograph

Json = dict[str, Any]
NEW_CLASSES = {"pickup": [40, 0, 100], "van": [0, 40, 120], "autorickshaw": [0, 0, 137]}


def prepared(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def save_json(path: Path, content: Json) -> None:
    prepared(path).write_text(json.dumps(content, separators=(",", ":")) + "\n")


def save_mask(path: Path, mask: np.ndarray, dtype: type = np.uint8) -> None:
    image = Image.fromarray(mask.astype(dtype))
    if image.mode == "RGB":
        prepared(path).write_bytes(unfiltered_png(image))
    else:
        image.save(prepared(path), optimize=True)


def unfiltered_png(image: Image.Image) -> bytes:
    """Flat colours compress far better without the row filters that Pillow insists on."""
    rows = np.pad(np.asarray(image).reshape(image.height, -1), ((0, 0), (1, 0)))
    header = struct.pack(">IIBBBBB", *image.size, 8, 2, 0, 0, 0)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(rows.tobytes(), 9), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )


def save_photo(path: Path, scene: Scene) -> None:
    photo = photograph(scene)
    if path.suffix == ".png":
        reduced = photo.quantize(160, Image.Quantize.MAXCOVERAGE, kmeans=2).convert("RGB")
        prepared(path).write_bytes(unfiltered_png(reduced))
    else:
        photo.save(prepared(path), quality=60, optimize=True)


def save_truth(path: Path, scene: Scene, outlines: list[list[Point]]) -> None:
    ids = [LABELS[shape.name].wd2 for shape in scene.shapes]
    save_mask(path, paint(scene.size, zip(outlines, ids, strict=True)))


def save_relabels(path: Path, entries: dict[str, list[Json]]) -> None:
    """Write entries by frame key in the format of the official WildDash 2 relabels."""
    used = {entry["new"] for frame in entries.values() for entry in frame}
    categories = [
        {"name": name, "isthing": 1, "supercategory": "vehicle", "color": colour}
        for name, colour in NEW_CLASSES.items()
        if name in used
    ]
    frames = [{"image_id": key.lower(), "segments_info": found} for key, found in entries.items()]
    save_json(path, {"categories": categories, "annotations": frames})
