"""The settings that are tried. They span tree size, the thing that matters most and differs most by data."""

from typing import Any

Settings = dict[str, Any]

TREE = ("max_depth", "max_leaf_nodes", "min_samples_leaf", "max_features", "subsample")


def _candidate(rule: dict[str, str], depth: int, rate: float, leaf: int, features: Any) -> Settings:
    tree = dict(zip(TREE, (depth, None, leaf, features, 1.0), strict=True))
    return rule | {"learning_rate": rate} | tree


def for_classes(n_rows: int, n_classes: int) -> list[Settings]:
    rows = [
        ("real", 6, 0.05, 10, "sqrt"),
        ("logit", 3, 0.1, 5, 0.5),
        ("logit", 6, 0.05, 10, 0.4),
        ("real", 14, 0.05, 5, "sqrt"),
        ("discrete", 20, 0.5, 3, "sqrt"),
        ("logit", 1, 0.3, 1, None),
    ]
    return [_candidate({"algorithm": rule}, *_sized(row, n_rows)) for rule, *row in rows]


def for_numbers(n_rows: int) -> list[Settings]:
    rows = [
        ("linear", 4, 0.3, 3, None),
        ("exponential", 8, 0.3, 3, 0.5),
        ("linear", 20, 1.0, 1, 0.5),
    ]
    return [_candidate({"loss": rule}, *_sized(row, n_rows)) for rule, *row in rows]


def _sized(row: list[Any], n_rows: int) -> list[Any]:
    """Few rows cannot fill large leaves."""
    depth, rate, leaf, features = row
    return [depth, rate, max(1, min(leaf, n_rows // 30)), features]


def with_fixed(candidates: list[Settings], fixed: Settings) -> list[Settings]:
    """The candidates with the user's values in place of their own, and without repeats."""
    if fixed.get("max_leaf_nodes") is not None and "max_depth" not in fixed:
        fixed = fixed | {"max_depth": None}  # a number of leaves is a tree size
    distinct: list[Settings] = []
    for candidate in candidates:
        if (settings := candidate | fixed) not in distinct:
            distinct.append(settings)
    return distinct
