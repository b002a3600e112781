"""The threads of one call to fit or predict. They end with it, so forks and concurrent calls are safe."""

import functools
import os
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self, TypeVar

import joblib
import numpy as np

from upweight.compiled import tasks

Result = TypeVar("Result")

WORTH_SHARING = 15_000  # nanoseconds of work that repay posting a call to waiting helpers
_WORTH_WAKING = 400_000  # and that repay starting them, summed over calls


@functools.cache
def _usable_cores() -> int:
    return int(joblib.cpu_count())


def count_workers(n_jobs: int | None) -> int:
    """None takes OMP_NUM_THREADS, or else every usable core; negative numbers count back, as in joblib."""
    cores = _usable_cores()
    if n_jobs is None:
        limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
        n_jobs = int(limit) if limit.isdecimal() and int(limit) else cores
    return max(1, min(cores, n_jobs if n_jobs > 0 else cores + 1 + n_jobs))


class Team:
    """The calling thread and its helpers. Use it in a `with` block, from one thread at a time."""

    def __init__(self, n_jobs: int | None = 1) -> None:
        self._n_jobs = n_jobs
        self._pool: ThreadPoolExecutor | None = None
        self._helpers: list[Future[None]] = []
        self._work_alone = 0.0

    @functools.cached_property
    def size(self) -> int:
        return count_workers(self._n_jobs)  # not before it is needed: predicting one row never asks

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool is not None:
            self._dismiss()
            self._pool.shutdown(cancel_futures=True)
            self._pool = None

    def seat(self, nanoseconds: float) -> int:
        """The first argument of a parallel kernel that has roughly this much work to do."""
        if self.size == 1 or nanoseconds < WORTH_SHARING:
            return 0
        if not self._helpers or self._helpers[-1].done():
            self._work_alone += nanoseconds
            if self._work_alone < _WORTH_WAKING:
                return 0
            self._wake()
        return self._seats[0]

    def map(self, function: Callable[[Any], Result], items: Iterable[Any]) -> list[Result]:
        """Call a function that releases the GIL, such as a NumPy sort, on each item."""
        items = list(items)
        if self.size == 1 or len(items) < 2:
            return [function(item) for item in items]
        pool = self._start()
        self._dismiss()
        return list(pool.map(function, items))

    def _start(self) -> ThreadPoolExecutor:
        if self._pool is None:
            self._pool = ThreadPoolExecutor(self.size, thread_name_prefix="upweight")
            self._memory = np.zeros((self.size + 1, tasks.SLOT_WORDS), np.int64)
            self._memory[0, tasks.N_WORKERS] = self.size
            self._memory[1:, tasks.WORKER] = range(self.size)
            self._board, *self._seats = (slot.ctypes.data for slot in self._memory)
        return self._pool

    def _wake(self) -> None:
        pool = self._start()
        self._dismiss()
        self._memory[0, tasks.DISMISSED] = self._work_alone = 0
        self._helpers = [pool.submit(self._serve, seat) for seat in self._seats[1:]]

    def _serve(self, seat: int) -> None:
        tasks.serve(self._board, seat)  # as a method, so that the team's memory outlives the helper

    def _dismiss(self) -> None:
        self._memory[0, tasks.DISMISSED] = 1
        for helper in self._helpers:
            helper.result()
        self._helpers = []
