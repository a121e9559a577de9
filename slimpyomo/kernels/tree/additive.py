"""One logistic fit on a subset's cells, and from it a bound on the subset with any one feature more.

A sweep's own bound gives every cell a risk of its own, which on few rows fits far better than any score. This one
knows that effects add up. It is the least loss, plus ridge, over real effects, so it holds at every scale.
"""

from typing import NamedTuple

import numpy as np

from slimpyomo.kernels.arithmetic import decay, log
from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.cholesky import factorize, solve_factored
from slimpyomo.kernels.compile import inner, kernel, simd, simd_inline, variable
from slimpyomo.kernels.tree.cells import EMPTY
from slimpyomo.kernels.tree.table import Table

_MOST_STEPS, _CLOSE_ENOUGH = 5, 2e-3
# Against rounding: the share of a candidate that the subset must leave unexplained, and the share of a bound given up.
_LEAST_NOVELTY, _MARGIN = 1e-6, 1e-6
_POSITIVE, _WEIGHT, _LOG_ODDS, _RISK, _VARIANCE, _HAVING, _SHIFT = range(7)
_EFFECTS, _STEP, _OVERLAP, _RESPONSE = range(4)


class Additive(NamedTuple):
    """Room for the fit."""

    design: Floats  # by effect and cell: 1 for the intercept, and then whether a feature has its rare value
    ridge: float  # on each effect but the intercept
    by_cell: Floats
    by_effect: Floats
    hessian: Floats
    factor: Floats
    effects: Ints


@kernel
def additive_on(table: Table, members: Ints, forced: Ints, candidates: Ints, added: int, ridge: float) -> Additive:
    """Lay out the cells of the forced features, of which `members` has a row each, split by so many candidates.

    An effect is a coefficient times the distance between the feature's values, so the widest has the least ridge.
    """
    count, size, widest = len(members), 1 + len(forced) + added, 1e-100
    design, effects = np.empty((size, count << added)), np.empty(size, np.int64)
    for a in range(size):
        effects[a] = a
        for cell in range(count << added):
            if 0 < a <= len(forced):
                j = forced[a - 1]
                design[a, cell] = table.columns[j, members[cell % count]] != table.levels[j, 0]
            else:
                design[a, cell] = 1 if a == 0 else (cell // count >> (a - 1 - len(forced))) & 1
    for features in (forced, candidates):
        for j in features:
            distance = abs(table.levels[j, 1] - table.levels[j, 0])
            widest = distance if distance > widest else widest
    room = np.empty((7, count << added)), np.empty((4, size)), np.empty((size, size)), np.empty((size, size))
    return Additive(design, ridge / (widest * widest), room[0], room[1], room[2], room[3], effects)


@simd_inline
def _weighted_sums(design: Floats, weights: Floats, sums: Floats) -> None:
    for a in range(len(design)):
        total = 0.0
        for i in range(len(weights)):
            total += design[a, i] * weights[i]
        sums[a] = total


@simd_inline
def _by_cell(design: Floats, effects: Floats, totals: Floats) -> None:
    for i in range(len(totals)):
        totals[i] = effects[0]
    for a in range(1, len(design)):
        for i in range(len(totals)):
            totals[i] += effects[a] * design[a, i]


@simd
def _newton_target(fit: Additive, target: Floats) -> float:
    """Write the effects that a Newton step from the cells' log-odds leads to, and return the loss before it."""
    cells, design, loss = fit.by_cell, fit.design, 0.0
    for i in range(design.shape[1]):
        log_odds, weight = cells[_LOG_ODDS, i], cells[_WEIGHT, i]
        small = decay(abs(log_odds))
        large = 1.0 / (1.0 + small)
        cells[_RISK, i], cells[_VARIANCE, i] = large if log_odds > 0 else small * large, small * large * large
        loss += weight * ((log_odds if log_odds > 0 else 0.0) - log(large)) - cells[_POSITIVE, i] * log_odds
        cells[_SHIFT, i] = weight * (cells[_VARIANCE, i] * log_odds - cells[_RISK, i]) + cells[_POSITIVE, i]
    _weighted_sums(design, cells[_SHIFT], target)
    for a in range(len(design)):
        for i in range(design.shape[1]):
            cells[_SHIFT, i] = cells[_WEIGHT, i] * cells[_VARIANCE, i] * design[a, i]
        _weighted_sums(design[: a + 1], cells[_SHIFT], fit.hessian[a])
        fit.hessian[a, a] += fit.ridge if a > 0 else 0.0
    factorize(fit.hessian, fit.effects, fit.factor, variable(0))
    solve_factored(fit.factor, target)
    return loss


@simd
def _fit(fit: Additive, tallies: Floats) -> float:
    """Fit roughly, from the cells' own log-odds. Return the objective, and leave the next Newton step untaken."""
    cells, effects, step = fit.by_cell, fit.by_effect[_EFFECTS], fit.by_effect[_STEP]
    for i in range(len(tallies)):
        positive, negative = max(tallies[i, 0, -1], 0.0), max(tallies[i, 1, -1], 0.0)
        cells[_POSITIVE, i], cells[_WEIGHT, i] = positive, positive + negative
        padding = 0.03 * (positive + negative) + 1e-100
        cells[_LOG_ODDS, i] = (positive + padding) / (negative + padding)
    for i in range(len(tallies)):
        cells[_LOG_ODDS, i] = log(cells[_LOG_ODDS, i])
    _newton_target(fit, effects)
    objective = 0.0
    for taken in range(_MOST_STEPS):
        _by_cell(fit.design, effects, cells[_LOG_ODDS])
        objective, gain = _newton_target(fit, step), 0.0
        for a in range(len(step)):
            objective += 0.5 * fit.ridge * effects[a] * effects[a] if a > 0 else 0.0
            step[a] -= effects[a]
            gain += (step[a] / fit.factor[a, a]) ** 2
        if gain < _CLOSE_ENOUGH * objective or taken == _MOST_STEPS - 1:
            break
        for a in range(len(step)):
            effects[a] += step[a]
    return objective


@simd_inline
def _divergence(weight: float, risk: float, shift: float) -> float:
    """Bound KL(r || q) / v, times the weight, where q is the risk, v = q (1 - q), and r = q + v * shift.

    KL is the integral of (1 - s) (r - q)^2 over the variance at q + s (r - q), and one over the variance is convex.
    It is infinite where r is no risk.
    """
    ratio = (1.0 + (1.0 - risk) * shift) * (1.0 - risk * shift)  # of the variances at r and at q
    bound = weight * shift * shift * (1 / 3 + 1 / (6 * ratio)) if ratio > 1e-3 else np.inf
    return bound if weight > EMPTY else 0.0


@simd
def _most_gain(fit: Additive, tallies: Floats, c: int) -> float:
    """Bound how far the objective can fall below the fit's, with candidate c.

    Under any risks r of the cells' halves, the loss lies above a plane: log(1 + exp z) >= r z + entropy(r). Take those
    of a linearized Newton step d. The plane's slope then cancels that of the ridge after the step, so their sum is
    least there, where it is the objective less KL(r || q) and less the ridge of d.
    """
    cells, step, overlap, response = (
        fit.by_cell,
        fit.by_effect[_STEP],
        fit.by_effect[_OVERLAP],
        fit.by_effect[_RESPONSE],
    )
    pull = 0.0
    for i in range(len(tallies)):
        cells[_HAVING, i] = having = tallies[i, 0, c] + tallies[i, 1, c]
        pull += tallies[i, 0, c] - having * cells[_RISK, i]
        cells[_SHIFT, i] = having * cells[_VARIANCE, i]
    _weighted_sums(fit.design, cells[_SHIFT], overlap)
    for a in range(len(step)):
        response[a] = overlap[a]
    solve_factored(fit.factor, response)
    stiffness = overlap[0] + fit.ridge
    for a in range(len(step)):
        stiffness, pull = stiffness - overlap[a] * response[a], pull - overlap[a] * step[a]
    if not stiffness > _LEAST_NOVELTY * overlap[0] + EMPTY:
        return np.inf
    effect = pull / stiffness
    gain = 0.5 * fit.ridge * effect * effect
    for a in range(len(step)):
        response[a] = step[a] - effect * response[a]
        gain += 0.5 * fit.ridge * response[a] * response[a] if a > 0 else 0.0
    _by_cell(fit.design, response, cells[_SHIFT])
    for i in range(len(tallies)):
        having, risk, shift = cells[_HAVING, i], cells[_RISK, i], cells[_SHIFT, i]
        halves = _divergence(cells[_WEIGHT, i] - having, risk, shift) + _divergence(having, risk, shift + effect)
        gain += cells[_VARIANCE, i] * halves
    return gain


@inner
def raise_to_additive(
    fit: Additive, tallies: Floats, first: int, prices: Floats, ceiling: float, bounds: Floats
) -> int:
    """Raise the bounds of the candidates from `first` on that are below the ceiling. Count the terms."""
    objective, terms = 0.0, 0
    for c in range(first, len(bounds)):
        if bounds[c] < ceiling:
            if terms == 0:
                objective, terms = (1 - _MARGIN) * _fit(fit, tallies) - 1e-9, 8 * fit.design.size
            bound, terms = objective - _most_gain(fit, tallies, c) + prices[c], terms + fit.design.size
            bounds[c] = bound if bound > bounds[c] else bounds[c]
    return terms
