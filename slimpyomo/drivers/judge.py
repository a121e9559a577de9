"""The one step that decides whether the model accepts a card, and at what cost."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pyomo.environ as pyo
from pyomo.core.expr import EqualityExpression, InequalityExpression, RangedExpression
from scipy import sparse

from slimpyomo.drivers.reading import linear_form, refuse_floor_on_loss, sides_of, stack_rows
from slimpyomo.drivers.snapshot import Snapshot
from slimpyomo.errors import InputError, VerificationError
from slimpyomo.kernels.jit import Floats
from slimpyomo.kernels.propagation import HIGH, LOW, ROW_TOLERANCE, Rows, propagate
from slimpyomo.models.domains import totals_of
from slimpyomo.solvers.base import Row
from slimpyomo.solvers.matrix import minimize

_RELATIONS = (InequalityExpression, EqualityExpression, RangedExpression)


class Completion(NamedTuple):
    """A card that the model accepts, with the cheapest values for all other variables."""

    values: Floats
    loss: float
    objective: float


class Judge:
    """Holds the snapshot's rows together with the cuts that lazy rules have returned so far."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.lazy_cuts: list[Row] = []
        self._known_cuts: set[Any] = set()
        self._verdicts: dict[bytes, Completion | None] = {}
        self._set_rows(snapshot.matrix, snapshot.sides)

    def loss(self, points: Floats) -> float:
        data = self.snapshot.data
        return self.snapshot.formulation.loss(data, totals_of(data.merged.X, points[:-1]) + points[-1])

    def complete(self, points: Floats, loss: float | None = None) -> Completion | None:
        """Return the best completion of whole points and an intercept, or None if the model refuses them."""
        key = (points + 0.0).tobytes()
        if key not in self._verdicts:
            if len(self._verdicts) * len(self.snapshot.cost) > 2e6:
                self._verdicts.clear()
            self._verdicts[key] = self._decide(points, self.loss(points) if loss is None else loss)
        return self._verdicts[key]

    def _decide(self, points: Floats, loss: float) -> Completion | None:
        snapshot = self.snapshot
        box = snapshot.box.copy()
        for columns, value in ((snapshot.card_columns, points), (snapshot.layout.loss, loss)):
            box[LOW, columns] = np.maximum(box[LOW, columns], value)
            box[HIGH, columns] = np.minimum(box[HIGH, columns], value)
        while (values := self._cheapest_values(box.copy())) is not None:
            cuts_before = len(self.lazy_cuts)
            if not self._lazy_rules_allow(values):
                return None
            if all(cut.shortfall(values) <= ROW_TOLERANCE for cut in self.lazy_cuts[cuts_before:]):
                return Completion(values, loss, float(snapshot.cost @ values + snapshot.offset))
        return None

    def _cheapest_values(self, box: Floats) -> Floats | None:
        """Settle the other variables by propagation where that is enough, and else by a small solve."""
        if not propagate(self.rows, box):
            return None
        cost = self.snapshot.cost
        values = np.where(cost > 0, box[LOW], np.where(cost < 0, box[HIGH], np.clip(0, box[LOW], box[HIGH])))
        if np.isfinite(values).all() and self._satisfies_rows(values, ROW_TOLERANCE):
            return values
        if (box[LOW] == box[HIGH]).all():
            return None
        solution, bound = minimize(cost, self.matrix, self.sides, box, self.snapshot.integer)
        if bound == np.inf:
            return None
        if solution is None or not self._satisfies_rows(solution, 100 * ROW_TOLERANCE):
            raise VerificationError("A block's own variables could not be settled. Bound them, and scale its rows.")
        return np.clip(solution, box[LOW], box[HIGH])

    def _satisfies_rows(self, values: Floats, tolerance: float) -> bool:
        activity = self.matrix @ values
        allowance = tolerance + 1e-14 * (self._magnitudes @ np.abs(values))
        return bool(((activity >= self.sides[LOW] - allowance) & (activity <= self.sides[HIGH] + allowance)).all())

    def _lazy_rules_allow(self, values: Floats) -> bool:
        """Show the card to each lazy rule, and keep the cuts that they return. False if one rejects it."""
        if not self.snapshot.lazy:
            return True
        self.snapshot.load(values)
        card = self.snapshot.card(values[self.snapshot.card_columns])
        for _, lazy in self.snapshot.lazy:
            answer = lazy.check(card)
            several = isinstance(answer, Iterable) and not isinstance(answer, (str, *_RELATIONS))
            for part in answer if several else [answer]:
                if isinstance(part, _RELATIONS):
                    self._keep_cut(part, lazy.name)
                elif not isinstance(part, bool | np.bool_ | None):
                    raise InputError(f"{lazy.name} returned {part!r}. Return True, False or linear inequalities.")
                elif part is not None and not part:
                    return False
        return True

    def _keep_cut(self, relation: Any, owner: str) -> None:
        where, snapshot = f"A cut from {owner}", self.snapshot
        row = pyo.Constraint(expr=relation)
        row.construct()
        form = linear_form(row.body, where)
        low, high = sides_of(row, form.constant)
        refuse_floor_on_loss(form, low, high, snapshot.source.original.loss, where)
        for variable in form.linear_vars:
            if variable not in snapshot.column_of:
                raise InputError(
                    f"{where} holds {variable.name}, which is in no active block of the model being solved."
                )
        columns = np.array([snapshot.column_of[variable] for variable in form.linear_vars], np.int64)
        coefficients = np.array(form.linear_coefs, np.float64)
        for cut in (Row(columns, coefficients, low), Row(columns, -coefficients, -high)):
            key = (cut.columns.tobytes(), cut.coefficients.tobytes(), cut.lower)
            if cut.lower > -np.inf and key not in self._known_cuts:
                self._known_cuts.add(key)
                self.lazy_cuts.append(cut)
                self._set_rows(*with_cuts(self.matrix, self.sides, [cut]))

    def _set_rows(self, matrix: sparse.csr_array, sides: Floats) -> None:
        self.matrix, self.sides, self._magnitudes = matrix, sides, abs(matrix)
        self.rows = Rows.build(self.snapshot.cost, matrix, sides, self.snapshot.integer)


def with_cuts(matrix: sparse.csr_array, sides: Floats, cuts: Iterable[Row]) -> tuple[sparse.csr_array, Floats]:
    added, added_sides = stack_rows([(*cut, np.inf) for cut in cuts], matrix.shape[1])
    return sparse.vstack([matrix, added], format="csr"), np.hstack([sides, added_sides])
