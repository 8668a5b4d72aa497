"""What every source provides."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar

from labelmerge.core.files import File
from labelmerge.core.frame import Frame, FrameRef
from labelmerge.core.tree import Tree
from labelmerge.errors import DataError
from labelmerge.policy import Taxonomy


class Source(ABC):
    """Reads one native layout. It is sent to workers, so it stays small: per-frame data belongs in the refs."""

    expects: ClassVar[str]
    """The files that it looks for, to tell someone whose root has none."""
    placeholder_splits: ClassVar[tuple[str, ...]] = ()
    """Splits whose label files hold no real labels; they are read only when asked for."""
    option_names: ClassVar[tuple[str, ...]] = ()
    absent: frozenset[str] = frozenset()
    """Labels of the taxonomy that this data cannot have."""

    def __init__(self, taxonomy: Taxonomy, asked_for: str, options: dict[str, Any]) -> None:
        self.taxonomy = taxonomy
        """`scan` replaces this where the data states its own version and `asked_for` leaves that open."""
        self.asked_for = asked_for
        self.options = options

    @abstractmethod
    def scan(self, tree: Tree) -> Iterable[FrameRef]:
        """Every frame that has labels, in any order; none if this is not the layout."""

    @abstractmethod
    def read(self, ref: FrameRef, instances: bool) -> Frame:
        """Without `instances`, a source may read a cheaper file in which each label is one segment."""

    def inputs(self, ref: FrameRef, instances: bool) -> Iterable[File]:
        """The files on which `read` depends, so that a rerun can tell whether they changed."""
        return ref.labels.values()

    def unknown_value(self, file: File, value: int) -> DataError:
        hint = "These look like train ids, not the dataset's own." if value == 255 else "Check --src and the file."
        return file.error(f"the value {value} is no label of {self.taxonomy.name}. {hint}")
