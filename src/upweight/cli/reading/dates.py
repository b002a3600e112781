"""Dates and times of day in their usual spellings.

Arrow reads ISO dates. Other cells are cut into day, clock and zone, and strptime reads each distinct part.
"""

import datetime
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from upweight.cli.reading.cells import is_text, sample

TIMESTAMP = pa.timestamp("us")
ORDERS = ("dmy", "mdy")
_PLAIN_DAYS = ("%Y-%m-%d", "%d-%b-%Y", "%d-%b-%y", "%d-%B-%Y", "%b-%d-%Y", "%B-%d-%Y", "%Y-%m")
_ORDERED_DAYS = {None: (), "dmy": ("%d-%m-%Y", "%d-%m-%y"), "mdy": ("%m-%d-%Y", "%m-%d-%y")}
_YEAR_FIRST = r"\d{4}(?:[-/.]\d\d?[-/.]\d\d?|-\d\d$)"
_YEAR_LAST = r"\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d"
_NAMED = r"\d\d?[- ][A-Za-z]{3,9},?[- ]\d{2,4}|[A-Za-z]{3,9} \d\d?,? \d{4}"
_MOMENT = (
    rf"^(?P<day>{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED})"
    r"(?:,?[ T](?P<clock>\d[\d:.]+(?: ?[AaPp][Mm])?) ?(?:Z|UTC|(?P<zone>[-+]\d\d(?::?\d\d)?))?)?$"
)
_DAY_ZERO = "(?:1899-12-31|1904-01-01) "  # on which a workbook's times of day fall
_CLOCK = (
    rf"^(?:{_DAY_ZERO})?(?P<minute>\d\d?:\d\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))? ?(?P<half>[AaPp][Mm])?$"
)


def read_dates(text: Any, order: str | None) -> Any:
    """Timestamps in UTC, with null for a cell that is no date. Without an order, 01/02/2024 is none."""
    try:
        text.slice(0, 200).cast(TIMESTAMP)  # a cast that fails is slow, so let it fail early
        return text.cast(TIMESTAMP)
    except pa.ArrowInvalid:
        distinct = pc.unique(text)
    day, clock, zone = pc.extract_regex(distinct, _MOMENT).flatten()
    day = pc.replace_substring_regex(day, "[ ,./]+", "-")
    clock = pc.if_else(pc.equal(clock, ""), "0:00", clock)
    zone = pc.utf8_rpad(pc.if_else(pc.equal(zone, ""), "+00", zone), 5, "0")
    seconds = _seconds_since(1970, day, (*_ORDERED_DAYS[order], *_PLAIN_DAYS))
    seconds = pc.add(seconds, pc.add(read_times(clock), _seconds_since(1900, zone, ["%z"])))
    moments = pc.round(pc.multiply(seconds, 1e6)).cast(pa.int64()).cast(TIMESTAMP)
    return moments.take(pc.index_in(text, distinct))


def read_times(text: Any) -> Any:
    """Seconds since midnight, with null for a cell that is no time of day."""
    distinct = pc.unique(text)
    with_colons = pc.replace_substring_regex(distinct, r"^(\d\d)\.(\d\d)\.", r"\1:\2:")
    minute, second, half = pc.extract_regex(with_colons, _CLOCK).flatten()
    seconds = _seconds_since(1900, pc.binary_join_element_wise(minute, half, ""), ("%H:%M", "%I:%M%p"))
    seconds = pc.add(seconds, pc.utf8_lpad(second, 1, "0").cast(pa.float64()))
    return seconds.take(pc.index_in(text, distinct))


def are_clock_cells(values: Any) -> bool:
    """Whether these are a workbook's times of day, which come as timestamps or as their text."""
    if not (is_text(values) or pa.types.is_timestamp(values.type)):
        return False
    return bool(pc.all(pc.match_substring_regex(sample(values).cast(pa.string()), f"^{_DAY_ZERO}")).as_py())


def _seconds_since(year: int, text: Any, formats: Sequence[str]) -> Any:
    """By the first format that fits. Where a format has no year, strptime says 1900."""
    start = datetime.datetime(year, 1, 1, tzinfo=datetime.UTC)

    def parse(cell: str) -> float | None:
        for each in formats:
            try:
                moment = datetime.datetime.strptime(cell, each)
            except ValueError:
                continue
            return (moment.replace(tzinfo=moment.tzinfo or datetime.UTC) - start).total_seconds()
        return None

    distinct = pc.unique(text).drop_null()
    return pa.array(map(parse, distinct.to_pylist()), pa.float64()).take(pc.index_in(text, distinct))
