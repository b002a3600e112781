"""Columns of cell text: what counts as a gap, and a few operations that all kinds of column need."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MISSING = ("", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "\\N")
# These can be real categories, so they are gaps only among numbers and dates.
_ERRORS = ("#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!")
NO_NUMBER = ("-", "--", "–", "—", ".", "na", "n.a.", "None", "none", "Null", "NAN", "NaT", *_ERRORS)
_TEXT = (pa.string().id, pa.large_string().id)


def is_text(column: Any) -> bool:
    return column.type.id in _TEXT


def without(text: Any, gaps: Iterable[str]) -> Any:
    """The text trimmed, with null for each gap."""
    text = pc.utf8_trim_whitespace(text)
    is_gap = pc.is_in(text, pa.array(gaps, text.type))
    return blanked(text, is_gap) if pc.any(is_gap).as_py() else text


def blanked(column: Any, where: Any) -> Any:
    return pc.if_else(where, pa.scalar(None, column.type), column)


def matching(text: Any, pattern: str) -> Any:
    """The cells that are wholly the pattern, and null for the others."""
    return blanked(text, pc.invert(pc.match_substring_regex(text, f"^(?:{pattern})$")))


def filled(column: Any) -> int:
    return int(len(column) - column.null_count)


def sample(column: Any, size: int = 1000) -> Any:
    """Some cells that are not null, from all along the column."""
    if len(column) > 10 * size and 2 * filled(found := _stretches(column, size)) > size:
        return found.drop_null()  # which spares a copy of the whole column
    column = column.drop_null()
    return column if len(column) <= size else _stretches(column, size)


def _stretches(column: Any, size: int) -> Any:
    starts = np.linspace(0, len(column) - size // 10, 10).astype(int)
    return pa.chunked_array([chunk for start in starts for chunk in column.slice(start, size // 10).chunks])
