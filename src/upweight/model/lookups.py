"""Predicting with stumps: one look-up for each feature, however many stumps there are."""

from typing import NamedTuple

import numpy as np

from upweight.compiled.jit import kernel, signed
from upweight.compiled.tasks import first_task, next_task, this_call, worker_of
from upweight.compiled.team import Team
from upweight.data.matrix import Matrix, SparseRows, for_kernels
from upweight.data.search import count_below, round_down
from upweight.model.blocks import BLOCK, load_block, number_used
from upweight.model.forest import Forest
from upweight.model.steps import collapse


class _Tables(NamedTuple):
    values: np.ndarray  # each feature's steps, then its value for missing
    starts: np.ndarray  # where each feature's thresholds and values begin
    is_category: np.ndarray
    used: np.ndarray
    positions: np.ndarray


class StepTables:
    def __init__(self, forest: Forest, n_categories: np.ndarray, n_outputs: int) -> None:
        features, starts, thresholds, values, constant = collapse(forest, n_categories, n_outputs)
        used, positions = number_used(features, len(n_categories))
        self._tables = _Tables(
            np.vstack([values, constant]), starts, n_categories[used] >= 0, used, positions
        )
        self._thresholds = {np.dtype(kind): round_down(thresholds, np.dtype(kind)) for kind in "fd"}

    def add(self, X: Matrix, scores: np.ndarray, team: Team) -> None:
        tables = self._tables
        blocks, found = (
            np.empty((team.size, len(tables.used) + 1, BLOCK), X.dtype),
            np.empty((team.size, BLOCK), np.uint32),
        )
        seat = team.seat(len(scores) * len(tables.used))
        _add(seat, tables, self._thresholds[X.dtype], for_kernels(X), scores, scores.ravel(), blocks, found)


@kernel
def _add(
    seat: int,
    tables: _Tables,
    thresholds: np.ndarray,
    X: np.ndarray | SparseRows,
    scores: np.ndarray,
    flat_scores: np.ndarray,
    blocks: np.ndarray,
    all_found: np.ndarray,
) -> None:
    starts, n_tasks, n_outputs = tables.starts, (len(scores) + BLOCK - 1) // BLOCK, scores.shape[1]
    block, found = blocks[worker_of(seat)], all_found[worker_of(seat)]
    task = first_task(seat, n_tasks, this_call())
    while task < n_tasks:
        own, flat = scores[task * BLOCK : (task + 1) * BLOCK], flat_scores[task * BLOCK :]
        load_block(X, task * BLOCK, len(own), tables.used, tables.positions, block)
        for p in range(tables.used.size):
            column, values = block[p, : len(own)], tables.values[starts[p, 1] : starts[p + 1, 1]]
            if tables.is_category[p]:
                for k in range(len(own)):
                    found[k] = len(values) - 1 if np.isnan(column[k]) else signed(column[k])
            else:
                count_below(
                    column, thresholds[starts[p, 0] : starts[p + 1, 0]], len(values) - 1, found, block[-1]
                )
            for k in range(len(own) if n_outputs == 1 else 0):
                flat[k] += values[found[k], 0]
            for k in range(len(own) if n_outputs > 1 else 0):
                for lane in range(n_outputs):
                    own[k, lane] += values[found[k], lane]
        for k in range(len(own)):
            for lane in range(n_outputs):
                own[k, lane] += tables.values[-1, lane]  # the stumps that split nothing
        task = next_task(seat, task, n_tasks)
