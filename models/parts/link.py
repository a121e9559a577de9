"""The real scale and intercepts that turn given totals into the best risks."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from slimpyomo.data.columns import Floats
from slimpyomo.data.trials import Trials

_MOST_STEPS = 200


class Link(NamedTuple):
    """Log-odds are scale * (total + a stratum's intercept)."""

    scale: float
    intercepts: Floats
    loss: float  # summed, without any penalty


def summed_loss(positive: Floats, negative: Floats, of_positives: Floats, of_negatives: Floats) -> float:
    return float(positive @ np.logaddexp(0, -of_positives) + negative @ np.logaddexp(0, of_negatives))


def mean_loss(positive: Floats, negative: Floats, of_positives: Floats, of_negatives: Floats) -> float:
    return summed_loss(positive, negative, of_positives, of_negatives) / float(positive.sum() + negative.sum())


def best_link(row_totals: Floats, trials: Trials, least: float, most: float, ridge_weight: float) -> Link:
    """Minimize the summed loss + ridge_weight * scale^2 / 2 by damped Newton steps. Each stratum needs both classes."""
    totals, stratum, positive, negative = _by_total(row_totals, trials)

    def sums(values: Floats) -> Floats:
        return np.bincount(stratum, values).astype(np.float64, copy=False)

    def objective(scale: float, heights: Floats) -> float:
        log_odds = heights[stratum] + scale * (totals - centres[stratum])
        return summed_loss(positive, negative, log_odds, log_odds) + ridge_weight * scale**2 / 2

    heights, centres = np.log(sums(positive) / sums(negative)), sums(totals) / np.bincount(stratum)
    noise, is_flat = 1e-16 * (positive.sum() + negative.sum()), len(totals) == trials.strata
    scale = min(max(1.0, least), most) if is_flat and not ridge_weight else least
    value = objective(scale, heights)
    for _ in range(0 if is_flat else _MOST_STEPS):
        log_odds = heights[stratum] + scale * (totals - centres[stratum])
        risk, complement = expit(log_odds), expit(-log_odds)
        slope, curvature = negative * risk - positive * complement, (positive + negative) * risk * complement + 1e-200
        stratum_curvature = sums(curvature)
        # Centring each stratum on its curvature uncouples the scale from the heights.
        shifts = sums(curvature * (totals - centres[stratum])) / stratum_curvature
        centres, heights = centres + shifts, heights + scale * shifts
        spread = totals - centres[stratum]
        growth = -(slope @ spread + ridge_weight * scale) / (curvature @ spread**2 + ridge_weight)
        growth, rises = min(max(growth, least - scale), most - scale), -sums(slope) / stratum_curvature
        rises = rises.clip(*np.array([-1, 1]) * (4 + np.abs(log_odds).max()))  # or one stratum would stall the rest
        while not (reached := objective(scale + growth, heights + rises)) <= value + noise and (growth or rises.any()):
            share = 0.25 * (np.abs(rises).max() + abs(growth) / scale > 1e-13)
            growth, rises = growth * share, rises * share
        scale, heights, value, gain = min(max(scale + growth, least), most), heights + rises, reached, value - reached
        if gain < noise:
            break
    if not is_flat and (at_cap := objective(most, heights)) <= value + 10 * noise:
        scale, value = most, at_cap
    return Link(float(scale), heights / scale - centres, value - ridge_weight * scale**2 / 2)


def _by_total(row_totals: Floats, trials: Trials) -> tuple[Floats, np.ndarray, Floats, Floats]:
    """Add up the trials of a stratum that share a total, and drop those without weight."""
    totals, place = np.unique(row_totals, return_inverse=True)
    key, keys = trials.stratum * len(totals) + place[trials.row], np.arange(0)
    if is_sparse := trials.strata * len(totals) > 4 * len(key):
        keys, key = np.unique(key, return_inverse=True)
    positive, negative = (np.bincount(key, side).astype(np.float64) for side in (trials.positive, trials.negative))
    kept = np.flatnonzero(positive + negative)
    stratum, place = np.divmod(keys[kept] if is_sparse else kept, len(totals))
    return totals[place], stratum, positive[kept], negative[kept]
