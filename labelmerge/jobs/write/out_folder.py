"""Guards an output folder: one run at a time, no mixing of settings, and no harm to files that we did not write.

Every file is entered in `.labelmerge/files` before it is written, and only files in that list are ever removed.
The checksums of the frames' files are in the journal, and those of all others in `.labelmerge/checksums`.
"""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path, PurePosixPath
from typing import IO

from filelock import FileLock, Timeout

from labelmerge.core.changes import changes
from labelmerge.core.dataset_info import FILE_NAME
from labelmerge.core.journal import CHECKSUMS, checksum, listed_checksums
from labelmerge.errors import DataError, counted, listed, option
from labelmerge.files.folder import STATE_FOLDER, is_junk
from labelmerge.files.guard import refuse_inputs
from labelmerge.files.inputs import user_path
from labelmerge.files.store import SCRATCH, Store
from labelmerge.jobs.write.integrity import edited_error, is_damaged, stored_checksum

MAX_LINES = 20
_CLOCK_SECONDS = 2  # the precision of the coarsest dates that file systems keep
_CLAIMS = f"{STATE_FOLDER}/files"
_SETTINGS = f"{STATE_FOLDER}/settings.json"


class OutFolder(Store):
    """Writes into the output folder from the parent process, and claims each file first by listing it as ours.

    Workers get a plain `Store`, and paths that are already claimed.
    """

    def __init__(self, root: str) -> None:
        super().__init__(root)
        self._written: dict[str, int] = {}
        self._claimed = set(self._read_state(_CLAIMS).decode(errors="replace").split("\n")[:-1])
        present = set(self._files())
        self._foreign, self._earlier = present - self._claimed, present & self._claimed

    @property
    def is_fresh(self) -> bool:
        """Tells whether the folder has no file of an earlier run."""
        return not self._earlier

    def check(self, settings: bytes, planned: list[str], overwrite: bool) -> None:
        """Refuses a run that would lose something. `planned` are the files of its frames."""
        self.refuse_taken([*planned, FILE_NAME])
        unplanned = self._earlier.difference(planned)
        # A frame's files lie as deep in the same folders as those of any other frame.
        places = {_place("images/split/key"), *map(_place, planned)} if unplanned else set()
        gone = sorted(path for path in unplanned if _place(path) in places)
        others = unplanned.difference(gone)
        refuse_inputs(Path(self.path(path)) for path in others)
        if overwrite or not (self._foreign or self._earlier):
            return
        if visible := sorted(path for path in self._foreign if not _is_left_by_tools(path)):
            raise self.refusal(
                f"holds files that labelmerge did not write ({listed(visible, 3)})", [], "to write beside them"
            )
        if self._earlier and (lines := changes(self._read_state(_SETTINGS), settings)):
            raise self.refusal("was made with other options, sources, policies or relabels", lines, "to replace it")
        if gone:
            raise self._refusal_to_remove(gone, planned)
        if edited := self._edited(others):
            raise edited_error(self.root, edited)

    def _refusal_to_remove(self, gone: list[str], planned: list[str]) -> DataError:
        """Says which of the files that would go are of frames that have left, and which of frames that have moved."""
        kept, kinds = set(map(_frame_of, planned)), dict[str, list[str]]()
        folders = {(_frame_of(path), path.rpartition("/")[0]) for path in planned}
        for path in gone:
            has_moved = _frame_of(path) in kept and (_frame_of(path), path.rpartition("/")[0]) not in folders
            kinds.setdefault("puts in another split" if has_moved else "lacks", []).append(path)
        problems = [
            f"{counted(len(set(map(_frame_of, paths))), 'frame')} that this run {kind} ({listed(paths, 3)})"
            for kind, paths in kinds.items()
        ]
        effect = "to remove them" if list(kinds) == ["lacks"] else "to go ahead"
        return self.refusal(f"holds files of {', and of '.join(problems)}", [], effect)

    def refusal(self, problem: str, lines: list[str], effect: str) -> DataError:
        if lines:
            more = [f"... and {len(lines) - MAX_LINES:,} more"] if len(lines) > MAX_LINES else []
            problem = "\n  ".join([f"{problem}:", *lines[:MAX_LINES], *more]) + "\n"
        fix = f"Choose another {option('out')}, or pass {option('overwrite', True)} {effect}."
        return DataError(problem, file=self.root, kind="exists", fix=fix)

    def begin(self, settings: bytes, planned: list[str]) -> None:
        """Marks the folder as unfinished, and prepares it for a run."""
        self._claim([*planned, FILE_NAME])
        self.take_over()
        Path(self.path(FILE_NAME)).unlink(missing_ok=True)
        if self._read_state(_SETTINGS) != settings:
            # remove them now, or a run that resumes this one would take them for frames that have gone
            if self._earlier:
                known = self._known()
                lists = {p for p in self._earlier.difference(planned) if stored_checksum(self.path(p), p) in known}
                self._remove_all_but({*planned, *lists})
            with self.open(_SETTINGS) as stream:
                _write_through(stream, settings)

    def end(self, frame_files: Iterable[str], description: bytes) -> None:
        """Removes what earlier runs left over, and declares the folder finished."""
        keep = {*frame_files, *self._written, FILE_NAME}
        if self._claimed - keep:
            self._remove_all_but(keep)
        self._outdate_image_caches(keep)
        self._claimed = keep
        with self.open(_CLAIMS) as stream:
            _write_through(stream, "".join(f"{path}\n" for path in sorted(keep)).encode())
        self._written[FILE_NAME] = checksum(FILE_NAME, [description])
        self.write(CHECKSUMS, "".join(f"{value}\n" for value in sorted(self._written.values())))
        self.write(FILE_NAME, description)
        shutil.rmtree(self.path(SCRATCH), ignore_errors=True)

    def _outdate_image_caches(self, ours: set[str]) -> None:
        """Backdates the cache of each image that has changed, so that Ultralytics makes the cache again.

        Ultralytics compares dates too, but with the photograph's own, and so misses a link that now leads elsewhere.
        """
        caches = {path.removesuffix(".npy"): self.path(path) for path in self._foreign if _is_image_cache(path)}
        for image in ours if caches else ():
            if (cache := caches.get(image.rpartition(".")[0])) and os.path.exists(self.path(image)):
                with suppress(OSError):  # it may be another user's, or have gone
                    if not os.path.islink(cache) and os.stat(cache).st_mtime_ns < _last_change(self.path(image)):
                        os.utime(cache, (0, 0))

    def is_dated_as_edit(self, relative: str) -> bool:
        """Tells by its date whether a frame's changed file is an edit, in the cases where its content cannot tell."""
        if relative.startswith("images/"):  # unlike a mask's, a scaled photograph's bytes differ between versions
            return not self._is_as_finished(relative)
        if (status := os.lstat(self.path(relative))).st_size:
            return True
        # A power cut leaves an empty list of boxes, and so does someone who takes out the only box.
        return FILE_NAME in self._earlier and status.st_mtime_ns > os.stat(self.path(FILE_NAME)).st_mtime_ns

    def _is_as_finished(self, relative: str) -> bool:
        """Tells whether a file is no newer than `dataset.json`. This serves folders from before checksums were kept."""
        if FILE_NAME not in self._earlier or self._known():
            return False
        return os.lstat(self.path(relative)).st_mtime <= os.lstat(self.path(FILE_NAME)).st_mtime + _CLOCK_SECONDS

    def _known(self) -> set[int]:
        return listed_checksums(self._read_state(CHECKSUMS))

    def _edited(self, paths: set[str]) -> list[str]:
        """Returns the files that someone has changed, among those that cover many frames."""
        if known := self._known():
            changed = [path for path in paths if stored_checksum(self.path(path), path) not in known]
        else:
            changed = [path for path in paths if FILE_NAME in paths and not self._is_as_finished(path)]
        return [path for path in changed if not is_damaged(self.path(path))]

    def _publish(self, scratch: str, relative: str) -> None:
        if not relative.startswith(STATE_FOLDER) and self._written.get(relative) is None:
            self._claim([relative], sync=False)  # `end` syncs them all
            self._written[relative] = value = stored_checksum(scratch, relative) or 0
            if relative in self._earlier and stored_checksum(self.path(relative), relative) == value:
                os.unlink(scratch)
                return
            if self.is_fresh or os.path.exists(self.path(CHECKSUMS)):
                with open(self.path(CHECKSUMS), "ab") as checksums:  # first, so that a kill leaves no file unknown
                    checksums.write(b"\n%d\n" % value)
        super()._publish(scratch, relative)

    def refuse_taken(self, paths: list[str]) -> None:
        """Refuses to write to a path that is taken by a file which labelmerge did not write."""
        if not self._foreign:
            return
        for path in paths:
            if taken := self._foreign.intersection([path, *map(str, PurePosixPath(path).parents)]):
                raise DataError(
                    "labelmerge did not write this", file=self.path(taken.pop()), fix="Move it out of the way."
                )

    def _claim(self, paths: list[str], sync: bool = True) -> None:
        if new := [path for path in paths if path not in self._claimed]:
            self.refuse_taken(new)
            with open(self.path(_CLAIMS), "ab") as claims:
                # The first line break ends a line that a kill may have cut short.
                claims.write("".join(f"\n{path}" for path in new).encode() + b"\n")
                if sync:
                    _write_through(claims, b"")
            self._claimed.update(new)

    def _remove_all_but(self, keep: set[str]) -> None:
        for path in list(self._files()):
            if path in self._claimed and path not in keep:
                os.unlink(self.path(path))
                for folder in PurePosixPath(path).parents[:-1]:
                    with suppress(OSError):
                        os.rmdir(self.path(str(folder)))

    def _files(self, folder: str = "") -> Iterator[str]:
        """Yields every file and link. Links are never followed, so nothing outside the folder is listed."""
        with os.scandir(self.path(folder)) as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    yield folder + entry.name
                elif folder + entry.name != STATE_FOLDER:
                    yield from self._files(f"{folder}{entry.name}/")

    def _read_state(self, relative: str) -> bytes:
        with suppress(FileNotFoundError), open(self.path(relative), "rb") as stream:
            return stream.read()
        return b""


def _frame_of(path: str) -> str:
    return path.rpartition("/")[2].partition("_gtFine")[0].partition("_leftImg8bit")[0].rsplit(".", 1)[0]


def _place(path: str) -> tuple[str, int]:
    return path.partition("/")[0], path.count("/")


def _write_through(stream: IO[bytes], data: bytes) -> None:
    """Writes what must outlast a power cut, because a rerun could not repair the folder without it."""
    stream.write(data)
    stream.flush()
    with suppress(OSError):  # some network file systems cannot
        os.fsync(stream.fileno())


def _is_left_by_tools(path: str) -> bool:
    """Tells whether a file is one that file managers, Python or Ultralytics leave in a dataset by using it."""
    return path.endswith((".cache", ".pyc")) or _is_image_cache(path) or any(map(is_junk, path.split("/")))


def _is_image_cache(path: str) -> bool:
    """Tells whether a file is a decoded image, as Ultralytics' `cache=disk` puts one beside each image."""
    return path.endswith(".npy") and path.split("/")[-3:-2] == ["images"]


def _last_change(path: str) -> int:
    """Returns when a file, or any link on the way to it, was last written. The file must exist."""
    changed = os.lstat(path).st_mtime_ns
    if not os.path.islink(path):
        return changed
    return max(changed, _last_change(os.path.join(os.path.dirname(path), os.readlink(path))))


@contextmanager
def locked_folder(path: str | os.PathLike[str]) -> Iterator[OutFolder]:
    """Locks and opens an output folder, which must be new, empty or written by labelmerge."""
    root = user_path(path).absolute()
    if root.exists() and not root.is_dir():
        raise DataError("is a file", file=root, fix=f"Give a folder as {option('out')}.")
    names = sorted(name for name in os.listdir(root) if not is_junk(name)) if root.exists() else []
    another = f"another {option('out')}."
    if names and not (root / STATE_FOLDER).is_dir():
        problem = f"holds files that labelmerge did not write ({listed(names, 3)})"
        raise DataError(problem, file=root, kind="exists", fix=f"Choose {another}")
    (root / STATE_FOLDER).mkdir(parents=True, exist_ok=True)
    lock = root / STATE_FOLDER / "lock"
    try:
        # The workers of a killed run need a moment to go. Without locks, `take_over` makes the earlier run fail.
        with FileLock(lock, timeout=2) if _has_locks(lock) else nullcontext():
            yield OutFolder(str(root))
    except Timeout:
        raise DataError("another labelmerge run is writing here", file=root, fix=f"Wait, or choose {another}") from None


def _has_locks(path: Path) -> bool:
    """Tells whether the file system can lock a file. Many Lustre and NFS mounts cannot."""
    if sys.platform != "win32":
        import fcntl

        with path.open("ab") as stream:
            try:
                fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
                fcntl.flock(stream, fcntl.LOCK_UN)
            except OSError as error:
                return isinstance(error, BlockingIOError | PermissionError)
    return True
