"""Defines the options that several commands take, each with one name and one meaning."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

from typer import Context, Option

from labelmerge.cli.help import VEDAI_PANEL
from labelmerge.errors import UsageError

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from labelmerge.datasets.options import SourceOptions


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
_READING = "Reading the source"
_RUNNING = "Running"

Src = Annotated[str, _SRC]
OptionalSrc = Annotated[str | None, _SRC]
Dst = Annotated[str, _DST]
OptionalDst = Annotated[str | None, _DST]
Root = Annotated[
    list[Path] | None,
    Option(
        "--root",
        help="The dataset's folder, zip or s3:// address; repeatable. Default: $<SRC>_DATASET, then this folder.",
    ),
]
Split = Annotated[
    list[str] | None,
    Option("--split", metavar="NAME", help="train, val or test; repeatable. Default: all with real labels."),
]
Ids = Annotated[
    IdsChoice,
    Option("--ids", help="train numbers the classes from 0, with 255 for ignored. native keeps the official numbers."),
]
OptionalIds = Annotated[
    IdsChoice | None, Option("--ids", help="How to number the classes. Default: train, or the folder's or recipe's.")
]
Relabel = Annotated[
    list[Path] | None,
    Option("--relabel", help="Instance relabels: a file, a folder or a zip; repeatable.", rich_help_panel=_READING),
]
RelabelsComplete = Annotated[
    bool,
    Option(
        "--relabels-complete",
        help="State that the relabels name every instance of their classes.",
        rich_help_panel=_READING,
    ),
]
OnMismatch = Annotated[
    MismatchChoice,
    Option("--on-mismatch", help="What to do if a relabel's old class or box does not fit.", rich_help_panel=_READING),
]
Resolve = Annotated[
    ResolveChoice,
    Option(
        "--resolve",
        metavar="HOW",
        help="How to decide curbs, bike lanes, manholes and tracks: context (by their neighbours), default or ignore.",
        rich_help_panel=_READING,
    ),
]
Prefer = Annotated[
    str | None,
    Option(
        "--prefer",
        metavar="KIND",
        help="Which file is right if two masks of a frame disagree, such as labels or instances.",
        rich_help_panel=_READING,
    ),
]
Completions = Annotated[
    Path | None,
    Option(
        "--completions", help="Apply what `labelmerge complete` wrote to the train frames.", rich_help_panel=_READING
    ),
]
FORMATS_HELP = (
    "Any of semantic, panoptic, instances, sets, cityscapes, color, parquet, voc, boxes, yolo-detect, yolo-seg, "
    "yolo-obb and dota, separated by commas."
)
Images = Annotated[
    ImagesChoice,
    Option(
        "--images",
        help="What to do with the photographs. Use copy if the source's may be renamed or replaced later. "
        "Those in a zip or a bucket are copied even with link.",
    ),
]
ImageFormat = Annotated[ImageFormatChoice | None, Option("--image-format", help="Give all images this format.")]
MaxSize = Annotated[
    int | None, Option("--max-size", min=1, metavar="PIXELS", help="Scale frames down to this longer side.")
]
Json = Annotated[Path | None, Option("--json", dir_okay=False, help="Write the result as JSON.")]
Html = Annotated[Path | None, Option("--html", dir_okay=False, help="Write a report that works offline.")]


def _note_verbosity(context: Context, verbose: bool) -> bool:
    """Tells `main` whether an error may name only a few of its files. A command without --verbose names them all."""
    context.ensure_object(dict)["short_errors"] = not verbose
    return verbose


Verbose = Annotated[
    bool, Option("--verbose", "-v", callback=_note_verbosity, help="Print every detail, and name every bad file.")
]

Device = Annotated[
    str | None,
    Option(
        "--device",
        metavar="NAME",
        help="Where the network runs: cpu, cuda, cuda:1, mps and so on.",
        show_default="a GPU if there is one",
        rich_help_panel=_RUNNING,
    ),
]
Overwrite = Annotated[
    bool,
    Option(
        "--overwrite",
        help="Replace the folder even if it was edited or made with other options.",
        rich_help_panel=_RUNNING,
    ),
]
SkipBad = Annotated[bool, Option("--skip-bad", help="Leave bad frames out, and record them.", rich_help_panel=_RUNNING)]
Workers = Annotated[
    int | None,
    Option(
        "--workers", min=1, metavar="N", help="How many processes. Default: the usable cores.", rich_help_panel=_RUNNING
    ),
]
Scheduler = Annotated[
    str | None,
    Option("--scheduler", metavar="ADDRESS", help="Run on a Dask cluster's workers.", rich_help_panel=_RUNNING),
]

Fold = Annotated[int | None, Option("--fold", min=1, max=10, help="One of the ten folds.", rich_help_panel=VEDAI_PANEL)]
Band = Annotated[str | None, Option("--band", metavar="co|ir", help="Colour or infrared.", rich_help_panel=VEDAI_PANEL)]
Resolution = Annotated[
    int | None, Option("--resolution", metavar="512|1024", help="The image size.", rich_help_panel=VEDAI_PANEL)
]


def _source_options(
    *,
    relabel: Relabel = None,
    relabels_complete: RelabelsComplete = False,
    on_mismatch: OnMismatch = MismatchChoice.error,
    resolve: Resolve = ResolveChoice.context,
    prefer: Prefer = None,
    completions: Completions = None,
    fold: Fold = None,
    band: Band = None,
    resolution: Resolution = None,
) -> SourceOptions:
    """Turns the flags that say how to read a source into the library's keyword arguments."""
    own = {"fold": fold, "band": band, "resolution": resolution}
    return {
        "relabel": relabel,
        "relabels_complete": relabels_complete,
        "on_mismatch": on_mismatch.value,
        "resolve": resolve.value,
        "prefer": prefer,
        "completions": completions,
        "options": {name: value for name, value in own.items() if value is not None},
    }


def reads_source(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the flags of `_source_options`. It receives them as `**reading`."""
    flags = inspect.signature(_source_options, locals={"SourceOptions": dict}, eval_str=True).parameters
    signature = inspect.signature(command, eval_str=True)
    parameters = [*(p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD), *flags.values()]

    @functools.wraps(command)
    def run(**given: Any) -> None:
        reading = _source_options(**{name: given.pop(name) for name in flags})
        command(**given, **reading)

    run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def chosen_dataset(path: Path | None, src: str | None, root: list[Path] | None) -> tuple[Path | str, list[Path] | None]:
    """Returns what to open, and its roots. If --src is given, a path can only be a root."""
    if src:
        return src, [path, *(root or ())] if path else root
    if not path:
        raise UsageError(
            "give --src and --root, or the path of a dataset that says what it is, such as a converted folder"
        )
    from labelmerge.files.inputs import file_at

    if not (named := file_at(path)).is_there():
        raise UsageError(f"{named}: no such file or folder. For a download, give --src and --root.")
    return path, root


class Running(TypedDict):
    """Holds the keyword arguments that tell a library call where to run."""

    workers: int | None
    executor: Executor | None
    progress: bool


@contextmanager
def running(scheduler: str | None, workers: int | None) -> Iterator[Running]:
    """Turns --scheduler and --workers into `Running` arguments, and stays connected during the block."""
    from labelmerge.workers.cluster import connected

    with connected(scheduler, workers) as (executor, count):
        yield {"workers": count, "executor": executor, "progress": True}
