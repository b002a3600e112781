"""Charts of what a model has learned."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from upweight.data.columns import DATE
from upweight.data.matrix import Matrix
from upweight.explain.attributes import importances_of
from upweight.explain.cases import column_of
from upweight.explain.charts.chart import (
    BARS,
    DOTS,
    GUIDE,
    LINE,
    MUTED,
    Chart,
    Mark,
    colour,
    drawable,
    spread_out,
    worth_a_colour,
)
from upweight.explain.shapes import Shape, Shapes

_MOST_CATEGORIES = 12


def importance_chart(model: Any, most: int) -> Chart | None:
    top = list(importances_of(model).items())[:most]
    if not top:
        return None
    names, shares = zip(*top, strict=True)
    return Chart(
        "Feature importance",
        "share of the gain",
        "",
        [Mark(BARS, np.array(shares), np.arange(len(top)))],
        names,
    )


def shape_charts(card: Shapes, shapes: Sequence[Shape], X: Matrix | None) -> list[Chart]:
    """All on one scale. `X` gives the features' ranges, and shows which have gaps."""
    scale = min(shape.values.min() for shape in shapes), max(shape.values.max() for shape in shapes)
    charts = []
    for shape in shapes:
        seen = None if X is None else drawable(column_of(X, shape.feature))
        gaps = seen is not None and bool(np.isnan(seen).any())
        if shape.categories is None:
            charts.append(_steps_chart(shape, card.outputs, seen, gaps))
        else:
            charts.append(_categories_chart(shape, card.outputs, gaps))
    return [chart._replace(scale=scale) for chart in charts]


def _steps_chart(shape: Shape, outputs: Sequence[str], seen: np.ndarray | None, gaps: bool) -> Chart:
    cuts, values = drawable(shape.thresholds), shape.values.reshape(len(shape.values), -1)
    ends = cuts if len(cuts) else np.array([0.0, 1.0])
    pad = (np.ptp(ends) or abs(ends[0]) or 1) / 8
    low, high = ends[0] - pad, ends[-1] + pad
    if seen is not None and not np.isnan(seen).all():
        least, most = np.nanquantile(seen, [0.01, 0.99])  # an outlier would squeeze the steps together
        low = min(least, max(low, np.nanmin(seen)), ends[0])
        high = max(most, min(high, np.nanmax(seen)), ends[-1])
    x = np.concatenate([[low], np.repeat(cuts, 2), [high]])
    marks = [
        Mark(LINE, x, np.repeat(values[:, k], 2), outputs[k] if outputs else "", colour(place))
        for place, k in enumerate(worth_a_colour(np.ptp(values, axis=0)))
    ]
    if (gaps or not len(cuts)) and not outputs:
        marks.append(Mark(GUIDE, x[[0, -1]], np.repeat(shape.missing, 2), "when missing", MUTED))
    return Chart(shape.name, "", "points", marks, x_kind=DATE if shape.kind == DATE else "number")


def _categories_chart(shape: Shape, outputs: Sequence[str], gaps: bool) -> Chart:
    names, values = list(shape.categories or ()), shape.values.reshape(len(shape.values), -1)
    if gaps:
        names, values = [*names, "(missing)"], np.vstack([values, shape.missing.reshape(1, -1)])
    order, label = np.argsort(-values[:, 0], kind="stable"), "points"
    if len(order) > _MOST_CATEGORIES:
        order = order[spread_out(len(order), _MOST_CATEGORIES)]
        label = f"points ({len(order)} of {len(names):,} categories)"
    heights, shown = np.arange(len(order)), values[order]
    if outputs:
        marks = [
            Mark(DOTS, shown[:, k], heights, outputs[k], colour(place))
            for place, k in enumerate(worth_a_colour(np.ptp(values, axis=0)))
        ]
    else:
        sides = (shown[:, 0] < 0, shown[:, 0] >= 0)
        marks = [
            Mark(BARS, shown[side, 0], heights[side], "", colour(k))
            for k, side in enumerate(sides)
            if side.any()
        ]
    return Chart(shape.name, label, "", marks, [names[k] for k in order])
