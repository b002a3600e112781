"""The decision boundary over two features, with each row sized by its weight."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from upweight.explain.cases import Cases, checked_count, column_of, read_classified
from upweight.explain.charts.chart import INK, MUTED, colour
from upweight.explain.charts.plane import Axis, can_make_up_rows, find_feature, grid_over, leading_features
from upweight.explain.replay import Replay, boosted_cases
from upweight.explain.trace import Trace
from upweight.extras import require_extra
from upweight.plot.drawing import finish, new_axes

_MOST_DOTS = 1000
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
    """The classes' regions after `round` (from 1; by default the last), deeper where the model is surer.

    The two `features` are by default the most important; any others are held at their medians. For AdaBoost
    a dot's area is the row's weight going into that round, so pass the rows and `sample_weight` of the fit.
    """
    ensemble = read_classified(model, X, y, "decision_boundary").ensemble
    cases, schema = boosted_cases(model, X, y, sample_weight), ensemble.schema
    if cases.y.ndim > 1:
        raise ValueError("decision_boundary needs one class for each row, and this model is multi-label")
    if not can_make_up_rows(cases):
        raise ValueError("With another library's learner, decision_boundary needs a table of numbers")
    chosen = [
        find_feature(schema, each)
        for each in (leading_features(model, schema) if features is None else features)
    ]
    if len(chosen) != 2 or chosen[0] == chosen[1]:
        raise ValueError("decision_boundary needs two different features")
    number = ensemble.n_rounds if round is None else checked_count(round, "round")
    if number > ensemble.n_rounds:
        raise ValueError(f"round is {number}, but the model has {ensemble.n_rounds}")

    ax, replay = new_axes(size=(6.0, 4.8))[0] if ax is None else ax, Replay.of(model, cases)
    axes = [Axis.of(cases, feature) for feature in chosen]
    _shade_regions(ax, cases, axes, number)
    _scatter_rows(ax, replay, chosen, number)
    for ruler, feature in zip((ax.xaxis, ax.yaxis), chosen, strict=True):
        if 0 < len(names := schema.categories.get(feature, ())) <= _MOST_NAMES:
            ruler.set_ticks(range(len(names)), names)
    ax.set(xlim=axes[0][1:], ylim=axes[1][1:])
    notes = ["other features at their medians"] * (len(schema.labels) > 2)
    if replay.rule is not None and not Trace(model, replay).matches_fit:
        notes.append("not the fit's own rows and weights")
    ax.set_title("\n".join(notes), loc="right", fontsize=8.5, color=MUTED)
    return finish(ax, f"Round {number}", *(schema.labels[feature] for feature in chosen))


def _shade_regions(ax: Any, cases: Cases, axes: list[Axis], number: int) -> None:
    ensemble = cases.ensemble
    side = int(np.clip(np.sqrt(_MOST_CELLS / max(cases.X.shape[1], len(ensemble.baseline))), 10, 400))
    grid = replace(cases, X=grid_over(cases, axes, (side, side)))
    scores = next(itertools.islice(grid.staged(), number - 1, None))
    chances, verdicts = ensemble.probabilities(scores, number), cases.verdicts(scores).reshape(side, side)
    n_classes = max(2, chances.shape[1])
    sureness = (chances.max(axis=1) * n_classes - 1) / (n_classes - 1)
    colours = require_extra("matplotlib.colors", "plot").to_rgba_array(list(map(colour, range(n_classes))))
    tints = colours[verdicts]
    tints[..., 3] = 0.06 + 0.22 * sureness.reshape(side, side).clip(0, 1)
    ax.imshow(
        tints, extent=[*axes[0][1:], *axes[1][1:]], origin="lower", aspect="auto", interpolation="nearest"
    )
    for k in np.unique(verdicts)[1:]:
        ax.contour(*(axis.centres(side) for axis in axes), verdicts == k, [0.5], colors=INK, linewidths=0.8)


def _scatter_rows(ax: Any, replay: Replay, features: list[int], number: int) -> None:
    cases, classes = replay.cases, np.asarray(replay.cases.ensemble.classes)
    weights = next(itertools.islice(replay.steps(), number - 1, None)).row_weights
    relative = (cases.weights if weights is None else weights) * len(cases)
    shown = cases.some_rows(_MOST_DOTS)
    shown = shown[np.argsort(-relative[shown], kind="stable")]  # small dots on top
    areas = np.clip(np.clip(5000 / len(shown), 14, 160) * relative[shown], 6, 1200)
    places = [column_of(cases.encoded[1], feature)[shown] for feature in features]
    colours = list(map(colour, cases.y[shown]))
    ax.scatter(*places, s=areas, c=colours, alpha=0.85, edgecolors="white", linewidths=0.4, zorder=3)
    if len(classes) <= _MOST_NAMES:
        keys = [ax.plot([], [], "o", color=colour(k))[0] for k in range(len(classes))]
        ax.legend(
            keys, list(map(str, classes)), fontsize=9, edgecolor="none", labelcolor=INK, handletextpad=0.2
        )
