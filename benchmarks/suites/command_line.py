"""Each verb as a whole process, beside the script that a user would write otherwise (peer_script.py).

The suite takes a part of the grid, and for each table the peer that fitted it fastest. For the whole grid
against every peer, which is slow: python -m benchmarks.suites.command_line
"""

import contextlib
import io
import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from benchmarks.harness import CORES, HEADER, Result, best_time, synthetic
from upweight.cli.app import app
from upweight.cli.choices import ColumnChoices
from upweight.cli.reading.options import ReadOptions
from upweight.cli.training_file import read_training

ROUNDS, DEPTH = 20, 3
SIZE = f"--n-estimators {ROUNDS} --max-depth {DEPTH} --max-bins 255"
FORMATS = {"csv": "CSV", "parquet": "Parquet"}
UNQUOTED = pyarrow.csv.WriteOptions(quoting_style="none")
PEER_SCRIPT = Path(__file__).parents[1] / "peer_script.py"
OURS = {
    "fit": f"DATA -t y --no-tune --no-score {SIZE} -o model",
    "predict": "model DATA -o OUT",
    "evaluate": "model DATA",
    "report": "model DATA -o report.html",
    "compare": f"DATA -t y --cv 2 --n-estimators {ROUNDS}",
    "describe": "model",
    "export": "model -o model.c",
}
EVERY_PEER = list(itertools.product(("LightGBM", "XGBoost", "scikit-learn"), ("pandas", "polars")))
# For each table: its fastest peer, and what is timed beside fit and predict on both formats.
PART = {
    "tiny": (
        ("LightGBM", "pandas"),
        ["evaluate csv", "report csv", "compare csv", "describe csv", "export csv"],
    ),
    "tall": (("scikit-learn", "polars"), ["evaluate csv", "report parquet"]),
    "wide": (("LightGBM", "polars"), ["evaluate parquet", "describe parquet", "export parquet"]),
    "20 classes": (("LightGBM", "pandas"), ["evaluate parquet"]),
    "text with gaps": (("LightGBM", "pandas"), ["evaluate csv"]),
}


def numbers(*shape):
    X, y = synthetic(*shape)
    return {f"x{j}": column for j, column in enumerate(X.T.astype(float).round(4))} | {"y": y}


def text_with_gaps(n_rows, n_features):
    columns, random = numbers(n_rows, n_features), np.random.default_rng(0)
    for j, name in enumerate(list(columns)[:-1]):
        values = np.char.add("kind ", (j * columns[name]).astype(int).astype(str)) if j % 2 else columns[name]
        columns[name] = pa.array(values, mask=random.random(n_rows) < 0.05)
    return columns


def tables():
    yield "tiny", numbers(100, 4)
    yield "tall", numbers(300_000, 20)
    yield "wide", numbers(500, 20_000)
    yield "20 classes", numbers(10_000, 20, 20)
    yield "text with gaps", text_with_gaps(100_000, 16)


def launch(words, folder, runs=1):
    environment = os.environ | {"OMP_NUM_THREADS": str(CORES), "POLARS_MAX_THREADS": str(CORES)}
    command, settings = [sys.executable, *map(str, words)], {"cwd": folder, "env": environment}
    return best_time(lambda: subprocess.run(command, check=True, capture_output=True, **settings), 1e-9, runs)


def ours(words, folder, runs=1):
    return launch(["-c", "from upweight.cli.app import main; main()", *words.split()], folder, runs)


def words_for(verb, suffix):
    return f"{verb} {OURS[verb]}".replace("DATA", f"data.{suffix}").replace("OUT", f"out.{suffix}")


def timed(verb, suffix, peers, folder, runs):
    """Our time, and the fastest peer's name and time."""
    data, output = f"data.{suffix}", f"out.{suffix}"
    seconds = ours(words_for(verb, suffix), folder, runs)
    times = {
        f"{library} and {reader}": launch(
            [PEER_SCRIPT, library, reader, verb, data, library + reader, output, ROUNDS, DEPTH], folder, runs
        )
        for library, reader in peers
        if (library, verb) != ("scikit-learn", "export")  # it has no format of its own
    }
    return seconds, *min(times.items(), key=lambda item: item[1])


def write(table, folder):
    pyarrow.csv.write_csv(table, folder / "data.csv", UNQUOTED)
    pyarrow.parquet.write_table(table, folder / "data.parquet")


def compile_kernels(table, verbs, folder):
    """On a part of the table, with the same kinds of column."""
    names = [*table.column_names[:-1][:200], "y"]
    write(table.select(names).slice(0, 5_000), folder)
    with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()):
        for verb in dict.fromkeys(verbs):
            app(words_for(verb, "parquet").split(), standalone_mode=False)


def grid(is_whole):
    for name, columns in tables():
        table, (peer, others) = pa.table(columns), PART[name]
        work = list(itertools.product(OURS if is_whole else ("fit", "predict"), FORMATS))
        work += [] if is_whole else [each.split() for each in others]
        with tempfile.TemporaryDirectory() as scratch:
            compile_kernels(table, [verb for verb, _ in work], Path(scratch))
            write(table, Path(scratch))
            for verb, suffix in work:
                runs = 2 if is_whole or (verb == "fit" and name != "wide") else 1  # those are close
                times = timed(verb, suffix, EVERY_PEER if is_whole else [peer], scratch, runs)
                file = f", {FORMATS[suffix]}" if "DATA" in OURS[verb] else ""
                yield Result(f"{verb}: {name}, {len(table):,} x {table.num_columns - 1:,}{file}", *times, 1)


def reading(title, columns):
    """Ours includes typing and checking every column; the target is at most 1.5 times DuckDB's time."""
    with tempfile.TemporaryDirectory() as scratch:
        path = str(Path(scratch) / "data.csv")
        pyarrow.csv.write_csv(pa.table(columns), path, UNQUOTED)
        seconds = best_time(lambda: read_training(path, ColumnChoices("y"), ReadOptions()))
        bare = best_time(lambda: duckdb.connect().read_csv(path).to_arrow_table())
    return Result(f"read a CSV of {len(columns['y']):,} rows: {title}", seconds, "DuckDB", bare, 0.67)


def run(folder):
    yield Result("upweight fit --help", ours("fit --help", None, runs=3), "the limit", 0.3, 1)
    yield reading("20 numbers", numbers(1_000_000, 20))
    days = np.random.default_rng(0).integers(18_000, 20_000, 1_000_000).astype("M8[D]")
    yield reading("numbers, gaps, text and dates", text_with_gaps(1_000_000, 12) | {"day": days})
    yield from grid(is_whole=False)


if __name__ == "__main__":
    print(HEADER)
    for result in grid(is_whole=True):
        print(result, flush=True)
