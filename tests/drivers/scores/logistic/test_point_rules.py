"""Bounds that see a cost on the size of points, and gaps in their values, against brute force."""

import numpy as np
import pyomo.environ as pyo
import pytest

from slimpyomo.constraints import MaxSize
from slimpyomo.drivers.scores.logistic import routes
from slimpyomo.models import riskslim_mip
from tests.oracles.scores import Rule, check, random_problem


def cost_on_size(rates):
    def block(b):
        m = b.model()
        b.up, b.down = (pyo.Var(m.FEATURES, within=pyo.NonNegativeReals, bounds=(0, 9)) for _ in range(2))
        b.split = pyo.Constraint(m.FEATURES, rule=lambda _, j: m.points[j] == b.up[j] - b.down[j])
        b.cost = pyo.Expression(expr=sum(r * (b.up[j] + b.down[j]) for r, j in zip(rates, m.FEATURES, strict=True)))

    return Rule(block, cost=lambda cards: cards.points.abs().to_numpy() @ rates)


def cost_on_the_largest(rate):
    def block(b):
        m = b.model()
        b.most = pyo.Var(within=pyo.NonNegativeReals)
        b.covers = pyo.Constraint(m.FEATURES, (1, -1), rule=lambda _, j, sign: b.most >= sign * m.points[j])
        b.cost = pyo.Expression(expr=rate * b.most)

    return Rule(block, cost=lambda cards: rate * cards.points.abs().to_numpy().max(axis=1))


def multiples_of(factor):
    def block(b):
        m = b.model()
        b.times = pyo.Var(m.FEATURES, within=pyo.Integers)
        b.divides = pyo.Constraint(m.FEATURES, rule=lambda _, j: m.points[j] == factor * b.times[j])

    return Rule(block, lambda cards: (cards.points % factor == 0).all(axis=1).to_numpy())


@pytest.mark.wide
@pytest.mark.parametrize("seed", range(18))
@pytest.mark.parametrize("kind", ["size", "largest", "multiples"])
def test_the_optimum_is_that_of_brute_force(kind, seed, without_starts, monkeypatch):
    read, found = routes.read_point_rules, []
    monkeypatch.setattr(routes, "read_point_rules", lambda search: found.append(read(search)) or found[-1])
    problem, random = random_problem(seed, "binary", features=5, rows=80), np.random.default_rng(seed)
    problem.values, problem.intercepts = dict.fromkeys(problem.values, frozenset(range(-3, 4))), range(-2, 3)
    rule = {
        "size": cost_on_size(random.uniform(0.002, 0.03, 5)),
        "largest": cost_on_the_largest(0.03),
        "multiples": multiples_of(2 + seed % 2),
    }[kind]
    problem.rules = [rule, Rule(MaxSize(most := 2 + seed % 2), lambda cards: cards.size <= most)]
    cards = problem.cards()
    check(
        problem.build(riskslim_mip, scale=problem.scale), cards, problem.objectives(cards, problem.logistic_loss(cards))
    )
    assert (found[0].ridge > 0, found[0].nearest.size > 0) == (kind == "size", kind == "multiples")
