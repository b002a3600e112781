"""scikit-learn's fitted AdaBoost as ours."""

from typing import Any

import numpy as np
from sklearn import ensemble, tree
from sklearn.base import clone, is_classifier
from sklearn.utils.validation import check_is_fitted

import upweight
from upweight.boosting import loop
from upweight.data.columns import NUMBER
from upweight.data.schema import Schema
from upweight.estimators.parameters import check_parameters
from upweight.io.sklearn_import import classifier_member, regressor_member
from upweight.model.ensemble import MEDIAN, VOTES, Ensemble, count_outputs
from upweight.model.forest import Forest

# These exact types only: a subclass may predict in its own way.
_MODELS = (ensemble.AdaBoostClassifier, ensemble.AdaBoostRegressor)
_TREES = (
    tree.DecisionTreeClassifier,
    tree.DecisionTreeRegressor,
    tree.ExtraTreeClassifier,
    tree.ExtraTreeRegressor,
)


def from_sklearn(model: Any) -> Any:
    """Our AdaBoostClassifier or AdaBoostRegressor, with the trees and the predictions of scikit-learn's.

    The probabilities are scikit-learn's too, so the result has `calibration=None`.
    """
    _check_convertible(model)
    converted = getattr(upweight, type(model).__name__)(**clone(model).get_params(deep=False))
    if is_classifier(model):
        converted.set_params(calibration=None)
    check_parameters(converted, converted._own_rules)
    converted._fitted = _ensemble(model)
    n_rounds = len(model.estimators_)
    errors, weights = model.estimator_errors_[:n_rounds].copy(), model.estimator_weights_[:n_rounds].copy()
    converted._facts = {
        "history": {"error": errors, "weight": weights},
        "stop_reason": _stop_reason(errors, len(model.estimator_errors_)),
        "n_estimators": len(model.estimator_errors_),
    }
    return converted


def _check_convertible(model: Any) -> None:
    if type(model) not in _MODELS:
        raise TypeError(
            "from_sklearn takes scikit-learn's AdaBoostClassifier or AdaBoostRegressor, "
            f"not {type(model).__module__}.{type(model).__name__}"
        )
    check_is_fitted(model, "estimators_")
    for member in model.estimators_:
        if type(member) not in _TREES or is_classifier(member) != is_classifier(model):
            raise ValueError(
                f"from_sklearn takes AdaBoost over scikit-learn's trees, not over {type(member).__name__}. "
                f"Fit upweight's {type(model).__name__} with the same estimator= instead."
            )
        if getattr(member, "is_categorical_", None) is not None:
            raise ValueError(
                "from_sklearn takes no trees that split on categories. "
                f"Fit upweight's {type(model).__name__} with categorical_features instead."
            )


def _ensemble(model: Any) -> Ensemble:
    names = tuple(model.feature_names_in_) if hasattr(model, "feature_names_in_") else None
    schema = Schema(names, (NUMBER,) * model.n_features_in_, {})
    weights = model.estimator_weights_[: len(model.estimators_)].copy()
    if not is_classifier(model):
        forest = Forest.of(list(map(regressor_member, model.estimators_)))
        return Ensemble(schema, None, forest, weights, np.zeros(1), MEDIAN)
    forest = Forest.of(list(map(classifier_member, model.estimators_, weights)))
    baseline = np.zeros(count_outputs(model.n_classes_))
    return Ensemble(schema, model.classes_.copy(), forest, weights, baseline, VOTES, None)


def _stop_reason(errors: np.ndarray, n_asked: int) -> str:
    if errors[-1] == 0:
        return loop.PERFECT_FIT
    return loop.ALL_ROUNDS if len(errors) == n_asked else loop.NO_BETTER_THAN_CHANCE
