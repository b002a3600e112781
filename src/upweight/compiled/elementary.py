"""exp and log as polynomials. Unlike calls to the C library, a loop over these vectorises."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from upweight.compiled.intrinsics import float_bits
from upweight.compiled.jit import inlined

WIDEST_EXPONENT = 300.0  # sums of squares of exp(±300) neither overflow nor lose precision

_LN2 = math.log(2)
_LN2_HEAD = math.floor(_LN2 * 2**32) / 2**32  # few bits, so that its whole multiples are exact
_LN2_TAIL = 1.9082149292705877e-10
_ROUNDER = 1.5 * 2**52  # adding it leaves the nearest integer in the low bits
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
_ATANH_SERIES = tuple(1 / power for power in range(21, 0, -2))


@intrinsic
def _from_bits(_: Any, bits: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], ir.DoubleType())

    return types.float64(types.int64), build


@intrinsic
def _polynomial(_: Any, x: Any, coefficients: Any) -> Any:
    """Horner's rule, unrolled, from the highest power down."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total = builder.extract_value(args[1], 0)
        for position in range(1, coefficients.count):
            product = builder.fmul(total, args[0], flags=("contract",))
            total = builder.fadd(product, builder.extract_value(args[1], position), flags=("contract",))
        return total

    return types.float64(types.float64, coefficients), build


@inlined
def clip(value: float, limit: float) -> float:
    value = value if value < limit else limit
    return value if value > -limit else -limit


@inlined
def bounded_exp(x: float) -> float:
    """exp(x) = 2^k · exp(x - k ln 2), with x first clipped to ±WIDEST_EXPONENT."""
    x = clip(x, WIDEST_EXPONENT)
    shifted = x * (1 / _LN2) + _ROUNDER
    k = shifted - _ROUNDER
    power_of_two = _from_bits((float_bits(shifted) + 1023) << 52)
    return power_of_two * _polynomial(x - k * _LN2_HEAD - k * _LN2_TAIL, _EXP_SERIES)


@inlined
def log1p_of_share(x: float) -> float:
    """ln(1 + x) = 2 atanh(x / (x + 2)), for x in [0, 1]. Past √2, 1 + x is halved first."""
    halved = x > math.sqrt(2) - 1
    ratio = (x - 1 if halved else x) / (x + (3.0 if halved else 2.0))
    return 2 * ratio * _polynomial(ratio * ratio, _ATANH_SERIES) + (_LN2 if halved else 0.0)


@inlined
def log(x: float) -> float:
    """ln(2^k · m) = k ln 2 + ln m, with m in [1, 2). It is accurate for x of at least 1."""
    k = (float_bits(x) >> 52) - 1023
    return float(np.int32(k)) * _LN2 + log1p_of_share(_from_bits(float_bits(x) - (k << 52)) - 1)
