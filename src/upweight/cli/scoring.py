"""Scores on rows that a model has not seen, beside those of a guess that ignores the features."""

from typing import Any, NamedTuple

import numpy as np

from upweight.cli.choices import CLASSIFICATION
from upweight.cli.dataset import Dataset
from upweight.cli.fitted import Fitted
from upweight.cli.target import number_labels

_FOLDS = 5


class Guesses(NamedTuple):
    predicted: np.ndarray
    chance_of_truth: np.ndarray  # the probability given to the true class; empty for regression


def guesses(model: Fitted, data: Dataset) -> Guesses:
    predicted, shares = model.answers(data.X)
    if data.task != CLASSIFICATION:
        return Guesses(predicted, np.empty(0))
    truth = _positions(data.y, np.asarray(model.ensemble.classes).tolist())
    return Guesses(predicted, np.where(truth < 0, 0, shares[np.arange(len(truth)), truth]))


def trivial_guesses(seen: Dataset, data: Dataset) -> Guesses:
    """The commonest class with each class's share, or the mean, of the rows `seen`."""
    if data.task != CLASSIFICATION:
        return Guesses(np.full(len(data.y), np.average(seen.y, weights=seen.weights)), np.empty(0))
    labels, positions = number_labels(seen.y)
    mass = np.bincount(positions, seen.weights)
    commonest = np.full(len(data.y), labels[mass.argmax()], seen.y.dtype)
    return Guesses(commonest, np.append(mass / mass.sum(), 0)[_positions(data.y, labels)])


def _positions(y: np.ndarray, classes: list[Any]) -> np.ndarray:
    """-1 for a label that is not among the classes."""
    known, (labels, positions) = {label: k for k, label in enumerate(classes)}, number_labels(y)
    return np.array([known.get(label, -1) for label in labels])[positions]


def judged(made: Guesses, trivial: Guesses, data: Dataset) -> dict[str, Any]:
    return {"rows": len(data.y), "scores": _scores(made, data), "baseline": _scores(trivial, data)}


def _scores(made: Guesses, data: Dataset) -> dict[str, float | None]:
    def mean(values: np.ndarray) -> float:
        return float(np.average(values, weights=data.weights))

    if data.task != CLASSIFICATION:
        squared, variance = mean((made.predicted - data.y) ** 2), mean((data.y - mean(data.y)) ** 2)
        r2 = 1 - squared / variance if variance else None
        return {"r2": r2, "rmse": squared**0.5, "mae": mean(abs(made.predicted - data.y))}
    is_right, classes = made.predicted == data.y, number_labels(data.y)[1]
    weights = np.ones(len(classes)) if data.weights is None else data.weights
    right, total = np.bincount(classes, weights * is_right), np.bincount(classes, weights)
    return {
        "accuracy": mean(is_right),
        "balanced_accuracy": float(np.mean(right[total > 0] / total[total > 0])),
        "log_loss": mean(-np.log(np.maximum(made.chance_of_truth, 1e-15))),
    }


def held_out_folds(data: Dataset, seed: int, enough: int) -> list[np.ndarray]:
    """Fifths of the rows, each with its share of every class: as many fifths as hold `enough` rows.

    A class's only row is never held out, so every fit meets every class.
    """
    rows = np.random.default_rng(seed).permutation(len(data.y))
    if data.weights is not None:
        rows = rows[data.weights[rows] > 0]
    if data.task == CLASSIFICATION:
        labels, positions = number_labels(data.y[rows])
        classes = np.argsort(np.argsort(labels))[positions]
        counts = np.bincount(classes)
        order = np.argsort(classes, kind="stable")
        rows = rows[order][counts[classes[order]] > 1]
    if len(rows) < 2 * _FOLDS:
        return []
    return [np.sort(rows[k::_FOLDS]) for k in range(min(_FOLDS, -(-enough * _FOLDS // len(rows))))]


def joined(parts: list[Guesses]) -> Guesses:
    return Guesses(*map(np.concatenate, zip(*parts, strict=True)))
