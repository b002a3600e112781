"""What the user's flags say about the columns and the model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

CLASSIFICATION, REGRESSION = "classification", "regression"


@dataclass(frozen=True)
class ColumnChoices:
    """Columns as the user spelled them."""

    target: str | None = None
    task: str | None = None
    weight: str | None = None
    drop: Sequence[str] = ()
    use: Sequence[str] = ()
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()


@dataclass(frozen=True)
class ModelChoices:
    ensemble: str = "adaboost"
    estimator: str = "tree"
    steps: int | None = None
    tune: bool = True
    parameters: dict[str, Any] = field(default_factory=dict)  # only those that the user gave


def flag(parameter: str) -> str:
    return "--" + parameter.replace("_", "-")
