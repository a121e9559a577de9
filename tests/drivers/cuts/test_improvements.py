"""The switches of `lcpa` and `cpa`, their start and callback, and what they keep when they are stopped."""

from itertools import combinations

import numpy as np
import pytest

import slimpyomo as sp
from slimpyomo.drivers.core.search import IMPROVEMENTS
from slimpyomo.models import riskslim_mip
from tests.drivers.cuts.examples import (
    MOST,
    assert_proved,
    every_route,
    least,
    problem,
    run,
    sparse_model,
)
from tests.oracles.scores import feature_rules, random_problem

EVERY_CHOICE = [choice for count in range(5) for choice in combinations(IMPROVEMENTS, count)]
every_choice = pytest.mark.parametrize("switches", EVERY_CHOICE, ids=lambda choice: "+".join(choice) or "none")
three_routes = pytest.mark.parametrize(("method", "solver"), [("lcpa", "scip"), ("lcpa", "gurobi"), ("cpa", "highs")])


def recording(oracle):
    asked = []
    return asked, lambda point: asked.append(point) or oracle(point)


@three_routes
@every_choice
def test_every_choice_equals_brute_force_on_an_own_loss(method, solver, switches):
    seed = EVERY_CHOICE.index(switches)
    oracle, price = problem(["poisson", "hinge", "huber"][seed % 3], seed), 0.02 * (seed % 2)
    result = run(getattr(sp, method), sparse_model(price), oracle, solver, improvements=switches)
    assert_proved(result, least(oracle, price))


@pytest.mark.wide
@three_routes
@every_choice
def test_every_choice_equals_brute_force_on_a_risk_score(method, solver, switches):
    case = random_problem(seed := EVERY_CHOICE.index(switches))
    rules = list(feature_rules(case, seed).values())
    case.rules = [rules[seed % len(rules)]]
    best = case.objectives(cards := case.cards(), case.logistic_loss(cards)).min()
    result = sp.solve(case.build(riskslim_mip, scale=case.scale), solver=solver, method=method, improvements=switches)
    assert (result.status, result.objective) == ("optimal", pytest.approx(best, rel=2e-6))


@every_route
def test_without_improvements_the_oracle_hears_only_of_integer_points(algorithm, solver):
    asked, oracle = recording(problem("huber"))
    run(algorithm, sparse_model(), oracle, solver, improvements=[])
    assert np.array_equal(asked, np.round(asked))


def test_plain_cpa_adds_one_cut_a_round():
    cuts = [point.cuts for point in run(sp.cpa, sparse_model(), problem("huber"), "highs", improvements=[]).trace]
    assert set(np.diff(cuts)) <= {0, 1}
    assert cuts[-1] > 5


@every_route
@pytest.mark.parametrize("steps", [1, 2, 4])
@pytest.mark.parametrize("switches", [[], None], ids=["none", "all"])
def test_a_stopped_search_keeps_the_best_point_that_the_oracle_saw(algorithm, solver, steps, switches):
    asked, oracle = recording(loss := problem("poisson", steps))
    seen = []
    stop = {"callback": lambda progress: seen.append(progress) or len(seen) >= steps}
    result = run(algorithm, sparse_model(), oracle, solver, improvements=switches, **stop)
    allowed = [point for point in asked if (point == point.round()).all() and np.count_nonzero(point) <= MOST]
    assert result.objective == min(loss(point)[0] for point in allowed)
    assert result.lower_bound <= least(loss) + 1e-9
    assert loss(seen[-1].values)[0] == seen[-1].loss


@pytest.mark.parametrize("how", ["list", "mapping", "model"])
def test_a_start_is_the_first_solution(how):
    model, oracle, values = sparse_model(), problem("huber"), [0, 1, 0, 0, -1]
    if how == "model":
        model.w.set_values(dict(enumerate(values)))
    start = {"list": values, "mapping": {f"w[{j}]": value for j, value in enumerate(values)}, "model": None}[how]
    result = run(sp.lcpa, model, oracle, start=start, improvements=[])
    assert next(point.loss for point in result.trace if point.loss < np.inf) == oracle(np.array(values))[0]
    assert_proved(result, least(oracle))


def test_a_start_that_is_not_allowed_is_left_out():
    with pytest.warns(sp.SearchWarning, match="start values"):
        result = run(sp.lcpa, sparse_model(), problem("huber"), start=[1, 1, 1, 1, 1])
    assert_proved(result, least(problem("huber")))


def test_the_trace_counts_nodes_and_cuts():
    result = run(sp.lcpa, sparse_model(), problem("huber"), improvements=[])
    assert result.trace[-1].nodes > 0
    assert result.trace[-1].cuts == len(result.cuts)
    assert (np.diff([(point.seconds, point.nodes) for point in result.trace], axis=0) >= 0).all()


@every_route
def test_a_loss_that_overflows_in_the_corners(algorithm, solver):
    gentle = problem("poisson")

    def steep(weights):
        loss, gradient = gentle(100 * weights)
        return loss, 100 * gradient

    assert_proved(run(algorithm, sparse_model(), steep, solver), gentle(np.zeros(5))[0])


@pytest.mark.parametrize(
    ("options", "words"),
    [({"improvements": ["magic"]}, "no improvement 'magic'"), ({"start": [1, 2]}, "each of the 5 variables")],
)
def test_bad_options_are_named(options, words):
    with pytest.raises(sp.InputError, match=words):
        run(sp.lcpa, sparse_model(), problem("huber"), **options)


def test_improvements_need_a_textbook_method(small):
    with pytest.raises(sp.InputError, match="method='lcpa' or 'cpa'"):
        sp.solve(riskslim_mip(sp.Dataset(*small)), improvements=[])
