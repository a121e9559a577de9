"""A score with some total that decides well enough, and the decision total that a card keeps."""

import warnings

import numpy as np
import pandas as pd
import pytest

import slimpyomo as sp
from slimpyomo import constraints as c
from slimpyomo import models
from tests.oracles.scores import Rule, check, feature_rules, random_problem
from tests.oracles.strata import Expanded, least_objectives, meets_some_total


def binding_limits(problem, totals, losses, seed):
    """Choose a sensitivity, and a specificity that the best card just misses. No card may meet it."""
    sensitivity = [0.95, 0.8, 0.5, 1.0][seed % 4]
    best = totals[[losses.argmin()]]
    specificity = next(
        (s for s in np.linspace(0, 1, 41) if not meets_some_total(best, problem.y, problem.weights, sensitivity, s)[0]),
        1,
    )
    return sensitivity, float(specificity)


def noisy_problem(seed, **shape):
    problem = random_problem(seed, **shape)
    problem.y ^= (np.random.default_rng(seed).random(len(problem.y)) < 0.2) & (np.arange(len(problem.y)) > 3)
    return problem


def rates_of(card, problem):
    flagged = card.flag(problem.X)
    return [np.average(flagged == side, weights=problem.weights * (problem.y == side)) for side in (True, False)]


def check_free_scale(problem, seed, site=None):
    problem.intercepts, ridge, rows = range(1), seed % 3, np.arange(len(problem.y))
    cards = problem.cards()
    objectives = problem.objectives(cards, 0.0)
    points, totals = (values[np.isfinite(objectives)] for values in (cards.points.to_numpy(), cards.scores))
    trials = Expanded(rows, 0 * rows if site is None else site, 1 * problem.y)
    objectives = objectives[np.isfinite(objectives)] + least_objectives(
        problem.X, points, problem.weights, trials, ridge
    )
    limits = binding_limits(problem, totals, objectives, seed)
    best = objectives[meets_some_total(totals, problem.y, problem.weights, *limits)].min(initial=np.inf)
    data = sp.Dataset(problem.X, problem.y, sample_weight=problem.weights, sources=problem.sources, strata=site)
    blocks = [c.DecisionPoint(*limits), *(rule.block for rule in problem.rules)]
    model = models.riskslim_mip(
        data, points=problem.values, c0=problem.c0, scale="free", ridge=ridge, constraints=blocks
    )
    if best == np.inf:
        with pytest.raises(sp.InfeasibleError, match="decision_point"):
            sp.solve(model, n_jobs=1)
        return False
    result = sp.solve(model, n_jobs=1)
    assert (result.status, result.objective) == ("optimal", pytest.approx(best, abs=2e-8))
    assert np.greater_equal(rates_of(result.scorecard, problem), np.subtract(limits, 1e-9)).all()
    return best > objectives.min() + 1e-6


def on_four_features(seed):
    problem = noisy_problem(seed)
    problem.rules = [feature_rules(problem, seed)[name] for name in ("prices", "own_variable", "implies")[: seed % 4]]
    return check_free_scale(problem, seed, np.arange(40) % 3 if seed % 5 == 4 else None)


def on_eight_features(seed):
    problem = noisy_problem(seed, kind="binary", features=8, rows=50)
    problem.values = {name: {-1, 0, 2} if k % 2 else {0, 1, -2} for k, name in enumerate(problem.X)}
    problem.rules = [Rule(c.MaxSize(3), lambda cards: cards.size <= 3)]
    return check_free_scale(problem, seed)


@pytest.mark.parametrize(("checked", "seeds"), [(on_four_features, 20), (on_eight_features, 8)])
def test_under_a_free_scale_the_optimum_is_that_of_every_card(checked, seeds, without_starts):
    has_bound = [checked(seed) for seed in range(seeds)]
    assert sum(has_bound) >= 3


@pytest.mark.parametrize("seed", range(8))
def test_under_a_fixed_scale_the_optimum_is_that_of_every_card(seed):
    problem = noisy_problem(seed, rows=30)
    cards = problem.cards()
    losses, totals = problem.logistic_loss(cards), cards.scores[cards.intercept == 0]
    limits = binding_limits(problem, np.repeat(totals, 9, axis=0), losses, seed)
    meets = np.repeat(meets_some_total(totals, problem.y, problem.weights, *limits), 9)
    problem.rules = [Rule(c.DecisionPoint(*limits), lambda _: meets)]
    check(problem.build(models.riskslim_mip, scale=problem.scale), cards, problem.objectives(cards, losses))


@pytest.fixture(scope="module")
def clinic():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.integers(0, 2, (1500, 6)), columns=list("abcdef"))
    return X, X @ [1.2, 0.9, 0.7, 0.5, 0.3, 0] + random.logistic(size=len(X)) > 3


def test_the_card_keeps_its_total_and_true_risks(clinic, tmp_path):
    X, y = clinic
    model = sp.RiskScoreClassifier(4, constraints=[c.DecisionPoint(0.9, 0.25), c.DecisionPoint(0.2, 0.9)], ridge=0).fit(
        X, y
    )
    card, metrics = model.scorecard_, sp.evaluation.evaluate(model, X, y).metrics()["estimate"]
    flagged = card.flag(X)
    assert flagged.tolist() == (card.total(X) >= card.decision_total).tolist()
    assert metrics["sensitivity"] == pytest.approx(flagged[y].mean())
    assert flagged[y].mean() >= 0.9
    assert metrics["slope"] == pytest.approx(1, abs=1e-5)
    assert model.predict(X).tolist() == flagged.tolist() != (model.predict_proba(X)[:, 1] > 0.5).tolist()
    assert f"total is {card.decision_total} or more" in str(card)
    assert f"sensitivity is {flagged[y].mean():.1%}, and its specificity {1 - flagged[~y].mean():.1%}" in str(card)
    assert "For a sensitivity of 20.0% and a specificity of 90.0%" in str(model.result_)
    card.save(tmp_path / "card.json")
    assert sp.load(tmp_path / "card.json") == card


def test_a_rate_limit_that_bends_the_risks_warns_and_keeps_its_threshold(clinic):
    X, y = clinic
    model = models.riskslim_mip(sp.Dataset(X, y), scale=0.4, constraints=[c.MinTPR(0.9, threshold=0.4), c.MaxSize(3)])
    with pytest.warns(sp.CalibrationWarning, match="'min_tpr' has cost calibration.*no threshold"):
        card = sp.solve(model).scorecard
    assert card.flag(X).tolist() == (card.predict_proba(X)[:, 1] > 0.4).tolist()
    assert sp.evaluation.evaluate(card, X, y).metrics()["estimate"]["sensitivity"] >= 0.9
    model.min_tpr.deactivate()
    assert sp.solve(model).scorecard.decision_total is None


def test_a_rate_limit_that_only_lifts_an_integer_intercept_warns():
    X = pd.DataFrame({"a": np.repeat([0, 1], 100)})
    y = np.r_[np.arange(100) < 52, np.arange(100) < 73]
    model = models.riskslim_mip(sp.Dataset(X, y), points={1}, constraints=[c.MinTPR(0.95)])
    with pytest.warns(UserWarning, match="risk of 73% at a total of 0, where the rows bear out 52%"):
        sp.solve(model)


def test_a_rate_limit_that_costs_nothing_does_not_warn(clinic):
    model = models.riskslim_mip(sp.Dataset(*clinic), constraints=[c.MinTPR(0.5, threshold=0.2), c.MaxSize(3)])
    with warnings.catch_warnings(action="error", category=UserWarning):
        assert sp.solve(model).scorecard.decision_total is not None


def test_what_cannot_decide_says_why(clinic):
    X, y = clinic
    with pytest.raises(sp.InputError, match="no decision total"):
        sp.Scorecard({"a": 1}, 0).flag(X)
    assert sp.Scorecard({"a": 1}, 0, kind="score").flag(X).tolist() == (X.a == 1).tolist()
    with pytest.raises(sp.InputError, match="MinTPR and MinTNR"):
        models.slim_binary_ip(sp.Dataset(X, y), constraints=[c.DecisionPoint(0.9, 0.2)])
    with pytest.raises(sp.InputError, match="threshold table"):
        sp.OrdinalScoreClassifier(constraints=[c.DecisionPoint(0.9, 0.2)]).fit(X, X.a + y)
    with pytest.raises(sp.InputError, match="min_specificity"):
        c.DecisionPoint(0.9, 40)
