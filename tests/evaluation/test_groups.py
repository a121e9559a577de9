"""Rows that belong together stay together, and held-out figures agree with each other."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.model_selection import GroupKFold, KFold, LeaveOneGroupOut

import slimpyomo as sp
from slimpyomo import evaluation as ev
from slimpyomo.evaluation.folds import resample
from slimpyomo.evaluation.sample import Sample

_random = np.random.default_rng(0)
PATIENT = np.arange(1800) // 3
SITE = PATIENT % 3
X = pd.DataFrame({"age": _random.integers(20, 90, 1800), "sex": _random.choice(["f", "m"], 1800)})
X["age"] += 15 * SITE
Y = pd.Series((X.age - 70) / 20 + SITE - 1 + _random.logistic(size=1800) > 0)
ESTIMATOR = sp.RiskSLIMClassifier(2, n_jobs=1)


@pytest.mark.parametrize("cv", [4, GroupKFold(4)])
def test_a_group_stays_in_one_fold(cv):
    held_out = ev.cross_validate(ESTIMATOR, X, Y, cv=cv, groups=PATIENT)
    assert held_out.predictions["fold"].nunique() == 4
    assert held_out.predictions.groupby(PATIENT)["fold"].nunique().max() == 1
    assert "Subgroup" not in str(held_out)
    by_sex = held_out.subgroups("sex")
    assert by_sex.equals(held_out.subgroups(X["sex"].to_numpy()))
    assert by_sex.equals(ev.cross_validate(ESTIMATOR, X, Y, cv=cv, groups=PATIENT, subgroups="sex").subgroups())


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"cv": KFold(4, shuffle=True, random_state=0), "groups": PATIENT}, "splits a group"),
        ({"groups": "sex"}, "subgroups="),
        ({"groups": np.where(PATIENT == 5, np.nan, PATIENT)}, "missing in row 15"),
        ({"cv": GroupKFold()}, "groups"),
    ],
)
def test_folds_that_would_leak_are_refused(options, words):
    with pytest.raises(sp.InputError, match=words):
        ev.cross_validate(ESTIMATOR, X, Y, **options)


def test_a_path_and_the_bootstrap_keep_groups_whole():
    for rows in resample(Sample.read(X, Y, together=PATIENT), 3, 0):
        times = pd.Series(np.bincount(rows, minlength=len(X))).groupby(PATIENT)
        assert (times.nunique() == 1).all()
        assert times.first().sum() == 600 > np.count_nonzero(times.first())
    by_group, by_row = (ev.bootstrap_optimism(ESTIMATOR, X, Y, resamples=2, groups=g) for g in (PATIENT, None))
    assert by_group["apparent"].equals(by_row["apparent"])
    assert not by_group["optimism"].equals(by_row["optimism"])
    path = ev.size_path(ESTIMATOR, X, Y, [2], cv=3, groups=SITE)
    assert path["held_out_auc"][0] == ev.cross_validate(ESTIMATOR, X, Y, cv=3, groups=SITE).metrics()["estimate"]["auc"]


def test_the_area_under_a_cross_validated_curve_is_its_label():
    held_out = ev.cross_validate(ESTIMATOR, X, Y, cv=LeaveOneGroupOut(), groups=SITE)
    auc = held_out.metrics()["estimate"]["auc"]
    assert list(held_out.subgroups().index.unique("group")) == [0, 1, 2]
    for source in (held_out, {"sites": held_out}):
        (line,) = [line for line in ev.plot_roc(source, Figure().subplots()).lines if f"{auc:.3f}" in line.get_label()]
        assert abs(np.trapezoid(*line.get_data()[::-1])) == pytest.approx(auc)


def test_a_horizon_that_one_patient_reaches_is_cross_validated():
    days = np.append(_random.integers(1, 100, 299), 400)
    y = pd.DataFrame({"died": np.append(Y[:299], False), "days": days})
    held_out = ev.cross_validate(sp.SurvivalScore(2, horizons=[50, 365], n_jobs=1), X[:300], y, cv=3)
    assert all(card.horizons == (50, 365) for card in held_out.cards)
    assert 0.5 < held_out.at(50).metrics()["estimate"]["auc"] < 1
    assert "By 365" in str(held_out)


def test_drift_is_measured_against_the_weighted_training_rows(tmp_path):
    random = np.random.default_rng(1)
    loans = pd.DataFrame({"debt": random.normal(size=40_000).round(1)})
    bad = 2.5 * loans.debt - 5 + random.logistic(size=len(loans)) > 0
    kept = bad | (np.arange(len(loans)) % 20 == 0)
    weights = np.where(bad, 1, 20)[kept]
    sp.RiskScoreClassifier(3).fit(loans[kept], bad[kept], weights).scorecard_.save(tmp_path / "card.json")
    card = sp.load(tmp_path / "card.json")
    table = ev.drift(card, loans)
    assert table["psi"].max() < 0.02
    assert abs(table["risk_shift"]["total"]) < 0.01
    assert ev.drift(card, loans[kept])["alarm"].all()
    assert ev.drift(card, loans[kept], sample_weight=weights)["psi"].max() < 1e-9
    unweighted = {
        name: counts._replace(weights=(), event_weights=(), effective_rows=0.0) for name, counts in card.counts.items()
    }
    with pytest.warns(sp.CardWarning, match="without counts for 'debt'"):
        assert not ev.drift(replace(card, counts=unweighted), loans)["alarm"].any()
