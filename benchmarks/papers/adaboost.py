"""Test errors of AdaBoost, in percent, from Zhu, Rosset, Zou and Hastie (2006), The Elements of Statistical
Learning (figure 10.2), and Harrington's Machine Learning in Action (table 7.1)."""

from sklearn.datasets import make_hastie_10_2

import upweight as uw
from benchmarks.harness import real
from benchmarks.published import Finding, load


def percent_wrong(X, y, n_test, **parameters):
    model = uw.AdaBoostClassifier(**parameters).fit(X[:-n_test], y[:-n_test])
    return 100 * (1 - model.score(X[-n_test:], y[-n_test:]))


def run(folder):
    for algorithm in ("real", "gentle", "logit"):
        samples = (make_hastie_10_2(12_000, random_state=seed) for seed in range(10))
        errors = [percent_wrong(*each, 10_000, n_estimators=400, algorithm=algorithm) for each in samples]
        yield Finding(f"nested spheres, 400 stumps, {algorithm}, 10 samples", 5.8, errors, 6.1)
    for name, n_test, leaves, published, limit in (
        ("letter", 4000, 1000, 2.6, 2.9),
        ("satimage", 2000, 200, 8.6, 9.0),
    ):
        X, y = load(folder, name)
        errors = [
            percent_wrong(X, y, n_test, n_estimators=200, max_leaf_nodes=leaves, random_state=seed)
            for seed in range(3)
        ]
        yield Finding(f"{name}, SAMME, 200 trees of {leaves:,} leaves, 3 seeds", published, errors, limit)
    if data := real(folder, "horse_colic"):  # the book's own preparation, which OpenML lacks
        for rounds, published in (1, 27), (10, 24), (50, 21), (100, 22), (500, 25), (1000, 31):
            found = percent_wrong(*data, 67, estimator=uw.DecisionStump(steps=10), n_estimators=rounds)
            yield Finding(f"horse colic, {rounds:,} textbook stumps", published, found, published + 0.5)
