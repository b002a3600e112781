"""SHAP values beside the shap package, and how a report's cost grows."""

import numpy as np

import upweight as uw
from benchmarks.harness import Result, best_time, our_time, real, synthetic
from tests.reference.shapley import for_shap_package
from upweight.explain.expectation import output_of


def beside_shap(title, model, X, target):
    """shap's explainer is built beforehand, and skips its check of the sums. Our time includes everything."""
    import shap

    explainer = shap.TreeExplainer(for_shap_package(model._ensemble))
    expected = explainer.shap_values(X[:20], check_additivity=False) * output_of(model._ensemble).slope
    np.testing.assert_allclose(uw.shap_values(model, X[:20]).values, expected, atol=1e-9)
    peer = best_time(lambda: explainer.shap_values(X, check_additivity=False), budget=0.5)
    return Result(
        f"SHAP, {title}, {len(X):,} rows", our_time(lambda: uw.shap_values(model, X)), "shap", peer, target
    )


def run(folder):
    X, y = synthetic(100_000, 50)
    some, labels = X[:20_000], y[:20_000]
    stumps = uw.AdaBoostClassifier(n_estimators=500, random_state=0).fit(some, labels)
    yield beside_shap("500 stumps", stumps, X, 100)
    yield beside_shap("500 stumps", stumps, X[:10_000], 100)
    for depth, n_rows in ((3, 10_000), (6, 1000)):
        model = uw.AdaBoostClassifier(n_estimators=200, max_depth=depth, random_state=0).fit(some, labels)
        yield beside_shap(f"200 trees of depth {depth}", model, X[:n_rows], 2)
    forest = uw.RandomForestClassifier(n_estimators=20, random_state=0).fit(some, labels)
    yield beside_shap("a forest of 20 full trees", forest, X[:100], 2)
    if data := real(folder, "letter"):
        model = uw.AdaBoostClassifier(n_estimators=50, max_depth=8, random_state=0).fit(
            data[0].to_numpy(float), data[1]
        )
        yield beside_shap("letter, 26 classes, 50 trees of depth 8", model, data[0].to_numpy(float)[:500], 2)
    yield Result(
        "report on 100,000 rows, 500 stumps",
        our_time(lambda: uw.report(stumps, X, y)),
        "the same on 10,000 rows",
        our_time(lambda: uw.report(stumps, X[:10_000], y[:10_000])),
    )
