"""Rerun published results: python -m benchmarks.published [TOPIC ...] [--data FOLDER]

A topic is a module in benchmarks/papers whose `run(folder)` yields findings. A data set that the folder lacks
is downloaded. ± is the standard error of a mean. The exit status is 1 if a finding passes its limit.
"""

import importlib
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import sem
from sklearn.datasets import fetch_openml

from benchmarks.harness import real
from benchmarks.options import parser_for

TOPICS = sorted(path.stem for path in Path(__file__).with_name("papers").glob("[a-z]*.py"))


class Finding(NamedTuple):
    work: str
    published: float
    found: ArrayLike  # one figure, or one for each seed or split
    limit: float | None = None  # the most that counts as reproduced

    @property
    def falls_short(self):
        return self.limit is not None and np.mean(self.found) > self.limit

    def __str__(self):
        found = f"{np.mean(self.found):.3g}" + (
            f" ± {sem(self.found):.1g}" if np.size(self.found) > 1 else ""
        )
        limit = "" if self.limit is None else f"{self.limit:g}" + (" (short)" if self.falls_short else "")
        return f"| {self.work} | {self.published:g} | {found} | {limit} |"


def load(folder, name):
    """X and y. OpenML's copy of a data set may order its rows otherwise, which changes the test rows."""
    if data := real(folder, name):
        return data
    X, y = fetch_openml(
        {"magic": "MagicTelescope"}.get(name, name), version=1, return_X_y=True, as_frame=True
    )
    return X, y.to_numpy()


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument(
        "topics", nargs="*", metavar="TOPIC", help=f"some of {', '.join(TOPICS)}; by default all"
    )
    arguments, short = parser.parse_args(), False
    print("| result | published | found | limit |\n|---|---|---|---|")
    for topic in arguments.topics or TOPICS:
        for finding in importlib.import_module(f"benchmarks.papers.{topic}").run(arguments.data):
            print(finding, flush=True)
            short |= finding.falls_short
    sys.exit(int(short))
