"""Small hand-written models with losses of their own, and their optimum by trying every point."""

import itertools

import numpy as np
import pyomo.environ as pyo
import pytest

import slimpyomo as sp

ROUTES = [(sp.lcpa, "scip"), (sp.lcpa, "gurobi"), (sp.cpa, "highs"), (sp.cpa, "scip")]
every_route = pytest.mark.parametrize(("algorithm", "solver"), ROUTES)
COUNT, REACH, MOST = 5, 3, 2


def problem(name, seed=0, scale=1.0):
    """Return an oracle. Poisson's loss is negative at its best, and above 1e9 in some corners."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(80, COUNT))
    signal = X @ random.permutation([1.2, -0.9, 0.6, 0, 0])
    counts, signs, values = (
        random.poisson(np.exp(signal)),
        np.sign(signal + random.normal(size=80)),
        2 * signal + random.standard_t(2, 80),
    )

    def by_row(z):
        if name == "poisson":
            return np.exp(z) - counts * z, np.exp(z) - counts
        if name == "hinge":
            return np.maximum(1 - signs * z, 0) ** 2, -2 * signs * np.maximum(1 - signs * z, 0)
        return np.where(abs(z - values) < 1, (z - values) ** 2 / 2, abs(z - values) - 0.5), np.clip(z - values, -1, 1)

    def oracle(weights):
        losses, slopes = by_row(X @ weights)
        return scale * losses.mean(), scale * X.T @ slopes / len(X)

    return oracle


def sparse_model(price=0.0, bounds=(-REACH, REACH)):
    model = pyo.ConcreteModel()
    model.w = pyo.Var(range(COUNT), within=pyo.Integers, bounds=bounds)
    model.on, model.L = pyo.Var(range(COUNT), within=pyo.Binary), pyo.Var()
    model.link = pyo.Constraint(range(COUNT), (1, -1), rule=lambda m, j, sign: sign * m.w[j] <= REACH * m.on[j])
    model.few = pyo.Constraint(expr=sum(model.on.values()) <= MOST)
    model.goal = pyo.Objective(expr=model.L + price * sum(model.on.values()))
    return model


def all_points():
    grid = np.array(list(itertools.product(range(-REACH, REACH + 1), repeat=COUNT)), dtype=float)
    return grid[np.count_nonzero(grid, axis=1) <= MOST]


def least(oracle, price=0.0):
    return min(oracle(point)[0] + price * np.count_nonzero(point) for point in all_points())


def run(algorithm, model, oracle, solver="scip", **options):
    return algorithm(model, loss=model.L, variables=list(model.w.values()), oracle=oracle, solver=solver, **options)


def assert_proved(result, best):
    assert (result.status, result.objective) == ("optimal", pytest.approx(best, rel=1e-6))
    assert all(point.lower_bound <= best + 1e-12 * abs(best) for point in result.trace)
