"""The decision boundary over two features, with each row sized by its weight."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from upweight.explain.cases import column_of
from upweight.explain.chart import INK, MUTED, colour
from upweight.explain.margins import checked_count, read_classified
from upweight.explain.plane import Axis, can_make_up_rows, find_feature, grid_over, leading_features
from upweight.explain.replay import Replay, boosted_cases
from upweight.extras import require_extra
from upweight.plot.drawing import finish, new_axes

_MOST_DOTS = 2000
_MOST_CELLS = 20_000_000  # of the grid's table
_MOST_NAMES = 12


def decision_boundary(
    model: Any,
    X: Any,
    y: Any,
    *,
    features: Sequence[str | int] | None = None,
    round: int | None = None,
    sample_weight: Any = None,
    ax: Any = None,
) -> Any:
    """The classes' regions after `round` (from 1; by default the last), over two `features`.

    By default they are the two most important; any others are held at their medians. For AdaBoost a dot's
    area is the row's weight going into that round, so pass the rows and `sample_weight` of the fit.
    """
    ensemble = read_classified(model, X, y, "decision_boundary").ensemble
    cases, schema = boosted_cases(model, X, y, sample_weight), ensemble.schema
    if cases.y.ndim > 1:
        raise ValueError("decision_boundary needs one class for each row, and this model is multi-label")
    if not can_make_up_rows(cases):
        raise ValueError("With another library's learner, decision_boundary needs a table of numbers")
    chosen = (
        leading_features(model, schema)
        if features is None
        else [find_feature(schema, each) for each in features]
    )
    if len(chosen) != 2 or chosen[0] == chosen[1]:
        raise ValueError("decision_boundary needs two different features")
    number = ensemble.n_rounds if round is None else checked_count(round, "round")
    if number > ensemble.n_rounds:
        raise ValueError(f"round is {number}, but the model has {ensemble.n_rounds}")

    ax, axes = (
        new_axes(size=(6.0, 4.8))[0] if ax is None else ax,
        [Axis.of(cases, feature) for feature in chosen],
    )
    side = int(np.clip(np.sqrt(_MOST_CELLS / max(len(schema.labels), len(ensemble.baseline))), 10, 400))
    staged = ensemble.staged_scores(grid_over(cases, axes, (side, side)))
    scores = next(itertools.islice(staged, number - 1, None))
    classes = np.asarray(ensemble.classes)
    tints = require_extra("matplotlib.colors", "plot").to_rgba_array(
        list(map(colour, range(len(classes)))), 0.16
    )
    regions, extent = tints[cases.verdicts(scores).reshape(side, side)], [*axes[0][1:], *axes[1][1:]]
    ax.imshow(regions, extent=extent, origin="lower", aspect="auto", interpolation="nearest")

    weights = next(itertools.islice(Replay.of(model, cases).steps(), number - 1, None)).row_weights
    relative = (cases.weights if weights is None else weights) * len(cases)
    shown = np.searchsorted(cases.positions, cases.sample(_MOST_DOTS).positions)
    shown = shown[np.argsort(-relative[shown], kind="stable")]  # small dots on top
    areas = np.clip(np.clip(5000 / len(shown), 10, 160) * relative[shown], 4, 1200)
    places = [column_of(cases.encoded[1], feature)[shown] for feature in chosen]
    ax.scatter(
        *places, s=areas, c=list(map(colour, cases.y[shown])), alpha=0.8, edgecolors="white", linewidths=0.5
    )

    if len(classes) <= _MOST_NAMES:
        keys = [ax.plot([], [], "o", color=colour(k))[0] for k in range(len(classes))]
        ax.legend(
            keys, list(map(str, classes)), fontsize=9, edgecolor="none", labelcolor=INK, handletextpad=0.2
        )
    for ruler, feature in zip((ax.xaxis, ax.yaxis), chosen, strict=True):
        if 0 < len(names := schema.categories.get(feature, ())) <= _MOST_NAMES:
            ruler.set_ticks(range(len(names)), names)
    ax.set(xlim=extent[:2], ylim=extent[2:])
    if len(schema.labels) > 2:
        ax.set_title("other features at their medians", loc="right", fontsize=8.5, color=MUTED)
    return finish(ax, f"Round {number}", *(schema.labels[feature] for feature in chosen))
