"""Writing results: whole or not at all, never over an input, and with text that stays text."""

import contextlib
import gzip
import json
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from upweight.io.files import replacing

_FORMULA = r"^\s*[-=+@＝＋－＠].|^[\t\r]"
_NUMBER = r"^\s*[-+]?\d[\d.,]*([eE][-+]?\d+)?\s*$"


def check_output(output: Path | None, *inputs: str | Path) -> None:
    """Fail now, not after the work, if `output` is one of the inputs or cannot be written."""
    if output is None:
        return
    if output.is_file():
        for each in inputs:
            with contextlib.suppress(OSError):  # an input that is absent gets its own message
                if os.path.samestat(
                    os.fstat(sys.stdin.fileno()) if each == "-" else os.stat(each), output.stat()
                ):
                    raise ValueError(f"-o {output} would overwrite an input. Choose another name")
    folder = output.resolve().parent
    if output.is_dir() or not folder.is_dir():
        cause = "it is a folder" if output.is_dir() else f"the folder {output.parent} does not exist"
        raise ValueError(f"Cannot write {output}: {cause}")
    if not os.access(output if output.exists() else folder, os.W_OK):
        raise ValueError(f"Cannot write {output}: permission denied")


@contextlib.contextmanager
def writing(output: Path | None) -> Iterator[IO[bytes]]:
    """A draft of the file or, for None, standard output."""
    if output is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with (
        replacing(output) as draft,
        (gzip.open if output.suffix.lower() == ".gz" else open)(draft, "wb") as file,
    ):
        yield file  # type: ignore[misc]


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
