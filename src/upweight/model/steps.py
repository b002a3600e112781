"""Any number of stumps, collapsed to one step function for each feature."""

from typing import NamedTuple

import numpy as np

from upweight.model.forest import LEAF, Forest


class StepFunction(NamedTuple):
    """A number falls on the first step whose threshold is not below it, or else on the last step. A
    category's step is its code."""

    thresholds: np.ndarray  # rising; empty for a categorical feature
    values: np.ndarray  # (steps, outputs)
    missing: np.ndarray  # (outputs,)


def are_stumps(forest: Forest) -> bool:
    return bool(np.diff(forest.starts[:, 0]).max() <= 3)


def collapse(
    forest: Forest, n_categories: np.ndarray, n_outputs: int
) -> tuple[np.ndarray, dict[int, StepFunction]]:
    """The part of the score that no feature moves, and a function for each feature that the stumps use."""
    node_starts, leaf_starts, set_starts = forest.starts[:-1].T
    roots = forest.nodes[node_starts]
    is_split = roots["feature"] != LEAF

    def outputs(leaves: np.ndarray) -> np.ndarray:
        spread = np.zeros((len(leaves), n_outputs))
        lanes = forest.columns[leaves, None] + np.arange(forest.values.shape[1])
        np.put_along_axis(spread, lanes, forest.values[leaves], axis=1)
        return spread

    constant, functions = outputs(leaf_starts[~is_split]).sum(axis=0), {}
    roots, node_starts, leaf_starts, set_starts = (
        part[is_split] for part in (roots, node_starts, leaf_starts, set_starts)
    )
    all_lefts, all_rights = (
        outputs(leaf_starts + forest.nodes["child"][node_starts + side]) for side in (1, 2)
    )
    features, cuts, set_starts = roots["feature"], roots["threshold"], set_starts + roots["set_at"]
    all_missing = np.where(roots["missing_left"][:, None] == 1, all_lefts, all_rights)
    order = np.lexsort((cuts, features))
    for own in np.split(order, np.flatnonzero(np.diff(features[order])) + 1) if len(order) else ():
        feature, lefts, rights = int(features[own[0]]), all_lefts[own], all_rights[own]
        if n_categories[feature] >= 0:
            codes, thresholds = np.arange(n_categories[feature]), np.empty(0)
            goes_left = forest.sets[set_starts[own] + (codes[:, None] >> 3)] >> (codes[:, None] & 7) & 1
            values = goes_left @ lefts + (1 - goes_left) @ rights
        else:
            ends = np.flatnonzero(np.append(cuts[own][1:] != cuts[own][:-1], True))
            thresholds, zero = cuts[own][ends], np.zeros((1, n_outputs))
            passed = np.vstack([zero, rights.cumsum(axis=0)])
            ahead = np.vstack([lefts[::-1].cumsum(axis=0)[::-1], zero])
            values = (passed + ahead)[np.append(0, ends + 1)]
        functions[feature] = StepFunction(thresholds, values, all_missing[own].sum(axis=0))
    return constant, functions
