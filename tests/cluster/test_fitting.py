"""A fit on Dask equals the fit in memory with the same bins."""

import subprocess
import sys
import time

import dask
import dask.array as da
import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import psutil
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import upweight as uw
from tests.samples import awkward
from upweight.compiled.team import Team
from upweight.rows.cluster import transport

CHUNKS = (150, 0, 330, 1, 119)


def spread(*arrays):
    return [da.from_array(each, chunks=(CHUNKS, *each.shape[1:])) for each in arrays]


def by_class(n_classes):
    """So that partitions lack classes. The fourth has no weight at all."""
    X, y = awkward(n_classes, sum(CHUNKS), n_classes)
    weights = np.random.default_rng(0).exponential(size=len(y))
    weights[20:60] = weights[480] = 0
    return X[y.argsort()], np.sort(y), weights


def frames(*blocks):
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed([dask.delayed(each) for each in blocks], meta=blocks[0][:0], verify_meta=False)


def in_memory(model):
    return clone(model).set_params(max_bins=255)


def assert_same(model, local, X):
    assert model.history_.keys() == local.history_.keys()
    for name, curve in local.history_.items():
        assert_allclose(model.history_[name], curve, rtol=1e-7, atol=1e-10, err_msg=name)
    method = "predict_proba" if hasattr(model, "classes_") else "predict"
    assert_allclose(getattr(model, method)(X), getattr(local, method)(X), rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (uw.AdaBoostClassifier(), 2),
        (uw.AdaBoostClassifier(max_depth=3, min_samples_leaf=0.03, class_weight="balanced"), 3),
        (uw.AdaBoostClassifier(algorithm="real", max_leaf_nodes=4, min_samples_leaf=30), 3),
        (uw.AdaBoostClassifier(algorithm="gentle"), 3),
        (uw.AdaBoostClassifier(algorithm="logit"), 2),
        (uw.GradientBoostingClassifier(max_depth=2), 3),
        (uw.GradientBoostingRegressor(loss="huber", max_depth=2), 40),
    ],
)
def test_the_model_is_the_single_machines(client, model, n_classes):
    X, y, weights = by_class(n_classes)
    model = clone(model).set_params(n_estimators=5, random_state=0, categorical_features=[5])
    model.fit(*spread(X, y, weights))
    assert (model.max_bins, model.max_bins_) == (None, 255)
    assert_same(model, in_memory(model).fit(X, y, weights), X[weights > 0])


@pytest.mark.parametrize(
    "model",
    [
        uw.AdaBoostRegressor(learning_rate=0.1),
        uw.MultiBoostClassifier(max_depth=2),
        uw.AdaBoostClassifier(subsample=0.5),
    ],
)
def test_random_rules_repeat_and_learn_as_well(client, model):
    X, y, _ = by_class(2)
    model = clone(model).set_params(n_estimators=8, random_state=0)
    assert_same(model.fit(*spread(X, y)), clone(model).fit(*spread(X, y)), X)
    assert model.score(X, y) > in_memory(model).fit(X, y).score(X, y) - 0.08


def test_several_labels_and_a_y_in_memory(client):
    X, y, _ = by_class(4)
    labels, model = np.c_[y % 2, y // 2], uw.AdaBoostClassifier(algorithm="gentle", n_estimators=3)
    model.set_params(random_state=0).fit(da.from_array(X, chunks=(250, 2)), labels)
    assert_same(model, in_memory(model).fit(X, labels), X)


def test_partitions_agree_on_kinds_categories_and_classes(client, tmp_path):
    def block(colours, codes, days, labels):
        columns = {"colour": colours, "code": codes, "day": days, "y": labels}
        return pd.concat(
            [pd.DataFrame({name: pd.Series(each, dtype=object) for name, each in columns.items()})] * 9
        )

    day = pd.Timestamp("2024-05-01")
    blocks = [
        block([None, None], [1, 2], [None, None], ["no", "maybe"]),
        block(["red", "blue", "red"], ["x", 1, 2], [day, day, None], ["yes", "no", "yes"]),
        block([], [], [], []),
        block(["teal"], ["x"], [day + pd.Timedelta(days=9)], ["maybe"]),
    ]
    whole, table = pd.concat(blocks), frames(*blocks)
    model = uw.AdaBoostClassifier(n_estimators=4, random_state=0).fit(table.drop(columns="y"), table["y"])
    local = in_memory(model).fit(X := whole.drop(columns="y"), whole["y"])
    assert model._ensemble.schema.categories == {0: ("blue", "red", "teal"), 1: ("1", "2", "x")}
    assert model._ensemble.schema.kinds == local._ensemble.schema.kinds
    assert list(model.classes_) == ["maybe", "no", "yes"]
    assert_same(model, local, X)
    model.save(tmp_path / "model")
    assert uw.load(tmp_path / "model").max_bins_ == 255

    lazy = model.predict_proba(table.drop(columns="y"))
    assert isinstance(lazy, dd.DataFrame)
    pd.testing.assert_frame_equal(
        lazy.compute(), pd.DataFrame(model.predict_proba(X), whole.index, model.classes_)
    )
    assert list(model.predict(table.drop(columns="y")).compute()) == list(model.predict(X))
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(table)


def test_categories_are_counted_over_all_partitions(client):
    """Each name but the last few occurs twice, though only once in any partition."""
    X = pd.DataFrame({"name": [f"n{k}" for k in [*range(300), *range(310)]], "x": np.arange(610.0)})
    y, model = pd.Series(np.arange(610) % 3 == 0), uw.AdaBoostClassifier(n_estimators=1)
    model.fit(dd.from_pandas(X, chunksize=300), dd.from_pandas(y, chunksize=300))
    assert model._ensemble.schema.categories == in_memory(model).fit(X, y)._ensemble.schema.categories
    assert len(model._ensemble.schema.categories[0]) == 300


def test_a_narrow_y_keeps_the_partitions_of_parquet_files(client, tmp_path):
    X, y = awkward(0, 600)
    whole = pd.DataFrame(X).add_prefix("x").assign(y=y)
    dd.from_pandas(whole, npartitions=6).to_parquet(tmp_path)
    table = dd.read_parquet(tmp_path)
    model = uw.AdaBoostClassifier(n_estimators=4, random_state=0).fit(table.drop(columns="y"), table["y"])
    X = whole.drop(columns="y")
    assert_same(model, in_memory(model).fit(X, y), X)
    both = table.assign(said=model.predict(table.drop(columns="y"))).compute()
    assert_array_equal(both["said"], model.predict(X))
    assert model.score(table.drop(columns="y"), table["y"]) == model.score(X, y)


def test_labels_stay_with_their_rows_if_the_source_has_no_fixed_order(client):
    rows = np.c_[np.arange(100.0), np.arange(100) >= 50]
    table = da.from_delayed(
        dask.delayed(lambda: np.random.default_rng().permutation(rows))(), (100, 2), float
    )
    assert uw.AdaBoostClassifier().fit(table[:, :1], table[:, 1]).stop_reason_ == "perfect_fit"
    frame = dd.from_pandas(pd.DataFrame(rows, columns=["x", "y"]), npartitions=4).shuffle("x")
    assert uw.AdaBoostClassifier().fit(frame[["x"]], frame["y"]).stop_reason_ == "perfect_fit"


def test_summaries_give_even_bins_over_many_or_sorted_partitions(client):
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=400_000), np.arange(400_000)]
    model = uw.AdaBoostClassifier(max_bins=20)
    data = model._read_training(da.from_array(X, chunks=(10_000, 2)), X[:, 0] > 0, None)
    edges = model._rows(data, Team()).edges.reshape(2, 21)
    for column, thresholds in zip(X.T, edges, strict=True):
        assert_allclose(np.bincount(thresholds.searchsorted(column)), 20_000, rtol=0.05)


@pytest.mark.parametrize("where", ["dask", "memory"])
def test_validation_rows_stop_the_fit(client, where):
    (X, y, weights), (X_val, y_val) = by_class(2), awkward(7, sum(CHUNKS))
    model = uw.AdaBoostClassifier(max_depth=2, early_stopping=True, n_iter_no_change=2, random_state=0)
    local = in_memory(model).fit(X, y, weights, X_val=X_val, y_val=y_val)
    given = spread(X_val, y_val) if where == "dask" else (X_val, y_val)
    model.fit(*spread(X, y, weights), X_val=given[0], y_val=given[1])
    assert model.stop_reason_ == "early_stopping"
    assert_same(model, local, X)


def test_held_out_rows_are_not_trained_on(client):
    X, y, _ = by_class(2)
    model = uw.GradientBoostingClassifier(learning_rate=1, n_iter_no_change=2, validation_fraction=0.25)
    model.set_params(random_state=0).fit(*spread(X, y))
    assert model.stop_reason_ == "early_stopping"
    assert model._ensemble.members[0].sums[:, 0].sum() == pytest.approx(450, abs=2)


def test_a_warm_start_equals_one_fit(client):
    X, y, _ = by_class(3)
    model = uw.AdaBoostClassifier(n_estimators=3, warm_start=True, random_state=0).fit(*spread(X, y))
    model.set_params(n_estimators=6).fit(*spread(X, y))
    assert_same(model, in_memory(model).fit(X, y), X)


def test_summing_in_a_tree_and_through_the_scheduler(cluster, monkeypatch):
    X, y, _ = by_class(2)
    monkeypatch.setattr(transport, "FAN", 1)
    with distributed.Client(cluster.scheduler_address) as client:
        client.wait_for_workers(2)
        halves = [
            [
                da.from_delayed(client.scatter(half, workers=[worker], hash=False), half.shape, half.dtype)
                for half, worker in zip(np.split(whole, 2), client.nthreads(), strict=True)
            ]
            for whole in (X, y)
        ]
        model = uw.AdaBoostClassifier(n_estimators=4, random_state=0).fit(*map(da.concatenate, halves))
    assert_same(model, in_memory(model).fit(X, y), X)


def test_a_level_is_one_trip_whose_size_ignores_the_rows(client, monkeypatch):
    send, trips = transport.DaskShards._send, []

    def counting(self, request):
        trips.append(send(self, request))
        return trips[-1]

    def traffic(n_rows, n_rounds):
        trips.clear()
        X = da.random.default_rng(0).normal(size=(n_rows, 4), chunks=(n_rows // 8, 4))
        uw.AdaBoostClassifier(n_estimators=n_rounds, calibration=None).fit(X, X.sum(axis=1) > 0)
        assert max(map(len, trips)) <= 2
        return len(trips), sum(len(reply) for trip in trips for reply in trip) / max(map(len, trips))

    monkeypatch.setattr(transport.DaskShards, "_send", counting)
    few, more_rounds, more_rows = traffic(40_000, 5), traffic(40_000, 15), traffic(400_000, 5)
    assert more_rounds[0] - few[0] == 10 * 2  # the root's histogram, and the leaves' totals
    assert more_rows[1] < 2.1 * few[1]  # one worker may hold everything
    for _ in range(100):
        if not any(client.run(lambda dask_worker: len(dask_worker.state.actors)).values()):
            break
        time.sleep(0.05)
    else:
        pytest.fail("The workers still hold a finished fit's rows")


@pytest.mark.parametrize("n_classes", [2, 3])
def test_predictions_are_lazy_and_need_no_cluster(n_classes):
    X, y, _ = by_class(n_classes)
    model = uw.AdaBoostClassifier(n_estimators=5).fit(X, np.array(["a", "bb", "c"])[y])
    methods = ("predict", "predict_proba", "predict_log_proba", "decision_function")
    lazy = [getattr(model, name)(da.from_array(X, chunks=(CHUNKS, 4))) for name in methods]
    expected = [getattr(model, name)(X) for name in methods]
    model.fit(X, y[::-1])  # results that were already asked for keep their model
    for result, wanted in zip(lazy, expected, strict=True):
        assert (type(result), result.shape, result.dtype) == (da.Array, wanted.shape, wanted.dtype)
        assert_array_equal(result.compute(scheduler="sync"), wanted)


@pytest.mark.parametrize(
    "model", [uw.RandomForestRegressor(n_estimators=3), uw.BaggingClassifier(LogisticRegression())]
)
def test_any_model_predicts_lazily(model):
    X, y = awkward(0, sum(CHUNKS), 3, gaps=False)
    model.fit(X[:, [0, 2]], y)
    lazy = model.predict(*spread(X[:, [0, 2]]))
    assert_allclose(lazy.compute(scheduler="sync"), model.predict(X[:, [0, 2]]))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (uw.AdaBoostClassifier(LogisticRegression()), "only the built-in tree"),
        (uw.AdaBoostClassifier(uw.DecisionStump()), "only the built-in tree"),
        (uw.AdaBoostClassifier(max_depth=None), "set max_depth or max_leaf_nodes"),
        (uw.AdaBoostClassifier(calibration=3), "calibration=3"),
        (uw.RandomForestClassifier(), "in memory"),
        (uw.BaggingRegressor(), "in memory"),
        (uw.BaggingClassifier(LogisticRegression()), "in memory"),
        (uw.AdaBoostClassifierCV(), "in memory"),
        (uw.AdaBoostRegressorCV(), "in memory"),
        (uw.DecisionStump(), "in memory"),
        (uw.AdaBoostClassifier(), "start a distributed.Client"),
    ],
)
def test_refusals_come_before_any_row_is_computed(model, message):
    X = da.from_delayed(dask.delayed(pytest.fail)("A row was computed"), (10, 2), float)
    with pytest.raises((TypeError, ValueError), match=message):
        model.fit(X, X[:, 0])


def test_bad_input_names_its_cause(client):
    X, y, weights = by_class(2)
    model = uw.AdaBoostClassifier(n_estimators=2)
    weights[152] = -1
    with pytest.raises(ValueError, match=r"In partition 2: Negative values .* in row 2"):
        model.fit(*spread(X, y, weights))
    with pytest.raises(ValueError, match="every sample weight is zero"):
        model.fit(*spread(X, y, 0 * y))
    with pytest.raises(ValueError, match="X has 600 rows, and y has 599"):
        model.fit(*spread(X), y[1:])
    with pytest.raises(ValueError, match="divided alike"):
        model.fit(dd.from_array(X, chunksize=200), dd.from_array(y, chunksize=300))
    with pytest.raises(ZeroDivisionError):
        model.fit(da.from_delayed(dask.delayed(divmod)(1, 0), X.shape, float), y)
    with pytest.raises(ValueError, match="scoring='loss'"):
        clone(model).set_params(early_stopping=True, scoring="roc_auc").fit(*spread(X, y))
    with pytest.raises(ValueError, match="Lower max_depth"):
        clone(model).set_params(max_depth=30).fit(*spread(np.tile(X, 60), y))
    with pytest.raises(TypeError, match="in memory"):
        list(model.fit(X, y).staged_predict(*spread(X)))
    with pytest.raises(TypeError, match="in memory"):
        uw.shap_values(model, *spread(X))


def test_the_local_cluster_listens_on_loopback_alone(client):
    pids = [psutil.Process().pid, *client.run(lambda: psutil.Process().pid).values()]
    sockets = [each for pid in pids for each in psutil.Process(pid).net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


def test_a_fit_in_memory_does_not_import_dask():
    script = (
        "import sys, upweight; upweight.AdaBoostClassifier().fit([[0], [1]], [0, 1]).predict([[0]]);"
        "sys.exit('dask' in sys.modules or 'distributed' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_numbers_held_as_text_are_numbers_though_no_partition_shows_it(client):
    X = pd.DataFrame({"price": [f"{value:.2f}" for value in np.linspace(1, 9, 60)]})
    y = pd.Series(np.arange(60) >= 25)
    model = uw.AdaBoostClassifier().fit(frames(X[:30], X[30:]), frames(y[:30], y[30:]))
    assert model.predict(pd.DataFrame({"price": ["1.01", "8.99"]})).tolist() == [False, True]
