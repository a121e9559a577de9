"""The logistic loss on a view, and the planes that lie below it.

A row's doubt is the probability that it gives to the less likely class, negated if that is the positive one.
"""

import numpy as np

from slimpyomo.kernels.arithmetic import clip, decay, fill, log
from slimpyomo.kernels.arrays import Flags, Floats
from slimpyomo.kernels.compile import kernel, simd
from slimpyomo.kernels.logistic.strips import STRIP, Strips, add_strip_products, add_strip_sums, strip_totals


@simd
def loss_and_slopes(
    positive: Floats, negative: Floats, scale: float, totals: Floats, out: Floats, doubts: Floats
) -> float:
    """Return the loss. Fill `out` with its derivative by each row's log-odds, and `doubts`."""
    loss = 0.0
    for i in range(len(totals)):
        log_odds, weight = scale * totals[i], positive[i] + negative[i]
        odds = decay(abs(log_odds))
        doubt = odds / (1.0 + odds)
        surprising = negative[i] if log_odds > 0 else positive[i]
        loss += weight * log(1.0 + odds) + surprising * abs(log_odds)
        out[i] = surprising - weight * doubt if log_odds > 0 else weight * doubt - surprising
        doubts[i] = doubt if log_odds > 0 else -doubt
    return loss


@simd
def entropy_and_slopes(positive: Floats, negative: Floats, steps: Floats, out: Floats, doubts: Floats) -> float:
    """Move each risk by its linear response to a step in log-odds, within [0, 1], and return their entropy.

    For any risk q, log(1 + exp(z)) >= q z + entropy(q). `out` gets the slope of the row's loss by that line.
    """
    entropy = 0.0
    for i in range(len(steps)):
        before, weight = abs(doubts[i]), positive[i] + negative[i]
        doubt = clip(before - doubts[i] * (1.0 - before) * steps[i], 1e-300, 1.0 - 1e-15)
        entropy -= weight * (doubt * log(doubt) + (1.0 - doubt) * log(1.0 - doubt))
        out[i] = negative[i] - weight * doubt if doubts[i] > 0 else weight * doubt - positive[i]
    return entropy


@simd
def fill_curvature(positive: Floats, negative: Floats, doubts: Floats, damping: float, curvature: Floats) -> None:
    for i in range(len(curvature)):
        curvature[i] = (positive[i] + negative[i]) * (abs(doubts[i]) * (1.0 - abs(doubts[i])) + damping)


@kernel
def scan_rows(
    strips: Strips, coefficients: Floats, wanted: Floats, doubts: Floats, slopes: Floats, is_step: bool
) -> float:
    """Return the loss at some coefficients, and fill `doubts`, and the gradient where `wanted` is not zero.

    If they are a step from where `doubts` was filled, return instead the height at zero of a plane below the
    loss, and fill its slopes. After a Newton step, that plane is nearly the tangent at the minimum.
    """
    work, value = np.empty((2, len(strips.ones))), 0.0
    fill(slopes, 0.0)
    for strip in range(len(strips.steady)):
        start = strip * STRIP
        positive, negative = strips.positive[start : start + STRIP], strips.negative[start:]
        totals, by_row = work[0, : len(positive)], work[1, : len(positive)]
        strip_totals(strips, strip, coefficients, totals)
        if is_step:
            value += entropy_and_slopes(positive, negative, totals, by_row, doubts[start:])
        else:
            value += loss_and_slopes(positive, negative, 1.0, totals, by_row, doubts[start:])
        add_strip_sums(strips, strip, wanted, by_row, slopes)
    return value


@kernel
def fill_hessian(strips: Strips, wanted: Floats, curvature: Floats, hessian: Floats, halt: Flags) -> None:
    """Fill the rows and columns where `wanted` is not zero, and clear the rest."""
    size = len(hessian)
    members, work, products = (
        np.empty(size + 3, np.int64),
        np.empty((3, len(strips.ones))),
        np.empty((size + 3, size + 3)),
    )
    for a in range(size):
        fill(hessian[a], 0.0)
    for strip in range(len(strips.steady)):
        if not halt[0]:
            weights = curvature[strip * STRIP : (strip + 1) * STRIP]
            add_strip_products(strips, strip, wanted, weights, members, work, products, hessian)
    for a in range(size):
        if wanted[a] != 0:
            for b in range(a):
                hessian[a, b] = hessian[b, a] = hessian[a, b] + hessian[b, a]
