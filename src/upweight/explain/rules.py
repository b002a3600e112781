"""A round's learner in words, with the user's column names and categories."""

import math
from collections.abc import Callable

import numpy as np

from upweight.data.schema import Schema
from upweight.explain.cases import Cases
from upweight.explain.words import listed, number, value_text
from upweight.model.categories import left_categories
from upweight.model.ensemble import MEDIAN, VOTES
from upweight.model.forest import LEAF, Forest, Tree, VotingTree

_LEAVES_SPELLED_OUT = 4


def rule_of_round(cases: Cases, index: int, unit: float, gaps: np.ndarray) -> str:
    """Scores are shown times `unit`. `gaps` flags the features whose missing values deserve a mention."""
    ensemble = cases.ensemble
    step = ensemble.members_a_round
    if not isinstance(ensemble.members, Forest):
        return f"a fitted {type(ensemble.members[index * step].estimator).__name__}"
    if step > 3:
        return f"{step} trees"
    classes, unit = np.asarray(ensemble.classes), ensemble.n_rounds if cases.is_average else unit

    def in_words(member: VotingTree) -> str:
        def says(leaf: int) -> str:
            column, values = int(member.columns[leaf]), member.values[leaf]
            if ensemble.link == MEDIAN or (cases.is_average and cases.is_regression):
                return number(values[0] * unit)
            if len(ensemble.baseline) == 1:
                voted = ensemble.link == VOTES
                return (
                    str(classes.take(int(values[0] > 0), mode="clip"))
                    if voted
                    else f"{values[0] * unit:+.4g}"
                )
            if ensemble.link == VOTES:
                return str(classes[column + values.argmax()])
            if len(values) > 3:
                return f"most for {classes[values.argmax()]}"
            return ", ".join(
                f"{classes[column + lane]} {value * unit:+.3g}" for lane, value in enumerate(values)
            )

        return _tree_in_words(ensemble.schema, member.tree, says, gaps)

    return "; ".join(in_words(ensemble.forest[index * step + offset]) for offset in range(step))


def _condition(schema: Schema, tree: Tree, at: int, gaps: bool) -> str:
    """When a row goes left at a node. `gaps` says whether missing values deserve a mention."""
    node = tree.nodes[at]
    feature = int(node["feature"])
    name, or_missing = schema.labels[feature], " or missing" if gaps and node["missing_left"] else ""
    if node["set_at"] >= 0:
        names = schema.categories[feature]
        chosen = [
            names[code] for code in np.flatnonzero(left_categories(tree.sets, node["set_at"], len(names)))
        ]
        test = f"is {chosen[0]}" if len(chosen) == 1 else f"in ({listed(chosen, 6)})"
        return f"{name} {test}{or_missing}"
    if math.isinf(node["threshold"]):
        return f"{name} is {'missing' if node['threshold'] < 0 else 'not missing'}"
    return f"{name} <= {value_text(schema, feature, node['threshold'])}{or_missing}"


def _tree_in_words(schema: Schema, tree: Tree, says: Callable[[int], str], gaps: np.ndarray) -> str:
    """A small tree in full, and a large one in outline. `says` words a leaf, and `gaps` flags features."""
    features = tree.nodes["feature"]
    n_leaves = int((features == LEAF).sum())
    if n_leaves > _LEAVES_SPELLED_OUT:
        first = _condition(schema, tree, 0, gaps[features[0]])
        return f"a tree of {n_leaves:,} leaves that first asks if {first}"

    def branch(at: int) -> str:
        child = int(tree.nodes["child"][at])
        if features[at] == LEAF:
            return says(child)
        left, right = branch(child), branch(child + 1)
        if left == right:
            return left
        words = f"if {_condition(schema, tree, at, gaps[features[at]])} then {left} else {right}"
        return f"({words})" if at else words

    words = branch(0)
    return f"always {words}" if len({says(leaf) for leaf in range(n_leaves)}) == 1 else words
