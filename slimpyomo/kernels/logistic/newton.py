"""The least logistic loss over a box of real points, and a bound on it that holds whether or not the steps converge.

Log-odds are scale * (total + intercept). The loss is convex in the coefficients, scale * points. Where the scale is
free, so is the intercept. The loss here includes any ridge: half of it times the squares of the other coefficients.
Under strata the intercept has no effect, since each has its own. A guess lists the points, the intercept and the scale.
"""

from typing import NamedTuple

import numpy as np

from slimpyomo.kernels.arithmetic import accumulate, clip, copy, dot, fill
from slimpyomo.kernels.arrays import Flags, Floats, Ints
from slimpyomo.kernels.compile import entry, inner, kernel, shared, variable
from slimpyomo.kernels.logistic.box_qp import can_descend, minimize_quadratic
from slimpyomo.kernels.logistic.loss import fill_curvature, fill_hessian, scan_rows
from slimpyomo.kernels.logistic.strata import eliminate_intercepts, fill_row_curvature, scan_strata
from slimpyomo.kernels.logistic.strips import Strips, hessian_work, scan_work
from slimpyomo.kernels.tree.propagation import HIGH, LOW

MOST_STEPS = 80.0
_ROUNDING = 1e-12  # off every bound, so that a card just at a limit on the loss is kept
_SHORTEST, _ABSURD_LOSS, _FIRST_DAMPING = 1e-9, 0.7, 0.003
# As shares of the loss: the distances up to which an inherited model is trusted, and a step's plane is worth a scan.
_INHERITED_REACH, _PLANE_REACH = 0.03, 0.1

# The rows of `Fit.vectors`, after LOW and HIGH, which hold the box. All follow the order of the strips' features.
BASE = 2  # a guess at which the loss, the gradient and the Hessian are exact: the quadratic model's centre
GRADIENT = 3
TARGET = 4  # the guess at which the model is least
SLOPE = 5  # the model's gradient there
PLANE = 6  # the slopes of the plane that gave the bound
_STEP, _START, _SLOPES, _LEVEL, _TILTED, _ROWS = range(7, 13)

# The entries of `Fit.figures`
LOSS = 0  # at the base
PREDICTED = 1  # at the target
DISTANCE = 2  # the model's quadratic term between the two
BOUND = 3
WORK = 4  # estimated nanoseconds
STEPS = 5  # since the box was entered
_LEVELS = 6  # from here on, each stratum's mean log-odds


class Scales(NamedTuple):
    least: float
    most: float
    ridge: float = 0.0


class Goal(NamedTuple):
    """A fit ends once its bound reaches the ceiling, or its model is least below the ceiling and can be trusted."""

    ceiling: float
    accuracy: float  # the distance that is trusted, as a share of the margin to the ceiling
    useful_bound: float  # a bound below the ceiling is worth a scan only if the model promises more than this
    steps: float


class Fit(NamedTuple):
    """The state of a fit. Every array makes a kernel slower to compile, so the vectors share one."""

    vectors: Floats
    hessian: Floats  # zero for the points that the model keeps where they are
    residuals: Floats  # at the base
    figures: Floats


@kernel
def new_fit(strips: Strips) -> Fit:
    size, trials = len(strips.features), strips.trials
    figures = np.empty(_LEVELS + (trials[-1]["stratum"] + 1 if len(trials) else 0))
    fill(figures, np.nan)
    figures[WORK] = 1000.0
    residuals = np.empty(len(trials) if len(trials) else len(strips.positive))
    return Fit(np.empty((_ROWS, size + 1)), np.empty((size, size)), residuals, figures)


@inner
def is_free(scales: Scales) -> bool:
    return scales.least < scales.most


@inner
def enter_box(fit: Fit, features: Ints, scales: Scales, box: Floats, guess: Floats) -> None:
    """Take a box and a first target that are indexed by feature."""
    v, last = fit.vectors, len(features) - 1
    for a in range(last + 1):
        v[LOW, a], v[HIGH, a], v[PLANE, a] = box[LOW, features[a]], box[HIGH, features[a]], 0.0
        if a == last and is_free(scales):
            v[LOW, a], v[HIGH, a] = -np.inf, np.inf
        v[TARGET, a] = clip(guess[features[a]], v[LOW, a], v[HIGH, a])
    scale = guess[features[last] + 1]
    v[TARGET, -1] = clip(scale if scale > 0 else 1.0, scales.least, scales.most)
    fit.figures[BOUND] = fit.figures[STEPS] = 0.0


@inner
def note_target(fit: Fit, features: Ints, guess: Floats) -> None:
    """Write the target as a guess that is indexed by feature."""
    fill(guess[: features[-1]], 0.0)
    for a in range(len(features)):
        guess[features[a]] = fit.vectors[TARGET, a]
    guess[features[-1] + 1] = fit.vectors[TARGET, -1]


@inner
def _fill_step(v: Floats) -> float:
    """Write how the coefficients change from the base to the target, and return the loss's slope along that."""
    for a in range(v.shape[1] - 1):
        v[_STEP, a] = v[TARGET, -1] * v[TARGET, a] - v[BASE, -1] * v[BASE, a]
    return dot(v[_STEP, :-1], v[GRADIENT])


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
    """Fill `_TILTED` with a plane's slopes plus those of a tangent to the ridge, and return the tangent's height.

    Any tangent lies below the ridge. This one touches it where the sum is least, so nothing is lost by it.
    """
    scale, before, height, steps = v[TARGET, -1], 0.0, 0.0, 0
    while is_free(scales) and scale != before and steps < 8:  # the sum is piecewise quadratic in the scale
        before, steps = scale, steps + 1
        scale = _better_scale(v, scales, slopes, before)
    for a in range(len(slopes) - 1):
        wanted = -slopes[a] / scales.ridge
        touched = clip(wanted, scale * v[LOW, a], scale * v[HIGH, a])
        v[_TILTED, a] = 0.0 if touched == wanted else slopes[a] + scales.ridge * touched
        height -= 0.5 * scales.ridge * touched * touched
    v[_TILTED, len(slopes) - 1] = slopes[-1]
    return height


@inner
def _take_plane(fit: Fit, scales: Scales, height: float, slopes: Floats) -> None:
    """Bound the loss by the least value that a plane below it takes on scale * box, if that is the best bound yet."""
    least = 0.0
    if scales.ridge > 0:
        height += _add_ridge(fit.vectors, scales, slopes)
        slopes = fit.vectors[_TILTED, :-1]
    for a in range(len(slopes)):
        if slopes[a] != 0:
            least += slopes[a] * fit.vectors[LOW if slopes[a] > 0 else HIGH, a]
    bound = height + least * (scales.least if least > 0 else scales.most) - _ROUNDING
    if bound > fit.figures[BOUND]:
        fit.figures[BOUND] = bound
        copy(fit.vectors[PLANE, :-1], slopes)


@inner
def _take_planes(fit: Fit, scales: Scales, class_sums: Floats, height: float, slopes: Floats) -> None:
    """Try a plane as it is, and levelled along the intercept, whose range may be wide or unbounded.

    A positive's loss is at least minus its log-odds, and a negative's at least plus. Summed over a class, that is a
    plane below the loss too, and so is any mean of two such planes.
    """
    _take_plane(fit, scales, height, slopes)
    sums, level = class_sums[0 if slopes[-1] > 0 else 1], fit.vectors[_LEVEL, :-1]
    share = sums[-1] / (sums[-1] + abs(slopes[-1]))
    for a in range(len(slopes)):
        level[a] = share * (slopes[a] - slopes[-1] * sums[a] / sums[-1])
    level[-1] = 0.0
    _take_plane(fit, scales, share * height, level)


@inner
def _scan(fit: Fit, strips: Strips, scales: Scales, is_step: bool) -> None:
    """Scan the rows at the base, or for the step to the target, and take the plane that this gives.

    A point that the box holds at zero adds nothing to a plane, so its slope is not computed.
    """
    v, count = fit.vectors, 0
    slopes, step, wanted = v[_SLOPES if is_step else GRADIENT, :-1], v[_STEP, :-1], v[_LEVEL, :-1]
    for a in range(len(slopes)):
        wanted[a] = v[LOW, a] != 0 or v[HIGH, a] != 0 or a == len(slopes) - 1
        count += wanted[a] > 0
        step[a] = step[a] if is_step else v[BASE, -1] * v[BASE, a]
    if len(strips.trials):
        height = scan_strata(strips, step, wanted, fit.residuals, fit.figures[_LEVELS:], slopes, is_step)
    else:
        height = scan_rows(strips, step, wanted, fit.residuals, slopes, is_step) - (
            0.0 if is_step else dot(slopes, step)
        )
    if not is_step:
        fit.figures[LOSS] = height + dot(slopes, step)
    _take_planes(fit, scales, strips.class_sums, height, slopes)
    if not is_step and scales.ridge > 0:
        fit.figures[LOSS] += 0.5 * scales.ridge * dot(step[:-1], step)
        accumulate(slopes[:-1], scales.ridge, step)
    fit.figures[WORK] += scan_work(len(strips.positive), len(strips.trials), count * strips.varying)


@inner
def _move_to_target(fit: Fit, strips: Strips, scales: Scales, is_descent: bool) -> float:
    """Make the target the base, or a point short of it, and return the share of the way that was gone.

    A descent goes only as far as lowers the loss. Any other move shrinks towards zero while the loss is absurd.
    """
    v, allowed, descent, length = (
        fit.vectors,
        _ABSURD_LOSS * (strips.class_sums[0, -1] + strips.class_sums[1, -1]),
        0.0,
        1.0,
    )
    base, start, end = v[BASE], v[_START], v[TARGET]
    if is_descent:
        allowed, descent = fit.figures[LOSS] + 1e-13, 1e-4 * _fill_step(v)
    for a in range(len(base) - 1):
        start[a] = base[a] if is_descent else clip(0.0, v[LOW, a], v[HIGH, a])
    start[-1] = base[-1] if is_descent else scales.least
    copy(base, end)
    while True:
        _scan(fit, strips, scales, variable(0) > 0)
        if fit.figures[LOSS] <= allowed + length * descent or length < (_SHORTEST if is_descent else 0.01):
            copy(end, base)
            return length
        length *= 0.25 if length > 0.01 else 0.03
        base[-1] = start[-1] + length * (end[-1] - start[-1])
        for a in range(len(base) - 1):
            base[a] = clip(start[a] + length * end[-1] / base[-1] * (end[a] - start[a]), v[LOW, a], v[HIGH, a])


@kernel
def _fill_hessian(fit: Fit, strips: Strips, scales: Scales, damping: float, halt: Flags) -> None:
    """Leave out the coefficients that will stay: those that are held at a bound, unless the scale moves them."""
    v, count = fit.vectors, 0
    moving = v[_LEVEL, :-1]
    for a in range(len(moving)):
        moving[a] = can_descend(v[GRADIENT], v[BASE], v, a) or (is_free(scales) and v[BASE, a] != 0)
        count += moving[a] > 0
    curvature = np.empty(len(strips.positive))
    if len(strips.trials):
        moving[-1] = 1.0
        fill_row_curvature(strips.trials, fit.residuals, damping, curvature)
    else:
        fill_curvature(strips.positive, strips.negative, fit.residuals, damping, curvature)
    fill_hessian(strips, moving, curvature, fit.hessian, halt)
    if len(strips.trials):
        eliminate_intercepts(strips, moving, fit.residuals, damping, fit.hessian)
    for a in range(len(moving) - 1):
        fit.hessian[a, a] += scales.ridge * moving[a]
    fit.figures[WORK] += hessian_work(len(strips.positive), len(strips.trials), count * strips.varying)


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


@inner
def _predict(fit: Fit, scales: Scales, halt: Flags) -> int:
    """Minimize the model over the box. Return how many points of the base lie outside it, or -1 if one cannot move."""
    v, size, outside = fit.vectors, len(fit.hessian), 0
    base, target, slope, box = v[BASE], v[TARGET], v[SLOPE, :size], v[_SLOPES:]
    for a in range(size):
        stays, is_outside = fit.hessian[a, a] == 0, base[a] < v[LOW, a] or base[a] > v[HIGH, a]
        if stays and is_outside:
            return -1
        box[LOW, a], box[HIGH, a] = base[a] if stays else v[LOW, a], base[a] if stays else v[HIGH, a]
        outside += is_outside
    copy(slope, v[GRADIENT])
    for a in range(size):
        target[a] = clip(base[a], v[LOW, a], v[HIGH, a])
        if target[a] != base[a]:
            accumulate(slope, base[-1] * (target[a] - base[a]), fit.hessian[a])
    target[-1] = minimize_quadratic(fit.hessian, slope, target[:size], base[-1], box, scales.least, scales.most, halt)
    if is_free(scales):
        _shrink_scale(target, v, scales.least)
    first = _fill_step(v)
    last = dot(slope, v[_STEP])
    fit.figures[PREDICTED], fit.figures[DISTANCE] = fit.figures[LOSS] + (first + last) / 2, abs(last - first) / 2
    fit.figures[WORK] += 1500.0 + 15.0 * size * size
    return outside


@inner
def _check_target(fit: Fit, strips: Strips, scales: Scales, goal: Goal) -> bool:
    """Take the plane of the step to the target if that promises a useful bound, and say whether the fit is done."""
    loss, predicted, distance = fit.figures[LOSS], fit.figures[PREDICTED], fit.figures[DISTANCE]
    margin, is_inherited = goal.ceiling - predicted, fit.figures[STEPS] == 0
    most_room = goal.ceiling if goal.ceiling < 1 else loss + 1e-6
    room = clip(margin, -np.inf, _INHERITED_REACH * loss if is_inherited else most_room)
    change = distance if distance > loss - predicted else loss - predicted  # a step that the box stops can be flat
    is_done = change < goal.accuracy * room or (loss - predicted < 1e-16 and not is_inherited)
    may_prune = distance < -10.0 * margin and distance < _PLANE_REACH * loss
    if may_prune or (is_done and predicted > goal.useful_bound):
        _scan(fit, strips, scales, variable(1) > 0)
    return bool(is_done or fit.figures[BOUND] >= goal.ceiling)


@shared
def refine(fit: Fit, strips: Strips, scales: Scales, goal: Goal, is_modelled: bool, halt: Flags) -> None:
    """Take Newton steps until the goal is met: from the model if there is one, and else from the target."""
    damping = 0.0
    while True:
        outside = _predict(fit, scales, halt) if is_modelled else -1
        if (outside >= 0 and _check_target(fit, strips, scales, goal)) or fit.figures[STEPS] >= goal.steps:
            return
        fit.figures[STEPS] += 1
        length = _move_to_target(fit, strips, scales, outside == 0)
        if fit.figures[BOUND] >= goal.ceiling:
            return
        # Rows that are sure and wrong have a slope but no curvature, which throws plain Newton steps far off.
        damping = 2.0 * damping + _FIRST_DAMPING if length < 0.1 else 0.1 * damping if damping > 1e-5 else 0.0
        _fill_hessian(fit, strips, scales, damping, halt)
        if halt[0] or damping > 100:
            return
        is_modelled = True


@entry
def fit_box(
    strips: Strips, scales: Scales, box: Floats, guess: Floats, ceiling: float, accuracy: float, halt: Flags
) -> Fit:
    """Fit from a guess, with a tight bound. Both the box and the guess are indexed by feature."""
    fit = new_fit(strips)
    enter_box(fit, strips.features, scales, box, guess)
    refine(fit, strips, scales, Goal(ceiling, accuracy, -np.inf, MOST_STEPS), variable(0) > 0, halt)
    return fit
