"""What each member gets to see: a weight for every row, and perhaps only some of the columns."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from upweight.data.schema import Schema
from upweight.data.training import Training

BOOTSTRAP, PASTING, WAGGING = "bootstrap", "pasting", "wagging"


class Draw(NamedTuple):
    weights: np.ndarray  # 0 for the rows that are out of the bag
    columns: np.ndarray | None  # rising; None for all
    seed: int  # for the learner


@dataclass(frozen=True, eq=False)
class Sampler:
    """bootstrap: `n_draws` rows with replacement, each with a chance in proportion to its weight.
    pasting: `n_draws` rows without replacement, which keep their weights.
    wagging: every row, its weight multiplied by an Exponential(1) draw.
    """

    method: str
    seed: int
    n_rows: int
    n_draws: int
    weights: np.ndarray | None
    n_features: int
    n_columns: int
    replace_columns: bool = False
    balanced_labels: np.ndarray | None = None  # if given, each class gets the same total in every draw

    @property
    def keeps_columns(self) -> bool:
        return self.n_columns == self.n_features and not self.replace_columns

    def draw(self, number: int) -> Draw:
        """Member `number`'s share. It depends on nothing else, so members can be fitted in any order."""
        random = np.random.default_rng([self.seed, number])
        weights = self._weigh_rows(random)
        if self.balanced_labels is not None:
            totals = np.bincount(self.balanced_labels, weights)
            share = totals.sum() / np.count_nonzero(totals)
            weights *= (share / np.where(totals > 0, totals, 1))[self.balanced_labels]
        return Draw(weights, self.columns(number), int(random.integers(2**31 - 1)))

    def columns(self, number: int) -> np.ndarray | None:
        if self.keeps_columns:
            return None
        random = np.random.default_rng([self.seed, number, 1])
        return np.sort(random.choice(self.n_features, self.n_columns, replace=self.replace_columns))

    def _weigh_rows(self, random: np.random.Generator) -> np.ndarray:
        if self.method == BOOTSTRAP:
            if self.weights is None and self.n_draws <= 4 * self.n_rows:  # quicker, but needs room for draws
                drawn = random.integers(self.n_rows, size=self.n_draws)
                return np.bincount(drawn, minlength=self.n_rows).astype(float)
            return random.multinomial(self.n_draws, self._given / self._given.sum()).astype(float)
        if self.method == WAGGING:
            weights = self._given * np.maximum(random.standard_exponential(self.n_rows), 1e-12)
            return weights / weights.mean()
        weights = self._given.copy()
        weights[random.choice(self.n_rows, self.n_rows - self.n_draws, replace=False)] = 0
        return weights

    @cached_property
    def _given(self) -> np.ndarray:
        return np.ones(self.n_rows) if self.weights is None else self.weights


class DrawnRows(Sequence[np.ndarray]):
    """The rows that each member drew, replayed when they are asked for. `kept` renumbers them."""

    def __init__(self, sampler: Sampler, n_members: int, kept: np.ndarray | None) -> None:
        self._sampler, self._numbers, self._kept = sampler, range(n_members), kept

    def __len__(self) -> int:
        return len(self._numbers)

    def __repr__(self) -> str:
        return f"<the rows of {len(self)} members>"

    def __getitem__(self, index: Any) -> Any:
        if isinstance(number := self._numbers[index], range):
            return [self[each] for each in number]
        drawn = self._sampler.draw(number).weights
        rows = np.arange(len(drawn)) if self._kept is None else self._kept
        return rows.repeat(drawn.astype(int) if self._sampler.method == BOOTSTRAP else drawn > 0)


@cache
def stream_checksum() -> int:
    """NumPy may change what a seed draws. A saved model holds this, to know if its draws can be replayed."""
    random = np.random.default_rng([0, 0])
    draws = (
        random.integers(1000, size=8),
        random.multinomial(1000, np.full(8, 1 / 8)),
        1000 * random.standard_exponential(8),
        random.choice(1000, 8, replace=False),
    )
    return zlib.crc32(np.concatenate(draws).astype("<i8").tobytes())


def narrowed(schema: Schema, columns: np.ndarray) -> Schema:
    categories = {at: schema.categories[j] for at, j in enumerate(columns) if j in schema.categories}
    return Schema(None, tuple(schema.kinds[j] for j in columns), categories)


def with_columns(data: Training, columns: np.ndarray) -> Training:
    X = data.X[:, columns]
    if not isinstance(X, np.ndarray):
        X.sort_indices()
    return replace(data, schema=narrowed(data.schema, columns), X=X)
