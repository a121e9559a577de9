"""A four-item risk score for the Cleveland heart table, under the kinds of constraint that a clinic sets.

They follow the seizure study of Ustun (2017, Appendix C.1): no redundant lines, a measurement either as it is or
in steps, few steps, and a general finding or its specific forms.
"""

from pathlib import Path

import pandas as pd

import slimpyomo as sp
from slimpyomo.constraints import AtLeast, AtMost, EitherOr, Implies, MaxCutsPerSource, MaxSize, Signs
from slimpyomo.models import riskslim_mip

STEPS = {
    "age": [45, 55, 65],
    "trestbps": [120, 140, 160],
    "chol": [200, 240, 280],
    "thalach": [120, 140, 160],
    "oldpeak": [0.5, 1, 2],
    "ca": [1, 2, 3],
}
CODES = {"cp": [1, 2, 3, 4], "restecg": [0, 1, 2], "slope": [1, 2, 3], "thal": [3, 6, 7], "sex": [0, 1]}
GENERAL = {"any angina": ("cp", [1, 2]), "abnormal ecg": ("restecg", [1, 2]), "any defect": ("thal", [6, 7])}
GENERAL |= {"not upsloping": ("slope", [2, 3])}


def read_heart(folder: Path) -> sp.Dataset:
    table = pd.read_csv(folder / "raw/heart_cleveland.csv").dropna()
    lines = {(name, name): table[name] for name in ("exang", "fbs")}
    for name, cuts in STEPS.items():
        lines[f"{name} as measured", f"{name} as measured"] = (table[name] / (cuts[1] - cuts[0])).round()
        lines[f"{name} < {cuts[0]}", name] = table[name] < cuts[0]
        lines |= {(f"{name} >= {cut}", name): table[name] >= cut for cut in cuts}
    lines |= {(f"{name} = {code}", name): table[name] == code for name, codes in CODES.items() for code in codes}
    lines |= {(line, line): table[name].isin(codes) for line, (name, codes) in GENERAL.items()}
    X = pd.DataFrame({line: values for (line, _), values in lines.items()})
    return sp.Dataset(X, table["disease"], sources=dict(lines.keys()))


def heart_model(data: sp.Dataset):
    blocks = [MaxSize(4), AtMost(1, ["sex = 0", "sex = 1"])]
    for name, cuts in STEPS.items():
        blocks += [
            AtMost(1, [f"{name} < {cuts[0]}", f"{name} >= {cuts[0]}"]),
            EitherOr(f"{name} as measured", name),
            MaxCutsPerSource(2, name),
        ]
    blocks += [EitherOr(line, [f"{name} = {code}" for code in codes]) for line, (name, codes) in GENERAL.items()]
    blocks += [
        Signs(positive=["exang", "any defect"], negative="thalach as measured"),
        Implies("not upsloping", "exang"),  # the slope is read in an exercise test
        AtLeast(1, ["age", "age as measured", "sex", "cp"]),
    ]
    return riskslim_mip(data, constraints=blocks)
