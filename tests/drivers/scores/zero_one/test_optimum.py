"""Every route to a 0-1 card, against brute force."""

import itertools
import math

import numpy as np
import pytest

import slimpyomo as sp
from slimpyomo.constraints import MaxSize
from slimpyomo.models import any_of_ip, checklist_ip, decision_list_ip, slim_binary_ip, slim_ip
from tests.oracles.scores import Rule, check, feature_rules, place_of, random_problem, rate_rules, with_rules

ROUTES = [("scip", "auto"), ("scip", "mip"), ("gurobi", "mip"), ("highs", "mip")]


def ruled(seed, kind):
    problem = random_problem(seed, kind, rows=24)
    problem.scale = 1.0
    return with_rules(problem, feature_rules(problem, seed) | rate_rules(problem, seed), seed)


def solve_and_check(problem, weight=1.0, margin=None, **options):
    cards = problem.cards()
    factory, terms = (slim_binary_ip, {}) if margin is None else (slim_ip, {"margin": margin})
    objectives = problem.objectives(cards, problem.error_loss(cards, weight, margin))
    result = check(problem.build(factory, positive_weight=weight, **terms), cards, objectives, **options)
    if result is not None:
        tied = objectives <= objectives.min() + 1e-12
        simplicity = 100 * cards.size + cards.points.abs().sum(axis=1).to_numpy()
        assert simplicity[place_of(cards, result.scorecard)] == simplicity[tied].min()
    return result


@pytest.mark.parametrize("seed", range(32))
@pytest.mark.parametrize(("solver", "method"), ROUTES)
@pytest.mark.wide
def test_the_binary_formulation_under_every_block(solver, method, seed, request):
    seed += 32 * ROUTES.index((solver, method))
    if seed % 3:
        request.getfixturevalue("without_starts")
    solve_and_check(ruled(seed, ["binary", "whole"][seed % 2]), [1.0, 1.5][seed % 5 == 0], solver=solver, method=method)


@pytest.mark.parametrize("seed", range(32))
@pytest.mark.parametrize(("solver", "method"), ROUTES)
@pytest.mark.wide
def test_the_margin_formulation_under_every_block(solver, method, seed, request):
    seed += 32 * (4 + ROUTES.index((solver, method)))
    if seed % 3:
        request.getfixturevalue("without_starts")
    problem = ruled(seed, ["real", "real", "whole"][seed // 2 % 3])
    solve_and_check(problem, [1.0, 0.4][seed % 5 == 0], [0.1, 0.5, 1.0][seed // 3 % 3], solver=solver, method=method)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("solver", ["cbc", "glpk"])
def test_other_solvers(solver, seed):
    solve_and_check(ruled(7 * seed + 1, "whole"), solver=solver, method="mip")


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.wide
def test_sweeps_and_knapsacks_over_many_binary_features(seed, without_starts):
    problem = random_problem(seed, "binary", features=9, rows=50)
    problem.values = dict.fromkeys(problem.values, frozenset({-1, 0, 1}))
    problem.intercepts, problem.scale, most = range(-2, 2), 1.0, 1 + seed % 4
    limit = list(rate_rules(problem, seed).values())[seed % 10]
    problem.rules = [Rule(MaxSize(most), lambda cards: cards.size <= most)]
    if seed < 20:
        problem.rules.append(limit)
    solve_and_check(problem, margin=0.1 if seed % 3 == 0 else None)


@pytest.mark.wide
@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("solver", "method"), ROUTES[:2])
def test_max_sensitivity_orders_the_two_kinds_of_mistake(solver, method, seed):
    problem = random_problem(seed, "whole", rows=30)
    problem.c0, problem.scale = None, 1.0
    problem.rules = [rate_rules(problem, seed)["max_fpr"]] if seed % 4 > 0 else []
    cards = problem.cards()
    allowed = np.ones(len(cards.scores), bool) & all_of(problem.rules, cards)
    counts = np.column_stack([problem.error_loss(cards, 2.0), problem.error_loss(cards, 0.0), cards.size]).round(12)
    result = sp.solve(problem.build(slim_binary_ip, positive_weight="max"), solver, method)
    assert result.status == "optimal"
    assert tuple(counts[place_of(cards, result.scorecard)]) == min(map(tuple, counts[allowed]))


def all_of(rules, cards):
    return np.all([rule.allows(cards) for rule in rules], axis=0)


@pytest.mark.parametrize("seed", range(6))
def test_balanced_weights_average_the_two_error_rates(seed):
    problem = random_problem(seed, "binary")
    data = sp.Dataset(problem.X, problem.y, sample_weight=problem.weights)
    result = sp.solve(slim_binary_ip(data, positive_weight="balanced"))
    wrong, share = result.scorecard.predict(problem.X) != problem.y, np.average(problem.y, weights=problem.weights)
    rates = [np.average(wrong[side], weights=problem.weights[side]) for side in (problem.y, ~problem.y)]
    assert result.loss == pytest.approx(2 * share * (1 - share) * sum(rates))
    assert math.gcd(*result.scorecard.points.values()) <= 1


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("method", ["auto", "mip"])
@pytest.mark.wide
def test_checklists_ors_and_decision_lists(method, seed):
    problem = random_problem(seed, "binary", features=5, rows=30)
    X, y, weights = problem.X.to_numpy(), problem.y, problem.weights
    subsets = [list(s) for size in range(4) for s in itertools.combinations(range(5), size)]

    def first_match(order, labels):
        return np.select([*(X[:, j] == 1 for j in order), np.ones(len(y), bool)], labels)

    predictions = {
        checklist_ip: [X[:, s].sum(axis=1) >= needed for s in subsets for needed in (1, 2, 3)],
        any_of_ip: [X[:, s].any(axis=1) for s in subsets],
        decision_list_ip: [
            first_match(order, labels)
            for s in subsets
            for order in itertools.permutations(s)
            for labels in itertools.product((0, 1), repeat=len(s) + 1)
        ],
    }
    for factory, candidates in predictions.items():
        model = factory(sp.Dataset(X, y, sample_weight=weights), constraints=[MaxSize(3)])
        result = sp.solve(model, method=method, n_jobs=1)
        assert result.status == "optimal"
        assert result.loss == pytest.approx(min(np.average(p != y, weights=weights) for p in candidates))
        assert any((p == result.scorecard.predict(X)).all() for p in candidates)


@pytest.mark.wide
@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("method", ["auto", "mip"])
def test_no_bound_exceeds_the_optimum_wherever_time_runs_out(method, seed, monkeypatch, without_starts):
    problem = random_problem(seed, "whole", features=5)
    cards = problem.cards()
    losses = problem.error_loss(cards)
    objectives = problem.objectives(cards, losses)
    readings = iter(range(10**9))
    monkeypatch.setattr("slimpyomo.drivers.core.clock.Clock.elapsed", property(lambda _: float(next(readings))))
    result = sp.solve(problem.build(slim_binary_ip), "scip", method, 30 + 6 * seed**2, n_jobs=1)
    assert result.lower_bound <= objectives.min() + 1e-12
    assert result.status == "time_limit" or result.objective <= objectives.min() * (1 + 1e-6) + 1e-9
    assert result.least_loss <= losses.min() + 1e-12
    assert result.least_size <= cards.size[losses <= result.loss + 1e-12].min()


@pytest.mark.parametrize(
    ("table", "size", "errors"), [("risk/breastcancer_data.csv", 3, 17), ("slim/haberman_processed.csv", 3, 68)]
)
def test_known_optima_of_public_tables(public_table, table, size, errors):
    data = public_table(table)
    result = sp.solve(slim_binary_ip(data, intercept=(-100, 100), constraints=[MaxSize(size)]))
    assert (result.status, result.loss * len(data)) == ("optimal", pytest.approx(errors))
