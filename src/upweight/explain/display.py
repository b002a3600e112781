"""How a result shows itself: as tables, in a terminal or on a page."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

BRIEF_ROWS = 40


class Lines(Sequence[Sequence[str]]):
    """A table's rows, worded only when they are shown: there may be millions, of which `repr` needs 40.

    Each column is its values, and the function that words one.
    """

    def __init__(self, *columns: tuple[Any, Callable[[Any], str]]) -> None:
        self._columns = columns

    def __len__(self) -> int:
        return len(self._columns[0][0])

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return list(zip(*(map(word, values[index]) for values, word in self._columns), strict=True))
        return tuple(word(values[index]) for values, word in self._columns)


class Table(NamedTuple):
    """Every cell is plain text."""

    title: str
    headers: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    align: str = ""  # "<" or ">" for each column
    notes: Sequence[str] = ()

    def brief(self) -> "Table":
        if len(self.rows) <= BRIEF_ROWS:
            return self
        kept = [*self.rows[: BRIEF_ROWS - 5], ["..."] * len(self.align), *self.rows[-5:]]
        note = f"{len(self.rows) - BRIEF_ROWS:,} lines are left out here; print() shows them."
        return self._replace(rows=kept, notes=[*self.notes, note])

    def text(self) -> str:
        from rich.cells import cell_len  # a Chinese character is two cells wide

        grid = [list(map(printable, row)) for row in (self.headers, *self.rows) if row]
        widths = [max(map(cell_len, column)) for column in zip(*grid, strict=True)]
        if self.headers:
            grid.insert(1, ["-" * width for width in widths])

        def pad(cell: str, width: int, side: str) -> str:
            gap = " " * (width - cell_len(cell))
            return cell + gap if side == "<" else gap + cell

        lines = ["  ".join(map(pad, row, widths, self.align)).rstrip() for row in grid]
        return "\n".join([printable(self.title), *lines, *map(printable, self.notes)])


class Result:
    """`str` gives all of it; `repr` and a notebook shorten long tables."""

    def tables(self) -> list[Table]:
        raise NotImplementedError

    def __str__(self) -> str:
        return "\n\n".join(table.text() for table in self.tables())

    def __repr__(self) -> str:
        return "\n\n".join(table.brief().text() for table in self.tables())

    def _repr_html_(self) -> str:
        return render("result.html", tables=[table.brief() for table in self.tables()])


class ArrayResult(Result):
    """A dataclass that can stand in for its main array."""

    @property
    def _array(self) -> np.ndarray:
        raise NotImplementedError

    def __len__(self) -> int:
        return len(self._array)

    def __getitem__(self, index: Any) -> Any:
        return self._array[index]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._array, dtype, copy=copy)

    def to_dict(self) -> dict[str, Any]:
        return plain(vars(self))


def render(template: str, **values: Any) -> str:
    return str(_templates().get_template(template).render(values))


@functools.cache
def _templates() -> Any:
    import jinja2

    return jinja2.Environment(
        loader=jinja2.PackageLoader("upweight.explain"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def printable(text: str) -> str:
    """Control characters spelled out, so that a column's name cannot steer a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def plain(value: Any) -> Any:
    """As JSON values: arrays become lists, and NaN becomes None."""
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind in "biuf" and np.isfinite(value).all():
            return value.tolist()
        return plain((value.astype(str) if value.dtype.kind in "mM" else value).tolist())
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)
