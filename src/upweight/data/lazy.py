"""Telling a Dask collection from a table in memory, without importing Dask."""

from typing import Any


def is_dask(value: Any) -> bool:
    return hasattr(type(value), "__dask_graph__")


def refuse_dask(X: Any) -> None:
    """NumPy would quietly fetch every row."""
    if is_dask(X):
        raise TypeError(
            "This needs its rows in memory: pass X.compute(), or a sample. "
            "On Dask input, any model can predict, and AdaBoost and gradient boosting can fit, untuned."
        )
