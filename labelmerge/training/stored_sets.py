"""Reads the label sets that a converted folder holds."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from labelmerge.core.converted_folder import ConvertedFolder
from labelmerge.core.frame import FrameRef
from labelmerge.encodings.ids import read_ids
from labelmerge.errors import UsageError
from labelmerge.masks.runs import Runs, check_range
from labelmerge.policy import IGNORE


@dataclass(frozen=True)
class StoredSets:
    """The label sets of a converted folder. They cannot be told from its other masks."""

    folder: ConvertedFolder
    rows: list[list[int]] | None

    @property
    def matrix(self) -> NDArray[np.bool_]:
        return np.array(self._rows(), np.bool_)

    def read(self, ref: FrameRef) -> Runs:
        count = len(self._rows())
        file = self.folder.file(f"sets/{ref.split}/{ref.key}.png")
        runs, sets = read_ids(file, [*range(count), IGNORE])
        with file.blamed():
            check_range(np.array([number for number in sets if number != IGNORE]), count)
        return runs.map(sets)

    def _rows(self) -> list[list[int]]:
        if self.rows is None:
            raise UsageError(
                f"{self.folder.path}: holds no label sets for these settings. Open the source itself, "
                "or write the folder with the format `sets` and open it as it is."
            )
        return self.rows
