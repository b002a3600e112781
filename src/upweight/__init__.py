"""AdaBoost and its sibling ensembles on one fast engine. Only the names listed here are public."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from upweight import plot as plot
    from upweight.estimators.adaboost import AdaBoostClassifier as AdaBoostClassifier
    from upweight.estimators.adaboost_regressor import AdaBoostRegressor as AdaBoostRegressor
    from upweight.estimators.bagging import BaggingClassifier as BaggingClassifier
    from upweight.estimators.bagging import BaggingRegressor as BaggingRegressor
    from upweight.estimators.bias_variance import bias_variance as bias_variance
    from upweight.estimators.comparison import compare as compare
    from upweight.estimators.conversion import from_sklearn as from_sklearn
    from upweight.estimators.gradient_boosting import GradientBoostingClassifier as GradientBoostingClassifier
    from upweight.estimators.gradient_boosting import GradientBoostingRegressor as GradientBoostingRegressor
    from upweight.estimators.iterated_bagging import IteratedBaggingRegressor as IteratedBaggingRegressor
    from upweight.estimators.multiboost import MultiBoostClassifier as MultiBoostClassifier
    from upweight.estimators.random_forest import RandomForestClassifier as RandomForestClassifier
    from upweight.estimators.random_forest import RandomForestRegressor as RandomForestRegressor
    from upweight.estimators.saving import load as load
    from upweight.estimators.stump import DecisionStump as DecisionStump
    from upweight.estimators.tuned import AdaBoostClassifierCV as AdaBoostClassifierCV
    from upweight.estimators.tuned import AdaBoostRegressorCV as AdaBoostRegressorCV
    from upweight.explain.description import describe as describe
    from upweight.explain.hard_rows import hard_rows as hard_rows
    from upweight.explain.margins import margins as margins
    from upweight.explain.report import report as report
    from upweight.explain.shap import shap_values as shap_values
    from upweight.explain.shapes import shape_functions as shape_functions
    from upweight.explain.trace import trace as trace
    from upweight.io.c_export import to_c as to_c
    from upweight.io.onnx_export import to_onnx as to_onnx

__version__ = "0.2.0"

# Imported on first use: scikit-learn and Numba take a second, which `upweight --help` should not pay.
_HOMES = {
    "AdaBoostClassifier": "estimators.adaboost",
    "AdaBoostRegressor": "estimators.adaboost_regressor",
    "AdaBoostClassifierCV": "estimators.tuned",
    "AdaBoostRegressorCV": "estimators.tuned",
    "BaggingClassifier": "estimators.bagging",
    "BaggingRegressor": "estimators.bagging",
    "DecisionStump": "estimators.stump",
    "GradientBoostingClassifier": "estimators.gradient_boosting",
    "GradientBoostingRegressor": "estimators.gradient_boosting",
    "IteratedBaggingRegressor": "estimators.iterated_bagging",
    "MultiBoostClassifier": "estimators.multiboost",
    "RandomForestClassifier": "estimators.random_forest",
    "RandomForestRegressor": "estimators.random_forest",
    "bias_variance": "estimators.bias_variance",
    "compare": "estimators.comparison",
    "from_sklearn": "estimators.conversion",
    "load": "estimators.saving",
    "describe": "explain.description",
    "hard_rows": "explain.hard_rows",
    "margins": "explain.margins",
    "report": "explain.report",
    "shap_values": "explain.shap",
    "shape_functions": "explain.shapes",
    "trace": "explain.trace",
    "to_c": "io.c_export",
    "to_onnx": "io.onnx_export",
}
__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name == "plot":
        return importlib.import_module("upweight.plot")
    if name not in _HOMES:
        raise AttributeError(f"module 'upweight' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"upweight.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "plot", "__version__"]
