"""Checking what comes with each row: its label or target, and its weight."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import column_or_1d

from upweight.data import limits
from upweight.data.columns import ArrayColumn, is_missing


def read_labels(y: Any, n_rows: int) -> np.ndarray:
    """The labels as an array, none missing."""
    labels = _one_a_row(y, n_rows)
    if labels.dtype.kind == "O":
        distinct, positions = _factorize(labels)
        _refuse_first(np.array([is_missing(label) for label in distinct])[positions], "The label is missing")
        if not any(isinstance(label, str) for label in distinct):
            labels = np.array(distinct)[positions]  # numbers or flags, held as objects
    if labels.dtype.kind in "fmM":
        _refuse_first(np.isnan(labels), "The label is missing (NaN)")
    if labels.dtype.kind == "f":
        _refuse_first(np.isinf(labels), "The label is infinity")
        _refuse_first(
            labels != np.floor(labels), "Unknown label type: continuous. A classifier met a fraction"
        )
    return labels


def number_classes(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's position among them."""
    if labels.dtype.kind == "O":
        distinct, positions = _factorize(labels)
        if len({isinstance(label, str) for label in distinct}) > 1:
            raise ValueError("The labels mix text and other values; give them one type")
        classes, ranks = np.unique(np.array(distinct, object), return_inverse=True)
    else:
        classes = np.unique(labels)
    if len(classes) > limits.MOST_CLASSES:
        raise ValueError(f"y has {len(classes):,} classes, and the limit is {limits.MOST_CLASSES:,}")
    if labels.dtype.kind == "O":
        return classes, ranks.astype(np.uint16)[positions]
    return classes, (labels != classes[0] if len(classes) == 2 else classes.searchsorted(labels)).astype(
        np.uint16
    )


def find_classes(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each label's position among classes that are already known."""
    distinct, positions = number_classes(labels)
    known = {label: position for position, label in enumerate(classes)}
    for label in distinct:
        if label not in known:
            raise ValueError(f"The label '{label}' is not among the training classes")
    return np.array([known[label] for label in distinct], np.uint16)[positions]


def is_label_table(y: Any) -> bool:
    shape = y.shape if hasattr(y, "shape") else np.asarray(y, object).shape
    return len(shape) == 2 and shape[1] > 1


def read_label_table(y: Any, n_rows: int, n_labels: int | None = None) -> np.ndarray:
    """A multi-label target: 0 or 1 for each row and label."""
    table = y.toarray() if sparse.issparse(y) else np.asarray(y)
    if table.ndim != 2 or table.shape != (n_rows, n_labels or table.shape[1]):
        raise ValueError(f"y has shape {table.shape}, which does not suit the {n_rows} rows or their labels")
    if table.shape[1] > limits.MOST_CLASSES:
        raise ValueError(f"y has {table.shape[1]:,} labels, and the limit is {limits.MOST_CLASSES:,}")
    flags = table if table.dtype.kind in "biuf" else ArrayColumn(table.ravel()).numbers().reshape(table.shape)
    _refuse_first(((flags != 0) & (flags != 1)).any(axis=1), "A multi-label y must hold 0 or 1, but does not")
    return flags.astype(np.uint8)


def read_targets(y: Any, n_rows: int) -> np.ndarray:
    """A regressor's targets, as finite doubles."""
    targets = ArrayColumn(_one_a_row(y, n_rows)).numbers().astype(float)
    _refuse_first(np.isnan(targets), "The target is missing (NaN)")
    _refuse_first(np.isinf(targets), "The target is infinity")
    return targets


def read_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = _with_gaps(sample_weight)
    if weights.shape not in ((n_rows,), ()):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows")
    weights = ArrayColumn(np.broadcast_to(weights, n_rows)).numbers().astype(float)
    _refuse_first(~np.isfinite(weights), "sample_weight is missing or infinite")
    _refuse_first(weights < 0, "Negative values in data passed to `sample_weight`: the first is")
    if not weights.any():
        raise ValueError("Every sample weight is zero: at least one must be positive")
    return weights


def tame_weights(weights: np.ndarray) -> np.ndarray:
    """Whole numbers count as repeated rows. Other weights are only relative, so they get a mean of 1."""
    if weights.max() < 2**40 and (weights == np.floor(weights)).all():
        return weights
    weights = np.maximum(weights / weights.max(), 1e-100)
    return weights / weights.mean()


def _one_a_row(y: Any, n_rows: int) -> np.ndarray:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None")
    if sparse.issparse(y):
        raise ValueError("y is a sparse matrix; pass a dense array")
    values = _with_gaps(y)
    if (
        values.dtype.kind in "US"
        and isinstance(y, list | tuple)
        and not all(isinstance(each, str) for each in y)
    ):
        values = np.asarray(y, object)  # NumPy would have written a NaN as the text "nan"
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    values = values if values.ndim == 1 else column_or_1d(values, warn=True)
    if len(values) != n_rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: X has {n_rows} rows, and y has {len(values)}"
        )
    return values


def _with_gaps(values: Any) -> np.ndarray:
    """As an array. NumPy alone would read what lies under a mask, or under a gap in an Arrow dictionary."""
    if isinstance(values, np.ma.MaskedArray) and values.mask.any():
        return np.where(values.mask, np.array(None), values.data)
    if getattr(values, "null_count", 0) and hasattr(values, "to_pylist"):
        return np.array(values.to_pylist(), object)
    return np.asarray(values)


def _factorize(labels: np.ndarray) -> tuple[list[Any], np.ndarray]:
    positions, distinct = ArrayColumn(labels).factorize()
    return list(distinct), positions


def _refuse_first(is_bad: np.ndarray, complaint: str) -> None:
    if is_bad.any():
        raise ValueError(f"{complaint} in row {is_bad.argmax()}")
