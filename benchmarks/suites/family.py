"""Real and Gentle AdaBoost, AdaBoost.R2, and other libraries' learners. LogitBoost is in `gradient`."""

import collections
import warnings

from sklearn import ensemble
from sklearn.datasets import make_friedman1
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import upweight as uw
from benchmarks.harness import Result, best_time, our_time, real, synthetic


def beside_discrete():
    X, y = synthetic(100_000, 50)

    def fit_time(algorithm):
        return our_time(lambda: uw.AdaBoostClassifier(n_estimators=500, algorithm=algorithm).fit(X, y))

    discrete = fit_time("discrete")
    for algorithm in ("real", "gentle"):
        yield Result(
            f"{algorithm}, 100,000 x 50, 500 stumps", fit_time(algorithm), "discrete", discrete, 0.67
        )


def beside_scikit_learn(title, kind, X, y, target, **parameters):
    """Either fit may stop early, so scikit-learn's time is scaled to our number of rounds."""
    ours, theirs = (getattr(library, kind)(random_state=0, **parameters) for library in (uw, ensemble))
    seconds, peer_seconds = our_time(lambda: ours.fit(X, y)), best_time(lambda: theirs.fit(X, y))
    peer_seconds *= len(ours) / len(theirs)
    return Result(f"{title}, {len(ours)} rounds", seconds, "scikit-learn", peer_seconds, target)


def medians(X, y):
    model = uw.AdaBoostRegressor(n_estimators=200, learning_rate=0.02, random_state=0).fit(X, y)
    staged = our_time(lambda: collections.deque(model.staged_predict(X), maxlen=0))
    yield Result("R2 staged_predict, 200 trees", staged, "predict", our_time(lambda: model.predict(X)), 0.25)


def run(folder):
    warnings.simplefilter("ignore", ConvergenceWarning)
    yield from beside_discrete()
    if data := real(folder, "california"):
        yield beside_scikit_learn("R2, California", "AdaBoostRegressor", *data, 30)
    X, y = make_friedman1(20_000, noise=1, random_state=0)
    yield beside_scikit_learn("R2, Friedman 1", "AdaBoostRegressor", X, y, None)
    yield from medians(X, y)
    learner = LinearRegression()
    yield beside_scikit_learn(
        "R2, linear regression", "AdaBoostRegressor", X, y, 1, estimator=learner, learning_rate=0.1
    )
    X, y = synthetic(10_000, 20)
    for title, learner in (
        ("naive Bayes", GaussianNB()),
        ("entropy stumps", DecisionTreeClassifier(criterion="entropy", max_depth=1)),
    ):
        yield beside_scikit_learn(title, "AdaBoostClassifier", X, y, 1, estimator=learner, n_estimators=20)
