"""The lower weighted median of the members: the least prediction with half of the weight at or below it."""

from collections.abc import Iterator

import numpy as np

from upweight.compiled.jit import inner, kernel, signed
from upweight.compiled.tasks import first_task, next_task, this_call, worker_of
from upweight.compiled.team import Team
from upweight.data.matrix import Matrix, SparseRows, for_kernels
from upweight.model.foreign import ForeignMembers, ForeignVoter
from upweight.model.forest import Forest, VotingTree
from upweight.model.running_median import HALF, RunningMedian
from upweight.model.walk import descend, find_nodes

_BLOCK = 128
_FEW_LEAVES = 64  # a tree; past that, stepping from rank to rank is slower than heaps
_MOST_STAGED = 1 << 26  # medians found in one pass


def predictions_of(member: VotingTree | ForeignVoter, X: Matrix) -> np.ndarray:
    if isinstance(member, ForeignVoter):
        return member.votes(X)[:, 0]
    by_node = member.values[:, 0].take(member.tree.nodes["child"], mode="clip")
    return by_node.take(find_nodes(member.tree, X, Team()))


def weighted_median(
    members: Forest | ForeignMembers, weights: np.ndarray, X: Matrix, team: Team
) -> np.ndarray:
    if isinstance(members, ForeignMembers):
        said = np.column_stack([predictions_of(member, X) for member in members])
        order, rows = said.argsort(axis=1), np.arange(len(said))
        reached = weights[order].cumsum(axis=1) >= HALF * weights.sum()
        return said[rows, order[rows, reached.argmax(axis=1)]]
    return _ranked(members)[0].take(_find_ranks(members, weights, 1, X, team)[0])


def staged_medians(members: Forest | ForeignMembers, weights: np.ndarray, X: Matrix) -> Iterator[np.ndarray]:
    """The medians after each member."""
    if isinstance(members, Forest) and len(members.values) <= _FEW_LEAVES * len(members):
        step = max(1, _MOST_STAGED // max(1, X.shape[0]))
        for first in range(0, len(weights), step):
            stop = min(first + step, len(weights))
            yield from map(
                _ranked(members)[0].take, _find_ranks(members, weights[:stop], stop - first, X, Team())
            )
        return
    running = RunningMedian(X.shape[0], len(weights))
    for index, weight in enumerate(weights):
        yield running.add(predictions_of(members[index], X), weight)[:, 0]


def _find_ranks(forest: Forest, weights: np.ndarray, n_stages: int, X: Matrix, team: Team) -> np.ndarray:
    """(stages, rows): the median's rank after each of the last few of the trees that `weights` covers."""
    (levels, ranks), n_rows = _ranked(forest), X.shape[0]
    found = np.empty((n_stages, n_rows), np.int32)
    _median_ranks(
        team.seat(8.0 * n_rows * len(weights) if n_rows > _BLOCK else 0),
        forest.nodes,
        forest.sets,
        forest.starts,
        ranks,
        len(levels),
        weights,
        for_kernels(X),
        found,
        np.empty((team.size, len(weights) + 1, min(_BLOCK, n_rows) + 8), np.int32),
        np.empty((team.size, _BLOCK), np.uint32),
        np.zeros((team.size, max(_BLOCK, len(levels) if n_stages > 1 else 0))),
    )
    return found


def _ranked(forest: Forest) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values of the leaves, and each leaf node's rank among them. Kept with the forest."""
    if "_ranked" not in vars(forest):
        levels, ranks = np.unique(forest.values[:, 0], return_inverse=True)
        leaves = forest.starts[forest.tree_of_node, 1] + forest.nodes["child"]
        vars(forest)["_ranked"] = levels, ranks.take(leaves, mode="clip").astype(np.int32)
    return vars(forest)["_ranked"]


@kernel
def _median_ranks(
    seat: int,
    nodes: np.ndarray,
    sets: np.ndarray,
    starts: np.ndarray,
    rank_of_node: np.ndarray,
    n_levels: int,
    weights: np.ndarray,
    X: np.ndarray | SparseRows,
    found: np.ndarray,
    all_ranks: np.ndarray,
    all_moving: np.ndarray,
    all_sums: np.ndarray,
) -> None:
    worker, n_rows = worker_of(seat), found.shape[1]
    ranks, moving, sums = all_ranks[worker], all_moving[worker], all_sums[worker]
    n_tasks = (n_rows + _BLOCK - 1) // _BLOCK
    task = first_task(seat, n_tasks, this_call())
    while task < n_tasks:
        first = task * _BLOCK
        size = min(_BLOCK, n_rows - first)
        for t in range(weights.size):
            own, known = ranks[t, :size], rank_of_node[starts[t, 0] :]
            descend(nodes[starts[t, 0] :], sets[starts[t, 2] :], X, first, own, moving)
            for k in range(size):
                own[k] = known[np.uint32(own[k])]
        if len(found) == 1:
            _bisect(ranks, weights, n_levels, sums, found[0, first : first + size])
        else:
            _follow(ranks, weights, size, sums)
            for stage in range(len(found)):
                source, target = ranks[weights.size - len(found) + stage], found[stage, first:]
                for k in range(size):
                    target[k] = source[k]
        task = next_task(seat, task, n_tasks)


@inner
def _bisect(
    ranks: np.ndarray, weights: np.ndarray, n_levels: int, below: np.ndarray, median: np.ndarray
) -> None:
    """Settle the median's rank a bit at a time, for a block of rows at once: no sort, and no branch."""
    half, bit, trial = 0.0, 1, ranks[weights.size]
    for weight in weights:
        half += HALF * weight
    while 2 * bit < n_levels:
        bit *= 2
    for k in range(median.size):
        median[k] = 0
    while bit:
        for k in range(median.size):
            below[k], trial[k] = 0.0, median[k] + bit
        for t in range(weights.size):
            row, weight = ranks[t], weights[t]
            for k in range(median.size):
                below[k] += weight if row[k] < trial[k] else 0.0
        for k in range(median.size):
            median[k] = trial[k] if below[k] < half else median[k]
        bit >>= 1


@inner
def _follow(ranks: np.ndarray, weights: np.ndarray, n_rows: int, masses: np.ndarray) -> None:
    """Replace each tree's rank by the median's so far, which steps through the weight at each rank."""
    for k in range(n_rows):
        at = lowest = highest = signed(ranks[0, k])
        held = half = 0.0  # the weight up to `at`, and half of all
        for t in range(weights.size):
            rank, weight = signed(ranks[t, k]), weights[t]
            masses[np.uint64(rank)] += weight
            lowest, highest = min(lowest, rank), max(highest, rank)
            held, half = held + weight * (rank <= at), half + HALF * weight
            while held < half and at < highest:
                at += 1
                held += masses[np.uint64(at)]
            while held - masses[np.uint64(at)] >= half and at > lowest:
                held -= masses[np.uint64(at)]
                at -= 1
            ranks[t, k] = at
        used = masses[lowest : highest + 1]
        for level in range(used.size):
            used[level] = 0.0
