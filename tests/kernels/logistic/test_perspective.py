"""The bound that knows the size limit, and the candidates that it settles, against a fit of every subset."""

import itertools

import numpy as np
import pytest
from scipy import optimize, special

from slimpyomo.drivers.scores.logistic.sparse_fit import Sparse, sparse_bounds
from slimpyomo.kernels.compile import entry
from slimpyomo.kernels.logistic.fit import BOUND, Goal, Scales, enter_box, new_fit
from slimpyomo.kernels.logistic.newton import refine
from slimpyomo.kernels.logistic.perspective import enter_slots, settle_candidates
from slimpyomo.kernels.logistic.strips import whole_table
from slimpyomo.kernels.tree.hull import NO_CORNERS
from slimpyomo.kernels.tree.nodes import NOTES, Layout
from slimpyomo.kernels.tree.propagation import HIGH, LOW
from slimpyomo.kernels.tree.table import Table

COUNT = 7
SELECTED = slice(COUNT + 1, 2 * COUNT + 1)
LAYOUT = Layout(COUNT, COUNT + 1, 2 * COUNT + 1, 0, 0, np.arange(COUNT), COUNT, COUNT, np.full(COUNT, -1), NO_CORNERS)


@entry
def bound_and_settle(strips, scales, layout, node, goal, halt):
    fit = new_fit(strips)
    enter_box(fit, strips.features, scales, node, node[NOTES])
    enter_slots(fit, strips.features, layout, node)
    refine(fit, strips, scales, goal, len(halt) == 0, halt)
    settle_candidates(fit, strips.features, layout, node, goal.ceiling - fit.figures[BOUND])
    return fit.figures[BOUND]


def least_loss(table, ridge, ranges):
    design = np.vstack([table.columns, np.ones(len(table.positive))])

    def objective(effects):
        log_odds, shrunk = effects @ design, np.append(effects[:-1], 0)
        loss = table.positive @ np.logaddexp(0, -log_odds) + table.negative @ np.logaddexp(0, log_odds)
        slopes = (table.positive + table.negative) * special.expit(log_odds) - table.positive
        return loss + ridge / 2 * shrunk @ shrunk, design @ slopes + ridge * shrunk

    limits = {"ftol": 0, "gtol": 1e-9}
    return optimize.minimize(objective, np.zeros(COUNT + 1), jac=True, bounds=ranges.T, options=limits).fun


def random_table(random):
    X = 1.0 * (random.normal(size=(COUNT, 80)) + 0.5 * random.normal(size=80) > 0)
    y = random.normal(size=COUNT) @ (X - 0.5) + 0.5 * random.logistic(size=80) > 0
    return Table.build(X, y / 80, ~y / 80)


def random_node(random, size, forced):
    """Some points may have only one sign, and some so narrow a range that it binds."""
    node = np.zeros((3, 2 * COUNT + 2))
    node[LOW, :COUNT], node[HIGH, :COUNT] = random.choice([0, -1, -5, -5], COUNT), random.choice([1, 5, 5], COUNT)
    node[:2, COUNT], node[HIGH, SELECTED], node[HIGH, LAYOUT.size] = (-50, 50), 1, size
    node[LOW, SELECTED][:forced] = 1
    return node


@pytest.mark.parametrize("seed", range(10))
def test_no_subset_that_beats_the_ceiling_is_lost(seed):
    random = np.random.default_rng(seed)
    table, ridge, size, forced = (
        random_table(random),
        [0.01, 0.05, 0.2][seed % 3],
        2 + seed % 2,
        seed % 3 // 2,
    )
    scales, node = (
        Scales(0.5, 0.5, ridge) if seed < 5 else Scales(1e-12, 100.0, ridge),
        random_node(random, size, forced),
    )
    subsets = [
        np.isin(range(COUNT), [*range(forced), *added])
        for added in itertools.combinations(range(forced, COUNT), size - forced)
    ]
    losses = np.array(
        [least_loss(table, ridge, scales.most * node[:2, : COUNT + 1] * np.append(on, 1)) for on in subsets]
    )
    unlimited = least_loss(table, ridge, scales.most * node[:2, : COUNT + 1])
    for ceiling in np.sort(losses)[[0, 1, 4]] + 1e-7:
        settled, goal = node.copy(), Goal(ceiling, 0.01, -np.inf, 80.0)
        bound = bound_and_settle(whole_table(table), scales, LAYOUT, settled, goal, table.halt)
        assert unlimited < bound <= losses.min() + 1e-12
        for on in itertools.compress(subsets, losses < ceiling):
            assert (settled[LOW, SELECTED] <= on).all()
            assert (on <= settled[HIGH, SELECTED]).all()
        if ceiling < losses.min() + 1e-6 and ridge > 0.1:
            assert (settled[:2, SELECTED] != node[:2, SELECTED]).any()


@pytest.mark.parametrize("seed", range(4))
def test_it_comes_near_the_relaxation_as_proximal_steps_solve_it(seed):
    random = np.random.default_rng(seed)
    table, node, ridge = random_table(random), random_node(random, 2, 0), 0.03
    box = 100 * node[:2, :COUNT]
    plain, sparse = (max(itertools.islice(sparse_bounds(table, Sparse(box, k, ridge)), 150)) for k in (COUNT, 2))
    goal = Goal(sparse + 0.1 * (sparse - plain), 0.01, -np.inf, 80.0)
    bound = bound_and_settle(whole_table(table), Scales(1e-12, 100.0, ridge), LAYOUT, node, goal, table.halt)
    assert bound == pytest.approx(sparse, abs=0.1 * (sparse - plain))
