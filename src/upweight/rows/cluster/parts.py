"""What a worker does with one partition before any tree grows: read it, describe it, and bin it."""

import contextlib
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from upweight.data.columns import CATEGORY, DATE, NUMBER, ArrayColumn, FrameColumn, count_categories
from upweight.data.quantile_bins import Edges, bin_by_edges
from upweight.data.targets import number_classes, read_weights
from upweight.data.training import Training
from upweight.rows.answers import Gathered, Largest
from upweight.rows.cluster.site import Part
from upweight.rows.memory import MemoryRows
from upweight.rows.protocol import RowsLost
from upweight.rows.sharded import Call, answer

ALL, REST, HELD = "all", "rest", "held"  # the roles of a partition's rows
_SORTED_A_POINT = 8  # rows that are sorted for each point of a summary


# A column that is all missing in a partition passes there for text with no values, or for numbers.
_KINDS_BY_CERTAINTY = (CATEGORY, NUMBER, DATE, CATEGORY)
_MOST_NAMES = 1_000_000  # counted in one column, so that an identifier cannot bring every row to the client


@dataclass(frozen=True)
class Survey:
    """What some partitions hold. The sum of two describes both."""

    names: tuple[str, ...] | None
    certainties: np.ndarray  # for each column
    classes: np.ndarray | None
    y_ndim: int

    @property
    def kinds(self) -> tuple[str, ...]:
        return tuple(_KINDS_BY_CERTAINTY[each] for each in self.certainties)

    def __add__(self, other: "Survey") -> "Survey":
        if self.names != other.names or len(self.certainties) != len(other.certainties):
            raise ValueError("The partitions of X must all have the same columns, in the same order")
        classes = None
        if self.classes is not None and other.classes is not None:
            classes = number_classes(np.concatenate([self.classes, other.classes]))[0]
        return Survey(self.names, np.maximum(self.certainties, other.certainties), classes, self.y_ndim)


@dataclass(frozen=True)
class NameCounts:
    """The rows of each category of one column."""

    column: str
    counts: Counter[str]

    def __post_init__(self) -> None:
        if len(self.counts) > _MOST_NAMES:
            raise ValueError(
                f"Column {self.column!r} has over {_MOST_NAMES:,} distinct values, too many to count on "
                "Dask. If it is an identifier, leave it out."
            )

    def __add__(self, other: "NameCounts") -> "NameCounts":
        self.counts.update(other.counts)  # in place: an answer is added only once
        return replace(self)


# Reading.


def learn(part: Part, categorical: Any, classify: bool, multilabel: bool) -> None:
    """Read the partition by a schema and classes of its own."""
    _read(part, partial(Training.read, categorical=categorical, classify=classify, multilabel=multilabel))


def survey(part: Part) -> Survey | None:
    if not (data := part.data.get(ALL)):
        return None
    certainties = np.array([_KINDS_BY_CERTAINTY.index(kind) for kind in data.schema.kinds])
    certainties[[j for j, names in data.schema.categories.items() if names]] = len(_KINDS_BY_CERTAINTY) - 1
    return Survey(data.schema.names, certainties, data.classes, data.y.ndim)


def count_names(part: Part, j: int, label: str) -> NameCounts | None:
    return NameCounts(label, count_categories(*_column(part, j).factorize())) if len(part.given[0]) else None


def declares_categories(part: Part, j: int) -> int:
    return int(_column(part, j).is_declared_categorical())


def _column(part: Part, j: int) -> ArrayColumn | FrameColumn:
    X = part.given[0]
    return (
        ArrayColumn(X[:, j])
        if isinstance(X, np.ndarray)
        else FrameColumn(nw.from_native(X.iloc[:, j], series_only=True))
    )


def conform(part: Part, agreed: Training, owner: str) -> None:
    """Read the partition by the agreed schema and classes, unless they are its own."""
    data = part.data.get(ALL)
    if not (
        data
        and (data.schema.kinds, data.schema.categories) == (agreed.schema.kinds, agreed.schema.categories)
        and data.n_classes == agreed.n_classes
    ):
        _read(part, partial(agreed.read_more, owner=owner))


def _read(part: Part, read: Callable[..., Training]) -> None:
    """The weights stay as given, since their scale is settled over all partitions."""
    X, y, weights = part.given
    with _blaming(part):
        if sparse.issparse(X) or hasattr(X, "todense"):
            raise TypeError("X is sparse, and Dask input must be dense")
        if not (len(X) or len(y)):
            return
        if weights is not None and len(weights) == len(X) and not np.asarray(weights).any():
            return
        weights = read_weights(weights, len(X))
        data = read(X, y, None if weights is None else weights > 0)
        part.data[ALL] = replace(data, weights=None if weights is None else weights[weights > 0])


@contextlib.contextmanager
def _blaming(part: Part) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"In partition {part.number}: {error}") from None


def fingerprints(part: Part) -> Gathered:
    return Gathered([(part.number, _fingerprint(part))])


def check_fingerprint(part: Part, expected: dict[int, tuple[int, ...]]) -> None:
    if _fingerprint(part) != expected[part.number]:
        raise RowsLost(f"Partition {part.number} was lost, and held other rows when it was computed again")


def _fingerprint(part: Part) -> tuple[int, ...]:
    """The count of the rows, then sums of the bits of y and of two columns. Their order does not matter."""
    if not (data := part.data.get(ALL)):
        return (0,)
    columns = data.y, data.X[:, 0], data.X[:, -1]
    return len(data.y), *(int(each.view(f"u{each.itemsize}").sum(dtype=np.uint64)) for each in columns)


# Weights.


def heaviest(part: Part) -> Largest:
    return Largest(_weights(part).max(initial=0))


def weight_sums(part: Part, largest: float) -> np.ndarray:
    """How many weights are fractions, and their sum as shares of the largest."""
    weights = _weights(part)
    return np.array([np.count_nonzero(weights % 1), _shares(weights, largest).sum()])


def scale_weights(part: Part, largest: float, mean_share: float) -> None:
    if data := part.data.get(ALL):
        part.data[ALL] = replace(data, weights=_shares(_weights(part), largest) / mean_share)


def _weights(part: Part) -> np.ndarray:
    data = part.data.get(ALL)
    return np.empty(0) if not data or data.weights is None else data.weights


def _shares(weights: np.ndarray, largest: float) -> np.ndarray:
    return np.maximum(weights / largest, 1e-100)


# From tables to rows.


def hold_out(part: Part, share: float, seed: int) -> None:
    if data := part.data.pop(ALL, None):
        part.data[REST] = data
        with contextlib.suppress(ValueError):  # no row to spare here
            part.data[REST], part.data[HELD] = data.hold_out(share, (part.number << 32) + seed)


def count(part: Part, role: str) -> int:
    return len(part.data[role].y) if role in part.data else 0


def summarise(part: Part, role: str, points_a_row: float) -> Gathered | None:
    """Evenly spaced quantiles of each column on its own, as many as the partition's size earns.

    Each partition starts at a phase of its own, so that the quantiles of similar partitions interleave.
    """
    if role not in part.data:
        return None
    X, random = part.data[role].X, np.random.default_rng(part.number)
    n_points = min(len(X), math.floor(len(X) * points_a_row + random.random()))
    if not n_points:
        return None
    if len(X) > _SORTED_A_POINT * n_points:
        X = X[np.sort(random.choice(len(X), _SORTED_A_POINT * n_points, replace=False, shuffle=False))]
    ranks = (np.arange(n_points) * len(X) + random.integers(len(X))) // n_points
    return Gathered([np.sort(np.array(X.T, order="C"))[:, ranks]])


def make_rows(part: Part, role: str, n_classes: int, edges: Edges | None) -> None:
    """Without edges, no tree can grow on them."""
    if data := part.data.get(role):
        rest = data.y, n_classes, data.weights, part.team, part.number
        if edges is None:
            part.rows[role] = MemoryRows.unbinned(data.X, *rest)
        else:
            table = bin_by_edges(data.X, data.schema.n_categories, edges, part.team)
            part.rows[role] = MemoryRows(data.X, table, *rest)


def act_on_rows(part: Part, role: str, actions: Sequence[Call]) -> None:
    for action, args in actions if role in part.rows else ():
        action(part.rows[role], *args)


def ask_rows(part: Part, role: str, question: Call) -> Any:
    return answer(part.rows[role], (), question) if role in part.rows else None
