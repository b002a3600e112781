"""A chart as data, which `upweight.plot` draws with Matplotlib and the report draws as SVG."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# Blue and orange come first, since every kind of colour vision tells them apart.
PALETTE = (
    "#2b6cb0",
    "#e8772e",
    "#1b9e77",
    "#c2417f",
    "#7a5bc7",
    "#b8960c",
    "#3bb2d0",
    "#8c5a3c",
    "#6b8e23",
    "#5f6b7a",
)
INK, MUTED, GRID = "#1f2933", "#7b8794", "#e4e7eb"

LINE = "line"
GUIDE = "guide"  # a dashed line to compare with
BEADS = "beads"  # a line with a dot at each point
DOTS = "dots"
BARS = "bars"  # across, from 0 to x, at height y


def colour(number: int) -> str:
    return PALETTE[number % len(PALETTE)]


def spread_out(count: int, most: int) -> np.ndarray:
    """Up to `most` positions below `count`, evenly spaced, with the first and last among them."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def worth_a_colour(sizes: np.ndarray) -> list[int]:
    """All the positions if each can have its own colour, or else those of the five largest; in order."""
    largest = np.argsort(-sizes, kind="stable")
    return sorted(largest[: len(PALETTE) if len(sizes) <= len(PALETTE) else 5].tolist())


def drawable(values: np.ndarray) -> np.ndarray:
    """Some files mark "no data" with the largest float, and an axis from there has no finite length."""
    return np.clip(values, -1e300, 1e300)


class Mark(NamedTuple):
    kind: str
    x: np.ndarray
    y: np.ndarray
    label: str = ""
    colour: str = PALETTE[0]


class Chart(NamedTuple):
    title: str
    x_label: str
    y_label: str
    marks: Sequence[Mark]
    y_names: Sequence[str] = ()  # of the heights 0, 1, ..., which then run downwards
    x_kind: str = "number"  # or "count", or "date" for seconds since 1970
    scale: Sequence[float] = ()  # values that the y axis must reach; or with names on it, the x axis
