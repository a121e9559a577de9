"""A convex quadratic program in scale * points, by active set. It supplies Newton steps, and never a bound.

The points lie in a box and the scale in a range, so their product lies in a polytope: a box if the scale is
fixed, and otherwise a cone over one.
"""

import numpy as np

from slimpyomo.kernels.arithmetic import accumulate, clip, dot, fill
from slimpyomo.kernels.arrays import Flags, Floats, Ints
from slimpyomo.kernels.cholesky import JITTER, factorize, solve_factored
from slimpyomo.kernels.compile import inner, kernel, variable
from slimpyomo.kernels.tree.propagation import HIGH, LOW


@inner
def _add_response(factor: Floats, loose: Ints, slope: Floats, packed: Floats, move: Floats) -> None:
    """Write into `move` how far the loose variables go to cancel a slope."""
    for a in range(len(loose)):
        packed[a] = -slope[loose[a]]
    solve_factored(factor, packed[: len(loose)])
    for a in range(len(loose)):
        move[loose[a]] = packed[a]


@inner
def _best_growth(hessian: Floats, factor: Floats, loose: Ints, slope: Floats, points: Floats, work: Floats) -> float:
    """Return the best change of the scale. work[0] gets the move that goes with a unit of it.

    The points that are held at a bound stay, so their coefficients grow, and the loose ones respond.
    """
    along, slope_change = work[0], work[1]
    for v in range(len(points)):
        along[v], slope_change[v] = points[v], 0.0
    for v in loose:
        along[v] = 0.0
    for v in range(len(points)):
        if along[v] != 0:
            accumulate(slope_change, along[v], hessian[v])
    alone = dot(along, slope_change)
    _add_response(factor, loose, slope_change, work[2], along)
    return -dot(along, slope) / (abs(dot(along, slope_change)) + JITTER * alone + 1e-30)


@inner
def _first_blocked(
    loose: Ints, move: Floats, growth: float, scale: float, points: Floats, box: Floats
) -> tuple[int, int, float]:
    """Return the position in `loose` that meets a bound first (or -1), which bound, and the share that fits."""
    blocked, side, share = -1, LOW, 1.0
    for a in range(len(loose)):
        v = loose[a]
        for bound in range(2):
            sign = 1.0 if bound == HIGH else -1.0
            room, speed = sign * scale * (box[bound, v] - points[v]), sign * (move[v] - growth * box[bound, v])
            if room < share * speed:
                blocked, side, share = a, bound, room / speed
    return blocked, side, share


@inner
def _most_held_back(hessian: Floats, slope: Floats, points: Floats, box: Floats) -> int:
    """Return the variable at a bound that gains most from leaving it, or -1."""
    best, best_gain = -1, 1e-18
    for v in range(len(points)):
        leaves = points[v] == box[LOW if slope[v] < 0 else HIGH, v]
        gain = slope[v] * slope[v] / (hessian[v, v] + 1e-30)
        if leaves and box[LOW, v] < box[HIGH, v] and gain > best_gain:
            best, best_gain = v, gain
    return best


@inner
def can_descend(slope: Floats, points: Floats, box: Floats, v: int) -> bool:
    """Say whether a point is anything but held against a bound by its slope."""
    return bool(points[v] < box[HIGH, v] if slope[v] < 0 else points[v] > box[LOW, v])


@kernel
def minimize_quadratic(
    hessian: Floats, slope: Floats, points: Floats, scale: float, box: Floats, least: float, most: float, halt: Flags
) -> float:
    """Descend from `points`, where the gradient is `slope`, and update both. Return the new scale."""
    size = len(points)
    factor, work = np.empty((size, size)), np.empty((4, size))
    loose, count, move = np.empty(size + 1, np.int64), variable(0), work[3]
    for v in range(size):
        loose[count] = v
        count += box[LOW, v] < points[v] < box[HIGH, v]
    for v in range(size):  # those likely to be blocked go last, where the factor is cheap to redo
        loose[count] = v
        count += can_descend(slope, points, box, v) and not box[LOW, v] < points[v] < box[HIGH, v]
    factored = variable(0)  # rows of the factor that still hold
    for _ in range(3 * size + 3):
        if halt[0]:
            break
        factorize(hessian, loose[:count], factor, factored)
        fill(move, 0.0)
        _add_response(factor, loose[:count], slope, work[2], move)
        growth = 0.0
        if least < most:
            growth = clip(
                _best_growth(hessian, factor, loose[:count], slope, points, work), least - scale, most - scale
            )
            accumulate(move, growth, work[0])
        blocked, side, share = _first_blocked(loose[:count], move, growth, scale, points, box)
        before, scale = scale, clip(scale + share * growth, least, most)
        for v in loose[:count]:
            points[v] = clip((before * points[v] + share * move[v]) / scale, box[LOW, v], box[HIGH, v])
        for v in range(size):
            if move[v] != 0 and share > 0:
                accumulate(slope, share * move[v], hessian[v])
        if blocked >= 0:
            points[loose[blocked]] = box[side, loose[blocked]]
            count, factored = count - 1, blocked
            for a in range(blocked, count):
                loose[a] = loose[a + 1]
            continue
        for v in loose[:count]:
            slope[v] = 0.0
        loose[count] = _most_held_back(hessian, slope, points, box)
        if loose[count] < 0:
            break
        count, factored = count + 1, count
    return scale
