"""Shapley values from their definition, over every subset of the features."""

import itertools
import math

import numpy as np


def expected_scores(ensemble, row, known):
    """Follow the row where its feature is known; elsewhere, both ways, by the training rows' weight."""

    def below(member, at):
        nodes, sets = member.tree
        node, child = nodes[at], nodes[at]["child"]
        if node["feature"] < 0:
            scores = np.zeros(len(ensemble.baseline))
            scores[member.columns[child] :][: member.values.shape[1]] = member.values[child]
            return scores
        if node["feature"] not in known:
            left, right = nodes["cover"][child : child + 2]
            return (left * below(member, child) + right * below(member, child + 1)) / (left + right)
        value = row[node["feature"]]
        if np.isnan(value):
            goes_left = node["missing_left"]
        elif node["set_at"] >= 0:
            goes_left = np.unpackbits(sets[node["set_at"] :], bitorder="little")[int(value)]
        else:
            goes_left = value <= node["threshold"]
        return below(member, child + (not goes_left))

    return ensemble.baseline + sum(below(ensemble.members[t], 0) for t in range(len(ensemble.members)))


def shapley(ensemble, row):
    """(features, outputs), in the units of the scores."""
    n = len(row)
    subsets = [frozenset(each) for size in range(n + 1) for each in itertools.combinations(range(n), size)]
    worth = {known: expected_scores(ensemble, row, known) for known in subsets}
    return np.array(
        [
            sum(
                (worth[known | {j}] - worth[known]) / (n * math.comb(n - 1, len(known)))
                for known in subsets
                if j not in known
            )
            for j in range(n)
        ]
    )


def for_shap_package(ensemble):
    """The trees as the dictionary that shap.TreeExplainer takes. It cannot hold categories."""
    trees = []
    for t in range(len(ensemble.members)):
        (nodes, _), columns, values, _ = ensemble.members[t]
        is_leaf, outputs = nodes["feature"] < 0, np.zeros((len(nodes), len(ensemble.baseline)))
        for at in np.flatnonzero(is_leaf):
            outputs[at, columns[nodes["child"][at]] :][: values.shape[1]] = values[nodes["child"][at]]
        left, right = np.where(is_leaf, -1, nodes["child"]), np.where(is_leaf, -1, nodes["child"] + 1)
        trees.append(
            {
                "children_left": left,
                "children_right": right,
                "children_default": np.where(nodes["missing_left"] == 1, left, right),
                "features": np.where(is_leaf, -2, nodes["feature"]),
                "thresholds": nodes["threshold"].copy(),
                "values": outputs,
                "node_sample_weight": nodes["cover"].copy(),
            }
        )
    return {"trees": trees, "input_dtype": np.float64, "internal_dtype": np.float64}
