"""From a file to training rows: the target, the task, each column's kind, and what to leave out."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from upweight.cli.choices import CLASSIFICATION, ColumnChoices
from upweight.cli.dataset import Dataset, feature_table, row_weights
from upweight.cli.reading.cells import blanked, filled, is_text
from upweight.cli.reading.columns import CATEGORY, NUMBER, Cells, Reading
from upweight.cli.reading.formats import Libsvm, sparse_rows
from upweight.cli.reading.numbers import decimal_mark
from upweight.cli.reading.opening import open_source, read_whole
from upweight.cli.reading.options import ReadOptions
from upweight.cli.reading.source import Source
from upweight.cli.reading.wide import number_columns
from upweight.cli.recipe import Recipe
from upweight.cli.roles import Roles, seldom_repeats
from upweight.cli.suspicions import gap_code_notes, spelling_notes
from upweight.cli.target import choose_task, count_classes, gap_notes, target_type


def read_training(path: str, choices: ColumnChoices, options: ReadOptions) -> tuple[Dataset, Recipe]:
    named = (choices.target, choices.weight)
    options = replace(
        options, expected_names=tuple(name for name in named if name and name not in ("first", "last"))
    )
    with open_source(path, options) as source:
        return _TrainingFile(source, choices).read()


class _TrainingFile:
    def __init__(self, source: Source, choices: ColumnChoices) -> None:
        self.source, self.asked_task, self.table = source, choices.task, read_whole(source)
        self.roles = Roles.find(source.real_names(self.table), choices, source.default_target)
        self.decimal = source.options.decimal or (
            None if source.text_is_typed else decimal_mark(self.table.itercolumns())
        )

    def read(self) -> tuple[Dataset, Recipe]:
        source, roles, notes = self.source, self.roles, self.source.notes
        target_reading, values = roles.read_target(
            self._cells(self.table, roles.target), source.text_is_typed, self.asked_task
        )
        notes += gap_notes(roles.target, len(values), values.null_count)
        task, targets = self._task_and_targets(values)
        readings: dict[str, Reading] = {}
        if isinstance(source, Libsvm):
            first_index = 0 if pc.min(pc.list_flatten(self.table["indices"])).as_py() == 0 else 1
            X, left_out = sparse_rows(self.table, first_index), dict.fromkeys(roles.dropped, "--drop")
            kinds, gaps, width = Counter({NUMBER: X.shape[1]}), 0, X.shape[1] + 1
        else:
            readings, columns, left_out = self._read_features()
            X, first_index = feature_table(columns), None
            kinds, width = Counter(each.kind for each in readings.values()), len(roles.columns)
            gaps = sum(column.null_count for column in columns.values())
            columns = {roles.target: values, **columns}
            notes += [*gap_code_notes(columns), *spelling_notes(columns)]
        summary = {
            "file": source.file.title,
            "format": source.description,
            "rows": len(self.table),
            "columns": width,
            "rows_used": filled(targets),
            "target": roles.target,
            "task": task,
            "weight": roles.weight,
            "kinds": dict(kinds),
            "features": {name: each.kind for name, each in readings.items()},
            "gaps": gaps,
            "left_out": left_out,
            "notes": notes,
        }
        if task == CLASSIFICATION:
            summary["classes"] = dict(count_classes(targets.drop_null()).most_common())
        else:
            summary["range"] = list(pc.min_max(targets).as_py().values())
        weights = row_weights(self._cells(self.table, roles.weight)) if roles.weight else None
        recipe = Recipe(
            readings,
            roles.target,
            target_reading.unit,
            roles.weight,
            roles.columns,
            source.has_header,
            source.encoding,
            source.separator,
            self.decimal,
            list(source.options.missing),
            first_index,
        )
        return Dataset.of(X, targets, weights, task, summary), recipe

    def _cells(self, table: Any, name: str) -> Cells:
        return self.source.training_cells(table, name, self.decimal)

    def _task_and_targets(self, values: Any) -> tuple[str, Any]:
        name, distinct = self.roles.target, pc.unique(values).drop_null()
        task = choose_task(name, distinct, filled(values), self.asked_task)
        if task == CLASSIFICATION and not self.asked_task and seldom_repeats(values):
            raise ValueError(
                f"The target, {name!r}, is text that seldom repeats, unlike classes. "
                "Check --target, or give --task"
            )
        if task == CLASSIFICATION and not is_text(values) and pc.max(pc.abs(distinct)).as_py() >= 2**53:
            text = self._cells(self.table, name).read(Reading(CATEGORY))  # doubles would merge these
            return task, blanked(text, values.is_null())
        return task, values.cast(target_type(distinct, task))

    def _read_features(self) -> tuple[dict[str, Reading], dict[str, Any], dict[str, str]]:
        """How each feature is read, its values, and why other columns are left out."""
        roles, source, as_number = self.roles, self.source, Reading(NUMBER)
        unflagged = (name for name in roles.candidates if name not in roles.kinds)
        numbers = number_columns(self.table, unflagged, self._cells, deciding=True)
        read = {name: (as_number, values) for name, values in numbers.items()}
        others = [self._cells(self.table, name) for name in roles.candidates if name not in read]
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            read |= pool.map(lambda cells: (cells.name, roles.read(cells, source.text_is_typed)), others)
        reasons = {
            name: roles.reason_to_leave_out(name, read[name][0].kind, read[name][1], source.has_header)
            for name in roles.candidates
        }
        kept, left_out = roles.features(reasons)
        return {name: read[name][0] for name in kept}, {name: read[name][1] for name in kept}, left_out
