"""The cases that proofs.py times."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from heart import heart_model, read_heart

import slimpyomo as sp
from slimpyomo.constraints import AtMost, GroupCalibration, Implies, MaxFPR, MaxSize, Require
from slimpyomo.models import likert_minlp, riskslim_mip, slim_binary_ip, slim_ip


class Case(NamedTuple):
    data: Callable[[Path], Any]
    model: Callable[[Any], Any]
    solver: str = "scip"
    method: str = "auto"
    time_limit: float = 60
    threads: int | None = None


def processed(name: str, folder: Path) -> sp.Dataset:
    (path,) = [*folder.glob(f"risk/{name}_data.*"), *folder.glob(f"slim/{name}_processed.*")]
    table = pd.read_csv(path)
    return sp.Dataset(table.iloc[:, 1:], table.iloc[:, 0] > 0)


def sized(factory: Callable[..., Any], name: str, size: int, *blocks: Any, **options: Any) -> Case:
    return Case(partial(processed, name), partial(factory, constraints=[MaxSize(size), *blocks], **options))


def nine_cuts(name: str, folder: Path) -> sp.Dataset:
    table = pd.read_csv(next(folder.glob(f"raw/{name}*")))
    y = table.pop(table.columns[-1])
    return sp.Dataset(sp.Binarizer(9, strategy="quantile").fit_transform(table, y), y)


def questionnaire(name: str, folder: Path) -> sp.Dataset:
    table = pd.read_csv(folder / "likert" / f"{name}.csv").dropna()
    weights = table.pop("survey_weight") if "survey_weight" in table else None
    return sp.Dataset(table.iloc[:, 1:], table.iloc[:, 0], sample_weight=weights)


def simulated_screening(respondents: int, seed: int, folder: Path) -> sp.Dataset:
    """Draw the shape of the ADHD study: 29 five-level questions on two correlated traits, and 8% positive."""
    random = np.random.default_rng(seed)
    traits = random.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], respondents)
    loadings = random.uniform(0.55, 0.85, 29)
    hidden = traits[:, np.arange(29) % 2] * loadings + random.normal(size=(respondents, 29)) * np.sqrt(1 - loadings**2)
    severity = traits.sum(axis=1) + 0.5 * random.normal(size=respondents)
    answers = np.digitize(hidden, [-0.6, 0.2, 0.9, 1.5])
    weights = random.lognormal(0, 0.5, respondents)
    return sp.Dataset(answers, severity > np.quantile(severity, 0.92), sample_weight=weights)


def simulated_copies(rows: int, features: int, folder: Path) -> sp.Dataset:
    """Draw noisy copies of the rows and features of breastcancer (Ustun, 2017, Appendix B.3)."""
    original, random = processed("breastcancer", folder), np.random.default_rng(0)
    width = len(original.features)
    copied = np.concatenate([random.permutation(width) for _ in range(features // width + 1)])[:features]
    drawn = random.integers(len(original.y), size=rows)
    X = random.normal(0, 0.5, (rows, features))
    for j, source in enumerate(copied):
        X[:, j] += original.X[drawn, source]
    return sp.Dataset(X.clip(0, 10, out=X), original.y[drawn])


def compas_model(block: Any, table: pd.DataFrame) -> Any:
    estimator = sp.RiskSLIMClassifier(5, ridge=0, constraints=[block], binarizer=sp.Binarizer(exclude=["race", "sex"]))
    return estimator.build_model(table.iloc[:, :-1], table.iloc[:, -1])


def compas(block: Any) -> Case:
    return Case(lambda folder: pd.read_csv(folder / "raw/compas.csv"), partial(compas_model, block), time_limit=120)


# The best card without them breaks each of the three, with five items and with ten.
BINDING_ON_ADULT = (
    AtMost(1, ["HSDiploma", "NoHS", "Bachelors", "Graduate", "ProfVocOrAS"]),
    Implies("AnyCapitalGains", ["NativeImmigrant"]),
    Require(["JobAdministrative"]),
)

CASES = {
    f"risk-{name}-{size}": sized(riskslim_mip, name, size)
    for name in ("breastcancer", "mammo", "adult", "bank", "mushroom", "spambase")
    for size in (3, 5)
}
CASES |= {f"risk-{name}-{size}": sized(riskslim_mip, name, size) for name, size in (("adult", 10), ("bank", 7))}
CASES |= {
    f"free-{name}-{size}": sized(riskslim_mip, name, size, scale="free")
    for name in ("breastcancer", "mammo", "adult", "bank", "mushroom", "spambase")
    for size in (5, 7, 10)
}
CASES |= {
    f"cuts-{name}-{size}": Case(
        partial(nine_cuts, name), partial(riskslim_mip, scale="free", constraints=[MaxSize(size)]), time_limit=180
    )
    for name, size in (("heart", 7), ("ionosphere", 4), ("magic", 7), ("ionosphere", 5))
}
CASES |= {
    "unlimited-adult": Case(partial(processed, "adult"), riskslim_mip, time_limit=15),
    "slim-bank-5-fpr": sized(slim_binary_ip, "bank", 5, MaxFPR(0.1), positive_weight="max"),
}
CASES |= {f"blocks-adult-{size}": sized(riskslim_mip, "adult", size, *BINDING_ON_ADULT) for size in (5, 10)}
CASES |= {
    f"one-core-{name}": CASES[name]._replace(threads=1)
    for name in ("risk-mushroom-5", "free-adult-10", "free-bank-7", "free-mushroom-5")
}
CASES |= {
    f"copies-{features}-{rows}": Case(
        partial(simulated_copies, rows, features),
        partial(riskslim_mip, points=(-10, 10), intercept=(-100, 100)),
        time_limit=300,
    )
    for features, rows in ((20, 50_000), (10, 50_000), (10, 500_000), (10, 5_000_000))
}
CASES |= {
    f"{method}-{solver}-{name}-5": CASES[f"risk-{name}-5"]._replace(solver=solver, method=method)
    for solver, method in (("scip", "lcpa"), ("gurobi", "lcpa"), ("highs", "auto"), ("highs", "cpa"))
    for name in ("breastcancer", "mammo")
}
CASES |= {
    f"slim-{name}-{size}": sized(slim_binary_ip, name, size)
    for name, size in (("breastcancer", 3), ("haberman", 3), ("adult", 3), ("adult", 5), ("bank", 3), ("mushroom", 3))
}
CASES |= {
    "slim-adult-5-fpr": sized(slim_binary_ip, "adult", 5, MaxFPR(0.2), positive_weight="max"),
    "slim-adult-5-mip": sized(slim_binary_ip, "adult", 5)._replace(method="mip"),
    "table-bankruptcy-3": sized(slim_binary_ip, "bankruptcy", 3),
    "table-haberman-3-balanced": sized(slim_binary_ip, "haberman", 3, positive_weight="balanced"),
    "table-heart-3": sized(slim_ip, "heart", 3),
    "table-mammo-9": sized(slim_binary_ip, "mammo", 9),
    "table-mushroom-7": sized(slim_binary_ip, "mushroom", 7),
    "table-spambase-34": sized(slim_ip, "spambase", 34),
    "table-adult-18": sized(slim_binary_ip, "adult", 18),
    "table-adult-18-balanced": sized(slim_binary_ip, "adult", 18, positive_weight="balanced"),
}
CASES |= {
    f"likert-{name}-{most}": Case(partial(questionnaire, name), partial(likert_minlp, max_questions=most))
    for name, most in (("nhanes_phq9", 4), ("help_cesd", 6), ("bfi", 6))
}
CASES |= {
    f"likert-simulated-{respondents}-seed{seed}": Case(
        partial(simulated_screening, respondents, seed), partial(likert_minlp, max_questions=6), time_limit=limit
    )
    for respondents, seeds, limit in ((300, 5, 120), (2000, 1, 300))
    for seed in range(seeds)
}
CASES |= {
    "clinic-heart-4": Case(read_heart, heart_model),
    "clinic-compas-5": compas(MaxSize(5)),
    "clinic-compas-5-fpr-20%": compas(MaxFPR(0.2, threshold=0.5)),
    "clinic-compas-5-fpr-5%": compas(MaxFPR(0.05, threshold=0.5)),
    "clinic-compas-5-calibrated": compas(GroupCalibration("race", 0.02, min_rows=500)),
}
