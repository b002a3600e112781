"""Numbers, conditions and trees in words, with the user's column names and categories."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from upweight.data.columns import DATE
from upweight.data.schema import Schema
from upweight.model.forest import LEAF, Tree

_LEAVES_SPELLED_OUT = 4
_LINE_LENGTH = 70


def number(value: float, digits: int = 4) -> str:
    if math.isnan(value):
        return ""
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e15 else f"{value + 0.0:.{digits}g}"


def aligned(values: Iterable[float], digits: int = 4) -> Callable[[float], str]:
    """A signed format with one number of decimals, which gives the largest value so many digits."""
    largest = max(map(abs, values), default=0.0) or 1.0
    if not 1e-6 < largest < 1e15:
        return lambda value: f"{value:+.{digits - 1}e}"
    decimals = max(0, digits - 1 - math.floor(math.log10(largest)))
    return lambda value: f"{value:+z,.{decimals}f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int) -> str:
    shown = [f'"{name}"' if "," in name or not name else name for name in names[:most]]
    return ", ".join(shown if len(names) <= most else [*shown[:-1], f"and {len(names) - most + 1:,} more"])


def listed_in_lines(names: Sequence[str], most: int) -> list[str]:
    """As `listed`, a few names to a line."""
    step = max(1, _LINE_LENGTH // (max(map(len, names[:most])) + 2))
    starts = range(0, min(len(names), most), step)
    return [listed(names[at : at + step], step) for at in starts[:-1]] + [
        listed(names[starts[-1] :], step + 1)
    ]


def value_text(schema: Schema, feature: int, value: float) -> str:
    """One encoded value as the user would write it. A short decimal is exact, and a long one is rounded."""
    value = float(value)
    if math.isnan(value):
        return "missing"
    if feature in schema.categories:
        return schema.categories[feature][int(value)]
    if schema.kinds[feature] == DATE and abs(value) < 1e15:
        return (
            str(np.datetime64(round(value * 1000), "ms"))
            .replace("T", " ")
            .removesuffix(".000")
            .removesuffix(" 00:00:00")
        )
    if abs(value) >= 1e5 or abs(float(f"{value:.10g}") - value) <= 1e-15 * abs(value):
        return f"{value:.12g}"
    return f"{value:.6g}"


def condition(schema: Schema, tree: Tree, at: int, gaps: bool) -> str:
    """When a row goes left at a node. `gaps` says whether missing values deserve a mention."""
    node = tree.nodes[at]
    feature = int(node["feature"])
    name, or_missing = schema.labels[feature], " or missing" if gaps and node["missing_left"] else ""
    if node["set_at"] >= 0:
        names = schema.categories[feature]
        bits = np.unpackbits(tree.sets[node["set_at"] :], count=len(names), bitorder="little")
        chosen = [names[code] for code in np.flatnonzero(bits)]
        test = f"is {chosen[0]}" if len(chosen) == 1 else f"in ({listed(chosen, 6)})"
        return f"{name} {test}{or_missing}"
    if math.isinf(node["threshold"]):
        return f"{name} is {'missing' if node['threshold'] < 0 else 'not missing'}"
    return f"{name} <= {value_text(schema, feature, node['threshold'])}{or_missing}"


def rule(schema: Schema, tree: Tree, says: Callable[[int], str], gaps: np.ndarray) -> str:
    """A small tree in full, and a large one in outline. `says` words a leaf, and `gaps` flags features."""
    features = tree.nodes["feature"]
    n_leaves = int((features == LEAF).sum())
    if n_leaves > _LEAVES_SPELLED_OUT:
        first = condition(schema, tree, 0, gaps[features[0]])
        return f"a tree of {n_leaves:,} leaves that first asks if {first}"

    def branch(at: int) -> str:
        child = int(tree.nodes["child"][at])
        if features[at] == LEAF:
            return says(child)
        left, right = branch(child), branch(child + 1)
        if left == right:
            return left
        words = f"if {condition(schema, tree, at, gaps[features[at]])} then {left} else {right}"
        return f"({words})" if at else words

    words = branch(0)
    return f"always {words}" if len({says(leaf) for leaf in range(n_leaves)}) == 1 else words
