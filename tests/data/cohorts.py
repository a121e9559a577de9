"""A simulated cohort with times to an event and with grades, and the cards that are its true models."""

from dataclasses import replace

import numpy as np
import pandas as pd

import slimpyomo as sp
from tests.evaluation.examples import TRUE_CARD, clinic

GRADES = ("mild", "moderate", "severe")
_SHARED = {"points": TRUE_CARD.points, "cuts": TRUE_CARD.cuts, "scale": 0.7}
TRUE_SURVIVAL = sp.SurvivalCard(intercepts=(-3, -2, -2.5), horizons=(1, 2.5, 4), time="years", **_SHARED)
TRUE_GRADES = sp.GradeCard(intercepts=(0.5, -1.5), classes=GRADES, **_SHARED)
DECIDING = replace(TRUE_CARD, decision_total=1, strata={"north": -0.5, "south": -np.inf})


def _draw(cumulative, random):
    return (random.random((len(cumulative), 1)) > cumulative).sum(axis=1)


def cohort(rows, seed=0):
    """Events fall evenly within their period, and follow-up ends evenly over eight years. No two times are equal."""
    X, random = clinic(rows, seed)[0], np.random.default_rng([seed, 1])
    period = _draw(np.column_stack([TRUE_SURVIVAL.risk_by(X, end) for end in TRUE_SURVIVAL.horizons]), random)
    ends = np.array([0, *TRUE_SURVIVAL.horizons, 30])
    event, lost = random.uniform(ends[period], ends[period + 1]), random.uniform(0, 8, rows)
    return X, pd.DataFrame({"died": 1 * (event <= lost), "years": np.minimum(event, lost)}, X.index)


def graded(rows, seed=0):
    X = clinic(rows, seed)[0]
    rank = _draw(TRUE_GRADES.predict_proba(X).cumsum(axis=1)[:, :-1], np.random.default_rng([seed, 1]))
    return X, pd.Series(np.array(GRADES)[rank], X.index, name="stage")
