"""One column of the user's table, whatever library holds it: its kind, its numbers or its categories."""

import datetime
import itertools
import math
import numbers
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import narwhals.stable.v2 as nw
import numpy as np

from upweight.data.frame_types import plainly_typed
from upweight.data.limits import MOST_CATEGORIES

_FEW_CATEGORIES = 32
_FEW_WORDS = 3
_NUMERAL = re.compile(r"\s*[-+]?(?!0\d)(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?\s*")  # 007 is a code
NUMBER, DATE, CATEGORY = KINDS = ("number", "date", "category")


class Column(Protocol):
    def kind(self) -> str | None:
        """None if every value is missing and the type says nothing."""

    def is_declared_categorical(self) -> bool:
        """Whether its type is one for categories, rather than for any text."""

    def numbers(self) -> np.ndarray:
        """Floats, with NaN for missing. Dates are seconds since 1970 UTC; durations are seconds."""

    def factorize(self) -> tuple[np.ndarray, Sequence[Any]]:
        """Each row's position among some distinct values. Position -1 is missing."""


def is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ in ("NAType", "NaTType") or bool(value != value)


def category_name(value: Any) -> str | None:
    """Categories are matched as text, so that 1, 1.0 and "1" agree however a column happens to be typed."""
    if is_missing(value):
        return None
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def count_categories(positions: np.ndarray, distinct: Sequence[Any]) -> Counter[str]:
    """The rows of each category, from what `factorize` gives."""
    counts: Counter[str] = Counter()
    for value, n_rows in zip(
        distinct, np.bincount(positions + 1, minlength=len(distinct) + 1)[1:].tolist(), strict=True
    ):
        if (name := category_name(value)) is not None:
            counts[name] += n_rows
    return counts


def choose_categories(counts: Mapping[str, int], *, asked: bool) -> tuple[str, ...]:
    """A column's categories. Among many, one that occurs once counts as missing, like one never seen:
    else a single split on names or identifiers would fit every label, and end the boosting.

    A column that the user `asked` for by name keeps them all.
    """
    fewest_rows = 1 if asked or len(counts) <= _FEW_CATEGORIES else 2
    names = [name for name, n_rows in counts.items() if n_rows >= fewest_rows]
    if len(names) > MOST_CATEGORIES:
        raise ValueError(f"it has {len(names):,} categories, and the limit is {MOST_CATEGORIES:,}")
    return tuple(sorted(names))


def spells_numbers(counts: Mapping[str, int]) -> bool:
    """Whether text is really a measurement, as when one blank cell made pandas read a column as text.

    As categories, its values would lose their order, and most would count as missing. Whole numbers that
    recur, such as postcodes, stay categories. A stray word or two counts too, and is refused when read.
    """
    if len(counts) <= _FEW_CATEGORIES:
        return False
    words = (name for name in counts if not _NUMERAL.fullmatch(name))
    if len(list(itertools.islice(words, _FEW_WORDS + 1))) > _FEW_WORDS:
        return False
    return 2 * len(counts) > sum(counts.values()) or 2 * sum("." in name for name in counts) > len(counts)


def _seconds(values: np.ndarray) -> np.ndarray:
    elapsed = values - np.datetime64(0, "s") if values.dtype.kind == "M" else values
    return np.asarray(elapsed / np.timedelta64(1, "s"))


def _read_number(text: str) -> float:
    try:
        return float(text.strip() or "nan")
    except ValueError:
        raise ValueError(f"{text[:60]!r} is not a number. If it marks a gap, replace it with NaN") from None


def _as_float(value: Any) -> float:
    if is_missing(value):
        return math.nan
    if isinstance(value, str):
        return _read_number(str(value))
    if isinstance(value, datetime.datetime):
        return value.replace(tzinfo=value.tzinfo or datetime.UTC).timestamp()
    if isinstance(value, datetime.date):
        return 86_400.0 * (value - datetime.date(1970, 1, 1)).days
    if isinstance(value, datetime.time):
        return 3600 * value.hour + 60 * value.minute + value.second + value.microsecond / 1e6
    return value.total_seconds() if isinstance(value, datetime.timedelta) else float(value)


class ArrayColumn:
    def __init__(self, values: np.ndarray) -> None:
        self._values = values

    def kind(self) -> str | None:
        if self._values.dtype.kind != "O":
            return {"M": DATE, "U": CATEGORY, "S": CATEGORY, "T": CATEGORY}.get(
                self._values.dtype.kind, NUMBER
            )
        types = {type(value) for value in self._values if not is_missing(value)}
        if any(issubclass(each, datetime.date) for each in types):
            return DATE if all(issubclass(each, datetime.date) for each in types) else CATEGORY
        if any(issubclass(each, str | bytes) for each in types):
            return CATEGORY
        return NUMBER if types else None

    def is_declared_categorical(self) -> bool:
        return False

    def numbers(self) -> np.ndarray:
        values = self._values
        if values.dtype.kind in "mM":
            return _seconds(values)
        if values.dtype.kind == "c" or (values.size and isinstance(values.flat[0], complex)):
            raise ValueError("Complex data not supported")
        if values.dtype.kind in "OUT":
            return np.fromiter(map(_as_float, values), float, len(values))
        return values if values.dtype.kind in "biuf" else values.astype(float)

    def factorize(self) -> tuple[np.ndarray, Sequence[Any]]:
        if self._values.dtype.kind != "O":
            distinct, positions = np.unique(self._values, return_inverse=True)
            return positions, distinct.tolist()
        seen: dict[Any, int] = {}
        return np.fromiter((seen.setdefault(value, len(seen)) for value in self._values), np.intp), list(seen)


class FrameColumn:
    def __init__(self, series: nw.Series[Any]) -> None:
        self._series = plainly_typed(series)
        self._dtype = self._series.dtype

    def kind(self) -> str | None:
        if self._dtype.is_nested():
            raise TypeError(f"it holds {self._dtype} values, and a cell must hold one number, date or text")
        if self._dtype in (nw.Date, nw.Datetime):
            return DATE
        if self._dtype.is_numeric() or self._dtype in (nw.Boolean, nw.Duration, nw.Time):
            return NUMBER
        return CATEGORY if self._dtype in (nw.String, nw.Categorical, nw.Enum) else self._plain().kind()

    def is_declared_categorical(self) -> bool:
        return self._dtype in (nw.Categorical, nw.Enum)

    def numbers(self) -> np.ndarray:
        series = self._series
        if self._dtype == nw.Datetime and self._dtype.time_zone:  # type: ignore[attr-defined]
            series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        elif self._dtype == nw.Decimal or (self._dtype == nw.Boolean and series.null_count()):
            series = series.cast(nw.Float64)
        return ArrayColumn(without_dictionary(series).to_numpy()).numbers()

    def factorize(self) -> tuple[np.ndarray, Sequence[Any]]:
        if self._series.implementation.is_pandas_like():
            positions, distinct = self._series.to_native().factorize()
            return positions, distinct.tolist()
        if self.kind() != CATEGORY or self._dtype == nw.Object:
            return self._plain().factorize()
        text = self._series.cast(nw.String)
        distinct = text.drop_nulls().unique().to_list()
        if not distinct:
            return np.full(len(text), -1), distinct
        positions = text.replace_strict(
            distinct, list(range(len(distinct))), default=-1, return_dtype=nw.Int64
        )
        return positions.fill_null(-1).to_numpy(), distinct

    def _plain(self) -> ArrayColumn:
        return ArrayColumn(without_dictionary(self._series).to_numpy())


def without_dictionary(series: nw.Series[Any]) -> nw.Series[Any]:
    """Arrow fills the gaps of a dictionary column with some category when it converts it to NumPy."""
    if not (series.implementation.is_pyarrow() and series.dtype == nw.Categorical):
        return series
    column = series.to_native()
    return nw.from_native(column.cast(column.type.value_type), series_only=True).alias(series.name)


def is_position(value: Any) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool | np.bool_)
