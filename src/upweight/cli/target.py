"""The column to predict: which rows have it, which task it sets, and its values for an estimator."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from upweight.cli.choices import CLASSIFICATION, REGRESSION
from upweight.cli.reading.cells import is_text
from upweight.data.task import are_class_codes
from upweight.explain.words import counted


def gap_notes(name: str, n_rows: int, n_gaps: int) -> list[str]:
    if n_gaps == n_rows:
        raise ValueError(f"The target, {name!r}, is empty in every row")
    return [f"Skipped {counted(n_gaps, 'row')} with a gap for {name!r}"] if n_gaps else []


def choose_task(name: str, distinct: Any, n_rows: int, asked: str | None) -> str:
    """As `compare` does. Two fractions are classes too, since they can be written as labels."""
    if len(distinct) == 1:
        raise ValueError(f"The target, {name!r}, is {distinct[0].as_py()!r} in every row: nothing to learn")
    is_classes = (
        is_text(distinct) or len(distinct) == 2 or are_class_codes(np.asarray(distinct), n_rows, name)
    )
    return asked or (CLASSIFICATION if is_classes else REGRESSION)


def target_type(distinct: Any, task: str) -> Any:
    """A classifier takes whole numbers or text, and no fractions."""
    if task == REGRESSION:
        return pa.float64()
    is_whole = not is_text(distinct) and pc.all(pc.equal(distinct, pc.floor(distinct))).as_py()
    return pa.int64() if is_whole else pa.string()


def as_array(values: Any) -> np.ndarray:
    """Rows with the same text share one Python string."""
    if not is_text(values):
        return np.asarray(values)
    distinct = pc.unique(values)
    return np.array(distinct.to_pylist(), object)[np.asarray(pc.index_in(values, distinct))]


def count_classes(labels: Any, most: int | None = None) -> Counter[Any]:
    distinct, counts = pc.value_counts(labels)[:most].flatten()
    return Counter(dict(zip(distinct.to_pylist(), counts.to_pylist(), strict=True)))


def number_labels(y: np.ndarray) -> tuple[list[Any], np.ndarray]:
    """The distinct labels as they first occur, and each row's position among them."""
    rows = y.tolist()
    numbers = {label: k for k, label in enumerate(dict.fromkeys(rows))}
    return list(numbers), np.fromiter(map(numbers.__getitem__, rows), np.intp, len(rows))
