"""The outcome of a search: as a record that a model file can hold, and as `cv_results_`."""

from typing import Any

import numpy as np

from upweight.estimators.search.trial import Mark, Trial
from upweight.io.checks import checked_array, require


def as_record(standings: list[tuple[Trial, Mark]], n_rounds: int | None) -> dict[str, Any]:
    return {
        "params": [trial.settings | {"n_estimators": n_rounds or mark.rounds} for trial, mark in standings],
        "scores": np.array([mark.score for _, mark in standings]),
        "fold_scores": np.array([mark.fold_scores for _, mark in standings]),
        "rounds_tried": np.array([trial.marks[-1].rounds for trial, _ in standings], np.int64),
    }


def check_record(record: dict[str, Any]) -> None:
    params = record["params"]
    require(
        isinstance(params, list) and all(each.keys() == params[0].keys() for each in params), "bad candidates"
    )
    for name, kind, n_axes in (("scores", "f8", 1), ("fold_scores", "f8", 2), ("rounds_tried", "i8", 1)):
        column = checked_array(record[name], name, kind, n_axes, finite=False)
        require(len(column) == len(params), f"{name} has the wrong length")


def as_table(record: dict[str, Any]) -> dict[str, Any]:
    """Columns named as in scikit-learn's searches."""
    params, by_fold = record["params"], record["fold_scores"]
    return {
        "params": [dict(each) for each in params],
        **{f"param_{name}": np.array([each[name] for each in params], object) for name in params[0]},
        **{f"split{k}_test_score": column.copy() for k, column in enumerate(by_fold.T)},
        "mean_test_score": record["scores"].copy(),
        "std_test_score": np.ma.masked_invalid(by_fold).std(axis=1).filled(np.nan),
        "rank_test_score": np.arange(1, len(params) + 1),
        "rounds_tried": record["rounds_tried"].copy(),
    }
