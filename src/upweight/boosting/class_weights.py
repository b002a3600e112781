"""`class_weight`: a factor for each class, on top of the user's weights."""

import math
import numbers
from dataclasses import replace
from typing import Any

import numpy as np

from upweight.boosting.questions import class_masses
from upweight.compiled.team import Team
from upweight.data.training import Training
from upweight.rows.memory import MemoryRows
from upweight.rows.protocol import Rows


def class_factors(rows: Rows, class_weight: Any, classes: np.ndarray) -> np.ndarray:
    """Scaled as sample weights are: whole numbers count as repeated rows, and others get a mean of 1."""
    masses = rows.total(class_masses, len(classes))
    if isinstance(class_weight, str):
        factors = masses.sum() / len(classes) / np.where(masses > 0, masses, np.inf)
    else:
        factors = _listed_factors(class_weight, classes)
    if (
        factors.min() >= 1
        and factors.max() < 2**20
        and not (factors % 1).any()
        and not rows.total(_fractions)
    ):
        return factors
    factors = np.maximum(factors / factors.max(), 1e-100)
    return factors * (rows.total(MemoryRows.count) / (factors @ masses))


def weigh_classes(rows: MemoryRows, factors: np.ndarray) -> None:
    cover = factors[rows.y] * (rows.sample.cover if rows.sample.cover.size else 1.0)
    rows.sample = rows.sample._replace(cover=cover, weights=cover.copy())
    rows.refresh()


def with_class_weights(data: Training, class_weight: Any) -> Training:
    """A table in memory, with the factors multiplied into its weights."""
    rows = MemoryRows.unbinned(data.X, data.y, 0, data.weights, Team())
    weigh_classes(rows, class_factors(rows, class_weight, np.asarray(data.classes)))
    return replace(data, weights=rows.sample.cover)


def _listed_factors(class_weight: Any, classes: np.ndarray) -> np.ndarray:
    known = set(classes)
    strangers = [label for label in class_weight if label not in known]
    if strangers and not known <= set(class_weight):  # a fold may lack a class, but then none is left out
        raise ValueError(f"class_weight names {strangers[0]!r}, which is not a class of y")
    factors = [class_weight.get(label, 1) for label in classes]
    if not (
        all(isinstance(each, numbers.Real) and 0 <= float(each) < math.inf for each in factors)
        and any(factors)
    ):
        raise ValueError("class_weight must hold finite numbers, none negative and not all zero")
    return np.array(factors, float)


def _fractions(rows: MemoryRows) -> int:
    return int(np.count_nonzero(rows.sample.cover % 1))
