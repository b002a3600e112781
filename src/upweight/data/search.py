"""Where many values fall among rising thresholds. Binning and prediction both spend their time here."""

import numpy as np

from upweight.compiled.intrinsics import either
from upweight.compiled.jit import inner

_FEW = 48  # up to this many thresholds, comparing with all of them in vectors beats bisecting


def round_down(thresholds: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Thresholds of this type that divide its values just as the doubles do."""
    with np.errstate(over="ignore"):
        rounded = thresholds.astype(dtype)
    return np.where(rounded > thresholds, np.nextafter(rounded, -np.inf), rounded)


@inner
def count_below(values: np.ndarray, thresholds: np.ndarray, if_missing: int, found: np.ndarray) -> None:
    """found[k] = how many thresholds are below values[k]. `found` is uint32."""
    n, last = values.size, thresholds.size - 1
    for k in range(n):
        found[k] = 0
    if thresholds.size <= _FEW:
        for t in range(0, thresholds.size - 3, 4):
            a, b, c, d = thresholds[t], thresholds[t + 1], thresholds[t + 2], thresholds[t + 3]
            for k in range(n):
                found[k] += (a < values[k]) + (b < values[k]) + (c < values[k]) + (d < values[k])
        for threshold in thresholds[thresholds.size & -4 :]:
            for k in range(n):
                found[k] += threshold < values[k]
    else:
        for k in range(0, n, 4):  # four searches at once, so that none waits for its last comparison
            k1, k2, k3 = min(k + 1, n - 1), min(k + 2, n - 1), min(k + 3, n - 1)
            a, b, c, d = values[k], values[k1], values[k2], values[k3]
            at_a = at_b = at_c = at_d = np.uint64(0)
            length = last + 2
            while length > 1:
                half = np.uint64(length >> 1)
                probes = thresholds[half - np.uint64(1) :]
                at_a = either(probes[at_a] < a, at_a + half, at_a)
                at_b = either(probes[at_b] < b, at_b + half, at_b)
                at_c = either(probes[at_c] < c, at_c + half, at_c)
                at_d = either(probes[at_d] < d, at_d + half, at_d)
                length -= length >> 1
            found[k], found[k1], found[k2], found[k3] = at_a, at_b, at_c, at_d
    for k in range(n):
        found[k] = if_missing if np.isnan(values[k]) else found[k]
