"""A card in service, on simulated rows: the seconds that each job takes, and how often intervals hold the truth.

python benchmarks/service.py [seconds] [coverage]
"""

import sys
import time

import joblib
import numpy as np
import pandas as pd

import slimpyomo as sp
from slimpyomo import evaluation as ev

SIZES = (250_000, 1_000_000, 4_000_000)
STUDIES, RESAMPLES = 100, 20
LINES = {"age >= 60": 2, "income < 90": 3, "income is missing": 4, "home in {other, rent}": 2, "years >= 5": -3}


def rows(count, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": random.integers(18, 90, count),
            "income": np.where(random.random(count) < 0.1, np.nan, random.lognormal(4.8, 0.5, count)),
            "home": random.choice(["own", "rent", "other"], count),
            "years": random.exponential(8, count),
        }
    )
    risk = ev.published_card(LINES, intercept=-5, scale=0.4).predict_proba(X)[:, 1]
    event, lost = random.exponential(1 / risk), random.uniform(0, 8, count)
    return X, random.random(count) < risk, pd.DataFrame({"event": event < lost, "time": np.minimum(event, lost)})


def jobs(X, y, follow_up):
    typed = ev.published_card(LINES, intercept=-4, classes=(False, True))
    card = sp.recalibrate(typed, X[:10_000], y[:10_000])
    survival = sp.SurvivalCard(card.points, (-5, -4), (1, 5), scale=0.4, cuts=card.cuts, classes=card.classes)
    return {
        "evaluate and metrics": lambda: ev.evaluate(card, X, y).metrics(),
        "the same, for survival": lambda: ev.evaluate(survival, X, follow_up).metrics(),
        "compare": lambda: ev.compare(card, typed, X, y),
        "drift": lambda: ev.drift(card, X),
        "recalibrate": lambda: sp.recalibrate(card, X, y),
        "reasons by column": lambda: card.reasons(X, by="column"),
    }


def seconds(job):
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def covers(seed, population):
    """Say, by measure, whether the bootstrap's interval holds the fitted card's figure in the population."""
    (X, y, _), estimator = rows(400, seed), sp.RiskSLIMClassifier(2, scale="free", ridge=1, n_jobs=1)
    table = ev.bootstrap_optimism(estimator, X, y, resamples=RESAMPLES, seed=seed)
    truth = ev.evaluate(estimator.fit(X, y), *population).metrics()["estimate"]
    return (table["low"] <= truth) & (truth <= table["high"])


def main(parts):
    if "seconds" in parts:
        table = {count: {name: seconds(job) for name, job in jobs(*rows(count)).items()} for count in SIZES}
        print(pd.DataFrame(table).round(2).to_string(), flush=True)
    if "coverage" in parts:
        population = rows(50_000)[:2]
        studies = joblib.Parallel(-1)(joblib.delayed(covers)(seed, population) for seed in range(1, STUDIES + 1))
        print(pd.DataFrame(studies).mean().to_string())


if __name__ == "__main__":
    main(sys.argv[1:] or ["seconds", "coverage"])
