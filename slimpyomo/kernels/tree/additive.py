"""One logistic fit on a subset's cells, and from it a bound on the subset with any one feature more.

A sweep's own bound gives every cell a risk of its own, which on few rows fits far better than any score. This one
knows that effects add up. It is the least loss, plus ridge, over real effects, so it holds at every scale.

A cell is a pattern of the features, in one stratum. The effects are the strata's intercepts, and then the features'.
"""

from typing import NamedTuple

import numpy as np

from slimpyomo.kernels.arithmetic import decay, log
from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.cholesky import JITTER, factorize, solve_factored
from slimpyomo.kernels.compile import inner, kernel, simd, variable
from slimpyomo.kernels.lanes import LANES, Lanes, below, greater, lesser, load, spread, store
from slimpyomo.kernels.tree.cells import EMPTY, block_of
from slimpyomo.kernels.tree.table import Table

_MOST_STEPS, _CLOSE_ENOUGH = 5, 2e-3
# Against rounding: the share of a candidate that the subset must leave unexplained, and the share of a bound given up.
_LEAST_NOVELTY, _MARGIN = 1e-6, 1e-6
_MOST_REACH = (_MARGIN / JITTER) ** 0.5
# The rows of `by_cell`, each stratum after stratum. The last two have the sums by pattern.
_POSITIVE, _WEIGHT, _LOG_ODDS, _RISK, _VARIANCE, _RESPONSE, _CURVATURE, _ALL_RESPONSE, _ALL_CURVATURE = range(9)
_EFFECTS, _STEP = range(2)


class Additive(NamedTuple):
    """Room for the fit."""

    design: Floats  # by feature and pattern: whether it has its rare value
    strata: int
    ridge: float  # on each feature's effect
    by_cell: Floats
    by_effect: Floats
    hessian: Floats
    factor: Floats
    effects: Ints
    lanes: Floats  # by effect, for a block of candidates
    starts: Floats  # by depth, effect and candidate: where a Newton step with that candidate leads, or NaN


@kernel
def additive_on(
    table: Table, members: Ints, forced: Ints, candidates: Ints, slots: int, last: int, ridge: float
) -> Additive:
    """Lay out the patterns of the forced features, of which `members` has a row each, split by all slots but one.

    An effect is a coefficient times the distance between the feature's values, so the widest has the least ridge.
    """
    count, patterns, widest = len(members), len(members) << (slots - 1), 1e-100
    design, size = np.empty((len(forced) + slots - 1, patterns)), table.strata + len(forced) + slots
    for a in range(len(design)):
        for pattern in range(patterns):
            if a < len(forced):
                design[a, pattern] = table.columns[forced[a], members[pattern % count]] != table.levels[forced[a], 0]
            else:
                design[a, pattern] = (pattern // count >> (a - len(forced))) & 1
    for features in (forced, candidates):
        for j in features:
            distance = abs(table.levels[j, 1] - table.levels[j, 0])
            widest = distance if distance > widest else widest
    effects, hessian = np.empty(size, np.int64), np.empty((size, size))
    for a in range(size):
        effects[a] = a
        for b in range(a):
            hessian[a, b] = 0.0
    by_cell, by_effect = np.empty((_ALL_CURVATURE + 1, patterns * table.strata)), np.empty((2, size))
    factor, lanes, starts = np.empty((size, size)), np.empty((size, LANES)), np.empty((slots, size, last + 1))
    return Additive(
        design, table.strata, ridge / (widest * widest), by_cell, by_effect, hessian, factor, effects, lanes, starts
    )


@simd
def _dot(a: Floats, b: Floats, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += a[i] * b[i]
    return total


@simd
def _fill_log_odds(fit: Additive, patterns: int, effects: Floats) -> None:
    log_odds = fit.by_cell[_LOG_ODDS]
    for i in range(patterns):
        log_odds[i] = 0.0
    for a in range(len(effects) - fit.strata):
        for i in range(patterns):
            log_odds[i] += effects[fit.strata + a] * fit.design[a, i]
    for s in range(fit.strata - 1, -1, -1):
        for i in range(patterns):
            log_odds[s * patterns + i] = log_odds[i] + effects[s]


@simd
def _fill_risks(cells: Floats, count: int) -> float:
    """Return the loss at the cells' log-odds, and note what a Newton step needs."""
    loss = 0.0
    for i in range(count):
        log_odds, weight = cells[_LOG_ODDS, i], cells[_WEIGHT, i]
        small = decay(abs(log_odds))
        large = 1.0 / (1.0 + small)
        cells[_RISK, i], cells[_VARIANCE, i] = large if log_odds > 0 else small * large, small * large * large
        loss += weight * ((log_odds if log_odds > 0 else 0.0) - log(large)) - cells[_POSITIVE, i] * log_odds
    for i in range(count):
        cells[_CURVATURE, i] = cells[_WEIGHT, i] * cells[_VARIANCE, i]
    for i in range(count):
        residual = cells[_POSITIVE, i] - cells[_WEIGHT, i] * cells[_RISK, i]
        cells[_RESPONSE, i] = cells[_CURVATURE, i] * cells[_LOG_ODDS, i] + residual
    return loss


@simd
def _newton_target(fit: Additive, patterns: int, target: Floats) -> float:
    """Write the effects that a Newton step from the cells' log-odds leads to, and return the loss before it."""
    cells, design, hessian, strata = fit.by_cell, fit.design, fit.hessian, fit.strata
    loss, responses, curvatures = _fill_risks(cells, patterns * strata), cells[_ALL_RESPONSE], cells[_ALL_CURVATURE]
    for i in range(patterns):
        responses[i] = curvatures[i] = 0.0
    for s in range(strata):
        response, curvature = cells[_RESPONSE, s * patterns :], cells[_CURVATURE, s * patterns :]
        total_response = total_curvature = 0.0
        for i in range(patterns):
            total_response, total_curvature = total_response + response[i], total_curvature + curvature[i]
            responses[i], curvatures[i] = responses[i] + response[i], curvatures[i] + curvature[i]
        target[s], hessian[s, s] = total_response, total_curvature
        for a in range(len(target) - strata):
            hessian[strata + a, s] = _dot(design[a], curvature, patterns)
    for a in range(len(target) - strata):
        target[strata + a] = _dot(design[a], responses, patterns)
        for b in range(a + 1):
            product = fit.ridge if a == b else 0.0
            for i in range(patterns):
                product += curvatures[i] * design[a, i] * design[b, i]
            hessian[strata + a, strata + b] = product
    factorize(hessian, fit.effects[: len(target)], fit.factor, variable(0))
    solve_factored(fit.factor, target)
    return loss


@simd
def _fit(fit: Additive, tallies: Floats, size: int) -> float:
    """Fit roughly, from the effects at hand or else from the cells' own log-odds.

    Return the objective, and leave the next Newton step untaken.
    """
    cells, effects, step = fit.by_cell, fit.by_effect[_EFFECTS, :size], fit.by_effect[_STEP, :size]
    patterns, objective = len(tallies) // fit.strata, 0.0
    for pattern in range(patterns):
        for s in range(fit.strata):
            tally, i = tallies[pattern * fit.strata + s], s * patterns + pattern
            cells[_POSITIVE, i] = max(tally[0, -1], 0.0)
            cells[_WEIGHT, i] = cells[_POSITIVE, i] + max(tally[1, -1], 0.0)
    if effects[0] != effects[0]:
        for i in range(len(tallies)):
            padding = 0.03 * cells[_WEIGHT, i] + 1e-100
            odds = (cells[_POSITIVE, i] + padding) / (cells[_WEIGHT, i] - cells[_POSITIVE, i] + padding)
            cells[_LOG_ODDS, i] = log(odds)
        _newton_target(fit, patterns, effects)
    for taken in range(_MOST_STEPS):
        _fill_log_odds(fit, patterns, effects)
        objective, gain = _newton_target(fit, patterns, step), 0.0
        for a in range(size):
            objective += 0.5 * fit.ridge * effects[a] * effects[a] if a >= fit.strata else 0.0
            step[a] -= effects[a]
            gain += (step[a] / fit.factor[a, a]) ** 2
        if gain < _CLOSE_ENOUGH * objective or taken == _MOST_STEPS - 1:
            break
        for a in range(size):
            effects[a] += step[a]
    return objective


@inner
def _fill_overlaps(fit: Additive, tallies: Floats, block: int, size: int) -> tuple[Lanes, Lanes]:
    """Write the Hessian's entries between a block of candidates and the effects.

    Return the candidates' negative gradient, and their entries on the Hessian's diagonal.
    """
    cells, overlaps, strata, patterns = fit.by_cell, fit.lanes, fit.strata, len(tallies) // fit.strata
    descent = diagonal = spread(0.0)
    for a in range(size):
        store(overlaps[a], 0, spread(0.0))
    for pattern in range(patterns):
        in_pattern = spread(0.0)
        for s in range(strata):
            tally, i = tallies[pattern * strata + s], s * patterns + pattern
            positive = load(tally[0], block)
            having = positive + load(tally[1], block)
            curvature = having * spread(cells[_VARIANCE, i])
            descent, in_pattern = descent + (positive - having * spread(cells[_RISK, i])), in_pattern + curvature
            store(overlaps[s], 0, load(overlaps[s], 0) + curvature)
        diagonal = diagonal + in_pattern
        for a in range(strata, size):
            store(overlaps[a], 0, load(overlaps[a], 0) + in_pattern * spread(fit.design[a - strata, pattern]))
    return descent, diagonal


@inner
def _fill_steps(fit: Additive, size: int, descent: Lanes, diagonal: Lanes) -> tuple[Lanes, Lanes]:
    """Turn the overlaps into each effect's Newton step. Return the candidates' own, and their Schur complements."""
    lanes, factor, step, schur = fit.lanes, fit.factor, fit.by_effect[_STEP], diagonal + spread(fit.ridge)
    for a in range(size):
        solved = load(lanes[a], 0)
        descent = descent - solved * spread(step[a])
        for b in range(fit.strata if a < fit.strata else 0, a):
            solved = solved - load(lanes[b], 0) * spread(factor[a, b])
        solved = solved * spread(factor[a, a])
        store(lanes[a], 0, solved)
        schur = schur - solved * solved
    effect = descent / schur
    for a in range(size - 1, -1, -1):
        solved = load(lanes[a], 0) * spread(factor[a, a])
        store(lanes[a], 0, spread(step[a]) - effect * solved)
        for b in range(fit.strata if a < fit.strata else 0, a):
            store(lanes[b], 0, load(lanes[b], 0) - solved * spread(factor[a, b]))
    return effect, schur


@inner
def _squared_step(fit: Additive, size: int) -> float:
    """Return the untaken step times the Hessian times itself."""
    step, total = fit.by_effect[_STEP], 0.0
    for a in range(size):
        part = step[a] / fit.factor[a, a]
        for b in range(a + 1, size):
            part += fit.factor[b, a] * step[b]
        total += part * part
    return total


@inner
def _rough_gains(fit: Additive, size: int, effect: Lanes, squared_steps: Lanes) -> Lanes:
    """Bound `_most_gains` without the cells: a ratio of variances is at least one less the farthest shift."""
    zero = spread(0.0)
    up, down = load(fit.lanes[0], 0), load(fit.lanes[0], 0)
    for s in range(1, fit.strata):
        up, down = greater(up, load(fit.lanes[s], 0)), lesser(down, load(fit.lanes[s], 0))
    for a in range(fit.strata, size + 1):
        step = load(fit.lanes[a], 0) if a < size else effect
        up, down = up + greater(step, zero), down + lesser(step, zero)
    ratio = greater(spread(1.0 - 1e-9) - greater(up, zero - down), spread(1e-100))
    return squared_steps * (spread(1 / 3) + spread(1 / 6) / ratio)


@inner
def _divergence(weight: Lanes, risk: float, shift: Lanes) -> tuple[Lanes, Lanes]:
    """Bound 6 KL(r || q) / v, times the weight, as a fraction. Here q is the risk, v = q (1 - q), and r = q + v shift.

    KL is the integral of (1 - s) (r - q)^2 over the variance at q + s (r - q), and one over the variance is convex.
    The fraction is vast where r is no risk.
    """
    ratio = (spread(1.0) + spread(1.0 - risk) * shift) * (spread(1.0) - spread(risk) * shift)  # of the two variances
    ratio = greater(ratio - spread(1e-9), spread(1e-100))
    return greater(weight - spread(EMPTY), spread(0.0)) * shift * shift * (ratio + ratio + spread(1.0)), ratio


@inner
def _most_gains(fit: Additive, tallies: Floats, block: int, size: int, effect: Lanes) -> Lanes:
    """Bound how far the objective can fall below the fit's, with each candidate of a block.

    Under any risks r of the cells' halves, the loss lies above a plane: log(1 + exp z) >= r z + entropy(r). Take those
    of a linearized Newton step d. The plane's slope then cancels that of the ridge after the step, so their sum is
    least there, where it is the objective less KL(r || q) and less the ridge of d.
    """
    cells, steps, strata, patterns = fit.by_cell, fit.lanes, fit.strata, len(tallies) // fit.strata
    divergence, squares = spread(0.0), effect * effect
    for a in range(strata, size):
        squares = squares + load(steps[a], 0) * load(steps[a], 0)
    for pattern in range(patterns):
        of_pattern = spread(0.0)
        for a in range(strata, size):
            of_pattern = of_pattern + load(steps[a], 0) * spread(fit.design[a - strata, pattern])
        for s in range(strata):
            tally, i = tallies[pattern * strata + s], s * patterns + pattern
            if cells[_WEIGHT, i] > EMPTY:
                having, shift = load(tally[0], block) + load(tally[1], block), of_pattern + load(steps[s], 0)
                lacks, below_lacks = _divergence(spread(cells[_WEIGHT, i]) - having, cells[_RISK, i], shift)
                has, below_has = _divergence(having, cells[_RISK, i], shift + effect)
                halves = (lacks * below_has + has * below_lacks) / (below_lacks * below_has)
                divergence = divergence + spread(cells[_VARIANCE, i]) * halves
    return spread(1 / 6) * divergence + spread(0.5 * fit.ridge) * squares


@inner
def _reach(fit: Additive, size: int, effect: Lanes) -> Lanes:
    """Add up the sizes of the effects and of their steps, which are vast if the fit has diverged.

    `_most_gains` needs the step to cancel the plane's slope. The factor's jitter leaves a slope of up to `JITTER` times
    the reach times the objective, which exceeds every curvature. The margin covers that over as long a way again.
    """
    zero = spread(0.0)
    reach = greater(effect, zero - effect)
    for a in range(size):
        step = load(fit.lanes[a], 0)
        reach = reach + greater(step, zero - step) + spread(abs(fit.by_effect[_EFFECTS, a]))
    return reach


@inner
def _raise_sound_lanes(fit: Additive, raised: Lanes, is_sound: int, bounds: Floats, starts: Floats) -> None:
    """A candidate that the subset all but explains, or whose step goes too far, gets no bound and no start."""
    store(fit.lanes[0], 0, raised)
    for lane in range(LANES):
        if not (is_sound >> lane) & 1:
            starts[lane] = np.nan
        elif fit.lanes[0, lane] > bounds[lane]:
            bounds[lane] = fit.lanes[0, lane]


@inner
def raise_to_additive(
    fit: Additive, tallies: Floats, depth: int, first: int, prices: Floats, ceiling: float, bounds: Floats
) -> int:
    """Raise the bounds of the candidates from `first` on, in the blocks that have one below the ceiling.

    The set at hand has `depth` candidates, the last of them just before `first`. Counts the terms.
    """
    size, objective, squared_step, terms = len(fit.effects) - len(fit.starts) + depth, 0.0, 0.0, 0
    effects, starts = fit.by_effect[_EFFECTS], fit.starts[depth]
    for block in range(block_of(first), len(bounds), LANES):
        store(starts[0], block, spread(np.nan))
        promising = below(load(bounds, block), spread(ceiling)) & (-1 << (first - block if first > block else 0))
        if not promising:
            continue
        if terms == 0:
            for a in range(size):
                effects[a] = fit.starts[depth - 1, a, first - 1] if depth > 0 else np.nan
            objective, terms = (1 - _MARGIN) * _fit(fit, tallies, size) - 1e-9, 100 + 4 * len(tallies)
            squared_step = _squared_step(fit, size)
        descent, diagonal = _fill_overlaps(fit, tallies, block, size)
        effect, schur = _fill_steps(fit, size, descent, diagonal)
        gains = _rough_gains(fit, size, effect, spread(squared_step) + effect * effect * schur)
        without_gain, terms = spread(objective) + load(prices, block), terms + 20 + len(tallies) // 2
        if promising & below(without_gain - gains, spread(ceiling)):
            gains, terms = _most_gains(fit, tallies, block, size, effect), terms + len(tallies)
        is_sound = below(spread(_LEAST_NOVELTY) * diagonal + spread(EMPTY), schur) & below(gains, spread(objective))
        is_sound &= below(_reach(fit, size, effect), spread(_MOST_REACH))
        for a in range(size):
            store(starts[a], block, spread(effects[a]) + load(fit.lanes[a], 0))
        store(starts[size], block, effect)
        _raise_sound_lanes(fit, without_gain - gains, is_sound, bounds[block:], starts[0, block:])
    return terms
