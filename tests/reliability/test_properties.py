"""Invariants on small tables that Hypothesis makes up, full of ties and gaps."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import upweight as uw
from tests.reference import trees
from upweight.model.ensemble import ensemble_of

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)


@st.composite
def tables(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    n_rows, n_features, n_values = (
        draw(st.integers(8, 200)),
        draw(st.integers(1, 4)),
        draw(st.sampled_from([3, 9, 1000])),
    )
    X = (rng.integers(n_values, size=(n_rows, n_features)) - n_values // 2).astype(float)
    X[rng.random(X.shape) < draw(st.sampled_from([0, 0.6]))] = 0
    X[rng.random(X.shape) < draw(st.sampled_from([0, 0.2]))] = np.nan
    n_classes = draw(st.integers(2, 4))
    y = rng.integers(n_classes, size=n_rows)
    y[:n_classes], X[0, 0] = range(n_classes), -n_values  # something is always there to learn
    return X, y, rng


unsampled = st.builds(
    lambda make, depth: make.set_params(n_estimators=6, max_depth=depth, random_state=0),
    st.one_of(
        *(
            st.builds(uw.AdaBoostClassifier, algorithm=st.just(name))
            for name in ("discrete", "real", "gentle", "logit")
        ),
        st.builds(uw.GradientBoostingClassifier),
        st.builds(uw.GradientBoostingRegressor),
    ),
    st.integers(1, 3),
)
sampled = st.sampled_from(
    [uw.AdaBoostRegressor, uw.RandomForestClassifier, uw.BaggingRegressor, uw.MultiBoostClassifier]
).map(lambda kind: kind(n_estimators=5, random_state=0))


def output(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


@seeded
@given(tables())
def test_an_exact_split_is_the_best_of_all(table):
    X, y, rng = table
    weights = rng.exponential(size=len(y))
    weights /= weights.mean()
    root = ensemble_of(uw.AdaBoostClassifier(n_estimators=1).fit(X, y, weights)).forest.nodes[0]
    assert root["gain"] * len(y) == pytest.approx(trees.best_gain(X, np.eye(4)[y], weights))


@seeded
@given(tables(), unsampled | sampled)
def test_sparse_equals_dense(table, model):
    X, y, _ = table
    stored = sparse.csr_array(X)
    assert_allclose(output(model.fit(stored, y), stored), output(model.fit(X, y), X), atol=1e-8)


@seeded
@given(tables(), unsampled | sampled)
def test_saved_equals_live(tmp_path_factory, table, model):
    X, y, _ = table
    path = tmp_path_factory.getbasetemp() / "property.upweight"
    model.fit(X, y).save(path)
    assert_array_equal(output(uw.load(path), X + 0.5), output(model, X + 0.5))


@seeded
@given(tables(), unsampled)
def test_integer_weights_equal_repeated_rows(table, model):
    X, y, rng = table
    counts = rng.integers(1, 4, size=len(y))
    assert_allclose(
        output(model.fit(X, y, counts), X),
        output(model.fit(X.repeat(counts, 0), y.repeat(counts)), X),
        atol=1e-6,
    )


@seeded
@given(tables(), unsampled)
def test_row_order_and_monotone_rescaling_change_no_training_prediction(table, model):
    X, y, rng = table
    order, stretched = rng.permutation(len(y)), 1e9 + X**3
    assert_allclose(
        output(model.fit(stretched[order], y[order]), stretched), output(model.fit(X, y), X), atol=1e-6
    )


@settings(seeded, max_examples=15)
@given(tables(), unsampled | sampled)
def test_n_jobs_changes_nothing(table, model):
    X, y, rng = table
    picked = rng.integers(len(y), size=15_000)  # enough rows to wake the threads
    X, y = X[picked] + rng.normal(size=(15_000, 1)).round(2), y[picked]
    one, two = (output(model.set_params(n_jobs=n_jobs).fit(X, y), X) for n_jobs in (1, 2))
    assert_array_equal(one, two)
