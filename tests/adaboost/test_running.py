"""Threads, progress and interruption."""

import _thread
import threading

import pytest
from numpy.testing import assert_array_equal

import upweight as uw
from tests.samples import SIX, awkward
from upweight.compiled.team import count_workers


@pytest.mark.parametrize(
    "parameters", [{}, {"max_bins": 64, "max_depth": 4}, {"max_leaf_nodes": 60, "max_features": 3}]
)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_threads_change_nothing(parameters, n_classes, monkeypatch):
    monkeypatch.setattr("upweight.compiled.team._usable_cores", lambda: 3)
    X, y = awkward(0, 40_000, n_classes)
    one, three = (
        uw.AdaBoostClassifier(
            n_estimators=15, random_state=0, n_jobs=n_jobs, categorical_features=[5], **parameters
        ).fit(X, y)
        for n_jobs in (1, 3)
    )
    assert_array_equal(one.predict_proba(X), three.predict_proba(X))


def test_omp_num_threads_is_honoured(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert count_workers(None) == 1


def test_verbose_shows_a_bar(capsys):
    uw.AdaBoostClassifier(n_estimators=7, verbose=1).fit(*SIX)
    assert "7/7" in capsys.readouterr().err


def test_an_interrupt_ends_the_fit_and_its_threads():
    X, y = awkward(0, 40_000)
    model = uw.AdaBoostClassifier(n_estimators=2).fit(X, y)
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        model.set_params(n_estimators=10_000_000).fit(X, y)
    assert model.n_estimators_ == 2
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("upweight")]
