"""The numbers that stand for categories in an export's input."""

import numpy as np

from upweight.data.columns import category_name
from upweight.data.schema import Schema


def category_codes(schema: Schema) -> dict[int, np.ndarray]:
    """For each categorical column, in order, a code for each category.

    Numbers stand for themselves, so that a numeric table means the same to the export as to the model.
    """
    return {j: _codes(schema.categories[j]) for j in sorted(schema.categories)}


def _codes(names: tuple[str, ...]) -> np.ndarray:
    if set(names) <= {"False", "True"}:
        return np.array([name == "True" for name in names], float)
    return np.array(list(map(float, names)) if all(map(_is_number, names)) else range(len(names)), float)


def _is_number(name: str) -> bool:
    """Only as a number would be named: "01" is text, and differs from "1"."""
    try:
        return category_name(float(name)) == name
    except ValueError:
        return False
