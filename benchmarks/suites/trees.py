"""Fitting discrete AdaBoost with larger trees, and how time grows with rows."""

from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier

from benchmarks.harness import Result, fastest, gbms, real, scaled_fit, synthetic
from benchmarks.suites.stumps import fit_time


def run(folder):
    X, y = synthetic(100_000, 50)
    for rounds, depth, target in (200, 3, 3), (100, 6, 2), (30, 10, 2):
        peer = fastest(gbms(rounds, depth), lambda peer: peer.fit(X, y))
        ours = fit_time(X, y, rounds, max_depth=depth, max_bins=255)
        yield Result(f"100,000 x 50, {rounds} trees of depth {depth}, 255 bins", ours, *peer, target)
    peer = scaled_fit(AdaBoostClassifier(DecisionTreeClassifier(max_depth=3)), X, y, 200, 2)
    yield Result("100,000 x 50, 200 trees of depth 3, exact", fit_time(X, y, 200, max_depth=3), *peer, 200)
    if data := real(folder, "letter"):
        X, y = data[0][:16_000], data[1][:16_000]
        peer = scaled_fit(AdaBoostClassifier(DecisionTreeClassifier(max_leaf_nodes=1000)), X, y, 200, 20)
        yield Result("letter, 200 trees of 1,000 leaves", fit_time(X, y, 200, max_leaf_nodes=1000), *peer, 8)
