"""A small simulated clinic, with a card that is its true model."""

import numpy as np
import pandas as pd

import slimpyomo as sp
from slimpyomo.data.cuts import Cut

_POINTS = {Cut("age", ">=", 60): 2, Cut("smoking", "=", "current"): 1, Cut("dose", ">=", 5): -1}
TRUE_CARD = sp.Scorecard(
    {str(cut): points for cut, points in _POINTS.items()},
    -1,
    classes=("no", "yes"),
    cuts={str(cut): cut for cut in _POINTS},
)


def clinic(rows, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": random.integers(30, 90, rows),
            "smoking": random.choice(["current", "never"], rows),
            "dose": random.integers(0, 10, rows),
            "site": random.choice(["north", "south"], rows),
        },
        index=random.permutation(rows) + 100,
    )
    return X, pd.Series(np.where(random.random(rows) < TRUE_CARD.predict_proba(X)[:, 1], "yes", "no"), X.index)


def small_estimator(**settings):
    return sp.RiskSLIMClassifier(**{"max_size": 2, "n_jobs": 1, "verbose": False} | settings)
