"""A weighted median for each row, kept up as members arrive."""

import numpy as np

from upweight.compiled.jit import inner, kernel, signed

HALF = 0.5 * (1 - 1e-12)  # so that the order of a sum cannot decide an exact tie
_ENTRY = np.dtype([("value", "f8"), ("member", "i4")])


class RunningMedian:
    """A row's predictions lie in two heaps, which grow from the two ends of one array. The lower heap holds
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
        half += HALF * weight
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
