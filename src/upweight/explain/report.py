"""One self-contained page about a model and some rows."""

import contextlib
import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from upweight.explain.cases import Cases, column_of
from upweight.explain.charts import quality
from upweight.explain.charts.learned import importance_chart, shape_charts
from upweight.explain.charts.slider import slider_of
from upweight.explain.charts.svg import lay_out, shortened
from upweight.explain.description import Description, describe
from upweight.explain.display import Result, Table, plain, render
from upweight.explain.hard_rows import HardRows, hardest
from upweight.explain.margins import margins_at
from upweight.explain.metrics import Metric, confusion_of, metrics_of
from upweight.explain.replay import Replay, as_boosted
from upweight.explain.words import counted, value_text
from upweight.io.files import replacing

_MOST_ROWS = 200_000  # for the figures that need each row once
_MOST_SCORES = 5_000_000
_MOST_STAGED_ROWS = 10_000  # for those that need it at every round
_MOST_STAGED_SCORES = 20_000_000
_HARD_ROWS, _HARD_CANDIDATES, _HARD_FEATURES = 15, 2000, 4
_IMPORTANCES, _SHAPES = 12, 9
_MOST_SCORECARD_LINES = 2000


@dataclass(frozen=True, eq=False, repr=False)
class Report(Result):
    title: str
    n_rows: int  # that the metrics were measured on
    metrics: dict[str, float]
    hard_rows: HardRows
    html: str
    _metrics: list[Metric]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page. A failure leaves any old file whole."""
        with replacing(path) as draft:
            draft.write_text(self.html, encoding="utf-8")

    def to_dict(self) -> dict[str, Any]:
        head = {"title": self.title, "n_rows": self.n_rows, "metrics": self.metrics}
        return plain(head) | {"hard_rows": self.hard_rows.to_dict()}

    def tables(self) -> list[Table]:
        rows = [(metric.title, metric.text, metric.context) for metric in self._metrics]
        return [Table(f"{self.title}, on {counted(self.n_rows, 'row')}", (), rows, "<><")]

    def _repr_html_(self) -> str:
        return render("embedded.html", page=self.html, title=self.title)


def report(model: Any, X: Any, y: Any, *, title: str | None = None) -> Report:
    """An HTML page that works offline: metrics, curves, importances, shapes and hard rows; and for
    AdaBoost, a slider through the rounds. `report(...).save(path)` writes it, and a notebook shows it.

    The page quotes values from the hard rows, and plots a sample of the others.
    """
    given, description = Cases.read(model, X, y), describe(model)
    ensemble, n_outputs = given.ensemble, len(given.ensemble.baseline)
    cases = given.sample(min(_MOST_ROWS, _MOST_SCORES // n_outputs))
    n_staged = int(np.clip(_MOST_STAGED_SCORES // (ensemble.n_rounds * n_outputs), 500, _MOST_STAGED_ROWS))
    staged = cases.sample(n_staged)

    charts = [quality.learning_chart(model, staged)]
    if cases.is_regression:
        charts += [quality.fit_chart(cases), quality.residual_chart(cases)]
    else:
        charts += [
            quality.roc_chart(cases),
            quality.calibration_chart(cases),
            quality.margin_chart(staged),
        ]
    card, importances = description.scorecard, importance_chart(model, _IMPORTANCES)
    shapes = shape_charts(card, list(card.values())[:_SHAPES], staged.X) if card else []
    replay = Replay.of(model, staged)
    if replay.rule is not None:
        with contextlib.suppress(ValueError):  # too few rows to hold any out, so not the fit's
            replay = Replay.of(model, as_boosted(given, model, X, y, None).sample(n_staged))
        replay = replay._replace(cases=replay.cases.narrowed(range(min(2, len(description.features)))))

    metrics = metrics_of(cases)
    hard = hardest(_least_sure(cases, min(n_staged, _HARD_CANDIDATES)), _HARD_ROWS)
    title = description.model if title is None else str(title)
    scorecard = description.tables()[-1] if card else None
    if scorecard and len(scorecard.rows) * n_outputs > _MOST_SCORECARD_LINES:
        scorecard = None
    is_sample = len(replay.cases) == n_staged < len(given)
    html = render(
        "report.html",
        title=title,
        description=description,
        rows_note=_rows_note(len(given), len(cases), len(staged)),
        metrics=metrics,
        slider=None if replay.rule is None else slider_of(model, replay, is_sample),
        quality=[lay_out(chart, 500, 300) for chart in charts if chart],
        confusion=None if cases.is_regression or cases.y.ndim > 1 else confusion_of(cases),
        importances=importances and lay_out(importances, 500, max(140, 50 + 22 * len(importances.y_names))),
        shapes=[lay_out(chart, 330, 220) for chart in shapes],
        scorecard=scorecard,
        hard_rows=_with_features(hard, given, description),
        is_regression=cases.is_regression,
        reading=_reading(ensemble.classes, n_outputs),
    )
    return Report(
        title, len(cases), {metric.key: float(metric.value) for metric in metrics}, hard, html, metrics
    )


def _least_sure(cases: Cases, most: int) -> Cases:
    """The rows worth following through every round."""
    sureness = -cases.misses(cases.scores) if cases.is_regression else margins_at(cases, cases.scores)
    return cases.take(np.sort(np.argsort(sureness, kind="stable")[:most]))


def _with_features(hard: HardRows, given: Cases, description: Description) -> Table:
    (table,), (schema, X) = hard.tables(), given.take(hard.rows).encoded
    known = set(schema.labels)
    ranked = description.importances or description.features
    names = [name for name in ranked if name in known][:_HARD_FEATURES]
    features = map(schema.labels.index, names)
    columns = [[shortened(value_text(schema, j, value), 28) for value in column_of(X, j)] for j in features]
    rows = [(*row, *values) for row, *values in zip(table.rows, *columns, strict=True)]
    return table._replace(headers=[*table.headers, *names], rows=rows, align=table.align + ">" * len(names))


def _reading(classes: np.ndarray | None, n_outputs: int) -> str:
    if classes is None:
        return "Points are in the target's units."
    return (
        "Each colour is a class, and higher points favour it."
        if n_outputs > 1
        else f"Higher points favour {classes[-1]}."
    )


def _rows_note(n_given: int, n_measured: int, n_staged: int) -> str:
    note = f"Measured on {counted(n_measured, 'row')}"
    note += f", drawn at random from {n_given:,}." if n_measured < n_given else "."
    return note + f" Figures for each round use {n_staged:,} of them." * (n_staged < n_measured)
