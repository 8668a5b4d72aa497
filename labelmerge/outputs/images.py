"""Links or copies the photographs unchanged where that is possible, and otherwise encodes them again.

The links are symbolic. A hard link would survive a rename, but it is the source's own file: `chmod -R` on the output,
or any tool that works on its regular files, would change the source.
"""

from __future__ import annotations

import os
from pathlib import Path

from labelmerge.core.frame import FrameRef, ProjectedFrame
from labelmerge.core.journal import photograph_checksum
from labelmerge.files.file import File
from labelmerge.files.marks import mark_of_file
from labelmerge.files.photograph import drawn_on
from labelmerge.files.store import Store, links_to
from labelmerge.outputs.base import Output, Settings


class Images(Output):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._reads_whole = bool(settings.images == "copy" or settings.max_size or settings.image_format)
        self._link_folders: dict[tuple[str, str], str] = {}

    def paths(self, ref: FrameRef) -> list[str]:
        return [f"images/{ref.split}/{self.settings.image_name(ref)}"] if ref.image else []

    def write(self, frame: ProjectedFrame, store: Store) -> bytes:
        if not (image := frame.ref.image):
            return b""
        # Label-only runs start without Pillow.
        from labelmerge.files.images import check_image, format_of, load_image, save_image

        [path] = self.paths(frame.ref)
        suffix = os.path.splitext(path)[1]
        if frame.scaled_from or format_of(suffix) != format_of(image.suffix) or check_image(image, frame.size):
            picture = load_image(image, frame.source_size, frame.size)
            with store.open(path) as stream:
                save_image(picture, stream, suffix)
        elif self._may_link(image):
            store.link(path, self._link_target(path, image.path, store))
        else:
            store.write(path, image.read_bytes())
        return b""

    def checksum(self, ref: FrameRef) -> int:
        """Returns a checksum of the photograph and its options, so that a rerun can tell whether to write it again."""
        settings = self.settings
        if not (image := ref.image):
            return 0
        # A link needs no update after an edit, and reading the whole file would cost more than converting its labels.
        whole = self._reads_whole or not image.on_disk
        return photograph_checksum(image, settings.images, settings.image_format, whole, drawn_on(image) == "stored")

    def mark(self, ref: FrameRef) -> int:
        """Returns the mark by which readers can tell that a link still leads to this photograph, or 0 for no link."""
        return mark_of_file(ref.image) if ref.image and self._may_link(ref.image) else 0

    def is_comparable(self, ref: FrameRef, store: Store) -> bool:
        """Tells whether an earlier run wrote this photograph and took its checksum in the same way.

        The way differs if the photograph has moved into or out of an archive.
        """
        if not ref.image or not os.path.lexists(path := store.path(self.paths(ref)[0])):
            return False
        return self._reads_whole or os.path.islink(path) == ref.image.on_disk

    def is_stale(self, ref: FrameRef, store: Store) -> bool:
        """Tells whether a link is outdated, because the source or the folder has moved without the other."""
        return ref.image is not None and any(
            os.path.islink(store.path(path))
            and not links_to(store.path(path), self._link_target(path, ref.image.path, store))
            for path in self.paths(ref)
        )

    def _may_link(self, image: File) -> bool:
        return self.settings.images == "link" and image.on_disk

    def _link_target(self, path: str, image: str, store: Store) -> str:
        """Returns a link's target. It is relative if one folder holds both ends, so that this folder can be moved."""
        folders = os.path.dirname(store.path(path)), os.path.dirname(image)
        if folders not in self._link_folders:
            here, there = map(os.path.realpath, folders)
            shared = Path(here).parts[:2] == Path(there).parts[:2]
            self._link_folders[folders] = os.path.relpath(there, here) if shared else os.path.abspath(folders[1])
        return os.path.join(self._link_folders[folders], os.path.basename(image))
