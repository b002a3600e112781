"""Rough costs of the two kinds of split search, in nanoseconds. They choose the way, never the split."""

import numpy as np

from upweight.data.bins import count_bins

_CALLS = 10_000  # what histograms add to the top of a tree, whose batches Python must then call one by one


class Costs:
    def __init__(self, features: np.ndarray, n_rows: int, max_features: int, width: int) -> None:
        self._n_rows, self._width = n_rows, width
        self._n_bins, self._max_features = count_bins(features), max_features
        self._drawn, self._n_cells = max_features / len(features), int(features["length"].sum())
        has_many_keys = (features["n_bins"] << features["shift"]) > 64  # few keys need no sort
        self._sorted = float(features["length"][has_many_keys].sum() / max(1, self._n_cells))
        self._cells_a_row = self._n_cells / max(1, n_rows)
        searched_a_row = self._drawn * self._cells_a_row
        self._summing = searched_a_row * (1.5 + (8 + 0.25 * width) * self._sorted)
        is_sparse = features["zero_bin"][0] >= 0  # then each row must first be found in the column
        finding = searched_a_row * min(500, self._n_cells / len(features)) if is_sparse else 0
        # A sparse node with more cells than this is quicker to find in the columns than to group by them.
        self.most_bucketed = int(self._drawn * self._n_cells / 8) + max_features
        self.direct_a_row = self._summing + finding

    def break_even(self, is_exact: bool) -> float:
        """The rows of a node that costs the same with a histogram as without."""
        with_calls = self._break_even(is_exact, _CALLS)  # a small table's trees need no calls at all
        return with_calls if with_calls > self._n_rows else self._break_even(is_exact, 0)

    def _break_even(self, is_exact: bool, calls: float) -> float:
        histogram = calls + self._n_bins * self._width * (0.4 + self._drawn * (1.5 if is_exact else 0.5))
        if is_exact:  # walking the bins that could win
            histogram += 8 * self._max_features * self._sorted * self._n_cells / self._n_bins
        filling = 0.2 * self._cells_a_row
        row_by_row = histogram / max(self.direct_a_row - filling, 1e-3)
        # For a large node, sparse columns are read whole instead.
        by_whole_columns = (histogram - self._drawn * self._n_cells) / max(self._summing - filling, 1e-3)
        return max(row_by_row, by_whole_columns)
