"""From Dask collections to matching partitions on the workers."""

from typing import Any

import dask.array as da
import numpy as np

from upweight.data.lazy import is_dask


def whole_rows(X: Any) -> Any:
    """The collection, with all of a row's columns in one partition."""
    if getattr(X, "ndim", None) != 2:
        raise ValueError(f"X must be a 2D Dask array or a Dask DataFrame, and this {type(X).__name__} is not")
    return X.rechunk({1: -1}) if isinstance(X, da.Array) and X.numblocks[1] > 1 else X


def compute_blocks(client: Any, X: Any, y: Any, sample_weight: Any) -> list[tuple[Any, ...]]:
    """For each partition, the futures of X, y and the weights, or None for no weights."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None")
    X = whole_rows(X)
    columns = [_delayed(X), _beside(X, y, "y")]
    if sample_weight is not None:
        columns.append(_beside(X, sample_weight, "sample_weight"))
    # One graph, so that what the columns share is computed once.
    futures = client.compute([block for column in columns for block in column], optimize_graph=False)
    n_parts = len(columns[0])
    return [(*futures[number::n_parts], None)[:3] for number in range(n_parts)]


def _beside(X: Any, values: Any, name: str) -> list[Any]:
    """The blocks of a column that has X's rows."""
    lengths = X.chunks[0] if isinstance(X, da.Array) and not np.isnan(X.shape[0]) else None
    if not is_dask(values):
        if lengths is None:
            raise TypeError(
                f"{name} must be a Dask collection too, since X's partitions have unknown lengths"
            )
        values = da.from_array(np.atleast_1d(values), chunks=-1)
    if isinstance(values, da.Array):
        if lengths and not np.isnan(values.shape[0]):
            if values.shape[0] != X.shape[0]:
                raise ValueError(
                    f"Found inconsistent numbers of samples: X has {X.shape[0]} rows, "
                    f"and {name} has {values.shape[0]}"
                )
            values = values.rechunk({0: lengths})
        values = whole_rows(values) if values.ndim == 2 else values
    blocks = _delayed(values)
    if len(blocks) != X.npartitions:
        raise ValueError(
            f"X has {X.npartitions} partitions and {name} has {len(blocks)}: they must be divided alike"
        )
    return blocks


def _delayed(collection: Any) -> list[Any]:
    """Optimised apart, X and y would each compute their source, and a narrow y would get fewer partitions."""
    blocks = collection.to_delayed(optimize_graph=False)
    return list(blocks.ravel() if isinstance(collection, da.Array) else blocks)
