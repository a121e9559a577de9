"""Alternatives, the cost of blocks, refitting and calibration, against brute force."""

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from scipy.special import expit

import slimpyomo as sp
from slimpyomo.constraints import GroupCalibration, KeepFeatures, MaxSize
from slimpyomo.models import riskslim_mip, slim_binary_ip
from tests.oracles.scores import Rule, check, feature_rules, random_problem


def prepared(seed, names=("max_size",), factory=riskslim_mip):
    problem = random_problem(seed, "whole")
    problem.scale, problem.values = 1.0, dict.fromkeys(problem.values, frozenset(range(-2, 3)))
    problem.rules = [feature_rules(problem, seed)[name] for name in names]
    cards = problem.cards()
    loss = problem.logistic_loss(cards) if factory is riskslim_mip else problem.error_loss(cards)
    return problem, cards, loss, problem.build(factory)


def best_by_set(cards, objectives, names):
    by_set = pd.Series(objectives).groupby([cards.on(name) for name in names]).min()
    return np.sort(by_set[np.isfinite(by_set)])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("factory", [riskslim_mip, slim_binary_ip])
def test_alternatives_are_the_best_feature_sets_in_order(factory, seed):
    problem, cards, loss, model = prepared(seed, factory=factory)
    expected = best_by_set(cards, problem.objectives(cards, loss), problem.X)
    components = list(model.component_map())
    results = sp.alternatives(model, 4)
    assert [result.objective for result in results] == pytest.approx(expected[:4], rel=1e-6)
    assert len({frozenset(result.scorecard.points) for result in results}) == 4
    assert list(model.component_map()) == components
    assert pyo.value(model.objective) == pytest.approx(results[0].objective)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("within", "by"), [(0.05, "features"), (9, "features"), (9, "sources")])
def test_alternatives_within_a_tolerance_are_all_there(seed, within, by):
    problem, cards, loss, model = prepared(seed)
    names = problem.X if by == "features" else set(problem.sources.values())
    expected = best_by_set(cards, problem.objectives(cards, loss), names)
    found = [result.objective for result in sp.alternatives(model, within=within, by=by)]
    assert found == pytest.approx(expected[expected <= expected[0] + within])


def test_a_textbook_method_gives_the_same_list():
    model = prepared(0)[3]
    by_pool, one_by_one = (sp.alternatives(model, 3, method=method) for method in ("auto", "lcpa"))
    assert [one.objective for one in one_by_one] == pytest.approx([one.objective for one in by_pool], rel=1e-6)


def test_a_list_that_time_cuts_short_says_so(hard):
    with pytest.warns(UserWarning, match="without a proof"):
        assert len(sp.alternatives(riskslim_mip(hard, constraints=[MaxSize(8)]), method="lcpa", time_limit=0.3)) == 1


@pytest.mark.parametrize("seed", range(4))
def test_each_block_costs_what_brute_force_says(seed):
    problem, cards, loss, model = prepared(seed, ["max_size", "signs", "prices", "logic"])
    rules, with_all = problem.rules, loss[problem.objectives(cards, loss).argmin()]
    table = sp.block_costs(model)
    assert table["proved"].all()
    for k, name in enumerate(["max_size", "signs", "prices", "logic"]):
        problem.rules = rules[:k] + rules[k + 1 :]
        assert table.loc[name, "cost"] == pytest.approx(with_all - loss[problem.objectives(cards, loss).argmin()])
        assert model.component(name).active


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("method", ["auto", "lcpa"])
def test_keeping_a_cards_features_refits_only_its_points(method, seed):
    problem, cards, loss, _ = prepared(seed)
    kept = Rule(
        KeepFeatures(sp.Scorecard({"f0": 9, "f2": -9}, 0)), lambda k: (k.count(["f0", "f2"]) == 2) & (k.size == 2)
    )
    problem.rules = [kept]
    check(problem.build(riskslim_mip), cards, problem.objectives(cards, loss), method=method)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("method", ["auto", "lcpa"])
@pytest.mark.wide
def test_calibration_in_groups_equals_brute_force(method, seed):
    problem, cards, loss, _ = prepared(seed)
    groups = np.array([*"ab" * 19, "c", "c"])
    gaps = [(expit(cards.scores) - problem.y) @ (w := problem.weights * (groups == g)) / w.sum() for g in "ab"]
    worst = np.abs(gaps).max(axis=0)
    tolerance = max(0.7 * worst[loss.argmin()], np.quantile(worst, 0.002))
    problem.rules = [Rule(GroupCalibration(groups, tolerance, min_rows=3), lambda _: worst <= tolerance + 1e-9)]
    check(problem.build(riskslim_mip), cards, problem.objectives(cards, loss), method=method)


def test_an_estimator_hands_over_its_model(small):
    X, y = small
    raw = X.assign(fever=np.where(X.fever, "high", "normal"))
    estimator = sp.RiskSLIMClassifier(3)
    best, second = sp.alternatives(estimator.build_model(raw, y), 2)
    assert best.scorecard == estimator.fit(raw, y).scorecard_
    assert len(second.scorecard.predict(raw)) == len(raw)
