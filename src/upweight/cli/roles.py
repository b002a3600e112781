"""What a column is good for: which task a target sets, and which columns cannot be learned from."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from upweight.cli.reading.cells import filled, is_text, sample
from upweight.cli.reading.columns import CATEGORY, NUMBER
from upweight.cli.reading.names import counted, gist, listing, positional_name
from upweight.data.limits import MOST_CATEGORIES
from upweight.data.task import are_class_codes

CLASSIFICATION, REGRESSION = "classification", "regression"
_FEW = 20
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]|"
    r"^(index|row_?(number|num)?|no\.?|#|unnamed: 0|__index_level_0__)$)"
    r"|[a-z](Id|ID)$|编号|序号"
)


def infer_task(name: str, kind: str, distinct: np.ndarray, n_rows: int) -> str:
    """As `compare` does. Two fractions are classes too, since they can be written as labels."""
    is_classes = kind == CATEGORY or len(distinct) <= 2 or are_class_codes(distinct, n_rows, name)
    return CLASSIFICATION if is_classes else REGRESSION


def seldom_repeats(text: Any) -> bool:
    distinct, n = pc.count_distinct(text).as_py(), filled(text)
    return bool(distinct > MOST_CATEGORIES or (distinct > _FEW and 2 * distinct > n) or distinct == n >= 10)


def reason_to_leave_out(
    name: str, kind: str, values: Any, *, is_first: bool, has_header: bool = True
) -> str | None:
    if not filled(values):
        return "empty"
    if kind == CATEGORY and seldom_repeats(values):
        words = pc.mean(pc.count_substring(sample(values), " ")).as_py() + 1
        return "free text" if words >= 3 else "identifier"
    # pandas and R write their row numbers first, under no name, and shuffling or filtering keeps them.
    is_named_id = bool(_ID_NAME.search(name)) or (is_first and name == positional_name(0) and has_header)
    if kind != NUMBER or not (is_named_id or is_first):
        return None
    numbers = values.drop_null().to_numpy()
    if (numbers != np.floor(numbers)).any():
        return None
    if is_named_id:
        return "identifier" if len(np.unique(numbers)) > 0.9 * len(numbers) else None
    counts_rows = len(numbers) >= 15 and (np.diff(numbers) == 1).all()
    return "identifier" if counts_rows and (numbers[0] in (0, 1) or len(numbers) > 300) else None


def spelling_notes(columns: dict[str, Any]) -> Iterator[str]:
    """Yes and yes may be one category, but Bb and BB are not, so they are pointed out and kept apart."""
    for name, values in columns.items():
        seen: dict[str, str] = {}
        for cell in pc.unique(values).drop_null().to_pylist() if is_text(values) else ():
            if (other := seen.setdefault(gist(cell), cell)) != cell:
                yield f"{name!r} has both {listing([other, cell])}, which count as different"
                break


def gap_code_notes(columns: dict[str, Any]) -> Iterator[str]:
    codes = Counter(_gap_code(each) for each in columns.values() if pa.types.is_floating(each.type))
    for code, count in codes.items():
        if code is not None:
            where = counted(count, "column")
            yield f"{code:g} stands apart in {where}. If it marks a gap, give --missing={code:g}"


def _gap_code(values: Any) -> float | None:
    """A value such as -999 that recurs far below all the others, and so may stand for a gap."""
    lowest = pc.min(values).as_py()
    if lowest not in (-99, -200, -999, -9999, -99999):
        return None
    others = values.filter(pc.not_equal(values, lowest))
    is_apart = len(others) and pc.min(others).as_py() > lowest / 2
    return float(lowest) if is_apart and filled(values) - len(others) > 1 else None
