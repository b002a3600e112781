"""Fitting on two Dask workers, beside xgboost.dask. Both start from the same partitions, already in memory.

For a smaller trial: python -m benchmarks.suites.cluster ROWS
"""

import contextlib
import sys

import numpy as np

import upweight as uw
from benchmarks.harness import CORES, Result, best_time

N_FEATURES, N_WORKERS, ROUNDS = 28, 2, 100


def block(seed, n_rows):
    """Features, and in the last column a noisy label that depends on sums and products of them."""
    random = np.random.default_rng(seed)
    table = random.standard_normal((n_rows, N_FEATURES + 1), np.float32)
    signal = table[:, :10] @ np.linspace(1, 0.1, 10) + table[:, 10] * table[:, 11] + abs(table[:, 12]) - 0.8
    return np.ascontiguousarray(table[:, :-1]), (signal + table[:, -1] > 0).astype(np.int8)


@contextlib.contextmanager
def two_workers():
    import distributed

    from upweight.rows.cluster.local import local_cluster

    settings = {"n_workers": N_WORKERS, "threads_per_worker": max(1, CORES // N_WORKERS), "memory_limit": 0}
    with local_cluster(**settings) as cluster, distributed.Client(cluster) as client:
        yield client


def made_on_workers(client, n_rows, a_worker=2):
    import dask
    import dask.array as da
    import distributed

    size, arrays = n_rows // (a_worker * N_WORKERS), ([], [])
    for seed, worker in enumerate(sorted(client.nthreads()) * a_worker):
        made = dask.delayed(block, nout=2)(seed, size)
        futures = client.compute(list(made), workers=[worker])
        distributed.wait(futures)
        arrays[0].append(da.from_delayed(futures[0], (size, N_FEATURES), np.float32))
        arrays[1].append(da.from_delayed(futures[1], (size,), np.int8))
    return tuple(map(da.concatenate, arrays))


def run(folder, n_rows=4_000_000):
    import xgboost.dask
    from xgboost.collective import Config

    X_test, y_test = block(99, 100_000)
    with two_workers() as client:
        X, y = made_on_workers(client, n_rows)
        for depth in (1, 3):
            ours = uw.AdaBoostClassifier(n_estimators=ROUNDS, max_depth=depth, random_state=0)
            peer = xgboost.dask.DaskXGBClassifier(
                n_estimators=ROUNDS, max_depth=depth, coll_cfg=Config(tracker_host_ip="127.0.0.1")
            )
            for model in (ours, peer):  # imports and kernels
                model.fit(*made_on_workers(client, 4000))
            seconds, peer_seconds = (best_time(lambda model=model: model.fit(X, y)) for model in (ours, peer))
            peer_accuracy = np.mean((peer.get_booster().inplace_predict(X_test) > 0.5) == y_test)
            scores = f"accuracy {ours.score(X_test, y_test):.4f}, peer {peer_accuracy:.4f}"
            work = (
                f"{n_rows:,} x {N_FEATURES}, {N_WORKERS} workers, {ROUNDS} rounds, depth {depth} ({scores})"
            )
            yield Result(work, seconds, "xgboost.dask", peer_seconds, 2)


if __name__ == "__main__":
    print(*run(None, int(sys.argv[1])), sep="\n")
