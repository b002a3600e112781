import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_diabetes, load_wine
from sklearn.model_selection import KFold

import upweight as uw
from upweight.io.archive import read_archive, write_archive


@pytest.fixture(scope="module", params=["classes", "numbers"])
def tuned(request):
    classify = request.param == "classes"
    X, y = (load_wine if classify else load_diabetes)(return_X_y=True, as_frame=True)
    kind = uw.AdaBoostClassifierCV if classify else uw.AdaBoostRegressorCV
    return kind(cv=KFold(2, shuffle=True, random_state=0), random_state=0).fit(X, y), X, y


def test_a_saved_model_opens_whole(tuned, tmp_path):
    model, X, _ = tuned
    model.save(tmp_path / "model")
    opened = uw.load(tmp_path / "model")
    assert type(opened) is type(model) and isinstance(model.cv, KFold)
    assert_array_equal(opened._scores(X), model._scores(X))
    assert opened._ensemble.temperature == model._ensemble.temperature
    assert (opened.best_params_, opened.best_score_) == (model.best_params_, model.best_score_)
    assert opened.best_estimator_.get_params() == model.best_estimator_.get_params()
    pd.testing.assert_frame_equal(pd.DataFrame(opened.cv_results_), pd.DataFrame(model.cv_results_))


@pytest.mark.parametrize(
    "damage",
    [
        lambda search: search.clear(),
        lambda search: search["params"].pop(),
        lambda search: search.update(params=[]),
        lambda search: search.update(fold_scores=np.zeros(3)),
        lambda search: search["params"][0].update(learning_rate=-1),
        lambda search: [each.update(stranger=1) for each in search["params"]],
    ],
)
def test_a_damaged_record_of_the_search_is_refused(tuned, tmp_path, damage):
    path = tmp_path / "model"
    tuned[0].save(path)
    with open(path, "rb") as file:
        document = read_archive(file)
    damage(document["facts"]["search"])
    write_archive(path, document)
    with pytest.raises(ValueError, match="not a model file"):
        uw.load(path)


def test_explaining_and_exporting_see_the_winner(tuned):
    model, X, y = tuned
    best = model.best_estimator_
    assert uw.trace(model, X, y).matches_fit
    assert uw.describe(model).n_rounds == best.n_estimators_ == len(model)
    assert_allclose(model.feature_importances_, best.feature_importances_)
    assert uw.to_c(model) == uw.to_c(best)
