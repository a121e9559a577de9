"""Products with the columns of a fit. On many rows the two-valued ones are coded.

The others are dense, and are read a strip of rows at a time, which stays in the cache. A strip of zeros is skipped.
"""

from typing import NamedTuple

import numpy as np

from slimpyomo.kernels.arithmetic import accumulate, dot, fill
from slimpyomo.kernels.arrays import Flags, Floats, Ints
from slimpyomo.kernels.compile import entry, inner, kernel
from slimpyomo.kernels.logistic.coded import (
    add_coded_sums,
    add_coded_totals,
    codebook_on,
    no_codebook,
)
from slimpyomo.kernels.tree.codebook import Codebook
from slimpyomo.kernels.tree.table import Cells, Table, View, all_rows, view_of
from slimpyomo.kernels.tree.trials import Trials

STRIP = 256
MOST_TO_FIT = 1000  # features. Beyond, a Newton step takes seconds.
_COLUMNS_A_BLOCK = 2.5  # that take as long, if dense


class Strips(NamedTuple):
    """Cells with their values on `features`. The last feature is the intercept, whose column is not stored."""

    features: Ints
    dense: Ints  # the places in `features` that `columns` holds
    columns: Floats
    is_filled: Flags  # by strip and dense column: whether any value is not 0
    codebook: Codebook  # of the other places
    positive: Floats
    negative: Floats
    trials: Trials
    ones: Floats
    class_sums: Floats  # of each column, weighted as positives and as negatives
    effort: float  # that a column takes, as a share of a dense one's


@inner
def scan_work(rows: int, trials: int, columns: float) -> float:
    """Estimate the nanoseconds of a scan of so many dense columns."""
    return 500.0 + rows * (6.0 + 0.4 * columns) + 12.0 * trials


@inner
def hessian_work(rows: int, trials: int, columns: float) -> float:
    return 500.0 + rows * (1.0 + 0.04 * (columns + 4.0) * (columns + 4.0)) + trials * (4.0 + 0.2 * columns)


@inner
def solve_work(size: int) -> float:
    """Estimate the nanoseconds of minimizing a quadratic model of so many coefficients."""
    return 1500.0 + size * size * (3.0 + size / 16)


def whole_table(table: Table) -> Strips:
    features = np.arange(len(table.columns) + 1, dtype=np.int64)
    if table.two_valued.any():
        return strips_on(table, all_rows(table), features[:-1])
    return strips_of(View(features, *table[:4]))  # without a copy of the columns


@kernel
def _filled_strips(columns: Floats) -> Flags:
    is_filled = np.empty(((columns.shape[1] + STRIP - 1) // STRIP, len(columns)), np.bool_)
    for k in range(len(columns)):
        for strip in range(len(is_filled)):
            values, zeros = columns[k, strip * STRIP : (strip + 1) * STRIP], 0
            while zeros < len(values) and values[zeros] == 0:
                zeros += 1
            is_filled[strip, k] = zeros < len(values)
    return is_filled


@kernel
def _strips(features: Ints, dense: Ints, view: View, codebook: Codebook) -> Strips:
    size, rows = len(features), len(view.positive)
    ones, class_sums, every = np.empty(STRIP if rows > STRIP else rows), np.empty((2, size)), np.empty(size)
    effort = (len(dense) + _COLUMNS_A_BLOCK * len(codebook.counts) + 1) / size
    is_filled = _filled_strips(view.columns[: len(dense)])
    strips = Strips(
        features,
        dense,
        view.columns,
        is_filled,
        codebook,
        view.positive,
        view.negative,
        view.trials,
        ones,
        class_sums,
        effort,
    )
    fill(ones, 1.0)
    fill(every, 1.0)
    fill_sums(strips, every, view.positive, class_sums[0])
    fill_sums(strips, every, view.negative, class_sums[1])
    return strips


@entry
def strips_of(view: View) -> Strips:
    """Keep all of a view's columns dense."""
    dense = np.empty(len(view.features) - 1, np.int64)
    for a in range(len(dense)):
        dense[a] = a
    return _strips(view.features, dense, view, no_codebook())


@entry
def strips_on(table: Table, cells: Cells, features: Ints) -> Strips:
    """Take the cells' values on `features` from the table, and add the intercept."""
    count, size = 0, len(features)
    listed, place_of = np.empty((3, size + 1), np.int64), np.empty(len(table.word), np.int64)
    every, dense, dense_features = listed[0], listed[1], listed[2]
    for j in range(len(place_of)):
        place_of[j] = -1
    for a, j in enumerate(features):
        every[a], dense[count], dense_features[count] = j, a, j
        if table.two_valued[j] and len(cells.row) > STRIP:
            place_of[j] = a
        else:
            count += 1
    every[size] = len(table.word)
    codebook = codebook_on(table.codebook, cells.row, place_of) if count < size else no_codebook()
    return _strips(every, dense[:count], view_of(table, cells, dense_features[:count]), codebook)


@inner
def start_totals(strips: Strips, coefficients: Floats, totals: Floats) -> None:
    """Fill in the part of the totals that the dense columns leave out."""
    fill(totals, coefficients[len(strips.features) - 1])
    if len(strips.codebook.counts):
        add_coded_totals(strips.codebook, coefficients, totals)


@inner
def add_strip_totals(strips: Strips, start: int, coefficients: Floats, totals: Floats) -> None:
    for k, a in enumerate(strips.dense):
        if coefficients[a] != 0 and strips.is_filled[start // STRIP, k]:
            accumulate(totals, coefficients[a], strips.columns[k, start:])


@inner
def fill_totals(strips: Strips, coefficients: Floats, totals: Floats) -> None:
    start_totals(strips, coefficients, totals)
    for start in range(0, len(totals), STRIP):
        add_strip_totals(strips, start, coefficients, totals[start : start + STRIP])


@inner
def add_strip_sums(strips: Strips, start: int, wanted: Floats, weights: Floats, sums: Floats) -> None:
    """Add a strip's weighted sum of each wanted dense column, and of the intercept's."""
    for k, a in enumerate(strips.dense):
        if wanted[a] != 0 and strips.is_filled[start // STRIP, k]:
            sums[a] += dot(weights, strips.columns[k, start:])
    if wanted[-1] != 0:
        sums[-1] += dot(weights, strips.ones)


@inner
def finish_sums(strips: Strips, wanted: Floats, weights: Floats, sums: Floats) -> None:
    if len(strips.codebook.counts):
        add_coded_sums(strips.codebook, wanted, weights, sums)


@inner
def fill_sums(strips: Strips, wanted: Floats, weights: Floats, sums: Floats) -> None:
    fill(sums, 0.0)
    for start in range(0, len(weights), STRIP):
        add_strip_sums(strips, start, wanted, weights[start : start + STRIP], sums)
    finish_sums(strips, wanted, weights, sums)


@inner
def add_row(strips: Strips, row: int, weight: float, sums: Floats) -> None:
    book = strips.codebook
    for k, a in enumerate(strips.dense):
        sums[a] += weight * strips.columns[k, row]
    for block in range(len(book.counts)):
        for k in range(book.starts[block], book.starts[block + 1]):
            sums[book.members[k]] += weight * book.values[k, book.codes[block, row]]
    sums[-1] += weight
