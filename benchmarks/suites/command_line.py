"""Reading a large CSV file as `upweight fit` does, and the time to print help."""

import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import Result, best_time
from upweight.cli.reading.options import ReadOptions
from upweight.cli.training_file import ColumnChoices, read_training

N_ROWS = 1_000_000


def tables():
    random = np.random.default_rng(0)
    numbers = {f"x{j}": random.normal(size=N_ROWS).round(5) for j in range(20)}
    yield "20 numbers", pa.table(numbers | {"y": random.integers(0, 2, N_ROWS)})
    mixed = {"id": np.arange(N_ROWS), "day": random.integers(18_000, 20_000, N_ROWS).astype("M8[D]")}
    for j in range(4):
        mixed[f"x{j}"] = pa.array(numbers[f"x{j}"], mask=random.random(N_ROWS) < 0.05)
        mixed[f"count{j}"] = random.poisson(10**j, N_ROWS)
        mixed[f"kind{j}"] = random.choice([f"kind {k}" for k in range(3 ** (j + 1))], N_ROWS)
    yield "numbers, gaps, text and dates", pa.table(mixed | {"y": random.choice(["no", "yes"], N_ROWS)})


def beside_duckdb(title, path):
    """Ours includes typing and checking every column; the target is at most 1.5 times DuckDB's time."""
    ours = best_time(lambda: read_training(path, ColumnChoices("y"), ReadOptions()), budget=3)
    bare = best_time(lambda: duckdb.connect().read_csv(path).to_arrow_table(), budget=3)
    return Result(f"read a CSV of 1,000,000 rows: {title}", ours, "DuckDB", bare, 0.67)


def help_time(*words):
    command = [sys.executable, "-c", "from upweight.cli.app import main; main()", *words]
    seconds = best_time(lambda: subprocess.run(command, check=True, capture_output=True))
    return Result(f"upweight {' '.join(words)}", seconds, "the limit", 0.3, 1)


def run(folder):
    yield help_time("--help")
    yield help_time("fit", "--help")
    with tempfile.TemporaryDirectory() as scratch:
        path = str(Path(scratch) / "rows.csv")
        for title, table in tables():
            pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))
            yield beside_duckdb(title, path)
