"""What a round costs on Dask: python -m benchmarks.cluster_costs [ROWS ...]

For two workers on this machine: a round's trips, bytes and time, and the client's peak memory in a fit.
With few rows, a round's time is nearly all latency.
"""

import sys
import time
import tracemalloc
from unittest import mock

import distributed
import numpy as np

import upweight as uw
from benchmarks.suites.cluster import N_WORKERS, made_on_workers, two_workers
from upweight.rows.cluster.transport import DaskShards

ROUNDS = 60
COLUMNS = (
    "rows",
    "route",
    "depth",
    "trips",
    "to a worker",
    "from a worker",
    "quickest round",
    "client CPU",
    "worker CPU",
    "client memory",
)


def fit(data, depth, n_rounds):
    """For each trip: the bytes to a worker, the bytes from a worker, and when it ended."""
    send, trips = DaskShards._send, []

    def counting(self, request):
        replies = send(self, request)
        trips.append((len(request), sum(map(len, replies)) / N_WORKERS, time.perf_counter()))
        return replies

    with mock.patch.object(DaskShards, "_send", counting):
        uw.AdaBoostClassifier(n_estimators=n_rounds, max_depth=depth, calibration=None).fit(*data)
    return np.array(trips)


def cpu_seconds(client):
    """Of this process, in which the scheduler runs too, and of a worker."""
    return np.array([time.process_time(), np.mean(list(client.run(lambda: time.process_time()).values()))])


def costs(client, data, depth):
    start, n_for_one = cpu_seconds(client), len(fit(data, depth, 1))
    middle, trips = cpu_seconds(client), fit(data, depth, ROUNDS)
    ours, theirs = 1e3 * (cpu_seconds(client) - middle - (middle - start)) / (ROUNDS - 1)
    a_round = round((len(trips) - n_for_one) / (ROUNDS - 1))
    steady = trips[n_for_one:][: a_round * (ROUNDS - 5)]  # neither the set-up nor the closing questions
    sent, received = a_round * steady[:, :2].mean(axis=0) / 1e3
    quickest = 1e3 * np.diff(steady[::a_round, 2]).min()
    tracemalloc.start()
    fit(data, depth, 5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    times = " | ".join(f"{each:.1f} ms" for each in (quickest, ours, theirs))
    return f"{a_round} | {sent:.1f} kB | {received:.0f} kB | {times} | {peak / 1e6:.0f} MB"


def show(client, route, n_rows):
    data = made_on_workers(client, n_rows)
    for depth in (1, 3):
        print(f"| {n_rows:,} | {route} | {depth} | {costs(client, data, depth)} |", flush=True)


if __name__ == "__main__":
    sizes = [int(each) for each in sys.argv[1:]] or [40_000, 400_000, 4_000_000]
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    with two_workers() as client:
        fit(made_on_workers(client, 4000), 3, 2)  # imports and kernels
        with distributed.Client(client.scheduler.address, direct_to_workers=False) as far:
            show(far, "scheduler", sizes[0])
        for n_rows in sizes:
            show(client, "direct", n_rows)
