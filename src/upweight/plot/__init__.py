"""Matplotlib plots of a fitted model. Each draws on `ax`, or on a new figure, and returns the axes."""

from typing import Any

from upweight.explain.model_charts import importance_chart
from upweight.plot.drawing import draw


def importances(model: Any, *, top: int = 15, ax: Any = None) -> Any:
    """The `top` features by their share of the gain."""
    return draw(importance_chart(model, top), ax)
