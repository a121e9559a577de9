"""The snapshot as a flat Pyomo model, which is what a solver is handed."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.core.expr import replace_expressions

from slimpyomo.drivers.search import Search
from slimpyomo.kernels.jit import Floats
from slimpyomo.kernels.propagation import HIGH, LOW
from slimpyomo.models.score import weighted_sum
from slimpyomo.solvers.base import Outcome, Row, Run, Separator, Solver

# The loss and the objective are magnified, so that solver tolerances fall below the price of a feature.
MAGNIFICATION = 1e3
_ROWS_A_BATCH = 200


class Surrogate:
    """Holds one box of the snapshot in a solver. Vectors here are the solver's: see `lift` and `lower`."""

    def __init__(self, search: Search, solver: Solver, box: Floats) -> None:
        self.search, self.solver, self.snapshot = search, solver, search.snapshot
        self.units = np.ones(box.shape[1])
        self.units[self.snapshot.layout.loss] = MAGNIFICATION
        self.origin = box[LOW, self.snapshot.card_columns].copy()
        self.bits: list[tuple[int, int]] = []  # (column, place) of each binary digit of the card
        self.has_bits = False

        self.model = model = pyo.ConcreteModel()
        domains = [pyo.Integers if whole else pyo.Reals for whole in self.snapshot.integer]
        model.x = pyo.Var(range(box.shape[1]), within=lambda _, k: domains[k])
        model.bit = pyo.VarList(within=pyo.Binary)
        model.rows = pyo.ConstraintList()
        self.variables = list(model.x.values())
        self.narrow(box)
        cost = self.snapshot.cost * MAGNIFICATION / self.units
        model.objective = pyo.Objective(expr=weighted_sum(cost, self.variables))
        solver.load(model, self.variables)
        self.is_loaded = self._add(self._all_rows(box))

    def narrow(self, box: Floats) -> None:
        self.box = box
        for variable, (low, high) in zip(self.variables, (box * self.units).T.tolist(), strict=False):
            variable.bounds = (None if low == -math.inf else low, None if high == math.inf else high)

    def add_cuts(self, cuts: Iterable[Row]) -> None:
        self._add(self._relation(*cut, math.inf) for cut in cuts)

    def add_nonlinear_loss(self) -> None:
        """Add the model's own statement of the loss, in the magnified variables."""
        row: Any = self.snapshot.nonlinear_loss
        terms = zip(self.snapshot.variables, self.variables, self.units.tolist(), strict=False)
        twins = {id(variable): twin if unit == 1 else twin / unit for variable, twin, unit in terms}
        self._add([MAGNIFICATION * replace_expressions(row.body, twins) <= MAGNIFICATION * row.ub])

    def add_bits(self) -> None:
        """Spell the points and the intercept in binary digits, so that one row can exclude one card."""
        self.has_bits, relations = True, []
        for column, low in enumerate(self.origin.tolist()):
            places = range(int(self.box[HIGH, column] - low).bit_length())
            digits = [self.model.bit.add() for _ in places]
            self.bits += [(column, place) for place in places]
            self.variables += digits
            relations.append(self.variables[column] == low + weighted_sum([2**place for place in places], digits))
        self._add(relations)

    def exclusion(self, points: Floats) -> Row:
        """Return the row that every card but this one satisfies."""
        digits = self._digits(points)
        return Row(len(self.units) + np.arange(len(digits)), 1 - 2 * digits, 1 - digits.sum())

    def magnified(self, cut: Row) -> Row:
        """Restate a row of the snapshot for the solver."""
        factor = self.units[cut.columns].max(initial=1.0)
        return Row(cut.columns, cut.coefficients * factor / self.units[cut.columns], cut.lower * factor)

    def lift(self, values: Floats) -> Floats | None:
        """Return a completion as the solver's vector, or None if it lies outside the box."""
        if (values < self.box[LOW] - 1e-9).any() or (values > self.box[HIGH] + 1e-9).any():
            return None
        return np.concatenate([values * self.units, self._digits(values)])

    def run(self, on_bound: Callable[[float], None], separator: Separator | None = None) -> Outcome:
        """Run the solver. Bounds come back in the snapshot's units, less what its tolerances may hide."""
        search = self.search
        if not self.is_loaded or search.is_over:
            return Outcome(False, [], -math.inf)

        def restated(bound: float) -> float:
            safe = bound / MAGNIFICATION
            return (safe - 1e-7 * abs(safe) - 1e-10 if math.isfinite(safe) else safe) + self.snapshot.offset

        def should_stop(bound: float) -> bool:
            on_bound(restated(bound) if bound < math.inf else -math.inf)
            return search.is_over

        start = None if search.best is None else self.lift(search.best.values)
        gap = min(0.99 * search.gap_to_close, 1e9) if self.snapshot.offset >= 0 else 0.0
        outcome = self.solver.run(Run(search.clock.remaining, gap / (1 + gap), should_stop, start, separator))
        return outcome._replace(bound=restated(outcome.bound))

    def _digits(self, points: Floats) -> Floats:
        return np.array([int(points[j] - self.origin[j]) >> place & 1 for j, place in self.bits], np.float64)

    def _all_rows(self, box: Floats) -> Iterable[Any]:
        matrix, sides = self.snapshot.matrix, self.snapshot.sides
        for k, (low, high) in enumerate(sides.T.tolist()):
            stretch = slice(matrix.indptr[k], matrix.indptr[k + 1])
            columns, factor = matrix.indices[stretch], self.units[matrix.indices[stretch]].max(initial=1.0)
            if len(columns):
                yield self._relation(
                    columns, matrix.data[stretch] * factor / self.units[columns], low * factor, high * factor
                )
        # A variable in no row would never reach the solver, and cuts could not name it.
        for column in np.setdiff1d(np.arange(box.shape[1]), matrix.indices):
            yield self.variables[column] >= max(box[LOW, column] * self.units[column], -1e12) - 1

    def _relation(self, columns: Any, coefficients: Floats, low: float, high: float) -> Any:
        body = weighted_sum(coefficients.tolist(), [self.variables[k] for k in columns.tolist()])
        if not body.nargs():
            body = (
                self.variables[self.snapshot.layout.size] * 0
                if low <= 0
                else -1 * self.variables[self.snapshot.layout.size]
            )
        if low == high:
            return body == float(low)
        return (None if low == -math.inf else float(low), body, None if high == math.inf else float(high))

    def _add(self, relations: Iterable[Any]) -> bool:
        """Hand rows over in batches, and return False if time ran out first."""
        batch = []
        for relation in relations:
            batch.append(self.model.rows.add(relation))
            if len(batch) == _ROWS_A_BATCH:
                self.solver.add_rows(batch)
                batch = []
                if self.search.clock.expired:
                    return False
        self.solver.add_rows(batch)
        return True
