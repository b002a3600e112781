"""Synthetic tables of every kind and shape that the suites go through. Each comes as (title, X, labels)."""

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

from benchmarks.harness import synthetic


def kinds(n_rows, n_features):
    """One table, through each interface."""
    X, y = synthetic(n_rows, n_features, seed=1)
    doubles = X + np.random.default_rng(0).normal(scale=1e-9, size=X.shape)  # too fine for float32
    yield f"{n_rows:,} x {n_features}, float32 by rows", X, y
    yield "float32 by columns", np.asfortranarray(X), y
    yield "float64 by rows", doubles, y
    yield "float64 by columns", np.asfortranarray(doubles), y
    yield "pandas", pd.DataFrame(doubles).add_prefix("x"), y
    yield "Polars", pl.DataFrame(doubles), y


def shapes(*, tall, wide=(500, 20_000), many_classes, mostly_zeros):
    """Each size is (rows, features); `mostly_zeros` adds the share of cells that are stored."""
    yield "tiny, 100 x 4", *synthetic(100, 4)
    yield "tall, {:,} x {:,}".format(*tall), *synthetic(*tall)
    yield "wide, {:,} x {:,}".format(*wide), *synthetic(*wide)
    yield "20 classes, {:,} x {:,}".format(*many_classes), *synthetic(*many_classes, 20)
    *shape, density = mostly_zeros
    X = sparse.csr_matrix(sparse.random_array(shape, density=density, rng=0, format="csr", dtype=np.float32))
    labels = X @ np.random.default_rng(0).normal(size=shape[1]) ** 3 > 0
    yield "sparse, {:,} x {:,}, {:.1%} full".format(*mostly_zeros), X, labels.astype(int)


def word_counts(n_rows=20_000, n_words=100_000, words_a_row=100):
    """Like text: a few columns are nearly full, and most hold a cell or two."""
    rng = np.random.default_rng(0)
    rows = np.arange(n_rows, dtype=np.int32).repeat(words_a_row)
    words = (n_words ** rng.random(len(rows))).astype(np.int32) - 1
    X = sparse.csr_matrix((rng.random(len(rows), np.float32), (rows, words)), (n_rows, n_words))
    scores = X @ rng.normal(size=n_words)
    return f"word counts, {n_rows:,} x {n_words:,}", X, (scores > np.median(scores)).astype(int)
