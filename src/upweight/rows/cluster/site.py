"""The worker's end of the transport: an actor that holds some partitions, and sums for other actors."""

import asyncio
import functools
import operator
import pickle
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from distributed import get_worker

from upweight.compiled.team import Team
from upweight.data.training import Training
from upweight.rows.memory import MemoryRows

Route = Sequence[tuple[str, str]]  # for each site, its worker's address and its actor's key


class Unreachable(Exception):
    """A site gave no answer."""


@dataclass
class Part:
    """One partition, and all that actions have made of it. A role has no entry if it has no rows here."""

    number: int
    given: tuple[Any, Any, Any]  # X, y and the weights
    team: Team
    data: dict[str, Training] = field(default_factory=dict)
    rows: dict[str, MemoryRows] = field(default_factory=dict)


def add_up(answers: Iterable[Any]) -> Any:
    """None is no answer."""
    given = [each for each in answers if each is not None]
    return functools.reduce(operator.add, given) if given else None


class Site:
    def __init__(self, blocks: list[Any], n_jobs: int | None) -> None:
        self._worker = get_worker()
        self._team = Team(n_jobs or self._worker.state.nthreads)
        self._parts = [Part(number, tuple(given), self._team) for number, *given in blocks]
        self._n_steps, self._lock = 0, threading.Lock()

    async def relay(self, request: bytes, route: Route, fan: int) -> bytes:
        """The sum of this site's answer and those of the route."""
        own, others = await asyncio.gather(
            asyncio.to_thread(self._answer, request), ask(self._worker.rpc, request, route, fan)
        )
        return pickle.dumps(add_up([own, *map(pickle.loads, others)]), pickle.HIGHEST_PROTOCOL)

    def _answer(self, request: bytes) -> Any:
        """A request may come twice, so the steps that this site has taken are skipped."""
        first, steps, (question, args) = pickle.loads(request)
        with self._lock, self._team:
            for step in steps[self._n_steps - first :]:
                actions = pickle.loads(step)
                for part in self._parts:
                    for action, action_args in actions:
                        action(part, *action_args)
                self._n_steps += 1
            total = None
            for part in self._parts:  # one at a time, so that only two answers are ever held
                total = add_up([total, question(part, *args)])
            return total


async def ask(connect: Callable[[str], Any], request: bytes, route: Route, fan: int) -> list[bytes]:
    """Sum in a tree: call at most `fan` sites, each of which asks its share of the others."""

    async def call(head: tuple[str, str], *rest: tuple[str, str]) -> bytes:
        # The message that an Actor handle sends. A handle would wait for ever on a dead worker.
        address, key = head
        try:
            reply = await connect(address).actor_execute(
                actor=key, function="relay", args=(request, rest, fan)
            )
        except Exception as error:
            raise Unreachable(f"the worker at {address} does not answer ({error!r})") from None
        if reply["status"] != "OK":
            raise reply["exception"]
        return bytes(reply["result"])

    return await asyncio.gather(*(call(*route[k::fan]) for k in range(min(fan, len(route)))))
