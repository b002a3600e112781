"""The report's walk through the rounds: what to draw once, and what changes from round to round."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from upweight.data.columns import DATE
from upweight.explain.cases import Cases, column_of
from upweight.explain.charts.chart import DOTS, GUIDE, MUTED, PALETTE, Chart, Mark, colour, drawable
from upweight.explain.charts.plane import Axis, can_make_up_rows, grid_over, leading_features
from upweight.explain.charts.svg import Frame, lay_out
from upweight.explain.margins import margins_at
from upweight.explain.replay import Replay, Step
from upweight.explain.trace import Trace
from upweight.explain.words import number
from upweight.model.forest import Forest

_MOST_DOTS = 400
_EVERY_ROUND_UP_TO, _LATER_STOPS = 50, 50
_SIZE = 500, 360
_CELLS = 120, 160
_MOST_NAMES = 12


class Slider(NamedTuple):
    plane: Frame  # the rows by two features
    progress: Frame  # the rows by margin, or by prediction
    dots: list[dict[str, Any]]
    stops: list[dict[str, Any]]
    legend: list[tuple[str, str]]
    notes: list[str]


def slider_of(model: Any, replay: Replay, is_sample: bool) -> Slider:
    cases, ensemble, traced = replay.cases, replay.cases.ensemble, Trace(model, replay)
    shown = cases.some_rows(_MOST_DOTS)
    later = np.geomspace(min(_EVERY_ROUND_UP_TO, ensemble.n_rounds), ensemble.n_rounds, _LATER_STOPS + 1)
    numbers = {*range(1, _EVERY_ROUND_UP_TO + 1), *later.round().astype(int).tolist()}
    axes = [Axis.of(cases, feature) for feature in leading_features(model, cases.encoded[0])]
    plane, x, y = _plane(cases, shown, axes)
    progress, heights = _progress(cases.take(shown))
    regions, stops = _regions(cases, axes, plane, numbers), []
    for step in replay.steps():
        if step.number not in numbers or (weights := step.row_weights) is None:
            continue
        index = step.number - 1
        standing = _standing(cases, step)[shown]
        wrong = [] if cases.is_regression else np.flatnonzero(cases.misses(step.scores)[shown]).tolist()
        stops.append(
            {
                "number": step.number,
                "rule": traced.rules[index],
                "figures": _figures(cases, traced, index, weights),
                "radii": _radii(weights[shown] * len(cases), len(shown)).tolist(),
                "places": progress.x(np.clip(standing, progress.x.low, progress.x.high)).tolist(),
                "wrong": wrong,
                "regions": regions.get(step.number, []),
                "cut": _cut(cases, index, axes, plane),
            }
        )
    single = cases.is_regression or cases.y.ndim > 1
    colours = [PALETTE[0]] * len(shown) if single else list(map(colour, cases.y[shown]))
    dots = [
        dict(zip(("x", "y", "height", "colour", "row"), dot, strict=True))
        for dot in zip(x, y, heights, colours, cases.positions[shown], strict=True)
    ]
    classes = (
        () if single or len(np.asarray(ensemble.classes)) > len(PALETTE) else np.asarray(ensemble.classes)
    )
    notes = [f"{len(shown)} of the rows are drawn."] * (len(shown) < len(cases))
    if any(np.isnan(column_of(cases.encoded[1], axis.feature)[shown]).any() for axis in axes):
        notes.append("A row with a missing value sits on the axis.")
    if is_sample:
        notes.append(f"The weights are replayed on a sample of {len(cases):,} rows.")
    elif not traced.matches_fit:
        notes.append(
            "These are not the very rows and weights of the fit: a dot shows what the same rounds give here."
        )
    return Slider(
        plane, progress, dots, stops, [(str(name), colour(k)) for k, name in enumerate(classes)], notes
    )


def _standing(cases: Cases, step: Step) -> np.ndarray:
    """Each row's place along the axis of progress."""
    if cases.is_regression:
        return step.scores[:, 0]
    return _stretched(margins_at(cases, step.scores, step.number))


def _figures(cases: Cases, traced: Trace, index: int, weights: np.ndarray) -> list[tuple[str, str]]:
    figures = {
        "learner's error": number(traced.error[index], 3),
        "alpha": number(traced.alpha[index], 3),
        f"ensemble's {cases.error_name}": number(traced.train_error[index], 3),
        "effective rows": f"{1 / (weights @ weights):,.{int(len(cases) < 100)}f} of {len(cases):,}",
    }
    return [(name, text) for name, text in figures.items() if text]


def _radii(relative: np.ndarray, n_dots: int) -> np.ndarray:
    """Area follows weight, between a speck and a size that would hide the others."""
    even = float(np.clip(60 / np.sqrt(n_dots), 3.8, 12))
    return np.clip(even * np.sqrt(relative), 1.9, 28).round(1)


def _stretched(margins: Any) -> np.ndarray:
    """Margins crowd around 0 as the votes add up, so their axis is a square root's."""
    return np.sign(margins) * np.sqrt(np.abs(margins))


def _jitter(count: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).uniform(-0.32, 0.32, count)


def _plane(cases: Cases, shown: np.ndarray, axes: list[Axis]) -> tuple[Frame, np.ndarray, np.ndarray]:
    (schema, X), some, places = cases.encoded, cases.take(shown), []
    for axis in axes:
        values = drawable(column_of(X, axis.feature)[shown])
        if axis.feature in schema.categories:
            values += _jitter(len(some), axis.feature)
        places.append(np.where(np.isnan(values), axis.low, values))
    across = np.array(axes[0][1:])
    if len(axes) == 1:
        frame, heights = _progress(some)
        chart = frame.chart._replace(marks=[Mark(DOTS, across, frame.chart.marks[0].y)])
    else:
        names = schema.categories.get(axes[1].feature, ())
        marks, label = [Mark(DOTS, across, np.array(axes[1][1:]))], schema.labels[axes[1].feature]
        chart = Chart("", "", label, marks, names if len(names) <= _MOST_NAMES else ())
    kind = DATE if schema.kinds[axes[0].feature] == DATE else "number"
    chart = chart._replace(title="The weights going in", x_label=schema.labels[axes[0].feature], x_kind=kind)
    frame = lay_out(chart, *_SIZE)
    if names := schema.categories.get(axes[0].feature, ()):
        ticks = [(float(frame.x(k)), name) for k, name in enumerate(names) if across[0] < k < across[1]]
        frame = frame._replace(x_ticks=ticks if len(ticks) <= 6 else [])
    return frame, frame.x(places[0]), heights if len(axes) == 1 else frame.y(places[1])


def _progress(some: Cases) -> tuple[Frame, np.ndarray]:
    if some.is_regression:
        ends = np.array([some.y.min(), some.y.max()])
        chart = Chart(
            "The ensemble after the round", "predicted", "actual", [Mark(GUIDE, ends, ends, colour=MUTED)]
        )
        frame = lay_out(chart, *_SIZE)
        return frame, frame.y(some.y)
    names = list(map(str, np.asarray(some.ensemble.classes)))
    names, lanes = (names, some.y) if some.y.ndim == 1 and len(names) <= _MOST_NAMES else (["all rows"], 0)
    ends = np.array([-0.6, len(names) - 0.4])
    marks = [Mark(GUIDE, np.zeros(2), ends, colour=MUTED), Mark(DOTS, np.array([-1.06, 1.06]), ends)]
    frame = lay_out(
        Chart("The ensemble after the round", "margin (below 0 is wrong)", "", marks, names), *_SIZE
    )
    ticks = [(float(frame.x(_stretched(at))), f"{at:g}") for at in (-1, -0.5, -0.1, 0, 0.1, 0.5, 1)]
    return frame._replace(x_ticks=ticks), frame.y(lanes + _jitter(len(some), 99))


def _cut(cases: Cases, index: int, axes: list[Axis], frame: Frame) -> str:
    """The learner's first threshold as a path, if it lies on the plane."""
    if isinstance(forest := cases.ensemble.members, Forest) and cases.ensemble.members_a_round == 1:
        root, x, y = forest[index].tree.nodes[0], frame.x, frame.y
        for across, axis in zip((True, False), axes, strict=False):
            if (
                root["feature"] == axis.feature
                and root["set_at"] < 0
                and axis.low < (at := root["threshold"]) < axis.high
            ):
                return f"M{x(at)} {y.start}V{y.stop}" if across else f"M{x.start} {y(at)}H{x.stop}"
    return ""


def _regions(
    cases: Cases, axes: list[Axis], frame: Frame, numbers: set[int]
) -> dict[int, list[tuple[str, str]]]:
    """Each class's territory at each stop, as a colour and a path. Only a model of two features has one."""
    if (
        cases.is_regression
        or cases.y.ndim > 1
        or len(cases.ensemble.schema.kinds) != 2
        or not can_make_up_rows(cases)
    ):
        return {}
    n_down, n_across = _CELLS
    xs = frame.x(np.linspace(axes[0].low, axes[0].high, n_across + 1))
    ys = frame.y(np.linspace(axes[1].low, axes[1].high, n_down + 1))
    regions = {}
    for n_rounds, scores in enumerate(cases.ensemble.staged_scores(grid_over(cases, axes, _CELLS)), 1):
        if n_rounds in numbers:
            verdicts, paths = cases.verdicts(scores).reshape(_CELLS), dict[str, str]()
            for bottom, top in _runs(verdicts):
                for left, right in _runs(verdicts[bottom, :, None]):
                    shade = colour(verdicts[bottom, left])
                    paths[shade] = (
                        f"{paths.get(shade, '')}M{xs[left]} {ys[bottom]}H{xs[right]}V{ys[top]}H{xs[left]}z"
                    )
            regions[n_rounds] = list(paths.items())
    return regions


def _runs(lines: np.ndarray) -> list[tuple[int, int]]:
    """The start and stop of each run of equal lines."""
    changes = np.flatnonzero((lines[1:] != lines[:-1]).any(axis=1)) + 1
    return list(itertools.pairwise([0, *changes.tolist(), len(lines)]))
