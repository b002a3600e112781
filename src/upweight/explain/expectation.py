"""What SHAP values and shape functions add up to, and what a tree says on average."""

from typing import NamedTuple

import numpy as np

from upweight.compiled.jit import kernel
from upweight.model.ensemble import MEDIAN, SHARES, Ensemble
from upweight.model.forest import LEAF, Forest


class Output(NamedTuple):
    """The method whose result is `slope * scores + intercept`."""

    method: str
    slope: float
    intercept: float


def output_of(ensemble: Ensemble) -> Output:
    if ensemble.classes is None:
        return Output("predict", 1.0, 0.0)
    if ensemble.link != SHARES:
        return Output("decision_function", *ensemble.decision_line())
    return (
        Output("predict_proba[:, 1]", 0.5, 0.5)
        if len(ensemble.baseline) == 1
        else Output("predict_proba", 1.0, 0.0)
    )


def why_not_additive(ensemble: Ensemble) -> str | None:
    if not isinstance(ensemble.members, Forest):
        return "its members are another library's estimators"
    if ensemble.link == MEDIAN:
        return "it predicts a weighted median of its trees, which is not a sum"
    return None


@kernel
def _share_out(
    nodes: np.ndarray, starts: np.ndarray, shares: np.ndarray, reach: np.ndarray, depths: np.ndarray
) -> None:
    for t in range(len(starts) - 1):
        root = starts[t, 0]
        shares[root], reach[root], depths[root] = 1.0, 1.0, 0
        for at in range(root, starts[t + 1, 0]):
            if nodes[at].feature != LEAF:
                left = root + nodes[at].child
                total = nodes[left].cover + nodes[left + 1].cover
                for child in range(left, left + 2):
                    shares[child] = nodes[child].cover / total if total > 0 else 0.5
                    reach[child], depths[child] = reach[at] * shares[child], depths[at] + 1


class Flow(NamedTuple):
    """How the training rows, by the user's weights, ran through each node of a forest."""

    shares: np.ndarray  # of its parent's rows
    reach: np.ndarray  # of all rows
    depths: np.ndarray

    @classmethod
    def of(cls, forest: Forest) -> "Flow":
        n_nodes = len(forest.nodes)
        flow = cls(np.zeros(n_nodes), np.zeros(n_nodes), np.zeros(n_nodes, np.int64))
        _share_out(forest.nodes, forest.starts, *flow)
        return flow


def mean_outputs(forest: Forest, flow: Flow, n_outputs: int, groups: np.ndarray | None = None) -> np.ndarray:
    """(groups, outputs): what each group of trees adds to the scores, averaged over the training rows.

    `groups` has a number for each tree. Without it, all are in one.
    """
    groups = np.zeros(len(forest), int) if groups is None else groups
    ends = np.flatnonzero(forest.nodes["feature"] == LEAF)
    owners = forest.tree_of_node[ends]
    leaves = forest.starts[owners, 1] + forest.nodes["child"][ends]
    cells = (groups[owners] * n_outputs + forest.columns[leaves])[:, None] + np.arange(forest.values.shape[1])
    amounts = forest.values[leaves] * flow.reach[ends, None]
    return np.bincount(cells.ravel(), amounts.ravel(), (groups.max() + 1) * n_outputs).reshape(-1, n_outputs)
