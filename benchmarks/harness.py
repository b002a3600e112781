"""Timing, peers and data that the benchmarks share."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.datasets import make_classification

from upweight.compiled.team import count_workers

CORES = count_workers(None)


class Result(NamedTuple):
    work: str
    seconds: float
    peer: str
    peer_seconds: float
    target: float | None = None  # for the ratio

    @property
    def ratio(self):
        return self.peer_seconds / self.seconds

    def __str__(self):
        target = (
            ""
            if self.target is None
            else f"{self.target:.4g}x" + ("" if self.ratio >= self.target else " (short)")
        )
        times = f"{self.seconds:.3g} s | {self.peer} {self.peer_seconds:.3g} s"
        return f"| {self.work} | {times} | {self.ratio:,.{1 if self.ratio >= 2 else 2}f}x | {target} |"


HEADER = "| work | upweight | peer | ratio | target |\n|---|---|---|---|---|"


def best_time(call: Callable[[], object], budget: float = 1.0, least: int = 2, most: int = 200) -> float:
    """The shortest run: `least` of them unless one takes over 5 s, and more while `budget` seconds last."""
    times = []
    while len(times) < most and (sum(times) < budget or (len(times) < least and times[0] < 5)):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return min(times)


def our_time(call: Callable[[], object]) -> float:
    """As `best_time`, once the kernels are compiled."""
    call()
    return best_time(call)


def gbms(rounds, depth, *, classify=True, **shared):
    """The three gradient-boosting libraries, at their defaults but for rounds, depth and cores."""
    import catboost
    import lightgbm
    import xgboost

    task, shared = (
        "Classifier" if classify else "Regressor",
        {"n_estimators": rounds, "max_depth": depth, **shared},
    )
    return {
        "LightGBM": getattr(lightgbm, f"LGBM{task}")(num_leaves=2**depth, n_jobs=CORES, verbose=-1, **shared),
        "XGBoost": getattr(xgboost, f"XGB{task}")(n_jobs=CORES, **shared),
        "CatBoost": getattr(catboost, f"CatBoost{task}")(
            thread_count=CORES, verbose=0, allow_writing_files=False, **shared
        ),
    }


def fastest(peers: dict, use: Callable) -> tuple[str, float]:
    """The name and time of the peer for which `use(peer)` is quickest."""
    times = {name: best_time(lambda peer=peer: use(peer), budget=0.2) for name, peer in peers.items()}
    return min(times.items(), key=lambda item: item[1])


def scaled_fit(model, X, y, rounds, timed_rounds) -> tuple[str, float]:
    """scikit-learn's time for `rounds`, scaled up from a fit of `timed_rounds`."""
    seconds = best_time(lambda: model.set_params(n_estimators=timed_rounds).fit(X, y), budget=0.5)
    note = "" if timed_rounds == rounds else f" (scaled from {timed_rounds} rounds)"
    return f"scikit-learn{note}", seconds * rounds / timed_rounds


def synthetic(n_rows, n_features, n_classes=2, seed=0):
    X, y = make_classification(
        n_rows,
        n_features,
        n_informative=min(25, n_features // 2),
        n_classes=n_classes,
        flip_y=0.05,
        random_state=seed,
    )
    return X.astype(np.float32), y


def real(folder: Path | None, name: str):
    """X and y from `name`.parquet, whose last column is the target; None if there is no such file."""
    import pandas as pd

    if folder is None or not (folder / f"{name}.parquet").exists():
        return None
    table = pd.read_parquet(folder / f"{name}.parquet")
    return table.iloc[:, :-1], table.iloc[:, -1].to_numpy()
