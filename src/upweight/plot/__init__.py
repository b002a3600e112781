"""Matplotlib plots of a fitted model. Each draws on `ax`, or on a new figure, and returns the axes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from upweight.explain import shapes
from upweight.explain.cases import Cases, checked_count, read_classified
from upweight.explain.charts import learned, quality
from upweight.explain.charts.chart import Chart
from upweight.explain.charts.plane import find_feature
from upweight.model.ensemble import ensemble_of
from upweight.plot.boundary import decision_boundary
from upweight.plot.drawing import draw, new_axes

__all__ = [
    "calibration",
    "decision_boundary",
    "importances",
    "learning_curve",
    "margins",
    "residuals",
    "roc",
    "shape_functions",
]


def learning_curve(model: Any, X: Any = None, y: Any = None, *, ax: Any = None) -> Any:
    """The error after each round: as the fit recorded it, and on `X` and `y` if they are given."""
    ensemble_of(model)
    chart = quality.learning_chart(model, None if X is None else Cases.read(model, X, y))
    return _draw_or_refuse(chart, ax, f"{type(model).__name__} records no learning curve, so pass X and y")


def margins(model: Any, X: Any, y: Any, *, ax: Any = None) -> Any:
    """The margins' cumulative distribution after a tenth, a third and all of the rounds."""
    return draw(quality.margin_chart(read_classified(model, X, y, "margins")), ax)


def importances(model: Any, *, top: int = 15, ax: Any = None) -> Any:
    """The `top` features by their share of the gain."""
    chart = learned.importance_chart(model, checked_count(top, "top"))
    advice = "Use sklearn.inspection.permutation_importance"
    return _draw_or_refuse(chart, ax, f"The model reports no feature as important. {advice}")


def shape_functions(
    model: Any, X: Any = None, *, features: Sequence[str | int] | str | int | None = None, ax: Any = None
) -> np.ndarray:
    """The step functions of a model of stumps, one to each axes of `ax`; returns an array of the axes.

    By default the features are those with the widest effect: six, or one for each axes. With `X`, each is
    drawn over its range, and its value when missing is marked if it has gaps.
    """
    card, schema = shapes.shape_functions(model), ensemble_of(model).schema
    axes = None if ax is None else list(np.ravel(ax))
    if features is None:
        names = list(card)[: 6 if axes is None else len(axes)]
    else:
        names = [schema.labels[find_feature(schema, each)] for each in np.ravel(np.array(features, object))]
    if (unused := [name for name in names if name not in card]) or not names:
        raise ValueError(
            f"No stump splits on {unused[0]!r}" if names else "There is no shape function to draw"
        )
    if axes is None:
        n_columns = 2 if len(names) == 4 else min(3, len(names))
        axes = new_axes(math.ceil(len(names) / n_columns), n_columns, (3.8, 2.9))
        for spare in axes[len(names) :]:
            spare.remove()
    elif len(axes) < len(names):
        raise ValueError(f"{len(names)} features need as many axes, and ax has {len(axes)}")
    encoded = None if X is None else schema.encode(X, type(model).__name__)
    charts = learned.shape_charts(card, [card[name] for name in names], encoded)
    return np.array(list(map(draw, charts, axes)), object)


def roc(model: Any, X: Any, y: Any, *, ax: Any = None) -> Any:
    """The ROC curve; with more than two classes, each against the rest."""
    chart = quality.roc_chart(read_classified(model, X, y, "roc"))
    return _draw_or_refuse(chart, ax, "A ROC curve needs rows of two classes")


def calibration(model: Any, X: Any, y: Any, *, n_bins: int = 10, ax: Any = None) -> Any:
    """How often a class came true, against its predicted probability, in `n_bins` groups of equal size."""
    cases = read_classified(model, X, y, "calibration")
    return draw(quality.calibration_chart(cases, min(len(cases), checked_count(n_bins, "n_bins"))), ax)


def residuals(model: Any, X: Any, y: Any, *, ax: Any = None) -> Any:
    """A regressor's errors against its predictions."""
    cases = Cases.read(model, X, y)
    if not cases.is_regression:
        raise TypeError(f"residuals is for regressors, and {type(model).__name__} is a classifier")
    return draw(quality.residual_chart(cases), ax)


def _draw_or_refuse(chart: Chart | None, ax: Any, complaint: str) -> Any:
    if chart is None:
        raise ValueError(complaint)
    return draw(chart, ax)
