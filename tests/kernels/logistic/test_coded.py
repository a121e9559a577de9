"""Products with coded columns, against the matrices that they stand for."""

import numpy as np
import pytest

from slimpyomo.kernels.compile import entry
from slimpyomo.kernels.logistic.hessian import fill_hessian
from slimpyomo.kernels.logistic.strips import add_row, fill_sums, fill_totals, strips_on
from slimpyomo.kernels.tree.table import Table, all_rows, merge


@entry
def products(strips, coefficients, wanted, weights, halt):
    size = len(wanted)
    totals, sums, hessian, row = np.empty(len(weights)), np.empty(size), np.empty((size, size)), np.zeros(size)
    fill_totals(strips, coefficients, totals)
    fill_sums(strips, wanted, weights, sums)
    fill_hessian(strips, wanted, weights, hessian, halt)
    add_row(strips, len(weights) - 1, 2.0, row)
    return totals, sums, hessian, row


def mixed_columns(random, rows):
    """Thresholds, categories, unrelated pairs of values, forty twins, and real numbers with long runs of 0."""
    chains = [random.random(rows) > np.sort(random.random((count, 1)), axis=0) for count in (3, 9, 20)]
    categories = random.integers(7, size=rows) == np.arange(7)[:, None]
    unrelated = np.where(random.random((9, rows)) < 0.4, *random.normal(size=(2, 9, 1)))
    twins = np.tile(random.random(rows) < 0.5, (40, 1))
    reals = random.normal(size=(2, rows)) * [np.arange(rows) > rows // 3, np.arange(rows) < 2 * rows // 3]
    return np.vstack([*chains[:2], reals, chains[2], categories, unrelated, twins])


@pytest.mark.parametrize("seed", range(12))
def test_any_cells_and_features_give_the_products_of_their_matrix(seed):
    random = np.random.default_rng(seed)
    rows = [301, 2002, 20_003][seed % 3]
    table = Table.build(mixed_columns(random, rows), *random.dirichlet(np.ones(2 * rows)).reshape(2, -1))
    features = random.permutation(np.flatnonzero(random.random(90) < [0.35, 0.6, 1.0, 1.0][seed % 4]))
    cells = merge(table, all_rows(table), features)
    strips, X = (
        strips_on(table, cells, features),
        np.r_[table.columns[features][:, cells.row], [np.ones(len(cells.row))]],
    )
    wanted = 1.0 * (random.random(len(X)) < (0.2 if seed > 8 else 0.9))
    coefficients, weights = random.normal(size=len(X)) * wanted, random.dirichlet(np.ones(X.shape[1]))
    totals, sums, hessian, row = products(strips, coefficients, wanted, weights, table.halt)
    assert len(strips.codebook.counts) > 1
    assert totals == pytest.approx(coefficients @ X, abs=1e-12)
    assert sums == pytest.approx(wanted * (X @ weights), abs=1e-12)
    assert hessian == pytest.approx(np.outer(wanted, wanted) * (X * weights @ X.T), abs=1e-12)
    assert row == pytest.approx(2 * X[:, -1])
    assert strips.class_sums == pytest.approx(np.array([cells.positive, cells.negative]) @ X.T, abs=1e-12)
