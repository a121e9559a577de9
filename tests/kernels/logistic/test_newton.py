"""The logistic fit and its bounds, against direct computation and a general optimizer."""

import numpy as np
import pytest
from scipy import optimize, special

from slimpyomo.kernels.compile import entry
from slimpyomo.kernels.logistic.fit import BASE, BOUND, LOSS, Scales
from slimpyomo.kernels.logistic.hessian import fill_hessian
from slimpyomo.kernels.logistic.loss import scan_rows
from slimpyomo.kernels.logistic.newton import fit_box
from slimpyomo.kernels.logistic.strips import whole_table
from slimpyomo.kernels.tree.runs import sorted_into_runs
from slimpyomo.kernels.tree.table import Table
from tests.kernels.tables import random_table

RUNNING, HALTED = np.array([False]), np.array([True])


def loss_of(X, table, coefficients):
    log_odds = X @ coefficients[:-1] + coefficients[-1]
    return table.positive @ np.logaddexp(0, -log_odds) + table.negative @ np.logaddexp(0, log_odds)


def long_table(seed):
    """Several strips of a real column beside coded ones: rare, twin, complementary and constant."""
    random = np.random.default_rng(seed)
    X = (random.random((700, 11)) < np.geomspace(0.003, 0.9, 11)) * 1.0
    X[:, 5], X[:, 6], X[:, 7], X[:, 8] = X[:, 9], 1 - X[:, 9], 2.5, random.normal(size=700)
    weights = random.dirichlet(np.ones(1400)).reshape(2, -1)
    table = sorted_into_runs(Table.build(X.T, *weights))
    strips = whole_table(table)
    assert list(strips.dense) == [8]
    return np.column_stack([table.columns.T, np.ones(700)]), table, strips


def test_the_hessian_by_strips_equals_the_matrix_product():
    hessian_of = entry(lambda s, wanted, curvature, out, halt: fill_hessian(s, wanted, curvature, out, halt))
    for seed in range(13):
        (X, _table, strips), random = long_table(seed), np.random.default_rng(seed)
        wanted, curvature, hessian = 1.0 * (random.permutation(12) < seed), random.random(700) / 700, np.ones((12, 12))
        hessian_of(strips, wanted, curvature, hessian, RUNNING)
        assert hessian == pytest.approx((X * wanted).T @ (X * wanted * curvature[:, None]), abs=1e-13)


@entry
def scan(strips, coefficients, residuals, slopes, is_step):
    return scan_rows(strips, coefficients, np.ones(len(slopes)), residuals, slopes, is_step)


@pytest.mark.parametrize("seed", range(10))
def test_the_plane_of_any_step_lies_below_the_loss(seed):
    X, table, strips = long_table(seed)
    random, residuals, slopes = np.random.default_rng(seed), np.empty(700), np.empty(12)
    base = random.normal(size=12) * 3.0 ** (seed % 4)
    assert scan(strips, base, residuals, slopes, False) == pytest.approx(loss_of(X[:, :-1], table, base))
    risk = special.expit(X @ base)
    assert slopes == pytest.approx(X.T @ (table.negative * risk - table.positive * (1 - risk)), abs=1e-13)
    for length in (0.0, 0.01, 1.0, 100.0):
        step = length * random.normal(size=12)
        height = scan(strips, step, residuals, slopes, True)
        for at in (base, base + step, *(base + random.normal(size=(20, 12)))):
            assert height + slopes @ at <= loss_of(X[:, :-1], table, at) + 1e-12
        if length <= 0.01:
            assert height + slopes @ (base + step) == pytest.approx(loss_of(X[:, :-1], table, base + step), abs=1e-6)


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.parametrize(
    "scales", [Scales(*ends, ridge) for ends in ((0.7, 0.7), (1e-12, 20.0)) for ridge in (0.0, 0.003, 0.5)], ids=str
)
@pytest.mark.wide
def test_a_fit_bounds_the_least_loss_in_its_box_whenever_it_stops(seed, scales):
    """Even seeds are separable."""
    X, table = random_table(seed, 6, binary=seed % 4 < 2)
    strips, is_free = whole_table(table), scales.least < scales.most
    box = np.sort(np.random.default_rng(seed).integers(-5, 6, (2, 7)), axis=0) * 1.0
    converged = fit_box(strips, scales, box, np.zeros(8), np.inf, 0.0, RUNNING)
    *points, scale = converged.vectors[BASE]

    def penalized(coefficients):
        return loss_of(X, table, coefficients) + scales.ridge / 2 * coefficients[:6] @ coefficients[:6]

    assert converged.figures[LOSS] == pytest.approx(penalized(scale * np.array(points)), rel=1e-9, abs=1e-13)
    assert scales.least <= scale <= scales.most
    assert ((box[0] <= points) & (points <= box[1]))[: 7 - is_free].all()

    def loss(card):
        return penalized(np.append(card[7] * card[:6], card[6] * (1 if is_free else card[7])))

    bounds = [*box.T[:6], (None, None) if is_free else box[:, 6], scales[:2]]
    starts = [np.append(box.mean(axis=0), np.clip(start, *scales[:2])) for start in (0.01, 1.0)]
    reference = min(
        converged.figures[LOSS], *(optimize.minimize(loss, s, bounds=bounds, tol=1e-14).fun for s in starts)
    )
    assert converged.figures[LOSS] - 1e-7 <= converged.figures[BOUND] <= reference + 1e-11
    for ceiling, accuracy, halt in [(0.5 * reference, 0.0, RUNNING), (np.inf, np.inf, RUNNING), (np.inf, 0.0, HALTED)]:
        assert fit_box(strips, scales, box, np.zeros(8), ceiling, accuracy, halt).figures[BOUND] <= reference + 1e-11


def test_a_fit_comes_back_from_a_start_where_every_row_is_sure():
    _, table = random_table(1, 6)
    box = np.array([[40.0] * 6 + [-500.0], [50.0] * 6 + [100.0]])
    fits = [
        fit_box(whole_table(table), Scales(1.0, 1.0), box, np.full(8, start), np.inf, 0.3, RUNNING)
        for start in (-100.0, 100.0)
    ]
    assert fits[1].figures[LOSS] < 2 * fits[0].figures[BOUND]
