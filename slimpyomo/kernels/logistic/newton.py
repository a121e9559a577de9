"""The least logistic loss over a box of real points, by Newton steps. Each scan of the rows gives a bound."""

import numpy as np

from slimpyomo.kernels.arithmetic import accumulate, clip, copy, dot
from slimpyomo.kernels.arrays import Flags, Floats
from slimpyomo.kernels.compile import entry, inner, kernel, shared, variable
from slimpyomo.kernels.logistic.box_qp import can_descend, minimize_quadratic
from slimpyomo.kernels.logistic.fit import (
    BASE,
    BOUND,
    DISTANCE,
    GAP,
    GRADIENT,
    LEVEL,
    LEVELS,
    LOSS,
    PREDICTED,
    SHARES,
    SLOPE,
    SLOPES,
    SLOTS,
    START,
    STEP,
    STEPS,
    TARGET,
    WORK,
    Fit,
    Goal,
    Scales,
    enter_box,
    is_free,
    new_fit,
)
from slimpyomo.kernels.logistic.hessian import fill_hessian
from slimpyomo.kernels.logistic.loss import fill_curvature, scan_rows
from slimpyomo.kernels.logistic.perspective import gap_of_shares, share_slots
from slimpyomo.kernels.logistic.planes import take_planes
from slimpyomo.kernels.logistic.strata import eliminate_intercepts, fill_row_curvature, scan_strata
from slimpyomo.kernels.logistic.strips import Strips, hessian_work, scan_work, solve_work
from slimpyomo.kernels.tree.propagation import HIGH, LOW

MOST_STEPS = 80.0
_MOST_SHARINGS = 4  # for one model. A child goes on from its parent's shares.
_SHORTEST, _ABSURD_LOSS, _FIRST_DAMPING = 1e-9, 0.7, 0.003
# As shares of the loss: the distances up to which an inherited model is trusted, and a step's plane is worth a scan.
_INHERITED_REACH, _PLANE_REACH = 0.03, 0.1


@inner
def _fill_step(v: Floats) -> float:
    """Write how the coefficients change from the base to the target, and return the loss's slope along that."""
    for a in range(v.shape[1] - 1):
        v[STEP, a] = v[TARGET, -1] * v[TARGET, a] - v[BASE, -1] * v[BASE, a]
    return dot(v[STEP, :-1], v[GRADIENT])


@inner
def _scan(fit: Fit, strips: Strips, scales: Scales, is_step: bool) -> None:
    """Scan the rows at the base, or for the step to the target, and take the plane that this gives.

    A point that the box holds at zero adds nothing to a plane, so its slope is not computed.
    """
    v, count = fit.vectors, 0
    slopes, step, wanted = v[SLOPES if is_step else GRADIENT, :-1], v[STEP, :-1], v[LEVEL, :-1]
    for a in range(len(slopes)):
        wanted[a] = v[LOW, a] != 0 or v[HIGH, a] != 0 or a == len(slopes) - 1
        count += wanted[a] > 0
        step[a] = step[a] if is_step else v[BASE, -1] * v[BASE, a]
    if len(strips.trials):
        height = scan_strata(strips, step, wanted, fit.residuals, fit.figures[LEVELS:], slopes, is_step)
    else:
        height = scan_rows(strips, step, wanted, fit.residuals, slopes, is_step) - (
            0.0 if is_step else dot(slopes, step)
        )
    if not is_step:
        fit.figures[LOSS] = height + dot(slopes, step)
    take_planes(fit, scales, strips.class_sums, height, slopes)
    if not is_step and scales.ridge > 0:
        for a in range(len(slopes) - 1):
            pull = scales.ridge / v[SHARES, a] * step[a]
            fit.figures[LOSS] += 0.5 * pull * step[a]
            slopes[a] += pull
    fit.figures[WORK] += scan_work(len(strips.positive), len(strips.trials), count * strips.effort)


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
    base, start, end = v[BASE], v[START], v[TARGET]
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
    moving = v[LEVEL, :-1]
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
        fit.hessian[a, a] += scales.ridge / v[SHARES, a] * moving[a]
    fit.figures[WORK] += hessian_work(len(strips.positive), len(strips.trials), count * strips.effort)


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
    base, target, slope, box = v[BASE], v[TARGET], v[SLOPE, :size], v[SLOPES:]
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
    last = dot(slope, v[STEP])
    fit.figures[PREDICTED], fit.figures[DISTANCE] = fit.figures[LOSS] + (first + last) / 2, abs(last - first) / 2
    fit.figures[WORK] += solve_work(size)
    return outside


@inner
def _predict_with_shares(fit: Fit, scales: Scales, goal: Goal, halt: Flags) -> int:
    """Predict, and share the slots out again, until the gap that the shares leave is small beside the margin."""
    figures, outside = fit.figures, 0
    for _ in range(_MOST_SHARINGS):
        share_slots(fit, scales.ridge)
        outside = _predict(fit, scales, halt)
        if outside < 0 or figures[SLOTS] == 0:
            break
        figures[GAP], margin = gap_of_shares(fit, scales.ridge), goal.ceiling - figures[PREDICTED]
        figures[PREDICTED] -= figures[GAP]
        if figures[GAP] < abs(margin) * (3.0 * goal.accuracy if margin > 0 else 0.7):
            break
    return outside


@inner
def _check_target(fit: Fit, strips: Strips, scales: Scales, goal: Goal) -> bool:
    """Take the plane of the step to the target if that promises a useful bound, and say whether the fit is done."""
    loss, predicted, distance = fit.figures[LOSS] - fit.figures[GAP], fit.figures[PREDICTED], fit.figures[DISTANCE]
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
    if not is_modelled:
        share_slots(fit, scales.ridge)
    while True:
        outside = _predict_with_shares(fit, scales, goal, halt) if is_modelled else -1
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
