"""Drawing a Chart with Matplotlib."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from upweight.data.columns import DATE
from upweight.explain.charts.chart import BARS, BEADS, DOTS, GRID, GUIDE, INK, MUTED, Chart
from upweight.extras import require_extra

# Matplotlib's own font has no Chinese, Japanese or Korean. These come with macOS, Windows and Linux.
_WIDE_FONTS = (
    "PingFang SC",
    "Hiragino Sans GB",
    "Microsoft YaHei",
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "WenQuanYi Zen Hei",
    "Arial Unicode MS",
)


def new_axes(n_rows: int = 1, n_columns: int = 1, size: tuple[float, float] = (6.0, 4.0)) -> list[Any]:
    pyplot = require_extra("matplotlib.pyplot", "plot")
    figure = pyplot.figure(figsize=(size[0] * n_columns, size[1] * n_rows), layout="constrained")
    return list(figure.subplots(n_rows, n_columns, squeeze=False).flat)


def draw(chart: Chart, ax: Any) -> Any:
    ax, named = new_axes()[0] if ax is None else ax, []
    for mark in chart.marks:
        x = (mark.x * 1000).astype("M8[ms]") if chart.x_kind == DATE else mark.x
        if mark.kind == BARS:
            drawn = ax.barh(mark.y, x, height=0.68, color=mark.colour)
        elif mark.kind == DOTS:
            size, opacity = (12, 0.35) if len(x) > 100 else (30, 0.9)
            drawn = ax.scatter(x, mark.y, s=size, alpha=opacity, linewidths=0, color=mark.colour)
        elif mark.kind == GUIDE:
            (drawn,) = ax.plot(x, mark.y, linestyle=(0, (4, 3)), linewidth=1.1, color=mark.colour)
        else:
            (drawn,) = ax.plot(
                x,
                mark.y,
                "o-" if mark.kind == BEADS else "-",
                linewidth=1.9,
                markersize=4.5,
                color=mark.colour,
            )
        if mark.label:
            drawn.set_label(mark.label)
            named.append((drawn, mark.label))
    if chart.y_names:
        name_ticks(ax.yaxis, chart.y_names)
        ax.set_ylim(len(chart.y_names) - 0.4, -0.6)
    if chart.scale:
        across = bool(chart.y_names)
        ax.update_datalim(np.column_stack([chart.scale] * 2), updatex=across, updatey=not across)
        ax.autoscale_view()
    if chart.x_kind == "count":
        ax.locator_params(axis="x", integer=True, steps=[1, 2, 5, 10])
    elif chart.x_kind == DATE:
        dates = require_extra("matplotlib.dates", "plot")
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(ax.xaxis.get_major_locator()))
    ax.grid(axis="x" if chart.y_names else "y", color=GRID, linewidth=0.8)
    if named:
        ax.legend(*zip(*named, strict=True), frameon=False, fontsize=9, ncols=1 + (len(named) > 5))
    return finish(ax, chart.title, chart.x_label, chart.y_label)


def finish(ax: Any, title: str, x_label: str, y_label: str) -> Any:
    heading = ax.set_title(title, loc="left", fontsize=11, fontweight="bold", color=INK)
    ax.set(xlabel=x_label, ylabel=y_label, axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(MUTED)
    ax.tick_params(color=MUTED, labelcolor=INK, labelsize=9)
    _as_written(
        [heading, ax.xaxis.label, ax.yaxis.label, *(ax.get_legend().texts if ax.get_legend() else ())]
    )
    return ax


def name_ticks(ruler: Any, names: Sequence[str]) -> None:
    """Put the names at 0, 1, ... on an axis."""
    ruler.set_ticks(range(len(names)))
    _as_written(ruler.set_ticklabels(names))


def _as_written(texts: list[Any]) -> None:
    for text in texts:
        text.set_parse_math(False)  # a dollar sign in a user's name is no formula
        if not text.get_text().isascii():
            text.set_fontfamily([*text.get_fontfamily(), *_installed_wide_fonts()])


@functools.cache
def _installed_wide_fonts() -> list[str]:
    installed = set(require_extra("matplotlib.font_manager", "plot").get_font_names())
    return [name for name in _WIDE_FONTS if name in installed]
