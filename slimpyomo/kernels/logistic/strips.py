"""Products with a view's columns, a strip of rows at a time.

A strip stays in the cache, and a column that is constant within it costs no loop over its rows.
"""

from typing import NamedTuple

import numpy as np

from slimpyomo.kernels.arithmetic import accumulate, dot, fill
from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.compile import entry, inner, simd
from slimpyomo.kernels.tree.table import Table, View
from slimpyomo.kernels.tree.trials import Trials, on_rows

STRIP = 256
MOST_TO_FIT = 1000  # features. Beyond, a Newton step takes seconds.
_ROWS_TO_CORRELATE, _MOST_NUMBERS_TO_SORT = 2000, 1e7


class Strips(NamedTuple):
    """A view, which need not store the intercept's column, and what is known of its strips."""

    features: Ints
    columns: Floats
    positive: Floats
    negative: Floats
    trials: Trials
    ones: Floats
    steady: Floats  # by strip and column: the value that all its rows share, or NaN
    class_sums: Floats  # of each column, weighted as positives and as negatives
    varying: float  # the share of NaN in `steady`


def whole_table(table: Table) -> Strips:
    return strips_of(View(np.arange(len(table.columns) + 1, dtype=np.int64), *table[:4]))


def correlations(columns: Floats) -> Floats:
    """Correlate the columns on a sample of the rows. A constant one is like no other."""
    sample = columns[:, :: max(1, columns.shape[1] // _ROWS_TO_CORRELATE)].astype(np.float64)
    sample -= sample.mean(axis=1, keepdims=True)
    sample /= np.linalg.norm(sample, axis=1, keepdims=True) + 1e-9
    return sample @ sample.T


def sorted_into_runs(table: Table) -> Table:
    """Sort the rows by their two-valued features, the most correlated first, which keeps many columns steady."""
    features, rows = np.flatnonzero(table.two_valued & (table.spread > 0)), len(table.positive)
    if not 0 < len(features) <= MOST_TO_FIT or rows <= STRIP or table.columns.size >= _MOST_NUMBERS_TO_SORT:
        return table
    rare = np.array([table.columns[j] != table.levels[j, 0] for j in features])
    closeness = (correlations(rare) ** 2).sum(axis=1).round(6)
    order = np.lexsort(np.packbits(rare[np.argsort(-closeness, kind="stable")], axis=0)[::-1])
    return table._replace(
        columns=table.columns.take(order, axis=1),
        positive=table.positive[order],
        negative=table.negative[order],
        trials=on_rows(table.trials, order, rows),
        keys=table.keys[order],
    )


@inner
def scan_work(rows: int, trials: int, varying: float) -> float:
    """Estimate the nanoseconds of a scan, with so many columns that vary within a strip."""
    return 500.0 + rows * (6.0 + 0.4 * varying) + 12.0 * trials


@inner
def hessian_work(rows: int, trials: int, varying: float) -> float:
    return 500.0 + rows * (1.0 + 0.04 * (varying + 4.0) * (varying + 4.0)) + trials * (4.0 + 0.2 * varying)


@entry
def strips_of(view: View) -> Strips:
    size, rows = len(view.features), len(view.positive)
    steady, class_sums, varying = np.empty(((rows + STRIP - 1) // STRIP, size)), np.empty((2, size)), 0
    ones = np.empty(STRIP if rows > STRIP else rows)
    fill(ones, 1.0)
    class_sums[0, -1] = class_sums[1, -1] = 0.0
    for strip in range(len(steady)):
        steady[strip, -1] = 1.0
        class_sums[0, -1] += dot(view.positive[strip * STRIP : (strip + 1) * STRIP], ones)
        class_sums[1, -1] += dot(view.negative[strip * STRIP : (strip + 1) * STRIP], ones)
    for a in range(size - 1):
        column = view.columns[a]
        class_sums[0, a], class_sums[1, a] = dot(column, view.positive), dot(column, view.negative)
        for strip in range(len(steady)):
            values, i = column[strip * STRIP : (strip + 1) * STRIP], 1
            while i < len(values) and values[i] == values[0]:
                i += 1
            steady[strip, a] = values[0] if i == len(values) else np.nan
            varying += i < len(values)
    share = varying / steady.size
    return Strips(
        view.features, view.columns, view.positive, view.negative, view.trials, ones, steady, class_sums, share
    )


@inner
def strip_totals(strips: Strips, strip: int, coefficients: Floats, totals: Floats) -> None:
    steady, shared = strips.steady[strip], 0.0
    for a in range(len(steady)):
        if steady[a] == steady[a]:
            shared += coefficients[a] * steady[a]
    fill(totals, shared)
    for a in range(len(steady)):
        if steady[a] != steady[a] and coefficients[a] != 0:
            accumulate(totals, coefficients[a], strips.columns[a, strip * STRIP :])


@inner
def add_strip_sums(strips: Strips, strip: int, wanted: Floats, weights: Floats, sums: Floats) -> None:
    """Add the weighted sum of each wanted column."""
    steady, columns = strips.steady[strip], strips.columns
    total_weight = dot(weights, strips.ones)
    for a in range(len(wanted)):
        if wanted[a] != 0:
            sums[a] += total_weight * steady[a] if steady[a] == steady[a] else dot(weights, columns[a, strip * STRIP :])


@simd
def _multiply(out: Floats, a: Floats, b: Floats) -> None:
    for i in range(len(a)):
        out[i] = a[i] * b[i]


@simd
def _twelve_dots(out: Floats, at: int, left: Floats, rows: int, a: Floats, b: Floats, c: Floats, d: Floats) -> None:
    """Multiply the three rows of `left` by four columns. The twelve sums fit in the vector registers."""
    xs, ys, zs = left[0], left[1], left[2]
    xa = xb = xc = xd = ya = yb = yc = yd = za = zb = zc = zd = 0.0
    for i in range(rows):
        x, y, z = xs[i], ys[i], zs[i]
        xa, ya, za = xa + x * a[i], ya + y * a[i], za + z * a[i]
        xb, yb, zb = xb + x * b[i], yb + y * b[i], zb + z * b[i]
        xc, yc, zc = xc + x * c[i], yc + y * c[i], zc + z * c[i]
        xd, yd, zd = xd + x * d[i], yd + y * d[i], zd + z * d[i]
    out[0, at], out[0, at + 1], out[0, at + 2], out[0, at + 3] = xa, xb, xc, xd
    out[1, at], out[1, at + 1], out[1, at + 2], out[1, at + 3] = ya, yb, yc, yd
    out[2, at], out[2, at + 1], out[2, at + 2], out[2, at + 3] = za, zb, zc, zd


@inner
def _products(strips: Strips, strip: int, members: Ints, weights: Floats, left: Floats, products: Floats) -> None:
    """Fill the lower triangle of the members' weighted products, and below it their weighted sums.

    The last three members only pad the tiles.
    """
    columns, start, count = strips.columns, strip * STRIP, len(members) - 3
    for a in range(0, count + 1, 3):
        for k in range(3):
            _multiply(left[k], weights, columns[members[a + k], start:] if a + k < count else strips.ones)
        for b in range(0, a + 3 if a + 3 < count else count, 4):
            first, second = columns[members[b], start:], columns[members[b + 1], start:]
            third, fourth = columns[members[b + 2], start:], columns[members[b + 3], start:]
            _twelve_dots(products[a:], b, left, len(weights), first, second, third, fourth)
    products[count, count] = dot(weights, strips.ones)


@inner
def add_strip_products(
    strips: Strips,
    strip: int,
    wanted: Floats,
    weights: Floats,
    members: Ints,
    left: Floats,
    products: Floats,
    sums: Floats,
) -> None:
    """Add the weighted product of every two wanted columns to one of its two places in `sums`.

    A steady column is a multiple of the intercept's, so it needs only the others' weighted sums.
    """
    steady, count = strips.steady[strip], 0
    for a in range(len(wanted)):
        members[count] = a
        count += wanted[a] != 0 and steady[a] != steady[a]
    members[count] = members[count + 1] = members[count + 2] = 0
    _products(strips, strip, members[: count + 3], weights, left, products)
    for k in range(count):
        for other in range(k + 1):
            sums[members[k], members[other]] += products[k, other]
    for a in range(len(wanted)):
        if wanted[a] != 0 and steady[a] == steady[a] and steady[a] != 0:
            for k in range(count):
                sums[a, members[k]] += steady[a] * products[count, k]
            for b in range(a + 1):
                if wanted[b] != 0 and steady[b] == steady[b]:
                    sums[a, b] += steady[a] * steady[b] * products[count, count]
