import numpy as np
import pytest

import upweight as uw
from upweight.boosting.discrete import Discrete
from upweight.compiled.team import Team
from upweight.data.training import Training
from upweight.learners.tree import TreeLearner
from upweight.rows.memory import MemoryRows
from upweight.trees.workspace import TreeLimits


def diagonal(noise):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    return X, (X.sum(axis=1) > 0) ^ (rng.random(300) < noise)


@pytest.mark.parametrize("noise", [0, 0.25])
@pytest.mark.parametrize("algorithm", ["discrete", "real", "gentle", "logit"])
def test_ten_thousand_rounds_stay_finite(algorithm, noise):
    X, y = diagonal(noise)
    model = uw.AdaBoostClassifier(n_estimators=10_000, algorithm=algorithm, random_state=0).fit(X, y)
    assert all(np.isfinite(curve).all() for curve in model.history_.values())
    assert np.isfinite(model.predict_log_proba(X).max(axis=1)).all()
    assert model.score(X, y) > 0.95


@pytest.mark.parametrize("noise", [0, 0.25])
def test_the_running_histogram_does_not_drift(noise):
    data = Training.read(*diagonal(noise), None, None, classify=True)
    table = data.binned(None, Team(), for_stumps=True)
    rows = MemoryRows(data.X, table, data.y, 2, None, Team())
    learner = TreeLearner(rows, TreeLimits(1))
    booster, worst = Discrete(rows, learner, 2, 1.0), 0.0
    lanes = 2 * (table.features["first_bin"] + table.codes) + data.y[:, None]
    for seed in range(10_000):
        weights = rows.sample.weights.repeat(3)
        assert booster.step(seed).members
        running = learner._space.growth.histograms[0]
        worst = max(worst, np.abs(running - np.bincount(lanes.ravel(), weights, len(running))).max())
    assert worst < 1e-13
