"""Many Parquet files as one training table. Workers describe each file, and then read all of them alike."""

import contextlib
import glob
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import pyarrow as pa
import pyarrow.compute as pc

from upweight.cli.choices import CLASSIFICATION, ColumnChoices
from upweight.cli.dataset import Dataset, feature_table, row_weights
from upweight.cli.reading.cells import filled
from upweight.cli.reading.columns import NUMBER, Cells, Reading
from upweight.cli.reading.formats import Parquet
from upweight.cli.reading.names import listing
from upweight.cli.reading.opening import open_source
from upweight.cli.reading.options import ReadOptions
from upweight.cli.recipe import Recipe
from upweight.cli.roles import Roles
from upweight.cli.target import choose_task, count_classes, gap_notes, target_type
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
    roles: Roles
    task: Any  # None until it is given or settled
    # Settled once all the files are described.
    readings: dict[str, Reading] = field(default_factory=dict)
    target_kind: str = NUMBER
    target_type: Any = None

    @classmethod
    def start(cls, path: str, choices: ColumnChoices, options: ReadOptions) -> Self:
        with _opened(path, options) as source:
            return cls(options, Roles.find(source.names, choices), choices.task)

    def recipe(self) -> Recipe:
        roles, missing = self.roles, list(self.options.missing)
        return Recipe(
            self.readings, roles.target, weight=roles.weight, columns=roles.columns, missing=missing
        )


class FileSurvey(NamedTuple):
    name: str
    n_rows: int
    kinds: dict[str, str]  # of the columns that have any value
    reasons: dict[str, str | None]  # to leave those out
    gaps: Counter[str]
    labels: Counter[Any]  # the rows of each value of the target, for as many as could be classes
    extremes: list[Any]  # of the target


def survey_file(path: str, plan: Plan) -> FileSurvey:
    roles, kinds, reasons, gaps = plan.roles, {}, {}, Counter[str]()
    with _cells(path, plan) as cells:
        for name in [*roles.candidates, roles.target]:
            if name == roles.target:
                reading, values = roles.read_target(cells(name), True, plan.task)
            else:
                reading, values = roles.read(cells(name), True)
            gaps[name] = values.null_count
            if filled(values):
                kinds[name] = reading.kind
                reasons[name] = roles.reason_to_leave_out(name, reading.kind, values)
    labels = count_classes(values.drop_null(), MOST_CLASSES + 1)
    extremes = list(pc.min_max(values).as_py().values()) if labels else []
    return FileSurvey(Path(path).name, len(values), kinds, reasons, gaps, labels, extremes)


def plan_reading(plan: Plan, surveys: list[FileSurvey]) -> tuple[Plan, dict[str, Any]]:
    """The settled plan, and an account of the data."""
    roles, kinds, n_rows = plan.roles, _agreed_kinds(surveys), sum(each.n_rows for each in surveys)
    gaps, labels = Counter[str](), Counter[Any]()
    for each in surveys:
        gaps.update(each.gaps)
        labels.update(each.labels)
    notes, n_labelled = gap_notes(roles.target, n_rows, gaps[roles.target]), n_rows - gaps[roles.target]
    distinct = pa.array(labels.keys())
    task = choose_task(roles.target, distinct, n_labelled, plan.task)
    kept, left_out = roles.features(
        {name: _agreed_reason(name, surveys) for name in roles.candidates if name not in roles.used}
    )
    features, label_type = {name: kinds.get(name, NUMBER) for name in kept}, target_type(distinct, task)
    summary = {
        "rows": n_rows,
        "columns": len(roles.columns),
        "rows_used": n_labelled,
        "target": roles.target,
        "task": task,
        "weight": roles.weight,
        "kinds": dict(Counter(features.values())),
        "features": features,
        "gaps": sum(gaps[name] for name in kept),
        "left_out": left_out,
        "notes": notes,
    }
    if task == CLASSIFICATION:
        classes = Counter(dict(zip(distinct.cast(label_type).to_pylist(), labels.values(), strict=True)))
        summary["classes"] = dict(classes.most_common())
    else:
        extremes = [value for each in surveys for value in each.extremes]
        summary["range"] = [min(extremes), max(extremes)]
    readings = {name: Reading(kind) for name, kind in features.items()}
    return Plan(plan.options, roles, task, readings, kinds[roles.target], label_type), summary


def _agreed_reason(name: str, surveys: list[FileSurvey]) -> str | None:
    votes = Counter[str | None]({"empty": 0})
    for each in surveys:  # by rows, since a small file says little
        if name in each.reasons:
            votes[each.reasons[name]] += each.n_rows
    return votes.most_common(1)[0][0]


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
    roles = plan.roles
    with _cells(path, plan) as cells:
        X = feature_table({name: cells(name).read(reading) for name, reading in plan.readings.items()})
        targets = cells(roles.target).read(Reading(plan.target_kind)).cast(plan.target_type)
        weights = row_weights(cells(roles.weight)) if roles.weight else None
    return Dataset.of(X, targets, weights, plan.task, {})


@contextlib.contextmanager
def _opened(path: str, options: ReadOptions) -> Iterator[Parquet]:
    with open_source(path, options) as source:
        if not isinstance(source, Parquet):
            raise ValueError(f"--scheduler reads Parquet, and {Path(path).name} is not")
        yield source


@contextlib.contextmanager
def _cells(path: str, plan: Plan) -> Iterator[Callable[[str], Cells]]:
    """The file's columns by name. An error names the file."""
    with _opened(path, plan.options) as source:
        try:
            if odd := sorted({*source.names} ^ {*plan.roles.columns}):
                raise ValueError(f"its columns differ from the first file's in {listing(odd)}")
            table = source.read()
            yield lambda name: source.training_cells(table, name, plan.options.decimal)
        except (ValueError, pa.ArrowException) as error:
            raise ValueError(f"In {Path(path).name}: {error}") from None
