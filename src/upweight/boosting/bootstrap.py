"""A bootstrap drawn by the weights in the note "weights". It becomes the bag, with a count for each row."""

from typing import Any

import numpy as np

from upweight.compiled.jit import kernel
from upweight.rows.memory import MemoryRows
from upweight.rows.protocol import Rows


def bootstrap_for(rows: Rows, share: float, seed: int, n_seeds: int) -> Any:
    n_draws = max(1, round(share * rows.total(MemoryRows.count)))
    return Ordered(rows, n_draws, seed, n_seeds) if isinstance(rows, MemoryRows) else Poisson(rows, n_draws)


class Ordered:
    """scikit-learn's draws: from one RandomState, the learner's seeds and then a uniform number a draw."""

    def __init__(self, rows: MemoryRows, n_draws: int, seed: int, n_seeds: int) -> None:
        self._rows, self._n_seeds, self._random = rows, n_seeds, np.random.RandomState(seed)
        self._drawn, self._running = np.empty(n_draws, np.uint32), np.empty(rows.n_rows + 2)
        self._guide, self._bag = np.empty(rows.n_rows + 2, np.uint32), np.empty(rows.n_rows + 1, np.uint32)

    def draw(self, seed: int) -> tuple[np.ndarray, list[int]]:
        """Returns the rows in the order drawn, and the learner's seeds."""
        rows, (seeds, uniforms) = self._rows, self.skip()
        n_distinct = _draw(
            rows.notes["weights"],
            uniforms,
            self._running,
            self._guide,
            self._drawn,
            rows.sample.weights,
            self._bag,
        )
        rows.choose_bag(self._bag[:n_distinct])
        return self._drawn, seeds

    def skip(self) -> tuple[list[int], np.ndarray]:
        seeds = [int(self._random.randint(2**31 - 1)) for _ in range(self._n_seeds)]
        return seeds, self._random.random_sample(len(self._drawn))


class Poisson:
    """For shards, which draw alone: a row's count is Poisson, with the mean that a bootstrap gives it."""

    def __init__(self, rows: Rows, n_draws: int) -> None:
        self._rows, self._n_draws = rows, n_draws

    def draw(self, seed: int) -> None:
        self._rows.each(_draw_counts, seed, self._n_draws)
        while self._n_draws < 100 and not self._rows.total(_count_bag):  # few draws can come to none
            seed += 1 << 64
            self._rows.each(_draw_counts, seed, self._n_draws)

    def skip(self) -> None:
        """A round's draws depend on its seed alone."""


def _draw_counts(rows: MemoryRows, seed: int, n_draws: int) -> None:
    rows.sample.weights[:] = rows.random(seed).poisson(n_draws * rows.notes["weights"])
    rows.choose_bag(np.flatnonzero(rows.sample.weights))


def _count_bag(rows: MemoryRows) -> int:
    return len(rows.sample.bag)


@kernel
def _draw(
    weights: np.ndarray,
    uniforms: np.ndarray,
    running: np.ndarray,
    guide: np.ndarray,
    drawn: np.ndarray,
    counts: np.ndarray,
    bag: np.ndarray,
) -> int:
    """Find each uniform number in the running shares of the weights. Returns the length of the bag.

    `guide[j]` counts the shares below j/n, so a search starts a step or two from its end.
    """
    n_rows, total = weights.size, 0.0
    for row in range(n_rows):
        total += weights[row]
        running[row] = total
    for row in range(n_rows):
        running[row] /= total
        counts[row], guide[row] = 0.0, 0
    guide[n_rows] = guide[n_rows + 1] = 0
    for row in range(n_rows):
        guide[np.uint64(np.int64(running[row] * n_rows) + 1)] = row + 1
    passed = guide[0]
    for j in range(n_rows + 1):
        passed = max(passed, guide[j])
        guide[j] = passed
    for k in range(uniforms.size):
        uniform = uniforms[k]
        at = np.uint64(guide[np.uint64(np.int64(uniform * n_rows))])
        at += np.uint64(running[at] <= uniform)  # the first steps take no branch
        at += np.uint64(running[at] <= uniform)
        while running[at] <= uniform:
            at += np.uint64(1)
        drawn[k] = at
    for row in drawn:
        counts[row] += 1
    n_distinct = 0
    for row in range(n_rows):
        bag[np.uint64(n_distinct)] = row
        n_distinct += counts[row] > 0
    return n_distinct
