"""Recognises a folder that labelmerge wrote, and reads its `dataset.json`."""

from __future__ import annotations

import os

from labelmerge.core.dataset_info import FILE_NAME, FORMAT_VERSION, DatasetInfo
from labelmerge.core.migration import complete_sources
from labelmerge.errors import DataError
from labelmerge.files.file import File
from labelmerge.files.folder import STATE_FOLDER
from labelmerge.files.json_file import format_version, read_json


def is_converted(folder: str | os.PathLike[str]) -> bool:
    """Whether we wrote this folder, finished or not."""
    return os.path.isdir(os.path.join(folder, STATE_FOLDER)) or is_ours(File(os.path.join(folder, FILE_NAME)))


def is_ours(file: File) -> bool:
    """Whether labelmerge wrote this dataset.json. Other tools write one too."""
    try:
        format_version(file)
    except DataError:
        return False
    return True


def read_dataset_info(folder: str | os.PathLike[str]) -> DatasetInfo:
    file = File(os.path.join(folder, FILE_NAME))
    if not os.path.isfile(file.path):
        raise DataError(f"{folder}: has no {FILE_NAME}, so it is unfinished. Run the command that made it again.")
    return parse_dataset_info(file)


def parse_dataset_info(file: File) -> DatasetInfo:
    if not 1 <= (version := format_version(file)) <= FORMAT_VERSION:
        raise file.error(f"has format version {version}, and this labelmerge reads 1 to {FORMAT_VERSION}. Upgrade it.")
    info = read_json(file, DatasetInfo)
    if version == 1:
        complete_sources(info)
    return info
