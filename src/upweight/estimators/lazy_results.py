"""Predictions for a Dask collection, as a Dask collection with the same partitions."""

import copy
from typing import Any

import numpy as np

from upweight.extras import require_extra


def lazily(model: Any, method: str, X: Any) -> Any:
    """An array for an array. For a DataFrame, a Series or DataFrame with its index."""
    dask, da = require_extra("dask", "dask"), require_extra("dask.array", "dask")
    from upweight.rows.cluster.partitions import whole_rows

    X, ensemble = whole_rows(X), model._ensemble
    is_array = isinstance(X, da.Array)
    scores = np.zeros((0, len(ensemble.baseline)))
    read = {"predict": ensemble.predictions, "decision_function": ensemble.decision}
    empty = read.get(method, ensemble.probabilities)(scores)
    if not (is_array and np.isnan(X.shape[1])):  # wrong columns fail now, not when the result is computed
        if is_array:
            ensemble.schema.compare_width(X.shape[1], type(model).__name__)
        names, wanted = () if is_array else tuple(X.columns), ensemble.schema.names
        if names and wanted and names != wanted:
            ensemble.schema.compare_names(names, type(model).__name__)
    # One copy for all partitions, which a later fit leaves alone.
    shared = dask.delayed(_Method(copy.copy(model), method, empty), traverse=False, pure=False)
    if not is_array:
        labels = model.classes_ if empty.ndim == 2 else None
        meta = _framed(empty, X._meta.index, labels)
        return X.map_partitions(_for_frame, shared, labels, meta=meta, enforce_metadata=False)
    widths = {"k": empty.shape[1]} if empty.ndim == 2 else {}
    return da.blockwise(
        _for_array, "ik"[: empty.ndim], X, "ij", shared, None, new_axes=widths, concatenate=True, meta=empty
    )


class _Method:
    def __init__(self, model: Any, name: str, empty: np.ndarray) -> None:
        self._model, self._name, self._empty = model, name, empty

    def of(self, block: Any) -> np.ndarray:
        return getattr(self._model, self._name)(block) if block.shape[0] else self._empty


def _for_array(block: Any, method: _Method) -> np.ndarray:
    return method.of(block)


def _for_frame(block: Any, method: _Method, labels: np.ndarray | None) -> Any:
    return _framed(method.of(block), block.index, labels)


def _framed(values: np.ndarray, index: Any, labels: np.ndarray | None) -> Any:
    pandas = require_extra("pandas", "dask")
    return pandas.Series(values, index) if labels is None else pandas.DataFrame(values, index, labels)
