from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import slimpyomo as sp
from slimpyomo.evaluation import evaluate, threshold_table
from tests.evaluation.examples import TRUE_CARD, clinic, small_estimator

CARD = replace(TRUE_CARD, scale=1.6, intercept=-0.5)
X, y = clinic(400)
WEIGHTS = np.random.default_rng(1).choice([0, 0.5, 1, 3], 400)


def independent_measures(card, X, y, weights):
    positive, risk, flagged = np.asarray(y == "yes"), card.predict_proba(X)[:, 1], card.predict(X) == "yes"
    weights = np.ones(len(X)) if weights is None else weights
    observed = np.array([np.average(positive[risk == value], weights=weights[risk == value]) for value in risk])
    line = LogisticRegression(C=1e12, tol=1e-10).fit(np.log(risk / (1 - risk))[:, None], positive, weights)
    return {
        "auc": metrics.roc_auc_score(positive, risk, sample_weight=weights),
        "cal": np.sqrt(np.average((risk - observed) ** 2, weights=weights)),
        "brier": metrics.brier_score_loss(positive, risk, sample_weight=weights),
        "slope": line.coef_.item(),
        "error": metrics.zero_one_loss(positive, flagged, sample_weight=weights),
        "sensitivity": metrics.recall_score(positive, flagged, sample_weight=weights),
        "specificity": metrics.recall_score(~positive, ~flagged, sample_weight=weights),
    }


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
def test_measures_match_scikit_learn(weights):
    found = evaluate(CARD, X, y, sample_weight=weights).metrics()
    expected = independent_measures(CARD, X, y, weights)
    assert found["estimate"][list(expected)].to_dict() == pytest.approx(expected, abs=1e-6)
    assert ((found["low"] <= found["estimate"]) & (found["estimate"] < found["high"])).all()


def test_subgroups_are_measured_apart():
    sites = X["site"].mask(X["dose"] == 0).mask((X["dose"] == 1) & (X["site"] == "south"), "south ")
    evaluation = evaluate(CARD, X.assign(site=sites), y, sample_weight=WEIGHTS, groups="site")
    for group, members in {"south": sites.str.strip() == "south", "(missing)": sites.isna()}.items():
        expected = independent_measures(CARD, X[members], y[members], WEIGHTS[members])
        assert evaluation.subgroups().loc[group, "estimate"][list(expected)].to_dict() == pytest.approx(
            expected, abs=1e-6
        )
        assert f"{group} ({members.sum()} rows)" in str(evaluation)


def test_intervals_cover_the_truth():
    population = clinic(200_000, seed=1)
    weights = np.random.default_rng(2).uniform(0.2, 3, 200_000)
    truth = evaluate(CARD, *population).metrics()["estimate"]
    found = [
        evaluate(CARD, population[0].iloc[rows], population[1].iloc[rows], sample_weight=weights[rows]).metrics(0.8)
        for rows in np.split(np.arange(120_000), 300)
    ]
    covered = pd.DataFrame([(table["low"] <= truth) & (truth <= table["high"]) for table in found]).mean()
    assert covered.drop("cal").between(0.73, 0.87).all(), covered  # three standard errors
    assert covered["cal"] >= 0.8
    assert np.mean([table.loc["cal", "low"] > 0 for table in found]) > 0.8, "it should notice this miscalibration"


def test_the_interval_of_a_rate_is_wilsons():
    caught = (CARD.predict(X) == "yes")[y == "yes"]
    expected = stats.binomtest(caught.sum(), len(caught)).proportion_ci(0.9, "wilson")
    assert evaluate(CARD, X, y).metrics(0.9).loc["sensitivity", ["low", "high"]].tolist() == pytest.approx(expected)


def test_the_size_of_the_weights_changes_nothing():
    small, large = (evaluate(CARD, X, y, sample_weight=WEIGHTS * by).metrics() for by in (1e-6, 1e6))
    pd.testing.assert_frame_equal(small, large)


def test_cal_pools_a_continuous_score_into_tenths():
    random = np.random.default_rng(0)
    rows, card = pd.DataFrame({"x": np.sort(random.normal(size=1000))}), sp.Scorecard({"x": 1}, 0)
    risk = card.predict_proba(rows)[:, 1]
    positive = random.random(1000) < risk
    expected = np.sqrt(np.mean((risk - positive).reshape(10, 100).mean(axis=1) ** 2))
    assert evaluate(card, rows, positive).metrics().loc["cal", "estimate"] == pytest.approx(expected)


def test_a_yes_or_no_card_has_no_calibration():
    evaluation = evaluate(replace(CARD, kind="score"), X, y)
    assert list(evaluation.metrics().index) == ["auc", "error", "sensitivity", "specificity", "ks", "gini"]
    assert "risk" not in threshold_table(evaluation)


@pytest.mark.filterwarnings("error")
def test_what_the_rows_cannot_tell_is_undefined():
    by_label = evaluate(CARD, X, y, groups=y).subgroups().loc["no", "estimate"]
    assert list(by_label.index[by_label.isna()]) == [
        "auc",
        "slope",
        "sensitivity",
        "calibration_intercept",
        "ks",
        "gini",
    ]
    assert evaluate(CARD, X, y, groups=WEIGHTS, sample_weight=WEIGHTS).subgroups().loc[0.0].isna().all(axis=None)
    perfect = evaluate(CARD, X, CARD.predict(X)).metrics()
    assert perfect.loc["slope"].isna().all()
    assert perfect.loc["auc", "low"] < perfect.loc["auc", "estimate"] == pytest.approx(1)


def test_the_threshold_table_matches_a_direct_count():
    table, totals = threshold_table(evaluate(CARD, X, y, sample_weight=WEIGHTS)), CARD.total(X)
    assert table["total"].tolist() == sorted(set(totals))
    for line in table.iloc[1:].itertuples():
        tn, fp, fn, tp = metrics.confusion_matrix(y == "yes", totals >= line.total, sample_weight=WEIGHTS).ravel()
        expected = [(tp + fp) / WEIGHTS.sum(), tp / (tp + fn), tn / (tn + fp), tp / (tp + fp), tn / (tn + fn)]
        assert [line.flagged, line.sensitivity, line.specificity, line.ppv, line.npv] == pytest.approx(expected)
        assert line.risk == pytest.approx(CARD.risk(line.total))


def test_a_card_remembers_its_training_thresholds():
    fitted = small_estimator().fit(X, y, WEIGHTS)
    expected = threshold_table(evaluate(fitted, X, y, sample_weight=WEIGHTS))
    for source in (fitted, fitted.result_, fitted.scorecard_):
        pd.testing.assert_frame_equal(threshold_table(source).loc[:, :"npv"], expected.loc[:, :"npv"])
    assert threshold_table(fitted)["ppv_low"].isna().all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: evaluate(CARD, X, y == "yes"), "the card knows 'no' and 'yes'"),
        (lambda: evaluate(CARD, X, y[:5]), "5 values, but there are 400 rows"),
        (lambda: evaluate(CARD, X, y.mask(X["dose"] == 0)), "missing label in row"),
        (lambda: evaluate(CARD, X[:0], y[:0]), "no rows"),
        (lambda: evaluate(CARD, X, y, sample_weight=-WEIGHTS), "negative"),
        (lambda: evaluate(CARD, X, y, groups="sight"), "Did you mean 'site'"),
        (lambda: evaluate(CARD, *clinic(600), groups=range(600)), "600 values"),
        (lambda: evaluate(small_estimator(), X, y), "holds no card"),
        (lambda: evaluate(CARD, X, y).metrics(95), "between 0 and 1"),
        (lambda: evaluate(CARD, X, y).subgroups(), "Name a column"),
        (lambda: threshold_table(CARD), "no counts of training rows"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(sp.InputError, match=message):
        call()
