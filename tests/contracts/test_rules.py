"""Every AdaBoost rule, and each way of controlling it, over shards. Only `_rows` differs."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import balanced_accuracy_score

import upweight as uw
from tests.reference import family
from tests.samples import awkward
from upweight.data.quantile_bins import bin_by_edges, find_edges
from upweight.rows.memory import MemoryRows
from upweight.rows.sharded import LocalShards, ShardedRows, answer

ALGORITHMS = ["discrete", "real", "gentle", "logit"]


class ForgetfulShards(LocalShards):
    """Calls travel as pickles; and now and then the shards are lost, and replayed from the start."""

    def __init__(self, build):
        super().__init__(build())
        self._build, self._log = build, []

    def exchange(self, actions, question):
        if len(self._log) in (9, 40):
            self._shards = self._build()
            for sent in self._log:
                for shard in self._shards:
                    answer(shard, pickle.loads(sent)[0], (MemoryRows.count, ()))
        self._log.append(pickle.dumps((actions, question)))
        return super().exchange(*pickle.loads(self._log[-1]))


def sharded(kind, **parameters):
    """Three shards, of which one is empty."""

    class Sharded(kind):
        def _rows(self, data, team, *, growing=True):
            n_categories, n_classes, cut = (
                data.schema.n_categories,
                self._tree_classes(data),
                len(data.y) // 3,
            )
            edges = find_edges(data.X, n_categories, self.max_bins, team)
            parts = [data.take(rows) for rows in np.split(np.arange(len(data.y)), [cut, cut])]
            tables = [bin_by_edges(part.X, n_categories, edges, team) for part in parts]

            def build():
                return [
                    MemoryRows(part.X, table, part.y, n_classes, part.weights, team, shard)
                    for shard, (part, table) in enumerate(zip(parts, tables, strict=True))
                ]

            return ShardedRows(ForgetfulShards(build), tables[0].features, edges.thresholds, n_classes, team)

    return Sharded(**parameters)


SHARED = {"n_estimators": 12, "max_bins": 32, "max_depth": 2, "min_samples_leaf": 20, "random_state": 0}


def sorted_rows(n_classes):
    """So that a shard lacks a class."""
    X, y = awkward(0, 500, n_classes)
    return X[y.argsort()], np.sort(y), np.random.default_rng(0).exponential(size=500)


@pytest.mark.parametrize(
    "control",
    [
        {"class_weight": {0: 3}, "calibration": 2},
        {
            "early_stopping": True,
            "n_iter_no_change": 2,
            "validation_fraction": 0.3,
            "class_weight": "balanced",
        },
        {"early_stopping": True, "scoring": "neg_log_loss", "warm_start": True},
    ],
)
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_shards_give_the_same_classifier(algorithm, n_classes, control):
    data, parameters = sorted_rows(n_classes), {**SHARED, "algorithm": algorithm, **control}
    ours = sharded(uw.AdaBoostClassifier, **parameters).set_params(n_estimators=4).fit(*data)
    ours.set_params(n_estimators=12).fit(*data)
    whole = uw.AdaBoostClassifier(**parameters).fit(*data)
    assert_allclose(ours.predict_proba(data[0]), whole.predict_proba(data[0]), atol=1e-8)
    for name, curve in whole.history_.items():
        assert_allclose(ours.history_[name], curve, atol=1e-8)


def test_shards_take_a_table_of_labels():
    X, y, weights = sorted_rows(4)
    Y, parameters = (
        np.column_stack([y > 1, y % 2, y == 0]),
        {**SHARED, "algorithm": "gentle", "early_stopping": True},
    )
    ours, whole = sharded(uw.AdaBoostClassifier, **parameters), uw.AdaBoostClassifier(**parameters)
    assert_allclose(
        ours.fit(X, Y, weights).predict_proba(X), whole.fit(X, Y, weights).predict_proba(X), atol=1e-8
    )


@pytest.mark.parametrize(("subsample", "size"), [(0.5, 250), ("balanced", 250)])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_shards_draw_their_own_bags(algorithm, subsample, size):
    X, y, _ = sorted_rows(4)
    model = sharded(uw.AdaBoostClassifier, **SHARED, algorithm=algorithm, subsample=subsample).fit(X, y == 3)
    assert_allclose([tree.tree_.n_node_samples[0] for tree in model], size, atol=1)
    assert_allclose(1 - model.history_["train_error"], list(model.staged_score(X, y == 3)))
    assert balanced_accuracy_score(y == 3, model.predict(X)) > 0.7


@pytest.mark.parametrize("loss", ["linear", "square", "exponential"])
def test_r2_over_shards_follows_the_paper_and_draws_by_the_weights(loss):
    X, y, weights = sorted_rows(500)
    weights *= 1 + (y > 400) * 5
    model = sharded(uw.AdaBoostRegressor, **SHARED, loss=loss, learning_rate=0.2)
    model.fit(X, y, weights, X_val=X, y_val=y, sample_weight_val=weights)
    said = np.array([each[:, 0] for each in model._ensemble.round_outputs(X)])
    assert_allclose(model.estimator_weights_, family.r2(said, y, loss, 0.2, weights))
    root = model[0].tree_
    assert root.weighted_n_node_samples[0] == pytest.approx(500, abs=4 * 500**0.5)
    assert root.value[0, 0, 0] == pytest.approx(np.average(y, weights=weights), abs=4 * y.std() / 500**0.5)
    errors = [np.average((each - y) ** 2, weights=weights) for each in model.staged_predict(X)]
    assert_allclose([model.history_["train_error"], model.history_["val_error"]], [errors] * 2)


@pytest.mark.parametrize("algorithm", ["gentle", "logit"])
def test_sharded_validation_rows_follow_a_tree_for_each_of_many_classes(algorithm):
    X = np.random.default_rng(0).normal(size=(300, 3))
    y = np.arange(300) % 10
    X[:, 0] += y
    model = sharded(uw.AdaBoostClassifier, algorithm=algorithm, n_estimators=4, max_bins=32, random_state=0)
    model.fit(X[:200], y[:200], X_val=X[200:], y_val=y[200:])
    errors = [1 - score for score in model.staged_score(X[200:], y[200:])]
    np.testing.assert_allclose(model.history_["val_error"], errors)
