"""Finding the groups of features that stand in for each other, such as neighbouring thresholds of a column.

They only guide the branching, so any grouping gives a true proof.
"""

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

from slimpyomo.kernels.arrays import Ints
from slimpyomo.kernels.logistic.groups import BEGIN, COLUMN, END, PARENT
from slimpyomo.kernels.logistic.strips import MOST_TO_FIT
from slimpyomo.kernels.tree.nodes import Layout
from slimpyomo.kernels.tree.runs import correlations
from slimpyomo.kernels.tree.table import Table

_ACROSS_COLUMNS = 0.6  # lines of one column have a likeness of a half or more, so they mostly join first
NO_GROUPS = np.zeros((0, 4), np.int64)


def find_groups(table: Table, layout: Layout, first_column: int) -> tuple[Ints, sparse.csr_array | None]:
    """Return the groups as the tree reads them, and constraints, equal to 0, that define new columns: their counts."""
    count = layout.intercept
    if not 2 < count <= MOST_TO_FIT:
        return NO_GROUPS, None
    likeness, column = np.abs(correlations(table.columns)).round(6), _columns_of(table, layout)
    likeness = np.where(np.equal.outer(column, column), (1 + likeness) / 2, _ACROSS_COLUMNS * likeness)
    merges = linkage(squareform(np.maximum(1 - likeness, 0), checks=False), "average")
    order = leaves_list(merges)
    row_of = np.r_[np.argsort(order), count + np.arange(len(merges))]
    halves = row_of[merges[:, :2].astype(np.int64)]
    groups = np.full((count + len(halves), 4), -1, np.int64)
    groups[:, COLUMN] = np.r_[layout.selected + order, first_column + np.arange(len(halves))]
    groups[:count, BEGIN], groups[:count, END] = np.arange(count), np.arange(count) + 1
    for row, pair in enumerate(halves, count):
        groups[pair, PARENT] = row
        groups[row, [BEGIN, END]] = groups[pair, BEGIN].min(), groups[pair, END].max()
    return groups, _count_constraints(groups, layout, first_column + len(halves))


def _columns_of(table: Table, layout: Layout) -> Ints:
    """Number the runs of features that share a raw column, or are nested (thresholds) or exclusive (categories)."""
    is_new = [True]
    for j in range(1, layout.intercept):
        rare = table.columns[j - 1 : j + 1] != table.levels[j - 1 : j + 1, :1]
        is_tied = table.two_valued[j - 1 : j + 1].all() and np.count_nonzero(rare[0] & rare[1]) in (
            0,
            *rare.sum(axis=1),
        )
        is_new.append(not (is_tied or layout.raw_column_of[j - 1] == layout.raw_column_of[j]))
    return np.cumsum(is_new)


def _count_constraints(groups: Ints, layout: Layout, width: int) -> sparse.csr_array:
    """Each group's count is the sum of its halves', and the size is the count of the outermost."""
    inner = len(groups) - layout.intercept
    constraints = np.r_[
        np.where(groups[:, PARENT] < 0, inner, groups[:, PARENT] - layout.intercept), np.arange(inner + 1)
    ]
    columns = np.r_[groups[:, COLUMN], groups[layout.intercept :, COLUMN], layout.size]
    return sparse.csr_array(
        (np.repeat([1.0, -1.0], [len(groups), inner + 1]), (constraints, columns)), (inner + 1, width)
    )
