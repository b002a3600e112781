"""`predict_proba`, on many rows and on one."""

import upweight as uw
from benchmarks.harness import Result, fastest, gbms, our_time, synthetic


def compare(X, y, rounds, depth, target):
    ours = uw.AdaBoostClassifier(n_estimators=rounds, max_depth=depth).fit(X, y)
    peers = {name: peer.fit(X, y) for name, peer in gbms(rounds, depth).items()}
    title, row = f"{rounds} trees of depth {depth}", X[:1]
    peer = fastest(peers, lambda peer: peer.predict_proba(X))
    yield Result(f"100,000 rows, {title}", our_time(lambda: ours.predict_proba(X)), *peer, target)
    peer = fastest(peers, lambda peer: peer.predict_proba(row))
    yield Result(f"one row, {title}", our_time(lambda: ours.predict_proba(row)), *peer, 5)


def run(folder):
    X, y = synthetic(100_000, 50)
    for case in (500, 1, 5), (200, 3, 2), (100, 6, 2):
        yield from compare(X, y, *case)
