"""Charts that need the model alone."""

from typing import Any

import numpy as np

from upweight.explain.chart import BARS, Chart, Mark
from upweight.model.ensemble import ensemble_of


def importance_chart(model: Any, most: int) -> Chart:
    labels, shares = ensemble_of(model).schema.labels, model.feature_importances_
    top = np.argsort(-shares, kind="stable")[:most]
    bars = Mark(BARS, shares[top], np.arange(len(top)))
    return Chart("Feature importance", "share of the gain", "", [bars], [labels[j] for j in top])
