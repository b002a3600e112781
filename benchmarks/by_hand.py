"""What a user of scikit-learn's AdaBoostClassifier would write in place of upweight's functions.

The labels are 0, 1, ...
"""

import collections
import io

import numpy as np
from matplotlib.figure import Figure
from scipy import sparse
from sklearn import metrics
from sklearn.calibration import CalibrationDisplay
from sklearn.tree import export_text
from sklearn.utils import check_array


def trace(model, X, y):
    X, weights = check_array(X, accept_sparse=True, dtype=np.float32), np.full(len(y), 1 / len(y))
    votes, rounds = np.zeros((len(y), model.n_classes_)), []
    for tree, alpha in zip(model.estimators_, model.estimator_weights_, strict=False):
        said = tree.predict(X, check_input=False)
        wrong = said != y
        error = weights @ wrong
        weights *= np.exp(alpha * wrong)
        weights /= (z := weights.sum())
        votes[np.arange(len(y)), said] += alpha
        rounds.append((error, z, np.mean(votes.argmax(axis=1) != y)))
    return rounds


def _margins(decision, y):
    if decision.ndim == 1:
        return decision * (2 * y - 1)
    others = decision.copy()
    others[np.arange(len(y)), y] = -np.inf
    return decision[np.arange(len(y)), y] - others.max(axis=1)


def margins(model, X, y):
    return _margins(model.decision_function(X), y)


def hard_rows(model, X, y):
    return np.argsort(sum(_margins(decision, y) for decision in model.staged_decision_function(X)))


def shapes(model):
    """Each feature's thresholds, and the votes for each class between them."""
    stumps, votes = collections.defaultdict(list), np.eye(model.n_classes_)
    for tree, alpha in zip(model.estimators_, model.estimator_weights_, strict=False):
        left, right = alpha * votes[tree.tree_.value[1:, 0].argmax(axis=1)]
        stumps[tree.tree_.feature[0]].append((tree.tree_.threshold[0], left, right))
    found = {}
    for feature, own in stumps.items():
        cuts, lefts, rights = map(np.array, zip(*sorted(own, key=lambda stump: stump[0]), strict=True))
        found[feature] = cuts, np.vstack([lefts.sum(axis=0), rights - lefts]).cumsum(axis=0)
    return found


def describe(model):
    top = np.argsort(-model.feature_importances_)[:20]
    return "\n".join([repr(model), str(top), *map(export_text, model.estimators_)])


def plot_learning_curve(model, X, y, ax):
    ax.plot([np.mean(said != y) for said in model.staged_predict(X)], label="these rows")
    _label(ax, "Learning curve", "round", "error")


def plot_margins(model, X, y, ax):
    last = len(model.estimators_)
    for number, decision in enumerate(model.staged_decision_function(X), 1):
        if number in (last // 10, last // 3, last):
            ax.ecdf(_margins(decision, y), label=f"{number} rounds")
    _label(ax, "Margins", "margin", "share of rows")


def plot_roc(model, X, y, ax):
    probabilities = model.predict_proba(X)
    for k in [1] if model.n_classes_ == 2 else range(5):
        metrics.RocCurveDisplay.from_predictions(y == k, probabilities[:, k], name=str(k), ax=ax)


def plot_calibration(model, X, y, ax):
    probabilities = model.predict_proba(X)
    k = 1 if model.n_classes_ == 2 else probabilities.argmax(axis=1)
    stated = probabilities[np.arange(len(y)), k]
    CalibrationDisplay.from_predictions(y == k, stated, n_bins=10, strategy="quantile", ax=ax)


def plot_decision_boundary(model, X, y, ax):
    """DecisionBoundaryDisplay takes only models of two features. The grid is as fine as upweight's."""
    X, pair = check_array(X, accept_sparse=True), np.argsort(-model.feature_importances_)[:2]
    trace(model, X, y)  # for the weights
    some = X[:1000].toarray() if sparse.issparse(X) else X[:1000]
    side = min(400, int((2e7 / X.shape[1]) ** 0.5))
    across, up = np.meshgrid(*np.linspace(some[:, pair].min(axis=0), some[:, pair].max(axis=0), side).T)
    grid = np.tile(np.median(some, axis=0), (side**2, 1))
    grid[:, pair] = np.column_stack([across.ravel(), up.ravel()])
    ax.contourf(across, up, model.predict(grid).reshape(side, side), alpha=0.3)
    ax.scatter(*some[:, pair].T, c=y[:1000], label="rows")
    _label(ax, "Decision boundary", *map(str, pair))


def plot_shape_function(model, feature, ax):
    cuts, votes = shapes(model)[feature]
    ax.step([cuts[0] - 1, *cuts], votes[:, :5], label=list(map(str, model.classes_[:5])))
    _label(ax, "Shape function", str(feature), "points")


def plot_importances(model, ax):
    shares = model.feature_importances_
    top = np.argsort(shares)[-15:]
    ax.barh(list(map(str, top)), shares[top])
    ax.set(title="Feature importance", xlabel="share of the gain")


def _label(ax, title, x_label, y_label):
    ax.set(title=title, xlabel=x_label, ylabel=y_label)
    ax.legend()


def report(model, X, y):
    """Metrics and four of the report's charts, as a page."""
    figure, page = Figure(), io.StringIO()
    axes = figure.subplots(2, 2).flat
    for plot in plot_learning_curve, plot_roc, plot_calibration:
        plot(model, X, y, next(axes))
    plot_importances(model, next(axes))
    figure.savefig(page, format="svg")
    return f"<pre>{metrics.classification_report(y, model.predict(X))}</pre>{page.getvalue()}"
