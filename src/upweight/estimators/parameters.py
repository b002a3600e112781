"""What each parameter may be. A name means the same in every estimator, so there is one table."""

import math
import numbers
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from upweight.data import limits
from upweight.data.columns import is_position


class Allowed(NamedTuple):
    description: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: "Allowed") -> "Allowed":
        return Allowed(
            f"{self.description}, or {other.description}",
            lambda value: self.accepts(value) or other.accepts(value),
        )


def integer(least: int, most: float = math.inf) -> Allowed:
    span = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
    return Allowed(f"an integer {span}", lambda value: is_position(value) and least <= value <= most)


def number(description: str, holds: Callable[[Any], bool]) -> Allowed:
    return Allowed(
        description,
        lambda value: isinstance(value, numbers.Real) and not isinstance(value, bool) and holds(value),
    )


def one_of(*choices: str | None) -> Allowed:
    return Allowed(
        " or ".join(map(repr, choices)), lambda value: isinstance(value, str | None) and value in choices
    )


NONE = one_of(None)
FLAG = Allowed("True or False", lambda value: isinstance(value, bool | np.bool_))
SHARE = number("a share in (0, 1]", lambda value: 0 < value <= 1)
PROPER_SHARE = number("a share in (0, 1)", lambda value: 0 < value < 1)

RULES: dict[str, Allowed] = {
    "estimator": NONE
    | Allowed("an estimator", lambda value: hasattr(value, "fit") and not isinstance(value, type)),
    "n_estimators": integer(1, 10_000_000),
    "learning_rate": number("a number above 0 and at most 1e6", lambda value: 0 < value <= 1e6),
    "random_state": NONE
    | integer(0, 2**32 - 1)
    | Allowed("a RandomState", lambda value: isinstance(value, np.random.RandomState)),
    "max_depth": one_of("auto", None) | integer(1),
    "max_leaf_nodes": NONE | integer(2),
    "min_samples_leaf": integer(1) | SHARE,
    "min_samples_split": integer(2)
    | Allowed("a share in (0, 1]", lambda value: isinstance(value, float) and 0 < value <= 1),
    "max_features": one_of(None, "sqrt", "log2") | integer(1) | SHARE,
    "max_bins": NONE | integer(2, limits.MOST_BINS),
    "categorical_features": one_of("from_dtype", None)
    | Allowed("a list of columns", lambda value: np.iterable(value) and not isinstance(value, str)),
    "calibration": one_of("auto", None) | integer(2, 1000),
    "class_weight": one_of(None, "balanced")
    | Allowed("a dict from class to weight", lambda value: isinstance(value, Mapping)),
    "subsample": SHARE,
    "early_stopping": FLAG,
    "validation_fraction": PROPER_SHARE,
    "n_iter_no_change": integer(1),
    "scoring": NONE
    | Allowed(
        "'error', 'loss', a scorer or its name", lambda value: isinstance(value, str) or callable(value)
    ),
    "warm_start": FLAG,
    "target_error": NONE | number("a number in [0, 1]", lambda value: 0 <= value <= 1),
    "n_jobs": NONE | Allowed("an integer other than 0", lambda value: is_position(value) and value != 0),
    "verbose": FLAG | integer(0),
    "steps": NONE | integer(1, 1_000_000),
}


def check_parameters(estimator: Any, own_rules: Mapping[str, Allowed]) -> None:
    check_values(type(estimator).__name__, vars(estimator), own_rules)


def check_values(owner: str, values: Mapping[str, Any], own_rules: Mapping[str, Allowed]) -> None:
    """`owner` names an estimator or a function. `own_rules` adds to the table, or overrides it."""
    for name, value in values.items():
        allowed = own_rules.get(name) or RULES.get(name)
        if allowed and not allowed.accepts(value):
            raise ValueError(
                f"The {name!r} parameter of {owner} must be {allowed.description}. Got {value!r} instead."
            )
