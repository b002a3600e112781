"""Reading a file for a fitted model: its columns found by name, and read as they were in training."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from upweight.cli.fitted import Fitted
from upweight.cli.matching import match_columns
from upweight.cli.reading.cells import MISSING
from upweight.cli.reading.columns import CATEGORY, DATE, NUMBER, Cells, renamed
from upweight.cli.reading.formats import Libsvm, Parquet, sparse_rows
from upweight.cli.reading.names import Names, gist
from upweight.cli.reading.numbers import decimal_mark
from upweight.cli.reading.source import Source
from upweight.cli.reading.wide import number_columns
from upweight.explain.words import counted
from upweight.model.foreign import ForeignMembers


class LaterFile:
    """Turns the tables of a source, given in order, into the model's input."""

    def __init__(self, model: Fitted, source: Source, spare: Sequence[str] = ()) -> None:
        recipe = model.recipe
        self._schema, self._recipe, self._source = model.ensemble.schema, recipe, source
        self._readings, self._decimal, self._rows_before = dict(recipe.readings), source.options.decimal, 0
        # Other libraries' learners keep their own categories.
        self._knows_categories = not isinstance(model.ensemble.members, ForeignMembers)
        self._categories = {self._schema.labels[j]: names for j, names in self._schema.categories.items()}
        self._unseen: Counter[str] = Counter()
        self._examples: dict[str, str] = {}
        self.names = Names(source.names)
        is_sparse = isinstance(source, Libsvm)
        if (is_sparse and self._schema.names) or (not is_sparse and recipe.first_index is not None):
            raise ValueError(
                f"The model was {'not ' * is_sparse}fitted to a LIBSVM file, unlike {source.file.title}"
            )
        # The file's name for each of the model's columns.
        self.places = (
            {} if is_sparse else match_columns(recipe, source, self.names, spare, bool(self._schema.names))
        )

    def read_only(self, others: Iterable[str]) -> None:
        """Where the format allows it, pass over all but the model's columns and `others`."""
        if isinstance(self._source, Parquet):
            self._readings = {name: self._readings[name] for name in self._schema.labels}
            self._source.select([*(self.places[name] for name in self._readings), *others])

    def features(self, table: Any) -> Any:
        if isinstance(self._source, Libsvm):
            return sparse_rows(table, self._first_index(table), len(self._schema.kinds))
        if self._decimal is None and not self._source.text_is_typed:
            self._decimal = decimal_mark(table[self.places[name]] for name in self._readings)
        numeric = (self.places[name] for name, reading in self._readings.items() if reading.kind == NUMBER)
        read = number_columns(table, numeric, self.cells)
        for name in self._readings:
            if self.places[name] not in read:
                read[self.places[name]] = self._read(name, table)
        self._rows_before += len(table)
        columns = [read[self.places[name]] for name in self._schema.labels]
        if self._schema.names:
            return pa.table(columns, self._schema.names)
        return np.stack(list(map(np.asarray, columns)), axis=1)

    def cells(self, table: Any, name: str, known: Sequence[str] = ()) -> Cells:
        options, recipe = self._source.options, self._recipe
        decimal = self._decimal or (recipe.decimal if recipe.separator == self._source.separator else None)
        literal = tuple(gap for gap in MISSING if gap in known or gap in options.not_missing)
        return Cells(
            name, table[name], decimal, options.date_order, options.missing, literal, self._source.separator
        )

    @property
    def notes(self) -> list[str]:
        unseen = [
            f"{name!r} has a category not seen in training, such as {self._examples[name][:60]!r}, "
            f"in {counted(count, 'row')}: it counts as a gap"
            for name, count in self._unseen.items()
        ]
        return self._source.notes + unseen

    def _read(self, name: str, table: Any) -> Any:
        known = self._categories.get(name, ())
        cells = replace(self.cells(table, self.places[name], known), rows_before=self._rows_before)
        if self._readings[name].kind == DATE:
            self._readings[name] = cells.with_date_order(self._readings[name])
        values = cells.read(self._readings[name])
        if self._readings[name].kind == CATEGORY and self._knows_categories:
            values, unseen = respelled(values, known)
            if len(unseen):
                self._unseen[name] += len(unseen)
                self._examples.setdefault(name, unseen[0].as_py())
        return values

    def _first_index(self, table: Any) -> int:
        first = 1 if self._recipe.first_index is None else self._recipe.first_index
        if first and pc.min(pc.list_flatten(table["indices"])).as_py() == 0:
            raise ValueError(
                f"{self._source.file.title} numbers its features from 0, but the model's start at 1"
            )
        return first


def respelled(text: Any, known: Sequence[str]) -> tuple[Any, Any]:
    """The text with TRUE for True or 1.0 for 1 put right, and then the cells that are still unknown."""
    listed = pa.array(known, pa.string())

    def unknown(cells: Any) -> Any:
        return cells.filter(pc.and_(cells.is_valid(), pc.invert(pc.is_in(cells, listed))))

    if not len(unknown(text)):
        return text, []
    counts, exact = Counter(map(gist, known)), set(known)
    spellings = {gist(name): name for name in known if counts[gist(name)] == 1}
    text = renamed(text, lambda cell: cell if cell in exact else spellings.get(gist(cell), cell))
    return text, unknown(text)
