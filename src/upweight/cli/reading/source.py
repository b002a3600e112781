"""What the readers of all formats have in common."""

import gzip
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from upweight.cli.reading.cells import MISSING, is_text
from upweight.cli.reading.columns import Cells
from upweight.cli.reading.layout import Layout
from upweight.cli.reading.names import positional_name
from upweight.cli.reading.options import ReadOptions
from upweight.explain.words import counted

GZIP = b"\x1f\x8b"
_ENCODING_BYTES = 4 << 20
_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|totale|合计|总计|合計|итого):?", re.IGNORECASE)


@dataclass(frozen=True)
class File:
    """A file that can be read more than once, perhaps through gzip."""

    path: Path
    title: str

    @property
    def is_gzip(self) -> bool:
        with self.path.open("rb") as file:
            return file.read(2) == GZIP

    def open(self) -> IO[bytes]:
        return gzip.open(self.path) if self.is_gzip else self.path.open("rb")  # type: ignore[return-value]

    def head(self, size: int) -> bytes:
        with self.open() as file:
            return file.read(size)

    def open_text(self, encoding: str) -> IO[str]:
        return io.TextIOWrapper(self.open(), encoding, newline="")

    def encoding(self, options: ReadOptions) -> str:
        if options.encoding:
            return options.encoding
        # A few rows say little, so a model's later files are in its training file's code page, or in Unicode.
        known = options.expected_encoding
        found = chardet.detect(
            self.head(_ENCODING_BYTES),
            encoding_era=chardet.EncodingEra.MODERN_WEB,
            max_bytes=_ENCODING_BYTES,
            compat_names=False,
            include_encodings=[known, "ascii", "utf-8", "utf-8-sig", "utf-16"] if known else None,
            no_match_encoding=known or "cp1252",
        )["encoding"]
        if found is None:
            raise ValueError("it is not text, Parquet or xlsx. If it is text, give --encoding")
        return "utf-8" if found == "ascii" else str(found)


class Source:
    """An open table. A reader sets `names`, and gives the rows by `_tables`."""

    format: str
    names: list[str]
    has_header = True
    n_used: int | None = None  # if fewer than the names, the other columns are empty in the first rows
    text_is_typed = False  # True where text that looks like numbers was declared to be text
    default_target: str | None = None
    encoding: str | None = None
    separator: str | None = None

    def __init__(self, file: File, options: ReadOptions) -> None:
        self.file, self.options = file, options
        self.notes: list[str] = []  # whatever was not read as a row, or was read in a way worth knowing

    @property
    def description(self) -> str:
        return self.format

    def _adopt(self, layout: Layout) -> None:
        self.names, self.has_header, self.n_used = layout.names, layout.has_header, layout.n_used
        self.notes += layout.notes

    def _tables(self, *, whole: bool) -> Iterator[Any]:
        """The rows in at least one table: in few if `whole`, and otherwise in tables of bounded size."""
        raise NotImplementedError

    def read(self) -> Any:
        """Every row that is not empty, a header or a total."""
        table = pa.concat_tables(self._tables(whole=True))
        if self.text_is_typed:
            return table
        if (is_empty := _empty_rows(table)).any():
            self.notes.append(f"Skipped {counted(is_empty.sum(), 'empty row')}")
            table = table.filter(~is_empty)
        if (is_header := self._repeated_headers(table)).any():
            self.notes.append(f"Skipped {counted(is_header.sum(), 'repeat')} of the header")
            table = table.filter(~is_header)
        if word := _total_word(table):
            self.notes.append(f"Skipped the last row, a total: {word!r}")
            table = table.slice(0, len(table) - 1)
        return table

    def stream(self) -> Iterator[Any]:
        """Every row in order, a table at a time. Only empty rows that end the file are left out."""
        held, total = 0, None
        for table in self._tables(whole=False):
            used = np.flatnonzero(~_empty_rows(table)) if not self.text_is_typed else [len(table) - 1]
            end = used[-1] + 1 if len(used) else 0
            while end and held:
                size = min(held, 1 << 16)
                yield pa.table([pa.nulls(size, kind) for kind in table.schema.types], schema=table.schema)
                held -= size
            yield table.slice(0, end)
            total = _total_word(table.slice(0, end)) if end and not self.text_is_typed else total
            held += len(table) - end
        if total:
            self.notes.append(
                f"The last row looks like a total, {total!r}, and has a prediction like any other"
            )
        if held:
            self.notes.append(f"Skipped {counted(held, 'empty row')} at the end")

    def training_cells(self, table: Any, name: str, decimal: str | None) -> Cells:
        options = self.options
        # Where a format has its own mark for a gap, NA is a category like any other.
        typed = MISSING[2:] if self.text_is_typed else ()
        literal = tuple({*typed, *options.not_missing} - {*options.missing})
        return Cells(name, table[name], decimal, options.date_order, options.missing, literal, self.separator)

    def real_names(self, table: Any) -> list[str]:
        """Without the columns at the end that have neither a name nor a value."""
        last = len(self.names) - 1
        while last and self.names[last] == positional_name(last) and _empty_rows(table.select([last])).all():
            last -= 1
        return self.names[: last + 1]

    def _repeated_headers(self, table: Any) -> Any:
        """Joining files end to end leaves these."""
        named = [name for j, name in enumerate(self.names) if name != positional_name(j)]
        is_header = np.full(len(table), len(named) > 1)
        for name in named:
            if not is_header.any():
                break
            is_header &= is_text(table[name]) and pc.equal(table[name], name).fill_null(False).to_numpy()
        return is_header


def _empty_rows(table: Any) -> Any:
    is_empty = np.ones(len(table), bool)
    for column in table.columns:
        if not is_empty.any():
            break
        blank = pc.utf8_is_space(column).fill_null(True) if is_text(column) else column.is_null()
        is_empty &= blank.to_numpy()
    return is_empty


def _total_word(table: Any) -> str | None:
    """The word that starts the last row, if it marks a total and no other row has it."""
    for column in table.columns if len(table) > 2 else ():
        if (cell := column[-1].as_py()) is not None:
            is_total = isinstance(cell, str) and _TOTAL.fullmatch(cell.strip())
            return cell if is_total and pc.sum(pc.equal(column, cell)).as_py() == 1 else None
    return None
