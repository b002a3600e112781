"""What explanations read from an estimator, beyond its Ensemble."""

from typing import Any

import numpy as np

from upweight.model.ensemble import ensemble_of
from upweight.model.forest import Forest


def final_estimator(model: Any) -> Any:
    """The estimator that holds the parameters and history: a self-tuning model keeps it inside."""
    return getattr(model, "best_estimator_", model)


def importances_of(model: Any) -> dict[str, float]:
    """Largest first. Empty if the members are estimators that report none."""
    ensemble, shares = ensemble_of(model), getattr(final_estimator(model), "feature_importances_", None)
    if shares is None and isinstance(ensemble.members, Forest):
        shares = ensemble.members.gains(len(ensemble.schema.kinds), None)
    if shares is None:
        return {}
    used = np.flatnonzero(shares > 0)
    ranked = used[np.argsort(-shares[used], kind="stable")].tolist()
    return {ensemble.schema.labels[j]: float(shares[j]) for j in ranked}
