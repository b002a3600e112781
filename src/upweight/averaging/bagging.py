"""Bagging (Breiman 1996): fit each member to its own resample, and average what they say.

A row is *out of bag* for the members that did not see it, so their average estimates the test error.
"""

import contextlib
from collections.abc import Callable, Generator, Sequence
from typing import Any, Protocol

import numpy as np

from upweight.averaging.sampling import Draw, Sampler


class MemberFitter(Protocol):
    def fit(
        self, targets: np.ndarray, sampler: Sampler, numbers: range
    ) -> Generator[tuple[Any, Draw], None, None]:
        """The members with these numbers, in order, each with the draw that it was fitted to."""

    def outputs(self, member: Any, rows: np.ndarray) -> np.ndarray:
        """What one member says of some training rows, as scores."""

    def join(self, members: Sequence[Any], n_averaged: int) -> Any:
        """The members of an Ensemble, each divided by `n_averaged`."""


class OutOfBag:
    def __init__(self, fitter: MemberFitter, n_rows: int, n_outputs: int) -> None:
        self._fitter, self._sums, self._counts = fitter, np.zeros((n_rows, n_outputs)), np.zeros((n_rows, 1))

    def add(self, member: Any, draw: Draw) -> None:
        rows = np.flatnonzero(draw.weights == 0)
        if len(rows):
            self._sums[rows] += self._fitter.outputs(member, rows)
            self._counts[rows] += 1

    def scores(self) -> np.ndarray:
        """NaN for the rows that every member saw."""
        return self._sums / np.where(self._counts > 0, self._counts, np.nan)


def bag(
    fitter: MemberFitter,
    targets: np.ndarray,
    sampler: Sampler,
    numbers: range,
    out_of_bag: OutOfBag | None,
    advance: Callable[[int], None] | None,
) -> list[Any]:
    members = []
    with contextlib.closing(fitter.fit(targets, sampler, numbers)) as fitted:  # stops the workers on Ctrl-C
        for member, draw in fitted:
            members.append(member)
            if out_of_bag:
                out_of_bag.add(member, draw)
            if advance:
                advance(numbers.start + len(members))
    return members


def on_share_grid(shares: np.ndarray) -> np.ndarray:
    """Rounded outwards to where they add exactly: a tied vote is a tie, and a unanimous one reaches 1."""
    return np.copysign(np.ceil(np.abs(shares) * 2.0**52) / 2.0**52, shares)
