"""An estimator as a model file: its class, its parameters, its ensemble and its other facts."""

import os
import struct
import zipfile
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import is_classifier

import upweight
from upweight.estimators.base import EnsembleEstimator
from upweight.estimators.parameters import check_parameters
from upweight.io.archive import read_archive, write_archive
from upweight.io.checks import require
from upweight.io.ensemble_codec import decode_ensemble, encode_ensemble
from upweight.io.foreign_codec import pack_estimator, pack_unfitted, unpack_estimator

_SKLEARN_TREES = ("DecisionTreeClassifier", "DecisionTreeRegressor")
# What a malformed document makes the readers raise.
_DAMAGE = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    RuntimeError,
    EOFError,
    struct.error,
    zipfile.BadZipFile,
)


def save(model: EnsembleEstimator, path: str | os.PathLike[str]) -> None:
    write_archive(path, _encode_model(model))


def load(path: str | os.PathLike[str], *, trusted: Sequence[str] = ()) -> Any:
    """Open a file that `model.save` wrote, running no code. A damaged or newer file raises ValueError.

    A model of another library's learners may hold types that are not known to be safe. The error then names
    them, and `trusted` lists those that you accept.
    """
    with open(path, "rb") as file:
        try:
            return _Reader(trusted).model(read_archive(file))
        except (*_DAMAGE, OSError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"{path} is not a model file that can be opened: {cause}") from error


def _encode_model(model: Any) -> dict[str, Any]:
    """A fitted estimator. Ours can be members of one another."""
    if not isinstance(model, EnsembleEstimator):
        return pack_estimator(model)
    check_parameters(model, model._own_rules)  # they may have been set since the fit, and `load` checks them
    ensemble = encode_ensemble(model._ensemble, _encode_model)
    return _encode_estimator(model) | {"ensemble": ensemble, "facts": model._facts}


def _encode_estimator(estimator: Any) -> dict[str, Any]:
    """A class and its parameters. A user's subclass of ours is saved as the class that it extends."""
    kind = type(estimator)
    if isinstance(estimator, EnsembleEstimator):
        ours = (each for each in kind.__mro__ if each.__module__.startswith("upweight."))
        kind = next(each for each in ours if each.__name__ in upweight.__all__)
    elif not (kind.__module__.startswith("sklearn.tree") and kind.__name__ in _SKLEARN_TREES):
        return pack_unfitted(estimator)
    defaults = kind().get_params(deep=False)
    given = {name: getattr(estimator, name) for name in defaults}
    if not isinstance(given.get("cv"), int | np.integer | None):
        given["cv"] = None  # a splitter is code, and a list of splits belongs to the training rows
    if kind.__name__ in _SKLEARN_TREES:  # their parameters and defaults change with scikit-learn's releases
        given = {name: value for name, value in given.items() if repr(value) != repr(defaults[name])}
    parameters = {name: _encode_value(value) for name, value in given.items()}
    return {"class": kind.__name__, "parameters": parameters}


def _encode_value(value: Any) -> Any:
    if hasattr(value, "get_params"):
        return _encode_estimator(value)
    if isinstance(value, dict):
        return {"pairs": [[_encode_value(key), _encode_value(item)] for key, item in value.items()]}
    if isinstance(value, np.random.RandomState) or callable(value):
        return None  # its draws are spent; and a scorer is code, which a model file never holds
    if np.iterable(value) and not isinstance(value, str):
        return [_encode_value(item) for item in value]
    return value


class _Reader:
    def __init__(self, trusted: Sequence[str]) -> None:
        self._trusted = trusted

    def model(self, document: dict[str, Any]) -> EnsembleEstimator:
        model = self._estimator(document)
        require(
            isinstance(model, EnsembleEstimator) and isinstance(document["facts"], dict), "it holds no model"
        )
        check_parameters(model, model._own_rules)
        model._fitted, model._facts = decode_ensemble(document["ensemble"], self._member), document["facts"]
        require(
            is_classifier(model) == (model._fitted.classes is not None), "its classes do not suit its kind"
        )
        model._check_facts()
        return model

    def _member(self, document: dict[str, Any]) -> Any:
        return self.model(document) if "class" in document else unpack_estimator(document, self._trusted)

    def _estimator(self, document: dict[str, Any]) -> Any:
        if "class" not in document:
            return unpack_estimator(document, self._trusted)
        name, parameters = document["class"], document["parameters"]
        if name in _SKLEARN_TREES:
            import sklearn.tree

            kind = getattr(sklearn.tree, name)
            parameters = {key: parameters[key] for key in kind().get_params() if key in parameters}
        else:
            kind = getattr(upweight, name) if name in upweight.__all__ else None
            require(
                isinstance(kind, type) and issubclass(kind, EnsembleEstimator),
                f"it holds an unknown class, {name!r}",
            )
        return kind(**{key: self._value(value) for key, value in parameters.items()})

    def _value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return dict(map(self._value, value["pairs"])) if "pairs" in value else self._estimator(value)
        return [self._value(item) for item in value] if isinstance(value, list) else value
