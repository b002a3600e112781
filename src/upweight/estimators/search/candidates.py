"""The settings that are tried. They span tree size, which matters most, and which differs most by data."""

import math
from typing import Any

Settings = dict[str, Any]

TREE = ("max_depth", "max_leaf_nodes", "min_samples_leaf", "max_features", "subsample")

# rule, learning_rate (before `for_classes` adapts it), max_depth, min_samples_leaf, max_features
_FOR_CLASSES = (
    ("real", 0.05, 6, 5, "sqrt"),
    ("logit", 0.1, 3, 5, 0.5),
    ("logit", 0.05, 6, 10, 0.4),
    ("real", 0.05, 14, 5, "sqrt"),
    ("discrete", 0.05, 20, 2, "sqrt"),
    ("logit", 0.3, 1, 1, None),
)
# R2 cannot add small trees up, since it takes their median, so its trees start larger.
_FOR_NUMBERS = (
    ("exponential", 0.1, 8, 3, 0.5),
    ("square", 1.0, 12, 2, 0.5),
    ("square", 0.3, 20, 2, 0.33),
    ("linear", 1.0, 16, 1, None),
    ("square", 1.0, 6, 3, None),
    ("exponential", 0.1, 4, 1, None),
)


def for_classes(n_rows: int, n_classes: int, fixed_rule: str | None) -> list[Settings]:
    """Few rows are soon overfitted, so they get a lower rate; many rows would take too long at one."""
    scale = min(2.0, max(0.4, (n_rows / 10_000) ** 0.3))
    candidates = []
    for rule, rate, *tree in _FOR_CLASSES:
        if (fixed_rule or rule) == "discrete":
            rate *= 10  # one vote for a whole tree is a far smaller step than a vote for each leaf
        elif _has_tree_per_class(fixed_rule or rule, n_classes):
            rate *= scale * min(2.0, math.sqrt(n_classes / 2))  # it will get fewer rounds
        else:
            rate *= scale
        candidates.append({"algorithm": rule} | _settings(n_rows, min(1.0, float(f"{rate:.2g}")), *tree))
    return candidates


def for_numbers(n_rows: int) -> list[Settings]:
    return [{"loss": rule} | _settings(n_rows, *rest) for rule, *rest in _FOR_NUMBERS]


def _settings(n_rows: int, rate: float, depth: int, leaf: int, features: Any) -> Settings:
    leaf = max(1, min(leaf, n_rows // 30))  # few rows cannot fill large leaves
    return {"learning_rate": rate} | dict(zip(TREE, (depth, None, leaf, features, 1.0), strict=True))


def with_fixed(candidates: list[Settings], fixed: Settings) -> list[Settings]:
    """The candidates with the user's values in place of their own, and without repeats."""
    if fixed.get("max_leaf_nodes") is not None and "max_depth" not in fixed:
        fixed = fixed | {"max_depth": None}  # a number of leaves is a tree size
    distinct: list[Settings] = []
    for candidate in candidates:
        if (settings := candidate | fixed) not in distinct:
            distinct.append(settings)
    return distinct


def stride(settings: Settings, n_classes: int) -> float:
    """The rounds that cost about as much as one round of large trees. It never comes from the clock."""
    depth = min(settings["max_depth"] or math.inf, math.log2(settings["max_leaf_nodes"] or math.inf))
    rounds = min(6.0, max(1.0, 12 / depth)) if n_classes else 1.0
    return rounds * 2 / n_classes if _has_tree_per_class(settings.get("algorithm"), n_classes) else rounds


def _has_tree_per_class(rule: str | None, n_classes: int) -> bool:
    return n_classes > 2 and rule in ("logit", "gentle")
