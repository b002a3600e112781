"""The quickest way to a forest's scores, for its trees and the number of rows."""

from functools import cached_property

import numpy as np

from upweight.compiled.team import Team
from upweight.data.matrix import Matrix
from upweight.model.forest import LEAF, Forest
from upweight.model.lookups import StepTables
from upweight.model.masks import MOST_LEAVES, MaskedTrees
from upweight.model.steps import are_stumps
from upweight.model.walk import add_trees

_FEWEST_ROWS = 48
_FEWEST_VISITS = 100_000  # rows times trees; below this, preparing tables costs more than walking
_MOST_USED = 20_000  # features, since a block holds a column for each
_MOST_TABLE_CELLS = 1 << 24


class Predictor:
    def __init__(self, forest: Forest, n_categories: np.ndarray, n_outputs: int) -> None:
        self._forest, self._n_categories, self._n_outputs = forest, n_categories, n_outputs

    def add(self, X: Matrix, scores: np.ndarray, team: Team) -> None:
        """Add what all the trees say to each row's scores."""
        n_rows, n_trees = len(scores), len(self._forest)
        n_visits = n_rows * n_trees + 3 * getattr(X, "nnz", 0)  # a walk spreads sparse rows out first
        if n_rows >= _FEWEST_ROWS and n_visits >= _FEWEST_VISITS and self._in_blocks is not None:
            self._in_blocks.add(X, scores, team)
        else:
            add_trees(self._forest, 0, n_trees, X, scores, team)

    @cached_property
    def _in_blocks(self) -> StepTables | MaskedTrees | None:
        forest, n_categories = self._forest, self._n_categories
        if np.diff(forest.starts[:, 1]).max() > MOST_LEAVES:
            return None
        features = forest.nodes["feature"][forest.nodes["feature"] != LEAF]
        if len(np.unique(features)) > _MOST_USED:
            return None
        if are_stumps(forest) and (n_categories[features] + 3).sum() * self._n_outputs <= _MOST_TABLE_CELLS:
            return StepTables(forest, n_categories, self._n_outputs)
        # A mask of categories is built a row at a time, so many of them cost more than one walk.
        if (n_categories[features] >= 0).sum() > 4 * len(forest):
            return None
        return MaskedTrees(forest, len(n_categories))
