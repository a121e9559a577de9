"""A convex quadratic program over a box, by active set. It supplies Newton steps, and never a bound."""

import numpy as np

from slimpyomo.kernels.arithmetic import accumulate
from slimpyomo.kernels.jit import Floats, Ints, inner, kernel, simd, simd_inline, variable

_RIDGE = 1e-10


@simd_inline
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
        row[a] = 1.0 / np.sqrt((pivot if pivot > 0 else 0.0) + _RIDGE * entries[loose[a]] + 1e-30)


@simd
def solve_lower(factor: Floats, x: Floats) -> None:
    for a in range(len(x)):
        x[a] = (x[a] - _overlap(factor[a], x, a)) * factor[a, a]


@simd
def _solve_upper(factor: Floats, x: Floats) -> None:
    for a in range(len(x) - 1, -1, -1):
        x[a] = solved = x[a] * factor[a, a]
        for b in range(a):
            x[b] -= solved * factor[a, b]


@inner
def _first_blocked(loose: Ints, move: Floats, step: Floats, low: Floats, high: Floats) -> tuple[int, float]:
    """Return the position in `loose` whose bound stops the move first (or -1), and the share that fits."""
    blocked, share = -1, 1.0
    for a in range(len(loose)):
        room = (high[loose[a]] if move[a] > 0 else low[loose[a]]) - step[loose[a]]
        if abs(room) < share * abs(move[a]):
            blocked, share = a, abs(room / move[a])
    return blocked, share


@inner
def _most_held_back(hessian: Floats, slope: Floats, step: Floats, low: Floats, high: Floats) -> int:
    """Return the variable at a bound that gains most from leaving it, or -1."""
    best, best_gain = -1, 1e-18
    for v in range(len(step)):
        leaves = step[v] == low[v] if slope[v] < 0 else step[v] == high[v]
        gain = slope[v] * slope[v] / (hessian[v, v] + 1e-30)
        if leaves and low[v] < high[v] and gain > best_gain:
            best, best_gain = v, gain
    return best


@kernel
def box_step(hessian: Floats, gradient: Floats, low: Floats, high: Floats, step: Floats) -> None:
    """Minimize gradient . step + step' hessian step / 2 over low <= step <= high, where low <= 0 <= high."""
    size = len(step)
    factor, slope, move = np.empty((size, size)), np.empty(size), np.empty(size)
    loose, count = np.empty(size + 1, np.int64), variable(0)
    for at_bound in (False, True):  # those likely to be blocked go last, where the factor is cheap to redo
        for v in range(size):
            step[v], slope[v] = 0.0, gradient[v]
            if (low[v] == 0 or high[v] == 0) == at_bound and (high[v] > 0 if gradient[v] < 0 else low[v] < 0):
                loose[count] = v
                count += 1
    factored = variable(0)  # rows of the factor that still hold
    for _ in range(3 * size + 3):
        factorize(hessian, loose[:count], factor, factored)
        for a in range(count):
            move[a] = -slope[loose[a]]
        solve_lower(factor, move[:count])
        _solve_upper(factor, move[:count])
        blocked, share = _first_blocked(loose[:count], move, step, low, high)
        for a in range(count):
            step[loose[a]] += share * move[a]
            accumulate(slope, share * move[a], hessian[loose[a]])
        if blocked >= 0:
            step[loose[blocked]] = high[loose[blocked]] if move[blocked] > 0 else low[loose[blocked]]
            count, factored = count - 1, blocked
            for a in range(blocked, count):
                loose[a] = loose[a + 1]
            continue
        for a in range(count):
            slope[loose[a]] = 0.0
        loose[count] = _most_held_back(hessian, slope, step, low, high)
        if loose[count] < 0:
            return
        count, factored = count + 1, count
