import numpy as np
import pytest
from scipy import sparse
from scipy.stats import rankdata

from tests.samples import awkward
from upweight.compiled.team import Team
from upweight.data.exact_bins import bin_exactly
from upweight.data.quantile_bins import bin_by_edges, find_edges

NUMBERS = np.full(6, -1)


def keys_of(table, j):
    feature = table.features[j]
    return table.keys[feature["keys_at"] :][: feature["length"]]


@pytest.mark.parametrize("n_rows", [1, 30, 5000])
def test_exact_keys_rank_like_the_values(n_rows):
    X, _ = awkward(0, n_rows)
    X[:, 1] = 1 + np.random.default_rng(0).integers(900, size=n_rows) * np.finfo(float).eps
    X[:, 4] = np.resize([-0.0, 0.0, -1e308, 1e308, 5e-324, -5e-324], n_rows)
    with Team(2) as team:
        table = bin_exactly(X, NUMBERS, 32, team)
    for j in range(6):
        assert (
            rankdata(keys_of(table, j), "dense")
            == rankdata(np.where(np.isnan(X[:, j]), np.inf, X[:, j]), "dense")
        ).all()
        assert (table.codes[:, j] == keys_of(table, j) >> table.features["shift"][j]).all()


@pytest.mark.parametrize("max_bins", [2, 16, 17, 18, 255, 300, 2000])
def test_quantile_bins_are_even_and_follow_their_edges(max_bins):
    X, _ = awkward(1, 6000)
    edges = find_edges(X, NUMBERS, max_bins, Team())
    table = bin_by_edges(X, NUMBERS, edges, Team())
    assert edges.n_bins.max() == max_bins
    assert edges.n_bins[5] == min(5, max_bins)
    assert np.ptp(np.bincount(table.codes[:, 1])) <= 1
    for j, feature in enumerate(table.features):
        expected = edges.thresholds[feature["first_bin"] :][: feature["n_bins"]].searchsorted(X[:, j])
        assert (table.codes[:, j] == expected).all()
    np.testing.assert_array_equal(
        find_edges(sparse.csr_array(X), NUMBERS, max_bins, Team()).thresholds, edges.thresholds
    )
