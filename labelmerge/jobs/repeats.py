"""Writes a mix's frames so that a repeat costs only its links."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from labelmerge.jobs.frame_task import Todo, WriteFrame
from labelmerge.jobs.journal import Done
from labelmerge.jobs.workers import Failure, Workers


@dataclass(frozen=True)
class RepeatLinker(Workers):
    """Hands only the originals to the workers. A repeat's key sorts after its original's, so that is done by then."""

    originals: Mapping[str, str] = field(default_factory=dict)

    def map(self, task: Any, items: Sequence[Any]) -> Generator[Any]:
        waiting = Counter(self.originals.values())
        finished: dict[str, tuple[Todo, Done | Failure | None]] = {}
        with closing(super().map(task, self._to_run(task, items))) as results:
            for todo in items:
                if (original := self.originals.get(todo.ref.key)) is None:
                    result: Any = next(results)
                    if waiting[todo.ref.key]:
                        finished[todo.ref.key] = todo, result
                    yield result
                else:
                    waiting[original] -= 1
                    yield _link(task, todo, *(finished[original] if waiting[original] else finished.pop(original)))

    def _to_run(self, task: WriteFrame, todos: Sequence[Todo]) -> list[Todo]:
        """The originals. Where an earlier run left a repeat unfinished, its original is done again."""
        stamps = {todo.ref.key: todo.earlier_stamp for todo in todos}
        redo = {
            original
            for todo in todos
            if (original := self.originals.get(todo.ref.key))
            and not (todo.earlier_stamp == stamps[original] and _is_linked(task, todo))
        }
        originals = (todo for todo in todos if todo.ref.key not in self.originals)
        return [todo._replace(earlier_stamp=None) if todo.ref.key in redo else todo for todo in originals]


def _is_linked(task: WriteFrame, repeat: Todo) -> bool:
    return all(os.path.exists(task.store.path(path)) for path in task.paths(repeat.ref))


def _link(task: WriteFrame, repeat: Todo, original: Todo, result: Done | Failure | None) -> Done | Failure | None:
    if not isinstance(result, Done):
        return result
    for path, target in zip(task.paths(repeat.ref), task.paths(original.ref), strict=True):
        task.store.link(path, os.path.relpath(target, os.path.dirname(path)))
    return replace(result, key=repeat.ref.key, notes={})
