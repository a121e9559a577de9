"""Measures of survival and ordinal cards, against scikit-survival and against the truth of a simulation."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.stats import somersd
from sklearn.metrics import brier_score_loss, roc_auc_score
from sksurv import metrics
from sksurv.nonparametric import kaplan_meier_estimator
from sksurv.util import Surv

import slimpyomo as sp
from slimpyomo import evaluation as ev
from tests.data.cohorts import GRADES, TRUE_GRADES, TRUE_SURVIVAL, cohort, graded

X, y = cohort(600)
stage = graded(600)[1]


@pytest.mark.parametrize("horizon", TRUE_SURVIVAL.horizons)
def test_measures_at_a_horizon_are_those_of_scikit_survival(horizon):
    outcome, risk = Surv.from_dataframe("died", "years", y), TRUE_SURVIVAL.risk_by(X, horizon)
    found = ev.evaluate(TRUE_SURVIVAL, X, outcome).at(horizon).metrics()["estimate"]
    assert found["auc"] == pytest.approx(metrics.cumulative_dynamic_auc(outcome, outcome, risk, horizon)[0][0])
    assert found["brier"] == pytest.approx(metrics.brier_score(outcome, outcome, 1 - risk, horizon)[1][0])


def test_concordance_counts_tied_times_and_weights_as_scikit_survival_counts_rows():
    rounded, weights = y.assign(years=np.ceil(y.years)), np.arange(len(y)) % 3
    rows = np.repeat(np.arange(len(y)), weights)
    expected = metrics.concordance_index_censored(
        rounded.died.iloc[rows] == 1, rounded.years.iloc[rows], TRUE_SURVIVAL.total(X)[rows]
    )
    weighted = ev.evaluate(TRUE_SURVIVAL, X, rounded, sample_weight=weights).metrics()["estimate"]
    assert weighted["concordance"] == pytest.approx(expected[0])
    repeated = ev.evaluate(TRUE_SURVIVAL, X.iloc[rows], rounded.iloc[rows]).metrics()["estimate"]
    assert weighted.to_dict() == pytest.approx(repeated.to_dict())


def test_intervals_cover_the_truth():
    truth = ev.evaluate(TRUE_SURVIVAL, *cohort(100_000)).metrics()["estimate"]
    assert (truth["slope"], truth["cal"]) == (pytest.approx(1, abs=0.03), pytest.approx(0, abs=0.01))
    tables = [ev.evaluate(TRUE_SURVIVAL, *cohort(400, seed)).metrics() for seed in range(1, 101)]
    covered = pd.concat([(table["low"] <= truth) & (truth <= table["high"]) for table in tables], axis=1).mean(axis=1)
    assert covered.min() >= 0.89
    assert covered[["concordance", "auc", "brier", "slope"]].mean() <= 0.98


def test_measures_of_grades_are_those_of_a_grade_or_higher():
    evaluation, rank = ev.evaluate(TRUE_GRADES, X, stage), stage.map(GRADES.index)
    found, total = evaluation.at("Severe").metrics()["estimate"], TRUE_GRADES.total(X)
    assert found["concordance"] == pytest.approx((1 + somersd(rank, total).statistic) / 2)
    assert found["error"] == pytest.approx((TRUE_GRADES.predict(X) != stage).mean())
    assert found["brier"] == pytest.approx(brier_score_loss(rank == 2, TRUE_GRADES.predict_proba(X)[:, 2]))
    assert evaluation.metrics()["estimate"]["auc"] == pytest.approx(roc_auc_score(rank >= 1, total))


def test_the_curves_are_kaplan_meiers_of_each_total():
    ax = ev.plot_kaplan_meier(ev.evaluate(TRUE_SURVIVAL, X, y), Figure().subplots())
    top = y[TRUE_SURVIVAL.total(X) == 3]
    times, free = kaplan_meier_estimator(top.died == 1, top.years)
    assert ax.lines[0].get_label() == f"3 ({len(top)})"
    assert ax.lines[0].get_xydata()[1:] == pytest.approx(np.column_stack([times, 1 - free]))


def test_folds_share_the_horizons_and_the_grades_of_the_whole_table():
    held_out = ev.cross_validate(sp.SurvivalScore(2, n_jobs=1), X, y, cv=3, subgroups="site")
    assert {card.horizons for card in held_out.cards} == {sp.SurvivalScore(0).fit(X, y).horizons_}
    assert held_out.subgroups()["estimate"]["north", "concordance"] > 0.55
    rank = stage.map(GRADES.index).mask(np.arange(len(X)) == 0, 3)
    held_out = ev.cross_validate(sp.OrdinalScoreClassifier(2, n_jobs=1), X, rank, cv=3)
    assert {card.classes for card in held_out.cards} == {(0, 1, 2, 3)}
    assert held_out.metrics()["estimate"]["concordance"] > 0.6


def test_a_short_follow_up_is_measured_as_far_as_it_goes():
    short = pd.DataFrame({"died": y.died * (y.years <= 3), "years": y.years.clip(upper=3)})
    evaluation = ev.evaluate(TRUE_SURVIVAL, X, short)
    assert "None was followed to 4" in str(evaluation)
    assert evaluation.metrics().loc["auc"].tolist() == pytest.approx(
        ev.evaluate(TRUE_SURVIVAL, X, y).at(2.5).metrics().loc["auc"].tolist()
    )
    for call, message in [
        (lambda: evaluation.at(4), "past the last follow-up"),
        (lambda: evaluation.at(2), "no horizon 2"),
        (lambda: ev.evaluate(TRUE_SURVIVAL, X, y.died), "two columns"),
        (lambda: ev.evaluate(TRUE_GRADES, X, stage).at("mild"), "no grade above the lowest"),
        (lambda: ev.plot_kaplan_meier(ev.evaluate(TRUE_GRADES, X, stage)), "need times"),
    ]:
        with pytest.raises(sp.InputError, match=message):
            call()
