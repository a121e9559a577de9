"""The compiled bounds, each against a direct computation."""

import itertools
import os

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse

from slimpyomo.kernels import arithmetic
from slimpyomo.kernels.compile import entry
from slimpyomo.kernels.tree.propagation import Constraints, propagate
from slimpyomo.kernels.zero_one import zones
from tests.kernels.tables import random_table


def test_exp_and_log_are_accurate():
    both = entry(lambda xs: [(arithmetic.decay(x), arithmetic.log(x)) for x in xs])
    xs = np.concatenate([np.geomspace(1e-300, 1e3, 3000), np.linspace(0.01, 45, 3000)])
    decays, logs = np.array(both(xs)).T
    assert np.abs(decays - np.exp(-xs)).max() < 2e-14
    assert logs == pytest.approx(np.log(xs), rel=1e-15, abs=1e-15)


def test_the_bound_under_a_rate_limit_is_the_fractional_knapsack():
    bound_of = entry(lambda table, tracks, rows, features: zones.merge_tracks(table, tracks, rows, features).bound)
    for seed in range(1, 20, 2):
        X, table = random_table(seed, 4)
        p, n, cap = table.positive, table.negative, 0.1 * table.negative.sum()
        costs, no_functions = np.array([[p, 0 * p], [0 * n, n]]), np.zeros(0, np.int64)
        tracks = zones.Tracks(
            np.zeros(1), 1, costs, 0.0, np.array([0.0, cap]), np.array([1.0, 0.0]), no_functions, np.ones((2, 2))
        )
        cells = pd.DataFrame({"p": p, "n": n}).groupby(X @ 2.0 ** np.arange(4)).sum()
        knapsack = p.sum() + optimize.linprog(-cells.p, [cells.n], [cap], bounds=(0, 1)).fun
        assert knapsack - 1e-4 <= bound_of(table, tracks, np.arange(80), np.arange(4)) <= knapsack


@pytest.mark.parametrize("seed", range(30))
def test_propagation_loses_no_feasible_point(seed):
    random = np.random.default_rng(seed)
    matrix = random.integers(-3, 4, (3, 4)) * (random.random((3, 4)) < 0.6) * 0.1
    sides = np.sort(random.integers(-6, 7, (2, 3)), axis=0) * 0.1
    grid = np.array(list(itertools.product(range(-3, 4), repeat=4)))
    feasible = grid[((grid @ matrix.T >= sides[0] - 1e-12) & (grid @ matrix.T <= sides[1] + 1e-12)).all(axis=1)]
    box = np.array([[-3.0] * 4, [3.0] * 4])
    if propagate(Constraints.build(np.zeros(4), sparse.csr_array(matrix), sides, np.ones(4, bool)), box):
        assert ((box[0] <= feasible) & (feasible <= box[1])).all()
    else:
        assert len(feasible) == 0


@pytest.mark.skipif(os.environ.get("NUMBA_BOUNDSCHECK") != "1", reason="for `make bounds`")
def test_bounds_checks_reach_the_kernels_that_others_call():
    rows = Constraints.build(
        np.ones(3), sparse.csr_array(np.ones((1, 3))), np.array([[0.0], [1.0]]), np.ones(3, np.bool_)
    )
    with pytest.raises(IndexError):
        propagate(rows, np.zeros((2, 2)))
