"""Laying a Chart out in pixels, for the report's template to draw."""

import math
from typing import NamedTuple

import numpy as np
from rich.cells import cell_len, set_cell_size

from upweight.data.columns import DATE
from upweight.explain.charts.chart import BARS, Chart, Mark

_CHARACTER = 6.6  # pixels, on average
_DAY = 86_400


class Scale(NamedTuple):
    """From [low, high] in the data to [start, stop] in pixels."""

    low: float
    high: float
    start: float
    stop: float

    def __call__(self, values: np.ndarray | float) -> np.ndarray:
        share = (np.asarray(values, float) - self.low) / (self.high - self.low)
        return np.round(self.start + share * (self.stop - self.start), 1)


class Frame(NamedTuple):
    """A chart's axes. A tick is its pixel and its text."""

    width: int
    height: int
    x: Scale
    y: Scale
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    chart: Chart

    def path(self, mark: Mark) -> str:
        """A bar is a broad stroke."""
        pairs = self.points(mark)
        if mark.kind == BARS:
            return "".join(f"M{self.x(0.0)} {y}H{x}" for x, y in pairs)
        return "M" + "L".join(f"{x} {y}" for x, y in pairs)

    def points(self, mark: Mark) -> list[tuple[float, float]]:
        return list(zip(self.x(mark.x).tolist(), self.y(mark.y).tolist(), strict=True))

    @property
    def bar_height(self) -> float:
        return min(22.0, round(0.68 * abs(self.y.stop - self.y.start) / len(self.chart.y_names), 1))


def _span(values: np.ndarray) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
    pad = 0.0 if high - low > 1e-12 * abs(high) else abs(high) / 10 or 0.5
    return low - pad, high + pad


def _ticks(low: float, high: float, most: int, kind: str) -> list[tuple[float, str]]:
    """Round numbers: multiples of 1, 2 or 5 times a power of ten."""
    if kind == DATE and max(-low, high) < 1e15:
        unit = "D" if high - low > 4 * _DAY else "m"
        places = np.linspace(low, high, 7)[1::2]
        return [
            (at, str(np.datetime64(round(at), "s").astype(f"M8[{unit}]")).replace("T", " ")) for at in places
        ]
    rough = max((high - low) / most, 1.0 if kind == "count" else 0.0)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= rough * (1 - 1e-9))
    values = [k * step for k in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]
    decimals, largest = max(0, -math.floor(math.log10(step) + 1e-9)), max(-low, high)
    if decimals > 5 or largest >= 1e9:
        digits = 2 + math.ceil(math.log10(largest / step))
        return [(value, f"{value:.{digits}g}") for value in values]
    return [(value, f"{value:z,.{decimals}f}") for value in values]


def shortened(text: str, most: int) -> str:
    return text if cell_len(text) <= most else set_cell_size(text, most - 1) + "…"


def lay_out(chart: Chart, width: int, height: int) -> Frame:
    xs, ys = ([np.asarray(getattr(mark, name), float) for mark in chart.marks] for name in "xy")
    x_low, x_high = _span(np.concatenate([*xs, [0.0, *chart.scale] if chart.y_names else []]))
    if chart.y_names:
        y_low, y_high = len(chart.y_names) - 0.4, -0.6
        y_ticks = [(float(k), shortened(name, width // 18)) for k, name in enumerate(chart.y_names)]
    else:
        y_low, y_high = _span(np.concatenate([*ys, chart.scale]))
        pad = (y_high - y_low) * 0.04
        y_low, y_high = y_low - pad * (y_low != 0), y_high + pad
        y_ticks = _ticks(y_low, y_high, height // 36, "number")
    x_ticks = _ticks(x_low, x_high, width // 58, chart.x_kind)
    if sum(len(text) + 3 for _, text in x_ticks) * _CHARACTER > 0.8 * width:
        x_ticks = x_ticks[::2]
    widest = max((cell_len(text) for _, text in y_ticks), default=0)
    left = round(12 + 20 * bool(chart.y_label) + _CHARACTER * widest)
    x = Scale(x_low, x_high, left, width - 18)
    y = Scale(y_low, y_high, height - 24 - 18 * bool(chart.x_label), 6)
    x_ticks, y_ticks = (
        [(float(scale(at)), text) for at, text in ticks] for scale, ticks in ((x, x_ticks), (y, y_ticks))
    )
    return Frame(width, height, x, y, x_ticks, y_ticks, chart)
