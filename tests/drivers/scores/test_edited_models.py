"""Edited objectives, and blocks with variables of their own: against brute force, and within branch and bound."""

import numpy as np
import pyomo.environ as pyo
import pytest

import slimpyomo as sp
from slimpyomo.drivers.scores.probing import implied_constraints
from slimpyomo.models import riskslim_mip, slim_binary_ip
from tests.drivers.scores.searches import search_on
from tests.oracles.scores import Rule, check, random_problem

VALUES = [-2, -1, 1, 2]


def magnitudes(block):
    m = block.model()
    block.magnitude = pyo.Var(m.FEATURES, within=pyo.NonNegativeReals)
    block.covers = pyo.Constraint(m.FEATURES, [-1, 1], rule=lambda _, j, sign: block.magnitude[j] >= sign * m.points[j])
    return sum(block.magnitude.values())


def l1_limit(block):
    block.limit = pyo.Constraint(expr=magnitudes(block) <= 3)


def l1_cost(block):
    block.cost = pyo.Expression(expr=0.01 * magnitudes(block))


def one_value(block):
    m = block.model()
    block.takes, block.occurs = pyo.Var(m.FEATURES, VALUES, within=pyo.Binary), pyo.Var(VALUES, within=pyo.Binary)
    block.rows = pyo.ConstraintList()
    block.rows.add(sum(block.occurs.values()) <= 1)
    for j in m.FEATURES:
        block.rows.add(m.points[j] == sum(v * block.takes[j, v] for v in VALUES))
        block.rows.add(sum(block.takes[j, :]) <= 1)
        for v in VALUES:
            block.rows.add(block.takes[j, v] <= block.occurs[v])


def even_points(block):
    m = block.model()
    block.half = pyo.Var(m.FEATURES, within=pyo.Integers)
    block.even = pyo.Constraint(m.FEATURES, rule=lambda _, j: m.points[j] == 2 * block.half[j])


def piecewise_cost(block):
    block.length, block.burden = pyo.Var(bounds=(0, 4)), pyo.Var()
    block.counted = pyo.Constraint(expr=block.length == block.model().size)
    shape = {"pw_pts": [0, 1, 3, 4], "f_rule": [0, 0.002, 0.06, 0.061], "pw_constr_type": "EQ", "pw_repn": "INC"}
    block.curve = pyo.Piecewise(block.burden, block.length, **shape)
    block.cost = pyo.Expression(expr=block.burden)


def length_of(cards):
    return cards.points.abs().sum(axis=1).to_numpy()


BLOCKS = {
    "l1_limit": Rule(l1_limit, lambda k: length_of(k) <= 3),
    "l1_cost": Rule(l1_cost, cost=lambda k: 0.01 * length_of(k)),
    "one_value": Rule(one_value, lambda k: sum((k.points == v).any(axis=1) * 1 for v in VALUES) <= 1),
    "even_points": Rule(even_points, lambda k: (k.points % 2 == 0).all(axis=1)),
    "piecewise_cost": Rule(piecewise_cost, cost=lambda k: np.interp(k.size, [0, 1, 3, 4], [0, 0.002, 0.06, 0.061])),
}


def prepared(seed, factory, rules=()):
    problem = random_problem(seed, ["binary", "whole"][seed % 2])
    problem.scale, problem.values, problem.rules = 1.0, dict.fromkeys(problem.values, frozenset(range(-2, 3))), rules
    cards = problem.cards()
    return problem, cards, problem.logistic_loss(cards) if factory is riskslim_mip else problem.error_loss(cards)


@pytest.mark.wide
@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("name", BLOCKS)
def test_blocks_with_their_own_variables(name, seed, without_starts):
    factory = slim_binary_ip if seed % 3 == 2 else riskslim_mip
    problem, cards, loss = prepared(seed, factory, [BLOCKS[name]])
    result = check(problem.build(factory), cards, problem.objectives(cards, loss))
    assert factory is slim_binary_ip or result.route == "start > branch and bound > verify"


@pytest.mark.parametrize("name", ["l1_limit", "one_value"])
def test_probed_constraints_cut_off_no_point_of_the_model(name):
    search = search_on(prepared(0, riskslim_mip, [BLOCKS[name]])[0].build(riskslim_mip))
    program = search.standard_form
    constraints = implied_constraints(
        program.constraints, program.tightened(program.box), search.layout, program.is_of_a_block
    )
    assert constraints
    for constraint in constraints[::3]:
        cost = np.bincount(constraint.columns, constraint.coefficients, len(program.cost))
        assert program.minimize(cost, program.box, integer=True).bound >= constraint.lower - 1e-7


def test_a_limit_on_absolute_points_limits_the_size():
    search = search_on(prepared(0, riskslim_mip, [BLOCKS["l1_limit"]])[0].build(riskslim_mip))
    assert search.most_features(search.root) == 3


OBJECTIVES = {
    "alone": (lambda m: m.loss, lambda k, loss: loss),
    "percent": (lambda m: 100 * m.loss + m.size, lambda k, loss: 100 * loss + k.size),
    "tiny": (lambda m: 1e-3 * m.loss + 1e-5 * m.size, lambda k, loss: 1e-3 * loss + 1e-5 * k.size),
    "rewards": (
        lambda m: 2 + m.loss - 0.03 * m.selected["f1"] + 0.02 * m.points["f2"],
        lambda k, loss: 2 + loss - 0.03 * k.on("f1") + 0.02 * k.points["f2"].to_numpy(),
    ),
}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("name", OBJECTIVES)
def test_a_multiple_of_the_loss_plus_linear_terms(name, seed, without_starts):
    factory = slim_binary_ip if seed % 3 == 2 else riskslim_mip
    (problem, cards, loss), (written, plainly) = prepared(seed, factory), OBJECTIVES[name]
    model = problem.build(factory)
    model.objective.deactivate()
    model.mine = pyo.Objective(expr=written(model))
    assert "branch and bound" in check(model, cards, plainly(cards, loss)).route


@pytest.mark.parametrize("seed", range(9))
@pytest.mark.parametrize("slack", [1e-7, -1e-7])
def test_the_fewest_items_under_a_limit_on_the_loss(seed, slack, without_starts):
    factory = slim_binary_ip if seed % 3 == 2 else riskslim_mip
    problem, cards, loss = prepared(seed, factory)
    model, limit = problem.build(factory), loss[cards.size <= 2].min() + slack
    model.objective.deactivate()
    model.good_enough, model.mine = pyo.Constraint(expr=model.loss <= limit), pyo.Objective(expr=model.size)
    check(model, cards, np.where(loss <= limit, cards.size, np.inf))


def test_a_result_names_what_took_it_off_the_fast_route(small):
    model = riskslim_mip(sp.Dataset(*small))
    assert "took over" not in str(sp.solve(model))
    model.size_counts_the_selected.deactivate()
    assert "size_counts_the_selected was changed or switched off" in sp.solve(model).notes[-1]
