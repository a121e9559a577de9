"""A program as a flat Pyomo model in a solver. Only this file knows the solver's columns and units."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.core.expr import replace_expressions
from scipy import sparse

from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.process import paused_collector
from slimpyomo.kernels.tree.propagation import CONSTRAINT_TOLERANCE, HIGH, LOW
from slimpyomo.models.parts.expressions import weighted_sum
from slimpyomo.solvers.base import FEASIBILITY_TOLERANCE, Outcome, Row, Run, Separator, Solver
from slimpyomo.solvers.program import Program, least_activity

_CONSTRAINTS_A_BATCH = 200
_SMALL_CONSTRAINT_FACTOR = 1e3  # a rate's weights are small enough to drown in a solver's tolerances
_DISTRUST = 1e-7  # of a solver's bound, relative and in its own units


class Surrogate:
    """The solver sees the objective times `magnification`, and each variable times its entry in `units`.

    It is spared the constraints that the box ensures, and the variables that are then in none, unless cuts may name
    them. Vectors end with the binary digits that `add_digits` adds.
    """

    def __init__(
        self,
        program: Program,
        solver: Solver,
        in_cuts: Ints,
        units: Floats,
        magnification: float,
        is_late: Callable[[], bool],
    ) -> None:
        self.program, self.solver, self._is_late = program, solver, is_late
        self.units, self.magnification = units, magnification
        self.box, self.digits = program.box.copy(), list[tuple[int, int]]()  # the column and the place of each
        least, greatest = least_activity(program.matrix, self.box), -least_activity(-program.matrix, self.box)
        can_bind = ~((least >= program.sides[LOW]) & (greatest <= program.sides[HIGH]))
        matrix, self._rest = program.matrix[can_bind], program.cheapest_corner(self.box)
        is_open = (self.box[LOW] < self.box[HIGH]) & ((abs(matrix).sum(axis=0) > 0) | np.isinf(self._rest))
        is_open[in_cuts] = True
        self.columns = np.flatnonzero(is_open)  # of the solver's variables
        self._rest[self.columns] = 0.0
        self.place = np.where(is_open, np.cumsum(is_open) - 1, -1)
        self._is_refuted, self._is_loaded = bool((self.box[LOW] > self.box[HIGH]).any()), True

        self.model = model = pyo.ConcreteModel()
        domains = [pyo.Integers if is_integer else pyo.Reals for is_integer in program.integer[self.columns]]
        model.x = pyo.Var(range(len(domains)), within=lambda _, k: domains[k])
        model.digit, model.constraints = pyo.VarList(within=pyo.Binary), pyo.ConstraintList()
        self.variables = list(model.x.values())
        self.narrow(self.box)
        cost = weighted_sum((magnification * program.cost / units)[self.columns], self.variables)
        model.objective = pyo.Objective(expr=cost + magnification * self.objective_of(self._rest))
        if self.variables:
            solver.load(model, self.variables)
        self._add(self._all_constraints(matrix, program.sides[:, can_bind]))

    def objective_of(self, values: Floats) -> float:
        return float(self.program.cost @ values[: len(self.program.cost)] + self.program.offset)

    def narrow(self, box: Floats) -> None:
        """Set the bounds of as many of the first variables as the box has."""
        self.box[:, : box.shape[1]] = box
        columns = self.columns[: len(self.model.x)]
        for variable, (low, high) in zip(
            self.variables, (self.box[:, columns] * self.units[columns]).T.tolist(), strict=False
        ):
            variable.bounds = (None if low == -math.inf else low, None if high == math.inf else high)

    def add_cuts(self, cuts: Iterable[Row]) -> None:
        self._add(self._relation(*self.translated(cut), math.inf) for cut in cuts)

    def add_nonlinear_constraint(self, constraint: Any, variables: Sequence[Any]) -> None:
        """Add an inequality, body <= side, of the Pyomo model whose `variables` are the program's first."""
        terms = zip(variables, self.place.tolist(), self.units.tolist(), self._rest.tolist(), strict=False)
        ours = {
            id(variable): rest if place < 0 else self.variables[place] / unit for variable, place, unit, rest in terms
        }
        self._add(
            [self.magnification * replace_expressions(constraint.body, ours) <= self.magnification * constraint.ub]
        )

    def add_digits(self, columns: Ints) -> None:
        """Give these integers a binary expansion, which a no-good cut needs. A binary is its own digit."""
        relations = []
        for column in columns.tolist():
            low, high = self.program.box[:, column].tolist()
            places = range(int(high - low).bit_length() if high > low + 1 else 0)
            digits = [self.model.digit.add() for _ in places]
            self.digits += [(column, place) for place in places]
            self.variables += digits
            if digits:
                spelt = low + weighted_sum([2**place for place in places], digits)
                relations.append(self.variables[self.place[column]] == spelt)
        added = np.arange(len(self.variables) - len(self.columns))
        self.place = np.append(self.place, len(self.columns) + added)
        self.columns = np.append(self.columns, len(self.units) + added)
        self.units, self._rest = np.append(self.units, np.ones(len(added))), np.append(self._rest, np.zeros(len(added)))
        self._add(relations)

    def no_good_cut(self, columns: Ints, values: Floats) -> Row:
        """Return the no-good cut that excludes just these values of these variables, which have binary digits."""
        low, high = self.program.box
        binaries, point = columns[high[columns] == low[columns] + 1], self.with_digits(np.round(values))
        named = np.append(binaries, np.arange(len(low), len(point)))
        signs = np.where(point[named] > np.append(low[binaries], np.zeros(len(self.digits))), -1.0, 1.0)
        return Row(named, signs, float(1 + signs @ point[named]))

    def with_digits(self, values: Floats) -> Floats:
        low = self.program.box[LOW]
        return np.append(values[: len(low)], [round(values[j] - low[j]) >> place & 1 for j, place in self.digits])

    def violated(self, cuts: Iterable[Row], values: Floats) -> list[Row]:
        """Keep the cuts violated by more than the solver tolerates: it would ignore the others forever."""

        def is_violated(cut: Row) -> bool:
            factor = self._factor(cut.columns, cut.coefficients)
            return factor * cut.shortfall(values) > 10 * FEASIBILITY_TOLERANCE * max(1, factor * abs(cut.lower))

        return list(filter(is_violated, cuts))

    def run(self, run: Run) -> Outcome:
        """Run the solver. Its bounds come back less what its tolerances may hide."""
        if self._is_refuted:
            return Outcome(True, [], math.inf)
        if not self._is_loaded or self._is_late():
            return Outcome(False, [], -math.inf)
        if not self.variables:
            return Outcome(True, [self._rest.copy()], self.objective_of(self._rest))
        outcome = self.solver.run(
            Run(
                run.seconds,
                run.gap,
                lambda bound: run.should_stop(self._safe(bound) if bound < math.inf else -math.inf),
                self.for_solver(run.start),
                run.separator and _Translator(self, run.separator),
            )
        )
        return Outcome(outcome.finished, list(map(self.from_solver, outcome.solutions)), self._safe(outcome.bound))

    def _safe(self, bound: float) -> float:
        return (bound - _DISTRUST * (1 + abs(bound))) / self.magnification if math.isfinite(bound) else bound

    def from_solver(self, solution: Floats) -> Floats:
        values = self._rest.copy()
        values[self.columns] = solution / self.units[self.columns]
        return values

    def for_solver(self, values: Floats | None) -> Floats | None:
        """Return a point of the program as the solver's vector, or None if it lies outside the box."""
        if values is None or (values < self.box[LOW] - 1e-9).any() or (values > self.box[HIGH] + 1e-9).any():
            return None
        return (self.with_digits(values) * self.units)[self.columns]

    def _factor(self, columns: Ints, coefficients: Floats) -> float:
        """Return what a constraint is multiplied by: the unit of a magnified variable in it, if there is one."""
        units, sizes = self.units[columns], np.abs(coefficients)
        if (units != 1).any():
            return float(units[units != 1].max())
        return _SMALL_CONSTRAINT_FACTOR if sizes.min(initial=1.0) < 0.1 and sizes.max() <= 1 else 1.0

    def _restated(self, columns: Ints, coefficients: Floats, *sides: float) -> tuple[Any, ...]:
        factor, place, known = (
            self._factor(columns, coefficients),
            self.place[columns],
            coefficients @ self._rest[columns],
        )
        scaled = factor * coefficients / self.units[columns]
        return place[place >= 0], scaled[place >= 0], *(float(factor * (side - known)) for side in sides)

    def translated(self, cut: Row) -> Row:
        return Row(*self._restated(*cut))

    def _all_constraints(self, matrix: sparse.csr_array, sides: Floats) -> Iterator[Any]:
        for k, (low, high) in enumerate(sides.T.tolist()):
            stretch = slice(matrix.indptr[k], matrix.indptr[k + 1])
            yield self._relation(*self._restated(matrix.indices[stretch], matrix.data[stretch], low, high))
        # A variable in no constraint would never reach the solver, and cuts could not name it.
        for column in np.setdiff1d(self.columns, matrix.indices[matrix.data != 0]).tolist():
            low, high = (self.box[:, column] * self.units[column]).tolist()
            variable = self.variables[self.place[column]]
            yield variable >= low - 1 if low > -math.inf else variable <= min(high, 1e12) + 1

    def _relation(self, places: Ints, coefficients: Floats, low: float, high: float) -> Any:
        """Return a constraint for Pyomo, or None if it has no variable."""
        body = weighted_sum(coefficients.tolist(), [self.variables[k] for k in places.tolist()])
        if not body.nargs():
            self._is_refuted |= (
                not low - _SMALL_CONSTRAINT_FACTOR * CONSTRAINT_TOLERANCE
                <= 0
                <= high + _SMALL_CONSTRAINT_FACTOR * CONSTRAINT_TOLERANCE
            )
            return None
        return (
            body == low
            if low == high
            else (None if low == -math.inf else low, body, None if high == math.inf else high)
        )

    def _add(self, relations: Iterable[Any]) -> None:
        """Hand constraints over in batches, while there is time."""
        constraints = (self.model.constraints.add(relation) for relation in relations if relation is not None)
        with paused_collector:
            while self._is_loaded and (batch := list(itertools.islice(constraints, _CONSTRAINTS_A_BATCH))):
                self.solver.add_rows(batch)
                self._is_loaded = len(batch) < _CONSTRAINTS_A_BATCH or not self._is_late()


class _Translator:
    """A separator that speaks of the program, as the solver hears it."""

    def __init__(self, surrogate: Surrogate, separator: Separator) -> None:
        self.surrogate, self.separator = surrogate, separator
        self.carries_the_objective = separator.carries_the_objective
        self.may_rise_freely = surrogate.place[list(separator.may_rise_freely)].tolist()
        self.involved = [
            *surrogate.place[list(separator.involved)].tolist(),
            *range(len(surrogate.model.x), len(surrogate.variables)),
        ]

    def cuts_at_incumbent(self, values: Floats) -> list[Row]:
        return list(
            map(self.surrogate.translated, self.separator.cuts_at_incumbent(self.surrogate.from_solver(values)))
        )

    def cuts_at_fraction(self, values: Floats) -> list[Row]:
        return list(map(self.surrogate.translated, self.separator.cuts_at_fraction(self.surrogate.from_solver(values))))

    def proposal(self) -> Floats | None:
        return self.surrogate.for_solver(self.separator.proposal())
