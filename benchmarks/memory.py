"""Peak memory of a fit, above its float32 input: python -m benchmarks.memory (Linux only)"""

import multiprocessing
import re
from pathlib import Path

import numpy as np

import upweight as uw


def _status(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def extra_bytes(n_rows, n_features, parameters):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_features), np.float32)
    y = X[:, :5].sum(axis=1) + rng.standard_normal(n_rows, np.float32) > 0
    model = uw.AdaBoostClassifier(n_estimators=100, **parameters).fit(X[:5000], y[:5000])
    Path("/proc/self/clear_refs").write_text("5")  # restarts the peak
    before = _status("VmRSS")
    model.fit(X, y)
    return _status("VmHWM") - before


if __name__ == "__main__":
    for shape in (100_000, 50), (1_000_000, 28), (10_000_000, 28):
        for title, parameters in ("exact", {}), ("255 bins", {"max_bins": 255}):
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                extra = pool.apply(extra_bytes, (*shape, parameters))
            print(
                f"{shape[0]:,} x {shape[1]}, {title}: {extra / (4 * np.prod(shape)):.2f}x the input",
                flush=True,
            )
