"""Time upweight beside its peers: python -m benchmarks.speed [SUITE ...] [--data FOLDER]

A suite is a module in benchmarks/suites whose `run(folder)` yields results. Run nothing else meanwhile.
"""

import argparse
import importlib
from pathlib import Path

from benchmarks.harness import CORES, HEADER

SUITES = sorted(path.stem for path in Path(__file__).with_name("suites").glob("[a-z]*.py"))

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "suites", nargs="*", metavar="SUITE", help=f"some of {', '.join(SUITES)}; by default all"
    )
    parser.add_argument(
        "--data", type=Path, help="a folder of real data sets; without it those rows are skipped"
    )
    arguments = parser.parse_args()
    for name in arguments.suites or SUITES:
        print(f"\n## {name} ({CORES} cores)\n\n{HEADER}", flush=True)
        for result in importlib.import_module(f"benchmarks.suites.{name}").run(arguments.data):
            print(result, flush=True)
