"""Reading and writing the user's files."""

from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from upweight.io.files import replacing


def read_table(path: Path) -> Any:
    if path.suffix == ".parquet":
        return pyarrow.parquet.read_table(path)
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        types = ["BIGINT", "DOUBLE", "VARCHAR"]
        relation = connection.read_csv(
            str(path), sample_size=-1, auto_type_candidates=types, hive_partitioning=False
        )
        return relation.to_arrow_table()


def pick_columns(table: Any, names: list[str]) -> Any:
    for name in names:
        if name not in table.column_names:
            raise ValueError(f"There is no column {name!r}")
    return table.select(names)


def write_table(columns: dict[str, Any], path: Path) -> None:
    write = pyarrow.parquet.write_table if path.suffix == ".parquet" else pyarrow.csv.write_csv
    with replacing(path) as draft:
        write(pa.table(columns), draft)
