"""Small linear systems with a positive semi-definite matrix."""

import numpy as np

from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.compile import simd, variable

JITTER = 1e-10  # of the diagonal


@simd
def _overlap(a: Floats, b: Floats, length: int) -> float:
    total = 0.0
    for k in range(length):
        total += a[k] * b[k]
    return total


@simd
def factorize(hessian: Floats, loose: Ints, factor: Floats, first: int) -> None:
    """Write the Cholesky factor of the Hessian on the `loose` variables, from row `first` on.

    Its diagonal is stored inverted. A ridge covers collinear variables.
    """
    for a in range(first, len(loose)):
        row, entries = factor[a], hessian[loose[a]]
        for b in range(a):
            row[b] = (entries[loose[b]] - _overlap(row, factor[b], b)) * factor[b, b]
        pivot = entries[loose[a]] - _overlap(row, row, a)
        row[a] = 1.0 / np.sqrt((pivot if pivot > 0 else 0.0) + JITTER * entries[loose[a]] + 1e-30)


@simd
def solve_lower(factor: Floats, x: Floats, first: int) -> None:
    """Solve in place, for an `x` that is zero before `first`."""
    for a in range(first, len(x)):
        x[a] = (x[a] - _overlap(factor[a, first:], x[first:], a - first)) * factor[a, a]


@simd
def solve_factored(factor: Floats, x: Floats) -> None:
    solve_lower(factor, x, variable(0))
    for a in range(len(x) - 1, -1, -1):
        x[a] = solved = x[a] * factor[a, a]
        for b in range(a):
            x[b] -= solved * factor[a, b]
