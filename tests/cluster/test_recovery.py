"""Worker processes that are killed in mid-fit."""

import os

import dask
import dask.array as da
import distributed
import numpy as np
import psutil
import pytest
from numpy.testing import assert_allclose

import upweight as uw
from tests.samples import awkward
from upweight.boosting.discrete import Discrete
from upweight.rows.cluster import transport
from upweight.rows.cluster.local import local_cluster

X, y = awkward(0, 800)


def before_round(monkeypatch, number, mishap):
    step, calls = Discrete.step, iter(range(10**6))

    def stepping(self, seed):
        if next(calls) == number:
            mishap()
        return step(self, seed)

    monkeypatch.setattr(Discrete, "step", stepping)


def kill_a_worker(client):
    """One of the test's own cluster, which holds rows of the fit."""
    pids = client.run(lambda dask_worker: os.getpid() if dask_worker.state.actors else 0).values()
    psutil.Process(max(pids)).kill()


def test_a_killed_worker_costs_time_and_not_the_model(client, monkeypatch):
    data = da.from_array(X, chunks=(100, 6)), da.from_array(y, chunks=100)
    settings = {
        "n_estimators": 8,
        "max_depth": 2,
        "subsample": 0.7,
        "early_stopping": True,
        "random_state": 0,
    }
    calm = uw.AdaBoostClassifier(**settings).fit(*data)
    workers = set(client.nthreads())
    before_round(monkeypatch, 4, lambda: kill_a_worker(client))
    shaken = uw.AdaBoostClassifier(**settings).fit(*data)
    assert workers - set(client.nthreads())
    for name, curve in calm.history_.items():
        assert_allclose(shaken.history_[name], curve, rtol=1e-9)
    assert_allclose(shaken.predict_proba(X), calm.predict_proba(X), rtol=1e-9)


def test_rows_with_no_recipe_end_the_fit_and_keep_its_rounds(client, monkeypatch, tmp_path):
    scattered = da.from_delayed(client.scatter(X, hash=False), X.shape, X.dtype)
    before_round(monkeypatch, 4, lambda: kill_a_worker(client))
    model = uw.AdaBoostClassifier(n_estimators=8, max_bins=255, warm_start=True, random_state=0)
    with pytest.raises(ConnectionError, match=r"cannot be computed again.* keeps its 4 rounds"):
        model.fit(scattered, y)
    model.save(tmp_path / "model")
    model = uw.load(tmp_path / "model")
    assert (model.n_estimators_, model.stop_reason_) == (4, "rows_lost")
    whole = uw.AdaBoostClassifier(n_estimators=8, max_bins=255, random_state=0).fit(X, y)
    assert_allclose(model.decision_function(X), list(whole.staged_decision_function(X))[3])
    assert_allclose(model.fit(X, y).predict_proba(X), whole.predict_proba(X))


@pytest.fixture
def threads():
    """A cluster in this process, which is quick to start and so can be ruined."""
    settings = {"n_workers": 2, "threads_per_worker": 1, "processes": False, "protocol": "tcp"}
    hasty = dask.config.set({"distributed.comm.timeouts.connect": "1s"})
    with hasty, local_cluster(**settings) as cluster, distributed.Client(cluster) as client:
        yield client


def close_workers(client, only_busy=False):
    for worker in list(client.cluster.workers.values()):
        if worker.state.actors or not only_busy:
            client.sync(worker.close, executor_wait=False)


def test_a_cluster_with_no_workers_left(threads, monkeypatch):
    monkeypatch.setattr(transport, "PATIENCE", 0.3)
    before_round(monkeypatch, 2, lambda: close_workers(threads))
    model = uw.AdaBoostClassifier()
    with pytest.raises(ConnectionError, match="no worker"):
        model.fit(da.from_array(X, chunks=(400, 6)), y)
    assert model.n_estimators_ == 2


def test_a_partition_that_comes_back_different_is_refused(threads, monkeypatch):
    unseeded = dask.delayed(lambda: X + np.random.default_rng().random())()
    before_round(monkeypatch, 2, lambda: close_workers(threads, only_busy=True))
    with pytest.raises(ConnectionError, match="other rows"):
        uw.AdaBoostClassifier().fit(da.from_delayed(unseeded, X.shape, float), y)


def test_a_lost_scheduler(threads, monkeypatch):
    before_round(monkeypatch, 2, lambda: threads.sync(threads.cluster.scheduler.close))
    model = uw.AdaBoostClassifier(n_estimators=10_000)
    with pytest.raises(ConnectionError, match="scheduler"):
        model.fit(da.from_array(X, chunks=(400, 6)), y)
    assert model.n_estimators_ >= 2


def test_a_sum_in_a_tree_survives_the_loss_of_an_inner_worker(threads, monkeypatch):
    threads.cluster.scale(7)
    threads.wait_for_workers(7)
    workers, blocks = sorted(threads.nthreads()), np.array_split(X, 7)
    futures = [
        threads.submit(np.copy, block, workers=[worker], allow_other_workers=True)
        for block, worker in zip(blocks, workers, strict=True)
    ]
    distributed.wait(futures)
    spread = [da.from_delayed(each, block.shape, float) for each, block in zip(futures, blocks, strict=True)]
    expected = uw.AdaBoostClassifier(n_estimators=5, max_bins=255, random_state=0).fit(X, y)
    third = next(each for each in threads.cluster.workers.values() if each.address == workers[2])
    monkeypatch.setattr(transport, "FAN", 2)
    before_round(monkeypatch, 2, lambda: threads.sync(third.close, executor_wait=False))
    model = uw.AdaBoostClassifier(n_estimators=5, random_state=0).fit(da.concatenate(spread), y)
    assert_allclose(model.predict_proba(X), expected.predict_proba(X))
