"""The sets that a sweep keeps, against their cells and their fits, computed one by one."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

from slimpyomo.kernels.tree.hull import NO_CORNERS
from slimpyomo.kernels.tree.sweep import sweep
from slimpyomo.kernels.tree.table import Table, all_rows

SETS = [frozenset(added) for size in (1, 2, 3) for added in itertools.combinations(range(1, 9), size)]


def awkward_table(seed, counts=None):
    """Even seeds are separable. There are nested, repeated and complementary columns, and values other than 0 and 1."""
    random = np.random.default_rng(seed)
    X = (random.random((150, 9)) < random.uniform(0.05, 0.9, 9)) * 1.0
    X[:, 2] *= X[:, 1]
    X[:, 4] = 1 - X[:, 3] if seed % 3 else X[:, 3]
    y = (X - X.mean(axis=0)) @ random.normal(size=9) + seed % 2 * random.logistic(size=150) > 0
    X = X * random.choice([1, 1, 3, 0.5], 9) + random.choice([0, 0, -2], 9) if seed % 4 == 3 else X
    weights = random.choice(counts, 150) if counts else random.dirichlet(np.ones(150))
    return X, Table.build(X.T, weights * y / weights.sum(), weights * ~y / weights.sum())


def swept(table, prices, ceiling, logistic, ridge=0.0, unit=0.0, slots=3):
    """Return each set that is kept beside feature 0, with the weights of its cells."""
    candidates = table.commonest_first[table.commonest_first > 0]
    terms = slots, np.full(9, -1), NO_CORNERS, prices[candidates], ceiling, logistic, ridge, (unit, unit)
    found = sweep(table, all_rows(table), np.array([0]), candidates, *terms)
    assert found.complete
    return {frozenset(found.sets[k, :size]): found.weights[k, :, : 2 << size] for k, size in enumerate(found.sizes)}


def loss_of_cells(X, table, added, logistic):
    weights = pd.DataFrame({"p": table.positive, "n": table.negative})
    p, n = weights.groupby(list(X[:, [0, *added]].T)).sum().to_numpy().T
    return (special.entr(p) + special.entr(n) - special.entr(p + n) if logistic else np.minimum(p, n)).sum()


def loss_of_fit(X, table, added, ridge):
    design = np.column_stack([X[:, [0, *added]], np.ones(len(X))])

    def objective(effects):
        log_odds, shrunk = design @ effects, np.append(effects[:-1], 0)
        loss = table.positive @ np.logaddexp(0, -log_odds) + table.negative @ np.logaddexp(0, log_odds)
        slopes = (table.positive + table.negative) * special.expit(log_odds) - table.positive
        return loss + ridge / 2 * shrunk @ shrunk, slopes @ design + ridge * shrunk

    limits = {"ftol": 0, "gtol": 1e-10, "maxiter": 100}
    return optimize.minimize(objective, np.zeros(design.shape[1]), jac=True, method="L-BFGS-B", options=limits).fun


@pytest.mark.parametrize("seed", range(6))
def test_it_keeps_exactly_the_sets_whose_cells_make_few_enough_mistakes(seed):
    (X, table), prices = awkward_table(seed), np.random.default_rng(seed).uniform(0, 0.02, 9)
    bounds = {added: loss_of_cells(X, table, added, False) + prices[list(added)].sum() for added in SETS}
    ceiling = np.quantile(list(bounds.values()), 0.2) + 1e-9
    assert set(swept(table, prices, ceiling, False)) == {added for added in SETS if bounds[added] < ceiling}


@pytest.mark.wide
@pytest.mark.parametrize(("seed", "ridge"), list(enumerate([0.0, 0.0, 1e-4, 0.02, 0.0, 0.0, 0.02, 1e-3])))
def test_it_keeps_every_set_whose_logistic_fit_just_beats_the_ceiling(seed, ridge):
    (X, table), prices = awkward_table(seed), np.random.default_rng(seed).uniform(0, 0.002, 9)
    cells = {added: loss_of_cells(X, table, added, True) + prices[list(added)].sum() for added in SETS}
    fits = {added: loss_of_fit(X, table, added, ridge) + prices[list(added)].sum() for added in SETS}
    spared = 0
    for ceiling in np.array(list(fits.values())) + 1e-12:
        kept, by_cells = set(swept(table, prices, ceiling, True, ridge)), {s for s in SETS if cells[s] < ceiling + 1e-9}
        assert {added for added in SETS if fits[added] < ceiling} <= kept <= by_cells
        spared += sum(cells[added] < ceiling - 1e-9 for added in by_cells - kept)
    assert spared > 0


def test_a_fit_that_diverges_rules_no_set_out():
    """Thresholds with small, mixed bins between them throw Newton steps far off. Every set beats the ceiling."""
    random, X = np.random.default_rng(0), np.triu(np.ones((4, 5)), 1)
    for _ in range(2000):
        weights = np.array([[558, 8, 13, 0, 5], [63, 14, 75, 37, 226]]) * random.lognormal(0, 0.5, (2, 5))
        table = Table.build(X, *weights / weights.sum())
        terms = 4, np.full(4, -1), NO_CORNERS, np.zeros(4), 0.7, True, 0.0, (0.0, 0.0)
        assert len(sweep(table, all_rows(table), np.zeros(0, np.int64), table.commonest_first, *terms).sizes) == 15


@pytest.mark.parametrize("slots", [1, 2, 3, 5])
@pytest.mark.parametrize("seed", range(4))
def test_rows_as_bits_give_the_same_tallies(seed, slots):
    table = awkward_table(seed, [1, 1, 1, 2, 64, 150])[1]
    listed, packed = (swept(table, np.zeros(9), 1.0, True, unit=unit, slots=slots) for unit in (0.0, table.unit))
    assert table.unit > 0
    assert listed.keys() == packed.keys()
    assert all(np.allclose(listed[added], packed[added], rtol=0, atol=1e-14) for added in listed)


@pytest.mark.parametrize("counts", [[1, 2], [1, 2, 64, 150]], ids=["rough chords", "fine chords"])
@pytest.mark.parametrize("seed", range(4))
def test_skimming_bits_keeps_every_set_whose_fit_just_beats_the_ceiling(seed, counts):
    X, table = awkward_table(seed, counts)
    fits = {added: loss_of_fit(X, table, added, 0.0) for added in SETS[::3]}
    for added, loss in fits.items():
        assert added in swept(table, np.zeros(9), loss + 1e-12, True, unit=table.unit)


def test_weights_that_are_nearly_integer_have_no_unit():
    assert Table.build(np.eye(2), np.array([1.0, 0.0]), np.array([0.0, 2 + 1e-10])).unit == 0
