"""Twin columns share the search only where the model cannot tell them apart."""

import numpy as np
import pyomo.environ as pyo
import pytest

from slimpyomo import constraints as c
from slimpyomo.drivers.scores.logistic.twins import earlier_twins
from slimpyomo.models import riskslim_mip
from tests.drivers.scores.searches import search_on
from tests.oracles import free_scale
from tests.oracles.scores import Rule, check, feature_rules, random_problem, with_rules


def with_twins(seed, features=5):
    """f3 repeats f2, and f4 is its complement. The outcome needs more points from them than one may have."""
    problem = random_problem(seed, "binary", features=features, rows=30)
    problem.X["f3"], problem.X["f4"] = problem.X.f2, 1 - problem.X.f2
    problem.y[4:] = np.where(np.random.default_rng(seed).random(26) < 0.7, problem.X.f2[4:], problem.y[4:])
    problem.values = dict.fromkeys(problem.values, frozenset({-1, 0, 1}))
    problem.intercepts = range(-12, 13)
    return problem


def row(relation):
    return lambda block: block.add_component("row", pyo.Constraint(expr=relation(block.model())))


@pytest.mark.parametrize(
    ("block", "expected"),
    [
        (c.MaxSize(2), [2, 3]),
        (c.MaxSources(2), [2, 3]),
        (c.Forbid("f2"), [-1, 3]),
        (c.Prices({"f3": 0.1}), [-1, 2]),
        (row(lambda m: m.points["f2"] + m.points["f3"] + m.points["f4"] >= 0), [2, -1]),
        (c.MaxFPR(0.2), [-1, -1]),
        (row(lambda m: m.intercept <= 0), [2, -1]),
        (row(lambda m: m.above_zero["f2"] == 0), [-1, -1]),
        (lambda block: block.model().intercept.setub(0), [2, -1]),
        (lambda block: block.model().points["f3"].setub(0), [-1, 2]),
    ],
)
def test_twins_are_found_from_the_columns_and_the_constraints(block, expected):
    problem = with_twins(0)
    problem.rules = [Rule(block)]
    assert earlier_twins(search_on(problem.build(riskslim_mip))).tolist() == [-1, -1, -1, *expected]


@pytest.mark.wide
@pytest.mark.parametrize("seed", range(44))
def test_no_block_loses_its_best_card_to_the_order_of_twins(seed, without_starts):
    problem = with_twins(seed)
    if seed % 5 == 0:
        problem.values["f4"], problem.intercepts = {-3, 0, 1, 3}, range(-1, 1)
    with_rules(problem, feature_rules(problem, seed), seed)
    cards = problem.cards()
    objectives = problem.objectives(cards, problem.logistic_loss(cards))
    check(problem.build(riskslim_mip, scale=problem.scale), cards, objectives)


@pytest.mark.parametrize("seed", range(8))
def test_sweeps_skip_only_what_an_earlier_twin_matches(seed, without_starts):
    problem = with_twins(seed, features=7)
    problem.rules = [Rule(c.MaxSize(2 + seed % 2), lambda cards: cards.size <= 2 + seed % 2)]
    cards = problem.cards()
    check(
        problem.build(riskslim_mip, scale=problem.scale), cards, problem.objectives(cards, problem.logistic_loss(cards))
    )
    free_scale.solve_and_check(problem)
