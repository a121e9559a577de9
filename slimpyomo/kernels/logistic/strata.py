"""The logistic loss with a free intercept for each stratum.

The intercepts are fitted inside every scan, so a fit sees a loss of the coefficients alone, which is convex too.
Each stratum's plane is level along its intercept, and so lies below its loss at any intercept.
"""

import numpy as np

from slimpyomo.kernels.arithmetic import accumulate, clip, dot, fill, log
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.compile import inner, kernel, simd
from slimpyomo.kernels.logistic.loss import entropy_and_slopes, fill_curvature, loss_and_slopes
from slimpyomo.kernels.logistic.strips import Strips, add_row, fill_sums, fill_totals
from slimpyomo.kernels.tree.trials import Trials, end_of_stratum

_POSITIVE, _NEGATIVE, _LOG_ODDS, _SLOPE, _CURVATURE, _WORK_ROWS = range(6)
_MOST_STEPS, _CLOSE_ENOUGH = 100, 0.01
_SPARSE_SHARE = 0.15  # of the rows. A stratum with fewer is summed trial by trial.


@simd
def _sum(values: Floats) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total


@simd
def _shift(values: Floats, by: float) -> None:
    for i in range(len(values)):
        values[i] += by


@inner
def _gather(trials: Trials, totals: Floats, work: Floats) -> None:
    for i in range(len(trials)):
        trial = trials[i]
        work[_POSITIVE, i], work[_NEGATIVE, i] = trial["positive"], trial["negative"]
        work[_LOG_ODDS, i] = totals[trial["row"]]


@inner
def _fit_intercept(work: Floats, residuals: Floats, level: Floats) -> float:
    """Return the height at zero of a plane that all but touches the loss at the best intercept, and fill its slopes.

    `level` keeps the mean log-odds, as the next scan's start. A last step d is taken by moving each risk q to
    r = q + q (1 - q) d, which costs KL(r || q): at most q (1 - q) d^2 (1/3 + 1 / (6 (1 - |d|))), for |d| < 1.
    """
    count = len(residuals)
    positive, negative, log_odds = work[_POSITIVE, :count], work[_NEGATIVE, :count], work[_LOG_ODDS, :count]
    slopes, curvature, events, others = work[_SLOPE, :count], work[_CURVATURE, :count], _sum(positive), _sum(negative)
    level[0] = level[0] if abs(level[0]) < 1e4 else log(events / others)
    step, low, high = level[0] - (dot(positive, log_odds) + dot(negative, log_odds)) / (events + others), -1e5, 1e5
    loss, total_curvature, reach = 0.0, 0.0, 2.0
    for _ in range(_MOST_STEPS):
        _shift(log_odds, step)
        loss = loss_and_slopes(positive, negative, 1.0, log_odds, slopes, residuals)
        fill_curvature(positive, negative, residuals, 0.0, curvature)
        slope, total_curvature = _sum(slopes), _sum(curvature)
        step = -slope / total_curvature
        if abs(step) < _CLOSE_ENOUGH or abs(slope) < 1e-15:
            break
        low, high = (low, level[0]) if slope > 0 else (level[0], high)
        step, reach = clip(step, -reach, reach), 2.0 * reach
        step = step if low < level[0] + step < high else (low + high) / 2 - level[0]
        level[0] += step
    step = step if abs(step) < _CLOSE_ENOUGH else 0.0
    level[0] += step
    height = loss - dot(slopes, log_odds) - step * dot(curvature, log_odds)
    accumulate(slopes, step, curvature)
    return height - total_curvature * step * step * (1 / 3 + 1 / (6 * (1.0 - abs(step))))


@inner
def _follow_step(work: Floats, residuals: Floats) -> float:
    """Return the height of the plane after a step in the totals, with the step in the intercept that goes with it."""
    count = len(residuals)
    positive, negative, steps = work[_POSITIVE, :count], work[_NEGATIVE, :count], work[_LOG_ODDS, :count]
    slopes, curvature = work[_SLOPE, :count], work[_CURVATURE, :count]
    fill_curvature(positive, negative, residuals, 0.0, curvature)
    slope = dot(curvature, steps)
    for i in range(count):
        slope += (negative[i] if residuals[i] > 0 else -positive[i]) - (positive[i] + negative[i]) * residuals[i]
    _shift(steps, -slope / _sum(curvature))
    return entropy_and_slopes(positive, negative, steps, slopes, residuals)


@inner
def _add_level_plane(trials: Trials, work: Floats, height: float, by_row: Floats) -> float:
    """Add a plane's slopes to its rows, and return its height, once any slope along the intercept is cancelled.

    A positive's loss is at least minus its log-odds, and a negative's at least plus. Summed over a class, that is a
    plane below the loss too, and so is any mean of two such planes.
    """
    slope = _sum(work[_SLOPE, : len(trials)])
    weights = work[_POSITIVE if slope > 0 else _NEGATIVE, : len(trials)]
    total_weight = _sum(weights)
    share, each = total_weight / (total_weight + abs(slope)), slope / total_weight
    for i in range(len(trials)):
        by_row[trials[i]["row"]] += share * (work[_SLOPE, i] - each * weights[i])
    return share * height


@kernel
def scan_strata(
    strips: Strips,
    coefficients: Floats,
    wanted: Floats,
    residuals: Floats,
    levels: Floats,
    slopes: Floats,
    is_step: bool,
) -> float:
    """Return the height at zero of a plane below the loss, and fill its slopes, as `scan_rows` does for a step.

    Unless `is_step`, it is the tangent at the coefficients. A stratum with one class has no loss, and no plane.
    """
    rows, trials, height, begin = len(strips.positive), strips.trials, 0.0, 0
    work = np.empty((_WORK_ROWS + 2, rows))
    totals, by_row = work[_WORK_ROWS], work[_WORK_ROWS + 1]
    fill_totals(strips, coefficients, totals)
    fill(by_row, 0.0)
    while begin < len(trials):
        end = end_of_stratum(trials, begin)
        own, own_residuals, level = trials[begin:end], residuals[begin:end], levels[trials[begin]["stratum"] :]
        _gather(own, totals, work)
        if _sum(work[_POSITIVE, : len(own)]) > 0 and _sum(work[_NEGATIVE, : len(own)]) > 0:
            own_height = _follow_step(work, own_residuals) if is_step else _fit_intercept(work, own_residuals, level)
            height += _add_level_plane(own, work, own_height, by_row)
        else:
            fill(own_residuals, 0.0)
        begin = end
    fill_sums(strips, wanted, by_row, slopes)
    slopes[-1] = 0.0
    return height


@inner
def _curvature_of(trials: Trials, residuals: Floats, i: int, damping: float) -> float:
    weight, residual = trials[i]["positive"] + trials[i]["negative"], abs(residuals[i])
    return float(weight * (residual * (1.0 - residual) + damping))


@inner
def fill_row_curvature(trials: Trials, residuals: Floats, damping: float, by_row: Floats) -> None:
    fill(by_row, 0.0)
    for i in range(len(trials)):
        by_row[trials[i]["row"]] += _curvature_of(trials, residuals, i, damping)


@inner
def _curved_sums(
    strips: Strips, trials: Trials, residuals: Floats, damping: float, wanted: Floats, work: Floats, sums: Floats
) -> None:
    """Sum each wanted column over one stratum, weighted by the curvature."""
    if len(trials) >= _SPARSE_SHARE * len(work):
        fill_row_curvature(trials, residuals, damping, work)
        fill_sums(strips, wanted, work, sums)
        return
    fill(sums, 0.0)
    for i in range(len(trials)):
        add_row(strips, trials[i]["row"], _curvature_of(trials, residuals, i, damping), sums)
    for a in range(len(sums)):
        sums[a] = sums[a] if wanted[a] != 0 else 0.0


@kernel
def eliminate_intercepts(strips: Strips, wanted: Floats, residuals: Floats, damping: float, hessian: Floats) -> None:
    """Take from the Hessian what the intercepts absorb. Their own block is diagonal, so they go one at a time."""
    trials, size, begin = strips.trials, len(hessian), 0
    work, sums, before = np.empty(len(strips.positive)), np.empty(size), np.empty(size)
    for a in range(size):
        before[a] = hessian[a, a]
    while begin < len(trials):
        end = end_of_stratum(trials, begin)
        _curved_sums(strips, trials[begin:end], residuals[begin:end], damping, wanted, work, sums)
        for a in range(size - 1):
            if sums[a] != 0 and sums[-1] > 0:
                accumulate(hessian[a], -sums[a] / sums[-1], sums)
        begin = end
    for a in range(size):  # a feature that is constant within strata is left with nothing but rounding
        hessian[a, a] = (hessian[a, a] if hessian[a, a] > 0 else 0.0) + 1e-12 * before[a]
        hessian[a, -1] = hessian[-1, a] = 0.0
