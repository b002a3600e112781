"""What a round costs on Dask: python -m benchmarks.cluster_costs [ROWS ...]

For two workers on this machine: a round's trips, bytes and time, and the client's peak memory in a fit.
With few rows, a round's time is all latency.
"""

import sys
import time
import tracemalloc

import numpy as np

import upweight as uw
from benchmarks.suites.cluster import N_WORKERS, made_on_workers, two_workers
from upweight.rows.cluster.transport import DaskShards

SHORT, LONG = 10, 60


def fit(data, depth, n_rounds):
    """For each trip: the bytes to a worker, the bytes from a worker, and when it ended."""
    send, trips = DaskShards._send, []

    def counting(self, request):
        replies = send(self, request)
        trips.append((len(request), sum(map(len, replies)) / N_WORKERS, time.perf_counter()))
        return replies

    DaskShards._send = counting
    try:
        model = uw.AdaBoostClassifier(
            n_estimators=n_rounds, max_depth=depth, calibration=None, random_state=0
        )
        model.fit(*data)
    finally:
        DaskShards._send = send
    return np.array(trips)


def peak_memory(data, depth):
    """Of the client's process, in which the scheduler runs too."""
    tracemalloc.start()
    fit(data, depth, SHORT)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


if __name__ == "__main__":
    print(
        "| rows | depth | trips | sent | received from each worker | time | client's peak |\n"
        + "|---" * 7
        + "|"
    )
    with two_workers() as client:
        for n_rows in map(int, sys.argv[1:] or (40_000, 400_000, 4_000_000)):
            data = made_on_workers(client, n_rows)
            for depth in (1, 3):
                n_short, trips = len(fit(data, depth, SHORT)), fit(data, depth, LONG)
                n_extra = (
                    len(trips) - n_short
                )  # the trips of the later rounds, which come before the last two
                later, n_rounds = trips[-n_extra - 3 : -2], LONG - SHORT
                sent, received = later[1:, :2].sum(axis=0) / n_rounds
                seconds = np.median(np.diff(later[:: round(n_extra / n_rounds), 2]))
                print(
                    f"| {n_rows:,} | {depth} | {n_extra / n_rounds:g} | {sent / 1e3:.1f} kB "
                    f"| {received / 1e3:.0f} kB | {1e3 * seconds:.1f} ms "
                    f"| {peak_memory(data, depth) / 1e6:.0f} MB |",
                    flush=True,
                )
