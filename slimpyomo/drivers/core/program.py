"""Linear rows of a Pyomo model as arrays, and their way to a solver."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pyomo.environ as pyo
from scipy import sparse

from slimpyomo.drivers.core.clock import Clock
from slimpyomo.drivers.core.linearize import Linearized
from slimpyomo.drivers.core.reading import linear_form, range_of, sides_of, stack_rows
from slimpyomo.kernels.arrays import Flags, Floats
from slimpyomo.kernels.process import paused_collector
from slimpyomo.models.parts.formulation import ALL_BLOCKS
from slimpyomo.models.parts.score import weighted_sum
from slimpyomo.solvers.base import Outcome, Run, Solver

TOLERANCE = 1e-9


@dataclass(frozen=True)
class Program:
    """minimize cost . x + offset  subject to  sides[0] <= matrix x <= sides[1],  box[0] <= x <= box[1]"""

    variables: Sequence[Any]
    cost: Floats
    offset: float
    matrix: sparse.csr_array
    sides: Floats
    box: Floats
    integer: Flags

    @classmethod
    def read(cls, objective: Any, rows: Iterable[Any], first: Iterable[Any] = ()) -> "Program":
        """Read an expression to minimize and some constraints. The variables in `first` get the first columns."""
        with paused_collector:
            goal, forms = linear_form(objective, "The objective"), [(row, linear_form(row.body, row)) for row in rows]
            seen = chain(first, goal.linear_vars, *(form.linear_vars for _, form in forms))
            variables = list({id(variable): variable for variable in seen}.values())
            column = {id(variable): k for k, variable in enumerate(variables)}
            parts = [
                ([column[id(v)] for v in form.linear_vars], form.linear_coefs, *sides_of(row, form.constant))
                for row, form in forms
            ]
        cost = np.zeros(len(variables))
        cost[[column[id(variable)] for variable in goal.linear_vars]] = goal.linear_coefs
        box = np.array([range_of(variable) for variable in variables], np.float64).reshape(-1, 2).T.copy()
        integer = np.array([variable.is_integer() for variable in variables], np.bool_)
        return cls(variables, cost, float(goal.constant), *stack_rows(parts, len(variables)), box, integer)

    def with_fixed_booleans(self, source: Linearized) -> "Program":
        """Let each fixed Boolean fix its binary."""
        fixed = {id(binary): float(boolean.value) for boolean, binary in source.booleans() if boolean.fixed}
        box = self.box.copy()
        for k, variable in enumerate(self.variables if fixed else ()):
            if (value := fixed.get(id(variable))) is not None:
                box[:, k] = max(box[0, k], value), min(box[1, k], value)
        return replace(self, box=box)

    def with_row(self, coefficients: Floats, low: float, high: float) -> "Program":
        matrix = sparse.vstack([self.matrix, sparse.csr_array(coefficients[None, :])], format="csr")
        return replace(self, matrix=matrix, sides=np.column_stack([self.sides, [low, high]]))

    def holds(self, values: Floats, tolerance: float = TOLERANCE) -> bool:
        activity = self.matrix @ values
        return bool(((activity >= self.sides[0] - tolerance) & (activity <= self.sides[1] + tolerance)).all())

    def one_sided(self) -> tuple[sparse.csr_array, Floats]:
        """Return the rows as matrix x <= caps."""
        matrix, caps = sparse.vstack([self.matrix, -self.matrix], format="csr"), np.r_[self.sides[1], -self.sides[0]]
        return matrix[np.isfinite(caps)], caps[np.isfinite(caps)]

    def tightened(self, box: Floats) -> Floats | None:
        """Return the part of a box that the rows leave, as far as each can tell alone; None if that is nothing."""
        (matrix, caps), box = self.one_sided(), box.copy()
        entries = matrix.tocoo()
        rises = entries.data > 0
        for _ in range(8):
            before, spare = box.copy(), caps - least_activity(matrix, box)
            with np.errstate(invalid="ignore"):
                ends = box[1 - rises, entries.col] + (spare[entries.row] + TOLERANCE) / entries.data
            np.fmin.at(box[1], entries.col[rises], ends[rises])
            np.fmax.at(box[0], entries.col[~rises], ends[~rises])
            box[:, self.integer] = np.ceil(box[0, self.integer] - 1e-9), np.floor(box[1, self.integer] + 1e-9)
            if (spare < -TOLERANCE).any() or (box[0] > box[1] + TOLERANCE).any():
                return None
            if (box == before).all():
                break
        return box

    def load(self, values: Floats, source: Linearized) -> None:
        """Put values in the variables of the user's model, and of its linear twin."""
        for variable, value, whole in zip(self.variables, values.tolist(), self.integer.tolist(), strict=True):
            if not variable.fixed:
                variable.set_value(round(value) if whole else value, skip_validation=True)
        if source.model is not source.original:
            for variable in source.original.component_data_objects(pyo.Var, descend_into=ALL_BLOCKS):
                variable.set_value(source.twin(variable).value, skip_validation=True)
        for boolean, binary in source.booleans():
            if not boolean.fixed and binary.value is not None:
                boolean.set_value(bool(binary.value))

    def solve(
        self,
        solver: Solver,
        clock: Clock,
        unit: float,
        start: Floats | None = None,
        is_enough: Callable[[float], bool] = lambda bound: False,
    ) -> Outcome:
        """Hand the program over, with costs measured in `unit`. Stop early at a bound that is enough."""
        tight = self.tightened(self.box)
        if tight is None:
            return Outcome(True, [], math.inf)
        box = np.where(self.integer, tight, self.box)
        is_open = (least_activity(self.matrix, box) < self.sides[0]) | (
            -least_activity(-self.matrix, box) > self.sides[1]
        )
        base = np.where(self.cost > 0, box[0], np.where(self.cost < 0, box[1], np.clip(0, *box)))
        free = np.flatnonzero((box[0] < box[1]) & (abs(self.matrix[is_open]).sum(axis=0) > 0))
        base[free] = 0.0
        offset, matrix = self.offset + float(self.cost @ base), self.matrix[is_open]
        if not len(free):
            return Outcome(True, [base], offset)
        if clock.expired:
            return Outcome(False, [], -math.inf)
        sides = self.sides[:, is_open] - matrix @ base
        model = _as_model(self.cost[free] / unit, matrix[:, free], sides, box[:, free], self.integer[free])
        solver.load(model, list(model.x.values()))
        if clock.expired:
            return Outcome(False, [], -math.inf)

        def safe(bound: float) -> float:
            return (bound - 1e-7) * unit + offset

        def should_stop(bound: float) -> bool:
            return clock.expired or is_enough(safe(bound))

        outcome = solver.run(Run(clock.remaining, 0.0, should_stop, None if start is None else start[free]))
        solutions = [base.copy() for _ in outcome.solutions]
        for whole, values in zip(solutions, outcome.solutions, strict=True):
            whole[free] = np.where(self.integer[free], np.round(values), values)
        if outcome.finished and solutions and not self.integer[free].any():  # an LP, for which no MIP bound is kept
            outcome = outcome._replace(bound=float(self.cost[free] @ outcome.solutions[0]) / unit)
        return Outcome(outcome.finished, solutions, safe(outcome.bound))


def least_activity(matrix: sparse.csr_array, box: Floats) -> Floats:
    """Return the least value of each row over a box."""
    terms = matrix.data * box[(matrix.data < 0).astype(int), matrix.indices]
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    return np.bincount(rows, terms, matrix.shape[0]).astype(np.float64)


def _as_model(cost: Floats, matrix: sparse.csr_array, sides: Floats, box: Floats, integer: Flags) -> pyo.ConcreteModel:
    """Rows of small numbers, such as rates, are magnified so that the solver's tolerance does not swallow them."""
    model = pyo.ConcreteModel()
    with paused_collector:
        model.x = pyo.Var(range(len(cost)))
        variables = list(model.x.values())
        for variable, bounds, whole in zip(variables, box.T.tolist(), integer.tolist(), strict=True):
            variable.domain, variable.bounds = pyo.Integers if whole else pyo.Reals, bounds
        model.objective = pyo.Objective(expr=weighted_sum(cost.tolist(), variables))
        model.rows = pyo.ConstraintList()
        for k, (low, high) in enumerate(sides.T.tolist()):
            span = slice(matrix.indptr[k], matrix.indptr[k + 1])
            if values := matrix.data[span].tolist():
                factor = 1e3 if min(map(abs, values)) < 0.1 and max(map(abs, values)) <= 1 else 1.0
                body = weighted_sum([factor * value for value in values], [variables[j] for j in matrix.indices[span]])
                model.rows.add((factor * low, body, factor * high))
    return model
