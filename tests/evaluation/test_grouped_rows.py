"""Intervals for rows that belong together, and the warning of a leak."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import slimpyomo as sp
from slimpyomo import evaluation as ev

CARD = sp.Scorecard({"x": 1}, 0, numeric=["x"])


def visits(patients, random):
    """Six visits each, which share most of their value and of their luck."""
    patient = np.arange(patients).repeat(6)
    x = random.normal(size=patients)[patient] + 0.3 * random.normal(size=len(patient))
    return pd.DataFrame({"x": x, "patient": patient}), random.random(patients)[patient] < expit(x)


def test_intervals_cover_at_about_their_level():
    random, names = np.random.default_rng(0), ["auc", "brier", "observed_expected", "sensitivity"]
    truth = ev.evaluate(CARD, *visits(40_000, random)).metrics().loc[names, "estimate"]

    def covers(X, y, together):
        table = ev.evaluate(CARD, X, y, together=together).metrics().loc[names]
        return (table["low"] <= truth) & (truth <= table["high"])

    studies = [visits(80, random) for _ in range(150)]
    assert pd.DataFrame([covers(*study, "patient") for study in studies]).mean().between(0.9, 0.995).all()
    assert pd.DataFrame([covers(*study, None) for study in studies[:40]]).mean().max() < 0.85


def test_repeating_each_row_narrows_no_interval():
    X, y = visits(60, np.random.default_rng(1))
    X, y = X[::6].round(), y[::6]
    once = ev.evaluate(CARD, X, y, together="patient")
    thrice = ev.evaluate(CARD, pd.concat([X] * 3), np.tile(y, 3), together="patient")
    pd.testing.assert_frame_equal(once.metrics(), thrice.metrics(), atol=1e-6)
    pd.testing.assert_frame_equal(ev.threshold_table(once), ev.threshold_table(thrice))


def test_a_column_that_gives_the_outcome_away_is_named(small):
    X, y = small
    with pytest.warns(sp.LeakWarning, match="'discharge'.*likely leak"):
        score = sp.RiskScoreClassifier().fit(X.assign(discharge=np.where(y, None, "home")), y)
    assert "likely leak" in str(score.result_)
    assert "leak" not in str(sp.RiskScoreClassifier().fit(X, y).result_)
