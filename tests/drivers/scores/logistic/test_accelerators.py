"""The thesis's accelerators for the logistic loss, each against a direct computation."""

import itertools

import numpy as np
import pytest
from scipy.optimize import minimize

import slimpyomo as sp
from slimpyomo.constraints import MaxSize
from slimpyomo.drivers.cuts.improvements import Improved
from slimpyomo.drivers.scores.boxes import narrowed_box
from slimpyomo.drivers.scores.logistic import start as risk_start
from slimpyomo.drivers.scores.logistic.cuts import LogisticCuts
from slimpyomo.drivers.scores.logistic.start import RiskHeuristics, subsample
from slimpyomo.kernels.logistic.rounding import Link, descend, round_sequentially
from slimpyomo.models import riskslim_mip
from tests.drivers.scores.searches import loss_of, plain, search_on, whole_view


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("lookup", [True, False])
def test_coordinate_descent_ends_where_no_single_move_helps(seed, lookup):
    problem = plain(seed, "whole", most=3)
    search, card, link = search_on(problem.build(riskslim_mip)), np.zeros(5), Link.build(1.0, lookup)
    value = descend(whole_view(search), link, search.constraints, search.root, card, search.layout.loss)
    cards = problem.cards()
    objectives = problem.objectives(cards, problem.logistic_loss(cards))
    neighbours = (np.column_stack([cards.points, cards.intercept]) != card).sum(axis=1) <= 1
    assert bool(len(link.lookup)) == lookup
    assert value == pytest.approx(loss_of(problem, card) + problem.c0 * np.count_nonzero(card[:-1]), abs=1e-12)
    assert value == pytest.approx(objectives[neighbours].min(), abs=1e-12)


def test_the_lookup_table_holds_past_its_ends():
    search = search_on(riskslim_mip(sp.Dataset([[-300], [200], [1]], [1, 0, 1]), points=(1, 1), intercept=(0, 0)))
    value = descend(whole_view(search), Link.build(0.5, True), search.constraints, search.root, np.array([1.0, 0]), 4)
    assert value == pytest.approx((150 + 100 + np.logaddexp(0, -0.5)) / 3 + 1e-8, abs=1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_sequential_rounding_takes_the_best_step_each_time(seed):
    problem = plain(seed, "real")
    problem.X["f3"] = np.random.default_rng(seed).normal(size=40)
    search, start = search_on(problem.build(riskslim_mip)), np.random.default_rng(seed).uniform(-2, 2, 5)
    expected = start.copy()
    while fractional := np.flatnonzero(expected % 1).tolist():
        steps = itertools.product(fractional, (np.floor, np.ceil))
        trials = [np.where(np.arange(5) == j, way(expected), expected) for j, way in steps]
        expected = min(trials, key=lambda card: loss_of(problem, card))
    assert round_sequentially(whole_view(search), 1.0, search.constraints, search.root.copy(), start)
    assert start.tolist() == expected.tolist()


@pytest.mark.parametrize("seed", range(6))
def test_loss_bounds_hold_for_every_card_and_gain_from_a_size_limit(seed):
    bounds = []
    for most in (4, 1):
        problem = plain(seed, most=most)
        problem.intercepts = range(-1, 1)
        search, cards = search_on(problem.build(riskslim_mip)), problem.cards()
        search.bound_loss()
        bounds.append(search.root[:, search.layout.loss])
        losses = problem.logistic_loss(cards)[cards.size <= most]
        assert 0 < bounds[-1][0] <= losses.min() <= losses.max() <= bounds[-1][1]
    assert bounds[0][0] < bounds[1][0] < bounds[1][1] < bounds[0][1]


def test_chained_updates_bound_the_size_and_the_loss(small):
    search = search_on(riskslim_mip(sp.Dataset(*small), c0=0.1))
    search.offer(np.array([0.0, 2, 0, 0, 0, -1]))
    search.root[0, search.layout.loss] = least_loss = 0.38
    search.raise_bound(0.62)
    box = narrowed_box(search, search.root, strictly=False)
    most = np.floor((search.objective - least_loss) / 0.1)
    assert box[1, search.layout.size] == most < 5
    assert box[:, search.layout.loss] == pytest.approx([max(least_loss, 0.62 - 0.1 * most), search.objective], abs=1e-3)


@pytest.mark.parametrize("seed", range(6))
def test_initialization_gives_valid_cuts_a_card_and_the_relaxations_bound(seed):
    problem = plain(seed, most=3)
    search, cards = search_on(problem.build(riskslim_mip)), problem.cards()
    cuts = Improved(LogisticCuts(search), lambda: search.plain).initial(search.root, is_root=True)
    losses = problem.logistic_loss(cards)
    values = np.zeros((len(losses), search.root.shape[1]))
    values[:, :5], values[:, search.layout.loss] = np.column_stack([cards.points, cards.intercept]), losses
    assert all((values[:, cut.columns] @ cut.coefficients >= cut.lower - 1e-12).all() for cut in cuts)
    relaxed = minimize(lambda card: loss_of(problem, card), np.zeros(5), bounds=[(-2, 2)] * 4 + [(-4, 4)]).fun
    assert (
        relaxed - 1e-4 <= search.bound <= problem.objectives(cards, losses).min() <= search.objective + 1e-12 < np.inf
    )


def test_a_result_lists_its_tangent_planes(small):
    X, y = small
    result = sp.solve(riskslim_mip(sp.Dataset(X, y), constraints=[MaxSize(2)]), method="lcpa")
    assert any(np.any(np.array(cut.at) % 1) for cut in result.cuts)
    for cut in result.cuts:
        scores = X.to_numpy() @ cut.at[:-1] + cut.at[-1]
        values = dict(zip([*(f"points[{j}]" for j in X), "intercept"], cut.at, strict=True))
        values["loss"] = np.logaddexp(0, np.where(y, -scores, scores)).mean()
        assert sum(c * values[name] for name, c in cut.coefficients.items()) == pytest.approx(cut.lower, abs=1e-7)


def test_a_sample_keeps_each_class_weight_and_the_start_uses_it(hard, monkeypatch):
    search = search_on(riskslim_mip(hard, constraints=[MaxSize(3)]))
    samples = [subsample(search.table, 200, seed) for seed in range(30)]
    assert np.mean([len(sample.positive) for sample in samples]) == pytest.approx(200, rel=0.05)
    assert np.mean([sample.positive.sum() for sample in samples]) == pytest.approx(hard.y.mean(), rel=0.05)
    monkeypatch.setattr(risk_start, "SAMPLE_ROWS", 200)
    heuristics = RiskHeuristics(search)
    heuristics.start(risk_start.WIDE_BEAM)
    scores = hard.X @ search.best.values[:40] + search.best.values[40]
    assert len(heuristics.sample.positive) < 300
    assert search.best.loss == pytest.approx(np.logaddexp(0, np.where(hard.y, -scores, scores)).mean())
