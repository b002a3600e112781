"""The decision boundary over two features, with each row sized by its weight."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from upweight.explain.cases import Cases, checked_count, column_of, read_classified
from upweight.explain.charts.chart import INK, MUTED, colour
from upweight.explain.charts.plane import Axis, can_make_up_rows, find_feature, grid_over, leading_features
from upweight.explain.replay import Replay, as_boosted
from upweight.explain.trace import Trace
from upweight.extras import require_extra
from upweight.plot.drawing import finish, name_ticks, new_axes

_MOST_DOTS = 1000
_MOST_CELLS = 20_000_000  # of the grid's table
_MOST_SCORES = 5_000_000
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
    cases = as_boosted(read_classified(model, X, y, "decision_boundary"), model, X, y, sample_weight)
    ensemble, schema = cases.ensemble, cases.ensemble.schema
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

    labels, cases = [schema.labels[feature] for feature in chosen], cases.narrowed(chosen)
    notes = ["other features at their medians"] * (len(schema.labels) > 2)
    schema = cases.ensemble.schema
    chosen = list(map(schema.labels.index, labels))
    ax, replay = new_axes(size=(6.0, 4.8))[0] if ax is None else ax, Replay.of(model, cases)
    axes = [Axis.of(cases, feature) for feature in chosen]
    _shade_regions(ax, cases, axes, number)
    _scatter_rows(ax, replay, chosen, number)
    for ruler, feature in zip((ax.xaxis, ax.yaxis), chosen, strict=True):
        if 0 < len(names := schema.categories.get(feature, ())) <= _MOST_NAMES:
            name_ticks(ruler, names)
    ax.set(xlim=axes[0][1:], ylim=axes[1][1:])
    if replay.rule is not None and not Trace(model, replay).matches_fit:
        notes.append("not the fit's own rows and weights")
    ax.set_title("\n".join(notes), loc="right", fontsize=8.5, color=MUTED)
    return finish(ax, f"Round {number}", *labels)


def _shade_regions(ax: Any, cases: Cases, axes: list[Axis], number: int) -> None:
    ensemble = cases.ensemble
    n_points = min(_MOST_CELLS / cases.X.shape[1], _MOST_SCORES / len(ensemble.baseline))
    side = int(np.clip(np.sqrt(n_points), 10, 400))
    grid = replace(cases, X=grid_over(cases, axes, (side, side)))
    is_last = number == ensemble.n_rounds
    scores = grid.scores if is_last else next(itertools.islice(grid.staged(), number - 1, None))
    chances, verdicts = ensemble.probabilities(scores, number), cases.verdicts(scores).reshape(side, side)
    n_classes = max(2, chances.shape[1])
    sureness = (functools.reduce(np.maximum, chances.T) * n_classes - 1) / (n_classes - 1)
    tints = (255 * _colours(n_classes)).round().astype(np.uint8).take(verdicts, axis=0)
    tints[..., 3] = 255 * (0.06 + 0.22 * sureness.reshape(side, side).clip(0, 1))
    ax.imshow(
        tints, extent=[*axes[0][1:], *axes[1][1:]], origin="lower", aspect="auto", interpolation="nearest"
    )
    xs, ys = (np.linspace(axis.low, axis.high, side + 1) for axis in axes)
    level, upright = _borders(verdicts, xs, ys), _borders(verdicts.T, ys, xs)[::-1]
    ax.plot(*np.hstack([level, upright]), color=INK, linewidth=0.8)


def _colours(n_classes: int) -> np.ndarray:
    return require_extra("matplotlib.colors", "plot").to_rgba_array(list(map(colour, range(n_classes))))


def _borders(verdicts: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """The x and y of each level stretch with different classes above and below; NaN parts the stretches."""
    differs = np.pad(verdicts[1:] != verdicts[:-1], [(0, 0), (1, 1)])
    rows, ends = np.nonzero(differs[:, 1:] != differs[:, :-1])
    pairs = np.stack([xs[ends], ys[rows + 1]]).reshape(2, -1, 2)
    return np.pad(pairs, [(0, 0), (0, 0), (0, 1)], constant_values=np.nan).reshape(2, -1)


def _scatter_rows(ax: Any, replay: Replay, features: list[int], number: int) -> None:
    cases, classes = replay.cases, np.asarray(replay.cases.ensemble.classes)
    weights = next(itertools.islice(replay.steps(), number - 1, None)).row_weights
    relative = (cases.weights if weights is None else weights) * len(cases)
    shown = cases.some_rows(_MOST_DOTS)
    shown = shown[np.argsort(-relative[shown], kind="stable")]  # small dots on top
    areas = np.clip(np.clip(5000 / len(shown), 14, 160) * relative[shown], 6, 1200)
    places = [column_of(cases.encoded[1], feature)[shown] for feature in features]
    colours = _colours(len(classes))[cases.y[shown]]
    ax.scatter(*places, s=areas, c=colours, alpha=0.85, edgecolors="white", linewidths=0.4, zorder=3)
    if len(classes) <= _MOST_NAMES:
        keys = [ax.plot([], [], "o", color=colour(k))[0] for k in range(len(classes))]
        ax.legend(
            keys, list(map(str, classes)), fontsize=9, edgecolor="none", labelcolor=INK, handletextpad=0.2
        )
