"""Column types that NumPy has no match for."""

from typing import Any

import narwhals.stable.v2 as nw

_TOO_WIDE = (nw.Int128, nw.UInt128)


def suits_numpy(dtype: Any) -> bool:
    """Whether a column of this type converts straight to an array of numbers."""
    return bool(dtype.is_float() or (dtype.is_integer() and dtype not in _TOO_WIDE))


def plainly_typed(series: nw.Series[Any]) -> nw.Series[Any]:
    """pandas periods as the moments at which they start, and 128-bit integers as floats."""
    if series.dtype in _TOO_WIDE:
        return series.cast(nw.Float64)
    if series.implementation.is_pandas() and str(series.to_native().dtype).startswith("period["):
        return nw.from_native(series.to_native().dt.start_time, series_only=True)
    return series
