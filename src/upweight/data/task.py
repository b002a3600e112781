"""Guessing whether a numeric target holds classes, for `compare` and the command line."""

import re

import numpy as np

_FEW_CLASSES = 20
_ROWS_A_CLASS = 3
_CLASS_NAME = re.compile(r"class|label|category", re.IGNORECASE)


def are_class_codes(distinct: np.ndarray, n_rows: int, name: str) -> bool:
    """Whole numbers are, if there are two, or if they recur and are few or named like classes."""
    is_few = len(distinct) <= _FEW_CLASSES or bool(_CLASS_NAME.search(name))
    recur = _ROWS_A_CLASS * len(distinct) <= n_rows
    return (len(distinct) <= 2 or (is_few and recur)) and bool((distinct == np.floor(distinct)).all())
