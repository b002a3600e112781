"""An estimator as a model file: its class, its parameters, its ensemble and its other facts."""

import os
import struct
import zipfile
from typing import Any

import numpy as np
from sklearn.base import is_classifier

import upweight
from upweight.estimators.base import EnsembleEstimator
from upweight.estimators.parameters import check_parameters
from upweight.io.archive import read_archive, write_archive
from upweight.io.ensemble_codec import decode_ensemble, encode_ensemble, require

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
    ensemble = encode_ensemble(model._ensemble)
    write_archive(path, _encode_estimator(model) | {"ensemble": ensemble, "facts": model._facts})


def load(path: str | os.PathLike[str]) -> Any:
    """Open a file that `model.save` wrote, running no code. A damaged or newer file raises ValueError."""
    with open(path, "rb") as file:
        try:
            document = read_archive(file)
            model = _decode_estimator(document)
            require(
                isinstance(model, EnsembleEstimator) and isinstance(document["facts"], dict),
                "it holds no model",
            )
            check_parameters(model, model._own_rules)
            model._fitted, model._facts = decode_ensemble(document["ensemble"]), document["facts"]
            require(
                is_classifier(model) == (model._fitted.classes is not None),
                "its classes do not suit its kind",
            )
            model._check_facts()
        except (*_DAMAGE, OSError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"{path} is not a model file that can be opened: {cause}") from error
    return model


def _encode_estimator(estimator: Any) -> dict[str, Any]:
    """A user's subclass is saved as the class of ours that it extends."""
    known = (
        kind for kind in type(estimator).__mro__ if kind.__module__.startswith(("upweight.", "sklearn.tree"))
    )
    kind = next(kind for kind in known if kind.__name__ in (*upweight.__all__, *_SKLEARN_TREES))
    parameters = {name: _encode_value(getattr(estimator, name)) for name in kind().get_params(deep=False)}
    return {"class": kind.__name__, "parameters": parameters}


def _decode_estimator(document: dict[str, Any]) -> Any:
    name = document["class"]
    if name in _SKLEARN_TREES:
        import sklearn.tree

        kind = getattr(sklearn.tree, name)
    else:
        kind = getattr(upweight, name) if name in upweight.__all__ else None
        require(
            isinstance(kind, type) and issubclass(kind, EnsembleEstimator),
            f"it holds an unknown class, {name!r}",
        )
    return kind(**{key: _decode_value(value) for key, value in document["parameters"].items()})


def _encode_value(value: Any) -> Any:
    if hasattr(value, "get_params"):
        return _encode_estimator(value)
    if isinstance(value, dict):
        return {"pairs": [[_encode_value(key), _encode_value(item)] for key, item in value.items()]}
    if isinstance(value, np.random.RandomState):
        return None  # its draws are spent
    if np.iterable(value) and not isinstance(value, str):
        return [_encode_value(item) for item in value]
    return value


def _decode_value(value: Any) -> Any:
    if isinstance(value, dict):
        return _decode_estimator(value) if "class" in value else dict(map(_decode_value, value["pairs"]))
    return [_decode_value(item) for item in value] if isinstance(value, list) else value
