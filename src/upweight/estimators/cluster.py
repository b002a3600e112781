"""A boosting estimator that is given Dask input: what it refuses, and where its rows come from."""

from contextlib import ExitStack
from typing import Any

from upweight.compiled.team import Team
from upweight.data.bins import count_bins
from upweight.data.training import Training
from upweight.estimators.parameters import check_parameters
from upweight.extras import require_extra
from upweight.rows.protocol import Rows

DEFAULT_BINS = 255
_MOST_HISTOGRAM_BYTES = 256 << 20  # for one level of a tree; each partition holds as much, and sends it


def read_on_cluster(model: Any, X: Any, y: Any, sample_weight: Any, multilabel: bool) -> Any:
    require_extra("distributed", "dask")
    from upweight.rows.cluster.training import Partitions, ShardedTraining

    check_parameters(model, model._own_rules)
    _refuse_unsupported(model)
    with ExitStack() as on_failure:
        closing = on_failure.enter_context(ExitStack())
        data = ShardedTraining.survey(
            Partitions(X, y, sample_weight, model.n_jobs, closing),
            model.categorical_features,
            classify=model._classifies,
            multilabel=multilabel,
        )
        on_failure.pop_all()
    return data


def bins_for(model: Any, data: Training) -> int | None:
    """None is exact splits, which on a cluster would need each column sorted across the workers."""
    return int(model.max_bins) if model.max_bins else DEFAULT_BINS if data.is_sharded else None


def rows_on_cluster(model: Any, data: Any, team: Team, *, growing: bool) -> Rows:
    n_classes = model._tree_classes(data)
    if not growing:
        return data.rows(n_classes, None, team)
    rows, limits = data.rows(n_classes, bins_for(model, data), team), model._limits(data.X.shape)
    n_rows = data.X.shape[0]
    n_nodes = min(2 ** min((limits.max_depth or 64) - 1, 63), limits.max_leaf_nodes or n_rows, n_rows)
    size = 8 * n_nodes * count_bins(rows.features) * max(2, n_classes)
    if size > _MOST_HISTOGRAM_BYTES:
        raise ValueError(
            f"A level of these trees would send up to {size >> 20:,} MiB of histograms from each worker, and "
            f"the limit is {_MOST_HISTOGRAM_BYTES >> 20} MiB. Lower max_depth, max_leaf_nodes or max_bins."
        )
    return rows


def _refuse_unsupported(model: Any) -> None:
    if model._has_textbook_stump() or model._has_foreign_learner():
        raise ValueError(
            f"estimator={model.estimator!r} needs all the rows in one process. On Dask, only the built-in "
            "tree is boosted: leave estimator=None, or pass X.compute()."
        )
    limits = model._limits((1, 1))
    if limits.max_depth is None and limits.max_leaf_nodes is None:
        raise ValueError(
            "On Dask, a tree needs a limit, since each of its nodes sends a histogram: "
            "set max_depth or max_leaf_nodes."
        )
    if not isinstance(getattr(model, "calibration", None), str | None):
        raise ValueError(
            f"calibration={model.calibration} would copy the rows for each fold, which Dask input does not "
            "do. calibration='auto' uses the rows of early_stopping or X_val, if there are any."
        )
