"""Small models, loaded into an adapter."""

import numpy as np
import pyomo.environ as pyo

from slimpyomo.solvers import Run
from slimpyomo.solvers.registry import find_solver


def loaded(solver):
    """minimize y subject to y >= x / 10, for integer x in -5..5 and y in -100..100."""
    model = pyo.ConcreteModel()
    model.x, model.y = pyo.Var(within=pyo.Integers, bounds=(-5, 5)), pyo.Var(bounds=(-100, 100))
    model.objective, model.rows = pyo.Objective(expr=model.y), pyo.ConstraintList()
    model.rows.add(model.y >= model.x / 10)
    adapter = find_solver(solver)
    adapter.load(model, [model.x, model.y])
    return model, adapter


def terms(**changes):
    return Run(30, 0.0, lambda bound: False)._replace(**changes)


def market_split(solver, **options):
    """Load a tiny model that takes any solver hours, and whose bound stays at 1000."""
    weights, model = np.random.default_rng(0).integers(100, size=(6, 50)).tolist(), pyo.ConcreteModel()
    model.x, model.miss = pyo.Var(range(50), within=pyo.Binary), pyo.Var(range(6), (1, -1), bounds=(0, 5000))
    model.rows = pyo.ConstraintList()
    for k, row in enumerate(weights):
        model.rows.add(
            sum(w * x for w, x in zip(row, model.x.values(), strict=True)) + model.miss[k, 1] - model.miss[k, -1]
            == sum(row) // 2
        )
    model.objective = pyo.Objective(expr=1000 + sum(model.miss.values()))
    found = find_solver(solver, **options)
    found.load(model, [*model.x.values(), *model.miss.values()])
    return found
