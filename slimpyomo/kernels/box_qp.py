"""A convex quadratic program over a box, by active set. It supplies Newton steps, and never a bound."""

import numpy as np

from slimpyomo.kernels.arithmetic import accumulate, dot
from slimpyomo.kernels.jit import Floats, Ints, inner, kernel, variable

_RIDGE = 1e-10


@inner
def factorize(hessian: Floats, loose: Ints, factor: Floats) -> None:
    """Write the Cholesky factor of the Hessian on the `loose` variables; a ridge covers collinear ones."""
    for a in range(len(loose)):
        for b in range(a):
            overlap = dot(factor[a, :b], factor[b, :b])
            factor[a, b] = (hessian[loose[a], loose[b]] - overlap) / factor[b, b]
        diagonal = hessian[loose[a], loose[a]]
        pivot = diagonal - dot(factor[a, :a], factor[a, :a])
        factor[a, a] = np.sqrt((pivot if pivot > 0 else 0.0) + _RIDGE * diagonal + 1e-30)


@inner
def solve_lower(factor: Floats, x: Floats) -> None:
    for a in range(len(x)):
        x[a] = (x[a] - dot(factor[a, :a], x[:a])) / factor[a, a]


@inner
def _solve_upper(factor: Floats, x: Floats) -> None:
    for a in range(len(x) - 1, -1, -1):
        x[a] /= factor[a, a]
        accumulate(x[:a], -x[a], factor[a, :a])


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
    for v in range(size):
        step[v], slope[v] = 0.0, gradient[v]
        if high[v] > 0 if gradient[v] < 0 else low[v] < 0:
            loose[count] = v
            count += 1
    for _ in range(3 * size + 3):
        factorize(hessian, loose[:count], factor)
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
            count -= 1
            loose[blocked] = loose[count]
            continue
        for a in range(count):
            slope[loose[a]] = 0.0
        loose[count] = _most_held_back(hessian, slope, step, low, high)
        if loose[count] < 0:
            return
        count += 1
