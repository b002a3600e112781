"""Text with separators. Arrow parses regular files; the csv module takes over where rows are irregular."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from upweight.cli.reading.layout import HEAD_ROWS, Row, find_layout, is_comment, is_figure, usual_width
from upweight.cli.reading.options import ReadOptions
from upweight.cli.reading.source import File, Source
from upweight.explain.words import counted

SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}  # the first wins a tie
MOST_LINE_LENGTH = 1 << 24
_BLOCK_BYTES, _MOST_BLOCK_BYTES, _BLOCK_CELLS = 1 << 22, 1 << 27, 1 << 20
_UNSPLIT = re.compile(r"[,;|\t]|\d \d")


class Delimited(Source):
    format = "text"
    encoding: str
    separator: str

    def __init__(self, file: File, options: ReadOptions) -> None:
        super().__init__(file, options)
        csv.field_size_limit(MOST_LINE_LENGTH)
        self.encoding, self._lines_above = file.encoding(options), options.skip_rows or 0
        lines, size = [], 0
        for line in itertools.islice(self._lines(), HEAD_ROWS):
            lines.append(line)
            if (size := size + len(line)) > 1 << 20 and len(lines) > 10:
                break
        declared = re.fullmatch(r"sep=(.)", lines[0].rstrip("\r\n")) if lines else None
        if declared:
            lines, self._lines_above = lines[1:], self._lines_above + 1
        self.separator = options.separator or (
            declared[1] if declared else _find_separator(lines, file.title)
        )
        reader = _split(lines, self.separator)
        rows, ends = [], [0]
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
        layout = find_layout(rows, options)
        self._adopt(layout)
        self._lines_above += ends[layout.start]
        padded_quotes = any(f'{self.separator} "' in line for line in lines)
        self._is_regular = self.separator != " " and not padded_quotes and len(self.names) > 1
        self._schema = pa.schema([(name, pa.string()) for name in self.names])

    @property
    def description(self) -> str:
        parts = [f"{SEPARATORS.get(self.separator, repr(self.separator))}-separated"]
        parts += [] if self.encoding.startswith("utf-8") else [self.encoding]
        return ", ".join(parts + ([] if self.has_header else ["no header"]))

    def _tables(self, *, whole: bool) -> Iterator[Any]:
        is_empty = True
        for table in self._parsed_tables(whole):
            yield table
            is_empty = False
        if is_empty:
            yield self._schema.empty_table()

    def _parsed_tables(self, whole: bool) -> Iterator[Any]:
        done = 0
        if self._is_regular and self.encoding in ("utf-8", "utf-8-sig"):
            try:
                for table in self._regular_tables(whole):
                    if any(map(_has_line_break, table.columns)):
                        break  # perhaps a quote left open, which Arrow lets swallow rows
                    yield table
                    done += len(table)
                else:
                    return
            except pa.ArrowInvalid:
                pass  # the careful reader names the line, or knows it to be harmless
        rows = itertools.islice(self._careful_rows(), done, None)
        while block := list(itertools.islice(rows, _BLOCK_CELLS // len(self.names) + 1)):
            columns = (pa.array(cells, pa.string()) for cells in zip(*block, strict=True))
            yield pa.table([pc.if_else(pc.equal(each, ""), None, each) for each in columns], self._schema)

    def _regular_tables(self, whole: bool) -> Iterator[Any]:
        block = min(_BLOCK_BYTES * (1 + len(self.names) // 1000), _MOST_BLOCK_BYTES)  # each column has a cost
        settings = (
            pyarrow.csv.ReadOptions(column_names=self.names, skip_rows=self._lines_above, block_size=block),
            pyarrow.csv.ParseOptions(delimiter=self.separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=self._schema, null_values=[""], strings_can_be_null=True),
        )
        with pa.input_stream(self.file.path, compression="gzip" if self.file.is_gzip else None) as stream:
            if whole:
                yield pyarrow.csv.read_csv(stream, *settings)
            else:
                yield from (pa.table(batch) for batch in pyarrow.csv.open_csv(stream, *settings))

    def _lines(self) -> Iterator[str]:
        with self.file.open_text(self.encoding) as text:
            lines = iter(lambda: text.readline(MOST_LINE_LENGTH), "")
            for number, line in enumerate(itertools.islice(lines, self._lines_above, None)):
                if len(line) == MOST_LINE_LENGTH:
                    raise ValueError(
                        f"it has a line longer than the limit of {MOST_LINE_LENGTH:,} characters"
                    )
                yield line if number else line.removeprefix("\ufeff")

    def _careful_rows(self) -> Iterator[Row]:
        lines, copies = itertools.tee(self._lines())
        reader, width = _split(lines, self.separator), len(self.names)
        skipped: dict[str, list[int]] = {}  # for each reason, the first line and the count
        end = self._lines_above
        for row in reader:
            line, end = end + 1, self._lines_above + reader.line_num
            text = list(itertools.islice(copies, end - line + 1))
            if end > line:
                self._check_quotes(row, text, line)
            if len(row) == width or (width == 1 and not row):
                yield row or [""]
            elif not any(cell.strip() for cell in row):
                continue
            elif len(row) > width and not any(cell.strip() for cell in row[width:]):
                yield row[:width]
            elif is_comment(row) or self.options.skip_bad_rows:
                reason = "comment line" if is_comment(row) else "bad row"
                skipped.setdefault(reason, [line, 0])[1] += 1
            else:
                raise ValueError(
                    f"line {line:,} has {counted(len(row), 'cell')}, but the table has {width}: "
                    f"{self.separator.join(row)[:80]!r}. Correct it, or train with --skip-bad-rows"
                )
        for reason, (line, count) in skipped.items():
            self.notes.append(f"Skipped {counted(count, reason)}, the first on line {line:,}")

    def _check_quotes(self, row: Row, text: list[str], line: int) -> None:
        """Refuse a badly quoted row of several lines, if a cell has swallowed what could be other rows."""
        swallowed = (each for cell in row for each in cell.splitlines()[1:])
        if any(self.separator in each for each in swallowed) or len(row) != len(self.names):
            try:
                next(_split(text, self.separator, strict=True))
            except csv.Error:
                raise ValueError(f"a quote that opens on line {line:,} is never closed. Correct it") from None


def _has_line_break(column: Any) -> bool:
    return any((text := chunk.buffers()[2]) and b"\n" in text.to_pybytes() for chunk in column.chunks)


def _split(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _find_separator(lines: list[str], title: str) -> str:
    """The one that gives most rows the same width, and leaves fewest cells that look like several."""

    def merit(separator: str) -> float:
        rows = [row for row in _split(lines, separator) if any(row)]
        rows = [row for row in rows if not is_comment(row)] or rows
        width = usual_width(rows)
        full = [row for row in rows if len(row) == width]
        if width == 1 or (separator == " " and title.lower().endswith(".csv") and len(rows[0]) == 1):
            return 0
        cells = [cell.strip() for row in full[:30] for cell in row[:100]]
        unsplit = sum(bool(_UNSPLIT.search(cell)) and not is_figure(cell) for cell in cells)
        return len(full) / len(rows) * (1 - 0.5 * unsplit / len(cells)) * (0.9 if separator == " " else 1)

    merits = {separator: merit(separator) for separator in SEPARATORS}
    return max(merits, key=lambda separator: merits[separator]) if any(merits.values()) else ","
