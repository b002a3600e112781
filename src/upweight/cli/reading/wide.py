"""Thousands of columns of numbers, read end to end as a few long ones: each call to Arrow has a cost."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from upweight.cli.reading.columns import Cells

MANY_COLUMNS = 100
_CELLS_AT_ONCE = 1 << 18


def number_columns(
    table: Any, names: Iterable[str], cells: Callable[[Any, str], Cells], *, deciding: bool = False
) -> dict[str, Any]:
    """Those of the named columns that surely hold numbers and gaps, as `Cells` would read them one by one.

    The others are left for that, and so are all in a narrow or long table.
    """
    n_rows, wanted = len(table), set(names)
    if len(wanted) < MANY_COLUMNS or not 0 < n_rows <= _CELLS_AT_ONCE // 4:
        return {}
    by_type = defaultdict(list)
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name in wanted:
            by_type[column.type].append((name, column))
    found, step = {}, _CELLS_AT_ONCE // n_rows
    for columns in by_type.values():
        for group in (columns[start : start + step] for start in range(0, len(columns), step)):
            joined = pa.concat_arrays([chunk for _, column in group for chunk in column.chunks])
            with contextlib.suppress(ValueError):  # read alone, the column at fault is named
                numbers, is_sure = replace(cells(table, group[0][0]), values=joined).sure_numbers(deciding)
                for j in np.flatnonzero(is_sure.reshape(-1, n_rows).all(axis=1)).tolist():
                    if (values := numbers.slice(j * n_rows, n_rows)).null_count < n_rows:
                        found[group[j][0]] = values
    return found
