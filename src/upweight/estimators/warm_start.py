"""Going on from a fitted model."""

from dataclasses import replace
from typing import Any

import numpy as np

from upweight.boosting.loop import Round
from upweight.data.training import Training
from upweight.estimators.boosted import BoostedEstimator
from upweight.model.ensemble import Ensemble
from upweight.model.foreign import ForeignMembers


def check_continuation(model: BoostedEstimator, data: Training) -> None:
    ensemble = model._ensemble
    if "seed" not in model._facts:
        raise ValueError("warm_start cannot go on from a model that another library fitted")
    if model.n_estimators < ensemble.n_rounds:
        raise ValueError(
            f"With warm_start, n_estimators={model.n_estimators} must be at least "
            f"the {ensemble.n_rounds} rounds already fitted"
        )
    if model._rule() != model._fact("rule"):
        raise ValueError(f"warm_start cannot go on from {model._fact('rule')!r} with {model._rule()!r}")
    check_same_learners(ensemble, data)
    if not np.array_equal(np.asarray(data.classes), np.asarray(ensemble.classes)):
        raise ValueError("warm_start needs the same classes as the earlier fit")


def check_same_learners(ensemble: Ensemble, data: Training) -> None:
    if data.as_given != isinstance(ensemble.members, ForeignMembers):
        raise ValueError("warm_start cannot mix built-in trees with another library's learners")


def reread(data: Training, ensemble: Ensemble, X: Any, y: Any, sample_weight: Any, owner: str) -> Training:
    """The rows in the fitted model's own encoding, in which a new category is missing."""
    return replace(data, schema=ensemble.schema).read_more(X, y, sample_weight, owner)


def finished_rounds(ensemble: Ensemble, facts: dict[str, Any]) -> list[Round]:
    step, history = ensemble.members_a_round, facts["history"]
    figures = np.column_stack([history["weight"], history["error"], facts["log_z"]]).tolist()
    return [
        Round([ensemble.members[number * step + k] for k in range(step)], weight, error, log_z)
        for number, (weight, error, log_z) in enumerate(figures)
    ]
