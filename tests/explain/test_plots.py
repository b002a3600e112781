import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.calibration import calibration_curve
from sklearn.metrics import auc, roc_auc_score

import upweight as uw
from tests.explain.kinds import fitted
from tests.samples import SIX


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture
def ax():
    return plt.subplots()[1]


def test_learning_curves(ax):
    model, X, y = fitted("discrete-two-depth1")
    assert uw.plot.learning_curve(model, X[:50], y[:50], ax=ax) is ax
    assert_allclose(ax.lines[0].get_ydata(), model.history_["train_error"])
    assert_allclose(ax.lines[1].get_ydata(), 1 - np.array(list(model.staged_score(X[:50], y[:50]))))
    assert len(uw.plot.learning_curve(model, X, y).lines) == 1  # the training rows are not drawn twice
    with pytest.raises(ValueError, match="pass X and y"):
        uw.plot.learning_curve(fitted("forest-two")[0])


def test_quality_plots_show_the_right_numbers():
    model, X, y = fitted("real-two-depth1")
    chances = model.predict_proba(X)[:, 1]
    assert auc(*uw.plot.roc(model, X, y).lines[-1].get_data()) == pytest.approx(roc_auc_score(y, chances))
    expected = calibration_curve(y == "mid", chances, n_bins=5, strategy="quantile")
    assert_allclose(uw.plot.calibration(model, X, y, n_bins=5).lines[-1].get_data(), expected[::-1])
    drawn = uw.plot.margins(model, X, y).lines[-1].get_xdata()
    assert_allclose(drawn[::2], np.sort(uw.margins(model, X, y)))
    bars = uw.plot.importances(model, top=2).patches
    assert_allclose([bar.get_width() for bar in bars], np.sort(model.feature_importances_)[:-3:-1])
    model, X, y = fitted("r2-linear")
    assert_allclose(uw.plot.residuals(model, X, y).collections[0].get_offsets()[:, 1], y - model.predict(X))


def test_shape_functions(ax):
    model, X, _ = fitted("real-two-depth1")
    shapes = uw.shape_functions(model)
    assert [each.get_title("left") for each in uw.plot.shape_functions(model, X)] == list(shapes)
    uw.plot.shape_functions(model, features="smooth", ax=ax)
    assert_allclose(ax.lines[0].get_ydata()[::2], shapes["smooth"].values)
    with pytest.raises(ValueError, match="No stump splits on 'constant'"):
        uw.plot.shape_functions(model, features=["constant"])
    with pytest.raises(ValueError, match="need as many axes"):
        uw.plot.shape_functions(model, features=list(shapes), ax=ax)


def test_the_boundary_and_the_weights_at_a_round(ax):
    X, y = np.array([[1, 2.1], [1.5, 1.6], [1.3, 1], [1, 1], [2, 1]]), [1, 1, -1, -1, 1]
    model = uw.AdaBoostClassifier(uw.DecisionStump(steps=10), target_error=0).fit(X, y)
    uw.plot.decision_boundary(model, X, y, round=2, ax=ax)
    dots, cells = ax.collections[-1], ax.images[0].get_array()[..., :3]
    assert_allclose(dots.get_sizes() / dots.get_sizes().sum(), [0.5, 0.125, 0.125, 0.125, 0.125])
    assert_allclose(dots.get_offsets()[0], X[0])
    lowest, highest = ax.images[0].get_extent()[2:]
    below = (cells[:, 0] == cells[0, 0]).all(axis=1).mean()
    assert lowest + below * (highest - lowest) == pytest.approx(1.0, abs=0.01)
    for complaint, options in {"model has 3": {"round": 4}, "two different": {"features": [0, 0]}}.items():
        with pytest.raises(ValueError, match=complaint):
            uw.plot.decision_boundary(model, X, y, **options)


@pytest.mark.parametrize("kind", ["gentle-three-depth1", "forest-two", "foreign-real"])
def test_other_kinds_of_model(kind):
    model, X, y = fitted(kind)
    for plot in (
        uw.plot.learning_curve,
        uw.plot.margins,
        uw.plot.roc,
        uw.plot.calibration,
        uw.plot.decision_boundary,
    ):
        assert plot(model, X, y).has_data()


def test_names_are_drawn_as_text():
    X, y = pd.DataFrame({r"$\nope$ in $": SIX[0][:, 0], "other": 0}), np.array([r"$\no$", "_yes"])[SIX[1]]
    model = uw.AdaBoostClassifier().fit(X, y)
    boundary = uw.plot.decision_boundary(model, X, y)
    for ax in (uw.plot.importances(model), *uw.plot.shape_functions(model), boundary):
        ax.figure.savefig(io.BytesIO(), dpi=20)  # as a formula, the name would raise
    assert [text.get_text() for text in boundary.get_legend().get_texts()] == [r"$\no$", "_yes"]
