"""Opens every mask, to learn which values occur and by which encoding they are to be read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from labelmerge.encodings.colours import packed, unpacked
from labelmerge.encodings.ids import ids_among
from labelmerge.encodings.pixels import JPEG_SIGNATURE, Pixels, Rgba, decode_pixels, has_colour
from labelmerge.encodings.soft import decode_shades, fills_square, is_smoothed, shades_of
from labelmerge.encodings.strays import MAX_SHARE, MAX_STRAYS, REGION_SIDE
from labelmerge.errors import DataError
from labelmerge.files.file import File
from labelmerge.masks.runs import Array
from labelmerge.policy import IGNORE
from labelmerge.policy.schema import MAX_LABELS
from labelmerge.workers.pool import Failure, Workers, failed

MOST_VALUES = MAX_LABELS // 4
_LARGEST_ID = 65_535
_NOISE = 16
"""How far JPEG moves the level of a flat region."""
_FEW_BLENDS = 8
_LARGE_SIDE = 20
"""JPEG's noise fills no square of this side, since its blocks are smaller."""


class Value(NamedTuple):
    file: File
    """One in which it occurs."""
    colour: int | None = None
    """What an id looks like, if its masks have a palette."""


class Survey(NamedTuple):
    encoding: str | Mapping[str, Any]
    values: Mapping[int, Value]
    """By id or, if `in_colour`, by packed colour."""
    in_colour: bool = False
    remark: str = ""
    """What the user has to be told about the encoding."""
    levels: Mapping[int, int] = {}
    """For a threshold, the packed colour that each id stands for."""


class _Stock(NamedTuple):
    """What one mask holds."""

    pixels: Sequence[tuple[int | None, Rgba]] = ()
    """Each distinct pixel as an id, if the file can be read so, and as it looks. None if there are too many."""
    has_palette: bool = False
    is_soft: bool = False
    strays: frozenset[int] = frozenset()
    """Colours that are so rare in it that the reader of colours takes them for void."""


@dataclass
class _Stocks:
    """What all masks hold."""

    seen: dict[tuple[int | None, Rgba], File] = field(default_factory=dict)
    meant: set[int] = field(default_factory=set)
    """The colours that are more than strays in some mask."""
    in_crisp: set[int] = field(default_factory=set)
    soft: list[File] = field(default_factory=list)
    has_blends: bool = False
    """Whether some mask is beyond doubt soft."""
    has_palette: bool = False
    shares_colours: bool = False
    """Whether some palette shows two ids alike."""

    def add(self, file: File, stock: _Stock) -> None:
        for pixel in stock.pixels:
            self.seen.setdefault(pixel, file)
        colours = {packed(look) for _, look in stock.pixels}
        self.meant |= colours - stock.strays
        self.in_crisp |= set() if stock.is_soft else colours
        self.soft += [file] if stock.is_soft else []
        self.has_blends |= not stock.pixels
        self.has_palette |= stock.has_palette
        self.shares_colours |= len({look for _, look in stock.pixels}) < len(stock.pixels)

    def are_soft(self, count: int) -> bool:
        """A frame full of fences may look smoothed by chance, but it brings no values of its own."""
        return self.has_blends or 5 * len(self.soft) > count or len(self.meant - self.in_crisp) > _FEW_BLENDS


def survey_masks(masks: Sequence[File], workers: Workers, colours_listed: bool, are_objects: bool) -> Survey:
    """Chooses the encoding that fits all masks. Masks that cannot be read are left for the proof to report."""
    stocks, failures = _Stocks(), list[Failure]()
    with closing(workers.map(_stock, masks)) as results:
        for file, stock in zip(masks, results, strict=True):
            if isinstance(stock, Failure):
                failures.append(stock)
                continue
            stocks.add(file, stock)
            if stocks.has_blends:
                break
    if stocks.are_soft(len(masks)):
        return _survey_soft(masks, stocks.soft[-1], workers)
    if not (seen := stocks.seen):
        raise failed(failures[:1])
    looks, has_palette = {look: file for (_, look), file in seen.items()}, stocks.has_palette
    if _are_ids(seen, stocks.shares_colours) and not (has_palette and colours_listed and has_colour(looks)):
        values = {number or 0: Value(file, packed(x) if has_palette else None) for (number, x), file in seen.items()}
        return _limited(_of_objects(values) if are_objects and max(values) >= 1000 else Survey("index", values))
    return _limited(_of_colours(looks, stocks.meant, colours_listed))


def _stock(file: File) -> _Stock:
    def take(data: bytes) -> _Stock:
        if data.startswith(JPEG_SIGNATURE):
            return _Stock(is_soft=True)
        pixels = decode_pixels(data)
        is_soft = pixels.depth <= 8 and is_smoothed(shades_of(pixels))
        if is_soft and len(pixels.values) > MOST_VALUES:
            return _Stock(is_soft=True)
        looks = pixels.rgba()
        return _Stock(
            list(zip(_ids(pixels, looks), looks, strict=True)), bool(pixels.palette), is_soft, _strays(pixels)
        )

    return file.parse(take)


def _ids(pixels: Pixels, looks: list[Rgba]) -> Sequence[int | None]:
    """Returns the id of each of the mask's values."""
    if pixels.depth == 8 and pixels.channels == 1 and not pixels.palette:
        return pixels.values
    try:
        runs, ids = ids_among(pixels, (), {})
    except DataError:
        return [None] * len(looks)
    table = np.zeros(len(looks), np.int64)
    table[pixels.runs.values] = runs.looked_up(ids)
    return [int(number) for number in table]


def _strays(pixels: Pixels) -> frozenset[int]:
    if pixels.channels < 3 or pixels.depth != 8:
        return frozenset()
    areas = pixels.runs.areas(len(pixels.values))
    is_rare = areas < REGION_SIDE**2
    if areas[is_rare].sum() > min(MAX_STRAYS, MAX_SHARE * areas.sum()):
        return frozenset()
    return frozenset(value & 0xFFFFFF for value, rare in zip(pixels.values, is_rare, strict=True) if rare)


def _are_ids(seen: Iterable[tuple[int | None, Rgba]], shares_colours: bool) -> bool:
    """Tells whether the masks have ids that mean the same in all. They do not where each has a palette of its own."""
    pairs = {(number, look[:3]) for number, look in seen}
    numbers, colours = ({pair[side] for pair in pairs} for side in (0, 1))
    return None not in numbers and (shares_colours or len(numbers) == len(colours) == len(pairs))


def _of_objects(values: Mapping[int, Value]) -> Survey:
    """Reads masks that hold the class and the object in one number, as Cityscapes' or KITTI's instances do."""
    base = min((1000, 256), key=lambda base: max(value % base for value in values))
    formula = "value // 1000 or value" if base == 1000 else "value // 256"
    encoding = {"class": formula, "instance": "value >= 1000 and value" if base == 1000 else "value % 256"}
    classes = {value // base or (value if base == 1000 else 0): one for value, one in values.items()}
    return Survey(encoding, classes, remark=f"The values seem to be the class times {base}, plus the object's number.")


def _of_colours(looks: Mapping[Rgba, File], meant: set[int], colours_listed: bool) -> Survey:
    reds = {look[0] for look in looks} - {IGNORE}
    if not colours_listed and len(reds) > 3 and max(reds) < 64 and has_colour(looks):  # no palette is that dark
        remark = "The class seems to be in red. If green and blue number the objects, add `instance: 256 * G + B`."
        return Survey({"class": "R"}, {look[0]: Value(file) for look, file in looks.items()}, remark=remark)
    clear, painted = ({packed(x): file for x, file in looks.items() if (x[3] > 127) == kind} for kind in (False, True))
    if hidden := {packed(look) for look in looks if not look[3]} & painted.keys():
        if len(painted) > 1:
            problem = f"has the colour {unpacked(min(hidden))} both painted and transparent, among other colours"
            raise painted[min(hidden)].error(problem, "layout", "Give the transparent pixels a colour of their own.")
        values = {0: Value(clear[min(hidden)]), 1: Value(painted[min(hidden)])}
        return Survey({"class": "A > 127"}, values, remark="The masks lie in the alpha channel: 1 is what is painted.")
    values = {colour: Value(file) for colour, file in (clear | painted).items()}
    if len(strays := values.keys() - meant) > 3:
        remark = f"{len(strays):,} more colours are only on stray pixels, which are read as void."
        return Survey("color", {colour: values[colour] for colour in meant}, True, remark)
    return Survey("color", values, True)


def _limited(survey: Survey) -> Survey:
    if len(survey.values) > MOST_VALUES:
        problem = f"with the other masks, it has {len(survey.values):,} values, which is too many for classes"
        fix = "If they number objects or depths, give the folder that has the masks of classes."
        raise survey.values[max(survey.values)].file.error(problem, "layout", fix)
    if not survey.in_colour and (odd := [value for value in survey.values if not 0 <= value <= _LARGEST_ID]):
        fix = f"Save the masks with values from 0 to {_LARGEST_ID:,}, and {IGNORE} for void."
        raise survey.values[odd[0]].file.error(f"has the value {odd[0]}", "unknown value", fix)
    return survey


class _Levels(NamedTuple):
    """The colours of one mask with soft edges."""

    areas: dict[int, int]
    """The colours of its regions."""
    thin: list[int]
    """Those that stand out most from its commonest one, in case its shapes are too thin to have a region."""
    is_jpeg: bool


def _survey_soft(masks: Sequence[File], soft: File, workers: Workers) -> Survey:
    areas, files, thin, close, jpeg = Counter[int](), dict[int, File](), dict[int, File](), None, None
    for file, levels in zip(masks, workers.map(_levels, masks), strict=True):
        if not isinstance(levels, Failure):
            areas.update(levels.areas)
            files, thin = dict.fromkeys(levels.areas, file) | files, thin | dict.fromkeys(levels.thin, file)
            close = close or next((file for pair in combinations(levels.areas, 2) if _are_near(*pair)), None)
            jpeg = jpeg or (file if levels.is_jpeg else None)
    colours = [colour for colour, _ in areas.most_common()]
    colours = colours if close else _distinct(colours)
    if not colours:
        raise soft.error("cannot be read as a mask", "unreadable", "Replace it.")
    if len(colours) < 3:
        colours += _further_hues(colours, thin)
    if jpeg and (close or len(colours) < 2):
        problem = "is a JPEG whose classes lie so close that its compression has mixed them"
        raise (close or jpeg).error(problem, "unreadable", "Export the masks again, as PNG.")
    values = {colour: Value((thin | files)[colour]) for colour in colours}
    return _limited(_by_threshold(values, f"such as {soft.name} {'are JPEGs' if jpeg else 'have soft edges'}"))


def _by_threshold(values: Mapping[int, Value], cause: str) -> Survey:
    """Chooses a threshold for two classes of which one is dark, and else the nearest colour."""
    levels = sorted(values, key=_brightness)
    dark, bright = _brightness(levels[0]), _brightness(levels[-1])
    if len(levels) != 2 or 2 * dark >= bright:
        remark = f"Masks {cause}. A pixel gets the label whose colour is near its own, and blends are void."
        return Survey("soft-color", values, True, remark)
    middle = threshold_between(levels)
    remark = f"Masks {cause}, so they are read by a threshold: a value > {middle} is {bright}, any other {dark}."
    by_id = {number: values[colour] for number, colour in enumerate(levels)}
    return Survey({"threshold": middle}, by_id, False, remark, dict(enumerate(levels)))


def threshold_between(colours: Iterable[int]) -> int:
    """Returns the brightness halfway between two colours, or 0 for none."""
    return sum(map(_brightness, colours)) // 2


def _levels(file: File) -> _Levels:
    data = file.read_bytes()
    with file.blamed():
        runs, channels = shades = decode_shades(data)
    colours, areas = list(map(packed, channels.tolist())), runs.areas(len(channels))
    is_jpeg, indexes = data.startswith(JPEG_SIGNATURE), runs.to_array(dtype=np.int32)
    is_level = (areas >= 64) & (not is_jpeg and not is_smoothed(shades))
    is_level[indexes[fills_square(indexes, REGION_SIDE)]] = True
    is_level[areas.argmax()] = True
    found: dict[int, int] = {}
    has_noise = is_jpeg or len(colours) > 2 * _NOISE
    for index in sorted(np.flatnonzero(is_level), key=lambda index: -areas[index]):
        is_noise = has_noise and any(_are_near(colours[index], other) for other in found)
        if not is_noise or (areas[index] >= _LARGE_SIDE**2 and _fills_large_square(indexes == index)):
            found[colours[index]] = int(areas[index])
    return _Levels(found, [colours[index] for index in _standing_out(channels, areas)], is_jpeg)


def _standing_out(channels: Array, areas: Array) -> Iterator[int]:
    """Yields, for each hue, the colour that differs most from the commonest one."""
    steps = np.abs(channels - channels[areas.argmax()])
    distances = steps.max(axis=1)
    hues = np.where(distances > 4 * _NOISE, (2 * steps > distances[:, None]) @ [1, 2, 4], 0)
    for hue in np.flatnonzero(np.bincount(hues, areas)[1:] >= REGION_SIDE**2) + 1:
        if (distances[index := np.argmax(distances * (hues == hue))]) > 8 * _NOISE or hue == 7:
            yield int(index)


def _fills_large_square(marks: Array) -> bool:
    return bool((fills_square(marks, _LARGE_SIDE) & marks).any())


def _brightness(colour: int) -> int:
    return max(unpacked(colour))


def _are_near(one: int, other: int) -> bool:
    return all(abs(a - b) <= _NOISE for a, b in zip(unpacked(one), unpacked(other), strict=True))


def _distinct(colours: Iterable[int]) -> list[int]:
    """Drops each colour that is near an earlier one."""
    kept: list[int] = []
    for colour in colours:
        kept += [] if any(_are_near(colour, other) for other in kept) else [colour]
    return kept


def _further_hues(levels: Sequence[int], colours: Iterable[int]) -> list[int]:
    """Returns the strongest of the colours that differ from the first level in a direction that no other level has."""
    steps = {colour: np.subtract(unpacked(colour), unpacked(levels[0])) for colour in (*levels[1:], *colours)}
    kept: dict[int, Array] = {}
    for colour in sorted(steps, key=lambda colour: (colour not in levels, -np.abs(steps[colour]).sum())):
        direction = steps[colour] / (np.linalg.norm(steps[colour]) or 1)
        if direction.any() and all(direction @ other < 0.8 for other in kept.values()):
            kept[colour] = direction
    return [colour for colour in kept if colour not in levels]
