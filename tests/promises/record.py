"""Record what a release stores, for the tests that hold later releases to opening it.

Run `python -m tests.promises.record COMMIT` in a checkout of that release, and commit the folder that it writes.
"""

import dataclasses
import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyomo.environ as pyo

import slimpyomo as sp
from slimpyomo import constraints as c
from slimpyomo import evaluation as ev
from slimpyomo import models

HERE = Path(__file__).parent


def patients():
    """A table that is the same under every version of NumPy."""
    k = np.arange(240)
    X = pd.DataFrame(
        {"age": 20 + k * 37 % 61, "dose": k * 53 % 17 / 4, "site": np.array(["north", "south", "east"])[k % 3]}
    )
    y = pd.Series(np.where((X.age > 55) * 2 + (X.site == "south") + (k * 7 % 5 == 0) >= 2, "ill", "well"), name="state")
    X.loc[k % 19 == 0, "dose"] = np.nan
    answers = pd.DataFrame({"sleep": X.age // 21, "mood": k % 4, "worry": k * k % 3})
    return X, answers, y


def training_rows(name):
    """The table and the outcome that an example was fitted on."""
    X, answers, y = patients()
    k = np.arange(len(y))
    if name == "survival":
        return X, pd.DataFrame({"state": y, "days": 10 + k * 29 % 97 + 2 * (80 - X.age)})
    if name == "ordinal":
        return X, pd.Series(np.array(["low", "medium", "high"])[(y == "ill") + (k * 11 % 7 > 4) * 1], name="grade")
    return answers if name in ("likert", "strata") else X, y


def card_in(fitted):
    holder = getattr(fitted, "result_", fitted)
    return holder.scorecard if hasattr(holder, "scorecard") else holder.rule_set


def behaviour(fitted, table):
    """What a user can get from an estimator or a result."""
    result, card = getattr(fitted, "result_", fitted), card_in(fitted)
    calls = dict.fromkeys(["predict", "predict_proba", "decision_function", "contains", "risk_by"], fitted)
    calls |= {"flag": card} if getattr(card, "decision_total", None) is not None else {}
    calls |= {"score": card} if getattr(card, "credit", None) else {}
    return {
        "total": card.total(table).tolist(),
        **{call: np.asarray(getattr(of, call)(table)).tolist() for call, of in calls.items() if hasattr(of, call)},
        "result": {f.name: repr(getattr(result, f.name)) for f in dataclasses.fields(result) if f.name[0] != "_"},
    }


def fitted_examples():
    X, answers, y = patients()
    coded = sp.Binarizer(2, ordered={"site": ["north", "east", "south"]}, special={"dose": [0]})
    estimators = {
        "riskslim": sp.RiskSLIMClassifier(3, constraints=[c.Signs("age"), c.MaxFPR(0.4)], positive="ill"),
        "riskslim-free": sp.RiskSLIMClassifier(2, scale="free", binarizer=coded),
        "risk-score": sp.RiskScoreClassifier(3, positive="ill"),
        "decision": sp.RiskScoreClassifier(3, constraints=[c.DecisionPoint(0.97, 0.3)], positive="ill"),
        "survival": sp.SurvivalScore(3, horizons=[60, 120], positive="ill"),
        "ordinal": sp.OrdinalScoreClassifier(3, grades=["low", "medium", "high"]),
        "slim": sp.SLIMClassifier(2),
        "checklist": sp.ChecklistClassifier(2),
        "rule-set": sp.RuleSetClassifier(6, max_conditions=2),
        "likert": sp.LikertClassifier(2, positive="ill"),
    }
    fitted = {name: estimator.fit(*training_rows(name)) for name, estimator in estimators.items()}
    fitted["result-with-cuts"] = sp.solve(sp.RiskSLIMClassifier(1).build_model(X, y), method="lcpa")
    fitted["rule-result"] = sp.solve(sp.RuleSetClassifier(4, form="cnf").build_model(X, y))
    fitted["heavy-set"] = sp.heavy_set(X, (y == "ill") - 0.5, max_conditions=2)
    fitted["strata"] = sp.solve(models.riskslim_mip(sp.Dataset(answers, y, strata=X.site), scale="free"))
    fitted["refit"] = sp.refit(fitted["risk-score"], X, y, add=["dose >= 2"])
    result = fitted["risk-score"].result_
    fitted["credit"] = dataclasses.replace(result, scorecard=result.scorecard.credit_scale())
    return fitted


def other_objects():
    """What else a user may have pickled: blocks, a binarizer, evaluations, and the result of an own loss."""
    X, _, y = patients()
    row, names = {"age": 70}, ["age", "dose"]
    own = pyo.ConcreteModel()
    own.x, own.loss = pyo.Var(within=pyo.Integers, bounds=(-5, 5)), pyo.Var(bounds=(0, None))
    own.objective = pyo.Objective(expr=own.loss)
    estimator = sp.RiskScoreClassifier(2, positive="ill")
    return {
        "blocks": [
            *(block(1, names) for block in (c.AtLeast, c.AtMost, c.Exactly, c.MaxCutsPerSource, c.MaxPointsPerSource)),
            *(block(names) for block in (c.Forbid, c.KeepFeatures, c.Require, c.Signs)),
            *(block(2) for block in (c.MaxConditions, c.MaxRules, c.MaxSize, c.MaxSources, c.MinSize)),
            *(
                block(0.5, threshold=0.5)
                for block in (c.MaxFNR, c.MaxFPR, c.MaxFlagged, c.MinPrecision, c.MinTNR, c.MinTPR)
            ),
            *(block("site", 0.5, threshold=0.5) for block in (c.DisparateImpact, c.EqualOpportunity, c.EqualizedOdds)),
            *(block(*names) for block in (c.EitherOr, c.Implies)),
            *(block(row) for block in (c.MissingDataPrice, c.Prices, c.RiskRange)),
            *(c.DecisionPoint(0.5, 0.5), c.FixedPrediction(row, "ill"), c.GroupCalibration("site", 0.1)),
        ],
        "binarizer": sp.Binarizer(2).fit(X, y),
        "own-loss": sp.lcpa(own, loss=own.loss, variables=[own.x], oracle=lambda x: ((x[0] - 2.2) ** 2, 2 * (x - 2.2))),
        "evaluation": ev.evaluate(estimator.fit(X, y), X[:60], y[:60], groups=X.site[:60]),
        "cross-validation": ev.cross_validate(estimator, X[:90], y[:90], cv=2, n_jobs=1),
    }


def table_for(name):
    return training_rows(name)[0].head(24)


def write_json(path, content):
    """Put each entry on a line of its own."""
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in content.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    folder = HERE / sys.argv[1]
    folder.mkdir()
    examples = fitted_examples()
    write_json(folder / "behaviour.json", {name: behaviour(one, table_for(name)) for name, one in examples.items()})
    for name, one in examples.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(one))
        card_in(one).save(folder / f"{name}.card.json")
    (folder / "others.pickle").write_bytes(pickle.dumps(other_objects()))
