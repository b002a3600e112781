"""What several rules ask of the rows' labels and targets, through `rows.total`."""

import numpy as np

from upweight.rows.answers import Largest
from upweight.rows.memory import MemoryRows


def class_masses(rows: MemoryRows, n_classes: int) -> np.ndarray:
    """The user's weight of each class."""
    return np.bincount(rows.y, rows.user_weights, n_classes).astype(float)


def farthest_target(rows: MemoryRows, centre: float) -> Largest:
    return Largest(np.abs(rows.y - centre).max(initial=0))
