"""Risk scores with a real scale and intercept, against brute force."""

import pickle

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from pyomo.gdp import Disjunction
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import slimpyomo as sp
from slimpyomo import constraints as c
from slimpyomo.models import likert_minlp, riskslim_mip
from tests.oracles.free_scale import solve_and_check
from tests.oracles.scores import Rule, feature_rules, random_problem, with_rules

ON_THE_INTERCEPT = ("predicts_yes", "predicts_no", "rejects")


@pytest.mark.wide
@pytest.mark.parametrize("seed", range(57))
def test_every_block_on_features_and_points(seed, request):
    """The problems have weights, twin columns and value sets, and many are separable."""
    if seed % 3:
        request.getfixturevalue("without_starts")
    problem = random_problem(seed, rows=16)
    rules = {name: rule for name, rule in feature_rules(problem, seed).items() if name not in ON_THE_INTERCEPT}
    rules["rejects"] = Rule(rejects_thirds, lambda cards: cards.points.sum(axis=1) % 3 != 0)
    solve_and_check(with_rules(problem, rules, seed))


def rejects_thirds(block):
    block.check = sp.LazyConstraint(lambda card: sum(card.points.values()) % 3 != 0)


@pytest.mark.parametrize("seed", range(10))
def test_choosing_among_many_features(seed, without_starts):
    problem = random_problem(seed, ["binary", "real"][seed % 2], features=7, rows=24)
    problem.values = dict.fromkeys(problem.values, frozenset({-1, 0, 1, 2} if seed % 3 else {-2, 0, 1}))
    problem.rules = [Rule(c.MaxSize(2), lambda cards: cards.size <= 2)]
    solve_and_check(problem)


@pytest.mark.parametrize("seed", range(6))
def test_directions_that_nearly_tie(seed, without_starts):
    problem = random_problem(seed, "real", rows=20)
    problem.X["f1"] = problem.X.f0 + 10.0 ** -(seed + 2) * np.random.default_rng(seed).normal(size=20)
    solve_and_check(problem)


def test_the_scale_and_the_intercept_are_those_of_a_logistic_regression_on_the_total(small):
    X, y = small
    model = pickle.loads(pickle.dumps(riskslim_mip(sp.Dataset(X, y), scale="free", constraints=[c.MaxSize(3)])))
    result = sp.solve(model)
    card = result.scorecard
    line = LogisticRegression(C=np.inf, tol=1e-10).fit(card.total(X)[:, None], y)
    assert [card.scale, card.scale * card.intercept] == pytest.approx([*line.coef_[0], *line.intercept_], rel=1e-5)
    assert result.loss == pytest.approx(log_loss(y, card.predict_proba(X)))
    assert result.loss < sp.solve(riskslim_mip(sp.Dataset(X, y), constraints=[c.MaxSize(3)])).loss
    assert model.intercept.value == card.intercept
    assert sp.solve(model).scorecard == card


def test_a_direction_is_given_by_its_least_multiple_that_the_model_accepts(small):
    data = sp.Dataset(small[0][["cough"]], small[1])
    assert sp.solve(riskslim_mip(data, scale="free")).scorecard.points == {"cough": 1}
    assert sp.solve(riskslim_mip(data, scale="free", points={0, 2, 4})).scorecard.points == {"cough": 2}


@pytest.mark.parametrize(("unit", "cap"), [(1, 100), (1000, 100), (0.001, 100_000)])
def test_separable_rows_get_the_stated_cap(unit, cap):
    result = sp.solve(riskslim_mip(sp.Dataset(unit * np.array([[0], [0], [1], [1]]), [0, 0, 1, 1]), scale="free"))
    assert (result.status, result.scorecard.scale) == ("optimal", pytest.approx(cap))
    assert result.loss < 1e-15
    assert f"every scale up to {cap}. This card is at that cap" in " ".join(result.notes)


def test_a_card_that_is_forced_against_the_risk_predicts_the_base_rate_and_says_so(small):
    X, y = small
    result = sp.solve(riskslim_mip(sp.Dataset(X[["rash"]], y), scale="free", points=(1, 5)))
    assert result.scorecard.predict_proba(X)[:, 1] == pytest.approx(y.mean())
    assert result.status == "optimal"
    assert "do not rise with the risk" in result.notes[0]


@pytest.mark.parametrize("scale", [1, "free"])
def test_a_limit_just_at_the_best_loss_keeps_that_card(small, scale, without_starts):
    model = riskslim_mip(sp.Dataset(*small), scale=scale, constraints=[c.MaxSize(3)])
    best = sp.solve(model)
    model.loss.setub(best.loss)
    assert sp.solve(model).loss == pytest.approx(best.loss, abs=1e-12)


def test_likert_scales_and_estimators_take_a_free_scale():
    random = np.random.default_rng(0)
    answers = pd.DataFrame(random.integers(0, 3, (150, 3)), columns=["sleep", "mood", "energy"])
    y = 0.7 * answers.sleep + 0.3 * answers.mood - 1 + random.logistic(size=150) > 0
    fixed, free = (sp.solve(likert_minlp(sp.Dataset(answers, y), max_questions=2, scale=s)) for s in (1, "free"))
    assert free.status == "optimal"
    assert free.loss < fixed.loss
    assert min(free.scorecard.points.values()) > 0
    assert sp.LikertClassifier(2, scale="free", ridge=0).fit(answers, y).result_.loss == pytest.approx(free.loss)
    estimator = sp.RiskSLIMClassifier(2, scale="free").fit(answers, y)
    assert log_loss(y, estimator.predict_proba(answers)) == pytest.approx(estimator.result_.loss)


def adding(make):
    return lambda block: block.add_component("cost" if "cost" in make.__name__ else "part", make(block.model()))


def cost_of_the_intercept(m):
    return pyo.Expression(expr=m.intercept)


@pytest.mark.parametrize(
    "block",
    [
        c.MaxFPR(0.2, threshold=0.5),
        c.EqualOpportunity(np.arange(200) % 2, 0.1, threshold=0.3),
        c.GroupCalibration(np.arange(200) % 2, 0.1),
        c.FixedPrediction({"fever": 1}, True),
        c.RiskRange({"fever": 1}, high=0.5),
        adding(lambda m: pyo.Constraint(expr=m.intercept <= 0)),
        adding(lambda m: Disjunction(expr=[[m.intercept <= 0], [m.size <= 1]])),
        adding(cost_of_the_intercept),
        adding(lambda m: sp.LazyConstraint(lambda card: card.risk(0) < 0.5)),
        adding(lambda m: sp.LazyConstraint(lambda card: [m.intercept <= 0])),
        lambda block: block.model().intercept.setub(0),
        lambda block: block.model().intercept.fix(0),
        lambda block: block.model().objective.set_value(block.model().size),
    ],
)
def test_what_depends_on_the_intercept_or_the_risk_is_refused_with_the_remedy(small, block):
    with pytest.raises(sp.InputError, match="Fix the scale"):
        sp.solve(riskslim_mip(sp.Dataset(*small), scale="free", constraints=[block]))


def test_options_that_need_a_fixed_scale_are_refused(small):
    data = sp.Dataset(*small)
    for options in ({"intercept": (-5, 5)}, {"loss": "exact"}):
        with pytest.raises(sp.InputError, match="Fix the scale"):
            riskslim_mip(data, scale="free", **options)
    for method in ("lcpa", "cpa", "minlp"):
        with pytest.raises(sp.InputError, match=r"cannot search a free scale.*fix the scale"):
            sp.solve(riskslim_mip(data, scale="free"), method=method)
    with pytest.raises(sp.InputError, match="a positive number or 'free'"):
        riskslim_mip(data, scale="auto")
