"""Importing the optional dependencies."""

import importlib
from typing import Any


def require_extra(module: str, extra: str) -> Any:
    """Import a module that one of the package's extras installs."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        advice = f"install upweight with its {extra!r} extra, as in: pip install '.[{extra}]'"
        raise ModuleNotFoundError(f"This needs {error.name}: {advice}", name=error.name) from error
