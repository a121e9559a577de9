"""A score under a modeler's own loss, against brute force, and what its card does and refuses."""

import pickle
import sqlite3

import numpy as np
import pandas as pd
import pytest

import slimpyomo as sp
from slimpyomo import constraints as c
from slimpyomo.models import convex_score_mip
from tests.oracles.scores import feature_rules, random_problem


def poisson(counts):
    return lambda scores: (np.mean(np.exp(scores) - counts * scores), (np.exp(scores) - counts) / len(counts))


@pytest.mark.wide
@pytest.mark.parametrize("solver", ["scip", "gurobi", "highs"])
@pytest.mark.parametrize("seed", range(14))
def test_the_optimum_is_that_of_brute_force(solver, seed):
    case = random_problem(seed)
    rules = feature_rules(case, seed)
    rules = [rule for rule in rules.values() if not isinstance(rule.block, NEED_LABELS)]
    case.rules, counts = [rules[seed % len(rules)]], np.random.default_rng(seed).poisson(1 + 3 * case.y)
    scores = case.scale * (cards := case.cards()).scores
    best = case.objectives(cards, (np.exp(scores) - counts * scores).mean(axis=1)).min()
    shape = {"points": case.values, "intercept": (-4, 4), "scale": case.scale, "c0": case.c0, "sources": case.sources}
    model = convex_score_mip(case.X, loss=poisson(counts), constraints=[case.rules[0].block], **shape)
    result = sp.solve(model, solver=solver)
    assert (result.status, result.solver) == ("optimal", solver)
    assert result.objective == pytest.approx(best, rel=2e-6, abs=1e-8)


NEED_LABELS = (c.FixedPrediction, c.RiskRange, c.MissingDataPrice)


@pytest.fixture(scope="module")
def visits():
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {"smoker": random.integers(0, 2, 300), "drugs": random.integers(0, 4, 300), "tall": np.arange(300) % 2}
    )
    return X, poisson(random.poisson(np.exp(0.5 * (2 * X.smoker + X.drugs - 1))))


@pytest.fixture(scope="module")
def result(visits):
    return sp.solve(convex_score_mip(visits[0], loss=visits[1], scale=0.5, constraints=[c.MaxSize(2)]))


def test_the_card_prints_saves_and_exports_its_totals(visits, result, tmp_path):
    X, card = visits[0], result.scorecard
    assert (card.points, card.intercept) == ({"smoker": 2, "drugs": 1}, -1)
    assert "Score = 0.5 * (total - 1)" in str(result)
    assert "risk" not in str(result).casefold()
    card.save(tmp_path / "card.json")
    assert sp.load(tmp_path / "card.json") == card == pickle.loads(pickle.dumps(result)).scorecard
    with sqlite3.connect(":memory:") as database:
        X.to_sql("visits", database)
        scored = pd.read_sql(card.to_sql("visits"), database)
    assert scored["card_total"].tolist() == card.total(X).tolist() == (2 * X.smoker + X.drugs).tolist()
    assert [name for name in scored if name.startswith("card_")] == ["card_total"]
    assert "smoker" in card.to_pmml()


def test_the_card_claims_no_label(visits, result):
    with pytest.raises(sp.InputError, match="no labels and no risks"):
        result.scorecard.predict(visits[0])
    with pytest.raises(sp.InputError, match="no labels and no risks"):
        sp.evaluation.evaluate(result.scorecard, visits[0], np.arange(300) % 2)


@pytest.mark.parametrize(
    "block", [c.MaxFPR(0.2), c.RiskRange({"smoker": 1}, 0.1, 0.9), c.GroupLoss(np.arange(300) % 2, 1)]
)
def test_a_block_on_outcomes_is_refused(visits, block):
    with pytest.raises(sp.InputError):
        sp.solve(convex_score_mip(visits[0], loss=visits[1], constraints=[block]))


def test_a_gradient_of_the_wrong_length_is_named(visits):
    with pytest.raises(sp.InputError, match="each of the 300 rows"):
        sp.solve(convex_score_mip(visits[0], loss=lambda scores: (0.0, np.zeros(3))))
