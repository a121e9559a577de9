"""Bounds from planes that lie below the logistic loss. They hold whether or not a fit has converged."""

from slimpyomo.kernels.arithmetic import clip, copy
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.compile import inner
from slimpyomo.kernels.logistic.fit import (
    BOUND,
    GAINS,
    IS_CANDIDATE,
    LEVEL,
    NEW_GAINS,
    PLANE,
    TARGET,
    TILTED,
    Fit,
    Scales,
    is_free,
)
from slimpyomo.kernels.logistic.perspective import unclaimed_gains
from slimpyomo.kernels.tree.propagation import HIGH, LOW

_ROUNDING = 1e-12  # off every bound, so that a card just at a limit on the loss is kept


@inner
def _better_scale(v: Floats, scales: Scales, slopes: Floats, scale: float) -> float:
    """Take a Newton step towards the scale at which a plane plus the ridge is least on scale * box."""
    descent = curvature = 0.0
    for a in range(len(slopes) - 1):
        wanted = -slopes[a] / (scales.ridge * scale)
        held = clip(wanted, v[LOW, a], v[HIGH, a])
        if held != wanted:
            descent -= slopes[a] * held
            curvature += scales.ridge * held * held
    return clip(descent / curvature, scales.least, scales.most) if curvature > 0 else scale


@inner
def _add_ridge(v: Floats, scales: Scales, slopes: Floats) -> float:
    """Fill `TILTED` with a plane's slopes plus those of a tangent to the ridge, and return the tangent's height.

    Any tangent lies below the ridge. This one touches it where the sum is least, so nothing is lost by it.
    """
    scale, before, height, steps = v[TARGET, -1], 0.0, 0.0, 0
    while is_free(scales) and scale != before and steps < 8:  # the sum is piecewise quadratic in the scale
        before, steps = scale, steps + 1
        scale = _better_scale(v, scales, slopes, before)
    for a in range(len(slopes) - 1):
        wanted = -slopes[a] / scales.ridge
        touched = clip(wanted, scale * v[LOW, a], scale * v[HIGH, a])
        v[TILTED, a] = 0.0 if touched == wanted else slopes[a] + scales.ridge * touched
        v[NEW_GAINS, a] = 0.5 * scales.ridge * touched * touched
        if v[IS_CANDIDATE, a] > 0 and not is_free(scales):  # what is left of its slope needs a slot too
            v[NEW_GAINS, a], v[TILTED, a] = v[NEW_GAINS, a] - v[TILTED, a] * touched, 0.0
        height -= v[NEW_GAINS, a]
    v[TILTED, len(slopes) - 1] = slopes[-1]
    return height


@inner
def _take_plane(fit: Fit, scales: Scales, height: float, slopes: Floats) -> None:
    """Bound the loss by the least value that a plane below it takes on scale * box, if that is the best bound yet."""
    least = 0.0
    if scales.ridge > 0:
        height += _add_ridge(fit.vectors, scales, slopes)
        height += unclaimed_gains(fit, fit.vectors[NEW_GAINS])
        slopes = fit.vectors[TILTED, :-1]
    for a in range(len(slopes)):
        if slopes[a] != 0:
            least += slopes[a] * fit.vectors[LOW if slopes[a] > 0 else HIGH, a]
    bound = height + least * (scales.least if least > 0 else scales.most) - _ROUNDING
    if bound > fit.figures[BOUND]:
        fit.figures[BOUND] = bound
        copy(fit.vectors[PLANE, :-1], slopes)
        copy(fit.vectors[GAINS], fit.vectors[NEW_GAINS])


@inner
def take_planes(fit: Fit, scales: Scales, class_sums: Floats, height: float, slopes: Floats) -> None:
    """Try a plane as it is, and levelled along the intercept, whose range may be wide or unbounded.

    A positive's loss is at least minus its log-odds, and a negative's at least plus. Summed over a class, that is a
    plane below the loss too, and so is any mean of two such planes.
    """
    _take_plane(fit, scales, height, slopes)
    sums, level = class_sums[0 if slopes[-1] > 0 else 1], fit.vectors[LEVEL, :-1]
    share = sums[-1] / (sums[-1] + abs(slopes[-1]))
    for a in range(len(slopes)):
        level[a] = share * (slopes[a] - slopes[-1] * sums[a] / sums[-1])
    level[-1] = 0.0
    _take_plane(fit, scales, share * height, level)
