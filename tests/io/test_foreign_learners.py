"""A damaged learner is refused by `load`, and a sound one never is."""

import io
import json
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, RadiusNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import upweight as uw
from upweight.io.foreign_codec import pack_estimator, unpack_estimator

X = np.column_stack([np.arange(40) % 4, np.arange(40) % 5]) + 1000.0
Y = np.arange(40) % 4 // 2


def bagged(learner, X=X, y=Y):
    kind = uw.BaggingRegressor if isinstance(learner, Ridge | PoissonRegressor) else uw.BaggingClassifier
    return kind(learner, n_estimators=2, bootstrap=False).fit(X, y)


@pytest.mark.parametrize(
    ("learner", "damage"),
    [
        (LogisticRegression(), lambda member: delattr(member, "intercept_")),
        (LogisticRegression(), lambda member: setattr(member, "coef_", np.ones((1, 3)))),
        (LogisticRegression(), lambda member: setattr(member, "classes_", np.array([0, 7]))),
        (GaussianNB(), lambda member: member.var_.fill(np.nan)),
        (KNeighborsClassifier(), lambda member: setattr(member, "n_neighbors", "five")),
        (Ridge(), lambda member: setattr(member, "intercept_", np.zeros(2))),
        (make_pipeline(StandardScaler(), GaussianNB()), lambda member: setattr(member[0], "mean_", [])),
    ],
)
def test_a_learner_that_cannot_predict_is_refused(learner, damage, tmp_path):
    model = bagged(learner)
    model.save(tmp_path / "model")
    assert_array_equal(uw.load(tmp_path / "model").predict(X), model.predict(X))
    damage(model.estimators_[1])
    model.save(tmp_path / "model")
    with pytest.raises(ValueError, match="cannot predict"):
        uw.load(tmp_path / "model")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("learner", "X"),
    [
        (make_pipeline(OneHotEncoder(), LogisticRegression()), X),
        (RadiusNeighborsClassifier(), X),
        (MultinomialNB(alpha=0), sparse.csr_array(np.eye(2)[Y])),
    ],
)
def test_a_sound_learner_that_refuses_made_up_rows_still_loads(learner, X, tmp_path):
    model = bagged(learner, X)
    model.save(tmp_path / "model")
    assert_array_equal(uw.load(tmp_path / "model").predict(X), Y)


def test_a_parameter_that_a_learner_lacks_takes_its_default(tmp_path):
    model = bagged(LogisticRegression())
    del model.estimators_[0].tol
    model.save(tmp_path / "model")
    assert (
        uw.load(tmp_path / "model").estimators_[0].get_params()
        == LogisticRegression(random_state=model.estimators_[0].random_state).get_params()
    )


@pytest.mark.parametrize("algorithm", ["kd_tree", "ball_tree"])
def test_a_damaged_index_of_neighbours_is_never_restored(algorithm):
    points = np.random.default_rng(0).normal(size=(80, 2))
    learner = KNeighborsClassifier(algorithm=algorithm, p=3).fit(points, points[:, 0] > 0)
    damaged = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(pack_estimator(learner)["skops"])) as source:
        schema = json.loads(source.read("schema.json"))
        schema["content"]["content"]["_tree"]["content"]["content"].pop()  # its reader checks no bounds
        with zipfile.ZipFile(damaged, "w") as target:
            for name in source.namelist():
                target.writestr(name, json.dumps(schema) if name == "schema.json" else source.read(name))
    loaded = unpack_estimator({"skops": np.frombuffer(damaged.getvalue(), np.uint8)})
    np.testing.assert_array_equal(loaded.predict_proba(points + 0.1), learner.predict_proba(points + 0.1))
