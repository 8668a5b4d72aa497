"""Options that several commands take, each with one name and one meaning."""

from __future__ import annotations

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from labelmerge.errors import UsageError


class IdsChoice(StrEnum):
    train = "train"
    native = "native"


class ImagesChoice(StrEnum):
    link = "link"
    copy = "copy"
    none = "none"


class ImageFormatChoice(StrEnum):
    jpg = "jpg"
    png = "png"
    webp = "webp"


class MismatchChoice(StrEnum):
    error = "error"
    skip = "skip"


class ResolveChoice(StrEnum):
    context = "context"
    default = "default"
    ignore = "ignore"


_POLICY = "a name from `labelmerge policy list`, or the path of a policy file"
_SRC = Option("--src", metavar="NAME", help=f"The dataset's labels: {_POLICY}.")
_DST = Option("--dst", metavar="NAME", help=f"The target: {_POLICY}.")
_RUNNING = "Running"
_VEDAI = "VEDAI"

Src = Annotated[str, _SRC]
OptionalSrc = Annotated[str | None, _SRC]
Dst = Annotated[str, _DST]
OptionalDst = Annotated[str | None, _DST]
Root = Annotated[
    list[Path] | None,
    Option(
        "--root",
        help="The dataset's folder or zip; repeat it for a second one. Default: $<SRC>_DATASET, then this folder.",
    ),
]
Split = Annotated[
    list[str] | None,
    Option("--split", metavar="NAME", help="train, val or test; repeatable. Default: all with real labels."),
]
Ids = Annotated[
    IdsChoice, Option("--ids", help="train: contiguous, 255 ignored. native: the target's official numbers.")
]
Relabel = Annotated[
    list[Path] | None, Option("--relabel", help="Instance relabels: a file, a folder or a zip; repeatable.")
]
OnMismatch = Annotated[
    MismatchChoice, Option("--on-mismatch", help="What to do with a relabel whose old class or box does not fit.")
]
Resolve = Annotated[
    ResolveChoice,
    Option("--resolve", help="Curbs, bike lanes, manholes and tracks: decide by neighbours, by default, or ignore."),
]
FORMATS_HELP = (
    "Any of semantic, panoptic, instances, sets, cityscapes, color, parquet, yolo-obb, dota, boxes, by commas."
)
Images = Annotated[ImagesChoice, Option("--images", help="What to do with the photographs. From a zip, link copies.")]
ImageFormat = Annotated[ImageFormatChoice | None, Option("--image-format", help="Give all images this format.")]
MaxSize = Annotated[
    int | None, Option("--max-size", min=1, metavar="PIXELS", help="Scale frames down to this longer side.")
]
Json = Annotated[Path | None, Option("--json", dir_okay=False, help="Write the result as JSON.")]
Html = Annotated[Path | None, Option("--html", dir_okay=False, help="Write a report that works offline.")]

Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace what labelmerge wrote there before.", rich_help_panel=_RUNNING)
]
SkipBad = Annotated[bool, Option("--skip-bad", help="Leave bad frames out, and record them.", rich_help_panel=_RUNNING)]
Workers = Annotated[
    int | None,
    Option("--workers", min=1, metavar="N", help="Processes. Default: the usable cores.", rich_help_panel=_RUNNING),
]
Scheduler = Annotated[
    str | None,
    Option("--scheduler", metavar="ADDRESS", help="Run on a Dask cluster's workers.", rich_help_panel=_RUNNING),
]

Fold = Annotated[int | None, Option("--fold", min=1, max=10, help="One of the ten folds.", rich_help_panel=_VEDAI)]
Band = Annotated[str | None, Option("--band", metavar="co|ir", help="Colour or infrared.", rich_help_panel=_VEDAI)]
Resolution = Annotated[
    int | None, Option("--resolution", metavar="512|1024", help="The image size.", rich_help_panel=_VEDAI)
]


def source_options(**given: Any) -> dict[str, Any]:
    """The source's own options, as far as they were given."""
    return {name: value for name, value in given.items() if value is not None}


def chosen_dataset(path: Path | None, src: str | None, root: list[Path] | None) -> tuple[Path | str, list[Path] | None]:
    """What to open, and its roots. Beside --src, a path can only be the root."""
    if src:
        return src, [path, *(root or ())] if path else root
    if not path:
        raise UsageError("name a converted folder or a recipe, or give --src and --root")
    if not path.exists():
        raise UsageError(f"{path}: no such file or folder. For a download, give --src and --root.")
    return path, root
