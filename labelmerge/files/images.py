"""Decodes photographs for every command, so that each lies exactly under its frame's mask.

Pillow reads all headers, and any format. The usual PNGs and JPEGs have faster decoders.
"""

from __future__ import annotations

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from labelmerge.errors import BucketError, DataError, UsageError, option
from labelmerge.files.file import File
from labelmerge.files.photograph import DrawnOn, drawn_on
from labelmerge.files.plain_size import has_late_metadata, plain_size
from labelmerge.files.resample import CropBox, RgbArray, Size, reach, resample
from labelmerge.masks import MAX_PIXELS, read_header
from labelmerge.masks.chunks import read_chunks, read_stream
from labelmerge.masks.decode import decode_corner

_ORIENTATION_TAG = 0x0112
_QUARTER_TURNS = (5, 6, 7, 8)
_JPEGS = ("JPEG", "MPO")
_NOT_PHOTOGRAPHS = ("EPS", "IPTC", "WMF")
"""The formats that are refused, since Pillow would hand them or their content to another program."""
_JPEG_FRAME_MARKERS = (0xC0, 0xC1, 0xC2)
_JPEG_END = b"\xff\xd9"
_SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    "AVIF": {"quality": 95},
    "JPEG": {"quality": 95},
    "PNG": {"compress_level": 1},
    "WEBP": {"quality": 95},
}
# What the many decoders raise for a damaged file.
_DAMAGE = (OSError, SyntaxError, ValueError, RuntimeError, EOFError, LookupError, TypeError, struct.error)

# Raise glibc's mmap threshold as masks/runs.py does, but to its maximum. Page faults would double the cost of a large
# JPEG.
np.empty((1 << 25) - (1 << 13), np.uint8)


def read_pixels(
    file: File, mask_size: Size | None, size: Size | None = None, box: CropBox | None = None, flip: bool = False
) -> RgbArray:
    """Returns the `box` of a photograph, scaled to `size`.

    The photograph is first turned as its mask is or, without a mask, as a viewer shows it.

    Decoding stops below the box, and a JPEG is decoded at the smallest size that suffices.
    """
    with _decoded(file, mask_size, size, box) as (source, size, box):
        if isinstance(source, np.ndarray) and not flip and box == (0, 0, *size) and source.shape[1::-1] == size:
            return np.ascontiguousarray(source)
        return resample(source, size, box, flip)


def load_image(file: File, mask_size: Size | None, size: Size | None = None) -> Image.Image:
    """Returns the whole photograph as `read_pixels` does, but as a Pillow image without metadata."""
    with _decoded(file, mask_size, size, None) as (source, size, box):
        if box != (0, 0, *size):
            source = resample(source, size, box)
        # A copy, unlike the opened file, forgets its EXIF along with `info`.
        plain = Image.fromarray(source) if isinstance(source, np.ndarray) else source.copy()
    plain.info = {}
    return plain


def load_upright(file: File) -> Image.Image:
    """Returns an image that has no mask, turned as a viewer shows it."""
    return load_image(file, None)


def load_small_grey(file: File, side: int) -> Image.Image:
    """Returns the upright photograph in grey, shrunk by a whole factor so that its longer side is at least `side`."""
    data = file.read_bytes()
    with _opened(file, io.BytesIO(data)) as image:
        turn = 1 if image.format == "TIFF" else orientation(image)
        factor = max(max(image.size) // side, 1)
        image.draft("L", (max(image.width // factor, 1), max(image.height // factor, 1)))
        source = _png_corner(data, image, image.size) if image.format == "PNG" else image
        if isinstance(source, np.ndarray):
            source = Image.fromarray(source)
        elif source.mode.startswith(("I", "F")):  # such as a thermal camera's
            values = np.asarray(source, np.float32)
            source = Image.fromarray((values - values.min()) * (255 / (np.ptp(values) or 1)))
        elif source.mode != "L":
            source = _in_rgb(source)
        small = source.reduce(max(max(source.size) // side, 1)).convert("L")
    small.getexif()[_ORIENTATION_TAG] = turn
    return ImageOps.exif_transpose(small)


def upright_size(file: File) -> Size:
    """Returns the size at which a viewer shows the photograph, from its header."""
    with file.open() as stream, _opened(file, stream) as image:
        return _turned_size(image)


def drawn_size(file: File) -> Size:
    """Returns the size of the photograph as it was shown for labelling. It serves for labels that state no size."""
    if (size := plain_size(file)) and 0 < size[0] * size[1] <= MAX_PIXELS:
        return size
    with file.open() as stream, _opened(file, stream) as image:
        return _turned_size(image) if _was_turned(image, drawn_on(file)) else image.size


def check_image(file: File, mask_size: Size) -> bool:
    """Raises unless the image fits the mask. Returns whether it has a rotation tag, which loaders disagree on."""
    with file.open() as stream, _opened(file, stream) as image:
        _needs_turning(image, mask_size, drawn_on(file))
        return orientation(image) != 1


def verify_image(file: File) -> tuple[Size, bool]:
    """Raises unless the whole file can be decoded. Returns its size as stored, and whether it has a rotation tag."""
    data = file.read_bytes()
    with _opened(file, io.BytesIO(data)) as image:
        found = image.size, orientation(image) != 1
        _check_depth(image)
        if image.format == "PNG":
            read_stream(data)  # The checksums prove it intact, at a fraction of the cost of decoding.
        else:
            image.draft("L", (1, 1))
            image.load()
        return found


def format_of(suffix: str) -> str | None:
    """Returns Pillow's name for the format with this suffix, such as JPEG for `.jpg`."""
    Image.preinit()  # the common formats, without importing all the others
    return Image.EXTENSION.get(suffix) or Image.registered_extensions().get(suffix)


def save_image(image: Image.Image, stream: IO[bytes], suffix: str) -> None:
    """Encodes a photograph with little or no loss, in the format of `suffix`."""
    name = format_of(suffix)
    if name is None or name not in Image.SAVE:
        raise UsageError(f"a photograph cannot be saved as {suffix}. Pass {option('image_format', 'png')}.")
    image.save(stream, name, **_SAVE_OPTIONS.get(name, {}))


def orientation(image: Image.Image) -> int:
    """Returns the EXIF or XMP orientation, from 1 (upright) to 8, of an image that is opened but not yet loaded."""
    # A PNG's own `getexif` decodes all pixels to reach what may follow them.
    header_suffices = image.format == "PNG" and not has_late_metadata(getattr(image, "fp", None))
    exif = Image.Image.getexif(image) if header_suffices else image.getexif()
    value = exif.get(_ORIENTATION_TAG, 1)
    return value if value in range(2, 9) else 1


@contextmanager
def _decoded(
    file: File, mask_size: Size | None, size: Size | None, box: CropBox | None
) -> Iterator[tuple[Image.Image | RgbArray, Size, CropBox]]:
    """Decodes as much of the photograph as is needed to scale `box` to `size`.

    It yields the RGB pixels, the size, and the position of the box in those pixels.
    """
    data = file.read_bytes()
    with _opened(file, io.BytesIO(data)) as image:
        if mask_size is None:
            turn, mask_size = orientation(image) != 1, _turned_size(image)
        else:
            turn = _needs_turning(image, mask_size, drawn_on(file))
        size, box = size or mask_size, box or (0, 0, *mask_size)
        source: Image.Image | RgbArray = image
        if turn:
            source = ImageOps.exif_transpose(image)
        elif image.format in _JPEGS:
            source, box = _reduced_jpeg(data, image, size, box)
        elif image.format == "PNG":
            source = _png_corner(data, image, reach(size, box))
        yield source if isinstance(source, np.ndarray) else _in_rgb(source), size, box


@contextmanager
def _opened(file: File, stream: IO[bytes]) -> Iterator[Image.Image]:
    """Opens an image. Decoding errors, also in the `with` block, become `DataError`s that name the file."""
    try:
        image = Image.open(stream)
        if image.format in _NOT_PHOTOGRAPHS:
            raise UnidentifiedImageError
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        yield image
    except DataError as error:
        raise file.error(error) from None
    except Image.DecompressionBombError:
        raise file.error(f"is past the limit of {MAX_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise file.error("is not an image in a format that Pillow reads" if file.size() else "is empty") from None
    except BucketError:
        raise
    except _DAMAGE as error:
        raise file.error(f"is damaged: {error}. Replace it.") from None


def _check_depth(image: Image.Image) -> None:
    if image.mode.startswith(("I", "F")):  # Pillow would clip it to white
        raise DataError("has more than 8 bits a channel. Convert it to 8 bits.")


def _in_rgb(image: Image.Image) -> Image.Image:
    _check_depth(image)
    image.info.pop("transparency", None)  # it is dropped in any case; Pillow would warn of that
    return image if image.mode == "RGB" else image.convert("RGB")


def _turned_size(image: Image.Image) -> Size:
    # Pillow turns a TIFF by itself.
    turns = image.format != "TIFF" and orientation(image) in _QUARTER_TURNS
    return image.size[::-1] if turns else image.size


def _needs_turning(image: Image.Image, mask_size: Size, rule: DrawnOn | None) -> bool:
    """Tells whether the mask was drawn on the turned image. The sizes decide if they can, or else the tool's rule."""
    if mask_size != image.size and mask_size != _turned_size(image):
        problem = f"is {image.width}x{image.height} but its labels are {mask_size[0]}x{mask_size[1]}"
        raise DataError(problem, fix="Use the photograph that was labelled, or correct the size of the labels.")
    if orientation(image) in _QUARTER_TURNS and image.width != image.height:
        return image.size != mask_size
    return _was_turned(image, rule)


def _was_turned(image: Image.Image, rule: DrawnOn | None) -> bool:
    """Tells whether a tool with this rule showed the image turned. Raises if the rule does not decide that."""
    if (tag := orientation(image)) == 1:
        return False
    if rule == "upright" or (rule == "exif" and _has_usual_tag(image)):
        return True
    if rule == "stored" and image.format != "TIFF":  # Pillow cannot leave a TIFF as it is stored
        return False
    raise DataError(
        f"has EXIF orientation {tag}, and nothing tells whether its mask was drawn before or after that rotation",
        kind="orientation",
        fix="Save the image as it lies under the mask, without the tag. "
        "Or add `drawn_on: upright` or `stored` to the policy's `layout`; for a tool's export, to its `options`.",
    )


def _has_usual_tag(image: Image.Image) -> bool:
    """Tells whether the orientation is in the EXIF of a JPEG or PNG, as opposed to XMP or another format."""
    exif = Image.Exif()
    exif.load(image.info.get("exif", b""))
    return image.format in (*_JPEGS, "PNG") and _ORIENTATION_TAG in exif


def _png_corner(data: bytes, image: Image.Image, size: Size) -> Image.Image | RgbArray:
    """Decodes the top left `size` of a PNG in 8-bit colour that is not interlaced. Others are left to Pillow."""
    header = read_header(data)
    if header.kind not in ("rgb", "rgba") or header.depth != 8 or header.interlaced:
        return image
    width, height = min(size[0], header.width), min(size[1], header.height)
    return decode_corner(_intact_stream(data), header, width, height)[..., :3]


def _intact_stream(data: bytes) -> bytes:
    """Returns a PNG's compressed rows, up to any damage. Inflating raises later if it needs more."""
    parts = []
    with suppress(DataError):
        for name, body in read_chunks(data):
            if name == b"IDAT":
                parts.append(body)
    return b"".join(parts)


def _reduced_jpeg(data: bytes, image: Image.Image, size: Size, box: CropBox) -> tuple[Image.Image | RgbArray, CropBox]:
    """Decodes a JPEG down to the box's bottom, at a half, quarter or eighth of its size if that is enough.

    Returns the image, and the position of the box in it.
    """
    factor = max(int(min((box[2] - box[0]) / size[0], (box[3] - box[1]) / size[1], 8)), 1)
    rows = reach(size, box)[1] + 16  # colour is interpolated from the blocks below
    if rows < image.height:
        data = _with_jpeg_height(data, rows)
    # `jpeg_decode` would not notice a truncated file.
    if factor == 1 and image.mode == "RGB" and data.endswith(_JPEG_END):
        from imagecodecs import jpeg_decode

        return jpeg_decode(data, outcolorspace="RGB"), box
    image = Image.open(io.BytesIO(data))
    width, step = image.width, 1 << factor.bit_length() - 1
    if drafted := image.draft("RGB", (max(width // step, 1), max(image.height // step, 1))):
        scale = drafted[1][2] / width
        box = (box[0] * scale, box[1] * scale, box[2] * scale, box[3] * scale)
    return image, box


def _with_jpeg_height(data: bytes, height: int) -> bytes:
    """Returns the JPEG with another height in its header, so that decoders stop there. An unusual file is unchanged."""
    at = 2
    while data[at : at + 1] == b"\xff" and 0xC0 <= data[at + 1] < 0xFF and not 0xD0 <= data[at + 1] <= 0xDA:
        if data[at + 1] in _JPEG_FRAME_MARKERS:
            return b"".join([data[: at + 5], height.to_bytes(2), memoryview(data)[at + 7 :]])
        at += 2 + int.from_bytes(data[at + 2 : at + 4])
    return data
