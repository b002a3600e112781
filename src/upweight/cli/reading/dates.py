"""Dates and times of day in their usual spellings, parsed by DuckDB."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from upweight.cli.reading.cells import blanked, matching

TIMESTAMP = pa.timestamp("us")
ORDERS = ("dmy", "mdy")
_PLAIN_DAYS = ("%Y-%m-%d", "%d-%b-%y", "%d-%b-%Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y-%m")
_ORDERED_DAYS = {None: (), "dmy": ("%d-%m-%y", "%d-%m-%Y"), "mdy": ("%m-%d-%y", "%m-%d-%Y")}
_CLOCKS = ("%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p")
_ZONED = ("%H:%M:%S%z", "%H:%M%z", "%H:%M:%S.%f%z")
_YEAR_FIRST = r"\d{4}([-/.]\d\d?[-/.]\d\d?|-(0\d|1[0-2])$)"
_YEAR_LAST = r"\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d"
_NAMED = r"\d\d?[- ][A-Za-z]{3,9},?[- ]\d{2,4}|[A-Za-z]{3,9} \d\d?,? \d{4}"


def read_dates(text: Any, order: str | None) -> Any:
    """Timestamps in UTC, with null for a cell that is no date. Without an order, 01/02/2024 is none."""
    try:
        text.slice(0, 200).cast(TIMESTAMP)
        return text.cast(TIMESTAMP)
    except pa.ArrowInvalid:
        distinct = pc.unique(text)
    shaped = matching(distinct, rf"({_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED})(,?[ T]\d.*)?")
    for pattern, replacement in (
        (r"^(\d+)[/.](\d+)[/.]", r"\1-\2-"),
        (r"(\d)T(\d)", r"\1 \2"),
        (r"(:\d\d\.\d{6})\d+", r"\1"),
        (r" ?(Z|UTC)$|,", ""),
        (r" ([-+]\d\d:?\d\d)$", r"\1"),
    ):
        shaped = pc.replace_substring_regex(shaped, pattern, replacement)
    is_plain = pc.match_substring_regex(shaped, r"^\d{4}|[A-Za-z]{3}")  # %Y would take 01 for a year
    moments = pc.coalesce(
        _parse(blanked(shaped, pc.invert(is_plain)), _with_clocks(_PLAIN_DAYS)),
        _parse(blanked(shaped, is_plain), _with_clocks(_ORDERED_DAYS[order])),
    )
    return moments.cast(TIMESTAMP).take(pc.index_in(text, distinct))


def read_times(text: Any) -> Any:
    """Seconds since midnight, with null for a cell that is no time of day."""
    distinct = pc.unique(text)
    shaped = matching(distinct, r"\d\d?:\d\d.*|\d\d\.\d\d\.\d\d")
    shaped = pc.replace_substring_regex(shaped, r"^(\d\d)\.(\d\d)\.", r"\1:\2:")
    dated = pc.replace_substring_regex(shaped, r"^(.)", r"1970-01-01 \1")
    seconds = pc.divide(_parse(dated, [f"%Y-%m-%d {clock}" for clock in _CLOCKS]), 1e6)
    return seconds.take(pc.index_in(text, distinct))


def _with_clocks(days: tuple[str, ...]) -> list[str]:
    return [*days, *(f"{day} {clock}" for day in days for clock in (*_CLOCKS, *_ZONED))]


def _parse(text: Any, formats: list[str]) -> Any:
    """Microseconds since 1970, by the first format that fits."""
    if text.null_count == len(text) or not formats:
        return pa.nulls(len(text), pa.int64())
    import duckdb

    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as connection:
        connection.execute("SET TimeZone = 'UTC'")
        cells = connection.from_arrow(pa.table({"cell": text}))
        return cells.select(f"epoch_us(try_strptime(cell, {formats}))").to_arrow_table()[0].combine_chunks()
