"""Bound propagation over the model's linear constraints, which are all that the compiled search knows of it.

A box is an array whose row LOW holds a lower bound and whose row HIGH an upper bound for each variable.
Constraint 0 is the objective, so its upper side is the value that a card has to beat.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from slimpyomo.kernels.arrays import Flags, Floats, Ints
from slimpyomo.kernels.compile import entry, inner

LOW, HIGH = 0, 1
CONSTRAINT_TOLERANCE = 1e-9
_ROUNDING = 1e-14
_MOST_PASSES = 200


class Constraints(NamedTuple):
    """lower <= A x <= upper, with A stored by constraint and its pattern also by column."""

    start: Ints
    column: Ints
    value: Floats
    lower: Floats
    upper: Floats
    column_start: Ints
    column_constraint: Ints
    integer: Flags
    cost: Floats  # constraint 0 again, by column

    @classmethod
    def build(cls, cost: Floats, matrix: sparse.csr_array, sides: Floats, integer: Flags) -> "Constraints":
        """Put the objective, as yet unbounded, before the constraints of `matrix`, whose bounds are `sides`."""
        by_constraint = sparse.vstack([sparse.csr_array(cost[None, :]), matrix], format="csr")
        by_constraint.eliminate_zeros()
        by_column = by_constraint.tocsc()
        return cls(
            by_constraint.indptr.astype(np.int64),
            by_constraint.indices.astype(np.int64),
            by_constraint.data.astype(np.float64),
            np.concatenate([[-np.inf], sides[LOW]]),
            np.concatenate([[np.inf], sides[HIGH]]),
            by_column.indptr.astype(np.int64),
            by_column.indices.astype(np.int64),
            integer.copy(),
            cost.copy(),
        )

    def with_objective(self, at_most: float, at_least: float = -np.inf) -> "Constraints":
        lower, upper = self.lower.copy(), self.upper.copy()
        lower[0], upper[0] = at_least, at_most
        return self._replace(lower=lower, upper=upper)


@inner
def _wake_constraints(constraints: Constraints, pending: Flags, column: int) -> None:
    for k in range(constraints.column_start[column], constraints.column_start[column + 1]):
        pending[constraints.column_constraint[k]] = True


@inner
def _tighten_unbounded(
    constraints: Constraints, column: int, weight: float, slack: float, tolerance: float, box: Floats, pending: Flags
) -> bool:
    """Tighten the one variable that makes a constraint's least activity infinite. No other can be tightened."""
    side, sign = (HIGH, 1.0) if weight > 0 else (LOW, -1.0)
    reach = np.floor((slack + tolerance) / abs(weight)) if constraints.integer[column] else slack / abs(weight)
    if reach < sign * box[side, column] - 1e-12:
        box[side, column] = sign * reach
        _wake_constraints(constraints, pending, column)
    return True


@inner
def _tighten(constraints: Constraints, constraint: int, sign: float, limit: float, box: Floats, pending: Flags) -> bool:
    """Apply sign * A[constraint] . x <= limit to the box, and return whether any point may still satisfy it.

    With every variable at its most helpful bound the constraint has some slack. No single variable can move
    from that bound by more than the slack allows.
    """
    slack, magnitude, unbounded = limit, 0.0, -1
    for k in range(constraints.start[constraint], constraints.start[constraint + 1]):
        weight = sign * constraints.value[k]
        term = weight * box[LOW if weight > 0 else HIGH, constraints.column[k]]
        if term > -np.inf:
            slack -= term
            magnitude += abs(term)
        elif unbounded < 0:
            unbounded = k
        else:
            return True
    slack += _ROUNDING * magnitude
    tolerance = CONSTRAINT_TOLERANCE if constraint > 0 else 0.0
    if unbounded >= 0:
        return _tighten_unbounded(
            constraints,
            constraints.column[unbounded],
            sign * constraints.value[unbounded],
            slack,
            tolerance,
            box,
            pending,
        )
    if slack < -tolerance:
        return False
    for k in range(constraints.start[constraint], constraints.start[constraint + 1]):
        column, weight = constraints.column[k], sign * constraints.value[k]
        if constraints.integer[column]:
            reach = np.floor((slack + tolerance) / abs(weight))
        else:
            reach = (slack if slack > 0 else 0.0) / abs(weight)
        if reach < box[HIGH, column] - box[LOW, column] - 1e-12:
            if weight > 0:
                box[HIGH, column] = box[LOW, column] + reach
            else:
                box[LOW, column] = box[HIGH, column] - reach
            _wake_constraints(constraints, pending, column)
    return True


@inner
def _settle(constraints: Constraints, box: Floats, pending: Flags) -> bool:
    for _ in range(_MOST_PASSES):
        idle = True
        for constraint in range(len(pending)):
            if pending[constraint]:
                pending[constraint] = idle = False
                for sign, limit in ((1.0, constraints.upper[constraint]), (-1.0, -constraints.lower[constraint])):
                    if limit < np.inf and not _tighten(constraints, constraint, sign, limit, box, pending):
                        return False
        if idle:
            break
    return True


@entry
def propagate(constraints: Constraints, box: Floats) -> bool:
    """Shrink the box by every constraint, in place. False proves that no point in it satisfies them all."""
    pending = np.empty(len(constraints.lower), np.bool_)
    for constraint in range(len(pending)):
        pending[constraint] = True
    for column in range(box.shape[1]):
        if box[LOW, column] > box[HIGH, column]:
            return False
    return _settle(constraints, box, pending)


@entry
def restrict(constraints: Constraints, box: Floats, column: int, low: float, high: float) -> bool:
    """Confine one variable of an already propagated box to [low, high], and propagate what follows."""
    if low > box[HIGH, column] or high < box[LOW, column]:
        return False
    if low > box[LOW, column]:
        box[LOW, column] = low
    if high < box[HIGH, column]:
        box[HIGH, column] = high
    pending = np.empty(len(constraints.lower), np.bool_)
    for constraint in range(len(pending)):
        pending[constraint] = False
    _wake_constraints(constraints, pending, column)
    return _settle(constraints, box, pending)


@inner
def least_objective(constraints: Constraints, box: Floats) -> float:
    """Return the least value of the objective over the box."""
    least = 0.0
    for k in range(constraints.start[1]):
        least += constraints.value[k] * box[LOW if constraints.value[k] > 0 else HIGH, constraints.column[k]]
    return least


@entry
def other_costs(constraints: Constraints, box: Floats, loss: int) -> float:
    """Return the least that the objective adds to the loss, in units of loss; 0 if it does not hold the loss."""
    weight = constraints.cost[loss]
    return float(least_objective(constraints, box) / weight - box[LOW, loss]) if weight > 0 else 0.0
