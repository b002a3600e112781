"""AdaBoost and its sibling ensembles on one fast engine. Only the names listed here are public."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from upweight.estimators.adaboost import AdaBoostClassifier as AdaBoostClassifier
    from upweight.estimators.saving import load as load
    from upweight.estimators.stump import DecisionStump as DecisionStump

__version__ = "0.1.0"

# Imported on first use: scikit-learn and Numba take a second, which `upweight --help` should not pay.
_HOMES = {
    "AdaBoostClassifier": "estimators.adaboost",
    "DecisionStump": "estimators.stump",
    "load": "estimators.saving",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'upweight' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"upweight.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
