"""The least logistic loss over a box of real points, and a bound on it that holds whether or not the steps converge.

Log-odds are scale * (total + intercept). The loss is convex in the coefficients, scale * points. Where the scale is
free, so is the intercept. A guess lists the points, the intercept and the scale.
"""

from typing import NamedTuple

import numpy as np

from slimpyomo.kernels.arithmetic import accumulate, clip, copy, dot, fill
from slimpyomo.kernels.box_qp import can_descend, minimize_quadratic
from slimpyomo.kernels.jit import Flags, Floats, entry, inner, kernel, variable
from slimpyomo.kernels.logistic import fill_curvature, scan
from slimpyomo.kernels.propagation import HIGH, LOW
from slimpyomo.kernels.strips import Strips, weighted_products

MOST_STEPS = 80
# The entries of `Fit.figures`
LOSS, PREDICTED, DISTANCE, BOUND, WORK, STEPS, FIGURES = range(7)


class Scales(NamedTuple):
    least: float
    most: float
    tune: Floats


class Fit(NamedTuple):
    """A quadratic model of the loss around `base`, and what follows from it for `box`. All is in the view's order."""

    strips: Strips
    box: Floats
    base: Floats  # a guess, at which the loss, the gradient and the Hessian are exact
    gradient: Floats
    hessian: Floats  # zero for the points that the model keeps where they are
    doubts: Floats
    target: Floats  # the guess at which the model is least
    slope: Floats  # the model's gradient there
    plane: Floats  # the slopes of the plane that gave the bound
    figures: (
        Floats  # the loss at the base, the model's at the target, its curvature between them, the bound, nanoseconds
    )


@kernel
def new_fit(strips: Strips) -> Fit:
    size, rows = len(strips.features), len(strips.positive)
    guesses, slopes, figures = np.empty((2, size + 1)), np.empty((3, size)), np.empty(FIGURES)
    figures[WORK] = 1000.0
    box, hessian, doubts = np.empty((2, size)), np.empty((size, size)), np.empty(rows)
    return Fit(strips, box, guesses[0], slopes[0], hessian, doubts, guesses[1], slopes[1], slopes[2], figures)


@inner
def enter_box(fit: Fit, scales: Scales, box: Floats, guess: Floats) -> None:
    """Take a box and a first target that are indexed by feature."""
    features = fit.strips.features
    for a in range(len(features)):
        fit.box[LOW, a], fit.box[HIGH, a] = box[LOW, features[a]], box[HIGH, features[a]]
    if scales.least < scales.most:
        fit.box[LOW, -1], fit.box[HIGH, -1] = -np.inf, np.inf
    for a in range(len(features)):
        fit.target[a], fit.plane[a] = clip(guess[features[a]], fit.box[LOW, a], fit.box[HIGH, a]), 0.0
    scale = guess[features[-1] + 1]
    fit.target[-1] = clip(scale if scale > 0 else 1.0, scales.least, scales.most)
    fit.figures[BOUND] = fit.figures[STEPS] = 0.0


@inner
def note_target(fit: Fit, guess: Floats) -> None:
    """Write the target as a guess that is indexed by feature."""
    features = fit.strips.features
    fill(guess[: features[-1]], 0.0)
    for a in range(len(features)):
        guess[features[a]] = fit.target[a]
    guess[features[-1] + 1] = fit.target[-1]


@inner
def _fill_step(start: Floats, end: Floats, step: Floats) -> None:
    for a in range(len(step)):
        step[a] = end[-1] * end[a] - start[-1] * start[a]


@inner
def _take_plane(fit: Fit, scales: Scales, height: float, slopes: Floats) -> None:
    """Bound the loss by the least value that a plane below it takes on scale * box, if that is the best bound yet."""
    least = 0.0
    for a in range(len(slopes)):
        if slopes[a] != 0:
            least += slopes[a] * fit.box[LOW if slopes[a] > 0 else HIGH, a]
    bound = height + least * (scales.least if least > 0 else scales.most)
    if bound > fit.figures[BOUND]:
        fit.figures[BOUND] = bound
        copy(fit.plane, slopes)


@inner
def _take_planes(fit: Fit, scales: Scales, height: float, slopes: Floats, level: Floats) -> None:
    """Try a plane as it is, and levelled along the intercept, whose range may be wide or endless.

    A positive's loss is at least minus its log-odds, and a negative's at least plus. Summed over a class, that is a
    plane below the loss too, and so is any mean of two such planes.
    """
    _take_plane(fit, scales, height, slopes)
    sums = fit.strips.class_sums[0 if slopes[-1] > 0 else 1]
    share = sums[-1] / (sums[-1] + abs(slopes[-1]))
    for a in range(len(slopes)):
        level[a] = share * (slopes[a] - slopes[-1] * sums[a] / sums[-1])
    level[-1] = 0.0
    _take_plane(fit, scales, share * height, level)


@kernel
def _scan_open(fit: Fit, scales: Scales, coefficients: Floats, slopes: Floats, is_step: bool) -> float:
    """Scan the rows for the points that need not be zero, and take the plane that this gives."""
    size, count = len(slopes), 0
    wanted, level = np.empty(size, np.int64), np.empty(size)
    for a in range(size):
        wanted[count] = a
        count += fit.box[LOW, a] != 0 or fit.box[HIGH, a] != 0 or a == size - 1
    value = scan(fit.strips, coefficients, wanted[:count], fit.doubts, slopes, is_step)
    _take_planes(fit, scales, value if is_step else value - dot(slopes, coefficients), slopes, level)
    fit.figures[WORK] += 300.0 + len(fit.doubts) * (4.0 + 0.3 * count * fit.strips.varying)
    scales.tune[21 if is_step else 20] += 1
    scales.tune[22] += len(fit.doubts)
    return value


@kernel
def _move_to_target(fit: Fit, scales: Scales, is_descent: bool) -> bool:
    """Make the target the base. A descent goes only as far as lowers the loss; False if that is nowhere."""
    size = len(fit.gradient)
    start, coefficients, end = np.empty(size + 1), np.empty(size), fit.target
    copy(start, fit.base)
    _fill_step(start, end, coefficients)
    before, descent, length = fit.figures[LOSS], dot(fit.gradient, coefficients), 1.0
    copy(fit.base, end)
    while True:
        for a in range(size):
            coefficients[a] = fit.base[-1] * fit.base[a]
        fit.figures[LOSS] = _scan_open(fit, scales, coefficients, fit.gradient, variable(0) > 0)
        if not is_descent or fit.figures[LOSS] <= before + 1e-4 * length * descent + 1e-13 or length < 1e-12:
            return length >= 1e-12
        length *= 0.35
        fit.base[-1] = start[-1] + length * (end[-1] - start[-1])
        for a in range(size):
            between = start[a] + length * end[-1] / fit.base[-1] * (end[a] - start[a])
            fit.base[a] = clip(between, fit.box[LOW, a], fit.box[HIGH, a])


@kernel
def _fill_hessian(fit: Fit, scales: Scales, halt: Flags) -> None:
    """Leave out the coefficients that will stay: those that are held at a bound, unless the scale moves them."""
    moving, count, curvature = np.empty(len(fit.gradient), np.int64), 0, np.empty(len(fit.doubts))
    for a in range(len(moving)):
        moving[count] = a
        count += can_descend(fit.gradient, fit.base, fit.box, a) or (scales.least < scales.most and fit.base[a] != 0)
    fill_curvature(fit.strips.positive, fit.strips.negative, fit.doubts, curvature)
    weighted_products(fit.strips, moving[:count], curvature, fit.hessian, halt)
    width = 4.0 + count * fit.strips.varying
    fit.figures[WORK] += 300.0 + len(curvature) * (1.0 + 0.03 * width * width)
    scales.tune[23] += 1
    scales.tune[24] += len(fit.doubts)


@inner
def _shrink_scale(guess: Floats, box: Floats, least: float) -> None:
    """Of the guesses with the same coefficients, take that with the largest points: one is then at its bound."""
    share, last = least / guess[-1], -1
    for a in range(len(guess) - 1):
        if guess[a] / box[HIGH if guess[a] > 0 else LOW, a] > share:
            share, last = guess[a] / box[HIGH if guess[a] > 0 else LOW, a], a
    if last >= 0 and share < 1:
        for a in range(len(guess) - 1):
            guess[a] = clip(guess[a] / share, box[LOW, a], box[HIGH, a])
        guess[last] = box[HIGH if guess[last] > 0 else LOW, last]
        guess[-1] *= share


@kernel
def _predict(fit: Fit, scales: Scales, step: Floats) -> bool:
    """Minimize the model over the box. False if the box excludes a point that the model cannot move."""
    size, target = len(step), fit.target
    box = np.empty((2, size))
    for a in range(size):
        stays = fit.hessian[a, a] == 0
        if stays and not fit.box[LOW, a] <= fit.base[a] <= fit.box[HIGH, a]:
            return False
        for side in range(2):
            box[side, a] = fit.base[a] if stays else fit.box[side, a]
    copy(fit.slope, fit.gradient)
    target[-1] = fit.base[-1]
    for a in range(size):
        target[a] = clip(fit.base[a], box[LOW, a], box[HIGH, a])
        if target[a] != fit.base[a]:
            accumulate(fit.slope, target[-1] * (target[a] - fit.base[a]), fit.hessian[a])
    target[-1] = minimize_quadratic(fit.hessian, fit.slope, target[:size], target[-1], box, scales.least, scales.most)
    if scales.least < scales.most:
        _shrink_scale(target, fit.box, scales.least)
    _fill_step(fit.base, target, step)
    first, last = dot(fit.gradient, step), dot(fit.slope, step)
    fit.figures[PREDICTED] = fit.figures[LOSS] + 0.5 * (first + last)
    fit.figures[DISTANCE] = abs(0.5 * (last - first))
    fit.figures[WORK] += 500.0 + 10.0 * size * size
    scales.tune[25] += 1
    return True


@inner
def _is_base_inside(fit: Fit) -> bool:
    outside = 0
    for a in range(len(fit.gradient)):
        outside += not fit.box[LOW, a] <= fit.base[a] <= fit.box[HIGH, a]
    return outside == 0


@kernel
def refine(
    fit: Fit,
    scales: Scales,
    ceiling: float,
    accuracy: float,
    steps: int,
    is_modelled: bool,
    needs_bound: bool,
    halt: Flags,
) -> None:
    """Take up to so many Newton steps, from the model if there is one, and else from the target.

    It stops once the bound reaches the ceiling, or the model's least value is below the ceiling and so near the
    base that it can be trusted: within `accuracy` times its margin. The bound is then tight only if asked for.
    """
    work, figures = np.empty((2, len(fit.gradient))), fit.figures
    for taken in range(steps + 1):
        is_descent = False
        if is_modelled and _predict(fit, scales, work[0]):
            margin, is_descent = ceiling - figures[PREDICTED], _is_base_inside(fit)
            allowed = accuracy * (margin if margin < 1 else figures[LOSS] + 1e-6)
            is_settled = figures[DISTANCE] < allowed
            is_stalled = is_descent and figures[LOSS] - figures[PREDICTED] < 1e-16 and taken > 0
            if (
                (margin <= 0 and figures[DISTANCE] < scales.tune[0] * -margin)
                or (is_settled and needs_bound)
                or is_stalled
            ):
                _scan_open(fit, scales, work[0], work[1], variable(1) > 0)
            if is_settled or is_stalled or figures[BOUND] >= ceiling:
                return
        if taken == steps:
            return
        figures[STEPS] += 1
        is_modelled = _move_to_target(fit, scales, is_descent)
        copy(fit.target, fit.base)
        if figures[BOUND] >= ceiling:
            return
        _fill_hessian(fit, scales, halt)
        if not is_modelled or halt[0]:
            return


@entry
def fit_box(
    strips: Strips, scales: Scales, box: Floats, guess: Floats, ceiling: float, accuracy: float, halt: Flags
) -> Fit:
    """Fit from a guess, with a tight bound. Both the box and the guess are indexed by feature."""
    fit = new_fit(strips)
    enter_box(fit, scales, box, guess)
    refine(fit, scales, ceiling, accuracy, variable(MOST_STEPS), variable(0) > 0, variable(1) > 0, halt)
    return fit
