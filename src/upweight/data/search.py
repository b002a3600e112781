"""Where many values fall among rising thresholds. Binning and prediction both spend their time here."""

import numpy as np

from upweight.compiled.intrinsics import count_16_below
from upweight.compiled.jit import inner


def round_down(thresholds: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Thresholds of this type that divide its values just as the doubles do."""
    with np.errstate(over="ignore"):
        rounded = thresholds.astype(dtype)
    return np.where(rounded > thresholds, np.nextafter(rounded, -np.inf), rounded)


@inner
def count_below(
    values: np.ndarray, thresholds: np.ndarray, if_missing: int, found: np.ndarray, spare: np.ndarray
) -> None:
    """found[k] = how many thresholds are below values[k]. `spare` has room for 16 thresholds."""
    n_values, n_thresholds = values.size, thresholds.size
    if n_thresholds < 16:
        for k in range(n_values):
            found[k] = 0
        for threshold in thresholds:
            for k in range(n_values):
                found[k] += threshold < values[k]
    else:  # one vector comparison finds the sixteenth of the thresholds, and another the place in it
        stride = (n_thresholds + 15) // 16
        for part in range(16):
            spare[part] = thresholds[min((part + 1) * stride, n_thresholds) - 1]
        for k in range(n_values):
            start, length = count_16_below(spare, 0, values[k]) * stride, stride
            while length > 16:
                half = length >> 1
                start += half * (thresholds[min(start + half, n_thresholds) - 1] < values[k])
                length -= half
            start = min(start, n_thresholds - 16)
            found[k] = start + count_16_below(thresholds, start, values[k])
    for k in range(n_values):
        found[k] = if_missing if np.isnan(values[k]) else found[k]
