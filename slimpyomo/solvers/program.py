"""A linear program in arrays: what can be told of it by propagation, and by a small solve."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import highspy
import numpy as np
from scipy import sparse

from slimpyomo.kernels.arrays import Flags, Floats
from slimpyomo.kernels.tree.propagation import CONSTRAINT_TOLERANCE, HIGH, LOW, Constraints, propagate
from slimpyomo.solvers.base import Row, as_values
from slimpyomo.solvers.highs import new_highs, run_highs

# HiGHS tolerates 1e-6 in the objective and in a constraint; magnifying both makes that 1e-10.
_MAGNIFICATION = 1e4
_LARGEST_MAGNIFIED = 1e4  # a constraint with a larger coefficient is magnified less
_STATUS = highspy.HighsModelStatus


class Answer(NamedTuple):
    values: Floats | None
    bound: float  # infinite if there is no solution, and minus infinity if nothing was proved


@dataclass(eq=False)
class Program:
    """minimize cost . x + offset  subject to  sides[0] <= matrix x <= sides[1],  box[0] <= x <= box[1]"""

    cost: Floats
    offset: float
    matrix: sparse.csr_array
    sides: Floats
    box: Floats
    integer: Flags

    @cached_property
    def constraints(self) -> Constraints:
        """The objective and the constraints, as kernels read them."""
        return Constraints.build(self.cost, self.matrix, self.sides, self.integer)

    @cached_property
    def _magnitudes(self) -> sparse.csr_array:
        return abs(self.matrix)

    def with_constraints(self, matrix: sparse.csr_array, sides: Floats) -> "Program":
        """Return the program with these constraints in place of its own."""
        return Program(self.cost, self.offset, matrix, sides, self.box, self.integer)

    def with_box(self, box: Floats) -> "Program":
        return Program(self.cost, self.offset, self.matrix, self.sides, box, self.integer)

    def with_cuts(self, cuts: Iterable[Row]) -> "Program":
        matrix, sides = stack_constraints([(*cut, np.inf) for cut in cuts], len(self.cost))
        return self.with_constraints(sparse.vstack([self.matrix, matrix], format="csr"), np.hstack([self.sides, sides]))

    def with_counts(self, constraints: sparse.csr_array) -> "Program":
        """Add constraints that equal 0, and for their further columns, integers from 0 to the number of variables."""
        added, widened = constraints.shape[1] - len(self.cost), self.matrix.copy()
        widened.resize((widened.shape[0], constraints.shape[1]))
        return Program(
            np.pad(self.cost, (0, added)),
            self.offset,
            sparse.vstack([widened, constraints], format="csr"),
            np.pad(self.sides, ((0, 0), (0, constraints.shape[0]))),
            np.hstack([self.box, np.outer([0.0, len(self.cost)], np.ones(added))]),
            np.pad(self.integer, (0, added), constant_values=True),
        )

    def one_sided(self) -> tuple[sparse.csr_array, Floats]:
        """Return the constraints as matrix x <= caps."""
        matrix, caps = (
            sparse.vstack([self.matrix, -self.matrix], format="csr"),
            np.r_[self.sides[HIGH], -self.sides[LOW]],
        )
        return matrix[np.isfinite(caps)], caps[np.isfinite(caps)]

    def violated_constraints(self, values: Floats, tolerance: float = CONSTRAINT_TOLERANCE) -> Flags:
        activity, allowance = self.matrix @ values, tolerance + 1e-13 * (self._magnitudes @ np.abs(values))
        return ~((activity >= self.sides[LOW] - allowance) & (activity <= self.sides[HIGH] + allowance))

    def tightened(self, box: Floats) -> Floats | None:
        """Return a box after bound propagation, or None if that proves it infeasible."""
        box = box.copy()
        return box if propagate(self.constraints, box) else None

    def with_integers_tightened(self) -> "Program":
        """Return the program with the ranges that the constraints leave to its integers."""
        box = self.tightened(self.box)
        return self if box is None else self.with_box(np.where(self.integer, box, self.box))

    def cheapest_corner(self, box: Floats) -> Floats:
        """Return the point of a box with the least cost, whatever the constraints."""
        return np.where(self.cost > 0, box[LOW], np.where(self.cost < 0, box[HIGH], np.clip(0, box[LOW], box[HIGH])))

    def minimize(self, cost: Floats, box: Floats, integer: bool, seconds: float = math.inf) -> Answer:
        """Minimize a cost over the constraints and a box, on HiGHS. With `integer` off, solve the LP relaxation."""
        if (box[LOW] > box[HIGH]).any():
            return Answer(None, math.inf)
        highs, is_integer = self._in_highs(cost, box, self.integer & integer), self.integer & integer
        highs.setOptionValue("time_limit", max(float(seconds), 0.01))
        status = run_highs(highs)
        if status == _STATUS.kInfeasible:
            return Answer(None, math.inf)
        values = as_values(highs.getSolution().col_value)
        is_feasible = highs.getInfo().primal_solution_status == highspy.kSolutionStatusFeasible
        bound = highs.getObjectiveValue() / _MAGNIFICATION if status == _STATUS.kOptimal else -math.inf
        return Answer(np.where(is_integer, np.round(values), values) if is_feasible else None, bound)

    def _in_highs(self, cost: Floats, box: Floats, integer: Flags) -> highspy.Highs:
        largest = self._magnitudes.max(axis=1).toarray().ravel() if self.matrix.nnz else np.zeros(self.matrix.shape[0])
        factors = _MAGNIFICATION / np.maximum(1.0, largest / _LARGEST_MAGNIFIED)
        matrix, highs = sparse.csr_array(sparse.diags_array(factors) @ self.matrix), new_highs()
        highs.setOptionValue("mip_rel_gap", 0.0)
        shape = (
            len(cost),
            len(factors),
            matrix.nnz,
            int(highspy.MatrixFormat.kRowwise),
            int(highspy.ObjSense.kMinimize),
            0.0,
        )
        entries = matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32), matrix.data
        highs.passModel(
            *shape, cost * _MAGNIFICATION, *box, *(self.sides * factors), *entries, integer.astype(np.int32)
        )
        return highs


def stack_constraints(constraints: list[Any], width: int) -> tuple[sparse.csr_array, Floats]:
    """Turn (columns, coefficients, low, high) constraints into a matrix and its sides."""
    start = np.cumsum([0, *(len(constraint[0]) for constraint in constraints)])
    columns = np.array([column for constraint in constraints for column in constraint[0]], np.int64)
    values = np.array([value for constraint in constraints for value in constraint[1]], np.float64)
    sides = np.array([constraint[2:] for constraint in constraints], np.float64).reshape(-1, 2).T
    return sparse.csr_array((values, columns, start), shape=(len(constraints), width)), sides


def least_activity(matrix: sparse.csr_array, box: Floats) -> Floats:
    """Return the least value of each constraint over a box."""
    terms = matrix.data * box[(matrix.data < 0).astype(int), matrix.indices]
    constraints = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    return np.bincount(constraints, terms, matrix.shape[0]).astype(np.float64)
