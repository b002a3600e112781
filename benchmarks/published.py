"""Rerun published results: python -m benchmarks.published [TOPIC ...] [--data FOLDER]

A topic is a module in benchmarks/papers whose `run(folder)` yields findings. A data set that the folder lacks
is fetched from OpenML. The exit status is 1 if a finding passes its limit.
"""

import argparse
import importlib
import sys
from pathlib import Path
from typing import NamedTuple

from sklearn.datasets import fetch_openml

from benchmarks.harness import real

TOPICS = sorted(path.stem for path in Path(__file__).with_name("papers").glob("[a-z]*.py"))


class Finding(NamedTuple):
    work: str
    published: float
    found: float
    limit: float | None = None  # the most that counts as reproduced

    @property
    def falls_short(self):
        return self.limit is not None and self.found > self.limit

    def __str__(self):
        limit = "" if self.limit is None else f"{self.limit:g}" + (" (short)" if self.falls_short else "")
        return f"| {self.work} | {self.published:g} | {self.found:.2f} | {limit} |"


def load(folder, name):
    """X and y. OpenML's copy of a data set may order its rows otherwise, which changes the test rows."""
    if data := real(folder, name):
        return data
    X, y = fetch_openml(name, version=1, return_X_y=True, as_frame=True)
    return X, y.to_numpy()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "topics", nargs="*", metavar="TOPIC", help=f"some of {', '.join(TOPICS)}; by default all"
    )
    parser.add_argument("--data", type=Path, help="a folder of NAME.parquet files, with the target last")
    arguments, short = parser.parse_args(), False
    print("| result | published | upweight | limit |\n|---|---|---|---|")
    for topic in arguments.topics or TOPICS:
        for finding in importlib.import_module(f"benchmarks.papers.{topic}").run(arguments.data):
            print(finding, flush=True)
            short |= finding.falls_short
    sys.exit(int(short))
