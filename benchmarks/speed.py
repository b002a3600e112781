"""Time upweight beside its peers: python -m benchmarks.speed [SUITE ...] [--data FOLDER]

A suite is a module in benchmarks/suites whose `run(folder)` yields results. Run nothing else meanwhile.
Without a folder, the rows on real data are skipped.
"""

import importlib
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import CORES, HEADER
from benchmarks.options import parser_for

SUITES = sorted(path.stem for path in Path(__file__).with_name("suites").glob("[a-z]*.py"))


def report(name, folder):
    print(f"\n## {name} ({CORES} cores)\n\n{HEADER}", flush=True)
    for result in importlib.import_module(f"benchmarks.suites.{name}").run(folder):
        print(result, flush=True)


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument(
        "suites", nargs="*", metavar="SUITE", help=f"some of {', '.join(SUITES)}; by default all"
    )
    arguments = parser.parse_args()
    if len(arguments.suites) == 1:
        report(arguments.suites[0], arguments.data)
    else:  # a process each: a Dask cluster sets OMP_NUM_THREADS=1 for everything that follows it
        data = ["--data", arguments.data] if arguments.data else []
        for name in arguments.suites or SUITES:
            subprocess.run([sys.executable, "-m", "benchmarks.speed", name, *data], check=True)
