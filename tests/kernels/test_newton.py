"""The logistic fit and its bounds, against direct computation and a general optimizer."""

import numba
import numpy as np
import pytest
from scipy import optimize, special

from slimpyomo.drivers.risk_start import TUNE
from slimpyomo.kernels.logistic import scan
from slimpyomo.kernels.newton import BOUND, LOSS, Scales, fit_box
from slimpyomo.kernels.strips import weighted_products, whole_table
from slimpyomo.kernels.table import Table
from tests.kernels.test_bounds import random_table

RUNNING, HALTED = np.array([False]), np.array([True])


def loss_of(X, table, coefficients):
    log_odds = X @ coefficients[:-1] + coefficients[-1]
    return table.positive @ np.logaddexp(0, -log_odds) + table.negative @ np.logaddexp(0, log_odds)


def long_table(seed):
    """Several strips, with columns that are constant in some: rare, twin, complementary and constant ones."""
    random = np.random.default_rng(seed)
    X = (random.random((700, 11)) < np.geomspace(0.003, 0.9, 11)) * 1.0
    X[:, 5], X[:, 6], X[:, 7], X[:, 8] = X[:, 9], 1 - X[:, 9], 2.5, random.normal(size=700)
    weights = random.dirichlet(np.ones(1400)).reshape(2, -1)
    table = Table.build(X.T, *weights)
    cells, strips = whole_table(table)
    assert 0 < strips.varying < 0.8
    return np.column_stack([X, np.ones(700)])[cells.row], cells, strips


def test_products_by_strips_equal_the_matrix_product():
    products_of = numba.njit(lambda *arguments: weighted_products(*arguments))
    for seed in range(13):
        X, cells, strips = long_table(seed)
        wanted, sums = np.sort(np.random.default_rng(seed).permutation(12)[:seed]), np.ones((12, 12))
        products_of(strips, wanted, cells.positive, sums, RUNNING)
        kept = X * np.isin(np.arange(12), wanted)
        assert sums == pytest.approx(kept.T @ (kept * cells.positive[:, None]), abs=1e-13)


@pytest.mark.parametrize("seed", range(10))
def test_the_plane_of_any_step_lies_below_the_loss(seed):
    X, cells, strips = long_table(seed)
    random, doubts, slopes = np.random.default_rng(seed), np.empty(700), np.empty(12)
    base = random.normal(size=12) * 3.0 ** (seed % 4)
    assert scan(strips, base, strips.features, doubts, slopes, False) == pytest.approx(loss_of(X[:, :-1], cells, base))
    risk = special.expit(X @ base)
    assert slopes == pytest.approx(X.T @ (cells.negative * risk - cells.positive * (1 - risk)), abs=1e-13)
    for length in (0.0, 0.01, 1.0, 100.0):
        step = length * random.normal(size=12)
        height = scan(strips, step, strips.features, doubts, slopes, True)
        for at in (base, base + step, *(base + random.normal(size=(20, 12)))):
            assert height + slopes @ at <= loss_of(X[:, :-1], cells, at) + 1e-12
        if length <= 0.01:
            assert height + slopes @ (base + step) == pytest.approx(loss_of(X[:, :-1], cells, base + step), abs=1e-6)


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.parametrize("scales", [Scales(0.7, 0.7, TUNE), Scales(1e-12, 20.0, TUNE)], ids=["fixed", "free"])
def test_a_fit_bounds_the_least_loss_in_its_box_whenever_it_stops(seed, scales):
    """Even seeds are separable."""
    X, table = random_table(seed, 6, binary=seed % 4 < 2)
    strips, is_free = whole_table(table)[1], scales.least < scales.most
    box = np.sort(np.random.default_rng(seed).integers(-5, 6, (2, 7)), axis=0) * 1.0
    converged = fit_box(strips, scales, box, np.zeros(8), np.inf, 0.0, RUNNING)
    *points, scale = converged.base
    assert converged.figures[LOSS] == pytest.approx(loss_of(X, table, scale * np.array(points)), rel=1e-9, abs=1e-13)
    assert scales.least <= scale <= scales.most
    assert ((box[0] <= points) & (points <= box[1]))[: 7 - is_free].all()

    def loss(card):
        return loss_of(X, table, np.append(card[7] * card[:6], card[6] * (1 if is_free else card[7])))

    bounds = [*box.T[:6], (None, None) if is_free else box[:, 6], scales[:2]]
    starts = [np.append(box.mean(axis=0), np.clip(start, *scales[:2])) for start in (0.01, 1.0)]
    reference = min(
        converged.figures[LOSS], *(optimize.minimize(loss, s, bounds=bounds, tol=1e-14).fun for s in starts)
    )
    assert converged.figures[LOSS] - 1e-7 <= converged.figures[BOUND] <= reference + 1e-11
    for ceiling, accuracy, halt in [(0.5 * reference, 0.0, RUNNING), (np.inf, np.inf, RUNNING), (np.inf, 0.0, HALTED)]:
        assert fit_box(strips, scales, box, np.zeros(8), ceiling, accuracy, halt).figures[BOUND] <= reference + 1e-11
