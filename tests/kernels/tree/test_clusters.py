"""Sweeps of many thresholds, where pairs and clusters are bounded at once, against every set's own cells."""

import itertools

import numpy as np
import pytest
from scipy import special

from slimpyomo.kernels.tree.hull import NO_CORNERS
from slimpyomo.kernels.tree.sweep import sweep
from slimpyomo.kernels.tree.table import Table, all_rows


def thresholds_table(seed, rows):
    """Three columns with seven thresholds each, of which two columns tell the label; and a few rare features."""
    random = np.random.default_rng(seed)
    raw = random.random((3, rows))
    columns = np.vstack([*(values > np.arange(1, 8)[:, None] / 8 for values in raw), random.random((3, rows)) < 0.08])
    y = raw[seed % 3] + raw[(seed + 1) % 3] + 0.03 * random.logistic(size=rows) > 1
    weights = random.choice([1, 1, 2], rows)
    return Table.build(1.0 * columns, weights * y / weights.sum(), weights * ~y / weights.sum())


def cells_of(table, features):
    cell = (1 << np.arange(len(features))) @ table.columns[list(features)].astype(int)
    return np.bincount(cell, table.positive), np.bincount(cell, table.negative)


def kept(table, slots, prices, ceiling, logistic, unit):
    order, no_twins = table.commonest_first, np.full(len(prices), -1)
    terms = slots, no_twins, NO_CORNERS, prices[order], ceiling, logistic, 0.0, (unit, unit)
    found = sweep(table, all_rows(table), order[:0], order, *terms)
    assert found.complete
    return {tuple(sorted(found.sets[k, :size])) for k, size in enumerate(found.sizes)}


def every_set(slots):
    return [features for size in range(1, slots + 1) for features in itertools.combinations(range(24), size)]


@pytest.mark.parametrize(("seed", "slots", "rows"), [(0, 3, 90), (1, 4, 200), (2, 3, 3000), (3, 2, 700), (4, 4, 40)])
def test_the_sets_with_few_enough_mistakes_are_kept_and_no_others(seed, slots, rows):
    table, prices = thresholds_table(seed, rows), seed % 2 * np.random.default_rng(seed).uniform(0, 0.02, 24)
    bounds = {one: np.minimum(*cells_of(table, one)).sum() + prices[list(one)].sum() for one in every_set(slots)}
    assert np.bincount(table.cluster_of).max() > 1
    for ceiling in np.sort(list(bounds.values()))[[0, 3, 30, 200]] + 1e-12:
        assert kept(table, slots, prices, ceiling, False, table.unit) == {
            one for one in bounds if bounds[one] < ceiling
        }


@pytest.mark.parametrize(("seed", "slots", "rows"), [(0, 3, 120), (1, 4, 200), (2, 3, 3000)])
def test_logistic_sets_that_pass_their_own_bounds_are_not_lost_to_a_cluster(seed, slots, rows):
    table, prices = thresholds_table(seed, rows), np.zeros(24)
    entropies = {}
    for one in every_set(slots):
        p, n = cells_of(table, one)
        entropies[one] = (special.entr(p) + special.entr(n) - special.entr(p + n)).sum()
    for ceiling in np.sort(list(entropies.values()))[[30, 100, 300]] + 1e-12:
        by_lists = kept(table, slots, prices, ceiling, True, 0.0)
        assert kept(table, slots, prices, ceiling, True, table.unit) == by_lists
        assert by_lists
        assert all(entropies[one] < ceiling + 1e-9 for one in by_lists)
