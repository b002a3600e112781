"""The work of `upweight fit`: read, score on held-out rows, then fit to all of them."""

import time
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

import upweight
from upweight.cli import scoring
from upweight.cli.choices import ModelChoices
from upweight.cli.dataset import Dataset
from upweight.cli.display import Display
from upweight.cli.fitted import Fitted
from upweight.cli.models import build, is_tuned
from upweight.cli.recipe import Recipe
from upweight.explain.attributes import final_estimator, importances_of
from upweight.extras import require_extra

NO_SCORE = "There are too few rows to hold any out, so there is no score"
_ENOUGH_HELD_OUT = 100  # with fewer rows than this, a score is mostly luck


def fit(
    data: Dataset,
    recipe: Recipe,
    choices: ModelChoices,
    display: Display,
    *,
    output: Path | None,
    held_out: bool,
    trace: bool,
) -> None:
    started = time.perf_counter()
    notes: list[str] = []
    model = build(choices, data.summary, notes)
    if output and choices.estimator not in ("tree", "stump"):
        require_extra("skops", "skops")  # now, not after the fit
    folds = scoring.held_out_folds(data, model._draw_seed(), _ENOUGH_HELD_OUT) if held_out else []
    if held_out and not folds:
        notes.append(NO_SCORE)
    if limit := getattr(model, "time_limit", None):
        model.set_params(time_limit=limit / (len(folds) + 1))
    score = _score(model, data, folds, display) if folds else None
    display.progress(f"{'Tuning' if is_tuned(model) else 'Fitting'} on all {len(data.y):,} rows")
    model = _fitted(model, data)
    keep(model, recipe, output)
    display.model(account_of(model, choices, started, notes))
    if trace:
        display.result(upweight.trace(model, data.X, data.y, **_weighted(data)), "trace")
    display.held_out(score)
    display.saved(output)


def keep(model: Any, recipe: Recipe, output: Path | None) -> None:
    if output:
        recipe.attach(model)
        model.save(output)


def _weighted(data: Dataset) -> dict[str, Any]:
    return {} if data.weights is None else {"sample_weight": data.weights}


def _fitted(model: Any, data: Dataset) -> Any:
    return clone(model).fit(data.X, data.y, **_weighted(data))


def _score(model: Any, data: Dataset, folds: list[np.ndarray], display: Display) -> dict[str, Any]:
    """The whole procedure, tuning included, runs without the rows that judge it."""
    made, trivial = [], []
    for number, rows in enumerate(folds, 1):
        turn = f" ({number} of {len(folds)})" if len(folds) > 1 else ""
        display.progress(f"Holding out {len(rows):,} rows for the score{turn}")
        seen, unseen = data.take(np.delete(np.arange(len(data.y)), rows)), data.take(rows)
        made.append(scoring.guesses(Fitted.of(_fitted(model, seen)), unseen))
        trivial.append(scoring.trivial_guesses(seen, unseen))
    return scoring.judged(scoring.joined(made), scoring.joined(trivial), data.take(np.concatenate(folds)))


def account_of(model: Any, choices: ModelChoices, started: float, notes: list[str]) -> dict[str, Any]:
    final = final_estimator(model)
    given = {name: value for name, value in choices.parameters.items() if name != "random_state"}
    chosen = model.best_params_ if is_tuned(model) else {}
    account = {
        "class": type(final).__name__,
        "estimator": choices.estimator,
        "given": given,
        "chosen": {name: value for name, value in chosen.items() if name not in given},
        "rounds": final._ensemble.n_rounds,
    }
    if choices.estimator in ("tree", "stump"):
        account["top_features"] = dict(list(importances_of(final).items())[:5])
    return account | {"seconds": time.perf_counter() - started, "notes": notes}
