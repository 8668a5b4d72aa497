"""The errors that users are meant to see. Each message names the file, the value and the fix."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path


class LabelmergeError(ValueError):
    """Base of our errors. The command line prints the message and exits with `exit_code`."""

    exit_code = 1


class DataError(LabelmergeError):
    """A dataset, policy or other input file is wrong."""


class UsageError(LabelmergeError):
    """An option or argument is wrong."""

    exit_code = 2


def suggest(name: str, valid: Iterable[str]) -> str:
    """The sentence that follows an unknown name: the nearest valid one, or a short list of them."""
    by_lower_case = {choice.lower(): choice for choice in valid}
    if nearest := get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.5):
        return f"Did you mean '{by_lower_case[nearest[0]]}'?"
    return f"Choose from: {listed(by_lower_case.values(), limit=16)}."


def listed(names: Iterable[object], limit: int = 8) -> str:
    """Names joined by commas, cut off after `limit`."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - limit} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + rest


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """For writing a result file that the user named: makes its folder, and names the file if that fails."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from error


def missing_extra(feature: str, extra: str) -> UsageError:
    """The error for a feature whose optional libraries are not installed."""
    return UsageError(
        f"{feature} needs the '{extra}' extra. In your labelmerge checkout, run: pip install '.[{extra}]'"
    )
