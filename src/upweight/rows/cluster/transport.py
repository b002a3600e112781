"""The client's end of the transport. It logs every action, so a lost partition is rebuilt and replayed."""

import asyncio
import concurrent.futures
import functools
import pickle
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import cloudpickle
import distributed
from distributed.actor import ProxyRPC

from upweight.rows.cluster.site import Site, Unreachable, add_up, ask
from upweight.rows.protocol import RowsLost
from upweight.rows.sharded import Call

FAN = 10  # the most answers that the client, or any worker, adds up
PATIENCE = 15.0  # seconds to wait for a worker when there is none
_POLL = 0.25  # seconds between looks at who is alive, while an answer is awaited
_MOST_ATTEMPTS = 6  # at one exchange; a partition may kill every worker that takes it


class _Placed(NamedTuple):
    address: str
    actor: Any  # a future; the site lives as long as it is held
    numbers: list[int]


def current_client() -> Any:
    try:
        return distributed.get_client()
    except ValueError:
        raise ValueError(
            "Fitting on Dask input needs a cluster: start a distributed.Client first, or pass X.compute()"
        ) from None


class DaskShards:
    """Shards whose calls take a `Part`. `blocks` holds the futures of each partition's X, y and weights."""

    def __init__(self, client: Any, blocks: Sequence[Sequence[Any]], n_jobs: int | None) -> None:
        self._client, self._blocks, self._n_jobs = client, blocks, n_jobs
        self._sites: list[_Placed] = []
        self._log: list[bytes] = []
        self._n_sent = 0  # the steps of the log that every site has taken
        self._is_whole = False
        is_near = client.direct_to_workers or isinstance(client.cluster, distributed.LocalCluster)
        self._connect = client.rpc if is_near else functools.partial(ProxyRPC, client.scheduler)

    def close(self) -> None:
        """Free the workers' memory now, even if a traceback still holds this object."""
        self._sites, self._blocks = [], []

    def exchange(self, actions: Sequence[Call], question: Call) -> Any:
        if actions:
            self._log.append(cloudpickle.dumps(actions))
        for attempt in range(_MOST_ATTEMPTS):
            try:
                if not self._is_whole:
                    self._place()
                replies = self._send(cloudpickle.dumps((self._n_sent, self._log[self._n_sent :], question)))
            except Unreachable as error:
                self._is_whole, cause = False, str(error)
                time.sleep(_POLL * attempt)  # for the scheduler to notice
            else:
                self._n_sent = len(self._log)
                return add_up(map(pickle.loads, replies))
        raise RowsLost(f"After {_MOST_ATTEMPTS} attempts, {cause}")

    def _send(self, request: bytes) -> list[bytes]:
        route = [(site.address, site.actor.key) for site in self._sites]
        self._check_client()
        replies = asyncio.run_coroutine_threadsafe(
            ask(self._connect, request, route, FAN), self._client.loop.asyncio_loop
        )
        try:
            while not concurrent.futures.wait([replies], _POLL).done:
                self._check_sites()
            return replies.result()
        finally:
            replies.cancel()

    def _place(self) -> None:
        """Give each partition that has no site one, on the worker that holds its X."""
        alive = self._workers()
        self._sites = [each for each in self._sites if each.address in alive and each.actor.done()]
        placed = {number for site in self._sites for number in site.numbers}
        if homeless := [number for number in range(len(self._blocks)) if number not in placed]:
            self._n_sent = 0
            for address, numbers in self._find_homes(homeless).items():
                blocks = [[number, *self._blocks[number]] for number in numbers]
                actor = self._client.submit(
                    Site, blocks, self._n_jobs, actor=True, workers=[address], pure=False
                )
                self._sites.append(_Placed(address, actor, numbers))
            self._wait([site.actor for site in self._sites], self._check_sites)
        self._sites.sort(key=lambda site: site.numbers)
        self._is_whole = True

    def _find_homes(self, numbers: list[int]) -> dict[str, list[int]]:
        futures = [each for number in numbers for each in self._blocks[number] if each is not None]
        self._wait(futures, self._await_a_worker)
        holders = self._client.who_has(futures)
        homes: dict[str, list[int]] = defaultdict(list)
        for number in numbers:
            if not (choices := holders.get(self._blocks[number][0].key)):
                raise Unreachable(f"no worker holds partition {number}")
            homes[min(sorted(choices), key=lambda each: len(homes.get(each, ())))].append(number)
        return homes

    def _wait(self, futures: list[Any], check: Callable[[], None]) -> None:
        checked = time.monotonic()
        while futures := [each for each in futures if each.status != "finished"]:
            for each in futures:
                if each.status == "error" and not self._log[1:]:
                    raise each.exception()  # the user's own graph failed, before the fit began
                if each.status in ("error", "cancelled"):
                    cause = repr(each.exception()) if each.status == "error" else "Dask has no recipe for it"
                    raise RowsLost(f"A partition was lost, and cannot be computed again: {cause}")
            time.sleep(0.005)
            if time.monotonic() > checked + _POLL:
                check()
                checked = time.monotonic()

    def _await_a_worker(self) -> None:
        deadline = time.monotonic() + PATIENCE
        while not self._workers():
            if time.monotonic() > deadline:
                raise RowsLost(f"The cluster has had no worker for {PATIENCE:g} seconds")
            time.sleep(_POLL)

    def _check_sites(self) -> None:
        if gone := {site.address for site in self._sites} - self._workers():
            raise Unreachable(f"the worker at {min(gone)} has gone")

    def _workers(self) -> set[str]:
        self._check_client()
        try:
            return set(self._client.nthreads())
        except OSError as error:
            raise RowsLost(f"The scheduler does not answer: {error}") from error

    def _check_client(self) -> None:
        if self._client.status != "running":
            raise RowsLost("The client has lost its scheduler")
