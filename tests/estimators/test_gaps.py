import sqlite3

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss

import slimpyomo as sp
from slimpyomo import evaluation as ev

FULL = {"max_columns": 2, "max_bins": 5, "min_bin_share": 0.05, "time_limit": 5}


def labs(gaps, like=None, code=np.nan):
    """A low albumin is dangerous. The first rows are unmeasured, and have the risk of a value, or else of any."""
    random = np.random.default_rng(1)
    X = pd.DataFrame({"albumin": random.normal(3.5, 0.6, 3000).round(1), "age": random.integers(20, 90, 3000)})
    true = X["albumin"] if like is None else X["albumin"].mask(X.index < gaps, like)
    y = random.random(3000) < expit(-2.5 * (true - 3.5) + (X["age"] - 55) / 40 - 0.5)
    X.loc[X.index < gaps, "albumin"] = code
    return X, y


def points_for(card, albumin):
    return card.contributions(pd.DataFrame({"albumin": albumin, "age": 50}))["albumin"].tolist()


@pytest.mark.parametrize("code", [np.nan, -9])
@pytest.mark.parametrize("estimator", [sp.RiskScoreClassifier, sp.RiskSLIMClassifier, sp.SLIMClassifier])
@pytest.mark.parametrize("like", [2.0, 5.0])
def test_on_a_card_of_one_line_they_join_the_side_of_like_risk(estimator, like, code):
    X, y = labs(150, like, code)
    card = estimator(1, binarizer=sp.Binarizer(special=[-9])).fit(X, y).scorecard_
    own, alike, unlike = points_for(card, [code, like, 7 - like])
    assert own == alike != unlike


@pytest.mark.parametrize("code", [np.nan, 99])
@pytest.mark.parametrize("gaps", [2, 8])
def test_a_few_get_the_average_whatever_their_outcomes(gaps, code):
    X, y = labs(gaps, 1.0, code)
    score = sp.RiskScoreClassifier(**FULL, special=[99]).fit(X, y)
    given = score.scorecard_.contributions(X)["albumin"]
    assert y[:gaps].all()
    assert abs(given[0] - given[gaps:].mean()) <= 0.5
    assert score.result_.loss == pytest.approx(log_loss(y, score.predict_proba(X)))
    edited = sp.refit(score, X, y, cuts={"albumin": [2.8, 4.2]}, time_limit=5).scorecard.contributions(X)["albumin"]
    assert abs(edited[0] - edited[gaps:].mean()) <= 0.5


def test_on_a_small_card_a_few_stay_away_from_the_ends():
    X, y = labs(4, 1.0)
    gap, lowest, highest = points_for(sp.RiskScoreClassifier(4).fit(X, y).scorecard_, [np.nan, 0, 9])
    assert highest < gap < lowest


def test_many_get_points_of_their_own():
    X, y = labs(400, 1.0)
    gap, lowest = points_for(sp.RiskScoreClassifier(**FULL).fit(X, y).scorecard_, [np.nan, 0])
    assert gap > lowest


@pytest.mark.parametrize("settings", [{"max_size": 2}, FULL])
def test_a_neutral_gap_gets_the_average_in_python_and_sql(settings, tmp_path):
    X, y = labs(0)
    with pytest.raises(sp.InputError, match="missing='neutral'"):
        sp.RiskScoreClassifier(**settings).fit(X, y).predict(labs(1)[0])
    sp.RiskScoreClassifier(**settings, missing="neutral").fit(X, y).scorecard_.save(tmp_path / "card.json")
    card, new = sp.load(tmp_path / "card.json"), labs(3)[0].head(9)
    average = round(card.contributions(X)["albumin"].mean())
    assert points_for(card, [np.nan]) == [average]
    assert 0 < average < points_for(card, [0])[0]
    assert card.bins().query("column == 'albumin' and kind == 'missing'")["points"].item() == average
    with sqlite3.connect(":memory:") as database:
        new.to_sql("data", database)
        assert pd.read_sql(card.to_sql(), database)["card_total"].tolist() == card.total(new).tolist()


def test_a_shared_code_that_a_column_never_had_is_no_number():
    X, y = labs(200, 2.0, -8)
    card = sp.RiskScoreClassifier(**FULL, special=[-9, -8]).fit(X.assign(sex=list("FM") * 1500), y).scorecard_
    unseen, seen, lowest, highest = points_for(card, [-9, -8, 0, 9])
    assert highest < unseen < lowest <= seen + 1


def test_a_reason_says_that_a_gap_meets_its_line():
    X, y = labs(150, 5.0)
    card = sp.RiskScoreClassifier(1).fit(X, ~y).scorecard_
    assert card.reasons(X.head(1), by="line")["reason_1"][0].endswith("(or missing)")
    assert np.array_equal(card.rules().predict(X), card.predict(X))
    assert "(or missing)" in str(card.rules())


def test_a_fold_scores_a_gap_that_it_has_not_seen_as_average():
    X, y = labs(1)
    risks = ev.cross_validate(sp.RiskScoreClassifier(2), X[["albumin"]], y, cv=2).predictions["risk"]
    assert risks.min() < risks.iloc[0] < risks.max()
