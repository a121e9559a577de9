"""The ridge is part of the certified objective: optima and bounds against brute force."""

import itertools

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

import slimpyomo as sp
from slimpyomo.constraints import MaxSize, Signs
from slimpyomo.models import likert_minlp, riskslim_mip
from tests.oracles.scores import Rule, check, feature_rules, random_problem, rate_rules, with_rules

RIDGES = (0.01, 1.0, 5.0, 60.0)


def penalized(problem, cards, ridge):
    squares = (problem.scale * cards.points.to_numpy()) ** 2
    return problem.logistic_loss(cards) + ridge / (2 * problem.weights.sum()) * squares.sum(axis=1)


@pytest.mark.parametrize("seed", range(32))
@pytest.mark.parametrize(("solver", "method"), [("scip", "auto"), ("scip", "lcpa"), ("highs", "cpa")])
@pytest.mark.wide
def test_a_fixed_scale_under_blocks(solver, method, seed, without_starts):
    problem, ridge = random_problem(seed), RIDGES[seed % 4]
    rules = feature_rules(problem, seed) | (rate_rules(problem, seed) if method == "auto" else {})
    cards = with_rules(problem, rules, seed).cards()
    objectives = problem.objectives(cards, penalized(problem, cards, ridge))
    check(
        problem.build(riskslim_mip, scale=problem.scale, ridge=ridge), cards, objectives, solver=solver, method=method
    )


@pytest.mark.parametrize("seed", range(4))
def test_the_algebraic_model(seed, without_starts):
    problem = random_problem(seed, "binary")
    cards = problem.cards()
    objectives = problem.objectives(cards, penalized(problem, cards, RIDGES[seed]))
    check(
        problem.build(riskslim_mip, scale=problem.scale, ridge=RIDGES[seed], loss="exact"),
        cards,
        objectives,
        method="minlp",
    )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("method", ["auto", "lcpa", "cpa"])
def test_a_limit_on_the_loss_means_the_plain_loss(method, seed, without_starts):
    problem = random_problem(seed, "binary")
    cards = problem.cards()
    plain, values = problem.logistic_loss(cards), penalized(problem, cards, 30.0)
    limit = (plain.min() + plain[values.argmin()]) / 2
    assert plain.min() < limit
    problem.rules = [Rule(lambda block: block.model().loss <= limit, lambda _: plain <= limit)]
    result = check(
        problem.build(riskslim_mip, scale=problem.scale, ridge=30.0),
        cards,
        problem.objectives(cards, values),
        method=method,
    )
    assert result.loss <= limit < result.loss + result.penalty


def at_best_link(problem, points, ridge):
    totals, signs = problem.X.to_numpy() @ points, np.where(problem.y, 1, -1)
    weights, ridge_weight = (
        problem.weights / problem.weights.sum(),
        ridge / problem.weights.sum() * np.dot(points, points),
    )

    def value(link):
        margins = signs * (link[0] * totals + link[1])
        slopes = -weights * signs * np.exp(-np.logaddexp(0, margins))
        return weights @ np.logaddexp(0, -margins) + ridge_weight * link[0] ** 2 / 2, [
            slopes @ totals + ridge_weight * link[0],
            slopes.sum(),
        ]

    return minimize(
        value, [0.5, 0], jac=True, bounds=[(0, 100), (None, None)], options={"ftol": 1e-15, "gtol": 1e-11}
    ).fun


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.wide
def test_a_free_scale_with_weights_blocks_and_separable_rows(seed, without_starts):
    problem, ridge, most = random_problem(seed), RIDGES[seed % 4], 2 + seed % 2
    if seed % 3 == 0:
        problem.y = (problem.X.f0 > problem.X.f0.mean()).to_numpy()
    cards = [
        p for p in itertools.product(*map(sorted, problem.values.values())) if np.count_nonzero(p) <= most and p[2] >= 0
    ]
    values = {p: at_best_link(problem, p, ridge) + problem.c0 * np.count_nonzero(p) for p in cards}
    problem.rules = [Rule(MaxSize(most)), Rule(Signs("f2"))]
    model = problem.build(riskslim_mip, scale="free", intercept=None, ridge=ridge)
    if not values:
        with pytest.raises(sp.InfeasibleError):
            sp.solve(model)
        return
    result, best = sp.solve(model, n_jobs=1), min(values.values())
    assert (result.status, result.objective) == ("optimal", pytest.approx(best, abs=1e-8))
    assert values[tuple(result.scorecard.points.get(j, 0) for j in problem.X)] == pytest.approx(best, abs=1e-8)
    assert all(point.lower_bound <= best + 1e-9 for point in result.trace)


def test_one_item_at_a_free_scale_is_scikit_learns_ridge(small):
    X, y = small[0][["cough"]], small[1]
    result = sp.RiskSLIMClassifier(scale="free", ridge=4.0).fit(X, y)
    assert result.predict_proba(X) == pytest.approx(
        LogisticRegression(C=1 / 4, tol=1e-10).fit(X, y).predict_proba(X), abs=1e-6
    )
    assert result.result_.objective == pytest.approx(result.result_.loss + result.result_.penalty + 1e-8, abs=1e-12)
    assert "Ridge penalty" in str(result.result_)


def test_a_likert_scale_shrinks():
    answers = pd.DataFrame({"sleep": np.arange(60) % 3})
    y = (answers.sleep == 2).to_numpy()
    plain, shrunken = (sp.solve(likert_minlp(sp.Dataset(answers, y), ridge=ridge)) for ridge in (0, 1))
    assert shrunken.scorecard.points["sleep>=2"] < plain.scorecard.points["sleep>=2"]
    assert sp.LikertClassifier(ridge=1).fit(answers, y).result_.objective == pytest.approx(shrunken.objective)


@pytest.mark.parametrize(
    ("options", "edit", "words"),
    [
        ({"ridge": -1}, lambda m: None, "ridge"),
        ({"ridge": 1}, lambda m: m.penalized_loss.setlb(0.9), "above only"),
        (
            {"ridge": 1},
            lambda m: m.add_component("floor", pyo.Constraint(expr=m.penalized_loss >= 0.9)),
            "floor bounds",
        ),
        ({"ridge": 1, "scale": "free"}, lambda m: m.loss.setub(0.5), "needs a fixed scale"),
        (
            {"ridge": 1, "scale": "free"},
            lambda m: m.add_component("cap", pyo.Constraint(expr=m.loss <= 0.5)),
            "cap, which",
        ),
    ],
)
def test_what_a_ridge_cannot_honour_is_refused(small, options, edit, words):
    def solve():
        edit(model := riskslim_mip(sp.Dataset(*small), **options))
        sp.solve(model)

    with pytest.raises(sp.InputError, match=words):
        solve()
