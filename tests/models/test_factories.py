import numpy as np
import pyomo.environ as pyo
import pytest

import slimpyomo as sp
from slimpyomo import models
from slimpyomo.constraints import MaxFPR, MaxSize
from tests.oracles.scores import random_problem


@pytest.mark.parametrize(
    ("factory", "options", "message"),
    [
        (models.riskslim_mip, {"points": (3, -3)}, "empty range"),
        (models.riskslim_mip, {"points": {"fever": set()}}, r"points\['fever'\] is the empty range"),
        (models.riskslim_mip, {"points": {"fevr": (0, 1)}}, "Did you mean 'fever'"),
        (models.riskslim_mip, {"points": [-5, 5]}, "a range such as"),
        (models.riskslim_mip, {"points": (0, 2.5)}, "an integer"),
        (models.riskslim_mip, {"intercept": (1, 0)}, "intercept is the empty range"),
        (models.riskslim_mip, {"scale": 0}, "scale must be above 0"),
        (models.riskslim_mip, {"c0": -1}, "c0 must be at least 0"),
        (models.riskslim_mip, {"loss": "hinge"}, "'cuts' or 'exact'"),
        (models.riskslim_mip, {"constraints": [MaxSize]}, "not a block rule"),
        (models.slim_ip, {"positive_weight": 2}, "strictly between 0 and 2"),
        (models.slim_ip, {"margin": 1e-7}, "too small.*Rescale"),
        (models.decision_list_ip, {"length": 40}, "length"),
    ],
)
def test_bad_options_are_named(small, factory, options, message):
    with pytest.raises(sp.InputError, match=message):
        factory(sp.Dataset(*small), **options)


@pytest.mark.parametrize(("factory", "value"), [(models.slim_binary_ip, 0.5), (models.checklist_ip, 2)])
def test_features_of_the_wrong_sort_are_named(factory, value):
    with pytest.raises(sp.InputError, match=f"'x1' holds {value}"):
        factory(sp.Dataset([[0, 1], [1, value]], [0, 1]))


def test_a_features_own_points_override_those_of_its_column(small):
    data = sp.Dataset(*small, sources={"noise1": "noise", "noise2": "noise"})
    model = models.riskslim_mip(data, points={"noise2": (0, 1), "noise": {-2, 0}})
    assert [model.points[j].bounds for j in ("fever", "noise1", "noise2")] == [(-5, 5), (-2, 0), (0, 1)]


def test_listed_blocks_are_named_after_their_rules(small):
    def size(block):
        block.limit = pyo.Constraint(expr=block.model().size <= 3)

    model = models.slim_binary_ip(sp.Dataset(*small), constraints=[MaxSize(4), MaxSize(2), MaxFPR(0.5), size])
    assert sp.solve(model).blocks == ("max_size", "max_size_2", "max_fpr", "size_2")


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("margin", [None, 0.1])
def test_a_slim_model_handed_straight_to_a_solver_gives_the_optimum(seed, margin):
    """`solve` restates the big-M constraints, so this is what checks the model's own."""
    problem = random_problem(seed, "whole" if margin is None else "real", rows=20)
    model = problem.build(models.slim_binary_ip) if margin is None else problem.build(models.slim_ip, margin=margin)
    pyo.SolverFactory("scip_direct").solve(model)
    cards = problem.cards()
    best = problem.objectives(cards, problem.error_loss(cards, margin=margin)).min()
    assert pyo.value(model.objective) == pytest.approx(best, abs=1e-6)


def test_the_exact_loss_is_the_logistic_loss(small):
    model = models.riskslim_mip(sp.Dataset(*small), loss="exact", scale=0.5, constraints=[MaxSize(2)])
    assert sp.solve(model).loss > 0
    assert model.loss_is_logistic.slack() == pytest.approx(0, abs=1e-12)


def test_rows_inside_the_margin_are_reported_apart_from_real_errors():
    data = sp.Dataset([[0.05], [1.0], [-1.0]], [1, 1, 0])
    result = sp.solve(models.slim_ip(data, points=(0, 1), intercept=(0, 0)))
    assert result.loss == pytest.approx(1 / 3)
    assert "Training errors: 0 of 3" in str(result)
    assert "certified loss counts 1" in str(result)


@pytest.mark.parametrize("seed", range(12))
def test_the_ends_of_the_ranges_do_what_they_say(seed):
    problem = random_problem(seed, "whole")
    problem.values = dict.fromkeys(problem.values, frozenset(range(-2, 3)))
    problem.weights = np.ceil(problem.weights)
    data, cards = sp.Dataset(problem.X, problem.y, sample_weight=problem.weights), problem.cards()
    losses, (cheap, dear) = problem.error_loss(cards, 1.5), models.c0_range(data, 1.5)
    assert cheap > 0
    assert losses[(losses + 0.999 * cheap * cards.size).argmin()] == pytest.approx(losses.min())
    assert cards.size[(losses + 1.001 * dear * cards.size).argmin()] == 0
    assert dear == pytest.approx(losses[cards.size == 0].min())
    low, high = models.positive_weight_range(data)
    for weight, extreme in ((0.999 * low, 0.0), (high + (2 - high) / 1000, 2.0)):
        one_sided = problem.error_loss(cards, extreme)
        assert one_sided[problem.error_loss(cards, weight).argmin()] == one_sided.min()
