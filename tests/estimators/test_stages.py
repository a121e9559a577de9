"""The estimators for time to an event and for grades."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sksurv.metrics import concordance_index_censored
from sksurv.nonparametric import kaplan_meier_estimator
from sksurv.util import Surv

import slimpyomo as sp
from slimpyomo import constraints as c
from tests.data.cohorts import GRADES, TRUE_GRADES, TRUE_SURVIVAL, cohort, graded

X, y = cohort(4000)
stage = graded(4000)[1]
CUTS = sp.Binarizer(cuts={"age": [45, 60], "dose": [5]})


def survival(**settings):
    return sp.SurvivalScore(**{"max_size": 3, "horizons": [1, 2.5, 4], "binarizer": CUTS, "n_jobs": 1} | settings)


def ordinal(**settings):
    return sp.OrdinalScoreClassifier(**{"max_size": 3, "grades": GRADES, "binarizer": CUTS, "n_jobs": 1} | settings)


@pytest.fixture(scope="module")
def fitted():
    return survival().fit(X, y)


def test_the_true_risks_are_found_where_dropping_the_lost_rows_overstates_them(fitted):
    assert (fitted.result_.status, set(fitted.scorecard_.inputs)) == ("optimal", {"age", "smoking", "dose"})
    for horizon in TRUE_SURVIVAL.horizons:
        error = fitted.risk_by(X, horizon) - TRUE_SURVIVAL.risk_by(X, horizon)
        assert abs(error.mean()) < 0.015
        assert np.abs(error).max() < 0.06
    known = y[(y.died == 1) | (y.years >= 4)]
    assert (known.years <= 4).mean() > TRUE_SURVIVAL.risk_by(X).mean() + 0.08


def test_the_table_has_the_kaplan_meier_risk_of_each_total(fitted):
    totals = fitted.predict(X)
    for line in fitted.scorecard_.risk_table().to_dict("records"):
        rows = y[totals == line["total"]]
        times, free = kaplan_meier_estimator(rows.died == 1, rows.years)
        assert (line["rows"], line["observed_by_2.5"]) == (len(rows), pytest.approx(1 - free[times <= 2.5][-1]))


def test_every_form_of_y_gives_one_card(fitted):
    words = y.assign(died=y.died.map({1: "died", 0: "survived"}))
    structured = Surv.from_dataframe("died", "years", y)
    for target, positive in [(structured, None), (y.to_numpy(), None), (words, "died")]:
        other = survival(positive=positive).fit(X, target)
        assert other.risk_by(X) == pytest.approx(fitted.risk_by(X))
    assert fitted.score(X, structured) == pytest.approx(
        concordance_index_censored(y.died == 1, y.years, fitted.predict(X))[0]
    )


@pytest.mark.parametrize(("make", "target"), [(survival, y), (ordinal, stage)])
def test_whole_weights_are_repeated_rows_and_blocks_name_columns(make, target):
    weights = np.arange(600) % 3
    rows, blocks = np.repeat(np.arange(600), weights), [c.Forbid("age"), c.Require("site")]
    weighted = make(constraints=blocks).fit(X[:600], target[:600], sample_weight=weights)
    repeated = make(constraints=blocks).fit(X.iloc[rows], target.iloc[rows])
    assert weighted.result_.objective == pytest.approx(repeated.result_.objective)
    assert {"age", "site"} & set(weighted.scorecard_.inputs) == {"site"}
    assert pickle.loads(pickle.dumps(weighted)).scorecard_ == weighted.scorecard_


def test_a_grid_search_ranks_by_concordance_at_horizons_of_its_own():
    search = GridSearchCV(survival(horizons=None), {"max_size": [0, 2]}, cv=2, error_score="raise")
    best = search.fit(X[:600], Surv.from_dataframe("died", "years", y[:600])).best_estimator_
    assert (best.max_size, len(best.horizons_), search.cv_results_["mean_test_score"][0]) == (2, 3, 0.5)


def test_grades_keep_their_order_however_they_are_given():
    backwards = dict(zip(GRADES, "zma", strict=True))
    truth, ordered = TRUE_GRADES.predict_proba(X), pd.Categorical(stage.map(backwards), list("zma"), ordered=True)
    for target, grades in [(stage, GRADES), (stage.map(GRADES.index) * 10, None), (pd.Series(ordered), None)]:
        model = ordinal(grades=grades).fit(X, target)
        assert np.abs(model.scorecard_.predict_proba(X) - truth).max() < 0.06
        assert (model.predict(X) == model.classes_[model.predict_proba(X).argmax(axis=1)]).all()
    held_out = cross_val_predict(ordinal(grades=None), X, stage.map(GRADES.index), cv=2, method="predict_proba")
    assert np.abs(held_out - truth).mean() < 0.03


@pytest.mark.parametrize(
    ("estimator", "target", "message"),
    [
        (survival(), y.assign(years=y.years - 1), "time is negative in row"),
        (survival(), y.assign(died=0), "no events"),
        (survival(horizons=[365]), y, "365 is past the last follow-up"),
        (survival(horizons=[1e-9]), y, "no events by the last horizon"),
        (survival(), y[["years", "died"]], "the time first"),
        (survival(), y.assign(died=np.arange(len(y)) % 3), "event has 3 values"),
        (survival(), y.died, "needs two columns"),
        (survival(constraints=[c.MaxFPR(0.1)]), y, "each period has its own intercept"),
        (ordinal(grades=None), stage, "text with no order"),
        (ordinal(grades=GRADES[:2]), stage, "'severe', which is not among the grades"),
        (ordinal(grades=None), y.years, "looks continuous"),
        (ordinal(constraints=[c.RiskRange({}, 0, 0.5)]), stage, "has its own intercept"),
        (sp.RiskScoreClassifier(), stage, "OrdinalScoreClassifier"),
        (sp.RiskScoreClassifier(), y.died.where(y.years > 1), "SurvivalScore"),
        (sp.SLIMClassifier(), y, "SurvivalScore"),
    ],
)
def test_an_outcome_that_cannot_be_fitted_says_why(estimator, target, message):
    with pytest.raises(sp.InputError, match=message):
        estimator.fit(X[:300], target[:300])
