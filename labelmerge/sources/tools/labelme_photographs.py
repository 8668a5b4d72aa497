"""Finds the Labelme files whose name, `imagePath` and embedded photograph point to different pictures."""

from __future__ import annotations

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

from labelmerge.copies.finder import CopyFinder
from labelmerge.core.frame import FrameRef
from labelmerge.core.sampling import evenly_spaced
from labelmerge.errors import DataError
from labelmerge.files.file import File
from labelmerge.sources.exports import ExportedFrame
from labelmerge.sources.listing import FoundFrames, OpenOption
from labelmerge.sources.stated_paths import folder_of, is_photograph, stem_of
from labelmerge.sources.surroundings import shared_start
from labelmerge.sources.tools.labelme_file import EmbeddedPhotograph, embedded_photograph
from labelmerge.sources.tools.options import option_hint
from labelmerge.sources.words import is_counted, names_photographs

_COPIES = "files passed over because they are copies of the file of their photograph"
_PAIR_BY = "Set `pair_by` to file-name if such files were renamed, and otherwise to image-path."
_COMPARED = 3
_MOST_FOLDERS = 20


class RenamedFiles:
    """Judges the frames whose `imagePath` has another stem than their file. Renaming leaves that path as it was."""

    def __init__(self, paths: Iterable[str], images: Iterable[str], files: Mapping[str, File]) -> None:
        self._files = files
        self._annotations = {(folder_of(path), stem_of(path[: -len(".json")])): path for path in paths}
        self._photographs: dict[str, list[str]] = defaultdict(list)
        for path in filter(is_photograph, images):
            self._photographs[stem_of(path)].append(path)

    def without_copies(self, frames: Sequence[ExportedFrame], found: FoundFrames) -> list[ExportedFrame]:
        kept = [frame for frame in frames if not self._is_copy(frame)]
        found.note(_COPIES, len(frames) - len(kept))
        return kept

    def require_choice(self, frames: Sequence[ExportedFrame], found: FoundFrames) -> None:
        """Adds a fault if a frame's two names lead to two photographs."""
        if not (torn := list(filter(self._is_torn, frames))):
            return
        first = torn[0]
        problem = f"is named for one photograph, but its `imagePath` is another, '{first.photographs[0]}'"
        fix = f"If it was renamed, {option_hint('pair_by: file-name')}, and otherwise `pair_by: image-path`."
        found.faults.append(self._files[first.path].error(problem, "layout", fix))
        if 2 * sum(map(self._seems_renamed, torn)) >= len(torn):
            found.drafted_options["pair_by"] = "file-name"
        else:
            found.open_options["pair_by"] = OpenOption("file-name", f"{first.path} {problem}. {_PAIR_BY}")

    def _file_of_stated(self, frame: ExportedFrame) -> str | None:
        """Returns the file beside this one that is named for its `imagePath`."""
        return self._annotations.get((folder_of(frame.path), stem_of(frame.photographs[0])))

    def _is_copy(self, frame: ExportedFrame) -> bool:
        if self._photographs[stem_of(frame.name)] or not (other := self._file_of_stated(frame)):
            return False
        return self._files[other].read_bytes() == self._files[frame.path].read_bytes()

    def _is_torn(self, frame: ExportedFrame) -> bool:
        own, stated = (self._photographs[stem_of(name)] for name in (frame.name, frame.photographs[0]))
        if (exact := _stated_place(frame)) in self._files:
            return folder_of(exact) in map(folder_of, own)
        sizes = [{self._files[path].size() for path in some} for some in (own, stated)]
        return all(sizes) and sizes[0].isdisjoint(sizes[1])  # A renamed copy has the size of its original.

    def _seems_renamed(self, frame: ExportedFrame) -> bool:
        """Tells whether the stated photograph has a file of its own, or is no longer where it was."""
        return bool(self._file_of_stated(frame)) or _stated_place(frame) not in self._files


def _stated_place(frame: ExportedFrame) -> str:
    return posixpath.normpath(posixpath.join(folder_of(frame.path), frame.photographs[0]))


def namesake_errors(refs: Iterable[FrameRef], code_page: str | None) -> Iterator[DataError]:
    """Yields an error for each unlikely folder whose pictures have the frames' names, but are not the embedded ones."""
    apart: dict[tuple[str, str], list[tuple[File, File]]] = defaultdict(list)
    for ref in refs:
        if ref.image and ref.image.folder != ref.file.folder:
            apart[ref.file.folder, ref.image.folder].append((ref.file, ref.image))
    for folders, pairs in apart.items():
        parts = [folder.split(os.sep) for folder in folders]
        if names_photographs("/".join([*parts[1][shared_start(parts) :], ""])):
            continue
        yield from _embedded_errors(pairs, code_page)


def renumbered_errors(refs: Iterable[FrameRef], code_page: str | None) -> Iterator[DataError]:
    """Yields an error for each folder of merely numbered photographs that are not the embedded ones, wherever it lies.

    A picture that was removed or inserted shifts only those after it, so both ends of a folder are compared.
    """
    by_folder: dict[str, list[tuple[File, File]]] = defaultdict(list)
    for ref in refs:
        if ref.image and not isinstance(ref.image.container, EmbeddedPhotograph):
            by_folder[ref.file.folder].append((ref.file, ref.image))
    for pairs in evenly_spaced(list(by_folder.values()), _MOST_FOLDERS):
        pairs.sort(key=lambda pair: (len(pair[1].name), pair[1].name))
        ends = (list(islice(filter(_is_numbered, some), _COMPARED)) for some in (pairs, reversed(pairs)))
        errors = (error for end in ends if end for error in _embedded_errors(end, code_page))
        yield from islice(errors, 1)


def _is_numbered(pair: tuple[File, File]) -> bool:
    return is_counted(stem_of(pair[1].name))


def _embedded_errors(pairs: Sequence[tuple[File, File]], code_page: str | None) -> Iterator[DataError]:
    """Yields an error if none of a few files embeds the photograph that it is paired with."""
    compared = evenly_spaced(pairs, _COMPARED)
    if all(_embeds_another(file, image, code_page) for file, image in compared):
        hint = option_hint("embedded: always")
        fix = f"To use the embedded photographs, {hint}. To use those in the folder, add `embedded: never`."
        yield compared[0][0].error(f"embeds another picture than {compared[0][1]}", "layout", fix)


def _embeds_another(file: File, image: File, code_page: str | None) -> bool:
    """Compares the pixels only where the bytes differ, as they do if Labelme has encoded the photograph anew."""
    if not (embedded := embedded_photograph(file, code_page)):
        return False
    finder = CopyFinder(thorough=True)
    if finder.size(embedded) == finder.size(image) and embedded.read_bytes() == image.read_bytes():
        return False
    return not finder.copies([embedded], [image]) and bool(finder.not_blank([embedded]))
