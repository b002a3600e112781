"""A training set whose rows stay on the workers. The client agrees their schema, classes and bins."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from upweight.compiled.team import Team
from upweight.data.columns import CATEGORY, NUMBER, choose_categories, spells_numbers
from upweight.data.lazy import is_dask
from upweight.data.quantile_bins import Edges, bin_by_edges, find_edges
from upweight.data.schema import Schema
from upweight.data.training import Training
from upweight.rows.cluster import parts
from upweight.rows.cluster.partitions import compute_blocks
from upweight.rows.cluster.transport import DaskShards, current_client
from upweight.rows.sharded import Call, QueuedCalls, ShardedRows

_FEWEST_POINTS, _POINTS_A_BIN = 32_768, 128  # in a column's summary, over all partitions


class Partitions(QueuedCalls):
    """The workers' `Part`s."""

    def __init__(self, X: Any, y: Any, sample_weight: Any, n_jobs: int | None, closing: ExitStack) -> None:
        client, self.n_jobs, self.closing = current_client(), n_jobs, closing
        shards = DaskShards(client, compute_blocks(client, X, y, sample_weight), n_jobs)
        super().__init__(shards)
        closing.callback(shards.close)


@dataclass(frozen=True)
class _Role:
    """The Shards that are one role's rows in every partition."""

    partitions: Partitions
    name: str

    def exchange(self, actions: Sequence[Call], question: Call) -> Any:
        if actions:
            self.partitions.each(parts.act_on_rows, self.name, actions)
        return self.partitions.total(parts.ask_rows, self.name, question)


@dataclass(frozen=True, eq=False)
class ShardedTraining(Training):
    """X has the table's shape and takes no memory; y has no rows."""

    is_sharded: ClassVar[bool] = True
    role: _Role = field(kw_only=True)

    def close(self) -> None:
        self.role.partitions.closing.close()

    @classmethod
    def survey(cls, partitions: Partitions, categorical: Any, *, classify: bool, multilabel: bool) -> Self:
        partitions.each(parts.learn, categorical, classify, multilabel)
        if (found := partitions.total(parts.survey)) is None:
            raise ValueError("There are no rows to fit: X is empty, or every sample weight is zero")
        schema, kinds, categories = Schema(found.names, found.kinds, {}), list(found.kinds), {}
        for j in (j for j, kind in enumerate(schema.kinds) if kind == CATEGORY):
            counts = partitions.total(parts.count_names, j, schema.labels[j]).counts
            # A partition may be too small to show that its text is really numbers.
            if (
                isinstance(categorical, str)
                and spells_numbers(counts)
                and not partitions.total(parts.declares_categories, j)
            ):
                kinds[j] = NUMBER
                continue
            try:
                categories[j] = choose_categories(counts, asked=not isinstance(categorical, str))
            except ValueError as error:
                raise ValueError(f"Column {schema.labels[j]!r} cannot be read: {error}") from error
        schema = replace(schema, kinds=tuple(kinds), categories=categories)
        agreed = Training(schema, None, np.empty((0,) * found.y_ndim), found.classes, None, None)
        return cls._conformed(partitions, agreed, "the model")

    def read_more(self, X: Any, y: Any, sample_weight: Any, owner: str) -> Any:
        """Rows in memory stay on the client."""
        agreed, own = Training(self.schema, None, self.y, self.classes, None, None), self.role.partitions
        if not is_dask(X):
            return agreed.read_more(X, y, sample_weight, owner)
        return self._conformed(Partitions(X, y, sample_weight, own.n_jobs, own.closing), agreed, owner)

    @classmethod
    def _conformed(cls, partitions: Partitions, agreed: Training, owner: str) -> Self:
        partitions.each(parts.conform, agreed, owner)
        prints = dict(partitions.total(parts.fingerprints))
        partitions.each(parts.check_fingerprint, prints)
        if not (n_rows := sum(each[0] for each in prints.values())):
            raise ValueError("There are no rows")
        if largest := float(partitions.total(parts.heaviest)):  # as `tame_weights` does in memory
            n_fractions, shares = partitions.total(parts.weight_sums, largest)
            if n_fractions or largest >= 2**40:
                partitions.each(parts.scale_weights, largest, shares / n_rows)
        X = _shaped(n_rows, len(agreed.schema.kinds))
        return cls(agreed.schema, X, agreed.y, agreed.classes, None, None, role=_Role(partitions, parts.ALL))

    def hold_out(self, share: float, seed: int) -> tuple[Self, Self]:
        """Each partition holds out its own share."""
        partitions, (n_rows, n_features) = self.role.partitions, self.X.shape
        partitions.each(parts.hold_out, share, seed)
        if not (n_held := partitions.total(parts.count, parts.HELD)):
            raise ValueError(f"Too few rows in each partition to hold any out: n_samples = {n_rows}")
        return (
            replace(self, X=_shaped(n_rows - n_held, n_features), role=_Role(partitions, parts.REST)),
            replace(self, X=_shaped(n_held, n_features), role=_Role(partitions, parts.HELD)),
        )

    def rows(self, n_classes: int, max_bins: int | None, team: Team) -> ShardedRows:
        """With no `max_bins`, rows on which no tree is grown."""
        edges = None if max_bins is None else self._edges(max_bins, team)
        self.role.partitions.each(parts.make_rows, self.role.name, n_classes, edges)
        if edges is None:
            return ShardedRows(self.role, np.empty(0), np.empty(0), n_classes, team)
        no_rows = bin_by_edges(np.empty((0, self.X.shape[1])), self.schema.n_categories, edges, team)
        return ShardedRows(self.role, no_rows.features, edges.thresholds, n_classes, team)

    def _edges(self, max_bins: int, team: Team) -> Edges:
        points_a_row = max(_FEWEST_POINTS, _POINTS_A_BIN * max_bins) / self.X.shape[0]
        summaries = self.role.partitions.total(parts.summarise, self.role.name, points_a_row)
        quantiles = np.hstack(summaries)
        quantiles.sort()  # so that it does not matter which worker held what
        return find_edges(quantiles.T, self.schema.n_categories, max_bins, team)


def _shaped(n_rows: int, n_features: int) -> np.ndarray:
    return np.broadcast_to(np.uint8(0), (n_rows, n_features))
