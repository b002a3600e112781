"""SHAP values: each feature's share of each prediction."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from upweight.compiled.team import Team
from upweight.data.limits import MOST_SHAP_DEPTH, MOST_SHAPE_CELLS
from upweight.data.matrix import Matrix, for_kernels
from upweight.data.schema import Schema
from upweight.explain import shap_kernels
from upweight.explain.display import Result, Table, plain
from upweight.explain.expectation import Flow, mean_outputs, output_of, why_not_additive
from upweight.explain.shapes import centred_steps, has_shapes
from upweight.explain.words import aligned, counted, number, value_text
from upweight.model.ensemble import Ensemble, ensemble_of
from upweight.model.narrowing import narrow, used_columns

_VISITS_A_CALL = 50_000_000  # of a row to a node, so that Ctrl-C is heard between calls
_SMALL_TABLE = 1 << 22  # cells; shape functions may take this many, or as many as the result


@dataclass(frozen=True, eq=False, repr=False)
class ShapValues(Result):
    """`base_values + values.sum(axis=1)` is the result of the model's `method`."""

    stored_features: np.ndarray  # all of them; but if X is sparse, it leaves out most that no tree uses
    stored_values: np.ndarray  # `values[:, stored_features]`
    base_values: np.ndarray  # (rows,), or (rows, classes)
    data: Matrix  # X as numbers; a category is its code
    method: str
    output_names: list[str] | None
    _schema: Schema

    @cached_property
    def values(self) -> np.ndarray:
        """(rows, features), or (rows, features, classes)."""
        if len(self.stored_features) == self.data.shape[1]:
            return self.stored_values
        # By columns, so that the pages of those left at 0 take no memory.
        values = np.zeros((self.data.shape[1], *self.stored_values.shape[2:], len(self.stored_values)))
        values[self.stored_features] = np.moveaxis(self.stored_values, 0, -1)
        return np.moveaxis(values, -1, 0)

    @property
    def feature_names(self) -> list[str]:
        return list(self._schema.labels)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype, copy=copy)

    def to_shap(self) -> Any:
        """A `shap.Explanation`, for that package's plots."""
        import shap

        data = self.data.toarray() if sparse.issparse(self.data) else self.data
        shown = None
        if worded := [j for j, kind in enumerate(self._schema.kinds) if kind != "number"]:
            shown = data.astype(object)
            for j in worded:
                shown[:, j] = [value_text(self._schema, j, value) for value in data[:, j]]
        return shap.Explanation(
            self.values,
            self.base_values,
            data,
            shown,
            feature_names=self.feature_names,
            output_names=self.output_names,
        )

    def to_dict(self) -> dict[str, Any]:
        keys = ("method", "feature_names", "output_names", "base_values", "values")
        return plain({key: getattr(self, key) for key in keys})

    def tables(self) -> list[Table]:
        title, values = f"SHAP values of {counted(len(self.base_values), 'row')}", self.stored_values
        if not len(values):
            return [Table(title)]
        values, names = np.atleast_3d(values), [self._schema.labels[j] for j in self.stored_features.tolist()]
        lowest, highest = values.min(axis=(0, 2)), values.max(axis=(0, 2))
        sizes = {j: np.abs(values[:, j]).mean() for j in np.flatnonzero((lowest < 0) | (highest > 0))}
        signed = aligned([lowest.min(), highest.max()])
        rows = [
            (names[j], signed(sizes[j]).lstrip("+"), signed(lowest[j]), signed(highest[j]))
            for j in sorted(sizes, key=lambda j: -sizes[j])
        ]
        base = "the base values" if self.output_names else f"the base value, {number(self.base_values[0])}"
        note = f"With {base}, a row's values add up to {self.method}."
        return [Table(title, ("feature", "mean size", "lowest", "highest"), rows, "<>>>", [note])]


def shap_values(model: Any, X: Any) -> ShapValues:
    """Exact TreeSHAP values, with the training rows, by the user's weights, as the background.

    With the base values they sum to `decision_function`; for a regressor, to the prediction; and for a
    forest or a bagged classifier, to the probabilities.
    """
    ensemble = ensemble_of(model)
    if reason := why_not_additive(ensemble):
        raise ValueError(
            f"TreeSHAP cannot explain this model: {reason}. "
            "Use shap.PermutationExplainer on its predictions, or sklearn.inspection.permutation_importance; "
            "or fit upweight's gradient boosting, which is a sum of trees."
        )
    schema = ensemble.schema
    X = data = schema.encode(X, type(model).__name__)
    features = np.arange(X.shape[1])
    if sparse.issparse(X):
        features, (ensemble, X) = used_columns(ensemble.forest), narrow(ensemble, X)
    out = np.zeros((X.shape[1], len(ensemble.baseline), X.shape[0]))
    by_shapes = has_shapes(ensemble, min(max(_SMALL_TABLE, out.size), MOST_SHAPE_CELLS))
    with Team(getattr(model, "n_jobs", 1)) as team:
        base = (_fill_from_stumps if by_shapes else _fill_from_trees)(ensemble, X, out, team)
    values, bases = out.transpose(2, 0, 1), np.tile(base, (X.shape[0], 1))
    method = output_of(ensemble).method
    if out.shape[1] == 1:
        return ShapValues(features, values[..., 0], bases[:, 0], data, method, None, schema)
    return ShapValues(
        features, values, bases, data, method, list(map(str, np.asarray(ensemble.classes))), schema
    )


def _fill_from_stumps(ensemble: Ensemble, X: Matrix, out: np.ndarray, team: Team) -> np.ndarray:
    """Stumps never mix features, so a feature's SHAP value is its centred shape function."""
    features, starts, thresholds, values, base = centred_steps(ensemble)
    steps = features, ensemble.schema.n_categories[features] >= 0, starts, thresholds, values.T.ravel()
    scratch = (np.empty((team.size, shap_kernels.STEP_BLOCK), dtype) for dtype in (float, np.int64))
    shap_kernels.explain_steps(
        team.seat(3.0 * X.shape[0] * len(features)), *steps, for_kernels(X), out, *scratch
    )
    return base


def _fill_from_trees(ensemble: Ensemble, X: Matrix, out: np.ndarray, team: Team) -> np.ndarray:
    forest, (_, slope, intercept) = ensemble.forest, output_of(ensemble)
    flow, (n_rows, n_features) = Flow.of(forest), X.shape
    depth = int(flow.depths.max())
    if depth > MOST_SHAP_DEPTH:
        raise ValueError(
            f"A tree is {depth:,} levels deep, and the limit for SHAP values is {MOST_SHAP_DEPTH:,}. "
            "Fit with max_depth, or use sklearn.inspection.permutation_importance."
        )
    rules = shap_kernels.Quadrature.up_to((min(depth, n_features) + 1) // 2)
    scratch = shap_kernels.scratch_for(team.size, depth, int(rules.sizes[-1]))
    trees = (forest.nodes, forest.sets, forest.columns, forest.values * slope, forest.starts, flow.shares)
    wave = shap_kernels.BLOCK * team.size
    stride = wave * max(1, _VISITS_A_CALL // (wave * len(forest.nodes)))
    for start in range(0, n_rows, stride):
        stop = min(n_rows, start + stride)
        seat = team.seat(3.0 * (stop - start) * len(forest.nodes))
        shap_kernels.explain_trees(seat, *trees, rules, for_kernels(X), start, stop, out, *scratch)
    return (ensemble.baseline + mean_outputs(forest, flow, out.shape[1])[0]) * slope + intercept
