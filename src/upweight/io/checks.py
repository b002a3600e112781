"""Refusing what a model file should not hold."""

from typing import Any

import numpy as np


def require(holds: Any, complaint: str) -> None:
    if not (holds.all() if isinstance(holds, np.ndarray) else holds):
        raise ValueError(complaint)


def checked_array(value: Any, name: str, dtype: Any, ndim: int, *, finite: bool = True) -> np.ndarray:
    require(
        isinstance(value, np.ndarray) and value.dtype == dtype and value.ndim == ndim,
        f"{name} has the wrong type",
    )
    require(not finite or np.isfinite(value).all(), f"{name} is not finite")
    array: np.ndarray = value
    return array
