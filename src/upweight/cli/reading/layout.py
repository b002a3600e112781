"""Where the table starts in the first rows of a file or sheet, and which row names its columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from upweight.cli.reading.cells import MISSING, NO_NUMBER
from upweight.cli.reading.names import distinct_names, folded
from upweight.cli.reading.options import ReadOptions
from upweight.explain.words import counted

Row = Sequence[str]
HEAD_ROWS = 300
_MOST_TITLE_ROWS = 100
_FIGURE = re.compile(r"[-+−($€£¥ ]*[.,]?\d[\d.,:/'\sT+-]*([eE][-+]?\d+)?[ %)Z€]*")
_COMMENT = ("#", "%", ";;", "//", "```")


@dataclass
class Layout:
    names: list[str]
    has_header: bool
    start: int  # the first row of data
    n_used: int  # the columns up to the last that has a value in the first rows
    notes: list[str] = field(default_factory=list)


def is_figure(cell: str) -> bool:
    """Whether it looks like a number, a date or a time, and so unlike a name."""
    return len(cell) < 60 and bool(_FIGURE.fullmatch(cell))


def is_comment(row: Row) -> bool:
    return bool(row) and row[0].lstrip().startswith(_COMMENT)


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of cells, among rows that have several. Of equals, the latest."""
    widths = Counter(len(row) for row in reversed(rows) if len(row) > 1 and any(row))
    return widths.most_common(1)[0][0] if widths else 1


def find_layout(rows: Sequence[Row], options: ReadOptions) -> Layout:
    rows = [[cell.strip() for cell in row] for row in rows]
    if not any(map(any, rows)):
        raise ValueError("it is empty")
    rows = _with_header_uncommented(rows)
    head = _Head(rows, options)
    top = head.header()
    if top is None:
        start = head.first_row()
        layout = Layout(distinct_names([""] * head.width), False, start, head.used)
    else:
        layout = Layout([], True, top + 1, head.used)
        layout.names = distinct_names(head.names(top, layout.notes))
        if top + 2 < len(rows) and head.holds_units(rows[top + 1]):
            layout.start += 1
            layout.notes.append(f"Skipped a row of units below the header: {_quoted(rows[top + 1])}")
    if titles := [row for row in rows[: layout.start if top is None else top] if any(row)]:
        layout.notes.append(f"Skipped {counted(len(titles), 'line')} above the table: {_quoted(titles[0])}")
    return layout


def _with_header_uncommented(rows: Sequence[Row]) -> Sequence[Row]:
    """NumPy, among others, writes the names as a comment, just above the data."""
    top = next((i for i, row in enumerate(rows) if not is_comment(row)), 0) - 1
    if top < 0 or not (rows[top][0].startswith("# ") or rows[top][0] == "#"):
        return rows
    names = [rows[top][0][2:], *rows[top][1:]] if rows[top][0] != "#" else rows[top][1:]
    return [*rows[:top], names, *rows[top + 1 :]] if len(names) == len(rows[top + 1]) else rows


def _quoted(row: Row) -> str:
    return repr(" ".join(filter(None, row))[:60])


def _length(row: Row) -> int:
    """Without the empty cells at its end."""
    return max((j + 1 for j, cell in enumerate(row) if cell), default=0)


class _Head:
    """The main evidence is words at the top of columns that hold figures."""

    def __init__(self, rows: Sequence[Row], options: ReadOptions) -> None:
        self.rows, self.options, self.width = rows, options, usual_width(rows)
        self.gaps = {*MISSING, *NO_NUMBER, *options.missing}
        self.expected = {folded(name) for name in options.expected_names if not is_figure(name)}
        self.full = [row for row in rows if len(row) == self.width and any(row)]
        body = self.full[min(len(self.full) // 2, 10) :]
        self.used = max(map(_length, body))
        self.filled = min(sum(map(bool, row)) for row in body)
        self.figures = set()
        for j in range(self.width):
            cells = [row[j] for row in body[:50] if row[j] not in self.gaps]
            if 2 * sum(map(is_figure, cells)) > len(cells):
                self.figures.add(j)

    def first_row(self) -> int:
        """The first row that is not a title."""
        if self.options.skip_rows is not None:
            return next(i for i, row in enumerate(self.rows) if any(row))
        return next(
            i for i, row in enumerate(self.rows) if len(row) == self.width and not self._is_title(row)
        )

    def header(self) -> int | None:
        if self.options.header is False:
            return None
        first = self.first_row()
        last = first + 1 if self.options.skip_rows is not None else _MOST_TITLE_ROWS
        candidates = {}
        for i, row in enumerate(self.rows[:last]):
            if (
                len(row) < self.used - 1
                or self._is_title(row)
                or (is_comment(row) and len(row) != self.width)
            ):
                continue
            known = len(self.expected.intersection(map(folded, row)))
            words, figures = self._count(row)
            if known or (words > figures and len(row) >= min(2, self.width)):
                candidates[i] = known, len(row) >= self.used, len(set(row) - {""})
            is_set_apart = not figures and i + 1 < len(self.rows) and not self.rows[i + 1] and not known
            if figures >= words and len(row) == self.width and not is_set_apart:
                break
        if candidates:
            return max(candidates, key=lambda i: candidates[i])
        return first if self.options.header or self._seems_header(self.rows[first]) else None

    def names(self, top: int, notes: list[str]) -> Row:
        names = list(self.rows[top])
        if len(names) == self.used - 1 and self._starts_with_row_names():
            notes.append("The header is one name short, so the first column is called 'column_1'")
            names.insert(0, "")
        if len(names) < self.used or _length(names) > self.width:
            raise ValueError(
                f"its header has {counted(_length(names), 'name')}, but its rows have {self.width} cells. "
                "Correct the header, or pass over it with --skip-rows N --no-header, or give --separator"
            )
        return (names + [""] * self.width)[: self.width]

    def holds_units(self, row: Row) -> bool:
        words, figures = self._count(row)
        labels = [cell for j, cell in enumerate(row) if j not in self.figures and cell not in self.gaps]
        return words > 0 and not figures and not labels

    def _is_title(self, row: Row) -> bool:
        """A spreadsheet pads a title with empty cells, to the width of the table."""
        filled = sum(map(bool, row))
        if filled > 2 or filled >= self.filled or (filled == 2 and self.used <= 3):
            return False
        return not filled or (all(row[:filled]) and not is_figure(row[0]))

    def _count(self, row: Row) -> tuple[int, int]:
        """The words and the figures that the row has in columns of figures."""
        cells = [cell for j, cell in enumerate(row) if j in self.figures and cell not in self.gaps]
        figures = sum(map(is_figure, cells))
        return len(cells) - figures, figures

    def _seems_header(self, row: Row) -> bool:
        """For a first row whose names are figures, or that has only text below it."""
        below = [other for other in self.full if other is not row]
        texts = [j for j in range(min(len(row), self.used)) if j not in self.figures]
        if not self.options.expect_header or any(row[j] == other[j] for j in texts for other in below):
            return False
        if not self.figures or (
            self.used > 3 and list(row[: self.used - 1]) == list(map(str, range(self.used - 1)))
        ):
            return True
        odd_label = any(10 * len({other[j] for other in below}) < len(below) for j in texts)
        if self._count(row)[0] or odd_label:
            raise ValueError(
                f"its first row, {_quoted(row)}, could be names or data: give --header or --no-header"
            )
        return False

    def _starts_with_row_names(self) -> bool:
        """R, among others, writes no name over the column of row names."""
        counts = [row[0] for row in self.full[:3]] == ["1", "2", "3"]
        return counts or (0 not in self.figures and self.used - 1 in self.figures)
