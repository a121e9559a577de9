"""Sorting rows so that alike ones lie together. A cell's rows, as bits, then fill fewer words."""

import numpy as np

from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.tree.table import Table
from slimpyomo.kernels.tree.trials import on_rows

_ROWS_TO_CORRELATE = 2000
_FEWEST_ROWS, _MOST_FEATURES, _MOST_NUMBERS = 256, 1000, 1e7


def correlations(columns: Floats) -> Floats:
    """Correlate the columns on a sample of the rows. A constant one is like no other."""
    sample = columns[:, :: max(1, columns.shape[1] // _ROWS_TO_CORRELATE)].astype(np.float64)
    sample -= sample.mean(axis=1, keepdims=True)
    sample /= np.linalg.norm(sample, axis=1, keepdims=True) + 1e-9
    return sample @ sample.T


def rows_in_runs(table: Table) -> Ints:
    """Order the rows by their two-valued features, the most correlated first, unless that would take long."""
    features, rows = np.flatnonzero(table.two_valued & (table.spread > 0)), len(table.positive)
    if not 0 < len(features) <= _MOST_FEATURES or rows <= _FEWEST_ROWS or table.columns.size >= _MOST_NUMBERS:
        return np.arange(rows, dtype=np.int64)
    rare = np.array([table.columns[j] != table.levels[j, 0] for j in features])
    closeness = (correlations(rare) ** 2).sum(axis=1).round(6)
    return np.lexsort(np.packbits(rare[np.argsort(-closeness, kind="stable")], axis=0)[::-1]).astype(np.int64)


def sorted_into_runs(table: Table) -> Table:
    order = rows_in_runs(table)
    if (np.diff(order) > 0).all():
        return table
    return table._replace(
        columns=table.columns.take(order, axis=1),
        positive=table.positive[order],
        negative=table.negative[order],
        trials=on_rows(table.trials, order, len(order)),
        keys=table.keys[order],
        codebook=table.codebook._replace(codes=table.codebook.codes.take(order, axis=1)),
    )
