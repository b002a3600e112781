"""Fit and predict through each kind of table, and on each shape of data."""

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

import upweight as uw
from benchmarks.harness import Result, fastest, gbms, our_time, synthetic


def tables():
    X, y = synthetic(50_000, 30, seed=1)
    doubles = X + np.random.default_rng(0).normal(scale=1e-9, size=X.shape)
    yield "50,000 x 30, float32 by rows", X, y
    yield "float32 by columns", np.asfortranarray(X), y
    yield "float64 by rows", doubles, y
    yield "float64 by columns", np.asfortranarray(doubles), y
    yield "pandas", pd.DataFrame(doubles).add_prefix("x"), y
    yield "Polars", pl.DataFrame(doubles), y
    yield "tiny, 100 x 4", *synthetic(100, 4)
    yield "tall, 1,000,000 x 6", *synthetic(1_000_000, 6)
    yield "wide, 500 x 20,000", *synthetic(500, 20_000)
    yield "20 classes, 20,000 x 30", *synthetic(20_000, 30, 20)
    X = sparse.random_array((50_000, 5000), density=0.005, rng=0, format="csr", dtype=np.float32)
    yield (
        "sparse, 50,000 x 5,000, 0.5% full",
        sparse.csr_matrix(X),
        X @ np.random.default_rng(0).normal(size=5000) ** 3 > 0,
    )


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
            yield from compare(title, X, y.astype(int), depth)
