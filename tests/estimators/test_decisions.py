"""A block on the flagged rows sets a risk score's decision, which everything follows, and leaves its risks true."""

import itertools
import sqlite3
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from sklearn.metrics import precision_score, recall_score

import slimpyomo as sp
from slimpyomo import constraints as c
from slimpyomo import evaluation as ev
from slimpyomo.models import riskslim_mip

_random = np.random.default_rng(1)
X = pd.DataFrame(_random.integers(0, 2, (600, 4)), columns=list("abcd"))
SEX = np.where(_random.random(600) < 0.3 + 0.4 * X.a, "f", "m")
Y = (1.6 * X.a + 1.1 * X.b + 0.9 * X.c + 0.5 * X.d - 3.6 + _random.logistic(size=600) > 0).to_numpy().astype(int)


def tpr(flagged, among=True):
    return flagged[(Y == 1) & among].mean()


def fpr(flagged):
    return flagged[Y == 0].mean()


def parity(flagged):
    shares = [flagged[sex == SEX].mean() for sex in "fm"]
    return min(shares) >= 0.9 * max(shares)


RULES = {
    "tpr": ([c.MinTPR(0.97)], lambda f: tpr(f) >= 0.97),
    "fnr": ([c.MaxFNR(0.1)], lambda f: tpr(f) >= 0.9),
    "fpr": ([c.MaxFPR(0.1)], lambda f: fpr(f) <= 0.1),
    "both": ([c.MinTPR(0.6), c.MinTNR(0.6)], lambda f: tpr(f) >= 0.6 and fpr(f) <= 0.4),
    "capacity": ([c.MaxFlagged(0.15)], lambda f: f.mean() <= 0.15),
    "precision": ([c.MinPrecision(0.42)], lambda f: Y[f].mean() >= 0.42),
    "only-specificity": ([c.DecisionPoint(0, 0.9)], lambda f: fpr(f) <= 0.1),
    "only-sensitivity": ([c.DecisionPoint(0.97, 0)], lambda f: tpr(f) >= 0.97),
    "fair": ([c.DisparateImpact(SEX, 0.9)], parity),
    "fair-and-sensitive": (
        [c.EqualOpportunity(SEX, 0.03), c.DecisionPoint(0.8, 0.3)],
        lambda f: abs(tpr(f, SEX == "f") - tpr(f, SEX == "m")) <= 0.03 and tpr(f) >= 0.8 and fpr(f) <= 0.7,
    ),
}


def best_youden(totals, holds, keeps=0.0):
    """Of the totals that meet a rule and keep a share of the best index, the highest index."""
    flags = [totals >= total for total in np.unique(totals)[1:]]
    index = [tpr(f) - fpr(f) for f in flags]
    return max(
        (j for j, f in zip(index, flags, strict=True) if j > 0 and j >= keeps * max(index) and holds(f)), default=None
    )


def loss_at_best_link(totals):
    def loss(link):
        return np.logaddexp(0, (1 - 2 * Y) * (link[0] * totals + link[1])).mean()

    return minimize(loss, [1, 0], bounds=[(0, 100), (None, None)], tol=1e-13).fun


@pytest.mark.parametrize("name", RULES)
def test_the_card_and_its_total_equal_brute_force(name):
    (blocks, holds), keeps = RULES[name], 0.5 * (name == "fair")
    result = sp.solve(riskslim_mip(sp.Dataset(X, Y), points=(0, 2), scale="free", constraints=blocks), n_jobs=1)
    every = (X.to_numpy() @ points for points in itertools.product(range(3), repeat=4))
    assert result.status == "optimal"
    assert result.loss == pytest.approx(min(loss_at_best_link(t) for t in every if best_youden(t, holds, keeps)))
    flagged = result.scorecard.predict(X) == 1
    assert holds(flagged)
    assert tpr(flagged) - fpr(flagged) == pytest.approx(best_youden(result.scorecard.total(X), holds, keeps))


@pytest.mark.filterwarnings("error::slimpyomo.SlimPyomoWarning")
@pytest.mark.parametrize("kind", [sp.RiskScoreClassifier, sp.RiskSLIMClassifier, sp.LikertClassifier])
@pytest.mark.parametrize("wrapped", [False, True])
def test_a_rate_block_leaves_an_estimator_s_risks_as_they_were(kind, wrapped):
    block = (lambda block: c.MinTPR(0.8)(block)) if wrapped else c.MinTPR(0.8)
    plain, fitted = kind(4).fit(X, Y), kind(4, constraints=[block]).fit(X, Y)
    assert recall_score(Y, plain.predict(X)) < 0.8 <= recall_score(Y, fitted.predict(X))
    assert fitted.predict_proba(X) == pytest.approx(plain.predict_proba(X))
    assert ((fitted.decision_function(X) > 0) == fitted.predict(X)).all()


@pytest.mark.filterwarnings("ignore::slimpyomo.CalibrationWarning")
def test_a_block_that_counts_predictions_shares_the_one_decision():
    def capacity(block):
        return sum(sp.predictions(block)) <= 400

    fitted = sp.RiskScoreClassifier(3, constraints=[c.MinTPR(0.8), capacity], points=(0, 3)).fit(X, Y)
    assert recall_score(Y, fitted.predict(X)) >= 0.8
    assert fitted.predict(X).sum() <= 400
    assert (fitted.predict(X) == (fitted.predict_proba(X)[:, 1] > 0.5)).all()


def test_a_fixed_prediction_holds_at_the_decision_total():
    row = {"a": 1, "b": 0, "c": 0, "d": 0}
    assert sp.RiskSLIMClassifier(4, constraints=[c.MinTPR(0.85)]).fit(X, Y).predict(row) == [1]
    fitted = sp.RiskSLIMClassifier(4, constraints=[c.MinTPR(0.85), c.FixedPrediction(row, 0)]).fit(X, Y)
    assert fitted.predict(row) == [0]
    assert recall_score(Y, fitted.predict(X)) >= 0.85


@pytest.mark.parametrize("kind", [sp.SLIMClassifier, sp.ChecklistClassifier, sp.RuleSetClassifier])
def test_a_precision_is_not_met_by_flagging_nobody(kind):
    rare = Y * (np.arange(len(Y)) % 3 > 0)
    assert not kind(4).fit(X, rare).predict(X).any()
    flagged = kind(4, constraints=[c.MinPrecision(0.25)]).fit(X, rare).predict(X)
    assert 0 < flagged.sum() < len(X)
    assert precision_score(rare, flagged) >= 0.25


@pytest.mark.parametrize("kind", ["risk", "score", "checklist"])
def test_every_form_of_a_card_follows_its_decision_total(kind):
    card = sp.Scorecard(dict.fromkeys("abcd", 1), intercept=-3, kind=kind, decision_total=2)
    expected = X.sum(axis=1).to_numpy() >= 2
    X.to_sql("data", database := sqlite3.connect(":memory:"))
    assert (card.predict(X) == expected).all()
    assert (card.flag(X) == expected).all()
    assert (card.rules().predict(X) == expected).all()
    assert (pd.read_sql(card.to_sql(), database)["card_prediction"] == expected).all()
    assert ev.evaluate(card, X, Y).metrics()["estimate"]["sensitivity"] == pytest.approx(tpr(expected))
    assert {"risk": "total is 2 or more", "score": "above 1.", "checklist": "at least 2 of"}[kind] in str(card)


@pytest.mark.parametrize(("total", "rows"), [(520, "no"), (4, "no"), (0, "every"), (-1, "every")])
def test_a_decision_total_outside_the_card_s_totals_is_refused(total, rows):
    card = ev.published_card({"age >= 40": 3, "age >= 70": -1, "age < 20": 1}, intercept=-2)
    with pytest.raises(sp.InputError, match=f"would flag {rows} row.* from 0 to 3"):
        replace(card, decision_total=total)


@pytest.mark.parametrize("kind", [sp.SLIMClassifier, sp.ChecklistClassifier])
def test_a_card_without_risks_gives_none_until_it_is_recalibrated(kind):
    card = kind(3, positive_weight="balanced").fit(X, Y).scorecard_
    for call in (lambda: card.predict_proba(X), lambda: card.risk(1)):
        with pytest.raises(sp.InputError, match="recalibrate"):
            call()
    with_risks = sp.recalibrate(card, X, Y)
    assert with_risks.predict_proba(X)[:, 1].mean() == pytest.approx(Y.mean())
    assert (with_risks.predict(X) == card.predict(X)).all()
