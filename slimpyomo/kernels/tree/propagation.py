"""Bound propagation over the model's linear rows: all that the compiled search knows of the constraints.

A box is an array whose row LOW holds a lower bound and whose row HIGH an upper bound for each variable.
Row 0 of the matrix is the objective, so its upper side is the value that a card has to beat.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from slimpyomo.kernels.arrays import Flags, Floats, Ints
from slimpyomo.kernels.compile import entry, inline, inner

LOW, HIGH = 0, 1
ROW_TOLERANCE = 1e-9
_ROUNDING = 1e-14
_MOST_PASSES = 200


class Rows(NamedTuple):
    """lower <= A x <= upper, with A stored by row and its pattern also by column."""

    start: Ints
    column: Ints
    value: Floats
    lower: Floats
    upper: Floats
    column_start: Ints
    column_row: Ints
    integer: Flags
    cost: Floats  # row 0 again, by column

    @classmethod
    def build(cls, cost: Floats, matrix: sparse.csr_array, sides: Floats, integer: Flags) -> "Rows":
        """Put the objective, as yet unbounded, above the rows of `matrix`, whose bounds are `sides`."""
        by_row = sparse.vstack([sparse.csr_array(cost[None, :]), matrix], format="csr")
        by_row.eliminate_zeros()
        by_column = by_row.tocsc()
        return cls(
            by_row.indptr.astype(np.int64),
            by_row.indices.astype(np.int64),
            by_row.data.astype(np.float64),
            np.concatenate([[-np.inf], sides[LOW]]),
            np.concatenate([[np.inf], sides[HIGH]]),
            by_column.indptr.astype(np.int64),
            by_column.indices.astype(np.int64),
            integer.copy(),
            cost.copy(),
        )

    def with_objective(self, at_most: float, at_least: float = -np.inf) -> "Rows":
        lower, upper = self.lower.copy(), self.upper.copy()
        lower[0], upper[0] = at_least, at_most
        return self._replace(lower=lower, upper=upper)


@inline
def _wake_rows(rows: Rows, pending: Flags, column: int) -> None:
    for k in range(rows.column_start[column], rows.column_start[column + 1]):
        pending[rows.column_row[k]] = True


@inner
def _bound_endless(
    rows: Rows, column: int, weight: float, slack: float, tolerance: float, box: Floats, pending: Flags
) -> bool:
    """One variable can help a row without end, so the row limits no other, but it limits this one on its other side."""
    side, sign = (HIGH, 1.0) if weight > 0 else (LOW, -1.0)
    reach = np.floor((slack + tolerance) / abs(weight)) if rows.integer[column] else slack / abs(weight)
    if reach < sign * box[side, column] - 1e-12:
        box[side, column] = sign * reach
        _wake_rows(rows, pending, column)
    return True


@inline
def _tighten(rows: Rows, row: int, sign: float, limit: float, box: Floats, pending: Flags) -> bool:
    """Apply sign * (row of A) . x <= limit to the box, and return whether any point may still satisfy it.

    With every variable at its most helpful bound the row has some slack. No single variable can move
    from that bound by more than the slack allows.
    """
    slack, magnitude, endless = limit, 0.0, -1
    for k in range(rows.start[row], rows.start[row + 1]):
        weight = sign * rows.value[k]
        term = weight * box[LOW if weight > 0 else HIGH, rows.column[k]]
        if term > -np.inf:
            slack -= term
            magnitude += abs(term)
        elif endless < 0:
            endless = k
        else:
            return True
    slack += _ROUNDING * magnitude
    tolerance = ROW_TOLERANCE if row > 0 else 0.0
    if endless >= 0:
        return _bound_endless(rows, rows.column[endless], sign * rows.value[endless], slack, tolerance, box, pending)
    if slack < -tolerance:
        return False
    for k in range(rows.start[row], rows.start[row + 1]):
        column, weight = rows.column[k], sign * rows.value[k]
        if rows.integer[column]:
            reach = np.floor((slack + tolerance) / abs(weight))
        else:
            reach = (slack if slack > 0 else 0.0) / abs(weight)
        if reach < box[HIGH, column] - box[LOW, column] - 1e-12:
            if weight > 0:
                box[HIGH, column] = box[LOW, column] + reach
            else:
                box[LOW, column] = box[HIGH, column] - reach
            _wake_rows(rows, pending, column)
    return True


@inner
def _settle(rows: Rows, box: Floats, pending: Flags) -> bool:
    for _ in range(_MOST_PASSES):
        idle = True
        for row in range(len(pending)):
            if pending[row]:
                pending[row] = idle = False
                for sign, limit in ((1.0, rows.upper[row]), (-1.0, -rows.lower[row])):
                    if limit < np.inf and not _tighten(rows, row, sign, limit, box, pending):
                        return False
        if idle:
            break
    return True


@entry
def propagate(rows: Rows, box: Floats) -> bool:
    """Shrink the box by every row, in place. False proves that no point in it satisfies them all."""
    pending = np.empty(len(rows.lower), np.bool_)
    for row in range(len(pending)):
        pending[row] = True
    for column in range(box.shape[1]):
        if box[LOW, column] > box[HIGH, column]:
            return False
    return _settle(rows, box, pending)


@entry
def restrict(rows: Rows, box: Floats, column: int, low: float, high: float) -> bool:
    """Confine one variable of an already propagated box to [low, high], and propagate what follows."""
    if low > box[HIGH, column] or high < box[LOW, column]:
        return False
    if low > box[LOW, column]:
        box[LOW, column] = low
    if high < box[HIGH, column]:
        box[HIGH, column] = high
    pending = np.empty(len(rows.lower), np.bool_)
    for row in range(len(pending)):
        pending[row] = False
    _wake_rows(rows, pending, column)
    return _settle(rows, box, pending)


@inner
def least_objective(rows: Rows, box: Floats) -> float:
    """Return the least value of the objective over the box."""
    least = 0.0
    for k in range(rows.start[1]):
        least += rows.value[k] * box[LOW if rows.value[k] > 0 else HIGH, rows.column[k]]
    return least


@entry
def other_costs(rows: Rows, box: Floats, loss: int) -> float:
    """Return the least that the objective adds to the loss, in units of loss; 0 if it does not hold the loss."""
    weight = rows.cost[loss]
    return float(least_objective(rows, box) / weight - box[LOW, loss]) if weight > 0 else 0.0
