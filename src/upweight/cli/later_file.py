"""Reading a file for a fitted model: its columns found by name, and read as they were in training."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from upweight.cli.reading.cells import MISSING
from upweight.cli.reading.columns import CATEGORY, DATE, Cells, renamed
from upweight.cli.reading.formats import Libsvm, sparse_rows
from upweight.cli.reading.names import Names, counted, gist, listing
from upweight.cli.reading.numbers import decimal_mark
from upweight.cli.reading.source import Source
from upweight.cli.recipe import Recipe
from upweight.model.foreign import ForeignMembers


class LaterFile:
    """Turns the tables of a source, given in order, into the model's input."""

    def __init__(self, model: Any, recipe: Recipe, source: Source, spare: Sequence[str] = ()) -> None:
        self._schema, self._recipe, self._source = model._ensemble.schema, recipe, source
        self._readings, self._decimal, self._rows_before = dict(recipe.readings), source.options.decimal, 0
        self._knows_categories = not isinstance(
            model._ensemble.members, ForeignMembers
        )  # they keep their own
        self._unseen: Counter[str] = Counter()
        self._examples: dict[str, str] = {}
        self.names = Names(source.names)
        is_sparse = isinstance(source, Libsvm)
        if (is_sparse and self._schema.names) or (not is_sparse and recipe.first_index is not None):
            raise ValueError(
                f"The model was {'not ' * is_sparse}fitted to a LIBSVM file, unlike {source.file.title}"
            )
        # The file's name for each of the model's columns.
        self.places = {} if is_sparse else self._find_columns(spare)

    def features(self, table: Any) -> Any:
        if isinstance(self._source, Libsvm):
            return sparse_rows(table, self._first_index(table), len(self._schema.kinds))
        if self._decimal is None and not self._source.text_is_typed:
            self._decimal = decimal_mark(table[self.places[name]] for name in self._readings)
        columns = {name: self._read(j, name, table) for j, name in enumerate(self._readings)}
        self._rows_before += len(table)
        if self._schema.names:
            return pa.table(columns)
        return np.stack([column.to_numpy() for column in columns.values()], axis=1)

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

    def _read(self, j: int, name: str, table: Any) -> Any:
        known = self._schema.categories.get(j, ())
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

    def _find_columns(self, spare: Sequence[str]) -> dict[str, str]:
        recipe, found = self._recipe, self._source.names
        wanted = [*recipe.readings, *filter(None, (recipe.target, recipe.weight))]
        if self._source.has_header and (self._schema.names or self.names.match(wanted[0])):
            places = {name: place for name in wanted if (place := self.names.match(name))}
            shared = Counter(places.values())  # Value may stand for value, but not for both value and VALUE
            places = {name: place for name, place in places.items() if shared[place] == 1 or name == place}
            absent = [name for name in recipe.readings if name not in places]
            if not absent:
                return places
            if recipe.has_header:
                others = Names([name for name in found if name not in shared] or found)
                raise ValueError(
                    f"{self._source.file.title} lacks {counted(len(absent), 'column')} that the model needs: "
                    f"{listing(absent)}. {others.suggestion(absent[0])}"
                )
        elif recipe.has_header and self._source.options.header is not False:
            raise ValueError(
                f"{self._source.file.title} has no row that names the model's columns ({listing(wanted)}). "
                "If they stand in the same order as in training, give --no-header"
            )
        return self._by_position(spare)

    def _by_position(self, spare: Sequence[str]) -> dict[str, str]:
        recipe, found = self._recipe, self._source.names
        unlabelled = [name for name in recipe.columns if name != recipe.target]
        flagged = self.names.find_all(spare, "A flag")
        pairings = [
            dict(zip(trained, now, strict=True))
            for width in {len(found), self._source.n_used or len(found)}  # with and without empty columns
            for trained, now in (
                (recipe.columns, found[:width]),
                (unlabelled, found[:width]),
                (list(recipe.readings), [name for name in found[:width] if name not in flagged]),
            )
            if len(trained) == len(now) and set(recipe.readings) <= set(trained)
        ]
        if len({tuple(each[name] for name in recipe.readings) for each in pairings}) > 1:
            raise ValueError(
                f"The columns of {self._source.file.title} could match the model's in more than one "
                f"way. Give it a header, with the model's names: {listing(list(recipe.readings))}"
            )
        if pairings:
            return max(pairings, key=len)
        expected = (
            f"{len(recipe.columns)}, or {len(unlabelled)} without the target"
            if unlabelled
            else len(recipe.readings)
        )
        raise ValueError(
            f"Without names, columns are matched by position. {self._source.file.title} has "
            f"{counted(len(found), 'column')}, and the model expects {expected}"
        )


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
