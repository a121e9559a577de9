"""Vector arithmetic, with an exp and a log that LLVM can vectorize, unlike those of the C library."""

import numpy as np

from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.compile import inner, simd

_LOG_2 = 0.6931471805599453
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD


@inner
def decay(x: float) -> float:
    """Return exp(-x) for x >= 0, within 1e-14: a Taylor series at x / 64, squared six times."""
    t = (x if x < 40.0 else 40.0) * (-1.0 / 64.0)
    u = t * t
    even = 1 / 720 + u * (1 / 40320 + u * (1 / 3628800 + u * (1 / 479001600)))
    odd = 1 / 5040 + u * (1 / 362880 + u * (1 / 39916800))
    y = 1.0 + t * (1.0 + u * (1 / 6 + u * (1 / 120 + u * odd))) + u * (1 / 2 + u * (1 / 24 + u * even))
    y *= y
    y *= y
    y *= y
    y *= y
    y *= y
    return y * y


@inner
def log(x: float) -> float:
    """Return log(x) for a normal x > 0, within rounding: the exponent, plus a series in the mantissa."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _SQRT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    z = (mantissa - 1.0) / (mantissa + 1.0)
    u = z * z
    tail = 1 / 9 + u * (1 / 11 + u * (1 / 13 + u * (1 / 15 + u * (1 / 17))))
    series = 1.0 + u * (1 / 3 + u * (1 / 5 + u * (1 / 7 + u * tail)))
    return float(np.int32(exponent) * _LOG_2 + 2.0 * z * series)


@simd
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@simd
def add_multiple(out: Floats, base: Floats, factor: float, column: Floats) -> None:
    """Set out = base + factor * column."""
    for i in range(len(out)):
        out[i] = base[i] + factor * column[i]


@simd
def accumulate(out: Floats, factor: float, column: Floats) -> None:
    """Add factor * column to out."""
    for i in range(len(out)):
        out[i] += factor * column[i]


@simd
def multiply(out: Floats, a: Floats, b: Floats) -> None:
    for i in range(len(a)):
        out[i] = a[i] * b[i]


@simd
def fill(out: Floats, value: float) -> None:
    for i in range(len(out)):
        out[i] = value


@simd
def copy(out: Floats, values: Floats) -> None:
    for i in range(len(out)):
        out[i] = values[i]


@inner
def clip(x: float, low: float, high: float) -> float:
    return low if x < low else high if x > high else x
