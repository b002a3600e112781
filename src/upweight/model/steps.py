"""Any number of stumps, collapsed to one step function for each feature."""

from typing import NamedTuple

import numpy as np

from upweight.model.categories import left_categories
from upweight.model.forest import LEAF, Forest


class Steps(NamedTuple):
    """The functions, end to end. Row p of `starts` says where the p-th one's thresholds and values begin.

    A number falls on the first step whose threshold is not below it, or else on the last step. A category's
    step is its code.
    """

    features: np.ndarray  # those that the stumps use, rising
    starts: np.ndarray  # (features + 1, 2)
    thresholds: np.ndarray  # each feature's rise; a categorical one has none
    values: np.ndarray  # a row for each of a feature's steps, then one for a missing value
    constant: np.ndarray  # what the stumps that split nothing add


def are_stumps(forest: Forest) -> bool:
    return bool(np.diff(forest.starts[:, 0]).max() <= 3)


def collapse(forest: Forest, n_categories: np.ndarray, n_outputs: int) -> Steps:
    def outputs(leaves: np.ndarray) -> np.ndarray:
        spread = np.zeros((len(leaves), n_outputs))
        lanes = forest.columns[leaves, None] + np.arange(forest.values.shape[1])
        spread[np.arange(len(leaves))[:, None], lanes] = forest.values[leaves]
        return spread

    roots = forest.nodes.take(forest.starts[:-1, 0])
    order = np.lexsort((roots["threshold"], roots["feature"]))
    whole, stumps = np.split(order, [np.count_nonzero(roots["feature"] == LEAF)])
    roots, (first_nodes, first_leaves, first_bytes) = roots.take(stumps), forest.starts[stumps].T
    lefts, rights = (outputs(first_leaves + forest.nodes["child"][first_nodes + side]) for side in (1, 2))

    opens_feature = _changes(roots["feature"])
    features, owners = roots["feature"][opens_feature].astype(np.int64), opens_feature.cumsum() - 1
    is_number = roots["set_at"] < 0
    opens_cut = np.flatnonzero((opens_feature | _changes(roots["threshold"])) & is_number)
    n_cuts = np.bincount(owners[opens_cut], minlength=len(features))
    n_steps = np.where(n_categories[features] < 0, n_cuts + 1, n_categories[features])
    starts = np.zeros((len(features) + 1, 2), np.int64)
    starts[1:, 0], starts[1:, 1] = n_cuts.cumsum(), (n_steps + 1).cumsum()

    # The step below a threshold is left of that stump and of all later ones; the step above it is right of
    # that stump and of all earlier ones.
    values = np.zeros((starts[-1, 1], n_outputs))
    below = np.arange(len(opens_cut)) + (starts[:, 1] - starts[:, 0])[owners[opens_cut]]
    closes_cut = (
        np.minimum(np.append(opens_cut[1:], len(roots)), owners.searchsorted(owners[opens_cut], "right")) - 1
    )
    values[below] = _running_sums(lefts[::-1], owners[::-1])[::-1][opens_cut]
    values[below + 1] += _running_sums(rights, owners)[closes_cut]
    for k in np.flatnonzero(~is_number).tolist():
        goes_left = left_categories(forest.sets, first_bytes[k] + roots["set_at"][k], n_steps[owners[k]])
        values[starts[owners[k], 1] :][: len(goes_left)] += np.where(goes_left[:, None], lefts[k], rights[k])
    np.add.at(values, starts[owners + 1, 1] - 1, np.where(roots["missing_left"][:, None], lefts, rights))
    constant = outputs(forest.starts[whole, 1]).sum(axis=0)
    return Steps(features, starts, roots["threshold"][opens_cut], values, constant)


def _changes(values: np.ndarray) -> np.ndarray:
    """Whether each differs from the one before it; the first does."""
    changes = np.ones(len(values), bool)
    changes[1:] = values[1:] != values[:-1]
    return changes


def _running_sums(rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Cumulative sums that start afresh in each run of `groups`. Each pass doubles the rows summed.

    Differences of one long cumulative sum would carry one feature's rounding into the next.
    """
    sums, reach = rows.copy(), 1
    while (same := groups[reach:] == groups[:-reach]).any():
        sums[reach:] += sums[:-reach] * same[:, None]
        reach *= 2
    return sums
