"""The best card under a real scale and intercept, by bisection on every card."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import slimpyomo as sp
from slimpyomo.models import riskslim_mip


def bisect(slope_at, low, high, rounds):
    for _ in range(rounds):
        middle = (low + high) / 2
        is_past = slope_at(middle) > 0
        low, high = np.where(is_past, low, middle), np.where(is_past, middle, high)
    return (low + high) / 2


def least_losses(problem, totals, cap):
    """Return each card's loss at its best scale and intercept, by bisection on both slopes."""
    distinct, place = np.unique(totals, axis=0, return_inverse=True)
    share, signs = problem.weights / problem.weights.sum(), np.where(problem.y, -1.0, 1.0)

    def slopes(log_odds):
        return signs * share * expit(signs * log_odds)

    def log_odds_at(scale):
        scaled = scale[:, None] * distinct
        ends = -scaled.max(axis=1) - 9, -scaled.min(axis=1) + 9
        return scaled + bisect(lambda height: slopes(scaled + height[:, None]).sum(axis=1), *ends, 32)[:, None]

    def slope_by_scale(scale):
        by_row = slopes(log_odds_at(scale))
        centre = (np.abs(by_row) * distinct).sum(axis=1) / (np.abs(by_row).sum(axis=1) + 1e-300)
        return (by_row * (distinct - centre[:, None])).sum(axis=1)

    scale = bisect(slope_by_scale, np.zeros(len(distinct)), np.full(len(distinct), cap), 27)
    return (np.logaddexp(0, signs * log_odds_at(scale)) @ share)[place]


def solve_and_check(problem):
    problem.intercepts = range(1)
    cards, model = problem.cards(), problem.build(riskslim_mip, scale="free", intercept=None)
    allowed = np.isfinite(objectives := problem.objectives(cards, np.zeros(len(cards.scores))))
    if not allowed.any():
        with pytest.raises(sp.InfeasibleError):
            sp.solve(model, n_jobs=1)
        return
    objectives[allowed] += least_losses(problem, cards.scores[allowed], model.formulation.most_scale)
    result = sp.solve(model, n_jobs=1)
    card, best = result.scorecard, objectives.min()
    (place,) = np.flatnonzero(
        (cards.points == pd.Series(card.points).reindex(cards.points.columns).fillna(0)).all(axis=1)
    )
    log_odds = card.scale * (card.total(problem.X) + card.intercept)
    loss = np.average(np.logaddexp(0, np.where(problem.y, -log_odds, log_odds)), weights=problem.weights)
    assert (result.status, result.loss) == ("optimal", pytest.approx(loss, abs=1e-11))
    assert result.objective == pytest.approx(objectives[place], abs=1e-6)
    assert result.objective <= best + 1e-9
    assert all(point.lower_bound <= best + 1e-11 for point in result.trace)
