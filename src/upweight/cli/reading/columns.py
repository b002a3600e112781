"""Deciding what a column holds, and reading it that way, in training and ever after."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from upweight.cli.reading.cells import MISSING, NO_NUMBER, blanked, filled, is_text, sample, without
from upweight.cli.reading.dates import ORDERS, TIMESTAMP, are_clock_cells, read_dates, read_times
from upweight.cli.reading.names import tidy
from upweight.cli.reading.numbers import OTHER_MARK, common_unit, plain_numbers, read_numbers

NUMBER, DATE, TIME, CATEGORY = KINDS = ("number", "date", "time", "category")
_SERIAL_ADVICE = "If a spreadsheet shows dates as numbers, such as 45300, give those cells a date format"


@dataclass(frozen=True)
class Reading:
    """What was decided about a column."""

    kind: str
    unit: str = ""
    date_order: str | None = None


@dataclass(frozen=True)
class Cells:
    """A column as the file has it, with what is known of the file's spelling."""

    name: str
    values: Any
    decimal: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    separator: str | None = None
    rows_before: int = 0

    def infer(self, *, text_is_typed: bool = False) -> tuple[Reading, Any]:
        """The reading that suits the cells, and their values by it."""
        if not is_text(self.values) or text_is_typed:
            kind = self._declared_kind()
            reading = Reading(TIME if kind == DATE and are_clock_cells(self.values) else kind)
            return reading, self.read(reading)
        numbers = self._plain_numbers()
        if numbers is not None and not _has_leading_zeros(self.values):
            return Reading(NUMBER), self._checked(numbers)
        glimpse = replace(self, values=sample(self.values))._text(NO_NUMBER).drop_null()
        reading = self._likeliest(glimpse if len(glimpse) > 100 else sample(self._text(NO_NUMBER)))
        if reading.kind == DATE:
            reading = self.with_date_order(reading)
        if reading.kind != CATEGORY:
            text = self._text(NO_NUMBER)
            values = self._parse(text, reading)
            if not _are_codes(text, values):
                return reading, self._checked(self._complete(text, values, reading, deciding=True))
        return Reading(CATEGORY), self._categories()

    def read(self, reading: Reading) -> Any:
        """The values by a reading already decided. A cell that does not suit it is an error."""
        if reading.kind == CATEGORY:
            return self._categories()
        if reading.kind == NUMBER and (numbers := self._plain_numbers()) is not None:
            return self._checked(numbers)
        is_clock = reading.kind == TIME and are_clock_cells(self.values)
        if not (is_text(self.values) or is_clock) and (kind := self._declared_kind()) != CATEGORY:
            if (kind == DATE) != (reading.kind == DATE) and filled(self.values):
                advice = f". {_SERIAL_ADVICE}" if kind == NUMBER else ""
                raise ValueError(
                    f"Column {self.name!r} holds {kind}s, but should hold {reading.kind}s{advice}"
                )
            return self._checked(_from_typed(self.values))
        text = self._text(NO_NUMBER)
        if reading.kind == NUMBER and _are_flags(text):
            return text.cast(pa.bool_()).cast(pa.float64())
        return self._checked(self._complete(text, self._parse(text, reading), reading))

    def sure_numbers(self, deciding: bool) -> tuple[Any, np.ndarray]:
        """The cells as numbers, and which of them read so whatever else their column holds."""
        if not is_text(self.values):
            if self._declared_kind() != NUMBER:
                raise ValueError("These are not numbers")
            return self.read(Reading(NUMBER)), np.ones(len(self.values), bool)
        text, doubts = self.values, []
        if (numbers := self._plain_numbers()) is None:
            text = self._text(NO_NUMBER)
            numbers = read_numbers(text, self.decimal or ".")
            doubts.append(pc.and_(numbers.is_null(), text.is_valid()))
            if self.decimal is None:
                doubts.append(pc.match_substring_regex(text, "[.,]" if self.separator == ";" else ","))
        if deciding:
            doubts.append(pc.and_(_are_padded(text), pc.ascii_is_decimal(text)))
        is_sure = np.ones(len(text), bool)
        for doubt in doubts:
            is_sure &= ~np.asarray(doubt.fill_null(False))
        return self._checked(numbers), is_sure

    def with_date_order(self, reading: Reading) -> Reading:
        """The reading, with the order of day and month settled if these cells need one."""
        if self.date_order or reading.date_order or not is_text(self.values):
            return replace(reading, date_order=self.date_order or reading.date_order)
        text = pa.chunked_array([pc.unique(self._text(NO_NUMBER))])
        plain = read_dates(text, None)
        unread = text.filter(pc.and_(plain.is_null(), text.is_valid()))
        day_first, month_first = (read_dates(unread, order) for order in ORDERS)
        if filled(day_first) != filled(month_first):
            return replace(reading, date_order=ORDERS[filled(day_first) < filled(month_first)])
        if len(unsure := unread.filter(pc.not_equal(day_first, month_first))):
            raise ValueError(
                f"Column {self.name!r} has dates such as {unsure[0].as_py()!r}, where either the day or the "
                "month could come first: give --date-order dmy or --date-order mdy"
            )
        return replace(reading, date_order=ORDERS[0]) if filled(day_first) else reading

    def _declared_kind(self) -> str:
        kind, types = self.values.type, pa.types
        if types.is_nested(kind):
            raise ValueError(
                f"Column {self.name!r} holds {kind}, not single values: leave it out with --drop"
            )
        if types.is_timestamp(kind) or types.is_date(kind):
            return DATE
        if types.is_time(kind):
            return TIME
        numeric = (types.is_integer, types.is_floating, types.is_decimal, types.is_duration, types.is_null)
        return NUMBER if any(test(kind) for test in numeric) else CATEGORY

    def _plain_numbers(self) -> Any:
        if pa.types.is_boolean(self.values.type):
            return self.values.cast(pa.float64())
        if not is_text(self.values) or self.decimal == ",":
            return None
        if self.separator == ";" and self._is_mark_in_doubt(r"\."):
            return None
        return plain_numbers(self.values)

    def _is_mark_in_doubt(self, marks: str) -> bool:
        """1.234 is suspect only between semicolons, which go with decimal commas; 1,234 always is."""
        return self.decimal is None and bool(pc.any(pc.match_substring_regex(self._text(), marks)).as_py())

    def _text(self, more_gaps: tuple[str, ...] = ()) -> Any:
        gaps = [
            gap for gap in (*MISSING, *more_gaps, *self.missing) if more_gaps or gap not in self.not_missing
        ]
        return without(self.values.cast(pa.string()), gaps)

    def _categories(self) -> Any:
        text = self.values.cast(pa.string())
        distinct = pc.unique(text)
        clean = replace(self, values=distinct)._text()
        if pc.all(pc.string_is_ascii(clean)).as_py() is False:
            clean = renamed(clean, tidy)
        return text if clean.equals(distinct) else clean.take(pc.index_in(text, distinct))

    def _likeliest(self, text: Any) -> Reading:
        if not len(text):
            return Reading(CATEGORY if filled(self._text()) else NUMBER)
        unit = common_unit(text)
        numbers = max(filled(read_numbers(text, mark, unit)) for mark in OTHER_MARK)
        if 2 * numbers > len(text):
            return Reading(NUMBER, unit)
        dates, times = max(filled(read_dates(text, order)) for order in ORDERS), filled(read_times(text))
        if 2 * max(dates, times) > len(text):
            return Reading(TIME if times > dates or are_clock_cells(text) else DATE)
        return Reading(NUMBER if numbers else CATEGORY, unit)

    def _parse(self, text: Any, reading: Reading) -> Any:
        if reading.kind != NUMBER:
            return read_dates(text, reading.date_order) if reading.kind == DATE else read_times(text)
        mark = self.decimal or "."
        numbers = read_numbers(text, mark, reading.unit)
        in_doubt = self._is_mark_in_doubt(r"[.,]" if self.separator == ";" else ",")
        if filled(numbers) == filled(text) and not in_doubt:
            return numbers
        others = read_numbers(text, OTHER_MARK[mark], reading.unit)
        differing = text.filter(pc.not_equal(numbers, others))
        if in_doubt and len(differing) and filled(others) == filled(numbers) == filled(text):
            unsure = differing[0].as_py()
            raise ValueError(
                f"Column {self.name!r} has numbers such as {unsure!r}, where the mark could set off "
                "thousands or decimals: give the decimal mark, --decimal . or --decimal ,"
            )
        return others if filled(others) > filled(numbers) else numbers

    def _complete(self, text: Any, values: Any, reading: Reading, deciding: bool = False) -> Any:
        if filled(values) == filled(text):
            return values
        row = pc.index(pc.and_(values.is_null(), text.is_valid()), True).as_py()
        stray = text[row].as_py()[:60]
        advice = f"Correct it, or count it as a gap with --missing {stray!r}"
        if reading.date_order:
            advice += f", or change --date-order, which is {reading.date_order}"
        if reading.kind == DATE and re.fullmatch(r"\d{5}([.,]\d+)?", stray):
            advice = _SERIAL_ADVICE
        elif deciding:
            advice += f", or read the column as text with --categorical-features {self.name!r}"
        raise ValueError(
            f"Column {self.name!r} holds {reading.kind}s, but {self._place(row)} has {stray!r}. {advice}"
        )

    def _checked(self, values: Any) -> Any:
        """With null for NaN and for the numbers that --missing lists, and with no infinity."""
        if not pa.types.is_floating(values.type):
            return values
        if self.missing:
            listed = [read_numbers(pa.array([each]), ".")[0].as_py() for each in self.missing]
            values = blanked(values, pc.is_in(values, pa.array(listed, values.type)))
        if pc.all(pc.is_finite(values)).as_py() is not False:
            return values
        if (row := pc.index(pc.is_inf(values), True).as_py()) >= 0:
            raise ValueError(
                f"Column {self.name!r} has infinity in {self._place(row)}. "
                f"Correct it, or count it as a gap with --missing={self.values[row].as_py()}"
            )
        return blanked(values, pc.is_nan(values))

    def _place(self, row: int) -> str:
        return f"data row {self.rows_before + row + 1:,}"


def renamed(text: Any, rename: Callable[[str], str]) -> Any:
    distinct = pc.unique(text).drop_null()
    return pa.array(map(rename, distinct.to_pylist()), pa.string()).take(pc.index_in(text, distinct))


def _from_typed(values: Any) -> Any:
    if pa.types.is_timestamp(values.type) or pa.types.is_date(values.type):
        return values.cast(TIMESTAMP, safe=False)
    if pa.types.is_time(values.type) or pa.types.is_duration(values.type):
        exact = pa.time64("us") if pa.types.is_time(values.type) else pa.duration("us")
        return pc.divide(values.cast(exact, safe=False).cast(pa.int64()), 1e6)
    return values if values.type == pa.float32() else values.cast(pa.float64(), safe=False)


def _are_flags(text: Any) -> bool:
    return bool(pc.all(pc.match_substring_regex(text, "^(true|false)$", ignore_case=True)).as_py())


def _has_leading_zeros(text: Any) -> bool:
    """Whole numbers written like 007 are codes."""
    if pc.any(pc.match_substring_regex(text.slice(0, 200), r"\D")).as_py():
        return False
    return bool(pc.any(_are_padded(text)).as_py() and pc.all(pc.ascii_is_decimal(text)).as_py())


def _are_padded(text: Any) -> Any:
    return pc.and_(pc.starts_with(text, "0"), pc.greater(pc.binary_length(text), 1))


def _are_codes(text: Any, values: Any) -> bool:
    """Whether a column that partly reads as numbers or dates is categories, not values with mistakes."""
    strays = text.filter(pc.and_(values.is_null(), text.is_valid()))
    if _has_leading_zeros(text.filter(values.is_valid()) if len(strays) else text):
        return True
    if not len(strays):
        return False
    n_words, n_values = pc.count_distinct(strays).as_py(), pc.count_distinct(values).as_py()
    if n_values <= 10:  # such as 1, 2, 3, more
        return len(strays) >= filled(values) or len(strays) > max(n_words, 0.02 * filled(text))
    return bool(n_words > 3 and len(strays) > 0.1 * filled(text))
