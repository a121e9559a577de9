"""A simulated raw table with text, gaps and counts."""

import numpy as np
import pandas as pd


def patients(rows=300, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": random.integers(20, 90, rows),
            "sex": random.choice(["F", "M"], rows),
            "smoking": random.choice(["current", "former", "never"], rows),
            "bmi": np.where(random.random(rows) < 0.3, np.nan, random.normal(27, 4, rows).round(1)),
            "income": random.integers(500, 9000, rows),
        }
    )
    log_odds = 3 * (X.age >= 60) + 3 * (X.smoking == "current") + 2 * X.bmi.isna() + 2 * (X.sex == "F") - 4
    return X, pd.Series(np.where(random.logistic(size=rows) < log_odds, "yes", "no"), name="sick")
