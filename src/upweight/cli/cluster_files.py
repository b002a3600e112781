"""Many Parquet files as one training table. Workers describe each file, and then read all of them alike."""

import contextlib
import glob
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from upweight.cli import roles
from upweight.cli.dataset import Dataset, row_weights, with_categories
from upweight.cli.reading.cells import MISSING, filled
from upweight.cli.reading.columns import CATEGORY, NUMBER, Cells, Reading
from upweight.cli.reading.formats import Parquet
from upweight.cli.reading.names import Names, counted, listing
from upweight.cli.reading.opening import open_source
from upweight.cli.reading.options import ReadOptions
from upweight.cli.recipe import Recipe
from upweight.cli.training_file import ColumnChoices
from upweight.data.limits import MOST_CLASSES


def find_files(pattern: str) -> list[str]:
    """A file, a folder's Parquet files, or those that match a pattern."""
    path = Path(pattern).expanduser()
    if path.is_dir():
        found = sorted(path.glob("*.parquet"))
    else:
        found = [path] if path.exists() else sorted(map(Path, glob.glob(str(path), recursive=True)))
    if not (files := [str(each.absolute()) for each in found if each.is_file()]):
        raise ValueError(f"No file matches {pattern!r}")
    return files


@dataclass(frozen=True)
class Plan:
    """How every file is read."""

    options: ReadOptions
    columns: list[str]
    target: str
    weight: str | None
    dropped: list[str]
    used: set[str]
    kinds: dict[str, str]  # those that flags give
    # Settled once all the files are described.
    readings: dict[str, Reading] = field(default_factory=dict)
    target_kind: str = NUMBER
    task: str = ""
    labels_are_whole: bool = False

    @classmethod
    def start(cls, path: str, choices: ColumnChoices, options: ReadOptions) -> Self:
        with _opened(path, options) as source:
            columns, names = source.names, Names(source.names)
        if choices.target is None:
            raise ValueError(f"Give --target, the column to predict: one of {listing(columns, 40)}")
        target = names.find(choices.target, "--target")
        weight = names.find(choices.weight, "--sample-weight") if choices.weight else None
        if weight == target:
            raise ValueError(f"{target!r} cannot be both the target and the weight")
        kinds = dict.fromkeys(names.find_all(choices.numeric, "--numeric-features"), NUMBER)
        kinds |= dict.fromkeys(names.find_all(choices.categorical, "--categorical-features"), CATEGORY)
        if choices.task == roles.REGRESSION:
            kinds[target] = NUMBER
        used = {*names.find_all(choices.use, "--use"), *kinds}
        return cls(options, columns, target, weight, names.find_all(choices.drop, "--drop"), used, kinds)

    @property
    def candidates(self) -> list[str]:
        return [name for name in self.columns if name not in (self.target, self.weight, *self.dropped)]

    def recipe(self) -> Recipe:
        missing = list(self.options.missing)
        return Recipe(self.readings, self.target, weight=self.weight, columns=self.columns, missing=missing)

    def cells(self, table: Any, name: str) -> Cells:
        options = self.options
        literal = tuple({*MISSING[2:], *options.not_missing} - {*options.missing})
        return Cells(name, table[name], options.decimal, options.date_order, options.missing, literal)


class FileSurvey(NamedTuple):
    name: str
    n_rows: int
    kinds: dict[str, str]  # of the columns that have any value
    reasons: dict[str, str | None]  # to leave those out
    n_labelled: int
    labels: list[Any]  # the target's distinct values, or as many as could be classes


def survey_file(path: str, plan: Plan) -> FileSurvey:
    kinds, reasons = {}, {}
    with _table(path, plan) as table:
        for name in [*plan.candidates, plan.target]:
            cells = plan.cells(table, name)
            if name in plan.kinds:
                kind, values = plan.kinds[name], cells.read(Reading(plan.kinds[name]))
            else:
                reading, values = cells.infer(text_is_typed=True)
                kind = reading.kind
            if filled(values):
                is_first = name == plan.columns[0] and len(plan.candidates) > 1
                kinds[name] = kind
                reasons[name] = roles.reason_to_leave_out(name, kind, values, is_first=is_first)
    labels = pc.unique(values.drop_null())[: MOST_CLASSES + 1].to_pylist()
    return FileSurvey(Path(path).name, len(table), kinds, reasons, filled(values), labels)


def plan_reading(
    plan: Plan, surveys: list[FileSurvey], choices: ColumnChoices
) -> tuple[Plan, dict[str, Any]]:
    """The settled plan, and an account of the data."""
    kinds = _agreed_kinds(surveys)
    n_rows, n_labelled = sum(each.n_rows for each in surveys), sum(each.n_labelled for each in surveys)
    if not n_labelled:
        raise ValueError(f"The target, {plan.target!r}, is empty in every row")
    if (kind := kinds[plan.target]) not in (NUMBER, CATEGORY):
        raise ValueError(f"The target, {plan.target!r}, holds {kind}s. It must hold labels or numbers")
    labels = sorted({label for each in surveys for label in each.labels})
    if len(labels) == 1:
        raise ValueError(f"The target, {plan.target!r}, is {labels[0]!r} in every row: nothing to learn")
    task = choices.task or roles.infer_task(plan.target, kind, np.array(labels), n_labelled)
    left_out = dict.fromkeys(plan.dropped, "--drop")
    for name in plan.candidates:
        votes: Any = Counter()
        for each in surveys:  # by rows, since a small file says little
            votes[each.reasons.get(name)] += each.n_rows * (name in each.reasons)
        if name not in plan.used and (reason := votes.most_common(1)[0][0] if name in kinds else "empty"):
            left_out[name] = reason
    readings = {name: Reading(kinds.get(name, NUMBER)) for name in plan.candidates if name not in left_out}
    if not readings:
        raise ValueError("There is no column to learn from beside the target. --use keeps one")
    skipped = n_rows - n_labelled
    summary = {
        "rows": n_rows,
        "columns": len(plan.columns),
        "rows_used": n_labelled,
        "target": plan.target,
        "task": task,
        "weight": plan.weight,
        "features": {name: each.kind for name, each in readings.items()},
        "left_out": left_out,
        "notes": [f"Skipped {counted(skipped, 'row')} with a gap for {plan.target!r}"] * bool(skipped),
    }
    are_whole = kind == NUMBER and all(label == int(label) for label in labels)
    return replace(plan, readings=readings, target_kind=kind, task=task, labels_are_whole=are_whole), summary


def _agreed_kinds(surveys: list[FileSurvey]) -> dict[str, str]:
    first: dict[str, FileSurvey] = {}
    for each in surveys:
        for name, kind in each.kinds.items():
            if (earlier := first.setdefault(name, each)).kinds[name] != kind:
                raise ValueError(
                    f"Column {name!r} is of kind {earlier.kinds[name]} in {earlier.name}, and {kind} in "
                    f"{each.name}: settle it with --numeric-features or --categorical-features"
                )
    return {name: each.kinds[name] for name, each in first.items()}


def read_file(path: str, plan: Plan) -> Dataset:
    """The rows that have a target."""
    with _table(path, plan) as table:
        X = pa.table({name: plan.cells(table, name).read(each) for name, each in plan.readings.items()})
        labels = plan.cells(table, plan.target).read(Reading(plan.target_kind))
        weights = row_weights(plan.cells(table, plan.weight)) if plan.weight else None
    rows = np.flatnonzero(labels.is_valid())
    kind = (
        pa.float64()
        if plan.task == roles.REGRESSION
        else pa.int64()
        if plan.labels_are_whole
        else pa.string()
    )
    y = labels.drop_null().cast(kind).to_numpy(zero_copy_only=False)
    data = Dataset(with_categories(X), np.empty(len(table)), weights, plan.task)
    return replace(data if len(rows) == len(table) else data.take(rows), y=y)


@contextlib.contextmanager
def _opened(path: str, options: ReadOptions) -> Iterator[Parquet]:
    with open_source(path, options) as source:
        if not isinstance(source, Parquet):
            raise ValueError(f"--scheduler reads Parquet, and {Path(path).name} is not")
        yield source


@contextlib.contextmanager
def _table(path: str, plan: Plan) -> Iterator[Any]:
    with _opened(path, plan.options) as source:
        try:
            if odd := sorted({*source.names} ^ {*plan.columns}):
                raise ValueError(f"its columns differ from the first file's in {listing(odd)}")
            yield source.read()
        except (ValueError, pa.ArrowException) as error:
            raise ValueError(f"In {Path(path).name}: {error}") from None
