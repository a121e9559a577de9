"""Record what a release offers, for the tests that hold later releases to it.

Run `python -m tests.promises.record COMMIT` in a checkout of that release, and commit the folder that it writes.
"""

import contextlib
import dataclasses
import importlib
import inspect
import io
import json
import pickle
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import slimpyomo as sp
from slimpyomo.cli import main

HERE = Path(__file__).parent
MODULES = ["", ".constraints", ".evaluation", ".evaluation.bounds", ".models", ".models.multilinear", ".testing"]
COMMANDS = ["demo", "export", "fit", "predict", "solvers"]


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


def parameters(function):
    """Each parameter's name, kind and default. A default that has no lasting repr is only said to be there."""

    def default(value):
        return None if value is inspect.Parameter.empty else "..." if callable(value) else repr(value)

    return [[p.name, p.kind.name, default(p.default)] for p in inspect.signature(function).parameters.values()]


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("slimpyomo")


def describe(thing):
    if not inspect.isclass(thing):
        return {"parameters": parameters(thing)}
    names = {name for base in filter(is_ours, thing.__mro__) for name in vars(base) if not name.startswith("_")}
    members = {name: getattr(thing, name) for name in sorted(names) if not name.endswith("_request")}
    fields = [field.name for field in dataclasses.fields(thing)] if dataclasses.is_dataclass(thing) else []
    return {
        "parameters": parameters(thing) if inspect.isfunction(thing.__init__) else [],
        "methods": {name: parameters(member) for name, member in members.items() if inspect.isfunction(member)},
        "attributes": sorted({*fields, *members}),
        "bases": [
            base.__name__ for base in thing.__mro__ if base.__module__ == "builtins" or base.__name__ in sp.__all__
        ],
    }


def public_names(module):
    defined = [name for name, thing in vars(module).items() if getattr(thing, "__module__", None) == module.__name__]
    names = getattr(module, "__all__", [name for name in defined if not name.startswith("_")])
    return [name for name in names if not inspect.ismodule(getattr(module, name))]


def flags(command):
    with contextlib.redirect_stdout(io.StringIO()) as shown, contextlib.suppress(SystemExit):
        main([command, "--help"])
    return sorted(set(re.findall(r"(?<![\w-])--[a-z][a-z0-9-]*[a-z0-9]", shown.getvalue().partition("\n\n")[0])))


def card_in(fitted):
    holder = getattr(fitted, "result_", fitted)
    return holder.scorecard if hasattr(holder, "scorecard") else holder.rule_set


def behaviour(fitted, table):
    """What a user can get from an estimator or a result."""
    result, card = getattr(fitted, "result_", fitted), card_in(fitted)
    calls = ["predict", "predict_proba", "decision_function", "contains"]
    return {
        "total": card.total(table).tolist(),
        **{call: np.asarray(getattr(fitted, call)(table)).tolist() for call in calls if hasattr(fitted, call)},
        "result": {field.name: repr(getattr(result, field.name)) for field in dataclasses.fields(result)},
    }


def fitted_examples():
    X, answers, y = patients()
    blocks = [sp.constraints.Signs("age"), sp.constraints.MaxFPR(0.4)]
    estimators = {
        "riskslim": sp.RiskSLIMClassifier(3, constraints=blocks, positive="ill"),
        "riskslim-free": sp.RiskSLIMClassifier(2, scale="free", binarizer=sp.Binarizer(2)),
        "slim": sp.SLIMClassifier(2),
        "checklist": sp.ChecklistClassifier(2),
        "rule-set": sp.RuleSetClassifier(6, max_conditions=2),
    }
    fitted = {name: estimator.fit(X, y) for name, estimator in estimators.items()}
    fitted["likert"] = sp.LikertClassifier(2, positive="ill").fit(answers, y)
    fitted["result-with-cuts"] = sp.solve(sp.RiskSLIMClassifier(1).build_model(X, y), method="lcpa")
    fitted["rule-result"] = sp.solve(sp.RuleSetClassifier(4, form="cnf").build_model(X, y))
    fitted["heavy-set"] = sp.heavy_set(X, (y == "ill") - 0.5, max_conditions=2)
    return fitted


def table_for(name):
    return patients()[name == "likert"].head(24)


def write_json(path, content):
    """Put each entry on a line of its own."""
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in content.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    folder = HERE / sys.argv[1]
    folder.mkdir()
    modules = [importlib.import_module(f"slimpyomo{suffix}") for suffix in MODULES]
    api = {f"{m.__name__}:{name}": describe(getattr(m, name)) for m in modules for name in public_names(m)}
    write_json(folder / "api.json", api)
    write_json(folder / "flags.json", {command: flags(command) for command in COMMANDS})
    examples = fitted_examples()
    write_json(folder / "behaviour.json", {name: behaviour(one, table_for(name)) for name, one in examples.items()})
    for name, one in examples.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(one))
        card_in(one).save(folder / f"{name}.card.json")
