"""From a file to training rows: the target, the task, each column's kind, and what to leave out."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from upweight.cli import roles
from upweight.cli.dataset import Dataset, labelled_rows, row_weights, with_categories
from upweight.cli.reading.cells import MISSING, is_text
from upweight.cli.reading.columns import CATEGORY, NUMBER, Cells, Reading
from upweight.cli.reading.formats import Libsvm, sparse_rows
from upweight.cli.reading.names import Names, listing
from upweight.cli.reading.numbers import decimal_mark
from upweight.cli.reading.opening import open_source, read_whole
from upweight.cli.reading.options import ReadOptions
from upweight.cli.reading.source import Source
from upweight.cli.recipe import Recipe


@dataclass(frozen=True)
class ColumnChoices:
    target: str | None = None
    task: str | None = None
    weight: str | None = None
    drop: tuple[str, ...] = ()
    use: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()


def read_training(path: str, choices: ColumnChoices, options: ReadOptions) -> tuple[Dataset, Recipe]:
    named = (choices.target, choices.weight)
    options = replace(
        options, expected_names=tuple(name for name in named if name and name not in ("first", "last"))
    )
    with open_source(path, options) as source:
        return _TrainingFile(source, choices).read()


class _TrainingFile:
    def __init__(self, source: Source, choices: ColumnChoices) -> None:
        self.source, self.choices, self.table = source, choices, read_whole(source)
        self.columns = source.real_names(self.table)
        self.names = names = Names(self.columns)
        if (target := choices.target or source.default_target) is None:
            raise ValueError(f"Give --target, the column to predict: one of {listing(self.columns, 40)}")
        self.target = names.find(target, "--target")
        self.weight = names.find(choices.weight, "--sample-weight") if choices.weight else None
        if self.weight == self.target:
            raise ValueError(f"{self.target!r} cannot be both the target and the weight")
        self.dropped = names.find_all(choices.drop, "--drop")
        self.kinds = dict.fromkeys(names.find_all(choices.numeric, "--numeric-features"), NUMBER)
        self.kinds |= dict.fromkeys(names.find_all(choices.categorical, "--categorical-features"), CATEGORY)
        self.used = {*names.find_all(choices.use, "--use"), *self.kinds}
        self.decimal = source.options.decimal or (
            None if source.text_is_typed else decimal_mark(self.table.columns)
        )

    def read(self) -> tuple[Dataset, Recipe]:
        source, notes = self.source, self.source.notes
        target_reading, labels = self._read_target()
        rows = labelled_rows(self.target, labels, notes)
        task, y = self._task_and_targets(target_reading.kind, labels.drop_null())
        first_index, left_out = None, dict.fromkeys(self.dropped, "--drop")
        readings: dict[str, Reading] = {}
        if isinstance(source, Libsvm):
            first_index = 0 if pc.min(pc.list_flatten(self.table["indices"])).as_py() == 0 else 1
            X = sparse_rows(self.table, first_index)
            kinds, gaps, width = Counter({NUMBER: X.shape[1]}), 0, X.shape[1] + 1
        else:
            readings, X = self._read_features(left_out)
            kinds, width = Counter(each.kind for each in readings.values()), len(self.columns)
            gaps = sum(column.null_count for column in X.columns)
            columns = {self.target: labels, **dict(zip(readings, X.columns, strict=True))}
            notes += [*roles.gap_code_notes(columns), *roles.spelling_notes(columns)]
            X = with_categories(X)
        summary = {
            "file": source.file.title,
            "format": source.description,
            "rows": len(self.table),
            "columns": width,
            "rows_used": len(y),
            "target": self.target,
            "task": task,
            "weight": self.weight,
            "kinds": dict(kinds),
            "features": {name: each.kind for name, each in readings.items()},
            "gaps": gaps,
            "left_out": left_out,
            "notes": notes,
        }
        weights = row_weights(self._cells(self.weight)) if self.weight else None
        if rows is not None:
            whole = Dataset(X, np.empty(len(self.table)), weights, task).take(rows)
            X, weights = whole.X, whole.weights
        recipe = Recipe(
            readings,
            self.target,
            target_reading.unit,
            self.weight,
            self.columns,
            source.has_header,
            source.encoding,
            source.separator,
            self.decimal,
            list(source.options.missing),
            first_index,
        )
        return Dataset(X, y, weights, task, summary), recipe

    def _cells(self, name: str) -> Cells:
        options = self.source.options
        # Where a format has its own mark for a gap, NA is a category like any other.
        typed = MISSING[2:] if self.source.text_is_typed else ()
        literal = tuple({*typed, *options.not_missing} - {*options.missing})
        return Cells(
            name,
            self.table[name],
            self.decimal,
            options.date_order,
            options.missing,
            literal,
            self.source.separator,
        )

    def _read_column(self, name: str) -> tuple[Reading, Any]:
        if name in self.kinds:
            return Reading(self.kinds[name]), self._cells(name).read(Reading(self.kinds[name]))
        return self._cells(name).infer(text_is_typed=self.source.text_is_typed)

    def _read_target(self) -> tuple[Reading, Any]:
        reading, values = self._read_column(self.target)
        if reading.kind == CATEGORY and self.choices.task == roles.REGRESSION:
            return Reading(NUMBER), self._cells(self.target).read(Reading(NUMBER))
        if reading.kind not in (NUMBER, CATEGORY):
            raise ValueError(
                f"The target, {self.target!r}, holds {reading.kind}s. It must hold labels or numbers"
            )
        return reading, values

    def _task_and_targets(self, kind: str, values: Any) -> tuple[str, np.ndarray]:
        seen = np.asarray(pc.unique(values))
        task = self.choices.task or roles.infer_task(self.target, kind, seen, len(values))
        if len(seen) == 1:
            raise ValueError(
                f"The target, {self.target!r}, is {values[0].as_py()!r} in every row: nothing to learn"
            )
        if task == roles.REGRESSION:
            return task, values.to_numpy()
        if not self.choices.task and roles.seldom_repeats(values):
            raise ValueError(
                f"The target, {self.target!r}, is text that seldom repeats, unlike classes. "
                "Check --target, or give --task"
            )
        if not is_text(values) and pc.max(pc.abs(values)).as_py() >= 2**53:  # doubles would merge these
            values = self._cells(self.target).read(Reading(CATEGORY)).drop_null()
        if not is_text(values):
            try:
                return task, values.cast(pa.int64()).to_numpy()
            except pa.ArrowInvalid:
                values = values.cast(pa.string())  # a classifier takes no fractions
        distinct = pc.unique(values)
        return task, np.array(distinct.to_pylist(), object)[pc.index_in(values, distinct).to_numpy()]

    def _read_features(self, left_out: dict[str, str]) -> tuple[dict[str, Reading], Any]:
        names = [
            name for name in self.columns if name not in left_out and name not in (self.target, self.weight)
        ]
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            columns = dict(zip(names, pool.map(self._read_column, names), strict=True))
        for name, (reading, values) in columns.items():
            is_first = name == self.columns[0] and len(names) > 1
            if name not in self.used and (
                reason := roles.reason_to_leave_out(
                    name, reading.kind, values, is_first=is_first, has_header=self.source.has_header
                )
            ):
                left_out[name] = reason
        kept = {name: each for name, each in columns.items() if name not in left_out}
        if not kept:
            reasons = ", ".join(f"{name!r} ({reason})" for name, reason in left_out.items())
            advice = (
                f"Left out: {reasons}; --use keeps one" if reasons else "If it has more, give --separator"
            )
            raise ValueError(f"There is no column to learn from beside the target. {advice}")
        readings = {name: reading for name, (reading, _) in kept.items()}
        return readings, pa.table({name: values for name, (_, values) in kept.items()})
