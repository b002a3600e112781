"""Fit and predict through each kind of table, and on each shape of data."""

import upweight as uw
from benchmarks.harness import Result, fastest, gbms, our_time
from benchmarks.tables import kinds, shapes, word_counts


def tables():
    yield from kinds(50_000, 30)
    yield from shapes(tall=(1_000_000, 6), many_classes=(20_000, 30), mostly_zeros=(50_000, 5000, 0.005))
    yield word_counts()


def compare(title, X, y, depth):
    ours, peers = uw.AdaBoostClassifier(n_estimators=50, max_depth=depth), gbms(50, depth)
    if X.shape[1] > 1000:
        del peers["CatBoost"]  # much the slowest here, and it takes minutes
    yield Result(
        f"fit depth {depth}: {title}",
        our_time(lambda: ours.fit(X, y)),
        *fastest(peers, lambda peer: peer.fit(X, y)),
        1,
    )
    peer = fastest(peers, lambda peer: peer.predict_proba(X))
    yield Result(f"predict depth {depth}: {title}", our_time(lambda: ours.predict_proba(X)), *peer, 1)


def run(folder):
    for title, X, y in tables():
        for depth in 1, 4:
            yield from compare(title, X, y, depth)
