"""The figures at the head of a report."""

from typing import NamedTuple

import numpy as np
from sklearn.metrics import f1_score, r2_score, roc_auc_score

from upweight.explain.cases import Cases
from upweight.explain.words import number

_MOST_CLASSES = 26


class Metric(NamedTuple):
    key: str
    title: str
    value: float
    text: str
    context: str  # something to compare it with


class Confusion(NamedTuple):
    """Actual classes by predicted ones. Beyond the commonest, classes share a last row and column."""

    names: list[str]
    counts: np.ndarray
    n_classes: int  # with a row of their own


def metrics_of(cases: Cases) -> list[Metric]:
    if cases.is_regression:
        return _regression_metrics(cases.y, cases.scores[:, 0])
    return _label_metrics(cases) if cases.y.ndim > 1 else _class_metrics(cases)


def _share(key: str, title: str, value: float, context: str) -> Metric:
    return Metric(
        key, title, float(value), f"{value:.1%}" if not 0.9995 <= value < 1 else f"{value:.3%}", context
    )


def _regression_metrics(y: np.ndarray, predicted: np.ndarray) -> list[Metric]:
    rmse, mae = np.sqrt(np.mean((y - predicted) ** 2)), np.abs(y - predicted).mean()
    metrics = [
        Metric(
            "rmse", "Root mean squared error", rmse, number(rmse), f"{number(y.std())} for the mean alone"
        ),
        Metric(
            "mae",
            "Mean absolute error",
            mae,
            number(mae),
            f"{number(np.abs(y - np.median(y)).mean())} for the median alone",
        ),
    ]
    if len(y) > 1:
        r2 = r2_score(y, predicted)
        metrics.insert(0, Metric("r2", "R²", r2, f"{r2:.3f}", "0 for the mean alone"))
    return metrics


def _label_metrics(cases: Cases) -> list[Metric]:
    said = cases.verdicts(cases.scores)
    f1 = f1_score(cases.y.ravel(), said.ravel(), zero_division=0.0)
    return [
        _share("accuracy", "Accuracy", (said == cases.y).all(axis=1).mean(), "rows with every label right"),
        _share("hamming_loss", "Hamming loss", (said != cases.y).mean(), "labels that are wrong"),
        Metric("f1_micro", "F1", f1, f"{f1:.3f}", "over all labels together"),
    ]


def _class_metrics(cases: Cases) -> list[Metric]:
    y, right = cases.y, ~cases.misses(cases.scores)
    sizes = np.bincount(y)
    shares, recalls = sizes[sizes > 0] / len(y), np.bincount(y, right)[sizes > 0] / sizes[sizes > 0]
    loss = 0.0 - np.log(np.maximum(cases.probabilities[np.arange(len(y)), y], np.finfo(float).eps)).mean()
    metrics = [
        _share("accuracy", "Accuracy", right.mean(), f"{shares.max():.1%} for the commonest class"),
        _share("balanced_accuracy", "Balanced accuracy", recalls.mean(), f"{1 / len(shares):.1%} by chance"),
        Metric(
            "log_loss", "Log loss", loss, f"{loss:.3f}", f"{-shares @ np.log(shares):z.3f} for the base rates"
        ),
    ]
    if len(shares) == 2 == cases.probabilities.shape[1]:
        area = roc_auc_score(y, cases.ranking(1))
        metrics.append(Metric("roc_auc", "ROC AUC", area, f"{area:.3f}", "0.500 by chance"))
    return metrics


def confusion_of(cases: Cases) -> Confusion:
    classes = np.asarray(cases.ensemble.classes)
    common = np.sort(np.argsort(-np.bincount(cases.y, minlength=len(classes)), kind="stable")[:_MOST_CLASSES])
    names = [*map(str, classes[common]), *["(others)"] * (len(classes) > len(common))]
    places = np.full(len(classes), len(common))
    places[common] = range(len(common))
    cells = places[cases.y] * len(names) + places[cases.verdicts(cases.scores)]
    return Confusion(
        names, np.bincount(cells, minlength=len(names) ** 2).reshape(len(names), -1), len(common)
    )
