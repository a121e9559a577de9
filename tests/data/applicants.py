"""Simulated rows with a known effect in each column."""

import numpy as np
import pandas as pd
from scipy.special import expit

JOBS = dict(zip("abcdefg", (-0.8, -0.7, 0.0, 0.1, 0.0, 0.8, 0.9), strict=True))


def applicants(rows=3000, seed=0):
    """Risk falls with income, rises with debt and grade, and is least at a middling temp. Two columns are noise."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "income": random.lognormal(4, 0.5, rows).round(),
            "debt": random.uniform(0, 60, rows).round(1),
            "temp": random.normal(37, 1, rows).round(1),
            "job": random.choice(list(JOBS), rows, p=[0.25, 0.03, 0.3, 0.2, 0.02, 0.17, 0.03]),
            "grade": pd.Categorical.from_codes(random.integers(0, 5, rows), list("EDCBA"), ordered=True),
            "shoe": random.integers(35, 48, rows),
            "luck": random.random(rows).round(2),
        }
    )
    log_odds = -1.8 * np.log(X["income"] / 55) + X["debt"] / 25 + 0.9 * (X["temp"] - 37).abs()
    log_odds += X["job"].map(JOBS) + 0.3 * X["grade"].cat.codes - 3.3
    y = pd.Series(np.where(random.random(rows) < expit(log_odds), "bad", "good"), name="status")
    X.loc[random.random(rows) < 0.1, "debt"] = np.nan
    return X, y
