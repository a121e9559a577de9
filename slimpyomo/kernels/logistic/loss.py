"""The logistic loss on a view, and the planes that lie below it.

Here a row's residual is its predicted label, 0 or 1, less its risk. Its size is thus the probability of the less likely
class, which stays accurate where the risk is near 1, and its sign is that of the log-odds.
"""

import numpy as np

from slimpyomo.kernels.arithmetic import clip, decay, fill, log
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.compile import kernel, simd
from slimpyomo.kernels.logistic.strips import STRIP, Strips, add_strip_sums, add_strip_totals, finish_sums, start_totals


@simd
def loss_and_slopes(
    positive: Floats, negative: Floats, scale: float, totals: Floats, out: Floats, residuals: Floats
) -> float:
    """Return the loss. Fill `out` with its derivative by each row's log-odds, and `residuals`."""
    loss = 0.0
    for i in range(len(totals)):
        log_odds, weight = scale * totals[i], positive[i] + negative[i]
        odds = decay(abs(log_odds))
        residual = odds / (1.0 + odds)
        misclassified = negative[i] if log_odds > 0 else positive[i]
        loss += weight * log(1.0 + odds) + misclassified * abs(log_odds)
        out[i] = misclassified - weight * residual if log_odds > 0 else weight * residual - misclassified
        residuals[i] = residual if log_odds > 0 else -residual
    return loss


@simd
def entropy_and_slopes(positive: Floats, negative: Floats, steps: Floats, out: Floats, residuals: Floats) -> float:
    """Move each risk by its linear response to a step in log-odds, within [0, 1], and return their entropy.

    For any risk q, log(1 + exp(z)) >= q z + entropy(q). `out` gets the slope of the row's loss by that line.
    """
    entropy = 0.0
    for i in range(len(steps)):
        before, weight = abs(residuals[i]), positive[i] + negative[i]
        residual = clip(before - residuals[i] * (1.0 - before) * steps[i], 1e-300, 1.0 - 1e-15)
        entropy -= weight * (residual * log(residual) + (1.0 - residual) * log(1.0 - residual))
        out[i] = negative[i] - weight * residual if residuals[i] > 0 else weight * residual - positive[i]
    return entropy


@simd
def fill_curvature(positive: Floats, negative: Floats, residuals: Floats, damping: float, curvature: Floats) -> None:
    for i in range(len(curvature)):
        curvature[i] = (positive[i] + negative[i]) * (abs(residuals[i]) * (1.0 - abs(residuals[i])) + damping)


@kernel
def scan_rows(
    strips: Strips, coefficients: Floats, wanted: Floats, residuals: Floats, slopes: Floats, is_step: bool
) -> float:
    """Return the loss at some coefficients, and fill `residuals`, and the gradient where `wanted` is not zero.

    If they are a step from where `residuals` was filled, return instead the height at zero of a plane below the
    loss, and fill its slopes. After a Newton step, that plane is nearly the tangent at the minimum.
    """
    work, value = np.empty((2, len(strips.positive))), 0.0
    start_totals(strips, coefficients, work[0])
    fill(slopes, 0.0)
    for start in range(0, len(strips.positive), STRIP):
        positive, negative = strips.positive[start:], strips.negative[start:]
        totals, by_row = work[0, start : start + STRIP], work[1, start : start + STRIP]
        add_strip_totals(strips, start, coefficients, totals)
        if is_step:
            value += entropy_and_slopes(positive, negative, totals, by_row, residuals[start:])
        else:
            value += loss_and_slopes(positive, negative, 1.0, totals, by_row, residuals[start:])
        add_strip_sums(strips, start, wanted, by_row, slopes)
    finish_sums(strips, wanted, work[1], slopes)
    return value
