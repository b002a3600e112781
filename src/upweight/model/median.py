"""The lower weighted median of the members: the least prediction with half of the weight at or below it."""

import numpy as np

from upweight.compiled.jit import inner, kernel, signed
from upweight.compiled.tasks import first_task, next_task, this_call, worker_of
from upweight.compiled.team import Team
from upweight.data.matrix import Matrix, SparseRows, for_kernels
from upweight.model.foreign import ForeignMembers, ForeignVoter
from upweight.model.forest import Forest, VotingTree
from upweight.model.walk import descend, find_nodes

_HALF = 0.5 * (1 - 1e-12)  # so that the order of a sum cannot decide an exact tie
_BLOCK = 128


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
        reached = weights[order].cumsum(axis=1) >= _HALF * weights.sum()
        return said[rows, order[rows, reached.argmax(axis=1)]]
    levels, ranks = members_ranked(members)
    found = np.empty(X.shape[0], np.int32)
    _median_ranks(
        team.seat(8.0 * len(found) * len(weights) if len(found) > _BLOCK else 0),
        members.nodes,
        members.sets,
        members.starts,
        ranks,
        len(levels),
        weights,
        for_kernels(X),
        found,
        np.empty((team.size, len(weights) + 1, min(_BLOCK, len(found))), np.int32),
        np.empty((team.size, _BLOCK), np.uint32),
        np.empty((team.size, _BLOCK)),
    )
    return levels[found]


def members_ranked(forest: Forest) -> tuple[np.ndarray, np.ndarray]:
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
    all_below: np.ndarray,
) -> None:
    """Settle the median's rank a bit at a time, for a block of rows at once: no sort, and no branch."""
    worker, half, top_bit = worker_of(seat), 0.0, 1
    ranks, moving, below = all_ranks[worker], all_moving[worker], all_below[worker]
    for weight in weights:
        half += _HALF * weight
    while 2 * top_bit < n_levels:
        top_bit *= 2
    n_tasks = (found.size + _BLOCK - 1) // _BLOCK
    task = first_task(seat, n_tasks, this_call())
    while task < n_tasks:
        first = task * _BLOCK
        median, trial = found[first : first + _BLOCK], ranks[weights.size]
        for t in range(weights.size):
            own, known = ranks[t, : median.size], rank_of_node[starts[t, 0] :]
            descend(nodes[starts[t, 0] :], sets[starts[t, 2] :], X, first, own, moving)
            for k in range(median.size):
                own[k] = known[np.uint32(own[k])]
        for k in range(median.size):
            median[k] = 0
        bit = top_bit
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
        task = next_task(seat, task, n_tasks)


class RunningMedian:
    """The median of each row as members arrive.

    A row's predictions lie in two heaps, which grow from the two ends of one array. The lower heap holds
    just half of the weight, with the median on top; the upper one holds the rest, negated.
    """

    def __init__(self, n_rows: int, capacity: int = 64) -> None:
        self._weights, self._count = np.empty(capacity), 0
        self._heaps = np.empty((n_rows, capacity), _ENTRY)
        self._n_lower, self._lower_weight = np.zeros(n_rows, np.int64), np.zeros(n_rows)
        self._medians = np.empty(n_rows)

    def add(self, said: np.ndarray, weight: float) -> np.ndarray:
        """The medians with one more member's predictions, as a column that the next call overwrites."""
        if self._count == len(self._weights):  # a copy on each side keeps both heaps at their ends
            self._heaps = np.tile(self._heaps.view(np.uint8), 2).view(_ENTRY)
            self._weights = np.tile(self._weights, 2)
        self._weights[self._count] = weight
        self._count += 1
        said, weights = np.ascontiguousarray(said), self._weights[: self._count]
        _insert(said, weights, self._heaps, self._n_lower, self._lower_weight, self._medians)
        return self._medians[:, None]


_ENTRY = np.dtype([("value", "f8"), ("member", "i4")])


@inner
def _push(heap: np.ndarray, size: int, value: float, member: int) -> None:
    at = size
    while at and heap[(at - 1) >> 1].value < value:
        parent = heap[(at - 1) >> 1]
        heap[at].value, heap[at].member, at = parent.value, parent.member, (at - 1) >> 1
    heap[at].value, heap[at].member = value, member


@inner
def _move_top(source: np.ndarray, size: int, target: np.ndarray, target_size: int) -> int:
    """Move the top of one heap to the other. Returns its member."""
    value, member, at = source[0].value, source[0].member, 0
    last_value, last_member = source[size - 1].value, source[size - 1].member
    while 2 * at + 1 < size - 1:
        child = 2 * at + 1
        child += source[child + 1].value > source[child].value
        if source[child].value <= last_value:
            break
        source[at].value, source[at].member, at = source[child].value, source[child].member, child
    source[at].value, source[at].member = last_value, last_member
    _push(target, target_size, -value, member)
    return signed(member)


@kernel
def _insert(
    said: np.ndarray,
    weights: np.ndarray,
    heaps: np.ndarray,
    n_lower: np.ndarray,
    lower_weight: np.ndarray,
    medians: np.ndarray,
) -> None:
    count, half = weights.size, 0.0
    for weight in weights:
        half += _HALF * weight
    for row in range(said.size):
        lower, upper, size, held = heaps[row][::1], heaps[row][::-1], n_lower[row], lower_weight[row]
        if size == 0 or said[row] <= medians[row]:
            _push(lower, size, said[row], count - 1)
            size, held = size + 1, held + weights[count - 1]
        else:
            _push(upper, count - 1 - size, -said[row], count - 1)
        while held < half and size < count:
            held += weights[_move_top(upper, count - size, lower, size)]
            size += 1
        while size > 1 and held - weights[lower[0].member] >= half:
            held -= weights[_move_top(lower, size, upper, count - size)]
            size -= 1
        n_lower[row], lower_weight[row], medians[row] = size, held, lower[0].value
