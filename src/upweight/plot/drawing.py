"""Drawing a Chart with Matplotlib."""

from typing import Any

from upweight.explain.chart import BARS, BEADS, DOTS, GRID, GUIDE, INK, MUTED, Chart
from upweight.extras import require_extra


def new_axes(n_rows: int = 1, n_columns: int = 1, size: tuple[float, float] = (6.0, 4.0)) -> list[Any]:
    pyplot = require_extra("matplotlib.pyplot", "plot")
    figure = pyplot.figure(figsize=(size[0] * n_columns, size[1] * n_rows), layout="constrained")
    return list(figure.subplots(n_rows, n_columns, squeeze=False).flat)


def draw(chart: Chart, ax: Any) -> Any:
    ax = new_axes()[0] if ax is None else ax
    for mark in chart.marks:
        style = {"color": mark.colour, "label": mark.label or None}
        if mark.kind == BARS:
            ax.barh(mark.y, mark.x, height=0.68, **style)
        elif mark.kind == DOTS:
            ax.scatter(mark.x, mark.y, s=12, alpha=0.45, linewidths=0, **style)
        elif mark.kind == GUIDE:
            ax.plot(mark.x, mark.y, linestyle=(0, (4, 3)), linewidth=1.1, **style)
        else:
            ax.plot(
                mark.x,
                mark.y,
                linewidth=1.9,
                marker="o" if mark.kind == BEADS else "",
                markersize=4.5,
                **style,
            )
    if chart.y_names:
        ax.set_yticks(range(len(chart.y_names)), chart.y_names)
        ax.set_ylim(len(chart.y_names) - 0.4, -0.6)
    ax.grid(axis="x" if chart.y_names else "y", color=GRID, linewidth=0.8)
    return finish(ax, chart.title, chart.x_label, chart.y_label)


def finish(ax: Any, title: str, x_label: str, y_label: str) -> Any:
    ax.set_title(title, loc="left", fontsize=11, fontweight="bold", color=INK)
    ax.set(xlabel=x_label, ylabel=y_label, axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(MUTED)
    ax.tick_params(color=MUTED, labelcolor=INK, labelsize=9)
    return ax
