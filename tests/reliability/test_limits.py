"""The stated limits from both sides, and a disk that fills. benchmarks/limits.py tries the costly cases."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.svm import SVC, SVR

import upweight as uw
from tests.samples import SIX, awkward
from upweight.data import limits


def test_sizes_just_past_their_limits_are_refused(tmp_path):
    def column(n_rows):
        return np.arange(n_rows)[:, None]

    tall = np.broadcast_to(np.float32(0), (limits.MOST_ROWS + 1, 1))
    many = limits.MOST_CATEGORIES + 1
    for parameters, X, y, limit in (
        ({}, tall, tall[:, 0], limits.MOST_ROWS),
        ({}, sparse.csr_array((2, limits.MOST_FEATURES + 1)), [0, 1], limits.MOST_FEATURES),
        ({}, column(30_003), np.arange(30_003) // 3, limits.MOST_CLASSES),
        ({"categorical_features": [0]}, column(2 * many) // 2, np.arange(2 * many) % 2, many - 1),
        ({"max_bins": limits.MOST_BINS + 1}, *SIX, limits.MOST_BINS),
    ):
        with pytest.raises(ValueError, match=f"{limit:,}"):
            uw.AdaBoostClassifier(**parameters).fit(X, y)
    with open(tmp_path / "large", "wb") as file:
        file.truncate(limits.MOST_MODEL_BYTES + 1)
    with pytest.raises(ValueError, match="larger than the limit"):
        uw.load(tmp_path / "large")


def chain(X):
    """With alternating labels, each split peels off one row."""
    return uw.RandomForestClassifier(1, bootstrap=False, max_features=None).fit(X, np.arange(len(X)) % 2)


def test_only_shap_values_limit_the_depth():
    X = np.arange(limits.MOST_SHAP_DEPTH + 2.0)[:, None]
    deepest, too_deep = chain(X[:-1]), chain(X)
    explained = uw.shap_values(deepest, X[:3])
    assert_allclose(explained.base_values + explained.values[:, 0], [0, 1, 0], atol=1e-9)
    assert too_deep.estimators_[0].get_depth() == limits.MOST_SHAP_DEPTH + 1
    assert too_deep.score(X, np.arange(len(X)) % 2) == 1
    with pytest.raises(ValueError, match="2,001 levels"):
        uw.shap_values(too_deep, X[:3])


def test_shap_values_add_up_along_a_path_of_many_features():
    X = np.eye(300)
    model = chain(X)
    explained = uw.shap_values(model, X[:20])
    assert model.estimators_[0].get_depth() == 150
    assert_allclose(explained.base_values + explained.values.sum(axis=1), np.arange(20) % 2, atol=1e-9)


def test_many_categories_and_classes_make_no_table_of_both():
    X = np.arange(12_000)[:, None] % 6000
    model = uw.AdaBoostClassifier(n_estimators=1, categorical_features=[0]).fit(X, X[:, 0] % 3)
    model._fitted = replace(model._fitted, classes=np.arange(1000), baseline=np.zeros(1000))
    uw.shap_values(model, X[:2])  # compiles
    tracemalloc.start()
    explained, description = uw.shap_values(model, X[:2]), uw.describe(model)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert description.scorecard is None and peak < 6000 * 1000
    assert_allclose(
        explained.base_values + explained.values[:, 0], model.decision_function(X[:2]), atol=1e-12
    )


@pytest.mark.parametrize("kind, learner", [("BaggingClassifier", SVC()), ("BaggingRegressor", SVR())])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_support_vectors_must_fit_together(kind, learner, store, tmp_path):
    X, y = awkward(0, 40, 3, gaps=False)
    model = getattr(uw, kind)(learner, n_estimators=1).fit(store(X), y)
    model.save(tmp_path / "model")
    trusted = ["scipy.sparse._csr.csr_matrix"]
    assert_allclose(uw.load(tmp_path / "model", trusted=trusted).predict(store(X)), model.predict(store(X)))
    model.estimators_[0]._dual_coef_ = model.estimators_[0]._dual_coef_[:, :1]
    model.save(tmp_path / "model")
    with pytest.raises(ValueError, match="support vectors"):
        uw.load(tmp_path / "model", trusted=trusted)


def test_a_model_that_could_not_be_opened_is_not_saved(tmp_path):
    model = uw.AdaBoostClassifier().fit(*SIX).set_params(learning_rate=-1)
    with pytest.raises(ValueError, match="learning_rate"):
        model.save(tmp_path / "model")


@pytest.mark.parametrize("share", [0, 0.5, 0.999])
def test_a_disk_that_fills_during_save_leaves_the_old_file(tmp_path, share):
    resource, path = pytest.importorskip("resource"), tmp_path / "model"
    model = uw.AdaBoostClassifier().fit(*SIX)
    model.save(path)
    before, roomy = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(share * len(before)), roomy[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            model.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, roomy)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])
