from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import slimpyomo as sp
from slimpyomo.evaluation import evaluate
from tests.data.cohorts import DECIDING, GRADES, TRUE_CARD, TRUE_GRADES, TRUE_SURVIVAL, clinic, cohort, graded
from tests.oracles.strata import person_grades, person_periods

X, y = clinic(800)
TOTAL, WEIGHTS = TRUE_CARD.total(X), np.arange(800) % 3
ELSEWHERE = replace(DECIDING, intercept=2, scale=0.3).credit_scale()


def fitted(labels, design, **options):
    return sm.GLM(1.0 * labels, design, sm.families.Binomial(), **options).fit(tol=1e-12).predict()


@pytest.mark.parametrize("intercept_only", [False, True])
def test_the_risks_are_those_of_a_regression_on_the_total(intercept_only):
    card = sp.recalibrate(ELSEWHERE, X, y, sample_weight=WEIGHTS, intercept_only=intercept_only)
    design, offset = (np.ones(800), 0.3 * TOTAL) if intercept_only else (sm.add_constant(TOTAL), None)
    expected = fitted(y == "yes", design, offset=offset, freq_weights=WEIGHTS)
    assert card.predict_proba(X)[:, 1] == pytest.approx(expected, abs=1e-6)
    assert (card.points, card.decision_total, card.credit, card.strata) == (TRUE_CARD.points, 1, ELSEWHERE.credit, {})
    assert card.risk_table()["rows"].tolist() == np.unique(TOTAL[WEIGHTS > 0], return_counts=True)[1].tolist()
    assert evaluate(card, X, y, sample_weight=WEIGHTS).metrics()["estimate"]["observed_expected"] == pytest.approx(1)


def test_hazards_and_grades_are_those_of_the_expanded_rows():
    times, stage = cohort(800)[1], graded(800)[1]
    survival = sp.recalibrate(TRUE_SURVIVAL, X, times, horizons=[2, 5])
    grades = sp.recalibrate(replace(TRUE_GRADES, scale=3), X, stage)
    for card, trials in [
        (survival, person_periods(times.died, times.years, [2, 5])),
        (grades, person_grades(stage.map(GRADES.index), 3)),
    ]:
        expected = fitted(trials.yes, np.column_stack([TOTAL[trials.row], pd.get_dummies(trials.stratum)]))
        log_odds = card.scale * (TOTAL[trials.row] + np.array(card.intercepts)[trials.stratum])
        assert 1 / (1 + np.exp(-log_odds)) == pytest.approx(expected, abs=1e-6)
        assert card.risk_table()["rows"].sum() == 800


def test_a_score_gets_risks_and_keeps_its_decisions():
    score = replace(TRUE_CARD, kind="score")
    assert sp.recalibrate(score, X, y).flag(X).tolist() == (score.predict(X) == "yes").tolist()


@pytest.mark.parametrize(
    ("card", "labels", "options", "message"),
    [
        (TRUE_CARD, y.map({"yes": "no", "no": "yes"}), {}, "does not rise with the total"),
        (TRUE_CARD, np.where(TOTAL > 1, "yes", "no"), {}, "split perfectly"),
        (TRUE_CARD, ["no"] * 800, {}, "one class"),
        (TRUE_CARD, y == "yes", {}, "the card knows 'no' and 'yes'"),
        (TRUE_CARD, y, {"horizons": [1]}, "Only a survival card"),
        (replace(TRUE_CARD, kind="score"), y, {"intercept_only": True}, "no scale to keep"),
        (TRUE_CARD.rules(), y, {}, "use refit"),
    ],
)
def test_what_cannot_be_recalibrated_says_why(card, labels, options, message):
    with pytest.raises(sp.InputError, match=message):
        sp.recalibrate(card, X, labels, **options)
