"""What serves wide tables and large cards: the sparse fit, the anchored tree, groups and exchanges."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import optimize

import slimpyomo as sp
from slimpyomo.constraints import MaxSize
from slimpyomo.drivers.core.clock import Clock
from slimpyomo.drivers.scores.branch_and_bound import Frontier
from slimpyomo.drivers.scores.logistic import full_size, routes
from slimpyomo.drivers.scores.logistic.anchoring import AnchoredTree, dependencies
from slimpyomo.drivers.scores.logistic.exchanges import Exchanges
from slimpyomo.drivers.scores.logistic.sparse_fit import Sparse, sparse_bounds
from slimpyomo.models import riskslim_mip, slim_ip
from tests.drivers.scores.searches import search_on
from tests.kernels.tables import random_table
from tests.oracles.scores import Problem, Rule, check, feature_rules


def best_fit(X, table, features, box, ridge):
    def objective(effects):
        log_odds = X[:, features] @ effects[:-1] + effects[-1]
        loss = table.positive @ np.logaddexp(0, -log_odds) + table.negative @ np.logaddexp(0, log_odds)
        return loss + ridge / 2 * effects[:-1] @ effects[:-1]

    ranges = [*box[:, features].T, (None, None)]
    return optimize.minimize(objective, np.zeros(len(ranges)), bounds=ranges, tol=1e-13).fun


@pytest.mark.wide
@pytest.mark.parametrize(("seed", "ridge"), list(enumerate([0, 0, 0.1, 0.01, 0, 1.0, 1e-4, 0.1])))
def test_the_sparse_fit_bounds_every_subset_and_gains_from_the_size(seed, ridge):
    X, table = random_table(seed, 6, binary=seed % 4 < 3)
    box = np.random.default_rng(seed).choice([0, 0.5, 2], (2, 6), p=[0.2, 0.4, 0.4]) * [[-1], [1]]
    best, bounds = {}, {}
    for size in (1, 2, 6):
        subsets = itertools.combinations(range(6), size)
        best[size] = min(best_fit(X, table, list(features), box, ridge) for features in subsets)
        bounds[size] = max(itertools.islice(sparse_bounds(table, Sparse(box, size, ridge)), 100))
        assert bounds[size] <= best[size]
    if seed % 4 < 3:
        assert bounds[6] > best[6] - 1e-3
        assert bounds[1] > best[6] or ridge < 0.1


def problem_on(X, y, seed, values):
    weights = [np.ones(len(X)), np.random.default_rng(seed).uniform(0.1, 3, len(X))][seed % 2]
    X = pd.DataFrame(X * 1.0).add_prefix("f")
    sources = {name: "pair" if name in ("f0", "f1") else name for name in X}
    return Problem(X, y, weights, sources, dict.fromkeys(X, frozenset(values)), range(-3, 4), 1e-8)


def with_levels(seed, values):
    """Two categories with all their levels, and a copy or a complement. A third of the seeds are separable."""
    random = np.random.default_rng(seed)
    first, second = np.eye(3)[random.integers(3, size=60)], np.eye(2)[random.integers(2, size=60)]
    X = np.column_stack([first, second, 1 - first[:, 0] if seed % 4 else random.integers(3, size=60)])
    totals = X @ random.normal(0, 1.5, 6)
    return problem_on(X, totals + bool(seed % 3) * random.logistic(size=60) > totals.mean(), seed, values)


@pytest.mark.parametrize("seed", range(12))
def test_the_anchored_tree_bounds_every_card(seed):
    problem = with_levels(seed, [{-1, 0, 1}, {0, 1, 2}, {-2, 0, 1}][seed // 4])
    problem.rules = [feature_rules(problem, seed)["implies"]] if seed % 5 == 0 else []
    search, cards = search_on(problem.build(riskslim_mip)), problem.cards()
    objectives = problem.objectives(cards, problem.logistic_loss(cards))
    search.offer(np.zeros(7))
    shifts = dependencies(search.table)
    assert len(shifts) == 7 - np.linalg.matrix_rank(np.column_stack([problem.X, np.ones(60)]))
    assert not any((problem.X @ shift[:-1] + shift[-1]).any() for shift in shifts.values())
    AnchoredTree(search, routes._tree_of(search, with_groups=False), shifts).run()
    assert 0 < search.bound <= objectives.min() + 1e-12


@pytest.mark.parametrize("seed", [1, 5])
def test_the_anchored_tree_finds_the_optimum_where_no_range_binds(seed):
    problem = with_levels(seed, range(-6, 7))
    problem.intercepts = range(-20, 21)
    search = search_on(problem.build(riskslim_mip))
    AnchoredTree(search, routes._tree_of(search, with_groups=False), dependencies(search.table)).run()
    assert (search.bound, search.objective) == pytest.approx([sp.solve(problem.build(riskslim_mip)).objective] * 2)


def with_like_features(seed):
    """Three noisy copies each of three traits, so that many cards nearly tie."""
    random = np.random.default_rng(seed)
    traits = random.normal(size=(80, 3))
    X = (np.repeat(traits, 3, axis=1) + random.choice([0.02, 0.4]) * random.normal(size=(80, 9))).round(1)
    return problem_on(X[:, :8], traits @ [1, -1, 0.7] + bool(seed % 3) * random.logistic(size=80) > 0, seed, {-1, 0, 1})


def test_branching_on_groups_loses_no_card(without_starts, monkeypatch):
    owed, queue = [], Frontier._queue

    def noting(frontier, nodes):
        owed.extend(nodes[:, 0, frontier.search.layout.size] > nodes[:, 0, frontier.selected].sum(axis=1))
        queue(frontier, nodes)

    monkeypatch.setattr(Frontier, "_queue", noting)
    # The shortest slices, so that every node is seen.
    monkeypatch.setattr("slimpyomo.drivers.scores.branch_and_bound._UNIT_NANOSECONDS", 1.0)
    for seed in range(12):
        problem, most = with_like_features(seed), 2 + seed % 2
        problem.intercepts = range(-1, 2)
        problem.rules = [Rule(MaxSize(most), lambda cards, most=most: cards.size <= most)]
        cards = problem.cards()
        check(problem.build(riskslim_mip), cards, problem.objectives(cards, problem.logistic_loss(cards)))
    assert any(owed)


@pytest.mark.parametrize("seed", [1, 2, 4, 5])
def test_exchanges_end_where_no_moved_point_helps(seed):
    problem = with_like_features(seed)
    problem.rules = [Rule(MaxSize(3), lambda cards: cards.size <= 3)]
    search, cards = search_on(problem.build(riskslim_mip)), problem.cards()
    search.offer(np.eye(9)[7])
    Exchanges(search, 1.0).run()
    distances = (cards.points - search.best.candidate[:-1]).abs().sum(axis=1)
    nearby = (distances <= 2) & (cards.size == np.count_nonzero(search.best.candidate[:-1]))
    assert search.objective == pytest.approx(problem.objectives(cards, problem.logistic_loss(cards))[nearby].min())


@pytest.mark.parametrize("ridge", [0, 0.1])
def test_a_table_too_wide_to_fit_has_a_bound_before_its_tree(ridge, hard, monkeypatch):
    model = riskslim_mip(hard, points=(-1, 1), ridge=ridge, constraints=[MaxSize(2)])
    best = sp.solve(model).objective
    monkeypatch.setattr(routes, "MOST_TO_FIT", 10)
    seen = []
    assert sp.solve(model, callback=seen.append).objective == best
    assert 0.6 * best < max(progress.lower_bound for progress in seen if progress.searched == 0) <= best


@pytest.mark.parametrize("factory", [riskslim_mip, slim_ip])
def test_a_model_whose_reading_uses_up_the_limit_still_gets_a_greedy_card(factory, hard, monkeypatch):
    monkeypatch.setattr(Clock, "elapsed", 5.0)
    result = sp.solve(factory(hard, constraints=[MaxSize(3)]), time_limit=1)
    assert (result.status, len(result.scorecard.points)) == ("time_limit", 3)


@pytest.mark.parametrize("slices", [0, 50])
@pytest.mark.parametrize("seed", [1, 2])
def test_falling_ceilings_keep_the_optimum_and_stop_if_the_first_is_slow(monkeypatch, seed, slices):
    ceilings = []

    def counted(search, *arguments):
        ceilings.append(search.trial_cutoff)
        return Frontier(search, *arguments)

    monkeypatch.setattr(full_size, "Frontier", counted)
    monkeypatch.setattr(full_size, "MOST_LINES_OF_A_SMALL_CARD", 1)
    monkeypatch.setattr(full_size, "_SLICES_FOR_A_WIDE_GAP", slices)
    problem = with_levels(seed, {-1, 0, 1})
    cards = problem.cards()
    check(problem.build(riskslim_mip), cards, problem.objectives(cards, problem.logistic_loss(cards)))
    assert len(ceilings) > 1 if slices else len(ceilings) == 1
