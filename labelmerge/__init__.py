"""Unify the labels of driving datasets. Each name is imported at its first use, so `import labelmerge` is instant."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from labelmerge.api.remapper import Remapper as Remapper
    from labelmerge.errors import DataError as DataError
    from labelmerge.errors import LabelmergeError as LabelmergeError
    from labelmerge.errors import UsageError as UsageError
    from labelmerge.jobs.convert import convert as convert
    from labelmerge.policy import load_policy as load_policy

__version__ = "0.1.0"

_MODULES = {
    "DataError": "errors",
    "LabelmergeError": "errors",
    "Remapper": "api.remapper",
    "UsageError": "errors",
    "convert": "jobs.convert",
    "load_policy": "policy",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'labelmerge' has no attribute '{name}'")
    return getattr(import_module(f"labelmerge.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
