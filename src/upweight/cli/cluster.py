"""The work of `upweight fit --scheduler`: each Parquet file is read by a worker, and stays there."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from upweight.cli import scoring
from upweight.cli.choices import ColumnChoices, ModelChoices
from upweight.cli.cluster_files import Plan, find_files, plan_reading, read_file, survey_file
from upweight.cli.dataset import Dataset
from upweight.cli.display import Display
from upweight.cli.fitted import Fitted
from upweight.cli.fitting import NO_SCORE, account_of, keep
from upweight.cli.models import build
from upweight.cli.output import check_output
from upweight.cli.reading.options import ReadOptions
from upweight.explain.words import counted
from upweight.extras import require_extra
from upweight.rows.protocol import RowsLost

_ON_CLUSTER = ("adaboost", "gradient-boosting", "multiboost")
_MOST_HELD_OUT = 100_000  # their labels and predictions come to the client


def fit(
    pattern: str,
    scheduler: str,
    columns: ColumnChoices,
    choices: ModelChoices,
    options: ReadOptions,
    display: Display,
    *,
    output: Path | None,
    held_out: bool,
) -> None:
    if choices.ensemble not in _ON_CLUSTER or choices.estimator != "tree":
        raise ValueError(
            f"--scheduler boosts the built-in tree: --ensemble is one of {', '.join(_ON_CLUSTER)}"
        )
    paths = find_files(pattern)
    check_output(output, *paths)
    plan = Plan.start(paths[0], columns, options)
    with _connected(scheduler) as client:
        surveys = client.gather(client.map(survey_file, paths, plan=plan, pure=False))
        plan, summary = plan_reading(plan, surveys)
        files = f"in {counted(len(paths), 'Parquet file')}"
        display.read({"file": pattern, "files": len(paths), "format": files, **summary})
        notes = ["Not tuned: a cluster fits the parameters given, and defaults for the rest"] * choices.tune
        model = build(replace(choices, tune=False), summary, notes)
        started, datasets = time.perf_counter(), client.map(read_file, paths, plan=plan, pure=False)
        score = None
        if held_out:
            display.progress("Holding out rows for the score")
            score = _score(client, clone(model), datasets, plan, summary["rows_used"])
            notes += [NO_SCORE] * (score is None)
        display.progress(f"Fitting on all {summary['rows_used']:,} rows")
        try:
            _fit(client, model, datasets, plan)
        except RowsLost as error:
            if not (output and model.__sklearn_is_fitted__()):
                raise
            keep(model, plan.recipe(), partial := output.with_name(f"{output.name}.partial"))
            raise RowsLost(f"{error} That model is saved as {partial}") from error
    keep(model, plan.recipe(), output)
    display.model(account_of(model, choices, started, notes))
    display.held_out(score)
    display.saved(output)


@contextlib.contextmanager
def _connected(scheduler: str) -> Iterator[Any]:
    distributed = require_extra("distributed", "dask")
    from upweight.rows.cluster.local import local_cluster

    with contextlib.ExitStack() as stack:
        address = stack.enter_context(local_cluster()) if scheduler == "local" else scheduler
        client = stack.enter_context(distributed.Client(address))
        try:
            client.wait_for_workers(1, timeout=30)
            yield client
        except distributed.KilledWorker as error:
            raise RowsLost("Reading a file killed its worker again and again: is one too large?") from error


def _fit(client: Any, model: Any, datasets: list[Any], plan: Plan) -> None:
    """`datasets` are futures."""
    import dask
    import dask.array as da
    import dask.dataframe as dd

    def column(name: str) -> Any:
        blocks = (dask.delayed(getattr)(each, name) for each in datasets)
        return da.concatenate([da.from_delayed(block, (np.nan,), object) for block in blocks])

    frames = [dask.delayed(_frame)(each) for each in datasets]
    X = dd.from_delayed(frames, meta=client.submit(_frame, datasets[0], 0).result(), verify_meta=False)
    model.fit(X, column("y"), column("weights") if plan.roles.weight else None)


def _frame(data: Dataset, n_rows: int | None = None) -> Any:
    return data.X.slice(0, n_rows).to_pandas()


def _score(client: Any, model: Any, datasets: list[Any], plan: Plan, n_rows: int) -> dict[str, Any] | None:
    if n_rows < 500:
        return None
    drawing = {"share": min(0.2, _MOST_HELD_OUT / n_rows), "seed": model._draw_seed()}
    numbers = range(len(datasets))
    _fit(client, model, client.map(_drawn, datasets, numbers, held=False, **drawing), plan)
    unseen = client.map(_drawn, datasets, numbers, held=True, **drawing)
    judged = client.gather(client.map(_guesses, unseen, model=model, pure=False))
    if not (judged := [each for each in judged if each]):
        return None
    made, labels, weights = zip(*judged, strict=True)
    truth = Dataset(
        None, np.concatenate(labels), np.concatenate(weights) if plan.roles.weight else None, plan.task
    )
    return scoring.judged(scoring.joined(list(made)), scoring.trivial_guesses(truth, truth), truth)


def _drawn(data: Dataset, number: int, share: float, seed: int, held: bool) -> Dataset:
    is_held = np.random.default_rng([seed, number]).random(len(data.y)) < share
    return data.take(np.flatnonzero(is_held == held))


def _guesses(data: Dataset, model: Any) -> tuple[Any, ...] | None:
    return (scoring.guesses(Fitted.of(model), data), data.y, data.weights) if len(data.y) else None
