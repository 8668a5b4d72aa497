"""Connects to a Dask scheduler, whose workers see the same file system and have labelmerge installed."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from labelmerge.errors import LabelmergeError, missing_extra


@contextmanager
def connected(scheduler: str | None, workers: int | None) -> Iterator[tuple[Executor | None, int | None]]:
    """The scheduler's executor and how many tasks it runs at once; without an address, no executor."""
    if not scheduler:
        yield None, workers
        return
    try:
        from distributed import Client
    except ImportError:
        raise missing_extra("--scheduler", "dask") from None
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError):
        raise LabelmergeError(f"{scheduler}: no Dask scheduler answers there. Check the address.") from None
    with client:
        # Not pure: a task writes files, so Dask may not reuse the result of an earlier run.
        yield client.get_executor(pure=False), workers or sum(client.nthreads().values()) or None
