"""Names the formats that labelmerge has no reader for, with the export to choose instead."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from labelmerge.core.sampling import evenly_spaced
from labelmerge.errors import DataError
from labelmerge.files.file import File

_FILES_TRIED = 20
_BYTES_READ = 1 << 14
_CVAT = "In CVAT, export as 'CVAT for images 1.1'."
_ROBOFLOW = "In Roboflow, export as 'COCO Segmentation' or as 'Semantic Segmentation Masks'."
_ANY_TOOL = "Export it again as COCO JSON or, from CVAT, as 'CVAT for images 1.1'."
_AS_PNG = "Save each frame's classes as an 8-bit grey PNG."
_DRAW = "Draw them into PNG masks, with the script of the dataset's publisher."
_TEXT_NAME = re.compile(r"[^.]+|.*\.(txt|text|coco|(json|xml)[^.]+)", re.IGNORECASE)
_DOCUMENTS = {
    ".json": re.compile(
        r'\s*[\[{].*"((images|annotations|categories|shapes|objects|labels)"\s*:\s*\[\s*\{|imagePath")', re.DOTALL
    ),
    ".xml": re.compile(r"\s*(<\?xml[^>]*>\s*)?<annotations?[\s>]"),
}
"""Expressions for how the files of annotation tools begin, by the suffix that their readers look for."""


class Format(NamedTuple):
    what: str
    instead: str
    name: str
    """An expression for the end of such a file's name, in lower case."""
    content: str = ""
    """An expression that is found in the first bytes of such a file."""
    has_masks: bool = False
    """Whether the format comes with a mask for each object, which must not be mistaken for a frame's mask."""


FORMATS = (
    Format(
        "a Git LFS pointer",
        "Fetch the files with `git lfs pull`.",
        r"\.(png|jpg|json|tif)",
        r"^version https://git-lfs",
    ),
    Format("a backup of a CVAT task", f"Restore it. {_CVAT}", r"^task\.json", r'"(overlap|segment_size|bug_tracker)"'),
    Format("Datumaro's JSON", _CVAT, r"\.json", r'"dm_format_version"|"categories":\s*\{\s*"label"'),
    Format("the XML of MIT's LabelMe", _CVAT, r"\.xml", r"<annotation>.*<(polygon>\s*<(pt|username)|segm)>", True),
    Format("Open Images' CSV", _ANY_TOOL, r"\.csv", r"^(MaskPath,)?ImageID,(Source|LabelName)", True),
    Format(
        "DOTA's turned boxes",
        "Export or convert them to Ultralytics' OBB format, which Roboflow calls 'YOLOv8 Oriented Bounding Boxes'.",
        r"\.txt",
        r"(?m)^(-?[\d.]+ ){8}[^\W\d][^\n]*$",
    ),
    Format("MOT's tracks of boxes", _CVAT, r"^gt\.txt", r"^\d+,\s*-?\d+,"),
    Format("MOTS's run lengths", "Use the PNGs in its `instances` folder.", r"\.txt", r"^\d+ \d+ \d+ \d+ \d+ [0-o]{8}"),
    Format("V7's Darwin JSON", "In V7, export as COCO.", r"\.json", r'darwin_json|"dataset".*"workview_url"'),
    Format(
        "a Labelbox export",
        "Its masks are links to Labelbox's servers. Download them, and save one PNG for each frame.",
        r"\.(nd)?json",
        r'"data_row"|"Labeled Data"',
    ),
    Format(
        "SuperAnnotate's JSON",
        "Convert it to COCO with its SDK's `export_annotation`.",
        r"\.json",
        r'"metadata".*"instances".*"class(Id|Name)"',
        True,
    ),
    Format(
        "a project of VIA 3",
        "Convert its regions to VIA 2's JSON, or to COCO JSON.",
        r"\.(json|csv)",
        r'"vid_list"|# Exported using VGG Image Annotator',
    ),
    Format(
        "classes of whole images",
        "It needs areas or boxes.",
        r"\.(json|xml)",
        r'\A(?!.*(original_width|<(box|poly|mask|ellipse|points|cuboid|skeleton))).*("type":\s*"choices"|<tag label=)',
    ),
    Format(
        "Colabeler's files",
        "In Colabeler, export as pascal-voc.",
        r"\.(json|xml)",
        r'"outputs".*"labeled"|<doc>.*<outputs>',
    ),
    Format("Edge Impulse's boxes", _ANY_TOOL, r"\.labels", r'"boundingBoxes"'),
    Format("a manifest of SageMaker Ground Truth", _ANY_TOOL, r"\.(manifest|jsonl)", r'"source-ref"'),
    Format("VoTT's JSON", _ANY_TOOL, r"\.json", r'"asset".*"regions"'),
    Format(
        "a Supervisely project of videos, volumes or point clouds",
        "Turn it into a project of images, and download that in Supervisely's format.",
        r"\.json",
        r'\A(?!.*"videorectangle").*"framesCount"|"volumeMeta"|"figures"',
    ),
    Format("Create ML's boxes", _ROBOFLOW, r"\.json", r'"annotations".*"coordinates":\s*\{'),
    Format("Roboflow's boxes or captions", _ROBOFLOW, r"^_annotations\.(csv|txt|\w+\.jsonl)|^annotations\.jsonl"),
    Format("Roboflow's classes of whole images", _ROBOFLOW, r"^_classes\.csv", r"^filename"),
    Format("a table of boxes", _ANY_TOOL, r"\.csv", r"(?i)^[^\n]*x_?min[^\n]*y_?max"),
    Format("Kaggle's table of run lengths", _AS_PNG, r"\.csv", r"^[^\n]*(EncodedPixels|rle_mask)"),
    Format("TuSimple's list of lanes", _DRAW, r"\.json", r'"h_samples"|"lanes":\s*\[\['),
    Format("CULane's list of lanes", "Use its masks, in laneseg_label_w16.", r"\.lines\.txt"),
    Format("shapes on a map", "Draw them into a PNG mask for each tile, as with gdal_rasterize.", r"\.(geojson|shp)"),
    Format("a TFRecord file", _ANY_TOOL, r"\.tfrecords?"),
    Format("a NumPy array", _AS_PNG, r"\.np[yz]"),
    Format("a MATLAB file", _AS_PNG, r"\.mat"),
    Format("a medical volume", "Save each slice and its mask as PNG.", r"\.(nii(\.gz)?|nrrd|mh[ad]|dcm)"),
    Format("a table of images", "Save each photograph and each mask as a file.", r"\.(parquet|arrow)"),
    Format("a drawing in layers", _AS_PNG, r"\.(psd|xcf|ora)"),
    Format("an archive other than zip", "Unpack it.", r"\.(tar|tar\.\w+|tgz|7z|rar)"),
)


def unread_error(files: Collection[File], only_with_masks: bool = False) -> DataError | None:
    """Returns the error that names the first of these formats among the files, if there is any."""
    by_suffix: dict[str, list[File]] = defaultdict(list)
    for file in files:
        by_suffix[file.suffix].append(file)
    for form in (form for form in FORMATS if form.has_masks or not only_with_masks):
        name = re.compile(f"({form.name})$")
        named = ([file for file in some if name.search(file.name.lower())] for some in by_suffix.values())
        for file in (file for some in named for file in evenly_spaced(some, _FILES_TRIED)):
            if not form.content or re.search(form.content, _beginning(file), re.DOTALL):
                return file.error(f"labelmerge does not read {form.what}", "layout", form.instead)
    for path, ending in misnamed_documents({} if only_with_masks else {x.path: x for x in files}):
        fix = f"Rename it to end in {ending}."
        return DataError("seems to hold labels, but is not named as a tool names them", file=path, fix=fix)
    return None


def misnamed_documents(files: Mapping[str, File]) -> Iterator[tuple[str, str]]:
    """Yields the paths of a tool's JSON or XML files that were saved as plain text, each with the suffix it needs."""
    by_folder: dict[str, list[str]] = defaultdict(list)
    for path, file in files.items():
        if _TEXT_NAME.fullmatch(file.name) and file.suffix != ".jsonl":
            by_folder[file.folder].append(path)
    for path in (path for paths in by_folder.values() for path in evenly_spaced(paths, _FILES_TRIED)):
        text = _beginning(files[path])
        yield from ((path, ending) for ending, start in _DOCUMENTS.items() if start.match(text))


def _beginning(file: File) -> str:
    with suppress(DataError):
        return file.head(_BYTES_READ).decode("utf-8-sig", "replace")
    return ""
