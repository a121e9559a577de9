"""Absolute values and products with a binary, against brute force."""

import numpy as np
import pyomo.environ as pyo
import pytest

import slimpyomo as sp
from slimpyomo.models import riskslim_mip
from tests.oracles.scores import Rule, random_problem


def costing(expression):
    def rule(block):
        block.cost = pyo.Expression(expr=expression(block.model()))

    return rule


def requiring(relation):
    return lambda block: relation(block.model())


RULES = {
    "a cap on the sizes of points": Rule(
        requiring(lambda m: sum(abs(m.points[j]) for j in m.FEATURES) <= 3), lambda c: c.points.abs().sum(axis=1) <= 3
    ),
    "a floor under a difference": Rule(
        requiring(lambda m: abs(m.points["f0"] - m.points["f1"]) >= 2), lambda c: abs(c.points.f0 - c.points.f1) >= 2
    ),
    "a cost on the sizes of points": Rule(
        costing(lambda m: 0.02 * sum(abs(m.points[j]) for j in m.FEATURES)),
        cost=lambda c: 0.02 * c.points.abs().sum(axis=1),
    ),
    "a product of binaries": Rule(
        requiring(lambda m: m.selected["f0"] * m.selected["f1"] + m.selected["f2"] * (1 - m.selected["f3"]) == 1),
        lambda c: c.on("f0") * c.on("f1") + c.on("f2") * (1 - c.on("f3")) == 1,
    ),
    "a binary times points": Rule(
        requiring(lambda m: m.selected["f0"] * m.points["f1"] <= -1), lambda c: c.on("f0") * c.points.f1 <= -1
    ),
}


@pytest.mark.parametrize("name", RULES)
@pytest.mark.parametrize(("seed", "method"), [(0, "auto"), (1, "auto"), (2, "lcpa")])
def test_the_optimum_is_that_of_brute_force(name, seed, method):
    case = random_problem(seed)
    case.rules, case.values = [RULES[name]], dict.fromkeys(case.values, frozenset(range(-2, 3)))
    best = np.min(case.objectives(cards := case.cards(), case.logistic_loss(cards)))
    result = sp.solve(case.build(riskslim_mip, scale=case.scale), method=method)
    assert (result.status, result.objective) == ("optimal", pytest.approx(best, rel=2e-6))


def test_a_product_of_points_is_refused_with_the_ways_to_write_it(small):
    squared = requiring(lambda m: m.points["fever"] * m.points["cough"] <= 2)
    with pytest.raises(sp.InputError, match=r"not linear.*Piecewise"):
        sp.solve(riskslim_mip(sp.Dataset(*small), constraints=[squared]))
