"""A MIP as a flat Pyomo model, which is what a solver is handed."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.core.expr import replace_expressions

from slimpyomo.drivers.scores.restate import Mip
from slimpyomo.drivers.scores.search import Search
from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.tree.propagation import HIGH, LOW
from slimpyomo.models.parts.score import weighted_sum
from slimpyomo.solvers.base import Outcome, Row, Run, Separator, Solver

# The loss and the objective are magnified, so that solver tolerances fall below the price of a feature.
MAGNIFICATION = 1e3
_ROWS_A_BATCH = 200


class Surrogate:
    """Holds a MIP in a solver. Vectors and rows here are the solver's: see `lift` and `translate`."""

    def __init__(self, search: Search, solver: Solver, mip: Mip) -> None:
        self.search, self.solver, self.snapshot, self.mip = search, solver, search.snapshot, mip
        self.units = np.ones(len(mip.cost))
        self.units[[self.snapshot.layout.loss, search.layout.loss]] = MAGNIFICATION
        self.box = mip.box.copy()
        self.bits: list[tuple[int, int]] = []  # (column, place) of each binary digit of the card
        self.has_bits = False

        self.model = model = pyo.ConcreteModel()
        domains = [pyo.Integers if whole else pyo.Reals for whole in mip.integer]
        model.x = pyo.Var(range(len(mip.cost)), within=lambda _, k: domains[k])
        model.bit = pyo.VarList(within=pyo.Binary)
        model.rows = pyo.ConstraintList()
        self.variables = list(model.x.values())
        self.narrow(mip.box)
        model.objective = pyo.Objective(expr=weighted_sum(mip.cost * MAGNIFICATION / self.units, self.variables))
        solver.load(model, self.variables)
        self.is_loaded = self._add(self._all_rows())

    def narrow(self, box: Floats) -> None:
        """Set the bounds of as many variables as the box has."""
        width = box.shape[1]
        self.box[:, :width] = box
        for variable, (low, high) in zip(self.variables, (box * self.units[:width]).T.tolist(), strict=False):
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
        if self.has_bits:
            return
        self.has_bits, relations = True, []
        for column, (low, high) in enumerate(self.mip.box[:, self.snapshot.card_columns].T.tolist()):
            places = range(int(high - low).bit_length())
            digits = [self.model.bit.add() for _ in places]
            self.bits += [(column, place) for place in places]
            self.variables += digits
            relations.append(self.variables[column] == low + weighted_sum([2**place for place in places], digits))
        self._add(relations)

    def exclusion(self, points: Floats) -> Row:
        """Return the row that every card but this one satisfies."""
        digits = self._digits(points)
        return Row(len(self.units) + np.arange(len(digits)), 1 - 2 * digits, 1 - digits.sum())

    def translate(self, cut: Row) -> Row:
        """Restate a row of the snapshot for the solver."""
        columns, coefficients = self.mip.column_of[cut.columns], cut.coefficients
        if columns.max(initial=0) >= self.snapshot.width:
            columns, place = np.unique(columns, return_inverse=True)
            coefficients = np.bincount(place, coefficients).astype(np.float64)
        factor = self.units[columns].max(initial=1.0)
        return Row(columns, coefficients * factor / self.units[columns], cut.lower * factor)

    def lift(self, values: Floats) -> Floats | None:
        """Return a completion as the solver's vector, or None if it lies outside the box."""
        values = values[self.mip.member]
        if (values < self.box[LOW] - 1e-9).any() or (values > self.box[HIGH] + 1e-9).any():
            return None
        return np.concatenate([values * self.units, self._digits(values)])

    def objective_of(self, values: Floats) -> float:
        return float(self.mip.cost @ (values[: len(self.units)] / self.units) + self.snapshot.offset)

    def run(self, seconds: float, on_bound: Callable[[float], None], separator: Separator | None) -> Outcome:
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
        gap = min(0.5 * search.gap_to_close, 1e9) if self.snapshot.offset >= 0 else 0.0
        outcome = self.solver.run(Run(min(seconds, search.clock.remaining), gap, should_stop, start, separator))
        return outcome._replace(bound=restated(outcome.bound))

    def _digits(self, points: Floats) -> Floats:
        return np.array([int(points[j] - self.mip.box[LOW, j]) >> place & 1 for j, place in self.bits], np.float64)

    def _all_rows(self) -> Iterable[Any]:
        matrix, sides = self.mip.matrix, self.mip.sides
        for k, (low, high) in enumerate(sides.T.tolist()):
            stretch = slice(matrix.indptr[k], matrix.indptr[k + 1])
            columns, values = matrix.indices[stretch], matrix.data[stretch]
            if len(columns):
                # A rate's weights are small enough to drown in a solver's tolerances.
                factor = max(self.units[columns].max(), MAGNIFICATION if np.abs(values).max() < 0.1 else 1.0)
                yield self._relation(columns, values * factor / self.units[columns], low * factor, high * factor)
        # A variable in no row would never reach the solver, and cuts could not name it.
        for column in np.setdiff1d(np.arange(len(self.units)), matrix.indices):
            yield self.variables[column] >= max(self.box[LOW, column] * self.units[column], -1e12) - 1

    def _relation(self, columns: Ints, coefficients: Floats, low: float, high: float) -> Any:
        body = weighted_sum(coefficients.tolist(), [self.variables[k] for k in columns.tolist()])
        if not body.nargs():  # Pyomo refuses a row without variables
            return self.variables[self.snapshot.layout.size] <= (len(self.units) if low <= 0 <= high else -1)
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
