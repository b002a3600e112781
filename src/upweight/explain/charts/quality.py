"""Charts of how well a model does on some rows."""

from typing import Any

import numpy as np
from sklearn.metrics import auc, roc_curve

from upweight.explain.attributes import final_estimator
from upweight.explain.cases import Cases
from upweight.explain.charts.chart import (
    BEADS,
    DOTS,
    GUIDE,
    LINE,
    MUTED,
    PALETTE,
    Chart,
    Mark,
    colour,
    spread_out,
    worth_a_colour,
)
from upweight.explain.margins import margins_at
from upweight.explain.words import counted
from upweight.model.ensemble import ensemble_of

_MOST_POINTS = 400
_MOST_DOTS = 1500
_DIAGONAL = Mark(GUIDE, np.array([0.0, 1.0]), np.array([0.0, 1.0]), colour=MUTED)


def learning_chart(model: Any, cases: Cases | None) -> Chart | None:
    """What the fit recorded, and the same measure on `cases`."""
    history = getattr(final_estimator(model), "history_", {})
    measure = "error" if cases is not None or "train_error" in history else "loss"
    recorded = {"training": f"train_{measure}", "validation": f"val_{measure}"}
    curves = {label: history[key] for label, key in recorded.items() if key in history}
    if "oob_rmse" in history:
        measure, curves = "error", {"out of bag": history["oob_rmse"] ** 2}
    if measure == "error" and ensemble_of(model).classes is None:
        measure = "mean squared error"
    if cases is not None:
        errors = np.array([cases.error(scores) for scores in cases.staged()])
        if not any(len(curve) == len(errors) and np.allclose(curve, errors) for curve in curves.values()):
            curves["these rows"] = errors
    marks = []
    for k, (label, curve) in enumerate(curves.items()):
        at = np.union1d(spread_out(len(curve), _MOST_POINTS), np.arange(min(len(curve), 50)))
        marks.append(Mark(BEADS if len(curve) <= 20 else LINE, at + 1, curve[at], label, colour(k)))
    return Chart("Learning curve", "round", measure, marks, x_kind="count", scale=[0]) if marks else None


def margin_chart(cases: Cases) -> Chart:
    """The margins' distribution early and late, as drawn by Schapire, Freund, Bartlett and Lee (1998)."""
    last = cases.ensemble.n_rounds
    wanted, marks = sorted({max(1, last // 10), max(1, last // 3), last}), []
    for n_rounds, scores in enumerate(cases.staged(), 1):
        if n_rounds in wanted:
            at = spread_out(len(cases), _MOST_POINTS)
            ordered, below = np.sort(margins_at(cases, scores, n_rounds))[at], (at + 1) / len(cases)
            x, y = np.repeat(ordered, 2), np.repeat(np.r_[0, below], 2)[1:-1]
            shade = ("#b3c9e3", "#6f9bcd", PALETTE[0])[wanted.index(n_rounds) - len(wanted)]
            marks.append(Mark(LINE, x, y, counted(n_rounds, "round"), shade))
    zero = Mark(GUIDE, np.zeros(2), _DIAGONAL.y, colour=MUTED)
    return Chart("Margins", "margin (below 0 is wrong)", "share of rows at or below", [zero, *marks])


def roc_chart(cases: Cases) -> Chart | None:
    """Each class against the rest; the commonest few if there are many. None if no class has both."""
    flags, classes, marks = cases.flags(), np.asarray(cases.ensemble.classes), list[Mark]()
    for k in [1] if len(classes) == 2 and cases.y.ndim == 1 else worth_a_colour(flags.sum(axis=0)):
        if 0 < flags[:, k].sum() < len(cases):
            false, true, _ = roc_curve(flags[:, k], cases.ranking(k))
            at = spread_out(len(false), _MOST_POINTS)
            marks.append(
                Mark(
                    LINE,
                    false[at],
                    true[at],
                    f"{classes[k]} (AUC {auc(false, true):.3f})",
                    colour(len(marks)),
                )
            )
    return (
        Chart("ROC curve", "false positive rate", "true positive rate", [_DIAGONAL, *marks])
        if marks
        else None
    )


def calibration_chart(cases: Cases, n_bins: int = 10) -> Chart:
    """Rows in groups of equal size, by predicted probability."""
    probabilities, classes = cases.probabilities, np.asarray(cases.ensemble.classes)
    if cases.y.ndim > 1:
        stated, happened, of = probabilities.ravel(), cases.y.ravel(), "a label"
    elif len(classes) == 2:
        stated, happened, of = probabilities[:, 1], cases.y, str(classes[1])
    else:
        stated, happened, of = probabilities.max(axis=1), ~cases.misses(cases.scores), "the likeliest class"
    groups = np.quantile(stated, np.arange(1, n_bins) / n_bins).searchsorted(stated)
    sizes = np.bincount(groups)
    x, y = (np.bincount(groups, values)[sizes > 0] / sizes[sizes > 0] for values in (stated, happened))
    return Chart(
        "Calibration", f"predicted probability of {of}", "observed share", [_DIAGONAL, Mark(BEADS, x, y)]
    )


def fit_chart(cases: Cases) -> Chart:
    shown = spread_out(len(cases), _MOST_DOTS)
    predicted = cases.scores[shown, 0]
    ends = np.array([predicted.min(), predicted.max()])
    marks = [Mark(DOTS, predicted, cases.y[shown]), Mark(GUIDE, ends, ends, colour=PALETTE[1])]
    return Chart("Actual against predicted", "predicted", "actual", marks)


def residual_chart(cases: Cases) -> Chart:
    dots, guide = fit_chart(cases).marks
    marks = [dots._replace(y=dots.y - dots.x), guide._replace(y=np.zeros(2))]
    return Chart("Residuals", "predicted", "actual less predicted", marks)
