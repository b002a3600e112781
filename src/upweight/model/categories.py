"""Reading a categorical split outside a kernel."""

import numpy as np


def left_categories(sets: np.ndarray, set_at: int, n_categories: int) -> np.ndarray:
    """For each category, whether the split whose bits begin at `set_at` sends it left."""
    return np.unpackbits(sets[set_at:], count=n_categories, bitorder="little").view(bool)
