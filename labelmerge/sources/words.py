"""Guesses what an image is from the words in its path. Callers use it only where the pixels do not decide."""

from __future__ import annotations

import re
from functools import lru_cache

from labelmerge.files.patterns import IMAGE_EXTENSIONS
from labelmerge.policy import load_policy
from labelmerge.policy.names import name_words

_NO_WORDS = re.compile(rf"\{{[^{{}}]*\}}|\.({'|'.join(IMAGE_EXTENSIONS)})$", re.IGNORECASE)
_MASKS = re.compile(r".*(mask|label|annot|truth).*|(sem|seg).*|gts?|ann?s?|lbls?|lab|targets?|manual|binary|class(es)?")
_PHOTOGRAPHS = re.compile(
    r"images?|imgs?|photos?|pics?|pictures?|rgb|jpe?gs?|frames?|camera|leftimg|sat|raw|orig(inal)?s?"
)
_OBJECTS = re.compile(r"ins|inst|instances?(ids?)?|objects?|pan|panoptic")
_OTHER_MAPS = re.compile(
    r"depths?|disp(arity)?|flow|normals?|edges?|bound(ary|aries)|contours?|weights?|scribbles?|fov|roi|pred.*|results?"
    r"|out|outputs?|infer.*|pseudo|vi[sz]|visual.*|overlays?|previews?|old|backup|bak"
    r"|curvatures?|trimaps?|canny|sobel|skeletons?|heatmaps?|cutouts?|blend(ed)?|overlaid"
)
_EDGES = re.compile(r"edges?|bound(ary|aries)")
_INFRARED = re.compile(r"[nt]?ir|lwir|infrared|thermal|th?")
_CAMERAS = re.compile(r"left|right|front|rear|back|cent(er|re)|side|top|cam.*|[fbrm]v[lr]?")
_VIEWS = re.compile(rf"{_CAMERAS.pattern}|flip.*|mirror.*|aug.*|rot.*|crop.*|blur.*|noise|copy|day|night|[a-z]")
_CUT_FROM_VIDEO = re.compile(r"vid(eo)?|clip|scene|shot|thumb|ezgif|capture|mp|avi")
_DRIVE = re.compile(r"(drive|seq(uence)?|clip|vid(eo)?|scene|route|trip|town|city)( (\d+|[a-z]))?")
_CLASSES = re.compile(r"(lane|line|drivable|freespace|crack|marking|obstacle|vehicle|pedestrian)s?|background")
"""Common names of classes that `street` has under other names, or not at all."""
_FIGURES = re.compile(r"docs?|assets|fig(ure)?s|plots|readme|screenshots")
_EXAMPLES = re.compile(r"(demo|example|sample|tutorial|notebook|resource|illustration|teaser)s?|media|static|github")
_DISCARDS = re.compile(r"discard(s|ed)?|rejected|excluded?|unused|deleted|removed")
_OUTPUTS = re.compile(r"results?|out|outputs?")
_MEASURES = re.compile(r"depths?|disp(arity)?|flow|normals?|contours?")
_FORMS = re.compile(
    r"colou?r.*|ids?|index(ed)?|gr[ae]y|bin|png|maps?|ground|fine|coarse|train|l|machine|human|watershed|st|nd|rd"
)
_SERIAL = re.compile(r"[1-9]\d{5}|[0-9a-f]{8}-[0-9a-f]{4}|(?=\d*[a-f])[0-9a-f]{16}")
"""Matches a long number or a hash. No labelled video has enough frames for the number to be a frame's."""


def words(text: str) -> list[str]:
    """Returns the words of a path or a pattern, in lower case and without its fields and its extension."""
    return name_words(_NO_WORDS.sub(" ", text))


def names_masks(path: str) -> bool:
    """Tells whether a path names masks.

    The file's name counts, and so does the innermost folder that mentions masks or photographs.

    A word such as `img` in the file's name says nothing, since masks are often named like their photographs.
    """
    *folders, name = path.split("/")
    named_folders = (x for x in reversed(folders) if _mentions(_MASKS, x) or _mentions(_PHOTOGRAPHS, x))
    folder = next(named_folders, "")
    # People call masks images, but never photos.
    return _mentions(_MASKS, name) or (_mentions(_MASKS, folder) and "photos" not in words(folder))


def names_photographs(path: str) -> bool:
    return _mentions(_PHOTOGRAPHS, path) and not names_masks(path)


def names_only_photographs(folder: str) -> bool:
    """Tells whether a name has only words for photographs: `JPEGImages` does, and `images_with_boxes` does not."""
    return bool(said := words(folder)) and all(map(_PHOTOGRAPHS.fullmatch, said))


def names_classes(path: str) -> bool:
    """Tells whether a path calls its masks semantic. Other masks beside them may then number objects."""
    return "semantic" in words(path)


def names_objects(path: str) -> bool:
    return _mentions(_OBJECTS, path)


def names_other_maps(path: str) -> bool:
    """Tells whether a path names depth maps, predictions, previews or the like."""
    return _mentions(_OTHER_MAPS, path)


def names_edges_of_class(path: str) -> bool:
    """Tells whether a path names the edges of a class. `road_edge` may be a class of its own, unlike `edges`."""
    return _mentions(_EDGES, path) and names_class(path)


def names_figures(path: str) -> bool:
    """Tells whether a picture lies in a folder for the figures of a README or a paper."""
    return _mentions(_FIGURES, path.rpartition("/")[0])


def names_example(path: str) -> bool:
    """Tells whether a path names an example: `demo/mask.png` and `example_mask.png` do, and `sample_01` does not."""
    return any(len(said := telling(part)) == 1 and _EXAMPLES.fullmatch(said[0]) for part in path.split("/"))


def names_discards(path: str) -> bool:
    """Tells whether a picture lies in a folder of frames that their owner has sorted out, such as `unused_masks`."""
    return any(len(said := telling(x)) == 1 and _DISCARDS.fullmatch(said[0]) for x in path.split("/")[:-1])


def may_name_labels(path: str, has_two_values: bool) -> bool:
    """Tells whether a name for other maps is one that people also give to labels, such as `output` or `edges`."""
    kinds = (_OUTPUTS, _EDGES, _OBJECTS, _MEASURES) if has_two_values else (_OUTPUTS,)
    others = [word for word in words(path) if _OTHER_MAPS.fullmatch(word) or _OBJECTS.fullmatch(word)]
    return bool(others) and all(any(kind.fullmatch(word) for kind in kinds) for word in others)


def names_infrared(path: str) -> bool:
    return _mentions(_INFRARED, path)


def names_camera(text: str) -> bool:
    return _mentions(_CAMERAS, text)


def names_only_a_drive(name: str) -> bool:
    """Tells whether a name only counts a drive: `drive_2` does, and `drive_2_fixed` does not."""
    return bool(_DRIVE.fullmatch(" ".join(words(name))))


def names_view(text: str) -> bool:
    """Tells whether a text names a camera, or an altered copy of a frame."""
    return _mentions(_VIEWS, text) and not names_class(text)


def names_class(text: str) -> bool:
    street = load_policy("street")
    return _mentions(_CLASSES, text) or any(street.find(x) or street.find(x.removesuffix("s")) for x in words(text))


def is_usual_for_frames(word: str) -> bool:
    """Tells whether a word is common in the names of frames from any video or camera."""
    return is_kind(word) or any(kind.fullmatch(word) for kind in (_VIEWS, _CUT_FROM_VIDEO))


@lru_cache(maxsize=4096)
def is_kind(word: str) -> bool:
    """Tells whether a word says what kind of file this is, as opposed to which frame, batch or class."""
    return any(kind.fullmatch(word) for kind in (_MASKS, _PHOTOGRAPHS, _OBJECTS, _OTHER_MAPS, _FORMS))


def names_kind(text: str) -> bool:
    return any(map(is_kind, words(text)))


def telling(text: str) -> tuple[str, ...]:
    """Returns the words that do not name a kind of file, such as `road` and `03` for Labels_road03."""
    return tuple(word for word in words(text) if not is_kind(word))


def _mentions(kind: re.Pattern[str], text: str) -> bool:
    return any(map(kind.fullmatch, words(text)))


def has_serial(name: str) -> bool:
    """Tells whether a name has a time, a serial number or a hash, so that no other photograph is likely to have it."""
    return bool(_SERIAL.search(name))


def is_counted(name: str) -> bool:
    """Tells whether a name is merely numbered, like frame_000012 or left_7, rather than likely to be unique."""
    return not has_serial(name) and all(is_usual_for_frames(word) for word in words(name) if not word.isdecimal())
