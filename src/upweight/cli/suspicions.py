"""Notes on what may be a mistake in a training table, and is left as it is."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from upweight.cli.reading.cells import filled, is_text
from upweight.cli.reading.names import gist, listing
from upweight.explain.words import counted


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
