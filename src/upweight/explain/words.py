"""Numbers, lists and a column's values in words."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from upweight.data.columns import DATE
from upweight.data.schema import Schema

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
