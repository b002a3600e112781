"""Tables as CSV, TSV, JSON or Parquet, with text that stays text."""

import contextlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from upweight.cli.output import writing

_FORMULA = r"^\s*[-=+@＝＋－＠].|^[\t\r]"
_NUMBER = r"^\s*[-+]?\d[\d.,]*([eE][-+]?\d+)?\s*$"


def write_tables(tables: Iterable[Any], output: Path | None, as_json: bool) -> None:
    """Write tables of one schema as one, in the format that the name calls for."""
    suffix = (
        Path(output.name.lower().removesuffix(".gz")).suffix if output else ".json" if as_json else ".csv"
    )
    if suffix in (".xlsx", ".xls", ".arff"):
        raise ValueError(f"Cannot write {suffix} files. Use .csv, .tsv, .json or .parquet")
    with writing(output) as file:
        if suffix == ".json":
            _write_json(tables, file)
        elif suffix in (".parquet", ".pq"):
            _write_parquet(tables, file)
        else:
            _write_text(tables, file, "\t" if suffix == ".tsv" else ",")


def _write_text(tables: Iterable[Any], file: IO[bytes], separator: str) -> None:
    for number, table in enumerate(tables):
        names = _defused(pa.array(table.column_names)).to_pylist()
        options = pyarrow.csv.WriteOptions(
            include_header=number == 0, delimiter=separator, batch_size=1 << 14
        )
        text = pa.BufferOutputStream()
        pyarrow.csv.write_csv(pa.table([_defused(column) for column in table.columns], names), text, options)
        file.write(text.getvalue())


def _write_parquet(tables: Iterable[Any], file: IO[bytes]) -> None:
    import pyarrow.parquet

    with contextlib.ExitStack() as stack:
        writer = None
        for table in tables:
            writer = writer or stack.enter_context(pyarrow.parquet.ParquetWriter(file, table.schema))
            writer.write_table(table)


def _write_json(tables: Iterable[Any], file: IO[bytes]) -> None:
    opening = "["
    for row in (row for table in tables for row in table.to_pylist()):
        cells = {name: None if cell != cell else cell for name, cell in row.items()}
        file.write(f"{opening}\n{json.dumps(cells, default=str)}".encode())
        opening = ","
    file.write(b"[]\n" if opening == "[" else b"\n]\n")


def _defused(column: Any) -> Any:
    """With an apostrophe before any text that a spreadsheet would run as a formula."""
    if pa.types.is_primitive(column.type):
        return column
    text = column.cast(pa.string())
    is_formula = pc.and_not(
        pc.match_substring_regex(text, f"(?s){_FORMULA}"), pc.match_substring_regex(text, _NUMBER)
    )
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", text, ""), text)
