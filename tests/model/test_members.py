import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier, export_text

import upweight as uw

# A second apart, which float32 cannot tell.
COLUMNS = {"when": np.datetime64("2024-01-01", "ms") + 1000 * np.arange(40), "town": ["Oslo", "Lima"] * 20}
Y = np.arange(40) >= 17


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    "model",
    [
        uw.AdaBoostClassifier(),
        uw.AdaBoostRegressor(n_estimators=1, random_state=0),
        uw.GradientBoostingRegressor(n_estimators=1),
        uw.BaggingClassifier(n_estimators=1, bootstrap=False),
    ],
)
def test_a_member_predicts_on_the_table_of_the_fit(model, frame):
    X = frame(COLUMNS)
    model = clone(model).fit(X, Y)
    member = model.estimators_[0, 0] if hasattr(model.estimators_, "shape") else model.estimators_[0]
    member = pickle.loads(pickle.dumps(member))
    assert "feature_0" in export_text(member)
    assert ((member.predict(X) > 0.25) == Y).mean() >= (0.9 if isinstance(model, uw.AdaBoostRegressor) else 1)
    assert member.decision_path(X).shape == (40, 3)


def test_a_member_still_takes_codes_and_can_be_refitted():
    X = pd.DataFrame({"size": np.arange(40.0), "town": COLUMNS["town"]})
    member, codes = uw.AdaBoostClassifier().fit(X, Y)[0], np.column_stack([np.arange(40), np.arange(40) % 2])
    assert_array_equal(member.predict(codes), Y)
    assert_allclose(member.predict_proba(codes), member.predict_proba(X))
    assert member.fit(codes, codes[:, 1]).score(codes.astype(object), codes[:, 1]) == 1
    assert type(uw.AdaBoostClassifier().fit(codes, Y)[0]) is DecisionTreeClassifier


def test_a_member_predicts_its_vote_where_classes_tie():
    for seed in range(30):
        random = np.random.default_rng(seed)
        X, y = random.integers(4, size=(40, 2)), random.integers(5, size=40)
        model = uw.AdaBoostClassifier(n_estimators=10, max_depth=4, random_state=0).fit(X, y)
        for member, played in zip(model, uw.trace(model, X, y), strict=True):
            assert_array_equal(member.predict(X), played.predictions)
