"""Strata, survival and grades against every card, and their risks against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.metrics import log_loss

import slimpyomo as sp
from slimpyomo import constraints as c
from slimpyomo import models
from tests.oracles.scores import Rule, feature_rules, random_problem, with_rules
from tests.oracles.strata import Expanded, least_objectives, person_grades, person_periods

HORIZONS, GRADES = [1, 2, 2.5, 4], ["none", "mild", "fair", "bad", "worst"]


def with_outcome(kind, problem, seed):
    """Return a function that builds the model, and its trials. Every third seed has a stratum with one class."""
    random, X, is_odd = np.random.default_rng(seed), problem.X, seed % 3 == 0
    is_separable = seed % 5 == 0 and X.isin([0, 1]).all().all()
    hidden = (X - X.mean()).to_numpy() @ random.normal(size=X.shape[1]) + (not is_separable) * random.logistic(
        size=len(X)
    )
    common = {"sample_weight": problem.weights, "sources": problem.sources}
    if kind == "strata":
        site = random.integers(0, 2 + seed % 4, len(X))
        y = np.where(is_odd & (site == 0), seed % 2, hidden > site / 3)
        data = sp.Dataset(X, y, strata=[f"site {k}" for k in site], **common)
        return lambda **terms: models.riskslim_mip(data, scale="free", **terms), Expanded(np.arange(len(X)), site, y)
    if kind == "grades":
        rank = np.digitize(hidden, [-1, 0, 0 if is_odd else 0.7, 1.5])
        data = sp.Dataset(X, [GRADES[k] for k in rank], grades=GRADES, **common)
        return lambda **terms: models.ordinal_mip(data, **terms), person_grades(rank, len(GRADES))
    fails, lost = np.round(2 * np.exp(-hidden), 1), np.round(random.uniform(0, 8, len(X)), 1)
    fails[0], fails[1], lost[:2] = 0, 9, 9
    fails[is_odd & (fails > 2) & (fails <= 2.5)] = 3
    y = pd.DataFrame({"event": fails <= lost, "time": np.minimum(fails, lost)})
    data = sp.Dataset(X, y, **common)
    return lambda **terms: models.survival_mip(data, HORIZONS, **terms), person_periods(y.event, y.time, HORIZONS)


def check_against_every_card(kind, seed, problem, rules):
    problem.intercepts, ridge = range(1), [0, 0, 1.0, 8.0][seed // 2 % 4]
    (build, expanded), cards = with_outcome(kind, problem, seed), problem.cards()
    objectives = problem.objectives(cards, 0.0)
    allowed = np.isfinite(objectives)
    model = build(points=problem.values, c0=problem.c0, ridge=ridge, constraints=[rule.block for rule in rules])
    if not allowed.any():
        with pytest.raises(sp.InfeasibleError):
            sp.solve(model, n_jobs=1)
        return
    objectives[allowed] += least_objectives(
        problem.X, cards.points.to_numpy()[allowed], problem.weights, expanded, ridge
    )
    result, best = sp.solve(model, n_jobs=1), objectives.min()
    (place,) = np.flatnonzero((cards.points == [result.scorecard.points.get(j, 0) for j in problem.X]).all(axis=1))
    assert (result.status, result.objective) == ("optimal", pytest.approx(best, abs=2e-8))
    assert objectives[place] == pytest.approx(best, abs=2e-8)
    assert all(point.lower_bound <= best + 1e-9 for point in result.trace)


def blocks_on_features(problem, seed):
    on_the_intercept = ("predicts_yes", "predicts_no", "rejects", "missing")
    return {name: rule for name, rule in feature_rules(problem, seed).items() if name not in on_the_intercept}


@pytest.mark.wide
@pytest.mark.parametrize("seed", range(18))
@pytest.mark.parametrize("kind", ["strata", "survival", "grades"])
def test_the_optimum_is_that_of_every_card(kind, seed, request):
    if seed % 6:
        request.getfixturevalue("without_starts")
    problem = random_problem(seed)
    check_against_every_card(kind, seed, problem, with_rules(problem, blocks_on_features(problem, seed), seed).rules)


def on_eight_features(kind, seed):
    problem = random_problem(seed, "binary", features=8, rows=60)
    problem.values = {name: {-1, 0, 2} if k % 2 else {0, 1, -2} for k, name in enumerate(problem.X)}
    problem.rules = [Rule(c.MaxSize(3), lambda cards: cards.size <= 3)]
    check_against_every_card(kind, seed, problem, problem.rules)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["strata", "survival", "grades"])
def test_a_sweep_over_subsets_loses_no_card(kind, seed, without_starts):
    on_eight_features(kind, seed)


@pytest.fixture(scope="module")
def cohort():
    random = np.random.default_rng(1)
    X = pd.DataFrame({"a": random.integers(0, 2, 400), "b": random.integers(0, 3, 400), "c": random.normal(size=400)})
    return X, X @ [0.6, 0.3, -0.3] + random.logistic(size=400), random.integers(1, 4, 400), random


FIXED = {"a": {2}, "b": {1}, "c": {-1}}


def by_statsmodels(X, expanded, weights):
    """Return each row's chance in each stratum, with the points above."""
    totals, strata = (X @ [2, 1, -1]).to_numpy(), np.eye(expanded.stratum.max() + 1)
    design = np.column_stack([totals[expanded.row], strata[expanded.stratum]])
    fit = sm.GLM(expanded.yes, design, sm.families.Binomial(), freq_weights=weights[expanded.row]).fit(tol=1e-12)
    return 1 / (1 + np.exp(-fit.params[0] * totals[:, None] - fit.params[1:]))


def test_risks_by_each_horizon_are_those_of_statsmodels_hazards(cohort):
    X, hidden, weights, _ = cohort
    fails, lost = 4 * np.exp(-hidden), np.random.default_rng(0).uniform(0, 8, len(X))
    y = pd.DataFrame({"event": fails <= lost, "time": np.minimum(fails, lost)})
    card = sp.solve(models.survival_mip(sp.Dataset(X, y, sample_weight=weights), HORIZONS, points=FIXED)).scorecard
    risks = 1 - np.cumprod(1 - by_statsmodels(X, person_periods(y.event, y.time, HORIZONS), weights), axis=1)
    assert np.column_stack([card.risk_by(X, horizon) for horizon in HORIZONS]) == pytest.approx(risks, abs=1e-7)


def test_grade_probabilities_are_those_of_statsmodels(cohort):
    X, hidden, weights, _ = cohort
    rank = np.digitize(hidden, [-1, 0, 1, 2])
    result = sp.solve(models.ordinal_mip(sp.Dataset(X, rank, grades=range(5), sample_weight=weights), points=FIXED))
    reaches = np.cumprod(by_statsmodels(X, person_grades(rank, 5), weights), axis=1)
    probabilities = result.scorecard.predict_proba(X)
    assert probabilities == pytest.approx(-np.diff(reaches, prepend=1, append=0), abs=1e-7)
    assert result.loss == pytest.approx(log_loss(rank, probabilities, sample_weight=weights))


def test_risks_within_strata_are_those_of_statsmodels(cohort):
    X, hidden, weights, _ = cohort
    site = np.arange(len(X)) % 3
    y, names = hidden > site, np.array(["Leiden", "Oslo", "York"])[site]
    data = sp.Dataset(X, y, strata=names, sample_weight=weights)
    card = sp.solve(models.riskslim_mip(data, scale="free", points=FIXED)).scorecard
    risks = by_statsmodels(X, Expanded(np.arange(len(X)), site, y.to_numpy(int)), weights)
    assert card.predict_proba(X, strata=names)[:, 1] == pytest.approx(risks[np.arange(len(X)), site], abs=1e-7)
    assert card.in_stratum("oslo").predict_proba(X)[:, 1] == pytest.approx(risks[:, 1], abs=1e-7)
    assert np.average(card.predict_proba(X)[:, 1] - y, weights=weights) == pytest.approx(0, abs=1e-7)


def test_strata_keep_a_mark_of_the_hospital_off_the_card():
    random = np.random.default_rng(0)
    site, fever = random.integers(0, 2, (2, 600))
    X, y = pd.DataFrame({"scanner": site, "fever": fever}), 3 * site + fever + random.logistic(size=600) > 2
    for strata, best in ((None, "scanner"), (site, "fever")):
        model = models.riskslim_mip(sp.Dataset(X, y, strata=strata), scale="free", constraints=[c.MaxSize(1)])
        assert list(sp.solve(model).scorecard.points) == [best]


@pytest.mark.parametrize("horizons", [[5], [1, 3, 5]])
def test_rows_lost_inside_a_period_leave_little_bias(horizons):
    """Half of the rows are lost before five years. Dropping them would give 71%, and keeping them 35%."""
    random = np.random.default_rng(0)
    fails, lost = random.exponential(7, 100_000), random.uniform(0, 7, 100_000)
    data = sp.Dataset(np.zeros((len(fails), 1)), pd.DataFrame({"event": fails < lost, "time": np.minimum(fails, lost)}))
    card = sp.solve(models.survival_mip(data, horizons)).scorecard
    assert card.risk(0, 5) == pytest.approx(1 - np.exp(-5 / 7), abs=0.015 if len(horizons) == 1 else 0.006)


@pytest.mark.parametrize("kind", ["strata", "survival", "grades"])
@pytest.mark.parametrize(
    "block",
    [
        c.MinTPR(0.9, threshold=0.5),
        c.RiskRange({"f0": 1}, low=0.5),
        c.GroupCalibration([0] * 40, 0.1),
        lambda block: block.model().intercept <= 1,
        lambda block: sp.LazyConstraint(lambda card: card.risk(1) < 0.5),
    ],
)
def test_a_block_on_risks_is_refused_with_the_reason(kind, block):
    with pytest.raises(sp.InputError, match="has its own intercept"):
        sp.solve(with_outcome(kind, random_problem(1), 1)[0](constraints=[block]))


def test_strata_share_one_decision_total():
    problem = random_problem(1)
    model = with_outcome("strata", problem, 1)[0](constraints=[c.MinTPR(0.9)])
    flags = sp.solve(model).scorecard.flag(problem.X)
    assert np.average(flags, weights=model.data.sample_weight * model.data.y) >= 0.9
    assert not flags.all()


@pytest.mark.parametrize(
    "factory",
    [
        models.riskslim_mip,
        models.likert_minlp,
        models.slim_ip,
        models.slim_binary_ip,
        models.checklist_ip,
        models.any_of_ip,
        models.decision_list_ip,
        models.rule_set_ip,
        sp.evaluation.rounding_baselines,
    ],
)
def test_no_other_model_ignores_strata_times_or_grades(factory, small):
    X, y = small
    for data, remedy in [
        (sp.Dataset(X, y, strata=X.rash), "scale='free'"),
        (sp.Dataset(X, pd.DataFrame({"event": y, "time": X.index})), "survival_mip"),
        (sp.Dataset(X, X.rash + y, grades=[0, 1, 2]), "ordinal_mip"),
    ]:
        with pytest.raises(sp.InputError, match=remedy):
            factory(data)


def test_a_result_resumes_only_on_the_same_strata(small):
    X, y = small
    first, second = (models.riskslim_mip(sp.Dataset(X, y, strata=X.index % k), scale="free") for k in (2, 3))
    result = sp.solve(first)
    assert sp.solve(first, resume=result).scorecard == result.scorecard
    with pytest.raises(sp.InputError, match="another model"):
        sp.solve(second, resume=result)
