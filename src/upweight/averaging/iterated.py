"""Iterated bagging (Breiman 2001).

    r = y
    each stage: bag members on r, then r -= each row's out-of-bag average
    stop once the mean of r² exceeds 1.1 times its lowest value, and keep the stages up to the lowest

The prediction is the sum of the stages' averages. Out-of-bag residuals show the bias that is left, where
a deep tree's training residuals would be nothing.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import norm

from upweight.averaging.bagging import MemberFitter, OutOfBag, bag
from upweight.averaging.sampling import Sampler

ERROR_ROSE, PERFECT_FIT, ALL_STAGES = "oob_error_rose", "perfect_fit", "max_stages"
STOP_REASONS = (ERROR_ROSE, PERFECT_FIT, ALL_STAGES)
_TOLERATED_RISE = 1.1


class Stages(NamedTuple):
    members: list[Any]  # of the stages that are kept
    errors: np.ndarray  # the root mean squared residual after each of those
    stop_reason: str


def bag_in_stages(
    fitter: MemberFitter,
    targets: np.ndarray,
    sampler: Sampler,
    stage_size: int,
    max_stages: int,
    advance: Callable[[int], None] | None,
) -> Stages:
    residuals, members, errors, reason = targets, [], [], ALL_STAGES
    weights = np.ones(len(targets)) if sampler.weights is None else sampler.weights
    for first in range(0, max_stages * stage_size, stage_size):
        out_of_bag = OutOfBag(fitter, len(targets), 1)
        stage = bag(fitter, residuals, sampler, range(first, first + stage_size), out_of_bag, advance)
        members += stage
        explained = out_of_bag.scores()[:, 0]
        judged = ~np.isnan(explained)
        if not judged.all():  # every member saw these rows, so there is only the in-bag average
            seen = np.flatnonzero(~judged)
            explained[seen] = sum(fitter.outputs(member, seen)[:, 0] / stage_size for member in stage)
        residuals = residuals - explained
        shares = weights[judged] / weights[judged].sum()
        # Unlike a sum of squares, the norm suits any scale.
        errors.append(norm(np.sqrt(shares) * residuals[judged]))
        if errors[-1] == 0 or errors[-1] > np.sqrt(_TOLERATED_RISE) * min(errors):
            reason = ERROR_ROSE if errors[-1] else PERFECT_FIT
            break
    n_kept = int(np.argmin(errors)) + 1
    return Stages(members[: n_kept * stage_size], np.array(errors[:n_kept]), reason)
