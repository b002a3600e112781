"""Two features as a plane: where the rows lie on it, and a grid of made-up rows that covers it."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from upweight.data.columns import NUMBER
from upweight.data.schema import Schema
from upweight.explain.attributes import importances_of
from upweight.explain.cases import Cases, column_of
from upweight.explain.charts.chart import drawable
from upweight.model.forest import Forest

_TYPICAL_FROM = 1000  # rows


class Axis(NamedTuple):
    feature: int
    low: float
    high: float

    @classmethod
    def of(cls, cases: Cases, feature: int) -> "Axis":
        schema, X = cases.encoded
        values = column_of(X, feature)
        values = drawable(values[~np.isnan(values)])
        low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
        pad = 0.5 if feature in schema.categories else (high - low or abs(low) or 1) * 0.07
        return cls(feature, float(low - pad), float(high + pad))

    def centres(self, n_cells: int) -> np.ndarray:
        return self.low + (np.arange(n_cells) + 0.5) * (self.high - self.low) / n_cells


def find_feature(schema: Schema, feature: Any) -> int:
    if feature in schema.labels:
        return schema.labels.index(feature)
    if isinstance(feature, int | np.integer) and 0 <= feature < len(schema.labels):
        return int(feature)
    raise ValueError(f"{feature!r} is not the name or position of one of the model's features")


def leading_features(model: Any, schema: Schema) -> list[int]:
    """The two most important features, numbers before categories; or the only two, in their order."""
    if len(schema.labels) <= 2:
        return list(range(len(schema.labels)))
    shares, positions = importances_of(model), dict(zip(schema.labels, itertools.count()))
    used = sorted(
        (positions[name] for name in shares if name in positions), key=schema.categories.__contains__
    )
    numbers = (j for j in range(len(schema.kinds)) if j not in schema.categories)
    others = (j for j in itertools.chain(numbers, schema.categories) if j not in used)
    return list(itertools.islice(itertools.chain(used, others), 2))


def can_make_up_rows(cases: Cases) -> bool:
    """Another library's learner takes the user's own table, which a grid imitates only if numeric."""
    schema = cases.ensemble.schema
    is_numeric = set(schema.kinds) == {NUMBER} and cases.encoded[0].labels == schema.labels
    return is_numeric or isinstance(cases.ensemble.members, Forest)


def grid_over(cases: Cases, axes: Sequence[Axis], shape: tuple[int, int]) -> Any:
    """A row for each cell, from the bottom left. Other features have their median, or commonest category."""
    schema, some = cases.ensemble.schema, cases.sample(_TYPICAL_FROM).encoded[1]
    typical = np.full(some.shape[1], np.nan)
    for j, values in enumerate((some.toarray() if sparse.issparse(some) else some).T):
        if len(known := values[~np.isnan(values)]):
            typical[j] = (
                np.bincount(known.astype(int)).argmax()
                if j in schema.categories
                else np.median(drawable(known))
            )
    grid = np.repeat(typical[:, None], shape[0] * shape[1], axis=1).T  # by columns, which trees read quicker
    for axis, cells in zip(
        axes, np.meshgrid(axes[0].centres(shape[1]), axes[1].centres(shape[0])), strict=True
    ):
        grid[:, axis.feature] = (cells.round() if axis.feature in schema.categories else cells).ravel()
    if nw.dependencies.is_into_dataframe(cases.X):
        frame = nw.from_native(cases.X, eager_only=True)
        return nw.from_dict(
            dict(zip(frame.columns, grid.T, strict=True)), backend=frame.implementation
        ).to_native()
    return grid
