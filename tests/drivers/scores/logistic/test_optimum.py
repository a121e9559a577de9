"""Every route to a risk score, against brute force."""

import numpy as np
import pyomo.environ as pyo
import pytest

import slimpyomo as sp
from slimpyomo.constraints import MaxSize
from slimpyomo.models import riskslim_mip
from tests.oracles.scores import Rule, check, feature_rules, random_problem, rate_rules, with_rules

ROUTES = [("scip", "lcpa"), ("gurobi", "lcpa"), ("highs", "cpa"), ("scip", "cpa"), ("cbc", "cpa"), ("glpk", "cpa")]


def ruled(seed, **shape):
    problem = random_problem(seed, **shape)
    return with_rules(problem, feature_rules(problem, seed), seed)


def solve_and_check(problem, loss="cuts", **options):
    cards = problem.cards()
    model = problem.build(riskslim_mip, scale=problem.scale, loss=loss)
    return check(model, cards, problem.objectives(cards, problem.logistic_loss(cards)), **options)


@pytest.mark.wide
@pytest.mark.parametrize("seed", range(66))
def test_auto(seed):
    solve_and_check(ruled(seed), solver=["scip", "highs"][seed % 2])


@pytest.mark.wide
@pytest.mark.parametrize("seed", range(100, 166))
def test_the_tree_alone(seed, without_starts):
    solve_and_check(ruled(seed))


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.wide
def test_sweeps_over_many_binary_features(seed, without_starts):
    problem = random_problem(seed, "binary", features=9, rows=60)
    problem.values = dict.fromkeys(problem.values, frozenset({-2, 0, 2} if seed % 2 else {-1, 0, 1}))
    problem.intercepts, most = range(-2, 2), 1 + seed % 4
    rules = feature_rules(problem, seed)
    problem.rules = [Rule(MaxSize(most), lambda cards: cards.size <= most)]
    problem.rules += [rules[name] for name in ("prices", "implies", "cuts_per_source")[: seed % 4]]
    solve_and_check(problem)


@pytest.mark.parametrize("seed", range(22))
@pytest.mark.parametrize(("solver", "method"), ROUTES)
@pytest.mark.wide
def test_textbook_routes(solver, method, seed, request):
    if seed % 2:
        request.getfixturevalue("without_starts")
    solve_and_check(ruled(seed + 22 * ROUTES.index((solver, method))), solver=solver, method=method)


@pytest.mark.wide
@pytest.mark.parametrize("seed", range(8))
def test_the_exact_loss_as_a_minlp(seed):
    solve_and_check(ruled(3 * seed, rows=14), loss="exact", method="minlp")


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize(("solver", "method"), [("scip", "auto"), ("scip", "lcpa"), ("highs", "auto")])
@pytest.mark.wide
def test_rate_limits_at_a_risk_threshold(solver, method, seed):
    problem = random_problem(seed, rows=24)
    rules = rate_rules(problem, seed, threshold=[0.5, 0.3][seed // 10])
    solve_and_check(with_rules(problem, rules, seed), solver=solver, method=method)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("solver", "method"), [("scip", "auto"), *ROUTES[:3]])
@pytest.mark.wide
def test_an_edited_model_solves_like_a_fresh_one(solver, method, seed):
    problem = ruled(7 * seed + 2)
    cards, model = problem.cards(), problem.build(riskslim_mip, scale=problem.scale)
    loss, options = problem.logistic_loss(cards), {"solver": solver, "method": method}
    original = problem.objectives(cards, loss)
    check(model, cards, original, **options)

    value = max(problem.values["f0"])
    model.points["f0"].fix(value)
    model.intercept.setub(0)
    check(model, cards, np.where((cards.points.f0 == value) & (cards.intercept <= 0), original, np.inf), **options)

    model.points["f0"].unfix()
    model.intercept.setub(4)
    check(model, cards, original, **options)

    list(model.component_objects(pyo.Block, descend_into=False))[-1].deactivate()
    problem.rules.pop()
    check(model, cards, problem.objectives(cards, loss), **options)


@pytest.mark.wide
@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("solver", "method"), [("scip", "auto"), *ROUTES[:3]])
def test_no_bound_exceeds_the_optimum_wherever_time_runs_out(solver, method, seed, monkeypatch, without_starts):
    """The clock is replaced by a count of how often it is read, so that the search stops at many places."""
    problem = ruled(seed, features=5)
    cards = problem.cards()
    best = problem.objectives(cards, problem.logistic_loss(cards)).min()
    readings = iter(range(10**9))
    monkeypatch.setattr("slimpyomo.drivers.core.clock.Clock.elapsed", property(lambda _: float(next(readings))))
    try:
        result = sp.solve(problem.build(riskslim_mip, scale=problem.scale), solver, method, 10 + 6 * seed**2, n_jobs=1)
    except (sp.NoSolutionError, sp.InfeasibleError) as error:
        assert isinstance(error, sp.NoSolutionError) or best == np.inf  # noqa: PT017
    else:
        assert result.lower_bound <= best + 1e-12 <= result.objective + 2e-12
        assert result.status == "time_limit" or result.objective <= best * (1 + 1e-6) + 1e-9


@pytest.mark.parametrize("seed", range(8))
def test_the_default_intercept_range_does_not_bind(seed):
    problem = random_problem(seed, features=4)
    problem.y[4:] &= np.random.default_rng(seed).random(36) < 0.2
    problem.intercepts, problem.values = range(-45, 46), dict.fromkeys(problem.values, frozenset({0, 1, 3}))
    cards, model = problem.cards(), problem.build(riskslim_mip, scale=problem.scale, intercept=None)
    check(model, cards, problem.objectives(cards, problem.logistic_loss(cards)))


@pytest.mark.parametrize(
    ("table", "size", "optimum", "method"),
    [("breastcancer", 5, 0.1133596470, "lcpa"), ("mammo", 5, 0.4685542313, "auto"), ("mammo", 3, 0.4771021147, "lcpa")],
)
def test_known_optima_of_public_tables(public_table, table, size, optimum, method):
    model = riskslim_mip(public_table(f"risk/{table}_data.csv"), constraints=[MaxSize(size)])
    result = sp.solve(model, method=method)
    assert (result.status, result.loss) == ("optimal", pytest.approx(optimum, abs=1e-9))
